"""What recalibration would gain, for the top label's confidence or one class's probability.

No row is judged by a fit that saw it: the fit is on a `basis` of other rows, or without one, out of fold.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from scipy.special import expit

from errdash.data import sampling, scores
from errdash.data.cache import cached
from errdash.data.dataset import Dataset, error_mask, require_single_rows, select_rows
from errdash.data.questions import ClassQuestion
from errdash.evaluation import calibration
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.metrics import significance
from errdash.metrics.arrays import Array
from errdash.metrics.calibration import Bins, equal_count, equal_width, fit_isotonic, fit_logistic, fit_temperature
from errdash.metrics.estimate import Estimate
from errdash.metrics.sampling import mean_loss
from errdash.metrics.significance import Difference
from errdash.metrics.sweep import Sweep
from errdash.policy.recalibration import Line, Recalibrator, log_odds, logits, scaled_confidence
from errdash.problems import Unavailable

FOLDS = 5
FEWEST_ROWS = 50
FIT_CELLS = 200_000  # one parameter needs no more
ISOTONIC_FIT_ROWS = 250_000
MEASURED_ROWS = 300_000  # enough to tell any gain that matters
MOST_CLASSES_EXPORTED = 100
LOGISTIC_FIT_ROWS = 60_000

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Recalibration:
    """By method, each row's probability under a fit that never saw the row."""

    event: Array
    methods: dict[str, Array]  # the first is "before"
    parameters: dict[str, float]  # fitted without regard to folds: the ones to deploy
    row_temperatures: Array | None = None


@dataclass(frozen=True, eq=False)
class Gain:
    method: str
    bins: Bins
    tenths: Bins
    brier: Estimate  # of the one event
    change: Difference | None


def measured(dataset: Dataset) -> Dataset:
    """The rows on which the gain is measured: all, or a seeded sample of a large file."""
    require_single_rows(dataset, "Recalibration")
    length = len(dataset)
    if length <= MEASURED_ROWS:
        return dataset
    return select_rows(dataset, _find_measured, length)


def _find_measured(length: int) -> Array:
    return sampling.sample_at_most(np.arange(length), MEASURED_ROWS)


def basis_of(model: ModelEvaluation) -> Dataset | None:
    """The rows to fit on, where they are not those reported on."""
    return measured(model.single_rows.tuning_rows) if model.split else None


def fitted(dataset: Dataset, code: int | None, basis: Dataset | None = None) -> Recalibration:
    """`code` is a class, or None for the top label."""
    require_single_rows(dataset, "Recalibration")
    return _of_confidence(dataset, basis) if code is None else _of_class(dataset, code, basis)


def parameters(model: ModelEvaluation, code: int | None) -> dict[str, float]:
    return fitted(measured(model.single_rows.test_rows), code, basis_of(model)).parameters


def deployed(model: ModelEvaluation) -> Recalibrator | None:
    """The fits that a saved rule holds, if recalibration was asked for and can be had."""
    if not model.options.recalibrate or problem(model):
        return None
    found = available(model, parameters)
    top, line = found.get(None), found.get(model.positive)
    return Recalibrator(top["temperature"] if top else None, Line(model.label, **line) if line else None)


def _folds(
    dataset: Dataset, basis: Dataset | None, event: Array, kinds: str
) -> Iterator[tuple[int, Array | slice, Array]]:
    """Each fit's seed, the model's rows that it is for, and the positions of those that it is fitted on."""
    rows = basis or dataset
    if len(rows) < FEWEST_ROWS or event.all() or not event.any():
        raise Unavailable(f"Recalibration needs at least {FEWEST_ROWS} rows{' to choose on' * bool(basis)}, {kinds}.")
    if basis:
        return iter([(FOLDS, slice(None), np.arange(len(rows)))])
    sampling.require_groups(rows, FOLDS, "Recalibration")
    folds = sampling.assign_folds(rows, FOLDS)
    return ((fold, folds == fold, np.flatnonzero(folds != fold)) for fold in range(FOLDS))


def _isotonic(rows: Dataset, stated: Array, event: Array, index: Array, seed: int) -> Callable[[Array], Array]:
    index, weights = sampling.sample_for_fit(rows, index, ISOTONIC_FIT_ROWS, seed)
    return fit_isotonic(stated[index], event[index], weights)


@cached
def _of_confidence(dataset: Dataset, basis: Dataset | None) -> Recalibration:
    source, stated = basis or dataset, calibration.clipped_confidence(dataset)
    rows, known, right = source, calibration.clipped_confidence(source), ~error_mask(source)
    has_distribution = scores.has_distribution(rows.output)

    def temperature_on(index: Array, seed: int) -> float:
        limit = max(FIT_CELLS // (len(rows.classes) if has_distribution else 2), 2000)
        sample, weights = sampling.sample_for_fit(rows, index, limit, seed)
        truth = rows.truth[sample] if has_distribution else right[sample].astype(int)
        return fit_temperature(logits(rows, sample)[0], truth, weights)

    temperatures, isotonic = np.empty((2, len(stated)))
    for seed, held, rest in _folds(dataset, basis, right, "some right and some wrong"):
        temperatures[held] = temperature_on(rest, seed)
        isotonic[held] = _isotonic(rows, known, right, rest, seed)(stated[held])
    scaled = scaled_confidence(dataset, temperatures)
    methods = {"before": stated, "temperature_scaling": scaled, "isotonic": isotonic}
    temperature = temperature_on(np.arange(len(rows)), FOLDS)
    return Recalibration(~error_mask(dataset), methods, {"temperature": temperature}, temperatures)


@cached
def _of_class(dataset: Dataset, code: int, basis: Dataset | None) -> Recalibration:
    """With an intercept, since no temperature can undo class weights or down-sampling."""
    question, source = ClassQuestion(dataset, code), ClassQuestion(basis or dataset, code)
    rows, known, event = source.dataset, source.probability(), source.event()
    stated, odds = question.probability(), log_odds(dataset, code)
    known_odds = log_odds(rows, code) if basis else odds

    def line_on(index: Array, seed: int) -> tuple[float, float]:
        sample, weights = sampling.sample_for_fit(rows, index, LOGISTIC_FIT_ROWS, seed)
        return fit_logistic(known_odds[sample], event[sample], weights)

    logistic, isotonic = np.empty((2, len(stated)))
    for seed, held, rest in _folds(dataset, basis, event, "some with the positive label and some without"):
        slope, intercept = line_on(rest, seed)
        logistic[held] = expit(slope * odds[held] + intercept)
        isotonic[held] = _isotonic(rows, known, event, rest, seed)(stated[held])
    line = dict(zip(("slope", "intercept"), line_on(np.arange(len(rows)), FOLDS), strict=True))
    return Recalibration(question.event(), {"before": stated, "logistic": logistic, "isotonic": isotonic}, line)


def gains(model: ModelEvaluation, code: int | None) -> list[Gain]:
    """The probability as it is, and then under each method."""
    return _gains(measured(model.single_rows.test_rows), code, basis_of(model), model.options.bins)


@cached
def _gains(dataset: Dataset, code: int | None, basis: Dataset | None, bins: int) -> list[Gain]:
    found, sampled = fitted(dataset, code, basis), dataset.sampling
    results: list[Gain] = []
    before: Array | None = None
    for method, stated in found.methods.items():
        sweep, losses = Sweep.of(stated, found.event, sampled), np.square(stated - found.event)
        change = None if before is None else significance.compare_paired_means(before, losses, sampled)
        results.append(
            Gain(method, equal_width(sweep, bins), equal_count(sweep, 10), mean_loss(losses, sampled, 1), change)
        )
        before = losses if before is None else before
    return results


def recalibrated_rows(model: ModelEvaluation) -> pd.DataFrame:
    """Under every method that the file supports."""
    columns = _labels(model.single_rows.test_rows)
    for code in available(model, parameters):
        columns |= _columns(model, code)
    return pd.DataFrame(columns)


def repaired_rows(model: ModelEvaluation, code: int | None) -> pd.DataFrame:
    """For one subject, and without what it replaces, so that the file can be judged again as it is."""
    columns = _labels(model.single_rows.test_rows) | _columns(model, code)
    replaced = ("confidence_before",) if code is None else ("y_pred", f"prob_{model.label}_before")
    return pd.DataFrame({name: values for name, values in columns.items() if name not in replaced})


def _labels(rows: Dataset) -> dict[str, Any]:
    columns: dict[str, Any] = {"row": rows.numbers()} | ({} if rows.ids is None else {"id": rows.ids})
    carried = [name for name, role in rows.column_roles.items() if role in ("weight", "group")]
    columns |= {name: rows.table[name] for name in carried if rows.ids is None or name != rows.ids.name}
    if rows.is_graded:
        return columns | {"correct": rows.truth}
    for name, codes in (("y_true", rows.truth), ("y_pred", rows.output.predicted)):
        columns |= {} if codes is None else {name: pd.Categorical.from_codes(codes, rows.classes)}
    return columns


def _columns(model: ModelEvaluation, code: int | None) -> dict[str, Array]:
    """Each is named for its method."""
    own = model.single_rows.test_rows
    rows, found = own, fitted(own, code, basis_of(model))
    prefix, temperatures = "confidence" if code is None else f"prob_{model.label}", found.row_temperatures
    columns = {f"{prefix}_{method.removesuffix('_scaling')}": values for method, values in found.methods.items()}
    if temperatures is not None and scores.has_distribution(rows.output) and len(rows.classes) <= MOST_CLASSES_EXPORTED:
        scaled = np.exp(scores.log_softmax(scores.logit_block(rows.output, slice(None)) / temperatures[:, None]))
        columns |= {f"temperature_prob_{label}": values for label, values in zip(rows.classes, scaled.T, strict=True)}
    return columns


def available(model: ModelEvaluation, compute: Callable[[ModelEvaluation, int | None], T]) -> dict[int | None, T]:
    """For the top label and the positive one, as far as the file supports them. With neither, it says why."""
    found, gaps = {}, []
    for code in (None, model.positive):
        try:
            found[code] = compute(model, code)
        except Unavailable as gap:
            gaps.append(gap)
    if not found:
        raise gaps[0]
    return found


def problem(model: ModelEvaluation) -> Unavailable | None:
    try:
        available(model, parameters)
    except Unavailable as gap:
        return gap
    return None
