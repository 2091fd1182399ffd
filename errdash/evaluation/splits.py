"""The rows on which rules are chosen, set apart from the rows that are reported on."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from errdash.data.cache import cached
from errdash.data.conditions import Where, describe, filter_rows, matching
from errdash.data.dataset import Dataset, derived, select_rows
from errdash.metrics.arrays import Array
from errdash.problems import Unavailable
from errdash.schema import split_columns
from errdash.wording import quoted


@dataclass(frozen=True, eq=False)
class Split:
    """Both parts, before any filter."""

    choosing: Dataset
    reported: Dataset
    conditions: Where = ()  # what the rows to choose on meet; empty where they are a file of their own
    file: str | None = None

    @classmethod
    def of(cls, dataset: Dataset, conditions: Where) -> "Split":
        """Training rows are in neither part, unless the conditions ask for them."""
        try:
            choosing = select_rows(dataset, _find_choosing, dataset, conditions)
            reported = select_rows(dataset, _find_reported, dataset, conditions)
        except Unavailable as gap:
            raise Unavailable(gap.message, gap.option or "choose_on") from None
        return cls(choosing, reported, conditions)

    @classmethod
    def of_files(cls, choosing: Dataset, reported: Dataset, file: str) -> "Split":
        return cls(choosing, reported, file=file).each(_without_training)

    def each(self, change: Callable[[Dataset], Dataset]) -> "Split":
        return replace(self, choosing=change(self.choosing), reported=change(self.reported))

    def narrowed(self, where: Where) -> tuple[Dataset, Dataset]:
        """The rows to report on and to choose on. A filter on the split's own column narrows only the former."""
        named = {condition.column for condition in self.conditions}
        shared = tuple(condition for condition in where if condition.column not in named)
        try:
            basis = filter_rows(self.choosing, shared)
        except Unavailable as gap:
            raise Unavailable(f"The filter also holds for the rows {self.origin}. {gap.message}", "where") from None
        return filter_rows(self.reported, where), basis

    @property
    def origin(self) -> str:
        """To follow "the rows"."""
        return f"where {describe(self.conditions)}" if self.file is None else f"of {quoted(self.file)}"


def _find_choosing(dataset: Dataset, conditions: Where) -> Array:
    is_chosen = matching(dataset.table, conditions)
    if not is_chosen.any():
        filter_rows(dataset, conditions)  # which says why
    named = {condition.column for condition in conditions}
    index = np.flatnonzero(is_chosen & ~split_columns.mark_training_rows(dataset, named))
    if not len(index):
        raise Unavailable(f"Every row with {describe(conditions)} is a training row. Choose on other rows.")
    return index


def _find_reported(dataset: Dataset, conditions: Where) -> Array:
    index = np.flatnonzero(~matching(dataset.table, conditions) & ~split_columns.mark_training_rows(dataset))
    if not len(index):
        raise Unavailable(
            f"Every row of {quoted(dataset.name)} has {describe(conditions)} or is a training row, so none is "
            "left to report on. Choose on fewer rows."
        )
    return index


@derived
def _without_training(dataset: Dataset) -> Dataset:
    if not split_columns.find_training_columns(dataset):
        return dataset
    index = np.flatnonzero(~split_columns.mark_training_rows(dataset))
    if not len(index):
        raise Unavailable(f"Every row of {quoted(dataset.name)} is a training row.", "choose_on_file")
    return dataset.take(index)


@cached
def shared_groups(own: Dataset, basis: Dataset) -> int:
    """How many groups have rows in both parts."""
    if own.sampling.groups is not None and basis.sampling.groups is not None and own.cache is basis.cache:
        return len(np.intersect1d(pd.unique(own.sampling.groups), pd.unique(basis.sampling.groups)))
    marks = (*own.column_roles.items(), *basis.column_roles.items())
    column = next((name for name, role in marks if role == "group"), None)
    if column is None or column not in own.table or column not in basis.table:
        return 0
    values = (rows.table[column].dropna().drop_duplicates().astype(str) for rows in (own, basis))
    return len(set.intersection(*map(set, values)))
