from errdash.topics import naming
from errdash.topics.rejection import TOPIC
from errdash.ui import saving, session, show, thresholds

model = session.view()
show.title(TOPIC.title, TOPIC.question)
controls = {
    "decision-rule": lambda _: thresholds.decision_rule(model),
    "reject-rule": lambda _: thresholds.reject_rule(model),
    "to-band": lambda _: thresholds.band_offer(model),
    "use-rule": lambda _: saving.offer(session.evaluation()),
}
show.blocks(naming.about(model.name, TOPIC.blocks(session.evaluation())), controls | thresholds.explorers(model))
