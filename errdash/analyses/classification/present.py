"""The class question, in words and pictures."""

from collections.abc import Iterator, Sequence

import numpy as np

from errdash.analyses.analysis import Analysis
from errdash.analyses.classification.compute import to_json
from errdash.analyses.decision import present as decision
from errdash.evaluation import notes
from errdash.evaluation.evaluation import Evaluation
from errdash.evaluation.metric_table import CLASS_AREAS, METRICS, RATES, SUMMARIES
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.metrics import curves
from errdash.metrics.estimate import Estimate
from errdash.render import counts as count_figures
from errdash.render import curves as curve_figures
from errdash.render import style
from errdash.render.blocks import (
    Beside,
    Block,
    Chart,
    Charts,
    Column,
    Control,
    Folded,
    Heading,
    Lead,
    Notice,
    Section,
    Table,
    Tiles,
    chart_or_reason,
    format_estimate,
    points_per_line,
)
from errdash.render.curves import MOST_BANDS, Line
from errdash.render.metric_blocks import format_legend_entry, metric_tile
from errdash.render.nouns import with_noun
from errdash.render.style import Figure, escape_text
from errdash.wording import capital, number, percent, whole

LARGEST_MATRIX = 20
IN_ORDER = 28  # more classes would not all be in a report's table, so the hardest lead
CONFUSED_PAIRS = 15
HISTOGRAM_BINS = 40


def blocks(evaluation: Evaluation) -> Iterator[Block]:
    model = evaluation.focus
    sections = [Section(_threshold(model)), Section(_all_classes(model))]
    # One label of many that nobody picked, and that has no threshold to move, is not the news.
    if not model.class_question.has_score and len(model.test_rows.classes) > 2 and model.options.positive is None:
        sections.reverse()
    yield from sections


def _threshold(model: ModelEvaluation) -> Iterator[Block]:
    if model.class_question.has_score:
        yield Control("decision-rule")
        yield from decision.blocks(model, threshold_charts(model))
        if model.policy.decision is not None:
            yield Control("use-rule")
    else:
        yield Lead(decision.finding(model))
        yield Tiles([*decision.cell_tiles(model), *(metric_tile(model, metric) for metric in RATES)])
        points = Charts("fixed", [roc_chart([model]), precision_recall_chart([model])])
        yield Folded("Its one point on the ROC and PR plots", [points])
    yield from map(Notice, notes.list_class_notes(model))


def _all_classes(model: ModelEvaluation) -> Iterator[Block]:
    yield Heading("The model as a whole")
    shown = CLASS_AREAS if model.policy.band or not model.decisions.has_labels else (*SUMMARIES, *CLASS_AREAS)
    scope = f"ROC-AUC and average precision are for {model.words.positive}, and need no threshold."
    yield Tiles([metric_tile(model, metric) for metric in shown], scope)
    if model.policy.band:
        yield decision.zone_table(model)
    elif model.decisions.has_labels:
        yield Beside([Charts("confusion", [confusion_chart(model)])], [class_table(model)])


def threshold_charts(model: ModelEvaluation) -> list[Chart]:
    return [roc_chart([model]), precision_recall_chart([model]), distribution_chart(model)]


def _lines(models: Sequence[ModelEvaluation], curve: str, key: str) -> list[Line[curves.Curve]]:
    return [
        Line(
            model.name,
            model.position,
            getattr(model.class_question, curve)(points_per_line(len(models))),
            model.class_question.scale() if model.class_question.has_score else None,
            area=format_legend_entry(METRICS[key], METRICS[key].estimate(model)),
            band=model.class_question.bands()[curve]
            if model.class_question.has_score and len(models) <= MOST_BANDS
            else None,
        )
        for model in models
    ]


def _caption(models: Sequence[ModelEvaluation], key: str, meaning: str) -> str:
    if len(models) > 1:
        if all(model.class_question.has_score for model in models):
            return meaning
        return f"{meaning} A diamond is the one point that predicted labels give."
    text = f"{METRICS[key].label} {format_estimate(METRICS[key].estimate(models[0]), number)}."
    return (
        f"{text} Shaded: 95% interval."
        if models[0].class_question.has_score
        else f"{text} One point only: from the predicted labels."
    )


def roc_chart(models: Sequence[ModelEvaluation]) -> Chart:
    def draw() -> tuple[Figure, str]:
        figure = curve_figures.roc(_lines(models, "roc", "roc_auc"), "False positive rate", "Recall")
        return figure, _caption(models, "roc_auc", "Nearer the top left is better.")

    return chart_or_reason("class-roc", f"ROC: finding {models[0].words.positive}", draw)


def precision_recall_chart(models: Sequence[ModelEvaluation]) -> Chart:
    def draw() -> tuple[Figure, str]:
        figure = curve_figures.precision_recall(
            _lines(models, "precision_recall", "average_precision"), "Recall", "Precision"
        )
        return figure, _caption(models, "average_precision", "Nearer the top right is better.")

    return chart_or_reason("class-pr", f"PR: finding {models[0].words.positive}", draw)


def distribution_chart(model: ModelEvaluation) -> Chart:
    def draw() -> tuple[Figure, str]:
        name, found = (
            model.words.scored(model.class_question.scale().name),
            model.class_question.histograms(HISTOGRAM_BINS),
        )
        own = (model.words.name(model.label), style.colour(model.position), found.positives)
        figure = with_noun(
            count_figures.histograms(
                found.edges, [(f"Other {model.words.rows}", style.NEUTRAL, found.others), own], name, found.is_log
            ),
            model.words,
        )
        return figure, "The less the two groups overlap, the better a threshold can part them."

    return chart_or_reason("class-scores", "Scores, by true label", draw)


def confusion_chart(model: ModelEvaluation) -> Chart:
    """The confusion matrix; with many classes, its largest mistakes."""
    matrix, names = model.decisions.matrix, model.words.each(model.decisions.classes)
    if len(names) > LARGEST_MATRIX:
        return confused_pairs_chart(model)
    figure = count_figures.confusion_matrix(matrix.dense(), names, model.position, model.words.rows)
    targets = [[[truth, given] for given in range(len(names))] for truth in range(len(names))]
    height = max(240, 90 + 36 * len(names))
    return Chart("matrix", "Confusion matrix", figure, commonest_mistake(model), height, targets)


def confused_pairs_chart(model: ModelEvaluation) -> Chart:
    matrix, names = model.decisions.matrix, model.words.each(model.decisions.classes)
    cells = matrix.most_confused(CONFUSED_PAIRS)
    if not len(cells):
        return Chart("pairs", "Most confused classes", None, commonest_mistake(model))
    pairs = np.c_[matrix.truth[cells], matrix.predicted[cells]].tolist()
    labels = [(names[truth], f"→ {names[given]}") for truth, given in pairs]
    figure = count_figures.ranked_bars(
        labels,
        matrix.cells[cells].tolist(),
        escape_text(f"{capital(model.words.rows)} (truth → prediction)", 80),
        style.ERROR,
    )
    height = 90 + style.measure_bar_height(figure) * max(len(pairs), 6)
    return Chart("pairs", "Most confused classes", figure, commonest_mistake(model), height, pairs)


def commonest_mistake(model: ModelEvaluation) -> str:
    matrix, names = model.decisions.matrix, model.decisions.classes
    for cell in matrix.most_confused(1):
        truth, given = (model.words.label(names[side[cell]]) for side in (matrix.truth, matrix.predicted))
        return f"The commonest mistake is {truth} taken for {given}: {model.words.count(matrix.cells[cell])}."
    return f"The model makes no mistakes on these {model.words.rows}."


def class_table(model: ModelEvaluation) -> Table:
    matrix, codes = model.decisions.matrix, list(range(len(model.decisions.classes)))
    if len(codes) > IN_ORDER:
        recalls = [one.recall.value for one in matrix.each_class]
        codes.sort(key=lambda code: 2 if (recall := recalls[code]) is None else recall)
    names, each = (
        model.words.each([model.decisions.classes[code] for code in codes]),
        [matrix.each_class[at] for at in codes],
    )
    columns = [
        Column("Class", ["Macro avg", "Weighted avg", *names]),
        Column(capital(model.words.rows), [matrix.total, matrix.total, *matrix.support[codes].tolist()], whole),
    ]
    for metric in RATES[:3]:
        averages = [Estimate(matrix.average(getattr(matrix, metric.key), weighted)) for weighted in (False, True)]
        columns.append(
            Column(
                metric.label,
                [*averages, *(getattr(c, metric.key) for c in each)],
                percent,
                metric.explain(model.words),
            )
        )
    caption = "In the averages, an undefined rate counts as 0." + " The hardest come first." * (len(names) > IN_ORDER)
    return Table("Each class", columns, caption, key="per-class")


ANALYSIS = Analysis(
    "classification",
    "Classification",
    "How well is the positive label found, and at which threshold?",
    blocks,
    page="classification",
    icon="target",
    needs_classes=True,
    to_json=to_json,
)
