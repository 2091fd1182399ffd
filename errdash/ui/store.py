"""The one store of loaded data: in memory only, bounded in bytes, and reached by unguessable handles."""

import ctypes
import gc
import os
import secrets
import sys
import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace

import pandas as pd
import pyarrow as pa

from errdash.evaluation.memo import size_of
from errdash.evaluation.study import Source, Study
from errdash.problems import InputError
from errdash.reading import Upload

MB = 1 << 20
ENDINGS_KEPT = 10_000
ENTRY_BYTES = 4096


class Gone(InputError):
    """A link whose data are no longer here. The message says what happened to them."""


@dataclass
class _Entry:
    study: Study
    used_at: float
    family: str  # shared by a study and its edited versions
    visitors: set[str] = field(default_factory=set)  # the sessions that have it open, as far as is known
    pinned: bool = False


class Store:
    """A stored study never changes: an edit is stored under a new handle, so it disturbs nobody with the old link."""

    def __init__(self, capacity: int, idle_seconds: float, clock: Callable[[], float] = time.monotonic) -> None:
        self.capacity, self.idle_seconds = capacity, idle_seconds
        self.welcome: str | None = None  # what a visitor without a link sees
        self._clock = clock
        self._entries: dict[str, _Entry] = {}
        self._endings: OrderedDict[str, str] = OrderedDict()
        self._sizes: dict[Source, int] = {}
        self._lock = threading.RLock()

    @property
    def used(self) -> int:
        with self._lock:
            return self._size(entry.study for entry in self._entries.values())

    def put(self, study: Study, visitor: str = "", replaces: str | None = None, pinned: bool = False) -> str:
        """Store a study, or refuse it. Room is made only from earlier versions that nobody has open."""
        with self._lock:
            self.expire()
            handle, before = secrets.token_urlsafe(16), self._entries.get(replaces or "")
            keep = [
                entry.study
                for entry in self._entries.values()
                if entry.pinned or entry.visitors - ({visitor} if entry is before else set())
            ]
            needed = self._size([*keep, study])
            if needed > self.capacity and not pinned:
                self._sizes = {source: size for source, size in self._sizes.items() if self._holds(source)}
                raise self._full(needed - self._size(keep), self._size(keep))
            if before is not None:
                before.visitors.discard(visitor)
            self._entries[handle] = _Entry(study, self._clock(), before.family if before else handle, {visitor}, pinned)
            if self.used > self.capacity:
                unopened = [key for key, entry in self._entries.items() if not entry.visitors and not entry.pinned]
                self._end(unopened, "were replaced by an edited version, and then dropped to make room")
            return handle

    def require_room(self, size: int) -> None:
        """Refuse a file that cannot fit, before the memory to parse it is spent."""
        with self._lock:
            self.expire()
            taken = self._size(entry.study for entry in self._entries.values() if entry.visitors or entry.pinned)
            if size // 2 + taken > self.capacity:  # parsed, a text file may shrink by half
                raise self._full(size, taken)

    def get(self, handle: str, visitor: str = "") -> Study:
        with self._lock:
            self.expire()
            entry = self._entries.get(handle)
            if entry is None:
                ending = self._endings.get(handle, "are not on this server, which keeps nothing across a restart")
                raise Gone(f"The data behind this link {ending}. Load the file again to go on.")
            entry.used_at = self._clock()
            entry.visitors.add(visitor)
            return entry.study

    def forget(self, handle: str) -> None:
        """Free these files wherever they are held, and the earlier versions that nobody has open."""
        with self._lock:
            if (own := self._entries.get(handle)) is None:
                return
            uploads, emptied = _uploads([own.study]), []
            for key, entry in self._entries.items():
                if entry.family == own.family:
                    others = [source for source in entry.study.sources if uploads.isdisjoint(source.uploads)]
                    entry.study = entry.study.with_sources(*others)
                    emptied += [key] if not others or not entry.visitors else []
            self._end(emptied, "were deleted with “Forget this data”")

    def expire(self) -> bool:
        with self._lock:
            oldest = self._clock() - self.idle_seconds
            idle = [key for key, entry in self._entries.items() if entry.used_at < oldest and not entry.pinned]
            self._end(idle, f"expired after {self.idle_seconds / 60:g} minutes without use")
            return bool(idle)

    def _end(self, handles: list[str], ending: str) -> None:
        for handle in handles:
            del self._entries[handle]
            self._endings[handle] = ending
            self.welcome = None if handle == self.welcome else self.welcome
        while len(self._endings) > ENDINGS_KEPT:
            self._endings.popitem(last=False)
        for source in [source for source in self._sizes if handles and not self._holds(source)]:
            del self._sizes[source]
            for model in source.models:
                model.memo.clear()  # a closed session may hold on to the model for a while yet

    def _holds(self, source: Source) -> bool:
        return any(source in entry.study.sources for entry in self._entries.values())

    def _size(self, studies: Iterable[Study]) -> int:
        """What the studies share is counted once. Each model counts with the full budget for its results."""
        studies = list(studies)
        sources = {source for study in studies for source in study.sources}
        for source in sources - self._sizes.keys():
            self._sizes[source] = sum(_model_bytes(source))
        learned = {one for study in studies for _, one in study.learned}
        held = sum(self._sizes[source] for source in sources) + sum(one.chances.nbytes for one in learned)
        return held + sum(upload.nbytes for upload in _uploads(studies)) + ENTRY_BYTES * len(studies)

    def _full(self, needed: int, taken: int) -> InputError:
        return InputError(
            f"The server has no room for this: it needs about {needed / MB:,.0f} MB, and "
            f"{max(self.capacity - taken, 0) / MB:,.0f} of {self.capacity / MB:,.0f} MB are free. Nothing loaded was "
            "lost. Forget data that you no longer need, try again later, or have ERRDASH_MEMORY_MB raised."
        )


def _uploads(studies: Iterable[Study]) -> set[Upload]:
    return {upload for study in studies for source in study.sources for upload in source.uploads}


def _model_bytes(source: Source) -> Iterable[int]:
    for model in source.models:
        rows = model.predictions
        shares_table = rows.row_numbers is None and source.truth_file is None
        yield model.memo.budget + size_of(replace(rows, table=pd.DataFrame()) if shares_table else rows)


def release_memory() -> None:
    """Hand freed memory back to the system, which the allocators are slow to do by themselves."""
    gc.collect()
    pa.default_memory_pool().release_unused()
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


def _setting(name: str, default: float) -> float:
    try:
        value = float(os.environ.get(name, default))
    except ValueError:
        value = 0
    if not 0 < value < float("inf"):
        raise InputError(f"{name} must be a number above 0, not {os.environ[name]!r}.")
    return value


STORE = Store(int(_setting("ERRDASH_MEMORY_MB", 4096) * MB), _setting("ERRDASH_IDLE_MINUTES", 240) * 60)
