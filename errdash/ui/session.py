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
from errdash.policy.reference_rows import watch_searches
from errdash.problems import InputError
from errdash.projects.database import NoProject
from errdash.projects.project import Project
from errdash.study import related_files
from errdash.study.study import Source, Study
from errdash.ui import choices, url_options, versions
from errdash.ui.access import Access, find_access
from errdash.ui.middleware import COOKIE, EDIT, EDIT_COOKIE, parse_edit_tokens
from errdash.ui.open_data import OpenData
from errdash.ui.store import STORE, Gone, release_memory
from errdash.wording import count, listed, quoted

POLL_SECONDS = 0.5

T = TypeVar("T")


@dataclass(frozen=True)
class Current:
    """Lives for one run only: between runs, a session holds nothing but a handle."""

    study: Study
    evaluation: Evaluation | None
    question: url_options.WeightQuestion | None = None  # which holds the evaluation back
    access: Access | None = None  # to the open project
    project_name: str = ""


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
    name = _take_up_project()
    study, evaluated, question = open_study(), None, None
    try:
        evaluated = _evaluate(study, {})
    except url_options.WeightQuestion as asked:
        question = asked
    _current.set(Current(study, evaluated, question, open_access(), name))
    return current()


def _take_up_project() -> str:
    """Lay the visitor's choices over the open project's as they are now, and return its name."""
    if (access := open_access()) is None:
        return ""
    try:
        choices.lay_over(access.to_read().choices)
        return access.to_read().name
    except InputError:  # reading its versions fails too, and says why
        return ""


def evaluate(**changed: str | None) -> Evaluation | None:
    """Under the visitor's choices, with these changes. A choice that cannot hold is dropped, with a word."""
    try:
        return _evaluate(open_study(), changed)
    except url_options.WeightQuestion:
        return None


def list_chosen(study: Study, changed: dict[str, str | None]) -> dict[str, str]:
    """Return the visitor's choices with these changes, as `url_options.evaluate` takes them."""
    chosen = {key: text for key, text in (choices.as_dict() | changed).items() if text is not None}
    return chosen | versions.name_models(study, chosen.get("model"), chosen.get("baseline"))


def _evaluate(study: Study, changed: dict[str, str | None]) -> Evaluation | None:
    if not study.models:
        return None
    chosen = list_chosen(study, changed)
    evaluated, ignored = _run_with_progress(lambda: url_options.evaluate(study, chosen))
    for reason in dict.fromkeys(ignored.values()):
        tell(reason, "warning")
    choices.adjust(list(ignored))
    if "where" in ignored:  # a part of the filter may still hold
        choices.adjust(where=url_options.write_option("where", evaluated.options.where))
    for name in url_options.BY_HAND:  # one that a link gives without its score is for the score in view
        if choices.get(name):
            choices.adjust([name], **{url_options.name_hand_parameter(name, evaluated.focus): choices.get(name)})
    return evaluated


def _run_with_progress(work: Callable[[], T]) -> T:
    """Return what `work` gives, with a bar while it is slow. Only the page's own thread may draw, so it polls."""
    bar: dict[str, Any] = {"value": 0.0, "text": "Computing…"}

    def note_pass(label: str, share: float) -> None:
        # The label has the file's name, and is left out since the text is read as Markdown.
        bar.update(value=share, text=f"Counting all rows… {share:.0%}" if label else "Computing…")

    def note_search(share: float) -> None:
        text = f"Finding each row's nearest neighbours… {share:.0%}"
        bar.update(value=share, text=text if share < 1 else "Computing…")

    def watched_work() -> T:
        with progress.watched(note_pass), watch_searches(note_search):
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


def open_access() -> Access | None:
    """Return the visitor's hold on the open project. It is worked out anew each time, and so before every write."""
    token = choices.get(choices.PROJECT)
    if token is None:
        return None
    edit_tokens = parse_edit_tokens(f"{st.session_state.get(EDIT)}.{st.context.cookies.get(EDIT_COOKIE)}")
    try:
        return find_access(token, browser(), edit_tokens)
    except InputError as problem:
        choices.reset()
        tell(problem.message, "warning" if isinstance(problem, NoProject) else "error")
        return None


def change_project(change: Callable[[Project], None]) -> None:
    """Make a change to the open project, or say why it was not made."""
    if (access := open_access()) is None:
        return
    try:
        change(access.to_change())
    except InputError as problem:
        tell(f"That was not saved. {problem.message}" if access.may_edit else problem.message)


def open_data() -> OpenData:
    access, view_handle = open_access(), st.session_state.setdefault("view_handle", secrets.token_urlsafe(16))
    model, baseline = choices.get("model"), choices.get("baseline")
    return OpenData(choices.get("data"), visitor(), browser(), access, view_handle, model, baseline)


def get_handle() -> str:
    """Return the store's handle for the models in view."""
    return st.session_state["view_handle"] if choices.get(choices.PROJECT) else choices.get("data") or ""


def open_study() -> Study:
    data = open_data()
    if data.handle is None and data.access is None:
        return Study()
    try:
        study = data.read() if data.access is None else _run_with_progress(data.read)
    except Gone as gone:
        tell(str(gone), "warning")
        if data.access is None:
            choices.reset()
        choices.update(data=None)  # beside a project, only the new data are gone
        return open_study()
    except InputError as problem:
        tell(problem.message)
        return data.list_versions()
    if study.history is None:
        _tell_of_losses(data.handle or "", study)
        return study
    for key in ("model", "baseline"):
        if (wanted := choices.get(key)) is not None and versions.name_model(study, wanted) is None:
            choices.update([key])
            tell(f"The {key} {quoted(wanted)} is not among the versions, so the usual one is shown.", "warning")
            return open_study()
    _tell_of_versions(study)
    return study


def _tell_of_versions(study: Study) -> None:
    """Nobody is shown another version without a word."""
    names = [version.name for version in study.history.versions] if study.history else []
    project, known = st.session_state.get("known_versions", (None, names))
    st.session_state["known_versions"] = choices.get(choices.PROJECT), names
    if project is None or project != choices.get(choices.PROJECT) or not names:
        return
    if added := [quoted(name) for name in names if name not in known]:
        shown = "" if choices.get("model") else f" The pages now show {quoted(names[-1])}."
        tell(f"New in this project: {listed(added, 4)}.{shown}", "info")
    if removed := [quoted(name) for name in known if name not in names]:
        tell(f"Removed from this project: {listed(removed, 4)}.", "info")


def read_run_options() -> Options:
    return Options(run=choices.get("run"), run_pattern=choices.get("run_pattern"))


def _model_names(study: Study) -> list[str]:
    try:
        return list(related_files.group_runs(study, related_files.choose_run_pattern(study, read_run_options())))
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
    release_soon()
    try:
        STORE.get(handle, visitor())
    except Gone:
        if choices.get(choices.PROJECT) is None:
            choices.reset()
        choices.update(data=None)
    else:
        st.session_state["losses"] = handle, STORE.files_lost(handle)
        choices.update(model=None)


def release_soon() -> None:
    st.session_state["release"] = True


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
