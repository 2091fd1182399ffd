"""A column of the user's, as numbers or as categories."""

from typing import Literal

import numpy as np
import pandas as pd

from errdash.metrics.arrays import Array

Kind = Literal["number", "date", "text"]


def kind_of(column: pd.Series) -> Kind:
    if pd.api.types.is_datetime64_any_dtype(column):
        return "date"
    return "number" if pd.api.types.is_numeric_dtype(column) and not pd.api.types.is_bool_dtype(column) else "text"


def as_numbers(column: pd.Series) -> Array:
    """Numbers, or dates as seconds on their own clock, with NaN where missing."""
    if kind_of(column) == "date":
        return (column.dt.tz_localize(None).to_numpy("datetime64[us]") - np.datetime64(0, "us")) / np.timedelta64(
            1, "s"
        )
    return column.to_numpy(dtype=float, na_value=np.nan)


def as_categories(column: pd.Series) -> tuple[Array, list[str]]:
    """Codes, with -1 where missing, and the text of each."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column.cat.codes.to_numpy(), column.cat.categories.astype(str).tolist()
    codes, distinct = pd.factorize(column)
    return codes, distinct.astype(str).tolist()
