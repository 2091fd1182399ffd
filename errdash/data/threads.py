"""Independent steps on long arrays, side by side. numpy and Arrow let several threads work at once."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import TypeVar

T = TypeVar("T")

ROWS_FOR_THREADS = 200_000
MOST_THREADS = 3  # each holds temporaries of its own


def run_together(steps: Iterable[Callable[[], T]]) -> list[T]:
    """Return the steps' results in order, or raise what the earliest of them raised. They see the caller's context."""
    pool = ThreadPoolExecutor(min(os.cpu_count() or 1, MOST_THREADS))
    try:
        futures = [pool.submit(copy_context().run, step) for step in steps]
        return [future.result() for future in futures]
    finally:
        pool.shutdown(cancel_futures=True)
