"""Which versions of a history are in view, given the model and the baseline that a visitor picked."""

from dataclasses import replace

from errdash.evaluation.versions import find_place
from errdash.study.history import History, Version
from errdash.study.study import Study


def find_version(history: History, model: str | None) -> Version | None:
    """Return the version of this name, or the one that has a model of this name among several."""
    place = find_place(history, model or "")
    return None if place < 0 else history.versions[place]


def choose_in_view(history: History, model: str | None, baseline: str | None) -> list[Version]:
    """Return two versions, oldest first: by default the newest, and the one before the model's."""
    versions = history.versions
    if len(versions) <= 2:
        return list(versions)
    focus, other = find_version(history, model) or versions[-1], find_version(history, baseline)
    if other is None or other is focus:
        place = versions.index(focus)
        other = versions[place - 1 if place else 1]
    return [version for version in versions if version in (focus, other)]


def bring_into_view(study: Study, model: str | None, baseline: str | None) -> Study:
    """Return the study with these versions as its sources. No other is read."""
    if study.history is None:
        return study
    return replace(study, sources=tuple(version.read() for version in choose_in_view(study.history, model, baseline)))


def name_model(study: Study, picked: str | None) -> str | None:
    """Return the model that a choice stands for, or None. A version of several models stands for its first."""
    names = [model.name for model in study.models]
    if study.history is None or picked in names:
        return picked
    version = find_version(study.history, picked)
    if version is None or version.name != picked:
        return None
    return next((name for name in names if find_version(study.history, name) is version), None)


def name_models(study: Study, model: str | None, baseline: str | None) -> dict[str, str]:
    """Return the choices `model` and `baseline` as the evaluation needs them."""
    named = {"model": name_model(study, model), "baseline": name_model(study, baseline)}
    return {key: name for key, name in named.items() if name is not None}


def list_choices(study: Study, in_view: list[str]) -> dict[str, str]:
    """Return the options of a picker of models: those in view, and each other version, the newest first."""
    if study.history is None:
        return {name: name for name in in_view}
    names = []
    for version in reversed(study.history.versions):
        names += [name for name in in_view if find_version(study.history, name) is version] or [version.name]
    return {name: name for name in (*names, *in_view)}
