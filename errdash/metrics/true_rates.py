"""A rate under the true labels, from checks of a stratified sample.

A rate is one total over another: hits over the rows that it is among. Each total is that under the given labels, plus
what the checks changed, scaled up by stratum. The interval is for the rate on these very rows.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import gammaincinv

from errdash.metrics.arrays import Array
from errdash.metrics.estimate import Estimate, Z
from errdash.metrics.strata import KNOWN, Round

UNSEEN_CHANGES = 0.35  # that each end allows for. Jeffreys has 0.5 for one stratum; set by simulation
FEWEST_CHECKS = 5  # that bear on a rate
TOO_FEW = "Too few of the checked {rows} bear on this. Draw more."
_MOST_GROWTH = 64

Count = Callable[[Array, Array], tuple[Array, Array]]  # positions and labels, which broadcast, to hits and among


@dataclass(frozen=True, eq=False)
class CheckedRows:
    """The drawn rows, among those that a rate is of."""

    draws: int
    places: Array  # among the draws. A row that runs repeat has its place several times
    positions: Array  # among the rows
    labels: Array  # as checked, for each of `positions`
    is_settled: Array  # for each draw


@dataclass(frozen=True, eq=False)
class Changes:
    """What each draw adds to a rate's two totals, beyond its given label. Each array is (draws, 2)."""

    given: Array  # the two totals under the given labels
    found: Array  # 0 where the label is not settled
    highest: Array  # under the label that would raise the rate most
    lowest: Array
    is_settled: Array
    is_inside: Array  # the rows that the rate is of
    typical_weight: float

    @classmethod
    def of(cls, count: Count, given: Array, classes: int, weights: Array | None, checked: CheckedRows) -> "Changes":
        """`given` and `weights` are of all rows, and `classes` is the number of labels that a row could have."""
        weights = np.ones(len(given)) if weights is None else weights
        totals = np.array([weights @ part for part in np.broadcast_arrays(*count(np.arange(len(given)), given))])
        positions = checked.positions
        by_label = np.stack(np.broadcast_arrays(*count(positions[:, None], np.arange(classes)[None, :])), axis=-1)
        by_label = by_label.astype(np.int8)
        merit = 2 * by_label[..., 0] - by_label[..., 1]  # a hit, then a row that does not count, then a miss

        def sum_changes(labels: Array) -> Array:
            each = np.arange(len(positions))
            changes = (by_label[each, labels] - by_label[each, given[positions]]) * weights[positions, None]
            return np.column_stack([np.bincount(checked.places, part, checked.draws) for part in changes.T])

        found = sum_changes(checked.labels) * checked.is_settled[:, None]
        highest, lowest = sum_changes(merit.argmax(axis=1)), sum_changes(merit.argmin(axis=1))
        is_inside = np.bincount(checked.places, minlength=checked.draws) > 0
        return cls(totals, found, highest, lowest, checked.is_settled, is_inside, float(weights.mean()))


def estimate_rate(rounds: Sequence[Round], changes: Changes, otherwise: str, floor: float = 0) -> Estimate:
    """Return the rate with its 95% interval. `floor` is -1 for a difference of two rates.

    The value takes a row whose label nobody could tell to be like the others of its stratum. The interval does not: it
    spans every label that such rows could have.
    """
    from scipy.optimize import brentq

    hits, among = estimate_totals(rounds, changes)
    if among <= 0:
        return Estimate.undefined(otherwise)
    if _has_too_few_checks(rounds, changes):
        return Estimate.undefined(TOO_FEW)
    value = float(np.clip(hits / among, floor, 1))

    def find_end(side: int, limit: float) -> float:
        """Fieller's method: the rate at which hits - rate * among could just be 0."""

        def reach(rate: float) -> float:
            return side * _bound_total(rounds, changes, rate, side)

        if reach(value) <= 0:
            return value
        return limit if reach(limit) >= 0 else float(brentq(reach, value, limit, xtol=1e-7))

    return Estimate(value, find_end(-1, floor), find_end(1, 1.0))


def estimate_totals(rounds: Sequence[Round], changes: Changes) -> Array:
    """Return the unbiased estimates of the two totals."""
    totals = changes.given.astype(float)
    for drawn, share in zip(rounds, _share_rounds(rounds), strict=True):
        settled = np.bincount(drawn.strata, changes.is_settled[drawn.places], len(drawn.sizes))
        expansion = drawn.sizes / np.maximum(settled, 1)
        expansion[KNOWN] = 1
        totals += share * expansion[drawn.strata] @ changes.found[drawn.places]
    return totals


def count_checks_to_halve(rounds: Sequence[Round], changes: Changes, rate: float) -> int | None:
    """Return about how many more checks would halve the interval; None if no number would, or it has no width."""

    def measure_width(growth: float) -> float:
        return _bound_total(rounds, changes, rate, 1, growth) - _bound_total(rounds, changes, rate, -1, growth)

    wanted, too_few, enough = measure_width(1) / 2, 1.0, float(_MOST_GROWTH)
    if wanted <= 0 or measure_width(enough) > wanted:
        return None
    while enough > 1.01 * too_few:
        middle = math.sqrt(too_few * enough)
        too_few, enough = (too_few, middle) if measure_width(middle) <= wanted else (middle, enough)
    more = 0.0
    for drawn in rounds:
        checks = np.bincount(drawn.strata, minlength=len(drawn.sizes))
        more += (np.minimum(checks * enough, drawn.sizes) - checks).sum()
    return math.ceil(more)


def _share_rounds(rounds: Sequence[Round]) -> Array:
    """Each round is unbiased given those before it, so any mean of them is that does not look at what they found."""
    checks = np.array([max(drawn.checks, 1) for drawn in rounds])
    return checks / checks.sum()


def _has_too_few_checks(rounds: Sequence[Round], changes: Changes) -> bool:
    if any(len(drawn.places) == drawn.sizes.sum() for drawn in rounds):
        return False  # every row was checked
    bears = (changes.highest != changes.lowest).any(axis=1) & changes.is_settled
    return sum(int(bears[drawn.places[drawn.strata != KNOWN]].sum()) for drawn in rounds) < FEWEST_CHECKS


def _bound_total(rounds: Sequence[Round], changes: Changes, rate: float, side: int, growth: float = 1) -> float:
    """Return the upper (`side` 1) or lower (-1) 97.5% bound of hits - rate * among, with `growth` times the checks.

    Changes are rare in the large strata, so the total is skewed, and a stratum may show none by chance. The bound is
    that of a gamma distribution with the total's first three cumulants, after adding part of a change, which is shared
    among the checks that could have shown one.
    """
    slopes = side * np.array([1, -rate])
    utmost = (changes.highest if side > 0 else changes.lowest) @ slopes
    values = np.where(changes.is_settled, changes.found @ slopes, utmost)
    # A row outside the filter stands for rows inside it too, which no check may have met.
    room = np.where(changes.is_inside, utmost - values, changes.typical_weight * (not changes.is_inside.all()))
    mean, variance, third = float(changes.given @ slopes), 0.0, 0.0
    steps = []  # how far each such check could have moved the total
    for drawn, share in zip(rounds, _share_rounds(rounds), strict=True):

        def add_up(amounts: Array, drawn: Round = drawn) -> Array:
            return np.bincount(drawn.strata, amounts, len(drawn.sizes))

        own_values, own_room = values[drawn.places], room[drawn.places]
        checks = np.maximum(add_up(np.ones(len(own_values))), 1)
        means = add_up(own_values) / checks
        deviations = own_values - means[drawn.strata]
        # The rows that one check stands for, less the finite-population correction.
        scale = (
            share
            * drawn.sizes
            / (checks * growth)
            * np.sqrt(1 - np.minimum(checks * growth / np.maximum(drawn.sizes, 1), 1))
        )
        mean += share * drawn.sizes @ means
        variance += growth * scale**2 @ (add_up(deviations**2) * checks / np.maximum(checks - 1, 1))
        third += 2 * growth * scale**3 @ add_up(deviations**3)
        steps.append(scale[drawn.strata] * own_room)
    step = np.concatenate(steps)
    if len(step := step[step > 0]):
        mean += UNSEEN_CHANGES * step.mean()
        variance += UNSEEN_CHANGES * np.mean(step**2)
        third += 2 * UNSEEN_CHANGES * np.mean(step**3)
    return side * (mean + _find_gamma_reach(variance, third))


def _find_gamma_reach(variance: float, third: float) -> float:
    """Return how far the 97.5% point lies above the mean, for Pearson's type III with these cumulants."""
    if variance <= 0:
        return 0.0
    skew = third / variance**1.5
    if abs(skew) < 1e-4:
        return Z * math.sqrt(variance)
    shape = 4 / skew**2
    point = gammaincinv(shape, 0.975 if skew > 0 else 0.025)
    return float(abs(point - shape) * math.sqrt(variance / shape))
