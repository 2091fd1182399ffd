"""The class question, in words and pictures."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from errdash.content.blocks import (
    Chart,
    Column,
    Explorer,
    Stop,
    Table,
    Tile,
    chart_or_reason,
    interval,
    metric_tile,
    points_each,
    rounded,
    whole,
    with_interval,
)
from errdash.evaluation import classes, results
from errdash.evaluation.catalog import CLASS_AREAS, METRICS, RATES, SUMMARIES
from errdash.evaluation.classes import Decision
from errdash.evaluation.model import Model, remembered, row_count
from errdash.evaluation.settings import CLASS_RULES, View
from errdash.figures import counts as count_figures
from errdash.figures import curves as curve_figures
from errdash.figures import style
from errdash.figures.curves import Line
from errdash.figures.style import Figure
from errdash.metrics import curves
from errdash.metrics.counts import Confusion
from errdash.metrics.estimate import Estimate
from errdash.wording import amount, count, exact, number, percent, quoted, shortened

STOPS = 500
LARGEST_MATRIX = 20
CONFUSED_PAIRS = 15

CELLS = (
    Tile("True positives", "", help="Rows with the positive label that were flagged."),
    Tile("False positives", "", help="Rows flagged although they lack the positive label.", is_error=True),
    Tile("False negatives", "", help="Rows with the positive label that were missed.", is_error=True),
    Tile("True negatives", "", help="Rows without the positive label that were left alone."),
)
CELL_MEANINGS = ("found", "false alarms", "missed", "rightly passed")


def accuracy_sentence(view: View) -> str:
    accuracy, guessing = classes.matrix(view.model).accuracy, results.no_skill(view, METRICS["accuracy"])
    assert accuracy.low is not None and guessing is not None
    text = (
        f"{quoted(view.model.name)} is right on {percent(accuracy.value)} of {count(row_count(view.model), 'row')} "
        f"(95% interval {interval(accuracy, percent)})."
    )
    if accuracy.low <= guessing < 1:
        verdict = "is worse than" if (accuracy.high or 0) < guessing else "does not clearly beat"
        text += f" That {verdict} always guessing the commonest class, at {percent(guessing)}."
    return text


def finding_sentence(label: str, cells: Confusion) -> str:
    positives, flagged = cells.tp + cells.fn, cells.tp + cells.fp
    if not positives:
        return f"No row is truly {quoted(label)}; the model flags {count(flagged, 'row')} as such."
    if not flagged:
        return f"No row is flagged as {quoted(label)}, so all {positives:,} such rows are missed."
    return (
        f"The model finds {percent(cells.recall.value)} of the {quoted(label)} rows, "
        f"and {percent(cells.precision.value)} of the rows it flags are right."
    )


def cell_tiles(cells: Confusion) -> list[Tile]:
    amounts = (cells.tp, cells.fp, cells.fn, cells.tn)
    return [
        replace(tile, value=whole(rows), detail=meaning)
        for tile, rows, meaning in zip(CELLS, amounts, CELL_MEANINGS, strict=True)
    ]


def fixed_tiles(view: View) -> list[Tile]:
    """What the explorer would show, for a file that has no threshold to move."""
    return [*cell_tiles(classes.decision(view).counts), *(metric_tile(view, metric) for metric in RATES)]


def summary_tiles(view: View) -> list[Tile]:
    return [metric_tile(view, metric) for metric in (*CLASS_AREAS, *SUMMARIES)]


def _lines(views: Sequence[View], curve_of: Callable[[Model, int, int], curves.Curve]) -> list[Line[curves.Curve]]:
    return [
        Line(
            view.model.name,
            view.model.position,
            curve_of(view.model, view.positive, points_each(len(views))),
            classes.scale(view.model, view.positive) if classes.has_score(view) else None,
        )
        for view in views
    ]


def _caption(views: Sequence[View], key: str, meaning: str) -> str:
    if len(views) > 1:
        if all(map(classes.has_score, views)):
            return meaning
        return f"{meaning} A dotted line has one point only: from the predicted labels."
    text = f"{METRICS[key].label} {with_interval(results.estimate(views[0], METRICS[key]), number)}."
    return text if classes.has_score(views[0]) else f"{text} One point only: from the predicted labels."


def roc_chart(views: Sequence[View]) -> Chart:
    def draw() -> tuple[Figure, str]:
        figure = curve_figures.roc(_lines(views, classes.roc), "False positive rate", "Recall")
        return figure, _caption(views, "roc_auc", "Nearer the top left is better.")

    return chart_or_reason("class-roc", f"ROC: finding {quoted(views[0].label)}", draw)


def precision_recall_chart(views: Sequence[View]) -> Chart:
    def draw() -> tuple[Figure, str]:
        figure = curve_figures.precision_recall(_lines(views, classes.precision_recall), "Recall", "Precision")
        return figure, _caption(views, "average_precision", "Nearer the top right is better.")

    return chart_or_reason("class-pr", f"PR: finding {quoted(views[0].label)}", draw)


def distribution_chart(view: View) -> Chart:
    def draw() -> tuple[Figure, str]:
        name, found = classes.scale(view.model, view.positive).name, classes.distributions(view.model, view.positive)
        own = (view.label, style.colour(view.model.position), found.positives)
        figure = count_figures.histograms(found.edges, [("Other rows", style.NEUTRAL, found.others), own], name)
        return figure, "The less the two groups overlap, the better a threshold can part them."

    return chart_or_reason("class-scores", "Scores, by true label", draw)


def _stop(label: str, point: Decision) -> Stop:
    cells = point.counts
    rates = [getattr(cells, metric.key) for metric in RATES]
    precision, recall, _, specificity = (rate.value for rate in rates)
    marks = [(None if specificity is None else 1 - specificity, recall), (recall, precision), (point.threshold, None)]
    return Stop(
        "" if point.threshold is None or math.isinf(point.threshold) else exact(point.threshold),
        finding_sentence(label, cells),
        [*map(whole, (cells.tp, cells.fp, cells.fn, cells.tn)), *(percent(rate.value) for rate in rates)],
        [*CELL_MEANINGS, *(interval(rate, percent) or "not defined" for rate in rates)],
        [(None, None) if y is None and at < 2 else (rounded(x), rounded(y)) for at, (x, y) in enumerate(marks)],
    )


@remembered
def _stops(model: Model, code: int) -> tuple[list[Stop], list[int]]:
    """From the lowest threshold up, with the rows that each flags."""
    found = classes.sweep(model, code)
    cuts = found.all.below(curves.spread_scores(found, STOPS)).tolist()
    points = classes.at_cuts(model, code, cuts)
    distinct = {point.counts.tp + point.counts.fp: point for point in points if math.isfinite(point.threshold or 0)}
    return [_stop(model.predictions.classes[code], point) for point in distinct.values()], list(distinct)


def working_view(view: View) -> View:
    """A raw score has no labels of its own to start from, so it starts at the best F1."""
    undecided = view.model.predictions.predicted is None and not view.settings.has(*CLASS_RULES)
    if undecided and classes.has_score(view) and classes.sweep(view.model, view.positive).has_both:
        return replace(view, settings=replace(view.settings, best_f1=True))
    return view


def explorer(view: View) -> Explorer:
    name = classes.scale(view.model, view.positive).name
    point, (stops, flagged) = classes.decision(view), _stops(view.model, view.positive)
    nearest = int(np.abs(np.array(flagged) - point.counts.tp - point.counts.fp).argmin())
    return Explorer(
        f"Flag when {name} ≥",
        ("flag more", "flag fewer"),
        [*CELLS, *(Tile(metric.label, "", help=f"{metric.help} The range is a 95% interval.") for metric in RATES)],
        stops,
        _stop(view.label, point),
        nearest,
        [roc_chart([view]), precision_recall_chart([view]), distribution_chart(view)],
        "model's own labels" if point.threshold is None else "flag nothing",
        classes.scale(view.model, view.positive).is_probability,
    )


def choice_sentence(view: View) -> str:
    """How the threshold came about."""
    settings, point = view.settings, classes.decision(view)
    caution = "It was chosen on these rows, so expect it to do slightly worse on new ones."
    if settings.fp_cost is not None and settings.fn_cost is not None:
        cost = settings.fp_cost * point.counts.fp + settings.fn_cost * point.counts.fn
        nothing = settings.fn_cost * (point.counts.tp + point.counts.fn)
        costs = f"{amount(cost)} over these rows, against {amount(nothing)} with no row flagged"
        return f"The cheapest threshold costs {costs}. {caution}"
    if settings.min_precision is not None:
        return f"The threshold with the most recall at {percent(settings.min_precision)} precision or more. {caution}"
    if settings.min_recall is not None:
        return f"The threshold with the most precision at {percent(settings.min_recall)} recall or more. {caution}"
    if settings.best_f1:
        return f"The threshold with the best F1. {caution}"
    if point.threshold is None:
        return "The counts start from the model's own predicted labels."
    return "The threshold was set by hand."


def confusion_chart(view: View) -> Chart:
    """The matrix of the model's own labels; with many classes, its largest mistakes."""
    matrix, names = classes.matrix(view.model), list(view.model.predictions.classes)
    if len(names) > LARGEST_MATRIX:
        return confused_pairs_chart(view)
    figure = count_figures.confusion_matrix(matrix.dense(), names, view.model.position)
    targets = [[[truth, given] for given in range(len(names))] for truth in range(len(names))]
    height = max(240, 90 + 36 * len(names))
    return Chart("matrix", "Confusion matrix", figure, commonest_mistake(view), height, targets)


def confused_pairs_chart(view: View) -> Chart:
    matrix, names = classes.matrix(view.model), view.model.predictions.classes
    cells = matrix.most_confused(CONFUSED_PAIRS)
    if not len(cells):
        return Chart("pairs", "Most confused classes", None, commonest_mistake(view))
    pairs = np.c_[matrix.truth[cells], matrix.predicted[cells]].tolist()
    labels = [f"{shortened(names[truth], 13)} → {shortened(names[given], 13)}" for truth, given in pairs]
    figure = count_figures.ranked_bars(labels, matrix.cells[cells].tolist(), "Rows (truth → prediction)", style.ERROR)
    return Chart("pairs", "Most confused classes", figure, commonest_mistake(view), 90 + 22 * max(len(pairs), 6), pairs)


def commonest_mistake(view: View) -> str:
    matrix, names = classes.matrix(view.model), view.model.predictions.classes
    for cell in matrix.most_confused(1):
        truth, given = quoted(names[matrix.truth[cell]]), quoted(names[matrix.predicted[cell]])
        return f"The commonest mistake is {truth} taken for {given}: {count(matrix.cells[cell], 'row')}."
    return "The model makes no mistakes on these rows."


def class_table(view: View) -> Table:
    matrix, names = classes.matrix(view.model), view.model.predictions.classes
    each = [matrix.one_against_rest(code) for code in range(len(names))]
    columns = [
        Column("Class", ["Macro avg", "Weighted avg", *names]),
        Column("Rows", [matrix.total, matrix.total, *matrix.support.tolist()], whole),
    ]
    for metric in RATES[:3]:
        averages = [Estimate(matrix.average(getattr(matrix, metric.key), weighted)) for weighted in (False, True)]
        columns.append(Column(metric.label, [*averages, *(getattr(c, metric.key) for c in each)], percent, metric.help))
    return Table("Each class", columns, "By the model's own labels. In the averages, an undefined rate counts as 0.")
