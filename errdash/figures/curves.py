"""ROC, precision-recall, accuracy-rejection and risk-coverage plots, for one line or several."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np

from errdash.figures import style
from errdash.figures.style import Figure, Trace, area_between, literal, reference, scatter, share_axis, tag, thin
from errdash.metrics.arrays import Array
from errdash.metrics.curves import Curve, RiskCurve, oracle_risk
from errdash.predictions.scores import Scale

TAGGED_RANGE = (-0.02, 1.09)  # with room above 100% for a tag

C = TypeVar("C", Curve, RiskCurve)


@dataclass(frozen=True, eq=False)
class Line(Generic[C]):
    name: str
    position: int  # in the palette
    curve: C
    scale: Scale | None  # None for hard labels, which have one point and no thresholds
    prominent: bool = True


def _trace(line: Line[Any], x: Array, y: Array, hover: str, legend: bool, shape: str = "linear") -> Trace:
    stroke = style.stroke(line.position, 2.4 if line.prominent else 1.4) | {"shape": shape}
    shared = {"x": thin(x), "y": thin(y), "name": literal(line.name), "showlegend": legend}
    whose = f"<b>{literal(line.name)}</b><br>" if legend else ""
    if line.scale is None:
        return scatter(
            **shared,
            mode="lines+markers",
            line=stroke | {"dash": "dot"},
            marker={"size": [9 * (at == 1) for at in range(len(x))], "opacity": 1},
            hovertemplate=f"{whose}{hover}<br>from the predicted labels<extra></extra>",
        )
    return scatter(
        **shared,
        mode="lines",
        line=stroke,
        customdata=line.scale.show(line.curve.threshold),
        hovertemplate=f"{whose}{hover}<br>threshold on {literal(line.scale.name)}: %{{customdata:.7~g}}<extra></extra>",
    )


def roc(lines: Sequence[Line[Curve]], x_title: str, y_title: str) -> Figure:
    hover = f"{y_title}: %{{y:.1%}}<br>{x_title}: %{{x:.1%}}"
    traces = [reference([0, 1], [0, 1]), reference([0, 0, 1], [0, 1, 1], "dot")]
    traces += [_trace(line, line.curve.x, line.curve.y, hover, len(lines) > 1) for line in lines]
    tags = [tag("chance", 0.5, 0.5, "left", "top"), tag("oracle", 0, 1, "left", "bottom")]
    return style.figure(traces, share_axis(x_title), share_axis(y_title, range=TAGGED_RANGE), annotations=tags)


def precision_recall(lines: Sequence[Line[Curve]], x_title: str, y_title: str) -> Figure:
    hover = f"{y_title}: %{{y:.1%}}<br>{x_title}: %{{x:.1%}}"
    chance = lines[0].curve.y[-1]  # with every row flagged, precision is the event rate
    traces = [reference([0, 1], [chance, chance]), reference([0, 1, 1], [1, 1, chance], "dot")]
    traces += [_trace(line, line.curve.x, line.curve.y, hover, len(lines) > 1, "vh") for line in lines]
    tags = [
        tag("chance", 0, chance, "left", "bottom" if chance < 0.5 else "top"),
        tag("oracle", 1, 1, "right", "bottom"),
    ]
    return style.figure(traces, share_axis(x_title), share_axis(y_title, range=TAGGED_RANGE), annotations=tags)


def accuracy_rejection(lines: Sequence[Line[RiskCurve]], shaded: Line[RiskCurve] | None, band: bool) -> Figure:
    """`shaded` has its gain over base accuracy filled in, and any harm too, since the metric clips that away."""
    traces, tags = [], [tag("chance", 1, line.curve.accuracy[-1], "right", "bottom") for line in lines[-1:]]
    if shaded is not None:
        curve, tone = shaded.curve, style.colour(shaded.position)
        base = np.full(len(curve.kept), curve.accuracy[-1])
        traces.append(area_between(curve.rejected, base, np.maximum(curve.accuracy, base), style.tint(tone, 0.13)))
        if (curve.accuracy < base - 1e-12).any():
            harm = np.minimum(curve.accuracy, base)
            traces.append(area_between(curve.rejected, harm, base, style.tint(style.ERROR, 0.3)))
        if band:
            traces.append(area_between(curve.rejected, *curve.accuracy_band, style.tint(tone, 0.25)))
        coverage, risk = oracle_risk(curve.risk[-1])
        traces += [reference([0, 1], base[[0, 0]]), reference(1 - coverage, 1 - risk, "dot")]
        tags.append(tag("oracle", min(curve.risk[-1], 0.8), 1, "left", "bottom"))
    else:
        traces += [reference([0, 1], line.curve.accuracy[[-1, -1]]) for line in lines]
    hover = "Sent to review: %{x:.1%}<br>Accuracy on the rest: %{y:.2%}"
    traces += [_trace(line, line.curve.rejected, line.curve.accuracy, hover, len(lines) > 1) for line in lines]
    lowest = 1 - max(line.curve.worst_risk for line in lines)
    margin = max(1 - lowest, 0.01) * 0.08
    y_axis = share_axis("Accuracy on the rest", range=[lowest - margin, 1 + margin * 1.3])
    return style.figure(traces, share_axis("Rows sent to review"), y_axis, annotations=tags)


def risk_coverage(lines: Sequence[Line[RiskCurve]]) -> Figure:
    base = lines[0].curve.risk[-1]
    traces = [reference([0, 1], [base, base]), reference(*oracle_risk(base), "dot")]
    hover = "Accepted: %{x:.1%}<br>Error rate among them: %{y:.2%}"
    traces += [_trace(line, line.curve.coverage, line.curve.risk, hover, len(lines) > 1) for line in lines]
    top = max(0.01, *(line.curve.worst_risk for line in lines))
    y_axis = share_axis("Error rate of accepted rows", range=[-0.04 * top, 1.1 * top])
    tags = [tag("chance", 0, base, "left", "bottom"), tag("oracle", max(1 - base, 0.2), 0, "right", "bottom")]
    return style.figure(traces, share_axis("Rows accepted (coverage)"), y_axis, annotations=tags)
