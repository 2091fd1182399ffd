"""A cascade's errors at any reject threshold, and the choice of one."""

from dataclasses import replace

import numpy as np

from errdash.data.cache import cached
from errdash.data.dataset import error_mask
from errdash.metrics import guarantee
from errdash.metrics.arrays import Array
from errdash.metrics.sweep import Tally
from errdash.metrics.thresholds import Charges, CostCurve
from errdash.options import Options
from errdash.policy import costs
from errdash.policy.cascade import HIGHEST, CascadeCurve
from errdash.policy.policy import Decisions
from errdash.policy.rejection import Guarantee, RejectRule, rules_at_cuts


def without_reject_rule(decisions: Decisions) -> Decisions:
    """Return the key for results that hold at every threshold, so that a drag computes none of them again."""
    return replace(decisions, policy=replace(decisions.policy, rejection=None, promises=()))


def rank_for_deferral(decisions: Decisions) -> Array:
    """Return each row's error score, with infinity for those that are deferred at any threshold."""
    is_always_deferred = without_reject_rule(decisions).doubtful()
    if decisions.policy.error_score is None:
        return np.where(is_always_deferred, np.inf, 0.0)
    return np.where(is_always_deferred, np.inf, decisions.error_scores().astype(float).clip(-HIGHEST, HIGHEST))


def mark_errors_alone(decisions: Decisions) -> tuple[Array, Array]:
    """Return the errors of each model, were it to answer every row.

    A band answers only some rows, so the model's predictions stand in for it, where it has any.
    """
    has_own_labels = decisions.policy.band is not None and decisions.dataset.output.predicted is not None
    return error_mask(decisions.dataset if has_own_labels else decisions.relabelled_rows), decisions.fallback.is_wrong


def trace_cascade(decisions: Decisions) -> CascadeCurve:
    return _trace_cascade(without_reject_rule(decisions))


@cached
def _trace_cascade(decisions: Decisions) -> CascadeCurve:
    first_is_wrong, sampling = error_mask(decisions.relabelled_rows), decisions.dataset.sampling
    return CascadeCurve.of(rank_for_deferral(decisions), first_is_wrong, decisions.fallback.is_wrong, sampling)


def find_matching_limit(decisions: Decisions) -> float | None:
    """Return the limit that defers the fewest rows and is right as often as the better model alone.

    None where a band or missing answers keep the cascade below the first model.
    """
    fewest_errors = min(map(decisions.dataset.sampling.total, mark_errors_alone(decisions)))
    return trace_cascade(decisions).find_limit_within(fewest_errors)


def trace_costs(decisions: Decisions, options: Options) -> CostCurve:
    """Return the cost of the errors, whichever model makes them, and of each deferred row."""
    return _trace_costs(without_reject_rule(decisions), options.error_cost, options.review_cost)


@cached
def _trace_costs(decisions: Decisions, error_cost: costs.Cost, review_cost: costs.Cost) -> CostCurve:
    rows, scores = decisions.dataset, rank_for_deferral(decisions)
    first_is_wrong, second_is_wrong = error_mask(decisions.relabelled_rows), decisions.fallback.is_wrong
    of_error = costs.charge_rows(rows, "error_cost", error_cost, first_is_wrong | second_is_wrong)
    of_deferring = costs.charge_rows(rows, "review_cost", review_cost, np.ones(len(rows), bool))
    amounts = of_error * first_is_wrong, of_deferring + of_error * second_is_wrong
    return CostCurve(*(Charges(Tally.of_amounts(scores, by_row)) for by_row in amounts))


def choose_rule(decisions: Decisions, options: Options, scores_tried: int) -> RejectRule:
    """Return the rule that a guarantee or the costs ask for; by default, the one that matches the better model."""
    return _choose_rule(without_reject_rule(decisions), options, scores_tried)


@cached
def _choose_rule(decisions: Decisions, options: Options, scores_tried: int) -> RejectRule:
    question, curve = decisions.error_question, trace_cascade(decisions)
    if options.max_error is not None:
        return _certify_rule(decisions, options.max_error, options.certainty, scores_tried)
    if options.reviews_by_cost:
        limit = curve.find_cheapest_limit(trace_costs(decisions, options))
    elif (matching := find_matching_limit(decisions)) is not None:
        limit = matching
    else:
        limit = curve.find_cheapest_limit(curve.errors)
    return rules_at_cuts(question.sweep(), question.scale(), [curve.rows.at_most(limit)])[0]


def _certify_rule(decisions: Decisions, max_error: float, certainty: float, scores_tried: int) -> RejectRule:
    sweep, scale = decisions.error_question.sweep(), decisions.error_question.scale()
    scores, sampling = rank_for_deferral(decisions), decisions.dataset.sampling
    limits = sweep.all.quantiles(guarantee.CASCADE_CANDIDATES)
    errors = (decisions.mark_errors_at(scores > min(limit, HIGHEST)) for limit in limits)
    certificate = guarantee.certify_cascade(sweep, limits, errors, sampling, max_error, (1 - certainty) / scores_tried)
    rule = rules_at_cuts(sweep, scale, [certificate.accepted])[0]
    return replace(rule, guarantee=Guarantee(max_error, certainty, scores_tried, certificate))
