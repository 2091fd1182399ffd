"""The control for how the rows were sampled, and the doubts above every page, one of which leads to it."""

from dataclasses import replace

import streamlit as st

from errdash.evaluation import notes, row_notes
from errdash.evaluation.evaluation import Evaluation
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.options import OPTIONS
from errdash.problems import Check, InputError
from errdash.schema import sampling_signs
from errdash.ui import asking, choices, session, show, splits
from errdash.ui.jobs import reread
from errdash.ui.session import source_key

NONE = ""  # no column has an empty name


def doubts(evaluation: Evaluation) -> None:
    model = evaluation.focus
    for place, doubt in enumerate(notes.list_doubts(model)):
        guessed = _guessed_truth(evaluation, doubt)
        if doubt.option not in ("weight", "where") and guessed is None:
            show.notice(doubt.finding, "doubt", notes.remedy_on_page(doubt))
            continue
        with st.container(horizontal=True, vertical_alignment="center"):
            show.notice(doubt.finding, "doubt", notes.remedy_on_page(doubt) if guessed else doubt.remedy)
            if guessed is not None:
                st.button("That is right", f"confirm-truth-{place}", on_click=_confirm_truth, args=(guessed,))
            elif doubt.option == "where":
                splits.without_training_button(model)
            else:
                use = {"weight": row_notes.find_unused_weight(model)}
                st.button("Use it", key="use-weight", type="primary", on_click=choices.update, kwargs=use)


def _guessed_truth(evaluation: Evaluation, doubt: Check) -> str | None:
    """The identity of the file, if the doubt is only that nobody has named its truth."""
    if doubt.option != "truth" or not doubt.finding.startswith("Took "):
        return None
    guessed = (one for one in evaluation.study.sources if doubt in one.checks and not one.asked.truth_columns)
    return next(map(source_key, guessed), None)


def _confirm_truth(own: str) -> None:
    reread(own, lambda old: old.with_roles(replace(old.asked, truth=old.roles.truth, one_hot=old.roles.one_hot)))


def control(model: ModelEvaluation) -> None:
    rows = model.single_rows.all_rows
    roles = {name: rows.column_roles.get(name) for name in rows.table.columns}
    free = [name for name, role in roles.items() if role not in ("truth", "prediction", "score")]

    def fields() -> None:
        _weight(model, [name for name in free if rows.table[name].dtype.kind in "iuf" and roles[name] != "id"])
        _group(model, [name for name in free if roles[name] not in ("weight", "count")])
        if model.has_classes:
            _prevalence(model)

    choices.popover(notes.SAMPLING_CONTROL, "sampling", fields)


def _weight(model: ModelEvaluation, columns: list[str]) -> None:
    chosen = row_notes.find_role_column(model, "weight") or NONE
    options = list(dict.fromkeys([NONE, *columns, chosen]))
    st.selectbox(
        "Weight",
        options,
        format_func=lambda name: name or "(all rows weigh the same)",
        help="How many cases each row stands for, as after down-sampling. It changes the values.",
        **choices.bind("weight", chosen, options=options),
    )


def _group(model: ModelEvaluation, columns: list[str]) -> None:
    def store(name: str) -> None:
        choices.update(group=name, no_groups=asking.written("no_groups", name == NONE and is_detected))

    chosen, is_detected = (
        row_notes.find_role_column(model, "group") or NONE,
        bool(sampling_signs.find_repeating_id(model.single_rows.all_rows)),
    )
    options = list(dict.fromkeys([NONE, *columns, chosen]))
    st.selectbox(
        "Group",
        options,
        format_func=lambda name: name or "(rows are independent)",
        help="Rows that share a value, such as a patient, are not independent. It changes only the intervals.",
        **choices.bind("group", chosen, store, options),
    )


def _prevalence(model: ModelEvaluation) -> None:
    def store(typed: float | None) -> None:
        try:
            share = None if typed is None else OPTIONS["prevalence"].parsed([f"{typed / 100:.12g}"])
        except InputError:
            session.tell(f"The share in real use must be above 0% and below 100%, not {typed:g}%.", "warning")
        else:
            label = None if share is None else model.label
            choices.update((), prevalence=asking.written("prevalence", share), **{asking.PREVALENCE_OF: label})

    share = model.options.prevalence
    st.number_input(
        "Share of the positive label in real use, %",
        value=None,
        step=1.0,
        format="%g",
        placeholder="As in the file",
        **choices.bind("prevalence", share and float(f"{share * 100:.10g}"), store),
    )
    show.aside(f"Give it if {model.words.positive} is rarer or commoner there than in the file.")
