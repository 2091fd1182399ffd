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
TITLE_ROW = 20
LONGEST_TITLE = 52  # letters in a line of an axis's title
TOP, LEFT, RIGHT, UNDER_AXIS = 64, 80, 60, 62
MARKER = {"color": INK, "size": 10, "line": {"color": "white", "width": 1}}

Mark = tuple[str, float | None, float | None]  # a threshold's name, x and y. Without y it is a vertical line


def plan_print(chart: Chart, mark_count: int) -> dict[str, Any]:
    """Return the changes to the layout and to each trace, with room in the legend for `mark_count` thresholds."""
    assert chart.figure is not None
    layout, traces = chart.figure["layout"], _list_legend_entries(chart.figure)
    width, height = (SQUARE_SIDE,) * 2 if layout.get("meta") == style.SQUARE else (580, max(chart.height, 360))
    height = round(height / (1 - layout["yaxis"].get("domain", [0])[0]))
    title = style.wrap_title(style.escape_text(chart.full_title, 200), width // 8).replace("$", "&#36;")
    axes = {name: _frame_axis(axis, chart.title) for name, axis in list_axes(chart.figure).items()}
    top = TOP + TITLE_ROW * title.count("<br>")
    left = LEFT + 130 * ("ticktext" in layout["yaxis"])
    under_axis = UNDER_AXIS + 40 * ("ticktext" in layout["xaxis"])
    under_axis += TITLE_ROW * axes["xaxis"]["title"]["text"].count("<br>")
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
        "title": {"text": title, "font": {"size": 15}, "xref": "paper", "x": 0}
        | {"y": 1 - TITLE_ROW * 1.5 / (top + height + bottom)},
        "width": left + width + RIGHT,
        "height": top + height + bottom,
        "margin": {"t": top, "l": left, "r": RIGHT, "b": bottom},
        "showlegend": True,
        "legend": {"orientation": "v", "x": 0, "y": -under_axis / height, "yref": "paper", "yanchor": "top"}
        | {"font": {"size": 12}, "traceorder": "normal", "bgcolor": style.CLEAR},
        "annotations": [tag | {"font": {"size": 12, "color": "#4a5463"}} for tag in tags if tag["text"]],
    }
    return {"layout": printed | axes, "traces": traces, "mark": MARKER}


def list_axes(figure: Figure) -> dict[str, dict[str, Any]]:
    return {name: axis for name, axis in figure["layout"].items() if name.startswith(("xaxis", "yaxis"))}


def _frame_axis(axis: dict[str, Any], chart_title: str) -> dict[str, Any]:
    """On screen, an axis of numbers can leave its title to the chart's. An axis of names needs none."""
    title = axis["title"]["text"] or ("" if "ticktext" in axis else style.escape_text(chart_title, 120))
    frame = {"showline": True, "linecolor": INK, "ticks": "outside", "tickcolor": INK}
    return axis | frame | {"title": axis["title"] | {"text": style.wrap_title(title, LONGEST_TITLE)}}


def _explain_marks(chart: Chart) -> list[str]:
    """Return the key to the marks that no legend can show, unless the caption has it."""
    assert chart.figure is not None
    traces, sentences = chart.figure["data"], []
    spans = [
        span for trace in traces for bars in ("error_x", "error_y") for span in trace.get(bars, {}).get("array", ())
    ]
    diamonds = [marker for trace in traces if "diamond" in list((marker := trace.get("marker", {})).get("symbol", ()))]
    if any(spans) and "95%" not in chart.caption + chart.figure["layout"]["xaxis"]["title"]["text"]:
        sentences.append("Lines are 95% intervals.")
    if diamonds and "diamond" not in chart.caption:
        sentences.append("A diamond marks a gap that is too large to be chance.")
    if any(marker["color"] == style.ERROR for marker in diamonds) and "Orange" not in chart.caption:
        sentences.append("Orange is worse.")
    if traces[0]["type"] == "heatmap":
        sentences.append("Darker cells hold more of their true class. Mistakes are orange.")
    return sentences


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
    caption = " ".join(["" if legend_says_all else chart.caption, *_explain_marks(chart)]).strip()
    lines = textwrap.wrap(chart.stamp.text, width) + textwrap.wrap(caption, width)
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
