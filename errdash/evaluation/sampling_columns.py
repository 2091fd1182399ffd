"""A column of the user's as weights or as groups, or the reason why it cannot be."""

import numpy as np
import pandas as pd

from errdash.metrics.arrays import Array
from errdash.predictions import Predictions
from errdash.problems import InputError
from errdash.roles.assignment import match_column
from errdash.tables.checks import name_rows, quote_list
from errdash.wording import quoted

_OUTCOMES = {"truth": "the truth", "prediction": "the model's own output", "score": "the model's own output"}


def find(rows: Predictions, wanted: str, option: str) -> str:
    roles = rows.column_roles
    name = match_column(wanted, list(rows.table.columns))
    if name is None:
        free = quote_list([one for one in rows.table.columns if roles.get(one) not in _OUTCOMES], 20)
        remedy = f"Choose from {free}." if free else "Add it to the file."
        raise InputError(f"{quoted(rows.name)} has no column {quoted(wanted)} for the {option}. {remedy}", option)
    if what := _OUTCOMES.get(roles.get(name, "")):
        raise InputError(f"{quoted(name)} is {what}, so it cannot be the {option}. Choose another column.", option)
    return name


def weights(rows: Predictions, name: str) -> Array:
    column, remedy = rows.table[name], "A weight is a number from 0 up: correct it, or choose another column."
    if column.dtype.kind not in "biuf":
        texts = pd.Series(column.dropna().unique()[:10_000]).astype("str")
        odd = texts[pd.to_numeric(texts, errors="coerce").isna()]
        held = quote_list(odd if len(odd) else texts, 3) or "nothing"
        raise InputError(f"The weight {quoted(name)} must hold numbers, but holds {held}. {remedy}", "weight")
    values = column.to_numpy(np.float64, na_value=np.nan)
    for bad, fault in ((np.isnan(values), "missing"), (values < 0, "negative"), (np.isinf(values), "infinite")):
        if bad.any():
            where = name_rows(bad, rows.row_numbers)
            raise InputError(f"The weight {quoted(name)} is {fault} in {where}. {remedy}", "weight")
    if not values.any():
        raise InputError(f"The weight {quoted(name)} is 0 in every row. Choose another column.", "weight")
    return values


def groups(rows: Predictions, name: str) -> Array:
    """Codes from 0 up. A row without a value is a group of its own."""
    codes, values = pd.factorize(rows.table[name])
    alone = np.flatnonzero(codes < 0)
    codes[alone] = len(values) + np.arange(len(alone))
    if not codes.any():
        raise InputError(f"{quoted(name)} has one value, so all rows would be one group. Choose another.", "group")
    return codes
