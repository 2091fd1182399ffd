"""The forest plot: a value with its interval for each subgroup."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from errdash.metrics.estimate import Estimate
from errdash.render import style
from errdash.render.style import Figure, Trace, axis, escape_text, names_axis

NAME_LENGTH = 18


@dataclass(frozen=True)
class Point:
    name: str
    estimate: Estimate
    is_real: bool  # its gap to the rest is too large to be chance
    is_worse: bool


def forest(
    points: Sequence[Point],
    reference: tuple[str, float] | None,
    colour: str,
    *,
    is_percent: bool,
    name_length: int = NAME_LENGTH,
) -> Figure:
    """Return the plot. A real gap is a diamond, coloured as an error if it is worse. `reference` is a named line."""
    defined = {row: point for row, point in enumerate(points) if point.estimate.value is not None}
    faults = {row: point for row, point in defined.items() if point.is_real and point.is_worse}
    others = {row: point for row, point in defined.items() if row not in faults}
    digits = ".1%" if is_percent else ".3f"
    traces, tags = [_draw_points(others, colour, digits), _draw_points(faults, style.ERROR, digits)], []
    if reference is not None:
        text, value = reference
        traces.insert(0, style.reference_line([value, value], [-0.6, len(points) - 0.4]))
        tags.append(style.tag(escape_text(text), value, 1, "center", "bottom") | {"yref": "paper"})
    x_axis = axis("", tickformat=".4~%" if is_percent else ".3~f", tickangle=0, nticks=5, fixedrange=True)
    y_axis = names_axis("", [point.name for point in points], name_length, range=[len(points) - 0.4, -0.6])
    return style.figure(traces, x_axis, y_axis, hovermode="y", annotations=tags, headroom=20)


def _draw_points(by_row: dict[int, Point], colour: str, digits: str) -> Trace:
    points = by_row.values()
    values = np.array([point.estimate.value for point in points], float)
    lows = np.fmin(values, np.array([point.estimate.low for point in points], float))  # the value, without an interval
    highs = np.fmax(values, np.array([point.estimate.high for point in points], float))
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
        hovertemplate=f"%{{hovertext}}<br>%{{x:{digits}}} ({ends})<extra></extra>",
    )
