"""The reliability diagram: what the model stated against what happened, with the rows behind each point."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from errdash.figures import style
from errdash.figures.style import Figure, Trace, bar, literal, reference, scatter, share_axis
from errdash.metrics.calibration import Bins

HOVER = (
    "Stated: %{x:.1%}<br>Observed: %{y:.1%} (%{customdata[1]:.1%} to %{customdata[2]:.1%})"
    "<br>%{customdata[0]:,.0f} rows"
)
FEW_ROWS = 10


def reliability(
    series: Sequence[tuple[str, int, Bins]], x_title: str, y_title: str, with_counts: bool = False
) -> Figure:
    """Each series is a name, a place in the palette and its bins. A single one gets its 95% band."""
    traces = [reference([0, 1], [0, 1])]
    for name, position, bins in series:
        traces += _series(literal(name) if len(series) > 1 else None, position, bins)
    # Top-label confidence never falls far below 1 / classes, so an empty left half is cut away.
    left = np.floor(min(bins.lowest[0] if with_counts else bins.stated[0] for _, _, bins in series) * 10) / 10
    left = min(left, 0.5)
    x_axis, y_axis = share_axis(x_title, range=[left - 0.03, 1.03]), share_axis(y_title, range=[-0.04, 1.04])
    drawn = [(bins.stated, bins.observed) for _, _, bins in series]
    extras: dict[str, Any] = {"annotations": [style.clear_tag("perfect", (left, left), (1, 1), drawn)]}
    extras["meta"] = style.SQUARE
    if not with_counts:
        return style.figure(traces, x_axis, y_axis, **extras)
    traces.append(_counts(series[0][2]))
    below = style.axis("Rows", domain=[0, 0.17], nticks=3, tickformat="~s", fixedrange=True)
    return style.figure(traces, x_axis | {"anchor": "y2"}, y_axis | {"domain": [0.23, 1]}, yaxis2=below, **extras)


def _series(name: str | None, position: int, bins: Bins) -> list[Trace]:
    """Bins of very few rows stay hollow and off the line, which they would only make zigzag."""
    tone, (low, high) = style.colour(position), bins.band
    solid = bins.evidence >= FEW_ROWS
    joined = solid if solid.sum() > 1 else np.ones_like(solid)
    line = scatter(
        x=bins.stated[joined],
        y=bins.observed[joined],
        mode="lines",
        line=style.stroke(position, 1.8),
        name=name,
        legendgroup=name,
        showlegend=name is not None,
        hoverinfo="skip",
    )
    sizes = 5 + (1 if name else 6) * np.sqrt(bins.rows / bins.rows.max())
    symbols = ["circle" if full else "circle-open" for full in solid]
    bars = {"array": high - bins.observed, "arrayminus": bins.observed - low, "width": 0, "thickness": 1.2}
    points = scatter(
        x=bins.stated,
        y=bins.observed,
        mode="markers",
        cliponaxis=False,
        meta=None if name else "Bins, sized by their rows" + f" (hollow: under {FEW_ROWS})" * (not solid.all()),
        marker={"size": sizes, "color": tone, "opacity": 1, "line": {"width": 1.2, "color": tone}, "symbol": symbols},
        error_y=bars | {"color": tone} if len(bins.rows) == 1 else None,
        legendgroup=name,
        showlegend=False,
        customdata=np.c_[bins.rows, low, high].tolist(),
        hovertemplate=(f"<b>{name}</b><br>" if name else "") + HOVER + "<extra></extra>",
    )
    band = style.area_between(bins.stated[joined], low[joined], high[joined], style.tint(tone, 0.18), style.BAND)
    return [line, points] if name else [band, line, points]


def _counts(bins: Bins) -> Trace:
    return bar(
        x=(bins.lowest + bins.highest) / 2,
        y=bins.rows.astype(float),
        width=np.maximum((bins.highest - bins.lowest) * 0.92, 0.005),
        yaxis="y2",
        marker={"color": style.tint(style.NEUTRAL, 0.6), "line": {"width": 0}},
        showlegend=False,
        customdata=np.c_[bins.lowest, bins.highest].tolist(),
        hovertemplate="%{y:,.0f} rows from %{customdata[0]:.2%} to %{customdata[1]:.2%}<extra></extra>",
    )
