"""The table of metrics. Pages, JSON, gates and comparisons all read a metric from its row here."""

from operator import attrgetter

import numpy as np

from errdash.data import scores
from errdash.data.cache import cached
from errdash.data.dataset import Dataset, class_totals, compute_log_losses, error_mask
from errdash.data.questions import ClassQuestion
from errdash.evaluation import all_classes, benefit, calibration
from errdash.evaluation.metric import (
    Metric,
    judges_one_against_rest,
    make_class_area,
    make_error_area,
    make_loss,
    make_macro_area,
    make_macro_rate,
    make_rate,
    make_top_k,
)
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.metrics import ranking, significance
from errdash.metrics.arrays import Array
from errdash.metrics.benefit import likelihood_ratio
from errdash.metrics.estimate import Estimate
from errdash.metrics.sampling import mean_loss
from errdash.metrics.significance import Difference
from errdash.policy import costs
from errdash.policy.policy import Decisions


def _prevalence(model: ModelEvaluation) -> float:
    return float(class_totals(model.test_rows)[model.positive] / class_totals(model.test_rows).sum())


def _flagged(decisions: Decisions) -> Array:
    return decisions.flagged().view(np.int8)


@cached
def changed_counts(baseline: Dataset, dataset: Dataset) -> tuple[float, float]:
    """Of paired models: how many rows the second fixes, and how many it breaks."""
    fixed, broken = error_mask(baseline) & ~error_mask(dataset), ~error_mask(baseline) & error_mask(dataset)
    return baseline.sampling.total(fixed), baseline.sampling.total(broken)


def _paired_accuracy(first: ModelEvaluation, second: ModelEvaluation) -> Difference:
    return _compare_errors(first.decisions.decided_rows, second.decisions.decided_rows)


@cached
def _compare_errors(baseline: Dataset, dataset: Dataset) -> Difference:
    sampling = baseline.sampling
    if sampling.is_simple:
        fixed, broken = changed_counts(baseline, dataset)
        return significance.mcnemar(int(fixed), int(broken), baseline.row_count)
    return significance.compare_paired_means(
        error_mask(dataset).view(np.int8), error_mask(baseline).view(np.int8), sampling
    )


def _row_costs(model: ModelEvaluation) -> Array:
    return costs.price_each_row(model.class_question, model.policy.decision, model.options)


@cached
def _mean_cost(model: ModelEvaluation) -> Estimate:
    return mean_loss(_row_costs(model), model.test_rows.sampling)


@cached
def _paired_cost(first: ModelEvaluation, second: ModelEvaluation) -> Difference:
    return significance.compare_paired_means(_row_costs(first), _row_costs(second), first.test_rows.sampling)


def _commonest_share(model: ModelEvaluation) -> float | None:
    matrix = model.decisions.matrix
    return matrix.known_support.max() / matrix.total if model.has_classes else None


def _brier_of_guessing(model: ModelEvaluation) -> float:
    shares = _class_shares(model)
    guess = shares + (1 - shares.sum()) / len(shares)  # the best that leaves nothing to an unknown class
    return float(1 - 2 * guess @ shares + guess @ guess) * _brier_range(model) / 2


def _log_loss_of_guessing(model: ModelEvaluation) -> float:
    shares = _class_shares(model)
    known, occurring = shares.sum(), shares[shares > 0]
    return float(-occurring @ np.log(occurring / known) + (1 - known) * np.log(len(shares)))


def _brier_losses(question: ClassQuestion) -> Array:
    return scores.brier_losses(question.dataset.output, question.dataset.truth, question.code, question.probability)


def _class_shares(model: ModelEvaluation) -> Array:
    """Of the model's own classes, so they sum to less than 1 beside an unknown one."""
    rows = class_totals(model.test_rows)
    return rows[: len(model.test_rows.known_classes)] / rows.sum()


def _brier_range(model: ModelEvaluation) -> float:
    """With two classes the Brier score is on half the scale."""
    return 1 if len(model.test_rows.classes) == 2 else 2


# fmt: off
RATES = (
    make_rate("precision", "Precision", "Of the {rows} flagged as the positive label, the share that truly have it.",
              lambda rule, positive: (_flagged(rule) * positive, _flagged(rule)), no_skill=_prevalence),
    make_rate("recall", "Recall", "Of the {rows} that truly have the positive label, the share that were flagged.",
              lambda rule, positive: (_flagged(rule) * positive, positive)),
    make_rate("f1", "F1", "The harmonic mean of precision and recall.",
              lambda rule, positive: (2 * _flagged(rule) * positive, _flagged(rule) + positive),
              no_skill=lambda model: 2 * _prevalence(model) / (1 + _prevalence(model))),
    make_rate("specificity", "Specificity", "Of the {rows} without the positive label, the share that were left alone.",
              lambda rule, positive: ((1 - _flagged(rule)) * (1 - positive), 1 - positive)),
)
FURTHER = (
    make_rate("npv", "NPV", "Negative predictive value: of the {rows} left alone, the share truly without the label.",
              lambda rule, positive: ((1 - _flagged(rule)) * (1 - positive), 1 - _flagged(rule)),
              no_skill=lambda model: 1 - _prevalence(model)),
    Metric("lr_positive", "LR+", "Positive likelihood ratio: the factor by which a flag changes the label's odds.",
           lambda model: likelihood_ratio(model.decisions.counts, flagged=True), no_skill=lambda _: 1.0),
    Metric("lr_negative", "LR−", "Negative likelihood ratio: the factor by which no flag changes the label's odds.",
           lambda model: likelihood_ratio(model.decisions.counts, flagged=False),
           no_skill=lambda _: 1.0, higher_is_better=False),
    Metric("ks", "KS", "Kolmogorov-Smirnov: the largest recall minus false positive rate, over all thresholds.",
           lambda model: Estimate(benefit.separation(model.class_question).ks),
           no_skill=lambda _: 0.0, comparable_when=attrgetter("class_question.has_score"), follows_decision=False),
    Metric("net_benefit", "Net benefit",
           "Positives found per {row}, less false alarms weighed by the threshold's odds.",
           benefit.net_benefit, no_skill=benefit.best_default),
)
BAND_RATES = (
    make_rate("review_share", "In the band", "The share of all {rows} that lie within the band.",
              lambda rule, positive: (rule.in_band().view(np.int8), np.ones_like(positive)),
              of="zones", higher_is_better=False),
    make_rate("caught", "Flagged or in the band", "The share of the positive label's {rows} that do not pass.",
              lambda rule, positive: ((rule.flagged() | rule.in_band()) * positive, positive), of="zones"),
)
SUMMARIES = (
    Metric("accuracy", "Accuracy", "The share of predictions that are right.", attrgetter("decisions.matrix.accuracy"),
           no_skill=_commonest_share, paired=_paired_accuracy, comparable_when=judges_one_against_rest,
           is_percent=True, needs_classes=False),
    Metric("balanced_accuracy", "Balanced accuracy", "The mean of the classes' recalls, so rare classes count fully.",
           attrgetter("decisions.matrix.balanced_accuracy"),
           no_skill=lambda model: 1 / max((model.decisions.matrix.known_support > 0).sum(), 1), is_percent=True),
    Metric("mcc", "MCC", "Matthews' correlation between predicted and true labels, from −1 to 1.",
           attrgetter("decisions.matrix.mcc"), no_skill=lambda _: 0.0),
)
COST = Metric("cost", "Cost a row", "The cost of the false alarms and the misses, spread over all {rows}.",
              _mean_cost, paired=_paired_cost, comparable_when=attrgetter("label"), higher_is_better=False)
MACRO_RATES = tuple(map(make_macro_rate, ("precision", "recall", "f1"), ("precision", "recall", "F1")))
MACRO_AREAS = tuple(map(make_macro_area, all_classes.AREAS, ("ROC-AUC", "average precision")))
TOP_K = {k: make_top_k(k) for k in all_classes.TOP_KS}
CLASS_AREAS = (
    make_class_area("roc_auc", "ROC-AUC", "The chance that a positive {row} scores higher than another {row}.",
                    ranking.ROC_AUC),
    make_class_area("average_precision", "Average precision", "Precision, averaged over all levels of recall.",
                    ranking.AVERAGE_PRECISION),
)
ERROR_AREAS = (
    make_error_area("arc_auc_above_baseline", "Mean gain", "The area of the accuracy-rejection curve above base "
                    "accuracy: the mean accuracy gained by rejecting.", ranking.ARC_AREA),
    make_error_area("roc_auc_wrong", "Error ROC-AUC",
                    "The chance that an error looks more wrong than a right answer does.", ranking.ROC_AUC),
    make_error_area("pr_auc_wrong", "Error PR-AUC",
                    "The share of errors among the {rows} flagged, averaged over recall.", ranking.AVERAGE_PRECISION),
    make_error_area("aurc", "AURC", "The error rate of the accepted {rows}, averaged over all coverages.",
                    ranking.AURC),
    make_error_area("excess_aurc", "Excess AURC", "AURC beyond that of a score which ranks every error last.",
                    ranking.EXCESS_AURC),
    make_error_area("augrc", "AUGRC", "Accepted errors as a share of all {rows}, averaged over all coverages.",
                    ranking.AUGRC),
)
LOSSES = (
    make_loss("brier", "Brier score", "The mean squared distance between the probabilities and the truth.",
              _brier_losses, _brier_of_guessing, _brier_range),
    make_loss("log_loss", "Log loss", "The mean of −ln(probability of the true class). Confident errors cost most.",
              lambda question: compute_log_losses(question.dataset),
              _log_loss_of_guessing, lambda _: np.inf),
)
CALIBRATION = (
    Metric("ece", "ECE", "Expected calibration error: the mean gap between confidence and being right.",
           lambda model: calibration.ece(model.test_rows, None, model.options.bins),
           follows_decision=False, higher_is_better=False, needs_classes=False),
    Metric("ece_positive", "ECE, positive label", "The mean gap between the label's probability and its frequency.",
           lambda model: calibration.ece(model.test_rows, model.positive, model.options.bins),
           follows_decision=False, higher_is_better=False),
    *LOSSES,
)
CALIBRATION_LINE = (
    Metric("slope", "Slope", "Of the outcome on the stated log-odds. Below 1, the probabilities are too extreme.",
           lambda model: calibration.estimate_coefficient(model.class_question, is_slope=True),
           follows_decision=False, ideal=1),
    Metric("intercept", "Intercept", "The log-odds to add, at a slope of 1. Below 0, the probabilities are too high.",
           lambda model: calibration.estimate_coefficient(model.class_question, is_slope=False),
           follows_decision=False, ideal=0),
    Metric("observed_expected", "Observed / expected", "The positive {rows} over the sum of the probabilities.",
           lambda model: calibration.observed_expected(model.class_question), follows_decision=False, ideal=1),
)
# fmt: on

METRICS = {
    metric.key: metric
    for metric in (*SUMMARIES, *RATES, *BAND_RATES, COST, *MACRO_RATES, *CLASS_AREAS, *ERROR_AREAS, *CALIBRATION)
} | {metric.key: metric for metric in (*FURTHER, *CALIBRATION_LINE, *MACRO_AREAS, *TOP_K.values())}
ABOUT_ONE_LABEL = (*RATES, *FURTHER, *BAND_RATES, COST, *CLASS_AREAS, METRICS["ece_positive"], *CALIBRATION_LINE)
HEADLINE = METRICS["arc_auc_above_baseline"]
