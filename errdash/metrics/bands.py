"""Pointwise 95% bands for the ROC and the precision-recall curve."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from errdash.metrics import curves
from errdash.metrics.arrays import Array
from errdash.metrics.estimate import Z, wilson
from errdash.metrics.sweep import Sweep

POINTS = 200
KNOTS = 40  # thresholds at which effective sizes are measured
ANGLES = np.linspace(0.01, np.pi / 2 - 0.01, 9)


@dataclass(frozen=True, eq=False)
class Band:
    """At each recall, the interval of the false positive rate or of precision."""

    recall: Array
    low: Array
    high: Array


def of_curves(sweep: Sweep) -> tuple[Band, Band]:
    """The bands of ROC and of precision-recall, which both follow from the false positive rate at a recall."""
    curve = curves.roc(sweep, POINTS)
    sizes = _sizes(sweep, curve.threshold)
    recall = np.union1d(curve.y, np.linspace(0, 1, 51))
    found = curve.y > 0
    reached = Band(curve.y[found], *_false_rates(curve, sizes, curve.y[found]))
    return Band(recall, *_false_rates(curve, sizes, recall)), _precision(sweep, reached, curve.x[found])


def _sizes(sweep: Sweep, thresholds: Array) -> list[Array]:
    """At each threshold, the equal and independent rows behind the false positive rate, and those behind recall."""
    places = np.arange(len(thresholds))
    knots = np.unique(np.linspace(0, places[-1], KNOTS).astype(int))
    shares = (((2,), (0, 2)), ((3,), (1, 3)))
    return [np.interp(places, knots, sweep.effective(thresholds[knots], "above", *cells)) for cells in shares]


def _false_rates(curve: curves.Curve, sizes: list[Array], recall: Array) -> tuple[Array, Array]:
    """A point is inside if, at some threshold, the score statistics of its two rates have squares within Z².

    Each angle is one way to share Z between them, and Wilson's interval at Z·c is the usual one on n / c² rows.
    """
    lows, highs = [], []
    for angle in ANGLES:
        others, events = sizes[0] / np.cos(angle) ** 2, sizes[1] / np.sin(angle) ** 2
        (left, right), (below, above) = wilson(curve.x * others, others), wilson(curve.y * events, events)
        # Where an edge is flat, interp takes the last point. The left edge wants the first, so it is read backward.
        lows.append(np.interp(-recall, -np.maximum.accumulate(above)[::-1], left[::-1]))
        highs.append(np.interp(recall, np.minimum.accumulate(below[::-1])[::-1], right))
    return np.min(lows, axis=0), np.max(highs, axis=0)


def _precision(sweep: Sweep, roc: Band, false_rate: Array) -> Band:
    """Precision's odds are the events' odds times recall over the false positive rate. The margins add in squares."""
    masses = np.array([sweep.total - sweep.total_events, sweep.total_events], float)
    margin = Z * sweep.spread(np.zeros(0), "above").error(masses, np.array([-1, 1]) / masses)[0]
    odds = np.log(masses[1] / masses[0] * roc.recall)
    middle, best, worst = (odds - np.log(rate.clip(1e-300)) for rate in (false_rate, roc.low, roc.high))
    low, high = middle - np.hypot(middle - worst, margin), middle + np.hypot(best - middle, margin)
    return Band(roc.recall, expit(low), expit(high))
