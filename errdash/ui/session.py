"""From the visitor's choices to the data and the evaluation that this run of a page shows."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, TypeVar

import streamlit as st

from errdash.engines import progress
from errdash.evaluation.evaluation import Evaluation
from errdash.evaluation.study import Study
from errdash.evaluation.view import View
from errdash.ui import asking, choices, versions

POLL_SECONDS = 0.5

T = TypeVar("T")


@dataclass(frozen=True)
class Current:
    """Lives for one run only: between runs, a session holds nothing but a handle."""

    study: Study
    evaluation: Evaluation | None


_current: ContextVar[Current] = ContextVar("current")


def current() -> Current:
    return _current.get()


def evaluation() -> Evaluation:
    found = current().evaluation
    assert found is not None, "the shell shows the Data page until a model is loaded"
    return found


def view() -> View:
    return evaluation().focus


def begin() -> Current:
    found = Current(versions.study(), evaluate())
    _current.set(found)
    return found


def evaluate(**changed: str | None) -> Evaluation | None:
    """Under the visitor's choices, with these changes. A choice that cannot hold is dropped, with a word."""
    study = versions.study()
    if not study.models:
        return None
    chosen = {key: text for key, text in (choices.everything() | changed).items() if text is not None}
    found, ignored = _run_with_progress(lambda: asking.evaluate(study, chosen))
    for reason in dict.fromkeys(ignored.values()):
        versions.tell(reason, "warning")
    choices.update(list(ignored))
    for name in asking.BY_HAND:  # one that a link gives without its score is for the score in view
        if choices.get(name):
            choices.update([name], **{asking.key_for(name, found.focus): choices.get(name)})
    return found


def _run_with_progress(work: Callable[[], T]) -> T:
    """Return what `work` gives, with a bar while it is slow. Only the page's own thread may draw, so it polls."""
    bar: dict[str, Any] = {"value": 0.0, "text": "Computing…"}

    def note_pass(label: str, share: float) -> None:
        # The label has the file's name, and is left out since the text is read as Markdown.
        bar.update(value=share, text=f"Counting all rows… {share:.0%}" if label else "Computing…")

    def watched_work() -> T:
        with progress.watched(note_pass):
            return work()

    with ThreadPoolExecutor(1) as worker:
        future = worker.submit(watched_work)
        place = st.empty()
        while not wait([future], POLL_SECONDS).done:
            place.progress(**bar)
    place.empty()
    return future.result()
