"""What the positive label's score is worth in use: net benefit, the decision curve, gains and lift."""

import numpy as np
from scipy.special import expit

from errdash.data.cache import cached
from errdash.data.questions import ClassQuestion
from errdash.data.scores import rank_unscored_worst
from errdash.evaluation import calibration
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.metrics import benefit
from errdash.metrics.benefit import Deciles, Separation, find_separation
from errdash.metrics.estimate import Estimate
from errdash.metrics.sweep import Sweep
from errdash.problems import Unavailable


def _sweep_all_probabilities(question: ClassQuestion) -> Sweep:
    """Unlike that of calibration, it has the rows without a score, as misses and false alarms."""
    sweep, rows = calibration.probability_sweep(question.dataset, question.code), question.dataset
    return sweep if rows.output.unscored is None else _sweep_with_unscored(question)


@cached
def _sweep_with_unscored(question: ClassQuestion) -> Sweep:
    rows = question.dataset
    assert rows.output.unscored is not None
    values = rank_unscored_worst(question.probability(), rows.output.unscored, question.event())
    return Sweep.of(values, question.event(), rows.sampling)


def threshold_probability(model: ModelEvaluation) -> float:
    """The probability from which rows are flagged. The model's predictions count if they are those of 0.5."""
    sweep, rule = _sweep_all_probabilities(model.class_question), model.policy.decision
    if rule is not None:
        return rule.high if rule.scale.is_probability else float(expit(rule.high))
    counts = model.decisions.counts
    for rows, events in (
        sweep.at_least(0.5),
        sweep.at_least(np.nextafter(0.5, 1)),
    ):  # an argmax may take ties either way
        if np.allclose([rows, events], [counts.tp + counts.fp, counts.tp], rtol=0, atol=1e-10 * sweep.total):
            return 0.5
    raise Unavailable("Net benefit needs a threshold on the probability, which these labels do not have. Set one.")


def net_benefit(model: ModelEvaluation) -> Estimate:
    threshold = threshold_probability(model)
    if threshold >= 1 and not model.decisions.counts.fp + model.decisions.counts.tp:
        return Estimate(0.0)
    return benefit.net_benefit(model.decisions.counts, threshold)


def best_default(model: ModelEvaluation) -> float:
    """The net benefit of flagging all or flagging none, whichever is higher."""
    sweep, threshold = model.class_question.sweep(), max(threshold_probability(model), 0)
    return max(benefit.benefit_of_flagging_all(sweep.total_events / sweep.total, threshold), 0) if threshold < 1 else 0


@cached
def decision_curve(question: ClassQuestion) -> benefit.DecisionCurve:
    sweep = _sweep_all_probabilities(question)
    question.two_sided_sweep()
    return benefit.DecisionCurve.of(sweep)


@cached
def separation(question: ClassQuestion) -> Separation:
    return find_separation(question.two_sided_sweep().segments)


@cached
def deciles(question: ClassQuestion) -> Deciles:
    if not question.has_score:
        raise Unavailable("Gains and lift need a score for the positive label; this file ranks no rows by it.")
    return Deciles.of(question.two_sided_sweep())
