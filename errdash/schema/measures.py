"""The few statistics by which columns are judged. They see samples, and are never reported as results."""

import numpy as np

from errdash.metrics import areas
from errdash.metrics.arrays import PROBABILITY_SLACK, Array
from errdash.metrics.sweep import Sweep


def sample_rows(rows: int, most: int) -> Array:
    """The same rows each time, from all over the file. Every k-th row could keep step with a cycle of classes."""
    if rows <= most:
        return np.arange(rows)
    return np.sort(np.random.default_rng(0).choice(rows, most, replace=False))


def ranks(values: Array) -> Array:
    """From 1, with ties at their mean rank."""
    ordered = np.sort(values)
    return (np.searchsorted(ordered, values, "left") + np.searchsorted(ordered, values, "right") + 1) / 2


def auc(values: Array, event: Array) -> float | None:
    """The chance that an event has a higher value than a non-event. None without both."""
    known = ~np.isnan(values)
    sweep = Sweep.of(values[known], event[known])
    return areas.roc_auc(sweep.runs) if sweep.has_both else None


def rank_correlation(first: Array, second: Array) -> float:
    known = ~(np.isnan(first) | np.isnan(second))
    first, second = ranks(first[known]), ranks(second[known])
    if len(first) < 3 or np.ptp(first) == 0 or np.ptp(second) == 0:
        return 0.0
    return float(np.corrcoef(first, second)[0, 1])


def in_unit_range(values: Array, scale: float = 1) -> bool:
    return not ((values < -PROBABILITY_SLACK * scale) | (values > (1 + PROBABILITY_SLACK) * scale)).any()


def sum_tolerance(classes: int) -> float:
    """Wide enough for probabilities rounded to two decimals."""
    return min(0.005 * classes + 0.001, 0.05)


def sums_to(total: float, matrix: Array) -> bool:
    """Whether nearly all complete rows are shares of this total."""
    matrix = matrix[np.isfinite(matrix).all(axis=-1)]
    if not len(matrix) or not in_unit_range(matrix, total):
        return False
    misses = np.abs(matrix.sum(axis=-1, dtype=np.float64) / total - 1) > sum_tolerance(matrix.shape[-1])
    return bool(misses.mean() <= 0.05)


def is_distribution(matrix: Array) -> bool:
    return sums_to(1, matrix) or sums_to(100, matrix)


def is_whole(values: Array) -> bool:
    known = values[np.isfinite(values)]
    return bool((known == np.round(known)).all())


def is_zero_or_one(values: Array) -> bool:
    return bool(((values == 0) | (values == 1) | np.isnan(values)).all())


def softmax(logits: Array) -> Array:
    with np.errstate(invalid="ignore"):
        shares = np.exp(logits - logits.max(axis=-1, keepdims=True))
        shares /= shares.sum(axis=-1, keepdims=True)
    return shares
