"""Points to draw, with pointwise 95% bands. Areas use all rows; a drawing keeps the corners and both tails."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from errdash.metrics.arrays import Array, ratio
from errdash.metrics.estimate import Z, wilson
from errdash.metrics.sweep import Sweep

POINTS = 1200
BAND_KNOTS = 100
BAND_POINTS = 200
SIZE_KNOTS = 40  # thresholds at which effective sizes are measured
ANGLES = np.linspace(0.01, np.pi / 2 - 0.01, 9)


@dataclass(frozen=True, eq=False)
class Curve:
    x: Array
    y: Array
    threshold: Array  # the score of the last row taken in


def spread_ranks(total: int, points: int) -> Array:
    """About this many of 0..total: evenly spaced, and ever closer toward both ends."""
    if total <= points:
        return np.arange(total + 1)
    tail = np.geomspace(1, max(total / 25, 2), points // 10)
    even = np.linspace(0, total, points - 2 * len(tail))
    return np.unique(np.concatenate([even, tail, total - tail]).round().astype(np.int64))


def spread_scores(sweep: Sweep, points: int) -> Array:
    """Real scores, ascending, spaced by rank among all rows and among the events. Small files keep every score."""
    if sweep.all.size <= points:
        return np.unique(sweep.all.values)
    shares = ((sweep.all, points * 2 // 3), (sweep.events, points // 3))
    picked = [tally.value_at(spread_ranks(tally.size - 1, most) * tally.unit) for tally, most in shares if tally.total]
    picked.append(sweep.all.values[-1:])
    return np.unique(np.concatenate(picked))


def _pick_corner_scores(sweep: Sweep, points: int) -> Array:
    """Scores for a curve: the spread ones, and the neighbours of long ties, so that no tie is smeared."""
    scores = spread_scores(sweep, points)
    below, through = sweep.all.below(scores), sweep.all.at_most(scores)
    tied = through - below > max(sweep.total / 200, sweep.all.unit)
    return np.union1d(scores, np.r_[sweep.all.last_within(below[tied]), sweep.all.value_at(through[tied])])


def roc(sweep: Sweep, points: int = POINTS) -> Curve:
    scores = _pick_corner_scores(sweep, points)[::-1]
    flagged, true_positives = sweep.at_least(scores)
    false_rate = (flagged - true_positives) / (sweep.total - sweep.total_events)
    return Curve(np.r_[0, false_rate], np.r_[0, true_positives / sweep.total_events], np.r_[scores[0], scores])


def precision_recall(sweep: Sweep, points: int = POINTS) -> Curve:
    """To be drawn as steps: each precision holds for the recall gained on the way to it."""
    scores = _pick_corner_scores(sweep, points)[::-1]
    flagged, true_positives = sweep.at_least(scores)
    precision = true_positives / flagged
    return Curve(
        np.r_[0, true_positives / sweep.total_events], np.r_[precision[0], precision], np.r_[scores[0], scores]
    )


@dataclass(frozen=True, eq=False)
class RiskCurve:
    """The error rate of the `kept` least wrong-looking rows, which both ARC and risk-coverage draw."""

    total: float
    kept: Array
    errors: Array
    threshold: Array
    evidence: Array  # the rows that the rate rests on: a tie's rows count in full even where it is kept in part

    @property
    def risk(self) -> Array:
        return self.errors / self.kept

    @property
    def coverage(self) -> Array:
        return self.kept / self.total

    @property
    def accuracy(self) -> Array:
        return 1 - self.risk

    @property
    def rejected(self) -> Array:
        return 1 - self.coverage

    @property
    def accuracy_band(self) -> tuple[Array, Array]:
        """Wilson's interval at each point, for a threshold fixed there."""
        return wilson(self.accuracy * self.evidence, self.evidence)

    @property
    def worst_risk(self) -> float:
        """The top of a useful axis. The first few rows can swing to 100% and would flatten all the rest."""
        return float(self.risk[self.coverage >= 0.02].max())


def risk_curve(sweep: Sweep, points: int = POINTS) -> RiskCurve:
    ends = sweep.all.at_most(_pick_corner_scores(sweep, points // 2))
    kept = np.union1d((spread_ranks(sweep.all.size, points // 2)[1:] * sweep.all.unit).clip(max=sweep.total), ends)
    scores = sweep.all.last_within(kept)
    errors = np.interp(kept, sweep.segments.rows, sweep.segments.events)
    evidence = sweep.all.at_most(scores)
    if not sweep.sampling.is_simple:
        knots = np.linspace(0, len(kept) - 1, BAND_KNOTS).astype(int)
        evidence = np.interp(evidence, evidence[knots], sweep.effective(scores[knots], "below", (1,), (0, 1)))
    return RiskCurve(sweep.total, kept, errors, scores, evidence)


def oracle_risk(error_rate: float) -> tuple[Array, Array]:
    """Coverage and risk when every error is rejected first."""
    coverage = np.r_[0, np.linspace(1 - error_rate, 1, 60)]
    return coverage, ratio(np.maximum(coverage - (1 - error_rate), 0), coverage, float(error_rate == 1))


@dataclass(frozen=True, eq=False)
class Band:
    """At each recall, the interval of the false positive rate or of precision."""

    recall: Array
    low: Array
    high: Array


def compute_bands(sweep: Sweep) -> tuple[Band, Band]:
    """The bands of ROC and of precision-recall, which both follow from the false positive rate at a recall."""
    curve = roc(sweep, BAND_POINTS)
    sizes = _compute_effective_sizes(sweep, curve.threshold)
    recall = np.union1d(curve.y, np.linspace(0, 1, 51))
    has_recall = curve.y > 0
    reached = Band(curve.y[has_recall], *_bound_false_rates(curve, sizes, curve.y[has_recall]))
    return Band(recall, *_bound_false_rates(curve, sizes, recall)), _bound_precision(
        sweep, reached, curve.x[has_recall]
    )


def _compute_effective_sizes(sweep: Sweep, thresholds: Array) -> list[Array]:
    """At each threshold, the equal and independent rows behind the false positive rate, and those behind recall."""
    places = np.arange(len(thresholds))
    knots = np.unique(np.linspace(0, places[-1], SIZE_KNOTS).astype(int))
    shares = (((2,), (0, 2)), ((3,), (1, 3)))
    return [np.interp(places, knots, sweep.effective(thresholds[knots], "above", *cells)) for cells in shares]


def _bound_false_rates(curve: Curve, sizes: list[Array], recall: Array) -> tuple[Array, Array]:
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


def _bound_precision(sweep: Sweep, roc: Band, false_rate: Array) -> Band:
    """Precision's odds are the events' odds times recall over the false positive rate. The margins add in squares."""
    masses = np.array([sweep.total - sweep.total_events, sweep.total_events], float)
    margin = Z * sweep.spread(np.zeros(0), "above").error(masses, np.array([-1, 1]) / masses)[0]
    odds = np.log(masses[1] / masses[0] * roc.recall)
    middle, best, worst = (odds - np.log(rate.clip(1e-300)) for rate in (false_rate, roc.low, roc.high))
    low, high = middle - np.hypot(middle - worst, margin), middle + np.hypot(best - middle, margin)
    return Band(roc.recall, expit(low), expit(high))
