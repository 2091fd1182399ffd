"""What the rules in force cost. A bill is None without costs, or where they cannot be had; `problems` says why."""

from collections.abc import Callable

from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.metrics.thresholds import RuleCost
from errdash.options import DECISION_COSTS, REJECT_COSTS
from errdash.policy import costs
from errdash.problems import InputError


def of_decision(model: ModelEvaluation) -> RuleCost | None:
    found = _tried(_decision, model)
    return found if isinstance(found, RuleCost) else None


def of_review(model: ModelEvaluation) -> RuleCost | None:
    found = _tried(_review, model)
    return found if isinstance(found, RuleCost) else None


def problems(model: ModelEvaluation) -> list[InputError]:
    """Why a rule that could be chosen cannot be priced."""
    return [found for price in (_decision, _review) if isinstance(found := _tried(price, model), InputError)]


def _tried(price: Callable[[ModelEvaluation], RuleCost | None], model: ModelEvaluation) -> RuleCost | InputError | None:
    try:
        return price(model)
    except InputError as problem:
        return problem


def _decision(model: ModelEvaluation) -> RuleCost | None:
    """The rows that a band sends to review cost nothing."""
    if not model.options.has(*DECISION_COSTS) or (rule := model.policy.decision) is None:
        return None
    ledger = costs.of_flagging(model.class_question, model.options)
    return ledger.bill(ledger.below(rule.ranked(rule.passes_below)) + ledger.at_least(rule.ranked(rule.high)))


def _review(model: ModelEvaluation) -> RuleCost | None:
    if not model.options.has(*REJECT_COSTS) or model.policy.rejection is None:
        return None
    ledger, rule = costs.of_reviewing(model.decisions.error_question, model.options), model.decisions.reject_rule
    return ledger.bill(ledger.high.total if rule.threshold is None else ledger.total_accepting(rule.limit))
