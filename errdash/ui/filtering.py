"""The filter that narrows every page: its control in the sidebar, and its sign."""

import streamlit as st

from errdash.data.conditions import Condition, Where, describe_filter, filter_rows
from errdash.data.grouping import group_column
from errdash.evaluation.evaluation import Evaluation
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.problems import InputError
from errdash.schema import side_columns
from errdash.ui import choices, session, show


def narrow(where: Where) -> None:
    choices.update(where=choices.written(tuple(dict.fromkeys((*choices.where(), *where)))))


def control(model: ModelEvaluation) -> None:
    if len(model.single_rows.test_rows.table.columns):
        choices.popover("Filter every page", "filter", lambda: _fields(model.single_rows))


def _fields(model: ModelEvaluation) -> None:
    names = list(dict.fromkeys([*side_columns.list_usable(model.test_rows), *model.test_rows.table.columns]))
    column = choices.select("filter_by", "Column", dict(zip(names, names, strict=True)))
    grouped = group_column(model.test_rows, column)
    parts = {describe_filter(where): where for where in grouped.wheres if where}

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
            filter_rows(evaluation.focus.test_rows, where)
        narrow(where)
    except InputError as problem:
        session.tell(problem.message, "warning")


def sign(evaluation: Evaluation) -> None:
    model = evaluation.focus
    is_weighted = model.test_rows.sampling.weights is not None
    noun = "rows of the file" if is_weighted else model.words.rows
    shown = f"Every page shows these {model.test_rows.row_count:,} of {model.unfiltered_test_rows.row_count:,} {noun}."
    with st.container(horizontal=True, vertical_alignment="center", key="filter-sign"):
        show.notice(f"Filter on: {describe_filter(evaluation.where)}.", "warning", shown)
        st.button("Show all rows", on_click=choices.update, kwargs={"where": None}, icon=":material/filter_alt_off:")
