"""Whether label sets still hold the truth as often as they should, overall and in each class.

The target holds on average over calibration samples. Under one sample of n rows, the true coverage is a draw from about
Beta((n + 1) target, (n + 1)(1 - target)), and the covered new rows are beta-binomial (Vovk 2012).
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import betaincinv

from errdash.data.dataset import Dataset
from errdash.metrics.arrays import Array
from errdash.metrics.estimate import Estimate, Z
from errdash.policy.label_sets import LabelSets
from errdash.policy.promise import Verdict

RISK = 0.025  # of a false "broken" overall, and as much again for all the classes together


@dataclass(frozen=True)
class JudgedCoverage:
    labels: tuple[str, ...]  # the classes that share a threshold; none for all rows
    rows: int  # with a label
    observed: Estimate
    floor: float  # the lowest coverage that the calibration sample's chance explains
    verdict: Verdict


def assign_pools(sets: LabelSets, classes: tuple[str, ...]) -> Array:
    """Return for each of these classes the place in `sets.classes` of the first with its threshold, or else -1."""
    places = {label: place for place, label in enumerate(sets.classes)}
    if sets.shared:
        places |= dict.fromkeys(sets.shared, places[sets.shared[0]])
    return np.array([places.get(label, -1) for label in classes])


def count_calibration_rows(rows: Dataset, sets: LabelSets | None) -> tuple[float, ...]:
    """Return, for each of the sets' classes, the equal and independent rows that would set its threshold as surely."""
    if sets is None:
        return ()
    pools = assign_pools(sets, rows.classes)[rows.truth] + 1
    shares = rows.sampling.shares(sets.covers(rows), pools, len(sets.classes) + 1)[1:]
    return tuple(round(max(_find_effective_size(shares[pool]), 1), 1) for pool in assign_pools(sets, sets.classes))


def judge_coverage(
    labels: tuple[str, ...], rows: int, observed: Estimate, target: float, calibration_rows: float, risk: float
) -> JudgedCoverage:
    """Broken where the chance of so few covered rows is below `risk`; held where it is surely above the floor."""
    from scipy.stats import betabinom  # slow to import

    shape = (calibration_rows + 1) * target, (calibration_rows + 1) * (1 - target)
    floor = min(float(betaincinv(*shape, RISK)), target)
    verdict: Verdict = "too few rows to tell"
    if observed.value is not None and observed.low is not None:
        size = round(_find_effective_size(observed))
        if observed.low >= floor:
            verdict = "held"
        elif size and betabinom.cdf(round(observed.value * size), size, *shape) < risk:
            verdict = "broken"
    return JudgedCoverage(labels, rows, observed, floor, verdict)


def _find_effective_size(share: Estimate) -> float:
    """Return the number of equal, independent rows whose Wilson interval would reach as far."""
    if share.value is None or share.low is None or share.high is None:
        return 0.0
    end = share.low if share.value >= 0.5 else share.high
    return Z**2 * end * (1 - end) / (share.value - end) ** 2 if end != share.value else 0.0
