from errdash.analyses.classification.present import ANALYSIS
from errdash.policy.fit import NO_CLASSES
from errdash.problems import Unavailable
from errdash.ui import new_data, session, show, thresholds

model = session.model()
if not ANALYSIS.applies(model):
    raise Unavailable(f"{NO_CLASSES}. Error detection and Rejection show how well its errors can be caught.")
controls = {
    "decision-rule": lambda _: thresholds.choose_decision_rule(model),
    "choose-label": lambda _: thresholds.ask_for_label(model),
    "use-rule": lambda _: new_data.offer_rule(session.evaluation()),
}
show.analysis(ANALYSIS, controls | thresholds.bind_explorers(model))
