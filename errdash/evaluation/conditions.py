"""Conditions on the user's columns. Several together describe a slice, or filter a model."""

import operator
import re
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from errdash.evaluation.model import Model
from errdash.metrics.arrays import Array, count_codes
from errdash.problems import InputError, Unavailable
from errdash.wording import exact, quoted, shortened

Relation = Literal["=", "≤", ">", "≥", "<", "is missing"]
Kind = Literal["number", "date", "text"]

_COMPARE = {"=": operator.eq, "≤": operator.le, ">": operator.gt, "≥": operator.ge, "<": operator.lt}


def kind_of(column: pd.Series) -> Kind:
    if pd.api.types.is_datetime64_any_dtype(column):
        return "date"
    return "number" if pd.api.types.is_numeric_dtype(column) and not pd.api.types.is_bool_dtype(column) else "text"


def as_numbers(column: pd.Series) -> Array:
    """Numbers, or dates as seconds on their own clock, with NaN where missing."""
    if kind_of(column) == "date":
        column = (column.dt.tz_localize(None) - pd.Timestamp(0)).dt.total_seconds()
    return column.to_numpy(dtype=float, na_value=np.nan)


def as_categories(column: pd.Series) -> tuple[Array, list[str]]:
    """Codes, with -1 where missing, and the text of each."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column.cat.codes.to_numpy(), column.cat.categories.astype(str).tolist()
    codes, distinct = pd.factorize(column)
    return codes, distinct.astype(str).tolist()


def commonest(column: pd.Series, most: int, counts: Array | None = None) -> tuple[Array, list[str]]:
    """Codes for the `most` commonest values, and their text. Rarer values share the next code; missing is -1."""
    codes, names = as_categories(column)
    sizes = count_codes(codes.astype(np.int32) + 1, counts, len(names) + 1)[1:]
    kept = np.argsort(-sizes, kind="stable")[: min(most, np.count_nonzero(sizes))]
    recode = np.append(np.full(len(names), len(kept)), -1).astype(np.int16)
    recode[kept] = np.arange(len(kept))
    return recode[codes], [names[code] for code in kept]


def date_text(seconds: float) -> str:
    return str(pd.Timestamp(seconds, unit="s")).removesuffix(" 00:00:00")


@dataclass(frozen=True)
class Condition:
    column: str
    relation: Relation
    value: float | str | None = None  # a date is ISO text

    def __str__(self) -> str:
        value = (
            "" if self.value is None else shortened(self.value) if isinstance(self.value, str) else exact(self.value)
        )
        return f"{shortened(self.column)} {self.relation} {value}".strip()

    @property
    def typed(self) -> str:
        """In full, as `parse` reads it back."""
        value = "" if self.value is None else self.value if isinstance(self.value, str) else exact(self.value)
        column = f"`{self.column}`" if re.search("[<>=≤≥]", self.column) else self.column
        return f"{column} {self.relation.replace('≤', '<=').replace('≥', '>=')} {value}".strip()

    @classmethod
    def parse(cls, text: str) -> "Condition":
        found = re.fullmatch(r"\s*(?:`(.+?)`|(.+?))\s*(<=|>=|==?|[<>≤≥]|is missing$)\s*(.*?)\s*", text, re.DOTALL)
        if found is None:
            raise InputError(f'Cannot read the condition {quoted(text)}. Write it like "site = C" or "age > 60".')
        relation: Any = {"<=": "≤", ">=": "≥", "==": "="}.get(found[3], found[3])
        return cls(found[1] or found[2], relation, None if relation == "is missing" else found[4])

    def holds(self, table: pd.DataFrame) -> Array:
        if self.column not in table:
            raise Unavailable(f"This model's file has no column {quoted(self.column)}.")
        column = table[self.column]
        if self.relation == "is missing":
            return column.isna().to_numpy()
        kind = kind_of(column)
        if kind == "text" and self.relation == "=":
            codes, names = as_categories(column)
            return np.array([name == self.value for name in names] + [False])[codes]
        try:
            value: Any = self.value
            bound = (pd.Timestamp(value) - pd.Timestamp(0)).total_seconds() if kind == "date" else float(value)
            return _COMPARE[self.relation](as_numbers(column), bound)
        except (TypeError, ValueError):
            raise Unavailable(f"The column {quoted(self.column)} cannot be tested for {self}.") from None


Where = tuple[Condition, ...]


def describe(where: Where) -> str:
    return " and ".join(map(str, where))


def matching(table: pd.DataFrame, where: Where) -> Array:
    return np.logical_and.reduce([condition.holds(table) for condition in where])


def filtered(model: Model, where: Where) -> Model:
    def find_rows() -> Array:
        index = np.flatnonzero(matching(model.predictions.table, where))
        if not len(index):
            raise Unavailable(f"No row of {quoted(model.name)} has {describe(where)}.")
        return index

    return model.subset(where, find_rows) if where else model
