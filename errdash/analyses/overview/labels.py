"""The labels of a multi-label file together, in words and tables."""

from collections.abc import Sequence

from errdash.evaluation import labels
from errdash.evaluation.labels import LABEL_AVERAGES
from errdash.evaluation.metric_table import METRICS
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.render import style
from errdash.render.blocks import Column, Table
from errdash.render.metric_blocks import choose_format
from errdash.wording import capital, count, percent, whole

MEANING = "Macro is the mean over the labels; micro pools them, so common labels count more."


def _keys(models: Sequence[ModelEvaluation]) -> list[str]:
    """Without scores, an area says no more than the rates do."""
    has_scores = any(model.class_question.has_score for model in models)
    return [key for key in labels.KEYS if has_scores or key not in labels.AREAS]


def sentence(model: ModelEvaluation) -> str:
    """Empty unless the rows can have several labels."""
    if model.all_labels is None:
        return ""
    results = labels.measure_each_label(model.all_labels)
    recalls = {name: value for name, (_, found) in results.items() if (value := found["recall"].value) is not None}
    if len(recalls) < 2:
        return ""
    weakest, mean = (
        min(recalls, key=recalls.__getitem__),
        labels.average_over_labels(model.all_labels, "macro", "recall").value,
    )
    own = "" if model.policy.decision is None else ", by its own labels"
    return (
        f"Over all {count(len(results), 'label')}{own}, it finds on average {percent(mean)} of a label's "
        f"{model.words.rows}, and fewest for {model.words.label(weakest)}: {percent(recalls[weakest])}."
    )


def tables(model: ModelEvaluation) -> list[Table]:
    """The table of labels, where there are any."""
    if model.all_labels is None:
        return []
    results = labels.measure_each_label(model.all_labels)
    positives = [rows for rows, _ in results.values()]
    columns = [
        Column("Label", ["Macro average", "Micro average", *model.words.each(list(results))]),
        Column(f"{capital(model.words.rows)} with it", [None, None, *positives], whole),
    ]
    for metric in map(METRICS.__getitem__, _keys([model])):
        averages = [labels.average_over_labels(model.all_labels, kind, metric.key) for kind in labels.KINDS]
        each = [found[metric.key] for _, found in results.values()]
        columns.append(Column(metric.label, [*averages, *each], choose_format(metric), metric.explain(model.words)))
    caption = f"{MEANING} Ranges are 95% intervals."
    if any(one.value is None for _, found in results.values() for one in found.values()):
        caption += " In a macro average, an undefined rate counts as 0, and an undefined area is left out."
    if model.policy.decision is not None:
        caption += f" This table judges the model's own labels, without the threshold for {model.words.positive}."
    return [Table("All labels", columns, caption, key="labels")]


def models_table(models: Sequence[ModelEvaluation]) -> Table:
    columns = [Column("Model", [model.name for model in models])]
    for metric in (LABEL_AVERAGES[kind, key] for key in _keys(models) for kind in labels.KINDS):
        columns.append(
            Column(
                metric.label,
                [metric.estimate(model) for model in models],
                choose_format(metric),
                metric.explain(models[0].words),
            )
        )
    caption = f"{MEANING} Each model is judged by its own labels."
    if len({frozenset(labels.label_names(model.all_labels)) for model in models if model.all_labels}) > 1:
        caption += " The models do not all have the same labels, so only those that do are tested against each other."
    return Table(
        "Averages over the labels", columns, caption, [style.colour(v.position) for v in models], key="averages"
    )
