"""How much can be automated: the reject threshold, chosen by hand, by budget, by cost or with a guarantee."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from errdash.evaluation import errors
from errdash.evaluation.model import Model, remembered, wrong
from errdash.evaluation.settings import View
from errdash.metrics import guarantee, thresholds
from errdash.metrics.arrays import Array
from errdash.metrics.estimate import Estimate, proportion
from errdash.metrics.sweep import Sweep, sweeps_by_group
from errdash.scores import Scale
from errdash.variants import Variant
from errdash.wording import exact

DEFAULT_BUDGET = 0.1


@dataclass(frozen=True)
class Triage:
    """What a reject threshold, in the units shown, does to the rows. Without a threshold all go to review."""

    scale: Scale
    threshold: float | None
    rows: int
    errors: int
    accepted: int
    missed: int  # errors among the accepted

    @property
    def reviewed(self) -> int:
        return self.rows - self.accepted

    @property
    def caught(self) -> int:
        return self.errors - self.missed

    @property
    def accuracy(self) -> Estimate:
        return proportion(self.accepted - self.missed, self.accepted, "No row is accepted.")

    @property
    def limit(self) -> float:
        """On the wrongness scale: rows at or below it are accepted."""
        return -math.inf if self.threshold is None else float(self.scale.rank(np.float64(self.threshold)))

    @property
    def rule(self) -> str:
        if self.threshold is None:
            return "send every row to review"
        return f"accept when {self.scale.name} {'≥' if self.scale.reversed else '≤'} {exact(self.threshold)}"


def _triages(found: Sweep, units: Scale, shown: Sequence[float | None]) -> list[Triage]:
    accepted, missed = (counts.tolist() for counts in found.at_most(units.rank(np.array(shown, float))))
    return [
        Triage(units, threshold, found.total, found.total_events, *((0, 0) if threshold is None else counts))
        for threshold, *counts in zip(shown, accepted, missed, strict=True)
    ]


def at_cuts(model: Model, variant: Variant, cuts: Sequence[int]) -> list[Triage]:
    """For each cut, the readable threshold that accepts that many of the least wrong-looking rows."""
    found, units = errors.sweep(model, variant), errors.scale(model, variant)
    inside, beyond = (units.show(values).tolist() for values in found.all.around(np.array(cuts)))
    readable = map(thresholds.readable, inside, beyond)
    return _triages(found, units, [one if cut else None for cut, one in zip(cuts, readable, strict=True)])


def triage(view: View) -> Triage:
    """The reject threshold that the settings ask for; by default, a tenth of the rows go to review."""
    model, variant, settings = view.model, view.variant, view.settings
    if settings.reject_threshold is not None:
        units = errors.scale(model, variant)
        units.check(settings.reject_threshold)
        return _triages(errors.sweep(model, variant), units, [settings.reject_threshold])[0]
    if settings.max_error is not None:
        cut = promise(view).result.accepted
    elif settings.error_cost is not None and settings.review_cost is not None:
        cut = _cheapest(model, variant, settings.error_cost, settings.review_cost)
    else:
        budget = DEFAULT_BUDGET if settings.review_budget is None else settings.review_budget
        cut = thresholds.within_budget(errors.sweep(model, variant), budget)
    return at_cuts(model, variant, [cut])[0]


@remembered
def _cheapest(model: Model, variant: Variant, error_cost: float, review_cost: float) -> int:
    return thresholds.cheapest_review(errors.sweep(model, variant).runs, error_cost, review_cost)


@dataclass(frozen=True)
class Promise:
    max_error: float
    certainty: float
    choices: int  # the variants that the risk is split over
    result: guarantee.Certificate


def promise(view: View) -> Promise:
    """Any variant but the default may have been picked on these rows, so it gets only its share of the risk."""
    settings, variants = view.settings, view.model.variants
    assert settings.max_error is not None
    choices = 1 if view.variant == variants[0] else len(variants)
    result = _certified(view.model, view.variant, settings.max_error, (1 - settings.certainty) / choices)
    return Promise(settings.max_error, settings.certainty, choices, result)


@remembered
def _certified(model: Model, variant: Variant, max_error: float, risk: float) -> guarantee.Certificate:
    return guarantee.certify(errors.sweep(model, variant), max_error, risk)


@remembered
def _class_sweeps(model: Model, variant: Variant) -> list[Sweep]:
    rows = model.predictions
    values = errors.score(model, variant).values
    return sweeps_by_group(rows.truth, len(rows.classes), values, wrong(model), rows.counts)


def by_class(view: View, overall: Triage) -> dict[str, Triage]:
    """The same threshold on the rows of each true class."""
    pairs = zip(view.model.predictions.classes, _class_sweeps(view.model, view.variant), strict=True)
    return {label: _triages(found, overall.scale, [overall.threshold])[0] for label, found in pairs if found.total}


def accepted(model: Model, variant: Variant, limit: float) -> Array:
    return errors.score(model, variant).values <= limit
