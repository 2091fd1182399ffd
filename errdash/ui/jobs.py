"""Long work runs on the server beside the page, so that neither a click nor a refresh stops it or starts it again."""

import logging
import secrets
import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field

import streamlit as st

from errdash.problems import InputError
from errdash.study.study import Source, Study
from errdash.ui import choices, navigation, session
from errdash.ui.open_data import OpenData

BATCHES_KEPT = 10_000


@dataclass(frozen=True)
class Outcome:
    """How a job ends. Without a study, the data stay as they are."""

    study: Study | None = None
    choices: Mapping[str, object] = field(default_factory=dict)
    errors: Sequence[str] = ()
    notes: Sequence[str] = ()


Progress = Callable[[float], None]
# Given the visitor's latest study. It runs outside any session, so it cannot read or set choices itself.
Edit = Callable[[Study], Outcome]


@dataclass
class _Job:
    label: str
    started: float = field(default_factory=time.monotonic)
    future: Future[None] = field(default_factory=Future)
    share: float = 0.0


@dataclass
class _Batch:
    """One visitor's overlapping jobs. Each edits what the one before left. It holds handles, never data."""

    data: OpenData
    jobs: list[_Job] = field(default_factory=list)
    chosen: dict[str, object] = field(default_factory=dict)
    errors: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    next_page: str | None = None
    lock: threading.Lock = field(default_factory=threading.Lock)

    def run(self, work: Callable[[], Edit], then_open: str | None = None) -> None:
        try:
            self._apply(work(), then_open)
        except InputError as problem:
            self.errors.append(problem.message)
        except MemoryError:
            self.errors.append("The server ran out of memory. Nothing loaded was lost; try a smaller file.")
        except Exception:
            logging.getLogger(__name__).exception("A job failed")
            self.errors.append("This failed through a fault in errdash, which the server's log describes.")

    def _apply(self, edit: Edit, then_open: str | None) -> None:
        with self.lock:
            before = self.data.read()
            outcome = edit(before)
            self.errors += outcome.errors
            self.notes += outcome.notes
            if outcome.study is not None:
                self.data = self.data.save(before, outcome.study)
                self.chosen["data"] = self.data.handle
            self.chosen |= outcome.choices
            has_question = outcome.study is not None and any(source.question for source in outcome.study.sources)
            if then_open == navigation.NEW_DATA or not has_question:
                self.next_page = then_open


# Two at a time for the whole server, which bounds the memory that parsing and training can take at once.
_WORKERS = ThreadPoolExecutor(2, "errdash-job")
# Finished ones stay, since the session that a refresh left behind may be the first to see the end.
_BATCHES: OrderedDict[str, _Batch] = OrderedDict()


def _own() -> _Batch | None:
    return _BATCHES.get(st.session_state.get("job", ""))


def _open() -> _Batch:
    if (batch := _own()) is None:
        session.open_study()  # drops a handle that has expired
        token = st.session_state["job"] = secrets.token_urlsafe(16)
        batch = _BATCHES[token] = _Batch(session.open_data())
        if len(_BATCHES) > BATCHES_KEPT:
            _BATCHES.popitem(last=False)
    return batch


def start(label: str, work: Callable[[Progress], Edit], then_open: str | None = None) -> None:
    """`work` does the slow part, and gives the edit that ends the job. `label` is our own text."""
    batch, job = _open(), _Job(label)
    job.future = _WORKERS.submit(batch.run, lambda: work(lambda share: setattr(job, "share", share)), then_open)
    batch.jobs.append(job)


def apply(edit: Edit) -> None:
    """Make a quick edit now, in such a way that a job under way builds on it."""
    _open().run(lambda: edit)


def is_busy() -> bool:
    return (batch := _own()) is not None and bool(batch.jobs)


def resume() -> None:
    """On arrival, take up the jobs that the URL names. Their result is a later version, so only their browser may."""
    token = st.query_params.get(choices.JOB)
    if token is None:
        return
    if token in _BATCHES and _BATCHES[token].data.browser == session.browser():
        st.session_state["job"] = token
    else:
        session.tell("The work that was under way is not here for this browser. Load the file again.", "warning")


def announce() -> None:
    if is_busy():
        choices.publish(st.session_state["job"])


def finish() -> str | None:
    """Wait for this visitor's jobs, showing their progress, and take their results. Gives the page to open next."""
    place, batch = st.empty(), _own()
    if batch is None:
        return None
    for job in batch.jobs:
        while not wait([job.future], timeout=0.25).done:
            waiting = "" if job.future.running() else ", waiting for other visitors' work"
            place.progress(job.share, f"{job.label}… {time.monotonic() - job.started:.0f} s{waiting}")
    place.empty()
    choices.update((), **batch.chosen)
    for error in batch.errors:
        session.tell(error)
    for note in batch.notes:
        session.tell(note, "info")
    del st.session_state["job"]
    return batch.next_page


def reread(
    source_id: str, read: Callable[[Source], Source], used_up: Source | None = None, strict: bool = True
) -> None:
    """Read a loaded file in another way. A reading that worked is never given up for one that fails."""
    if (old := session.find_source(source_id)) is None:
        return

    def work(_: Progress) -> Edit:
        new = read(old)
        if strict and new.question and not old.question:
            raise InputError(f"{new.question} The file is still read as before.")
        spent = used_up if used_up and used_up.question and not new.question else None
        return lambda study: Outcome((study.replace_source(spent) if spent else study).replace_source(old, new))

    start("Reading", work, then_open="overview" if old.question else None)
