"""The points that an assignment of roles earns: from a table of names, and from agreement in the values.

A few points' lead is decisive. Values count for less on few rows, where agreement may be luck.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from errdash.metrics.arrays import Array
from errdash.schema.class_names import classes_of_columns
from errdash.schema.columns import Columns, Tag, in_terms_of, is_gap, is_generic, overlap, share_within
from errdash.schema.labels import Labels, key, polarity
from errdash.schema.measures import auc, in_unit_range, is_distribution, softmax
from errdash.schema.names import Name, suggests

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

SAME_WORDS, SAME_NUMBERS, TRANSLATABLE, OTHER_CLASSES = 4, 1, 0, -5
OTHER_TERMS = 0.5  # of two codings of one truth, the predictions' own is the better
DECIDES, FITS, CONTRADICTS = 3, 2, -4.5
ONE_A_CLASS = 2  # scores for all classes say more than any one of them
TOO_MANY_CLASSES = -7
TOO_GOOD, MOST_FOR_TOO_GOOD = 2.5, 12
NEVER_BELOW_A_HALF = -6  # which a confidence is, and one class's probability hardly ever


def name_points(table: Mapping[str, tuple[float, float]], name: Name, is_tagged: bool, otherwise: float) -> float:
    return next((points[is_tagged] for kind, points in table.items() if kind in name.kinds), otherwise)


def weight(rows: int) -> float:
    return rows / (rows + 40)


def skill_points(skill: float, rows: int) -> float:
    """`skill` is 0 at chance and 1 for a perfect model."""
    return weight(rows) * (6 * max(skill, 0) - 1.5)


def kappa(truth: Array, said: Array) -> float:
    known = (truth >= 0) & (said != -1)
    if not known.any():
        return 0.0
    truth, said = truth[known], said[known]
    size = int(max(truth.max(), said.max())) + 1
    by_chance = (
        float(np.bincount(truth, minlength=size) @ np.bincount(said[said >= 0], minlength=size)) / len(truth) ** 2
    )
    return (float(np.mean(truth == said)) - by_chance) / max(1 - by_chance, 1e-9)


def separation(values: Array, event: Array) -> tuple[float, bool]:
    """From -1 to 1, how much higher the values are for the event; and whether that is beyond chance."""
    area, events = auc(values, event), int(event.sum())
    if area is None:
        return 0.0, False
    return 2 * area - 1, bool(abs(area - 0.5) > 3.3 * np.sqrt((len(event) + 1) / (12 * events * (len(event) - events))))


def class_match(truth: Labels, said: Labels) -> float:
    if overlap(truth, said) >= 0.7 or (share_within(said, truth) >= 0.7 and len(truth.keys) <= 2 * len(said.keys) + 1):
        return SAME_NUMBERS if is_generic(truth) else SAME_WORDS
    are_sides = all(polarity(name) is not None for name in (*truth.names, *said.names))
    is_coded = any(all(suggests("code", name) for name in one.names) for one in (truth, said))
    in_part = max(share_within(truth, said), share_within(said, truth)) >= 0.7
    are_alike = len(truth.keys) == len(said.keys) and (is_coded or len(truth.keys) == 1)
    return TRANSLATABLE if are_sides or in_part or are_alike else OTHER_CLASSES


def label_skill(truth: Labels, said: Labels) -> float:
    """Labels in other terms than the truth's are taken in sorted order."""
    if truth.keys & said.keys:
        return kappa(truth.codes, in_terms_of(truth, said))
    order = dict(zip(said.in_order, truth.in_order, strict=False))
    return kappa(truth.codes, in_terms_of(truth, said.renamed([order.get(name, name) for name in said.names])))


@dataclass(frozen=True, eq=False)
class Scores:
    """Columns that could be one model's scores."""

    table: Columns
    form: Literal["probabilities", "logits", "single"]
    columns: tuple[str, ...]
    name: Name  # of the words that the columns share
    tag: Tag
    points: float
    label: str | None = None  # the class that a single score is named for

    @cached_property
    def values(self) -> Array:
        """A single score as a probability where its name says how to make it one."""
        if self.form != "single":
            return self.table.numbers(*self.columns)
        if self.table.values.sample(self.columns[0]) is None:
            return np.full(self.table.rows, np.nan)
        values = self.table.numbers(*self.columns)[:, 0]
        if suggests("logarithm", self.columns[0]) and not (values > 0).any():
            return np.exp(values)
        is_percent = self.name.kinds & {"confidence", "probability"} and in_unit_range(values, 100)
        return values / 100 if is_percent and np.nanmedian(values) > 1.5 else values

    @property
    def says_top(self) -> bool:
        return bool(self.name.kinds & {"confidence", "top"}) and self.label is None

    @cached_property
    def best(self) -> Array:
        return np.nan_to_num(self.values, nan=-np.inf).argmax(axis=1)

    def classes(self, truth: Labels) -> list[str] | None:
        block = self.table.values.sheet.blocks.get(self.columns[0])
        names = block.labels if block else self.columns
        return classes_of_columns(names, truth.names) if names else None

    def fit(self, truth: Labels) -> float:
        """Whether these can be scores for the truth's classes."""
        classes = sum(not is_gap(name) for name in truth.names)
        if self.form == "single":
            named = 0 if self.label is None or is_generic(truth) else SAME_WORDS
            return max(named, SAME_NUMBERS) if classes <= 2 else named - SAME_WORDS if self.label else TOO_MANY_CLASSES
        named = len(truth.keys & set(map(key, self.classes(truth) or ())))
        if named * 2 > classes or (named * 2 == classes and not is_generic(truth)):
            return SAME_NUMBERS + 1 if is_generic(truth) else SAME_WORDS
        width = self.values.shape[1]
        return SAME_NUMBERS if width == classes else TRANSLATABLE - 1 if width > classes else OTHER_CLASSES

    def skill(self, truth: Labels) -> tuple[float, bool]:
        """How well they tell the truth's classes apart, and whether that is beyond chance."""
        if self.form == "single" or self.values.shape[1] == len(truth.names) == 2:
            values = self.values if self.form == "single" else self.values[:, 1] - self.values[:, 0]
            own = truth.names.index(self.label) if self.label in truth.names else 0
            found, is_real = separation(values[truth.codes >= 0], truth.codes[truth.codes >= 0] == own)
            if self.form == "single":
                return abs(found), is_real
            order = self._order(truth)
            return (abs(found) if order is None else found * (1 if order[1] == 0 else -1)), is_real
        order = self._order(truth)
        if order is None:
            codes = {name: code for code, name in enumerate(truth.names)}
            order = np.array([codes[name] for name in truth.in_order] + [-2] * self.values.shape[1])
        found = kappa(truth.codes, order[self.best])
        return found, found > 3 / np.sqrt(self.table.rows)

    def _order(self, truth: Labels) -> Array | None:
        """The truth's code for each column, where their names or their numbers tell."""
        codes = {key(name): code for code, name in enumerate(truth.names)}
        for names in (self.classes(truth) or (), map(str, range(self.values.shape[1]))):
            order = np.array([codes.get(key(name), -2) for name in names])
            if (order >= 0).sum() * 2 > len(codes):
                return order
        return None

    def decides(self, labels: Labels) -> bool:
        """Whether the labels follow from the largest score, or from a cut through one."""
        known = (labels.codes >= 0) & ~np.isnan(self.values).reshape(len(labels.codes), -1).any(axis=1)
        codes, values = labels.codes[known], self.values[known]
        if self.form == "single" or (values.shape[1] == 2 and len(labels.names) == 2):
            values = values if self.form == "single" else values[:, 1] - values[:, 0]
            return len(labels.names) == 2 and abs(separation(values, codes == 0)[0]) > 0.99
        pairs, rows = np.unique(self.best[known] * len(labels.names) + codes, return_counts=True)
        commonest = np.zeros(values.shape[1], dtype=int)
        np.maximum.at(commonest, pairs // len(labels.names), rows)
        is_informative = len(np.unique(self.best[known])) * 2 > len(labels.names)
        return is_informative and commonest.sum() >= 0.99 * len(codes)

    def too_good(self, truth: Labels) -> float:
        """Where the truth is just the likeliest class: more points against it, the more errors the scores expect."""
        values = softmax(self.values) if self.form == "logits" else self.values
        if self.form == "single":
            values = np.stack([values, 1 - values], axis=1)
        pairs = np.unique(truth.codes.astype(np.int64) * values.shape[1] + np.nan_to_num(values).argmax(axis=1))
        if not is_distribution(values) or len(pairs) > len(truth.names) or not self.decides(truth):
            return 0.0
        expected = float(np.nansum(1 - values.max(axis=1))) if self.table.rows >= 100 else 0
        return min(TOO_GOOD + expected, MOST_FOR_TOO_GOOD)


def is_about_the_prediction(scores: Scores, said: Labels) -> bool:
    """With two classes: one class's score splits the predicted labels at a cut; a confidence is high for both."""
    known = (said.codes >= 0) & ~np.isnan(scores.values)
    if not known.any() or scores.label is not None:
        return scores.says_top
    values, commoner = scores.values[known], said.codes[known] == np.argmax(said.support)
    split, is_share = auc(values, commoner), in_unit_range(values)
    high = is_share and values.min() >= 0.5
    if split is None:
        return high or (scores.says_top and bool(np.median(values) >= 0.5))
    if high:
        return scores.says_top or 0 < split < 1 or (~commoner).sum() < 10  # so few can split by accident
    # A cut other than one half leaves some confidences below it, but unfolding them restores the split.
    folds = is_share and 0 < split < 1 and auc(np.where(commoner, values, 1 - values), commoner) == 1
    return folds or (scores.says_top and abs(split - 0.5) <= 0.48)
