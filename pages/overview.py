import streamlit as st

from errdash.content import classification, overview
from errdash.evaluation import classes, notes
from errdash.ui import choices, session, show

view = classification.working_view(session.view())

with st.container(horizontal=True, vertical_alignment="center", key="overview-head"):
    show.title("Overview", "How good is it?")
    # Without a class score, the curves of the error question have more to show.
    default = "class" if classes.has_score(view) or view.chosen is None else "errors"
    question = choices.segments(
        "curves", "ROC and PR", {"class": "Finding the label", "errors": "Catching errors"}, default
    )

with show.section():
    overview.prepare(view)
    show.lead(overview.headline(view), *overview.sentences(view))
    show.tiles(overview.tiles(view), overview.tiles_scope(view))
    show.charts(overview.charts(view, of_errors=question == "errors"), "overview", columns=4)
    for note in notes.all_notes(view):
        show.notice(note)
