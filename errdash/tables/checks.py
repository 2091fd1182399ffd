"""The wording that the reader's messages share."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import numpy as np

from errdash.metrics.arrays import Array
from errdash.problems import InputError
from errdash.wording import count

_cell_sizes: ContextVar[Array | None] = ContextVar("sizes", default=None)


@contextmanager
def count_rows_of_cells(sizes: Array) -> Iterator[None]:
    """While an engine's cells are read, messages count the rows that those stand for, which have no numbers."""
    token = _cell_sizes.set(sizes)
    try:
        yield
    finally:
        _cell_sizes.reset(token)


def is_reading_cells() -> bool:
    return _cell_sizes.get() is not None


def name_rows(mask: Array, row_numbers: Array | None = None) -> str:
    """Return how many rows are marked, and the first few by number: '2 rows (data rows 3, 5)'."""
    positions = np.flatnonzero(mask)
    if (sizes := _cell_sizes.get()) is not None:
        return count(int(sizes[positions if row_numbers is None else row_numbers[positions] - 1].sum()), "row")
    first = positions[:5] + 1 if row_numbers is None else row_numbers[positions[:5]]
    shown = ", ".join(str(number) for number in first) + (", …" if len(positions) > 5 else "")
    return f"{count(len(positions), 'row')} (data {'row' if len(positions) == 1 else 'rows'} {shown})"


@contextmanager
def report_parser_errors(kind: str, remedy: str = "Export it as CSV.") -> Iterator[None]:
    """Turn any error into an InputError, for parsers that have no error type of their own."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        cause = " ".join(str(error).split())[:150] or "it ends early"
        raise InputError(f"The {kind} file is cut short or cannot be read ({cause}). {remedy}") from error
