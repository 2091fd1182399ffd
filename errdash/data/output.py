"""What a model said about each row: labels, scores, and the user's own scores for errors."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from errdash.metrics.arrays import Array

GRADES = ("wrong", "right")
NO_ANSWER = -1  # as a predicted code. It equals no truth and no class, so it is an error


@dataclass(frozen=True, eq=False)
class SingleScore:
    """One column that is higher where one class is more likely."""

    column: str
    values: Array  # float64, as in the file
    class_code: int
    kind: Literal["probability", "logit", "raw"]
    cut: float | None  # with two classes, the class is predicted from here up; None where the scale is unknown
    shows_probability: bool = False  # log-odds that an engine made of several logits: thresholds are probabilities


@dataclass(frozen=True, eq=False)
class UserVariant:
    """A column of the user's that says how likely a prediction is to be wrong."""

    values: Array  # float64, as in the file
    higher_is_wrong: bool


@dataclass(frozen=True)
class Boundary:
    """Where a decision rule cuts a class's score, in the units shown. The two differ for a band."""

    class_code: int
    low: float
    high: float


@dataclass(frozen=True, eq=False)
class ModelOutput:
    """Every array has one entry a row, and no score is NaN.

    At most one of `probabilities`, `logits`, `confidence` and `single_score` is set.
    """

    classes: tuple[str, ...]
    # The file's own label, else the argmax, else the single score's side of its cut. None where nothing decides.
    predicted: Array | None
    probabilities: Array | None = None  # (rows, classes), float32 or float64, unclipped
    logits: Array | None = None  # (rows, classes), float32 or float64; -inf for a class the model never scores
    confidence: Array | None = None  # float64 probability of the predicted class, unclipped
    single_score: SingleScore | None = None
    boundary: Boundary | None = None  # set where `predicted` comes from a decision rule
    members: Array | None = None  # (rows, members, classes) probabilities, whose mean is `probabilities`
    user_variants: Mapping[str, UserVariant] = field(default_factory=dict)
    # Each row is only right or wrong. `classes` is then GRADES, the truth is the grade, and `predicted` is "right".
    is_graded: bool = False
    in_percent: bool = False  # the file's probabilities ran from 0 to 100
    # The rows that lack a score or a predicted label; None if the file has none. Their scores are an even guess, which
    # only the losses read: a Question ranks them itself, and calibration takes `scored_rows`.
    unscored: Array | None = None

    def __len__(self) -> int:
        single = None if self.single_score is None else self.single_score.values
        columns = (self.predicted, self.probabilities, self.logits, single)
        return next(len(column) for column in columns if column is not None)

    def take(self, index: Array) -> "ModelOutput":
        """Return the output for the rows at these positions."""

        def pick(values: Array | None) -> Array | None:
            return None if values is None else values[index]

        single = self.single_score
        return replace(
            self,
            predicted=pick(self.predicted),
            probabilities=pick(self.probabilities),
            logits=pick(self.logits),
            confidence=pick(self.confidence),
            single_score=None if single is None else replace(single, values=single.values[index]),
            members=pick(self.members),
            unscored=pick(self.unscored),
            user_variants={
                name: replace(signal, values=signal.values[index]) for name, signal in self.user_variants.items()
            },
        )

    def add_unscored(self, unscored: Array) -> "ModelOutput":
        """Return the output with a row without an answer at each place in the mask, and its own rows at the others."""

        def spread(values: Array, filler: float) -> Array:
            whole = np.full((len(unscored), *values.shape[1:]), filler, values.dtype)
            whole[~unscored] = values
            return whole

        even = 1 / len(self.classes)
        fillers = {"predicted": NO_ANSWER, "probabilities": even, "members": even, "logits": 0, "confidence": 0.5}
        arrays: dict[str, Any] = {
            name: spread(values, filler)
            for name, filler in fillers.items()
            if (values := getattr(self, name)) is not None
        }
        if single := self.single_score:
            middle = single.values[0] if single.cut is None else single.cut
            arrays["single_score"] = replace(single, values=spread(single.values, middle))
        signals = {
            name: replace(signal, values=spread(signal.values, signal.values[0]))
            for name, signal in self.user_variants.items()
        }
        return replace(self, **arrays, user_variants=signals, unscored=unscored)


@dataclass(frozen=True, eq=False)
class LabelMatrix:
    """Several labels a row. Every array is (rows, labels), stored so that one label's rows are no copy."""

    names: tuple[str, ...]
    truth: Array  # int8, 0 or 1
    predicted: Array  # int8, 0 or 1
    scores: Array | None = None  # float64
    kind: Literal["probability", "logit"] = "probability"
    unscored: Array | None = None  # one a row, as in ModelOutput
    given: Array | None = None  # the truth before verdicts changed it; None where they did not

    @property
    def given_truth(self) -> Array:
        return self.truth if self.given is None else self.given

    def output_for(self, code: int) -> ModelOutput:
        """Return one label's output, as two classes of which that label is the second."""
        name, single = self.names[code], None
        if self.scores is not None:
            column, cut = (f"logit({name})", 0.0) if self.kind == "logit" else (name, 0.5)
            single = SingleScore(column, self.scores[:, code], 1, self.kind, cut)
        return ModelOutput((f"not {name}", name), self.predicted[:, code], single_score=single, unscored=self.unscored)

    def take(self, index: Array) -> "LabelMatrix":
        def pick(values: Array) -> Array:
            return np.take(values.T, index, axis=1).T

        scores = None if self.scores is None else pick(self.scores)
        unscored = None if self.unscored is None else self.unscored[index]
        given = None if self.given is None else pick(self.given)
        return replace(
            self, truth=pick(self.truth), predicted=pick(self.predicted), scores=scores, unscored=unscored, given=given
        )

    def add_unscored(self, truth: Array, unscored: Array) -> "LabelMatrix":
        """Like that of ModelOutput. `truth` is of all the rows."""
        predicted, scores = np.full_like(truth, NO_ANSWER), None
        predicted[~unscored] = self.predicted
        if self.scores is not None:
            scores = np.full_like(truth, 0 if self.kind == "logit" else 0.5, float)
            scores[~unscored] = self.scores
        return replace(self, truth=truth, predicted=predicted, scores=scores, unscored=unscored)
