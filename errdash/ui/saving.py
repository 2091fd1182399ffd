"""The "Use this rule" place: the rule as a file, as code, and the way to New data."""

import streamlit as st

from errdash.applying import snippets
from errdash.applying.rule import SavedRule
from errdash.evaluation.evaluation import Evaluation
from errdash.render.markup import file_name
from errdash.ui import choices, frame, navigation, new_files, show


def offer(evaluation: Evaluation) -> None:
    if evaluation.focus.problem_with("decision", "rejection"):
        return
    with st.container(horizontal=True, vertical_alignment="center", border=True, key="use-rule", gap="medium"):
        with st.container(width="content"):
            show.heading("Use this rule")
        name, build = file_name(f"{evaluation.focus.name} rule"), lambda: new_files.in_force(evaluation).to_json()
        with show.section("Writing the rule…"):
            frame.download("Download the rule", "download-rule", f"{name}.json", build, icon=":material/download:")
        choices.popover("As SQL or Python", "rule-code", lambda: _code(evaluation))
        st.button(
            "Apply it to new data", "apply-rule", on_click=_apply, type="tertiary", icon=":material/arrow_forward:"
        )


def _apply() -> None:
    choices.update((), **{new_files.WHICH_RULE: new_files.IN_FORCE})
    navigation.open_next(navigation.NEW_DATA)


def _code(evaluation: Evaluation) -> None:
    with st.container(width=620), show.section("Writing the rule…"):
        code(new_files.in_force(evaluation))


def code(rule: SavedRule) -> None:
    lines = {"SQL": snippets.sql(rule), "Python": snippets.python(rule)}
    for language, line in lines.items():
        if line is not None:
            show.heading(language)
            st.code(line, language.lower(), wrap_lines=True)
    if not any(lines.values()):
        show.aside("This rule does not fit in a line. Download it, and apply the file:")
        st.code("errdash apply rule.json new.csv -o decisions.csv", None, wrap_lines=True)
