"""Conditions on the user's columns. Several together describe a slice, or filter a model."""

import operator
import re
from contextlib import suppress
from dataclasses import dataclass
from itertools import product
from typing import Any, Literal

import numpy as np
import pandas as pd

from errdash.data.columns import as_categories, as_numbers, encode_commonest, format_date, kind_of
from errdash.data.dataset import Dataset, select_rows
from errdash.data.derived_columns import needs_pictures, read_column, read_table_column
from errdash.data.phrases import LONGEST_PHRASE, is_valid_phrase, match_phrase
from errdash.metrics.arrays import Array
from errdash.problems import InputError, Unavailable
from errdash.wording import exact, quote_list, quoted, shortened

Relation = Literal[
    "=", "≠", "≤", ">", "≥", "<", "in", "not in", "is missing", "is not missing", "contains", "not contains"
]

_COMPARE = {"≤": operator.le, ">": operator.gt, "≥": operator.ge, "<": operator.lt}
_TYPED = {"≤": "<=", "≥": ">=", "≠": "!="}
_RELATIONS = {typed: relation for relation, typed in _TYPED.items()} | {"==": "=", "<>": "≠"}
_TICKED = r"`((?:[^`]|``)+)`"
_QUOTED = r'"(?:[^"]|"")*"'
_ITEM = rf'\s*(?:{_QUOTED}\s*|[^,"<>=≤≥≠\s][^,"<>=≤≥≠]*)'
# Words such as "in" may be part of a name, so they are relations only where there is no sign.
_FORMS = (
    rf'(?:{_TICKED}|([^"`<>=≤≥≠]+?))\s+(not contains|contains)\s+({_QUOTED}|[^"<>=≤≥≠]+)',
    rf"(?:{_TICKED}|([^<>=≤≥≠]+?))\s*(is (?:not )?missing)()",
    rf'(?:{_TICKED}|([^"`<>=≤≥≠]+)(?<! not))\s+(not in|in)\s({_ITEM}(?:,{_ITEM})*)',
    rf"(?:{_TICKED}|(.+?))\s*(<=|>=|!=|<>|==?|[<>≤≥≠])\s*(.*)",
)


@dataclass(frozen=True)
class Condition:
    """A row whose value is missing meets no condition but "is missing"."""

    column: str
    relation: Relation
    value: float | str | tuple[str, ...] | None = None  # a date is ISO text

    @property
    def texts(self) -> tuple[str, ...]:
        if self.value is None or isinstance(self.value, tuple):
            return self.value or ()
        return (self.value if isinstance(self.value, str) else exact(self.value),)

    @property
    def is_phrase(self) -> bool:
        return self.relation in ("contains", "not contains")

    def __str__(self) -> str:
        if self.is_phrase:
            return f"{shortened(self.column)} {self.relation} {_quote(shortened(self.texts[0]))}"
        return f"{shortened(self.column)} {self.relation} {', '.join(map(shortened, self.texts))}".strip()

    @property
    def typed(self) -> str:
        """In full, with no more quoting than `parse` needs to read it back."""
        columns = self.column, "`" + self.column.replace("`", "``") + "`"
        values = ",".join(self.texts), ",".join(map(_quote, self.texts))
        for column, value in product(columns, values):
            text = f"{column} {_TYPED.get(self.relation, self.relation)} {value}".strip()
            read = self._read(text)
            if read and (read.column, read.relation, read.texts) == (self.column, self.relation, self.texts):
                break
        return text

    @classmethod
    def parse(cls, text: str) -> "Condition":
        if condition := cls._read(text):
            return condition
        raise InputError(
            f'Cannot read the condition {quoted(text)}. Write it like "site = C", "site != C", "site in A,B", '
            '"age > 60", "age is missing" or "text contains refund".'
        )

    @classmethod
    def _read(cls, text: str) -> "Condition | None":
        parts = next(filter(None, (re.fullmatch(form, text.strip(), re.DOTALL) for form in _FORMS)), None)
        if parts is None:
            return None
        column = parts[1].replace("``", "`") if parts[1] else parts[2].strip()
        relation: Any = _RELATIONS.get(parts[3], parts[3])
        if relation in ("in", "not in"):
            return cls(column, relation, tuple(_unquote(item.strip()) for item in re.findall(_ITEM, parts[4])))
        return cls(column, relation, None if relation.endswith("missing") else _unquote(parts[4]))

    def holds(self, table: pd.DataFrame) -> Array:
        return self.test(read_table_column(table, self.column))

    def test(self, column: pd.Series) -> Array:
        """Return whether each of these values meets the condition."""
        known = column.notna().to_numpy()
        if self.is_phrase:
            contains = self._find_phrase(column)
            return contains if self.relation == "contains" else known & ~contains
        if self.relation.endswith("missing"):
            return ~known if self.relation == "is missing" else known
        if self.relation in _COMPARE:
            (bound,) = self._numbers(column)
            return _COMPARE[self.relation](as_numbers(column), bound)
        if kind_of(column) == "text":
            codes, names = as_categories(column)
            folded = {text.casefold() for text in set(self.texts).difference(names)}
            equal = np.array([name in self.texts or name.casefold() in folded for name in names] + [False])[codes]
        else:
            equal = np.isin(as_numbers(column), self._numbers(column))
        return equal if self.relation in ("=", "in") else known & ~equal

    def _find_phrase(self, column: pd.Series) -> Array:
        (phrase,) = self.texts
        if not is_valid_phrase(phrase):
            raise Unavailable(
                f'After "{self.relation}", write a word or phrase of up to {LONGEST_PHRASE:,} characters.'
            )
        if kind_of(column) != "text" and column.count():
            raise Unavailable(
                f"The column {quoted(self.column)} cannot be searched for words: it holds "
                f"{_describe_contents(column)}. Use =, < or >, or change the column's type.",
                "column_type",
            )
        return match_phrase(column, phrase)

    def _numbers(self, column: pd.Series) -> Array:
        kind = kind_of(column)
        with suppress(ValueError):
            if kind == "date":
                return np.concatenate([as_numbers(pd.Series([pd.Timestamp(text)])) for text in self.texts])
            if kind == "number" or column.dtype == bool:
                return np.array([float(text) for text in self.texts])
        cause = f"The column {quoted(self.column)} cannot be tested for {self}: it holds {_describe_contents(column)}."
        if kind == "text":
            raise Unavailable(
                f"{cause} Text has no order: use =, != or in, or change the column's type.", "column_type"
            )
        raise Unavailable(f"{cause} Write a {kind} like those.")


def _quote(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def _unquote(text: str) -> str:
    return text[1:-1].replace('""', '"') if re.fullmatch(_QUOTED, text) else text


def _describe_contents(column: pd.Series) -> str:
    kind = kind_of(column)
    if not column.count():
        return "no values"
    if kind == "text":
        return f"the text {quote_list(encode_commonest(column, 10_000)[1], 10)}"
    values, show = as_numbers(column), format_date if kind == "date" else exact
    return f"{kind}s from {show(np.nanmin(values))} to {show(np.nanmax(values))}"


Where = tuple[Condition, ...]


def describe_filter(where: Where) -> str:
    return " and ".join(map(str, where))


def match_rows(table: pd.DataFrame, where: Where) -> Array:
    return np.logical_and.reduce([condition.holds(table) for condition in where])


def match_dataset(dataset: Dataset, where: Where) -> Array:
    """Like `match_rows`, but it can measure pictures. Only those of rows that meet the other conditions are read."""
    is_met = np.ones(len(dataset), bool)
    for condition in sorted(where, key=lambda condition: needs_pictures(dataset, condition.column)):
        if needs_pictures(dataset, condition.column):
            index = np.flatnonzero(is_met)
            is_met[index] = condition.test(read_column(dataset, condition.column, index))
        else:
            is_met &= condition.holds(dataset.table)
    return is_met


def _find_matching(dataset: Dataset, where: Where) -> Array:
    index = np.flatnonzero(match_dataset(dataset, where))
    if not len(index):
        cause = _explain_no_match(dataset, where)
        raise Unavailable(f"No row of {quoted(dataset.name)} has {describe_filter(where)}. {cause}.")
    return index


def _explain_no_match(dataset: Dataset, where: Where) -> str:
    for condition in where:
        if needs_pictures(dataset, condition.column) or condition.holds(dataset.table).any():
            continue
        if condition.is_phrase:
            return "Only whole words count, in any letter case"
        return f"{quoted(condition.column)} holds {_describe_contents(read_column(dataset, condition.column))}"
    if any(needs_pictures(dataset, condition.column) for condition in where):
        return "A picture's size is its shorter side in pixels, and its brightness runs from 0 to 100"
    return "Each condition alone has rows"


def filter_rows(dataset: Dataset, where: Where) -> Dataset:
    return select_rows(dataset, _find_matching, dataset, where) if where else dataset
