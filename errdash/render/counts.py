"""Plots of counts and rates: the confusion matrix, histograms, bars and intervals."""

from collections.abc import Sequence

import numpy as np

from errdash.metrics.arrays import Array, ratio
from errdash.metrics.estimate import Estimate
from errdash.render import style
from errdash.render.style import Figure, axis, bar, escape_text, names_axis, share_axis
from errdash.wording import percent, whole

BAR_NAME = 40


def confusion_matrix(cells: Array, names: list[str], position: int, rows: str = "rows", unknown: str = "") -> Figure:
    """Right answers take the model's colour and mistakes that of errors, each by its share of the true class.

    A further row is for the truths that are none of the classes, and is called `unknown`.
    """
    shares = ratio(cells, cells.sum(axis=1, keepdims=True), 0.0)
    on_diagonal = np.eye(len(cells), cells.shape[1], dtype=bool)
    on_diagonal[len(names) :] = False
    truths, answers = [*names, unknown][: len(cells)], [*names, "no answer"][: cells.shape[1]]
    tone = style.colour(position)

    def describe(truth: int, given: int) -> str:
        amount = f"{whole(cells[truth, given])} {escape_text(rows)}, {percent(shares[truth, given])} of the class"
        return f"Truly {escape_text(truths[truth])}, predicted {escape_text(answers[given])}<br>{amount}"

    heatmap = {
        "type": "heatmap",
        "z": np.where(on_diagonal, shares, -np.sqrt(shares)).tolist(),  # the root lets small mistakes show
        "zmin": -1,
        "zmax": 1,
        "colorscale": [
            [0, style.tint(style.ERROR, 0.8)],
            [0.5, style.tint(style.NEUTRAL, 0.06)],
            [1, style.tint(tone, 0.6)],
        ],
        "showscale": False,
        "xgap": 2,
        "ygap": 2,
        "text": [[whole(cell) if cell or len(names) < 6 else "" for cell in row] for row in cells.tolist()],
        "texttemplate": "%{text}",
        "textfont": {"size": 14 if len(names) < 6 else 11},
        "hovertext": [[describe(truth, given) for given in range(len(answers))] for truth in range(len(truths))],
        "hoverinfo": "text",
    }
    return style.figure(
        [heatmap], names_axis("Predicted", answers, 14), names_axis("Truth", truths, autorange="reversed")
    )


def histograms(
    edges: Array, series: Sequence[tuple[str, str, Array]], x_title: str, is_log: bool, *, rows: str = "rows"
) -> Figure:
    """Each series is a name, a colour and its counts, drawn as shares so that a rare class still shows."""
    bars = [
        bar(
            ids=style.number_marks(range(at * len(counts), (at + 1) * len(counts))),
            x=(edges[1:] + edges[:-1]) / 2,
            width=np.diff(edges) * 0.95,
            y=ratio(counts, counts.sum(), 0.0),
            name=escape_text(name, 40),
            marker={"color": style.tint(tone, 0.6), "line": {"width": 0}},
            customdata=counts.tolist(),
            hovertemplate=f"%{{customdata:,.0f}} {escape_text(rows)} near %{{x:.3~g}}<extra></extra>",
        )
        for at, (name, tone, counts) in enumerate(series)
    ]
    y_axis = axis("Share of the group", tickformat=".3~%")
    scale = {"type": "log", "dtick": 1 + int(np.log10(1 / edges[0])) // 5, "exponentformat": "power"} if is_log else {}
    x_axis = axis(escape_text(x_title, 48) + " (log scale)" * is_log, tickangle=0, **scale)
    return style.figure(bars, x_axis, y_axis, barmode="overlay")


def ranked_bars(
    named: Sequence[str | tuple[str, str]], values: Sequence[float], x_title: str, tone: str, digits: str = ","
) -> Figure:
    """Where a name in two parts is long, each part starts a line."""
    names = [name if isinstance(name, str) else " ".join(name) for name in named]
    bars = bar(
        ids=style.number_marks(range(len(names))),
        x=list(values),
        y=list(range(len(names))),
        orientation="h",
        marker={"color": style.tint(tone, 0.8)},
        texttemplate=f"%{{x:{digits}}}",
        textposition="outside",
        cliponaxis=False,
        hovertext=[style.wrap_text(name, 60, 5) for name in names],
        hovertemplate=f"%{{hovertext}}: %{{x:{digits}}}<extra></extra>",
    )
    y_axis = names_axis("", names, BAR_NAME, autorange="reversed")
    for at, parts in enumerate(named):
        if len(names[at]) > BAR_NAME and isinstance(parts, tuple):
            y_axis["ticktext"][at] = "<br>".join(style.wrap_text(part, BAR_NAME, 2) for part in parts)
    return style.figure(
        [bars],
        axis(x_title, fixedrange=True, range=[min(0, 1.3 * min(values)), 1.15 * max(*values, 1e-3)]),
        y_axis,
        bargap=0.3,
    )


def error_rates(
    names: list[str], rates: Sequence[Estimate], overall: float, title: str = "Error rate", rows: str = "rows"
) -> Figure:
    """Bars with their 95% intervals, against the error rate of all rows."""
    value, low, high = np.array([(rate.value, rate.low, rate.high) for rate in rates], dtype=float).T
    bars = bar(
        ids=style.number_marks(range(len(names))),
        x=value.tolist(),
        y=list(range(len(names))),
        orientation="h",
        showlegend=False,
        marker={"color": style.tint(style.ERROR, 0.65)},
        error_x={
            "array": high - value,
            "arrayminus": value - low,
            "color": style.NEUTRAL,
            "thickness": 1.5,
            "width": 3,
        },
        hovertext=[escape_text(name, 100) for name in names],
        customdata=np.c_[low, high].tolist(),
        hovertemplate="%{hovertext}<br>%{x:.1%} wrong (%{customdata[0]:.1%} to %{customdata[1]:.1%})<extra></extra>",
    )
    everyone = style.reference_line([overall, overall], [-0.6, len(names) - 0.4])
    x_axis = share_axis(f"{title}, with 95% interval", range=[0, 1.04 * max(high.max(), overall)], fixedrange=True)
    y_axis = names_axis("", names, BAR_NAME, range=[len(names) - 0.4, -0.6])
    label = style.tag(f"all {escape_text(rows)}", overall, 1, "center", "bottom") | {"yref": "paper"}
    return style.figure([bars, everyone], x_axis, y_axis, bargap=0.35, hovermode="y", annotations=[label], headroom=20)
