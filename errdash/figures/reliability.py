"""The reliability diagram: what the model stated against what happened, with the rows behind each point."""

from collections.abc import Sequence

import numpy as np
import plotly.graph_objects as go

from errdash.figures import style
from errdash.figures.style import literal, reference, share_axis
from errdash.metrics.calibration import Bins

HOVER = "Stated: %{x:.1%}<br>Observed: %{y:.1%} (%{customdata[1]:.1%} to %{customdata[2]:.1%})<br>%{customdata[0]:,} rows"


def reliability(
    series: Sequence[tuple[str, int, Bins]], x_title: str, y_title: str, with_counts: bool = False
) -> go.Figure:
    """Each series is a name, a place in the palette and its bins. A single one gets its 95% band."""
    traces = [reference("Perfectly calibrated", [0, 1], [0, 1])]
    for name, position, bins in series:
        tone, (low, high) = style.colour(position), bins.band
        bars = {"array": high - bins.observed, "arrayminus": bins.observed - low, "width": 0, "thickness": 1.2}
        if len(series) == 1 and len(bins.rows) > 1:
            traces.append(style.area_between(bins.stated, low, high, style.tint(tone, 0.18), "95% band"))
        traces.append(
            go.Scatter(
                x=bins.stated,
                y=bins.observed,
                name=literal(name),
                showlegend=len(series) > 1,
                mode="lines+markers",
                line=style.stroke(position, 1.8),
                marker={"size": 4 + 7 * np.sqrt(bins.rows / bins.rows.max()), "opacity": 1, "line": {"width": 0}},
                error_y=bars if len(bins.rows) == 1 else None,
                customdata=np.c_[bins.rows, low, high].tolist(),
                hovertemplate=(f"<b>{literal(name)}</b><br>" if len(series) > 1 else "") + HOVER + "<extra></extra>",
            )
        )
    # Top-label confidence never falls far below 1 / classes, so an empty left half is cut away.
    left = np.floor(min(bins.lowest[0] for _, _, bins in series) * 10) / 10
    x_axis, y_axis = share_axis(x_title, range=[min(left, 0.5) - 0.02, 1.02]), share_axis(y_title)
    if not with_counts:
        return style.figure(traces, x_axis, y_axis)
    traces.append(_counts(series[0][2]))
    below = style.axis("Rows", domain=[0, 0.17], nticks=3, tickformat="~s", fixedrange=True)
    return style.figure(traces, x_axis | {"anchor": "y2"}, y_axis | {"domain": [0.23, 1]}, yaxis2=below)


def _counts(bins: Bins) -> go.Bar:
    return go.Bar(
        x=(bins.lowest + bins.highest) / 2,
        y=bins.rows.astype(float),
        width=np.maximum((bins.highest - bins.lowest) * 0.92, 0.005),
        yaxis="y2",
        marker={"color": style.tint(style.NEUTRAL, 0.6), "line": {"width": 0}},
        showlegend=False,
        customdata=np.c_[bins.lowest, bins.highest].tolist(),
        hovertemplate="%{y:,} rows from %{customdata[0]:.2%} to %{customdata[1]:.2%}<extra></extra>",
    )
