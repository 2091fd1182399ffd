"""The reliability diagram: what the model stated against what happened, with the rows behind each point."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from errdash.metrics.calibration import Bins
from errdash.render import style
from errdash.render.style import Figure, Trace, bar, escape_text, reference_line, scatter, share_axis
from errdash.wording import capital

HOVER = (
    "Stated: %{customdata[3]:.3~p}<br>Observed: %{y:.3~p} (%{customdata[1]:.3~p} to %{customdata[2]:.3~p})"
    "<br>%{customdata[0]:,.0f}"
)
FEW_ROWS = 10
NEVER = "A bin in which it never happened"  # which a log scale cannot show

Series = tuple[str, int, Bins]  # a name, a place in the palette, and the bins


def reliability(
    series: Sequence[Series],
    x_title: str,
    y_title: str,
    with_counts: bool = False,
    is_log: bool = False,
    *,
    rows: str = "rows",
) -> Figure:
    """Return the diagram. A single series gets its 95% band. `rows` is the user's noun for them.

    The marks are numbered through the bins of one series after another.
    """
    all_bins = [bins for _, _, bins in series]
    floor = _find_log_floor(all_bins) if is_log else 0
    traces = [reference_line([floor, 1], [floor, 1])]
    first_mark = 0
    for name, position, bins in series:
        legend = escape_text(name) if len(series) > 1 else None
        traces += _draw_series(legend, position, bins, floor, escape_text(rows), first_mark)
        first_mark += len(bins.rows)
    drawn = [(bins.stated, bins.observed) for bins in all_bins]
    if len(all_bins) == 1:
        drawn += [(all_bins[0].stated, edge) for edge in all_bins[0].band]
    if is_log:
        x_axis, y_axis = (_make_log_axis(title, floor) for title in (x_title, y_title))
        decades = -np.log10(floor)
        scaled = [[1 + np.log10(side.clip(floor)) / decades for side in curve] for curve in drawn]
        tag = style.place_tag("perfect", (0, 0), (1, 1), [(x, y) for x, y in scaled])
        tag |= {side: (tag[side] - 1) * decades for side in "xy"}  # on a log axis, a tag is placed by its exponent
    else:
        # Top-label confidence never falls far below 1 / classes, so an empty left half is cut away.
        lowest = min(bins.lowest[0] if with_counts else bins.stated[0] for bins in all_bins)
        left = min(np.floor(lowest * 10) / 10, 0.5)
        x_axis, y_axis = share_axis(x_title, range=[left - 0.03, 1.03]), share_axis(y_title, range=[-0.04, 1.04])
        tag = style.place_tag("perfect", (left, left), (1, 1), drawn)
    extras: dict[str, Any] = {"annotations": [tag], "meta": style.SQUARE}
    if not with_counts:
        return style.figure(traces, x_axis, y_axis, **extras)
    traces.append(_draw_counts(all_bins[0], floor, escape_text(rows)))
    counts_axis = style.axis(escape_text(capital(rows)), domain=[0, 0.17], nticks=3, tickformat="~s", fixedrange=True)
    return style.figure(traces, x_axis | {"anchor": "y2"}, y_axis | {"domain": [0.23, 1]}, yaxis2=counts_axis, **extras)


def _find_log_floor(all_bins: Sequence[Bins]) -> float:
    """Return where a log scale starts: a power of ten below every observed share, and near the lowest stated one."""
    least_observed = min(float(bins.observed[bins.hits > 0].min(initial=0.1)) for bins in all_bins)
    stated = min(float(bins.stated[0]) for bins in all_bins)
    return float(10 ** np.floor(np.log10(np.clip(stated, least_observed / 20, least_observed / 2))))


def _make_log_axis(title: str, floor: float) -> dict[str, Any]:
    decades = round(-np.log10(floor))
    ticks = 10.0 ** np.arange(0, -decades - 1, -1 if decades < 5 else -2)[::-1]
    scale = {"type": "log", "range": [-1.04 * decades, 0.02 * decades], "tickvals": ticks.tolist()}
    return share_axis(title, **scale)


def _draw_series(name: str | None, position: int, bins: Bins, floor: float, rows: str, first_mark: int) -> list[Trace]:
    """Bins of very few rows stay hollow and off the line, which they would only make zigzag."""
    colour, (low, high) = style.colour(position), bins.band
    is_solid, is_on_scale = bins.evidence >= FEW_ROWS, bins.observed >= floor
    is_joined = is_solid if is_solid.sum() > 1 else np.ones_like(is_solid)
    stated = bins.stated.clip(floor)
    line = scatter(
        x=stated[is_joined & is_on_scale],
        y=bins.observed[is_joined & is_on_scale],
        mode="lines",
        line=style.stroke(position, 1.8),
        name=name,
        legendgroup=name,
        showlegend=name is not None,
        hoverinfo="skip",
    )
    hollow = "" if is_solid.all() else " (hollow: very uncertain)"
    sizes = 5 + (1 if name else 6) * np.sqrt(bins.rows / bins.rows.max())
    symbols = ["circle" if full else "circle-open" for full in is_solid]
    bars = {"array": high - bins.observed, "arrayminus": bins.observed - low, "width": 0, "thickness": 1.2}
    points = scatter(
        ids=style.number_marks(range(first_mark, first_mark + len(stated))),
        x=stated,
        y=np.where(is_on_scale, bins.observed, np.nan),
        mode="markers",
        cliponaxis=False,
        meta=None if name else f"Bins, sized by their {rows}{hollow}",
        marker={
            "size": sizes,
            "color": colour,
            "opacity": 1,
            "line": {"width": 1.2, "color": colour},
            "symbol": symbols,
        },
        error_y=bars | {"color": colour} if len(bins.rows) == 1 else None,
        legendgroup=name,
        showlegend=False,
        customdata=np.c_[bins.rows, low, high, bins.stated].tolist(),
        hovertemplate=(f"<b>{name}</b><br>" if name else "") + f"{HOVER} {rows}<extra></extra>",
    )
    traces = [line, points]
    if not is_on_scale.all():
        marker = {"size": 8, "color": colour, "symbol": "triangle-down-open"}
        never = scatter(x=stated[~is_on_scale], y=np.full((~is_on_scale).sum(), floor), mode="markers", marker=marker)
        traces.append(never | {"meta": NEVER, "showlegend": False, "legendgroup": name or "", "hoverinfo": "skip"})
    band = style.area_between(
        stated[is_joined], low[is_joined].clip(floor), high[is_joined].clip(floor), style.tint(colour, 0.18), style.BAND
    )
    return traces if name else [band, *traces]


def _draw_counts(bins: Bins, floor: float, rows: str) -> Trace:
    low, high = bins.lowest.clip(floor), bins.highest.clip(floor)
    return bar(
        ids=style.number_marks(range(len(bins.rows))),
        x=(low + high) / 2,
        y=bins.rows.astype(float),
        width=np.maximum((high - low) * 0.92, 0.05 * low if floor else 0.005),
        yaxis="y2",
        marker={"color": style.tint(style.NEUTRAL, 0.6), "line": {"width": 0}},
        showlegend=False,
        customdata=np.c_[bins.lowest, bins.highest].tolist(),
        hovertemplate="%{y:,.0f} " + rows + " from %{customdata[0]:.2%} to %{customdata[1]:.2%}<extra></extra>",
    )
