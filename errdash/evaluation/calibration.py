"""Can the model's confidence be read as a probability?"""

from typing import Literal

import numpy as np

from errdash import scores
from errdash.evaluation import classes
from errdash.evaluation.model import Model, or_undefined, remembered, support, wrong
from errdash.evaluation.settings import View
from errdash.metrics import calibration
from errdash.metrics.arrays import Array, unit_interval
from errdash.metrics.calibration import Bins, BrierSplit
from errdash.metrics.estimate import Estimate, mean_loss
from errdash.metrics.sweep import Sweep

Binning = Literal["equal width", "equal count", "isotonic"]
Verdict = Literal["calibrated", "too high", "too low", "mixed"]

# Throughout, `code` is a class, whose probability is set against its frequency; or None for the top label, whose
# confidence is set against being right.


@remembered
def confidence(model: Model) -> Array:
    return unit_interval(scores.confidence(model.predictions))


def _probability(model: Model, code: int) -> Array:
    return scores.class_probability(model.predictions, code, lambda: classes.score(model, code))


@remembered
def _sweep(model: Model, code: int | None) -> Sweep:
    rows = model.predictions
    if code is None:
        return Sweep.of(confidence(model), wrong(model), rows.counts)  # errors are the fewer rows to sort
    stated = _probability(model, code)
    if stated is classes.score(model, code).values:
        return classes.sweep(model, code)
    return Sweep.of(stated, rows.truth == code, rows.counts)


@remembered
def bins(model: Model, code: int | None, binning: Binning, count: int) -> Bins:
    if binning == "isotonic":
        return _pooled(model, code)
    cut = calibration.equal_width if binning == "equal width" else calibration.equal_count
    return cut(_sweep(model, code), count, code is None)


@remembered
def _pooled(model: Model, code: int | None) -> Bins:
    return calibration.isotonic(_sweep(model, code), code is None)


@remembered
def brier_split(model: Model, code: int | None) -> BrierSplit:
    return calibration.brier_split(_sweep(model, code), _pooled(model, code), code is None)


def ece(model: Model, code: int | None, count: int) -> Estimate:
    return or_undefined(lambda: Estimate(bins(model, code, "equal width", count).ece))


@remembered
def ece_if_calibrated(model: Model, code: int | None, count: int) -> Estimate:
    return or_undefined(lambda: bins(model, code, "equal width", count).ece_if_calibrated())


def verdict(model: Model, code: int | None, count: int) -> Verdict:
    """A fault is named only where it exceeds what chance gives a calibrated model."""
    found = bins(model, code, "equal width", count)
    gap = found.mean_stated - found.mean_observed
    if found.gap_is_real and abs(gap) >= found.ece / 2:
        return "too high" if gap > 0 else "too low"
    return "mixed" if found.ece > (ece_if_calibrated(model, code, count).high or 0) + 1e-12 else "calibrated"


def losses(view: View, key: str) -> Array:
    rows, code = view.model.predictions, view.positive
    if key == "brier":
        return scores.brier_losses(rows, code, lambda: _probability(view.model, code))
    return scores.log_losses(rows)


def loss(view: View, key: str) -> Estimate:
    """The Brier score or the log loss."""
    model = view.model
    two_class_brier = key == "brier" and len(model.predictions.classes) == 2
    ceiling = np.inf if key != "brier" else 1 if two_class_brier else 2
    return model.memo.get(
        (model.scope, key, view.positive if two_class_brier else None),
        lambda: or_undefined(lambda: mean_loss(losses(view, key), model.predictions.counts, ceiling)),
    )


def no_skill_loss(model: Model, key: str) -> float:
    """The loss of always stating the class frequencies."""
    shares = support(model)[support(model) > 0] / support(model).sum()
    if key == "log_loss":
        return float(-shares @ np.log(shares))
    return float(1 - shares @ shares) / (2 if len(model.predictions.classes) == 2 else 1)
