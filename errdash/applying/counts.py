"""New rows, counted by period, stratum, outcome and score. All that monitoring finds comes from these counts."""

from dataclasses import dataclass, replace

import numpy as np

from errdash.applying.decide import Decided
from errdash.applying.reference import IN_BAND, REJECTED, STRATA, UNLABELLED, UNSCORED, Reference
from errdash.metrics.arrays import Array, SortedRows, blocks
from errdash.metrics.estimate import Estimate, clip_interval, proportion
from errdash.metrics.sampling import Sampling
from errdash.metrics.shift import measure_shares
from errdash.policy.decision import DecisionRule
from errdash.policy.policy import DEFER, REVIEW

OUTCOMES = UNLABELLED + 1
CELLS = (STRATA + 1) * OUTCOMES  # a row's cell is its stratum and its outcome
CELL_STRATA, CELL_OUTCOMES = np.divmod(np.arange(CELLS), OUTCOMES)
IS_SCORED = CELL_STRATA != UNSCORED
IS_REVIEWED = CELL_STRATA >= 2 * REJECTED
IS_FLAGGED = CELL_STRATA % 2 == 1

Period = int | None  # a period's code, or None for all rows


@dataclass(frozen=True, eq=False)
class Totals:
    """One amount, such as the rows' weight, summed."""

    by_fit: tuple[Array, ...]  # for each stratum: (outcomes, bins of its fit). The rows without a score are one more
    by_edge: Array  # of the rows with a score, in the reference's bins

    @classmethod
    def of(cls, ordered: SortedRows, reference: Reference, periods: Array) -> "Totals":
        kinds = (periods[:, None] * CELLS + np.arange(CELLS)).reshape(len(periods), STRATA + 1, OUTCOMES)
        edges = [np.empty(0) if fit is None else fit.edges for fit in (*reference.fits, None)]
        by_fit = tuple(ordered.counts(kinds[:, stratum], own).sum(axis=0) for stratum, own in enumerate(edges))
        return cls(by_fit, ordered.counts(kinds[:, :STRATA], reference.edges).sum(axis=(0, 1, 2)))

    @property
    def outcomes(self) -> Array:
        """(strata and then UNSCORED, outcomes)"""
        return np.array([stratum.sum(axis=1) for stratum in self.by_fit])


@dataclass(frozen=True, eq=False)
class Counts:
    """Of one period, or of all rows."""

    rows: Totals
    masses: Totals  # of the weights
    squares: Totals  # of the squared weights
    sampling: Sampling | None  # None for equal, independent rows
    cells: Array | None  # each row's, where there is a sampling
    clustering: float  # how many times more the groups raise a variance here than in the reference; at least 1

    def share(self, hits: Array, among: Array, design_effect: float) -> Estimate:
        """Return the share of the cells `among` that are `hits`.

        Rows that name no groups are taken to come in groups like the labelled rows', which have this `design_effect`.
        """
        if self.sampling is None or self.cells is None:
            rows = self.rows.outcomes.ravel()
            return proportion(rows[hits & among].sum() / design_effect, rows[among].sum() / design_effect)
        return allow_for_groups(self.sampling.share(hits[self.cells], among[self.cells]), self.sampling, design_effect)


def allow_for_groups(share: Estimate, sampling: Sampling, design_effect: float) -> Estimate:
    """Widen the interval of rows that name no groups by the labelled rows' design effect."""
    if sampling.groups is not None or share.value is None or share.low is None or share.high is None:
        return share
    low, high = (share.value + (end - share.value) * design_effect**0.5 for end in (share.low, share.high))
    return clip_interval(Estimate(share.value, low, high), 0, 1)


class Counter:
    """Sorts the rows once, and then counts any period."""

    def __init__(
        self, reference: Reference, band: DecisionRule | None, decided: Decided, periods: Array | None
    ) -> None:
        self._reference, self._periods, self._sampling = reference, periods, decided.sampling
        self.cells, scores = assign_cells(reference, band, decided)
        kinds = self.cells if periods is None else self.cells + periods.astype(np.int32) * CELLS
        amounts = [self._sampling.counts]
        if self._sampling.weights is not None:
            amounts += [self._sampling.mass, self._sampling.squared_weights]
        self._ordered = [SortedRows.of(kinds, scores, amount) for amount in amounts]

    def find_rows(self, period: Period) -> Array | slice:
        return slice(None) if period is None else np.flatnonzero(self._periods == period)

    def count(self, period: Period) -> Counts:
        last = 0 if self._periods is None or period is not None else int(self._periods.max(initial=0))
        codes = np.arange(last + 1) if period is None else np.array([period])
        totals = [Totals.of(ordered, self._reference, codes) for ordered in self._ordered]
        rows, masses, squares = totals if len(totals) > 1 else totals * 3
        if self._sampling.is_simple:
            return Counts(rows, masses, squares, None, None, 1.0)
        # Beside far heavier rows, light ones' squares are lost to rounding. They are no less than if they were equal.
        by_fit = zip(squares.by_fit, masses.by_fit, rows.by_fit, strict=True)
        least = tuple(np.maximum(square, mass**2 / np.maximum(size, 1)) for square, mass, size in by_fit)
        squares, index = replace(squares, by_fit=least), self.find_rows(period)
        sampling, cells = self._sampling.take(index), self.cells[index]
        return Counts(rows, masses, squares, sampling, cells, _measure_clustering(self._reference, sampling, cells))


def _measure_clustering(reference: Reference, sampling: Sampling, cells: Array) -> float:
    """Errors cannot be seen without labels, so the decisions show whether groups have grown larger or more alike."""
    if sampling.groups is None or not len(cells):
        return 1.0
    wanted = [np.flatnonzero(is_hit).tolist() for is_hit in (IS_REVIEWED, IS_FLAGGED)]
    now = max(share.design_effect for share in measure_shares(cells, CELLS, sampling, wanted))
    return max(1.0, now / max(reference.reviewed.design_effect, reference.flagged.design_effect))


def assign_cells(reference: Reference, band: DecisionRule | None, decided: Decided) -> tuple[Array, Array]:
    """Return each row's cell, and the score that the reference's fits are on."""
    size = len(decided.decisions)
    positive = decided.classes.index(reference.positive) if reference.positive in decided.classes else -2
    cells = np.empty(size, np.int8)
    scores = _get_watched_scores(reference, decided)
    if band is not None and reference.score == "wrongness":
        scores = scores.copy()
    for block in blocks(size):
        predicted = decided.predicted[block]
        flagged, zones = predicted == positive, np.isin(decided.decisions[block], (REVIEW, DEFER)).view(np.int8)
        if band is not None and decided.class_score is not None:
            in_band = band.sends_to_review(decided.class_score[block])
            zones = np.maximum(zones, in_band * np.int8(IN_BAND))
            if reference.score == "wrongness":
                scores[block][in_band] = np.inf
        outcomes: Array | int = UNLABELLED
        if decided.truth is not None:
            truth = decided.truth[block]
            is_positive = truth == positive
            wrong = is_positive != flagged if reference.two_classes else truth != predicted
            wrong |= ~decided.has_score[block] | (truth == len(decided.classes))  # an unknown class
            outcomes = np.maximum(wrong.view(np.int8) + (wrong & is_positive), (truth < 0) * np.int8(UNLABELLED))
        strata = np.maximum(2 * zones + flagged, ~decided.has_score[block] * np.int8(UNSCORED))
        cells[block] = strata * OUTCOMES + outcomes
    return cells, scores


def _get_watched_scores(reference: Reference, decided: Decided) -> Array:
    """Where no row has a score, the decided rows hold none."""
    scores = {"class_score": decided.class_score, "wrongness": decided.wrongness}.get(str(reference.score))
    return np.zeros(len(decided.decisions)) if scores is None else scores
