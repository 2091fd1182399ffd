"""SavedRule: a Policy, with all that it takes to read and judge new rows. It holds none of the user's rows."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from errdash.applying.reference import Reference, Target
from errdash.applying.scope import Requirement, describe_requirements
from errdash.data import scores, variants
from errdash.data.conditions import describe_filter
from errdash.data.dataset import Dataset
from errdash.data.layout import Layout, ScoreColumns
from errdash.data.output import ModelOutput, SingleScore
from errdash.data.scores import Scale, Score
from errdash.data.variants import Variant
from errdash.evaluation import set_figures
from errdash.evaluation.evaluation import Evaluation
from errdash.evaluation.words import Words
from errdash.metrics.arrays import Array
from errdash.options import DECISION_OPTIONS, REJECT_OPTIONS, Options
from errdash.policy.policy import Policy
from errdash.policy.predictor import Predictor
from errdash.policy.recalibration import Recalibrator
from errdash.problems import InputError
from errdash.wording import count, listed, plain_percent, quoted, span

FORMAT = "errdash rule"
MAX_BYTES = 16 << 20
_OBJECT = re.compile(rb"(\xef\xbb\xbf)?\s*\{")
_FORMAT_ENTRY = re.compile(rb'"format"\s*:\s*"%b"' % FORMAT.encode())
# How each rate is worded: its bound, and its interval.
_PHRASES = {
    "recall": ("a recall of at least {share}", "a recall of {share}"),
    "caught": ("a recall of at least {share} with the band's reviews", "a recall of {share} with the band's reviews"),
    "precision": ("a precision of at least {share}", "a precision of {share}"),
    "error_rate": ("at most {share} errors among the accepted {rows}", "{share} errors"),
    "cascade_error": ("at most {share} errors among the final answers", "{share} errors"),
    "review_share": ("at most {share} of the {reviewable} {doubted}", "{share} of the {reviewable} {doubted}"),
}
UNKNOWN = "unknown class"  # stands for any true label that the rule has not seen

ScoreSource = Literal["computed", "column", "learned", "neighbours"]


@dataclass(frozen=True)
class StandIns:
    """What a column's infinite and empty cells were ranked as when the rule was chosen."""

    lowest: float = -math.inf
    highest: float = math.inf
    empty: float | None = None


@dataclass(frozen=True)
class CheckedLabels:
    """The verdicts that were in force when the rule was chosen. It names no row."""

    checked: int
    changed: int
    checksum: str


@dataclass(frozen=True)
class Provenance:
    errdash: str  # its version
    model: str
    files: Mapping[str, str]  # each name with its SHA-256; a DataFrame has none
    rows: int  # that chose the rule
    options: tuple[str, ...]  # as flags
    verdicts: CheckedLabels | None = None


@dataclass(frozen=True)
class FallbackModel:
    """How to read the answers of the model that a cascade defers to."""

    classes: tuple[str, ...]
    roles: Layout


@dataclass(frozen=True, eq=False, kw_only=True)
class SavedRule:
    policy: Policy  # it has an error score only where that rejects rows, or is what new rows are watched by
    requirements: tuple[Requirement, ...]  # the part of the policy's scope that new rows must meet
    targets: tuple[Target, ...]
    assumptions: tuple[str, ...]
    classes: tuple[str, ...]  # the file's. With several labels a row: the absence of the one label, and that label
    roles: Layout
    weight: str | None  # the column, which new rows may lack
    group: str | None  # likewise
    small_share: float | None  # of the labelled rows, whose percentages, logits or raw scores lay from 0 to 1
    signals: Mapping[str, bool]  # the user's scoring variants that it reads, and whether higher means wrong
    stand_ins: Mapping[str, StandIns]
    recalibration: Recalibrator | None
    reference: Reference
    provenance: Provenance
    fallback: FallbackModel | None = None
    calibration_rows: tuple[
        float, ...
    ] = ()  # for each class of the label sets, the effective rows behind its threshold

    @staticmethod
    def of(evaluation: Evaluation) -> "SavedRule":
        """Return the policy of the model in focus. Without any threshold, a tenth of the rows go to review."""
        from errdash.applying.saving import save_rule  # which imports this module

        return save_rule(evaluation)

    @staticmethod
    def from_json(data: bytes) -> "SavedRule":
        from errdash.applying.rule_file import read_rule  # brings in pydantic

        return read_rule(data)

    def to_json(self) -> str:
        return self._json

    @cached_property
    def _json(self) -> str:
        from errdash.applying.rule_file import write_rule

        return write_rule(self)

    @property
    def label(self) -> str | None:
        """The positive one; None where rows are only right or wrong."""
        return None if self.roles.is_graded else self.policy.label

    @property
    def judged_classes(self) -> tuple[str, ...]:
        """Those of the predicted labels. One thresholded score among many classes leaves two."""
        has_all_scores = self.roles.scores is not None and self.roles.scores.kind in ("probabilities", "logits")
        if self.policy.decision is None or has_all_scores or len(self.classes) <= 2:
            return self.classes
        return f"not {self.label}", self.policy.label

    @property
    def taker(self) -> str:
        """Where doubtful rows go, to follow "to"."""
        return "review" if self.policy.cascade is None else quoted(self.policy.cascade.to)

    @property
    def true_classes(self) -> tuple[str, ...]:
        """What a new row's truth can be."""
        return (*self.classes, UNKNOWN)

    @property
    def embedding_width(self) -> int | None:
        """Of the vectors that new rows need, if they need any."""
        if self.policy.neighbours is not None:
            return self.policy.neighbours.width
        features = self.predictor.features if self.predictor else ()
        return next((feature.width for feature in features if feature.kind == "embedding"), None)

    @property
    def predictor(self) -> Predictor | None:
        return self.policy.predictor

    @property
    def score_source(self) -> ScoreSource | None:
        """Where the policy's error score comes from."""
        if self.policy.error_score is None:
            return None
        if self.predictor is not None:
            return "learned"
        if self.policy.neighbours is not None:
            return "neighbours"
        return "column" if self.policy.error_score.key in self.signals else "computed"

    @property
    def text(self) -> str:
        """The thresholds, such as "flag when P(fraud) ≥ 0.4"."""
        policy = self.policy
        if policy.label_sets is not None:
            return "answer with a set of labels, and accept when it is just the predicted label"
        steps = [rule.text for rule in (policy.decision, policy.rejection) if rule]
        if policy.cascade is None:
            return "; then ".join(steps)
        if policy.rejection is not None and policy.rejection.threshold is None:
            return f"defer every row to {self.taker}"
        settled = "; then ".join(step.removesuffix(", and review the rest") for step in steps) or "accept any answer"
        return f"{settled}, and defer the rest to {self.taker}"

    def describe_contents(self) -> str:
        """Return what to know before the file is passed on: the words that it holds, or the file that it needs."""
        if self.predictor is not None and self.predictor.vocabulary:
            return (
                f"The rule's file holds {count(len(self.predictor.vocabulary), 'word')} or word pairs from the texts."
            )
        if self.policy.neighbours is not None:
            return f"The rule holds no vectors, so it needs {quoted(self.policy.neighbours.file)} as its reference."
        return ""

    def describe(self, words: Words) -> str:
        """Return the thresholds, what is guaranteed, and what to expect of a target that was only tuned."""
        reviewable = words.rows if self.policy.band is None else f"{words.rows} outside the band"

        def word_share(phrase: str, share: str) -> str:
            doubted = "in review" if self.policy.cascade is None else "deferred"
            return phrase.format(share=share, rows=words.rows, reviewable=reviewable, doubted=doubted)

        sentences = [f"{words.scored(self.text)}."]
        where = f" where {describe_filter(self.policy.scope)}" if self.policy.scope else ""
        if where:
            sentences.append(f"It was chosen on the {words.rows}{where}, and says nothing about others.")
        if self.requirements:
            sentences.append(f"New {words.rows} go to review unless {describe_requirements(self.requirements)}.")
        if self.policy.label_sets is not None:
            sentences.append(set_figures.describe_promise(self.policy.label_sets, words))
        if promises := self.policy.promises:
            certainty = plain_percent(min(promise.certainty for promise in promises))
            bounds = [word_share(_PHRASES[promise.rate][0], plain_percent(promise.bound)) for promise in promises]
            sentences.append(f"Guaranteed with {certainty} certainty{where}: {listed(bounds)}.")
        bounds, intervals = [], []
        for target in self.targets:
            bounds.append(word_share(_PHRASES[target.rate][0], plain_percent(target.bound)))
            if target.interval is not None:
                intervals.append(word_share(_PHRASES[target.rate][1], span(*target.interval)))
        if bounds:
            sentences.append(f"Chosen for {listed(bounds)}, without a guarantee for new {words.rows}.")
        if intervals:
            sentences.append(f"On new {words.rows}{where}, expect {listed(intervals)}, with 95% confidence.")
        return " ".join(filter(None, [*sentences, self.describe_contents()]))


def asks_for_rule(options: Options) -> bool:
    return options.has(*DECISION_OPTIONS, *REJECT_OPTIONS, "defer_to", "set_coverage")


def looks_like_rule(data: bytes) -> bool:
    """True of a damaged or newer rule too, so that it gets the error that fits."""
    return bool(_OBJECT.match(data) and _FORMAT_ENTRY.search(data, 0, MAX_BYTES))


def explain_damage(cause: str, place: str = "") -> InputError:
    where = f" at {quoted(place)}" if place else ""
    return InputError(f"The rule is damaged{where}: {cause}. Save it again from errdash.")


def single_score(stated: ScoreColumns, classes: tuple[str, ...], is_multi_label: bool, values: Array) -> SingleScore:
    assert stated.kind == "probability" or stated.kind == "logit" or stated.kind == "raw"
    if is_multi_label:
        name = f"logit({classes[1]})" if stated.kind == "logit" else classes[1]
        return SingleScore(name, values, 1, stated.kind, stated.cut)
    return SingleScore(stated.columns[-1], values, classes.index(stated.classes[-1]), stated.kind, stated.cut)


def find_class_scale(roles: Layout, classes: tuple[str, ...], label: str) -> Scale:
    """Return the scale of the label's score in new rows. Their kind settles it, so any row gives it."""
    stated = roles.scores
    assert stated is not None
    row, values = ModelOutput(classes, np.zeros(1, np.int8)), np.zeros((1, len(classes)))
    if stated.kind == "probabilities" or stated.has_members:  # the members' probabilities are averaged
        row = replace(row, probabilities=values)
    elif stated.kind == "logits":
        row = replace(row, logits=values)
    elif stated.kind == "confidence":
        row = replace(row, confidence=values[:, 0])
    else:
        row = replace(row, single_score=single_score(stated, classes, roles.is_multi_label, values[:, 0]))
    scale = scores.class_score(row, classes.index(label)).scale
    return replace(scale, name=f"{scale.name} / 100") if stated.unit == "percent" else scale


def make_error_score(key: str, predictor: Predictor | None) -> Variant:
    """Return a variant that scores new rows. A fitted one may be tied to the labelled rows or an engine's counts.

    One from neighbours only holds the place of what `attach_neighbours` gives.
    """

    def compute(dataset: Dataset) -> Score:
        if predictor is not None:
            return Score(predictor.chances(dataset), Scale(key))
        if key in dataset.output.user_variants:
            return variants.user_variant(dataset.output, key).compute(dataset)
        if (variant := variants.find_built_in(dataset.output, key)) is None:
            raise explain_damage(f"its scores give no variant {quoted(key)}", "wrongness.variant")
        return variant.compute(dataset)

    return Variant(key, key, "", compute)
