"""The public metric functions: array-likes in, checked, then handed to the shared Sweep."""

import numbers
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from errdash.metrics import areas, calibration
from errdash.metrics.arrays import PROBABILITY_SLACK, Array, clip_to_unit_interval
from errdash.metrics.counts import Confusion
from errdash.metrics.sweep import Sweep


def evaluate_all(
    wrongness_scores: ArrayLike, y_true: ArrayLike, y_pred: ArrayLike, probs_max: ArrayLike
) -> dict[str, float]:
    """Measure how well a score ranks a model's errors, and how well its confidence is calibrated.

    Parameters
    ----------
    wrongness_scores : array-like of shape (n_rows,)
        Higher for a row that looks more likely to be wrong, such as 1 - confidence. Only their order matters.
    y_true, y_pred : array-like of shape (n_rows,)
        The true and the predicted labels, all text or all numbers.
    probs_max : array-like of shape (n_rows,)
        The probability of each row's predicted label, from 0 to 1.

    Returns
    -------
    dict of str to float
        `roc_auc_wrong`, `pr_auc_wrong`: ROC-AUC and average precision with errors as the event. NaN unless there are
        both right and wrong rows.
        `arc_auc_above_baseline`: the mean gain in accuracy over all rejection rates. Higher is better.
        `aurc`: the area under the risk-coverage curve. Lower is better.
        `ece`: the expected calibration error over 15 bins.
        `base_accuracy`: the accuracy with no row rejected.

    Raises
    ------
    ValueError
        If an input is empty, has missing values, or differs in length from the others, or a value is out of range.

    Examples
    --------
    >>> from errdash.metrics import evaluate_all
    >>> scores = evaluate_all([0.1, 0.2, 0.3, 0.4], [1, 1, 0, 0], [1, 0, 0, 1], [0.9, 0.8, 0.7, 0.6])
    >>> scores["roc_auc_wrong"], scores["base_accuracy"]
    (0.75, 0.5)
    """
    scores, wrong = _check_scored_errors(wrongness_scores, y_true, y_pred)
    confidence = _check_probabilities(probs_max, len(wrong))
    ece = calibration.compute_ece(confidence, ~wrong, 15)
    sweep = Sweep.of(scores, wrong)
    segments = sweep.segments
    risk_area = areas.aurc(segments)
    return {
        "roc_auc_wrong": areas.roc_auc(segments) if sweep.has_both else np.nan,
        "pr_auc_wrong": areas.average_precision(segments) if sweep.has_both else np.nan,
        "arc_auc_above_baseline": areas.arc_auc_above_baseline(segments, risk_area),
        "aurc": risk_area,
        "ece": ece,
        "base_accuracy": (sweep.total - sweep.total_events) / sweep.total,
    }


def accuracy_rejection_curve(
    wrongness_scores: ArrayLike, y_true: ArrayLike, y_pred: ArrayLike, step: int = 1
) -> dict[str, Array]:
    """Compute the accuracy that remains as the most wrong-looking rows are rejected.

    Tied rows share their errors evenly, so the curve does not depend on the order of the rows.

    Parameters
    ----------
    wrongness_scores : array-like of shape (n_rows,)
        Higher for a row that looks more likely to be wrong, such as 1 - confidence. Only their order matters.
    y_true, y_pred : array-like of shape (n_rows,)
        The true and the predicted labels, all text or all numbers.
    step : int, default 1
        The rows rejected between one point and the next.

    Returns
    -------
    dict of str to ndarray of shape (ceil(n_rows / step),)
        `rejection_rate`, the share of rows rejected, which rises from 0; and `accuracy` on the other rows.

    Raises
    ------
    ValueError
        If an input is empty, has missing values, or differs in length from the others, or `step` is below 1.

    Examples
    --------
    >>> from errdash.metrics import accuracy_rejection_curve
    >>> curve = accuracy_rejection_curve([0.1, 0.2, 0.3, 0.4], [1, 1, 0, 0], [1, 1, 0, 1])
    >>> curve["rejection_rate"].tolist()
    [0.0, 0.25, 0.5, 0.75]
    >>> curve["accuracy"].tolist()
    [0.75, 1.0, 1.0, 1.0]
    """
    _require_count(step, "step")
    segments = Sweep.of(*_check_scored_errors(wrongness_scores, y_true, y_pred)).segments
    rejected = np.arange(0, segments.total, step)
    kept = segments.total - rejected
    return {
        "rejection_rate": rejected / segments.total,
        "accuracy": 1 - np.interp(kept, segments.rows, segments.events) / kept,
    }


def arc_auc_above_baseline(arc: Mapping[str, ArrayLike]) -> float:
    """Compute the area by which an accuracy-rejection curve rises above its first point.

    Parameters
    ----------
    arc : mapping of str to array-like of shape (n_points,)
        `rejection_rate` and `accuracy`, as `accuracy_rejection_curve` returns them.

    Returns
    -------
    float
        The trapezoid area, from 0 to 1. Higher is better. Points below the first count as level with it.

    Raises
    ------
    ValueError
        If an input is empty, has missing values, or differs in length from the others.

    Examples
    --------
    >>> from errdash.metrics import arc_auc_above_baseline
    >>> arc_auc_above_baseline({"rejection_rate": [0, 0.25, 0.5, 0.75], "accuracy": [0.75, 1, 1, 1]})
    0.15625
    """
    rates = _check_scores(arc["rejection_rate"], "rejection_rate")
    accuracy = _check_scores(arc["accuracy"], "accuracy", len(rates))
    return float(np.trapezoid(np.maximum(accuracy - accuracy[0], 0), rates))


def aurc(wrongness_scores: ArrayLike, y_true: ArrayLike, y_pred: ArrayLike) -> float:
    """Compute the area under the risk-coverage curve.

    The risk is the error rate among the least wrong-looking rows, and the coverage is their share of all rows.

    Parameters
    ----------
    wrongness_scores : array-like of shape (n_rows,)
        Higher for a row that looks more likely to be wrong, such as 1 - confidence. Only their order matters.
    y_true, y_pred : array-like of shape (n_rows,)
        The true and the predicted labels, all text or all numbers.

    Returns
    -------
    float
        The trapezoid area over coverages from 1 / n_rows to 1. Lower is better.

    Raises
    ------
    ValueError
        If an input is empty, has missing values, or differs in length from the others.

    Examples
    --------
    >>> from errdash.metrics import aurc
    >>> round(aurc([0.1, 0.2, 0.3, 0.4], ["cat", "cat", "dog", "dog"], ["cat", "dog", "dog", "cat"]), 6)
    0.270833
    """
    return areas.aurc(Sweep.of(*_check_scored_errors(wrongness_scores, y_true, y_pred)).segments)


def expected_calibration_error(probs_max: ArrayLike, correct: ArrayLike, n_bins: int = 15) -> float:
    """Compute the mean gap between confidence and accuracy over bins of confidence, weighted by their rows.

    Parameters
    ----------
    probs_max : array-like of shape (n_rows,)
        The probability of each row's predicted label, from 0 to 1.
    correct : array-like of shape (n_rows,)
        Whether each prediction is right, as booleans or as 1 and 0.
    n_bins : int, default 15
        The bins have equal width and are closed on the right, with 0 in the first.

    Returns
    -------
    float
        From 0 to 1. Lower is better.

    Raises
    ------
    ValueError
        If an input is empty, has missing values, or differs in length from the others, or a value is out of range.

    Examples
    --------
    >>> from errdash.metrics import expected_calibration_error
    >>> round(expected_calibration_error([0.9, 0.9, 0.6, 0.6], [True, True, True, False]), 6)
    0.1
    """
    _require_count(n_bins, "n_bins")
    right = _check_vector(correct, "correct")
    if right.dtype != bool and not ((right == 0) | (right == 1)).all():
        raise ValueError("correct must hold only True and False, or 1 and 0.")
    return calibration.compute_ece(_check_probabilities(probs_max, len(right)), right != 0, n_bins)


def confusion_counts(y_true: ArrayLike, y_pred: ArrayLike, positive_label: Any) -> Confusion:
    """Count true and false positives and negatives, for one label against all others.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_rows,)
        The true and the predicted labels, all text or all numbers.
    positive_label : str or number
        The label that counts as positive, of the same kind as the others.

    Returns
    -------
    Confusion
        With the counts `tp`, `fp`, `fn` and `tn`.

    Raises
    ------
    ValueError
        If an input is empty, has missing values, or differs in length from the others, or text is mixed with numbers.

    Examples
    --------
    >>> from errdash.metrics import confusion_counts
    >>> confusion_counts(["cat", "cat", "dog", "bee"], ["cat", "dog", "dog", "bee"], positive_label="cat")
    Confusion(tp=1, fp=0, fn=1, tn=2)
    """
    truth, predicted = _check_label_pair(y_true, y_pred)
    if _is_text(truth) != isinstance(positive_label, str):
        raise ValueError(f"positive_label {positive_label!r} and the labels must both be text or both be numbers.")
    positive, flagged = truth == positive_label, predicted == positive_label
    return Confusion.of((positive & flagged).sum(), flagged.sum(), positive.sum(), len(truth))


def _check_vector(values: ArrayLike, name: str, length: int | None = None) -> Array:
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


def _check_scores(values: ArrayLike, name: str, length: int | None = None) -> Array:
    return _check_scores_with_lowest(values, name, length)[0]


def _check_scores_with_lowest(values: ArrayLike, name: str, length: int | None) -> tuple[Array, float]:
    array = _check_vector(values, name, length)
    try:
        array = array.astype(float, copy=False)
    except (TypeError, ValueError):
        raise ValueError(f"{name} must hold only numbers.") from None
    if np.isnan(lowest := array.min()):
        raise ValueError(f"{name} is NaN at position {np.isnan(array).argmax()}. Drop or fill such rows.")
    return array, lowest


def _check_probabilities(values: ArrayLike, length: int) -> Array:
    array, low = _check_scores_with_lowest(values, "probs_max", length)
    high = array.max()
    if low < -PROBABILITY_SLACK or high > 1 + PROBABILITY_SLACK:
        raise ValueError(f"probs_max must hold probabilities between 0 and 1, but runs from {low:g} to {high:g}.")
    return clip_to_unit_interval(array) if low < 0 or high > 1 else array


def _check_labels(values: ArrayLike, name: str, length: int | None = None) -> Array:
    # numpy would turn the list [1, "a", nan] into three strings.
    mixed = isinstance(values, list | tuple) and any(isinstance(value, str) for value in values)
    array = _check_vector(np.array(values, dtype=object) if mixed else values, name, length)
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


def _check_label_pair(y_true: ArrayLike, y_pred: ArrayLike) -> tuple[Array, Array]:
    truth = _check_labels(y_true, "y_true")
    predicted = _check_labels(y_pred, "y_pred", len(truth))
    if _is_text(truth) != _is_text(predicted):
        raise ValueError("One of y_true and y_pred holds text labels and the other numeric ones. Convert one of them.")
    return truth, predicted


def _check_scored_errors(wrongness_scores: ArrayLike, y_true: ArrayLike, y_pred: ArrayLike) -> tuple[Array, Array]:
    truth, predicted = _check_label_pair(y_true, y_pred)
    return _check_scores(wrongness_scores, "wrongness_scores", len(truth)), truth != predicted


def _require_count(value: int, name: str) -> None:
    if not isinstance(value, numbers.Integral) or value < 1:
        raise ValueError(f"{name} must be a whole number of at least 1, not {value!r}.")
