"""The palette, the shared layout, and the escaping of users' text."""

import html
import textwrap
from collections.abc import Iterable, Sequence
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
Point = tuple[float, float]

BAND = "95% band, pointwise"
HEADROOM = 18  # for a tag above the plot
LONGEST_TITLE = 32  # letters in a line of an axis's title, with four charts side by side
SQUARE = "square"  # a layout's `meta`, where the figure is printed so


def scatter(**properties: Any) -> Trace:
    return {"type": "scatter"} | {name: value for name, value in properties.items() if value is not None}


def bar(**properties: Any) -> Trace:
    return {"type": "bar"} | properties


def colour(position: int) -> str:
    return PALETTE[position % len(PALETTE)]


def stroke(position: int, width: float = 2.2) -> dict[str, Any]:
    """Return a series' line style. Past the palette, colours repeat with dashes."""
    return {"color": colour(position), "width": width, "dash": "solid" if position < len(PALETTE) else "dashdot"}


def tint(hex_colour: str, opacity: float) -> str:
    red, green, blue = bytes.fromhex(hex_colour[1:])
    return f"rgba({red},{green},{blue},{opacity})"


def escape_text(text: str, longest: int = 32) -> str:
    """Return users' text for Plotly, which interprets tags and expands %{...} in hover templates."""
    return html.escape(shortened(text, longest), quote=False).replace("%", "&#37;")


def wrap_text(text: str, width: int, most: int = 3) -> str:
    """Return the text escaped, on at most `most` lines. A longer one is cut in the middle."""
    text = shortened(text, most * width)
    lines = textwrap.wrap(text, width)
    if len(lines) > most:
        lines = [text[at : at + width] for at in range(0, len(text), width)]
    return "<br>".join(escape_text(line, width) for line in lines)


def measure_bar_height(figure: Figure) -> int:
    """Return the pixels that a bar needs for its wrapped name."""
    return max(28, *(13 * text.count("<br>") + 19 for text in figure["layout"]["yaxis"]["ticktext"]))


def to_float32(values: Array) -> Array:
    """Return positions in single precision, which is enough to draw them and half the bytes."""
    return np.asarray(values, dtype=np.float32)


def unwrap_text(escaped: str) -> str:
    return html.unescape(escaped.replace("<br>", " "))


def wrap_title(escaped: str, width: int) -> str:
    """Return an escaped title on lines of about equal length, none longer than `width`."""
    text = unwrap_text(escaped)
    if len(text) <= width:
        return escaped.replace("<br>", " ")
    lines = len(textwrap.wrap(text, width))
    narrowest = next(at for at in range(len(text) // lines, width + 1) if len(textwrap.wrap(text, at)) <= lines)
    longest_word = max(map(len, text.split()))
    return wrap_text(text, min(max(narrowest, longest_word), width), 4)


def axis(title: str, **options: Any) -> dict[str, Any]:
    """`title` is escaped already."""
    shared = {"gridcolor": GRID, "zeroline": False, "ticks": "", "automargin": True, "ticklabelstandoff": 4}
    return shared | {"title": {"text": wrap_title(title, LONGEST_TITLE), "standoff": 6}} | options


def share_axis(title: str, **options: Any) -> dict[str, Any]:
    return axis(title, **({"range": [-0.02, 1.02], "tickformat": ".4~%", "tickangle": 0} | options))


def names_axis(title: str, names: list[str], longest: int = 22, **options: Any) -> dict[str, Any]:
    """Return an axis with names at 0, 1, 2, ..., so that "1" or "2024-01" cannot turn it into numbers or dates."""
    ticks = {
        "tickvals": list(range(len(names))),
        "ticktext": [wrap_text(name, longest) for name in names],
    }
    if any(len(name) > min(longest, 28) for name in names):
        options["tickfont"] = {"size": 10}
    return axis(title, showgrid=False, fixedrange=True, **ticks, **options)


def figure(traces: list[Trace], x: dict[str, Any], y: dict[str, Any], headroom: int = 8, **layout: Any) -> Figure:
    legend = {"orientation": "h", "x": 0, "font": {"size": 11}, "tracegroupgap": 0}
    legend |= {"y": 1, "yref": "container", "yanchor": "top"}  # above the headroom, where tags may stand
    shared = {
        "paper_bgcolor": CLEAR,
        "plot_bgcolor": CLEAR,
        "margin": {"l": 8, "r": 18, "t": headroom, "b": 8},
        "legend": legend,
        "hovermode": "closest",
    }
    return {"data": traces, "layout": shared | {"xaxis": _cap_share_axis(x), "yaxis": _cap_share_axis(y)} | layout}


def _cap_share_axis(options: dict[str, Any]) -> dict[str, Any]:
    """Return an axis of shares cut off at 100%, but for a sliver that keeps a line there whole."""
    if not options.get("tickformat", "").endswith("%") or options.get("type") == "log":
        return options
    if "range" not in options:
        return options | {"autorangeoptions": {"clipmax": 1}}
    low, high = options["range"]
    return options | {"range": [low, min(high, 1 + 0.02 * (1 - low))]}


def number_marks(places: Iterable[int]) -> list[str]:
    """Return a trace's `ids`, by which a click finds a mark among its chart's targets."""
    return [str(place) for place in places]


def reference_line(x: Any, y: Any, dash: str = "dash") -> Trace:
    line = {"color": NEUTRAL, "width": 1.2, "dash": dash}
    return scatter(x=to_float32(x), y=to_float32(y), mode="lines", line=line, hoverinfo="skip", showlegend=False)


def tag(text: str, x: float, y: float, x_anchor: str, y_anchor: str) -> dict[str, Any]:
    """Return a label for a reference line, where it runs. That takes less room than a legend."""
    place = {"x": float(x), "y": float(y), "xanchor": x_anchor, "yanchor": y_anchor}
    return place | {"text": text, "showarrow": False, "font": {"size": 11, "color": NEUTRAL}}


def place_tag(text: str, start: Point, end: Point, curves: Sequence[tuple[Array, Array]], height: float = 1) -> Trace:
    """Return the tag of a straight reference line, where the curves are farthest. `height` is the y axis's span."""
    scale = np.array([end[0] - start[0], height])
    outlines = [np.c_[x, y][np.linspace(0, len(x) - 1, min(len(x), 60)).astype(int)] for x, y in curves if len(x)]
    # Between the points too, since a few of them may be joined by long strokes.
    steps = np.linspace(0, 1, 60)[::6]
    strokes = [outline[:-1] + step * np.diff(outline, axis=0) for outline in outlines for step in steps]
    points = np.vstack([[start], *outlines, *strokes])
    on_line = [np.add(start, share * np.subtract(end, start)) for share in (0.5, 0.7, 0.3, 0.85, 0.2)]
    candidates = [(place, side) for place in on_line for side in (1, -1)]
    inside = [(place, side) for place, side in candidates if 0 < place[1] - side * 0.05 * height < 1]

    def measure_room(place: Array, side: int) -> float:
        gaps = (points - place) / scale - side * np.array([0.09, -0.04])
        return min(float(np.hypot(gaps[:, 0] / 2, gaps[:, 1]).min()), 0.12)

    (x, y), side = max(inside or candidates, key=lambda candidate: measure_room(*candidate))
    return tag(text, x, y, *(("left", "top") if side > 0 else ("right", "bottom")))


def area_between(x: Array, low: Array, high: Array, fill: str, meaning: str | None = None) -> Trace:
    """Return a shaded band. `meaning` is its entry in the legend of a printed figure."""
    outline = {"x": to_float32(np.r_[x, x[::-1]]), "y": to_float32(np.r_[high, low[::-1]])}
    look = {"fill": "toself", "fillcolor": fill, "mode": "none", "hoverinfo": "skip"}
    return scatter(**outline, **look, showlegend=False, meta=meaning)
