"""The topics, in the order of the pages and of the report."""

from errdash.analyses.benefit import present as benefit
from errdash.analyses.calibration import present as calibration
from errdash.analyses.calibration.present import SLOPE_ANALYSIS
from errdash.analyses.classification import present as classification
from errdash.analyses.comparison import present as comparison
from errdash.analyses.errors import present as errors
from errdash.analyses.failures import present as failures
from errdash.analyses.overview import present as overview
from errdash.analyses.rejection import present as rejection
from errdash.analyses.rows import present as rows
from errdash.evaluation import bills
from errdash.evaluation.evaluation import Evaluation
from errdash.evaluation.words import unknown_labels
from errdash.problems import InputError

ANALYSES = {
    topic.key: topic
    for topic in (
        overview.ANALYSIS,
        classification.ANALYSIS,
        *benefit.ANALYSES,
        errors.ANALYSIS,
        rejection.ANALYSIS,
        calibration.ANALYSIS,
        SLOPE_ANALYSIS,
        failures.ANALYSIS,
        comparison.ANALYSIS,
        rows.ANALYSIS,
    )
}
SECTIONS = tuple(key for key in ANALYSES if key != "overview")  # in a report, the summary takes the Overview's place
DEFAULT_SECTIONS = tuple(key for key in SECTIONS if ANALYSES[key].is_default)


def find_problems(evaluation: Evaluation) -> list[tuple[str, InputError]]:
    """Return what stops the command line, by model: whatever was asked for and cannot be had."""
    problems: list[tuple[str, InputError | None]] = list(evaluation.left_out.items())
    problems.append((evaluation.focus.name, unknown_labels(evaluation.options, evaluation.study.models)))
    for model in evaluation.models:
        of_policy = [problem.error for problem in model.problems if not problem.is_result]
        of_analyses = [analysis.find_problem(model) for analysis in ANALYSES.values()]
        problems += [(model.name, error) for error in (*of_policy, *bills.problems(model), *of_analyses)]
    return [(name, error) for name, error in problems if error is not None]
