"""A value with its interval for each version, in order of time."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from errdash.metrics.estimate import Estimate
from errdash.render import style
from errdash.render.style import Figure, Trace, axis, escape_text, wrap_text

MOST_TICKS = 8
CROWDED = 20  # versions, from which the marks are smaller
SERIES_STEP = 0.08  # sideways, so that the intervals of one version do not hide each other


@dataclass(frozen=True)
class Tick:
    name: str
    date: str
    note: str
    is_hollow: bool


@dataclass(frozen=True)
class Series:
    name: str
    estimates: Sequence[Estimate]  # one for each tick; an undefined one is a gap in the line


def timeline(ticks: Sequence[Tick], series: Sequence[Series], y_title: str, *, is_percent: bool) -> Figure:
    """Return the plot. The first series is the main one, and a cross on the axis marks each of its gaps.

    A mark's id counts through the ticks of one series after another.
    """
    digits = ".1%" if is_percent else ".3f"
    traces = [_draw_series(ticks, series, place, digits) for place in range(len(series))]
    step = math.ceil(len(ticks) / MOST_TICKS)
    named = list(range(len(ticks) - 1, -1, -step))[::-1]  # counted from the newest, which always has its name
    texts = [f"{wrap_text(ticks[at].name, 14, 2)}<br>{ticks[at].date}" for at in named]
    margin = max(0.4, len(ticks) / 18)  # for half a name
    x_range = [-margin, len(ticks) - 1 + margin]
    x_axis = axis("", tickvals=named, ticktext=texts, range=x_range, showgrid=False, fixedrange=True)
    y_axis = axis(y_title, tickformat=".4~%" if is_percent else ".3~f")
    gaps = [at for at, estimate in enumerate(series[0].estimates) if estimate.value is None]
    crosses = [style.tag("×", at, 0, "center", "bottom") | {"yref": "paper"} for at in gaps]
    headroom = 34 if len(series) > 1 else 8
    return style.figure(traces, x_axis, y_axis, headroom, annotations=crosses, showlegend=len(series) > 1)


def _draw_series(ticks: Sequence[Tick], series: Sequence[Series], place: int, digits: str) -> Trace:
    name, estimates = series[place].name, series[place].estimates
    values = np.array([estimate.value for estimate in estimates], float)
    lows = np.fmin(values, np.array([estimate.low for estimate in estimates], float))  # the value, without an interval
    highs = np.fmax(values, np.array([estimate.high for estimate in estimates], float))
    is_main = place == 0
    colour = style.NEUTRAL if is_main else style.colour(-place)  # the palette's first colours stand for models
    size = (10 if is_main else 7) * (0.7 if len(ticks) >= CROWDED else 1)
    sideways = SERIES_STEP * math.ceil(place / 2) * (-1) ** (place + 1)
    spans = {"array": np.nan_to_num(highs - values).tolist(), "arrayminus": np.nan_to_num(values - lows).tolist()}
    ends = f"%{{customdata[0]:{digits}}} to %{{customdata[1]:{digits}}}"
    symbols = ["circle-open" if tick.is_hollow else "circle" for tick in ticks]
    return style.scatter(
        name=escape_text(name),
        ids=style.number_marks(range(place * len(ticks), (place + 1) * len(ticks))),
        x=[at + sideways for at in range(len(ticks))],
        y=[estimate.value for estimate in estimates],
        mode="lines+markers",
        cliponaxis=False,
        zorder=int(is_main),
        line={"color": style.tint(colour, 0.8 if is_main else 0.45), "width": 2 if is_main else 1.2},
        marker={"color": colour, "size": size, "symbol": symbols},
        error_y=spans | {"color": style.tint(colour, 1 if is_main else 0.6), "thickness": 1.5, "width": 0},
        hovertext=[_write_hover(tick) for tick in ticks],
        customdata=np.nan_to_num(np.c_[lows, highs]).tolist(),
        hovertemplate=f"%{{hovertext}}<br>{escape_text(name)}: %{{y:{digits}}} ({ends})<extra></extra>",
    )


def _write_hover(tick: Tick) -> str:
    heading = f"{escape_text(tick.name, 100)}, {tick.date}"
    return f"{heading}<br>{wrap_text(tick.note, 50)}" if tick.note else heading
