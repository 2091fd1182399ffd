"""Options that set by hand what rules have chosen, so that other rows are decided alike."""

import math
from typing import Any

from errdash.options import DECISION_OPTIONS, REJECT_OPTIONS, Options
from errdash.rules.decision import DecisionRule
from errdash.rules.rejection import RejectRule


def holding(options: Options, rule: DecisionRule | None, reject_rule: RejectRule | None) -> Options:
    fixed: dict[str, Any] = {}
    if rule is not None and math.isfinite(rule.high):
        fixed = dict.fromkeys(DECISION_OPTIONS)
        fixed |= {"band": (rule.low, rule.high)} if rule.reviews else {"threshold": rule.high}
    if reject_rule is not None and reject_rule.threshold is not None and math.isfinite(reject_rule.threshold):
        fixed |= dict.fromkeys(REJECT_OPTIONS) | {"reject_threshold": reject_rule.threshold}
    return options.changed(fixed)
