"""Differences between two results: their intervals and p-values, and Holm's correction."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import betainc, stdtr, stdtrit

from errdash.metrics import ranking
from errdash.metrics.arrays import Array, blocks, count_true, dot
from errdash.metrics.estimate import Estimate, Z, around
from errdash.metrics.sampling import Sampling
from errdash.metrics.sweep import Sweep

LEVEL = 0.05
ROWS_FOR_DELONG = 40  # of the rarer kind; with fewer, DeLong's plain test names a winner too often


@dataclass(frozen=True)
class Difference:
    """The second result minus the first."""

    estimate: Estimate
    p: float


@dataclass(frozen=True, eq=False)
class Placed:
    """Rows placed in their runs, which is all that a paired test needs of them."""

    sweep: Sweep
    run_of_row: Array
    is_event: Array


def _tested(difference: float, error: float, freedom: float = np.inf) -> Difference:
    if error < 1e-14:  # no spread at all says nothing about sampling, whatever the difference
        exact = abs(difference) < 1e-14
        return Difference(Estimate(0.0, 0.0, 0.0) if exact else Estimate(difference), 1.0)
    interval = around(difference, error, "linear", float(stdtrit(freedom, 0.975)))
    return Difference(interval, float(2 * stdtr(freedom, -abs(difference) / error)))


def paired_areas(area: ranking.Area, first: Placed, second: Placed, sampling: Sampling) -> Difference:
    """The difference of two areas on the same rows. For ROC-AUC on equal, independent rows this is DeLong's test."""
    tables, mass, total = [ranking.influences(area, s.sweep) for s in (first, second)], sampling.mass, first.sweep.total
    changes, stray = np.empty(len(first.is_event)), 0.0
    for block in blocks(len(first.is_event)):
        one, two = (t.take(s.run_of_row[block], axis=0) for t, s in zip(tables, (first, second), strict=True))
        changes[block] = np.where(second.is_event[block], two[:, 1], two[:, 0])
        changes[block] -= np.where(first.is_event[block], one[:, 1], one[:, 0])
        gaps = two[:, 1] - one[:, 1]
        stray += dot(gaps, gaps if mass is None else gaps * mass[block]) / total
    moments, difference = sampling.mean(changes), area.of(second.sweep) - area.of(first.sweep)
    variance = moments.error**2 * ((total - 1) / total if sampling.is_simple else 1)
    freedom = np.inf if sampling.groups is None else moments.freedom
    rarer = min(ranking.units(side.sweep).min() for side in (first, second))
    if area is ranking.ROC_AUC and rarer >= ROWS_FOR_DELONG:
        return _tested(difference, variance**0.5, freedom)
    # One unseen event, for the reason given in `ranking.estimate`; and Student's t on the rarer kind of row.
    stray *= ranking.stray_shares(first.sweep)[1] ** 2
    return _tested(difference, (variance + stray) ** 0.5, min(freedom, max(rarer - 1, 1)))


def paired_means(first: Array, second: Array, sampling: Sampling) -> Difference:
    moments = sampling.mean(second - first)
    return _tested(moments.mean, moments.error, moments.freedom)


def paired_ratios(first: tuple[Array, Array], second: tuple[Array, Array], sampling: Sampling) -> Difference:
    """The difference of two ratios of sums, such as F1, from each row's numerator and denominator."""
    values, influences = [], []
    for top, bottom in (first, second):
        mean_bottom = np.average(bottom, weights=sampling.mass)
        values.append(float(np.average(top, weights=sampling.mass) / mean_bottom))
        influences.append((top - values[-1] * bottom) / mean_bottom)
    moments = sampling.mean(influences[1] - influences[0])
    rows = min(count_true(bottom > 0, sampling.counts) for _, bottom in (first, second))
    return _tested(values[1] - values[0], moments.error, min(moments.freedom, max(rows - 1, 1)))


def mcnemar(fixed: int, broken: int, rows: int) -> Difference:
    """The change in accuracy on the same rows: the exact test, with Agresti and Min's interval."""
    fewer, more = sorted((fixed, broken))
    p = 1.0 if fixed == broken else min(1.0, 2 * float(betainc(more, fewer + 1, 0.5)))
    centre = (fixed - broken) / (rows + 2)
    half = Z * float(np.sqrt(fixed + broken + 1 - (fixed - broken) * centre)) / (rows + 2)
    value = (fixed - broken) / rows
    return Difference(Estimate(value, max(min(centre - half, value), -1), min(max(centre + half, value), 1)), p)


def unpaired(first: Estimate, second: Estimate) -> Difference:
    """Independent samples. Newcombe's rule joins the two intervals, so their skew carries over."""
    if first.value is None or second.value is None:
        raise ValueError("Both values must be defined.")
    difference = second.value - first.value
    if first.low is None or first.high is None or second.low is None or second.high is None:
        return Difference(Estimate(difference), 1.0)
    down = float(np.hypot(second.value - second.low, first.high - first.value))
    up = float(np.hypot(second.high - second.value, first.value - first.low))
    p = _tested(difference, (down if difference > 0 else up) / Z).p
    return Difference(Estimate(difference, difference - down, difference + up), p)


def holm(p_values: Sequence[float]) -> list[float]:
    order = np.argsort(p_values, kind="stable")
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.asarray(p_values)[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1).tolist()
