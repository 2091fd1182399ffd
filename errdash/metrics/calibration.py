"""Calibration: a Sweep over probabilities, cut into bins and set against how often the event happened."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from errdash.metrics.arrays import Array, dot, ratio
from errdash.metrics.estimate import Estimate, Z, wilson
from errdash.metrics.sweep import Sweep

SIMULATIONS = 2000


@dataclass(frozen=True, eq=False)
class Bins:
    """The non-empty bins, in ascending order."""

    rows: Array
    hits: Array
    stated: Array  # the mean probability
    variance: Array  # of the hits, were every probability true
    lowest: Array
    highest: Array

    @property
    def observed(self) -> Array:
        return self.hits / self.rows

    @property
    def band(self) -> tuple[Array, Array]:
        return wilson(self.hits, self.rows)

    @property
    def ece(self) -> float:
        """The row-weighted mean of |observed - stated|. 0 is best."""
        return float(np.abs(self.hits - self.stated * self.rows).sum() / self.rows.sum())

    @property
    def mean_stated(self) -> float:
        return float(self.stated @ self.rows / self.rows.sum())

    @property
    def mean_observed(self) -> float:
        return float(self.hits.sum() / self.rows.sum())

    @property
    def gap_is_real(self) -> bool:
        """Whether mean stated and mean observed differ by more than chance allows, were the model calibrated."""
        return bool(abs(self.stated @ self.rows - self.hits.sum()) > Z * np.sqrt(self.variance.sum()) + 0.5)

    def ece_if_calibrated(self) -> Estimate:
        """The ECE that chance alone would give these probabilities: its mean, and the range of 95% of samples."""
        draws = np.random.default_rng(0).binomial(self.rows, self.stated, (SIMULATIONS, len(self.rows)))
        # A bin's rows differ in probability, so they vary a little less than one binomial does.
        shrink = np.sqrt(ratio(self.variance, self.rows * self.stated * (1 - self.stated), 0.0).clip(0, 1))
        eces = (np.abs(draws - self.rows * self.stated) * shrink).sum(axis=1) / self.rows.sum()
        low, high = np.quantile(eces, [0.025, 0.975])
        return Estimate(float(eces.mean()), float(low), float(high))


def equal_width(sweep: Sweep, bins: int, flipped: bool = False) -> Bins:
    """Bins closed on the right, with 0 in the first. `flipped` means that the Sweep's events are the misses."""
    return _cut(sweep, np.linspace(0, 1, bins + 1)[1:], flipped)


def equal_count(sweep: Sweep, bins: int, flipped: bool = False) -> Bins:
    """Bins of about equal rows. Tied probabilities stay together."""
    ranks = -(-np.arange(1, bins + 1) * sweep.total // bins) - 1
    return _cut(sweep, np.unique(sweep.all.value_at(ranks)), flipped)


def isotonic(sweep: Sweep, flipped: bool = False) -> Bins:
    """The bins that isotonic regression picks, by pooling adjacent violators."""
    from scipy.optimize import isotonic_regression  # slow to import, and rarely needed

    runs, whole = sweep.runs, sweep.runs.part(slice(None))
    fit = isotonic_regression(whole.rates, weights=whole.sizes, increasing=not flipped)
    return _cut(sweep, sweep.all.value_at(runs.rows[fit.blocks[1:]] - 1), flipped)


@dataclass(frozen=True)
class BrierSplit:
    """Brier = miscalibration - discrimination + uncertainty (Dimitriadis, Gneiting and Jordan 2021)."""

    brier: float
    miscalibration: float
    discrimination: float
    uncertainty: float


def brier_split(sweep: Sweep, pooled: Bins, flipped: bool = False) -> BrierSplit:
    """`pooled` are the Sweep's isotonic bins."""
    stated, squared = _sums(*sweep.all.between(-np.inf, np.inf))
    on_events, _ = _sums(*sweep.events.between(-np.inf, np.inf))
    on_hits = stated - on_events if flipped else on_events
    brier = max(float(squared - 2 * on_hits + pooled.hits.sum()) / sweep.total, 0.0)
    recalibrated = float(pooled.hits @ (1 - pooled.observed)) / sweep.total
    uncertainty = pooled.mean_observed * (1 - pooled.mean_observed)
    return BrierSplit(brier, max(brier - recalibrated, 0.0), max(uncertainty - recalibrated, 0.0), uncertainty)


def _cut(sweep: Sweep, tops: Array, flipped: bool) -> Bins:
    edges = np.concatenate([[-np.inf], tops[:-1], [np.inf]])
    rows, events = (np.diff(through) for through in sweep.at_most(edges))
    pieces = [sweep.all.between(low, high) for low, high in pairwise(edges)]
    filled = [(*_sums(values, counts), values[0], values[-1]) for values, counts in pieces if len(values)]
    total, squared, lowest, highest = np.array(filled).T
    rows, events = rows[rows > 0], events[rows > 0]
    hits = rows - events if flipped else events
    return Bins(rows, hits, (total / rows).clip(0, 1), np.maximum(total - squared, 0), lowest, highest)


def _sums(values: Array, counts: Array | None) -> tuple[float, float]:
    weighted = values if counts is None else values * counts
    return float(weighted.sum()), dot(weighted, values)
