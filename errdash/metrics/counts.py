"""Confusion counts, and the rates made of them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any

import numpy as np

from errdash.metrics.arrays import Array, blocks, count_codes, find_distinct_starts, ratio, to_python_number
from errdash.metrics.estimate import (
    COUNTED,
    Cells,
    Estimate,
    Spread,
    Z,
    clip_interval,
    make_interval,
    proportion,
    t_critical,
)
from errdash.metrics.sampling import Sampling

TN, FN, FP, TP = range(4)
DENSE_CELLS = 1 << 22
# A class's rate is its right rows over a mix of its true and its predicted rows. This is the true rows' part.
_TRUE_PART = {"precision": 0.0, "recall": 1.0, "f1": 0.5}


@dataclass(frozen=True)
class Confusion:
    """One class against the rest."""

    tp: float  # whole numbers, unless the rows are weighted
    fp: float
    fn: float
    tn: float
    spread: Spread = field(default=COUNTED, compare=False, repr=False)  # of TN, FN, FP and TP

    @classmethod
    def of(cls, hits: Any, flagged: Any, positives: Any, rows: Any, spread: Spread = COUNTED) -> "Confusion":
        tp, flagged, positives, rows = map(to_python_number, (hits, flagged, positives, rows))
        return cls(tp, flagged - tp, positives - tp, rows - flagged - (positives - tp), spread)

    @property
    def cells(self) -> tuple[float, float, float, float]:
        return self.tp, self.fp, self.fn, self.tn

    def share(self, hits: Cells, among: Cells, otherwise: str) -> Estimate:
        return self.spread.share(self.cells[::-1], hits, among, otherwise)

    def error(self, gradient: Sequence[float]) -> tuple[float, float]:
        """The standard error and degrees of freedom of a function with this gradient in `cells`."""
        return self.spread.error(self.cells[::-1], gradient[::-1])

    @property
    def precision(self) -> Estimate:
        return self.share((TP,), (TP, FP), "No row is predicted as the positive label.")

    @property
    def recall(self) -> Estimate:
        return self.share((TP,), (TP, FN), "No row truly has the positive label.")

    @property
    def specificity(self) -> Estimate:
        return self.share((TN,), (TN, FP), "Every row truly has the positive label.")

    @property
    def npv(self) -> Estimate:
        return self.share((TN,), (TN, FN), "Every row is predicted as the positive label.")

    @property
    def f1(self) -> Estimate:
        """F1 = 2J / (1 + J) for the proportion J = TP / (TP + FP + FN), so Wilson's interval for J carries over."""
        overlap = self.share((TP,), (TP, FP, FN), "No row has, or is given, the positive label.")
        if overlap.low is None or overlap.high is None:
            return overlap
        low, high = (2 * share / (1 + share) for share in (overlap.low, overlap.high))
        return Estimate(2 * self.tp / (2 * self.tp + self.fp + self.fn), low, high)


def count_as_flagged(truth: Array, predicted: Array, code: int) -> Array:
    """Return the rows that count as given this class. No answer, -1, is a miss if it is true and else a false alarm."""
    return (predicted == code) | ((predicted < 0) & (truth != code))


def _fill_wrong_answers(truth: Array, predicted: Array, size: int) -> Array:
    """Of two classes, no answer counts as the wrong one. Of more, it is nobody's."""
    return np.where(predicted < 0, 1 - truth, predicted) if size == 2 and predicted.min(initial=0) < 0 else predicted


@dataclass(frozen=True, eq=False)
class ConfusionMatrix:
    """The non-empty cells of a confusion matrix, with its margins by class. A predicted -1 is no answer."""

    truth: Array
    predicted: Array
    cells: Array
    support: Array
    given: Array  # with two classes, also the other one's rows without an answer
    right: Array
    # With weights or groups, intervals need each row's true and predicted class.
    rows: tuple[Array, Array, Sampling] | None = None
    unknown: int = 0  # so many of the last classes are not the model's: their rows are errors, but in no average
    _spreads: dict[int, Spread] = field(default_factory=dict)

    @classmethod
    def of(cls, truth: Array, predicted: Array, sampling: Sampling, size: int) -> "ConfusionMatrix":
        counts, width = sampling.mass, size + 1  # the first column is for no answer
        if size * width <= min(DENSE_CELLS, len(truth)):
            dense = np.zeros(size * width, dtype=np.int64 if sampling.weights is None else float)
            for block in blocks(len(truth)):
                pairs = truth[block].astype(np.int64) * width + predicted[block]
                pairs += 1
                dense += count_codes(pairs, None if counts is None else counts[block], size * width)
            keys = np.flatnonzero(dense)
            cells = dense[keys]
        else:
            pairs = truth.astype(np.int64) * width + predicted + 1
            order = np.argsort(pairs)
            firsts = find_distinct_starts(pairs[order])
            keys = pairs[order[firsts]]
            cells = np.diff(firsts, append=len(pairs)) if counts is None else np.add.reduceat(counts[order], firsts)
        rows, columns = np.divmod(keys[cells > 0], width)
        cells, columns = cells[cells > 0], columns - 1
        right = count_codes(rows, cells * (rows == columns), size)
        answers = _fill_wrong_answers(rows, columns, size)
        margins = count_codes(rows, cells, size), count_codes(answers + 1, cells, width)[1:]
        return cls(rows, columns, cells, *margins, right, None if sampling.is_simple else (truth, predicted, sampling))

    @property
    def total(self) -> Any:
        return to_python_number(self.cells.sum())

    @property
    def known_support(self) -> Array:
        """The rows of each class, with 0 for an unknown one."""
        return self.support * (np.arange(len(self.support)) < len(self.support) - self.unknown)

    @cached_property
    def unanswered(self) -> Any:
        return to_python_number(self.cells[self.predicted < 0].sum())

    @cached_property
    def accuracy(self) -> Estimate:
        if self.rows is None:
            return proportion(self.right.sum(), self.total)
        truth, predicted, sampling = self.rows
        return sampling.share(truth == predicted)

    @property
    def balanced_accuracy(self) -> Estimate:
        if not self.known_support.any():
            return Estimate.undefined("No row is of one of the model's classes.")
        return Estimate(float(np.mean(self.recall[self.known_support > 0])))

    @property
    def mcc(self) -> Estimate:
        """In Python's integers, since the products overflow 64 bits on counted tables."""
        rows, support, given = self.total, self.support.tolist(), self.given.tolist()
        answers = given if len(given) == 2 else [*given, self.unanswered]
        spread = (rows**2 - sum(n * n for n in support)) * (rows**2 - sum(n * n for n in answers))
        if min(np.count_nonzero(self.support), np.count_nonzero(answers)) < 2:
            return Estimate.undefined("The true labels, or the predicted ones, are all the same.")
        by_chance = sum(a * b for a, b in zip(support, given, strict=True))
        return Estimate((to_python_number(self.right.sum()) * rows - by_chance) / spread**0.5)

    @property
    def precision(self) -> Array:
        return ratio(self.right, self.given)

    @property
    def recall(self) -> Array:
        return ratio(self.right, self.support)

    @property
    def f1(self) -> Array:
        return ratio(2 * self.right, self.support + self.given)

    def average(self, per_class: Array, weighted: bool) -> float:
        """The mean over classes that occur. An undefined rate counts as 0, as in scikit-learn's report."""
        weights = self.known_support if weighted else (self.known_support + self.given > 0)
        return float(np.average(np.nan_to_num(per_class), weights=weights)) if weights.any() else 0.0

    def macro_influences(self, rate: str, truth: Array, predicted: Array) -> Array:
        """For rows with these labels, values whose mean is the macro average, and whose spread gives its error."""
        part, rates = _TRUE_PART[rate], np.nan_to_num(getattr(self, rate))
        predicted = _fill_wrong_answers(truth, predicted, len(self.support))
        scale = ratio(self.total, part * self.support + (1 - part) * self.given, 0.0)
        scale /= max(np.count_nonzero(self.known_support + self.given), 1)
        shifts = (truth == predicted) * scale[truth] - part * (rates * scale)[truth]
        return shifts - (1 - part) * np.append(rates * scale, 0)[predicted] + self.average(rates, weighted=False)

    def macro(self, rate: str) -> Estimate:
        truth, predicted, sampling = self.rows or (self.truth, self.predicted, Sampling(self.cells))
        moments = sampling.mean(self.macro_influences(rate, truth, predicted))
        value = self.average(getattr(self, rate), weighted=False)
        return clip_interval(
            make_interval(
                value, moments.error, "logit", Z if sampling.groups is None else t_critical(moments.degrees_of_freedom)
            ),
            0,
            1,
        )

    def one_against_rest(self, code: int) -> Confusion:
        if self.rows is not None and code not in self._spreads:
            truth, predicted, sampling = self.rows
            is_flagged = count_as_flagged(truth, predicted, code)
            self._spreads[code] = sampling.spread(2 * is_flagged.view(np.int8) + (truth == code), 4)
        spread = self._spreads.get(code, COUNTED)
        flagged = (
            self.cells[count_as_flagged(self.truth, self.predicted, code)].sum()
            if self.unanswered
            else self.given[code]
        )
        return Confusion.of(self.right[code], flagged, self.support[code], self.total, spread)

    @cached_property
    def each_class(self) -> list[Confusion]:
        """For precision, recall and F1, in one pass however many classes there are."""
        size, total = len(self.support), self.total
        if self.rows is None or size == 2:
            spreads = [COUNTED if self.rows is None else self.one_against_rest(code).spread for code in range(size)]
        elif self.rows[2].groups is None:
            spreads = self.rows[2].class_spreads(self.rows[0], self.rows[1], size)
        else:  # an error counts twice: as its true class's miss, and as another's false alarm
            truth, predicted, sampling = self.rows
            errors = np.flatnonzero((truth != predicted) & (predicted >= 0))
            cells = np.r_[np.where(truth == predicted, TP, FN), np.full(len(errors), FP)]
            twice = sampling.take(np.r_[np.arange(len(truth)), errors])
            spreads = twice.spreads(cells, 4, np.r_[truth, predicted[errors]], size)
        margins = zip(self.right.tolist(), self.given.tolist(), self.support.tolist(), spreads, strict=True)
        confusion = cache(lambda right, given, support, spread: Confusion.of(right, given, support, total, spread))
        return [confusion(*counts) for counts in margins]

    def dense(self) -> Array:
        """With a last column for the rows without an answer, if there are any."""
        matrix = np.zeros((len(self.support), len(self.support) + bool(self.unanswered)), dtype=self.cells.dtype)
        matrix[self.truth, self.predicted] = self.cells
        return matrix

    def most_confused(self, limit: int) -> Array:
        """The positions of the largest cells off the diagonal."""
        mistakes = np.flatnonzero(self.truth != self.predicted)
        return mistakes[np.argsort(-self.cells[mistakes], kind="stable")[:limit]]
