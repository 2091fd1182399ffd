"""The viewer: the rows of a selection, in a dialog over any page or in place. viewer.js is the browser's side.

Its choices are `rows` (the dialog's selection), `rows_of` (whose rows, if not the focus model's), `search`, `sort`,
`rows_page`, and `row`: the open one's place among the test rows, from 1.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
import streamlit as st

from errdash.analyses.rows import cards, compute, present
from errdash.analyses.selections import WRONG
from errdash.data.columns import kind_of
from errdash.data.conditions import Where
from errdash.evaluation.evaluation import Evaluation
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.evaluation.selection import describe_selection, find_compared_model
from errdash.metrics.arrays import Array
from errdash.problems import InputError
from errdash.render import export, markup
from errdash.render.cards import Answer, Cards, Passage, render_macro
from errdash.study.linking import PathCheck
from errdash.ui import choices, clips, files, session, show
from errdash.wording import quoted

PAGE_ROWS = 48
MOST_COLUMNS = 40  # of the grid; the open row and the download have all
LONGEST_CELL = 80
DIALOG_PIXELS = 1240
MISTAKES: Where = (WRONG,)


@dataclass(frozen=True)
class Grid:
    columns: dict[str, bool]  # whether each holds numbers
    lines: list[tuple[int, int, Answer, tuple[Passage, ...]]]  # a row's position and number, and its other cells
    sorting: compute.Sorting | None


def close() -> None:
    choices.update(choices.ROW_KEYS, rows=None)


def _dismiss() -> None:
    choices.adopt_url()  # or the URL of a Back just before would be taken up after this, and undo it
    close()


def draw_dialog() -> None:
    """Draw the viewer over the page, if a selection is open."""
    if choices.get("rows") is None:
        return
    if choices.get("rows") != "[]" and not choices.where("rows"):  # a link that was cut short
        close()
        choices.publish()
        return
    st.dialog("Rows", width=DIALOG_PIXELS, on_dismiss=_dismiss)(_fill_dialog)()


def _fill_dialog() -> None:
    """A click in a dialog runs only this, without the shell. It takes no argument, which the session would keep."""
    evaluation = session.begin().evaluation
    if evaluation is None or choices.get("rows") is None:
        st.rerun()
    choices.publish()
    selection = choices.where("rows")
    owner = next((model for model in evaluation.models if model.name == choices.get("rows_of")), evaluation.focus)
    evaluation = evaluation.about(owner)
    with st.container(key="viewer-dialog", gap="xsmall"):
        try:
            needs_name = choices.get("rows_of") and not find_compared_model(evaluation, selection)
            show.lead((f"{quoted(owner.name)}: " if needs_name else "") + describe_selection(evaluation, selection))
            draw_rows(evaluation, selection)
        except InputError as problem:
            show.refusal(problem)


def draw_rows(evaluation: Evaluation, selection: Where) -> None:
    """Draw the tools, and under them a page of the selection's rows or the open one."""
    model, search = evaluation.focus.single_rows, choices.get("search") or ""
    is_kept = compute.match_and_search(evaluation, selection, search)
    sorting = None if cards.has_content(model) else _read_sorting(model)
    other = find_compared_model(evaluation, selection)

    def tabulate_all() -> pd.DataFrame:
        return compute.tabulate_rows(model, compute.order_rows(model, is_kept, None, sorting), other=other)

    _draw_tools(evaluation, selection, tabulate_all)
    if absent := [check for check in model.test_rows.checks if isinstance(check, PathCheck) and check.option]:
        show.aside(f"{absent[0].finding} Drop their folder or a zip of them on the Data page.")
    entries = int(np.count_nonzero(is_kept))
    if not entries:
        show.notice("No row matches. Search for something else." if search else "No row matches.")
        return
    marker = cards.Marker((*evaluation.where, *selection), search)
    pages = -(-entries // PAGE_ROWS)
    page = min(max(_read_number("rows_page"), 1), pages)
    index = compute.order_rows(model, is_kept, page * PAGE_ROWS + 1, sorting)
    row = ""
    opened = _read_number("row") - 1
    if 0 <= opened < len(is_kept) and is_kept[opened]:
        if opened not in index[:-1]:  # it lies on a later page, or its neighbour does
            index = compute.order_rows(model, is_kept, None, sorting)
        place = int(np.flatnonzero(index == opened)[0])
        page, row = place // PAGE_ROWS + 1, _render_open_row(evaluation, index, place, marker)
    elif 0 <= opened < len(is_kept) and model.test_rows.embedding is not None:  # a similar row may lie outside the list
        row = _render_open_row(evaluation, np.array([opened]), 0, marker)
    body = _render_page(model, index[(page - 1) * PAGE_ROWS : page * PAGE_ROWS], marker, sorting, other)
    summary = (
        f"{present.describe_matches(evaluation.focus, is_kept)}, {present.describe_order(model, is_kept, sorting)}."
    )
    _mount("found-rows", render_macro("listing", summary, body, page, pages), row, partial(_store, page=page))


def _read_number(key: str) -> int:
    text = choices.get(key) or ""
    return int(text) if text.isdecimal() and len(text) < 16 else 0


def _read_sorting(model: ModelEvaluation) -> compute.Sorting | None:
    """The choice is a sign and a column."""
    text = choices.get("sort") or ""
    return compute.Sorting(text[1:], text[0] == "-") if text and text[1:] in compute.list_columns(model) else None


def _store(chosen: dict[str, str], page: int) -> None:
    if "sort" in chosen:
        choices.update(["rows_page"], sort=chosen["sort"])
    else:
        choices.update(row=chosen.get("row"), rows_page=chosen.get("page", page if page > 1 else None))


def _draw_tools(evaluation: Evaluation, selection: Where, tabulate: Callable[[], pd.DataFrame]) -> None:
    search = choices.get("search") or ""
    with st.container(horizontal=True, vertical_alignment="center", key="viewer-tools", gap="xsmall"):
        st.text_input(
            "Search",
            placeholder="Search for a text, or an exact number",
            label_visibility="collapsed",
            icon=":material/search:",
            **choices.bind("search", search, lambda text: choices.update(["row", "rows_page"], search=text)),
        )
        file = export.name_csv(evaluation.focus, describe_selection(evaluation, selection))
        files.draw_download("Download", "rows-csv", file, lambda: export.to_csv(tabulate()), icon=":material/download:")
        hint = "A filter cannot hold a search. Clear it first." if search else None
        if selection and st.button(
            "Filter every page", "filter-rows", hint, icon=":material/filter_alt:", disabled=bool(search)
        ):
            choices.narrow_filter(selection)
            if choices.get("rows_of"):  # the filter is about that model's answers
                choices.update(model=evaluation.focus.name)
            close()
            st.rerun()


def _render_page(
    model: ModelEvaluation,
    index: Array,
    marker: cards.Marker,
    sorting: compute.Sorting | None,
    other: ModelEvaluation | None,
) -> str:
    if cards.has_content(model):
        return render_macro("cards", cards.build_cards(model, index, marker, other=other), clips.locate, is_live=True)
    frame = compute.tabulate_rows(model, index, MOST_COLUMNS, other)
    for name in frame.columns.intersection(["Truth", "Predicted"]).difference(model.test_rows.table.columns):
        frame[name] = frame[name].map(model.words.name, na_action="ignore")  # the download keeps the file's labels
    numbers, *others = (column.array for _, column in frame.items())
    cells = [
        [marker.mark(name, cards.format_cell(value), LONGEST_CELL) for value in values]
        for name, values in zip(frame.columns[1:], others, strict=True)
    ]
    lines = list(zip(index, numbers, cards.build_answers(model, index), zip(*cells, strict=True), strict=True))
    return render_macro("grid", Grid({name: kind_of(frame[name]) == "number" for name in frame}, lines, sorting))


def _render_open_row(evaluation: Evaluation, index: Array, place: int, marker: cards.Marker) -> str:
    before, after = (index[at] + 1 if 0 <= at < len(index) else None for at in (place - 1, place + 1))
    return render_macro("open_row", cards.open_row(evaluation, int(index[place]), marker), clips.locate, before, after)


def _mount(key: str, listing: str, row: str, store: Callable[[dict[str, str]], None]) -> None:
    """`store` gets what a click chose. The session keeps it, so it must hold no data."""

    def relay() -> None:
        if chosen := st.session_state[key].get("rows"):
            store(chosen)

    script = markup.asset("dom.js") + markup.asset("viewer.js")
    component = st.components.v2.component("errdash_viewer", js=script, isolate_styles=False)
    component(key=key, data={"html": listing, "row": row}, on_rows_change=relay)


def draw_cards(block: Cards) -> None:
    """Draw a few mistakes. A click opens that row in the viewer, among all the mistakes."""
    _mount(
        "typical-cards",
        render_macro("cards", block.cards, clips.locate, is_live=True),
        "",
        partial(_open_row, MISTAKES),
    )


def draw_examples(evaluation: Evaluation, selection: Where, key: str) -> None:
    """Draw the first few rows of a selection. A click opens that row in the viewer, among the others."""
    model = evaluation.focus.single_rows
    index = compute.order_rows(model, compute.match_and_search(evaluation, selection), present.count_in_line(model))
    shown = cards.build_cards(model, index, longest=present.LONGEST_TYPICAL_TEXT)
    _mount(key, render_macro("cards", shown, clips.locate, is_live=True), "", partial(_open_row, selection))


def _open_row(selection: Where, chosen: dict[str, str]) -> None:
    choices.open_rows(selection)
    choices.update(row=chosen.get("row"))


def draw_typical_mistakes(model: ModelEvaluation) -> None:
    if (block := present.build_typical_mistakes(model)) is None:
        return
    with st.container(key="typical-mistakes", gap="xsmall"):
        with st.container(horizontal=True, vertical_alignment="center"):
            show.heading(block.title)
            st.button("See all mistakes", "all-mistakes", on_click=choices.open_rows, args=(MISTAKES,))
        draw_cards(block)
        show.aside(block.caption)
