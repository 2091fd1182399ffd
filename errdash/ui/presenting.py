"""The dashboard as slides. The server's side of presenting.js."""

import streamlit as st

from errdash.evaluation.evaluation import Evaluation
from errdash.render import markup
from errdash.report.slides import slides
from errdash.ui import choices, show, thresholds

SLIDE = "present"  # in the URL: the slide's number, from 1


def is_on() -> bool:
    return choices.get(SLIDE) is not None


def offer() -> None:
    meaning = "The main questions, one at a time in large type"
    st.button(
        "Present",
        key="present",
        type="tertiary",
        icon=":material/slideshow:",
        help=meaning,
        on_click=_turn_to,
        args=(1,),
    )


def _turn_to(number: int | None) -> None:
    choices.update((), **{SLIDE: number})


def _turned() -> None:
    if number := st.session_state["deck"].get("slide"):
        _turn_to(number)


def page(evaluation: Evaluation) -> None:
    deck = slides(evaluation)
    at = int(choices.one_of(SLIDE, [str(number + 1) for number in range(len(deck))], "1")) - 1
    with st.container(key="deck-bar"):
        st.components.v2.component("errdash_deck", js=markup.asset("presenting.js"), isolate_styles=False)(
            key="deck",
            data={"at": at, "count": max(len(deck), 1)},
            on_slide_change=_turned,
            on_leave_change=lambda: _turn_to(None),
        )
    if not deck:
        show.notice("This file answers none of the questions yet. Leave, and set a threshold.")
        return
    slide = deck[at]
    with st.container(key="slide"):
        st.html(markup.render_macro("question", slide.topic.asked))
        st.html(markup.render_macro("spoken", slide.answer))
        if (panel := slide.panel(evaluation)) is not None:
            thresholds.explorers(evaluation.focus).get(panel.key, show.panel)(panel)
        elif (still := slide.still(evaluation.focus)) is not None:
            st.html(markup.picture_html(still))
