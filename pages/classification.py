from errdash.topics.classification import TOPIC
from errdash.ui import rows, session, show, thresholds

view = session.view()
show.title(TOPIC.title, TOPIC.question)
controls = {
    "decision-rule": lambda _: thresholds.decision_rule(view),
    "confusion": lambda charts: show.panel(charts, picked=rows.cell_opener(view)),
}
show.blocks(TOPIC.blocks(session.evaluation()), controls | thresholds.explorers(view))
