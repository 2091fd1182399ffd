"""Calibration: a Sweep over probabilities, cut into bins and set against how often the event happened."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from errdash.metrics.arrays import Array, dot, ratio
from errdash.metrics.estimate import Estimate, Z, reach, wilson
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
    evidence: Array  # the equal, independent rows that each bin is worth
    chance_gap: float  # between all stated and all observed hits, 95 times in 100

    @property
    def observed(self) -> Array:
        return self.hits / self.rows

    @property
    def band(self) -> tuple[Array, Array]:
        return wilson(self.observed * self.evidence, self.evidence)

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
        return bool(abs(self.stated @ self.rows - self.hits.sum()) > self.chance_gap)

    def ece_if_calibrated(self) -> Estimate:
        """The ECE that chance alone would give these probabilities: its mean, and the range of 95% of samples."""
        trials = np.maximum(np.rint(self.evidence), 1).astype(np.int64)
        draws = np.random.default_rng(0).binomial(trials, self.stated, (SIMULATIONS, len(trials))) / trials
        # A bin's rows differ in probability, so they vary a little less than one binomial does.
        shrink = np.sqrt(ratio(self.variance, self.rows * self.stated * (1 - self.stated), 0.0).clip(0, 1))
        eces = (np.abs(draws - self.stated) * self.rows * shrink).sum(axis=1) / self.rows.sum()
        low, high = np.quantile(eces, [0.025, 0.975])
        return Estimate(float(eces.mean()), float(low), float(high))


def equal_width(sweep: Sweep, bins: int, flipped: bool = False) -> Bins:
    """Bins closed on the right, with 0 in the first. `flipped` means that the Sweep's events are the misses."""
    return _cut(sweep, np.linspace(0, 1, bins + 1)[1:], flipped)


def equal_ratio(sweep: Sweep, bins: int, lowest: float, flipped: bool = False) -> Bins:
    """Bins of equal width on a log scale from `lowest` to 1. The first also holds every lower probability."""
    return _cut(sweep, np.geomspace(lowest, 1, bins + 1)[1:], flipped)


def equal_count(sweep: Sweep, bins: int, flipped: bool = False) -> Bins:
    """Bins of about equal rows. Tied probabilities stay together."""
    return _cut(sweep, np.unique(sweep.all.quantiles(bins)), flipped)


def isotonic(sweep: Sweep, flipped: bool = False) -> Bins:
    """The bins that isotonic regression picks, by pooling adjacent violators."""
    from scipy.optimize import isotonic_regression  # slow to import, and rarely needed

    runs, whole = sweep.runs, sweep.runs.part(slice(None))
    fit = isotonic_regression(whole.rates, weights=whole.sizes, increasing=not flipped)
    return _cut(sweep, sweep.all.last_within(runs.rows[fit.blocks[1:]]), flipped)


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
    stated, variance = (total / rows).clip(0, 1), np.maximum(total - squared, 0)
    if sweep.sampling.is_simple:
        return Bins(rows, hits, stated, variance, lowest, highest, rows, Z * np.sqrt(variance.sum()) + 0.5)
    spread, masses = sweep.sampled_spread(highest[:-1], "below"), np.stack([rows - events, events], axis=1).ravel()
    evidence = np.array([spread.effective(masses, (at + 1,), (at, at + 1)) for at in range(0, len(masses), 2)])
    error, freedom = spread.error(masses, (np.array([flipped, not flipped]) - stated[:, None]).ravel())
    return Bins(rows, hits, stated, variance, lowest, highest, evidence, reach(freedom) * error + sweep.all.unit / 2)


def _sums(values: Array, counts: Array | None) -> tuple[float, float]:
    weighted = values if counts is None else values * counts
    return float(weighted.sum()), dot(weighted, values)
