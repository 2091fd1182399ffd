"""What surrounds every page: navigation, the sidebar, messages, the filter's sign and the decision in force."""

import streamlit as st

from errdash.analyses.decision.policy_line import describe_policy
from errdash.evaluation import notes
from errdash.evaluation.evaluation import Evaluation
from errdash.evaluation.model_evaluation import ModelEvaluation, for_comparing_variants
from errdash.options import DECISION_OPTIONS
from errdash.problems import InputError
from errdash.render import markup
from errdash.ui import (
    choices,
    data_page,
    filtering,
    frame,
    jobs,
    navigation,
    new_files,
    presenting,
    runs,
    sampling,
    session,
    show,
    splits,
    thresholds,
    words,
)
from errdash.ui.store import STORE

STANDALONE = ("data", navigation.NEW_DATA)


def main() -> None:
    st.set_page_config("errdash", "🎯", layout="wide", initial_sidebar_state=250)
    st.html(f"<style>{markup.styles('dashboard.css')}</style>")
    arriving = "choices" not in st.session_state
    choices.adopt_url()
    if arriving and STORE.welcome and choices.get("data") is None:
        choices.update(data=STORE.welcome)
    if arriving:
        jobs.resume()
    jobs.announce()
    session.release_if_due()

    # One container for whatever comes and goes, so that the page below keeps its place, and its charts their zoom.
    top = st.container(key="top")
    with top:
        frame.mount_scripts()
        next_page = jobs.finish() or st.session_state.pop("next_page", None)
        with st.container():  # for a progress bar, which would move what follows
            now = session.begin()
    pages = {key: navigation.page(key) for key in navigation.PAGES}
    page = st.navigation(list(pages.values()), position="hidden")
    if arriving and not st.query_params and page is pages["data"] and now.evaluation is not None:
        next_page = "overview"
    if next_page and (now.evaluation is not None or next_page in STANDALONE) and page is not pages[next_page]:
        st.switch_page(pages[next_page], query_params=choices.everything())
    choices.publish()
    if now.study.file_count:
        navigation.draw_menu({key: target for key, target in pages.items() if _is_listed(key, now)})

    # A saved rule owes nothing to the labelled files, so their controls and signs would mislead.
    is_new_data = page is pages[navigation.NEW_DATA]
    shown = None if is_new_data and new_files.uses_saved_rule(now) else now.evaluation
    st.logo(markup.asset("logo.svg"), size="large")
    with top:
        for message, level in st.session_state.pop("messages", []):
            show.notice(message, level)
        if shown is not None:
            sampling.doubts(shown)
            runs.offer(shown)
        if shown is not None and shown.where:
            filtering.sign(shown)
        if shown is not None:
            _decision_line(shown, page is pages["classification"])
    with choices.drawing(page.title):
        if shown is None and not is_new_data:
            data_page.page()
        elif shown is not None and presenting.is_on():
            presenting.page(shown)
        else:
            _body(page, shown)
    with top:
        for note in choices.notes():
            show.notice(note, "warning")


def _is_listed(key: str, now: session.Current) -> bool:
    if now.evaluation is None:
        return key in STANDALONE
    return navigation.applies(key, now.evaluation.focus)


def _body(page: st.Page, evaluation: Evaluation | None) -> None:
    if evaluation is not None:
        with st.sidebar.container(key="controls"):
            _sidebar(evaluation)
            runs.picker(evaluation)
            filtering.control(evaluation.focus)
            sampling.control(evaluation.focus)
            splits.control(evaluation)
            words.control(evaluation.focus)
    try:
        page.run()
    except InputError as problem:
        show.refusal(problem)


def _sidebar(evaluation: Evaluation) -> None:
    model = evaluation.focus
    names = evaluation.names
    choices.select("model", "Model", dict(zip(names, names, strict=True)), model.name)
    if model.has_classes:
        _label_picker(model)
    variants = {variant.key: variant.label for variant in for_comparing_variants(model).variants}
    if not variants:
        lack = (
            "this file has no confidence or uncertainty"
            if model.decisions.has_labels
            else "a raw score needs a threshold first"
        )
        show.aside(f"No scoring variant: {lack}.")
        return
    meaning = "The score that stands for “this decision is wrong”. It decides which rows are rejected first."
    if model.chosen_variant is None:  # an engine has counted the positive label's score instead
        choices.select("variant", "Scoring variant", {"": "Choose one", **variants}, help=meaning)
        return
    choices.select("variant", "Scoring variant", variants, model.chosen_variant.key, help=meaning)
    only = f"Scoring variant: {model.chosen_variant.label}. " if len(variants) == 1 else ""
    show.aside(only + model.chosen_variant.explanation)


def _label_picker(model: ModelEvaluation) -> None:
    rows = model.test_rows
    if rows.labels is None:
        name, labels = "Positive label", rows.classes
        meaning = "The class that precision, recall and the class ROC are about."
    else:
        name, labels = "Label", rows.labels.names
        meaning = "A row can have several labels. Every page is about this one."
    choices.select(
        "positive", name, dict(zip(labels, model.words.each(labels), strict=True)), model.label, help=meaning
    )


def _decision_line(evaluation: Evaluation, has_chooser: bool) -> None:
    model = evaluation.focus
    with st.container(horizontal=True, vertical_alignment="center", key="decision-line"):
        st.html(
            markup.render_macro("decision", describe_policy(model, names_model=len(evaluation.models) > 1).text),
            width="content",
        )
        if model.options.has(*DECISION_OPTIONS):
            thresholds.own_labels_button(model)
        elif model.class_question.has_score and not has_chooser:
            thresholds.threshold_offer()
        splits.offer(model)
        presenting.offer()
    for note in notes.list_option_notes(model):
        show.notice(note, "warning")
