"""Differences between two results, on rows or over seeds and folds: intervals, p-values and Holm's correction."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import betainc, ndtr, stdtr, stdtrit

from errdash.metrics import ranking
from errdash.metrics.arrays import Array, blocks, count_true, dot
from errdash.metrics.estimate import Estimate, Z, make_interval, t_critical
from errdash.metrics.sampling import Sampling
from errdash.metrics.sweep import Sweep

LEVEL = 0.05
ROWS_FOR_DELONG = 40  # of the rarer kind; with fewer, DeLong's plain test names a winner too often
FARTHEST = 12.0  # normal deviates; a p-value further out is reported as this one's


@dataclass(frozen=True)
class Difference:
    """The second result minus the first."""

    estimate: Estimate
    p: float


@dataclass(frozen=True, eq=False)
class SegmentedRows:
    """Rows placed in their segments, which is all that a paired test needs of them."""

    sweep: Sweep
    segment_of_row: Array
    is_event: Array

    @classmethod
    def of(cls, scores: Array, is_event: Array, sampling: Sampling) -> "SegmentedRows":
        sweep = Sweep.of(scores, is_event, sampling)
        return cls(sweep, sweep.find_segments(scores), is_event)


def _test_difference(difference: float, error: float, degrees_of_freedom: float = np.inf) -> Difference:
    if error < 1e-14:  # no spread at all says nothing about sampling, whatever the difference
        exact = abs(difference) < 1e-14
        return Difference(Estimate(0.0, 0.0, 0.0) if exact else Estimate(difference), 1.0)
    interval = make_interval(difference, error, "linear", float(stdtrit(degrees_of_freedom, 0.975)))
    return Difference(interval, float(2 * stdtr(degrees_of_freedom, -abs(difference) / error)))


def compare_paired_areas(
    area: ranking.Area, first: SegmentedRows, second: SegmentedRows, sampling: Sampling
) -> Difference:
    """The difference of two areas on the same rows. For ROC-AUC on equal, independent rows this is DeLong's test."""
    tables, mass, total = (
        [ranking.influences(area, side.sweep) for side in (first, second)],
        sampling.mass,
        first.sweep.total,
    )
    changes, stray = np.empty(len(first.is_event)), 0.0
    for block in blocks(len(first.is_event)):
        before, after = (
            table.take(side.segment_of_row[block], axis=0) for table, side in zip(tables, (first, second), strict=True)
        )
        changes[block] = np.where(second.is_event[block], after[:, 1], after[:, 0])
        changes[block] -= np.where(first.is_event[block], before[:, 1], before[:, 0])
        gaps = after[:, 1] - before[:, 1]
        stray += dot(gaps, gaps if mass is None else gaps * mass[block]) / total
    moments, difference = sampling.mean(changes), area.of(second.sweep) - area.of(first.sweep)
    variance = moments.error**2 * ((total - 1) / total if sampling.is_simple else 1)
    degrees_of_freedom = np.inf if sampling.groups is None else moments.degrees_of_freedom
    rarer = min(ranking.count_effective_units(side.sweep).min() for side in (first, second))
    if area is ranking.ROC_AUC and rarer >= ROWS_FOR_DELONG:
        return _test_difference(difference, variance**0.5, degrees_of_freedom)
    # One unseen event, for the reason given in `ranking.estimate`; and Student's t on the rarer kind of row.
    stray *= ranking.stray_shares(first.sweep)[1] ** 2
    return _test_difference(difference, (variance + stray) ** 0.5, min(degrees_of_freedom, max(rarer - 1, 1)))


def compare_paired_means(first: Array, second: Array, sampling: Sampling) -> Difference:
    moments = sampling.mean(second - first)
    return _test_difference(moments.mean, moments.error, moments.degrees_of_freedom)


def compare_paired_ratios(first: tuple[Array, Array], second: tuple[Array, Array], sampling: Sampling) -> Difference:
    """The difference of two ratios of sums, such as F1, from each row's numerator and denominator."""
    values, influences = [], []
    for top, bottom in (first, second):
        mean_bottom = np.average(bottom, weights=sampling.mass)
        values.append(float(np.average(top, weights=sampling.mass) / mean_bottom))
        influences.append((top - values[-1] * bottom) / mean_bottom)
    moments = sampling.mean(influences[1] - influences[0])
    rows = min(count_true(bottom > 0, sampling.counts) for _, bottom in (first, second))
    return _test_difference(values[1] - values[0], moments.error, min(moments.degrees_of_freedom, max(rows - 1, 1)))


def mcnemar(fixed: int, broken: int, rows: int) -> Difference:
    """The change in accuracy on the same rows: the exact test, with Agresti and Min's interval."""
    fewer, more = sorted((fixed, broken))
    p = 1.0 if fixed == broken else min(1.0, 2 * float(betainc(more, fewer + 1, 0.5)))
    centre = (fixed - broken) / (rows + 2)
    half = Z * float(np.sqrt(fixed + broken + 1 - (fixed - broken) * centre)) / (rows + 2)
    value = (fixed - broken) / rows
    return Difference(Estimate(value, max(min(centre - half, value), -1), min(max(centre + half, value), 1)), p)


def compare_paired_errors(first: Array, second: Array, sampling: Sampling) -> Difference:
    """The change in accuracy, from whether each of the same rows is wrong."""
    if not sampling.is_simple:
        return compare_paired_means(second.view(np.int8), first.view(np.int8), sampling)
    rows = len(first) if sampling.counts is None else int(sampling.counts.sum())
    return mcnemar(int(sampling.total(first & ~second)), int(sampling.total(second & ~first)), rows)


def compute_sign_p(losses: Array, sampling: Sampling) -> float:
    """The one-sided p-value for "more is lost than gained". With equal, independent rows it is McNemar's exact test.

    Otherwise it is that test at the effective number of rows or groups that changed, which has the statistic of the
    score test on the groups' own sums. A few groups therefore prove nothing, however many rows they have.
    """
    terms = losses.astype(float) if sampling.mass is None else losses * sampling.mass
    sums = terms if sampling.groups is None else np.bincount(sampling.groups, terms)
    lost, gained = sums[sums > 0].sum(), -sums[sums < 0].sum()
    if lost <= gained:
        return 1.0
    unit = dot(sums, sums) / (lost + gained)
    return float(betainc(lost / unit, gained / unit + 1, 0.5))


def compare_unpaired(first: Estimate, second: Estimate) -> Difference:
    """Independent samples. Newcombe's rule joins the two intervals, so their skew carries over."""
    if first.value is None or second.value is None:
        raise ValueError("Both values must be defined.")
    difference = second.value - first.value
    if first.low is None or first.high is None or second.low is None or second.high is None:
        return Difference(Estimate(difference), 1.0)
    down = float(np.hypot(second.value - second.low, first.high - first.value))
    up = float(np.hypot(second.high - second.value, first.value - first.low))
    p = _test_difference(difference, (down if difference > 0 else up) / Z).p
    return Difference(Estimate(difference, difference - down, difference + up), p)


def holm(p_values: Sequence[float]) -> list[float]:
    order = np.argsort(p_values, kind="stable")
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.asarray(p_values)[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1).tolist()


@dataclass(frozen=True)
class OverRuns:
    """One value for each run, None where it is not defined. At least one is."""

    values: tuple[float | None, ...]

    @property
    def defined(self) -> list[float]:
        return [value for value in self.values if value is not None]

    @property
    def mean(self) -> float:
        return float(np.mean(self.defined))

    @property
    def sd(self) -> float | None:
        return float(np.std(self.defined, ddof=1)) if len(self.defined) > 1 else None


@dataclass(frozen=True)
class RunGap:
    """The second mean minus the first, with the standard error that the runs alone give it."""

    value: float
    error: float
    degrees_of_freedom: float


def compare_unpaired_runs(first: OverRuns, second: OverRuns) -> RunGap:
    """A single run is taken to vary as the other model's runs do."""
    gap, sizes = second.mean - first.mean, np.array([len(first.defined), len(second.defined)])
    if first.sd is None or second.sd is None:
        return RunGap(gap, (first.sd or second.sd or 0) * float(np.sum(1 / sizes)) ** 0.5, max(int(sizes.max()) - 1, 1))
    variances = np.array([first.sd, second.sd]) ** 2 / sizes
    degrees_of_freedom = variances.sum() ** 2 / np.sum(variances**2 / (sizes - 1)) if variances.any() else 1
    return RunGap(gap, float(variances.sum() ** 0.5), float(degrees_of_freedom))


def compare_paired_runs(first: OverRuns, second: OverRuns) -> RunGap:
    gaps = np.subtract(second.defined, first.defined)
    return RunGap(float(gaps.mean()), float(gaps.std(ddof=1) / len(gaps) ** 0.5), len(gaps) - 1)


def add_row_error(gap: RunGap, by_rows: Difference, share_rows: bool, widening: float = 1) -> Difference:
    """The gap, claiming no more than the rows allow.

    Runs that share their rows also share the luck of that sample, which their spread cannot show, so the two margins
    add in squares. Runs on separate rows show it already, and the wider margin holds.
    """
    from scipy.optimize import brentq

    if by_rows.estimate.low is None or by_rows.estimate.high is None:
        return Difference(Estimate(gap.value), 1.0)
    row_error, size = widening * (by_rows.estimate.high - by_rows.estimate.low) / (2 * Z), abs(gap.value)

    def margin(deviates: float) -> float:
        margins = abs(float(stdtrit(gap.degrees_of_freedom, ndtr(-deviates)))) * gap.error, deviates * row_error
        return float(np.hypot(*margins)) if share_rows else max(margins)

    if size <= margin(1e-6) + 1e-14:
        deviates = 0.0
    else:
        deviates = (
            FARTHEST if size >= margin(FARTHEST) else brentq(lambda deviates: margin(deviates) - size, 1e-6, FARTHEST)
        )
    interval = Estimate(gap.value, gap.value - margin(Z), gap.value + margin(Z))
    return Difference(interval, max(float(2 * ndtr(-deviates)), by_rows.p))


def estimate_run_mean(runs: OverRuns, pooled: Estimate, share_rows: bool, widening: float = 1) -> Estimate:
    """One model's mean. The margins join as in `with_rows`, each side apart, which keeps the skew."""
    if pooled.value is None or pooled.low is None or pooled.high is None:
        return Estimate(runs.mean)
    size = len(runs.defined)
    by_runs = 0.0 if runs.sd is None else t_critical(size - 1) * runs.sd / size**0.5
    by_rows = widening * np.array([pooled.value - pooled.low, pooled.high - pooled.value])
    down, up = (np.hypot if share_rows else np.maximum)(by_runs, by_rows).tolist()
    return Estimate(runs.mean, runs.mean - down, runs.mean + up)
