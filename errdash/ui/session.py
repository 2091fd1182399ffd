"""From the visitor's choices to the data and the evaluation that this run of a page shows."""

from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import Any

from errdash.evaluation import classes, rejection
from errdash.evaluation.conditions import filtered
from errdash.evaluation.model import Model
from errdash.evaluation.settings import Settings, View
from errdash.evaluation.study import Evaluation, Study
from errdash.problems import InputError, Unavailable
from errdash.ui import choices, versions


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


def begin() -> Current:
    loaded, problems = versions.study(), dict[str, str]()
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
        versions.tell(f"{gap} The filter is now off.", "warning")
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
