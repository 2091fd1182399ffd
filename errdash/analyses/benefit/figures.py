"""The decision curve, gains, lift, KS, predictive values and the calibration line."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import expit, logit

from errdash.metrics.arrays import Array
from errdash.metrics.benefit import DecisionCurve, Separation, benefit_of_flagging_all
from errdash.metrics.calibration import Bins
from errdash.metrics.calibration_line import Line
from errdash.metrics.curves import Curve
from errdash.metrics.estimate import Estimate
from errdash.render import style
from errdash.render.reliability import reliability
from errdash.render.style import Figure, Trace, axis, escape_text, reference_line, scatter, share_axis, tag, to_float32
from errdash.wording import capital


def _line(x: Array, y: Array, tone: str, hover: str, name: str | None = None) -> Trace:
    look = {"mode": "lines", "line": {"color": tone, "width": 2.4}, "name": name, "showlegend": name is not None}
    return scatter(x=to_float32(x), y=to_float32(y), hovertemplate=f"{hover}<extra></extra>", **look)


def _dot(x: float, y: float, tone: str, name: str) -> Trace:
    marker = {"size": 11, "color": tone, "line": {"width": 1.5, "color": "white"}}
    return scatter(
        x=[x], y=[y], mode="markers", marker=marker, hovertext=name, hoverinfo="text", showlegend=False, meta=name
    )


def _stack_intervals(estimates: Sequence[Estimate]) -> Array:
    """Return values, lows and highs. A value without an interval is its own."""
    return np.array([(e.value,) * 3 if e.low is None else (e.value, e.low, e.high) for e in estimates], float).T


def decision_curve(curve: DecisionCurve, position: int, current: tuple[float, float] | None) -> Figure:
    x, tone, top = curve.thresholds, style.colour(position), curve.prevalence
    (value, low, high), end = _stack_intervals(curve.benefits), float(x[-1] + x[0])
    thresholds = np.linspace(0, min(top + 0.3 * top * (1 - top), 0.999), 40)
    traces = [
        reference_line([0, end], [0, 0], "dot"),
        reference_line(thresholds, [benefit_of_flagging_all(top, threshold) for threshold in thresholds]),
        style.area_between(x, low, high, style.tint(tone, 0.18), style.BAND),
        _line(x, value, tone, "Threshold: %{x:.3~%}<br>Net benefit: %{y:.3~g}"),
    ]
    if current is not None:
        traces.append(_dot(*current, tone, "The threshold in force"))
    tags = [tag("flag none", end / 2, 0, "left", "top"), tag("flag all", top / (2 - top), top / 2, "left", "bottom")]
    y_axis = axis("Net benefit", range=[-0.15 * top, 1.05 * max(top, high.max())])
    return style.figure(traces, share_axis("Threshold probability", range=[0, end]), y_axis, annotations=tags)


def _taken_axis(rows: str) -> dict[str, Any]:
    return share_axis(f"{escape_text(capital(rows))} taken, highest scores first")


def _hover_top(rows: str, kind: str) -> str:
    return f"Top %{{x:.1%}} of {escape_text(rows)}<br>%{{y:.1%}} of the {escape_text(kind, 60)}"


def gains(shares: Array, recalls: Array, base_rate: float, position: int, rows: str) -> Figure:
    traces = [reference_line([0, 1], [0, 1]), reference_line([0, base_rate, 1], [0, 1, 1], "dot")]
    traces.append(_line(shares, recalls, style.colour(position), _hover_top(rows, "positives")))
    tags = [
        style.place_tag("chance", (0, 0), (1, 1), [(shares, recalls)]),
        tag("perfect", min(base_rate, 0.8), 1, "left", "bottom"),
    ]
    return style.figure(traces, _taken_axis(rows), share_axis("Positives found"), style.HEADROOM, annotations=tags)


def lift(lifts: Sequence[Estimate], position: int) -> Figure:
    value, low, high = _stack_intervals(lifts)
    bars = style.bar(
        x=list(range(1, len(value) + 1)),
        y=value.tolist(),
        marker={"color": style.tint(style.colour(position), 0.7)},
        error_y={
            "array": high - value,
            "arrayminus": value - low,
            "color": style.NEUTRAL,
            "thickness": 1.5,
            "width": 3,
        },
        hovertemplate="Decile %{x}: %{y:.2f} times the overall rate<extra></extra>",
        showlegend=False,
    )
    x_axis = axis("Decile, highest scores first", dtick=1, tickangle=0, showgrid=False, range=[0.4, 10.6])
    traces, tags = [bars, reference_line([0.4, 10.6], [1, 1])], [tag("chance", 10.6, 1, "right", "bottom")]
    return style.figure(traces, x_axis, axis("Lift", rangemode="tozero"), bargap=0.25, annotations=tags)


def separation(roc: Curve, base_rate: float, widest: Separation, position: int, rows: str) -> Figure:
    """Recall and the false positive rate as rows are taken, with the widest gap between them."""
    taken = base_rate * roc.y + (1 - base_rate) * roc.x
    traces = [
        _line(taken, roc.y, style.colour(position), _hover_top(rows, "positives"), "Positives"),
        _line(taken, roc.x, style.NEUTRAL, _hover_top(rows, f"other {rows}"), f"Other {escape_text(rows)}"),
        reference_line([widest.flagged] * 2, [widest.false_rate, widest.recall], "dot"),
    ]
    tags = [tag("KS", widest.flagged, (widest.recall + widest.false_rate) / 2, "left", "middle")]
    return style.figure(traces, _taken_axis(rows), share_axis("Share taken"), annotations=tags)


def after_the_test(ratios: dict[str, tuple[float, float]], prevalence: float, position: int, rows: str) -> Figure:
    """Bayes' rule. Each outcome has its chance among positives and among other rows."""
    before = expit(np.linspace(-9, 9, 181))
    traces = [reference_line([0, 1], [0, 1])]
    for (name, (if_so, if_not)), tone in zip(ratios.items(), (style.colour(position), style.NEUTRAL), strict=True):
        if if_so + if_not:
            chances = np.r_[before, prevalence]
            after = chances * if_so / (chances * if_so + (1 - chances) * if_not)
            traces.append(_line(before, after[:-1], tone, f"Prevalence: %{{x:.1%}}<br>{name}: %{{y:.1%}}", name))
            traces.append(_dot(prevalence, float(after[-1]), tone, f"These {escape_text(rows)}: {after[-1]:.1%}"))
    tags = [tag("no information", 0.5, 0.5, "left", "top")]
    return style.figure(traces, share_axis("Prevalence"), share_axis("Chance of the positive label"), annotations=tags)


def calibration_line(bins: Bins, position: int, line: Line | None, titles: tuple[str, str]) -> Figure:
    """The reliability diagram, with the fitted intercept and slope drawn through it."""
    figure = reliability([("", position, bins)], *titles)
    if line is not None:
        stated = np.linspace(0.001, 0.999, 250)
        fitted = expit(line.intercept + line.slope * logit(stated))
        hover = "Stated: %{x:.1%}<br>Fitted: %{y:.1%}"
        figure["data"].append(_line(stated, fitted, style.colour(position + 1), hover, "Logistic fit"))
    return figure
