"""How a file was read, with every guess settled, so that another file can be read in just the same way."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

# The first two are a score for each class, and the last three a single score.
ScoreKind = Literal["probabilities", "logits", "confidence", "probability", "logit", "raw"]
Unit = Literal["plain", "percent", "logarithm"]


@dataclass(frozen=True)
class LabelColumns:
    columns: tuple[str, ...]
    # The class that each label stands for, as the file writes it; with several labels a row, each position's label.
    meanings: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class ScoreColumns:
    columns: tuple[str, ...]
    kind: ScoreKind
    classes: tuple[str, ...] = ()  # of each position. A single score in a pair of margins is the last
    unit: Unit = "plain"
    keys: tuple[str, ...] = ()  # what a column of vectors calls its positions
    cut: float | None = None  # of a single score
    has_members: bool = False
    classes_first: bool = False  # a row is (classes, members)
    # Beside an unknown class, a single score does not tell the other class's by itself, so it is read as one for each.
    is_split_single: bool = False


@dataclass(frozen=True)
class Layout:
    scores: ScoreColumns | None = None
    pred: LabelColumns | None = None
    truth: LabelColumns | None = None
    is_graded: bool = False
    is_multi_label: bool = False
    single_precision: bool = False  # of a score column: 0.7 is then just below 0.7
    id: str | None = None
    count: str | None = None
    sheet: str | None = None
    types: tuple[str, ...] = ()  # of side columns, each like "age=number"
    model: tuple[str, str] | None = None  # the column that names each row's model, and this one's name in it
    embedding: str | None = None  # the column of vectors, or the prefix of numbered columns
    unknown: tuple[str, ...] = ()  # the true labels that are none of the model's classes. They come last among them
