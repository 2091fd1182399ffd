"""Columns that say which rows are for training, validation and testing."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from errdash.data.cache import cached
from errdash.data.columns import encode_commonest
from errdash.data.conditions import Condition, match_rows
from errdash.data.dataset import Dataset
from errdash.metrics.arrays import Array
from errdash.schema.measures import sample_rows
from errdash.schema.names import suggests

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
    def is_held_out(self) -> Condition:
        return _match_any(self.name, self.others)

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
        if is_flag and set(plain.values()) in _FLAGS:
            training = tuple(value for value in values if plain[value] in _TRUE_WORDS)
        elif not (1 < len(values) <= MOST_PARTS and (is_named or held_out > (not training))):
            continue
        columns.append(SplitColumn(name, training, tuple(value for value in values if value not in training)))
    return columns


def find_training_columns(dataset: Dataset) -> list[SplitColumn]:
    return [column for column in find_split_columns(dataset) if column.training]


def mark_training_rows(dataset: Dataset, apart_from: Collection[str] = ()) -> Array:
    marked = np.zeros(len(dataset), bool)
    for column in find_training_columns(dataset):
        if column.name not in apart_from:
            marked |= column.is_training.holds(dataset.table)
    return marked


def find_validation_rows(dataset: Dataset) -> Condition | None:
    return next(filter(None, (column.offer for column in find_split_columns(dataset))), None)


@cached
def holds_any(dataset: Dataset, condition: Condition) -> bool:
    table = dataset.table
    return condition.column in table and bool(match_rows(table, (condition,)).any())
