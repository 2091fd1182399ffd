"""The filter that narrows every page: its control in the sidebar, and its sign."""

import streamlit as st

from errdash.evaluation import breakdown, side_columns
from errdash.evaluation.conditions import Condition, Where, describe, filtered
from errdash.evaluation.evaluation import Evaluation
from errdash.evaluation.model import row_count
from errdash.evaluation.view import View
from errdash.problems import InputError
from errdash.ui import choices, session, show


def narrow(where: Where) -> None:
    choices.update(where=choices.written(tuple(dict.fromkeys((*choices.where(), *where)))))


def control(view: View) -> None:
    if len(view.single_rows.own.predictions.table.columns):
        choices.popover("Filter every page", "filter", lambda: _fields(view.single_rows))


def _fields(view: View) -> None:
    names = list(dict.fromkeys([*side_columns.usable(view.own), *view.own.predictions.table.columns]))
    column = choices.select("filter_by", "Column", dict(zip(names, names, strict=True)))
    grouped = breakdown.grouping(view.own, column)
    parts = {describe(where): where for where in grouped.wheres if where}

    def pick(text: str | None) -> None:
        narrow(parts.get(text or "", ()))

    st.selectbox(
        "Keep only",
        list(parts),
        None,
        placeholder="Choose a part",
        **choices.bind("filter-part", None, pick, list(parts)),
    )
    st.text_input("Or type a condition", placeholder="age > 60", **choices.bind("filter-typed", "", _typed))
    show.aside("Each choice narrows the filter further.")


def _typed(text: str) -> None:
    """Tried first, since a condition that fails would turn the whole filter off."""
    if not text.strip():
        return
    try:
        where = (Condition.parse(text),)
        if (evaluation := session.evaluate()) is not None and evaluation.focus.sample is None:
            filtered(evaluation.focus.own, where)
        narrow(where)
    except InputError as problem:
        session.tell(problem.message, "warning")


def sign(evaluation: Evaluation) -> None:
    view = evaluation.focus
    is_weighted = view.own.predictions.sampling.weights is not None
    noun = "rows of the file" if is_weighted else view.words.rows
    shown = f"Every page shows these {row_count(view.own):,} of {row_count(view.unfiltered):,} {noun}."
    with st.container(horizontal=True, vertical_alignment="center", key="filter-sign"):
        show.notice(f"Filter on: {describe(evaluation.where)}.", "warning", shown)
        st.button("Show all rows", on_click=choices.update, kwargs={"where": None}, icon=":material/filter_alt_off:")
