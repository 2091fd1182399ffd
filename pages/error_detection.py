import streamlit as st

from errdash.content import detection
from errdash.evaluation import notes
from errdash.evaluation.catalog import ERROR_AREAS, METRICS
from errdash.ui import choices, learning, session, show

view = session.view()
show.title("Error detection", "Which score knows when the model is wrong?")

with show.section("Ranking the scoring variants…"):
    metrics = {metric.key: metric.label for metric in ERROR_AREAS}
    metric = METRICS[choices.one_of("rank", metrics)]
    show.lead(*detection.sentences(view, metric))
    for note in notes.about_ties(view, view.variant):
        show.notice(note, "warning")
    if len(view.model.variants) > 1:
        choices.segments("rank", "Rank and test by", metrics, label_visibility="visible")
    show.table(detection.leaderboard(view, metric), "leaderboard")
    show.charts(detection.charts(view), "detection")

st.subheader("Learn to predict the errors", anchor=False)
with show.section():
    learning.form(session.evaluation())
    learning.results(session.evaluation())
