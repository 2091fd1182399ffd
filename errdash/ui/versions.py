"""The version of the data that this visitor has open, and what they must be told about it."""

import re
import secrets

import streamlit as st

from errdash.problems import InputError
from errdash.study import related_files
from errdash.study.study import Study
from errdash.ui import choices
from errdash.ui.store import STORE, Gone, release_memory
from errdash.wording import count, quoted

COOKIE = "errdash_browser"


def visitor() -> str:
    return st.session_state.setdefault("visitor", secrets.token_hex(8))


def browser() -> str:
    """Outlasts a refresh, since frame.js keeps it in a cookie. It gives access to nothing."""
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
        return list(related_files.group_runs(found, choices.get("run_pattern")))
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
    """The version to go back to, if this one came from removing a file."""
    return STORE.before_removal(choices.get("data") or "")


def undo_removal() -> None:
    earlier, shown = before_removal(), next(iter(study().models), None)
    if earlier is None:
        tell("The removed file is no longer on the server. Load it again.")
        return
    shown = next((model for model in study().models if model.name == choices.get("model")), shown)
    choices.update(data=earlier)
    if shown is not None:  # the file that returns may come first, or take the name
        names = [model.name for model in STORE.get(earlier, visitor()).models if model.cache is shown.cache]
        choices.update(model=next(iter(names), None))


def forget() -> None:
    STORE.forget(choices.get("data") or "", browser())
    choices.reset()
    st.session_state["release"] = True


def release_if_due() -> None:
    """Once the run that forgot the data has ended, nothing refers to them any more."""
    if st.session_state.pop("release", False):
        release_memory()


def tell(message: str, level: str = "error") -> None:
    """Leave a message for the top of the page, which survives a rerun or a page switch."""
    st.session_state.setdefault("messages", []).append((message, level))
