"""One run of the dashboard: the session, the menu and the header, and then a page or a slide."""

import streamlit as st

from errdash.evaluation.evaluation import Evaluation
from errdash.problems import InputError
from errdash.render import markup
from errdash.report.slides import find_slide, slides
from errdash.ui import (
    choices,
    data_page,
    header,
    jobs,
    keeping,
    navigation,
    new_files,
    project_choices,
    questions,
    reference,
    session,
    show,
    sidebar,
    thresholds,
    viewer,
)
from errdash.ui.access import HOST
from errdash.ui.store import STORE

STANDALONE = ("data", navigation.NEW_DATA)


def main() -> None:
    st.set_page_config("errdash", "🎯", layout="wide", initial_sidebar_state=250)
    st.html(f"<style>{markup.styles('dashboard.css')}{markup.asset('queue.css')}</style>")
    is_arriving = "choices" not in st.session_state
    choices.adopt_url()
    if is_arriving and choices.get("data") is None and choices.get(choices.PROJECT) is None:
        choices.adjust((), **{"data": STORE.welcome, choices.PROJECT: HOST.welcome})
    if is_arriving:
        jobs.resume()
    jobs.announce()
    session.release_if_due()

    # One container for whatever comes and goes, so that the page below keeps its place, and its charts their zoom.
    top = st.container(key="top")
    with top:
        script = markup.asset("frame.js") + markup.asset("copy.js")
        st.container(key="scripts").html(f"<script>{script}</script>", unsafe_allow_javascript=True)
        next_page = jobs.finish() or st.session_state.pop("next_page", None)
        with st.container():  # for a progress bar, which would move what follows
            keeping.follow_into_project()
            now = session.begin()
    project_choices.save_changes(now)
    pages = {key: navigation.build_page(key, *look) for key, look in navigation.list_pages().items()}
    page = st.navigation(list(pages.values()), position="hidden")
    page_key = next(key for key in pages if pages[key] is page)
    has_models = now.evaluation is not None or now.question is not None
    if is_arriving and not st.query_params and page_key == "data" and has_models:
        next_page = "overview"
    if next_page and next_page != page_key and (has_models or next_page in STANDALONE):
        st.switch_page(pages[next_page], query_params=choices.as_link())
    choices.publish()
    project_choices.draw_sign(now)
    if now.study.file_count:
        navigation.draw_menu({key: target for key, target in pages.items() if _is_listed(key, now)})

    # A saved rule owes nothing to the labelled files, so their controls and signs would mislead.
    is_new_data = page_key == navigation.NEW_DATA
    evaluation = None if is_new_data and new_files.uses_saved_rule(now) else now.evaluation
    st.logo(markup.asset("logo.svg"), size="large")
    if evaluation is not None:  # before the header, whose line on a reject rule would search without showing progress
        reference.prepare_page(page_key, evaluation.focus)
    with top:
        for message, level in dict.fromkeys(st.session_state.pop("messages", [])):
            show.notice(message, level)
        if now.question is not None:
            questions.ask_for_weights(now.question, now.study)
        if evaluation is not None:
            header.draw_doubts(evaluation)
            header.draw_policy(evaluation, page_key)
            project_choices.draw_difference(now)
    with choices.drawing(page.title):
        if evaluation is not None:
            viewer.draw_dialog()  # first, so that it does not wait for the page below
        if evaluation is None and not is_new_data:
            data_page.draw_page()
        elif evaluation is not None and choices.get("present") is not None:
            _draw_slide(evaluation)
        else:
            _draw_page(page_key, page, evaluation)
    with top:
        for note in choices.pop_link_notes():
            show.notice(note, "warning")


def _is_listed(key: str, now: session.Current) -> bool:
    if now.evaluation is None:
        return key in STANDALONE
    return navigation.applies(key, now.evaluation.focus)


def _draw_page(key: str, page: st.Page, evaluation: Evaluation | None) -> None:
    if evaluation is not None:
        sidebar.draw_controls(evaluation)
    try:
        navigation.run_page(key, page, None if evaluation is None else evaluation.focus)
    except InputError as problem:
        show.refusal(problem)


def _draw_slide(evaluation: Evaluation) -> None:
    """The server's side of presenting.js. The choice `present` is the slide's number from 1, or its page."""

    def turn() -> None:
        if number := st.session_state["deck"].get("slide"):
            choices.update(present=number)

    deck = slides(evaluation, has_rows=True)
    at = find_slide(deck, choices.get("present") or "")
    with st.container(key="deck-bar"):
        st.components.v2.component("errdash_deck", js=markup.asset("presenting.js"), isolate_styles=False)(
            key="deck",
            data={"at": at, "count": max(len(deck), 1)},
            on_slide_change=turn,
            on_leave_change=lambda: choices.update(present=None),
        )
    if not deck:
        show.notice("This file answers none of the questions yet. Leave, and set a threshold.")
        return
    slide = deck[at]
    with st.container(key="slide"):
        st.html(markup.render_macro("question", slide.topic.summary_question))
        st.html(markup.render_macro("spoken", slide.answer))
        if slide.cards is not None:
            viewer.draw_cards(slide.cards)
        elif (panel := slide.panel(evaluation)) is not None:
            thresholds.bind_explorers(evaluation.focus).get(panel.key, show.panel)(panel)
        elif (still := slide.still(evaluation.focus)) is not None:
            st.html(markup.picture_html(still))
