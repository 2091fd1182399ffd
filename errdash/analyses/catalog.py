"""The analyses, in the order of the pages and of the report. A new one needs only a line here, and its docs."""

from collections.abc import Sequence

from errdash.analyses.analysis import Analysis
from errdash.analyses.benefit import present as benefit
from errdash.analyses.calibration import present as calibration
from errdash.analyses.classification import present as classification
from errdash.analyses.comparison import present as comparison
from errdash.analyses.errors import present as errors
from errdash.analyses.failures import present as failures
from errdash.analyses.labels import present as labels
from errdash.analyses.overview import present as overview
from errdash.analyses.rejection import present as rejection
from errdash.analyses.rows import present as rows
from errdash.analyses.sets import present as sets
from errdash.evaluation import rule_costs
from errdash.evaluation.evaluation import Evaluation
from errdash.evaluation.model_evaluation import ModelEvaluation, ask_for_label
from errdash.evaluation.words import find_unknown_label
from errdash.problems import InputError
from errdash.wording import listed, quoted

ANALYSES = {
    analysis.key: analysis
    for analysis in (
        overview.ANALYSIS,
        classification.ANALYSIS,
        *benefit.ANALYSES,
        errors.ANALYSIS,
        rejection.ANALYSIS,
        sets.ANALYSIS,
        calibration.ANALYSIS,
        calibration.SLOPE_ANALYSIS,
        failures.ANALYSIS,
        labels.ANALYSIS,
        comparison.ANALYSIS,
        rows.ANALYSIS,
    )
}
OPENING = overview.ANALYSIS.key  # it is no section: in a report, the summary takes its place
SECTIONS = tuple(key for key in ANALYSES if key != OPENING)


def list_default_sections(model: ModelEvaluation) -> tuple[str, ...]:
    """Return the keys for a report whose sections were not chosen."""
    offered = (analysis for key, analysis in ANALYSES.items() if key != OPENING)
    return tuple(analysis.key for analysis in offered if analysis.is_default or analysis.is_called_for(model))


def choose_sections(keys: Sequence[str] | None, model: ModelEvaluation) -> list[Analysis]:
    """Return the analyses with these keys, or else the default ones, as far as they apply to the model."""
    offered = {key: analysis for key, analysis in ANALYSES.items() if key != OPENING}
    if keys is None:
        keys = list_default_sections(model)
    if unknown := [quoted(key) for key in keys if key not in offered]:
        raise InputError(f"There is no report section {listed(unknown)}. Choose from {', '.join(offered)}.")
    return [analysis for key, analysis in offered.items() if key in keys and analysis.applies(model)]


def find_problems(evaluation: Evaluation) -> list[tuple[str, InputError]]:
    """Return what stops the command line, by model: whatever was asked for and cannot be had."""
    problems: list[tuple[str, InputError | None]] = list(evaluation.left_out.items())
    problems.append((evaluation.focus.name, find_unknown_label(evaluation.options, evaluation.study.models)))
    for key in evaluation.options.sections or ():
        if key in ANALYSES and ANALYSES[key].needs_label and evaluation.focus.is_about_all_classes:
            problems.append((evaluation.focus.name, ask_for_label(evaluation.focus, f"The section {quoted(key)}")))
    for model in evaluation.models:
        of_policy = [problem.error for problem in model.problems if not problem.is_result]
        of_analyses = [analysis.find_problem(model) for analysis in ANALYSES.values()]
        problems += [(model.name, error) for error in (*of_policy, *rule_costs.list_cost_problems(model), *of_analyses)]
    return [(name, error) for name, error in problems if error is not None]
