"""What the rules in force cost. A cost is None without prices, or where those cannot be read from their columns."""

from contextlib import suppress

from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.metrics.thresholds import CostCurve, RuleCost
from errdash.options import DECISION_COSTS, REJECT_COSTS
from errdash.policy import costs, deferral
from errdash.policy.cascade import HIGHEST
from errdash.policy.policy import NothingDecided
from errdash.problems import InputError


def price_decision(model: ModelEvaluation) -> RuleCost | None:
    with suppress(InputError):
        return _price_decision(model)
    return None


def price_review(model: ModelEvaluation) -> RuleCost | None:
    with suppress(InputError):
        return _price_review(model)
    return None


def trace_review_costs(model: ModelEvaluation) -> CostCurve:
    """Return the cost at any reject threshold. A person is taken to be right, and another model is not."""
    if model.policy.cascade is not None:
        return deferral.trace_costs(model.decisions, model.options)
    return costs.reviewing_curve(model.decisions.error_question, model.options)


def list_cost_problems(model: ModelEvaluation) -> list[InputError]:
    """Return why a rule that could be chosen cannot be priced on the test rows."""
    problems = []
    for price in (_price_decision, _price_review):
        try:
            price(model)
        except NothingDecided:  # the band holds every test row, so no price is at fault
            continue
        except InputError as problem:
            problems.append(problem)
    return problems


def _price_decision(model: ModelEvaluation) -> RuleCost | None:
    """The rows that a band sends to review cost nothing."""
    if not model.options.has(*DECISION_COSTS) or (rule := model.policy.decision) is None:
        return None
    curve = costs.flagging_curve(model.class_question, model.options)
    return curve.bill(curve.below(rule.ranked(rule.passes_below)) + curve.at_least(rule.ranked(rule.high)))


def _price_review(model: ModelEvaluation) -> RuleCost | None:
    if not model.options.has(*REJECT_COSTS) or model.policy.rejection is None:
        return None
    curve, rule = trace_review_costs(model), model.decisions.reject_rule
    limit = rule.limit if model.policy.cascade is None else min(rule.limit, HIGHEST)
    return curve.bill(curve.high.total if rule.threshold is None else curve.total_accepting(limit))
