"""Can the model's confidence be read as a probability?"""

from collections.abc import Callable
from typing import Literal

from errdash.data import scores
from errdash.data.cache import cached
from errdash.data.dataset import Dataset, class_totals, clipped_confidence, error_mask, or_undefined, scored_rows
from errdash.data.questions import ClassQuestion
from errdash.metrics import calibration
from errdash.metrics.arrays import Array
from errdash.metrics.calibration import Bins, BrierSplit, Stretch
from errdash.metrics.calibration_line import Line, ObservedExpected, StatedProbabilities
from errdash.metrics.estimate import Estimate, Link, make_interval, t_critical
from errdash.metrics.sweep import Sweep
from errdash.problems import Unavailable

Binning = Literal["equal width", "equal count", "equal ratio", "isotonic"]
Diagnosis = Literal["calibrated", "too high", "too low", "mixed", "off in one stretch", "too few rows"]
# An all-clear needs rows enough that chance alone leaves a smaller average gap than both of these.
WIDEST_CHANCE_GAP = 0.05
WIDEST_CHANCE_GAP_OF_RATE = 0.5  # as a share of the rarer outcome's rate

# Throughout, `code` is a class, whose probability is set against its frequency; or None for the top label, whose
# confidence is set against being right.


def probability_sweep(dataset: Dataset, code: int | None) -> Sweep:
    """Not cached itself: a class's own sweep would count twice against the budget, and push other results out."""
    dataset = scored_rows(dataset)
    if code is None:
        return _sweep_confidence(dataset)
    question = ClassQuestion(dataset, code)
    return _sweep_probability(question) or question.sweep()


@cached
def _sweep_confidence(dataset: Dataset) -> Sweep:
    return Sweep.of(clipped_confidence(dataset), error_mask(dataset), dataset.sampling)  # errors are fewer to sort


@cached
def _sweep_probability(question: ClassQuestion) -> Sweep | None:
    """Return None where the class score is the probability."""
    stated = question.probability()
    return None if stated is question.ranked() else Sweep.of(stated, question.event(), question.dataset.sampling)


@cached
def compute_bins(dataset: Dataset, code: int | None, binning: Binning, count: int) -> Bins:
    if binning == "isotonic":
        return _isotonic_bins(dataset, code)
    if binning == "equal ratio":
        even = compute_bins(dataset, code, "equal width", count)
        lowest = max(min(even.mean_stated, even.mean_observed) / 10, 1e-7)
        return calibration.equal_ratio(probability_sweep(dataset, code), count, lowest, code is None)
    cut = calibration.equal_width if binning == "equal width" else calibration.equal_count
    return cut(probability_sweep(dataset, code), count, code is None)


@cached
def _isotonic_bins(dataset: Dataset, code: int | None) -> Bins:
    return calibration.isotonic(probability_sweep(dataset, code), code is None)


@cached
def brier_split(dataset: Dataset, code: int | None) -> BrierSplit:
    return calibration.brier_split(probability_sweep(dataset, code), _isotonic_bins(dataset, code), code is None)


def ece(dataset: Dataset, code: int | None, count: int) -> Estimate:
    return or_undefined(lambda: Estimate(compute_bins(dataset, code, "equal width", count).ece))


@cached
def ece_if_calibrated(dataset: Dataset, code: int | None, count: int) -> Estimate:
    return or_undefined(lambda: compute_bins(dataset, code, "equal width", count).ece_if_calibrated())


def find_faulty_stretches(dataset: Dataset, code: int | None, binning: Binning, count: int) -> list[Stretch]:
    return compute_bins(dataset, code, binning, count).find_faulty_stretches(dataset.sampling.groups is None)


@cached
def diagnose(dataset: Dataset, code: int | None, count: int, binning: Binning = "equal width") -> Diagnosis:
    """A fault is named only where it exceeds chance, and an all-clear only where a fault would have shown."""
    bins = compute_bins(dataset, code, binning, count)
    gap = bins.mean_stated - bins.mean_observed
    if bins.gap_is_real and abs(gap) >= bins.ece / 2:
        return "too high" if gap > 0 else "too low"
    by_chance = bins.ece_if_calibrated().high or 0
    is_mixed = bins.ece > by_chance + 1e-12
    # On a log scale an average gap in points says little, so the stretch is named.
    if (binning == "equal ratio" or not is_mixed) and find_faulty_stretches(dataset, code, binning, count):
        return "off in one stretch"
    if is_mixed:
        return "mixed"
    rarer_rate = min(bins.mean_observed, 1 - bins.mean_observed)
    return (
        "calibrated" if by_chance < min(WIDEST_CHANCE_GAP, WIDEST_CHANCE_GAP_OF_RATE * rarer_rate) else "too few rows"
    )


SEPARATED = "The probability parts the positive rows from the others completely, so no slope fits best."


def stated_odds(question: ClassQuestion) -> StatedProbabilities:
    """Logits are fitted as they are, since their probabilities saturate."""
    question = ClassQuestion(scored_rows(question.dataset), question.code)
    if question.has_score and scores.in_log_space(question.dataset.output):
        return StatedProbabilities(question.sweep(), True)
    return StatedProbabilities(probability_sweep(question.dataset, question.code), False)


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
def fit_line(question: ClassQuestion, free_slope: bool) -> Line:
    odds = stated_odds(question)
    if not odds.has_both:
        raise Unavailable("This needs rows with and without the label whose probability is neither 0 nor 1.")
    if free_slope and not odds.overlaps:
        raise Unavailable("Every row has the same probability, so there is no slope." if odds.is_flat else SEPARATED)
    line = odds.fit(free_slope)
    if line is None:
        raise Unavailable("The probabilities are too extreme, or too alike, for a logistic fit.")
    return line


@cached
def estimate_coefficient(question: ClassQuestion, is_slope: bool) -> Estimate:
    """The slope; or the intercept with the slope held at 1."""
    question = ClassQuestion(scored_rows(question.dataset), question.code)
    line, odds = fit_line(question, is_slope), stated_odds(question)

    def shifts() -> Array:
        return line.shifts(
            odds.log_odds(question.ranked() if odds.is_log_odds else question.probability()), question.event()
        )

    return _with_interval(question, line.slope if is_slope else line.intercept, "linear", line.squares, shifts)


@cached
def observed_expected(question: ClassQuestion) -> Estimate:
    question = ClassQuestion(scored_rows(question.dataset), question.code)
    totals = ObservedExpected.of(probability_sweep(question.dataset, question.code))
    if not totals.expected > 1e-100:
        raise Unavailable("Every probability of the positive label is 0, so none is expected.")
    return _with_interval(
        question, totals.ratio, "log", totals.squares, lambda: totals.shifts(question.probability(), question.event())
    )
