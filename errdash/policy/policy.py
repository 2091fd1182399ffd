"""The Policy, and the Decisions that it makes on some rows. Pages, JSON, gates and saved rules all count these."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from errdash.data import scores, variants
from errdash.data.cache import Cache, cached
from errdash.data.conditions import Where
from errdash.data.dataset import Dataset, confusion_matrix, derived, error_mask, select_rows
from errdash.data.fallback import Fallback
from errdash.data.output import NO_ANSWER, Boundary, SingleScore
from errdash.data.questions import ClassQuestion, ErrorQuestion
from errdash.data.variants import Variant
from errdash.metrics.arrays import Array, blocks, count_true
from errdash.metrics.counts import Confusion, ConfusionMatrix
from errdash.policy.cascade import Cascade
from errdash.policy.decision import DecisionRule, Zone, Zones
from errdash.policy.predictor import Predictor
from errdash.policy.promise import Promise
from errdash.policy.rejection import RejectRule, Triage
from errdash.problems import Unavailable

if TYPE_CHECKING:
    from errdash.policy.label_sets import LabelSets
    from errdash.policy.neighbours import NeighbourScore

ACTIONS = ("accept", "pass", "flag", "review", "defer")  # under a cascade, "defer" takes the place of "review"
ACCEPT, PASS, FLAG, REVIEW, DEFER = map(np.int8, range(len(ACTIONS)))


class NothingDecided(Unavailable):
    """A band sends every row to review. That is a result, so the command line goes on."""


@dataclass(frozen=True)
class Policy:
    """What is judged, shown, saved and applied. The decision rule comes first; the reject rule sees what it decides."""

    label: str  # the positive one; "right" where rows are only graded
    scope: Where = ()  # the filter on the rows that it was chosen for
    decision: DecisionRule | None = None  # None leaves the model's predictions
    error_score: Variant | None = None
    predictor: Predictor | None = field(default=None, compare=False)  # behind a learned error score
    rejection: RejectRule | None = None
    promises: tuple[Promise, ...] = ()  # only those that were met
    neighbours: "NeighbourScore | None" = None  # behind an error score that is measured against labelled rows
    # Who takes the doubtful rows, if not a person. There is at most one of these, and sets have no reject rule.
    cascade: Cascade | None = None
    label_sets: "LabelSets | None" = None

    @property
    def band(self) -> DecisionRule | None:
        """The decision rule, if it sends rows to review."""
        return self.decision if self.decision is not None and self.decision.reviews else None

    @property
    def doubtful_code(self) -> np.int8:
        """What is done with a row that the model does not settle, as a code into ACTIONS."""
        return REVIEW if self.cascade is None else DEFER

    @property
    def doubtful_action(self) -> str:
        return ACTIONS[self.doubtful_code]

    def promise_on(self, rate: str) -> Promise | None:
        return next((promise for promise in self.promises if promise.rate == rate), None)

    def without_promises(self) -> "Policy":
        """Return the same decisions, for rows of which nothing was certified."""
        return replace(self, promises=(), rejection=self.rejection and replace(self.rejection, guarantee=None))

    def apply(self, dataset: Dataset) -> "Decisions":
        return Decisions(self, dataset)


@dataclass(frozen=True)
class Decisions:
    """Each part is computed on demand. Counts come from a Sweep where they can, so that a drag stays instant."""

    policy: Policy
    dataset: Dataset  # with the model's predictions

    @property
    def cache(self) -> Cache:
        return self.dataset.cache

    # The decision rule, on all rows.

    @property
    def class_question(self) -> ClassQuestion:
        return ClassQuestion(self.dataset, self.dataset.classes.index(self.policy.label))

    @property
    def has_labels(self) -> bool:
        """False for a raw score without a threshold."""
        return self.policy.decision is not None or self.dataset.output.predicted is not None

    @property
    def unanswered(self) -> int:
        """The rows that get no label. A threshold, like a raw score, leaves every row without a score unanswered."""
        output = self.dataset.output
        if output.unscored is None:
            return 0
        has_own_labels = self.policy.decision is None and output.predicted is not None
        is_unanswered = np.asarray(output.predicted == NO_ANSWER) if has_own_labels else output.unscored
        return count_true(is_unanswered, self.dataset.counts)

    @property
    def zones(self) -> Zones:
        if self.policy.decision is None:
            raise Unavailable("This needs a decision threshold.")
        return self.policy.decision.zones(self.class_question.sweep())

    @property
    def routed_zones(self) -> Zones:
        """Where a band sends the rows. It reviews those without an answer, which `zones` counts as wrong."""
        zones = self.zones
        if self.policy.band is None or self.dataset.output.unscored is None:
            return zones
        unscored = self.policy.band.count_unscored(self.class_question.sweep())
        passed = Zone(zones.passed.rows - unscored.positives, zones.passed.positives - unscored.positives)
        reviewed = Zone(zones.reviewed.rows + unscored.rows, zones.reviewed.positives + unscored.positives)
        return Zones(passed, reviewed, Zone(zones.flagged.rows - unscored.others, zones.flagged.positives))

    @property
    def counts(self) -> Confusion:
        """The positive label's rows, flagged against not flagged."""
        if self.policy.decision is None:
            return confusion_matrix(self.dataset).one_against_rest(self.class_question.code)
        return self.zones.confusion

    def flagged(self) -> Array:
        """Return the rows that `counts` has as flagged. What is done with them is in `actions`."""
        question = self.class_question
        if self.policy.decision is None:
            return question.flagged_by_model()
        return self.policy.decision.flags(question.ranked())

    def in_band(self) -> Array:
        if self.policy.band is None:
            return np.zeros(len(self.dataset), bool)
        return self.policy.band.sends_to_review(self.class_question.ranked())

    def routed_to_band(self) -> Array:
        """Return the rows that `routed_zones` has as reviewed."""
        unscored = self.dataset.output.unscored
        return self.in_band() if self.policy.band is None or unscored is None else self.in_band() | unscored

    @property
    def relabelled_rows(self) -> Dataset:
        """All rows, with the labels that the decision gives them."""
        rule = self.policy.decision
        return self.dataset if rule is None else _relabel(self.dataset, self.class_question.code, rule)

    # The rows that the decision rule settles. Those in a band are neither right nor wrong.

    @property
    def decided_rows(self) -> Dataset:
        """The rows outside any band, with the labels that the decision gives them."""
        if self.policy.band is None:
            return self.relabelled_rows
        return select_rows(self.relabelled_rows, _find_outside_band, self.class_question, self.policy.band)

    @property
    def classes(self) -> tuple[str, ...]:
        """Those of `decided_rows`. One thresholded score among many classes leaves only two."""
        return self.dataset.classes if len(self.dataset.classes) == 2 else self.relabelled_rows.classes

    @property
    def positive(self) -> int:
        """The positive label's code among `classes`."""
        return self.classes.index(self.policy.label)

    @property
    def matrix(self) -> ConfusionMatrix:
        rows = self.dataset
        zones_tell_all = len(rows.classes) == 2 and rows.sampling.is_simple and rows.output.unscored is None
        if self.policy.decision is not None and zones_tell_all:
            return self.zones.matrix(self.positive) or confusion_matrix(self.decided_rows)
        return confusion_matrix(self.decided_rows)

    # The reject rule, on the decided rows.

    @property
    def error_question(self) -> ErrorQuestion:
        """By the score that the reject rule cuts."""
        if self.policy.error_score is None:
            raise explain_missing_variant(self.relabelled_rows)
        return ErrorQuestion(self.decided_rows, self.policy.error_score)

    @property
    def reject_rule(self) -> RejectRule:
        if self.policy.rejection is None:
            raise Unavailable("This needs a reject threshold, such as one from --max-error or --review-budget.")
        return self.policy.rejection

    @property
    def triage(self) -> Triage:
        return self.reject_rule.triage(self.error_question.sweep())

    def triage_by_class(self) -> dict[str, Triage]:
        sweeps = zip(self.classes, self.error_question.sweeps_by_class(), strict=True)
        return {label: self.reject_rule.triage(sweep) for label, sweep in sweeps if sweep.total}

    # The whole policy, on all rows.

    def error_scores(self) -> Array:
        """Return each row's error score as ranked, with NaN inside a band."""
        if self.policy.band is None:
            return self.error_question.ranked()
        values = np.full(len(self.dataset), np.nan)
        is_decided = ~self.in_band()
        if is_decided.any():
            values[is_decided] = self.error_question.ranked()
        return values

    def doubtful(self) -> Array:
        """Return the rows that the model does not settle by itself, whoever takes them."""
        is_doubtful = self.in_band()
        if self.policy.rejection is not None:
            is_doubtful = is_doubtful | ~self.policy.rejection.accepts(self.error_scores())
        if self.policy.label_sets is not None:
            is_doubtful = is_doubtful | ~self.policy.label_sets.accepts(self.dataset)
        if self.dataset.output.unscored is not None:  # as a saved rule does
            is_doubtful = is_doubtful | self.dataset.output.unscored
        return is_doubtful

    def actions(self) -> Array:
        """Return what is done with each row, as a code into ACTIONS."""
        settled = ACCEPT if self.policy.decision is None else np.where(self.flagged(), FLAG, PASS)
        return np.where(self.doubtful(), self.policy.doubtful_code, settled)

    @property
    def fallback(self) -> Fallback:
        if self.dataset.fallback is None:
            raise Unavailable("This needs another model's answers to the same rows.", "defer_to")
        return self.dataset.fallback

    def cascade_errors(self) -> Array:
        """Return whether each row's final answer is wrong, whichever of the two models gives it."""
        return self.mark_errors_at(self.doubtful())

    def mark_errors_at(self, is_deferred: Array) -> Array:
        """Return the cascade's errors, were it to defer these rows."""
        return np.where(is_deferred, self.fallback.is_wrong, error_mask(self.relabelled_rows))

    @cached
    def action_totals(self) -> dict[str, float]:
        """Return the rows that get each action, weighted."""
        policy = self.policy
        totals: dict[str, float] = dict.fromkeys(ACTIONS, 0)
        doubtful = policy.doubtful_action
        sweep_tells_all = self.dataset.output.unscored is None and policy.label_sets is None
        if sweep_tells_all and policy.decision is not None and policy.rejection is None:
            zones = self.zones
            return totals | {"pass": zones.passed.rows, "flag": zones.flagged.rows, doubtful: zones.reviewed.rows}
        if sweep_tells_all and policy.decision is None and policy.rejection is not None:
            return totals | {"accept": self.triage.accepted, doubtful: self.triage.reviewed}
        return dict(zip(ACTIONS, self.dataset.sampling.totals(self.actions(), len(ACTIONS)).tolist(), strict=True))

    @property
    def automated_share(self) -> float:
        """Of all rows, the share that the model settles by itself: neither a person nor another model sees them."""
        totals = self.action_totals()
        return 1 - (totals["review"] + totals["defer"]) / sum(totals.values())


def explain_missing_variant(dataset: Dataset) -> Unavailable:
    """Return why these rows have no score for their errors."""
    scores.require_predicted(dataset.output)  # a raw score needs a threshold first
    if dataset.sample is not None and variants.list_variants(dataset.sample):
        return Unavailable("An engine counts one score at a time. Choose a scoring variant.", "variant")
    needed = "a confidence" if dataset.is_graded else "a confidence, probabilities"
    return Unavailable(
        f"Catching errors needs {needed} or an uncertainty column; this file has no score for its errors."
    )


def _find_outside_band(question: ClassQuestion, band: DecisionRule) -> Array:
    index = np.flatnonzero(~band.sends_to_review(question.ranked()))
    if not len(index):
        raise NothingDecided("The band sends every row to review, so there is no decision to judge. Narrow it.")
    return index


@derived
def _relabel(dataset: Dataset, code: int, rule: DecisionRule) -> Dataset:
    """A flagged row is predicted as the positive label, and any other as its likeliest other class."""
    question = ClassQuestion(dataset, code)
    is_flagged = rule.flags(question.ranked())
    output, true_codes = dataset.output, dataset.true_codes
    given_codes = dataset.given_codes
    if output.confidence is not None:  # it is for the model's prediction, so the class score takes its place
        score = SingleScore("confidence", question.stated_score().values, code, "probability", 0.5)
        output = replace(output, confidence=None, single_score=score)
    elif output.single_score is not None and len(output.classes) > 2:  # nothing tells the other classes apart
        label = output.classes[code]
        output = replace(
            output, classes=(f"not {label}", label), single_score=replace(output.single_score, class_code=1)
        )
        true_codes = None if true_codes is None else question.event().view(np.int8)
        given_codes = None if given_codes is None else (given_codes == code).view(np.int8)
        code = 1
    if len(output.classes) == 2:
        predicted = (is_flagged if code else ~is_flagged).view(np.int8)
    else:
        rivals = _find_likeliest_other(question)
        predicted = np.where(is_flagged, rivals.dtype.type(code), rivals)
    if output.unscored is not None:
        predicted = np.where(output.unscored, NO_ANSWER, predicted)
    low, high = (rule.passes_below, rule.high) if rule.origin is None else (rule.origin, rule.origin)
    output = replace(output, predicted=predicted, boundary=Boundary(code, low, high))
    return replace(dataset, output=output, true_codes=true_codes, given_codes=given_codes, counted_variant=None)


@cached
def _find_likeliest_other(question: ClassQuestion) -> Array:
    output = question.dataset.output
    class_scores = output.logits if output.logits is not None else output.probabilities
    assert class_scores is not None
    rivals = np.empty(len(output), np.min_scalar_type(-len(output.classes)))
    for block in blocks(len(output), len(output.classes)):
        best = np.delete(class_scores[block], question.code, axis=1).argmax(axis=1)
        rivals[block] = best + (best >= question.code)
    return rivals
