"""Which side columns hold numbers or dates that are written as text, and those columns in their types."""

import re
import warnings
from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.tseries.api import guess_datetime_format

from errdash.data.text_type import TEXT
from errdash.metrics.arrays import Array
from errdash.problems import InputError
from errdash.schema.assignment import find_column
from errdash.schema.labels import are_codes, format_label
from errdash.tables.numbers import MISSING_WORDS, is_number, parse_numbers
from errdash.tables.upload import Sheet
from errdash.wording import quote_list, quoted

TYPES = ("number", "text", "date", "date-dmy", "date-mdy")

_CATEGORY_WORDS = ("none", "nil", "missing", "-")  # more often a category than a gap, where the other values are words
_AROUND_NUMBER = r"^[<>≤≥~]=?\s*|\s*\+$|\s*(?:US\$|R\$|[$€£¥₹]|USD|EUR|GBP|CHF)\s*"
_MOST_STRAY_WORDS = 3
_MOST_CODES = 100


def convert_side_columns(
    sheet: Sheet, column_roles: dict[str, str], rows: Array | None, types: Sequence[str] = ()
) -> pd.DataFrame:
    """Return these rows (None for all) of the sheet. `types` overrides the guesses, each like "age=number"."""
    wanted = dict(_parse_type(text, list(sheet.frame.columns)) for text in types)
    table = sheet.frame.copy(deep=False)
    for name, column in sheet.frame.items():
        if name in wanted or (name not in column_roles and column.dtype.kind not in "biufM"):
            table[name] = convert_column(column, wanted.get(str(name)))
    return table if rows is None else table.iloc[rows].reset_index(drop=True)


def _parse_type(text: str, columns: list[str]) -> tuple[str, str]:
    name, _, kind = (part.strip() for part in text.rpartition("="))
    if not name or kind.casefold() not in TYPES:
        raise InputError(
            f"Cannot read the type {quoted(text)}. Write it like age=number, with one of {quote_list(TYPES)}.",
            "column_type",
        )
    return find_column(name, columns), kind.casefold()


def convert_column(column: pd.Series, wanted: str | None) -> pd.Series:
    """Return the column in the wanted type, or without one, in the type that its cells suggest."""
    kind = "number" if column.dtype.kind in "iuf" else "date" if column.dtype.kind == "M" else None
    if kind and wanted and wanted.startswith(kind):
        return column
    if kind or column.dtype.kind == "b":
        column = column.map(format_label if kind == "number" else str, na_action="ignore").astype("category")
    head = _drop_gaps(pd.Series(column.head(1000).dropna().unique(), dtype=TEXT))
    if wanted is None and column.dtype != "category" and not head.str.match(r".{0,12}\d.{0,30}$").mean() > 0.5:
        return column.mask(column.isin(["NA", "N/A", "NaN", "nan", "null", "NULL", "<NA>", "NaT", "None"]))
    if wanted == "text":
        return column
    # Each distinct text is read once.
    codes, texts = _encode_texts(column)
    filled = _drop_gaps(texts)
    parsed = _parse_amounts(filled, is_forced=wanted is not None) if wanted in (None, "number") else None
    if parsed is None and wanted != "number":
        parsed = _parse_dates(filled, wanted, str(column.name))
    if parsed is not None:
        return _expand_to_rows(parsed, codes)
    if wanted:
        raise InputError(
            f"{quoted(str(column.name))} holds no {wanted.split('-')[0]}s, but {quote_list(filled, 3) or 'nothing'}. "
            "Choose another type.",
            "column_type",
        )
    gaps = [text for text in texts.drop(filled.index) if text.casefold() not in _CATEGORY_WORDS]
    if "NA" in gaps and filled.str.fullmatch("[A-Z]{2,5}").mean() > 0.5:
        gaps.remove("NA")  # North America or Namibia, among codes like it
    return column.cat.remove_categories(gaps) if column.dtype == "category" else column.mask(column.isin(gaps))


def _encode_texts(column: pd.Series) -> tuple[Array, pd.Series]:
    """Return each row's code, or -1; and the distinct texts by their codes, in the order in which they first occur."""
    if column.dtype != "category":
        codes, distinct = pd.factorize(column)
        return codes, pd.Series(distinct, dtype=TEXT)
    codes = column.cat.codes.to_numpy()
    seen = pd.unique(codes)
    seen = seen[seen >= 0]
    return codes, pd.Series(column.cat.categories[seen], seen, dtype=TEXT)


def _expand_to_rows(by_code: pd.Series, codes: Array) -> pd.Series:
    """A code without a value gives a gap. Whole numbers stay whole unless there is one."""
    seen = pd.unique(codes)
    values = by_code.reindex(seen).to_numpy()
    lookup = np.empty(int(seen.max()) + 2, values.dtype)  # the last place is for -1
    lookup[seen] = values
    return pd.Series(lookup[codes], copy=False)


def _drop_gaps(texts: pd.Series) -> pd.Series:
    return texts[~texts.str.lower().isin(MISSING_WORDS)]


def _parse_amounts(texts: pd.Series, *, is_forced: bool) -> pd.Series | None:
    """Amounts lose their currency, and a bound such as 90+ is its number. A few words among many numbers are gaps."""
    if not is_forced and not any(is_number(re.sub(_AROUND_NUMBER, "", text)) for text in texts.head(20)):
        return None
    bare = texts.str.replace(_AROUND_NUMBER, "", regex=True).str.replace(r"^\((.*)\)$", r"-\1", regex=True)
    bare = bare[bare.str.fullmatch(r"[-+−]?[.,]?\d[\d.,' ]*([eE][-+]?\d+)? ?%?")]
    if is_forced:
        bare = bare.str.replace(r"^0+(\d)", r"\1", regex=True)
    elif len(texts) - len(bare) > min(_MOST_STRAY_WORDS, len(bare) / 10) or (
        len(texts) <= _MOST_CODES and are_codes(texts)
    ):
        return None
    numbers = parse_numbers(pa.array(bare), bare.head(1000).tolist(), decimal_comma=False)
    return None if numbers is None else pd.Series(numbers.to_numpy(zero_copy_only=False), bare.index)


def _parse_dates(texts: pd.Series, wanted: str | None, name: str) -> pd.Series | None:
    """Unasked, every value must be a date that can be read in one way only: 01/02/2024 stays text."""
    orders = {"date-dmy": [True], "date-mdy": [False]}.get(wanted or "", [True, False])
    formats = {_guess_date_format(text, day_first) for text in texts.head(20) for day_first in orders} - {None}
    if len(orders) == 1:
        formats -= {form for form in formats if form and form.startswith("%m" if orders[0] else "%d") and "%m" in form}
    if not wanted:
        formats = {form for form in formats if form != "%Y%m%d" and not str(form).startswith("%m.")}
    readings = [pd.to_datetime(texts, format=form, errors="coerce", utc=True) for form in sorted(map(str, formats))]
    needed = max([1, *(dates.count() for dates in readings)]) if wanted else len(texts)
    best = [dates for dates in readings if dates.count() >= needed]
    if not all(dates.equals(best[0]) for dates in best):
        if wanted:
            raise InputError(
                f"The dates in {quoted(name)}, such as {quoted(texts.iloc[0])}, can be read day first or month first. "
                "Choose date-dmy or date-mdy.",
                "column_type",
            )
        return None
    return best[0].dt.tz_localize(None) if best else None


def _guess_date_format(text: str, day_first: bool) -> str | None:
    if re.match(r"\d{4}[-/]\d\d[-/]\d\d", text):
        return "ISO8601"
    with warnings.catch_warnings(action="ignore"):  # pandas warns where only the other order fits
        form = guess_datetime_format(text, dayfirst=day_first) if len(text) < 40 else None
    return form if form and "%Y" in form and "%d" in form and not form.startswith("%Y%d") else None
