"""The model at a glance."""

import math
from collections.abc import Callable
from dataclasses import replace

from errdash.content import calibration, classification, detection, rejection
from errdash.content.blocks import Chart, Tile, metric_tile, with_interval
from errdash.evaluation import classes, results
from errdash.evaluation.catalog import HEADLINE, METRICS
from errdash.evaluation.settings import View
from errdash.problems import Unavailable
from errdash.wording import exact, number, quoted


def if_available(write: Callable[[View], str], view: View) -> str:
    try:
        return write(view)
    except Unavailable:
        return ""


def prepare(view: View) -> None:
    results.compute_together(
        view, [METRICS[key] for key in ("roc_auc", HEADLINE.key, "ece", "average_precision", "f1")]
    )


def headline(view: View) -> str:
    if view.model.predictions.predicted is not None:
        return classification.accuracy_sentence(view)
    area = results.estimate(view, METRICS["roc_auc"])
    if area.value is None:
        return area.reason or ""
    return f"{quoted(view.model.name)} ranks {quoted(view.label)} rows with a ROC-AUC of {with_interval(area, number)}."


def finding(view: View) -> str:
    point = classes.decision(view)
    text = classification.finding_sentence(view.label, point.counts)
    if point.threshold is None or math.isinf(point.threshold):
        return text
    return f"At {classes.scale(view.model, view.positive).name} ≥ {exact(point.threshold)}, {text[0].lower()}{text[1:]}"


def sentences(view: View) -> list[str]:
    writers = (finding, rejection.overview_sentence, calibration.sentence)
    return [text for write in writers if (text := if_available(write, view))]


def tiles(view: View) -> list[Tile]:
    accuracy = metric_tile(view, METRICS["accuracy"])
    try:
        point = classes.decision(view)
    except Unavailable:
        return [accuracy]
    if point.threshold is not None:  # the other tiles follow the threshold, and this one does not
        accuracy = replace(accuracy, label="Own accuracy", help=f"Of the model's own labels. {accuracy.help}")
    rates = [metric_tile(view, METRICS[key]) for key in ("precision", "recall", "f1")]
    return [accuracy, *classification.cell_tiles(point.counts), *rates]


def tiles_scope(view: View) -> str:
    others = len(view.model.predictions.classes) - 1
    return f"All but accuracy are for {quoted(view.label)} against the other {others:,} classes." if others > 1 else ""


def charts(view: View, of_errors: bool) -> list[Chart]:
    """ROC and PR answer either question; `of_errors` picks which."""
    drawn = [
        detection.roc_chart(view) if of_errors else classification.roc_chart([view]),
        detection.precision_recall_chart(view) if of_errors else classification.precision_recall_chart([view]),
        replace(detection.arc_chart(view), title="Accuracy after rejection"),
        calibration.chart(view),
    ]
    return [replace(chart, height=240) for chart in drawn]
