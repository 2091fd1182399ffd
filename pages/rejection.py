from errdash.analyses.rejection.present import ANALYSIS
from errdash.ui import new_data, session, show, takers, thresholds

model = session.model()
controls = {
    "taker": lambda _: takers.choose_taker(session.evaluation()),
    "thriftier-variant": lambda _: takers.offer_thriftier_variant(model),
    "decision-rule": lambda _: thresholds.choose_decision_rule(model),
    "reject-rule": lambda _: thresholds.choose_reject_rule(model),
    "to-band": lambda _: thresholds.offer_band(model),
    "adopt-review": lambda _: thresholds.offer_example_review(),
    "use-rule": lambda _: new_data.offer_rule(session.evaluation()),
}
show.analysis(ANALYSIS, controls | thresholds.bind_explorers(model))
