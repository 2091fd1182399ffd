"""The positive label's calibration slope, intercept and observed over expected, with sandwich intervals."""

from collections.abc import Callable

from errdash.data import scores
from errdash.data.cache import cached
from errdash.data.dataset import class_totals
from errdash.data.questions import ClassQuestion
from errdash.evaluation import calibration
from errdash.metrics.arrays import Array
from errdash.metrics.calibration_line import Line, ObservedExpected, StatedProbabilities
from errdash.metrics.estimate import Estimate, Link, make_interval, t_critical
from errdash.problems import Unavailable

SEPARATED = "The probability parts the positive rows from the others completely, so no slope fits best."


def stated(question: ClassQuestion) -> StatedProbabilities:
    """Logits are fitted as they are, since their probabilities saturate."""
    if question.has_score and scores.in_log_space(question.dataset.output):
        return StatedProbabilities(question.sweep(), True)
    return StatedProbabilities(calibration.sweep(question.dataset, question.code), False)


def _with_interval(
    question: ClassQuestion, value: float, link: Link, squares: float, shifts: Callable[[], Array]
) -> Estimate:
    """Independent rows need only the sum of their squared shifts, which spares a pass over them."""
    sampling, total = question.dataset.sampling, float(class_totals(question.dataset).sum())
    if sampling.is_simple:
        error, freedom = (squares * total / max(total - 1, 1)) ** 0.5, max(total - 1, 1)
    else:
        moments = sampling.mean(shifts())
        error, freedom = moments.error * total, moments.degrees_of_freedom
    return make_interval(value, error, link, t_critical(freedom)) if error > 0 else Estimate(value)


@cached
def fitted(question: ClassQuestion, free_slope: bool) -> Line:
    found = stated(question)
    if not found.has_both:
        raise Unavailable("This needs rows with and without the label whose probability is neither 0 nor 1.")
    if free_slope and not found.overlaps:
        raise Unavailable("Every row has the same probability, so there is no slope." if found.is_flat else SEPARATED)
    line = found.fit(free_slope)
    if line is None:
        raise Unavailable("The probabilities are too extreme, or too alike, for a logistic fit.")
    return line


@cached
def coefficient(question: ClassQuestion, is_slope: bool) -> Estimate:
    """The slope; or the intercept with the slope held at 1."""
    line, found = fitted(question, is_slope), stated(question)

    def shifts() -> Array:
        return line.shifts(
            found.log_odds(question.ranked() if found.is_log_odds else question.probability()), question.event()
        )

    return _with_interval(question, line.slope if is_slope else line.intercept, "linear", line.squares, shifts)


@cached
def observed_expected(question: ClassQuestion) -> Estimate:
    found = ObservedExpected.of(calibration.sweep(question.dataset, question.code))
    if not found.expected > 1e-100:
        raise Unavailable("Every probability of the positive label is 0, so none is expected.")
    return _with_interval(
        question, found.ratio, "log", found.squares, lambda: found.shifts(question.probability(), question.event())
    )
