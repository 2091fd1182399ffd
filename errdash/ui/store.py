"""The one store of loaded data: in memory, bounded in bytes, and reached by unguessable handles."""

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
from dataclasses import dataclass, field, replace
from pathlib import Path

import pyarrow as pa

from errdash.data.cache import Cache
from errdash.problems import InputError
from errdash.projects import memory
from errdash.schema.assignment import Roles
from errdash.study.study import Source, Study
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
    family: str | Path  # shared by a study and its edited versions; for a project's versions in view, its folder
    parent: str | None  # the version that was edited to make this one
    maker: str  # the browser that made the edit
    owners: dict[Upload, str]  # the browser that uploaded each file
    visitors: set[str] = field(default_factory=set)  # the sessions that have it open, as far as is known
    pinned: bool = False
    files_lost: int = 0  # to someone else's "Forget this data"
    is_view: bool = False  # of a project. It can be read again, so no visitor holds it in memory


class Store:
    """A stored study never changes: an edit is stored under a new handle, so it disturbs nobody with the old link.

    A handle opens its own version and no other. Only the browser that made a version can step back from it, and only
    the browser that uploaded a file can delete it.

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
            family = before.family if before else handle
            owners = _find_owners(study, before.owners if before else {}, browser)
            self._entries[handle] = _Entry(study, self._clock(), family, replaces, browser, owners, {visitor}, pinned)
            self._make_room(handle)
            return handle

    def hold_view(self, handle: str, study: Study, folder: Path) -> None:
        """Count a project's versions in view, in place of those under this handle, or refuse them."""
        with self._lock:
            self.expire()
            in_use = [entry.study for entry in self._entries.values() if entry.pinned or entry.visitors]
            needed, taken = _room_for([*in_use, study]), _room_for(in_use)
            if needed > self.capacity:
                need = f"these versions need about {(needed - taken) / MB:,.0f} MB"
                raise self._full(need, self.capacity - taken, "Pick smaller versions")
            owners = dict.fromkeys(study.uploads, "")
            self._entries[handle] = _Entry(study, self._clock(), folder, None, "", owners, is_view=True)
            self._make_room(handle)
            self._clear_results_for(study)

    def end_views(self, folder: Path) -> None:
        """Hold nothing of this project. Whoever has it open reads what is left of it at their next click."""
        with self._lock:
            handles = [key for key, entry in self._entries.items() if entry.family == folder]
            self._end(handles, "were part of a project, which has a link of its own")

    def _make_room(self, spared: str) -> None:
        if _room_for([entry.study for entry in self._entries.values()]) > self.capacity:
            unopened = [key for key, entry in self._entries.items() if not entry.visitors and not entry.pinned]
            ending = "were replaced by an edited version, and then dropped to make room"
            self._end([key for key in unopened if key != spared], ending)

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
                ending = self._endings.get(handle, "are not on this server, which keeps only projects across a restart")
                raise Gone(f"The data behind this link {ending}. Load the file again to go on.")
            entry.used_at = self._clock()
            if not entry.is_view:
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

    def get_owners(self, handle: str) -> dict[Upload, str]:
        entry = self._entries.get(handle)
        return dict(entry.owners) if entry else {}

    def before_removal(self, handle: str, browser: str) -> str | None:
        """Return the version from which this browser removed a file to make this one, if it is still here."""
        with self._lock:
            entry = self._entries.get(handle)
            if entry is None or entry.maker != browser:
                return None
            parent = self._entries.get(entry.parent or "")
            return entry.parent if parent and parent.study.file_count > entry.study.file_count else None

    def owned_uploads(self, handle: str, browser: str) -> set[Upload]:
        """Return the files that this browser uploaded to any version of the handle's data."""
        with self._lock:
            versions = self._versions_of(handle).values()
            return {upload for entry in versions for upload, owner in entry.owners.items() if owner == browser}

    def forget(self, handle: str, browser: str = "", ending: str = "were deleted with “Forget this data”") -> None:
        """Delete `owned_uploads` from every version. Other browsers' files stay where they are."""
        with self._lock:
            deleted = self.owned_uploads(handle, browser)
            memos = _memos([entry.study for entry in self._versions_of(handle).values()])
            emptied = []
            for key, entry in self._versions_of(handle).items():
                lost = deleted & entry.owners.keys()
                if lost:
                    entry.study = _delete_uploads(entry.study, lost)
                    entry.owners = {upload: entry.owners[upload] for upload in entry.study.uploads}
                    entry.files_lost += len(lost)
                if not entry.owners and (lost or entry.maker == browser):
                    emptied.append(key)
            self._end(emptied, ending)
            self._clear_unused(memos)

    def _versions_of(self, handle: str) -> dict[str, _Entry]:
        opened = self._entries.get(handle)
        return {key: entry for key, entry in self._entries.items() if opened and entry.family == opened.family}

    def expire(self) -> bool:
        with self._lock:
            oldest = self._clock() - self.idle_seconds
            idle = [key for key, entry in self._entries.items() if entry.used_at < oldest and not entry.pinned]
            self._end(idle, f"expired after {self.idle_seconds / 60:g} minutes without use")
            return bool(idle)

    def _end(self, handles: list[str], ending: str) -> None:
        ended = [self._entries.pop(handle) for handle in handles]
        self._clear_unused(_memos([entry.study for entry in ended]))
        for family in {entry.family for entry in ended} - {entry.family for entry in self._entries.values()}:
            if isinstance(family, Path):
                memory.release(family)
        self._endings.update(dict.fromkeys(handles, ending))
        while len(self._endings) > ENDINGS_KEPT:
            self._endings.popitem(last=False)
        if self.welcome in handles:
            self.welcome = None

    def _clear_unused(self, memos: set[Cache]) -> None:
        """A closed session may hold on to a model for a while yet."""
        for memo in memos and memos - _memos([entry.study for entry in self._entries.values()]):
            memo.clear()

    def _full(self, need: str, free: int, remedy: str = "Keep only the columns you need") -> InputError:
        return limits.NoRoom(
            f"The server has no room for this: {need}, and {max(free, 0) / MB:,.0f} of {self.capacity / MB:,.0f} MB "
            f"are free. Nothing loaded was lost. {remedy}. Or forget data that you no longer need, try again later, "
            "or have ERRDASH_MEMORY_MB raised."
        )


def _find_owners(study: Study, earlier: dict[Upload, str], browser: str) -> dict[Upload, str]:
    """Return each file's owner. A file that is only read again, in another way, keeps its owner."""
    uploads = study.uploads
    by_checksum = {upload.checksum: owner for upload, owner in earlier.items() if upload not in uploads}
    return {upload: earlier.get(upload, by_checksum.get(upload.checksum, browser)) for upload in uploads}


def _delete_uploads(study: Study, deleted: set[Upload]) -> Study:
    """Return the study without these files. A file that was joined to one of them stays, and asks for another."""
    rest = study.without(deleted)
    question = "The file that this one was joined to was deleted. Add it again."
    widowed = (upload for source in study.sources for upload in source.uploads if upload not in deleted | rest.uploads)
    waiting = (Source(upload, None, Roles(), Roles(), question=question) for upload in dict.fromkeys(widowed))
    return replace(rest, sources=(*rest.sources, *waiting))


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
