from errdash.analyses.analysis import stamp_blocks
from errdash.analyses.benefit import present as benefit
from errdash.analyses.classification.present import ANALYSIS
from errdash.policy.fit import NO_CLASSES
from errdash.problems import Unavailable
from errdash.ui import choices, rows, saving, session, show, thresholds

model = session.view()
topics = {topic.key: topic for topic in (ANALYSIS, *benefit.ANALYSES)}
topic = topics[choices.one_of("class_view", topics)]
show.title(ANALYSIS.title, topic.question)
if not ANALYSIS.applies(model):
    raise Unavailable(f"{NO_CLASSES}. Error detection and Rejection show how well its errors can be caught.")
choices.segments("class_view", "View", {key: one.title for key, one in topics.items()} | {ANALYSIS.key: "Threshold"})
controls = {
    "decision-rule": lambda _: thresholds.decision_rule(model),
    "confusion": lambda charts: show.panel(charts, picked=rows.cell_opener(model)),
    "use-rule": lambda _: saving.offer(session.evaluation()),
}
show.blocks(stamp_blocks(model, topic.blocks(session.evaluation())), controls | thresholds.explorers(model))
