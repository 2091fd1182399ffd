"""The metrics. Each row computes its own value, its no-skill value and its paired test."""

import os
from collections.abc import Callable, Hashable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from operator import attrgetter

import numpy as np

from errdash.evaluation import benefit, calibration, calibration_line, costs
from errdash.evaluation.model import Model, memoized, or_undefined, row_count, support, wrong
from errdash.evaluation.questions import Question
from errdash.evaluation.view import NO_CLASSES, View
from errdash.metrics import ranking, significance
from errdash.metrics.arrays import Array
from errdash.metrics.benefit import likelihood_ratio
from errdash.metrics.estimate import Estimate
from errdash.metrics.sampling import mean_loss
from errdash.metrics.significance import Difference
from errdash.predictions import scores

ROWS_FOR_THREADS = 200_000
MOST_THREADS = 3


@dataclass(frozen=True, eq=False)
class Metric:
    key: str
    label: str
    explanation: str
    value: Callable[[View], Estimate]
    # The best that guessing achieves, where the metric is defined.
    no_skill: Callable[[View], float | None] = lambda _: None
    # The second view's value minus the first's, on the same rows.
    paired: Callable[[View, View], Difference] | None = None
    # Two models can be compared only where this is the same for both.
    footing: Callable[[View], Hashable] = lambda _: None
    follows_decision: bool = True
    higher_is_better: bool = True
    is_percent: bool = False
    area: ranking.Area | None = None
    ideal: float | None = None  # where the best value is neither the highest nor the lowest
    needs_classes: bool = True

    @property
    def heading(self) -> str:
        return self.label if self.ideal is not None else f"{self.label} {'↑' if self.higher_is_better else '↓'}"

    @property
    def help(self) -> str:
        if self.ideal is not None:
            return f"{self.explanation} {self.ideal:g} is best."
        return f"{self.explanation} {'Higher' if self.higher_is_better else 'Lower'} is better."

    def applies(self, view: View) -> bool:
        return view.has_classes or not self.needs_classes or self.key in WITHOUT_CLASSES

    def estimate(self, view: View) -> Estimate:
        if not self.applies(view):
            return Estimate.undefined(f"{NO_CLASSES}.")
        return or_undefined(lambda: self.value(view))


def compute_together(view: View, metrics: Iterable[Metric]) -> None:
    """Have these results ready. They rest on separate sorts, and numpy lets several threads work at once."""
    if len(view.own.predictions) >= ROWS_FOR_THREADS:
        with ThreadPoolExecutor(min(os.cpu_count() or 1, MOST_THREADS)) as pool:
            list(pool.map(lambda metric: metric.estimate(view), metrics))


def _prevalence(view: View) -> float:
    return float(support(view.own)[view.positive] / support(view.own).sum())


def _rate(
    key: str,
    label: str,
    explanation: str,
    parts: Callable[[View, Array], tuple[Array, Array]],
    no_skill: Callable[[View], float | None] = lambda _: None,
    of: str = "counts",
    higher_is_better: bool = True,
) -> Metric:
    """A ratio of two sums. `parts` gives each row's share of both, from whether it has the positive label."""

    def paired(first: View, second: View) -> Difference:
        def test() -> Difference:
            one, two = (parts(view, view.classes.event().view(np.int8)) for view in (first, second))
            return significance.compare_paired_ratios(one, two, first.own.predictions.sampling)

        return first.own.memo.get((key, first.classes.scope, first.rule, second.classes.scope, second.rule), test)

    value = attrgetter(f"{of}.{key}")
    return Metric(key, label, explanation, value, no_skill, paired, attrgetter("label"), True, higher_is_better, True)


def _flagged(view: View) -> Array:
    return view.flagged().view(np.int8)


def _not_passed(view: View) -> Array:
    assert view.rule is not None
    return (~view.rule.passes(view.classes.ranked())).view(np.int8)


@memoized
def changed_counts(baseline: Model, model: Model) -> tuple[float, float]:
    """Of paired models: how many rows the second fixes, and how many it breaks."""
    fixed, broken = wrong(baseline) & ~wrong(model), ~wrong(baseline) & wrong(model)
    return baseline.predictions.sampling.total(fixed), baseline.predictions.sampling.total(broken)


@memoized
def _paired_accuracy(baseline: Model, model: Model) -> Difference:
    sampling = baseline.predictions.sampling
    if sampling.is_simple:
        fixed, broken = changed_counts(baseline, model)
        return significance.mcnemar(int(fixed), int(broken), row_count(baseline))
    return significance.compare_paired_means(wrong(model).view(np.int8), wrong(baseline).view(np.int8), sampling)


def _judged_classes(view: View) -> Hashable:
    """One score among many classes judges only its own against the rest, which is an easier task."""
    return len(view.judged_classes) < len(view.own.predictions.classes)


def _macro(rate: str, label: str) -> Metric:
    return Metric(
        f"macro_{rate}",
        f"Macro {label}",
        f"The mean of the classes' {label}, so that rare classes count fully.",
        lambda view: view.matrix.macro(rate),
        paired=lambda first, second: first.own.memo.get(
            (rate, first.model.scope, second.model.scope), lambda: _paired_macro(rate, first, second)
        ),
        footing=_judged_classes,
        is_percent=True,
    )


def _paired_macro(rate: str, first: View, second: View) -> Difference:
    one, two = (
        view.matrix.macro_influences(rate, view.model.predictions.truth, scores.predicted(view.model.predictions))
        for view in (first, second)
    )
    return significance.compare_paired_means(one, two, first.own.predictions.sampling)


def _cost_key(view: View) -> Hashable:
    return "cost", view.classes.scope, view.rule, view.options.fp_cost, view.options.fn_cost


def _row_costs(view: View) -> Array:
    return costs.of_each_row(view.classes, view.rule, view.options)


def _mean_cost(view: View) -> Estimate:
    return view.own.memo.get(_cost_key(view), lambda: mean_loss(_row_costs(view), view.own.predictions.sampling))


def _paired_cost(first: View, second: View) -> Difference:
    return first.own.memo.get(
        (_cost_key(first), _cost_key(second)),
        lambda: significance.compare_paired_means(
            _row_costs(first), _row_costs(second), first.own.predictions.sampling
        ),
    )


def _area(key: str, label: str, explanation: str, area: ranking.Area, of: str = "compared_errors") -> Metric:
    question: Callable[[View], Question] = attrgetter(of)
    return Metric(
        key,
        label,
        explanation,
        lambda view: question(view).area(area),
        lambda view: question(view).no_skill(area),
        lambda first, second: question(first).against(question(second), area),
        # An area from hard labels is no match for one from scores.
        (lambda view: (view.label, view.classes.has_score)) if of == "classes" else _judged_classes,
        follows_decision=of == "compared_errors",
        higher_is_better=area.higher_is_better,
        area=area,
    )


def _ece(key: str, label: str, explanation: str, code: Callable[[View], int | None]) -> Metric:
    def value(view: View) -> Estimate:
        return calibration.ece(view.own, code(view), view.options.bins)

    return Metric(key, label, explanation, value, follows_decision=False, higher_is_better=False)


def _loss(
    key: str,
    label: str,
    explanation: str,
    losses: Callable[[View], Array],
    no_skill: Callable[[View], float],
    ceiling: Callable[[View], float],
) -> Metric:
    def value(view: View) -> Estimate:
        sampling = view.own.predictions.sampling
        return view.own.memo.get((key, view.classes.scope), lambda: mean_loss(losses(view), sampling, ceiling(view)))

    def paired(first: View, second: View) -> Difference:
        return first.own.memo.get(
            (key, first.classes.scope, second.classes.scope),
            lambda: significance.compare_paired_means(losses(first), losses(second), first.own.predictions.sampling),
        )

    return Metric(key, label, explanation, value, no_skill, paired, ceiling, False, higher_is_better=False)


def _class_shares(view: View) -> Array:
    rows = support(view.own)
    return rows[rows > 0] / rows.sum()


def _brier_range(view: View) -> float:
    """With two classes the Brier score is on half the scale."""
    return 1 if len(view.own.predictions.classes) == 2 else 2


# fmt: off
RATES = (
    _rate("precision", "Precision", "Of the rows flagged as the positive label, the share that truly have it.",
          lambda view, positive: (_flagged(view) * positive, _flagged(view)), _prevalence),
    _rate("recall", "Recall", "Of the rows that truly have the positive label, the share that were flagged.",
          lambda view, positive: (_flagged(view) * positive, positive)),
    _rate("f1", "F1", "The harmonic mean of precision and recall.",
          lambda view, positive: (2 * _flagged(view) * positive, _flagged(view) + positive),
          lambda view: 2 * _prevalence(view) / (1 + _prevalence(view))),
    _rate("specificity", "Specificity", "Of the rows without the positive label, the share that were left alone.",
          lambda view, positive: ((1 - _flagged(view)) * (1 - positive), 1 - positive)),
)
FURTHER = (
    _rate("npv", "NPV", "Negative predictive value: of the rows left alone, the share truly without the label.",
          lambda view, positive: ((1 - _flagged(view)) * (1 - positive), 1 - _flagged(view)),
          lambda view: 1 - _prevalence(view)),
    Metric("lr_positive", "LR+", "Positive likelihood ratio: the factor by which a flag changes the label's odds.",
           lambda view: likelihood_ratio(view.counts, flagged=True), lambda _: 1.0),
    Metric("lr_negative", "LR−", "Negative likelihood ratio: the factor by which no flag changes the label's odds.",
           lambda view: likelihood_ratio(view.counts, flagged=False), lambda _: 1.0, higher_is_better=False),
    Metric("ks", "KS", "Kolmogorov-Smirnov: the largest recall minus false positive rate, over all thresholds.",
           lambda view: Estimate(benefit.separation(view.classes).ks), lambda _: 0.0, follows_decision=False),
    Metric("net_benefit", "Net benefit", "Positives found a row, less false alarms weighed by the threshold's odds.",
           benefit.net_benefit, benefit.best_default),
)
BAND_RATES = (
    _rate("review_share", "Sent to review", "The share of all rows that lie within the band.",
          lambda view, positive: (_not_passed(view) - _flagged(view), np.ones_like(positive)),
          of="zones", higher_is_better=False),
    _rate("caught", "Flagged or reviewed", "The share of the positive label's rows that do not pass.",
          lambda view, positive: (_not_passed(view) * positive, positive), of="zones"),
)
SUMMARIES = (
    Metric("accuracy", "Accuracy", "The share of predictions that are right.", attrgetter("matrix.accuracy"),
           lambda view: view.matrix.support.max() / view.matrix.total if view.has_classes else None,
           lambda first, second: _paired_accuracy(first.model, second.model),
           _judged_classes, is_percent=True),
    Metric("balanced_accuracy", "Balanced accuracy", "The mean of the classes' recalls, so rare classes count fully.",
           attrgetter("matrix.balanced_accuracy"), lambda view: 1 / (view.matrix.support > 0).sum(), is_percent=True),
    Metric("mcc", "MCC", "Matthews' correlation between predicted and true labels, from −1 to 1.",
           attrgetter("matrix.mcc"), lambda _: 0.0),
)
COST = Metric("cost", "Cost a row", "The cost of the false alarms and the misses, spread over all rows.", _mean_cost,
              paired=_paired_cost, footing=attrgetter("label"), higher_is_better=False)
MACRO_RATES = (_macro("precision", "precision"), _macro("recall", "recall"), _macro("f1", "F1"))
CLASS_AREAS = (
    _area("roc_auc", "ROC-AUC", "The chance that a positive row scores higher than another row.",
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
    _area("pr_auc_wrong", "Error PR-AUC", "The share of errors among the rows flagged, averaged over recall.",
          ranking.AVERAGE_PRECISION),
    _area("aurc", "AURC", "The error rate of the accepted rows, averaged over all coverages.", ranking.AURC),
    _area("excess_aurc", "Excess AURC", "AURC beyond that of a score which ranks every error last.",
          ranking.EXCESS_AURC),
    _area("augrc", "AUGRC", "Accepted errors as a share of all rows, averaged over all coverages.", ranking.AUGRC),
)
LOSSES = (
    _loss("brier", "Brier score", "The mean squared distance between the probabilities and the truth.",
          lambda view: scores.brier_losses(view.own.predictions, view.positive, view.classes.probability),
          lambda view: float(1 - _class_shares(view) @ _class_shares(view)) * _brier_range(view) / 2, _brier_range),
    _loss("log_loss", "Log loss", "The mean of −ln(probability of the true class). Confident errors cost most.",
          lambda view: scores.log_losses(view.own.predictions),
          lambda view: float(-_class_shares(view) @ np.log(_class_shares(view))), lambda _: np.inf),
)
CALIBRATION = (
    _ece("ece", "ECE", "Expected calibration error: the mean gap between confidence and being right.", lambda _: None),
    _ece("ece_positive", "ECE, positive label", "The mean gap between the label's probability and its frequency.",
         attrgetter("positive")),
    *LOSSES,
)
CALIBRATION_LINE = (
    Metric("slope", "Slope", "Of the outcome on the stated log-odds. Below 1, the probabilities are too extreme.",
           lambda view: calibration_line.coefficient(view.classes, True), follows_decision=False, ideal=1),
    Metric("intercept", "Intercept", "The log-odds to add, at a slope of 1. Below 0, the probabilities are too high.",
           lambda view: calibration_line.coefficient(view.classes, False), follows_decision=False, ideal=0),
    Metric("observed_expected", "Observed / expected", "The positive rows over the sum of the probabilities.",
           lambda view: calibration_line.observed_expected(view.classes), follows_decision=False, ideal=1),
)
# fmt: on

METRICS = {
    metric.key: metric
    for metric in (*SUMMARIES, *RATES, *BAND_RATES, COST, *MACRO_RATES, *CLASS_AREAS, *ERROR_AREAS, *CALIBRATION)
} | {metric.key: metric for metric in (*FURTHER, *CALIBRATION_LINE)}
HEADLINE = METRICS["arc_auc_above_baseline"]
WITHOUT_CLASSES = frozenset({"accuracy", "ece", *(metric.key for metric in (*ERROR_AREAS, *LOSSES))})
