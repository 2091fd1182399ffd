"""Blocks as HTML, and as data for the chart component. The dashboard and the report share both."""

import base64
import json
import re
from functools import cache
from importlib.resources import files
from typing import Any

import jinja2
import numpy as np

from errdash.render import paper
from errdash.render.blocks import (
    Aside,
    Between,
    Chart,
    Charts,
    Explorer,
    Handle,
    Heading,
    Lead,
    Notice,
    Stop,
    Tile,
    Tiles,
)
from errdash.render.description import describe
from errdash.render.picture import Picture


@cache
def templates() -> jinja2.Environment:
    loader = jinja2.PackageLoader("errdash", "web")
    return jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined)


def block(macro: str, *arguments: Any) -> str:
    """One of the macros in blocks.html, with every text escaped."""
    return str(getattr(templates().get_template("blocks.html").module, macro)(*arguments))


@cache
def asset(name: str) -> str:
    return (files("errdash") / "web" / name).read_text(encoding="utf-8")


def styles(own: str) -> str:
    """Those that the dashboard and the report share, around one's `own`."""
    return "".join(map(asset, ("blocks.css", "explorer.css", "picture.css", own, "presenting.css")))


def component_script() -> str:
    """One module, since neither Streamlit nor a report can import a file."""
    return "".join(map(asset, ("dom.js", "chart.js", "picture.js", "explorer.js", "panel.js")))


@cache
def plotly_script() -> str:
    return (files("plotly") / "package_data" / "plotly.min.js").read_text(encoding="utf-8")


def file_name(title: str) -> str:
    return "-".join(re.findall(r"\w+", title.lower()))[:80] or "errdash"


def _chart(chart: Chart, marks: int) -> dict[str, Any]:
    printed = chart.figure and paper.changes(chart.figure, chart.title, chart.caption, chart.height, marks)
    description = chart.figure and describe(chart.figure)
    file = file_name(f"{(chart.figure or {}).get('model', '')[:40]} {chart.title}")
    return vars(chart) | {"description": description, "file": file, "printed": printed}


def _packed(values: Any) -> Any:
    """An array in Plotly's binary form, which is a third the size of its digits."""
    if isinstance(values, np.generic):
        return values.item()
    if isinstance(values, Tile | Between):
        return vars(values)
    kind = "f4" if values.dtype == np.float32 else "f8"
    return {"dtype": kind, "bdata": base64.b64encode(values.astype(f"<{kind}").tobytes()).decode()}


def _stop(stop: Stop) -> list[Any]:
    return [stop.threshold, stop.sentence, stop.values, stop.details, stop.marks, stop.counts, stop.money]


def _handle(handle: Handle) -> dict[str, Any]:
    return vars(handle) | {"stops": [_stop(stop) for stop in handle.stops], "current": _stop(handle.current)}


def picture_html(picture: Picture) -> str:
    return templates().get_template("picture.html").render(picture=picture)


def _picture(picture: Picture) -> dict[str, Any]:
    derived = {name: getattr(picture, name) for name in ("per", "title", "caption", "of_kinds")}
    return vars(picture) | derived | {"lanes": list(map(vars, picture.lanes))}


def panel_json(shown: Charts | Explorer) -> str:
    """What panel.js draws: charts, and with an Explorer the threshold control above them."""
    columns = min(shown.columns if isinstance(shown, Charts) else 3, len(shown.charts))
    data: dict[str, Any] = {
        "charts": [_chart(chart, len(getattr(shown, "handles", ()))) for chart in shown.charts],
        "columns": columns,
        "explorer": None,
    }
    if isinstance(shown, Explorer):
        data["explorer"] = {name: getattr(shown, name) for name in ("ends", "is_probability", "between", "sign")}
        data["explorer"]["handles"] = [_handle(handle) for handle in shown.handles]
        data["explorer"]["picture"] = shown.picture and _picture(shown.picture)
    return json.dumps(data, default=_packed, allow_nan=False, ensure_ascii=False, separators=(",", ":"))


def html(shown: Lead | Aside | Notice | Heading | Tiles) -> str:
    """A block that looks the same on a page and in the report."""
    return block(type(shown).__name__.lower(), *vars(shown).values())
