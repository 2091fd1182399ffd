"""The model at a glance."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from errdash.analyses import selections
from errdash.analyses.analysis import Analysis
from errdash.analyses.calibration import present as calibration
from errdash.analyses.calibration.compute import is_for_positive
from errdash.analyses.classification import each_class
from errdash.analyses.classification import present as classification
from errdash.analyses.decision import present as decision
from errdash.analyses.decision.compute import has_two_rules
from errdash.analyses.decision.explorer import build_cell_tiles, build_decision_explorer, build_final_tiles
from errdash.analyses.errors import present as errors
from errdash.analyses.failures.compute import find_hardest_classes
from errdash.analyses.labels.estimates_present import describe_true_accuracy
from errdash.analyses.overview import runs
from errdash.analyses.overview.compute import has_runs, to_json
from errdash.analyses.rejection import present as rejection
from errdash.evaluation import all_classes, labels, notes, row_notes
from errdash.evaluation.evaluation import Evaluation
from errdash.evaluation.labels import LABEL_AVERAGES
from errdash.evaluation.metric import compute_together
from errdash.evaluation.metric_table import HEADLINE, MACRO_RATES, METRICS, RATES, TOP_K
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.options import REJECT_OPTIONS, TAKER_OPTIONS
from errdash.render import style
from errdash.render.blocks import (
    Block,
    Chart,
    Charts,
    Column,
    Control,
    Folded,
    Lead,
    Notice,
    Table,
    Tile,
    Tiles,
    collect_sentences,
    format_estimate,
    format_interval,
)
from errdash.render.metric_blocks import choose_format, metric_tile
from errdash.render.targets import Target
from errdash.wording import MISSING, capital, count, listed, number, percent, quoted, whole

CHART_HEIGHT = 225
AVERAGES = "Macro is the mean over the labels; micro pools them, so common labels count more."


def blocks(evaluation: Evaluation, of_errors: bool = False) -> Iterator[Block]:
    """ROC and PR answer either question; `of_errors` picks which."""
    model = evaluation.focus
    for_positive = is_for_positive(model)
    needed = ("roc_auc", HEADLINE.key, "ece_positive" if for_positive else "ece", "average_precision", "f1")
    if model.is_about_all_classes:
        needed = ("macro_roc_auc", HEADLINE.key, "ece", "top_2_accuracy", "macro_f1")
    compute_together(model, [METRICS[key] for key in needed])
    first, *rest = _write_opening(model)
    rest += collect_sentences(
        model, runs.describe_runs, decision.describe_decision_cost, decision.describe_decision_confirmation
    )
    if model.options.has(*REJECT_OPTIONS, *TAKER_OPTIONS):
        rest += collect_sentences(model, rejection.describe_review)
    rest += collect_sentences(model, _describe_labels)
    yield Lead(first, list(dict.fromkeys(rest)))
    if model.decisions.has_labels:
        yield _build_tiles(model)
    charts = _draw_curves(model, of_errors=of_errors or not has_class_curves(model))
    charts.append(calibration.reliability_chart(model, for_positive))
    if not has_class_curves(model):  # most of these charts would be missing for one and the same reason
        charts = [chart for chart in charts if chart.figure is not None] or charts[:1]
    if len(charts) == 1 and charts[0].figure is None:
        yield Notice(charts[0].caption)
    else:
        yield Charts("overview", [replace(chart, height=CHART_HEIGHT) for chart in charts], 4)
    yield Control("typical-mistakes")  # they are rows of the data, which only the dashboard shows unasked
    yield from runs.build_run_tables(model)
    yield from build_label_tables(model)
    cautions = list_cautions(model)
    yield from map(Notice, cautions)
    if small_print := [note for note in notes.list_row_notes(model) if note not in cautions]:
        yield Folded("Notes on the file", list(map(Notice, small_print)))


def answer(evaluation: Evaluation) -> list[str]:
    further = (runs.describe_runs, decision.describe_outlook, decision.describe_decision_confirmation, _describe_labels)
    return [*_write_opening(evaluation.focus), *collect_sentences(evaluation.focus, *further)]


def has_class_curves(model: ModelEvaluation) -> bool:
    return (
        all_classes.has_class_scores(model.single_rows.test_rows) if model.is_about_all_classes else model.has_classes
    )


def _draw_curves(model: ModelEvaluation, *, of_errors: bool) -> list[Chart]:
    if model.is_about_all_classes and not of_errors:
        charts = [each_class.class_chart(model, key, has_legend=False) for key in all_classes.AREAS]
    elif has_runs([model]):
        charts = [runs.roc_chart([model], of_errors), runs.precision_recall_chart([model], of_errors)]
    elif of_errors:
        charts = [errors.roc_chart(model), errors.precision_recall_chart(model)]
    else:
        charts = [classification.roc_chart([model]), classification.precision_recall_chart([model])]
    after_rejection = runs.arc_chart([model]) if has_runs([model]) else errors.arc_chart(model)
    return [*charts, replace(after_rejection, title="Accuracy after rejection")]


def list_technical_notes(model: ModelEvaluation) -> list[str]:
    """Return how the file was read, and what its curves rest on. They change no answer."""
    checks = list(model.test_rows.checks)
    if row_notes.find_role_column(model, "weight"):  # the policy line names it
        checks += [check for check in row_notes.check_sampling(model) if check.option == "weight"]
    if model.policy.decision is None and model.policy.rejection is None and model.policy.label_sets is None:
        checks += [check for check in row_notes.check_split(model) if check.option == "choose_on"]  # nothing was chosen
    findings = [check.finding for check in checks if check.level == "info"]
    return findings if model.class_question.has_score else [*findings, *notes.list_class_notes(model)[:1]]


def list_cautions(model: ModelEvaluation) -> list[str]:
    technical = tuple(list_technical_notes(model))
    return [note for note in notes.list_row_notes(model) if not note.startswith(technical)]


def _write_opening(model: ModelEvaluation) -> list[str]:
    first, *rest = _describe_results(model)
    true_figure = collect_sentences(model, describe_true_accuracy)
    return [f"{first} {_describe_unanswered(model)}".strip(), *true_figure, *rest]


def _describe_unanswered(model: ModelEvaluation) -> str:
    if not (unanswered := model.decisions.unanswered):
        return ""
    verdict = "counted as wrong" if model.decisions.has_labels else "ranked lowest"
    return f"It left {whole(unanswered)} of the {model.words.count(model.test_rows.row_count)} unanswered, {verdict}."


def _describe_results(model: ModelEvaluation) -> list[str]:
    """Where accuracy would mislead, the sentences speak of found, missed and false alarms instead."""
    if not model.decisions.has_labels:
        return collect_sentences(model, _describe_ranking, decision.describe_better_threshold)
    if not model.has_classes:
        return collect_sentences(model, describe_accuracy, errors.describe_skill)
    if model.policy.band or model.is_rare:
        return collect_sentences(model, decision.describe_counts, decision.describe_better_threshold)
    if has_two_rules(model):
        return collect_sentences(model, decision.describe_counts, describe_accuracy)
    if model.is_about_all_classes:
        return collect_sentences(model, describe_accuracy, _describe_hardest)
    return collect_sentences(model, describe_accuracy, decision.describe_counts)


def _describe_hardest(model: ModelEvaluation) -> str:
    decisions, recalls = model.decisions, {}
    for code in find_hardest_classes(model)[: min(3, len(decisions.classes) // 2)]:
        recall = decisions.matrix.one_against_rest(code).recall.value
        if recall is not None and recall < 1:
            recalls[model.words.label(decisions.classes[code])] = recall
    hardest = [f"{label} ({percent(recalls[label])} right)" for label in sorted(recalls, key=recalls.__getitem__)]
    unknown = decisions.matrix.support[len(decisions.classes) - decisions.matrix.unknown :].sum()
    if not unknown:
        return f"It has the most trouble with {listed(hardest)}." if hardest else ""
    text = f"It cannot be right on the {model.words.count(unknown)} of an unknown class."
    return f"{text} Of its own classes, it has the most trouble with {listed(hardest)}." if hardest else text


def describe_accuracy(model: ModelEvaluation) -> str:
    matrix, guessing = model.decisions.matrix, METRICS["accuracy"].no_skill(model)
    accuracy = matrix.accuracy
    assert accuracy.low is not None
    about = "" if model.all_labels is None else f" about {model.words.positive}"
    when = "Before the reject rule, " if has_two_rules(model) else ""
    text = (
        f"{when}{quoted(model.name)} is right{about} on {percent(accuracy.value)} "
        f"of {model.words.count(matrix.total)} (95% interval {format_interval(accuracy, percent)})."
    )
    if guessing is not None and accuracy.low <= guessing < 1:
        verdict = "is worse than" if (accuracy.high or 0) < guessing else "does not clearly beat"
        text += f" That {verdict} always guessing the commonest class, at {percent(guessing)}."
    return text


def _describe_ranking(model: ModelEvaluation) -> str:
    area = METRICS["roc_auc"].estimate(model)
    if area.value is None:
        return area.reason or ""
    return f"{quoted(model.name)} ranks {model.words.positives} with a ROC-AUC of {format_estimate(area, number)}."


def _build_tiles(model: ModelEvaluation) -> Tiles:
    words = model.words
    if has_two_rules(model):
        tiles = build_final_tiles(model)
        return Tiles(tiles, f"After both the decision and the reject rule. {decision.describe_held_out(model)}".strip())
    if model.policy.band:
        return Tiles(build_decision_explorer(model, [], live=False).now()[1])
    accuracy = metric_tile(model, METRICS["accuracy"])
    if not model.has_classes:
        scope = f"Doubt is measured by {quoted(model.variant.label)}." if model.chosen_variant else ""
        return Tiles([replace(accuracy, is_main=True), *_build_grade_tiles(model)], scope)
    if model.is_about_all_classes:
        metrics = [*(TOP_K[k] for k in all_classes.list_top_ks(model.single_rows.test_rows)), *MACRO_RATES]
        return Tiles([replace(accuracy, is_main=True), *(metric_tile(model, metric) for metric in metrics)])
    of_label = [*build_cell_tiles(model), *(metric_tile(model, metric) for metric in RATES[:3])]
    if model.all_labels is not None:
        scope = f"For the label {words.positive}. Pick another in the sidebar; the table below has them all."
        return Tiles([*of_label, accuracy], scope)
    others = len(model.decisions.classes) - 1
    scope = f"All but accuracy are for {words.positive} against the other {others:,} classes." if others > 1 else ""
    if model.is_rare:
        return Tiles([*of_label, accuracy], scope)
    return Tiles([replace(accuracy, is_main=True), *(replace(tile, is_main=False) for tile in of_label)], scope)


def _build_grade_tiles(model: ModelEvaluation) -> list[Tile]:
    matrix, rows = model.decisions.matrix, model.words.rows
    right = matrix.right.sum()
    right_tile = Tile("Right", whole(right), rows, help=f"{capital(rows)} that are graded right.")
    wrong_tile = Tile("Wrong", whole(matrix.total - right), rows, help=f"{capital(rows)} that are graded wrong.")
    tiles = [
        replace(right_tile, target=Target.of(selections.RIGHT)),
        replace(wrong_tile, target=Target.of(selections.WRONG), is_error=True),
        metric_tile(model, METRICS["roc_auc_wrong"]),
        calibration.gap_tile(model),
    ]
    return [tile for tile in tiles if tile.value != MISSING]


def _list_label_metrics(models: Sequence[ModelEvaluation]) -> list[str]:
    """Without scores, an area says no more than the rates do."""
    has_scores = any(model.class_question.has_score for model in models)
    return [key for key in labels.KEYS if has_scores or key not in labels.AREAS]


def _describe_labels(model: ModelEvaluation) -> str:
    """Return nothing unless the rows can have several labels."""
    if model.all_labels is None:
        return ""
    results = labels.measure_each_label(model.all_labels)
    all_recalls = {name: estimates["recall"].value for name, (_, estimates) in results.items()}
    recalls = {name: recall for name, recall in all_recalls.items() if recall is not None}
    if len(recalls) < 2:
        return ""
    weakest, mean = (
        min(recalls, key=recalls.__getitem__),
        labels.average_over_labels(model.all_labels, "macro", "recall").value,
    )
    without_rule = "" if model.policy.decision is None else ", without the threshold"
    return (
        f"Over all {count(len(results), 'label')}{without_rule}, it finds on average {percent(mean)} of a label's "
        f"{model.words.rows}, and fewest for {model.words.label(weakest)}: {percent(recalls[weakest])}."
    )


def build_label_tables(model: ModelEvaluation) -> list[Table]:
    """Return the table of a multi-label file's labels, or nothing."""
    if model.all_labels is None:
        return []
    results = labels.measure_each_label(model.all_labels)
    columns = [
        Column("Label", ["Macro average", "Micro average", *model.words.each(list(results))]),
        Column(f"{capital(model.words.rows)} with it", [None, None, *(rows for rows, _ in results.values())], whole),
    ]
    for key in _list_label_metrics([model]):
        metric, averages = (
            METRICS[key],
            [labels.average_over_labels(model.all_labels, kind, key) for kind in labels.KINDS],
        )
        by_label = [estimates[key] for _, estimates in results.values()]
        columns.append(Column(metric.label, [*averages, *by_label], choose_format(metric), metric.explain(model.words)))
    caption = f"{AVERAGES} Ranges are 95% intervals."
    if any(estimate.value is None for _, estimates in results.values() for estimate in estimates.values()):
        caption += " In a macro average, an undefined rate counts as 0, and an undefined area is left out."
    if model.policy.decision is not None:
        caption += f" This table judges the model's predictions, without the threshold for {model.words.positive}."
    return [Table("All labels", columns, caption, key="labels")]


def build_label_averages_table(models: Sequence[ModelEvaluation]) -> Table:
    columns = [Column("Model", [model.name for model in models])]
    for metric in (LABEL_AVERAGES[kind, key] for key in _list_label_metrics(models) for kind in labels.KINDS):
        estimates = [metric.estimate(model) for model in models]
        columns.append(Column(metric.label, estimates, choose_format(metric), metric.explain(models[0].words)))
    caption = f"{AVERAGES} Each model is judged by its predictions."
    if len({frozenset(labels.label_names(model.all_labels)) for model in models if model.all_labels}) > 1:
        caption += " The models do not all have the same labels, so only those that do are tested against each other."
    colours = [style.colour(model.position) for model in models]
    return Table("Averages over the labels", columns, caption, colours, key="averages")


ANALYSIS = Analysis(
    "overview",
    "Overview",
    "How good is it?",
    blocks,
    page="overview",
    icon="dashboard",
    summary_question="How good is it?",
    answer=answer,
    to_json=to_json,
)
