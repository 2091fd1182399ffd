"""How the rows were sampled: the one value that every total, interval, test and guarantee reads.

A count says that a row was seen n times. A weight says that it stands for w in the population: it changes values, but
narrows no interval. Rows of one group are not independent, so the groups are what is counted.

In a table of counts, one row stands for rows of many groups.
Whole groups are dealt at random into buckets, which are then as independent as the groups. Neighbouring rows form a
pool, and only each pool's division among the buckets is known. Within a pool, rows are taken as independent.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from errdash.metrics.arrays import Array, blocks, count_codes, count_true, dot, ratio
from errdash.metrics.estimate import (
    COUNTED,
    Estimate,
    SampledSpread,
    Spread,
    Z,
    clip_interval,
    make_interval,
    proportion,
    t_critical,
)

DENSE_CELLS = 1 << 23


@dataclass(frozen=True, eq=False)
class GroupBuckets:
    shares: Any  # sparse (buckets, pools): the share of each pool's mass that lies in each bucket
    are_single_groups: bool  # there were so few groups that each is a bucket

    @property
    def pool_count(self) -> int:
        return int(self.shares.shape[1])

    def sum_pools(self, by_pool: Any) -> Array:
        sums = self.shares @ by_pool
        return sums if isinstance(sums, np.ndarray) else sums.toarray()

    def scale_to_groups(self, sums: Array) -> Array:
        """The buckets' sums, changed so that their products estimate those of the groups' own sums."""
        if self.are_single_groups:
            return sums
        buckets = len(sums)
        return (sums - sums.mean(axis=0)) * np.sqrt(buckets / (buckets - 1)) * t_critical(buckets - 1) / Z


def hidden_squares(pools: Array, values: Array, squared_weights: Array) -> Array:
    """By row, the variation of the values within its pool, which the buckets' sums cannot show."""
    means = ratio(np.bincount(pools, values * squared_weights), np.bincount(pools, squared_weights), 0.0)
    return squared_weights * np.square(values - means[pools])


def hidden_products(pools: Array, cells: Array, size: int, squared_weights: Array) -> Any:
    """The same for the masses of these cells, as a sparse matrix of their products."""
    from scipy.sparse import csr_array, diags_array  # slow to import, and rarely needed

    scaled = squared_weights / np.sqrt(np.bincount(pools, squared_weights))[pools]
    by_pool = csr_array((scaled, (pools, cells)), (pools.max(initial=0) + 1, size))
    return (diags_array(np.bincount(cells, squared_weights, size).astype(float)) - by_pool.T @ by_pool).tocsr()


def find_kind_scales(lightest: Array) -> tuple[float, float]:
    """What a non-event, and an event, would weigh for each unit of weight of a like row of the other kind.

    Rows that were drawn by their score weigh the same whichever kind they turn out to be. Where they were drawn by
    their kind, as in down-sampling, the two kinds' `lightest` weights show by how much they differ.
    """
    others, events = lightest.tolist()
    if not np.isfinite(lightest).all():
        return 1, 1
    return min(others / events, 1), min(events / others, 1)


@dataclass(frozen=True)
class Moments:
    """The mean of per-row values, with its standard error. Where nothing varies, the error is 0."""

    mean: float
    error: float
    degrees_of_freedom: float


@dataclass(frozen=True, eq=False)
class Sampling:
    counts: Array | None = None  # int64, at least 1
    weights: Array | None = None  # above 0
    groups: Array | None = None  # codes from 0
    strata: Array | None = None  # true for the rows whose share a prevalence fixes
    buckets: GroupBuckets | None = None  # of a table that an engine counted; `groups` then names each row's pool

    @property
    def is_simple(self) -> bool:
        return self.weights is None and self.groups is None

    @cached_property
    def mass(self) -> Array | None:
        """What each row adds to a total. Rounded to 2^-52 of the whole, so that sums are exact in any order."""
        if self.weights is None:
            return self.counts
        mass = self.weights if self.counts is None else self.weights * self.counts
        step = 2.0 ** (np.frexp(mass.sum())[1] - 52)
        return np.maximum(np.rint(mass / step), 1) * step

    @cached_property
    def unit(self) -> float:
        """The mean weight of a row."""
        if self.weights is None or self.mass is None or not len(self.weights):
            return 1
        return float(self.mass.sum() / (len(self.weights) if self.counts is None else self.counts.sum()))

    def take(self, index: Array | slice) -> "Sampling":
        """Some of the rows, among which no share is fixed."""
        return self._select(index, None)

    def reorder(self, order: Array) -> "Sampling":
        return self._select(order, self.strata)

    def _select(self, index: Array | slice, strata: Array | None) -> "Sampling":
        is_mass = self.counts is None and self.weights is not None
        parts = (self.counts, self.mass if is_mass else self.weights, self.groups, strata)
        counts, weights, groups, strata = (None if column is None else column[index] for column in parts)
        taken = Sampling(counts, weights, groups, strata, self.buckets)
        if is_mass:
            vars(taken)["mass"] = taken.weights  # rounded already
        return taken

    def total(self, flags: Array) -> float:
        return count_true(flags, self.mass)

    def totals(self, codes: Array, size: int) -> Array:
        return count_codes(codes, self.mass, size)

    def mean(self, values: Array) -> Moments:
        """Weighted values are summed within each group, and the error comes from the spread of those sums."""
        mass = self.mass
        total = len(values) if mass is None else float(mass.sum())
        mean = float(values.mean(dtype=float) if mass is None else dot(values, mass) / total)
        if self.is_simple:
            deviations = (values[block] - mean for block in blocks(len(values)))
            pairs = zip(deviations, blocks(len(values)), strict=True)
            squares = sum(
                dot(deviation, deviation if mass is None else deviation * mass[block]) for deviation, block in pairs
            )
            degrees_of_freedom = total - 1
            variance = squares / (total * max(degrees_of_freedom, 1))
        else:
            variance, degrees_of_freedom = self._variance(values - mean, total)
        is_flat = degrees_of_freedom < 1 or variance <= 1e-28 * mean**2 / max(degrees_of_freedom, 1)
        return Moments(mean, 0.0 if is_flat else float(variance**0.5), float(max(degrees_of_freedom, 1)))

    def _variance(self, deviations: Array, total: float) -> tuple[float, float]:
        mass = self.mass
        if self.strata is not None and mass is not None:
            codes = self.strata.view(np.int8)
            deviations = deviations - (np.bincount(codes, deviations * mass, 2) / self.totals(codes, 2))[codes]
        terms = deviations if mass is None else deviations * mass
        if self.groups is None:
            rows = len(terms) if self.counts is None else int(self.counts.sum())
            summed = dot(terms, terms if self.counts is None else terms / self.counts)
            return summed / total**2 * rows / max(rows - 1, 1), rows - 1
        shares = self._group_masses / total
        groups = int(np.count_nonzero(shares))
        if groups < 2:
            return 0.0, 0
        # A large group pulls the mean toward itself, which hides its own deviation (Bell and McCaffrey 2002).
        squares = np.square(self._group_sums(terms) / total) / np.maximum(1 - shares, 1e-12)
        variance = float(squares.sum())
        # Satterthwaite's degrees of freedom: where a few groups carry the variance, it is known less well.
        unevenness = dot(squares, squares) - variance**2 / groups
        degrees_of_freedom = min(groups - 1, 2 * variance**2 / unevenness if unevenness > 0 else groups)
        if self.buckets is not None:
            variance += hidden_squares(self.groups, deviations, self.squared_weights).sum() / total**2
        return variance, degrees_of_freedom

    @property
    def group_count(self) -> int:
        """Or that of the buckets, where groups were dealt into them."""
        return int(np.count_nonzero(self._group_masses))

    @cached_property
    def _group_masses(self) -> Array:
        return self._group_sums(self.mass)

    def _group_sums(self, values: Array | None) -> Array:
        assert self.groups is not None
        if self.buckets is None:
            return np.bincount(self.groups, values)
        return self.buckets.sum_pools(np.bincount(self.groups, values, self.buckets.pool_count))

    def share(self, hit: Array, among: Array | None = None, otherwise: str = "There are no rows.") -> Estimate:
        """Wilson's interval at the effective number of rows."""
        among = np.ones(len(hit), bool) if among is None else among
        if self.is_simple:
            return proportion(self.total(hit & among), self.total(among), otherwise)
        if self.strata is None:
            cells = 2 * among.view(np.int8) + hit
            return self.spread(cells, 4).share(self.totals(cells, 4), (3,), (2, 3), otherwise)
        cells = 2 * (among.view(np.int8) + (hit & among)) + self.strata
        return self.spread(cells, 6).share(self.totals(cells, 6), (4, 5), (2, 3, 4, 5), otherwise)

    def shares(self, hit: Array, codes: Array, size: int) -> list[Estimate]:
        """For each code, the share of its rows that are hits."""
        masses = self.totals(2 * codes.astype(np.intp) + hit, 2 * size).reshape(size, 2).tolist()
        spreads = self.spreads(hit, 2, codes, size)
        return [spread.share(code_masses, (1,), (0, 1)) for spread, code_masses in zip(spreads, masses, strict=True)]

    def spread(self, cells: Array, size: int) -> Spread:
        """Each row lies in one of `size` cells."""
        return COUNTED if self.is_simple else self.sampled_spread(cells, size)

    def sampled_spread(self, cells: Array, size: int) -> SampledSpread:
        is_fixed = self.strata is not None and bool(np.array_equal(cells % 2 == 1, self.strata))
        if self.groups is None:
            scales = find_kind_scales(self.find_lightest(cells, size).reshape(-1, 2).min(axis=0))
            return SampledSpread(np.diag(self.squares(cells, size)), False, is_fixed, scales)
        sums = self._scale_to_groups(self.by_group(cells, size, self.mass))
        products = sums.T @ sums
        if self.buckets is not None:
            products += hidden_products(self.groups, cells, size, self.squared_weights).toarray()
        return SampledSpread(products if isinstance(products, np.ndarray) else products.toarray(), True, is_fixed)

    def spreads(self, cells: Array, size: int, codes: Array, kinds: int) -> list[Spread]:
        """Within the rows of each code below `kinds`."""
        if self.is_simple:
            return [COUNTED] * kinds
        if self.groups is None:
            columns = codes.astype(np.intp) * size + cells
            squares = self.squares(columns, kinds * size).reshape(kinds, size)
            lightest = self.find_lightest(columns, kinds * size).reshape(kinds, -1, 2).min(axis=1)
            return [
                SampledSpread(np.diag(squares[code]), False, kind_scales=find_kind_scales(lightest[code]))
                for code in range(kinds)
            ]
        rows_by_cell = (np.flatnonzero(cells == cell) for cell in range(size))
        sums = [self._scale_to_groups(self.by_group(codes, kinds, self.mass, rows)) for rows in rows_by_cell]
        products = np.array([[(first * second).sum(axis=0) for second in sums] for first in sums])
        if self.buckets is not None:
            columns = codes.astype(np.intp) * size + cells
            hidden = hidden_products(self.groups, columns, kinds * size, self.squared_weights)
            products += [
                [hidden[first::size, second::size].diagonal() for second in range(size)] for first in range(size)
            ]
        return [SampledSpread(products[:, :, code], True) for code in range(kinds)]

    def class_spreads(self, truth: Array, predicted: Array, size: int) -> list[Spread]:
        """Of weighted rows without groups: for each class, that of its TN, FN, FP and TP."""
        by_outcome = self.squares(2 * truth.astype(np.intp) + (truth == predicted), 2 * size)
        missed, right = by_outcome.reshape(size, 2).T
        given = self.squares(predicted.astype(np.intp) + 1, size + 1)[1:]  # an unanswered row has -1
        squares = np.stack([by_outcome.sum() - given - missed, missed, given - right, right], axis=1).clip(0)
        own = self.find_lightest(truth, size)
        least, runner_up = np.sort(np.append(own, np.inf))[:2]
        lightest = np.stack([np.where(own == least, runner_up, least), own], axis=1)
        return [
            SampledSpread(np.diag(squares[code]), False, kind_scales=find_kind_scales(lightest[code]))
            for code in range(size)
        ]

    def squares(self, cells: Array, size: int) -> Array:
        """By cell, the sum of the rows' squared weights."""
        return np.bincount(cells, None if self.mass is None else self.squared_weights, size).astype(float)

    def find_lightest(self, cells: Array, size: int) -> Array:
        """By cell, the least weight of a row. It is infinite for an empty cell."""
        lightest = np.full(size, np.inf)
        np.minimum.at(lightest, cells, 1.0 if self.weights is None else self.weights)
        return lightest

    @property
    def squared_weights(self) -> Array:
        """Summed over the rows that each row stands for."""
        assert self.mass is not None
        return self.mass if self.weights is None else self.mass * self.weights

    def by_group(self, columns: Array, size: int, values: Array | None, rows: Array | slice = slice(None)) -> Any:
        """Each group's sum of the values in each column: sparse where that is large."""
        assert self.groups is not None
        height = len(self._group_masses) if self.buckets is None else self.buckets.pool_count
        groups, columns = self.groups[rows], columns[rows]
        values = np.ones(len(groups)) if values is None else values[rows].astype(float)
        if height * size <= DENSE_CELLS:
            sums = np.bincount(groups.astype(np.intp) * size + columns, values, height * size).reshape(height, size)
        else:
            from scipy.sparse import csr_array  # slow to import, and rarely needed

            sums = csr_array((values, (groups, columns)), (height, size))
        return sums if self.buckets is None else self.buckets.sum_pools(sums)

    def _scale_to_groups(self, sums: Any) -> Any:
        return sums if self.buckets is None else self.buckets.scale_to_groups(sums)


EQUAL = Sampling()


def mean_loss(losses: Array, sampling: Sampling, ceiling: float = np.inf) -> Estimate:
    """The mean of losses that cannot be negative. Rare large ones skew it, which the log scale absorbs."""
    moments = sampling.mean(losses)
    interval = make_interval(moments.mean, moments.error, "log", t_critical(moments.degrees_of_freedom))
    if sampling.weights is not None and interval.high is not None:
        interval = replace(interval, high=interval.high + Z * _shift_by_heavy_loss(losses, sampling))
    return clip_interval(interval, 0, ceiling)


def _shift_by_heavy_loss(losses: Array, sampling: Sampling) -> float:
    """Where the losses seen lie on light rows: how much more one of them would add on a row of typical weight."""
    mass, weights = sampling.mass, sampling.weights
    assert mass is not None and weights is not None
    lost = mass * losses
    total, total_lost = float(mass.sum()), float(lost.sum())
    excess_weight = dot(mass, weights) / total - dot(lost, weights) / total_lost
    return max(excess_weight, 0) / total * dot(lost, losses) / total_lost
