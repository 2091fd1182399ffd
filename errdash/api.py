"""`errdash.evaluate`: files, DataFrames or arrays and options in, results out."""

import os
from collections.abc import Mapping, Sequence
from typing import Literal, Unpack

from errdash.analyses.catalog import find_problems
from errdash.analyses.comparison.one_truth import require_one_truth
from errdash.analyses.gates import compute as gates
from errdash.analyses.gates import terms
from errdash.evaluation.evaluation import Evaluation
from errdash.keywords import Keywords
from errdash.options import Options
from errdash.problems import InputError
from errdash.result import Result
from errdash.study import by_role, loading
from errdash.study.loading import Data
from errdash.study.study import Study


def evaluate(
    source: Data | Sequence[Data] | Mapping[str, Data] | None = None,
    *,
    project: str | os.PathLike[str] | None = None,
    versions: str | Sequence[str] | None = None,
    project_policy: Literal["use", "ignore", "save"] = "use",
    full: bool = False,
    **options: Unpack[Keywords],
) -> Result:
    """Judge one or more classifiers by their predictions.

    Parameters
    ----------
    source
        A path, a DataFrame, or a table of Polars, Arrow, DuckDB or Spark; a list of them; or a dict of them by the
        models' names. A pattern such as `*.csv` stands for the list of its matches, but under a name in a dict it is
        one table. Columns are given their roles by name and by value, unless the options name them.
    project
        A folder that keeps the sources as versions, and is made if need be. The last is judged against the version
        before it, with the project's roles and policy. Without a source, the newest is. See docs/projects.md.
    versions
        The names of the project's versions to judge instead.
    project_policy
        The options hold for this call alone, on top of the saved policy ("use") or without it ("ignore"); or they
        change it ("save").
    full
        Whether `to_text()` gives every figure, instead of the short summary.
    **options
        The flags of `errdash report`, with underscores: `positive="fraud"`, `max_error=0.02`, `score=["a", "b"]`.
        Without a source, or beside one DataFrame, a role also takes an array, a list, a Series or a tensor: `truth`,
        `pred` and `score` of shape (rows,), and `probabilities` and `logits` of shape (rows, classes). A dict of
        arrays is several models: `score={"old": a, "new": b}`.

    Returns
    -------
    Result
        The metrics, figures, tables, reports and rule.

    Raises
    ------
    InputError
        For every problem with the input. The message names the cause and the remedy.

    Examples
    --------
    >>> import errdash
    >>> result = errdash.evaluate(truth=["cat", "cat", "dog"], probabilities=[[0.9, 0.1], [0.4, 0.6], [0.2, 0.8]])
    >>> round(result.metrics["accuracy"].value, 3)
    0.667
    """
    has_data = project is None or source is not None or by_role.has_arrays(options)
    tables, keywords = by_role.arrays_to_tables(source, options) if has_data else (None, dict(options))
    asked = Options.of(keywords)
    terms.parse_gates(asked)  # a mistyped gate is told before a long read
    if project is not None:
        from errdash.projects.judging import judge_project  # brings in pydantic

        names = [versions] if isinstance(versions, str) else versions
        return Result(*judge_project(project, tables, keywords, names, project_policy, _judge), full=full)
    if versions is not None or project_policy != "use":
        raise InputError("--versions and --project-policy are about a project. Name its folder.", "project")
    return Result(_judge(loading.load(tables, asked), asked), full=full)


def _judge(study: Study, options: Options) -> Evaluation:
    for read in study.sources:
        if read.question:
            raise InputError(read.question, read.option)
    evaluation = Evaluation.of(study, options)
    for name, problem in () if options.keep_going else find_problems(evaluation):
        raise type(problem)(f"{name}: {problem.message}", problem.option)
    require_one_truth(evaluation.baseline, evaluation.rivals)
    gates.list_judged_models(evaluation)  # raises where there is no baseline
    return evaluation
