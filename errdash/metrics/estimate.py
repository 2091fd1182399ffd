"""Estimate: a value with its 95% interval, or the reason that there is none; and the intervals of rates.

A Spread says how the sizes of a few cells of rows vary from sample to sample.
Cells come in pairs: the rows without the event, then those with it.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from scipy.special import expit, logit, stdtrit

from errdash.metrics.arrays import Array

Z = 1.959963984540054  # the normal quantile behind every 95% interval

Link = Literal["linear", "log", "logit"]
# A sample that misses a large, bad group looks both better and surer than it should. Set by simulation.
GROUPS_DISCOUNT = 0.8

Cells = Sequence[int]
Masses = Sequence[float] | Array


@dataclass(frozen=True)
class Estimate:
    value: float | None
    low: float | None = None
    high: float | None = None
    reason: str | None = None

    @classmethod
    def undefined(cls, reason: str) -> "Estimate":
        return cls(None, reason=reason)

    def to_dict(self) -> dict[str, Any]:
        """Without NaN or infinity, which JSON cannot hold."""
        if self.value is None or not math.isfinite(self.value):
            return {"value": None, "reason": self.reason if self.value is None else "It has no finite value."}
        has_interval = all(end is not None and math.isfinite(end) for end in (self.low, self.high))
        return {"value": self.value} | ({"low": self.low, "high": self.high} if has_interval else {})


def wilson(hits: Any, trials: Any) -> tuple[Any, Any]:
    """Wilson's interval for hits / trials, on numbers or arrays. In this form the ends at 0 and 1 are exact."""
    misses, root = trials - hits, Z * (Z**2 / 4 + hits * (1 - hits / trials)) ** 0.5
    return hits / trials * hits / (hits + Z**2 / 2 + root), 1 - misses / trials * misses / (misses + Z**2 / 2 + root)


def _reach_above(share: float, size: float, stray: float) -> float:
    """How far Wilson's interval reaches above a share, if the hits that the sample missed each weigh `stray` of it."""
    rest, unit, excess = 1 - share, Z**2 / size, Z**2 * max(stray - 1 / size, 0)
    curve, slope = 1 + unit + excess, unit * (rest - share) + excess * rest
    return float((slope + (slope**2 + 4 * curve * unit * share * rest) ** 0.5) / (2 * curve))


def proportion(hits: float, trials: float, otherwise: str = "There are no rows.") -> Estimate:
    if not trials:
        return Estimate.undefined(otherwise)
    return Estimate(float(hits / trials), *wilson(float(hits), float(trials)))


def make_interval(value: float, error: float, link: Link, critical_value: float = Z) -> Estimate:
    """An interval that is symmetric on the link's scale. At the edge of that scale there is none."""
    if link == "linear":
        return Estimate(value, value - critical_value * error, value + critical_value * error)
    if not error > 0 or value <= 0 or (link == "logit" and value >= 1):
        return Estimate(value)
    if link == "log":
        factor = float(np.exp(min(critical_value * error / value, 50)))
        return Estimate(value, value / factor, value * factor)
    half = critical_value * error / (value * (1 - value))
    return Estimate(value, float(expit(logit(value) - half)), float(expit(logit(value) + half)))


def t_critical(degrees_of_freedom: float) -> float:
    """Student's t in the place of Z."""
    return Z if degrees_of_freedom == np.inf else float(stdtrit(degrees_of_freedom, 0.975))


def clip_interval(estimate: Estimate, floor: float, ceiling: float) -> Estimate:
    if estimate.low is None or estimate.high is None:
        return estimate
    return Estimate(estimate.value, max(estimate.low, floor), min(estimate.high, ceiling))


class Spread:
    """Of equal, independent rows, whose counts say all."""

    def share(self, masses: Masses, hits: Cells, among: Cells, otherwise: str = "There are no rows.") -> Estimate:
        """The share of the cells `among` that lies in the cells `hits`."""
        return proportion(sum(masses[cell] for cell in hits), sum(masses[cell] for cell in among), otherwise)

    def error(self, masses: Masses, gradient: Masses) -> tuple[float, float]:
        """The standard error and degrees of freedom of a function of the masses, by the delta method."""
        return float(np.sqrt(np.square(_centre_gradient(masses, gradient, None)) @ masses)), np.inf

    def merge_cells(self, into: Cells) -> "Spread":
        """With each cell moved to the one named."""
        return self


COUNTED = Spread()


@dataclass(frozen=True, eq=False)
class SampledSpread(Spread):
    products: Array  # (cells, cells): over the independent units, the sum of one cell's mass times another's
    is_grouped: bool
    has_fixed_events: bool = False  # a prevalence sets the events' share, so it does not vary
    kind_scales: tuple[float, float] = (1, 1)  # see `find_kind_scales`

    def units(self, masses: Masses, among: Cells) -> float:
        """Kish's effective number of independent units in these cells."""
        square = self.products[np.ix_(among, among)].sum()
        return float(sum(masses[cell] for cell in among) ** 2 / square) if square > 0 else 0.0

    def error(self, masses: Masses, gradient: Masses) -> tuple[float, float]:
        centred = _centre_gradient(masses, gradient, np.arange(len(masses)) % 2 if self.has_fixed_events else None)
        used = np.flatnonzero(centred)
        variance = max(float(centred[used] @ self.products[np.ix_(used, used)] @ centred[used]), 0.0)
        if not self.is_grouped:
            return variance**0.5, np.inf
        degrees_of_freedom = max(self.units(masses, np.flatnonzero(gradient).tolist()) - 1, 1)
        return (variance * (degrees_of_freedom + 1) / degrees_of_freedom) ** 0.5, degrees_of_freedom

    def effective(self, masses: Masses, hits: Cells, among: Cells) -> float:
        """How many equal, independent rows would give this share as surely (Korn and Graubard 1998)."""
        sizes = np.asarray(masses, float)
        total, units = sizes[list(among)].sum(), self.units(masses, among)
        share = sizes[list(hits)].sum() / total
        gradient = np.zeros(len(sizes))
        gradient[list(among)] = -share / total
        gradient[list(hits)] += 1 / total
        error, degrees_of_freedom = self.error(sizes, gradient)
        if 0 < share < 1 and error > 1e-9:
            return share * (1 - share) / error**2 * (Z / t_critical(degrees_of_freedom)) ** 2
        # One side is unseen. Its units would weigh what others of their kind do.
        kinds = (range(kind, len(sizes), 2) for kind in {cell % 2 for cell in among if not sizes[cell]})
        limits = [total * others / sizes[kind].sum() for kind in kinds if (others := self.units(sizes, kind))]
        return min([units, *limits])

    def bin_size(self, masses: Masses, others: int, events: int) -> float:
        """For a calibration bin. Its rarer outcome may by chance have fallen on light rows only."""
        size = self.effective(masses, (events,), (others, events))
        rarer = min(others, events, key=lambda cell: masses[cell])
        stray = self._weigh_stray(masses, (rarer,))
        return min(size, (masses[others] + masses[events]) / stray) if stray else size

    def cautious_size(self, masses: Masses, hits: Cells, among: Cells) -> float:
        """For a promise. Where the hits seen so far are light rows, a heavy one may yet come."""
        size = self.effective(masses, hits, among)
        return size * GROUPS_DISCOUNT if self.is_grouped else min(size, self.units(masses, among))

    def share(self, masses: Masses, hits: Cells, among: Cells, otherwise: str = "There are no rows.") -> Estimate:
        total = sum(masses[cell] for cell in among)
        if not total:
            return Estimate.undefined(otherwise)
        share, size = float(sum(masses[cell] for cell in hits) / total), self.effective(masses, hits, among)
        misses = [cell for cell in among if cell not in hits]
        low = share - _reach_above(1 - share, size, self._weigh_stray(masses, misses) / total)
        high = share + _reach_above(share, size, self._weigh_stray(masses, hits) / total)
        return Estimate(share, min(max(low, 0.0), share), max(min(high, 1.0), share))

    def _weigh_stray(self, masses: Masses, cells: Cells) -> float:
        """The weight of a row that these cells may have missed: the typical one of the other cell of their pair."""
        if self.is_grouped:
            return 0.0
        weights = [
            self.products[cell ^ 1, cell ^ 1] / masses[cell ^ 1] * self.kind_scales[cell % 2]
            for cell in cells
            if masses[cell ^ 1] > 0
        ]
        return float(max(weights, default=0.0))

    def merge_cells(self, into: Cells) -> "SampledSpread":
        moves = np.eye(max(into) + 1)[list(into)]
        return replace(self, products=moves.T @ self.products @ moves)

    def splits(self) -> list["SampledSpread"]:
        """For each place between two pairs of cells: the pairs before it as one, and those after it as another."""
        pairs = len(self.products) // 2
        sums = self.products.reshape(pairs, 2, pairs, 2).cumsum(axis=0).cumsum(axis=2)
        places = np.arange(pairs - 1)
        both, by_all, everything = sums[places, :, places, :], sums[:-1, :, -1, :], sums[-1, :, -1, :]
        across = by_all - both
        after = everything - by_all - across.transpose(0, 2, 1)
        products = np.block([[both, across], [across.transpose(0, 2, 1), after]]).clip(0)
        return [replace(self, products=split_products) for split_products in products]


def _centre_gradient(masses: Masses, gradient: Masses, strata: Array | None) -> Array:
    """Less its mean within each stratum, whose size does not vary."""
    sizes, slopes = np.asarray(masses, float), np.asarray(gradient, float)
    strata = np.zeros(len(sizes), int) if strata is None else strata
    totals = np.bincount(strata, sizes)
    centred = slopes - (np.bincount(strata, sizes * slopes) / np.where(totals > 0, totals, 1))[strata]
    return np.where(np.abs(centred) > 1e-12 * np.abs(slopes).max(), centred, 0)
