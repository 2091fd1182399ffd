"""Filters that have a name: picking one, and in a project saving and deleting one."""

import streamlit as st

from errdash.data.conditions import describe_filter
from errdash.study.history import History
from errdash.ui import choices, session, show


def draw_controls(history: History) -> None:
    where, access = choices.where(), session.current().access
    may_edit = access is not None and access.may_edit
    written = {name: choices.write_where(conditions) for name, conditions in history.filters.items()}
    in_force = next((name for name, text in written.items() if text == choices.write_where(where)), None)
    if written:
        bound = choices.bind(
            "named-filter", in_force, lambda name: choices.update(where=written.get(name)), list(written)
        )
        st.selectbox("Named filter", list(written), None, placeholder="Choose one", **bound)
    if may_edit and in_force is not None:
        st.button("Delete this name", "delete-filter", on_click=_delete, args=(in_force,), icon=":material/delete:")
    elif may_edit and where:
        st.text_input("Save this filter as", placeholder="A name", **choices.bind("filter-name", "", _save))
        show.aside(f"Compare then follows {describe_filter(where)} over the versions.")


def _save(name: str) -> None:
    conditions = [condition.typed for condition in choices.where()]
    name = " ".join(name.split())
    history = session.open_study().history
    if history is not None and name in history.filters:
        session.tell("Another filter has that name. Choose a different one, or delete that filter first.", "warning")
    elif name:
        session.change_project(lambda project: project.set_filter(name, conditions))


def _delete(name: str) -> None:
    session.change_project(lambda project: project.remove_filter(name))
