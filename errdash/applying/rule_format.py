"""The format of the rule's file. To change a model here, raise VERSION and migrate the version before it."""

import math
from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self, TypeVar

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field, PlainSerializer, model_validator

from errdash.applying.format_parts import Bounded, Excerpt, Index, Items, Model, require
from errdash.applying.predictor_format import Predictor
from errdash.data.conditions import Condition
from errdash.metrics.arrays import to_single_precision
from errdash.metrics.calibration import TEMPERATURE_RANGE
from errdash.tables.limits import MAX_CLASSES

VERSION = 2


def _read_infinity(value: Any) -> Any:
    require(value == value, "it must be a number")
    return float(value) if value in ("inf", "-inf") else value


def _write_infinity(value: float) -> float | str:
    return str(value) if math.isinf(value) else value


def _shorten_edges(edges: Sequence[float]) -> tuple[float, ...]:
    """Return the shortest decimals that give the same single-precision numbers."""
    single = to_single_precision(np.array(edges, float))
    require((single[1:] > single[:-1]).all(), "the edges must rise")
    return tuple(float(str(edge)) for edge in single)


T = TypeVar("T")
ByName = Annotated[dict[str, T], Field(fail_fast=True)]
# JSON has no number for infinity.
Unbounded = Annotated[
    float, Field(allow_inf_nan=True), BeforeValidator(_read_infinity), PlainSerializer(_write_infinity)
]
Fraction = Annotated[float, Field(ge=0, le=1 + 1e-9), AfterValidator(lambda share: min(share, 1.0))]
Edges = Annotated[Items[float], AfterValidator(_shorten_edges)]
ConditionText = Annotated[str, AfterValidator(lambda text: Condition.parse(text).typed)]
Rate = Literal["accuracy", "accepted_error", "reviewed_error", "precision", "recall", "caught"]
Stratum = Literal["accepted", "accepted positive", "rejected", "rejected positive", "in band", "in band positive"]
Units = Literal["wrongness", "minus wrongness", "one minus wrongness"]


class Thresholds(Model):
    flag_from: Unbounded
    pass_below: Unbounded | None  # set for a band

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        require(self.pass_below is None or self.pass_below <= self.flag_from, "pass_below must be at most flag_from")
        return self


class Wrongness(Model):
    variant: str
    source: Literal["computed", "column", "learned"]
    origin: Unbounded | None  # the raw score that stands in for a decision threshold at infinity


class Rejection(Model):
    name: str  # of the value that the threshold is on
    units: Units  # settled here, because how a variant is shown depends on the rows
    threshold: Unbounded | None  # None sends every row to review


class Promise(Model):
    rate: Literal["recall", "caught", "precision", "error_rate"]
    bound: Fraction
    certainty: Fraction


class Target(Model):
    rate: Literal["recall", "caught", "precision", "review_share"]
    bound: Fraction
    interval: Annotated[tuple[Fraction, Fraction], Field(strict=False)] | None


class LabelColumns(Model):
    columns: Items[str] = Field(min_length=1)
    meanings: ByName[str]


class ScoreColumns(Model):
    columns: Items[str] = Field(min_length=1)
    kind: Literal["probabilities", "logits", "confidence", "probability", "logit", "raw"]
    classes: Items[str]
    unit: Literal["plain", "percent", "logarithm"]
    keys: Items[str]
    cut: Unbounded | None
    has_members: bool
    classes_first: bool


class Roles(Model):
    scores: ScoreColumns | None
    pred: LabelColumns | None
    truth: LabelColumns | None
    is_graded: bool
    is_multi_label: bool
    single_precision: bool
    id: str | None
    count: str | None
    sheet: str | None
    types: Items[str]
    model: Annotated[tuple[str, str], Field(strict=False)] | None


class StandIns(Model):
    lowest: Unbounded
    highest: Unbounded
    empty: Unbounded | None


class CheckedLabels(Model):
    checked: Index
    changed: Index
    checksum: str


class Provenance(Model):
    errdash: str
    model: str
    files: ByName[str]
    rows: int
    options: Items[str]
    verdicts: CheckedLabels | None = None


class Line(Model):
    label: str
    slope: Bounded
    intercept: Bounded


class Recalibration(Model):
    temperature: Annotated[float, Field(ge=TEMPERATURE_RANGE[0] / 2, le=TEMPERATURE_RANGE[1] * 2)] | None
    line: Line | None


class Share(Model):
    value: Fraction
    size: float = Field(ge=1e-300)
    design_effect: float = Field(ge=1)


class Fit(Model):
    edges: Edges
    chances: Items[Fraction]
    errors: Items[Fraction]

    @model_validator(mode="after")
    def _check_lengths(self) -> Self:
        require(len(self.chances) == len(self.errors) == len(self.edges) + 1, "each bin needs a chance and an error")
        return self


class Reference(Model):
    rows: int = Field(ge=1)
    is_weighted: bool
    positive: str | None
    two_classes: bool
    score: Literal["class_score", "wrongness"] | None
    rates: dict[Rate, Fraction | None] = Field(fail_fast=True)
    planned: dict[Literal["accept", "pass", "flag", "review"], Fraction] = Field(fail_fast=True)
    fits: dict[Stratum, Fit] = Field(fail_fast=True)
    design_effect: float = Field(ge=1)
    edges: Edges
    below: Items[Share]
    reviewed: Share
    flagged: Share

    @model_validator(mode="after")
    def _check_entries(self) -> Self:
        require(len(self.edges) == len(self.below), "each edge needs a share below it")
        require("accuracy" in self.rates and "review" in self.planned, "it needs an accuracy and a planned review")
        return self


class Requirement(Model):
    condition: ConditionText
    kind: Literal["number", "date", "text", "text in any case"]


class Sampling(Model):
    weight: str | None
    group: str | None


class Header(Excerpt):
    format: str
    version: int = Field(ge=1)


class RuleFile(Header, Model):
    summary: str = ""  # for people; it is not read back
    classes: Items[str] = Field(min_length=1, max_length=MAX_CLASSES)
    label: str | None
    scope: Items[ConditionText]
    requirements: Items[Requirement] | None = None  # without them, they are guessed from the scope
    thresholds: Thresholds | None
    wrongness: Wrongness | None
    rejection: Rejection | None
    promises: Items[Promise] = Field(max_length=3)
    targets: Items[Target] = Field(max_length=3)
    assumptions: Items[str]
    roles: Roles
    sampling: Sampling | None = None  # without it, the columns are those that the assumptions name
    small_share: Fraction | None = None
    signals: ByName[bool]
    stand_ins: ByName[StandIns]
    provenance: Provenance
    recalibration: Recalibration | None
    reference: Reference
    predictor: Predictor | None

    @model_validator(mode="after")
    def _check_roles(self) -> Self:
        roles, classes, scores = self.roles, set(self.classes), self.roles.scores
        has_class_scores = scores is not None and scores.kind != "confidence"
        require(len(classes) == len(self.classes), "“classes” must all differ")
        if roles.is_graded:
            require(self.classes == ("wrong", "right"), "“classes” must be wrong and right")
            require(self.label is None and not has_class_scores, "graded rows have no “label” and no class scores")
        else:
            require(self.label in classes, "“label” must be one of the classes")
            require(roles.pred or has_class_scores, "“roles.pred” must be a column")
        if roles.is_multi_label:
            require(self.classes[1:] == (self.label,), "“label” must be the second of two classes")
            require(not scores or scores.kind in ("probability", "logit"), "“roles.scores” must be a single score")
            require(not scores or self.label in scores.classes, "“roles.scores.classes” must hold the label")
        else:
            for key, labels in (("pred", roles.pred), ("truth", roles.truth)):
                require(not labels or {*labels.meanings.values()} <= classes, f"“roles.{key}.meanings” must be classes")
        if scores and has_class_scores:
            are_known = roles.is_multi_label or {*scores.classes} <= classes
            fewest = 2 if scores.kind in ("probabilities", "logits") else 1
            are_different = fewest <= len({*scores.classes}) == len(scores.classes)
            require(are_known and are_different, "“roles.scores.classes” must be different classes")
        return self

    @model_validator(mode="after")
    def _check_policy(self) -> Self:
        has_class_score = self.roles.scores and self.label is not None
        require(self.thresholds or self.rejection, "“thresholds” or “rejection” must be set")
        require(has_class_score or not self.thresholds, "“thresholds” need a score for a class")
        require(self.wrongness or not self.rejection, "“rejection” needs a “wrongness”")
        source = self.wrongness and self.wrongness.source
        require((source == "learned") == bool(self.predictor), "“predictor” must be set just for a learned variant")
        if self.wrongness and source != "learned":
            is_signal = self.wrongness.variant in self.signals
            require(is_signal == (source == "column"), "“signals” must hold the variant just where it is a column")
        rates = {"error_rate" if key == "accepted_error" else key for key in self.reference.rates} | {"review_share"}
        require(all(promise.rate in rates for promise in self.promises), "“promises” must be on the reference's rates")
        require(all(target.rate in rates for target in self.targets), "“targets” must be on the reference's rates")
        return self


class AskedTargets(Model):
    """Version 1 called these its promise, whether or not they had been met."""

    min_recall: Fraction | None
    min_precision: Fraction | None
    guaranteed: bool
    max_error: Fraction | None
    review_budget: Fraction | None
    certainty: Fraction
    assumptions: Items[str]


class Version1(Excerpt):
    """What the migration reads."""

    thresholds: Thresholds | None
    rejection: Rejection | None
    promise: AskedTargets
    provenance: Provenance
    reference: dict[str, Any]
