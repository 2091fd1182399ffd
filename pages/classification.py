from errdash.evaluation.view import NO_CLASSES
from errdash.problems import Unavailable
from errdash.topics.classification import TOPIC
from errdash.ui import rows, session, show, thresholds

view = session.view()
show.title(TOPIC.title, TOPIC.question)
if not TOPIC.applies(view):
    raise Unavailable(f"{NO_CLASSES}. Error detection and Rejection show how well its errors can be caught.")
controls = {
    "decision-rule": lambda _: thresholds.decision_rule(view),
    "confusion": lambda charts: show.panel(charts, picked=rows.cell_opener(view)),
}
show.blocks(TOPIC.blocks(session.evaluation()), controls | thresholds.explorers(view))
