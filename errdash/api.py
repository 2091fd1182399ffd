"""`errdash.evaluate`: files, DataFrames or arrays and options in, results out."""

import webbrowser
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Unpack

import pandas as pd

from errdash.analyses.calibration.compute import export_all_recalibrations
from errdash.analyses.catalog import find_problems
from errdash.analyses.gates import compute as gates
from errdash.analyses.gates import terms
from errdash.applying.rule import SavedRule
from errdash.evaluation import notes
from errdash.evaluation.evaluation import Evaluation
from errdash.keywords import Keywords
from errdash.options import Options
from errdash.problems import InputError
from errdash.report import data
from errdash.report.dashboard import Dashboard
from errdash.rule_api import Rule
from errdash.study import by_role, loading
from errdash.study.loading import Data
from errdash.wording import printable

if TYPE_CHECKING:
    from plotly.graph_objects import Figure


class Result:
    """Each result is computed when it is first asked for, and once."""

    def __init__(self, evaluation: Evaluation) -> None:
        self._evaluation = evaluation
        self._dashboard: Dashboard | None = None

    def __repr__(self) -> str:
        models = "; ".join(f"{model.name!r}, {model.test_rows.row_count:,} rows" for model in self._evaluation.models)
        return printable(f"<errdash.Result: {models}>")

    def _repr_html_(self) -> str:
        from errdash.report import card

        return card.html(self._evaluation, self.failures(), self.notes())

    def to_dict(self) -> dict[str, Any]:
        """What `errdash report --json` prints."""
        return data.as_dict(self._evaluation)

    def notes(self) -> list[str]:
        """Rows left out, values clipped, guesses made and other cautions, each with its model's name."""
        found = [f"{model.name}: {note}" for model in self._evaluation.models for note in notes.all_notes(model)]
        return found + [f"{name}: {gap} It is left out." for name, gap in self._evaluation.left_out.items()]

    def to_text(self) -> str:
        """What `errdash report` prints."""
        from errdash.report import text  # brings in Plotly, which JSON can do without

        return text.summary(self._evaluation)

    def to_markdown(self) -> str:
        """What `errdash report --markdown` prints: a short summary for a pull request."""
        from errdash.report import markdown

        return markdown.summary(self._evaluation)

    @property
    def passed(self) -> bool:
        """Whether every gate of `require` and `fail_if_worse` is met. True without gates."""
        return all(one.passed for one in gates.judge_gates(self._evaluation))

    def failures(self) -> list[str]:
        """A sentence for each gate that a model fails, with the value and its interval."""
        if self.passed:
            return []
        from errdash.analyses.gates.present import describe_gate_outcome

        return [
            describe_gate_outcome(self._evaluation, one)
            for one in gates.judge_gates(self._evaluation)
            if not one.passed
        ]

    def to_html(self, *, title: str | None = None, note: str = "", sections: Sequence[str] | None = None) -> str:
        """The stakeholder report, as one self-contained page."""
        from errdash.report import page

        given = Options(title=title, note=note or None, sections=sections).given("title", "note", "sections")
        return page.render(replace(self._evaluation, options=replace(self._evaluation.options, **given)))

    def figure(self, name: str, *, model: str | None = None) -> "Figure":
        """A Plotly figure, such as "roc". Several models are overlaid as on the Compare page, unless one is named."""
        from errdash.report import parts

        return parts.figure(self._evaluation, name, model)

    def table(self, name: str, *, model: str | None = None) -> pd.DataFrame:
        """A table, such as "variants", with unrounded values and their 95% intervals."""
        from errdash.report import parts

        return parts.table(self._evaluation, name, model)

    def figures(self, *, model: str | None = None) -> list[str]:
        """The names that `figure` takes for these data and options."""
        from errdash.report import parts

        return parts.figure_names(self._evaluation, model)

    def tables(self, *, model: str | None = None) -> list[str]:
        """The names that `table` takes for these data and options."""
        from errdash.report import parts

        return parts.table_names(self._evaluation, model)

    def show(self, *, port: int | None = None, browser: bool = True) -> Dashboard:
        """Open the dashboard on these data and options, and return once it listens. It ends when Python does."""
        if self._dashboard is None or not self._dashboard.is_running:
            self._dashboard = Dashboard(self._evaluation, port)
        if browser:
            webbrowser.open(self._dashboard.url)
        return self._dashboard

    def rule(self) -> Rule:
        """The thresholds in force, to save or to apply to new rows. Without any, a tenth of the rows go to review."""
        return Rule(SavedRule.of(self._evaluation))

    def recalibrated(self) -> pd.DataFrame:
        """The model's rows with their recalibrated probabilities."""
        return export_all_recalibrations(self._evaluation.focus)


def evaluate(source: Data | Sequence[Data] | Mapping[str, Data] | None = None, **options: Unpack[Keywords]) -> Result:
    """Evaluate a prediction file, a DataFrame, a list of them, or a dict of them by the models' names.

    Without a source, or beside one DataFrame, roles take arrays, lists, Series or tensors: `truth=y, probabilities=p`.
    A dict of arrays is several models: `score={"old": a, "new": b}`.

    Options are named as the flags of `errdash report` are, with underscores: `positive="fraud"`, `max_error=0.02`,
    `score=["a", "b"]`. Every problem with the input raises `errdash.InputError`.
    """
    tables, named = by_role.tabled(source, options)
    asked = Options.of(named)
    terms.parse_gates(asked)  # a mistyped gate is told before a long read
    study = loading.load(tables, asked)
    for one in study.sources:
        if one.question:
            raise InputError(one.question, one.option)
    evaluation = Evaluation.of(study, asked)
    for name, problem in () if asked.keep_going else find_problems(evaluation):
        raise type(problem)(f"{name}: {problem.message}", problem.option)
    gates.list_judged_models(evaluation)  # raises where there is no baseline
    return Result(evaluation)
