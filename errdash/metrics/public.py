"""The public metric functions: array-likes in, checked, then handed to the shared Sweep."""

import numbers
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from errdash.metrics import areas, calibration
from errdash.metrics.arrays import PROBABILITY_SLACK, Array, unit_interval
from errdash.metrics.counts import Confusion
from errdash.metrics.sweep import Sweep


def evaluate_all(
    wrongness_scores: ArrayLike, y_true: ArrayLike, y_pred: ArrayLike, probs_max: ArrayLike
) -> dict[str, float]:
    """Six metrics of the error question. A metric is NaN where it is undefined, as ROC-AUC is without errors."""
    scores, wrong = _errors(wrongness_scores, y_true, y_pred)
    confidence = _probabilities(probs_max, len(wrong))
    ece = calibration.equal_width(Sweep.of(confidence, wrong), 15, flipped=True).ece
    sweep = Sweep.of(scores, wrong)
    runs = sweep.runs
    risk_area = areas.aurc(runs)
    return {
        "roc_auc_wrong": areas.roc_auc(runs) if sweep.has_both else np.nan,
        "pr_auc_wrong": areas.average_precision(runs) if sweep.has_both else np.nan,
        "arc_auc_above_baseline": areas.arc_auc_above_baseline(runs, risk_area),
        "aurc": risk_area,
        "ece": ece,
        "base_accuracy": (sweep.total - sweep.total_events) / sweep.total,
    }


def accuracy_rejection_curve(
    wrongness_scores: ArrayLike, y_true: ArrayLike, y_pred: ArrayLike, step: int = 1
) -> dict[str, Array]:
    """Accuracy on what remains after rejecting the 0, step, 2 step, ... most wrong-looking rows."""
    _require_count(step, "step")
    runs = Sweep.of(*_errors(wrongness_scores, y_true, y_pred)).runs
    rejected = np.arange(0, runs.total, step)
    kept = runs.total - rejected
    return {"rejection_rate": rejected / runs.total, "accuracy": 1 - np.interp(kept, runs.rows, runs.events) / kept}


def arc_auc_above_baseline(arc: Mapping[str, ArrayLike]) -> float:
    """The trapezoid area between an accuracy-rejection curve and its first point, where the curve is higher."""
    rates = _scores(arc["rejection_rate"], "rejection_rate")
    accuracy = _scores(arc["accuracy"], "accuracy", len(rates))
    return float(np.trapezoid(np.maximum(accuracy - accuracy[0], 0), rates))


def aurc(wrongness_scores: ArrayLike, y_true: ArrayLike, y_pred: ArrayLike) -> float:
    """The area under the risk-coverage curve. Lower is better."""
    return areas.aurc(Sweep.of(*_errors(wrongness_scores, y_true, y_pred)).runs)


def expected_calibration_error(probs_max: ArrayLike, correct: ArrayLike, n_bins: int = 15) -> float:
    """ECE over equal-width bins that are closed on the right. 0 is best."""
    _require_count(n_bins, "n_bins")
    right = _vector(correct, "correct")
    if right.dtype != bool and not ((right == 0) | (right == 1)).all():
        raise ValueError("correct must hold only True and False, or 1 and 0.")
    sweep = Sweep.of(_probabilities(probs_max, len(right)), right == 0)
    return calibration.equal_width(sweep, n_bins, flipped=True).ece


def confusion_counts(y_true: ArrayLike, y_pred: ArrayLike, positive_label: Any) -> Confusion:
    """`.tp`, `.fp`, `.fn` and `.tn` for one label against the rest."""
    truth, predicted = _label_pair(y_true, y_pred)
    if _is_text(truth) != isinstance(positive_label, str):
        raise ValueError(f"positive_label {positive_label!r} and the labels must both be text or both be numbers.")
    positive, flagged = truth == positive_label, predicted == positive_label
    return Confusion.of((positive & flagged).sum(), flagged.sum(), positive.sum(), len(truth))


def _vector(values: ArrayLike, name: str, length: int | None = None) -> Array:
    array = np.asarray(values)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1:
        raise ValueError(f"{name} must hold one value a row, but has shape {array.shape}.")
    if not len(array):
        raise ValueError(f"{name} is empty.")
    if length is not None and len(array) != length:
        raise ValueError(f"The inputs have unequal lengths: {name} has {len(array)} values, not {length}.")
    return array


def _scores(values: ArrayLike, name: str, length: int | None = None) -> Array:
    array = _vector(values, name, length)
    try:
        array = array.astype(float, copy=False)
    except (TypeError, ValueError):
        raise ValueError(f"{name} must hold only numbers.") from None
    if np.isnan(array.min()):
        raise ValueError(f"{name} is NaN at position {np.isnan(array).argmax()}. Drop or fill such rows.")
    return array


def _probabilities(values: ArrayLike, length: int) -> Array:
    array = _scores(values, "probs_max", length)
    low, high = array.min(), array.max()
    if low < -PROBABILITY_SLACK or high > 1 + PROBABILITY_SLACK:
        raise ValueError(f"probs_max must hold probabilities between 0 and 1, but runs from {low:g} to {high:g}.")
    return unit_interval(array) if low < 0 or high > 1 else array


def _labels(values: ArrayLike, name: str, length: int | None = None) -> Array:
    # numpy would turn the list [1, "a", nan] into three strings.
    mixed = isinstance(values, list | tuple) and any(isinstance(value, str) for value in values)
    array = _vector(np.array(values, dtype=object) if mixed else values, name, length)
    if array.dtype.kind == "S":
        return array.astype(str)
    if array.dtype == object:
        kinds = set(map(type, array))
        if all(issubclass(kind, str) for kind in kinds):
            return array
        if not all(issubclass(kind, numbers.Real | np.bool_) for kind in kinds):
            raise ValueError(f"{name} has missing labels, or mixes text with numbers. Give every row one kind.")
        array = np.array(array.tolist())
    if array.dtype.kind == "f" and np.isnan(array).any():
        raise ValueError(f"{name} has a missing label at position {np.isnan(array).argmax()}. Drop such rows.")
    return array


def _is_text(labels: Array) -> bool:
    return isinstance(labels[0], str)


def _label_pair(y_true: ArrayLike, y_pred: ArrayLike) -> tuple[Array, Array]:
    truth = _labels(y_true, "y_true")
    predicted = _labels(y_pred, "y_pred", len(truth))
    if _is_text(truth) != _is_text(predicted):
        raise ValueError("One of y_true and y_pred holds text labels and the other numeric ones. Convert one of them.")
    return truth, predicted


def _errors(wrongness_scores: ArrayLike, y_true: ArrayLike, y_pred: ArrayLike) -> tuple[Array, Array]:
    truth, predicted = _label_pair(y_true, y_pred)
    return _scores(wrongness_scores, "wrongness_scores", len(truth)), truth != predicted


def _require_count(value: int, name: str) -> None:
    if not isinstance(value, numbers.Integral) or value < 1:
        raise ValueError(f"{name} must be a whole number of at least 1, not {value!r}.")
