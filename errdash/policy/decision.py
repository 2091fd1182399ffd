"""The decision rule: flag a row from a threshold on its class score; with a band, also review those just below."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from errdash.data.scores import Scale
from errdash.metrics import guarantee, thresholds
from errdash.metrics.arrays import Array, to_python_number
from errdash.metrics.counts import Confusion, ConfusionMatrix
from errdash.metrics.estimate import COUNTED, Estimate, Spread
from errdash.metrics.sampling import Sampling
from errdash.metrics.sweep import ScoreSegments, Sweep
from errdash.metrics.thresholds import CostCurve
from errdash.options import Options
from errdash.problems import InputError, Uncertified
from errdash.wording import exact, percent, plain_percent


class Zone(NamedTuple):
    rows: float  # whole numbers, unless the rows are weighted
    positives: float

    @property
    def others(self) -> float:
        return self.rows - self.positives


@dataclass(frozen=True)
class Zones:
    """Where a rule sends the rows."""

    passed: Zone
    reviewed: Zone
    flagged: Zone
    spread: Spread = field(default=COUNTED, compare=False)

    def __iter__(self) -> Iterator[Zone]:
        return iter((self.passed, self.reviewed, self.flagged))

    @property
    def rows(self) -> float:
        return sum(zone.rows for zone in self)

    @property
    def positives(self) -> float:
        return sum(zone.positives for zone in self)

    @property
    def confusion(self) -> Confusion:
        """Flagged against not flagged."""
        spread = self.spread.merge_cells((0, 1, 0, 1, 2, 3))
        return Confusion.of(self.flagged.positives, self.flagged.rows, self.positives, self.rows, spread)

    def matrix(self, positive: int) -> ConfusionMatrix | None:
        """With two classes, of the rows that are not reviewed. None where all are."""
        cells = np.array([self.flagged.positives, self.flagged.others, self.passed.positives, self.passed.others])
        truth, predicted = (np.array([[1, 0, 1, 0], [1, 1, 0, 0]]) == positive).astype(int)
        return ConfusionMatrix.of(truth, predicted, Sampling(cells), 2) if cells.any() else None

    @property
    def _masses(self) -> list[float]:
        return [mass for zone in self for mass in (zone.others, zone.positives)]

    @property
    def review_share(self) -> Estimate:
        return self.spread.share(self._masses, (2, 3), range(6))

    @property
    def caught(self) -> Estimate:
        """The share of the positives that do not pass."""
        return self.spread.share(self._masses, (3, 5), (1, 3, 5), "No row truly has the positive label.")


@dataclass(frozen=True)
class DecisionRule:
    """Thresholds are in the units shown. An infinite `high` flags nothing, and an infinite `low` passes nothing."""

    scale: Scale = field(compare=False)
    high: float
    low: float | None = None  # set where a band was asked for
    shortfall: str = field(default="", compare=False)  # why a side of the band is empty
    # Where every row passes because a threshold on a raw score is infinite: the score that doubt is measured from.
    origin: float | None = None

    @property
    def passes_below(self) -> float:
        return self.high if self.low is None else self.low

    @property
    def reviews(self) -> bool:
        return self.passes_below < self.high

    def flags(self, scores: Array) -> Array:
        return scores >= self.ranked(self.high)

    def passes(self, scores: Array) -> Array:
        return scores < self.ranked(self.passes_below)

    def sends_to_review(self, scores: Array) -> Array:
        return ~(self.flags(scores) | self.passes(scores))

    def ranked(self, threshold: float) -> Any:
        rank = threshold if math.isinf(threshold) else self.scale.rank(np.float64(threshold))
        if not self.scale.marks_unscored or threshold == math.inf:
            return rank
        return np.clip(rank, np.finfo(float).min, np.finfo(float).max)

    def zones(self, sweep: Sweep) -> Zones:
        ends = [self.ranked(end) for end in (self.passes_below, self.high)]
        kept, flagged = (Zone(*map(to_python_number, sweep.at_least(end))) for end in ends)
        passed = Zone(sweep.total - kept.rows, sweep.total_events - kept.positives)
        reviewed = Zone(kept.rows - flagged.rows, kept.positives - flagged.positives)
        return Zones(passed, reviewed, flagged, sweep.spread(ends, "above"))

    def count_unscored(self, sweep: Sweep) -> Zone:
        """Return the rows without a score. The rule decides none, and `zones` has them as misses and false alarms."""
        missed = _count_always_missed(sweep, self.scale)
        false_alarms = sweep.total - _find_highest_cut(sweep, self.scale)
        return Zone(to_python_number(missed + false_alarms), to_python_number(missed))

    @property
    def text(self) -> str:
        return self.describe("review")

    def describe(self, band_verb: str) -> str:
        def side(verb: str, threshold: float) -> str:
            test = f"{self.scale.comparison(verb == 'flag')} {exact(self.scale.sign * threshold)}"
            return (
                f"{verb} nothing" if threshold == (math.inf if verb == "flag" else -math.inf) else f"{verb} when {test}"
            )

        flag, passing = side("flag", self.high), side("pass", self.passes_below)
        if not self.reviews:
            return flag
        return f"{passing}, {flag}, and {band_verb} the rest"


def thresholds_at_cuts(sweep: Sweep, scale: Scale, cuts: Sequence[float]) -> list[float]:
    """For each cut, the readable threshold that leaves that many of the lowest rows unflagged."""
    cuts = np.maximum(cuts, _count_always_missed(sweep, scale)).tolist()
    below, above = map(scale.show, sweep.all.around(np.array(cuts)))
    rounded = map(thresholds.round_threshold, above.tolist(), below.tolist())
    highest = _find_highest_cut(sweep, scale)
    return [math.inf if cut >= highest else threshold for cut, threshold in zip(cuts, rounded, strict=True)]


def _count_always_missed(sweep: Sweep, scale: Scale) -> float:
    """Return the positives without a score."""
    return sweep.all.at_most(-math.inf) if scale.marks_unscored else 0


def _find_highest_cut(sweep: Sweep, scale: Scale) -> float:
    """Above it lie only the other rows without a score, which are always false alarms."""
    return sweep.all.below(math.inf) if scale.marks_unscored else sweep.total


def _list_cuts(sweep: Sweep, scale: Scale) -> ScoreSegments:
    """Return the segments, without the cut that would flag the positives that have no score."""
    first = int(_count_always_missed(sweep, scale) > 0)
    return ScoreSegments(sweep.segments.rows[first:], sweep.segments.events[first:])


def _require_scored(sweep: Sweep, scale: Scale, cut: float, recall: float, risk: float | None) -> float:
    """Return a cut for this recall, unless it counts on flagging rows without a score."""
    positives = _count_always_missed(sweep, scale)
    if cut >= positives:
        return cut
    if risk is not None:
        cause = f"These rows cannot certify a recall of {plain_percent(recall)}: those without a score count as missed."
        raise Uncertified(f"{cause} Ask for less, or fill in their scores.")
    raise InputError(
        f"No threshold reaches a recall of {plain_percent(recall)}: {percent(positives / sweep.total_events)} of the "
        "positives have no score, and count as missed. Ask for less, or fill in their scores."
    )


def choose_rule(sweep: Sweep, scale: Scale, options: Options, cost_curve: CostCurve | None = None) -> DecisionRule:
    """The rule that the options ask for. `sweep` is over the class score, with the positives as events.

    `cost_curve` is given where the costs are to choose.
    """
    if options.threshold is not None:
        scale.check(options.threshold)
        return DecisionRule(scale, options.threshold)
    if options.band is not None:
        for end in filter(math.isfinite, options.band):
            scale.check(end)
        return DecisionRule(scale, options.band[1], options.band[0])
    if options.min_recall is not None and options.min_precision is not None:
        return _choose_band(sweep, scale, options.min_recall, options.min_precision, _risk(options, promises=2))
    if cost_curve is not None:
        cut = cost_curve.find_cheapest_cut(sweep, finite_only=scale.marks_unscored)
    elif options.min_precision is not None:
        cut = _cut_for_precision(sweep, scale, options.min_precision, _risk(options))
    elif options.min_recall is None:
        cut = thresholds.best_f1(_list_cuts(sweep, scale))
    elif options.guaranteed:
        cut = _cut_for_recall(sweep, scale, options.min_recall, _risk(options))
    else:
        cut = thresholds.most_precision_at(sweep.segments, options.min_recall)
        cut = _require_scored(sweep, scale, cut, options.min_recall, None)
    return DecisionRule(scale, thresholds_at_cuts(sweep, scale, [cut])[0])


def match_rule(sweep: Sweep, scale: Scale, caught: float | None, flagged: float) -> DecisionRule:
    """The rule that flags at least this share of the positives; with `caught`, a band that passes no more."""
    cuts = [thresholds.highest_cut_at(sweep.segments, share) for share in (flagged, caught or 0)]
    high, low = thresholds_at_cuts(sweep, scale, cuts)
    return DecisionRule(scale, high, None if caught is None else low)


def _risk(options: Options, promises: int = 1) -> float | None:
    """The chance that each promise may break; None where the target is only tuned on these rows."""
    return (1 - options.certainty) / promises if options.guaranteed else None


def _choose_band(sweep: Sweep, scale: Scale, recall: float, precision: float, risk: float | None) -> DecisionRule:
    """A side that cannot be had stays empty, which sends its rows to review."""
    ends, shortfalls = [-math.inf, math.inf], []
    for side, (find, target) in enumerate(((_cut_for_recall, recall), (_cut_for_precision, precision))):
        try:
            (ends[side],) = thresholds_at_cuts(sweep, scale, [find(sweep, scale, target, risk)])
        except InputError as problem:
            shortfalls.append(f"No row {('passes', 'is flagged')[side]} without a review. {problem.message}")
    # Where the two cross, the one for precision keeps both promises: a lower threshold only adds recall.
    return DecisionRule(scale, ends[1], min(ends), " ".join(shortfalls))


def _cut_for_recall(sweep: Sweep, scale: Scale, recall: float, risk: float | None) -> float:
    if risk is None:
        cut = thresholds.highest_cut_at(sweep.segments, recall)
    else:
        cut = _require_certified(guarantee.certify_recall(sweep, recall, risk), "recall", recall)
    return _require_scored(sweep, scale, cut, recall, risk)


def _cut_for_precision(sweep: Sweep, scale: Scale, precision: float, risk: float | None) -> float:
    if risk is not None:
        return _require_certified(guarantee.certify_precision(sweep, precision, risk), "precision", precision)
    cut = thresholds.most_recall_at(_list_cuts(sweep, scale), precision)
    if cut is None:
        highest = _round_down(thresholds.highest_precision(_list_cuts(sweep, scale)))
        has_unscored = _find_highest_cut(sweep, scale) < sweep.total
        cause = ", since rows without a score count as false alarms" if has_unscored else ""
        raise InputError(
            f"No threshold reaches a precision of {plain_percent(precision)}{cause}. "
            f"The highest is {percent(highest)}; ask for that or less."
        )
    return cut


def _round_down(share: float) -> float:
    """To the digits that are printed, so that the advice can be typed back."""
    steps = 10 ** max(3, -math.floor(math.log10(share or 1)))
    return math.floor(share * steps) / steps


def _require_certified(certificate: guarantee.FlagCertificate, what: str, target: float) -> float:
    if certificate.cut is not None:
        return certificate.cut
    highest = certificate.highest_target
    remedy = "Add more rows." if highest is None else f"They could certify {plain_percent(highest)}; or add more rows."
    raise Uncertified(f"These rows cannot certify a {what} of {plain_percent(target)}. {remedy}")
