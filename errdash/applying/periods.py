"""The new rows' date column, and each row's period."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from errdash.data.columns import kind_of
from errdash.data.grouping import group_by_period
from errdash.metrics.arrays import Array, blocks, count_codes
from errdash.problems import InputError
from errdash.schema.assignment import find_column
from errdash.schema.column_types import convert_column
from errdash.wording import quoted

GLANCE = 1000  # rows by which a column of text is taken for dates
SAMPLE = 20_000
REACH = 290 * 8766  # in hours from 1970, beyond which dates are stand-ins
NO_DATE = "(no date)"


@dataclass(frozen=True, eq=False)
class Periods:
    column: str
    codes: Array
    names: list[str]  # in order; some may have no rows


def date_columns(table: pd.DataFrame) -> list[str]:
    head = table.head(GLANCE)
    return [
        str(name)
        for name, column in head.items()
        if kind_of(column) == "date" or (column.dtype.kind == "O" and kind_of(convert_column(column, None)) == "date")
    ]


def periods_of(table: pd.DataFrame, column: str | None) -> Periods | None:
    """By the column named, or else by the first that holds dates."""
    name = next(iter(date_columns(table)), None) if column is None else find_column(column, list(table.columns))
    if name is None:
        return None
    try:
        dates = convert_column(table[name], "date")
    except InputError:
        if column is None:
            return None
        remedy = "Write them year first, like 2025-01-31, or choose another column."
        raise InputError(f"{quoted(name)} holds no dates that can be read in one way only. {remedy}", "date") from None
    return Periods(name, *_by_hour(dates.dt.tz_localize(None).to_numpy()))


def _by_hour(dates: Array) -> tuple[Array, list[str]]:
    """No period is shorter than an hour, so each hour is looked up once."""
    per_hour = np.timedelta64(1, "h") // np.ones((), dates.dtype.str.replace("M", "m"))
    hours = np.empty(len(dates), np.int32)
    for block in blocks(len(dates)):
        hours[block] = (dates[block].view(np.int64) // per_hour).clip(-REACH, REACH)
    missing = np.isnat(dates)
    if missing.all():
        return np.zeros(len(dates), np.int16), [NO_DATE]
    hours[missing] = hours[missing.argmin()]
    first = hours.min()
    hours -= first
    rows = count_codes(hours, None, hours.max() + 1)
    rows[hours[missing.argmin()]] -= np.count_nonzero(missing)
    present = np.flatnonzero(rows)
    # In proportion to their rows, so that a stray date is still seen to be one.
    sample = np.repeat(present, -(-rows[present] * SAMPLE // rows.sum()))
    codes, names, _ = group_by_period("", (sample + first) * 3600.0)
    lookup = np.zeros(len(rows), np.int16)
    lookup[sample] = codes
    found = lookup[hours]
    found[missing] = len(names)
    return found, [*names, NO_DATE]
