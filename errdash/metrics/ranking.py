"""The ranking metrics as estimates: each area joined to its influence function and its kind of interval."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from errdash.metrics import areas, influence
from errdash.metrics.arrays import Array
from errdash.metrics.estimate import Estimate, Link, Z, around, clipped
from errdash.metrics.sweep import Runs

# DeLong's symmetric interval covers once the rarer side has about this many rows' worth of misordering.
MISORDERED_ROWS_FOR_SYMMETRY = 7


@dataclass(frozen=True)
class Area:
    value: Callable[[Runs], float]
    pulls: Callable[[Runs], influence.Pulls]
    link: Link
    higher_is_better: bool
    needs_both: bool = False  # undefined without both events and non-events


ROC_AUC = Area(areas.roc_auc, influence.roc_auc, "logit", True, needs_both=True)
AVERAGE_PRECISION = Area(areas.average_precision, influence.average_precision, "logit", True, needs_both=True)
ARC_AREA = Area(areas.arc_auc_above_baseline, influence.arc_auc_above_baseline, "linear", True)
AURC = Area(areas.aurc, influence.aurc, "log", False)
EXCESS_AURC = Area(areas.excess_aurc, influence.excess_aurc, "log", False)
AUGRC = Area(areas.augrc, influence.augrc, "log", False)


def shifts(area: Area, runs: Runs) -> influence.Pulls:
    """How far one more event, and one more non-event, in each run would move the area."""
    on_event, on_other = area.pulls(runs)
    hits = runs.hits
    mean = (hits @ on_event + (runs.sizes - hits) @ on_other) / runs.total
    return (on_event - mean) / runs.total, (on_other - mean) / runs.total


def estimate(area: Area, runs: Runs) -> Estimate:
    value = area.value(runs)
    on_event, on_other = shifts(area, runs)
    hits, sizes = runs.hits, runs.sizes
    variance = float(hits @ on_event**2 + (sizes - hits) @ on_other**2)
    error = variance**0.5
    rarer = min(runs.total_events, runs.total - runs.total_events)
    if area is ROC_AUC and rarer * min(value, 1 - value) >= MISORDERED_ROWS_FOR_SYMMETRY:
        return clipped(around(value, error, "linear"), 0, 1)

    plain = around(value, error, area.link)
    low, high = (value, value) if plain.low is None or plain.high is None else (plain.low, plain.high)
    # A small sample often lacks the rare row that hurts most, such as a confident error, and no resampling can
    # bring it back. So the worse end must also hold with one more row of either kind, placed at random.
    for shift in (on_event, on_other):
        moved, reach = _with_stray_row(value, variance, shift, sizes / runs.total)
        if area.higher_is_better or value == 1:
            low = min(low, moved - reach)
        if not area.higher_is_better or value == 0:
            high = max(high, moved + reach)
    return clipped(Estimate(value, low, high), 0, 1)


def _with_stray_row(value: float, variance: float, shift: Array, shares: Array) -> tuple[float, float]:
    return value + float(shares @ shift), Z * float(np.sqrt(variance + shares @ shift**2))
