"""ModelEvaluation: one model's rows, the policy that was fitted for it, and that policy's decisions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any

from errdash.data import scores, variants
from errdash.data.conditions import Where
from errdash.data.dataset import class_totals, select_rows
from errdash.data.questions import ClassQuestion, ErrorQuestion
from errdash.data.variants import Variant
from errdash.evaluation.model_rows import ModelRows
from errdash.evaluation.words import Words
from errdash.metrics.arrays import Array
from errdash.options import DECISION_OPTIONS, Options, parse_column_names
from errdash.policy import learning
from errdash.policy.features import is_lacking
from errdash.policy.fit import Match, fit_policy, fit_reject_rule, freeze_thresholds
from errdash.policy.learning import LearningTask
from errdash.policy.policy import Decisions, Policy, explain_missing_variant
from errdash.policy.problem import Part, Problem
from errdash.policy.tuning import takes_half
from errdash.problems import InputError, Unavailable
from errdash.wording import listed, quoted

DOMINANT_SHARE = 0.8  # of the commonest class, from which accuracy says little about the others


@dataclass(frozen=True, eq=False, kw_only=True)
class ModelEvaluation(ModelRows):
    """A value: nothing here fits a rule. `evaluate_model` makes one."""

    options: Options
    policy: Policy
    variants: tuple[Variant, ...]  # to compare. The first is the default, and the baseline for the others
    learning_tasks: tuple[LearningTask, ...]
    problems: tuple[Problem, ...] = field(compare=False)
    matched_to: Match | None
    sample: "ModelEvaluation | None"  # of a table that an engine counted: the same thresholds on its single rows

    @property
    def words(self) -> Words:
        return Words.of(self.options, self.all_labels or self.test_rows, self.label)

    @property
    def where(self) -> Where:
        """The whole filter on the test rows."""
        return (*self.policy.scope, *self.selection)

    @property
    def decisions(self) -> Decisions:
        """On the test rows."""
        return self.policy.apply(self.test_rows)

    @property
    def class_question(self) -> ClassQuestion:
        return ClassQuestion(self.test_rows, self.positive)

    @property
    def is_about_all_classes(self) -> bool:
        """Whether there are many classes and nobody chose one. Only the JSON then speaks of the default label."""
        return lacks_chosen_label(self, self.options)

    @property
    def has_positive(self) -> bool:
        """Whether there is a positive label to speak of."""
        return self.has_classes and not self.is_about_all_classes

    @property
    def has_dominant_class(self) -> bool:
        totals = class_totals(self.test_rows)
        return bool(self.has_classes and totals.max() >= DOMINANT_SHARE * totals.sum())

    @property
    def is_rare(self) -> bool:
        """Whether another class is so common that accuracy hides the positive one."""
        totals = class_totals(self.test_rows)
        return bool(self.has_positive and self.has_dominant_class and 0 < totals[self.positive] < totals.max())

    @property
    def is_matched(self) -> bool:
        return self.matched_to is not None and self.options.has("threshold", "band")

    @property
    def has_training_rows(self) -> bool:
        """Whether some test rows trained the policy's error score."""
        return takes_half(self.policy) and self.split is None

    @property
    def single_rows(self) -> "ModelEvaluation":
        """For whatever counts cannot answer: an engine's sample, or else this evaluation itself."""
        return self.sample or self

    @property
    def chosen_variant(self) -> Variant | None:
        """The policy's error score as it is compared: a learned one is out of fold, unless rows were set apart."""
        error_score = self.policy.error_score
        return next((variant for variant in self.variants if error_score and variant.key == error_score.key), None)

    @property
    def variant(self) -> Variant:
        """The chosen variant, where one is needed."""
        if self.is_search_postponed:
            raise Unavailable("Open Error detection to score each row by its nearest neighbours.")
        if self.chosen_variant is None:
            raise explain_missing_variant(self.decisions.relabelled_rows)
        return self.chosen_variant

    @property
    def is_search_postponed(self) -> bool:
        """Whether only its neighbours can score a row, and the dashboard has not sought them yet."""
        return self.reference is not None and bool(self.variants) and self.policy.error_score is None

    @property
    def learned_variants(self) -> list[Variant]:
        names = [task.name for task in self.learning_tasks]
        return [variant for variant in self.variants if variant.key in names]

    def error_question(self, variant: Variant | None = None) -> ErrorQuestion:
        """Return the question that every error area is of: by a score that no row has trained for itself."""
        return ErrorQuestion(self.decisions.decided_rows, variant or self.variant)

    def problem_with(self, *parts: Part) -> InputError | None:
        return next((problem.error for problem in self.problems if problem.part in parts), None)


def lacks_chosen_label(rows: ModelRows, options: Options) -> bool:
    """Return whether there are three or more classes, and neither the options nor a single score name one."""
    single = (rows.sample_rows or rows).test_rows.output.single_score  # an engine's counts keep one score of many
    is_scored = single is not None and rows.label == (rows.sample_rows or rows).test_rows.classes[single.class_code]
    is_named = options.positive is not None and rows.label_problem is None
    return len(rows.test_rows.known_classes) > 2 and not (is_named or is_scored)


def ask_for_label(rows: ModelRows, subject: str, instead: str = "") -> InputError:
    """Return the refusal of something that would fall on a class that nobody chose."""
    cause = f"{subject} is about one class, and none of the {len(rows.test_rows.known_classes):,} was chosen."
    remedy = f"Use {instead}, or choose a positive label." if instead else "Choose a positive label."
    return InputError(f"{cause} {remedy}", "positive")


def check_prevalence(rows: ModelRows, options: Options) -> None:
    """Raise where the rows were weighted toward a class that nobody chose, which would change every figure."""
    if options.prevalence is not None and lacks_chosen_label(rows, options):
        raise rows.label_problem or ask_for_label(rows, "A share in real use")


def _find_threshold_problem(rows: ModelRows, options: Options) -> InputError | None:
    """A threshold is not moved to another label, nor put on a default one."""
    if not (rows.has_classes and options.has(*DECISION_OPTIONS)):
        return None
    # Without a score, no label would help, and the fit says so.
    can_be_set = scores.has_class_score((rows.sample_rows or rows).test_rows.output, rows.positive)
    if rows.label_problem is None and can_be_set and lacks_chosen_label(rows, options):
        return ask_for_label(rows, "A threshold, with its targets and costs,")
    return rows.label_problem


def evaluate_model(rows: ModelRows, options: Options, match: Match | None = None) -> ModelEvaluation:
    """Fit the policy that the options ask for on the tuning rows, to be judged on the test rows."""
    check_prevalence(rows, options)
    problems = [] if rows.label_problem is None else [Problem("label", rows.label_problem)]
    if rows.reference_problem is not None:
        problems.append(Problem("variant", rows.reference_problem))
    fit_options = options
    if refusal := _find_threshold_problem(rows, options):
        problems.append(Problem("decision", refusal))
        fit_options = options.changed(dict.fromkeys(DECISION_OPTIONS))
    if missing := _find_missing_features(rows, options):
        problems += missing.values()
        fit_options = replace(
            fit_options, learn={name: columns for name, columns in options.learn if name not in missing}
        )
    fit = fit_policy(rows.tuning, rows.label, fit_options, match)
    sample = None
    if rows.sample_rows is not None:
        sample = evaluate_model(rows.sample_rows, freeze_thresholds(options, fit.policy))
    problems += fit.problems
    problems += _check_variant(options.variant, (*fit.variants, *(sample.variants if sample else ())), rows)
    return ModelEvaluation(
        **{part.name: getattr(rows, part.name) for part in fields(ModelRows)},
        options=options,
        policy=fit.policy.without_promises() if rows.selection else fit.policy,
        variants=fit.variants,
        learning_tasks=fit.learning_tasks,
        problems=tuple(problems),
        matched_to=match,
        sample=sample,
    )


def _find_missing_features(rows: ModelRows, options: Options) -> dict[str, Problem]:
    """The test rows may be another file, without a column that the tuning rows have."""
    known, problems = list(rows.tuning_rows.table.columns), {}
    for name, columns in options.learn or ():
        wanted = parse_column_names(columns, known)
        if missing := [quoted(column) for column in wanted if is_lacking(column, rows.tuning_rows, rows.test_rows)]:
            error = InputError(f"Cannot learn from {listed(missing)}: the rows to report on lack it. Leave it out.")
            problems[name] = Problem("learning", error, name)
    return problems


def _check_variant(wanted: str | None, offered: Sequence[Variant], rows: ModelRows) -> list[Problem]:
    keys = list(dict.fromkeys(variant.key for variant in offered))
    if wanted is None or wanted in keys:
        return []
    is_computable = variants.find_built_in(rows.all_rows.output, wanted) is not None
    if wanted in variants.ABOUT_OWN_CUT and is_computable and len(rows.all_rows.classes) == 2:
        return []  # confidence takes its place
    missing = f"There is no scoring variant {quoted(wanted)} for this file and decision."
    if keys:
        return [Problem("variant", InputError(f"{missing} Choose from {listed(keys, 20)}."))]
    remedy = "Name a column that rises with the chance of an error."
    return [Problem("variant", InputError(f"{missing} {remedy}", "wrongness"))]


def narrow_test_rows(model: ModelEvaluation, find_rows: Callable[..., Array], *args: Any) -> ModelEvaluation:
    """Return the same policy, judged on the test rows at the positions `find_rows(*args)`."""
    all_labels = model.all_labels and select_rows(model.all_labels, find_rows, *args)
    test_rows = select_rows(model.test_rows, find_rows, *args)
    return replace(model, test_rows=test_rows, all_labels=all_labels, sample=None)  # an engine's is of all the rows


def without_training_rows(model: ModelEvaluation) -> ModelEvaluation:
    """Return the same policy, judged without any rows that trained its error score."""
    if not model.has_training_rows:
        return model
    return narrow_test_rows(model, learning.find_held_out, model.all_rows, model.test_rows)


def with_example_review(model: ModelEvaluation) -> ModelEvaluation:
    """Return the model with a reject rule to show: its own, or else one that reviews a tenth of the rows.

    An example is not in force. Whatever shows one says so, and never saves it.
    """
    if problem := model.problem_with("rejection"):
        raise problem
    if model.policy.rejection is not None:
        return model
    example = fit_reject_rule(model.tuning, model.policy, model.variants, Options())
    return replace(model, policy=replace(model.policy, rejection=example))


def for_comparing_variants(model: ModelEvaluation) -> ModelEvaluation:
    """An engine counts only one variant, so they are compared on its sample if there are more."""
    return model.sample if model.sample and len(model.sample.variants) > len(model.variants) else model


def assess_learned(
    model: ModelEvaluation, name: str, progress: learning.Progress | None = None
) -> learning.LearningResult:
    """Return what a learned variant is compared by."""
    task = next(task for task in model.learning_tasks if task.name == name)
    return task.deploy() if model.split else task.cross_fit(progress)
