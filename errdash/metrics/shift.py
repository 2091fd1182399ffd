"""New rows against labelled ones: whether a share has shifted, and how many errors to expect without labels.

The expectation is an isotonic fit from score to error on the labelled rows, averaged over the new ones.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import chdtrc, rel_entr

from errdash.metrics.arrays import Array, assign_bins, dot, find_bin_edges, ratio
from errdash.metrics.estimate import Estimate, Z, t_critical, wilson
from errdash.metrics.sampling import Sampling

FINE_BINS = 200  # before they are pooled
WEIGHTED_ROWS_A_BIN = 25  # effective ones


@dataclass(frozen=True)
class Share:
    """A share of the labelled rows."""

    value: float
    size: float  # the equal, independent rows that would give it as surely
    design_effect: float = 1.0  # of the groups, which new rows are taken to come in too

    def p_value(self, hits: float, rows: float) -> float:
        """Half a row is given back, since a few rows come in whole numbers."""
        size, gap = rows / self.design_effect, hits / rows - self.value
        return p_value(self.value, self.size, hits / rows - float(np.clip(gap, -0.5 / size, 0.5 / size)), size)


def measure_shares(cells: Array, size: int, sampling: Sampling, wanted: Sequence[Sequence[int]]) -> list[Share]:
    """For each set of cells, the share of the rows that lie in it."""
    size += size % 2  # a spread takes its cells in pairs
    masses, everything = sampling.totals(cells, size), range(size)
    values = [float(masses[list(hits)].sum() / masses.sum()) for hits in wanted]
    if sampling.is_simple:
        return [Share(value, float(masses.sum())) for value in values]
    # A prevalence fixes the classes' shares here, but not among new rows.
    spreads = [
        replace(sampling, strata=None, groups=groups).sampled_spread(cells, size) for groups in (sampling.groups, None)
    ]
    sizes = [[float(spread.effective(masses, hits, everything)) for spread in spreads] for hits in wanted]
    return [
        Share(value, grouped, max(1.0, alone / grouped)) for value, (grouped, alone) in zip(values, sizes, strict=True)
    ]


def p_value(first: float, first_size: float, second: float, second_size: float) -> float:
    """Of two shares, by the likelihood ratio test, which unlike the normal one holds far into the tail."""
    pooled = (first * first_size + second * second_size) / (first_size + second_size)
    divergences = [rel_entr(share, pooled) + rel_entr(1 - share, 1 - pooled) for share in (first, second)]
    return float(chdtrc(1, max(2 * (first_size * divergences[0] + second_size * divergences[1]), 0)))


def differ_by(first: float, second: float, factor: float) -> bool:
    """Whether the larger share is at least so many times the smaller."""
    return first != second and max(first, second) >= factor * min(first, second)


@dataclass(frozen=True, eq=False)
class ErrorRateFit:
    """For each bin of the score, the chance of an error, and the standard error of that chance."""

    edges: Array
    chances: Array
    errors: Array

    @classmethod
    def of(cls, scores: Array, wrong: Array, sampling: Sampling, rising: bool) -> "ErrorRateFit":
        """As if the rows were independent: `design_effect` tells what their groups add."""
        from scipy.optimize import isotonic_regression  # slow to import

        edges = _fine_edges(scores, sampling)
        cells, size = 2 * assign_bins(scores, edges) + wrong, 2 * len(edges) + 2
        masses, squares = sampling.totals(cells, size).reshape(-1, 2), sampling.squares(cells, size).reshape(-1, 2)
        rows = masses.sum(axis=1)
        fitted = isotonic_regression(masses[:, 1] / rows, weights=rows, increasing=rising).x
        starts = np.flatnonzero(np.diff(fitted, prepend=-1))
        masses, squares = np.add.reduceat(masses, starts), np.add.reduceat(squares, starts)
        return cls(edges[starts[1:] - 1], masses[:, 1] / masses.sum(axis=1), _standard_errors(masses, squares))


def _fine_edges(scores: Array, sampling: Sampling) -> Array:
    """Finer toward both ends, where rare errors gather.

    With weights they are fewer, and blind to the weights: a fit that could single out heavy rows would slight them.
    """
    bins = FINE_BINS
    if sampling.weights is not None and (mass := sampling.mass) is not None:
        effective = mass.sum() ** 2 / dot(mass, sampling.weights)
        bins = min(bins, 1 + int(effective / WEIGHTED_ROWS_A_BIN))
    return find_bin_edges(scores, sampling.counts, (1 - np.cos(np.pi * np.arange(1, bins) / bins)) / 2)


def _standard_errors(masses: Array, squares: Array) -> Array:
    """Each bin gains half a right and half a wrong row of the usual weight, so that none is taken as certain."""
    usual = ratio(squares.sum(axis=0), masses.sum(axis=0), squares.sum() / masses.sum())
    masses, squares = masses + usual / 2, squares + usual**2 / 2
    totals = masses.sum(axis=1)
    return np.sqrt((squares * masses[:, ::-1] ** 2).sum(axis=1)) / totals**2


def design_effect(values: Array, sampling: Sampling) -> float:
    """How many times the groups raise the variance of the mean of these values, with few groups counting for more."""
    if sampling.groups is None:
        return 1.0
    grouped, alone = sampling.mean(values), replace(sampling, groups=None).mean(values)
    if not alone.error:
        return 1.0
    if not grouped.error:  # one group
        return float(len(values))
    return max(1.0, (grouped.error / alone.error) ** 2) * (t_critical(grouped.degrees_of_freedom) / Z) ** 2


def expected_errors(fit: ErrorRateFit, rows: Array) -> tuple[float, float]:
    """Among so many new rows in each bin: the number of errors, and its variance from their chance and the fit's."""
    own_chance = rows @ (fit.chances * (1 - fit.chances) + fit.errors**2)
    return float(rows @ fit.chances), float(own_chance + np.square(rows * fit.errors).sum())


def expected_rate(
    rows: Array, errors: Array, variances: Array, hits: Array, among: Array, otherwise: str = "There are no rows."
) -> Estimate:
    """A rate over several kinds of rows, each with its expected errors, by the delta method.

    `hits` and `among` say of each kind whether its right rows, and its wrong rows, count above and below the line.
    """
    masses = np.column_stack([rows - errors, errors])
    total = float(masses[among].sum())
    if not total > 0:
        return Estimate.undefined(otherwise)
    rate = min(float(masses[hits].sum()) / total, 1.0)
    slopes = np.diff(hits - rate * among)[:, 0] / total
    variance = float(slopes**2 @ variances)
    if not variance > 0:
        return Estimate(rate)
    # Wilson's interval, at the number of rows that would give this rate as surely.
    size = max(rate * (1 - rate), variance**0.5 / 2) / variance
    low, high = wilson(rate * size, size)
    return Estimate(rate, min(float(low), rate), max(float(high), rate))
