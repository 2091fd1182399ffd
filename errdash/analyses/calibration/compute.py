"""Whether the stated probabilities can be believed, and what recalibration would gain.

No row is judged by a fit that saw it: the fit is on the tuning rows, or out of fold where none are set apart.
Throughout, `code` is a class, or None for the top label.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from errdash.data import sampling, scores
from errdash.data.cache import cached
from errdash.data.dataset import Dataset, class_totals, scored_rows
from errdash.evaluation import calibration, recalibration
from errdash.evaluation.calibration import Binning
from errdash.evaluation.metric_table import CALIBRATION, CALIBRATION_LINE
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.evaluation.recalibration import FOLDS, Parameters, read_probabilities, sample_rows, sample_tuning_rows
from errdash.metrics.arrays import Array
from errdash.metrics.calibration import Bins, equal_count, equal_width, fit_isotonic
from errdash.metrics.estimate import Estimate
from errdash.metrics.sampling import mean_loss
from errdash.metrics.significance import LEVEL, Difference, compare_paired_means
from errdash.metrics.sweep import Sweep
from errdash.policy.recalibration import scaled_confidence
from errdash.problems import InputError
from errdash.render.plain_data import Json, build_or_null, estimates_to_json

RARE_SHARE = 0.05
ISOTONIC_FIT_ROWS = 250_000
MOST_CLASSES_EXPORTED = 100


@dataclass(frozen=True, eq=False)
class Recalibration:
    """By method, each row's probability under a fit that never saw the row."""

    event: Array
    methods: dict[str, Array]  # the first is "before"
    parameters: Parameters  # the ones to deploy
    row_temperatures: Array | None


@dataclass(frozen=True, eq=False)
class Gain:
    method: str
    bins: Bins
    tenths: Bins
    brier: Estimate  # of the one event
    change: Difference | None  # in the Brier score; None for "before"

    @property
    def is_improvement(self) -> bool:
        """At half the level, since two methods are tried."""
        return self.change is not None and self.change.p < LEVEL / 2 and (self.change.estimate.value or 0) < 0


def is_for_positive(model: ModelEvaluation) -> bool:
    """Return whether to show the positive label's probability by default, and not the top label's confidence."""
    rows = model.test_rows
    has_one_score = len(rows.known_classes) == 2 or rows.output.single_score is not None
    return model.has_positive and (has_one_score or model.policy.decision is not None)


def needs_log_scale(model: ModelEvaluation, for_positive: bool) -> bool:
    """Return whether the label is so rare that a linear scale would put nearly all rows in one corner."""
    totals = class_totals(model.test_rows)
    return for_positive and bool(0 < totals[model.positive] < RARE_SHARE * totals.sum())


def choose_binning(model: ModelEvaluation, for_positive: bool) -> Binning:
    return "equal ratio" if needs_log_scale(model, for_positive) else "equal width"


@cached
def recalibrate(test_rows: Dataset, code: int | None, tuning_rows: Dataset | None = None) -> Recalibration:
    """Return the test rows' probabilities as they are, and under each method."""
    parameters = recalibration.fit_parameters(test_rows, code, tuning_rows)
    fit_rows = tuning_rows or test_rows
    stated, event = read_probabilities(test_rows, code)
    fit_stated, fit_event = read_probabilities(fit_rows, code)
    isotonic = np.empty(len(test_rows))
    by_row = {name: np.empty(len(test_rows)) for name in parameters}
    for seed, held_out, training in _split_folds(test_rows, tuning_rows):
        for name, value in recalibration.fit_on_rows(fit_rows, code, training, seed).items():
            by_row[name][held_out] = value
        index, weights = sampling.sample_for_fit(fit_rows, training, ISOTONIC_FIT_ROWS, seed)
        isotonic[held_out] = fit_isotonic(fit_stated[index], fit_event[index], weights)(stated[held_out])
    if code is None:
        parametric = {"temperature_scaling": scaled_confidence(test_rows, by_row["temperature"])}
    else:
        log_odds = recalibration.read_log_odds(test_rows, code)
        parametric = {"logistic": expit(by_row["slope"] * log_odds + by_row["intercept"])}
    methods = {"before": stated, **parametric, "isotonic": isotonic}
    return Recalibration(event, methods, parameters, by_row.get("temperature"))


def _split_folds(test_rows: Dataset, tuning_rows: Dataset | None) -> Iterator[tuple[int, Array | slice, Array]]:
    """Yield each fit's seed, the test rows that it is for, and the positions of the rows that it is fitted on."""
    if tuning_rows is not None:
        yield FOLDS, slice(None), np.arange(len(tuning_rows))
        return
    folds = sampling.assign_folds(test_rows, FOLDS)
    for fold in range(FOLDS):
        yield fold, folds == fold, np.flatnonzero(folds != fold)


def measure_gains(model: ModelEvaluation, code: int | None) -> list[Gain]:
    """Return how well calibrated the probability is as it stands, and then under each method."""
    return _measure_gains(sample_rows(model.single_rows.test_rows), code, sample_tuning_rows(model), model.options.bins)


@cached
def _measure_gains(test_rows: Dataset, code: int | None, tuning_rows: Dataset | None, bin_count: int) -> list[Gain]:
    result = recalibrate(test_rows, code, tuning_rows)
    losses_before = np.square(result.methods["before"] - result.event)
    gains = []
    for method, stated in result.methods.items():
        sweep = Sweep.of(stated, result.event, test_rows.sampling)
        losses = np.square(stated - result.event)
        brier = mean_loss(losses, test_rows.sampling, 1)
        change = None if method == "before" else compare_paired_means(losses_before, losses, test_rows.sampling)
        gains.append(Gain(method, equal_width(sweep, bin_count), equal_count(sweep, 10), brier, change))
    return gains


def recommend(gains: Sequence[Gain]) -> Gain | None:
    """Return the best of the methods that clearly improve the probabilities."""
    return min((gain for gain in gains if gain.is_improvement), key=lambda gain: gain.brier.value or 0, default=None)


def export_all_recalibrations(model: ModelEvaluation) -> pd.DataFrame:
    """Return the test rows under every method that the file supports."""
    columns = _export_labels(model.single_rows.test_rows)
    for code in recalibration.fit_supported(model):
        columns |= _export_probabilities(model, code)
    return pd.DataFrame(columns)


def export_recalibration(model: ModelEvaluation, code: int | None) -> pd.DataFrame:
    """Return the test rows under the recommended method alone, so that the file opens on it when it is judged again.

    Where none is recommended, it is the one with parameters, which is the less likely to fit noise.
    """
    gains = measure_gains(model, code)
    method = (recommend(gains) or gains[1]).method
    columns = _export_labels(model.single_rows.test_rows)
    if code is not None:
        columns.pop("y_pred", None)  # it follows from the new probability
    return pd.DataFrame(columns | _export_probabilities(model, code, method))


def _export_labels(rows: Dataset) -> dict[str, Any]:
    rows = scored_rows(rows)
    columns: dict[str, Any] = {"row": rows.numbers()}
    if rows.ids is not None:
        columns["id"] = rows.ids
    for name, role in rows.column_roles.items():
        if role in ("weight", "group") and (rows.ids is None or name != rows.ids.name):
            columns[name] = rows.table[name]
    if rows.is_graded:
        return columns | {"correct": rows.truth}
    columns["y_true"] = pd.Categorical.from_codes(rows.truth, rows.classes)
    if rows.output.predicted is not None:
        columns["y_pred"] = pd.Categorical.from_codes(rows.output.predicted, rows.classes)
    return columns


def _export_probabilities(model: ModelEvaluation, code: int | None, only: str | None = None) -> dict[str, Array]:
    rows = scored_rows(model.single_rows.test_rows)
    result = recalibrate(rows, code, sample_tuning_rows(model))
    prefix = "confidence" if code is None else f"prob_{model.label}"
    methods = list(result.methods) if only is None else [only]
    columns = {f"{prefix}_{method.removesuffix('_scaling')}": result.methods[method] for method in methods}
    has_class_columns = scores.has_distribution(rows.output) and len(rows.classes) <= MOST_CLASSES_EXPORTED
    if result.row_temperatures is not None and has_class_columns and "temperature_scaling" in methods:
        logits = scores.logit_block(rows.output, slice(None)) / result.row_temperatures[:, None]
        by_class = zip(rows.known_classes, np.exp(scores.log_softmax(logits)).T, strict=False)
        columns |= {f"temperature_prob_{label}": values for label, values in by_class}
    return columns


def find_problem(model: ModelEvaluation) -> InputError | None:
    return recalibration.find_problem(model) if model.options.recalibrate else None


def to_json(model: ModelEvaluation) -> Json:
    by_chance = calibration.ece_if_calibrated(model.test_rows, None, model.options.bins)
    estimates = estimates_to_json(model, (*CALIBRATION, *CALIBRATION_LINE))
    return {
        "calibration": estimates | {"ece_if_calibrated": by_chance.to_dict()},
        "recalibration": build_or_null(_recalibration_to_json, model) if model.options.recalibrate else None,
    }


def _recalibration_to_json(model: ModelEvaluation) -> Json:
    by_code: dict[int | None, Json] = {
        code: parameters | {gain.method: _gain_to_json(gain) for gain in measure_gains(model, code)}
        for code, parameters in recalibration.fit_supported(model).items()
    }
    top = by_code.get(None) or dict.fromkeys(("temperature", "before", "temperature_scaling", "isotonic"))
    return top | {"positive": by_code.get(model.positive)}


def _gain_to_json(gain: Gain) -> Json:
    result: Json = {"ece": Estimate(gain.bins.ece).to_dict(), "brier": gain.brier.to_dict()}
    if gain.change is not None:
        result |= {"brier_change": gain.change.estimate.to_dict(), "p": gain.change.p}
    return result
