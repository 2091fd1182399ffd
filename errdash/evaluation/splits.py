"""The rows on which rules are chosen, set apart from the rows that are reported on."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from errdash.evaluation import split_columns
from errdash.evaluation.conditions import Where, describe, filtered, matching
from errdash.evaluation.model import Model, memoized
from errdash.metrics.arrays import Array
from errdash.problems import Unavailable
from errdash.wording import quoted


@dataclass(frozen=True, eq=False)
class Split:
    """Both parts, before any filter."""

    choosing: Model
    reported: Model
    conditions: Where = ()  # what the rows to choose on meet; empty where they are a file of their own
    file: str | None = None

    @classmethod
    def of(cls, whole: Model, conditions: Where) -> "Split":
        """Training rows are in neither part, unless the conditions ask for them."""
        table = whole.predictions.table

        def choosing() -> Array:
            chosen = matching(table, conditions)
            if not chosen.any():
                filtered(whole, conditions)  # which says why
            named = {condition.column for condition in conditions}
            index = np.flatnonzero(chosen & ~split_columns.training_rows(whole, named))
            if not len(index):
                raise Unavailable(f"Every row with {describe(conditions)} is a training row. Choose on other rows.")
            return index

        def reported() -> Array:
            index = np.flatnonzero(~matching(table, conditions) & ~split_columns.training_rows(whole))
            if not len(index):
                raise Unavailable(
                    f"Every row of {quoted(whole.name)} has {describe(conditions)} or is a training row, so none is "
                    "left to report on. Choose on fewer rows."
                )
            return index

        try:
            parts = whole.subset(("choosing", conditions), choosing), whole.subset(("reported", conditions), reported)
        except Unavailable as gap:
            raise Unavailable(gap.message, gap.option or "choose_on") from None
        return cls(*parts, conditions)

    @classmethod
    def of_files(cls, choosing: Model, reported: Model, file: str) -> "Split":
        return cls(choosing, reported, file=file).each(_without_training)

    def each(self, change: Callable[[Model], Model]) -> "Split":
        return replace(self, choosing=change(self.choosing), reported=change(self.reported))

    def narrowed(self, where: Where) -> tuple[Model, Model]:
        """The rows to report on and to choose on. A filter on the split's own column narrows only the former."""
        named = {condition.column for condition in self.conditions}
        shared = tuple(condition for condition in where if condition.column not in named)
        try:
            basis = filtered(self.choosing, shared)
        except Unavailable as gap:
            raise Unavailable(f"The filter also holds for the rows {self.origin}. {gap.message}", "where") from None
        return filtered(self.reported, where), basis

    @property
    def origin(self) -> str:
        """To follow "the rows"."""
        return f"where {describe(self.conditions)}" if self.file is None else f"of {quoted(self.file)}"


def _without_training(model: Model) -> Model:
    if not split_columns.with_training(model):
        return model

    def others() -> Array:
        index = np.flatnonzero(~split_columns.training_rows(model))
        if not len(index):
            raise Unavailable(f"Every row of {quoted(model.name)} is a training row.", "choose_on_file")
        return index

    return model.subset("without training", others)


@memoized
def shared_groups(own: Model, basis: Model) -> int:
    """How many groups have rows in both parts."""
    ours, theirs = own.predictions, basis.predictions
    if ours.sampling.groups is not None and theirs.sampling.groups is not None and own.memo is basis.memo:
        return len(np.intersect1d(pd.unique(ours.sampling.groups), pd.unique(theirs.sampling.groups)))
    marks = (*ours.column_roles.items(), *theirs.column_roles.items())
    column = next((name for name, role in marks if role == "group"), None)
    if column is None or column not in ours.table or column not in theirs.table:
        return 0
    values = (rows.table[column].dropna().drop_duplicates().astype(str) for rows in (ours, theirs))
    return len(set.intersection(*map(set, values)))
