"""A log's figures to sheets. errdash's accuracy on a sheet is the figure, or the sheet is read only on request."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from errdash.metrics.arrays import Array
from errdash.problems import Check, InputError
from errdash.tables import limits, nested
from errdash.tables.columns import make_sheet
from errdash.tables.upload import Block, Sheet
from errdash.wording import count, listed, number, percent, quoted

Record = dict[str, Any]

_ROUNDING = 5e-4  # of a figure that was saved with three decimals


@dataclass(frozen=True, eq=False)
class Choices:
    truth: Array  # the position of each right choice
    likelihoods: Array  # (rows, choices), as logarithms; minus infinity where a question has fewer


@dataclass(frozen=True, eq=False)
class Figure:
    """One metric, filter, scorer or reducer of a log."""

    name: str
    credits: Array  # what each row earned; NaN where it was not graded
    questions: pd.DataFrame  # each row's id and side columns
    stated: float | None = None  # the figure itself, where the log holds it
    choices: Choices | None = None

    @property
    def mean(self) -> float:
        """As both harnesses take it: over the graded rows, with the tries at one question averaged first."""
        rows = self.questions["id"] if "epoch" in self.questions else self.questions.index
        return float(pd.Series(self.credits).groupby(rows, dropna=False).mean().mean())

    @property
    def value(self) -> float:
        return self.mean if self.stated is None else self.stated

    @property
    def matches_log(self) -> bool:
        return math.isclose(self.mean, self.value, abs_tol=_ROUNDING)

    def holds_only(self, *credits: float) -> bool:
        graded = self.credits[~np.isnan(self.credits)]
        return bool(len(graded) and np.isin(graded, credits).all())


def as_record(value: Any) -> Record:
    return value if isinstance(value, dict) else {}


def list_records(value: Any) -> list[Record]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def parse_number(value: Any) -> float | None:
    """Return a finite number, which may be written as text; else None."""
    try:
        return float(value) if math.isfinite(float(value)) else None
    except (ValueError, TypeError, OverflowError):
        return None


def describe_questions(records: Sequence[Record], fields: Sequence[Record], key: str) -> pd.DataFrame:
    """Return each record's `fields`, which hold its id, and the plain values under its `key`, as a table."""
    rows = []
    for record, own in zip(records, fields, strict=True):
        row = own | {f"{key}.{name}": value for name, value in as_record(record.get(key)).items()}
        rows.append({name: value for name, value in row.items() if isinstance(value, str | int | float)})
    names = dict.fromkeys(["id", *(name for row in rows for name in row)])
    limits.check_shape(len(rows), len(names))
    targets = [str(record.get("target")).strip() for record in records]
    columns = []
    for name in names:
        cells = [row.get(name) for row in rows]
        is_target = name.startswith(f"{key}.") and [str(cell).strip() for cell in cells] == targets
        if not is_target:  # a copy of the reference answer is no side information
            columns.append((name, nested.make_column(cells)))
    return make_sheet(columns).frame


def make_sheets(figures: Sequence[Figure], question: str | None = None) -> dict[str, Sheet]:
    """Return a sheet for each figure that grades rows right or wrong. The first figure is the log's headline.

    Where no sheet gives the headline, the first one holds the question. So it does if `question` is given.
    """
    limits.check_shape(max(len(figure.credits) for figure in figures), len(figures))
    values = [f"{quoted(figure.name)} {_format_value(figure)}" for figure in figures]
    summary = [Check("info", f"The log's figures are {listed(values, 12)}.", "")] if len(figures) > 1 else []
    sheets = {}
    for figure in figures:
        if figure.holds_only(0, 0.5, 1):
            name = figure.name if figure.holds_only(0, 1) else f"{figure.name}, full credit"
            sheets[name] = _make_sheet(figure, summary)
    question = question or _explain_difference(figures[0])
    if not sheets:
        raise InputError(f"{question} Log a metric or scorer that marks each answer right or wrong.")
    first = next(iter(sheets))
    if question:
        return sheets | {first: replace(sheets[first], question=question)}
    return sheets if len(sheets) > 1 else {"": sheets[first]}


def _format_value(figure: Figure) -> str:
    return percent(figure.value) if 0 <= figure.value <= 1 else number(figure.value)


def _explain_difference(figure: Figure) -> str | None:
    """Return why the share of right answers is not this figure, or None if it is."""
    if np.isnan(figure.credits).all():
        return f"{quoted(figure.name)} gives no answer a grade that errdash knows."
    start = f"The log's figure for {quoted(figure.name)} is {_format_value(figure)}"
    if not figure.holds_only(0, 1):
        partial = int(np.count_nonzero(~np.isin(figure.credits, (0, 1)) & ~np.isnan(figure.credits)))
        return f"{start}, with partial credit in {count(partial, 'row')}, so it is no share of right answers."
    if not figure.matches_log:
        return f"{start}, but by its own grades {percent(figure.mean)} of the answers are right."
    return None


def _make_sheet(figure: Figure, summary: list[Check]) -> Sheet:
    checks = [Check("info", f"Answers are graded by {quoted(figure.name)}.", ""), *summary]
    if difference := _explain_difference(figure):
        checks.append(Check("warning", difference, "Here, only the answers with full credit count as right."))
    choices = figure.choices
    if choices and np.array_equal(choices.likelihoods.argmax(axis=1) == choices.truth, figure.credits):
        sheet = make_sheet([("y_true", pd.Series(choices.truth)), ("logits", Block(choices.likelihoods))])
    else:
        grades = [None if np.isnan(credit) else int(credit) for credit in figure.credits]
        sheet = make_sheet([("correct", nested.make_column(grades))])
    frame = pd.concat([sheet.frame, figure.questions], axis=1)
    return replace(sheet, frame=frame, checks=tuple(checks), is_log=True)
