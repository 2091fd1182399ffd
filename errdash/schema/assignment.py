"""Which column means what."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from errdash.problems import InputError
from errdash.wording import quote_list, quoted

_ONE_COLUMN = ("truth", "pred", "confidence", "id", "count", "model", "correct")
_MANY_COLUMNS = ("one_hot", "probabilities", "logits", "score", "wrongness", "sureness")
NO_COLUMNS = ("none",)  # as the text or media columns


@dataclass(frozen=True)
class Roles:
    """The roles that are set hold. The others are detected, unless `exact`: then they are absent."""

    truth: str | None = None
    pred: str | None = None
    probabilities: tuple[str, ...] = ()
    logits: tuple[str, ...] = ()
    confidence: str | None = None
    score: tuple[str, ...] = ()  # several are several models, named after their columns
    score_label: str | None = None  # the class that a lone score is for
    wrongness: tuple[str, ...] = ()
    sureness: tuple[str, ...] = ()
    id: str | None = None
    count: str | None = None
    sheet: str | None = None
    exact: bool = False
    one_hot: tuple[str, ...] = ()  # the truth as one 0/1 column a class; `truth` wins over it
    model: str | None = None  # the column that says which model a row is from
    name: str | None = None  # this model's name, where the file holds several side by side
    correct: str | None = None  # each row is right or wrong; takes the place of the truth and the prediction
    classes: tuple[str, ...] = ()  # the order that whole-number labels and unnamed scores count through
    # A row can have several labels. `one_hot` then holds 0/1 columns, or `truth` a column of vectors or of lists.
    multi_label: bool = False
    ignored: tuple[str, ...] = ()  # columns that detection gives no role
    types: tuple[str, ...] = ()  # of side columns, each like "age=number"
    unanswered: str | None = None  # "skip" leaves out the rows without a prediction or score; else they are wrong
    # What a row is. These may have another role too, and are detected even if `exact`, unless they are NO_COLUMNS.
    text: tuple[str, ...] = ()
    media: tuple[str, ...] = ()
    embedding: str | None = None  # a column of vectors, or the prefix of numbered columns; "none" for no embedding
    unknown: str | None = None  # the true label that means none of the model's classes; "none" for no such label
    others: tuple["Roles", ...] = ()  # the other models' names, predictions, scores and variants

    @property
    def score_columns(self) -> tuple[str, ...]:
        return (*self.probabilities, *self.logits, *self.score, *filter(None, [self.confidence]))

    @property
    def truth_columns(self) -> tuple[str, ...]:
        return (self.truth,) if self.truth else self.one_hot

    def used_columns(self) -> set[str]:
        used = {getattr(self, role) for role in _ONE_COLUMN} - {None}
        return used.union(
            *(getattr(self, role) for role in _MANY_COLUMNS), *(other.used_columns() for other in self.others)
        )

    def renamed(self, rename: Callable[[str], str]) -> "Roles":
        changes: dict[str, Any] = {
            role: rename(getattr(self, role)) if getattr(self, role) else None for role in _ONE_COLUMN
        }
        for role in _MANY_COLUMNS:
            changes[role] = tuple(dict.fromkeys(map(rename, getattr(self, role))))
        return replace(self, **changes, others=tuple(other.renamed(rename) for other in self.others))


@dataclass(frozen=True)
class Candidate:
    """One answer to a question about roles."""

    roles: Roles
    reading: str  # such as: “gold” is the truth
    outcome: str  # such as: 83.2% right


class RoleError(InputError):
    """The file is readable, but its columns need the user's word. `roles` holds what was found so far."""

    def __init__(
        self, message: str, roles: Roles | None = None, option: str | None = None, candidates: Sequence[Candidate] = ()
    ) -> None:
        super().__init__(message, option)
        self.roles, self.candidates = roles or Roles(), tuple(candidates)


def match_column(wanted: str, columns: Sequence[str]) -> str | None:
    """Return the column of that name, else the only one that differs from it by case and spaces."""
    if wanted in columns:
        return wanted
    folded = "".join(str(wanted).split()).casefold()
    close = [name for name in columns if "".join(name.split()).casefold() == folded]
    return close[0] if len(close) == 1 else None


def find_column(wanted: str, columns: Sequence[str]) -> str:
    if (column := match_column(wanted, columns)) is None:
        raise InputError(f"There is no column {quoted(wanted)}. Choose from {quote_list(columns, 40)}.")
    return column
