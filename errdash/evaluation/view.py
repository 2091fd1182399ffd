"""View: one model under the user's options. It chooses the rules, and hands out the rows that they leave to judge."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from functools import partial

from errdash.evaluation import costs, deciding, learning
from errdash.evaluation.model import Model, matrix, support
from errdash.evaluation.questions import ClassQuestion, ErrorQuestion
from errdash.evaluation.splits import Split
from errdash.evaluation.words import Words
from errdash.metrics.arrays import Array
from errdash.metrics.counts import Confusion, ConfusionMatrix
from errdash.options import DECISION_OPTIONS, REJECT_OPTIONS, Options, split_columns
from errdash.predictions import scores, variants
from errdash.predictions.variants import Variant
from errdash.problems import InputError, Unavailable
from errdash.rules import decision, rejection
from errdash.rules.decision import DecisionRule, Zones
from errdash.rules.holding import holding
from errdash.rules.predictor import Predictor
from errdash.rules.rejection import RejectRule, Triage
from errdash.wording import listed, quoted

NO_CLASSES = "This file has no classes: each row is only right or wrong"
DOMINANT_SHARE = 0.8  # of the commonest class, from which accuracy says little about the others


@dataclass(frozen=True, eq=False)
class View:
    """Every property is computed on demand, and kept in the model's memo."""

    whole: Model  # all rows, with the model's own labels
    own: Model  # the rows to report on
    basis: Model  # the rows on which the rules are chosen
    options: Options
    positive: int
    lead: "View | None" = None  # the model whose hand-set thresholds this one is matched to
    lacks_label: InputError | None = None
    by_own_labels: bool = False  # the threshold sets only the positive label's counts, as in the released JSON keys
    all_labels: Model | None = None  # of a multi-label file: the rows of `own`, before one label was picked
    split: Split | None = None  # set where `basis` and `own` are different rows
    sample: "View | None" = None  # of a table that an engine counted: the same options on some of its single rows

    @property
    def name(self) -> str:
        return self.own.name

    @property
    def position(self) -> int:
        return self.own.position

    @property
    def label(self) -> str:
        return self.own.predictions.classes[self.positive]

    @property
    def words(self) -> Words:
        return Words.of(self.options, (self.all_labels or self.own).predictions, self.label)

    @property
    def has_classes(self) -> bool:
        """False where each row is only right or wrong. Whatever is about classes is then left out."""
        return not self.own.predictions.is_graded

    @property
    def is_rare(self) -> bool:
        """Whether accuracy would hide how the positive label fares."""
        rows = support(self.own)
        return self.has_classes and bool(0 < rows[self.positive] < rows.max() >= DOMINANT_SHARE * rows.sum())

    def with_own_labels(self) -> "View":
        return replace(self, by_own_labels=True)

    def with_variant(self, variant: Variant) -> "View":
        return replace(self, options=replace(self.options, variant=variant.key))

    def on_rows(self, key: Hashable, find_rows: Callable[[], Array]) -> "View":
        """The same rules on some of the rows."""
        all_labels = self.all_labels and self.all_labels.subset(key, find_rows)
        return replace(self, own=self.own.subset(key, find_rows), all_labels=all_labels)

    @property
    def unfiltered(self) -> Model:
        """The rows that would be reported on without a filter."""
        return self.whole if self.split is None else self.split.reported

    @property
    def single_rows(self) -> "View":
        """For whatever counts cannot answer: an engine's sample, under the thresholds that all rows gave."""
        if self.sample is None:
            return self
        rejects = self.reject_rule if self.options.has(*REJECT_OPTIONS) and not self.reject_problem else None
        return replace(self.sample, options=holding(self.options, self.rule, rejects), by_own_labels=self.by_own_labels)

    @property
    def comparing(self) -> "View":
        """Where variants are compared. An engine counts only one, so that is its sample if there are more."""
        return self.single_rows if self.sample and len(self.single_rows.variants) > len(self.variants) else self

    def on_basis(self) -> "View":
        """The same rules on the rows that chose them."""
        return replace(self, own=self.basis, all_labels=None)

    # The class question and the decision rule.

    @property
    def classes(self) -> ClassQuestion:
        return ClassQuestion(self.own, self.positive)

    @property
    def rule(self) -> DecisionRule | None:
        """None where none was asked for, or where it cannot be had; `rule_problem` then says why."""
        found = self._decision()
        return found if isinstance(found, DecisionRule) else None

    @property
    def rule_problem(self) -> InputError | None:
        found = self._decision()
        return found if isinstance(found, InputError) else None

    @property
    def band(self) -> DecisionRule | None:
        """The rule, if it sends rows to review."""
        rule = self.rule
        return rule if rule is not None and rule.reviews else None

    @property
    def is_matched(self) -> bool:
        return self.lead is not None and self.options.has("threshold", "band")

    def _decision(self) -> DecisionRule | InputError | None:
        if not self.options.has(*DECISION_OPTIONS):
            return None
        if not self.has_classes:
            remedy = "To hold back doubtful rows, set a reject threshold."
            return InputError(f"{NO_CLASSES}, so there is no decision threshold. {remedy}", "reject_threshold")
        if self.lacks_label is not None:
            return self.lacks_label
        question, asked = ClassQuestion(self.basis, self.positive), self.options.given(*DECISION_OPTIONS, "certainty")
        try:
            scale = question.scale()
            if self.lead is not None and self.is_matched:
                shares = self.lead.on_basis()._shares_found()
                return question.memo.get(
                    (question.scope, shares), lambda: decision.matching(question.two_sided_sweep(), scale, *shares)
                )
            sweep = question.sweep if self.options.has("threshold", "band") else question.two_sided_sweep
            key = (question.scope, *asked.items())
            ledger = costs.of_flagging(question, self.options) if self.options.flags_by_cost else None
            return question.memo.get(key, lambda: decision.choose(sweep(), scale, self.options, ledger))
        except InputError as problem:
            if self.split is None:
                return problem
            return type(problem)(f"Choosing on the rows {self.split.origin}: {problem.message}", problem.option)

    def _shares_found(self) -> tuple[float | None, float]:
        if self.rule is None:
            raise Unavailable(f"{quoted(self.name)} has no threshold to match.")
        zones = self.zones
        return None if self.rule.low is None else zones.caught.value or 0, zones.confusion.recall.value or 0

    @property
    def zones(self) -> Zones:
        if (rule := self.rule) is None:
            raise Unavailable("This needs a decision threshold.")
        return rule.zones(self.classes.sweep())

    @property
    def counts(self) -> Confusion:
        """The positive label's rows, flagged against not flagged."""
        return matrix(self.own).one_against_rest(self.positive) if self.rule is None else self.zones.confusion

    def flagged(self) -> Array:
        if (rule := self.rule) is None:
            return scores.predicted(self.own.predictions) == self.positive
        return rule.flags(self.classes.ranked())

    # The decision that is judged.

    @property
    def _judged_rule(self) -> DecisionRule | None:
        return None if self.by_own_labels else self.rule

    def _judged(self, model: Model) -> Model:
        rule = self._judged_rule
        return model if rule is None else deciding.automatic(ClassQuestion(model, self.positive), rule)

    @property
    def model(self) -> Model:
        """The rows that are decided without a person, with the labels that the decision gives them."""
        return self._judged(self.own)

    @property
    def judged_classes(self) -> tuple[str, ...]:
        """Those of `model`, which differ from the file's where one score among many classes is thresholded."""
        classes = self.own.predictions.classes
        return classes if len(classes) == 2 else self.model.predictions.classes

    @property
    def judged_positive(self) -> int:
        return self.judged_classes.index(self.label)

    @property
    def has_labels(self) -> bool:
        return self._judged_rule is not None or self.own.predictions.predicted is not None

    @property
    def matrix(self) -> ConfusionMatrix:
        rows = self.own.predictions
        if self._judged_rule is None or len(rows.classes) != 2 or not rows.sampling.is_simple:
            return matrix(self.model)
        return self.zones.matrix(self.positive) or matrix(self.model)  # no pass over the rows, so a drag stays instant

    # The error question and the reject rule.

    def feature_sets(self) -> dict[str, tuple[str, ...]]:
        table = self.whole.predictions.table
        return {name: split_columns(columns, list(table.columns)) for name, columns in self.options.learn or ()}

    @property
    def _source(self) -> Model:
        """The rows that variants are learned from, whatever the filter."""
        return self.split.choosing if self.split else self.whole

    @property
    def _teacher(self) -> Model:
        return self._judged(self._source)

    def learn(self, name: str, progress: learning.Progress | None = None) -> learning.Learned:
        """What the variant is compared by."""
        asked = self._teacher, name, self.feature_sets()[name]
        return learning.deploy(self._source, *asked) if self.split else learning.learn(*asked, progress)

    def learning_problem(self, name: str) -> InputError | None:
        try:
            learning.check(self._teacher, name, self.feature_sets()[name])
            learning.check_half(self._source, self._teacher)
            learning.require_columns(self.own, self.feature_sets()[name])
        except InputError as problem:
            return problem
        return None

    @property
    def learned(self) -> list[Variant]:
        make = partial(learning.deployed_variant, self._source) if self.split else learning.out_of_fold_variant
        sets = self.feature_sets().items()
        return [make(self._teacher, name, columns) for name, columns in sets if self.learning_problem(name) is None]

    def predictor(self) -> Predictor | None:
        """The one that the reject rule is for, if the chosen variant is learned."""
        if self.chosen not in self.learned:
            return None
        name = self.variant.key
        return learning.deploy(self._source, self._teacher, name, self.feature_sets()[name]).predictor

    @property
    def variants(self) -> tuple[Variant, ...]:
        """The first is the default, and the baseline for the others."""
        rule = self._judged_rule
        return (*(self.own if rule is None else deciding.decided(self.classes, rule)).variants, *self.learned)

    @property
    def chosen(self) -> Variant | None:
        offered = self.variants
        return next((one for one in offered if one.key == self.options.variant), next(iter(offered), None))

    @property
    def variant_problem(self) -> InputError | None:
        wanted, keys = self.options.variant, [variant.key for variant in self.comparing.variants]
        if wanted is None or wanted in keys:
            return None
        if wanted in variants.RANKED_ALIKE and self._judged_rule is None and variants.ranks_alike(self.own.predictions):
            return None
        missing = f"There is no scoring variant {quoted(wanted)} for this file and decision."
        if keys:
            return InputError(f"{missing} Choose from {listed(keys, 20)}.")
        return InputError(f"{missing} Name a column that rises with the chance of an error.", "wrongness")

    @property
    def variant(self) -> Variant:
        if (chosen := self.chosen) is None:
            scores.predicted(self.model.predictions)
            if self.comparing.variants:
                raise Unavailable("An engine counts one score at a time. Choose a scoring variant.", "variant")
            raise Unavailable(
                f"Catching errors needs a confidence{', probabilities' * self.has_classes} or an uncertainty column; "
                "this file has no score for its errors."
            )
        return chosen

    @property
    def deployed_variant(self) -> Variant:
        """The chosen variant as a new row would get it. Out-of-fold scores are for comparisons only."""
        if (chosen := self.variant) not in self.learned:
            return chosen
        return learning.deployed_variant(self._source, self._teacher, chosen.key, self.feature_sets()[chosen.key])

    @property
    def errors(self) -> ErrorQuestion:
        """By the score that the reject rule cuts."""
        return self.errors_by(self.deployed_variant)

    @property
    def compared_errors(self) -> ErrorQuestion:
        """By a score that no row has trained for itself. Every area is of this question."""
        return self.errors_by(self.variant)

    def fresh(self) -> "View":
        """The same rules, without any rows that trained the chosen variant's predictor."""
        if (self.split and self.own is not self.basis) or self.chosen not in self.learned:
            return self
        return self.on_rows(("held out", self._source.scope), lambda: learning.held_out(self._source, self.own))

    def errors_by(self, variant: Variant) -> ErrorQuestion:
        return ErrorQuestion(self.model, variant)

    @property
    def reject_rule(self) -> RejectRule:
        variant, offered, options = self.variant, self.variants, self.options
        if self.lead is not None and options.reject_threshold is not None:
            matched = replace(self.lead, by_own_labels=self.by_own_labels).planned_triage
            options = replace(options, reject_threshold=None, review_budget=matched.reviewed / matched.rows)
        # Any variant but the default may have been picked on these rows, so it gets only its share of the risk.
        choices = 1 if variant == offered[0] else len(offered)
        question = self.on_basis().fresh().errors
        key = (question.scope, choices, *options.given(*REJECT_OPTIONS, "certainty").items())
        ledger = costs.of_reviewing(question, options) if options.reviews_by_cost else None
        return question.memo.get(
            key, lambda: rejection.choose(question.sweep(), question.scale(), options, choices, ledger)
        )

    @property
    def reject_problem(self) -> InputError | None:
        try:
            if self.options.has(*REJECT_OPTIONS):
                _ = self.reject_rule
        except InputError as problem:
            return problem
        return None

    @property
    def triage(self) -> Triage:
        return self.reject_rule.triage(self.errors.sweep())

    @property
    def planned_triage(self) -> Triage:
        """On the rows that chose the rule."""
        return self.on_basis().fresh().triage

    def triage_by_class(self) -> dict[str, Triage]:
        rule, pairs = self.reject_rule, zip(self.model.predictions.classes, self.errors.sweeps_by_class(), strict=True)
        return {label: rule.triage(sweep) for label, sweep in pairs if sweep.total}
