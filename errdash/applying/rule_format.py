"""The format of the rule's file. A new key is optional; for any other change, raise VERSION and migrate."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import AfterValidator, Field, model_validator

from errdash.applying.format_parts import Bounded, ByName, Excerpt, Index, Items, Model, Unbounded, require
from errdash.applying.predictor_format import Predictor
from errdash.applying.roles_format import Roles
from errdash.data.conditions import Condition
from errdash.metrics.arrays import to_single_precision
from errdash.metrics.calibration import TEMPERATURE_RANGE
from errdash.tables.limits import MAX_CLASSES

VERSION = 2


def _shorten_edges(edges: Sequence[float]) -> tuple[float, ...]:
    """Return the shortest decimals that give the same single-precision numbers."""
    single = to_single_precision(np.array(edges, float))
    require((single[1:] > single[:-1]).all(), "the edges must rise")
    return tuple(float(str(edge)) for edge in single)


Fraction = Annotated[float, Field(ge=0, le=1 + 1e-9), AfterValidator(lambda share: min(share, 1.0))]
Edges = Annotated[Items[float], AfterValidator(_shorten_edges)]
ConditionText = Annotated[str, AfterValidator(lambda text: Condition.parse(text).typed)]
Rate = Literal[
    "accuracy", "accepted_error", "reviewed_error", "precision", "recall", "caught", "cascade_error", "set_coverage"
]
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
    source: Literal["computed", "column", "learned", "neighbours"]
    origin: Unbounded | None  # the raw score that stands in for a decision threshold at infinity


class Rejection(Model):
    name: str  # of the value that the threshold is on
    units: Units  # settled here, because how a variant is shown depends on the rows
    threshold: Unbounded | None  # None sends every row to review


class Promise(Model):
    rate: Literal["recall", "caught", "precision", "error_rate", "cascade_error"]
    bound: Fraction
    certainty: Fraction


class Target(Model):
    rate: Literal["recall", "caught", "precision", "review_share"]
    bound: Fraction
    interval: Annotated[tuple[Fraction, Fraction], Field(strict=False)] | None


class Neighbours(Model):
    key: str
    measure: Literal["neighbours", "distance", "trust"]
    file: str
    checksum: str
    sheet: str | None
    embedding: str
    width: int = Field(ge=1)
    classes: Items[str] = Field(min_length=1, max_length=MAX_CLASSES)
    rows: str
    is_tuning_half: bool


class Cascade(Model):
    to: str
    prices: Annotated[tuple[Bounded, Bounded], Field(strict=False)] | None
    classes: Items[str] = Field(min_length=1, max_length=MAX_CLASSES)  # the other model's, like the roles
    roles: Roles

    @model_validator(mode="after")
    def _check_answers(self) -> Self:
        self.roles.check_classes(self.classes)
        require(self.roles.truth or not self.roles.is_graded, "“roles.truth” must be a column")
        return self


class LabelSets(Model):
    target: float = Field(gt=0, lt=1)
    classes: Items[str] = Field(min_length=1, max_length=MAX_CLASSES)
    thresholds: Items[Fraction]
    calibration_rows: Items[Annotated[float, Field(ge=1, le=1e18)]]
    shared: Items[str]

    @model_validator(mode="after")
    def _check_lengths(self) -> Self:
        are_alike = len({*self.classes}) == len(self.classes) == len(self.thresholds) == len(self.calibration_rows)
        require(are_alike, "each class needs one threshold and one number of calibration rows")
        require({*self.shared} <= {*self.classes}, "“shared” must be among the classes")
        return self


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
    planned: dict[Literal["accept", "pass", "flag", "review", "defer"], Fraction] = Field(fail_fast=True)
    fits: dict[Stratum, Fit] = Field(fail_fast=True)
    design_effect: float = Field(ge=1)
    edges: Edges
    below: Items[Share]
    reviewed: Share
    flagged: Share
    fallback_error: Share | None = None
    mean_size: Annotated[float, Field(ge=0)] | None = None

    @model_validator(mode="after")
    def _check_entries(self) -> Self:
        require(len(self.edges) == len(self.below), "each edge needs a share below it")
        has_plan = ("review" in self.planned) != ("defer" in self.planned)
        require("accuracy" in self.rates and has_plan, "it needs an accuracy, and a planned review or deferral")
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
    neighbours: Neighbours | None = None
    cascade: Cascade | None = None
    label_sets: LabelSets | None = None

    @model_validator(mode="after")
    def _check_roles(self) -> Self:
        self.roles.check_classes(self.classes)
        if self.roles.is_graded:
            require(self.label is None, "graded rows have no “label”")
        else:
            require(self.label in self.classes, "“label” must be one of the classes")
        if self.roles.is_multi_label:
            require(self.classes[1:] == (self.label,), "“label” must be the second of two classes")
        return self

    @model_validator(mode="after")
    def _check_policy(self) -> Self:
        has_class_score = self.roles.scores and self.label is not None
        has_taker = self.cascade or self.label_sets
        require(self.thresholds or self.rejection or has_taker, "“thresholds” or “rejection” must be set")
        require(has_class_score or not self.thresholds, "“thresholds” need a score for a class")
        require(self.wrongness or not self.rejection, "“rejection” needs a “wrongness”")
        source = self.wrongness and self.wrongness.source
        require((source == "learned") == bool(self.predictor), "“predictor” must be set just for a learned variant")
        require((source == "neighbours") == bool(self.neighbours), "“neighbours” must be set just for such a variant")
        require(self.roles.embedding or not self.neighbours, "“neighbours” need “roles.embedding”")
        if self.wrongness and source in ("computed", "column"):
            is_signal = self.wrongness.variant in self.signals
            require(is_signal == (source == "column"), "“signals” must hold the variant just where it is a column")
        rates = {"error_rate" if key == "accepted_error" else key for key in self.reference.rates} | {"review_share"}
        require(all(promise.rate in rates for promise in self.promises), "“promises” must be on the reference's rates")
        require(all(target.rate in rates for target in self.targets), "“targets” must be on the reference's rates")
        return self

    @model_validator(mode="after")
    def _check_taker(self) -> Self:
        rates, sets = self.reference.rates, self.label_sets
        defers = "cascade_error" in rates, "defer" in self.reference.planned
        require(defers == (bool(self.cascade),) * 2, "“cascade” must be set just where the reference plans one")
        require(("set_coverage" in rates) == bool(sets), "“label_sets” must be set just where the reference has them")
        if self.cascade:
            require(self.cascade.roles.is_graded == self.roles.is_graded, "both models must be graded, or neither")
        if sets:
            require(not (self.thresholds or self.rejection or self.cascade), "“label_sets” take no other rule")
            require({*sets.classes} <= {*self.classes}, "“label_sets.classes” must be among the classes")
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
