"""The mean curve of a model's runs, within a band of one standard deviation."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from errdash.metrics.arrays import Array
from errdash.render import style
from errdash.render.style import Figure, Trace, area_between, escape_text, scatter, share_axis, to_float32

# Closer toward zero, where the ROC curve of a rare class does all its rising.
GRID = np.unique(np.r_[np.linspace(0, 1, 161), np.geomspace(1e-4, 0.05, 40)])


@dataclass(frozen=True, eq=False)
class Bundle:
    name: str
    position: int  # in the palette
    heights: Array  # (runs, points of the grid)
    area: str = ""  # its mean and standard deviation, for the legend in print


def mean_curves(
    bundles: Sequence[Bundle], grid: Array, x_title: str, y_title: str, chance: Trace | None, from_zero: bool
) -> Figure:
    bands, lines, lowest = [], [], 1.0
    for bundle in bundles:
        mean = bundle.heights.mean(axis=0)
        sd = bundle.heights.std(axis=0, ddof=1) if len(bundle.heights) > 1 else 0 * mean
        low, high, name = (mean - sd).clip(0, 1), (mean + sd).clip(0, 1), escape_text(bundle.name)
        lowest = min(lowest, float(low.min()))
        bands.append(
            area_between(grid, low, high, style.tint(style.colour(bundle.position), 0.2), "± 1 standard deviation")
        )
        hover = f"<b>{name}</b><br>{y_title}: %{{y:.1%}} ± %{{customdata:.1%}}<br>{x_title}: %{{x:.1%}}<extra></extra>"
        look = {"mode": "lines", "line": style.stroke(bundle.position), "showlegend": len(bundles) > 1}
        look["meta"] = f"{name}: {bundle.area}"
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
    lowest = 0.0 if from_zero else lowest
    margin = max(1 - lowest, 0.01) * 0.03
    y_axis = share_axis(y_title, range=[lowest - margin, 1 + margin])
    traces = [*bands, *([chance | {"meta": "Chance"}] if chance else []), *lines]
    return style.figure(traces, share_axis(x_title), y_axis, meta=style.SQUARE if from_zero else "")
