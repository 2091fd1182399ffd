"""Long work runs beside the page, so that a click meanwhile neither stops it nor starts it again."""

import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass

import streamlit as st

from errdash.evaluation.study import Study
from errdash.problems import InputError
from errdash.ui import session

Progress = Callable[[float], None]
Edit = Callable[[Study], Study]

# Two at a time for the whole server, which bounds the memory that parsing and training can take at once.
_WORKERS = ThreadPoolExecutor(2, "errdash-job")


@dataclass
class _Job:
    label: str
    then_open: str | None
    future: Future[Edit] | None = None
    share: float = 0.0


def start(label: str, work: Callable[[Progress], Edit], then_open: str | None = None) -> None:
    """`work` gives the edit to make to the visitor's study. `label` is our own text."""
    job = _Job(label, then_open)
    job.future = _WORKERS.submit(work, lambda share: setattr(job, "share", share))
    st.session_state.setdefault("jobs", []).append(job)


def busy() -> bool:
    return bool(st.session_state.get("jobs"))


def finish() -> str | None:
    """Wait for this visitor's jobs, showing their progress, and apply them. Gives the page to open next, if any."""
    place, jobs, next_page = st.empty(), st.session_state.get("jobs", []), None
    while jobs:
        job, started = jobs[0], time.monotonic()
        while not wait([job.future], timeout=0.25).done:
            waiting = "" if job.future.running() else ", waiting for other visitors' work"
            place.progress(job.share, f"{job.label}… {time.monotonic() - started:.0f} s{waiting}")
        try:
            edited = job.future.result()(session.study())
            if session.save(edited) and not any(source.question for source in edited.sources):
                next_page = job.then_open
        except InputError as problem:
            session.tell(str(problem))
        except MemoryError:
            session.tell("The server ran out of memory. Nothing loaded was lost; try a smaller file.")
        finally:
            jobs.pop(0)
    place.empty()
    return next_page
