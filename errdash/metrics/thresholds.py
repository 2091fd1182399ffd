"""Choosing a threshold. Each choice is a cut: the number, or weight, of the lowest-scored rows, which lie below."""

import math
from decimal import ROUND_CEILING, ROUND_FLOOR, Context

import numpy as np

from errdash.metrics.arrays import Array, ratio
from errdash.metrics.sweep import Runs, Sweep


def best_f1(runs: Runs) -> float:
    flagged, found = _above(runs)
    return _last_best(runs, found / (flagged + runs.total_events))


def most_recall_at(runs: Runs, precision: float) -> float | None:
    flagged, found = _above(runs)
    meets = (found > 0) & (ratio(found, flagged, 0.0) >= precision)
    return _last_best(runs, np.where(meets, found, -1)) if meets.any() else None


def most_precision_at(runs: Runs, recall: float) -> float:
    flagged, found = _above(runs)
    meets = found / runs.total_events >= recall
    return float(runs.rows[np.argmax(np.where(meets, ratio(found, flagged, 0.0), -1))])


def highest_cut_at(runs: Runs, recall: float) -> float:
    """The cut that leaves the most rows below it while keeping this recall above."""
    return _last_best(runs, _above(runs)[1] / runs.total_events >= recall)


def highest_precision(runs: Runs) -> float:
    flagged, found = _above(runs)
    return float((ratio(found, flagged, 0.0)).max())


def within_budget(sweep: Sweep, share: float) -> float:
    """The cut that sends the most rows to review without exceeding the share, or splitting a tie."""
    room = share * sweep.total
    accepted = sweep.total - (room * (1 + 1e-9) if sweep.all.is_weighted else math.floor(round(room, 6)))
    return float(sweep.all.at_most(sweep.all.last_within(accepted))) if accepted > 0 else 0


def readable(inside: float, outside: float) -> float:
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


def _above(runs: Runs) -> tuple[Array, Array]:
    return runs.total - runs.rows, runs.total_events - runs.events


def _last_best(runs: Runs, merit: Array) -> float:
    """Among equally good cuts, the highest: the fewest rows flagged or reviewed."""
    return float(runs.rows[len(merit) - 1 - np.argmax(merit[::-1])])
