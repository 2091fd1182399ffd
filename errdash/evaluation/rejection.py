"""How much can be automated: the reject threshold, chosen by hand, by budget, by cost or with a guarantee."""

import math
from dataclasses import dataclass

import numpy as np

from errdash.evaluation import errors
from errdash.evaluation.model import Model, remembered, wrong
from errdash.evaluation.settings import View
from errdash.metrics import guarantee, thresholds
from errdash.metrics.arrays import Array
from errdash.metrics.estimate import Estimate, proportion
from errdash.metrics.sweep import Sweep, sweeps_by_group
from errdash.problems import InputError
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


def _triage(found: Sweep, units: Scale, threshold: float | None) -> Triage:
    accepted, missed = (0, 0) if threshold is None else found.at_most(units.rank(np.float64(threshold)))
    return Triage(units, threshold, found.total, found.total_events, int(accepted), int(missed))


def at_threshold(model: Model, variant: Variant, threshold: float | None) -> Triage:
    return _triage(errors.sweep(model, variant), errors.scale(model, variant), threshold)


def at_cut(model: Model, variant: Variant, cut: int) -> Triage:
    """Accept the `cut` least wrong-looking rows, by a readable threshold."""
    found, units = errors.sweep(model, variant), errors.scale(model, variant)
    if not cut:
        return _triage(found, units, None)
    beyond = found.all.value_at(cut) if cut < found.total else np.float64(math.inf)
    threshold = thresholds.readable(float(units.show(found.all.value_at(cut - 1))), float(units.show(beyond)))
    return _triage(found, units, threshold)


def by_budget(view: View, share: float) -> Triage:
    return at_cut(view.model, view.variant, thresholds.within_budget(errors.sweep(view.model, view.variant), share))


def triage(view: View) -> Triage:
    """The reject threshold that the settings ask for; by default, a tenth of the rows go to review."""
    model, variant, settings = view.model, view.variant, view.settings
    if settings.reject_threshold is not None:
        units = errors.scale(model, variant)
        if units.is_probability and not -0.01 <= settings.reject_threshold <= 1.01:
            raise InputError(f"The threshold on {units.name} must be from 0 to 1, not {settings.reject_threshold}.")
        return at_threshold(model, variant, settings.reject_threshold)
    if settings.max_error is not None:
        return at_cut(model, variant, promise(view).result.accepted)
    if settings.error_cost is not None and settings.review_cost is not None:
        return _cheapest(model, variant, settings.error_cost, settings.review_cost)
    return by_budget(view, DEFAULT_BUDGET if settings.review_budget is None else settings.review_budget)


@remembered
def _cheapest(model: Model, variant: Variant, error_cost: float, review_cost: float) -> Triage:
    runs = errors.sweep(model, variant).runs
    return at_cut(model, variant, thresholds.cheapest_review(runs, error_cost, review_cost))


@dataclass(frozen=True)
class Promise:
    max_error: float
    certainty: float
    choices: int  # the variants that the risk is split over
    result: guarantee.Guarantee


def promise(view: View) -> Promise:
    """Any variant but the default may have been picked on these rows, so it gets only its share of the risk."""
    settings, variants = view.settings, view.model.variants
    assert settings.max_error is not None
    choices = 1 if view.variant == variants[0] else len(variants)
    result = _certified(view.model, view.variant, settings.max_error, (1 - settings.certainty) / choices)
    return Promise(settings.max_error, settings.certainty, choices, result)


@remembered
def _certified(model: Model, variant: Variant, max_error: float, risk: float) -> guarantee.Guarantee:
    return guarantee.certify(errors.sweep(model, variant), max_error, risk)


@remembered
def _class_sweeps(model: Model, variant: Variant) -> list[Sweep]:
    rows = model.predictions
    values = errors.score(model, variant).values
    return sweeps_by_group(rows.truth, len(rows.classes), values, wrong(model), rows.counts)


def by_class(view: View, overall: Triage) -> dict[str, Triage]:
    """The same threshold on the rows of each true class."""
    pairs = zip(view.model.predictions.classes, _class_sweeps(view.model, view.variant), strict=True)
    return {label: _triage(found, overall.scale, overall.threshold) for label, found in pairs if found.total}


def accepted(model: Model, variant: Variant, limit: float) -> Array:
    return errors.score(model, variant).values <= limit
