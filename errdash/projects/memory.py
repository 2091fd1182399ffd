"""The versions that have been read. One stays while something uses it, and the latest stay a while longer."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from pathlib import Path
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from errdash.study.study import Source

T = TypeVar("T")
Key = tuple[Path, Hashable]  # a project's folder, and all that the value was made from

RECENT_BYTES = 256 << 20  # for all projects together, with the results that were computed from them

_lock = threading.Lock()
_in_use: WeakValueDictionary[Key, Any] = WeakValueDictionary()
_recent: OrderedDict[Key, Source] = OrderedDict()


def recall(key: Key, make: Callable[[], T]) -> T:
    """Return the value that is in memory under this key, or else a new one."""
    with _lock:
        value = _in_use.get(key)
    if value is None:
        value = make()
    with _lock:
        value = _in_use.setdefault(key, value)  # another thread may have been faster
        if isinstance(value, Source):
            _recent[key] = value
            _recent.move_to_end(key)
            total = sum(map(_measure, _recent.values()))
            while total > RECENT_BYTES:
                total -= _measure(_recent.popitem(last=False)[1])
    return value


def _measure(source: Source) -> int:
    uploads = sum(upload.nbytes for upload in (*source.uploads, *source.attachments))
    return uploads + source.nbytes + sum(model.cache.used for model in source.models)


def release(folder: Path) -> None:
    """Hold nothing of this project any longer."""
    with _lock:
        for key in [key for key in _recent if key[0] == folder]:
            del _recent[key]
