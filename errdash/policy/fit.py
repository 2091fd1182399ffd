"""Choosing a Policy. This is the only place that does, and it is never handed the test rows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from errdash.data.cache import cached
from errdash.data.conditions import Condition
from errdash.data.questions import ClassQuestion, ErrorQuestion
from errdash.data.variants import Variant
from errdash.metrics.guarantee import Certificate
from errdash.options import DECISION_OPTIONS, REJECT_OPTIONS, Options
from errdash.policy import costs, decision, deferral, rejection
from errdash.policy.cascade import Cascade, read_prices
from errdash.policy.decision import DecisionRule
from errdash.policy.error_scores import fit_error_scores
from errdash.policy.label_sets import fit_label_sets
from errdash.policy.learning import LearningTask
from errdash.policy.policy import Policy
from errdash.policy.problem import Problem, noting_problem
from errdash.policy.promise import Promise, PromisedRate
from errdash.policy.rejection import RejectRule
from errdash.policy.tuning import Tuning
from errdash.problems import InputError, Unavailable
from errdash.wording import quoted

NO_CLASSES = "This file has no classes: each row is only right or wrong"


@dataclass(frozen=True)
class Match:
    """Another model, whose thresholds were set by hand. Ours are put where they find and review as much."""

    name: str
    tuning: Tuning
    policy: Policy


@dataclass(frozen=True)
class Fit:
    policy: Policy
    variants: tuple[Variant, ...]  # to compare. The first is the default, and the baseline for the others
    learning_tasks: tuple[LearningTask, ...]
    problems: tuple[Problem, ...]


def fit_policy(tuning: Tuning, label: str, options: Options, match: Match | None = None) -> Fit:
    """Choose the decision rule, then the error score, then the reject rule. A part that cannot be had is left out."""
    policy = Policy(label, tuple(map(Condition.parse, options.where or ())))
    problems: list[Problem] = []

    if options.has(*DECISION_OPTIONS):
        with noting_problem(problems, "decision"):
            policy = replace(policy, decision=_fit_decision(tuning, label, options, match))

    scores = fit_error_scores(tuning, policy, options, problems)
    policy, offered = scores.policy, scores.variants

    if options.defer_to is not None and tuning.rows.fallback is not None:
        policy = replace(policy, cascade=_fit_cascade(tuning.rows.name, options.defer_to, options, problems))

    if options.has(*REJECT_OPTIONS) or _needs_matching_rule(tuning, policy):
        with noting_problem(problems, "rejection"):
            policy = replace(policy, rejection=fit_reject_rule(tuning, policy, offered, options, match))

    with noting_problem(problems, "taker"):
        if options.set_coverage is not None:
            policy = replace(policy, label_sets=fit_label_sets(tuning, policy, options))
        elif options.pool_classes:
            raise InputError("Classes are pooled only for label sets. Give their coverage.", "set_coverage")

    policy = replace(policy, promises=_list_promises(policy, options))
    return Fit(policy, offered, scores.learning_tasks, tuple(problems))


def _fit_cascade(first: str, second: str, options: Options, problems: list[Problem]) -> Cascade:
    prices = None
    if options.price is not None:
        with noting_problem(problems, "taker"):
            prices = read_prices(dict(options.price), first, second)
    return Cascade(second, prices)


def _needs_matching_rule(tuning: Tuning, policy: Policy) -> bool:
    """A cascade gets a reject rule unasked, unless a band or, without a score, missing answers say what to defer."""
    defers_unanswered = policy.error_score is None and tuning.rows.output.unscored is not None
    return policy.cascade is not None and policy.band is None and not defers_unanswered


def _fit_decision(tuning: Tuning, label: str, options: Options, match: Match | None) -> DecisionRule:
    if tuning.rows.is_graded:
        remedy = "To hold back doubtful rows, set a reject threshold."
        raise InputError(f"{NO_CLASSES}, so there is no decision threshold. {remedy}", "reject_threshold")
    if not options.has("threshold", "band"):
        tuning.refuse_training_rows(is_guaranteed=options.guaranteed)
    question = ClassQuestion(tuning.rows, tuning.rows.classes.index(label))
    try:
        if match is not None and options.has("threshold", "band"):
            return _match_decision(question, match)
        return _choose_decision(question, options.only(*DECISION_OPTIONS, "certainty"))
    except InputError as error:
        if not tuning.origin:
            raise
        raise type(error)(f"Choosing on the rows {tuning.origin}: {error.message}", error.option) from None


@cached
def _choose_decision(question: ClassQuestion, options: Options) -> DecisionRule:
    scale = question.scale()
    sweep = question.sweep() if options.has("threshold", "band") else question.two_sided_sweep()
    cost_curve = costs.flagging_curve(question, options) if options.flags_by_cost else None
    return _set_origin(decision.choose_rule(sweep, scale, options, cost_curve), question)


def _match_decision(question: ClassQuestion, match: Match) -> DecisionRule:
    scale = question.scale()
    if match.policy.decision is None:
        raise Unavailable(f"{quoted(match.name)} has no threshold to match.")
    zones = match.policy.apply(match.tuning.rows).zones
    caught = None if match.policy.decision.low is None else zones.caught.value or 0
    rule = decision.match_rule(question.two_sided_sweep(), scale, caught, zones.confusion.recall.value or 0)
    return _set_origin(rule, question)


def _set_origin(rule: DecisionRule, question: ClassQuestion) -> DecisionRule:
    """No distance can be measured from infinity, so the highest raw score of these rows stands in for it."""
    if rule.passes_below < math.inf or rule.scale.is_probability:
        return rule
    return replace(rule, origin=float(question.stated_score().values.max()))


def fit_reject_rule(
    tuning: Tuning, policy: Policy, offered: Sequence[Variant], options: Options, match: Match | None = None
) -> RejectRule:
    """Choose the error score above which rows go to review. Without a reject option, a tenth of them do.

    Under a cascade, the default is the fewest rows with which it matches the better model.
    """
    decisions = tuning.decide(policy)
    question = decisions.error_question
    asked = options.only(*REJECT_OPTIONS, "certainty")
    if match is not None and options.reject_threshold is not None:
        triage = match.tuning.decide(match.policy).triage
        asked = replace(asked, reject_threshold=None, review_budget=triage.reviewed / triage.rows)
    # Any variant but the default may have been picked on these rows, so it gets only its share of the risk.
    scores_tried = 1 if question.variant.key == offered[0].key else len(offered)
    if tuning.has_training_rows and asked.max_error is not None:
        refusal = rejection.Guarantee(asked.max_error, asked.certainty, scores_tried, Certificate(None, 0, 0))
        return RejectRule(question.scale(), None, refusal)
    weighs_both_models = policy.cascade is not None and not asked.has("reject_threshold", "review_budget")
    if asked.reviews_by_cost or weighs_both_models:
        tuning.refuse_training_rows(is_guaranteed=False)
    if weighs_both_models:
        return deferral.choose_rule(decisions, asked, scores_tried)
    return _choose_rejection(question, asked, scores_tried)


@cached
def _choose_rejection(question: ErrorQuestion, options: Options, scores_tried: int) -> RejectRule:
    cost_curve = costs.reviewing_curve(question, options) if options.reviews_by_cost else None
    return rejection.choose_rule(question.sweep(), question.scale(), options, scores_tried, cost_curve)


def list_targets_met(rule: DecisionRule | None, options: Options) -> dict[PromisedRate, float]:
    """Return the decision rule's targets, without that of a band's side which could not be had."""
    targets: dict[PromisedRate, float] = {}
    if rule is not None and options.min_recall is not None and rule.passes_below > -math.inf:
        targets["caught" if rule.reviews else "recall"] = options.min_recall
    if rule is not None and options.min_precision is not None and rule.high < math.inf:
        targets["precision"] = options.min_precision
    return targets


def _list_promises(policy: Policy, options: Options) -> tuple[Promise, ...]:
    bounds = list_targets_met(policy.decision, options) if options.guaranteed else {}
    if options.max_error is not None and policy.rejection is not None and policy.rejection.threshold is not None:
        bounds["error_rate" if policy.cascade is None else "cascade_error"] = options.max_error
    return tuple(Promise(rate, bound, options.certainty) for rate, bound in bounds.items())


def freeze_thresholds(options: Options, policy: Policy) -> Options:
    """Return options that set by hand what the policy has chosen, so that other rows are decided alike."""
    fixed: dict[str, Any] = {}
    rule, reject_rule = policy.decision, policy.rejection
    if rule is not None and math.isfinite(rule.high):
        fixed = dict.fromkeys(DECISION_OPTIONS)
        fixed |= {"band": (rule.low, rule.high)} if rule.reviews else {"threshold": rule.high}
    if reject_rule is not None and reject_rule.threshold is not None and math.isfinite(reject_rule.threshold):
        fixed |= dict.fromkeys(REJECT_OPTIONS) | {"reject_threshold": reject_rule.threshold}
    return options.changed(fixed)
