"""A thread-safe cache of results, bounded in bytes, in which nothing is computed twice at the same time."""

import dataclasses
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Mapping
from typing import Any, TypeVar

import numpy as np
import pandas as pd

T = TypeVar("T")

ENTRY_OVERHEAD = 500


def size_of(value: Any) -> int:
    """About the bytes that a result holds."""
    if isinstance(value, pd.DataFrame):
        return int(value.memory_usage(deep=True).sum())
    if isinstance(value, np.ndarray) or hasattr(value, "nbytes"):
        return int(value.nbytes)
    if isinstance(value, str | bytes):
        return 50 + len(value)
    if isinstance(value, Mapping):
        return sum(map(size_of, value.values()))
    if isinstance(value, tuple | list):
        return sum(map(size_of, value))
    if dataclasses.is_dataclass(value):
        return sum(size_of(getattr(value, field.name)) for field in dataclasses.fields(value))
    return 32


class Memo:
    """Past the budget, the least recently used results go; they can always be computed again."""

    def __init__(self, budget: int) -> None:
        self.budget = budget
        self.used = 0
        self._results: OrderedDict[Hashable, tuple[Any, int]] = OrderedDict()
        self._computing: set[Hashable] = set()
        self._changed = threading.Condition()

    def get(self, key: Hashable, compute: Callable[[], T]) -> T:
        with self._changed:
            self._changed.wait_for(lambda: key not in self._computing)
            if key in self._results:
                self._results.move_to_end(key)
                return self._results[key][0]
            self._computing.add(key)
        try:
            result = compute()
            self._keep(key, result)
            return result
        finally:
            with self._changed:
                self._computing.discard(key)
                self._changed.notify_all()

    def clear(self) -> None:
        with self._changed:
            self._results.clear()
            self.used = 0

    def _keep(self, key: Hashable, result: Any) -> None:
        size = size_of(result) + ENTRY_OVERHEAD
        with self._changed:
            self._results[key] = (result, size)
            self.used += size
            while self.used > self.budget and len(self._results) > 1:
                self.used -= self._results.popitem(last=False)[1][1]
