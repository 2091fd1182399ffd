"""Points to draw. Areas come from all rows; only the drawing is thinned, keeping the corners and both tails."""

from dataclasses import dataclass

import numpy as np

from errdash.metrics.arrays import Array, ratio
from errdash.metrics.estimate import wilson
from errdash.metrics.sweep import Sweep

POINTS = 1200
BAND_KNOTS = 100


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


def _corners(sweep: Sweep, points: int) -> Array:
    """Scores for a curve: the spread ones, and the neighbours of long ties, so that no tie is smeared."""
    scores = spread_scores(sweep, points)
    below, through = sweep.all.below(scores), sweep.all.at_most(scores)
    tied = through - below > max(sweep.total / 200, sweep.all.unit)
    return np.union1d(scores, np.r_[sweep.all.last_within(below[tied]), sweep.all.value_at(through[tied])])


def roc(sweep: Sweep, points: int = POINTS) -> Curve:
    scores = _corners(sweep, points)[::-1]
    flagged, found = sweep.at_least(scores)
    false_rate = (flagged - found) / (sweep.total - sweep.total_events)
    return Curve(np.r_[0, false_rate], np.r_[0, found / sweep.total_events], np.r_[scores[0], scores])


def precision_recall(sweep: Sweep, points: int = POINTS) -> Curve:
    """To be drawn as steps: each precision holds for the recall gained on the way to it."""
    scores = _corners(sweep, points)[::-1]
    flagged, found = sweep.at_least(scores)
    precision = found / flagged
    return Curve(np.r_[0, found / sweep.total_events], np.r_[precision[0], precision], np.r_[scores[0], scores])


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
    ends = sweep.all.at_most(_corners(sweep, points // 2))
    kept = np.union1d((spread_ranks(sweep.all.size, points // 2)[1:] * sweep.all.unit).clip(max=sweep.total), ends)
    scores = sweep.all.last_within(kept)
    errors = np.interp(kept, sweep.runs.rows, sweep.runs.events)
    evidence = sweep.all.at_most(scores)
    if not sweep.sampling.is_simple:
        knots = np.linspace(0, len(kept) - 1, BAND_KNOTS).astype(int)
        evidence = np.interp(evidence, evidence[knots], sweep.effective(scores[knots], "below", (1,), (0, 1)))
    return RiskCurve(sweep.total, kept, errors, scores, evidence)


def oracle_risk(error_rate: float) -> tuple[Array, Array]:
    """Coverage and risk when every error is rejected first."""
    coverage = np.r_[0, np.linspace(1 - error_rate, 1, 60)]
    return coverage, ratio(np.maximum(coverage - (1 - error_rate), 0), coverage, float(error_rate == 1))
