"""From the visitor's choices to the data and the evaluation that this run of a page shows."""

import secrets
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import Any

import streamlit as st

from errdash.evaluation import classes, rejection
from errdash.evaluation.conditions import filtered
from errdash.evaluation.model import Model
from errdash.evaluation.settings import Settings, View
from errdash.evaluation.study import Evaluation, Study
from errdash.problems import InputError, Unavailable
from errdash.ui import choices
from errdash.ui.store import STORE, Gone, release_memory


@dataclass(frozen=True)
class Current:
    """Lives for one run only: between runs, a session holds nothing but a handle."""

    study: Study
    evaluation: Evaluation | None
    problems: dict[str, str]  # choices that could not be met, by topic


_current: ContextVar[Current] = ContextVar("current")


def current() -> Current:
    return _current.get()


def evaluation() -> Evaluation:
    found = current().evaluation
    assert found is not None, "the shell shows the Data page until a model is loaded"
    return found


def view() -> View:
    return evaluation().focus


def _visitor() -> str:
    return st.session_state.setdefault("visitor", secrets.token_hex(8))


def study() -> Study:
    handle = choices.get("data")
    if handle is None:
        return Study()
    try:
        return STORE.get(handle, _visitor())
    except Gone as gone:
        choices.reset()
        tell(str(gone), "warning")
        return Study()


def save(edited: Study) -> bool:
    """Where the store is full, the visitor is told and keeps what they had."""
    if not edited.sources:
        forget()
        return True
    try:
        choices.update(data=STORE.put(edited, _visitor(), choices.get("data")))
    except InputError as full:
        tell(str(full))
        return False
    return True


def forget() -> None:
    STORE.forget(choices.get("data") or "")
    choices.reset()
    st.session_state["release"] = True


def release_if_due() -> None:
    """Once the run that forgot the data has ended, nothing refers to them any more."""
    if st.session_state.pop("release", False):
        release_memory()


def tell(message: str, level: str = "error") -> None:
    """Leave a message for the top of the page, which survives a rerun or a page switch."""
    st.session_state.setdefault("messages", []).append((message, level))


def begin() -> Current:
    loaded, problems = study(), dict[str, str]()
    found = Current(loaded, _evaluate(loaded, problems) if loaded.models else None, problems)
    _current.set(found)
    return found


def _evaluate(loaded: Study, problems: dict[str, str]) -> Evaluation:
    """Unlike the command line, the dashboard falls back where a model cannot meet a choice, and says so."""
    models, where = loaded.models, choices.where()
    chosen = next((model for model in models if model.name == choices.get("model")), models[0])
    try:
        filtered(chosen, where)
    except Unavailable as gap:
        tell(f"{gap} The filter is now off.", "warning")
        choices.update(where=None)
        where = ()
    focus = _view(filtered(chosen, where), choices.get("positive"), choices.get("variant"), problems)
    views = []
    for model in models:
        with suppress(Unavailable):
            variant = focus.chosen.key if focus.chosen else None
            views.append(focus if model is chosen else _view(filtered(model, where), focus.label, variant, {}))
    return Evaluation(loaded, where, views, focus)


def _view(model: Model, positive: str | None, variant: str | None, problems: dict[str, str]) -> View:
    known = [one.key for one in model.variants]
    settings = Settings(
        positive if positive in model.predictions.classes else None, variant if variant in known else None
    )
    with suppress(InputError, ValueError):
        settings = replace(settings, bins=int(choices.get("bins") or settings.bins))
    view = View.of(model, settings)
    for topic, keys, attempt in (
        ("classification", choices.CLASS_KEYS, classes.decision),
        ("rejection", choices.REJECT_KEYS, rejection.triage),
    ):
        given: dict[str, Any] = {key: value for key in keys if (value := choices.number(key)) is not None}
        if "best_f1" in given:
            given["best_f1"] = True
        try:
            if given:
                wanted = replace(view, settings=replace(view.settings, **given))
                attempt(wanted)
                view = wanted
        except InputError as problem:
            problems[topic] = str(problem)
    return view
