"""The palette, the shared layout, and the escaping of users' text."""

import html
from typing import Any

import numpy as np

from errdash.metrics.arrays import Array
from errdash.wording import shortened

# After Okabe and Ito, adjusted to hold on dark backgrounds too. Vermilion is kept for errors.
PALETTE = ("#2f7fd0", "#e0a010", "#10a37a", "#cc79a7", "#56b4e9", "#8d72d8", "#9a9a2e", "#8c6d5a", "#d6337f", "#1fb8c4")
ERROR = "#d9601a"
NEUTRAL = "#8a93a0"
GRID = "rgba(138,147,160,0.18)"
CLEAR = "rgba(0,0,0,0)"

# Figures are Plotly's plain specifications. Its graph objects would check each one again on every click, at 20 ms a
# figure; the tests run that check instead.
Figure = dict[str, Any]
Trace = dict[str, Any]


def scatter(**properties: Any) -> Trace:
    return {"type": "scatter"} | {name: value for name, value in properties.items() if value is not None}


def bar(**properties: Any) -> Trace:
    return {"type": "bar"} | properties


def colour(position: int) -> str:
    return PALETTE[position % len(PALETTE)]


def stroke(position: int, width: float = 2.2) -> dict[str, Any]:
    """Past the palette, colours repeat with dashes."""
    return {"color": colour(position), "width": width, "dash": "solid" if position < len(PALETTE) else "dashdot"}


def tint(hex_colour: str, opacity: float) -> str:
    red, green, blue = bytes.fromhex(hex_colour[1:])
    return f"rgba({red},{green},{blue},{opacity})"


def literal(text: str, longest: int = 32) -> str:
    """Plotly interprets tags, and expands %{...} in hover templates."""
    return html.escape(shortened(text, longest), quote=False).replace("%", "&#37;")


def thin(values: Array) -> Array:
    """Positions need no more than single precision, at half the bytes."""
    return np.asarray(values, dtype=np.float32)


def axis(title: str, **options: Any) -> dict[str, Any]:
    shared = {"gridcolor": GRID, "zeroline": False, "ticks": "", "automargin": True, "ticklabelstandoff": 4}
    return shared | {"title": {"text": title, "standoff": 6}} | options


def share_axis(title: str, **options: Any) -> dict[str, Any]:
    return axis(title, **({"range": [-0.02, 1.02], "tickformat": ".4~%", "tickangle": 0} | options))


def names_axis(title: str, names: list[str], longest: int = 22, **options: Any) -> dict[str, Any]:
    """Names at 0, 1, 2, ..., so that labels like "1" or "2024-01" cannot turn the axis into numbers or dates."""
    ticks = {"tickvals": list(range(len(names))), "ticktext": [literal(name, longest) for name in names]}
    return axis(title, showgrid=False, fixedrange=True, **ticks, **options)


def figure(traces: list[Trace], x: dict[str, Any], y: dict[str, Any], headroom: int = 8, **layout: Any) -> Figure:
    legend = {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom", "font": {"size": 11}, "tracegroupgap": 0}
    shared = {
        "paper_bgcolor": CLEAR,
        "plot_bgcolor": CLEAR,
        "margin": {"l": 8, "r": 18, "t": headroom, "b": 8},
        "legend": legend,
        "hovermode": "closest",
    }
    return {"data": traces, "layout": shared | {"xaxis": x, "yaxis": y} | layout}


def reference(x: Any, y: Any, dash: str = "dash") -> Trace:
    line = {"color": NEUTRAL, "width": 1.2, "dash": dash}
    return scatter(x=thin(x), y=thin(y), mode="lines", line=line, hoverinfo="skip", showlegend=False)


def tag(text: str, x: float, y: float, x_anchor: str, y_anchor: str) -> dict[str, Any]:
    """Names a reference line where it runs, which takes less room than a legend."""
    place = {"x": float(x), "y": float(y), "xanchor": x_anchor, "yanchor": y_anchor}
    return place | {"text": text, "showarrow": False, "font": {"size": 11, "color": NEUTRAL}}


def area_between(x: Array, low: Array, high: Array, fill: str) -> Trace:
    outline = {"x": thin(np.r_[x, x[::-1]]), "y": thin(np.r_[high, low[::-1]])}
    look = {"fill": "toself", "fillcolor": fill, "mode": "none", "hoverinfo": "skip"}
    return scatter(**outline, **look, showlegend=False)
