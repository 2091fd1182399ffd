"""The version of the data that this visitor has open, and what they must be told about it."""

import re
import secrets

import streamlit as st

from errdash.evaluation import run_files
from errdash.evaluation.study import Study
from errdash.problems import InputError
from errdash.ui import choices
from errdash.ui.hosts import COOKIE
from errdash.ui.store import STORE, Gone, release_memory
from errdash.wording import count, quoted


def visitor() -> str:
    return st.session_state.setdefault("visitor", secrets.token_hex(8))


def browser() -> str:
    """Return the secret that proves which files this browser uploaded. It is in a cookie, and never in a link."""
    sent = str(st.context.cookies.get(COOKIE))
    return st.session_state.setdefault("browser", sent if re.fullmatch("[0-9a-f]{32}", sent) else secrets.token_hex(16))


def study() -> Study:
    handle = choices.get("data")
    if handle is None:
        return Study()
    try:
        found = STORE.get(handle, visitor())
    except Gone as gone:
        choices.reset()
        tell(str(gone), "warning")
        return Study()
    _tell_of_losses(handle, found)
    return found


def _model_names(found: Study) -> list[str]:
    try:
        return list(run_files.members(found, choices.get("run_pattern")))
    except InputError:  # the evaluation drops that pattern, with a word
        return [model.name for model in found.models]


def _tell_of_losses(handle: str, found: Study) -> None:
    """Nobody is shown another model without a word."""
    names, wanted, news = _model_names(found), choices.get("model"), []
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


def before_removal() -> str | None:
    """The version to go back to, if this browser made the open one by removing a file."""
    return STORE.before_removal(choices.get("data") or "", browser())


def undo_removal() -> None:
    earlier, shown = before_removal(), next(iter(study().models), None)
    if earlier is None:
        tell("The removed file is no longer on the server. Load it again.")
        return
    shown = next((model for model in study().models if model.name == choices.get("model")), shown)
    choices.update(data=earlier)
    if shown is not None:  # the file that returns may come first, or take the name
        names = [model.name for model in STORE.get(earlier, visitor()).models if model.memo is shown.memo]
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
