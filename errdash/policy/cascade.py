"""The cascade: rows that would go to review get another model's answer, which may be wrong too."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from errdash.metrics.arrays import Array
from errdash.metrics.sampling import Sampling
from errdash.metrics.sweep import Tally
from errdash.metrics.thresholds import ROUNDING, Charges, CostCurve
from errdash.problems import InputError
from errdash.wording import listed, quoted

HIGHEST = float(np.finfo(float).max)  # the widest limit. Rows that are always deferred lie above it, at infinity


@dataclass(frozen=True)
class Cascade:
    to: str  # the other model's name
    prices: tuple[float, float] | None = None  # of one answer: the first model's, which is always paid, and the other's

    def price_per_row(self, deferred_share: Any) -> Any:
        assert self.prices is not None
        return self.prices[0] + self.prices[1] * deferred_share


def read_prices(prices: Mapping[str, float], first: str, second: str) -> tuple[float, float]:
    if missing := [quoted(name) for name in (first, second) if name not in prices]:
        raise InputError(f"There is no price for {listed(missing)}. Give one for each of the two models.", "price")
    return prices[first], prices[second]


@dataclass(frozen=True, eq=False)
class CascadeCurve:
    """The deferred rows and the errors of a cascade, for any limit on the error score."""

    rows: Tally
    errors: CostCurve  # the first model's up to a limit, and the second's above it

    @classmethod
    def of(cls, scores: Array, first_is_wrong: Array, second_is_wrong: Array, sampling: Sampling) -> "CascadeCurve":
        first, second = (
            Charges(Tally.of(scores[is_wrong], sampling.take(is_wrong)))
            for is_wrong in (first_is_wrong, second_is_wrong)
        )
        return cls(Tally.of(scores, sampling), CostCurve(first, second))

    def list_limits(self) -> Array:
        """Return each limit that defers other rows than the next, from the fewest deferred to all."""
        scores = np.unique(self.rows.values)
        return np.append(scores[np.isfinite(scores)][::-1], -np.inf)

    def count_deferred(self, limits: Any) -> Any:
        return self.rows.total - self.rows.at_most(np.minimum(limits, HIGHEST))

    def deferred_share(self, limits: Any) -> Any:
        return self.count_deferred(limits) / self.rows.total

    def count_errors(self, limits: Any) -> Any:
        return self.errors.total_accepting(np.minimum(limits, HIGHEST))

    def accuracy(self, limits: Any) -> Any:
        return 1 - self.count_errors(limits) / self.rows.total

    def find_limit_within(self, errors: float) -> float | None:
        """Return the limit that defers the fewest rows and makes at most these errors, if any does."""
        limits = self.list_limits()
        is_within = self.count_errors(limits) <= errors * (1 + ROUNDING)
        return float(limits[is_within.argmax()]) if is_within.any() else None

    def find_cheapest_limit(self, costs: CostCurve) -> float:
        """Return the limit that defers the fewest rows, among those with the lowest total."""
        limits = self.list_limits()
        totals = costs.total_accepting(limits)
        return float(limits[(totals <= totals.min() * (1 + ROUNDING)).argmax()])
