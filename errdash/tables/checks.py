"""The wording that the reader's messages share."""

from collections.abc import Collection, Iterator, Sized
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import islice

import numpy as np

from errdash.metrics.arrays import Array
from errdash.wording import count, listed, quoted

_sizes: ContextVar[Array | None] = ContextVar("sizes", default=None)


@contextmanager
def standing_for(sizes: Array) -> Iterator[None]:
    """While an engine's cells are read, messages count the rows that those stand for, which have no numbers."""
    token = _sizes.set(sizes)
    try:
        yield
    finally:
        _sizes.reset(token)


def are_cells() -> bool:
    return _sizes.get() is not None


def quoted_list(values: Collection[object], most: int = 6) -> str:
    """Only those that are shown are quoted, since there may be millions."""
    shown = [quoted(str(value)) for value in islice(values, most)]
    return listed(shown if len(values) <= most else [*shown, f"{len(values) - most:,} more"], most + 1)


def agreeing(values: Sized, one: str, several: str) -> str:
    """The words that agree in number with a list."""
    return one if len(values) == 1 else several


def rows_at(mask: Array, row_numbers: Array | None = None) -> str:
    """'2 rows (3, 5)': how many rows are marked, and the first few by their number among the file's data rows."""
    positions = np.flatnonzero(mask)
    if (sizes := _sizes.get()) is not None:
        return count(int(sizes[positions if row_numbers is None else row_numbers[positions] - 1].sum()), "row")
    first = positions[:5] + 1 if row_numbers is None else row_numbers[positions[:5]]
    shown = ", ".join(str(number) for number in first) + (", …" if len(positions) > 5 else "")
    return f"{count(len(positions), 'row')} (data {'row' if len(positions) == 1 else 'rows'} {shown})"
