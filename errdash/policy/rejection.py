"""The reject rule: accept a row up to a threshold on its wrongness, and send the others to review."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from errdash.data.scores import Scale
from errdash.metrics import guarantee, thresholds
from errdash.metrics.arrays import Array
from errdash.metrics.estimate import COUNTED, Estimate, Spread
from errdash.metrics.sweep import Sweep
from errdash.metrics.thresholds import CostCurve
from errdash.options import Options
from errdash.wording import exact

DEFAULT_BUDGET = 0.1


@dataclass(frozen=True)
class Triage:
    """What a reject rule does to some rows."""

    rows: float  # whole numbers, unless the rows are weighted
    errors: float
    accepted: float
    missed: float  # errors among the accepted
    spread: Spread = field(default=COUNTED, compare=False)

    @property
    def reviewed(self) -> float:
        return self.rows - self.accepted

    @property
    def caught(self) -> float:
        return self.errors - self.missed

    @property
    def accuracy(self) -> Estimate:
        return self.spread.share(self._masses, (0,), (0, 1), "No row is accepted.")

    @property
    def error_rate(self) -> Estimate:
        return self.spread.share(self._masses, (1,), (0, 1), "No row is accepted.")

    @property
    def coverage(self) -> Estimate:
        return self.spread.share(self._masses, (0, 1), range(4))

    @property
    def review_share(self) -> Estimate:
        return self.spread.share(self._masses, (2, 3), range(4))

    @property
    def accuracy_of_reviewed(self) -> Estimate:
        return self.spread.share(self._masses, (2,), (2, 3), "No row is reviewed.")

    @property
    def _masses(self) -> tuple[float, ...]:
        return self.accepted - self.missed, self.missed, self.reviewed - self.caught, self.caught


@dataclass(frozen=True)
class Guarantee:
    max_error: float
    certainty: float
    choices: int  # the variants that the risk is split over
    certificate: guarantee.Certificate


@dataclass(frozen=True)
class RejectRule:
    scale: Scale = field(compare=False)
    threshold: float | None  # in the units shown; None sends every row to review
    guarantee: Guarantee | None = None

    @property
    def limit(self) -> float:
        """On the wrongness scale: rows at or below it are accepted."""
        return -math.inf if self.threshold is None else float(self.scale.rank(np.float64(self.threshold)))

    def accepts(self, wrongness: Array) -> Array:
        return (wrongness <= self.limit) & (self.threshold is not None)

    def triage(self, sweep: Sweep) -> Triage:
        return triage_each(sweep, [self])[0]

    @property
    def comparison(self) -> str:
        """What an accepted row meets, up to the threshold, as in "confidence ≥"."""
        return f"{self.scale.name} {'≥' if self.scale.reversed else '≤'}"

    @property
    def text(self) -> str:
        if self.threshold is None:
            return "send every row to review"
        return f"accept when {self.comparison} {exact(self.threshold)}"


def triage_each(sweep: Sweep, rules: Sequence[RejectRule]) -> list[Triage]:
    """Of rules on one scale, all at once."""
    shown = np.array([rule.threshold for rule in rules], float)
    limits = np.where(np.isnan(shown), -math.inf, rules[0].scale.rank(shown))
    accepted, missed = (np.where(np.isnan(shown), 0, n).tolist() for n in sweep.at_most(limits))
    by_rule = zip(accepted, missed, sweep.spreads(limits, "below"), strict=True)
    return [Triage(sweep.total, sweep.total_events, *counts) for counts in by_rule]


def rules_at_cuts(sweep: Sweep, scale: Scale, cuts: Sequence[float]) -> list[RejectRule]:
    """For each cut, the rule with a readable threshold that accepts that many of the least wrong-looking rows."""
    if scale.marks_unscored:  # those rows always go to review, as under a saved rule
        cuts = np.minimum(cuts, sweep.all.below(math.inf)).tolist()
    inside, beyond = (scale.show(values).tolist() for values in sweep.all.around(np.array(cuts)))
    readable = map(thresholds.round_threshold, inside, beyond)
    return [RejectRule(scale, threshold if cut else None) for cut, threshold in zip(cuts, readable, strict=True)]


def choose_rule(
    sweep: Sweep, scale: Scale, options: Options, scores_tried: int, cost_curve: CostCurve | None = None
) -> RejectRule:
    """The rule that the options ask for; by default, a tenth of the rows go to review.

    `sweep` is over the wrongness, with errors as events. A guarantee's risk is split over `scores_tried` variants.
    `cost_curve` is given where the costs are to choose.
    """
    if options.reject_threshold is not None:
        scale.check(options.reject_threshold)
        return RejectRule(scale, options.reject_threshold)
    promised = None
    if options.max_error is not None:
        certificate = guarantee.certify(sweep, options.max_error, (1 - options.certainty) / scores_tried)
        cut, promised = certificate.accepted, Guarantee(options.max_error, options.certainty, scores_tried, certificate)
    elif cost_curve is not None:
        cut = cost_curve.find_cheapest_cut(sweep)
    else:
        cut = thresholds.within_budget(
            sweep, DEFAULT_BUDGET if options.review_budget is None else options.review_budget
        )
    return replace(rules_at_cuts(sweep, scale, [cut])[0], guarantee=promised)
