"""Per-row values that follow from a model's outputs: class scores, confidence and losses."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit, logit

from errdash.data.output import ModelOutput
from errdash.metrics.arrays import Array, blocks, clip_to_unit_interval, complement
from errdash.problems import InputError, Unavailable
from errdash.wording import exact, quoted, shortened

SMALLEST_PROBABILITY = float(np.finfo(float).eps)  # where scikit-learn clips for log loss
NO_STATED_CHANCE = (
    "This needs each row's stated chance of being right, from 0 to 1 or as a percentage. "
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
    marks_unscored: bool = False  # an infinite value is a row without a score, which no rule decides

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


def rank_unscored_worst(values: Array, unscored: Array, is_positive: Array) -> Array:
    """Return class scores on which a row without one is wrong at every threshold. Only those rows are infinite."""
    largest = np.finfo(float).max
    return np.where(unscored, np.where(is_positive, -np.inf, np.inf), values.astype(float).clip(-largest, largest))


def require_predicted(output: ModelOutput) -> Array:
    if output.predicted is None:
        raise Unavailable(
            "This file has a raw score but no predicted label, so no row is right or wrong yet. Set a threshold.",
            "threshold",
        )
    return output.predicted


def has_distribution(output: ModelOutput) -> bool:
    """Whether the file tells a probability for every class."""
    single = output.single_score
    two_sided = output.confidence is not None or (single is not None and single.kind != "raw")
    full = output.probabilities is not None or output.logits is not None
    return full or (two_sided and len(output.classes) == 2 and not output.is_graded)


def has_confidence(output: ModelOutput) -> bool:
    return output.confidence is not None or has_distribution(output)


def has_class_score(output: ModelOutput, code: int) -> bool:
    single = output.single_score
    if single is not None:
        return single.class_code == code or len(output.classes) == 2
    return has_distribution(output)


def explain_missing_class_score(output: ModelOutput) -> str:
    if output.is_graded:
        return "this file says only whether each row is right"
    if output.single_score is not None:
        return f"this file scores only {quoted(output.classes[output.single_score.class_code])}"
    return "this file has only " + ("the top confidence" if output.confidence is not None else "labels")


def in_log_space(output: ModelOutput) -> bool:
    single = output.single_score
    return output.logits is not None or (single is not None and single.kind == "logit")


def compute_by_block(output: ModelOutput, compute: Callable[[slice], Array], width: int | None = None) -> Array:
    """One value a row, computed a few rows at a time so that wide matrices are never copied whole."""
    out = np.empty(len(output))
    for block in blocks(len(out), width or len(output.classes)):
        out[block] = compute(block)
    return out


def flip_unless_predicted(output: ModelOutput, values: Array, code: int) -> Array:
    """With two classes: each value where `code` is predicted, and one minus it elsewhere."""
    codes = require_predicted(output)
    return compute_by_block(output, lambda at: np.where(codes[at] == code, values[at], complement(values[at])))


def logit_block(output: ModelOutput, block: slice | Array) -> Array:
    if output.logits is not None:
        return output.logits[block].astype(float)
    single = output.single_score
    if single is None or single.kind != "logit":
        return np.log(probability_block(output, block).clip(SMALLEST_PROBABILITY, 1))
    values = single.values[block]
    return _two_columns(values, np.zeros(len(values)), single.class_code == 1)


def probability_block(output: ModelOutput, block: slice | Array) -> Array:
    if output.probabilities is not None:
        return output.probabilities[block].astype(float)
    if in_log_space(output):
        return np.exp(log_softmax(logit_block(output, block)))
    stated, stated_class = _two_sided(output, block)
    return _two_columns(stated, complement(stated), stated_class == 1)


def log_softmax(logits: Array) -> Array:
    """Exact near certainty too, where the usual formula rounds the top class's log-probability to 0."""
    top = logits.argmax(axis=1, keepdims=True)
    shifted = logits - np.take_along_axis(logits, top, axis=1)
    others = np.exp(shifted)
    np.put_along_axis(others, top, 0, axis=1)
    return shifted - np.log1p(others.sum(axis=1, keepdims=True))


def pick_columns(matrix: Array, codes: Array) -> Array:
    return matrix[np.arange(len(matrix)), codes]


def class_score(output: ModelOutput, code: int) -> Score:
    """Higher where the row is more likely of this class."""
    if not has_class_score(output, code):
        raise Unavailable(f"A threshold for one class needs per-class scores; {explain_missing_class_score(output)}.")
    name = f"P({shortened(output.classes[code], 24)})"
    single = output.single_score
    from_log_odds = Scale(name, expit, lambda shown: logit(np.clip(shown, 0, 1)), is_probability=True)
    if single is not None and single.shows_probability:
        return Score(single.values if single.class_code == code else -single.values, from_log_odds)
    if single is not None and single.kind != "probability":
        column = shortened(single.column, 24)
        if single.class_code == code:
            return Score(single.values, Scale(column))
        return Score(-single.values, Scale(f"−{column}", negates=column))
    if single is not None and single.class_code != code:  # 1 - p would merge the tiniest probabilities
        flipped = Scale(name, lambda value: complement(-value), lambda shown: -complement(shown), is_probability=True)
        return Score(-single.values, flipped)
    if output.logits is not None:
        log_odds = compute_by_block(output, lambda block: _log_odds(logit_block(output, block), code))
        return Score(log_odds, from_log_odds)
    return Score(_stated_probability(output, code), Scale(name, is_probability=True))


def class_probability(output: ModelOutput, code: int, score: Callable[[], Score]) -> Array:
    """P(class) for calibration, with rounding outside [0, 1] clipped. `score` gives the class score."""
    single = output.single_score
    if not has_class_score(output, code) or (single is not None and single.kind == "raw"):
        raise Unavailable(f"This needs a probability for the positive label; {_why_no_probability(output)}.")
    if in_log_space(output):
        return expit(score().values)
    return clip_to_unit_interval(
        score().values if single is None or single.class_code == code else complement(single.values)
    )


def confidence(output: ModelOutput) -> Array:
    """The probability of the predicted class, unclipped."""
    if output.confidence is not None:
        return output.confidence
    if output.is_graded:
        raise Unavailable(NO_STATED_CHANCE, "confidence")
    if not has_distribution(output):
        raise Unavailable(f"This needs a confidence or probabilities; {_why_no_probability(output)}.")
    codes, single = require_predicted(output), output.single_score
    if output.probabilities is not None:
        return pick_columns(output.probabilities, codes).astype(float, copy=False)
    if single is not None and single.kind == "probability":
        return flip_unless_predicted(output, single.values, single.class_code)
    return compute_by_block(output, lambda block: pick_columns(probability_block(output, block), codes[block]))


def brier_losses(output: ModelOutput, truth: Array, code: int, probability: Callable[[], Array]) -> Array:
    """With two classes (P(c) - y)², where `probability` gives P(c); with more, the sum of that over the classes."""
    _require_distribution(output)
    if len(output.classes) == 2:
        stated = clip_to_unit_interval(confidence(output)) if output.is_graded else probability()
        return compute_by_block(output, lambda block: np.square(stated[block] - (truth[block] == code)))

    def losses(block: slice) -> Array:
        gaps = probability_block(output, block).clip(0, 1)
        gaps[np.arange(len(gaps)), truth[block]] -= 1
        return np.vecdot(gaps, gaps)

    return compute_by_block(output, losses)


def log_losses(output: ModelOutput, truth: Array) -> Array:
    _require_distribution(output)

    def losses(block: slice) -> Array:
        if in_log_space(output):
            logs = pick_columns(log_softmax(logit_block(output, block)), truth[block])
            return -np.where(np.isfinite(logs), logs, np.log(SMALLEST_PROBABILITY))
        return -np.log(_probability_of(output, block, truth[block]).clip(SMALLEST_PROBABILITY, 1))

    return compute_by_block(output, losses)


def _stated_probability(output: ModelOutput, code: int) -> Array:
    if output.probabilities is not None:
        return np.ascontiguousarray(output.probabilities[:, code], dtype=float)
    if output.confidence is not None:
        return flip_unless_predicted(output, output.confidence, code)
    assert output.single_score is not None
    return output.single_score.values


def _probability_of(output: ModelOutput, block: slice, codes: Array) -> Array:
    if output.probabilities is not None:
        return pick_columns(output.probabilities[block], codes).astype(float)
    stated, stated_class = _two_sided(output, block)
    return np.where(codes == stated_class, stated, 1 - stated)


def _two_sided(output: ModelOutput, block: slice | Array) -> tuple[Array, Array | int]:
    """With two classes and one column: its probabilities, and the class that each is for."""
    if output.confidence is not None:
        return output.confidence[block], require_predicted(output)[block]
    assert output.single_score is not None
    return output.single_score.values[block], output.single_score.class_code


def _log_odds(logits: Array, code: int) -> Array:
    others = np.delete(logits, code, axis=1)
    top = others.max(axis=1, initial=-np.finfo(float).max)
    with np.errstate(divide="ignore"):  # a class without rivals has infinite odds
        return logits[:, code] - top - np.log(np.exp(others - top[:, None]).sum(axis=1))


def _two_columns(stated: Array, other: Array, stated_is_second: Array | bool) -> Array:
    return np.stack([np.where(stated_is_second, other, stated), np.where(stated_is_second, stated, other)], axis=1)


def _why_no_probability(output: ModelOutput) -> str:
    single = output.single_score
    if single is not None and single.kind == "raw":
        return f"{quoted(single.column)} is a raw score, not a probability"
    return explain_missing_class_score(output)


def _require_distribution(output: ModelOutput) -> None:
    if output.is_graded:
        confidence(output)  # right against wrong is all the distribution that there is
    elif not has_distribution(output):
        raise Unavailable(f"This needs a probability for every class; {_why_no_probability(output)}.")
