"""Columns that say which rows are for training, validation and testing."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from errdash.data.cache import cached
from errdash.data.columns import encode_commonest
from errdash.data.conditions import Condition, match_rows
from errdash.data.dataset import Dataset, derived
from errdash.metrics.arrays import Array
from errdash.schema.measures import sample_rows
from errdash.schema.names import split_words, suggests

MOST_PARTS = 11
SAMPLE = 20_000
_FLAGS = ({"0", "1"}, {"false", "true"}, {"no", "yes"}, {"n", "y"}, {"f", "t"})
_TRUE_WORDS = {"1", "true", "yes", "y", "t"}


@dataclass(frozen=True)
class SplitColumn:
    name: str
    training: tuple[str, ...]
    others: tuple[str, ...]

    @property
    def is_training(self) -> Condition:
        return _match_any(self.name, self.training)

    @property
    def is_any_part(self) -> Condition:
        """As a filter, this asks for the training rows too."""
        return _match_any(self.name, (*self.training, *self.others))

    @property
    def offer(self) -> Condition | None:
        """The validation rows, if others are left to report on."""
        wanted = [value for value in self.others if suggests("validation", value)]
        return Condition(self.name, "=", wanted[0]) if wanted and len(self.others) > 1 else None


def _match_any(column: str, values: tuple[str, ...]) -> Condition:
    return Condition(column, "=", values[0]) if len(values) == 1 else Condition(column, "in", values)


@cached
def find_split_columns(dataset: Dataset) -> list[SplitColumn]:
    """Return the columns, whatever their names, that set training, validation or test rows apart, or flag them."""
    columns = []
    sample = dataset.table.iloc[sample_rows(len(dataset.table), SAMPLE)]
    for name in (name for name in dataset.table if dataset.column_roles.get(name) in (None, "group", "run")):
        is_flag, is_named = suggests("training flag", name), suggests("split", name)
        if not is_flag and (sample[name].dtype.kind in "biufM" or sample[name].nunique() > MOST_PARTS):
            continue
        values = encode_commonest(dataset.table[name], MOST_PARTS + 1)[1]
        plain = {value: value.casefold().removesuffix(".0") for value in values}
        held_out = sum(suggests("held out", value) or suggests("validation", value) for value in values)
        training = tuple(value for value in values if suggests("training", value))
        # Among departments, "training" and "dev" are no parts of a split.
        names_parts = held_out > (not training) and held_out + len(training) > len(values) / 2
        if is_flag and any(set(plain.values()) <= flags for flags in _FLAGS):
            training = tuple(value for value in values if plain[value] in _TRUE_WORDS)
            if not training or not _flags_training_rows(dataset, _match_any(name, training)):
                continue
        elif len(values) > MOST_PARTS or not (names_parts or (is_named and (len(values) > 1 or training))):
            continue
        columns.append(SplitColumn(name, training, tuple(value for value in values if value not in training)))
    return columns


def _flags_training_rows(dataset: Dataset, flag: Condition) -> bool:
    """A bare "train" or "trained" may be a feature, of a journey or an employee. A training set has most rows."""
    words = split_words(flag.column)
    if len(words) > 1 and "trained" not in words:
        return True
    return "trained" not in words and bool(np.average(flag.holds(dataset.table), weights=dataset.counts) >= 0.5)


def find_training_columns(dataset: Dataset) -> list[SplitColumn]:
    return [column for column in find_split_columns(dataset) if column.training and not dataset.is_log]


def mark_training_rows(dataset: Dataset, apart_from: Collection[str] = ()) -> Array:
    marked = np.zeros(len(dataset), bool)
    for column in find_training_columns(dataset):
        if column.name not in apart_from:
            marked |= column.is_training.holds(dataset.table)
    return marked


@derived
def drop_training_rows(dataset: Dataset, named: frozenset[str] = frozenset()) -> Dataset:
    """Keep those of the `named` columns, which a filter asks for; and all, if there are no others."""
    if all(column.name in named for column in find_training_columns(dataset)):
        return dataset
    is_training = mark_training_rows(dataset, named)
    return dataset if is_training.all() else dataset.take(np.flatnonzero(~is_training))


def find_validation_rows(dataset: Dataset) -> Condition | None:
    return next(filter(None, (column.offer for column in find_split_columns(dataset))), None)


@cached
def holds_any(dataset: Dataset, condition: Condition) -> bool:
    table = dataset.table
    return condition.column in table and bool(match_rows(table, (condition,)).any())
