"""The metrics of the whole policy: what it settles by itself, and what a cascade makes of the rest."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from errdash.analyses.cascade import compute as cascade
from errdash.data.dataset import error_mask
from errdash.evaluation.metric import Metric
from errdash.evaluation.model_evaluation import ModelEvaluation, without_training_rows
from errdash.metrics.arrays import Array
from errdash.metrics.estimate import Estimate
from errdash.metrics.significance import Difference, compare_paired_ratios
from errdash.policy.learning import find_held_out
from errdash.policy.policy import Decisions
from errdash.problems import Unavailable, Uncertified
from errdash.wording import plain_percent


def explain_uncertified_error_rate(model: ModelEvaluation) -> str | None:
    """Return why there is no promise on the error rate, if one was asked for."""
    policy = model.policy
    if model.options.max_error is None or policy.promise_on("error_rate") or policy.promise_on("cascade_error"):
        return None
    if model.selection and policy.rejection and policy.rejection.threshold is not None:
        return None  # it was certified, on the rows before the selection
    return f"These rows cannot certify an error rate of at most {plain_percent(model.options.max_error)}."


def _decide_unseen_rows(model: ModelEvaluation) -> Decisions:
    """Return the whole policy's decisions, without any rows that trained its error score."""
    if problem := model.problem_with("rejection", "taker"):
        raise Unavailable(problem.message)
    if reason := explain_uncertified_error_rate(model):
        raise Uncertified(reason)
    return without_training_rows(model).decisions


def _mark_errors(decisions: Decisions) -> Array:
    """Return whether each row's final answer is wrong."""
    return error_mask(decisions.relabelled_rows) if decisions.policy.cascade is None else decisions.cascade_errors()


def _estimate_coverage(model: ModelEvaluation) -> Estimate:
    """Return `Decisions.automated_share` with its interval."""
    decisions = _decide_unseen_rows(model)
    if model.policy.label_sets is not None:
        raise Unavailable("Under label sets, that could mean two things. Name set_coverage or single_share.")
    if model.policy.band is None and model.policy.cascade is None:
        return decisions.triage.coverage
    return decisions.dataset.sampling.share(~decisions.doubtful())


def _estimate_accepted(model: ModelEvaluation, *, is_right: bool) -> Estimate:
    decisions = _decide_unseen_rows(model)
    if model.policy.label_sets is None:
        return decisions.triage.accuracy if is_right else decisions.triage.error_rate
    is_hit = _mark_errors(decisions) != is_right
    return decisions.dataset.sampling.share(is_hit, ~decisions.doubtful(), "No row is accepted.")


def _decide_by_cascade(model: ModelEvaluation) -> Decisions:
    decisions = _decide_unseen_rows(model)
    if model.policy.cascade is None:
        raise Unavailable("This needs a cascade. Name the model that takes the doubtful rows with --defer-to.")
    return decisions


def _estimate_final_accuracy(model: ModelEvaluation) -> Estimate:
    decisions = _decide_unseen_rows(model)
    return decisions.dataset.sampling.share(~_mark_errors(decisions))


def _estimate_cascade_price(model: ModelEvaluation) -> Estimate:
    decisions = _decide_by_cascade(model)
    rule, share = decisions.policy.cascade, cascade.measure_deferred_share(decisions)
    if rule is None or rule.prices is None:
        raise Unavailable("This needs the price of each model's answers. Give them with --price.")
    return Estimate(*map(rule.price_per_row, (share.value, share.low, share.high)))


def _make_policy_metric(
    key: str,
    label: str,
    estimate: Callable[[ModelEvaluation], Estimate],
    mark_rows: Callable[[Array, Array], tuple[Array, Array]],
    *,
    higher_is_better: bool = True,
) -> Metric:
    """Return a share. `mark_rows(is_automated, is_wrong)` gives the masks of its numerator and its denominator."""

    def count_rows(model: ModelEvaluation) -> tuple[Array, Array]:
        decisions = model.decisions
        numerator, denominator = mark_rows(~decisions.doubtful(), _mark_errors(decisions))
        is_unseen = np.zeros(len(numerator), np.int8)
        is_unseen[find_held_out(model.all_rows, model.test_rows) if model.has_training_rows else slice(None)] = 1
        return numerator * is_unseen, denominator * is_unseen

    def compare_paired(first: ModelEvaluation, second: ModelEvaluation) -> Difference:
        return compare_paired_ratios(count_rows(first), count_rows(second), first.test_rows.sampling)

    return Metric(
        key,
        label,
        "Under the whole policy.",
        estimate,
        paired=compare_paired,
        higher_is_better=higher_is_better,
        is_percent=True,
        needs_classes=False,
    )


POLICY_METRICS = (
    _make_policy_metric(
        "coverage", "Coverage", _estimate_coverage, lambda automated, _: (automated, np.ones_like(automated))
    ),
    _make_policy_metric(
        "accepted_accuracy",
        "Accepted and right",
        lambda model: _estimate_accepted(model, is_right=True),
        lambda automated, wrong: (automated & ~wrong, automated),
    ),
    _make_policy_metric(
        "accepted_error_rate",
        "Accepted errors",
        lambda model: _estimate_accepted(model, is_right=False),
        lambda automated, wrong: (automated & wrong, automated),
        higher_is_better=False,
    ),
)
# What `cascade_accuracy` means against a baseline, which answers every row by itself.
FINAL_ACCURACY = _make_policy_metric(
    "cascade_accuracy", "Cascade's accuracy", _estimate_final_accuracy, lambda _, wrong: (~wrong, np.ones_like(wrong))
)
CASCADE_METRICS = (
    replace(FINAL_ACCURACY, value=lambda model: cascade.measure_accuracy(_decide_by_cascade(model))),
    _make_policy_metric(
        "deferred_share",
        "Deferred",
        lambda model: cascade.measure_deferred_share(_decide_by_cascade(model)),
        lambda automated, _: (~automated, np.ones_like(automated)),
        higher_is_better=False,
    ),
    Metric(
        "cascade_price",
        "Cascade's price",
        "For each {row}: the first model's price, and the other's where it is deferred.",
        _estimate_cascade_price,
        higher_is_better=False,
        needs_classes=False,
    ),
)
