"""One visitor's session: who they are, the data that they have open, its evaluation, and messages for them."""

import re
import secrets
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, TypeVar

import streamlit as st

from errdash.engines import progress
from errdash.evaluation.evaluation import Evaluation
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.options import Options
from errdash.problems import InputError
from errdash.study import related_files
from errdash.study.study import Source, Study
from errdash.ui import choices, url_options
from errdash.ui.middleware import COOKIE
from errdash.ui.store import STORE, Gone, release_memory
from errdash.wording import count, quoted

POLL_SECONDS = 0.5

T = TypeVar("T")


@dataclass(frozen=True)
class Current:
    """Lives for one run only: between runs, a session holds nothing but a handle."""

    study: Study
    evaluation: Evaluation | None
    question: url_options.WeightQuestion | None = None  # which holds the evaluation back


_current: ContextVar[Current] = ContextVar("current")


def current() -> Current:
    return _current.get()


def evaluation() -> Evaluation:
    evaluated = current().evaluation
    assert evaluated is not None, "the shell shows the Data page until a model is loaded"
    return evaluated


def model() -> ModelEvaluation:
    return evaluation().focus


def is_filtered() -> bool:
    """Return whether the policy in force was chosen under a filter."""
    return current().evaluation is not None and bool(model().policy.scope)


def begin() -> Current:
    try:
        _current.set(Current(open_study(), _evaluate({})))
    except url_options.WeightQuestion as question:
        _current.set(Current(open_study(), None, question))
    return current()


def evaluate(**changed: str | None) -> Evaluation | None:
    """Under the visitor's choices, with these changes. A choice that cannot hold is dropped, with a word."""
    try:
        return _evaluate(changed)
    except url_options.WeightQuestion:
        return None


def _evaluate(changed: dict[str, str | None]) -> Evaluation | None:
    study = open_study()
    if not study.models:
        return None
    chosen = {key: text for key, text in (choices.as_dict() | changed).items() if text is not None}
    evaluated, ignored = _run_with_progress(lambda: url_options.evaluate(study, chosen))
    for reason in dict.fromkeys(ignored.values()):
        tell(reason, "warning")
    choices.update(list(ignored))
    if "where" in ignored:  # a part of the filter may still hold
        choices.update(where=url_options.write_option("where", evaluated.options.where))
    for name in url_options.BY_HAND:  # one that a link gives without its score is for the score in view
        if choices.get(name):
            choices.update([name], **{url_options.name_hand_parameter(name, evaluated.focus): choices.get(name)})
    return evaluated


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
        if not wait([future], POLL_SECONDS).done:
            place = st.progress(**bar)
            while not wait([future], POLL_SECONDS).done:
                place.progress(**bar)
            place.empty()
    return future.result()


def visitor() -> str:
    return st.session_state.setdefault("visitor", secrets.token_hex(8))


def browser() -> str:
    """Return the secret that proves which files this browser uploaded. It is in a cookie, and never in a link."""
    sent = str(st.context.cookies.get(COOKIE))
    return st.session_state.setdefault("browser", sent if re.fullmatch("[0-9a-f]{32}", sent) else secrets.token_hex(16))


def open_study() -> Study:
    handle = choices.get("data")
    if handle is None:
        return Study()
    try:
        study = STORE.get(handle, visitor())
    except Gone as gone:
        choices.reset()
        tell(str(gone), "warning")
        return Study()
    _tell_of_losses(handle, study)
    return study


def _model_names(study: Study) -> list[str]:
    try:
        asked = Options(run=choices.get("run"), run_pattern=choices.get("run_pattern"))
        return list(related_files.group_runs(study, related_files.choose_run_pattern(study, asked)))
    except InputError:  # the evaluation drops that pattern, with a word
        return [model.name for model in study.models]


def _tell_of_losses(handle: str, study: Study) -> None:
    """Nobody is shown another model without a word."""
    names, wanted, news = _model_names(study), choices.get("model"), []
    lost = STORE.files_lost(handle)
    if lost and st.session_state.get("losses") != (handle, lost):
        st.session_state["losses"] = handle, lost
        news.append(f"Someone deleted {count(lost, 'file')} behind this link with “Forget this data”.")
    if wanted is not None and wanted not in names:
        news.append(f"The model {quoted(wanted)} is not in this data.")
    if news and wanted not in names:
        choices.update(model=next(iter(names), None))
    if news and names:
        news.append(f"The pages show {quoted(choices.get('model') or '')}.")
    if news:
        tell(" ".join(news), "warning")


def find_version_before_removal() -> str | None:
    """The version to go back to, if this browser made the open one by removing a file."""
    return STORE.before_removal(choices.get("data") or "", browser())


def undo_removal() -> None:
    earlier, shown = find_version_before_removal(), next(iter(open_study().models), None)
    if earlier is None:
        tell("The removed file is no longer on the server. Load it again.")
        return
    shown = next((model for model in open_study().models if model.name == choices.get("model")), shown)
    choices.update(data=earlier)
    if shown is not None:  # the file that returns may come first, or take the name
        names = [model.name for model in STORE.get(earlier, visitor()).models if model.cache is shown.cache]
        choices.update(model=next(iter(names), None))


def own_file_names() -> list[str]:
    """Return the names of the files that `forget` would delete."""
    uploads = STORE.owned_uploads(choices.get("data") or "", browser())
    return sorted(name for name, _ in {(upload.path or upload.name, upload.checksum) for upload in uploads})


def forget() -> None:
    """Delete this browser's files. Those of others stay on the screen."""
    handle = choices.get("data") or ""
    STORE.forget(handle, browser())
    st.session_state["release"] = True
    try:
        STORE.get(handle, visitor())
    except Gone:
        choices.reset()
    else:
        st.session_state["losses"] = handle, STORE.files_lost(handle)
        choices.update(model=None)


def release_if_due() -> None:
    """Once the run that forgot the data has ended, nothing refers to them any more."""
    if st.session_state.pop("release", False):
        release_memory()


def tell(message: str, level: str = "error") -> None:
    """Leave a message for the top of the page, which survives a rerun or a page switch."""
    st.session_state.setdefault("messages", []).append((message, level))


def source_key(source: Source) -> str:
    """Keys the controls, which so start afresh with each reading.

    A callback that held the source itself would keep it in memory after it was forgotten.
    """
    return f"{id(source)}-{source.upload.checksum[:8]}"


def find_source(source_id: str) -> Source | None:
    """None once the data have expired, or a second click finds the file read again already."""
    return next((source for source in open_study().sources if source_key(source) == source_id), None)
