from errdash.topics import naming
from errdash.topics.rejection import TOPIC
from errdash.ui import saving, session, show, thresholds

view = session.view()
show.title(TOPIC.title, TOPIC.question)
controls = {
    "decision-rule": lambda _: thresholds.decision_rule(view),
    "reject-rule": lambda _: thresholds.reject_rule(view),
    "to-band": lambda _: thresholds.band_offer(view),
    "use-rule": lambda _: saving.offer(session.evaluation()),
}
show.blocks(naming.about(view.name, TOPIC.blocks(session.evaluation())), controls | thresholds.explorers(view))
