"""Confusion counts, and the rates made of them."""

from dataclasses import dataclass

import numpy as np

from errdash.metrics.arrays import Array, blocks, count_codes, first_of_each, ratio
from errdash.metrics.estimate import Estimate, Moments, around, clipped, proportion

DENSE_CELLS = 1 << 22
# A class's rate is its right rows over a mix of its true and its predicted rows. This is the true rows' part.
_TRUE_PART = {"precision": 0.0, "recall": 1.0, "f1": 0.5}


@dataclass(frozen=True)
class Confusion:
    """One class against the rest."""

    tp: int
    fp: int
    fn: int
    tn: int

    @classmethod
    def of(cls, hits: int, flagged: int, positives: int, rows: int) -> "Confusion":
        return cls(int(hits), int(flagged - hits), int(positives - hits), int(rows - flagged - positives + hits))

    @property
    def precision(self) -> Estimate:
        return proportion(self.tp, self.tp + self.fp, "No row is predicted as the positive label.")

    @property
    def recall(self) -> Estimate:
        return proportion(self.tp, self.tp + self.fn, "No row truly has the positive label.")

    @property
    def specificity(self) -> Estimate:
        return proportion(self.tn, self.tn + self.fp, "Every row truly has the positive label.")

    @property
    def f1(self) -> Estimate:
        """F1 = 2J / (1 + J) for the proportion J = TP / (TP + FP + FN), so Wilson's interval for J carries over."""
        overlap = proportion(self.tp, self.tp + self.fp + self.fn, "No row has, or is given, the positive label.")
        if overlap.low is None or overlap.high is None:
            return overlap
        low, high = (2 * share / (1 + share) for share in (overlap.low, overlap.high))
        return Estimate(2 * self.tp / (2 * self.tp + self.fp + self.fn), low, high)


@dataclass(frozen=True, eq=False)
class ConfusionMatrix:
    """The non-empty cells of a confusion matrix, with its margins by class."""

    truth: Array
    predicted: Array
    cells: Array
    support: Array
    given: Array
    right: Array

    @classmethod
    def of(cls, truth: Array, predicted: Array, counts: Array | None, size: int) -> "ConfusionMatrix":
        if size * size <= min(DENSE_CELLS, len(truth)):
            dense = np.zeros(size * size, dtype=np.int64)
            for block in blocks(len(truth)):
                pairs = truth[block].astype(np.int64) * size + predicted[block]
                dense += count_codes(pairs, None if counts is None else counts[block], size * size)
            keys = np.flatnonzero(dense)
            cells = dense[keys]
        else:
            pairs = truth.astype(np.int64) * size + predicted
            order = np.argsort(pairs)
            firsts = first_of_each(pairs[order])
            keys = pairs[order[firsts]]
            cells = np.diff(firsts, append=len(pairs)) if counts is None else np.add.reduceat(counts[order], firsts)
        rows, columns = np.divmod(keys[cells > 0], size)
        cells = cells[cells > 0]
        right = count_codes(rows, cells * (rows == columns), size)
        return cls(rows, columns, cells, count_codes(rows, cells, size), count_codes(columns, cells, size), right)

    @property
    def total(self) -> int:
        return int(self.cells.sum())

    @property
    def accuracy(self) -> Estimate:
        return proportion(int(self.right.sum()), self.total)

    @property
    def balanced_accuracy(self) -> Estimate:
        return Estimate(float(np.nanmean(self.recall)))

    @property
    def mcc(self) -> Estimate:
        """In Python's integers, since the products overflow 64 bits on counted tables."""
        rows, support, given = self.total, self.support.tolist(), self.given.tolist()
        spread = (rows**2 - sum(n * n for n in support)) * (rows**2 - sum(n * n for n in given))
        if not spread:
            return Estimate.undefined("The true labels, or the predicted ones, are all the same.")
        by_chance = sum(a * b for a, b in zip(support, given, strict=True))
        return Estimate((int(self.right.sum()) * rows - by_chance) / spread**0.5)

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
        weights = self.support if weighted else (self.support + self.given > 0)
        return float(np.average(np.nan_to_num(per_class), weights=weights))

    def macro_influences(self, rate: str, truth: Array, predicted: Array) -> Array:
        """For rows with these labels, values whose mean is the macro average, and whose spread gives its error."""
        part, rates = _TRUE_PART[rate], np.nan_to_num(getattr(self, rate))
        reach = ratio(self.total, part * self.support + (1 - part) * self.given, 0.0)
        reach /= np.count_nonzero(self.support + self.given)
        shifts = (truth == predicted) * reach[truth] - part * (rates * reach)[truth]
        return shifts - (1 - part) * (rates * reach)[predicted] + self.average(rates, weighted=False)

    def macro(self, rate: str) -> Estimate:
        error = Moments.of(self.macro_influences(rate, self.truth, self.predicted), self.cells).error
        return clipped(around(self.average(getattr(self, rate), weighted=False), error, "logit"), 0, 1)

    def one_against_rest(self, code: int) -> Confusion:
        return Confusion.of(self.right[code], self.given[code], self.support[code], self.total)

    def dense(self) -> Array:
        out = np.zeros((len(self.support), len(self.support)), dtype=np.int64)
        out[self.truth, self.predicted] = self.cells
        return out

    def most_confused(self, limit: int) -> Array:
        """The positions of the largest cells off the diagonal."""
        mistakes = np.flatnonzero(self.truth != self.predicted)
        return mistakes[np.argsort(-self.cells[mistakes], kind="stable")[:limit]]
