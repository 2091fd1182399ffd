"""Choosing a threshold. Each choice is a cut: the number of lowest-scored rows that lie below it."""

import math
from decimal import ROUND_CEILING, ROUND_FLOOR, Context

import numpy as np

from errdash.metrics.arrays import Array
from errdash.metrics.sweep import Runs, Sweep


def best_f1(runs: Runs) -> int:
    flagged, found = _above(runs)
    return _last_best(runs, found / (flagged + runs.total_events))


def cheapest_flagging(runs: Runs, fp_cost: float, fn_cost: float) -> int:
    flagged, found = _above(runs)
    return _last_best(runs, -(fp_cost * (flagged - found) + fn_cost * runs.events))


def most_recall_at(runs: Runs, precision: float) -> int | None:
    flagged, found = _above(runs)
    meets = (found > 0) & (found / np.maximum(flagged, 1) >= precision)
    return _last_best(runs, np.where(meets, found, -1)) if meets.any() else None


def most_precision_at(runs: Runs, recall: float) -> int:
    flagged, found = _above(runs)
    meets = found / runs.total_events >= recall
    return int(runs.rows[np.argmax(np.where(meets, found / np.maximum(flagged, 1), -1))])


def highest_cut_at(runs: Runs, recall: float) -> int:
    """The cut that leaves the most rows below it while keeping this recall above."""
    return _last_best(runs, _above(runs)[1] / runs.total_events >= recall)


def highest_precision(runs: Runs) -> float:
    flagged, found = _above(runs)
    return float((found / np.maximum(flagged, 1)).max())


def cheapest_review(runs: Runs, error_cost: float, review_cost: float) -> int:
    """Rows below the cut are accepted; a review is taken to put a row right."""
    return _last_best(runs, -(error_cost * runs.events + review_cost * (runs.total - runs.rows)))


def within_budget(sweep: Sweep, share: float) -> int:
    """The cut that sends the most rows to review without exceeding the share, or splitting a tie."""
    accepted = sweep.total - math.floor(round(share * sweep.total, 6))
    return int(sweep.all.at_most(sweep.all.value_at(accepted - 1))) if accepted else 0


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


def _last_best(runs: Runs, merit: Array) -> int:
    """Among equally good cuts, the highest: the fewest rows flagged or reviewed."""
    return int(runs.rows[len(merit) - 1 - np.argmax(merit[::-1])])
