"""Controls for the rows on which rules are chosen."""

import streamlit as st

from errdash.data.conditions import Condition
from errdash.evaluation import row_notes
from errdash.evaluation.evaluation import Evaluation
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.schema import side_columns, split_columns
from errdash.ui import asking, choices, show

OPTIONS = ("choose_on", "choose_on_file")
SAME = ""


def _choose(name: str, texts: list[str]) -> None:
    choices.update(OPTIONS, **{name: asking.written(name, texts or None)})


def offer(model: ModelEvaluation) -> None:
    """One click, where the file has validation rows and others."""
    if wanted := row_notes.suggest_tuning_rows(model):
        st.button(
            "Choose on validation, confirm on the rest",
            "use-split",
            "The file has a split column. Rules are then chosen on its validation rows, and judged on the others.",
            on_click=_choose,
            args=("choose_on", [wanted.typed]),
            type="tertiary",
            icon=":material/fact_check:",
        )


def without_training_button(model: ModelEvaluation) -> None:
    if (column := row_notes.find_pooled_training(model)) and column.others:
        kept = [condition for condition in choices.where() if condition.column != column.name]
        where = choices.written((*kept, column.is_held_out))
        st.button("Leave them out", "drop-training", on_click=choices.update, kwargs={"where": where}, type="primary")


def control(evaluation: Evaluation) -> None:
    """Only where there is a column or another file to set rows apart by."""
    model = evaluation.focus
    if model.split or len(evaluation.study.sources) > 1 or side_columns.list_usable(model.single_rows.test_rows):
        choices.popover("Which rows choose the rules", "splits", lambda: _fields(evaluation))


def _fields(evaluation: Evaluation) -> None:
    model, options, study = evaluation.focus, evaluation.options, evaluation.study
    parts = [
        Condition(one.name, "=", value)
        for one in split_columns.find_split_columns(model.all_rows)
        for value in one.others
    ]
    offered = {SAME: "The same rows that are reported on"} | {part.typed: f"Rows where {part}" for part in parts}
    typed = " and ".join(options.choose_on or ())
    offered.setdefault(typed, f"Rows where {typed}")

    def store(text: str) -> None:
        _choose("choose_on", [text] if text.strip() else [])

    st.selectbox(
        "Choose on",
        list(offered),
        format_func=lambda text: "(the files below)" if options.choose_on_file and not text else offered[text],
        **choices.bind("choose-on-part", typed, store, list(offered)),
    )
    st.text_input(
        "Or on the rows that meet a condition",
        placeholder="date < 2025-04-01",
        **choices.bind("choose-on-condition", typed, store),
    )
    files = list(dict.fromkeys(study.upload_names[source.upload] for source in study.sources if source.models))
    if len(files) > 1:
        _files(files, [name for name in options.choose_on_file or () if name in files])
    show.aside("Thresholds, guarantees and fits use those rows. Every figure is then for the others.")


def _files(files: list[str], chosen: list[str]) -> None:
    """In a form, since a choice holds only once each model has its file."""
    with st.form("choose-on-files", border=False):
        picked = st.multiselect("Or on loaded files, one for each model", files, chosen)
        if st.form_submit_button("Use to choose on"):
            _choose("choose_on_file", picked)
            st.rerun()
