"""The forest plot: a value with its interval for each subgroup."""

from collections.abc import Sequence

from errdash.metrics.estimate import Estimate
from errdash.render import style
from errdash.render.style import Figure, axis, escape_text, names_axis

NAME = 18


def forest(
    names: list[str],
    estimates: Sequence[Estimate],
    worse: Sequence[bool],
    real: Sequence[bool],
    reference: tuple[str, float] | None,
    tone: str,
    is_percent: bool,
) -> Figure:
    """A real gap is a diamond, in the colour of errors on its worse side. The reference is a named vertical line."""
    digits, traces = ".1%" if is_percent else ".3f", []
    for is_worse, colour in ((False, tone), (True, style.ERROR)):
        rows = [
            (at, one.value, one.value if one.low is None else one.low, one.value if one.high is None else one.high)
            for at, one in enumerate(estimates)
            if one.value is not None and worse[at] == is_worse
        ]
        spans = {
            "array": [high - value for _, value, _, high in rows],
            "arrayminus": [value - low for _, value, low, _ in rows],
        }
        ends = f"%{{customdata[0]:{digits}}} to %{{customdata[1]:{digits}}}"
        traces.append(
            style.scatter(
                x=[row[1] for row in rows],
                y=[row[0] for row in rows],
                mode="markers",
                cliponaxis=False,
                showlegend=False,
                marker={
                    "color": colour,
                    "symbol": ["diamond" if real[row[0]] else "circle" for row in rows],
                    "size": 9,
                },
                error_x=spans | {"color": colour, "thickness": 1.5, "width": 0},
                hovertext=[escape_text(names[row[0]], 100) for row in rows],
                customdata=[list(row[2:]) for row in rows],
                hovertemplate=f"%{{hovertext}}<br>%{{x:{digits}}} ({ends})<extra></extra>",
            )
        )
    tags = []
    if reference is not None:
        text, place = reference
        traces.insert(0, style.reference_line([place, place], [-0.6, len(names) - 0.4]))
        tags.append(style.tag(text, place, 1, "center", "bottom") | {"yref": "paper"})
    x_axis = axis("", tickformat=".4~%" if is_percent else ".3~f", tickangle=0, nticks=5, fixedrange=True)
    y_axis = names_axis("", names, NAME, range=[len(names) - 0.4, -0.6])
    return style.figure(traces, x_axis, y_axis, hovermode="y", annotations=tags, headroom=20)
