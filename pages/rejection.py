from errdash.content import rejection
from errdash.evaluation import notes
from errdash.ui import choices, session, show, thresholds

view = session.view()
show.title("Rejection", "How much can be automated at the error rate I can afford?")

with show.section():
    thresholds.reject_rule(view)
    show.explorer(rejection.explorer(view), "reject", "reject_threshold", choices.REJECT_KEYS)
    show.notice(rejection.choice_sentence(view))
    for note in notes.about_ties(view, view.variant):
        show.notice(note, "warning")
    show.table(rejection.class_table(view), "per-class")
