"""Plots of new rows: what the rule decided, and a rate over time."""

from collections.abc import Mapping, Sequence

import numpy as np

from errdash.evaluation.words import Words
from errdash.metrics.estimate import Estimate
from errdash.render import style
from errdash.render.style import Figure, axis, escape_text, names_axis
from errdash.wording import capital

MOST_TICKS = 3
SHIFT_BARS = 10
_TONES = {
    "accept": style.colour(0),
    "pass": style.NEUTRAL,
    "flag": style.colour(0),
    "review": style.colour(1),
    "defer": style.colour(2),
}


def decision_bars(counts: Mapping[str, int], planned_review: float | None, words: Words) -> Figure:
    """The rows that get each decision, with a mark where the review was planned to end."""
    names, values, total = list(counts), list(counts.values()), max(sum(counts.values()), 1)
    bars = style.bar(
        x=values,
        y=list(range(len(names))),
        orientation="h",
        marker={"color": [style.tint(_TONES[name], 0.8) for name in names]},
        text=[f"  {value:,}" for value in values],
        textposition="outside",
        cliponaxis=False,
        customdata=[value / total for value in values],
        hovertemplate=f"%{{x:,}} {escape_text(words.rows)}, %{{customdata:.1%}}<extra></extra>",
        showlegend=False,
    )
    traces, tags, longest = [bars], [], float(max(*values, 1))
    if planned_review:
        planned, at = planned_review * total, names.index("defer" if "defer" in names else "review")
        traces.append(style.reference_line([planned, planned], [at - 0.42, at + 0.62], "dot"))
        tags.append(style.tag("planned", planned, at + 0.56, "left", "middle"))
        longest = max(longest, planned)
    x_axis = axis(escape_text(capital(words.rows)), fixedrange=True, range=[0, 1.14 * longest])
    y_axis = names_axis("", [name.capitalize() for name in names], range=[len(names) - 0.2, -0.5])
    return style.figure(traces, x_axis, y_axis, bargap=0.35, annotations=tags)


def shifted_bins(before: Sequence[float], now: Sequence[float], ends: tuple[str, str]) -> Figure:
    """Each bin's share of the new rows, under the outline of its share of the labelled ones."""
    # Ties leave the bins uneven, which would hide the pattern.
    merged = np.unique(((np.cumsum(before) - np.divide(before, 2)) * SHIFT_BARS).astype(int), return_inverse=True)[1]
    before, now = (np.bincount(merged, shares).tolist() for shares in (before, now))
    places = list(range(len(now)))
    bars = style.bar(
        x=places,
        y=list(now),
        name="New",
        marker={"color": style.tint(style.colour(0), 0.4)},
        customdata=list(before),
        hovertemplate="%{y:.1%} of the new, %{customdata:.1%} of the labelled ones<extra></extra>",
    )
    outline = style.reference_line(
        [at + side for at in places for side in (-0.5, 0.5)], [y for y in before for _ in ends]
    )
    x_axis = names_axis("", list(ends)) | {"tickvals": [0.08 * places[-1], 0.92 * places[-1]]}
    y_axis = axis("Share in the bin", tickformat=".3~%", fixedrange=True)
    return style.figure([bars, outline | {"name": "Labelled", "showlegend": True}], x_axis, y_axis, bargap=0.12)


def by_period(
    periods: Sequence[str],
    series: Mapping[str, Sequence[Estimate | None]],
    reference: tuple[str, float] | None,
    alarms: Sequence[bool] = (),
) -> Figure:
    """Each series with its intervals. A period with an alarm is shaded, and the reference is a named level."""
    digits, traces = ".2%", []
    for position, (name, estimates) in enumerate(series.items()):
        points = [
            (at, rate.value, rate.value if rate.low is None else rate.low, rate.high or rate.value)
            for at, rate in enumerate(estimates)
            if rate is not None and rate.value is not None
        ]
        spans = {
            "array": [high - value for _, value, _, high in points],
            "arrayminus": [value - low for _, value, low, _ in points],
        }
        has_spans = any(low < high for _, _, low, high in points)
        ends = f" (%{{customdata[0]:{digits}}} to %{{customdata[1]:{digits}}})" * has_spans
        tone = style.colour(2 * position)
        traces.append(
            style.scatter(
                x=[point[0] + 0.12 * position for point in points],
                y=[point[1] for point in points],
                name=name,
                mode="lines+markers" if position == 0 else "markers",
                showlegend=len(series) > 1,
                cliponaxis=False,
                line={"color": tone, "width": 2},
                marker={"color": tone, "size": 6},
                error_y=spans | {"color": style.tint(tone, 0.55), "thickness": 1.5, "width": 0},
                hovertext=[escape_text(periods[point[0]]) for point in points],
                customdata=[list(point[2:]) for point in points],
                hovertemplate=f"%{{hovertext}}<br>%{{y:{digits}}}{ends}<extra></extra>",
            )
        )
    tags, last = [], len(periods) - 0.5
    if reference is not None:
        traces.insert(0, style.reference_line([-0.5, last], [reference[1]] * 2))
        tags.append(style.tag(reference[0], 1, reference[1], "left", "middle") | {"xref": "paper"})
    shade = {"type": "rect", "yref": "paper", "y0": 0, "y1": 1, "line": {"width": 0}, "layer": "below"}
    shapes = [
        shade | {"x0": at - 0.5, "x1": at + 0.5, "fillcolor": style.tint(style.ERROR, 0.12)}
        for at, alarm in enumerate(alarms)
        if alarm
    ]
    shown = range(0, len(periods), -(-len(periods) // MOST_TICKS))
    starts = [periods[at].partition("/")[0] for at in shown]  # a week is named by its first and last day
    x_axis = names_axis("", starts, range=[-0.5, last], tickangle=0) | {"tickvals": list(shown)}
    y_axis = axis("", tickformat=".4~%", fixedrange=True)
    margin = {"l": 8, "r": 60, "t": 8, "b": 8}
    return style.figure(traces, x_axis, y_axis, annotations=tags, shapes=shapes, margin=margin)
