from errdash.policy.fit import NO_CLASSES
from errdash.problems import Unavailable
from errdash.topics import benefit, naming
from errdash.topics.classification import TOPIC
from errdash.ui import choices, rows, saving, session, show, thresholds

model = session.view()
topics = {topic.key: topic for topic in (TOPIC, *benefit.TOPICS)}
topic = topics[choices.one_of("class_view", topics)]
show.title(TOPIC.title, topic.question)
if not TOPIC.applies(model):
    raise Unavailable(f"{NO_CLASSES}. Error detection and Rejection show how well its errors can be caught.")
choices.segments("class_view", "View", {key: one.title for key, one in topics.items()} | {TOPIC.key: "Threshold"})
controls = {
    "decision-rule": lambda _: thresholds.decision_rule(model),
    "confusion": lambda charts: show.panel(charts, picked=rows.cell_opener(model)),
    "use-rule": lambda _: saving.offer(session.evaluation()),
}
show.blocks(naming.about(model.name, topic.blocks(session.evaluation())), controls | thresholds.explorers(model))
