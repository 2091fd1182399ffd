"""New rows against labelled ones: whether a share has shifted, and how many errors to expect without labels.

The expectation is an isotonic fit from score to error on the labelled rows, averaged over the new ones.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import chdtrc, expit, logit, rel_entr

from errdash.metrics.arrays import Array, assign_bins, dot, find_bin_edges, ratio
from errdash.metrics.estimate import Estimate, Z, t_critical, wilson
from errdash.metrics.sampling import Sampling

FINE_BINS = 200  # before they are pooled
WEIGHTED_ROWS_A_BIN = 25  # effective ones
# The rows that fill a fit's bins also chose them, so its variance is so many times the plain one. Set by simulation.
OVERFIT = 1.4
FARTHEST_LOG_ODDS = 20.0
# Among many classes, errors at one score move with the doubt: by up to so many times as far. Set by simulation.
HIDDEN_SHIFT = 1.5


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


def expected_errors(chances: Array, errors: Array, masses: Array, squares: Array) -> tuple[Array, Array, Array]:
    """By bin: the mass of the errors, its variance from the new rows' own chance, and that from the fit's `errors`."""
    own_variances = squares * (chances * (1 - chances) + errors**2)
    return masses * chances, own_variances, OVERFIT * np.square(masses * errors)


def shift_chances(chances: Array, log_odds: float) -> Array:
    """An event's chances once its share has moved by these log-odds, by Bayes' rule."""
    return expit(logit(chances) + log_odds)


def fit_share_shift(
    share: float, chances: Array, masses: Array, labelled_size: float, new_size: float
) -> tuple[float, float]:
    """Return how far an event's `share` has moved, in log-odds, and the standard error of that.

    The new rows have these `masses` at these `chances` of the event, and the sizes are effective ones. The result is
    the fixed point of EM (Saerens, Latinne and Decaestecker 2002). One more row, at the old share, keeps it finite.
    """
    from scipy.optimize import brentq  # slow to import

    masses = masses / masses.sum()

    def find_excess(log_odds: float) -> float:
        new_share = expit(logit(share) + log_odds)
        return float(masses @ shift_chances(chances, log_odds) - new_share + (share - new_share) / new_size)

    log_odds = brentq(find_excess, -2 * FARTHEST_LOG_ODDS, 2 * FARTHEST_LOG_ODDS)
    moved, new_share = shift_chances(chances, log_odds), float(expit(logit(share) + log_odds))
    spread = float(masses @ np.square(moved - masses @ moved))
    # Each side's labelled rows tell how that side scores, and the rarer side tells it less surely.
    variance = spread / new_size
    for side, labelled_share in ((moved, share), (1 - moved, 1 - share)):
        if (side_share := masses @ side) > 0:
            deviations = moved - (masses * side) @ moved / side_share
            variance += side_share * ((masses * side) @ np.square(deviations)) / (labelled_size * labelled_share)
    slope = spread + new_share * (1 - new_share) / new_size
    return log_odds, min(variance**0.5 / slope, FARTHEST_LOG_ODDS) if slope else FARTHEST_LOG_ODDS


def bound_hidden_shift(
    share: float, chances: Array, masses: Array, labelled_size: float, new_size: float
) -> tuple[float, float]:
    """As `fit_share_shift`, for errors among classes whose shares are not known.

    Rows of a harder class are more doubtful, which shows, and more often wrong at the same doubt, which does not.
    """
    expected = float(np.average(chances, weights=masses))
    spread = float(np.average(np.square(chances - expected), weights=masses))
    expected += (share - expected) / (new_size + 1)  # keeps it from 0 and 1
    error = (spread * (1 / labelled_size + 1 / new_size)) ** 0.5 / (expected * (1 - expected))
    return HIDDEN_SHIFT * float(logit(expected) - logit(share)), min(HIDDEN_SHIFT * error, FARTHEST_LOG_ODDS)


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
