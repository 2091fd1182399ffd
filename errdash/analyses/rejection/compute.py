"""What a reject rule accepts and reviews, at each threshold and at the one in force."""

import math

import numpy as np

from errdash.analyses.cascade import compute as cascade
from errdash.analyses.decision.compute import STOPS
from errdash.data.cache import cached
from errdash.data.questions import ErrorQuestion
from errdash.evaluation import rule_costs
from errdash.evaluation.model_evaluation import ModelEvaluation, without_training_rows
from errdash.metrics import curves
from errdash.metrics.arrays import Array
from errdash.policy import rejection
from errdash.policy.policy import Decisions
from errdash.policy.rejection import RejectRule, Triage
from errdash.render.plain_data import Json, build_or_null, finite_or_null, rule_cost_to_json

ROUND_TARGETS = (0.2, 0.1, 0.05, 0.02, 0.01, 0.005, 0.002, 0.001, 0.0005, 0.0001)
UNEVEN = 2  # times the target


def suggest_error_target(model: ModelEvaluation) -> float:
    """Return a round error rate of at most half the model's own. For a cascade, one that can likely be certified."""
    if model.policy.cascade is not None:
        return cascade.suggest_error_target(model.tuning.decide(model.policy))
    half = model.decisions.error_question.sweep().segments.base_rate / 2
    return next((target for target in ROUND_TARGETS if target <= half), 0.01)


def list_reject_points(question: ErrorQuestion) -> list[tuple[RejectRule, Triage]]:
    """Return a slider's rules with their counts, from accepting everything down. No two accept the same rows."""
    sweep = question.sweep()
    cuts = sweep.all.at_most(curves.spread_scores(sweep, STOPS))[::-1].tolist()
    rules = [
        rule for rule in rejection.rules_at_cuts(sweep, question.scale(), cuts) if math.isfinite(rule.threshold or 0)
    ]
    points = zip(rules, rejection.triage_each(sweep, rules), strict=True)
    return list({triage.accepted: (rule, triage) for rule, triage in points}.values())


def count_accepted_by_label(decisions: Decisions, thresholds: Array) -> Array:
    """Return, for each threshold, the rows and positives that pass, then those that are flagged. NaN accepts none.

    With two classes, the accepted errors are the positives that pass and the others that are flagged.
    """
    question = decisions.error_question
    limits, sweeps = question.scale().rank(thresholds), question.sweeps_by_class()
    positives, missed = np.where(np.isnan(thresholds), 0, sweeps[decisions.positive].at_most(limits))
    others, alarms = np.where(np.isnan(thresholds), 0, sweeps[1 - decisions.positive].at_most(limits))
    hits = positives - missed
    return np.column_stack([others - alarms + missed, missed, hits + alarms, hits])


@cached
def find_surest_flag(question: ErrorQuestion, code: int) -> float:
    """Return the lowest error score among the rows that are predicted as this class."""
    return float(question.ranked()[question.dataset.output.predicted == code].min(initial=np.inf))


def find_uneven_class(model: ModelEvaluation, max_error: float) -> tuple[str, Triage] | None:
    """Return a class that clearly fares far worse than the guarantee, which covers all accepted rows together."""
    if not model.has_classes or not model.decisions.triage.accepted:
        return None
    by_class, unknown = model.decisions.triage_by_class(), model.test_rows.layout.unknown
    accepted = [(label, triage) for label, triage in by_class.items() if triage.accepted and label not in unknown]
    if not accepted:
        return None
    label, worst = min(accepted, key=lambda pair: pair[1].accuracy.high or 0)
    return (label, worst) if 1 - (worst.accuracy.high or 0) > UNEVEN * max_error else None


def to_json(model: ModelEvaluation) -> Json:
    rule = model.policy.rejection
    return {
        "rejection": None if rule is None else build_or_null(_rejection_to_json, model),
        "guarantee": None if rule is None or rule.guarantee is None else build_or_null(_guarantee_to_json, model),
        "cascade": None if model.policy.cascade is None else build_or_null(cascade.to_json, model),
    }


def _triage_to_json(triage: Triage) -> Json:
    return {
        "accepted": triage.accepted,
        "reviewed": triage.reviewed,
        "errors_caught": triage.caught,
        "errors_missed": triage.missed,
        "accuracy": triage.accuracy.to_dict(),
    }


def _rejection_to_json(model: ModelEvaluation) -> Json:
    decisions, rule = model.decisions, model.decisions.reject_rule
    by_class = decisions.triage_by_class() if model.has_classes else None
    return {
        "variant": model.variant.key,
        "threshold": finite_or_null(rule.limit),
        "rule": rule.text,
        "not_trained_on": _triage_to_json(without_training_rows(model).decisions.triage)
        if model.has_training_rows
        else None,
        **_triage_to_json(decisions.triage),
        **rule_cost_to_json(rule_costs.price_review(model), "reviewing"),
        "classes": by_class and {label: _triage_to_json(triage) for label, triage in by_class.items()},
    }


def _guarantee_to_json(model: ModelEvaluation) -> Json:
    rule = model.decisions.reject_rule
    assert rule.guarantee is not None
    result, decisions = rule.guarantee.certificate, without_training_rows(model).decisions
    error_rate = decisions.triage.error_rate if model.policy.cascade is None else cascade.measure_error_rate(decisions)
    return {
        "certified": result.threshold is not None,
        "variant": model.variant.key,
        "threshold": finite_or_null(result.threshold),
        "coverage": decisions.automated_share,
        "error_rate": error_rate.value,
        "rule": rule.text,
        "max_error": rule.guarantee.max_error,
        "certainty": rule.guarantee.certainty,
        "lowest_certifiable": result.lowest_target,
        "more_rows_needed": result.more_rows,
    }
