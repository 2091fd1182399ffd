"""How the sizes of a few cells of rows vary from sample to sample, which gives every rate of them its interval.

Cells come in pairs: the rows without the event, then those with it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from errdash.metrics.arrays import Array
from errdash.metrics.estimate import Estimate, Z, proportion, reach, wilson

# A sample that misses a large, bad group looks both better and surer than it should. Set by simulation.
GROUPS_DISCOUNT = 0.8

Cells = Sequence[int]
Masses = Sequence[float] | Array


class Spread:
    """Of equal, independent rows, whose counts say all."""

    def share(self, masses: Masses, hits: Cells, among: Cells, otherwise: str = "There are no rows.") -> Estimate:
        """The share of the cells `among` that lies in the cells `hits`."""
        return proportion(sum(masses[cell] for cell in hits), sum(masses[cell] for cell in among), otherwise)

    def error(self, masses: Masses, gradient: Masses) -> tuple[float, float]:
        """The standard error and degrees of freedom of a function of the masses, by the delta method."""
        return float(np.sqrt(np.square(_centred(masses, gradient, None)) @ masses)), np.inf

    def merged(self, into: Cells) -> "Spread":
        """With each cell moved to the one named."""
        return self


COUNTED = Spread()


@dataclass(frozen=True, eq=False)
class SampledSpread(Spread):
    products: Array  # (cells, cells): over the independent units, the sum of one cell's mass times another's
    is_grouped: bool
    has_fixed_events: bool = False  # a prevalence sets the events' share, so it does not vary

    def units(self, masses: Masses, among: Cells) -> float:
        """Kish's effective number of independent units in these cells."""
        square = self.products[np.ix_(among, among)].sum()
        return float(sum(masses[cell] for cell in among) ** 2 / square) if square > 0 else 0.0

    def error(self, masses: Masses, gradient: Masses) -> tuple[float, float]:
        centred = _centred(masses, gradient, np.arange(len(masses)) % 2 if self.has_fixed_events else None)
        used = np.flatnonzero(centred)
        variance = max(float(centred[used] @ self.products[np.ix_(used, used)] @ centred[used]), 0.0)
        if not self.is_grouped:
            return variance**0.5, np.inf
        freedom = max(self.units(masses, np.flatnonzero(gradient).tolist()) - 1, 1)
        return (variance * (freedom + 1) / freedom) ** 0.5, freedom

    def effective(self, masses: Masses, hits: Cells, among: Cells) -> float:
        """How many equal, independent rows would give this share as surely (Korn and Graubard 1998)."""
        sizes = np.asarray(masses, float)
        total, units = sizes[list(among)].sum(), self.units(masses, among)
        share = sizes[list(hits)].sum() / total
        gradient = np.zeros(len(sizes))
        gradient[list(among)] = -share / total
        gradient[list(hits)] += 1 / total
        error, freedom = self.error(sizes, gradient)
        if 0 < share < 1 and error > 1e-9:
            return share * (1 - share) / error**2 * (Z / reach(freedom)) ** 2
        # One side is unseen. Its units would weigh what others of their kind do.
        kinds = (range(kind, len(sizes), 2) for kind in {cell % 2 for cell in among if not sizes[cell]})
        return min([units, *(total * self.units(sizes, kind) / mass for kind in kinds if (mass := sizes[kind].sum()))])

    def cautious(self, masses: Masses, hits: Cells, among: Cells) -> float:
        """For a promise. Where the hits seen so far are light rows, a heavy one may yet come."""
        size = self.effective(masses, hits, among)
        return size * GROUPS_DISCOUNT if self.is_grouped else min(size, self.units(masses, among))

    def share(self, masses: Masses, hits: Cells, among: Cells, otherwise: str = "There are no rows.") -> Estimate:
        total = sum(masses[cell] for cell in among)
        if not total:
            return Estimate.undefined(otherwise)
        share, size = float(sum(masses[cell] for cell in hits) / total), self.effective(masses, hits, among)
        low, high = wilson(share * size, size)
        return Estimate(share, min(float(low), share), max(float(high), share))

    def merged(self, into: Cells) -> "SampledSpread":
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
        return [replace(self, products=one) for one in products]


def _centred(masses: Masses, gradient: Masses, strata: Array | None) -> Array:
    """Less its mean within each stratum, whose size does not vary."""
    sizes, slopes = np.asarray(masses, float), np.asarray(gradient, float)
    strata = np.zeros(len(sizes), int) if strata is None else strata
    totals = np.bincount(strata, sizes)
    centred = slopes - (np.bincount(strata, sizes * slopes) / np.where(totals > 0, totals, 1))[strata]
    return np.where(np.abs(centred) > 1e-12 * np.abs(slopes).max(), centred, 0)
