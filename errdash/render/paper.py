"""What turns a figure on screen into one for print. The browser and the Python API apply the same changes."""

import html
import textwrap
from typing import Any

from errdash.render import style
from errdash.render.style import Figure
from errdash.wording import quoted

INK = "#1f2733"
SIDE = 440  # of a square plot
LEGEND_ROW = 21
CAPTION_ROW = 16
TOP, LEFT, RIGHT, UNDER_AXIS = 64, 80, 60, 62
MARK = {"color": INK, "size": 10, "line": {"color": "white", "width": 1}}


def changes(figure: Figure, title: str, caption: str, height: int, marks: int) -> dict[str, Any]:
    """For the layout and for each trace. `marks` thresholds will be added, each with its entry in the legend."""
    traces, entries = [], list[str]()
    for trace in figure["data"]:
        entry = trace.get("meta") or (trace.get("name", "") if trace.get("showlegend", True) else "")
        is_new = bool(entry) and entry not in entries
        traces.append({"name": entry, "showlegend": is_new, "legendrank": 1000 + ("fill" in trace)})
        entries += [entry] * is_new
    layout = figure["layout"]
    is_square = layout.get("meta") == style.SQUARE
    wide, tall = (SIDE, SIDE) if is_square else (580, max(height, 360))
    tall = round(tall / (1 - layout["yaxis"].get("domain", [0])[0]))
    legend = LEGEND_ROW * (len(entries) + marks) + 10
    # Where the legend says all, the caption would only repeat it.
    is_told = any("meta" in trace and "fill" not in trace and trace["mode"] == "lines" for trace in figure["data"])
    whose = f"Model: {quoted(figure['model'])}. " if "model" in figure else ""
    lines = textwrap.wrap(whose + ("" if is_told else caption), wide // 6)
    has_names = any("ticktext" in layout[name] for name in ("xaxis", "yaxis"))
    left, under = (LEFT + 130, UNDER_AXIS + 40) if has_names else (LEFT, UNDER_AXIS)
    bottom = under + legend + CAPTION_ROW * len(lines) + 8
    frame = {"showline": True, "linecolor": INK, "ticks": "outside", "tickcolor": INK}
    note = style.tag("<br>".join(html.escape(line, quote=False) for line in lines), 0, 0, "left", "top")
    note |= {"xref": "paper", "yref": "paper", "yshift": -under - legend, "align": "left"}
    tags = [one | {"font": {"size": 12, "color": "#4a5463"}} for one in [*layout.get("annotations", ()), note]]
    printed = {
        "paper_bgcolor": "white",
        "plot_bgcolor": "white",
        "font": {"color": INK, "size": 13, "family": "Helvetica, Arial, sans-serif"},
        "title": {"text": style.literal(title, 64), "font": {"size": 15}, "xref": "paper", "x": 0},
        "width": left + wide + RIGHT,
        "height": TOP + tall + bottom,
        "margin": {"t": TOP, "l": left, "r": RIGHT, "b": bottom},
        "showlegend": True,
        "legend": {"orientation": "v", "x": 0, "y": -under / tall, "yref": "paper", "yanchor": "top"}
        | {"font": {"size": 12}, "traceorder": "normal", "bgcolor": style.CLEAR},
        "annotations": [one for one in tags if one["text"]],
    }
    axes = {name: layout[name] | frame for name in ("xaxis", "yaxis", "yaxis2") if name in layout}
    return {"layout": printed | axes, "traces": traces, "mark": MARK}


def for_print(
    figure: Figure, title: str, caption: str, height: int, marks: list[tuple[str, float | None, float | None]]
) -> Figure:
    """Each mark is a name and a place. Without y it is a vertical line."""
    change = changes(figure, title, caption, height, len(marks))
    data = [trace | own for trace, own in zip(figure["data"], change["traces"], strict=True)]
    shapes = list(figure["layout"].get("shapes", ()))
    for at, (name, x, y) in enumerate(marks):
        entry = {"name": style.literal(name, 70), "showlegend": True, "legendrank": 1002}
        if x is not None and y is not None:
            marker = MARK | {"symbol": "square" if at else "circle"}
            data.append(style.scatter(x=[x], y=[y], mode="markers", marker=marker, cliponaxis=False, **entry))
        elif x is not None:
            line = {"color": INK, "width": 1.5, "dash": "dash" if at else "solid"}
            shapes.append({"type": "line", "x0": x, "x1": x, "y0": 0, "y1": 1, "yref": "paper", "line": line} | entry)
    return {"data": data, "layout": figure["layout"] | change["layout"] | {"shapes": shapes}}
