"""SavedRule: all that it takes to decide new rows, as one JSON file. It holds none of the user's rows."""

import json
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from errdash.applying import records
from errdash.applying.parts import Provenance, Rejection, StandIns, Thresholds, Wrongness
from errdash.applying.promise import Promise
from errdash.applying.records import require
from errdash.applying.reference import Reference
from errdash.applying.saving import parts_of
from errdash.data import scores, variants
from errdash.data.dataset import Dataset
from errdash.data.layout import Layout, ScoreColumns
from errdash.data.output import GRADES, ModelOutput, SingleScore
from errdash.data.scores import Scale, Score
from errdash.data.variants import Variant
from errdash.evaluation.evaluation import Evaluation
from errdash.policy.decision import DecisionRule
from errdash.policy.policy import Policy
from errdash.policy.predictor import Predictor
from errdash.policy.recalibration import Recalibrator
from errdash.policy.rejection import RejectRule
from errdash.problems import InputError
from errdash.tables.limits import MAX_CLASSES
from errdash.wording import quoted

FORMAT, VERSION = "errdash rule", 1
MAX_BYTES = 16 << 20
_OBJECT = re.compile(rb"(\xef\xbb\xbf)?\s*\{")
_FORMAT_ENTRY = re.compile(rb'"format"\s*:\s*"%b"' % FORMAT.encode())
_NUMBER_LIST = re.compile(r"\[\n[-+\d.e,\s]+\]")  # JSON strings hold no line break, so this is never inside one


@dataclass(frozen=True, eq=False)
class SavedRule:
    classes: tuple[str, ...]  # the file's. With several labels a row: the absence of the one label, and that label
    label: str | None  # the positive one; None where rows are only right or wrong
    thresholds: Thresholds | None
    wrongness: Wrongness | None
    rejection: Rejection | None
    promise: Promise
    roles: Layout
    signals: Mapping[str, bool]  # the user's scoring variants that it reads, and whether higher means wrong
    stand_ins: Mapping[str, StandIns]
    provenance: Provenance
    recalibration: Recalibrator | None
    reference: Reference
    predictor: Predictor | None

    @classmethod
    def of(cls, evaluation: Evaluation) -> "SavedRule":
        """The rule in force for the model in focus. Without any threshold, that is the default reject rule."""
        return cls(**parts_of(evaluation))

    @property
    def positive(self) -> int | None:
        """Its code among `classes`."""
        return None if self.label is None else self.classes.index(self.label)

    @cached_property
    def decision(self) -> DecisionRule | None:
        ends, stated = self.thresholds, self.roles.scores
        if ends is None or stated is None or self.positive is None:
            return None
        scale = scores.class_score(_one_row(self.classes, stated, self.roles.is_multi_label), self.positive).scale
        if stated.unit == "percent":
            scale = replace(scale, name=f"{scale.name} / 100")
        return DecisionRule(
            scale, ends.flag_from, ends.pass_below, origin=self.wrongness.origin if self.wrongness else None
        )

    @property
    def reject_rule(self) -> RejectRule | None:
        return None if self.rejection is None else self.rejection.rule

    def policy_for(self, dataset: Dataset) -> Policy:
        """Return the policy to apply to new rows that were read by this rule's roles."""
        label = "right" if self.label is None else self.label
        return Policy(label, (), self.decision, self._error_score(dataset), self.predictor, self.reject_rule)

    def _error_score(self, dataset: Dataset) -> Variant | None:
        stated, predictor = self.wrongness, self.predictor
        if stated is None:
            return None
        if predictor is not None:
            return Variant(stated.variant, "", "", lambda rows: Score(predictor.chances(rows), Scale("")))
        if stated.source == "column":
            return variants.user_variant(dataset.output, stated.variant)
        relabelled = Policy(self.label or "right", decision=self.decision).apply(dataset).relabelled_rows
        if (variant := variants.find_built_in(relabelled.output, stated.variant)) is None:
            raise records.damaged(f"its scores give no variant {quoted(stated.variant)}")
        return variant

    @property
    def text(self) -> str:
        """Such as "flag when P(fraud) ≥ 0.4"."""
        return "; then ".join(rule.text for rule in (self.decision, self.reject_rule) if rule)

    def to_json(self) -> str:
        head = {"format": FORMAT, "version": VERSION, "summary": f"{self.text}. {self.promise.text}".strip()}
        text = json.dumps(head | records.written(self), indent=2, ensure_ascii=False, allow_nan=False)
        text = _NUMBER_LIST.sub(lambda found: f"[{' '.join(found[0][1:-1].split())}]", text) + "\n"
        if len(text.encode()) > MAX_BYTES:
            raise InputError(f"The rule would pass the limit of {MAX_BYTES >> 20} MB. Learn from fewer columns.")
        return text

    @classmethod
    def from_json(cls, data: bytes) -> "SavedRule":
        if len(data) > MAX_BYTES:
            raise InputError(
                f"This is too large for a rule, which has {MAX_BYTES >> 20} MB at most. Choose the rule's file."
            )
        try:
            found = json.loads(data)
        except (ValueError, RecursionError):
            if FORMAT.encode() in data[:200]:
                raise records.damaged("it is cut short, or no longer valid JSON") from None
            found = None
        if not isinstance(found, dict) or found.pop("format", None) != FORMAT:
            raise InputError("This is not an errdash rule. Choose a JSON file that errdash saved as a rule.")
        version = records.read(int, found.pop("version", None), "version")
        if version > VERSION:
            raise InputError(
                f"The rule has version {version}, and this errdash reads up to {VERSION}. Upgrade errdash."
            )
        require(version > 0, "version", "1 or more")
        found.pop("summary", None)
        rule: SavedRule = records.read(cls, found)
        _check_roles(rule)
        _check_rules(rule)
        return rule


def looks_like_rule(data: bytes) -> bool:
    """True of a damaged or newer rule too, so that it gets the error that fits."""
    return bool(_OBJECT.match(data) and _FORMAT_ENTRY.search(data, 0, MAX_BYTES))


def single_score(
    stated: ScoreColumns, classes: tuple[str, ...], is_multi_label: bool, values: np.ndarray
) -> SingleScore:
    assert stated.kind == "probability" or stated.kind == "logit" or stated.kind == "raw"
    if is_multi_label:
        name = f"logit({classes[1]})" if stated.kind == "logit" else classes[1]
        return SingleScore(name, values, 1, stated.kind, stated.cut)
    return SingleScore(stated.columns[-1], values, classes.index(stated.classes[-1]), stated.kind, stated.cut)


def _one_row(classes: tuple[str, ...], stated: ScoreColumns, is_multi_label: bool) -> ModelOutput:
    """A scale follows from the kind of the scores alone, so any row gives it."""
    codes, values = np.zeros(1, np.int8), np.zeros((1, len(classes)))
    row = ModelOutput(classes, codes)
    if stated.kind == "probabilities" or stated.has_members:  # the members' probabilities are averaged
        return replace(row, probabilities=values)
    if stated.kind == "logits":
        return replace(row, logits=values)
    if stated.kind == "confidence":
        return replace(row, confidence=values[:, 0])
    return replace(row, single_score=single_score(stated, classes, is_multi_label, values[:, 0]))


def _check_roles(rule: SavedRule) -> None:
    roles, classes, stated = rule.roles, set(rule.classes), rule.roles.scores
    require(0 < len(classes) == len(rule.classes) <= MAX_CLASSES, "classes", "a list of different names")
    if roles.is_graded:
        require(rule.classes == GRADES and rule.label is None, "classes", "wrong and right, without a label")
        require(stated is None or stated.kind == "confidence", "roles.scores.kind", "confidence")
    else:
        require(rule.label in classes, "label", "one of the classes")
        require(roles.pred or (stated and stated.kind != "confidence"), "roles.pred", "a column")
    require(not roles.is_multi_label or rule.classes[1:] == (rule.label,), "label", "the second of two classes")
    for place, labels in (("roles.pred", roles.pred), ("roles.truth", roles.truth)):
        if labels is not None:
            require(labels.columns, f"{place}.columns", "a list of columns")
            require(roles.is_multi_label or set(labels.meanings.values()) <= classes, f"{place}.meanings", "classes")
    if stated is None:
        return
    require(stated.columns, "roles.scores.columns", "a list of columns")
    require(
        not roles.is_multi_label or stated.kind in ("probability", "logit"), "roles.scores.kind", "probability or logit"
    )
    if stated.kind == "confidence":
        return
    is_known = rule.label in stated.classes if roles.is_multi_label else stated.classes and classes >= {*stated.classes}
    require(is_known and len({*stated.classes}) == len(stated.classes), "roles.scores.classes", "different classes")


def _check_rules(rule: SavedRule) -> None:
    ends, rejection, stated, promise = rule.thresholds, rule.rejection, rule.roles.scores, rule.promise
    require(ends or rejection, "thresholds", "set, where there is no reject threshold")
    if ends is not None:
        require(stated and rule.label is not None, "thresholds", "null, without a score for a class")
        require(ends.pass_below is None or ends.pass_below <= ends.flag_from, "pass_below", "at most flag_from")
        try:
            assert rule.decision is not None
            for end in filter(math.isfinite, (ends.flag_from, rule.decision.passes_below)):
                rule.decision.scale.check(end)
        except InputError as problem:
            raise records.damaged(problem.message[0].lower() + problem.message[1:-1]) from None
    require(rule.wrongness or not rejection, "wrongness", "set, where there is a reject threshold")
    source = rule.wrongness and rule.wrongness.source
    require((source == "learned") == (rule.predictor is not None), "predictor", "set just for a learned variant")
    if rule.wrongness and source == "column":
        require(rule.wrongness.variant in rule.signals, "wrongness.variant", "one of the signals")
    shares = (promise.min_recall, promise.min_precision, promise.max_error, promise.review_budget, promise.certainty)
    require(all(share is None or 0 <= share <= 1 for share in shares), "promise", "made of shares from 0 to 1")
