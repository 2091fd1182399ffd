"""Two or more models side by side, in words and pictures."""

from collections.abc import Sequence

import pandas as pd

from errdash import scores
from errdash.content import calibration, classification
from errdash.content.blocks import Chart, Column, Table, Tile, chart_or_reason, points_each, shown_as, signed
from errdash.evaluation import classes, comparison, errors, results, rows
from errdash.evaluation.catalog import METRICS
from errdash.evaluation.comparison import Comparison, Contrast
from errdash.evaluation.model import Model, remembered, row_count
from errdash.evaluation.settings import View
from errdash.figures import curves as figures
from errdash.figures import style
from errdash.figures.curves import Line
from errdash.figures.style import Figure
from errdash.metrics.estimate import Estimate
from errdash.variants import Variant
from errdash.wording import listed, number, p_value, percent, points, quoted

MOST_LINES = 16
SIDE_BY_SIDE = ("accuracy", "f1", "roc_auc", "average_precision", "ece", "brier", "roc_auc_wrong", "aurc")


def _lead(one: Comparison) -> Contrast:
    return next((c for c in one.contrasts if c.metric.key in ("accuracy", "roc_auc")), one.contrasts[0])


def sentence(one: Comparison) -> str:
    model, baseline = quoted(one.model.model.name), quoted(one.baseline.model.name)
    if not one.contrasts:
        return f"{model} and {baseline} have no metric in common."
    lead = _lead(one)
    show = shown_as(lead.metric)
    values = f"{show(lead.model.value)} against {show(lead.baseline.value)}"
    if lead.verdict == "too close to call":
        name = "accuracy" if lead.metric.key == "accuracy" else lead.metric.label
        return f"On {name}, {model} and {baseline} are too close to call: {values}."
    if lead.metric.key == "accuracy":
        word, gap = "more" if lead.verdict == "better" else "less", points(lead.difference.estimate.value or 0)
        return f"{model} is {word} accurate than {baseline} by {gap}: {values}, a gap too large to be chance."
    return f"{model} is {lead.verdict} than {baseline} on {lead.metric.label}: {values}, a gap too large to be chance."


def other_metrics_sentence(one: Comparison) -> str:
    others = [c for c in one.contrasts if c is not _lead(one)]
    parts = [
        f"{verdict} on {listed(names, 4)}"
        for verdict in ("better", "worse")
        if (names := [c.metric.label for c in others if c.verdict == verdict])
    ]
    text = (
        f"On the other metrics it is {', and '.join(parts)}." if parts else "No other metric shows a clear difference."
    )
    before, after = (results.estimate(view, METRICS["ece"]).value for view in (one.baseline, one.model))
    return text if before is None or after is None else f"{text} Its ECE is {number(after)} against {number(before)}."


def _class_scope(views: Sequence[View]) -> str:
    labels = listed(sorted({quoted(view.label) for view in views}))
    text = f"Precision, recall, F1, ROC-AUC and average precision are for {labels}."
    if all(map(classes.has_score, views)):
        return text
    return f"{text} Without per-class scores, the last two come from the single point that the labels give."


def models_table(views: Sequence[View]) -> Table:
    columns = [
        Column("Model", [view.model.name for view in views]),
        Column("Rows", [row_count(view.model) for view in views], "{:,}".format),
    ]
    for metric in (METRICS[key] for key in SIDE_BY_SIDE):
        values = [results.estimate(view, metric) for view in views]
        if any(value.value is not None for value in values):
            columns.append(Column(metric.heading, values, shown_as(metric), metric.help))
    caption = _class_scope(views)
    return Table("All models", columns, caption, [style.colour(view.model.position) for view in views])


def contrast_table(one: Comparison) -> Table:
    contrasts = one.contrasts

    def column(name: str, estimates: list[Estimate], sign: bool = False) -> Column:
        shows = [signed(shown_as(c.metric)) if sign else shown_as(c.metric) for c in contrasts]
        return Column(name, estimates, shows)

    caption = f"{one.pairing.how} {_class_scope([one.baseline, one.model])}"
    if one.baseline.chosen and one.model.chosen:
        used = dict.fromkeys(quoted(view.variant.label) for view in (one.baseline, one.model))
        caption += f" The error metrics use {' against '.join(used)}."
        caption += " ARC gain and error PR-AUC grow with the number of errors, so they name no better model."
    columns = [
        Column("Metric", [c.metric.heading for c in contrasts]),
        column(f"{one.baseline.model.name} (baseline)", [Estimate(c.baseline.value) for c in contrasts]),
        column(f"{one.model.model.name} (compared)", [Estimate(c.model.value) for c in contrasts]),
        column("Difference", [c.difference.estimate for c in contrasts], sign=True),
        Column(
            "Adjusted p", [c.p_adjusted for c in contrasts], p_value, "With Holm's correction for the number of models."
        ),
        Column("Verdict", [c.verdict for c in contrasts]),
    ]
    title = f"{quoted(one.model.model.name)} against {quoted(one.baseline.model.name)}"
    return Table(title, columns, caption, hints=[c.metric.help for c in contrasts])


def _arc_chart(views: Sequence[View]) -> Chart:
    def draw() -> tuple[Figure, str]:
        lines = [
            Line(
                view.model.name,
                view.model.position,
                errors.risk(view.model, view.variant, points_each(len(views))),
                errors.scale(view.model, view.variant),
            )
            for view in views
        ]
        return figures.accuracy_rejection(
            lines, None, band=False
        ), "The higher curve is the better one at that review budget."

    return chart_or_reason("arc", "Accuracy as doubtful rows are rejected", draw)


def charts(views: Sequence[View]) -> list[Chart]:
    """Each overlays the models that can support it; where none can, the first says why."""
    views = views[:MOST_LINES]
    ranked = [
        v for v in views if v.label == views[0].label and results.estimate(v, METRICS["roc_auc"]).value is not None
    ]
    return [
        classification.roc_chart(ranked or views[:1]),
        classification.precision_recall_chart(ranked or views[:1]),
        _arc_chart([view for view in views if view.chosen] or views[:1]),
        calibration.overlay_chart(
            [view for view in views if scores.has_confidence(view.model.predictions)] or views[:1]
        ),
    ]


def change_tiles(one: Comparison) -> list[Tile]:
    fixed, broken = comparison.changed_counts(one.baseline.model, one.model.model)
    total = row_count(one.baseline.model)
    return [
        Tile("Fixed", f"{fixed:,}", f"{percent(fixed / total)} of rows", help="Wrong in the baseline, right here."),
        Tile(
            "Broken",
            f"{broken:,}",
            f"{percent(broken / total)} of rows",
            "",
            "Right in the baseline, wrong here.",
            True,
        ),
    ]


def changed_frame(
    baseline: Model, model: Model, variant: Variant | None, fixed: bool, most: int | None
) -> pd.DataFrame:
    """The rows that `model` fixes or breaks, with the baseline's answer beside its own."""
    index = rows.ordered(model, variant, comparison.changed_rows(baseline, model)[0 if fixed else 1], most)
    frame = rows.frame(model, variant, index)
    before = pd.Categorical.from_codes(scores.predicted(baseline.predictions)[index], baseline.predictions.classes)
    frame.insert(2, "Baseline predicted" + " (errdash)" * ("Baseline predicted" in frame), before)
    return frame


first_changed = remembered(changed_frame)
