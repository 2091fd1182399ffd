"""Blocks as HTML, and as data for the chart component. The dashboard and the report share both."""

import base64
import json
import re
import zlib
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING, Any

import numpy as np

from errdash.render import paper
from errdash.render.blocks import (
    NO_STAMP,
    Aside,
    Between,
    Chart,
    Charts,
    Explorer,
    Handle,
    Heading,
    Lead,
    Notice,
    Stamp,
    Stop,
    Tile,
    Tiles,
)
from errdash.render.picture import Picture
from errdash.render.style import Figure, Trace, unwrap_text
from errdash.wording import listed, number, percent

if TYPE_CHECKING:
    import jinja2

DESCRIBED_POINTS = 5  # of a curve
MOST_DESCRIBED = 12  # series, bars or cells

# A file's name holds only letters and digits, and must still tell "age > 60" from "age < 60".
_SIGNS_IN_WORDS = str.maketrans(
    {"=": " is ", "≠": " is not ", "<": " below ", ">": " above ", "≤": " at most ", "≥": " at least "}
)
_MINUS = re.compile(r"(?<= )[-−](?=\d)")


@cache
def templates() -> "jinja2.Environment":
    import jinja2  # slow to import, and only HTML needs it

    loader = jinja2.PackageLoader("errdash", "web")
    return jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined)


@cache
def asset(name: str) -> str:
    return (files("errdash") / "web" / name).read_text(encoding="utf-8")


def styles(own: str) -> str:
    """Return the style sheets that the dashboard and the report share, together with the one named `own`."""
    return "".join(map(asset, ("blocks.css", "explorer.css", "picture.css", "cards.css", own, "presenting.css")))


def component_script() -> str:
    """Return the chart component as one module, since neither Streamlit nor a report can import a file."""
    return "".join(map(asset, ("dom.js", "chart.js", "picture.js", "explorer.js", "panel.js")))


@cache
def plotly_script() -> str:
    return (files("plotly") / "package_data" / "plotly.min.js").read_text(encoding="utf-8")


def render_macro(macro: str, *arguments: Any) -> str:
    """Return the HTML of a macro in blocks.html, with every text escaped."""
    return str(getattr(templates().get_template("blocks.html").module, macro)(*arguments))


def render_block(block: Lead | Aside | Notice | Heading | Tiles) -> str:
    """Return the HTML of a block that looks the same on a page and in the report."""
    return render_macro(type(block).__name__.lower(), *vars(block).values())


def picture_html(picture: Picture) -> str:
    return templates().get_template("picture.html").render(picture=picture)


def pack_text(text: str) -> str:
    """Return the text compressed, for an attribute. Nothing of the user's is left in it that could end the element."""
    return base64.b64encode(zlib.compress(text.encode(), level=3)).decode()


def file_name(title: str, stamp: Stamp = NO_STAMP) -> str:
    """Return a name without a suffix. Each part is cut by itself, so that a long title cannot push out the filter."""
    parts = [_slugify(stamp.model, 40), _slugify(title, 80)]
    if stamp.is_test_rows:
        parts.append("test-rows")
    if stamp.where:
        where = _MINUS.sub("minus ", stamp.where).translate(_SIGNS_IN_WORDS)
        parts.append(_slugify(f"where {where}", 100))
    return "-".join(filter(None, parts)) or "errdash"


def name_figure_file(chart: Chart) -> str:
    """Return a name that ends in a code for what is drawn, since "C++" and "C#", or two long names, slugify alike."""
    assert chart.figure is not None
    series = [trace.get("name") for trace in chart.figure["data"]]
    axes = [(axis["title"], axis.get("ticktext")) for axis in paper.list_axes(chart.figure).values()]
    code = zlib.crc32(repr((chart.full_title, chart.stamp, series, axes)).encode())
    return f"{file_name(chart.full_title, chart.stamp)}-{code & 0xFFFF:04x}"


def _slugify(text: str, most_bytes: int) -> str:
    slug = "-".join(re.findall(r"\w+", text.lower()))
    return slug.encode()[:most_bytes].decode(errors="ignore")


def panel_json(block: Charts | Explorer) -> str:
    """Return what panel.js draws: charts, and with an Explorer the threshold control above them."""
    if isinstance(block, Explorer):
        columns, mark_count, explorer = 3, len(block.handles), _explorer_to_json(block)
    else:
        columns, mark_count, explorer = block.columns, 0, None
    charts = [_chart_to_json(chart, mark_count) for chart in block.charts]
    panel = {"charts": charts, "columns": min(columns, len(charts)), "explorer": explorer}
    return json.dumps(panel, default=_encode_value, allow_nan=False, ensure_ascii=False, separators=(",", ":"))


def _chart_to_json(chart: Chart, mark_count: int) -> dict[str, Any]:
    return vars(chart) | {
        "description": chart.figure and describe_figure(chart.figure),
        "file": chart.figure and name_figure_file(chart),
        "printed": chart.figure and paper.plan_print(chart, mark_count),
    }


def _explorer_to_json(explorer: Explorer) -> dict[str, Any]:
    return {
        name: getattr(explorer, name) for name in ("ends", "is_probability", "between", "sign", "handles", "picture")
    }


def _encode_value(value: Any) -> Any:
    """Return what stands in the JSON for a value that `json` does not know."""
    match value:
        case np.generic():
            return value.item()
        case Stop():
            return [
                value.threshold,
                value.sentence,
                value.values,
                value.details,
                value.marks,
                value.counts,
                value.money,
            ]
        case Picture():
            properties = {name: getattr(value, name) for name in ("per", "title", "caption", "of_kinds")}
            return vars(value) | properties | {"lanes": list(map(vars, value.lanes))}
        case Tile() | Between() | Handle() | Stamp():
            return vars(value)
    # An array goes in Plotly's binary form, which is a third the size of its digits.
    dtype = "f4" if value.dtype == np.float32 else "f8"
    return {"dtype": dtype, "bdata": base64.b64encode(value.astype(f"<{dtype}").tobytes()).decode()}


def describe_figure(figure: Figure) -> str:
    """Return the figure in words, for those who cannot see it. They are read off it, so the two cannot disagree."""
    x_axis, y_axis = figure["layout"]["xaxis"], figure["layout"]["yaxis"]
    # Guide lines and bands take no hover. Neither they nor what lies on a second axis is the result.
    traces = [trace for trace in figure["data"] if trace.get("hoverinfo") != "skip" and trace.get("yaxis", "y") == "y"]
    series = [text for trace in traces if (text := _describe_trace(trace, x_axis, y_axis))]
    if len(series) > MOST_DESCRIBED:
        series[MOST_DESCRIBED:] = [f"{len(series) - MOST_DESCRIBED:,} more series"]
    axes = " by ".join(title for axis in (y_axis, x_axis) if (title := axis.get("title", {}).get("text")))
    return unwrap_text(" ".join(f"{part}." for part in (axes, *series) if part))


def _describe_trace(trace: Trace, x_axis: dict[str, Any], y_axis: dict[str, Any]) -> str:
    if trace["type"] == "heatmap":
        cells = [
            f"{row} as {column}: {cell}"
            for row, texts in zip(y_axis["ticktext"], trace["text"], strict=True)
            for column, cell in zip(x_axis["ticktext"], texts, strict=True)
            if cell
        ]
        return listed(cells, MOST_DESCRIBED)
    x, y = np.asarray(trace["x"], dtype=float), np.asarray(trace["y"], dtype=float)
    is_drawn = np.isfinite(x) & np.isfinite(y)
    x, y = x[is_drawn], y[is_drawn]
    if not len(x):
        return ""
    name = f"{trace['name']}: " if trace.get("name") else ""
    if "ticktext" in y_axis and set(y) <= set(y_axis["tickvals"]):
        bars = [f"{_format_tick(y_axis, at)}: {_format_tick(x_axis, size)}" for size, at in zip(x, y, strict=True)]
        return name + listed(bars, MOST_DESCRIBED)
    if trace["type"] == "bar":
        return f"{name}the tallest bar is {_format_tick(y_axis, y.max())} at {_format_tick(x_axis, x[y.argmax()])}"
    nearest = {int(np.abs(x - place).argmin()) for place in np.linspace(x.min(), x.max(), DESCRIBED_POINTS)}
    points = [f"{_format_tick(y_axis, y[at])} at {_format_tick(x_axis, x[at])}" for at in sorted(nearest)]
    return name + ", ".join(points)


def _format_tick(axis: dict[str, Any], place: float) -> str:
    """Return a place as the axis would write it."""
    if "ticktext" in axis:  # its positions mean nothing by themselves
        gaps = np.abs(np.subtract(axis["tickvals"], place))
        return ("about " if gaps.min() else "") + axis["ticktext"][gaps.argmin()]
    if axis.get("tickformat", "").endswith("%"):
        return percent(float(place))
    return f"{place:,.0f}" if place == round(place) else number(float(place))
