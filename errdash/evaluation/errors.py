"""The error question: which scoring variant knows when the model is wrong?"""

from dataclasses import dataclass
from typing import Literal

from errdash.evaluation.catalog import Metric
from errdash.evaluation.model import Model, or_undefined, remembered, wrong
from errdash.metrics import curves, ranking, significance
from errdash.metrics.estimate import Estimate
from errdash.metrics.significance import Difference, Placed
from errdash.metrics.sweep import Sweep
from errdash.problems import Unavailable
from errdash.scores import Scale, Score
from errdash.variants import Variant

HEAVY_TIE = 0.1

Verdict = Literal["better", "worse", "too close to call"]


@remembered
def score(model: Model, variant: Variant) -> Score:
    return variant.compute(model.predictions)


@remembered
def scale(model: Model, variant: Variant) -> Scale:
    return score(model, variant).scale


@remembered
def sweep(model: Model, variant: Variant) -> Sweep:
    return Sweep.of(score(model, variant).values, wrong(model), model.predictions.counts)


def two_sided_sweep(model: Model, variant: Variant) -> Sweep:
    found = sweep(model, variant)
    if not found.has_both:
        which = "wrong" if found.total_events else "right"
        raise Unavailable(f"Every prediction is {which}. Ranking errors needs both right and wrong rows.")
    return found


@remembered
def area(model: Model, variant: Variant, metric: Metric) -> Estimate:
    kind = metric.area
    assert kind is not None
    find = two_sided_sweep if kind.needs_both else sweep
    return or_undefined(lambda: ranking.estimate(kind, find(model, variant).runs))


def no_skill(model: Model, variant: Variant, metric: Metric) -> float:
    """The metric of a score that is the same on every row."""
    assert metric.area is not None
    return metric.area.value(sweep(model, variant).runs.all_tied())


@remembered
def roc(model: Model, variant: Variant, points: int) -> curves.Curve:
    return curves.roc(two_sided_sweep(model, variant), points)


@remembered
def precision_recall(model: Model, variant: Variant, points: int) -> curves.Curve:
    return curves.precision_recall(two_sided_sweep(model, variant), points)


@remembered
def risk(model: Model, variant: Variant, points: int) -> curves.RiskCurve:
    return curves.risk_curve(sweep(model, variant), points)


@remembered
def heavy_tie(model: Model, variant: Variant) -> tuple[float, float] | None:
    """The value, as shown, that a large share of the rows have in common, and that share."""
    found = sweep(model, variant)
    value, rows = found.largest_tie()
    if rows < max(HEAVY_TIE * found.total, 3):
        return None
    return float(scale(model, variant).show(found.all.values.dtype.type(value))), rows / found.total


@remembered
def placed(model: Model, variant: Variant) -> Placed:
    found = two_sided_sweep(model, variant)
    return Placed(found.runs, found.run_of_each(score(model, variant).values), wrong(model))


def verdict(metric: Metric, difference: Difference, p_adjusted: float) -> Verdict:
    if p_adjusted >= significance.LEVEL or not difference.estimate.value:
        return "too close to call"
    return "better" if (difference.estimate.value > 0) == metric.higher_is_better else "worse"


@dataclass(frozen=True)
class Standing:
    """A variant against the baseline on one metric. The baseline's own standing has no difference."""

    variant: Variant
    estimate: Estimate
    difference: Difference | None = None
    p_adjusted: float | None = None
    verdict: Verdict | None = None


@remembered
def against(model: Model, baseline: Variant, variant: Variant, metric: Metric) -> Difference:
    assert metric.area is not None
    counts = model.predictions.counts
    return significance.paired_areas(metric.area, placed(model, baseline), placed(model, variant), counts)


def leaderboard(model: Model, metric: Metric, baseline: Variant | None = None) -> list[Standing]:
    """Every variant, best first, each tested against the baseline with Holm's correction."""
    baseline = baseline or model.variants[0]
    if not sweep(model, baseline).has_both:
        return [Standing(variant, area(model, variant, metric)) for variant in model.variants]
    rivals = [variant for variant in model.variants if variant != baseline]
    differences = [against(model, baseline, variant, metric) for variant in rivals]
    adjusted = significance.holm([difference.p for difference in differences])
    standings = [Standing(baseline, area(model, baseline, metric))] + [
        Standing(variant, area(model, variant, metric), difference, p, verdict(metric, difference, p))
        for variant, difference, p in zip(rivals, differences, adjusted, strict=True)
    ]
    return sorted(standings, key=lambda one: (one.estimate.value or 0) * (-1 if metric.higher_is_better else 1))
