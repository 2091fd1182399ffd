"""Choosing a threshold by a target or by its cost.

Each choice is a cut: the number, or weight, of the lowest-scored rows, which lie below.
"""

import math
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from typing import Any, NamedTuple

import numpy as np

from errdash.metrics.arrays import Array, ratio
from errdash.metrics.sweep import ScoreSegments, Sweep, Tally

ROUNDING = 1e-12  # totals closer than this share are equal, but for the order in which they were summed


def best_f1(segments: ScoreSegments) -> float:
    flagged, true_positives = _count_above(segments)
    return _find_last_best(segments, true_positives / (flagged + segments.total_events))


def most_recall_at(segments: ScoreSegments, precision: float) -> float | None:
    flagged, true_positives = _count_above(segments)
    meets = (true_positives > 0) & (ratio(true_positives, flagged, 0.0) >= precision)
    return _find_last_best(segments, np.where(meets, true_positives, -1)) if meets.any() else None


def most_precision_at(segments: ScoreSegments, recall: float) -> float:
    flagged, true_positives = _count_above(segments)
    meets = true_positives / segments.total_events >= recall
    return float(segments.rows[np.argmax(np.where(meets, ratio(true_positives, flagged, 0.0), -1))])


def highest_cut_at(segments: ScoreSegments, recall: float) -> float:
    """The cut that leaves the most rows below it while keeping this recall above."""
    return _find_last_best(segments, _count_above(segments)[1] / segments.total_events >= recall)


def highest_precision(segments: ScoreSegments) -> float:
    flagged, true_positives = _count_above(segments)
    return float((ratio(true_positives, flagged, 0.0)).max())


def within_budget(sweep: Sweep, share: float) -> float:
    """The cut that sends the most rows to review without exceeding the share, or splitting a tie."""
    room = share * sweep.total
    accepted = sweep.total - (room * (1 + 1e-9) if sweep.all.is_weighted else math.floor(round(room, 6)))
    return float(sweep.all.at_most(sweep.all.last_within(accepted))) if accepted > 0 else 0


def round_threshold(inside: float, outside: float) -> float:
    """A short decimal that keeps `inside` within the threshold and `outside` beyond it."""
    if not math.isfinite(inside):
        return inside
    if inside == outside:  # they differ only past the last digit of the units shown
        return inside
    rounding = ROUND_FLOOR if outside < inside else ROUND_CEILING
    for digits in range(5, 17):
        candidate = float(Context(digits, rounding).create_decimal(repr(inside)))
        if (outside < candidate) if outside < inside else (candidate < outside):
            return candidate
    return inside


def _count_above(segments: ScoreSegments) -> tuple[Array, Array]:
    return segments.total - segments.rows, segments.total_events - segments.events


def _find_last_best(segments: ScoreSegments, merit: Array) -> float:
    """Among equally good cuts, the highest: the fewest rows flagged or reviewed."""
    return float(segments.rows[len(merit) - 1 - np.argmax(merit[::-1])])


class Charges(NamedTuple):
    """The scores of the rows that can be charged, and the price of each unit in their tally."""

    tally: Tally
    price: float = 1.0

    @property
    def total(self) -> float:
        return float(self.price * self.tally.total)


class RuleCost(NamedTuple):
    """The cost of a rule, beside that of the two rules which need no model."""

    total: float
    all_below: float  # nothing is flagged, or reviewed
    all_above: float


class CostCurve(NamedTuple):
    """Misses below and false alarms above; or accepted errors below and reviews above. Only events pay below."""

    low: Charges
    high: Charges

    def below(self, score: Any) -> Any:
        return self.low.price * self.low.tally.below(score)

    def at_least(self, score: Any) -> Any:
        return self.high.price * (self.high.tally.total - self.high.tally.below(score))

    def total_accepting(self, limit: Any) -> Any:
        """The total, where a score equal to the limit counts as below it."""
        low, high = self
        return low.price * low.tally.at_most(limit) + high.price * (high.tally.total - high.tally.at_most(limit))

    def bill(self, total: float) -> RuleCost:
        return RuleCost(float(total), self.low.total, self.high.total)

    def find_cheapest_cut(self, sweep: Sweep, finite_only: bool = False) -> Any:
        """The highest of the cheapest cuts. Raising a cut costs nothing until it meets an event, so it lies at one."""
        scores = sweep.events.values
        scores = scores[np.isfinite(scores)] if finite_only else scores
        above_all = self.low.total + (self.at_least(np.inf) if finite_only else 0)
        totals = np.append(self.below(scores) + self.at_least(scores), above_all)
        best = np.flatnonzero(totals <= totals.min() * (1 + ROUNDING))[-1]
        return sweep.all.below(scores[best]) if best < len(scores) else sweep.total
