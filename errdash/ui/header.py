"""What stands above every page: the doubts about the data, and the whole policy with a switch for each part."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from errdash.analyses.decision.policy_line import describe_policy, describe_policy_plainly
from errdash.data.conditions import describe_filter
from errdash.evaluation import notes, row_notes
from errdash.evaluation.evaluation import Evaluation
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.options import DECISION_OPTIONS, REJECT_OPTIONS, write_option
from errdash.render import markup
from errdash.schema import run_column
from errdash.ui import choices, navigation, show, sidebar, takers, thresholds
from errdash.wording import quoted


def draw_doubts(evaluation: Evaluation) -> None:
    """A doubt about runs comes with the button that settles it."""
    model = evaluation.focus
    for doubt in notes.list_doubts(model):
        show.notice(doubt.finding, "doubt", notes.remedy_on_page(doubt))
    _offer_runs(model)


def _offer_runs(model: ModelEvaluation) -> None:
    if "run" not in {doubt.option for doubt in notes.list_doubts(model)}:
        return
    runs = {"run": run_column.list_candidates(model.all_rows)[0]}
    with st.container(horizontal=True):
        st.button("Use as runs", "use-runs", on_click=choices.update, kwargs=runs, type="primary")
        st.button("Pool the rows", "refuse-runs", on_click=choices.update, kwargs={"run": run_column.OFF})


def draw_policy(evaluation: Evaluation, page: str) -> None:
    if choices.get("present") is None:
        _draw_policy_line(evaluation, page)
    else:
        _draw_text(describe_policy_plainly(evaluation.focus))
        if evaluation.where:
            show.notice(_describe_filter(evaluation), "warning")
    for note in notes.list_option_notes(evaluation.focus):
        show.notice(note, "warning")


def _draw_policy_line(evaluation: Evaluation, page: str) -> None:
    model, has_chooser = evaluation.focus, page == "classification"
    with st.container(horizontal=True, key="policy-line"):
        with st.container(horizontal=True, vertical_alignment="center", key="policy"):
            _draw_parts(evaluation)
            if model.class_question.has_score and not has_chooser and not model.options.has(*DECISION_OPTIONS):
                st.button("Set a threshold", "set-threshold", on_click=navigation.open_threshold, type="tertiary")
            _offer_split(model)
        _offer_slides(page)


def _draw_parts(evaluation: Evaluation) -> None:
    model = evaluation.focus
    line = describe_policy(model, names_model=len(evaluation.models) > 1)
    if model.options.has(*DECISION_OPTIONS):
        label = "Clear the threshold" if model.test_rows.output.predicted is None else "Use the model's predictions"
        _draw_part("decision", line.decision, label, thresholds.switch_off(model, DECISION_OPTIONS))
    else:
        _draw_text(line.decision)
    if model.options.has(*REJECT_OPTIONS):
        text = line.rejection or "Review: the rule that was asked for cannot be had."
        _draw_part("rejection", text, "Switch the reject rule off", thresholds.switch_off(model, REJECT_OPTIONS))
    else:
        _draw_text(line.rejection)  # a cascade has one unasked
    if model.options.has("defer_to", "set_coverage"):
        text = line.taker or "What was asked for the doubtful rows cannot be had."
        _draw_part("taker", text, "Give the doubtful rows to a person", takers.switch_off)
    if evaluation.where:
        _draw_part("filter", _describe_filter(evaluation), "Show all rows", choices.switch_filter_off)
    _draw_labels(model, line.labels)
    _draw_text(line.outcome)
    _draw_text(line.rows)


def _draw_labels(model: ModelEvaluation, text: str) -> None:
    if model.has_verdicts_off:
        _draw_text(text)
        st.button("Use the verdicts", "labels-on", on_click=choices.update, args=(["as_given"],), type="tertiary")
    elif text:
        as_given = partial(choices.update, as_given=write_option("as_given", True))
        _draw_part("labels", text, "Use the labels as given", as_given)


def _draw_text(text: str) -> None:
    if text:
        st.html(markup.render_macro("decision", text), width="content")


def _draw_part(name: str, text: str, switch_label: str, switch_off: Callable[[], None]) -> None:
    """The button shows only its cross. Its label is the tooltip, and is there for screen readers."""
    with st.container(horizontal=True, vertical_alignment="center", width="content", key=f"policy-part-{name}"):
        _draw_text(text)
        st.button(
            switch_label, f"{name}-off", switch_label, on_click=switch_off, type="tertiary", icon=":material/close:"
        )


def _describe_filter(evaluation: Evaluation) -> str:
    model = evaluation.focus
    noun = model.words.rows if model.test_rows.sampling.weights is None else "rows, before weighting"
    noun = noun if model.split is None else f"test {noun}"
    counts = f"{model.test_rows.row_count:,} of {model.unfiltered_test_rows.row_count:,}"
    text = f"Filter on: {describe_filter(evaluation.where)}. Every page shows these {counts} {noun}."
    if model.policy.scope and model.options.chooses_by_rows:
        text += " The rule is chosen anew within the filter."
    if model.is_selected_by_answers and evaluation.rivals:
        text += f" Picked for {quoted(model.name)}, they cannot rank the models."
    return text


def _offer_split(model: ModelEvaluation) -> None:
    if validation := row_notes.suggest_tuning_rows(model):
        st.button(
            "Choose on validation, confirm on the rest",
            "use-split",
            "The file has a split column. Rules are then chosen on its validation rows, and judged on the others.",
            on_click=sidebar.choose_tuning_rows,
            args=("choose_on", [validation.typed]),
            type="tertiary",
            icon=":material/fact_check:",
        )


def _offer_slides(page: str) -> None:
    meaning, start = "The main questions, one at a time in large type", partial(choices.update, present=page)
    st.button("Present", "present", meaning, on_click=start, type="tertiary", icon=":material/slideshow:")
