"""The cache of results. A key is always the function and its frozen arguments; nobody writes one by hand."""

import functools
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import fields, is_dataclass
from typing import Any, Concatenate, ParamSpec, Protocol, TypeVar

import numpy as np
import pandas as pd

P = ParamSpec("P")
T = TypeVar("T")

ENTRY_OVERHEAD = 500


class Keyed:
    """A large value that stands in a cache key as its own small `key`."""

    key: Hashable


def freeze(value: Any) -> Any:
    """Return what stands for an argument in a key. It holds no rows, so a key keeps no data alive."""
    if isinstance(value, Keyed):
        return value.key
    if isinstance(value, tuple):
        return tuple(map(freeze, value))
    if is_dataclass(value):
        parts = (freeze(getattr(value, part.name)) for part in fields(value) if part.compare)
        return type(value), *parts
    return value


class Key:
    """A function with its frozen arguments."""

    def __init__(self, function: Callable[..., Any], args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> None:
        self._parts = function, freeze(args), freeze(tuple(kwargs.items()))
        self._hash = hash(self._parts)  # once, since a dataset's key is part of many others

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Key) and self._parts == other._parts


def _owner_id(value: Any) -> int:
    """Identify the memory behind a value, which a slice shares with its array."""
    return id(value.base if isinstance(value, np.ndarray) and value.base is not None else value)


def _list_part_ids(value: Any) -> Iterator[int]:
    yield _owner_id(value)
    if is_dataclass(value):
        for part in fields(value):
            yield from _list_part_ids(getattr(value, part.name))


def size_of(value: Any, *, apart_from: Any = None) -> int:
    """Return about the bytes that a value holds, less the fields that it shares with a dataclass."""
    return _measure(value, set(_list_part_ids(apart_from)))


def _measure(value: Any, shared: set[int]) -> int:
    if _owner_id(value) in shared:
        return 0
    if isinstance(value, pd.DataFrame):
        return int(value.memory_usage(deep=True).sum())
    if isinstance(value, str | bytes):
        return 50 + len(value)
    if hasattr(value, "nbytes"):
        return int(value.nbytes)
    if isinstance(value, Mapping):
        value = list(value.values())
    elif is_dataclass(value):
        value = [getattr(value, part.name) for part in fields(value)]
    return sum(_measure(part, shared) for part in value) if isinstance(value, tuple | list) else 32


class Cache:
    """Thread-safe and bounded in bytes. Past the budget, the least recently used results go.

    A second caller waits for the first instead of computing the same result again.
    """

    def __init__(self, budget: int) -> None:
        self.budget = budget
        self.used = 0
        self._results: OrderedDict[Hashable, tuple[Any, int]] = OrderedDict()
        self._computing: set[Hashable] = set()
        self._changed = threading.Condition()

    def get(self, key: Hashable, compute: Callable[[], T], measure: Callable[[T], int] = size_of) -> T:
        with self._changed:
            self._changed.wait_for(lambda: key not in self._computing)
            if key in self._results:
                self._results.move_to_end(key)
                return self._results[key][0]
            self._computing.add(key)
        try:
            result = compute()
            self._keep(key, result, measure(result) + ENTRY_OVERHEAD)
            return result
        finally:
            with self._changed:
                self._computing.discard(key)
                self._changed.notify_all()

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process gets an empty one."""
        return Cache, (self.budget,)

    def clear(self) -> None:
        with self._changed:
            self._results.clear()
            self.used = 0

    def _keep(self, key: Hashable, result: Any, size: int) -> None:
        with self._changed:
            self._results[key] = (result, size)
            self.used += size
            while self.used > self.budget and len(self._results) > 1:
                self.used -= self._results.popitem(last=False)[1][1]


class HasCache(Protocol):
    @property
    def cache(self) -> Cache: ...


Owner = TypeVar("Owner", bound=HasCache)


def cached(compute: Callable[Concatenate[Owner, P], T]) -> Callable[Concatenate[Owner, P], T]:
    """Keep a function's result in the cache of its first argument.

    Arguments are datasets, small hashable values, or tuples and dataclasses of those.
    """

    @functools.wraps(compute)
    def look_up(owner: Owner, /, *args: P.args, **kwargs: P.kwargs) -> T:
        key = Key(compute, (owner, *args), kwargs)
        return owner.cache.get(key, lambda: compute(owner, *args, **kwargs))

    return look_up
