"""The table that travels with the predictions: columns in useful types, marked where they are no side information."""

import re

import pandas as pd
import pyarrow as pa

from errdash.metrics.arrays import Array
from errdash.roles.assignment import Roles
from errdash.roles.detection.search import Search
from errdash.tables.numbers import is_missing, parse_numbers
from errdash.tables.upload import Sheet

_SPOKEN = ("none", "nil", "missing")  # more often a category than a gap, where the other values are words
_ISO_DATE = re.compile(r"\d{4}[-/]\d\d[-/]\d\d([T ]\d\d:\d\d.*)?")
_LOCAL_DATE = re.compile(r"\d\d?([./-])\d\d?\1\d{4}( \d\d?:\d\d(:\d\d)?)?")


def column_roles(search: Search, every_model: list[Roles]) -> dict[str, str]:
    """Other models' columns, and outputs that no model uses, are no side information either."""
    roles = search.roles
    marks = {column: "id" for column in search.values.sheet.frame.columns if search.is_row_key(column)}
    for column in search.values.sheet.frame.columns:
        name = search.name(column)
        if (
            name.is_output
            and not name.rest
            and "truth" not in name.kinds
            and column not in roles.wrongness + roles.sureness
        ):
            marks[column] = "score" if name.is_score or search.is_fractional(column) else "prediction"
    for model in every_model:
        marks.update(dict.fromkeys((*model.score_columns, *model.wrongness, *model.sureness), "score"))
        marks.update({model.pred: "prediction"} if model.pred else {})
    marks.update({column: "id" for column in (roles.id, roles.model) if column})
    marks.update({roles.count: "count"} if roles.count else {})
    marks.update(dict.fromkeys(roles.truth_columns, "truth"))
    return {column: marks[column] for column in search.values.sheet.frame.columns if column in marks}


def side_table(sheet: Sheet, marks: dict[str, str], rows: Array | None, types: tuple[str, ...] = ()) -> pd.DataFrame:
    frame = sheet.frame if rows is None else sheet.frame.iloc[rows].reset_index(drop=True)
    table = frame.copy(deep=False)
    for name, column in frame.items():
        if name not in marks and column.dtype.kind not in "biufM":
            table[name] = _typed(column)
    return table


def _typed(column: pd.Series) -> pd.Series:
    if column.dtype != "category":
        column = column.mask(column.isin(["NA", "N/A", "NaN", "nan", "null", "NULL", "<NA>", "NaT", "None"]))
        dates = _as_dates(column)
        return column if dates is None else dates
    texts = pd.Series(column.cat.categories)
    if len(texts) <= 1000:
        numbers = parse_numbers(pa.array(texts.astype("str")), list(texts), decimal_comma=False)
        if numbers is not None:
            return _spread(numbers.to_pandas(), column)
    gaps = [text for text in texts if is_missing(text) and text.casefold() not in _SPOKEN and text not in "-+"]
    column = column.cat.remove_categories(gaps) if gaps else column
    dates = _as_dates(pd.Series(column.cat.categories))
    return column if dates is None else _spread(dates, column)


def _spread(per_category: pd.Series, column: pd.Series) -> pd.Series:
    return per_category.reindex(column.cat.codes.to_numpy()).reset_index(drop=True)


def _as_dates(texts: pd.Series) -> pd.Series | None:
    """None unless every value is a date, and can be read in one way only: 01/02/2024 stays text."""
    head = texts.iloc[:1000].dropna().iloc[:20].tolist()
    if head and all(_ISO_DATE.fullmatch(text) for text in head):
        formats = ["ISO8601"]
    elif head and all(map(_LOCAL_DATE.fullmatch, head)):
        mark = re.sub(r"\d", "", head[0])[0]
        time = ("", " %H:%M", " %H:%M:%S")[head[0].count(":")]
        formats = [f"%d{mark}%m{mark}%Y{time}"] + ([] if mark == "." else [f"%m{mark}%d{mark}%Y{time}"])
    else:
        return None
    readings = [pd.to_datetime(texts, format=form, errors="coerce", utc=True) for form in formats]
    complete = [dates for dates in readings if dates.count() == texts.count()]
    return complete[0].dt.tz_localize(None) if len(complete) == 1 else None
