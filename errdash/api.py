"""`errdash.evaluate`: files or DataFrames and options in, results out."""

import os
from collections.abc import Sequence
from dataclasses import fields
from typing import Any, TypeAlias

import pandas as pd

from errdash import reading
from errdash.evaluation import classes, learning, notes, recalibration, rejection
from errdash.evaluation.conditions import Condition
from errdash.evaluation.settings import CLASS_RULES, REJECT_RULES, Settings, View
from errdash.evaluation.study import Evaluation, Source, Study, joined_with_truth
from errdash.problems import InputError, Unavailable
from errdash.reading import Roles, Upload
from errdash.report import data
from errdash.report.options import COLUMN_LISTS, ROLE_OPTIONS
from errdash.wording import listed, quoted

Table: TypeAlias = str | os.PathLike[str] | pd.DataFrame

SETTING_OPTIONS = tuple(field.name for field in fields(Settings))
OPTIONS = (*ROLE_OPTIONS, "truth_file", *SETTING_OPTIONS, "model", "where", "learn", "recalibrate")


class Result:
    """Each result is computed when it is first asked for, and once."""

    def __init__(self, evaluation: Evaluation, recalibrate: bool) -> None:
        self._evaluation = evaluation
        self._recalibrate = recalibrate

    def to_dict(self) -> dict[str, Any]:
        """What `errdash report --json` prints."""
        return data.as_dict(self._evaluation, self._recalibrate)

    def notes(self) -> list[str]:
        """Rows left out, values clipped, guesses made and other cautions, each with its model's name."""
        views = self._evaluation.views
        return [f"{view.model.name}: {note}" for view in views for note in notes.all_notes(view)]

    def to_text(self) -> str:
        """What `errdash report` prints."""
        from errdash.report import text  # brings in Plotly, which JSON can do without

        return text.summary(self._evaluation, self._recalibrate)

    def to_html(self, *, title: str | None = None, note: str = "", sections: Sequence[str] | None = None) -> str:
        """The stakeholder report, as one self-contained page."""
        from errdash.report import page

        return page.render(self._evaluation, title, note, sections, self._recalibrate)

    def recalibrated(self) -> pd.DataFrame:
        """The model's rows with their recalibrated confidences."""
        return recalibration.recalibrated_rows(self._evaluation.focus.model)


def evaluate(source: Table | Sequence[Table], **options: Any) -> Result:
    """Evaluate a prediction file, a DataFrame, or a list of them.

    Options are named as the flags of `errdash report` are, with underscores: `positive="fraud"`, `max_error=0.02`,
    `score=["a", "b"]`. Every problem with the input raises `errdash.InputError`.
    """
    options = {name: value for name, value in options.items() if value is not None}
    if unknown := [quoted(name) for name in options if name not in OPTIONS]:
        raise InputError(f"There is no option {listed(unknown)}. Choose from {', '.join(OPTIONS)}.")
    if "positive" in options:
        options["positive"] = str(options["positive"])
    settings = Settings(**{name: options[name] for name in SETTING_OPTIONS if name in options})
    where = tuple(Condition.parse(text) for text in _as_list(options.get("where", ())))
    study = load(source, options)
    for question in (one.question for one in study.sources if one.question):
        raise InputError(question)
    for name, wanted in _feature_sets(options.get("learn")).items():
        for model in study.models:
            columns = _columns(wanted, list(model.predictions.table.columns))
            study = study.with_learned(model, learning.learn(model, name, columns))
    evaluation = Evaluation.of(study, settings, where, options.get("model"))
    for view in evaluation.views:
        _check_requests(view)
    return Result(evaluation, bool(options.get("recalibrate")))


def load(source: Table | Sequence[Table], options: dict[str, Any]) -> Study:
    """Read the files. One whose columns are not understood keeps its question."""
    tables = source if isinstance(source, list | tuple) else [source]
    if not tables:
        raise InputError("There is nothing to evaluate. Give at least one file or DataFrame.")
    truth_file = _upload(options["truth_file"], "truth") if "truth_file" in options else None
    sources = []
    for place, table in enumerate(tables, start=1):
        upload = _upload(table, "model" if len(tables) == 1 else f"model {place}")
        sources.append(Source.read(upload, _roles(options, upload), truth_file, options.get("positive")))
    return Study(tuple(joined_with_truth(sources, options.get("positive"))))


def _check_requests(view: View) -> None:
    """A threshold that was asked for and cannot be had is an error, where other gaps are only undefined values."""
    try:
        if view.settings.has(*CLASS_RULES):
            classes.decision(view)
        if view.settings.has(*REJECT_RULES):
            rejection.triage(view)
    except Unavailable as gap:
        raise Unavailable(f"{view.model.name}: {gap}") from None


def _upload(table: Any, name: str) -> Upload:
    if isinstance(table, pd.DataFrame | pd.Series):
        return reading.load_frame(pd.DataFrame(table), name)
    if isinstance(table, str | os.PathLike):
        return reading.load_path(table)
    raise InputError(f"Cannot read a {type(table).__name__}. Give a path or a pandas DataFrame.")


def _roles(options: dict[str, Any], upload: Upload) -> Roles:
    known = upload.columns(str(options["sheet"]) if "sheet" in options else None)
    given: dict[str, Any] = {}
    for option, role in ROLE_OPTIONS.items():
        if option in options:
            value = options[option]
            given[role] = _columns(value, known) if role in COLUMN_LISTS else value if role == "exact" else str(value)
    return Roles(**given)


def _as_list(value: Any) -> list[Any]:
    return [value] if isinstance(value, str | int) else list(value)


def _columns(wanted: Any, known: Sequence[str]) -> tuple[str, ...]:
    """Names from a list or from "a,b", where a comma may also be part of a name."""
    texts = map(str, _as_list(wanted))
    return tuple(
        name for text in texts for name in ([text] if text in known else map(str.strip, text.split(","))) if name
    )


def _feature_sets(learn: Any) -> dict[str, Any]:
    if learn is None:
        return {}
    return {str(name): columns for name, columns in learn.items()} if isinstance(learn, dict) else {"learned": learn}
