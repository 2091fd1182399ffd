"""How the events gather at the top of a ranking: gains, lift by decile, and Kolmogorov and Smirnov's distance."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from errdash.metrics.arrays import Array, blocks, ratio
from errdash.metrics.benefit import cell_masses
from errdash.metrics.estimate import Estimate, Z, reach, wilson
from errdash.metrics.sweep import Runs, Sweep

DECILES = 10


class Separation(NamedTuple):
    """The largest recall minus false positive rate, and where it lies."""

    ks: float
    flagged: float  # the share of all rows
    recall: float
    false_rate: float


def separation(runs: Runs) -> Separation:
    others, largest, at = runs.total - runs.total_events, 0.0, 0
    for block in blocks(len(runs.rows)):
        gaps = (runs.rows[block] - runs.events[block]) / others - runs.events[block] / runs.total_events
        if gaps.max() > largest + 1e-12:
            largest, at = float(gaps.max()), block.start + int(gaps.argmax())
    recall = float(1 - runs.events[at] / runs.total_events)
    return Separation(min(largest, 1), float(1 - runs.rows[at] / runs.total), recall, max(recall - largest, 0))


def gains(runs: Runs, shares: Array) -> Array:
    """The share of the events among each top share of the rows. Tied rows share their events evenly."""
    return 1 - np.interp((1 - shares) * runs.total, runs.rows, runs.events) / runs.total_events


def _decile_edges(sweep: Sweep) -> Array:
    """The scores in which deciles meet, each with the next float up, so that its tie is a band of its own."""
    met = sweep.all.value_at(np.arange(1, DECILES) / DECILES * sweep.total)
    return np.unique(np.r_[met, np.nextafter(met, np.inf)])


@dataclass(frozen=True, eq=False)
class Deciles:
    """Tenths of the rows, from the highest scores down."""

    base_rate: float
    rates: list[Estimate]

    @classmethod
    def of(cls, sweep: Sweep) -> "Deciles":
        edges = _decile_edges(sweep)
        (reaching, events), spread = sweep.at_least(np.r_[-np.inf, edges]), sweep.spread(edges, "above")
        masses, past = cell_masses(reaching, events), np.r_[reaching[1:], 0]
        is_event, size, rates = np.arange(len(masses)) % 2 == 1, sweep.total / DECILES, []
        for decile in range(DECILES):
            inside = np.minimum(reaching, (decile + 1) * size) - np.maximum(past, decile * size)
            part = np.repeat(ratio(np.where(inside > 1e-9 * size, inside, 0), reaching - past, 0.0), 2)
            rate = float((masses * part) @ is_event / (masses @ part))
            error, freedom = spread.error(masses, part * (is_event - rate) / size)
            if 1e-9 < rate < 1 - 1e-9 and error > 0:
                rows = rate * (1 - rate) / (error * reach(freedom) / Z) ** 2
                rates.append(Estimate(rate, *wilson(rate * rows, float(rows))))
            else:  # no variance tells the effective size
                whole = spread.share(masses, np.flatnonzero(part * is_event).tolist(), np.flatnonzero(part).tolist())
                rates.append(Estimate(rate, min(whole.low or 0, rate), max(whole.high or 0, rate)))
        return cls(sweep.total_events / sweep.total, rates)

    @property
    def lifts(self) -> list[Estimate]:
        """The base rate is taken as known."""
        ends = np.array([(rate.value, rate.low, rate.high) for rate in self.rates], float) / self.base_rate
        return [Estimate(*one) for one in ends.tolist()]
