"""Does a part of the rows differ from the rest? Tests that count weights and groups, for every part in one pass.

With equal, independent rows a share gets Fisher's exact test. Otherwise a gap must pass two tests, since each fails
where the other holds. One is Fisher's at the effective sizes, which takes groups in the part to vary as all groups do.
The other is the score test on the groups' own sums, which assumes no such thing, and whose statistic cannot exceed the
root of the number of groups that carry the gap.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import gammaln, logsumexp, ndtr

from errdash.metrics.arrays import Array, dot, ratio
from errdash.metrics.sampling import Sampling, hidden_squares


class Gap(NamedTuple):
    """A part's mean and that of the rest, with the one-sided p-value for the direction in which they differ."""

    inside: float
    rest: float
    p: float


def fisher_greater(hits: int, rows: int, all_hits: int, all_rows: int) -> float:
    """The chance of this many hits or more among `rows` drawn from all. scipy.stats takes a second to import."""

    def log_choose(pool: int, drawn: Array | int) -> Array:
        return gammaln(pool + 1) - gammaln(drawn + 1) - gammaln(pool - drawn + 1)

    usual = rows * all_hits // max(all_rows, 1)
    tail_length = 50 + int(12 * usual**0.5)  # terms further out add nothing
    tail = np.arange(max(hits, usual - tail_length), min(rows, all_hits, max(hits, usual) + tail_length) + 1)
    ways = log_choose(all_hits, tail) + log_choose(all_rows - all_hits, rows - tail)
    return min(float(np.exp(logsumexp(ways) - log_choose(all_rows, rows))), 1.0)


def compare_with_rest(values: Array, codes: Array, size: int, sampling: Sampling) -> list[Gap | None]:
    """For each code below `size`; None where the part or the rest is empty. Boolean values make shares."""
    mass, is_share = sampling.mass, values.dtype == bool
    masses = np.bincount(codes, mass, size).astype(float)
    sums = np.bincount(codes, values if mass is None else values * mass, size)
    present = np.flatnonzero(masses)
    gaps: list[Gap | None] = [None] * size
    if len(present) < 2:
        return gaps
    sizes = np.stack([masses, _sum_others(masses)])
    means = ratio(np.stack([sums, _sum_others(sums)]), sizes, 0.0)
    mean = sums.sum() / masses.sum()
    p = np.zeros(size)
    if values.min() == values.max():
        p += 1
    elif not (is_share and sampling.is_simple):
        variances, scores = _compute_null_variances(values - mean, codes, masses, sampling)
        if not (is_share and sampling.groups is None and np.ptp(np.asarray(sampling.weights)) == 0):
            p = ndtr(-np.abs(scores))
        if is_share:
            sizes = ratio(mean * (1 - mean), variances, 0.0)
        else:
            p = np.maximum(p, ndtr(-ratio(np.abs(means[0] - means[1]), np.sqrt(variances.sum(axis=0)), 0.0)))
    for code in present:
        exact = _test_shares(means[:, code], sizes[:, code]) if is_share else 0.0
        gaps[code] = Gap(float(means[0, code]), float(means[1, code]), max(float(p[code]), exact))
    return gaps


def _sum_others(totals: Array) -> Array:
    return np.asarray(totals.sum() - totals)


def _test_shares(shares: Array, sizes: Array) -> float:
    order = np.argsort(-shares)
    rows = np.rint(sizes[order])
    hits = np.rint(rows * shares[order].clip(0, 1))
    return fisher_greater(int(hits[0]), int(rows[0]), int(hits.sum()), int(rows.sum()))


def _compute_null_variances(residuals: Array, codes: Array, masses: Array, sampling: Sampling) -> tuple[Array, Array]:
    """Were there no gap: the variances of each part's mean and of the rest's, and each part's score statistic."""
    size, mass = len(masses), np.ones(len(codes)) if sampling.mass is None else sampling.mass.astype(float)
    squared_weights = mass if sampling.weights is None else mass * sampling.weights
    sizes, share = np.stack([masses, _sum_others(masses)]), masses / masses.sum()
    by_row = np.bincount(codes, squared_weights * residuals**2, size)
    alone = ratio(by_row.sum() / masses.sum(), sizes, 0.0)
    variances, part_squares, cross_products, group_squares = alone, by_row, by_row, by_row.sum()
    if sampling.groups is not None:

        def products(values: Array) -> tuple[Array, Array, float]:
            """Summed over groups: a part's total squared, that times the group's total, and the latter squared."""
            parts = sampling.by_group(codes, size, values)
            totals = parts.sum(axis=1)
            return (parts * parts).sum(axis=0), totals @ parts, dot(totals, totals)

        part_squares, cross_products, group_squares = products(mass * residuals)
        if sampling.buckets is not None:
            hidden = np.bincount(codes, hidden_squares(sampling.groups, residuals, squared_weights), size)
            part_squares, cross_products, group_squares = (
                part_squares + hidden,
                cross_products + hidden,
                group_squares + hidden.sum(),
            )
        within, touching, everywhere = products(mass)
        selves = np.bincount(codes, squared_weights, size)
        # Pairs of rows that share a group: both in the part, both in the rest, and one in each.
        pairs, across = (
            np.stack([within - selves, everywhere - 2 * touching + within - _sum_others(selves)]),
            touching - within,
        )
        all_pairs = everywhere - selves.sum()
        covariance = max(group_squares - by_row.sum(), 0) / all_pairs if all_pairs > 1e-9 * everywhere else 0.0
        apart = alone + ratio(covariance * pairs, sizes**2, 0.0)
        # What a group adds to both sides cancels in their difference.
        kept = 1 - ratio(2 * covariance * across, sizes.prod(axis=0) * apart.sum(axis=0), 0.0)
        variances = np.maximum(apart * kept, alone)
    noise = np.sqrt(np.maximum(part_squares - 2 * share * cross_products + share**2 * group_squares, 0))
    return variances, ratio(np.bincount(codes, mass * residuals, size), noise, 0.0)
