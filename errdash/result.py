"""`errdash.Result`: the metrics, tables, figures, reports and rule of one evaluation."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from errdash.analyses.calibration.compute import export_all_recalibrations
from errdash.analyses.failures.typed_where import parse_selection
from errdash.analyses.gates import compute as gates
from errdash.analyses.gates.terms import GATE_METRICS
from errdash.analyses.labels.sample import tabulate_sample
from errdash.analyses.labels.suspects import tabulate_suspects
from errdash.evaluation import notes
from errdash.evaluation.evaluation import Evaluation
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.evaluation.row_table import tabulate_rows
from errdash.evaluation.selection import match_selection
from errdash.metrics.estimate import Estimate
from errdash.metrics.strata import DEFAULT_SIZE
from errdash.options import Options
from errdash.problems import InputError
from errdash.report import data
from errdash.wording import listed, printable, quoted

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

    from errdash.report.dashboard import Dashboard
    from errdash.report.screen import Screen
    from errdash.rule_api import Rule


class Metrics(Mapping[str, Estimate]):
    """One model's metrics by the names that gates use. Each is computed when it is first asked for."""

    def __init__(self, model: ModelEvaluation) -> None:
        self._model = model

    def __getitem__(self, name: str) -> Estimate:
        if name not in GATE_METRICS:
            raise KeyError(f"There is no metric {name!r}. Choose from {', '.join(GATE_METRICS)}.")
        return gates.observe_metric(self._model, GATE_METRICS[name])[0]

    def __contains__(self, name: object) -> bool:
        return name in GATE_METRICS

    def __iter__(self) -> Iterator[str]:
        return iter(GATE_METRICS)

    def __len__(self) -> int:
        return len(GATE_METRICS)

    def __repr__(self) -> str:
        return f"<errdash metrics of {self._model.name!r}: {', '.join(self)}>"


class Result:
    """What `errdash.evaluate` returns. Each part is computed when it is first asked for, and once.

    Every part judges the same policy on the same rows. In a notebook, a result shows its key sentences and figures.

    Examples
    --------
    >>> import errdash
    >>> result = errdash.evaluate(truth=[0, 0, 1, 1], score=[0.1, 0.6, 0.4, 0.9], threshold=0.3)
    >>> result.metrics["recall"].value
    1.0
    >>> result.to_dict()["models"][0]["positive"]["fp"]
    1
    >>> result.table("per-class").shape[0]  # two averages and two classes
    4
    >>> result.rule()
    <errdash.Rule: flag when P(1) ≥ 0.3>
    """

    def __init__(self, evaluation: Evaluation, changes: Sequence[str] = (), *, full: bool = False) -> None:
        self._evaluation = evaluation
        self._changes = changes  # what the call did to a project
        self._full = full
        self._dashboard: Dashboard | None = None

    def __repr__(self) -> str:
        models = "; ".join(f"{model.name!r}, {model.test_rows.row_count:,} rows" for model in self._evaluation.models)
        return printable(f"<errdash.Result: {models}>")

    def _repr_html_(self) -> str:
        from errdash.report import page

        return page.render_card(self._evaluation, self.failures(), self.notes())

    @property
    def metrics(self) -> Metrics:
        """The metrics of the model that `model=` names, or else of the first, just as a gate would judge them.

        Each has a `.value` and, where it has a 95% interval, a `.low` and a `.high`. One that these data cannot
        give has a value of None and a `.reason`. Of a model with seeds or folds, it is the mean over those.

        Examples
        --------
        >>> import errdash
        >>> recall = errdash.evaluate(truth=[0, 1, 1, 1], pred=[0, 1, 1, 0]).metrics["recall"]
        >>> round(recall.value, 2), round(recall.low, 2), round(recall.high, 2)
        (0.67, 0.21, 0.94)
        """
        return Metrics(self._evaluation.focus)

    def to_dict(self) -> dict[str, Any]:
        """Return all results as plain data, as `errdash report --json` prints them. See docs/interface.md."""
        return data.as_dict(self._evaluation)

    def notes(self) -> list[str]:
        """Return the rows left out, values clipped, guesses made and other cautions, each with its model's name."""
        of_models = [
            f"{model.name}: {note}" for model in self._evaluation.models for note in notes.list_all_notes(model)
        ]
        left_out = [f"{name}: {gap} It is left out." for name, gap in self._evaluation.left_out.items()]
        return [*self._changes, *of_models, *left_out]

    def to_text(self, *, full: bool | None = None) -> str:
        """Return the summary that `errdash report` prints, with the verdict first.

        Parameters
        ----------
        full
            Whether to give every figure, as `--full` does. By default, what `evaluate` was told.
        """
        if not (self._full if full is None else full):
            return self.fit_screen().text
        from errdash.report import text

        return text.write_summary(self._evaluation)

    def fit_screen(self, told: Sequence[str] = (), *, has_body: bool = True) -> "Screen":
        """Return the summary and its notes, leaving room for the lines in `told`. Only the command uses this."""
        from errdash.report import short

        return short.summarize(self._evaluation, self._changes, told, has_body=has_body)

    def to_markdown(self) -> str:
        """Return a short summary for a pull request, as `errdash report --markdown` prints it."""
        from errdash.report import text

        return text.write_markdown(self._evaluation)

    @property
    def passed(self) -> bool:
        """Whether every gate of `require` and `fail_if_worse` is met. True without gates."""
        return all(outcome.passed for outcome in gates.judge_gates(self._evaluation))

    def failures(self) -> list[str]:
        """Return a sentence for each gate that a model fails, with the value and its interval.

        Examples
        --------
        >>> import errdash
        >>> result = errdash.evaluate(truth=[0, 1, 1, 1], pred=[0, 1, 1, 0], require="recall >= 0.9")
        >>> result.passed, len(result.failures())
        (False, 1)
        """
        if self.passed:
            return []
        from errdash.analyses.gates.present import describe_gate_outcome

        return [
            describe_gate_outcome(self._evaluation, outcome)
            for outcome in gates.judge_gates(self._evaluation)
            if not outcome.passed
        ]

    def to_html(self, *, title: str | None = None, note: str = "", sections: Sequence[str] | None = None) -> str:
        """Return the stakeholder report, as one page that needs no network.

        Parameters
        ----------
        title, note
            The heading, and a text to show under it.
        sections
            The analyses after the summary, such as ["classification", "calibration"]. By default, one for each page.
        """
        from errdash.report import page

        given = Options(title=title, note=note or None, sections=sections).given("title", "note", "sections")
        return page.render(replace(self._evaluation, options=replace(self._evaluation.options, **given)))

    def figure(self, name: str, *, model: str | None = None) -> "Figure":
        """Return a Plotly figure, drawn for print.

        Parameters
        ----------
        name
            One of `figures()`, such as "roc", "pr", "confusion", "reliability" or "arc".
        model
            The model to draw. By default, all are overlaid; in a project, the two that are compared.
        """
        from errdash.report import parts

        return parts.figure(self._evaluation, name, model)

    def table(self, name: str, *, model: str | None = None) -> pd.DataFrame:
        """Return a DataFrame of unrounded values with their 95% intervals.

        Parameters
        ----------
        name
            One of `tables()`, such as "variants", "per-class", "weak-spots" or "models". "mistakes" has only the
            most confident ones; `rows` has all.
        model
            The model that it is about. By default, the one that `evaluate` was asked about.
        """
        from errdash.report import parts

        return parts.table(self._evaluation, name, model)

    def rows(self, where: str | Sequence[str] | None = None, model: str | None = None) -> pd.DataFrame:
        """Return every row that is reported on, with what the policy made of it.

        Parameters
        ----------
        where
            A condition such as "age > 60", a list of them that must all hold, or the `where` of a weak spot in
            `to_dict()`. Besides the file's columns it can name errdash's own, such as "@outcome = wrong",
            "@truth = cat", "@confidence > 0.9" or "@change = broken". See docs/interface.md.
        model
            The model whose rows they are. By default, the one that `evaluate` was asked about.

        Returns
        -------
        DataFrame
            `row` (from 1, as in the dashboard), `truth`, `prediction`, `outcome` ("right" or "wrong"), `decision`
            ("accept", "pass", "flag" or "review"), a column for each scoring variant, and the file's other columns.
            Inside a band, the prediction, outcome and variants are missing. It is empty where no row meets `where`.

        Raises
        ------
        InputError
            For a model, a column or a label that there is not.

        Warns
        -----
        UserWarning
            Where an engine counted the table, so that these are the rows of its sample.

        Examples
        --------
        >>> import errdash
        >>> result = errdash.evaluate(truth=[0, 0, 1, 1], score=[0.1, 0.8, 0.4, 0.9])
        >>> result.rows("@outcome = wrong")[["row", "truth", "prediction", "confidence"]]
           row truth prediction  confidence
        0    2     0          1         0.8
        1    3     1          0         0.6
        >>> len(result.rows(["@outcome = wrong", "@confidence > 0.7"]))
        1
        """
        evaluation = self._evaluation.about(self._find_model(model))
        selection = parse_selection(evaluation, where)
        index = np.flatnonzero(match_selection(evaluation, selection))
        if (sample := evaluation.focus.sample) is not None:
            sampled = f"{sample.test_rows.row_count:,} of {evaluation.focus.test_rows.row_count:,}"
            warnings.warn(f"An engine counted this table, so these rows are from a sample: {sampled}.", stacklevel=2)
        return tabulate_rows(evaluation.focus.single_rows, index)

    def suspects(self, *, model: str | None = None) -> pd.DataFrame:
        """Return the rows whose label is probably wrong, likeliest first, down to the point to stop at.

        Correcting only these flatters the model, since it chose them. For its true accuracy, see `sample_to_check`.

        Parameters
        ----------
        model
            The model that suggests the labels. By default, the one that `evaluate` was asked about.

        Returns
        -------
        DataFrame
            `row` (from 1, as in the dashboard), any `id`, the `label` and the `suggested_label`. Add a column
            `checked_label`, and `evaluate` takes it as `checked`.

        Raises
        ------
        InputError
            For a model that there is not, or a table of counts.

        Examples
        --------
        >>> import errdash
        >>> result = errdash.evaluate(truth=[0] * 20 + [1] * 20, score=[0.001] * 19 + [0.999] * 21)
        >>> result.suspects()["row"].tolist()
        [20]
        """
        return tabulate_suspects(self._evaluation.about(self._find_model(model)))

    def sample_to_check(self, size: int | None = None, *, seed: int = 0) -> pd.DataFrame:
        """Draw rows whose labels to check, so that the true accuracy can be estimated without bias.

        Fill in `checked_label` from the top, with "cannot tell" where need be, and pass the table to `evaluate` as
        `checked`. You may stop early. The estimate is then `label_check.estimated` in `to_dict()`.

        Parameters
        ----------
        size
            How many rows to draw. By default `to_check`, or else 300. They add to any earlier sample.
        seed
            The same seed draws the same rows.

        Returns
        -------
        DataFrame
            `row`, any id, texts and media, an empty `checked_label`, and how each row was drawn: `draw`, `stratum` and
            `row_key`, which must stay as they are. Nothing in it shows the model's answer or the given label. Rows
            that were checked or drawn before are there too, with their verdicts.

        Raises
        ------
        InputError
            For a size or seed that is no whole number, a table of counts, or where no row is left to draw.

        Examples
        --------
        >>> import errdash, pandas as pd
        >>> table = pd.DataFrame({"y_true": [0, 0, 1, 1, 1] * 20, "y_pred": [0, 1, 1, 1, 1] * 20})
        >>> sample = errdash.evaluate(table).sample_to_check(40)
        >>> sample["checked_label"] = table["y_true"].to_numpy()[sample["row"] - 1]  # every label proves right
        >>> checked = errdash.evaluate(table, checked=sample).to_dict()["models"][0]["label_check"]
        >>> checked["estimated"]["accuracy"]["value"]
        0.8
        """
        wanted = self._evaluation.options.to_check or DEFAULT_SIZE
        return tabulate_sample(self._evaluation, wanted if size is None else size, seed)

    def _find_model(self, name: str | None) -> ModelEvaluation:
        models = {model.name: model for model in self._evaluation.models}
        if name is not None and name not in models:
            raise InputError(f"There is no model {quoted(name)}. Choose from {listed(list(models), 20)}.")
        return self._evaluation.focus if name is None else models[name]

    def figures(self, *, model: str | None = None) -> list[str]:
        """Return the names that `figure` takes for these data and options, and for this `model`."""
        from errdash.report import parts

        return parts.figure_names(self._evaluation, model)

    def tables(self, *, model: str | None = None) -> list[str]:
        """Return the names that `table` takes for these data and options, and for this `model`."""
        from errdash.report import parts

        return parts.table_names(self._evaluation, model)

    def show(self, *, port: int | None = None, browser: bool = True) -> "Dashboard":
        """Open the dashboard on these data and options, and return once it listens. It ends when Python does.

        Parameters
        ----------
        port
            On 127.0.0.1. By default 8501, or the next free one.
        browser
            Whether to open it in a browser. Either way, the returned object has its `.url`, and `.stop()`.
        """
        import webbrowser

        from errdash.report.dashboard import Dashboard

        if self._dashboard is None or not self._dashboard.is_running:
            self._dashboard = Dashboard(self._evaluation, port)
        if browser:
            webbrowser.open(self._dashboard.url)
        return self._dashboard

    def rule(self) -> "Rule":
        """Return the policy in force, to save or apply. Without any threshold, a tenth of the rows go to review.

        Conditions on @ columns in `where` are no part of it: the rule and its figures are those without them.
        """
        from errdash.applying.rule import SavedRule
        from errdash.rule_api import Rule  # slow to import

        return Rule(SavedRule.of(self._evaluation.without_selection), self._evaluation.study.uploads)

    def recalibrated(self) -> pd.DataFrame:
        """Return the model's rows with their recalibrated probabilities, in columns named after their methods."""
        return export_all_recalibrations(self._evaluation.focus)
