"""The ranking metrics as estimates: each area joined to its influence function and its kind of interval."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from errdash.metrics import areas, influence
from errdash.metrics.arrays import Array, dot
from errdash.metrics.estimate import Estimate, Link, Z, around, clipped
from errdash.metrics.sweep import Runs

# DeLong's symmetric interval covers once the rarer side has about this many rows' worth of misordering.
MISORDERED_ROWS_FOR_SYMMETRY = 7


@dataclass(frozen=True)
class Area:
    value: Callable[[Runs], float]
    influences: Callable[[Runs, float], influence.Influences]
    link: Link
    higher_is_better: bool
    needs_both: bool = False  # undefined without both events and non-events


ROC_AUC = Area(areas.roc_auc, influence.roc_auc, "logit", True, needs_both=True)
AVERAGE_PRECISION = Area(areas.average_precision, influence.average_precision, "logit", True, needs_both=True)
ARC_AREA = Area(areas.arc_auc_above_baseline, influence.arc_auc_above_baseline, "linear", True)
AURC = Area(areas.aurc, influence.aurc, "log", False)
EXCESS_AURC = Area(areas.excess_aurc, influence.excess_aurc, "log", False)
AUGRC = Area(areas.augrc, influence.augrc, "log", False)


def shifts(area: Area, runs: Runs, value: float) -> Array:
    """How far one more non-event (first column) or event (second) in each run would move the area."""
    table, filled, total = np.empty((len(runs.rows) - 1, 2)), 0, 0.0
    for part, on_event, on_other in area.influences(runs, value):
        table[filled : filled + len(on_event)] = np.stack([on_other, on_event], axis=1)
        filled += len(on_event)
        total += dot(part.hits, on_event) + dot(part.sizes - part.hits, on_other)
    table -= total / runs.total
    table /= runs.total
    return table


def _moments(area: Area, runs: Runs, value: float) -> tuple[Array, Array]:
    """The mean shift and mean squared shift: of the rows as they are, of a stray event, and of a stray non-event."""
    sums = np.zeros((3, 2))
    for part, on_event, on_other in area.influences(runs, value):
        others = part.sizes - part.hits
        for row, weights, influences in (
            (0, part.hits, on_event),
            (0, others, on_other),
            (1, part.sizes, on_event),
            (2, part.sizes, on_other),
        ):
            weighted = weights * influences
            sums[row] += weighted.sum(), dot(weighted, influences)
    means, squares = sums.T / runs.total
    centre = means[0]
    return (means - centre) / runs.total, np.maximum(squares - 2 * centre * means + centre**2, 0) / runs.total**2


def estimate(area: Area, runs: Runs) -> Estimate:
    value = area.value(runs)
    means, squares = _moments(area, runs, value)
    variance = float(runs.total * squares[0])
    error = variance**0.5
    rarer = min(runs.total_events, runs.total - runs.total_events)
    if area is ROC_AUC and rarer * min(value, 1 - value) >= MISORDERED_ROWS_FOR_SYMMETRY:
        return clipped(around(value, error, "linear"), 0, 1)

    plain = around(value, error, area.link)
    low, high = (value, value) if plain.low is None or plain.high is None else (plain.low, plain.high)
    # A small sample often lacks the rare row that hurts most, such as a confident error, and no resampling can
    # bring it back. So the worse end must also hold with one more row of either kind, placed at random.
    for shift, square in zip(means[1:].tolist(), squares[1:].tolist(), strict=True):
        moved, reach = value + shift, Z * (variance + square) ** 0.5
        if area.higher_is_better or value == 1:
            low = min(low, moved - reach)
        if not area.higher_is_better or value == 0:
            high = max(high, moved + reach)
    return clipped(Estimate(value, low, high), 0, 1)
