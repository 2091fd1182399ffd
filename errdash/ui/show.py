"""Put blocks on the page. Users' text goes through escaped HTML or the chart component, never through Markdown."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd
import plotly
import streamlit as st

from errdash.analyses.analysis import Analysis, blocks_of
from errdash.data.text_type import TEXT
from errdash.problems import InputError
from errdash.render import export, markup
from errdash.render.blocks import (
    Beside,
    Block,
    Charts,
    Control,
    Explorer,
    Folded,
    Notice,
    Section,
    Table,
    Tiles,
    catch_problems,
)
from errdash.render.export import to_csv
from errdash.render.targets import Target
from errdash.ui import choices, files, session
from errdash.wording import percent

LONGEST_PLAIN_TABLE = 32
PLOTLY_PATH = f"errdash/plotly-{plotly.__version__}.js"  # relative to the page, so that any prefix carries over

# The row of the title, or of the views, in which a page can put controls of its own.
TOOLBAR: ContextVar[Any] = ContextVar("toolbar")

Controls = Mapping[str, Callable[[Any], object]]


def title(name: str, question: str) -> None:
    st.html(markup.render_macro("title", name, question))


def lead(first: str, *rest: str) -> None:
    st.html(markup.render_macro("lead", first, rest))


def aside(text: str) -> None:
    if text:
        st.html(markup.render_macro("aside", text))


def heading(text: str) -> None:
    st.html(markup.render_macro("heading", text))


def notice(text: str, level: str = "info", remedy: str = "") -> None:
    st.html(markup.render_macro("notice", text, level, remedy))


def refusal(problem: InputError) -> None:
    notice(*vars(Notice.of(problem)).values())


def analysis(shown: Analysis, controls: Controls | None = None, working: str = "Computing…") -> None:
    """Draw an analysis of the visitor's evaluation, with its tables and figures stamped."""
    blocks(blocks_of(shown, session.evaluation()), controls, working)


def blocks(shown: Iterable[Block], controls: Controls | None = None, working: str = "Computing…") -> None:
    """`controls` fill the places left for them, or draw the block with that key in their own way."""
    with st.spinner(working, show_time=True):
        # Whatever comes and goes between two panels shares a container, so that they keep their place and focus.
        text = st.container(gap="xsmall")
        for block in catch_problems(shown):
            is_apart = isinstance(block, Charts | Explorer | Section | Beside | Folded)
            with nullcontext() if is_apart else text, _refusals():
                _draw(block, controls or {})
            text = st.container(gap="xsmall") if is_apart else text


def _draw(block: Block, controls: Controls) -> None:
    if (control := controls.get(getattr(block, "key", ""))) is not None:
        control(block)
    elif isinstance(block, Section):
        blocks(block.blocks, controls, block.working)
    elif isinstance(block, Folded):
        with st.expander(block.title, type="compact"):
            blocks(block.blocks, controls)
    elif isinstance(block, Beside):
        for column, part in zip(st.columns(block.widths, gap="medium"), (block.left, block.right), strict=True):
            with column:
                blocks(part, controls)
    elif isinstance(block, Table):
        table(block)
    elif isinstance(block, Charts):
        _charts(block)
    elif isinstance(block, Explorer):
        panel(block)
    elif isinstance(block, Tiles) and any(tile.target for tile in block.items):
        _tiles(block)
    elif isinstance(block, Notice):
        notice(block.text, block.level, block.remedy)
    elif not isinstance(block, Control) and (html := markup.render_block(block).strip()):
        st.html(html)


def _charts(block: Charts) -> None:
    """Charts that cannot be drawn take no room, and each reason is given once."""
    if drawn := [chart for chart in block.charts if chart.figure is not None]:
        panel(replace(block, charts=drawn))
    if reasons := dict.fromkeys(chart.caption for chart in block.charts if chart.figure is None):
        notice(" ".join(reasons))


@contextmanager
def _refusals() -> Iterator[None]:
    try:
        yield
    except InputError as problem:
        refusal(problem)


@contextmanager
def section(working: str = "Computing…") -> Iterator[None]:
    """Shows progress when the work is slow, and what the file lacks when it cannot be done."""
    with _refusals(), st.spinner(working, show_time=True):
        yield


def download(label: str, key: str, title: str, frame: Callable[[], pd.DataFrame], **look: Any) -> None:
    """Offer rows of the evaluation as a CSV file, whose name holds the model and the filter."""
    file = export.name_csv(session.model(), title)
    files.draw_download(label, key, file, lambda: to_csv(frame()), icon=":material/download:", **look)


def copy_control(data: Table, shown: Table | None = None) -> None:
    st.html(export.render_copy_control(data, shown=shown), width="content")


def table(data: Table) -> None:
    """Short tables are plain, with their intervals; long ones can be sorted and searched."""
    key, is_short = data.key, len(data) <= LONGEST_PLAIN_TABLE
    plain = replace(data, columns=[column for column in data.columns if not column.is_expert])
    with st.container(key=key, gap="xsmall"):
        with st.container(horizontal=True, vertical_alignment="bottom"):
            heading(data.title)
            if is_short:
                copy_control(data, plain)
        if is_short:
            _plain_table(data, plain)
            return
        frame, looks = data.frame(intervals=False), dict[str, Any]()
        for column in (column for column in data.columns if column.show):
            is_percent = column.show is percent
            frame[column.name] = frame[column.name].astype(float) * (100 if is_percent else 1)
            look = "%.1f%%" if is_percent else "localized"
            looks[column.name] = st.column_config.NumberColumn(format=look, help=column.help or None)
        st.dataframe(frame, hide_index=True, column_config=looks, placeholder="–")
        aside(f"{data.caption} A copy has the intervals.")
        copy_control(data)  # below, since the grid's own toolbar appears above it


def _plain_table(data: Table, plain: Table) -> None:
    st.html(markup.render_macro("table", plain))
    if folded := [column for column in data.columns if column.is_expert]:
        with st.expander("Further columns", type="compact"):
            further = replace(data, columns=[plain.columns[0], *folded], caption="")
            st.html(markup.render_macro("table", further))
            copy_control(data, further)


def rows(frame: pd.DataFrame, key: str) -> None:
    """The grid shows text literally. A category column would send all its categories along."""
    plain = frame.astype({name: TEXT for name, kind in frame.dtypes.items() if kind == "category"})
    # By default the grid would show a confidence of 0.99998 as 1.
    precise: dict[str, Any] = {
        name: st.column_config.NumberColumn(format="%.7g") for name in plain.select_dtypes("floating")
    }
    for name, dates in plain.select_dtypes("datetime").items():
        if (dates.dropna() == dates.dropna().dt.normalize()).all():
            precise[name] = st.column_config.DateColumn()
    st.dataframe(plain, hide_index=True, key=key, column_config=precise, placeholder="–")


def panel(shown: Charts | Explorer, threshold: Callable[[str], None] | None = None) -> None:
    """Draw charts whose marks open their rows, except on a slide. `threshold` handles a released slider."""
    component = st.components.v2.component("errdash_panel", js=markup.component_script(), isolate_styles=False)
    key = shown.key

    def release() -> None:
        value = st.session_state[key].get("threshold")
        if value is not None and threshold is not None:
            threshold(value)

    data = {"panel": markup.panel_json(shown), "plotly": PLOTLY_PATH, "opens_rows": choices.get("present") is None}
    component(key=key, data=data, on_threshold_change=release, on_rows_change=partial(_open_rows, key))


def _tiles(block: Tiles) -> None:
    """Plain HTML cannot report a click, so tiles that count rows are a component."""
    script = markup.asset("dom.js") + markup.asset("tiles.js")
    component = st.components.v2.component("errdash_tiles", js=script, isolate_styles=False)
    key = "tiles-" + markup.file_name(" ".join(tile.label for tile in block.items))
    data = {"html": markup.render_block(block), "targets": [tile.target for tile in block.items]}
    component(key=key, data=data, on_rows_change=partial(_open_rows, key))


def _open_rows(key: str) -> None:
    """Open the viewer on the mark that was clicked in the component with this key."""
    if clicked := st.session_state[key].get("rows"):
        target = Target(*clicked)
        choices.open_rows(target.selection)
        choices.update(rows_of=target.model)


def pairs(entries: Mapping[str, str]) -> None:
    st.html(markup.render_macro("pairs", entries))
