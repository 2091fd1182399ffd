"""Is one model really better than another?"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from errdash import scores
from errdash.evaluation import calibration, classes, errors, results
from errdash.evaluation.catalog import CLASS_AREAS, ERROR_AREAS, METRICS, Metric
from errdash.evaluation.model import Model, remembered, row_count, wrong
from errdash.evaluation.pairing import Pairing, aligned, pairing
from errdash.evaluation.settings import View
from errdash.metrics import significance
from errdash.metrics.arrays import Array, count_true
from errdash.metrics.estimate import Estimate
from errdash.metrics.significance import Difference, Placed

RATES = tuple(METRICS[key] for key in ("precision", "recall", "f1"))
LOSSES = (METRICS["brier"], METRICS["log_loss"])
COMPARED = (METRICS["accuracy"], *RATES, *CLASS_AREAS, *LOSSES, *ERROR_AREAS)
# A worse model has more errors to catch, and scores higher on these. Between models, higher is not better.
GROW_WITH_ERRORS = ("arc_auc_above_baseline", "pr_auc_wrong")


@dataclass(frozen=True)
class Contrast:
    metric: Metric
    baseline: Estimate
    model: Estimate
    difference: Difference
    p_adjusted: float
    verdict: str


@dataclass(frozen=True, eq=False)
class Comparison:
    """Paired views are on their shared rows."""

    baseline: View
    model: View
    pairing: Pairing
    contrasts: list[Contrast]

    @property
    def has_changes(self) -> bool:
        """Whether it makes sense to ask which rows one model fixes and the other breaks."""
        views = (self.baseline, self.model)
        return self.pairing.paired and all(view.model.predictions.predicted is not None for view in views)


def compare(baseline: View, others: Sequence[View]) -> list[Comparison]:
    """Each model against the baseline. On each metric, Holm's correction runs over the models."""
    pairings = [pairing(baseline.model, other.model) for other in others]
    comparisons = [Comparison(*aligned(baseline, v), found, []) for v, found in zip(others, pairings, strict=True)]
    for metric in COMPARED:
        tested = [(one, found) for one in comparisons if (found := _measure(one, metric)) is not None]
        adjusted = significance.holm([difference.p for _, (_, _, difference) in tested])
        for (one, (before, after, difference)), p in zip(tested, adjusted, strict=True):
            one.contrasts.append(Contrast(metric, before, after, difference, p, _verdict(metric, difference, p)))
    return comparisons


def _verdict(metric: Metric, difference: Difference, p_adjusted: float) -> str:
    verdict = errors.verdict(metric, difference, p_adjusted)
    if metric.key in GROW_WITH_ERRORS:
        return {"better": "higher", "worse": "lower"}.get(verdict, verdict)
    return verdict


def _comparable(first: View, second: View, metric: Metric) -> bool:
    if metric in (*RATES, *CLASS_AREAS) and first.label != second.label:
        return False
    if metric in CLASS_AREAS:  # an area from hard labels is no match for one from scores
        return classes.has_score(first) == classes.has_score(second)
    if metric.key == "brier":  # with two classes it is on half the scale
        return (len(first.model.predictions.classes) == 2) == (len(second.model.predictions.classes) == 2)
    return True


def _measure(one: Comparison, metric: Metric) -> tuple[Estimate, Estimate, Difference] | None:
    first, second = one.baseline, one.model
    before, after = results.estimate(first, metric), results.estimate(second, metric)
    if before.value is None or after.value is None or not _comparable(first, second, metric):
        return None
    if not one.pairing.paired:
        return before, after, significance.unpaired(before, after)
    if metric in ERROR_AREAS and not all(errors.sweep(view.model, view.variant).has_both for view in (first, second)):
        return None
    depends_on = [_inputs(view, metric) for view in (first, second)]
    key = (first.model.scope, second.model.scope, metric.key, *depends_on)
    return before, after, first.model.memo.get(key, lambda: _paired(first, second, metric))


def _inputs(view: View, metric: Metric) -> tuple[object, ...]:
    if metric in ERROR_AREAS:
        return view.variant.key, view.variant.origin
    return view.positive, classes.decision(view).threshold if metric in RATES else None


def _paired(first: View, second: View, metric: Metric) -> Difference:
    counts = first.model.predictions.counts
    if metric.key == "accuracy":
        return significance.mcnemar(*changed_counts(first.model, second.model), row_count(first.model))
    if metric in RATES:
        return significance.paired_ratios(_ratio(first, metric), _ratio(second, metric), counts)
    if metric in LOSSES:
        return significance.paired_means(
            calibration.losses(first, metric.key), calibration.losses(second, metric.key), counts
        )
    assert metric.area is not None
    if metric in CLASS_AREAS:
        one, two = (_placed(view.model, view.positive) for view in (first, second))
    else:
        one, two = (errors.placed(view.model, view.variant) for view in (first, second))
    return significance.paired_areas(metric.area, one, two, counts)


def _ratio(view: View, metric: Metric) -> tuple[Array, Array]:
    flagged = classes.flagged(view.model, view.positive, classes.decision(view).threshold).astype(np.int8)
    positive = (view.model.predictions.truth == view.positive).astype(np.int8)
    if metric.key == "f1":
        return 2 * flagged * positive, flagged + positive
    return flagged * positive, flagged if metric.key == "precision" else positive


@remembered
def _placed(model: Model, code: int) -> Placed:
    found = classes.sweep(model, code)
    scored = scores.has_class_score(model.predictions, code)
    values = classes.score(model, code).values if scored else classes.flagged(model, code, None).astype(float)
    return Placed(found.runs, found.run_of_each(values), model.predictions.truth == code)


def changed_rows(baseline: Model, model: Model) -> tuple[Array, Array]:
    """Of paired models: the rows that the second fixes, and those that it breaks."""
    return wrong(baseline) & ~wrong(model), ~wrong(baseline) & wrong(model)


@remembered
def changed_counts(baseline: Model, model: Model) -> tuple[int, int]:
    fixed, broken = changed_rows(baseline, model)
    return count_true(fixed, baseline.predictions.counts), count_true(broken, baseline.predictions.counts)
