"""How a model's columns are read, in the rule's file."""

from typing import Annotated, Any, Literal

from pydantic import Field

from errdash.applying.format_parts import ByName, Items, Model, Unbounded, require
from errdash.data import layout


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
    is_split_single: bool = False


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
    embedding: str | None = None
    unknown: Items[str] = ()

    def check_classes(self, names: tuple[str, ...]) -> None:
        """Raise unless these columns can give a prediction among those classes."""
        classes, scores = set(names), self.scores
        has_class_scores = scores is not None and scores.kind != "confidence"
        require(len(classes) == len(names), "“classes” must all differ")
        if self.is_graded:
            require(names == ("wrong", "right"), "“classes” must be wrong and right")
            require(not has_class_scores, "graded rows have no class scores")
        else:
            require(self.pred or has_class_scores, "“roles.pred” must be a column")
        if self.is_multi_label:
            require(len(names) == 2, "“classes” must be two")
            require(not scores or scores.kind in ("probability", "logit"), "“roles.scores” must be a single score")
            require(not scores or names[1] in scores.classes, "“roles.scores.classes” must hold the label")
        else:
            for key, labels in (("pred", self.pred), ("truth", self.truth)):
                require(not labels or {*labels.meanings.values()} <= classes, f"“roles.{key}.meanings” must be classes")
        if scores and has_class_scores:
            are_known = self.is_multi_label or {*scores.classes} <= classes
            fewest = 2 if scores.kind in ("probabilities", "logits") else 1
            are_different = fewest <= len({*scores.classes}) == len(scores.classes)
            require(are_known and are_different, "“roles.scores.classes” must be different classes")
        if scores and scores.is_split_single:
            is_pair = len(scores.classes) == 2 and scores.kind in ("probabilities", "logits") and not scores.has_members
            require(is_pair, "a split score must be the probabilities or logits of two classes")

    def build(self) -> layout.Layout:
        columns: dict[str, Any] = {
            "scores": self.scores and layout.ScoreColumns(**vars(self.scores)),
            "pred": self.pred and layout.LabelColumns(**vars(self.pred)),
            "truth": self.truth and layout.LabelColumns(**vars(self.truth)),
        }
        return layout.Layout(**(vars(self) | columns))
