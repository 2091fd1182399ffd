"""The part of a rule's filter that new rows must meet. A row outside it goes to review."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from errdash.data.columns import as_categories, kind_of
from errdash.data.conditions import Condition, Where, describe_filter
from errdash.data.layout import Layout
from errdash.data.phrases import is_valid_phrase, match_phrase
from errdash.data.text_type import TEXT
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.metrics.arrays import Array
from errdash.problems import Check, InputError, Unavailable
from errdash.schema.assignment import match_column
from errdash.schema.column_types import convert_column
from errdash.schema.names import split_words, suggests
from errdash.schema.split_columns import find_split_columns
from errdash.tables.numbers import MISSING_WORDS
from errdash.wording import count, quote_list, quoted

Kind = Literal["number", "date", "text", "text in any case"]
_NUMBER = re.compile(r"[-+]?((0|[1-9]\d*)(\.\d*)?|\.\d+)(e[-+]?\d+)?", re.IGNORECASE)  # 007 is a code
_DATE = re.compile(r"\d{4}-\d\d(-\d\d([ T][\d:.]+)?)?")
_FLAGS = {"0", "1", "true", "false", "yes", "no", "y", "n", "t", "f"}
_PART_HINTS = ("training", "held out", "validation")
_LABELLED_ROLES = ("truth", "weight", "count", "run")


@dataclass(frozen=True)
class Requirement:
    """A condition, with how its column is read. That is settled, so one row alone is judged as among many."""

    condition: Condition
    kind: Kind

    def __post_init__(self) -> None:
        if self.is_ordered and not self.is_measured:
            raise ValueError("text has no order")
        if self.condition.is_phrase and (self.is_measured or not is_valid_phrase(self.condition.texts[0])):
            raise ValueError("only text contains words")
        if self.is_measured:
            self.list_values()  # raises a ValueError for one of another kind

    @property
    def is_measured(self) -> bool:
        return self.kind in ("number", "date")

    @property
    def is_ordered(self) -> bool:
        return self.condition.relation in ("<", "≤", ">", "≥")

    @property
    def is_negated(self) -> bool:
        return self.condition.relation in ("≠", "not in", "not contains")

    def list_values(self) -> list[float] | list[pd.Timestamp] | list[str]:
        """Return what the column is compared with."""
        texts = self.condition.texts
        if self.kind == "number":
            return [float(text) for text in texts]
        if self.kind == "date":
            return [pd.Timestamp(text).tz_localize(None) for text in texts]
        return [text if self.kind == "text" else text.lower() for text in texts]

    def holds(self, column: pd.Series, types: Sequence[str]) -> Array:
        """`types` are those that the user gave for side columns, like "day=date-dmy"."""
        if kind_of(column) == self.kind and self.is_measured:
            return self.condition.holds(column.to_frame(self.condition.column))
        codes, distinct = pd.factorize(column)
        cells = pd.Series(distinct, name=column.name)
        is_met = self._test_measures(cells, types) if self.is_measured else self._test_texts(cells)
        return np.append(is_met, self.condition.relation == "is missing")[codes]

    def _test_measures(self, cells: pd.Series, types: Sequence[str]) -> Array:
        name = self.condition.column
        if cells.astype(TEXT).str.lower().isin(MISSING_WORDS).all():
            return np.full(len(cells), self.condition.relation == "is missing")
        given = {column.strip(): kind.strip().lower() for column, _, kind in (text.rpartition("=") for text in types)}
        try:
            return self.condition.holds(convert_column(cells, given.get(name, self.kind)).to_frame(name))
        except InputError:
            remedy = "Write plain numbers." if self.kind == "number" else "Write them year first, like 2025-01-31."
            raise InputError(
                f"The rule holds only where {self.condition}, but {quoted(name)} holds "
                f"{quote_list(cells.head(3).astype('str'))}, which cannot be read as {self.kind}s. {remedy}"
            ) from None

    def _test_texts(self, cells: pd.Series) -> Array:
        if cells.empty:
            return np.zeros(0, bool)
        texts = convert_column(cells, "text").astype(TEXT)
        if self.condition.is_phrase:
            is_named = match_phrase(texts, self.condition.texts[0])
        else:
            is_named = (texts if self.kind == "text" else texts.str.lower()).isin(self.list_values()).to_numpy()
        is_known = convert_column(cells, None).notna().to_numpy()  # NA is missing, as in labelled rows
        if self.condition.relation.endswith("missing"):
            return np.asarray(is_known == (self.condition.relation == "is not missing"))
        return np.asarray(is_known & ~is_named if self.is_negated else is_named)


def list_requirements(model: ModelEvaluation) -> tuple[Requirement, ...]:
    """Return the filter's conditions, but for those that only labelled rows can meet: on the truth or the split."""
    rows = model.file_rows
    exempt = {name for name, role in rows.column_roles.items() if role in _LABELLED_ROLES}
    exempt |= {*rows.leaks, *_list_exempt_columns(rows.layout, model.split.conditions if model.split else ())}
    splits = {column.name for column in find_split_columns(rows)}
    requirements = []
    for condition in model.policy.scope:
        if condition.column not in rows.table:
            raise Unavailable(
                f"There is no rule to save under the filter {condition}, since {quoted(condition.column)} is no column "
                "that new rows hold. Add it to your files as a column, or choose the rule without that filter.",
                "where",
            )
        column = rows.table[condition.column]
        # Among departments, "training" is no part of a split.
        could_be_split = condition.column in splits or suggests("split", condition.column) or column.nunique() == 1
        picks_part = _numbers_parts(condition) or (could_be_split and _names_parts(condition))
        if condition.column not in exempt and not picks_part:
            requirements.append(_settle_reading(condition, column))
    return tuple(requirements)


def guess_requirements(scope: Where, choosing: Where, roles: Layout) -> tuple[Requirement, ...]:
    """The same for a file that records only its filter. `choosing` is what the rows that chose the rule met."""
    exempt = _list_exempt_columns(roles, choosing)
    exempt |= {condition.column for condition in scope if _names_parts(condition) or _numbers_parts(condition)}
    return tuple(
        Requirement(condition, _guess_kind(condition)) for condition in scope if condition.column not in exempt
    )


def _list_exempt_columns(roles: Layout, choosing: Where) -> set[str]:
    """A filter on a column that picks the rows to choose on narrows only the others, so it did not shape the rule."""
    columns = {*(roles.truth.columns if roles.truth else ()), *(condition.column for condition in choosing)}
    return columns | {name for name in (roles.count, roles.model and roles.model[0]) if name}


def _names_parts(condition: Condition) -> bool:
    """As in "split = test"; but "subset = hard" picks a population."""
    return bool(condition.texts) and all(any(suggests(hint, text) for hint in _PART_HINTS) for text in condition.texts)


def _numbers_parts(condition: Condition) -> bool:
    """As in "is_train = 0" or "fold != 2"."""
    texts = [text.lower() for text in condition.texts]
    words = [word for word in split_words(condition.column) if word not in ("is", "in")]
    is_flag = suggests("training flag", condition.column) or suggests("held out", " ".join(words))
    if is_flag and set(texts) <= _FLAGS:
        return True
    is_numbered = suggests("split", condition.column) or bool({"fold", "kfold"} & set(words))
    return is_numbered and all(map(str.isdecimal, texts))


def _settle_reading(condition: Condition, column: pd.Series) -> Requirement:
    """A filter may be typed in another case than the file's. A database needs the file's own spelling."""
    kind = kind_of(column)
    if condition.is_phrase:
        return Requirement(condition, "text")
    if kind != "text" or not condition.texts:
        return Requirement(condition, kind)
    if column.dtype == bool or {text.lower() for text in condition.texts} <= {"true", "false"}:
        return Requirement(condition, "text in any case")  # every tool spells these in its own way
    names = as_categories(column)[1]
    spellings: list[str] = []
    for text in condition.texts:
        alike = [] if text in names else [name for name in names if name.casefold() == text.casefold()]
        spellings += alike or [text]
    if len(spellings) == len(condition.texts) == 1:
        return Requirement(
            replace(condition, value=tuple(spellings) if "in" in condition.relation else spellings[0]), kind
        )
    is_negated = condition.relation in ("≠", "not in")
    return Requirement(Condition(condition.column, "not in" if is_negated else "in", tuple(spellings)), kind)


def _guess_kind(condition: Condition) -> Kind:
    if condition.is_phrase:
        return "text"
    if condition.texts and all(map(_NUMBER.fullmatch, condition.texts)):
        return "number"
    is_date = condition.texts and all(map(_DATE.fullmatch, condition.texts))
    return "date" if is_date or condition.relation in ("<", "≤", ">", "≥") else "text in any case"


def find_required_column(requirement: Requirement, columns: Sequence[str]) -> str:
    condition = requirement.condition
    if (name := match_column(condition.column, columns)) is None:
        raise InputError(
            f"The rule holds only where {condition}, but the rows have no column {quoted(condition.column)}. "
            "Add it, or choose the rule again without that filter."
        )
    return name


def find_rows_outside(requirements: Sequence[Requirement], table: pd.DataFrame, types: Sequence[str]) -> Array | None:
    """Return a mask, or None if every row meets the requirements."""
    is_inside = np.ones(len(table), bool)
    for requirement in requirements:
        is_inside &= requirement.holds(table[find_required_column(requirement, list(table.columns))], types)
    return None if is_inside.all() else ~is_inside


def describe_requirements(requirements: Sequence[Requirement]) -> str:
    return describe_filter(tuple(requirement.condition for requirement in requirements))


def report_rows_outside(requirements: Sequence[Requirement], rows: int) -> Check:
    finding = (
        f"Sent {count(rows, 'row')} outside the rule's filter ({describe_requirements(requirements)}) to review. "
        "The rates, the shift and the periods are of the other rows."
    )
    return Check("warning", finding, "To decide such rows, choose a rule without the filter.")
