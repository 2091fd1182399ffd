import streamlit as st

from errdash.content import rejection
from errdash.evaluation import notes
from errdash.ui import choices, session, show, thresholds

view = session.view()
show.title("Rejection", "How much can be automated at the error rate I can afford?")

with show.section():
    rule_is_the_answer = view.settings.has("max_error", "error_cost")
    with st.container(key="reject-rule"):
        thresholds.reject_rule(view)
        if rule_is_the_answer:
            show.notice(rejection.choice_sentence(view))
    show.explorer(rejection.explorer(view), "reject", "reject_threshold", choices.REJECT_KEYS)
    if not rule_is_the_answer:
        show.aside(rejection.choice_sentence(view))
    for note in notes.about_ties(view, view.variant):
        show.notice(note, "warning")
    show.table(rejection.class_table(view), "per-class")
