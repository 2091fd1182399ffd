"""How much the reader accepts. Each limit is checked before the memory is spent, where the format allows."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from errdash.problems import InputError

MAX_BYTES = 2**30
MAX_UNPACKED_BYTES = 2 * 2**30
MAX_JSON_BYTES = 2**28  # as Python objects, JSON takes about ten times its size
MAX_R_TEXTS = 5_000_000  # as Python objects, they take about as much as the largest JSON
MAX_ROWS = 50_000_000
MAX_COLUMNS = 30_000
MAX_CELLS = 500_000_000
MAX_SHEET_CELLS = 50_000_000
MAX_CLASSES = 25_000
MAX_MODELS = 50
MAX_JSON_DEPTH = 32

_BY_ENGINE = "To evaluate any number of rows, name a Parquet or CSV file on the command line: errdash FILE."
_SHRINK = "Keep only the columns you need, evaluate a sample, or group equal rows and add a count column."
_BUDGET: ContextVar[Callable[[int, str], None]] = ContextVar("budget", default=lambda size, remedy: None)


class NoRoom(InputError):
    """A refusal for lack of memory, which says nothing against the data."""


@contextmanager
def budget(grant: Callable[[int, str], None]) -> Iterator[None]:
    """Within it, every claim goes to `grant`, which may raise."""
    token = _BUDGET.set(grant)
    try:
        yield
    finally:
        _BUDGET.reset(token)


def claim(size: int, remedy: str = "Keep only the columns you need") -> None:
    """Announce the bytes that the next step of reading will add. benchmarks/memory.py checks the estimates."""
    _BUDGET.get()(size, remedy)


def check_bytes(size: int, limit: int, what: str = "The file") -> None:
    if size > limit:
        raise InputError(f"{what} is larger than the limit of {limit / 2**20:,.0f} MB. {_SHRINK} {_BY_ENGINE}")


def check_unpacked(size: int) -> None:
    check_bytes(size, MAX_UNPACKED_BYTES, "Unpacked, the file")


def check_shape(rows: int, columns: int, values: int = 0) -> None:
    if rows > MAX_ROWS:
        raise InputError(f"The table has more than the limit of {MAX_ROWS:,} rows in memory. {_BY_ENGINE}")
    if columns > MAX_COLUMNS:
        raise InputError(f"The table has more than the limit of {MAX_COLUMNS:,} columns. {_SHRINK}")
    if (values or rows * columns) > MAX_CELLS:
        raise InputError(f"The table has more than the limit of {MAX_CELLS:,} values. {_SHRINK}")
