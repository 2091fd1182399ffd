"""The points that an assignment of roles earns: from the columns' names, and from agreement in their values.

A few points' lead is decisive. Values count for less on few rows, where agreement may be luck.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from errdash.metrics.arrays import Array
from errdash.schema.class_numbers import match_by_meaning
from errdash.schema.columns import Columns, Tag
from errdash.schema.labels import Labels, align_codes, get_polarity, is_gap, normalize_label, share_within
from errdash.schema.measures import compute_kappa, in_unit_range, is_distribution, measure_separation, softmax
from errdash.schema.names import Name, suggests
from errdash.schema.score_classes import find_column_classes

MARGIN = 2.0  # a runner-up within this many points makes a question

# The first kind of word that a name has gives its points: without other words, and with some.
TRUTH_NAMES = {"truth": (8, 1.5), "label": (6, 1.5)}
PREDICTION_NAMES = {"prediction": (6, 5), "truth": (-9, -4), "top": (5, -2), "label": (2, -1.5)}
SCORE_NAMES = {
    "probability": (5, 3),
    "logit": (4.8, 3),
    "decision": (4.4, 2),
    "prediction": (4.2, 3),
    "confidence": (4.1, 2),
    "score": (4, 0.5),
}
SUBJECT = 6  # churn, beside churn_prob
GRADE = 5  # correct
LEARNER = 3  # bert, for its predictions
LABEL_AND_SCORE = 6.5  # as Hugging Face and PyCaret call a prediction and its confidence
NO_TRUTH = -1
UNNAMED_PREDICTION, UNNAMED_SCORE = -2, -1

SAME_WORDS, SAME_NUMBERS, TRANSLATABLE, OTHER_CLASSES = 4, 1, 0, -5  # how two columns' classes match
OTHER_CODING = 0.5  # of two codings of one truth, the predictions' own is the better
DECIDES, FITS, CONTRADICTS = 3, 2, -4.5  # how scores go with predicted labels
ONE_PER_CLASS = 2  # scores for all classes say more than any one of them
TOO_MANY_CLASSES = -7
TOO_GOOD, MAX_TOO_GOOD = 2.5, 12
NEVER_BELOW_A_HALF = -6  # which a confidence is, and one class's probability hardly ever


def rate_name(points: Mapping[str, tuple[float, float]], name: Name, *, is_tagged: bool, default: float) -> float:
    return next((pair[is_tagged] for kind, pair in points.items() if kind in name.kinds), default)


def weigh_sample(rows: int) -> float:
    """Return how far to trust agreement on this many rows, from 0 to 1."""
    return rows / (rows + 40)


def rate_skill(skill: float, rows: int) -> float:
    """Return the points for a skill that is 0 at chance and 1 for a perfect model."""
    return weigh_sample(rows) * (6 * max(skill, 0) - 1.5)


def is_often_below_floor(confidence: Array, n_classes: int) -> bool:
    """Return whether many values are below the least that the likeliest of these classes can have."""
    return len(confidence) >= 30 and bool(np.mean(confidence < 0.9 / max(n_classes, 2)) > 0.2)


def find_scored_class(values: Array, predicted: Array) -> int | None:
    """Return the class whose probabilities these are: high where it is predicted, and at most a half elsewhere."""
    codes = np.unique(predicted[(values > 0.5) & (predicted >= 0)])
    return int(codes[0]) if len(codes) == 1 and measure_separation(values, predicted == codes[0])[0] > 0.9 else None


def rate_class_match(truth: Labels, pred: Labels) -> float:
    """Return the points for how well the classes of two columns match."""
    truth_shared, pred_shared = share_within(truth, pred), share_within(pred, truth)
    if pred_shared >= 0.7 and (truth_shared >= 0.7 or len(truth.keys) <= 2 * len(pred.keys) + 1):
        return SAME_NUMBERS if truth.are_generic else SAME_WORDS
    are_yes_or_no = all(get_polarity(name) is not None for name in (*truth.names, *pred.names))
    is_coded = any(all(suggests("code", name) for name in labels.names) for labels in (truth, pred))
    are_alike = len(truth.keys) == len(pred.keys) and (is_coded or len(truth.keys) == 1)
    return TRANSLATABLE if are_yes_or_no or are_alike or max(truth_shared, pred_shared) >= 0.7 else OTHER_CLASSES


def measure_label_skill(truth: Labels, pred: Labels) -> float:
    """Return Cohen's kappa. Two columns that share no class are paired off by meaning, else in sorted order."""
    if not truth.keys & pred.keys:
        in_order = dict(zip(pred.sorted_names, truth.sorted_names, strict=False))
        true_names = match_by_meaning(truth.names, pred.names) or in_order
        pred = pred.renamed([true_names.get(name, name) for name in pred.names])
    return compute_kappa(truth.codes, align_codes(truth, pred))


@dataclass(frozen=True, eq=False)
class Scores:
    """Columns that could be one model's scores."""

    table: Columns
    form: Literal["probabilities", "logits", "score"]  # the field of `Roles` that they would fill
    columns: tuple[str, ...]
    name: Name  # of the words that the columns share
    tag: Tag
    points: float
    label: str | None = None  # the class that a single score is named for

    @property
    def is_single(self) -> bool:
        return self.form == "score"

    @property
    def is_named_confidence(self) -> bool:
        return bool(self.name.kinds & {"confidence", "top"}) and self.label is None

    @property
    def is_always_high(self) -> bool:
        return not (self.values < 0.5).any() and in_unit_range(self.values)

    @cached_property
    def values(self) -> Array:
        """The sampled rows. A single score is made a probability where its name says how."""
        if not self.is_single:
            return self.table.numbers(*self.columns)
        if self.table.values.sample(self.columns[0]) is None:
            return np.full(self.table.rows, np.nan)
        values = self.table.numbers(*self.columns)[:, 0]
        if suggests("logarithm", self.columns[0]) and not (values > 0).any():
            return np.exp(values)
        is_percent = self.name.kinds & {"confidence", "probability"} and in_unit_range(values, 100)
        return values / 100 if is_percent and np.nanmedian(values) > 1.5 else values

    @cached_property
    def top_columns(self) -> Array:
        return np.nan_to_num(self.values, nan=-np.inf).argmax(axis=1)

    def rate_class_match(self, truth: Labels) -> float:
        """Return the points for whether these can be scores for the truth's classes."""
        n_classes = sum(not is_gap(name) for name in truth.names)
        if self.is_single:
            points = 0 if self.label is None or truth.are_generic else SAME_WORDS
            if n_classes <= 2:
                return max(points, SAME_NUMBERS)
            return points - SAME_WORDS if self.label else TOO_MANY_CLASSES
        n_named = len(truth.keys & set(map(normalize_label, self._find_classes(truth))))
        if n_named * 2 > n_classes or (n_named * 2 == n_classes and not truth.are_generic):
            return SAME_NUMBERS + 1 if truth.are_generic else SAME_WORDS
        width = self.values.shape[1]
        if width == n_classes:
            return SAME_NUMBERS
        return TRANSLATABLE - 1 if width > n_classes else OTHER_CLASSES

    def measure_skill(self, truth: Labels) -> tuple[float, bool]:
        """Return how well the scores tell the truth's classes apart, and whether that is beyond chance."""
        column_codes = None if self.is_single else self._find_column_codes(truth)
        if (values := self._to_single_score(truth)) is not None:
            event_code = truth.names.index(self.label) if self.label in truth.names else 0
            known = truth.codes >= 0
            skill, has_skill = measure_separation(values[known], truth.codes[known] == event_code)
            if column_codes is None:
                return abs(skill), has_skill
            return (skill if column_codes[1] == 0 else -skill), has_skill
        if column_codes is None:
            codes = {name: code for code, name in enumerate(truth.names)}
            column_codes = np.array([codes[name] for name in truth.sorted_names] + [-2] * self.values.shape[1])
        skill = compute_kappa(truth.codes, column_codes[self.top_columns])
        return skill, skill > 3 / np.sqrt(self.table.rows)

    def decides(self, labels: Labels) -> bool:
        """Return whether the labels follow from the largest score, or from a threshold on one."""
        known = (labels.codes >= 0) & ~np.isnan(self.values).reshape(len(labels.codes), -1).any(axis=1)
        codes, n_classes = labels.codes[known], len(labels.names)
        if (values := self._to_single_score(labels)) is not None:
            return n_classes == 2 and abs(measure_separation(values[known], codes == 0)[0]) > 0.99
        pairs, counts = np.unique(self.top_columns[known] * n_classes + codes, return_counts=True)
        majority_counts = np.zeros(self.values.shape[1], dtype=int)
        np.maximum.at(majority_counts, pairs // n_classes, counts)
        is_informative = len(np.unique(self.top_columns[known])) * 2 > n_classes
        return is_informative and majority_counts.sum() >= 0.99 * len(codes)

    def penalize_perfection(self, truth: Labels) -> float:
        """Return the points against a truth that is always the likeliest class: more, the more errors are expected."""
        values = softmax(self.values) if self.form == "logits" else self.values
        if self.is_single:
            values = np.stack([values, 1 - values], axis=1)
        pairs = np.unique(truth.codes.astype(np.int64) * values.shape[1] + np.nan_to_num(values).argmax(axis=1))
        if not is_distribution(values) or len(pairs) > len(truth.names) or not self.decides(truth):
            return 0.0
        expected_errors = float(np.nansum(1 - values.max(axis=1))) if self.table.rows >= 100 else 0
        return min(TOO_GOOD + expected_errors, MAX_TOO_GOOD)

    def _to_single_score(self, labels: Labels) -> Array | None:
        """Return the single score, or the difference of two classes' scores. None for more classes."""
        if self.is_single:
            return self.values
        return self.values[:, 1] - self.values[:, 0] if self.values.shape[1] == len(labels.names) == 2 else None

    def _find_classes(self, truth: Labels) -> list[str]:
        block = self.table.sheet.blocks.get(self.columns[0])
        names = block.labels if block else self.columns
        return find_column_classes(names, truth.names) if names else []

    def _find_column_codes(self, truth: Labels) -> Array | None:
        """Return the truth's code for each column, where their names or their positions tell."""
        codes = {key: code for code, key in enumerate(truth.key_per_name)}
        for names in (self._find_classes(truth), map(str, range(self.values.shape[1]))):
            column_codes = np.array([codes.get(normalize_label(name), -2) for name in names])
            if (column_codes >= 0).sum() * 2 > len(codes):
                return column_codes
        return None
