"""One model's predictions: made and validated by `errdash.reading`, trusted by everything after it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, Self

import numpy as np
import pandas as pd

from errdash.metrics.arrays import Array
from errdash.metrics.sampling import EQUAL, Sampling
from errdash.predictions.labels import LabelMatrix
from errdash.predictions.layout import Layout
from errdash.problems import Check

CONVENTIONAL_POSITIVES = ("1", "true", "yes", "positive")
GRADES = ("wrong", "right")


@dataclass(frozen=True, eq=False)
class SingleScore:
    """One column that is higher where one class is more likely."""

    column: str
    values: Array  # float64, as in the file
    class_code: int
    kind: Literal["probability", "logit", "raw"]
    cut: float | None  # with two classes, the class is predicted from here up; None where the scale is unknown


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
class Outputs:
    """What a model said. Every array has one entry per evaluated row, and no score is NaN.

    At most one of `probabilities`, `logits`, `confidence` and `single_score` is set.
    """

    name: str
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
    sampling: Sampling = EQUAL
    ids: pd.Series | None = None  # may repeat
    row_numbers: Array | None = None  # 1-based data rows of the file; None where no row was left out
    table: pd.DataFrame = field(default_factory=pd.DataFrame)  # the file's scalar columns, with a default index
    # Columns of `table` that are no side information: "truth", "prediction", "score", "id" or "count".
    column_roles: Mapping[str, str] = field(default_factory=dict)
    checks: tuple[Check, ...] = ()
    source: str = ""  # checksum of the file: models that share it share their rows
    # Each row is only right or wrong. `classes` is then GRADES, `truth` the grade, and `predicted` always "right".
    is_graded: bool = False
    in_percent: bool = False  # the file's probabilities ran from 0 to 100
    layout: Layout = field(default_factory=Layout)

    def __len__(self) -> int:
        single = None if self.single_score is None else self.single_score.values
        columns = (self.predicted, self.probabilities, self.logits, single)
        return next(len(column) for column in columns if column is not None)

    @property
    def counts(self) -> Array | None:
        """Of a table of counts, how many rows each row stands for."""
        return self.sampling.counts

    @property
    def notes(self) -> tuple[str, ...]:
        return tuple(check.text for check in self.checks)

    @property
    def rows(self) -> int:
        """The number of rows evaluated, counts expanded."""
        return len(self) if self.counts is None else int(self.counts.sum())

    def numbers(self) -> Array:
        """Each row's 1-based number in the file."""
        return np.arange(1, len(self) + 1) if self.row_numbers is None else self.row_numbers

    def take(self, index: Array) -> Self:
        """The rows at these positions."""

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
            user_variants={name: replace(own, values=own.values[index]) for name, own in self.user_variants.items()},
            sampling=self.sampling.take(index),
            ids=None if self.ids is None else self.ids.iloc[index].reset_index(drop=True),
            row_numbers=index + 1 if self.row_numbers is None else self.row_numbers[index],
            table=self.table.iloc[index].reset_index(drop=True) if len(self.table.columns) else self.table,
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class Predictions(Outputs):
    """A model's outputs beside the truth."""

    truth: Array  # small signed integer codes into `classes`
    leaks: Mapping[str, str] = field(default_factory=dict)  # side columns that give away the truth, and how
    leaks_by_absence: tuple[str, ...] = ()  # side columns that give it away only by where they are empty
    labels: LabelMatrix | None = None  # where a row can have several; the other fields are then about one of them

    def __len__(self) -> int:
        return len(self.truth)

    def take(self, index: Array) -> Self:
        return replace(super().take(index), truth=self.truth[index], labels=self.labels and self.labels.take(index))

    def for_label(self, code: int) -> Self:
        """These rows as the two classes of one of their `labels`, which is the second."""
        labels = self.labels
        assert labels is not None
        name, single = labels.names[code], None
        if labels.scores is not None:
            column, cut = (f"logit({name})", 0.0) if labels.kind == "logit" else (name, 0.5)
            single = SingleScore(column, labels.scores[:, code], 1, labels.kind, cut)
        truth, predicted = labels.truth[:, code], labels.predicted[:, code]
        return replace(self, classes=(f"not {name}", name), truth=truth, predicted=predicted, single_score=single)


def default_positive(classes: tuple[str, ...], support: Array, scored: int | None = None) -> int:
    """The code of the label to treat as positive: a conventional one, else the scored one, else the rarest."""
    folded = [label.casefold() for label in classes]
    for word in CONVENTIONAL_POSITIVES:
        if word in folded:
            return folded.index(word)
    if scored is not None:
        return scored
    return int(np.argmin(np.where(support > 0, support, np.inf)))
