"""Calibration: probabilities set against how often the event happened, and ways to recalibrate them."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.special import betainc, expit

from errdash.metrics.arrays import Array, blocks, dot, ratio, running_total
from errdash.metrics.estimate import Estimate, Z, t_critical, wilson
from errdash.metrics.sweep import Sweep

SIMULATIONS = 2000
TEMPERATURE_RANGE = (0.001, 1000.0)
STRETCH_LEVEL = 0.025  # the chance that any stretch of a calibrated model's bins is called off


class Stretch(NamedTuple):
    """Neighbouring bins, with the hits that they hold and those that their probabilities expect."""

    lowest: float
    highest: float
    hits: float
    expected: float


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

    def find_faulty_stretches(self, are_independent: bool) -> list[Stretch]:
        """The stretch that is most clearly too low, and the one too high, as far as chance cannot explain them.

        The clearer comes first. ECE overlooks a stretch with few hits.

        Each bin gets a binomial test, with Bonferroni's correction. So do the lowest bins together, and the highest,
        unless groups tie the bins to each other.
        """
        size = len(self.rows)
        spans = [(first, first + 1) for first in range(size)]
        if are_independent:
            spans += [(0, stop) for stop in range(2, size)] + [(first, size) for first in range(1, size - 1)]
        firsts, stops = np.array(spans).T
        expected_by_bin = self.stated * self.rows
        by_bin = (self.rows, self.hits, expected_by_bin, expected_by_bin * self.rows / self.evidence)
        rows, hits, expected, variance = (through[stops] - through[firsts] for through in map(running_total, by_bin))
        # The weight of one independent row. A stretch that expects nothing takes that of its first bin.
        unit = np.where(variance > 0, ratio(variance, expected, 1.0), (self.rows / self.evidence)[firsts])
        seen, unseen, stated = hits / unit, (rows - hits).clip(0) / unit, (expected / rows).clip(0, 1)
        so_many = np.where(seen > 0, betainc(seen, unseen + 1, stated), 1)
        so_few = np.where(unseen > 0, betainc(unseen, seen + 1, 1 - stated), 1)
        stretches = []
        for tail in sorted((so_many, so_few), key=np.min):
            worst = int(tail.argmin())
            if 2 * tail[worst] * len(spans) < STRETCH_LEVEL:
                ends = self.lowest[firsts[worst]] if firsts[worst] else 0, self.highest[stops[worst] - 1]
                stretches.append(Stretch(*map(float, (*ends, hits[worst], expected[worst]))))
        return stretches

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
    return _cut_into_bins(sweep, np.linspace(0, 1, bins + 1)[1:], flipped)


def compute_ece(probabilities: Array, is_hit: Array, bins: int) -> float:
    """The ECE of the bins of `equal_width`, without the sort that a Sweep takes."""
    # Sums of whole numbers do not depend on the order of the rows. These are as fine as their total allows.
    scale = 2.0 ** (62 - len(probabilities).bit_length())
    gaps, place_type = np.zeros(bins + 2, np.int64), np.min_scalar_type(bins + 1)
    for block in blocks(len(probabilities), width=4):
        stated = probabilities[block]
        # Only a comparison with the edge itself is exact, so arithmetic just finds the nearest.
        nearest_edge = np.rint(stated * bins)
        places = nearest_edge.astype(place_type) + (stated > nearest_edge * (1 / bins))
        np.add.at(gaps, places, ((stated - is_hit[block]) * scale).astype(np.int64))
    gaps[1] += gaps[0]  # a probability of 0
    gaps[-2] += gaps[-1]  # one of 1, where the last edge rounds to just below it
    return float(np.abs(gaps[1:-1]).sum() / scale / len(probabilities))


def equal_ratio(sweep: Sweep, bins: int, lowest: float, flipped: bool = False) -> Bins:
    """Bins of equal width on a log scale from `lowest` to 1. The first also holds every lower probability."""
    return _cut_into_bins(sweep, np.geomspace(lowest, 1, bins + 1)[1:], flipped)


def equal_count(sweep: Sweep, bins: int, flipped: bool = False) -> Bins:
    """Bins of about equal rows. Tied probabilities stay together."""
    return _cut_into_bins(sweep, np.unique(sweep.all.quantiles(bins)), flipped)


def isotonic(sweep: Sweep, flipped: bool = False) -> Bins:
    """The bins that isotonic regression picks, by pooling adjacent violators."""
    from scipy.optimize import isotonic_regression  # slow to import, and rarely needed

    segments, whole = sweep.segments, sweep.segments.get_block(slice(None))
    fit = isotonic_regression(whole.rates, weights=whole.sizes, increasing=not flipped)
    return _cut_into_bins(sweep, sweep.all.last_within(segments.rows[fit.blocks[1:]]), flipped)


@dataclass(frozen=True)
class BrierSplit:
    """Brier = miscalibration - discrimination + uncertainty (Dimitriadis, Gneiting and Jordan 2021)."""

    brier: float
    miscalibration: float
    discrimination: float
    uncertainty: float


def brier_split(sweep: Sweep, pooled: Bins, flipped: bool = False) -> BrierSplit:
    """`pooled` are the Sweep's isotonic bins."""
    stated, squared = _sum_with_squares(*sweep.all.between(-np.inf, np.inf))
    on_events, _ = _sum_with_squares(*sweep.events.between(-np.inf, np.inf))
    on_hits = stated - on_events if flipped else on_events
    brier = max(float(squared - 2 * on_hits + pooled.hits.sum()) / sweep.total, 0.0)
    recalibrated = float(pooled.hits @ (1 - pooled.observed)) / sweep.total
    uncertainty = pooled.mean_observed * (1 - pooled.mean_observed)
    return BrierSplit(brier, max(brier - recalibrated, 0.0), max(uncertainty - recalibrated, 0.0), uncertainty)


def _cut_into_bins(sweep: Sweep, tops: Array, flipped: bool) -> Bins:
    edges = np.concatenate([[-np.inf], tops[:-1], [np.inf]])
    rows, events = (np.diff(through) for through in sweep.at_most(edges))
    pieces = [sweep.all.between(low, high) for low, high in pairwise(edges)]
    filled = [(*_sum_with_squares(values, counts), values[0], values[-1]) for values, counts in pieces if len(values)]
    total, squared, lowest, highest = np.array(filled).T
    rows, events = rows[rows > 0], events[rows > 0]
    hits = rows - events if flipped else events
    stated, variance = (total / rows).clip(0, 1), np.maximum(total - squared, 0)
    if sweep.sampling.is_simple:
        return Bins(rows, hits, stated, variance, lowest, highest, rows, Z * np.sqrt(variance.sum()) + 0.5)
    spread, masses = sweep.sampled_spread(highest[:-1], "below"), np.stack([rows - events, events], axis=1).ravel()
    evidence = np.array([spread.bin_size(masses, cell, cell + 1) for cell in range(0, len(masses), 2)])
    error, degrees_of_freedom = spread.error(masses, (np.array([flipped, not flipped]) - stated[:, None]).ravel())
    return Bins(
        rows,
        hits,
        stated,
        variance,
        lowest,
        highest,
        evidence,
        t_critical(degrees_of_freedom) * error + sweep.all.unit / 2,
    )


def _sum_with_squares(values: Array, counts: Array | None) -> tuple[float, float]:
    weighted = values if counts is None else values * counts
    return float(weighted.sum()), dot(weighted, values)


def _relative(weights: Array | None, rows: int) -> Array:
    """With a mean of 1, so that the tolerances of a fit mean the same on any scale."""
    return np.ones(rows) if weights is None else weights / weights.mean()


def fit_temperature(logits: Array, truth: Array, weights: Array | None = None) -> float:
    """The T for which softmax(logits / T) has the lowest log loss (Guo et al. 2017)."""
    from scipy.optimize import minimize_scalar  # slow to import, and rarely needed

    true_logits = logits[np.arange(len(logits)), truth]
    scored = np.isfinite(true_logits)  # no temperature helps a class that the model never scores
    gaps = logits[scored] - logits[scored].max(axis=1, keepdims=True)
    mass = _relative(weights, len(logits))[scored]
    shortfall = float(dot((logits.max(axis=1) - true_logits)[scored], mass))

    def loss(log_temperature: float) -> float:
        sharpness = np.exp(-log_temperature)
        return float(dot(np.log(np.einsum("ij->i", np.exp(gaps * sharpness))), mass) + shortfall * sharpness)

    return float(np.exp(minimize_scalar(loss, bounds=np.log(TEMPERATURE_RANGE), options={"xatol": 1e-4}).x))


def fit_isotonic(confidence: Array, right: Array, weights: Array | None = None) -> Callable[[Array], Array]:
    """The rising map from confidence to the chance of being right that fits best. Weights must be above 0."""
    from scipy.optimize import isotonic_regression

    levels, level_of_row = np.unique(confidence, return_inverse=True)
    mass = _relative(weights, len(right))
    rows = np.bincount(level_of_row, weights=mass)
    fit = isotonic_regression(np.bincount(level_of_row, weights=right * mass) / rows, weights=rows)
    knots = np.unique(np.r_[fit.blocks[:-1], fit.blocks[1:] - 1])
    return lambda values: np.interp(values, levels[knots], fit.x[knots])


def fit_logistic(log_odds: Array, event: Array, weights: Array | None = None) -> tuple[float, float]:
    """The slope and intercept for which expit(slope * log_odds + intercept) has the lowest log loss (Platt 1999)."""
    from scipy.optimize import minimize

    mass = _relative(weights, len(event))

    def loss(line: Array) -> tuple[float, Array]:
        fitted = line[0] * log_odds + line[1]
        residuals = (expit(fitted) - event) * mass
        gradient = np.array([dot(residuals, log_odds), residuals.sum()]) / len(event)
        return float(dot(np.logaddexp(0, np.where(event, -fitted, fitted)), mass)) / len(event), gradient

    slope, intercept = minimize(loss, [1.0, 0.0], jac=True, method="BFGS", options={"gtol": 1e-8}).x
    return float(slope), float(intercept)
