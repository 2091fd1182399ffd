"""Can the model's confidence be read as a probability?"""

from typing import Literal

from errdash.data import scores
from errdash.data.cache import cached
from errdash.data.dataset import Dataset, error_mask, or_undefined
from errdash.data.questions import ClassQuestion
from errdash.metrics import calibration
from errdash.metrics.arrays import Array, clip_to_unit_interval
from errdash.metrics.calibration import Bins, BrierSplit
from errdash.metrics.estimate import Estimate
from errdash.metrics.sweep import Sweep

Binning = Literal["equal width", "equal count", "equal ratio", "isotonic"]
Diagnosis = Literal["calibrated", "too high", "too low", "mixed"]

# Throughout, `code` is a class, whose probability is set against its frequency; or None for the top label, whose
# confidence is set against being right.


@cached
def confidence(dataset: Dataset) -> Array:
    return clip_to_unit_interval(scores.confidence(dataset.output))


@cached
def sweep(dataset: Dataset, code: int | None) -> Sweep:
    if code is None:
        return Sweep.of(confidence(dataset), error_mask(dataset), dataset.sampling)  # errors are the fewer rows to sort
    question = ClassQuestion(dataset, code)
    stated = question.probability()
    return question.sweep() if stated is question.ranked() else Sweep.of(stated, question.event(), dataset.sampling)


@cached
def bins(dataset: Dataset, code: int | None, binning: Binning, count: int) -> Bins:
    if binning == "isotonic":
        return _pooled(dataset, code)
    if binning == "equal ratio":
        even = bins(dataset, code, "equal width", count)
        lowest = max(min(even.mean_stated, even.mean_observed) / 10, 1e-7)
        return calibration.equal_ratio(sweep(dataset, code), count, lowest, code is None)
    cut = calibration.equal_width if binning == "equal width" else calibration.equal_count
    return cut(sweep(dataset, code), count, code is None)


@cached
def _pooled(dataset: Dataset, code: int | None) -> Bins:
    return calibration.isotonic(sweep(dataset, code), code is None)


@cached
def brier_split(dataset: Dataset, code: int | None) -> BrierSplit:
    return calibration.brier_split(sweep(dataset, code), _pooled(dataset, code), code is None)


def ece(dataset: Dataset, code: int | None, count: int) -> Estimate:
    return or_undefined(lambda: Estimate(bins(dataset, code, "equal width", count).ece))


@cached
def ece_if_calibrated(dataset: Dataset, code: int | None, count: int) -> Estimate:
    return or_undefined(lambda: bins(dataset, code, "equal width", count).ece_if_calibrated())


def diagnosis(dataset: Dataset, code: int | None, count: int) -> Diagnosis:
    """A fault is named only where it exceeds what chance gives a calibrated model."""
    found = bins(dataset, code, "equal width", count)
    gap = found.mean_stated - found.mean_observed
    if found.gap_is_real and abs(gap) >= found.ece / 2:
        return "too high" if gap > 0 else "too low"
    return "mixed" if found.ece > (ece_if_calibrated(dataset, code, count).high or 0) + 1e-12 else "calibrated"
