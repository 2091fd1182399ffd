"""A model of three or more classes, none of them chosen: its tiles, and the ROC and PR curves of its classes."""

from collections.abc import Sequence

import numpy as np

from errdash.evaluation import all_classes
from errdash.evaluation.all_classes import GRID
from errdash.evaluation.metric import Metric
from errdash.evaluation.metric_table import MACRO_AREAS, METRICS, TOP_K
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.render import style
from errdash.render.blocks import Chart, chart_or_reason, format_estimate
from errdash.render.curves import GridCurve, grid_curves
from errdash.render.metric_blocks import format_legend_entry
from errdash.render.style import Figure
from errdash.wording import number, percent

MOST_CURVES = 6  # more would hide one another
WEAKEST_CURVES = 3  # where there are more classes than that
# By area: the curve's name, and its axes.
PLOTS = {"roc_auc": ("ROC", "False positive rate", "Recall"), "average_precision": ("PR", "Recall", "Precision")}


def list_score_metrics(model: ModelEvaluation) -> list[Metric]:
    """Return top-k accuracy and the macro areas, as far as the file supports them."""
    areas = MACRO_AREAS if all_classes.has_class_scores(model.single_rows.test_rows) else ()
    return [*(TOP_K[k] for k in all_classes.list_top_ks(model.single_rows.test_rows)), *areas]


def describe_averages(model: ModelEvaluation) -> str:
    recall = METRICS["macro_recall"].estimate(model).value
    if recall is None:
        return ""
    scope = f", without the {model.words.rows} of an unknown class" if model.decisions.matrix.unknown else ""
    return f"Counting every class alike, it is right {percent(recall)} of the time{scope}."


def _trace_macro_curve(model: ModelEvaluation, key: str, name: str, stroke: dict[str, object]) -> GridCurve:
    heights = all_classes.measure_areas(model.single_rows.test_rows)[key].curves.mean(axis=0)
    metric = METRICS[f"macro_{key}"]
    return GridCurve(name, stroke, heights, format_legend_entry(metric, metric.estimate(model)))


def _draw_curves(curves: Sequence[GridCurve], key: str) -> Figure:
    _, x_title, y_title = PLOTS[key]
    return grid_curves(curves, GRID, x_title, y_title, is_roc=key == "roc_auc")


def _find_weakest_places(model: ModelEvaluation) -> list[int]:
    """One measure ranks the classes for both plots, so that a colour means one class in both."""
    estimates = all_classes.measure_areas(model.single_rows.test_rows)["average_precision"].estimates
    # By the interval's upper end, so that a tiny class does not lead by luck.
    order = np.argsort([estimate.high or 0 for estimate in estimates.values()])
    return [int(place) for place in order[:WEAKEST_CURVES]]


def class_chart(model: ModelEvaluation, key: str, *, has_legend: bool = True) -> Chart:
    """Return each class against the rest, with their macro average. Of many classes, only the weakest are drawn."""

    def draw() -> tuple[Figure, str]:
        area, metric = all_classes.measure_areas(model.single_rows.test_rows)[key], METRICS[f"macro_{key}"]
        codes, names = list(area.estimates), model.words.each(model.single_rows.test_rows.classes)
        places, which = list(range(len(codes))), "Thin lines: each class."
        if len(codes) > MOST_CURVES:
            places = _find_weakest_places(model)
            which = f"Thin lines: the {WEAKEST_CURVES} weakest of {len(codes):,} classes, by average precision."
        curves = []
        for position, place in enumerate(places):
            entry = format_legend_entry(METRICS[key], area.estimates[codes[place]])
            curves.append(GridCurve(names[codes[place]], style.stroke(position, 1.4), area.curves[place], entry))
        curves.append(_trace_macro_curve(model, key, "Macro average", {"color": style.NEUTRAL, "width": 3.2}))
        figure = _draw_curves(curves, key)
        figure["layout"]["showlegend"] = has_legend
        return figure, f"{metric.label} {format_estimate(metric.estimate(model), number)}. {which}"

    return chart_or_reason(f"class-{PLOTS[key][0].lower()}", f"{PLOTS[key][0]}: all classes", draw)


def macro_chart(models: Sequence[ModelEvaluation], key: str) -> Chart:
    """Return the macro average of each model that scores its classes. Where none does, the first says why."""

    def draw() -> tuple[Figure, str]:
        scored = [model for model in models if METRICS[f"macro_{key}"].estimate(model).value is not None] or models[:1]
        curves = [_trace_macro_curve(model, key, model.name, style.stroke(model.position)) for model in scored]
        return _draw_curves(curves, key), "The mean of the classes' curves, each against the rest."

    return chart_or_reason(f"class-{PLOTS[key][0].lower()}", f"{PLOTS[key][0]}: macro average", draw)
