"""The few statistics by which columns are judged. They see samples, and are never reported as results."""

import numpy as np

from errdash.data.dataset import Dataset
from errdash.metrics import areas
from errdash.metrics.arrays import PROBABILITY_SLACK, Array
from errdash.metrics.sweep import Sweep

SIGNIFICANT_Z = 3.3  # standard errors, which chance exceeds once in a thousand times


def sample_rows(rows: int, most: int) -> Array:
    """Return the same random rows each time. Every k-th row could keep step with a cycle of classes."""
    if rows <= most:
        return np.arange(rows)
    return np.sort(np.random.default_rng(0).choice(rows, most, replace=False))


def sample_predictions(dataset: Dataset, most: int) -> Array:
    """Like `sample_rows`, but a row of counts is drawn as often as the predictions that it sums up."""
    if dataset.counts is None:
        return sample_rows(len(dataset), most)
    shares = dataset.counts / dataset.row_count
    return np.random.default_rng(0).choice(len(dataset), min(most, dataset.row_count), p=shares)


def _rank_values(values: Array) -> Array:
    """Return ranks from 1, with ties at their mean rank."""
    ordered = np.sort(values)
    return (np.searchsorted(ordered, values, "left") + np.searchsorted(ordered, values, "right") + 1) / 2


def compute_auc(values: Array, event: Array) -> float | None:
    """Return the chance that an event has a higher value than a non-event. None without both."""
    known = ~np.isnan(values)
    sweep = Sweep.of(values[known], event[known])
    return areas.roc_auc(sweep.segments) if sweep.has_both else None


def measure_separation(values: Array, event: Array) -> tuple[float, bool]:
    """Return how much higher the values are for the event, from -1 to 1, and whether that is beyond chance."""
    if (auc := compute_auc(values, event)) is None:
        return 0.0, False
    rows, events = len(event), int(event.sum())
    standard_error = np.sqrt((rows + 1) / (12 * events * (rows - events)))
    return 2 * auc - 1, bool(abs(auc - 0.5) > SIGNIFICANT_Z * standard_error)


def compute_kappa(truth: Array, pred: Array) -> float:
    """Return Cohen's kappa of two arrays of codes. Rows with -1 are left out, and -2 is always wrong."""
    known = (truth >= 0) & (pred != -1)
    if not known.any():
        return 0.0
    truth, pred = truth[known], pred[known]
    size = int(max(truth.max(), pred.max())) + 1
    chance_pairs = np.bincount(truth, minlength=size) @ np.bincount(pred[pred >= 0], minlength=size)
    by_chance = float(chance_pairs) / len(truth) ** 2
    return (float(np.mean(truth == pred)) - by_chance) / max(1 - by_chance, 1e-9)


def rank_correlation(first: Array, second: Array) -> float:
    known = ~(np.isnan(first) | np.isnan(second))
    first, second = _rank_values(first[known]), _rank_values(second[known])
    if len(first) < 3 or np.ptp(first) == 0 or np.ptp(second) == 0:
        return 0.0
    return float(np.corrcoef(first, second)[0, 1])


def in_unit_range(values: Array, scale: float = 1) -> bool:
    return not ((values < -PROBABILITY_SLACK * scale) | (values > (1 + PROBABILITY_SLACK) * scale)).any()


def sum_tolerance(classes: int) -> float:
    """Return how far a row's sum may be from 1: enough for probabilities rounded to two decimals."""
    return min(0.005 * classes + 0.001, 0.05)


def sums_to(total: float, matrix: Array) -> bool:
    """Return whether nearly all complete rows are shares of this total."""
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
