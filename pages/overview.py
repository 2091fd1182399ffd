import streamlit as st

from errdash.analyses.analysis import stamp_blocks
from errdash.analyses.overview import present as overview
from errdash.ui import choices, session, show

model = session.view()

with st.container(horizontal=True, vertical_alignment="center", key="overview-head"):
    show.title(overview.ANALYSIS.title, overview.ANALYSIS.question)
    # Without a class score, the curves of the error question have more to show.
    default = "class" if model.class_question.has_score or model.chosen_variant is None else "errors"
    questions = {"class": "Finding the label", "errors": "Catching errors"}
    question = choices.segments("curves", "ROC and PR", questions, default) if model.has_classes else "errors"

show.blocks(stamp_blocks(model, overview.blocks(session.evaluation(), of_errors=question == "errors")))
