"""Split conformal prediction with the LAC score (Sadinle, Lei and Wasserman 2019).

A label is in a row's set where its probability reaches a threshold. Classes that share a threshold form a pool.

The finite-sample rule leaves room for one more row, as if the next one were missed. With weights or groups, it leaves
room for the heaviest independent unit, as conformal risk control does (Angelopoulos et al. 2024). With equal,
independent rows that is the usual quantile: the floor((n + 1)(1 - coverage))-th lowest probability.
"""

from dataclasses import dataclass

import numpy as np

from errdash.metrics.arrays import Array, find_sort_order, ratio, running_total
from errdash.metrics.sampling import Sampling

# Below 1 / (1 - coverage) rows, no threshold is valid. Half as many again leaves enough when a fold is held out.
SPARE_ROWS = 1.5
SLACK = 1e-6  # of a row, since 20 * (1 - 0.95) is not exactly 1


def count_rows_needed(coverage: float) -> int:
    """Return the fewest equal, independent rows that get a threshold of their own."""
    return int(np.ceil(SPARE_ROWS / (1 - coverage) - SLACK))


def find_heaviest_units(pools: Array, size: int, sampling: Sampling) -> Array:
    """Return, for each pool, the most that one row or one group adds to it."""
    heaviest = np.zeros(size)
    if sampling.groups is not None:
        pairs, pair_of_row = np.unique(sampling.groups.astype(np.int64) * size + pools, return_inverse=True)
        np.maximum.at(heaviest, pairs % size, np.bincount(pair_of_row, sampling.mass))
    elif sampling.weights is not None:
        np.maximum.at(heaviest, pools, sampling.weights)
    else:
        heaviest[:] = 1
    return heaviest


def count_units(pools: Array, size: int, sampling: Sampling) -> Array:
    """Return each pool's rows. With weights or groups, that is its mass in units of its heaviest row or group."""
    return ratio(sampling.totals(pools, size), find_heaviest_units(pools, size, sampling), 0.0) + SLACK


def find_sharing_classes(truth: Array, size: int, sampling: Sampling, coverage: float) -> Array:
    """Return which classes must share a threshold.

    Those with too few rows do. While they have too few even together, the next smallest class joins them.
    """
    needed, units = count_rows_needed(coverage), count_units(truth, size, sampling)
    is_sharing = units < needed
    if not is_sharing.any():
        return is_sharing
    for code in np.argsort(units, kind="stable")[np.count_nonzero(is_sharing) :]:
        if count_units(is_sharing[truth].view(np.int8), 2, sampling)[1] >= needed:
            break
        is_sharing[code] = True
    return is_sharing


@dataclass(frozen=True, eq=False)
class CalibrationSet:
    """The probability that each row gave its true class, sorted once for every fold's thresholds."""

    order: Array  # by pool, and then by probability
    probabilities: Array  # in that order
    bounds: Array  # where each pool starts, and where the last one ends
    heaviest: Array  # by pool

    @classmethod
    def of(cls, probabilities: Array, pools: Array, size: int, sampling: Sampling) -> "CalibrationSet":
        order = find_sort_order(probabilities)
        order = order[np.argsort(pools[order], kind="stable")]
        bounds = running_total(np.bincount(pools, minlength=size))
        return cls(order, probabilities[order], bounds, find_heaviest_units(pools, size, sampling))

    def find_thresholds(self, mass: Array, coverage: float) -> Array:
        """Return each pool's threshold. Rows without `mass` are left out. A pool with too few gets 0: all its rows."""
        running = running_total(mass[self.order])
        before, totals = running[self.bounds[:-1]], np.diff(running[self.bounds])
        may_miss = (1 - coverage) * (totals + self.heaviest) - self.heaviest * (1 - SLACK)
        # The first row that may not be missed. Rows that tie with it are kept too.
        places = np.searchsorted(running[1:], before + may_miss, "right").clip(max=len(self.order) - 1)
        return np.where((may_miss >= 0) & (totals > 0), self.probabilities[places], 0.0)
