from errdash.analyses.analysis import stamp_blocks
from errdash.analyses.rejection.present import ANALYSIS
from errdash.ui import saving, session, show, thresholds

model = session.view()
show.title(ANALYSIS.title, ANALYSIS.question)
controls = {
    "decision-rule": lambda _: thresholds.decision_rule(model),
    "reject-rule": lambda _: thresholds.reject_rule(model),
    "to-band": lambda _: thresholds.band_offer(model),
    "use-rule": lambda _: saving.offer(session.evaluation()),
}
show.blocks(stamp_blocks(model, ANALYSIS.blocks(session.evaluation())), controls | thresholds.explorers(model))
