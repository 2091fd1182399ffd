"""What turns a figure on screen into one for print. The browser and the Python API apply the same changes."""

import html
import textwrap
from typing import Any

from errdash.render import style
from errdash.render.blocks import Chart
from errdash.render.style import Figure

INK = "#1f2733"
SQUARE_SIDE = 440
LEGEND_ROW = 21
CAPTION_ROW = 16
TOP, LEFT, RIGHT, UNDER_AXIS = 64, 80, 60, 62
MARKER = {"color": INK, "size": 10, "line": {"color": "white", "width": 1}}

Mark = tuple[str, float | None, float | None]  # a threshold's name, x and y. Without y it is a vertical line


def plan_print(chart: Chart, mark_count: int) -> dict[str, Any]:
    """Return the changes to the layout and to each trace, with room in the legend for `mark_count` thresholds."""
    assert chart.figure is not None
    layout, traces = chart.figure["layout"], _list_legend_entries(chart.figure)
    width, height = (SQUARE_SIDE,) * 2 if layout.get("meta") == style.SQUARE else (580, max(chart.height, 360))
    height = round(height / (1 - layout["yaxis"].get("domain", [0])[0]))
    has_names = any("ticktext" in layout[name] for name in ("xaxis", "yaxis"))
    left, under_axis = (LEFT + 130, UNDER_AXIS + 40) if has_names else (LEFT, UNDER_AXIS)
    legend_height = LEGEND_ROW * (sum(trace["showlegend"] for trace in traces) + mark_count) + 10
    lines = _wrap_caption(chart, width // 6)
    bottom = under_axis + legend_height + CAPTION_ROW * len(lines) + 8
    caption = style.tag("<br>".join(lines), 0, 0, "left", "top")
    caption |= {"xref": "paper", "yref": "paper", "yshift": -under_axis - legend_height, "align": "left"}
    tags = [*layout.get("annotations", ()), caption]
    printed = {
        "paper_bgcolor": "white",
        "plot_bgcolor": "white",
        "font": {"color": INK, "size": 13, "family": "Helvetica, Arial, sans-serif"},
        "title": {"text": style.escape_text(chart.title, 64), "font": {"size": 15}, "xref": "paper", "x": 0},
        "width": left + width + RIGHT,
        "height": TOP + height + bottom,
        "margin": {"t": TOP, "l": left, "r": RIGHT, "b": bottom},
        "showlegend": True,
        "legend": {"orientation": "v", "x": 0, "y": -under_axis / height, "yref": "paper", "yanchor": "top"}
        | {"font": {"size": 12}, "traceorder": "normal", "bgcolor": style.CLEAR},
        "annotations": [tag | {"font": {"size": 12, "color": "#4a5463"}} for tag in tags if tag["text"]],
    }
    frame = {"showline": True, "linecolor": INK, "ticks": "outside", "tickcolor": INK}
    axes = {name: layout[name] | frame for name in ("xaxis", "yaxis", "yaxis2") if name in layout}
    return {"layout": printed | axes, "traces": traces, "mark": MARKER}


def _list_legend_entries(figure: Figure) -> list[dict[str, Any]]:
    """Return each trace's entry. A name is shown only once, and filled areas come after the lines."""
    entries, names = [], {""}
    for trace in figure["data"]:
        name = trace.get("meta") or (trace.get("name", "") if trace.get("showlegend", True) else "")
        entries.append({"name": name, "showlegend": name not in names, "legendrank": 1000 + ("fill" in trace)})
        names.add(name)
    return entries


def _wrap_caption(chart: Chart, width: int) -> list[str]:
    """Return the escaped lines under the legend: the stamp, and the caption unless the legend says all."""
    assert chart.figure is not None
    traces = chart.figure["data"]
    legend_says_all = any("meta" in trace and "fill" not in trace and trace["mode"] == "lines" for trace in traces)
    lines = textwrap.wrap(chart.stamp.text, width) + textwrap.wrap("" if legend_says_all else chart.caption, width)
    return [html.escape(line, quote=False).replace("$", "&#36;") for line in lines]  # two would enclose TeX


def prepare_for_print(chart: Chart, marks: list[Mark]) -> Figure:
    """Return the chart's figure as chart.js saves it, with its thresholds marked."""
    assert chart.figure is not None
    changes = plan_print(chart, len(marks))
    traces = [trace | change for trace, change in zip(chart.figure["data"], changes["traces"], strict=True)]
    shapes = list(chart.figure["layout"].get("shapes", ()))
    for at, (name, x, y) in enumerate(marks):
        entry = {"name": style.escape_text(name, 70), "showlegend": True, "legendrank": 1002}
        if x is not None and y is not None:
            marker = MARKER | {"symbol": "square" if at else "circle"}
            traces.append(style.scatter(x=[x], y=[y], mode="markers", marker=marker, cliponaxis=False, **entry))
        elif x is not None:
            line = {"color": INK, "width": 1.5, "dash": "dash" if at else "solid"}
            shapes.append({"type": "line", "x0": x, "x1": x, "y0": 0, "y1": 1, "yref": "paper", "line": line} | entry)
    return {"data": traces, "layout": chart.figure["layout"] | changes["layout"] | {"shapes": shapes}}
