"""What a threshold costs. Some rows are charged for lying below it, and some for lying above."""

from typing import Any, NamedTuple

import numpy as np

from errdash.metrics.sweep import Sweep, Tally

ROUNDING = 1e-12  # totals closer than this share are equal, but for the order in which they were summed


class Charges(NamedTuple):
    """The scores of the rows that can be charged, and the price of each unit in their tally."""

    tally: Tally
    price: float = 1.0

    @property
    def total(self) -> float:
        return float(self.price * self.tally.total)


class Bill(NamedTuple):
    """The cost of a rule, beside that of the two rules which need no model."""

    total: float
    all_below: float  # nothing is flagged, or reviewed
    all_above: float


class Ledger(NamedTuple):
    """Misses below and false alarms above; or accepted errors below and reviews above. Only events pay below."""

    low: Charges
    high: Charges

    def below(self, score: Any) -> Any:
        return self.low.price * self.low.tally.below(score)

    def at_least(self, score: Any) -> Any:
        return self.high.price * (self.high.tally.total - self.high.tally.below(score))

    def accepting(self, limit: Any) -> Any:
        """The total, where a score equal to the limit counts as below it."""
        low, high = self
        return low.price * low.tally.at_most(limit) + high.price * (high.tally.total - high.tally.at_most(limit))

    def bill(self, total: float) -> Bill:
        return Bill(float(total), self.low.total, self.high.total)

    def cheapest(self, sweep: Sweep) -> Any:
        """The highest of the cheapest cuts. Raising a cut costs nothing until it meets an event, so it lies at one."""
        scores = sweep.events.values
        totals = np.append(self.below(scores) + self.at_least(scores), self.low.total)
        best = np.flatnonzero(totals <= totals.min() * (1 + ROUNDING))[-1]
        return sweep.all.below(scores[best]) if best < len(scores) else sweep.total
