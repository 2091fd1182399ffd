"""Per-row values that follow from a model's outputs: class scores, confidence and losses."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit, logit

from errdash.metrics.arrays import Array, blocks, clip_to_unit_interval, complement
from errdash.predictions import Outputs, Predictions
from errdash.problems import InputError, Unavailable
from errdash.wording import exact, quoted, shortened

SMALLEST_PROBABILITY = float(np.finfo(float).eps)  # where scikit-learn clips for log loss
NO_STATED_CHANCE = (
    "Calibration needs each row's stated chance of being right, from 0 to 1 or as a percentage. "
    "If a column holds that, choose it as the confidence."
)


@dataclass(frozen=True)
class Scale:
    """Rows are ranked on the rawest values, while people read and type thresholds in these units."""

    name: str
    show: Callable[[Any], Array] = np.asarray
    rank: Callable[[Any], Array] = np.asarray
    reversed: bool = False  # shown values fall as ranked ones rise
    is_probability: bool = False
    negates: str | None = None  # the user's column, where the values are minus its own

    def comparison(self, at_least: bool) -> str:
        """In the user's own terms, as in "credit_score ≤". The number that follows is multiplied by `sign`."""
        return (
            f"{self.negates} {'≤' if at_least else '>'}" if self.negates else f"{self.name} {'≥' if at_least else '<'}"
        )

    @property
    def sign(self) -> int:
        return -1 if self.negates else 1

    def check(self, threshold: float) -> None:
        if self.is_probability and not -0.01 <= threshold <= 1.01:
            raise InputError(f"The threshold on {self.name} must be from 0 to 1, not {exact(threshold)}.")


@dataclass(frozen=True, eq=False)
class Score:
    values: Array
    scale: Scale


def predicted(predictions: Outputs) -> Array:
    if predictions.predicted is None:
        raise Unavailable(
            "This file has a raw score but no predicted label, so no row is right or wrong yet. Set a threshold.",
            "threshold",
        )
    return predictions.predicted


def has_distribution(predictions: Outputs) -> bool:
    """Whether the file tells a probability for every class."""
    single = predictions.single_score
    two_sided = predictions.confidence is not None or (single is not None and single.kind != "raw")
    full = predictions.probabilities is not None or predictions.logits is not None
    return full or (two_sided and len(predictions.classes) == 2 and not predictions.is_graded)


def has_confidence(predictions: Outputs) -> bool:
    return predictions.confidence is not None or has_distribution(predictions)


def has_class_score(predictions: Outputs, code: int) -> bool:
    single = predictions.single_score
    if single is not None:
        return single.class_code == code or len(predictions.classes) == 2
    return has_distribution(predictions)


def why_no_class_score(predictions: Outputs) -> str:
    if predictions.is_graded:
        return "this file says only whether each row is right"
    if predictions.single_score is not None:
        return f"this file scores only {quoted(predictions.classes[predictions.single_score.class_code])}"
    return "this file has only " + ("the top confidence" if predictions.confidence is not None else "labels")


def in_log_space(predictions: Outputs) -> bool:
    single = predictions.single_score
    return predictions.logits is not None or (single is not None and single.kind == "logit")


def by_blocks(predictions: Outputs, compute: Callable[[slice], Array], width: int | None = None) -> Array:
    """One value a row, computed a few rows at a time so that wide matrices are never copied whole."""
    out = np.empty(len(predictions))
    for block in blocks(len(out), width or len(predictions.classes)):
        out[block] = compute(block)
    return out


def either_side(predictions: Outputs, values: Array, code: int) -> Array:
    """With two classes: each value where `code` is predicted, and one minus it elsewhere."""
    codes = predicted(predictions)
    return by_blocks(predictions, lambda at: np.where(codes[at] == code, values[at], complement(values[at])))


def logit_block(predictions: Outputs, block: slice | Array) -> Array:
    if predictions.logits is not None:
        return predictions.logits[block].astype(float)
    single = predictions.single_score
    if single is None or single.kind != "logit":
        return np.log(probability_block(predictions, block).clip(SMALLEST_PROBABILITY, 1))
    values = single.values[block]
    return _two_columns(values, np.zeros(len(values)), single.class_code == 1)


def probability_block(predictions: Outputs, block: slice | Array) -> Array:
    if predictions.probabilities is not None:
        return predictions.probabilities[block].astype(float)
    if in_log_space(predictions):
        return np.exp(log_softmax(logit_block(predictions, block)))
    own, owner = _two_sided(predictions, block)
    return _two_columns(own, complement(own), owner == 1)


def log_softmax(logits: Array) -> Array:
    """Exact near certainty too, where the usual formula rounds the top class's log-probability to 0."""
    top = logits.argmax(axis=1, keepdims=True)
    shifted = logits - np.take_along_axis(logits, top, axis=1)
    others = np.exp(shifted)
    np.put_along_axis(others, top, 0, axis=1)
    return shifted - np.log1p(others.sum(axis=1, keepdims=True))


def pick(matrix: Array, codes: Array) -> Array:
    return matrix[np.arange(len(matrix)), codes]


def class_score(predictions: Outputs, code: int) -> Score:
    """Higher where the row is more likely of this class."""
    if not has_class_score(predictions, code):
        raise Unavailable(f"A threshold for one class needs per-class scores; {why_no_class_score(predictions)}.")
    name = f"P({shortened(predictions.classes[code], 24)})"
    single = predictions.single_score
    if single is not None and single.kind != "probability":
        column = shortened(single.column, 24)
        if single.class_code == code:
            return Score(single.values, Scale(column))
        return Score(-single.values, Scale(f"−{column}", negates=column))
    if single is not None and single.class_code != code:  # 1 - p would merge the tiniest probabilities
        flipped = Scale(name, lambda value: complement(-value), lambda shown: -complement(shown), is_probability=True)
        return Score(-single.values, flipped)
    if predictions.logits is not None:
        log_odds = by_blocks(predictions, lambda block: _log_odds(logit_block(predictions, block), code))
        return Score(log_odds, Scale(name, expit, lambda shown: logit(np.clip(shown, 0, 1)), is_probability=True))
    return Score(_stated_probability(predictions, code), Scale(name, is_probability=True))


def class_probability(predictions: Outputs, code: int, score: Callable[[], Score]) -> Array:
    """P(class) for calibration, with rounding outside [0, 1] clipped. `score` gives the class score."""
    single = predictions.single_score
    if not has_class_score(predictions, code) or (single is not None and single.kind == "raw"):
        raise Unavailable(f"This needs a probability for the positive label; {_why_no_probability(predictions)}.")
    if in_log_space(predictions):
        return expit(score().values)
    return clip_to_unit_interval(
        score().values if single is None or single.class_code == code else complement(single.values)
    )


def confidence(predictions: Outputs) -> Array:
    """The probability of the predicted class, unclipped."""
    if predictions.confidence is not None:
        return predictions.confidence
    if predictions.is_graded:
        raise Unavailable(NO_STATED_CHANCE, "confidence")
    if not has_distribution(predictions):
        raise Unavailable(f"This needs a confidence or probabilities; {_why_no_probability(predictions)}.")
    codes, single = predicted(predictions), predictions.single_score
    if predictions.probabilities is not None:
        return pick(predictions.probabilities, codes).astype(float, copy=False)
    if single is not None and single.kind == "probability":
        return either_side(predictions, single.values, single.class_code)
    return by_blocks(predictions, lambda block: pick(probability_block(predictions, block), codes[block]))


def brier_losses(predictions: Predictions, code: int, probability: Callable[[], Array]) -> Array:
    """With two classes (P(c) - y)², where `probability` gives P(c); with more, the sum of that over the classes."""
    _require_distribution(predictions)
    if len(predictions.classes) == 2:
        stated = clip_to_unit_interval(confidence(predictions)) if predictions.is_graded else probability()
        return by_blocks(predictions, lambda block: np.square(stated[block] - (predictions.truth[block] == code)))

    def losses(block: slice) -> Array:
        gaps = probability_block(predictions, block).clip(0, 1)
        gaps[np.arange(len(gaps)), predictions.truth[block]] -= 1
        return np.vecdot(gaps, gaps)

    return by_blocks(predictions, losses)


def log_losses(predictions: Predictions) -> Array:
    _require_distribution(predictions)

    def losses(block: slice) -> Array:
        truth = predictions.truth[block]
        if in_log_space(predictions):
            logs = pick(log_softmax(logit_block(predictions, block)), truth)
            return -np.where(np.isfinite(logs), logs, np.log(SMALLEST_PROBABILITY))
        return -np.log(_probability_of(predictions, block, truth).clip(SMALLEST_PROBABILITY, 1))

    return by_blocks(predictions, losses)


def _stated_probability(predictions: Outputs, code: int) -> Array:
    if predictions.probabilities is not None:
        return np.ascontiguousarray(predictions.probabilities[:, code], dtype=float)
    if predictions.confidence is not None:
        return either_side(predictions, predictions.confidence, code)
    assert predictions.single_score is not None
    return predictions.single_score.values


def _probability_of(predictions: Outputs, block: slice, codes: Array) -> Array:
    if predictions.probabilities is not None:
        return pick(predictions.probabilities[block], codes).astype(float)
    own, owner = _two_sided(predictions, block)
    return np.where(codes == owner, own, 1 - own)


def _two_sided(predictions: Outputs, block: slice | Array) -> tuple[Array, Array | int]:
    """With two classes and one column: its probabilities, and the class that each is for."""
    if predictions.confidence is not None:
        return predictions.confidence[block], predicted(predictions)[block]
    assert predictions.single_score is not None
    return predictions.single_score.values[block], predictions.single_score.class_code


def _log_odds(logits: Array, code: int) -> Array:
    others = np.delete(logits, code, axis=1)
    top = others.max(axis=1, initial=-np.finfo(float).max)
    with np.errstate(divide="ignore"):  # a class without rivals has infinite odds
        return logits[:, code] - top - np.log(np.exp(others - top[:, None]).sum(axis=1))


def _two_columns(own: Array, other: Array, own_is_second: Array | bool) -> Array:
    return np.stack([np.where(own_is_second, other, own), np.where(own_is_second, own, other)], axis=1)


def _why_no_probability(predictions: Outputs) -> str:
    single = predictions.single_score
    if single is not None and single.kind == "raw":
        return f"{quoted(single.column)} is a raw score, not a probability"
    return why_no_class_score(predictions)


def _require_distribution(predictions: Outputs) -> None:
    if predictions.is_graded:
        confidence(predictions)  # right against wrong is all the distribution that there is
    elif not has_distribution(predictions):
        raise Unavailable(f"This needs a probability for every class; {_why_no_probability(predictions)}.")
