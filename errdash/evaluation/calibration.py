"""Can the model's confidence be read as a probability?"""

from typing import Literal

from errdash.evaluation.model import Model, memoized, or_undefined, wrong
from errdash.evaluation.questions import ClassQuestion
from errdash.metrics import calibration
from errdash.metrics.arrays import Array, clip_to_unit_interval
from errdash.metrics.calibration import Bins, BrierSplit
from errdash.metrics.estimate import Estimate
from errdash.metrics.sweep import Sweep
from errdash.predictions import scores

Binning = Literal["equal width", "equal count", "equal ratio", "isotonic"]
Diagnosis = Literal["calibrated", "too high", "too low", "mixed"]

# Throughout, `code` is a class, whose probability is set against its frequency; or None for the top label, whose
# confidence is set against being right.


@memoized
def confidence(model: Model) -> Array:
    return clip_to_unit_interval(scores.confidence(model.predictions))


@memoized
def sweep(model: Model, code: int | None) -> Sweep:
    rows = model.predictions
    if code is None:
        return Sweep.of(confidence(model), wrong(model), rows.sampling)  # errors are the fewer rows to sort
    question = ClassQuestion(model, code)
    stated = question.probability()
    return question.sweep() if stated is question.ranked() else Sweep.of(stated, question.event(), rows.sampling)


@memoized
def bins(model: Model, code: int | None, binning: Binning, count: int) -> Bins:
    if binning == "isotonic":
        return _pooled(model, code)
    if binning == "equal ratio":
        even = bins(model, code, "equal width", count)
        lowest = max(min(even.mean_stated, even.mean_observed) / 10, 1e-7)
        return calibration.equal_ratio(sweep(model, code), count, lowest, code is None)
    cut = calibration.equal_width if binning == "equal width" else calibration.equal_count
    return cut(sweep(model, code), count, code is None)


@memoized
def _pooled(model: Model, code: int | None) -> Bins:
    return calibration.isotonic(sweep(model, code), code is None)


@memoized
def brier_split(model: Model, code: int | None) -> BrierSplit:
    return calibration.brier_split(sweep(model, code), _pooled(model, code), code is None)


def ece(model: Model, code: int | None, count: int) -> Estimate:
    return or_undefined(lambda: Estimate(bins(model, code, "equal width", count).ece))


@memoized
def ece_if_calibrated(model: Model, code: int | None, count: int) -> Estimate:
    return or_undefined(lambda: bins(model, code, "equal width", count).ece_if_calibrated())


def diagnosis(model: Model, code: int | None, count: int) -> Diagnosis:
    """A fault is named only where it exceeds what chance gives a calibrated model."""
    found = bins(model, code, "equal width", count)
    gap = found.mean_stated - found.mean_observed
    if found.gap_is_real and abs(gap) >= found.ece / 2:
        return "too high" if gap > 0 else "too low"
    return "mixed" if found.ece > (ece_if_calibrated(model, code, count).high or 0) + 1e-12 else "calibrated"
