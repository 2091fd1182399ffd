"""ROC, precision-recall, accuracy-rejection and risk-coverage plots, for one line, several, or a model's runs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np

from errdash.data.scores import Scale
from errdash.metrics.arrays import Array
from errdash.metrics.curves import Band, Curve, RiskCurve, oracle_risk
from errdash.metrics.estimate import Estimate
from errdash.render import style
from errdash.render.style import (
    BAND,
    HEADROOM,
    SQUARE,
    Figure,
    Trace,
    area_between,
    escape_text,
    place_tag,
    reference_line,
    scatter,
    share_axis,
    tag,
    to_float32,
)
from errdash.wording import capital

MOST_BANDS = 3  # more would hide one another

C = TypeVar("C", Curve, RiskCurve)


@dataclass(frozen=True, eq=False)
class Line(Generic[C]):
    name: str
    position: int  # in the palette
    curve: C
    scale: Scale | None  # None for hard labels, which have one point and no thresholds
    prominent: bool = True
    area: str = ""  # with its interval, for the legend in print
    band: Band | None = None


def _trace(line: Line[Any], x: Array, y: Array, hover: str, *, legend: bool, shape: str = "linear") -> Trace:
    stroke = style.stroke(line.position, 2.4 if line.prominent else 1.4) | {"shape": shape}
    entry = ": ".join(filter(None, [escape_text(line.name, 40), line.area]))
    shared = {"name": escape_text(line.name), "showlegend": legend}
    whose = f"<b>{escape_text(line.name)}</b><br>" if legend else ""
    if line.scale is None:
        point = slice(1, 2 if line.curve.threshold[0] else 1)  # there is none where no row gets the label
        return scatter(
            **shared,
            x=to_float32(x[point]),
            y=to_float32(y[point]),
            mode="markers",
            cliponaxis=False,
            marker={"size": 11, "color": stroke["color"], "symbol": "diamond"},
            meta=f"{escape_text(line.name, 40)}: its predicted labels",
            hovertemplate=f"{whose}{hover}<br>from the predicted labels<extra></extra>",
        )
    threshold = f"threshold on {escape_text(line.scale.name)}: %{{customdata:.7~g}}"
    return scatter(
        **shared,
        x=to_float32(x),
        y=to_float32(y),
        mode="lines",
        line=stroke,
        meta=entry,
        customdata=line.scale.show(line.curve.threshold),
        hovertemplate=f"{whose}{hover}<br>{threshold}<extra></extra>",
    )


def share_legend(figure: Figure | None) -> Figure | None:
    """Return the figure without a legend of its own. panel.js draws one for all such figures; print keeps each."""
    return figure and figure | {"layout": figure["layout"] | {"showlegend": False}}


def _shade(line: Line[Any]) -> str:
    return style.tint(style.colour(line.position), 0.2)


def _in_steps(band: Band) -> tuple[Array, Array, Array]:
    """Like its curve, the band holds each precision over a long gain in recall."""
    before = np.r_[0, band.recall[:-1]]
    long = np.flatnonzero((band.recall - before > 0.02) | (before == 0))
    low, high = (np.insert(edge, long, edge[long]) for edge in (band.low, band.high))
    return np.insert(band.recall, long, before[long]), low, high


def _square(traces: list[Trace], x_title: str, y_title: str, tags: list[dict[str, Any]]) -> Figure:
    return style.figure(traces, share_axis(x_title), share_axis(y_title), HEADROOM, annotations=tags, meta=SQUARE)


def roc(lines: Sequence[Line[Curve]], x_title: str, y_title: str) -> Figure:
    hover = f"{y_title}: %{{y:.1%}}<br>{x_title}: %{{x:.1%}}"
    traces = [reference_line([0, 1], [0, 1]), reference_line([0, 0, 1], [0, 1, 1], "dot")]
    for line in lines:
        if (band := line.band) is not None:
            upright = area_between(band.recall, band.low, band.high, _shade(line), BAND)
            traces.append(upright | {"x": upright["y"], "y": upright["x"]})
    traces += [_trace(line, line.curve.x, line.curve.y, hover, legend=len(lines) > 1) for line in lines]
    chance = place_tag("chance", (0, 0), (1, 1), [(line.curve.x, line.curve.y) for line in lines])
    return _square(traces, x_title, y_title, [chance, tag("perfect", 0, 1, "left", "bottom")])


def precision_recall(lines: Sequence[Line[Curve]], x_title: str, y_title: str) -> Figure:
    hover = f"{y_title}: %{{y:.1%}}<br>{x_title}: %{{x:.1%}}"
    rate = lines[0].curve.y[-1]  # with every row flagged, precision is the event rate
    traces = [reference_line([0, 1], [rate, rate]), reference_line([0, 1, 1], [1, 1, rate], "dot")]
    traces += [area_between(*_in_steps(line.band), _shade(line), BAND) for line in lines if line.band]
    traces += [_trace(line, line.curve.x, line.curve.y, hover, legend=len(lines) > 1, shape="vh") for line in lines]
    chance = place_tag("chance", (0, rate), (1, rate), [(line.curve.x, line.curve.y) for line in lines])
    return _square(traces, x_title, y_title, [chance, tag("perfect", 1, 1, "right", "bottom")])


def _own_chance(line: Line[RiskCurve]) -> Trace:
    """Each model starts from its own accuracy, so its chance line has its colour."""
    level = reference_line([0, 1], line.curve.accuracy[[-1, -1]])
    level["line"]["color"] = style.colour(line.position)
    return level | {"meta": f"{escape_text(line.name, 40)}: chance"}


def accuracy_rejection(
    lines: Sequence[Line[RiskCurve]], shaded: Line[RiskCurve] | None, rows: str, fate: str = "sent to review"
) -> Figure:
    """`shaded` has its gain over base accuracy filled in, and any harm too, since the metric clips that away."""
    lowest = 1 - max(line.curve.worst_risk for line in lines)
    margin, start = max(1 - lowest, 0.01) * 0.1, lines[-1].curve.accuracy[-1]
    drawn = [(line.curve.rejected, line.curve.accuracy) for line in lines]
    traces, tags = [], []
    if shaded is not None or len(lines) == 1:
        tags.append(place_tag("chance", (0, start), (1, start), drawn, 11 * margin))
    if shaded is not None:
        curve, tone = shaded.curve, style.colour(shaded.position)
        base = np.full(len(curve.kept), curve.accuracy[-1])
        gain = np.maximum(curve.accuracy, base)
        traces.append(area_between(curve.rejected, base, gain, style.tint(style.NEUTRAL, 0.13), "Gain over chance"))
        if (curve.accuracy < base - 1e-12).any():
            harm = np.minimum(curve.accuracy, base)
            meaning = "Loss against chance" if (base - harm).max() > margin / 20 else None  # or it is too thin to see
            traces.append(area_between(curve.rejected, harm, base, style.tint(style.ERROR, 0.3), meaning))
        traces.append(area_between(curve.rejected, *curve.accuracy_band, style.tint(tone, 0.28), BAND))
        coverage, risk = oracle_risk(curve.risk[-1])
        traces += [reference_line([0, 1], base[[0, 0]]), reference_line(1 - coverage, 1 - risk, "dot")]
        tags.append(tag("perfect", min(curve.risk[-1], 0.8), 1, "left", "bottom"))
    else:
        traces += map(_own_chance, lines)
        for line in lines if len(lines) <= MOST_BANDS else ():
            traces.append(area_between(line.curve.rejected, *line.curve.accuracy_band, _shade(line), BAND))
    x_title = f"{escape_text(capital(rows), 80)} {fate}"
    hover = f"{x_title}: %{{x:.1%}}<br>Accuracy on the rest: %{{y:.2%}}"
    traces += [_trace(line, line.curve.rejected, line.curve.accuracy, hover, legend=len(lines) > 1) for line in lines]
    y_axis = share_axis("Accuracy on the rest", range=[lowest - margin, 1 + margin * 1.3])
    return style.figure(traces, share_axis(x_title), y_axis, HEADROOM, annotations=tags)


def risk_coverage(lines: Sequence[Line[RiskCurve]], rows: str) -> Figure:
    base = lines[0].curve.risk[-1]
    traces = [reference_line([0, 1], [base, base]), reference_line(*oracle_risk(base), "dot")]
    for line in (line for line in lines if line.prominent and len(lines) <= MOST_BANDS):
        high, low = line.curve.accuracy_band
        traces.append(area_between(line.curve.coverage, 1 - low, 1 - high, _shade(line), BAND))
    accepted = f"{escape_text(capital(rows), 80)} accepted"
    hover = f"{accepted}: %{{x:.1%}}<br>Error rate among them: %{{y:.2%}}"
    traces += [_trace(line, line.curve.coverage, line.curve.risk, hover, legend=len(lines) > 1) for line in lines]
    top = max(0.01, *(line.curve.worst_risk for line in lines))
    y_axis = share_axis(f"Error rate of accepted {escape_text(rows, 80)}", range=[-0.1 * top, 1.1 * top])
    drawn = [(line.curve.coverage, line.curve.risk) for line in lines]
    tags = [
        place_tag("chance", (0, base), (1, base), drawn, top),
        tag("perfect", max(1 - base, 0.2), 0, "right", "top"),
    ]
    return style.figure(traces, share_axis(f"{accepted} (coverage)"), y_axis, annotations=tags)


@dataclass(frozen=True, eq=False)
class RunCurves:
    name: str
    position: int  # in the palette
    heights: Array  # (runs, points of the grid)
    area: str  # its mean and standard deviation, for the legend in print


def mean_curves(
    models: Sequence[RunCurves],
    grid: Array,
    x_title: str,
    y_title: str,
    *,
    chance: Trace | None = None,
    from_zero: bool = True,
) -> Figure:
    """Return each model's mean curve, within a band of one standard deviation."""
    bands, lines, lowest = [], [], 0.0 if from_zero else 1.0
    for runs in models:
        mean = runs.heights.mean(axis=0)
        sd = runs.heights.std(axis=0, ddof=1) if len(runs.heights) > 1 else 0 * mean
        low, high, name = (mean - sd).clip(0, 1), (mean + sd).clip(0, 1), escape_text(runs.name)
        lowest = min(lowest, float(low.min()))
        shade = style.tint(style.colour(runs.position), 0.2)
        bands.append(area_between(grid, low, high, shade, "± 1 standard deviation"))
        hover = f"<b>{name}</b><br>{y_title}: %{{y:.1%}} ± %{{customdata:.1%}}<br>{x_title}: %{{x:.1%}}<extra></extra>"
        look = {"mode": "lines", "line": style.stroke(runs.position), "showlegend": len(models) > 1}
        look["meta"] = f"{name}: {runs.area}"
        lines.append(
            scatter(
                x=to_float32(grid),
                y=to_float32(mean),
                customdata=to_float32(sd),
                name=name,
                hovertemplate=hover,
                **look,
            )
        )
    margin = max(1 - lowest, 0.01) * 0.03
    y_axis = share_axis(y_title, range=[lowest - margin, 1 + margin])
    traces = [*bands, *([chance | {"meta": "Chance"}] if chance else []), *lines]
    return style.figure(traces, share_axis(x_title), y_axis, meta=SQUARE if from_zero else "")


@dataclass(frozen=True, eq=False)
class GridCurve:
    name: str
    stroke: dict[str, Any]
    heights: Array  # at each point of the grid
    area: str  # with its interval, for the legend in print


def grid_curves(curves: Sequence[GridCurve], grid: Array, x_title: str, y_title: str, *, is_roc: bool) -> Figure:
    """Return ROC or PR curves that have no thresholds to show, such as a mean over classes."""
    traces = [reference_line([0, 1], [0, 1]) | {"meta": "Chance"}] if is_roc else []
    for curve in curves:
        name = escape_text(curve.name, 40)
        x, y = (np.r_[0, grid], np.r_[0, curve.heights]) if is_roc else (grid, curve.heights)
        hover = f"<b>{name}</b><br>{y_title}: %{{y:.1%}}<br>{x_title}: %{{x:.1%}}<extra></extra>"
        look = {"mode": "lines", "line": curve.stroke, "showlegend": True, "meta": f"{name}: {curve.area}"}
        traces.append(scatter(x=to_float32(x), y=to_float32(y), name=name, hovertemplate=hover, **look))
    return _square(traces, x_title, y_title, [])


@dataclass(frozen=True, eq=False)
class Dots:
    name: str
    position: int  # in the palette
    areas: Sequence[Estimate]  # one for each name on the axis


def dots_by_name(series: Sequence[Dots], names: list[str], x_title: str) -> Figure:
    """Return a line for each name, on which every series has an area with its interval."""
    traces = []
    for place, dots in enumerate(series):
        lines = [line for line, area in enumerate(dots.areas) if area.value is not None]
        ends = [(area.value, area.low, area.high) for area in dots.areas if area.value is not None]
        values, lows, highs = np.array(ends, float).T
        lows, highs = np.fmin(values, lows), np.fmax(values, highs)  # the value, without an interval
        spans = {"array": (highs - values).tolist(), "arrayminus": (values - lows).tolist()}
        colour, name = style.colour(dots.position), escape_text(dots.name)
        offset = (place - (len(series) - 1) / 2) / (len(series) + 2)
        trace = scatter(
            ids=style.number_marks(lines),
            x=values.tolist(),
            y=[line + offset for line in lines],
            name=name,
            mode="markers",
            showlegend=True,
            marker={"color": colour, "size": 8},
            error_x=spans | {"color": colour, "thickness": 1.5, "width": 0},
            hovertext=[escape_text(names[line], 100) for line in lines],
            hovertemplate=f"<b>{name}</b><br>%{{hovertext}}: %{{x:.3f}}<extra></extra>",
        )
        traces.append(trace)
    y_axis = style.names_axis("", names, range=[len(names) - 0.5, -0.5])
    rule = {"type": "line", "xref": "paper", "x0": 0, "x1": 1, "line": {"color": style.GRID, "width": 1}}
    rules = [rule | {"y0": line - 0.5, "y1": line - 0.5} for line in range(1, len(names))]
    return style.figure(traces, style.axis(x_title, tickformat=".3~f"), y_axis, HEADROOM, shapes=rules)
