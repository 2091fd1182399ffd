"""Metric: a figure with its value, its no-skill value and its paired test; and the builders of each family."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import KW_ONLY, dataclass
from functools import partial
from operator import attrgetter

import numpy as np

from errdash.data import scores
from errdash.data.cache import cached
from errdash.data.dataset import charge_unscored, or_undefined
from errdash.data.questions import ClassQuestion
from errdash.data.threads import ROWS_FOR_THREADS, run_together
from errdash.data.variants import Variant
from errdash.evaluation import all_classes
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.evaluation.words import Words
from errdash.metrics import ranking, significance
from errdash.metrics.arrays import Array
from errdash.metrics.estimate import Estimate
from errdash.metrics.sampling import mean_loss
from errdash.metrics.significance import Difference
from errdash.policy.fit import NO_CLASSES
from errdash.policy.policy import Decisions, Policy

RowParts = Callable[[Decisions, Array], tuple[Array, Array]]
RowLosses = Callable[[ClassQuestion], Array]


@dataclass(frozen=True, eq=False)
class Metric:
    key: str
    label: str
    explanation: str  # for Words.fill
    value: Callable[[ModelEvaluation], Estimate]
    _: KW_ONLY
    # The best that guessing achieves, where the metric is defined.
    no_skill: Callable[[ModelEvaluation], float | None] = lambda _: None
    # The second view's value minus the first's, on the same rows.
    paired: Callable[[ModelEvaluation, ModelEvaluation], Difference] | None = None
    # Two models can be compared only where this is the same for both.
    comparable_when: Callable[[ModelEvaluation], Hashable] = lambda _: None
    follows_decision: bool = True
    higher_is_better: bool = True
    is_percent: bool = False
    area: ranking.Area | None = None
    ideal: float | None = None  # where the best value is neither the highest nor the lowest
    needs_classes: bool = True

    @property
    def heading(self) -> str:
        return self.label if self.ideal is not None else f"{self.label} {'↑' if self.higher_is_better else '↓'}"

    def explain(self, words: Words) -> str:
        """Return what the metric means, and which values are good."""
        direction = "Higher is better." if self.higher_is_better else "Lower is better."
        best = direction if self.ideal is None else f"{self.ideal:g} is best."
        return f"{words.fill(self.explanation)} {best}"

    def applies(self, model: ModelEvaluation) -> bool:
        return model.has_classes or not self.needs_classes

    def estimate(self, model: ModelEvaluation) -> Estimate:
        if not self.applies(model):
            return Estimate.undefined(f"{NO_CLASSES}.")
        return self._measure(self.choose_rows(model))

    def choose_rows(self, model: ModelEvaluation) -> ModelEvaluation:
        """Return the model, or its sample if an engine's counts lack the score that this metric needs."""
        sample = model.sample
        if sample is None or not self.applies(model):
            return model
        if self._measure(model).value is not None and self.comparable_when(model) == self.comparable_when(sample):
            return model
        return model if self._measure(sample).value is None else sample

    def _measure(self, model: ModelEvaluation) -> Estimate:
        return or_undefined(lambda: self.value(model))

    def estimate_by(self, model: ModelEvaluation, variant: Variant) -> Estimate:
        """Return an error area by another variant than the chosen one."""
        area = self.area
        assert area is not None
        return or_undefined(lambda: model.error_question(variant).area(area))


def compute_together(model: ModelEvaluation, metrics: Iterable[Metric], *searches: Callable[[], object]) -> None:
    """Have these results ready. They rest on separate sorts. The searches, which are longer, start first."""
    if len(model.test_rows) >= ROWS_FOR_THREADS:
        estimates: list[Callable[[], object]] = [partial(metric.estimate, model) for metric in metrics]
        run_together([*searches, *estimates])


def make_rate(
    key: str,
    label: str,
    explanation: str,
    parts: RowParts,
    *,
    no_skill: Callable[[ModelEvaluation], float | None] = lambda _: None,
    of: str = "counts",
    higher_is_better: bool = True,
) -> Metric:
    """A ratio of two sums. `parts` gives each row's share of both, from whether it has the positive label."""
    return Metric(
        key,
        label,
        explanation,
        attrgetter(f"decisions.{of}.{key}"),
        no_skill=no_skill,
        paired=lambda first, second: _paired_rate(apply_decision_rule(first), apply_decision_rule(second), parts),
        comparable_when=attrgetter("label"),
        higher_is_better=higher_is_better,
        is_percent=True,
    )


def apply_decision_rule(model: ModelEvaluation) -> Decisions:
    """The decision rule alone, so that its results outlast a change to the reject rule."""
    return Policy(model.label, decision=model.policy.decision).apply(model.test_rows)


@cached
def _paired_rate(first: Decisions, second: Decisions, parts: RowParts) -> Difference:
    before, after = (parts(decisions, decisions.class_question.event().view(np.int8)) for decisions in (first, second))
    return significance.compare_paired_ratios(before, after, first.dataset.sampling)


def judges_one_against_rest(model: ModelEvaluation) -> Hashable:
    """One score among many classes judges only its own against the rest, which is an easier task."""
    return len(model.decisions.classes) < len(model.test_rows.classes)


def make_macro_rate(rate: str, label: str) -> Metric:
    return Metric(
        f"macro_{rate}",
        f"Macro {label}",
        f"The mean of the classes' {label}, so that rare classes count fully.",
        lambda model: model.decisions.matrix.macro(rate),
        paired=lambda first, second: _paired_macro(apply_decision_rule(first), apply_decision_rule(second), rate),
        # A model that lacks a class is not averaged over it.
        comparable_when=lambda model: (judges_one_against_rest(model), model.test_rows.layout.unknown),
        is_percent=True,
    )


@cached
def _paired_macro(first: Decisions, second: Decisions, rate: str) -> Difference:
    def influences(decisions: Decisions) -> Array:
        rows = decisions.decided_rows
        return decisions.matrix.macro_influences(rate, rows.truth, scores.require_predicted(rows.output))

    return significance.compare_paired_means(influences(first), influences(second), first.dataset.sampling)


def make_class_area(key: str, label: str, explanation: str, area: ranking.Area) -> Metric:
    return Metric(
        key,
        label,
        explanation,
        lambda model: model.class_question.area(area),
        no_skill=lambda model: model.class_question.no_skill(area),
        paired=lambda first, second: first.class_question.against(second.class_question, area),
        comparable_when=lambda model: (model.label, model.class_question.has_score),  # hard labels give no real curve
        follows_decision=False,
        area=area,
    )


def make_macro_area(key: str, label: str) -> Metric:
    return Metric(
        f"macro_{key}",
        f"Macro {label}",
        f"The mean of the classes' {label}, each against the rest.",
        lambda model: all_classes.average_area(model.test_rows, key),
        no_skill=lambda model: all_classes.measure_guessing(model.single_rows.test_rows, key),
        paired=lambda first, second: all_classes.compare_average_areas(first.test_rows, second.test_rows, key),
        follows_decision=False,
    )


def make_top_k(k: int) -> Metric:
    return Metric(
        f"top_{k}_accuracy",
        f"Top-{k} accuracy",
        f"The share of {{rows}} whose true class is among the {k} with the highest scores. A tie counts in part.",
        lambda model: all_classes.measure_top_k(model.test_rows, k),
        paired=lambda first, second: all_classes.compare_top_k(first.test_rows, second.test_rows, k),
        follows_decision=False,
        is_percent=True,
    )


def make_error_area(key: str, label: str, explanation: str, area: ranking.Area) -> Metric:
    return Metric(
        key,
        label,
        explanation,
        lambda model: model.error_question().area(area),
        no_skill=lambda model: model.error_question().no_skill(area),
        paired=lambda first, second: first.error_question().against(second.error_question(), area),
        comparable_when=judges_one_against_rest,
        higher_is_better=area.higher_is_better,
        area=area,
        needs_classes=False,
    )


def make_loss(
    key: str,
    label: str,
    explanation: str,
    losses: RowLosses,
    no_skill: Callable[[ModelEvaluation], float],
    ceiling: Callable[[ModelEvaluation], float],
) -> Metric:
    return Metric(
        key,
        label,
        explanation,
        lambda model: _mean_loss(model.class_question, losses, ceiling(model)),
        no_skill=no_skill,
        paired=lambda first, second: _paired_loss(first.class_question, second.class_question, losses),
        comparable_when=ceiling,
        needs_classes=False,
        follows_decision=False,
        higher_is_better=False,
    )


@cached
def _mean_loss(question: ClassQuestion, losses: RowLosses, ceiling: float) -> Estimate:
    return mean_loss(charge_unscored(question.dataset, losses(question)), question.dataset.sampling, ceiling)


@cached
def _paired_loss(first: ClassQuestion, second: ClassQuestion, losses: RowLosses) -> Difference:
    before, after = (charge_unscored(question.dataset, losses(question)) for question in (first, second))
    return significance.compare_paired_means(before, after, first.dataset.sampling)
