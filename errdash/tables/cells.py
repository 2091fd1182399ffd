"""A table's cells as they came, to be written back. Reading turns 1.10 into 1.1, and drops a picture."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import pandas as pd
import pyarrow as pa

from errdash.tables.embedded import Embedded
from errdash.tables.upload import Block

_is_keeping = ContextVar("is_keeping_cells", default=False)


@contextmanager
def keep_cells() -> Iterator[None]:
    """Have each Sheet that is read meanwhile keep its `cells`. Otherwise none does, as they double its memory."""
    token = _is_keeping.set(True)
    try:
        yield
    finally:
        _is_keeping.reset(token)


def is_keeping_cells() -> bool:
    return _is_keeping.get()


def gather_cells(columns: Iterable[tuple[str, Any]]) -> pd.DataFrame:
    """Return the columns in their own types. Names may be blank or repeat."""
    names, values = zip(*(entry for entry in columns if not isinstance(entry[1], Embedded)), strict=True)
    return pd.concat(map(_to_series, values), axis=1).set_axis(names, axis=1)


def _to_series(column: pa.Array | pa.ChunkedArray | pd.Series | Block) -> pd.Series:
    if isinstance(column, pd.Series):
        return column
    if isinstance(column, Block):
        return pd.Series(column.values.tolist())
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    return pd.Series(pd.arrays.ArrowExtensionArray(column))
