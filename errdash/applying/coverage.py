"""Whether label sets still hold the truth as often as they should, overall and in each class.

The target holds on average over calibration samples. Under one sample of n rows, the true coverage is a draw from about
Beta((n + 1) target, (n + 1)(1 - target)), and the covered new rows are beta-binomial (Vovk 2012).
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import betaincinv

from errdash.data.dataset import Dataset
from errdash.metrics.arrays import Array, count_codes
from errdash.metrics.estimate import Estimate, Z
from errdash.metrics.sampling import Sampling
from errdash.policy.label_sets import LabelSets
from errdash.policy.promise import Verdict

RISK = 0.025  # of a false "broken" overall, and as much again for all the classes together
STATUS = {"held": "held", "broken": "broken", "too few rows to tell": "unclear"}  # a verdict in JSON
NO_KNOWN_ROW = "No labelled {row} is of one of the model's classes."  # for `words.fill`


@dataclass(frozen=True)
class JudgedCoverage:
    labels: tuple[str, ...]  # the classes that share a threshold; none for all the model's classes
    rows: int  # with a label
    observed: Estimate
    floor: float  # the lowest coverage that the calibration sample's chance explains
    verdict: Verdict
    with_unknown: Estimate | None = None  # of all rows, where some are of an unknown class, and so missed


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


def confirm_sets(sets: LabelSets, tuning_rows: Dataset, rows: Dataset) -> tuple[JudgedCoverage, ...]:
    """Judge the sets on rows that did not calibrate them, as a saved rule is judged on new ones."""
    pools, is_covered = assign_pools(sets, rows.classes)[rows.truth] + 1, sets.covers(rows)
    overall = rows.sampling.share(is_covered, pools > 0, NO_KNOWN_ROW)
    shares = () if sets.is_pooled else rows.sampling.shares(is_covered, pools, len(sets.classes) + 1)[1:]
    return judge_pools(sets, count_calibration_rows(tuning_rows, sets), pools, rows.sampling, overall, shares)


def judge_pools(
    sets: LabelSets,
    calibration_rows: Sequence[float],
    pools: Array,
    sampling: Sampling,
    overall: Estimate,
    shares: Sequence[Estimate],
) -> tuple[JudgedCoverage, ...]:
    """Return the verdict on the model's classes together, and then, if there are `shares`, on each pool with rows.

    `pools` is one more than `assign_pools` gives each row, so 0 is an unknown class.
    """
    size = len(sets.classes) + 1
    rows, masses = count_codes(pools, sampling.counts, size)[1:], sampling.totals(pools, size)[1:]
    # Each threshold's chance counts in the whole by its classes' share of the new rows.
    variance = np.sum(np.square(masses / (masses.sum() or 1)) / calibration_rows)
    overall_rows = 1 / variance if variance else max(calibration_rows)
    judged = [judge_coverage((), int(rows.sum()), overall, sets.target, overall_rows, RISK)]
    present = np.flatnonzero(rows).tolist() if shares else []
    for pool in present:
        labels = sets.shared if sets.classes[pool] in sets.shared else (sets.classes[pool],)
        risk = RISK / len(present)
        judged.append(judge_coverage(labels, int(rows[pool]), shares[pool], sets.target, calibration_rows[pool], risk))
    return tuple(judged)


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
