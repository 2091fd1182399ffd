"""What the rules in force cost. A bill is None without costs, or where they cannot be had; `problems` says why."""

from collections.abc import Callable

from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.metrics.thresholds import RuleCost
from errdash.options import DECISION_COSTS, REJECT_COSTS
from errdash.policy import costs
from errdash.problems import InputError


def of_decision(view: ModelEvaluation) -> RuleCost | None:
    found = _tried(_decision, view)
    return found if isinstance(found, RuleCost) else None


def of_review(view: ModelEvaluation) -> RuleCost | None:
    found = _tried(_review, view)
    return found if isinstance(found, RuleCost) else None


def problems(view: ModelEvaluation) -> list[InputError]:
    """Why a rule that could be chosen cannot be priced."""
    return [found for price in (_decision, _review) if isinstance(found := _tried(price, view), InputError)]


def _tried(price: Callable[[ModelEvaluation], RuleCost | None], view: ModelEvaluation) -> RuleCost | InputError | None:
    try:
        return price(view)
    except InputError as problem:
        return problem


def _decision(view: ModelEvaluation) -> RuleCost | None:
    """The rows that a band sends to review cost nothing."""
    if not view.options.has(*DECISION_COSTS) or (rule := view.policy.decision) is None:
        return None
    ledger = costs.of_flagging(view.class_question, view.options)
    return ledger.bill(ledger.below(rule.ranked(rule.passes_below)) + ledger.at_least(rule.ranked(rule.high)))


def _review(view: ModelEvaluation) -> RuleCost | None:
    if not view.options.has(*REJECT_COSTS) or view.policy.rejection is None:
        return None
    ledger, rule = costs.of_reviewing(view.decisions.error_question, view.options), view.decisions.reject_rule
    return ledger.bill(ledger.high.total if rule.threshold is None else ledger.total_accepting(rule.limit))
