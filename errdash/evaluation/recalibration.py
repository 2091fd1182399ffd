"""What temperature scaling and isotonic regression would gain, measured out of fold."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from errdash import scores
from errdash.evaluation import calibration, sampling
from errdash.evaluation.model import Model, remembered, require_single_rows, wrong
from errdash.metrics import recalibration, significance
from errdash.metrics.arrays import Array, blocks
from errdash.metrics.calibration import Bins, equal_count, equal_width
from errdash.metrics.estimate import Estimate, mean_loss
from errdash.metrics.significance import Difference
from errdash.metrics.sweep import Sweep
from errdash.predictions import Predictions
from errdash.problems import Unavailable

FOLDS = 5
FEWEST_ROWS = 50
FIT_CELLS = 200_000  # one parameter needs no more
ISOTONIC_FIT_ROWS = 250_000
MEASURED_ROWS = 300_000  # enough to tell any gain that matters
MOST_CLASSES_EXPORTED = 100


@dataclass(frozen=True, eq=False)
class Repairs:
    """Each row's confidence under a fit that never saw the row."""

    temperature: float  # fitted without regard to folds: the one to deploy
    row_temperatures: Array
    scaled: Array
    isotonic: Array


@dataclass(frozen=True, eq=False)
class Outcome:
    method: str
    bins: Bins
    tenths: Bins
    brier: Estimate  # of confidence against being right
    change: Difference | None


def _logits(rows: Predictions, index: slice | Array) -> tuple[Array, Array, Array]:
    """Logits with the true and predicted codes. A top confidence alone is scaled as "right" against "wrong"."""
    truth, predicted = rows.truth[index], scores.predicted(rows)[index]
    if scores.has_distribution(rows):
        return scores.logit_block(rows, index), truth, predicted
    assert rows.confidence is not None
    both = np.stack([1 - rows.confidence[index], rows.confidence[index]], axis=1)
    return np.log(both.clip(scores.SMALLEST_PROBABILITY, 1)), (truth == predicted).astype(int), np.ones_like(truth)


def measured(model: Model) -> Model:
    """The rows on which the gain is measured: all, or a seeded sample of a large file."""
    require_single_rows(model, "Recalibration")
    length = len(model.predictions)
    if length <= MEASURED_ROWS:
        return model
    return model.subset("recalibration", lambda: sampling.at_most(np.arange(length), MEASURED_ROWS))


def temperature(model: Model) -> float:
    return _repairs(measured(model)).temperature


@remembered
def _repairs(model: Model) -> Repairs:
    rows, stated, right = model.predictions, calibration.confidence(model), ~wrong(model)
    require_single_rows(model, "Recalibration")
    if len(rows) < FEWEST_ROWS or right.all() or not right.any():
        raise Unavailable(f"Recalibration needs at least {FEWEST_ROWS} rows, some right and some wrong.")
    width = len(rows.classes) if scores.has_distribution(rows) else 2

    def temperature_on(index: Array, seed: int) -> float:
        sample = sampling.at_most(index, max(FIT_CELLS // width, 2000), seed)
        return recalibration.fit_temperature(*_logits(rows, sample)[:2])

    folds = sampling.folds(rows, FOLDS)
    temperatures, scaled, isotonic = np.empty((3, len(rows)))
    for fold in range(FOLDS):
        held, rest = folds == fold, np.flatnonzero(folds != fold)
        temperatures[held] = temperature_on(rest, fold)
        rest = sampling.at_most(rest, ISOTONIC_FIT_ROWS, fold)
        isotonic[held] = recalibration.fit_isotonic(stated[rest], right[rest])(stated[held])
    for block in blocks(len(rows), width):
        logits, _, predicted = _logits(rows, block)
        scaled[block] = np.exp(scores.pick(scores.log_softmax(logits / temperatures[block, None]), predicted))
    return Repairs(temperature_on(np.arange(len(rows)), FOLDS), temperatures, scaled, isotonic)


@remembered
def outcomes(model: Model, bins: int) -> list[Outcome]:
    """The confidence as it is, and then under each method."""
    model = measured(model)
    fitted, errors = _repairs(model), wrong(model)
    methods = {
        "As it is": calibration.confidence(model),
        "Temperature scaling": fitted.scaled,
        "Isotonic regression": fitted.isotonic,
    }
    results: list[Outcome] = []
    before: Array | None = None
    for method, stated in methods.items():
        found, losses = Sweep.of(stated, errors), np.square(stated - ~errors)
        change = None if before is None else significance.paired_means(before, losses, None)
        binned = equal_width(found, bins, flipped=True), equal_count(found, 10, flipped=True)
        results.append(Outcome(method, *binned, mean_loss(losses, None, 1), change))
        before = losses if before is None else before
    return results


def recalibrated_rows(model: Model) -> pd.DataFrame:
    rows, fitted = model.predictions, _repairs(model)
    columns = {"row": np.arange(1, len(rows) + 1) if rows.row_numbers is None else rows.row_numbers}
    if rows.ids is not None:
        columns["id"] = rows.ids
    columns |= {
        "y_true": pd.Categorical.from_codes(rows.truth, rows.classes),
        "y_pred": pd.Categorical.from_codes(scores.predicted(rows), rows.classes),
        "confidence_before": calibration.confidence(model),
        "confidence_temperature": fitted.scaled,
        "confidence_isotonic": fitted.isotonic,
    }
    if scores.has_distribution(rows) and len(rows.classes) <= MOST_CLASSES_EXPORTED:
        logs = scores.log_softmax(scores.logit_block(rows, slice(None)) / fitted.row_temperatures[:, None])
        columns |= {f"p_{label}": column for label, column in zip(rows.classes, np.exp(logs).T, strict=True)}
    return pd.DataFrame(columns)
