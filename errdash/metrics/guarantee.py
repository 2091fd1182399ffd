"""Thresholds that keep their promise on new rows: an error rate, a precision or a recall.

The first two use Learn-then-Test (Angelopoulos et al. 2021).

The candidates are score quantiles, fixed without a look at the errors. Each is tested with an exact binomial
p-value, from low coverage to high. One sequence would die on an early unlucky error, so several starts share the
risk, and a sequence that reaches the next start hands its share on (the fallback procedure of Wiens 2003).
For errors, every candidate holds a sliver too, so that overwhelming evidence between two starts is not missed.
A recall needs no search: its threshold is an order statistic of the positives' scores.
With weights or groups, each test takes the effective number of rows, which is estimated: the promise is approximate.
A recall then also allows for one heavy positive that was never drawn, as Fay and Feuer's gamma bound does (1997).
"""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
from scipy.special import betaincc

from errdash.metrics import ranking
from errdash.metrics.arrays import Array, ratio, to_python_number
from errdash.metrics.counts import FN, FP, TP
from errdash.metrics.sampling import Sampling
from errdash.metrics.sweep import Sweep

CANDIDATES = 400
CASCADE_CANDIDATES = 100  # each takes a pass over the rows
STARTS = 5
LAST_START = 0.8
RESERVE = 0.02  # the part of the risk that all candidates share alike
MOST_GROWTH = 1000
LAST_FLAG_START = 0.25
FLAG_SHARES = 0.6 ** np.arange(STARTS)  # most risk goes to the early starts, the only ones that a rare class can pass

# From each candidate's rows and errors, the target and the risk, to the last candidate that is certified.
Search = Callable[[Array, Array, float, float], int | None]


@dataclass(frozen=True)
class Certificate:
    """Rows at or below `threshold` are accepted. Where nothing is certified, the last two fields say what could be."""

    threshold: float | None
    accepted: float
    errors: float
    lowest_target: float | None = None
    more_rows: int | None = None


@dataclass(frozen=True)
class FlagCertificate:
    """The `cut` lowest-scored rows lie below the threshold. Without a cut, `highest_target` says what would certify."""

    cut: float | None
    highest_target: float | None = None


def certify(sweep: Sweep, max_error: float, risk: float) -> Certificate:
    """The widest threshold whose error rate is at most `max_error`, except with probability `risk`."""
    return _certify_candidates(_find_widest, sweep, *_list_candidates(sweep), max_error, risk)


def certify_cascade(
    sweep: Sweep, thresholds: Array, error_masks: Iterable[Array], sampling: Sampling, max_error: float, risk: float
) -> Certificate:
    """The widest threshold at which a cascade errs on at most `max_error` of all rows, except with probability `risk`.

    `error_masks` has the cascade's errors at each of the ascending thresholds. They may fall and rise again: a
    sequence of tests needs only an order that is fixed beforehand, and the certified threshold is itself tested.
    """
    rows, errors = np.array([_count_effective(is_wrong, sampling) for is_wrong in error_masks]).T
    return _certify_candidates(_find_widest_cascade, sweep, thresholds, rows, errors, max_error, risk)


def _count_effective(is_wrong: Array, sampling: Sampling) -> tuple[float, float]:
    """The equal and independent rows that these are worth, and the errors among them."""
    cells = is_wrong.view(np.int8)
    masses = sampling.totals(cells, 2)
    if sampling.is_simple:
        return masses.sum(), masses[1]
    rows = sampling.sampled_spread(cells, 2).cautious_size(masses, (1,), (0, 1))
    return rows, rows * masses[1] / masses.sum()


def _find_widest_cascade(rows: Array, errors: Array, max_error: float, risk: float) -> int | None:
    # Every candidate is tested on all rows, and either model may be the better, so the starts span the whole range.
    starts = np.linspace(0, len(rows) - 1, STARTS).astype(int)
    shares = np.bincount(starts, minlength=len(rows))
    return _find_last_passed(_p_values(rows, errors, max_error), _divide_risk(risk, shares))


def _certify_candidates(
    search: Search, sweep: Sweep, thresholds: Array, rows: Array, errors: Array, max_error: float, risk: float
) -> Certificate:
    best = search(rows, errors, max_error, risk)
    if best is not None:
        return Certificate(float(thresholds[best]), *map(to_python_number, sweep.at_most(thresholds[best])))
    more = _estimate_more_rows(search, rows, errors, max_error, risk, sweep.all.size)
    return Certificate(None, 0, 0, _find_lowest_target(search, rows, errors, max_error, risk), more)


def certify_recall(sweep: Sweep, recall: float, risk: float) -> FlagCertificate:
    """The highest threshold whose recall is at least `recall`, except with probability `risk`."""
    if not sweep.sampling.is_simple:
        return _certify_sampled_recall(sweep, recall, risk)
    positives = sweep.total_events

    def holds(missed: int, target: float) -> bool:
        return bool(_p_values(positives, missed, 1 - target) <= risk)

    missed = bisect_left(range(positives), True, key=lambda count: not holds(count, recall)) - 1
    if missed >= 0:
        return FlagCertificate(int(sweep.all.below(sweep.events.value_at(missed))))
    return FlagCertificate(None, next((target for target in _targets_below(recall) if holds(0, target)), None))


def _certify_sampled_recall(sweep: Sweep, recall: float, risk: float) -> FlagCertificate:
    shares = np.linspace(0, 1 - recall, CANDIDATES // 4)
    thresholds = sweep.events.value_at(shares * sweep.total_events)
    missed, found = _count_with_stray(sweep, thresholds)
    passes = np.logical_and.accumulate(betaincc(missed, found, 1 - recall) <= risk)
    if passes[0]:
        return FlagCertificate(to_python_number(sweep.all.below(thresholds[passes][-1])))
    targets = (target for target in _targets_below(recall) if betaincc(missed[0], found[0], 1 - target) <= risk)
    return FlagCertificate(None, next(targets, None))


def _count_with_stray(sweep: Sweep, thresholds: Array) -> tuple[Array, Array]:
    """At each threshold, the effective numbers of missed and of found positives, with one more that is missed.

    They give a beta distribution the mean and the variance of the missed share. For equal rows it is the exact test's.
    """
    share = sweep.events.below(thresholds) / sweep.total_events
    variance = share * (1 - share) / sweep.effective(thresholds, "above", (FN,), (FN, TP))
    stray = _weigh_stray_positive(sweep, thresholds) / sweep.total_events
    variance = (variance + np.square(stray * (1 - share)) / (1 + stray)) / np.square(1 + stray)
    share = (share + stray) / (1 + stray)
    size = share * (1 - share) / variance
    return share * size, (1 - share) * size


def _weigh_stray_positive(sweep: Sweep, thresholds: Array) -> Array:
    """At each threshold, the mass of a positive row, or group, below it that the sample may have missed."""
    typical = np.full(len(thresholds), ranking.stray_shares(sweep)[1] * sweep.total)
    weights = sweep.sampling.weights
    if weights is None:
        return typical
    # Where no other row outscores a positive, weights that go by the class cannot be told from those by the score.
    is_parted = sweep.sampling.strata is None and sweep.is_event[sweep.is_event.argmax() :].all()
    as_positives = np.where(sweep.is_event, weights, weights * (1 if is_parted else sweep.kind_scales[1]))
    heaviest = np.maximum.accumulate(as_positives)[np.searchsorted(sweep.all.values, thresholds, "right") - 1]
    return np.maximum(heaviest, typical)


def certify_precision(sweep: Sweep, precision: float, risk: float) -> FlagCertificate:
    """The lowest threshold whose precision is at least `precision`, except with probability `risk`."""
    if not sweep.total_events:
        return FlagCertificate(None)
    find = _make_cut_finder(sweep, risk)
    if precision < 1 and (cut := find(precision)) is not None:
        return FlagCertificate(cut)
    # The starts move with the target, so a bisection could miss the highest.
    return FlagCertificate(
        None, next((target for target in _targets_below(precision) if find(target) is not None), None)
    )


def _targets_below(target: float) -> list[float]:
    return [digits / 1000 for digits in range(999, 0, -1) if digits / 1000 < target]


def _make_cut_finder(sweep: Sweep, risk: float) -> Callable[[float], float | None]:
    """For any target, the cut. Candidates are counts of flagged rows; with weights or groups, of typical events."""
    is_simple, unit = sweep.sampling.is_simple, ranking.stray_shares(sweep)[1] * sweep.total
    total = sweep.total if is_simple else sweep.total / unit

    def candidates(first: float) -> tuple[Array, Array, Array, Array]:
        # Counts grow geometrically, since a rare class lies within the top fraction of a percent.
        counts = np.unique(np.ceil(np.geomspace(first, total, CANDIDATES)).clip(1, total))
        thresholds = sweep.all.value_at(sweep.total - counts * (1 if is_simple else unit))
        (flagged, true_positives), rows = (
            sweep.at_least(thresholds),
            sweep.effective(thresholds, "above", (TP,), (FP, TP)),
        )
        return (
            counts,
            sweep.total - flagged,
            rows,
            flagged - true_positives if is_simple else rows * (1 - true_positives / flagged),
        )

    fixed = None if is_simple else candidates(1)

    def find(precision: float) -> float | None:
        fewest = math.log(risk / STARTS) / math.log(precision) if precision > 0 else 0
        first = min(max(2 * fewest, 1), total)
        counts, cuts, rows, false_alarms = fixed or candidates(first)
        starts = np.searchsorted(counts, np.geomspace(first, max(first, LAST_FLAG_START * total), STARTS))
        shares = np.bincount(starts.clip(max=len(counts) - 1), FLAG_SHARES / FLAG_SHARES.sum(), len(counts))
        best = _find_last_passed(_p_values(rows, false_alarms, 1 - precision), shares * risk)
        return None if best is None else to_python_number(cuts[best])

    return find


def _list_candidates(sweep: Sweep) -> tuple[Array, Array, Array]:
    """Thresholds, with the rows and the errors that each accepts."""
    if sweep.sampling.is_simple:
        thresholds = sweep.all.last_within(np.ceil(np.arange(1, CANDIDATES + 1) / CANDIDATES * sweep.total))
        return thresholds, *sweep.at_most(thresholds)
    thresholds = sweep.all.quantiles(CANDIDATES)
    (accepted, errors), rows = sweep.at_most(thresholds), sweep.effective(thresholds, "below", (1,), (0, 1))
    return thresholds, rows, rows * ratio(errors, accepted, 0.0)


def _find_widest(rows: Array, errors: Array, max_error: float, risk: float) -> int | None:
    # Starts lie where a test could pass at all, which depends on the number of rows alone.
    fewest = math.log(risk / STARTS) / math.log1p(-max_error)
    first = min(max(2 * fewest / rows[-1], 0.02), 1.0)
    coverages = np.linspace(first, max(first, LAST_START), STARTS)
    shares = np.bincount(np.ceil(coverages * CANDIDATES).astype(int).clip(1, CANDIDATES) - 1, minlength=CANDIDATES)
    return _find_last_passed(_p_values(rows, errors, max_error), _divide_risk(risk, shares))


def _divide_risk(risk: float, starts: Array) -> Array:
    """Return each candidate's own risk. `starts` has how many sequences start at each."""
    return risk * ((1 - RESERVE) * starts / STARTS + RESERVE / len(starts))


def _p_values(rows: Array | float, errors: Array | float, max_error: float) -> Array:
    """The chance of so few errors, were their rate `max_error`."""
    return np.where(errors < rows, betaincc(errors + 1, np.maximum(rows - errors, 1e-9), max_error), 1.0)


def _find_last_passed(p_values: Array, risks: Array) -> int | None:
    """Tests in order. Each has its own part of the risk, and all that the one before had if that passed."""
    best, level = None, 0.0
    for index, (p, risk) in enumerate(zip(p_values.tolist(), risks.tolist(), strict=True)):
        level += risk
        if level > 0 and p <= level:
            best = index
        else:
            level = 0.0
    return best


def _find_lowest_target(search: Search, rows: Array, errors: Array, above: float, risk: float) -> float | None:
    """The lowest target of two significant digits that these rows would certify."""
    powers = range(max(math.floor(math.log10(above)), -12) - 1, -1)
    targets = [
        target
        for power in powers
        for digits in range(10, 100)
        if (target := round(digits * 10.0**power, -power)) > above
    ]
    first = bisect_left(targets, True, key=lambda target: search(rows, errors, target, risk) is not None)
    return targets[first] if first < len(targets) else None


def _estimate_more_rows(
    search: Search, rows: Array, errors: Array, max_error: float, risk: float, size: int
) -> int | None:
    """About how many more rows would do, if they were like these. None where no amount is likely to."""
    # A handful of clean rows at the very top is no evidence that a large sample would be clean there too.
    expected = errors if not errors[-1] else np.maximum(errors, 0.5)
    growths = np.geomspace(1.05, MOST_GROWTH, 120).tolist()
    first = bisect_left(
        growths, True, key=lambda growth: search(rows * growth, expected * growth, max_error, risk) is not None
    )
    return int(float(f"{max(size * (growths[first] - 1), 1):.2g}")) if first < len(growths) else None
