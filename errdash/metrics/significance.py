"""Differences between two results: their intervals and p-values, and Holm's correction."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import betainc, stdtr, stdtrit

from errdash.metrics import ranking
from errdash.metrics.arrays import Array, blocks, count_true, dot
from errdash.metrics.estimate import Estimate, Moments, Z, around
from errdash.metrics.sweep import Runs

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

    runs: Runs
    run_of_row: Array
    is_event: Array


def _tested(difference: float, error: float, freedom: float = np.inf) -> Difference:
    if error < 1e-14:  # no spread at all says nothing about sampling, whatever the difference
        exact = abs(difference) < 1e-14
        return Difference(Estimate(0.0, 0.0, 0.0) if exact else Estimate(difference), 1.0)
    interval = around(difference, error, "linear", float(stdtrit(freedom, 0.975)))
    return Difference(interval, float(2 * stdtr(freedom, -abs(difference) / error)))


def paired_areas(area: ranking.Area, first: Placed, second: Placed, counts: Array | None) -> Difference:
    """The difference of two areas on the same rows. For ROC-AUC this is DeLong's test."""
    before, after = area.value(first.runs), area.value(second.runs)
    tables = [ranking.shifts(area, first.runs, before), ranking.shifts(area, second.runs, after)]
    variance = stray = 0.0
    for block in blocks(len(first.is_event)):
        one, two = (t.take(s.run_of_row[block], axis=0) for t, s in zip(tables, (first, second), strict=True))
        own = np.where(second.is_event[block], two[:, 1], two[:, 0])
        own -= np.where(first.is_event[block], one[:, 1], one[:, 0])
        weights = np.ones(len(own)) if counts is None else counts[block]
        variance += dot(weights, own**2)
        stray += dot(weights, (two[:, 1] - one[:, 1]) ** 2)
    difference = after - before
    rarer = min(min(side.runs.total_events, side.runs.total - side.runs.total_events) for side in (first, second))
    if area is ranking.ROC_AUC and rarer >= ROWS_FOR_DELONG:
        return _tested(difference, variance**0.5)
    # One unseen event, for the reason given in `ranking.estimate`; and Student's t on the rarer kind of row.
    return _tested(difference, (variance + stray / first.runs.total) ** 0.5, max(rarer - 1, 1))


def paired_means(first: Array, second: Array, counts: Array | None) -> Difference:
    moments = Moments.of(second - first, counts)
    return _tested(moments.mean, moments.error, max(moments.rows - 1, 1))


def paired_ratios(first: tuple[Array, Array], second: tuple[Array, Array], counts: Array | None) -> Difference:
    """The difference of two ratios of sums, such as F1, from each row's numerator and denominator."""
    values, influences = [], []
    for top, bottom in (first, second):
        mean_bottom = np.average(bottom, weights=counts)
        values.append(float(np.average(top, weights=counts) / mean_bottom))
        influences.append((top - values[-1] * bottom) / mean_bottom)
    freedom = max(min(count_true(bottom > 0, counts) for _, bottom in (first, second)) - 1, 1)
    return _tested(values[1] - values[0], Moments.of(influences[1] - influences[0], counts).error, freedom)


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
