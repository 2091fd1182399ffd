"""The metrics. Each row computes its own value, its no-skill value and its paired test."""

import os
from collections.abc import Callable, Hashable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from operator import attrgetter

import numpy as np

from errdash.data import scores
from errdash.data.cache import cached
from errdash.data.dataset import Dataset, class_totals, error_mask, or_undefined
from errdash.data.questions import ClassQuestion, Question
from errdash.data.variants import Variant
from errdash.evaluation import benefit, calibration, calibration_line
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.evaluation.words import Words
from errdash.metrics import ranking, significance
from errdash.metrics.arrays import Array
from errdash.metrics.benefit import likelihood_ratio
from errdash.metrics.estimate import Estimate
from errdash.metrics.sampling import mean_loss
from errdash.metrics.significance import Difference
from errdash.options import DECISION_COSTS, Options
from errdash.policy import costs
from errdash.policy.fit import NO_CLASSES
from errdash.policy.policy import Decisions, Policy

ROWS_FOR_THREADS = 200_000
MOST_THREADS = 3


@dataclass(frozen=True, eq=False)
class Metric:
    key: str
    label: str
    explanation: str  # for Words.fill
    value: Callable[[ModelEvaluation], Estimate]
    # The best that guessing achieves, where the metric is defined.
    no_skill: Callable[[ModelEvaluation], float | None] = lambda _: None
    # The second view's value minus the first's, on the same rows.
    paired: Callable[[ModelEvaluation, ModelEvaluation], Difference] | None = None
    # Two models can be compared only where this is the same for both.
    footing: Callable[[ModelEvaluation], Hashable] = lambda _: None
    follows_decision: bool = True
    higher_is_better: bool = True
    is_percent: bool = False
    area: ranking.Area | None = None
    ideal: float | None = None  # where the best value is neither the highest nor the lowest
    needs_classes: bool = True

    @property
    def heading(self) -> str:
        return self.label if self.ideal is not None else f"{self.label} {'↑' if self.higher_is_better else '↓'}"

    def explain(self, words: Words) -> str:
        """Return what the metric means, and which values are good."""
        direction = "Higher is better." if self.higher_is_better else "Lower is better."
        best = direction if self.ideal is None else f"{self.ideal:g} is best."
        return f"{words.fill(self.explanation)} {best}"

    def applies(self, model: ModelEvaluation) -> bool:
        return model.has_classes or not self.needs_classes or self.key in WITHOUT_CLASSES

    def estimate(self, model: ModelEvaluation) -> Estimate:
        if not self.applies(model):
            return Estimate.undefined(f"{NO_CLASSES}.")
        return or_undefined(lambda: self.value(model))

    def estimate_by(self, model: ModelEvaluation, variant: Variant) -> Estimate:
        """Return an error area by another variant than the chosen one."""
        area = self.area
        assert area is not None
        return or_undefined(lambda: model.error_question(variant).area(area))


def compute_together(model: ModelEvaluation, metrics: Iterable[Metric]) -> None:
    """Have these results ready. They rest on separate sorts, and numpy lets several threads work at once."""
    if len(model.test_rows) >= ROWS_FOR_THREADS:
        with ThreadPoolExecutor(min(os.cpu_count() or 1, MOST_THREADS)) as pool:
            list(pool.map(lambda metric: metric.estimate(model), metrics))


def _prevalence(model: ModelEvaluation) -> float:
    return float(class_totals(model.test_rows)[model.positive] / class_totals(model.test_rows).sum())


RowParts = Callable[[Decisions, Array], tuple[Array, Array]]


def _rate(
    key: str,
    label: str,
    explanation: str,
    parts: RowParts,
    no_skill: Callable[[ModelEvaluation], float | None] = lambda _: None,
    of: str = "counts",
    higher_is_better: bool = True,
) -> Metric:
    """A ratio of two sums. `parts` gives each row's share of both, from whether it has the positive label."""
    return Metric(
        key,
        label,
        explanation,
        attrgetter(f"decisions.{of}.{key}"),
        no_skill=no_skill,
        paired=lambda first, second: _paired_rate(_flagging(first), _flagging(second), parts),
        footing=attrgetter("label"),
        higher_is_better=higher_is_better,
        is_percent=True,
    )


def _flagging(model: ModelEvaluation) -> Decisions:
    """The decision rule alone, so that its results outlast a change to the reject rule."""
    return Policy(model.label, decision=model.policy.decision).apply(model.test_rows)


@cached
def _paired_rate(first: Decisions, second: Decisions, parts: RowParts) -> Difference:
    before, after = (parts(decisions, decisions.class_question.event().view(np.int8)) for decisions in (first, second))
    return significance.compare_paired_ratios(before, after, first.dataset.sampling)


def _flagged(decisions: Decisions) -> Array:
    return decisions.flagged().view(np.int8)


def _not_passed(decisions: Decisions) -> Array:
    return (decisions.flagged() | decisions.in_band()).view(np.int8)


@cached
def changed_counts(baseline: Dataset, dataset: Dataset) -> tuple[float, float]:
    """Of paired models: how many rows the second fixes, and how many it breaks."""
    fixed, broken = error_mask(baseline) & ~error_mask(dataset), ~error_mask(baseline) & error_mask(dataset)
    return baseline.sampling.total(fixed), baseline.sampling.total(broken)


@cached
def _paired_accuracy(baseline: Dataset, dataset: Dataset) -> Difference:
    sampling = baseline.sampling
    if sampling.is_simple:
        fixed, broken = changed_counts(baseline, dataset)
        return significance.mcnemar(int(fixed), int(broken), baseline.row_count)
    return significance.compare_paired_means(
        error_mask(dataset).view(np.int8), error_mask(baseline).view(np.int8), sampling
    )


def _judged_classes(model: ModelEvaluation) -> Hashable:
    """One score among many classes judges only its own against the rest, which is an easier task."""
    return len(model.decisions.classes) < len(model.test_rows.classes)


def _macro(rate: str, label: str) -> Metric:
    return Metric(
        f"macro_{rate}",
        f"Macro {label}",
        f"The mean of the classes' {label}, so that rare classes count fully.",
        lambda model: model.decisions.matrix.macro(rate),
        paired=lambda first, second: _paired_macro(_flagging(first), _flagging(second), rate),
        footing=_judged_classes,
        is_percent=True,
    )


@cached
def _paired_macro(first: Decisions, second: Decisions, rate: str) -> Difference:
    def influences(decisions: Decisions) -> Array:
        rows = decisions.decided_rows
        return decisions.matrix.macro_influences(rate, rows.truth, scores.predicted(rows.output))

    return significance.compare_paired_means(influences(first), influences(second), first.dataset.sampling)


def _row_costs(decisions: Decisions, prices: Options) -> Array:
    return costs.of_each_row(decisions.class_question, decisions.policy.decision, prices)


@cached
def _mean_cost(decisions: Decisions, prices: Options) -> Estimate:
    return mean_loss(_row_costs(decisions, prices), decisions.dataset.sampling)


@cached
def _paired_cost(first: Decisions, second: Decisions, prices: Options) -> Difference:
    return significance.compare_paired_means(
        _row_costs(first, prices), _row_costs(second, prices), first.dataset.sampling
    )


def _prices(model: ModelEvaluation) -> Options:
    return model.options.only(*DECISION_COSTS)


def _area(key: str, label: str, explanation: str, area: ranking.Area, of: str = "errors") -> Metric:
    def question(model: ModelEvaluation) -> Question:
        return model.class_question if of == "classes" else model.error_question()

    return Metric(
        key,
        label,
        explanation,
        lambda model: question(model).area(area),
        lambda model: question(model).no_skill(area),
        lambda first, second: question(first).against(question(second), area),
        # An area from hard labels is no match for one from scores.
        (lambda model: (model.label, model.class_question.has_score)) if of == "classes" else _judged_classes,
        follows_decision=of == "errors",
        higher_is_better=area.higher_is_better,
        area=area,
    )


def _ece(key: str, label: str, explanation: str, code: Callable[[ModelEvaluation], int | None]) -> Metric:
    def value(model: ModelEvaluation) -> Estimate:
        return calibration.ece(model.test_rows, code(model), model.options.bins)

    return Metric(key, label, explanation, value, follows_decision=False, higher_is_better=False)


RowLosses = Callable[[ClassQuestion], Array]


def _loss(
    key: str,
    label: str,
    explanation: str,
    losses: RowLosses,
    no_skill: Callable[[ModelEvaluation], float],
    ceiling: Callable[[ModelEvaluation], float],
) -> Metric:
    return Metric(
        key,
        label,
        explanation,
        lambda model: _mean_loss(model.class_question, losses, ceiling(model)),
        no_skill=no_skill,
        paired=lambda first, second: _paired_loss(first.class_question, second.class_question, losses),
        footing=ceiling,
        follows_decision=False,
        higher_is_better=False,
    )


@cached
def _mean_loss(question: ClassQuestion, losses: RowLosses, ceiling: float) -> Estimate:
    return mean_loss(losses(question), question.dataset.sampling, ceiling)


@cached
def _paired_loss(first: ClassQuestion, second: ClassQuestion, losses: RowLosses) -> Difference:
    return significance.compare_paired_means(losses(first), losses(second), first.dataset.sampling)


def _brier_losses(question: ClassQuestion) -> Array:
    return scores.brier_losses(question.dataset.output, question.dataset.truth, question.code, question.probability)


def _class_shares(model: ModelEvaluation) -> Array:
    rows = class_totals(model.test_rows)
    return rows[rows > 0] / rows.sum()


def _brier_range(model: ModelEvaluation) -> float:
    """With two classes the Brier score is on half the scale."""
    return 1 if len(model.test_rows.classes) == 2 else 2


# fmt: off
RATES = (
    _rate("precision", "Precision", "Of the {rows} flagged as the positive label, the share that truly have it.",
          lambda rule, positive: (_flagged(rule) * positive, _flagged(rule)), _prevalence),
    _rate("recall", "Recall", "Of the {rows} that truly have the positive label, the share that were flagged.",
          lambda rule, positive: (_flagged(rule) * positive, positive)),
    _rate("f1", "F1", "The harmonic mean of precision and recall.",
          lambda rule, positive: (2 * _flagged(rule) * positive, _flagged(rule) + positive),
          lambda model: 2 * _prevalence(model) / (1 + _prevalence(model))),
    _rate("specificity", "Specificity", "Of the {rows} without the positive label, the share that were left alone.",
          lambda rule, positive: ((1 - _flagged(rule)) * (1 - positive), 1 - positive)),
)
FURTHER = (
    _rate("npv", "NPV", "Negative predictive value: of the {rows} left alone, the share truly without the label.",
          lambda rule, positive: ((1 - _flagged(rule)) * (1 - positive), 1 - _flagged(rule)),
          lambda model: 1 - _prevalence(model)),
    Metric("lr_positive", "LR+", "Positive likelihood ratio: the factor by which a flag changes the label's odds.",
           lambda model: likelihood_ratio(model.decisions.counts, flagged=True), lambda _: 1.0),
    Metric("lr_negative", "LR−", "Negative likelihood ratio: the factor by which no flag changes the label's odds.",
           lambda model: likelihood_ratio(model.decisions.counts, flagged=False), lambda _: 1.0, higher_is_better=False),
    Metric("ks", "KS", "Kolmogorov-Smirnov: the largest recall minus false positive rate, over all thresholds.",
           lambda model: Estimate(benefit.separation(model.class_question).ks), lambda _: 0.0, follows_decision=False),
    Metric("net_benefit", "Net benefit", "Positives found per {row}, less false alarms weighed by the threshold's odds.",
           benefit.net_benefit, benefit.best_default),
)
BAND_RATES = (
    _rate("review_share", "Sent to review", "The share of all {rows} that lie within the band.",
          lambda rule, positive: (_not_passed(rule) - _flagged(rule), np.ones_like(positive)),
          of="zones", higher_is_better=False),
    _rate("caught", "Flagged or reviewed", "The share of the positive label's {rows} that do not pass.",
          lambda rule, positive: (_not_passed(rule) * positive, positive), of="zones"),
)
SUMMARIES = (
    Metric("accuracy", "Accuracy", "The share of predictions that are right.", attrgetter("decisions.matrix.accuracy"),
           lambda model: model.decisions.matrix.support.max() / model.decisions.matrix.total if model.has_classes else None,
           lambda first, second: _paired_accuracy(first.decisions.decided_rows, second.decisions.decided_rows),
           _judged_classes, is_percent=True),
    Metric("balanced_accuracy", "Balanced accuracy", "The mean of the classes' recalls, so rare classes count fully.",
           attrgetter("decisions.matrix.balanced_accuracy"), lambda model: 1 / (model.decisions.matrix.support > 0).sum(), is_percent=True),
    Metric("mcc", "MCC", "Matthews' correlation between predicted and true labels, from −1 to 1.",
           attrgetter("decisions.matrix.mcc"), lambda _: 0.0),
)
COST = Metric("cost", "Cost a row", "The cost of the false alarms and the misses, spread over all {rows}.",
              lambda model: _mean_cost(_flagging(model), _prices(model)),
              paired=lambda first, second: _paired_cost(_flagging(first), _flagging(second), _prices(first)),
              footing=attrgetter("label"), higher_is_better=False)
MACRO_RATES = (_macro("precision", "precision"), _macro("recall", "recall"), _macro("f1", "F1"))
CLASS_AREAS = (
    _area("roc_auc", "ROC-AUC", "The chance that a positive {row} scores higher than another {row}.",
          ranking.ROC_AUC, "classes"),
    _area("average_precision", "Average precision", "Precision, averaged over all levels of recall.",
          ranking.AVERAGE_PRECISION, "classes"),
)
ERROR_AREAS = (
    _area("arc_auc_above_baseline", "Mean gain",
          "The area of the accuracy-rejection curve above base accuracy: the mean accuracy gained by rejecting.",
          ranking.ARC_AREA),
    _area("roc_auc_wrong", "Error ROC-AUC", "The chance that an error looks more wrong than a right answer does.",
          ranking.ROC_AUC),
    _area("pr_auc_wrong", "Error PR-AUC", "The share of errors among the {rows} flagged, averaged over recall.",
          ranking.AVERAGE_PRECISION),
    _area("aurc", "AURC", "The error rate of the accepted {rows}, averaged over all coverages.", ranking.AURC),
    _area("excess_aurc", "Excess AURC", "AURC beyond that of a score which ranks every error last.",
          ranking.EXCESS_AURC),
    _area("augrc", "AUGRC", "Accepted errors as a share of all {rows}, averaged over all coverages.", ranking.AUGRC),
)
LOSSES = (
    _loss("brier", "Brier score", "The mean squared distance between the probabilities and the truth.",
          _brier_losses,
          lambda model: float(1 - _class_shares(model) @ _class_shares(model)) * _brier_range(model) / 2, _brier_range),
    _loss("log_loss", "Log loss", "The mean of −ln(probability of the true class). Confident errors cost most.",
          lambda question: scores.log_losses(question.dataset.output, question.dataset.truth),
          lambda model: float(-_class_shares(model) @ np.log(_class_shares(model))), lambda _: np.inf),
)
CALIBRATION = (
    _ece("ece", "ECE", "Expected calibration error: the mean gap between confidence and being right.", lambda _: None),
    _ece("ece_positive", "ECE, positive label", "The mean gap between the label's probability and its frequency.",
         attrgetter("positive")),
    *LOSSES,
)
CALIBRATION_LINE = (
    Metric("slope", "Slope", "Of the outcome on the stated log-odds. Below 1, the probabilities are too extreme.",
           lambda model: calibration_line.coefficient(model.class_question, True), follows_decision=False, ideal=1),
    Metric("intercept", "Intercept", "The log-odds to add, at a slope of 1. Below 0, the probabilities are too high.",
           lambda model: calibration_line.coefficient(model.class_question, False), follows_decision=False, ideal=0),
    Metric("observed_expected", "Observed / expected", "The positive {rows} over the sum of the probabilities.",
           lambda model: calibration_line.observed_expected(model.class_question), follows_decision=False, ideal=1),
)
# fmt: on

METRICS = {
    metric.key: metric
    for metric in (*SUMMARIES, *RATES, *BAND_RATES, COST, *MACRO_RATES, *CLASS_AREAS, *ERROR_AREAS, *CALIBRATION)
} | {metric.key: metric for metric in (*FURTHER, *CALIBRATION_LINE)}
HEADLINE = METRICS["arc_auc_above_baseline"]
WITHOUT_CLASSES = frozenset({"accuracy", "ece", *(metric.key for metric in (*ERROR_AREAS, *LOSSES))})
