"""The one store of loaded data: in memory only, bounded in bytes, and reached by unguessable handles."""

import ctypes
import gc
import os
import secrets
import sys
import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from weakref import WeakSet

import pyarrow as pa

from errdash.data.cache import Cache
from errdash.problems import InputError
from errdash.study.study import Study
from errdash.tables import limits
from errdash.tables.upload import Upload

MB = 1 << 20
ENDINGS_KEPT = 10_000
ENTRY_BYTES = 100_000  # the objects around the arrays


class Gone(InputError):
    """A link whose data are no longer here. The message says what happened to them."""


@dataclass
class _Entry:
    study: Study
    used_at: float
    family: str  # shared by a study and its edited versions
    parent: str | None  # the version that was edited to make this one
    maker: str  # the browser that made the edit
    history: WeakSet[Upload]  # its files and those of its ancestors, which may end before it does
    visitors: set[str] = field(default_factory=set)  # the sessions that have it open, as far as is known
    pinned: bool = False
    files_lost: int = 0  # to someone else's "Forget this data"


class Store:
    """A stored study never changes: an edit is stored under a new handle, so it disturbs nobody with the old link.

    Data are never evicted while someone has them open. Results are, since they can be computed again; so the data
    may fill the store only up to the room that the largest study needs for its results.
    """

    def __init__(self, capacity: int, idle_seconds: float, clock: Callable[[], float] = time.monotonic) -> None:
        self.capacity, self.idle_seconds = capacity, idle_seconds
        self.welcome: str | None = None  # what a visitor without a link sees
        self._clock = clock
        self._entries: dict[str, _Entry] = {}
        self._endings: OrderedDict[str, str] = OrderedDict()
        self._lent = 0  # to the files that are being parsed
        self._lock = threading.RLock()

    @property
    def used(self) -> int:
        with self._lock:
            studies = [entry.study for entry in self._entries.values()]
            return _data_bytes(studies) + sum(memo.used for memo in _memos(studies))

    def put(
        self, study: Study, visitor: str = "", replaces: str | None = None, pinned: bool = False, browser: str = ""
    ) -> str:
        """Store a study, or refuse it. Room is made only from earlier versions that nobody has open."""
        with self._lock:
            self.expire()
            handle, before = secrets.token_urlsafe(16), self._entries.get(replaces or "")
            in_use = [
                entry.study
                for entry in self._entries.values()
                if entry.pinned or entry.visitors - ({visitor} if entry is before else set())
            ]
            needed, taken = _room_for([*in_use, study]), _room_for(in_use)
            if needed > self.capacity and not pinned:
                raise self._full(f"it needs about {(needed - taken) / MB:,.0f} MB", self.capacity - taken)
            if before is not None:
                before.visitors.discard(visitor)
            family, history = (before.family, before.history) if before else (handle, WeakSet[Upload]())
            self._entries[handle] = _Entry(
                study,
                self._clock(),
                family,
                replaces,
                browser or visitor,
                history | _uploads([study]),
                {visitor},
                pinned,
            )
            if _room_for([entry.study for entry in self._entries.values()]) > self.capacity:
                unopened = [key for key, entry in self._entries.items() if not entry.visitors and not entry.pinned]
                self._end(unopened, "were replaced by an edited version, and then dropped to make room")
            return handle

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Parsing within it borrows from the store's room, and is refused before it spends more than is free."""
        claimed = 0

        def grant(size: int, remedy: str) -> None:
            nonlocal claimed
            with self._lock:
                held = [entry.study for entry in self._entries.values() if entry.visitors or entry.pinned]
                free = self.capacity - _data_bytes(held) - (self._lent - claimed)
                if claimed + size > free:
                    raise self._full(f"reading it takes {(claimed + size) / MB:,.0f} MB or more", free, remedy)
                claimed += size
                self._lent += size
                self._clear_results(self.used + self._lent - self.capacity, set())

        self.expire()
        try:
            with limits.budget(grant):
                yield
        finally:
            with self._lock:
                self._lent -= claimed

    def get(self, handle: str, visitor: str = "") -> Study:
        with self._lock:
            self.expire()
            entry = self._entries.get(handle)
            if entry is None:
                ending = self._endings.get(handle, "are not on this server, which keeps nothing across a restart")
                raise Gone(f"The data behind this link {ending}. Load the file again to go on.")
            entry.used_at = self._clock()
            entry.visitors.add(visitor)
            self._clear_results_for(entry.study)
            return entry.study

    def _clear_results_for(self, study: Study) -> None:
        """Drop other studies' results until this one's could all fit."""
        own = _memos([study])
        self._clear_results(self.used + sum(max(memo.budget - memo.used, 0) for memo in own) - self.capacity, own)

    def _clear_results(self, over: int, kept: set[Cache]) -> None:
        """Free `over` bytes of results, the longest unused first."""
        for entry in sorted(self._entries.values(), key=lambda entry: entry.used_at):
            if over <= 0:
                return
            for memo in _memos([entry.study]) - kept:
                over -= memo.used
                memo.clear()

    def files_lost(self, handle: str) -> int:
        entry = self._entries.get(handle)
        return entry.files_lost if entry else 0

    def before_removal(self, handle: str) -> str | None:
        """The version that this one was made from, if it had more files and is still here."""
        with self._lock:
            entry = self._entries.get(handle)
            parent = self._entries.get(entry.parent or "") if entry else None
            return entry.parent if entry and parent and parent.study.file_count > entry.study.file_count else None

    def forget(self, handle: str, browser: str = "") -> None:
        """Free the files of this version, of its ancestors and of this browser's other edits, wherever they are held.

        A file that someone else added on top stays in the version that they have open.
        """
        with self._lock:
            if (own := self._entries.get(handle)) is None:
                return
            family = {key: entry for key, entry in self._entries.items() if entry.family == own.family}
            mine = [entry for entry in family.values() if entry is own or (browser and entry.maker == browser)]
            uploads, emptied = {upload for entry in mine for upload in entry.history}, []
            for key, entry in family.items():
                rest = entry.study.without(uploads)
                if rest.file_count and entry.visitors:
                    entry.files_lost += entry.study.file_count - rest.file_count
                    entry.study = rest
                else:
                    emptied.append(key)
            self._end(emptied, "were deleted with “Forget this data”")

    def expire(self) -> bool:
        with self._lock:
            oldest = self._clock() - self.idle_seconds
            idle = [key for key, entry in self._entries.items() if entry.used_at < oldest and not entry.pinned]
            self._end(idle, f"expired after {self.idle_seconds / 60:g} minutes without use")
            return bool(idle)

    def _end(self, handles: list[str], ending: str) -> None:
        ended = _memos([self._entries.pop(handle).study for handle in handles])
        for memo in ended and ended - _memos([entry.study for entry in self._entries.values()]):
            memo.clear()  # a closed session may hold on to the model for a while yet
        self._endings.update(dict.fromkeys(handles, ending))
        while len(self._endings) > ENDINGS_KEPT:
            self._endings.popitem(last=False)
        if self.welcome in handles:
            self.welcome = None

    def _full(self, need: str, free: int, remedy: str = "Keep only the columns you need") -> InputError:
        return limits.NoRoom(
            f"The server has no room for this: {need}, and {max(free, 0) / MB:,.0f} of {self.capacity / MB:,.0f} MB "
            f"are free. Nothing loaded was lost. {remedy}. Or forget data that you no longer need, try again later, "
            "or have ERRDASH_MEMORY_MB raised."
        )


def _uploads(studies: Iterable[Study]) -> set[Upload]:
    return {upload for study in studies for upload in study.uploads}


def _memos(studies: list[Study]) -> set[Cache]:
    of_models = {model.cache for study in studies for source in study.sources for model in source.models}
    return of_models | {study.new_data.cache for study in studies}


def _data_bytes(studies: list[Study]) -> int:
    """What the studies share is counted once."""
    sources = {source for study in studies for source in study.sources}
    held = sum(source.nbytes for source in sources)
    return held + sum(upload.nbytes for upload in _uploads(studies)) + ENTRY_BYTES * len(studies)


def _room_for(studies: list[Study]) -> int:
    return _data_bytes(studies) + max((sum(memo.budget for memo in _memos([one])) for one in studies), default=0)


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
