import streamlit as st

from errdash.content import classification
from errdash.evaluation import classes, notes
from errdash.evaluation.settings import CLASS_RULES
from errdash.ui import choices, rows, session, show, thresholds

view = classification.working_view(session.view())
show.title("Classification", "How well is the positive label found, and at which threshold?")

with show.section():
    if classes.has_score(view):
        with st.container():
            thresholds.decision_rule(view)
            if view.settings.has(*CLASS_RULES) and view.settings.threshold is None:
                show.notice(classification.choice_sentence(view))
        show.explorer(classification.explorer(view), "decision", "threshold", choices.CLASS_KEYS)
        show.aside("Drag the slider, click a curve or type a value to move the threshold.")
    else:
        show.lead(classification.finding_sentence(view.label, classes.decision(view).counts))
        show.tiles(classification.fixed_tiles(view))
        show.charts([classification.roc_chart([view]), classification.precision_recall_chart([view])], "fixed")
    for note in notes.about_classes(view):
        show.notice(note)

with show.section():
    show.heading("The model as a whole, whatever the threshold")
    show.tiles(classification.summary_tiles(view))
    picture, numbers = st.columns(2, gap="medium")
    with picture:
        show.charts([classification.confusion_chart(view)], "confusion", on_pick=rows.cell_opener(view))
    with numbers:
        show.table(classification.class_table(view), "per-class")
