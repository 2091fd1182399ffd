"""A figure in words, for those who cannot see it. The words are read off the figure, so the two cannot disagree."""

import html
from typing import Any

import numpy as np

from errdash.render.style import Figure, Trace
from errdash.wording import listed, number, percent

POINTS = 5  # of a curve
MOST = 12  # series, bars or cells


def describe(figure: Figure) -> str:
    x, y = figure["layout"]["xaxis"], figure["layout"]["yaxis"]
    # Guide lines and bands take no hover. Neither they nor what lies on a second axis is the result.
    series = [trace for trace in figure["data"] if trace.get("hoverinfo") != "skip" and trace.get("yaxis", "y") == "y"]
    told = [words for trace in series if (words := _series(trace, x, y))]
    axes = " by ".join(title for axis in (y, x) if (title := axis.get("title", {}).get("text")))
    more = [f"{len(told) - MOST:,} more series"] if len(told) > MOST else []
    return html.unescape(" ".join(f"{part}." for part in (axes, *told[:MOST], *more) if part))


def _series(trace: Trace, x: dict[str, Any], y: dict[str, Any]) -> str:
    if trace["type"] == "heatmap":
        rows = zip(y["ticktext"], trace["text"], strict=True)
        cells = [
            f"{row} as {column}: {cell}"
            for row, texts in rows
            for column, cell in zip(x["ticktext"], texts, strict=True)
            if cell
        ]
        return listed(cells, MOST)
    across, up = np.asarray(trace["x"], dtype=float), np.asarray(trace["y"], dtype=float)
    drawn = np.isfinite(across) & np.isfinite(up)
    across, up = across[drawn], up[drawn]
    if not len(across):
        return ""
    name = f"{trace['name']}: " if trace.get("name") else ""
    if "ticktext" in y and set(up) <= set(y["tickvals"]):
        return name + listed([f"{_value(y, at)}: {_value(x, size)}" for size, at in zip(across, up, strict=True)], MOST)
    if trace["type"] == "bar":
        return f"{name}the tallest bar is {_value(y, up.max())} at {_value(x, across[up.argmax()])}"
    nearest = {int(np.abs(across - place).argmin()) for place in np.linspace(across.min(), across.max(), POINTS)}
    return name + ", ".join(f"{_value(y, up[at])} at {_value(x, across[at])}" for at in sorted(nearest))


def _value(axis: dict[str, Any], place: float) -> str:
    """As the axis would write it."""
    if "ticktext" in axis:  # its positions mean nothing by themselves
        gaps = np.abs(np.subtract(axis["tickvals"], place))
        return ("about " if gaps.min() else "") + axis["ticktext"][gaps.argmin()]
    if axis.get("tickformat", "").endswith("%"):
        return percent(float(place))
    return f"{place:,.0f}" if place == round(place) else number(float(place))
