from errdash.analyses.analysis import stamp_blocks
from errdash.analyses.overview import present as overview
from errdash.ui import choices, session, show, viewer

model, question = session.model(), "errors"
if overview.has_class_curves(model):
    # Without a class score, the curves of the error question have more to show.
    default = "class" if model.class_question.has_score or model.chosen_variant is None else "errors"
    questions = {"class": "Finding the label" if model.has_positive else "Each class", "errors": "Catching errors"}
    with show.TOOLBAR.get():
        question = choices.segments("curves", "ROC and PR", questions, default)

controls = {"typical-mistakes": lambda _: viewer.draw_typical_mistakes(model)}
show.blocks(stamp_blocks(model, overview.blocks(session.evaluation(), of_errors=question == "errors")), controls)
