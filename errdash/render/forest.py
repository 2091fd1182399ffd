"""The forest plot: a value with its interval for each subgroup."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from errdash.metrics.estimate import Estimate
from errdash.render import style
from errdash.render.style import Figure, Trace, axis, escape_text, names_axis

NAME_LENGTH = 18
NO_CHANGE = ("no change", 0.0)

Unit = Literal["number", "percent", "points"]  # points are a difference of two percentages
# Each unit's factor, and its formats for ticks and for values, and what follows both.
_FORMATS = {
    "number": (1, ".3~f", ".3f", ""),
    "percent": (1, ".4~%", ".1%", ""),
    "points": (100, ".2~f", "+.1f", " pts"),
}


@dataclass(frozen=True)
class Point:
    name: str
    estimate: Estimate
    is_real: bool  # its gap to the rest is too large to be chance
    colour: str | None = None  # in place of the plot's


def forest(
    points: Sequence[Point],
    reference: tuple[str, float] | None,
    colour: str,
    *,
    unit: Unit,
    name_length: int = NAME_LENGTH,
) -> Figure:
    """Return the plot. A real gap is a diamond. `reference` is a named line."""
    factor, tick_format, _, suffix = _FORMATS[unit]
    by_colour: dict[str, dict[int, Point]] = {colour: {}}  # a trace's intervals can have only one colour
    for row, point in enumerate(points):
        if point.estimate.value is not None:
            by_colour.setdefault(point.colour or colour, {})[row] = point
    traces, tags = [_draw_points(by_row, tone, unit) for tone, by_row in by_colour.items()], []
    if reference is not None:
        text, value = reference[0], factor * reference[1]
        traces.insert(0, style.reference_line([value, value], [-0.6, len(points) - 0.4]))
        tags.append(style.tag(escape_text(text), value, 1, "center", "bottom") | {"yref": "paper"})
    x_axis = axis("", tickformat=tick_format, ticksuffix=suffix, tickangle=0, nticks=5, fixedrange=True)
    y_axis = names_axis("", [point.name for point in points], name_length, range=[len(points) - 0.4, -0.6])
    return style.figure(traces, x_axis, y_axis, hovermode="y", annotations=tags, headroom=20)


def _draw_points(by_row: dict[int, Point], colour: str, unit: Unit) -> Trace:
    factor, _, digits, suffix = _FORMATS[unit]
    points = by_row.values()
    values = np.array([point.estimate.value for point in points], float)
    lows = np.fmin(values, np.array([point.estimate.low for point in points], float))  # the value, without an interval
    highs = np.fmax(values, np.array([point.estimate.high for point in points], float))
    values, lows, highs = factor * values, factor * lows, factor * highs
    spans = {"array": (highs - values).tolist(), "arrayminus": (values - lows).tolist()}
    ends = f"%{{customdata[0]:{digits}}} to %{{customdata[1]:{digits}}}"
    return style.scatter(
        ids=style.number_marks(by_row),
        x=values.tolist(),
        y=list(by_row),
        mode="markers",
        cliponaxis=False,
        showlegend=False,
        marker={"color": colour, "symbol": ["diamond" if point.is_real else "circle" for point in points], "size": 9},
        error_x=spans | {"color": colour, "thickness": 1.5, "width": 0},
        hovertext=[escape_text(point.name, 100) for point in points],
        customdata=np.c_[lows, highs].tolist(),
        hovertemplate=f"%{{hovertext}}<br>%{{x:{digits}}}{suffix} ({ends})<extra></extra>",
    )
