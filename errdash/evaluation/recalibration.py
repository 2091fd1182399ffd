"""What recalibration would gain, measured out of fold: for the top label's confidence, or one class's probability."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from errdash.evaluation import calibration, sampling
from errdash.evaluation.model import Model, memoized, require_single_rows, wrong
from errdash.evaluation.questions import ClassQuestion
from errdash.evaluation.view import View
from errdash.metrics import recalibration, significance
from errdash.metrics.arrays import Array, blocks
from errdash.metrics.calibration import Bins, equal_count, equal_width
from errdash.metrics.estimate import Estimate
from errdash.metrics.sampling import mean_loss
from errdash.metrics.significance import Difference
from errdash.metrics.sweep import Sweep
from errdash.predictions import Predictions, scores
from errdash.problems import Unavailable

FOLDS = 5
FEWEST_ROWS = 50
FIT_CELLS = 200_000  # one parameter needs no more
ISOTONIC_FIT_ROWS = 250_000
MEASURED_ROWS = 300_000  # enough to tell any gain that matters
MOST_CLASSES_EXPORTED = 100
LOGISTIC_FIT_ROWS = 60_000
LARGEST_LOG_ODDS = 16.0  # stands in for a probability of exactly 0 or 1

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


def fitted(model: Model, code: int | None) -> Recalibration:
    """`code` is a class, or None for the top label."""
    require_single_rows(model, "Recalibration")
    return _of_confidence(model) if code is None else _of_class(ClassQuestion(model, code))


def _folds(rows: Predictions, event: Array, kinds: str) -> Iterator[tuple[int, Array, Array]]:
    """Each fold's number, its rows as a mask, and the positions of the other rows."""
    if len(rows) < FEWEST_ROWS or event.all() or not event.any():
        raise Unavailable(f"Recalibration needs at least {FEWEST_ROWS} rows, {kinds}.")
    sampling.require_groups(rows, FOLDS, "Recalibration")
    folds = sampling.folds(rows, FOLDS)
    return ((fold, folds == fold, np.flatnonzero(folds != fold)) for fold in range(FOLDS))


def _isotonic(rows: Predictions, stated: Array, event: Array, fold: int, held: Array, rest: Array) -> Array:
    rest, weights = sampling.to_fit(rows, rest, ISOTONIC_FIT_ROWS, fold)
    return recalibration.fit_isotonic(stated[rest], event[rest], weights)(stated[held])


@memoized
def _of_confidence(model: Model) -> Recalibration:
    rows, stated, right = model.predictions, calibration.confidence(model), ~wrong(model)
    width = len(rows.classes) if scores.has_distribution(rows) else 2

    def temperature_on(index: Array, seed: int) -> float:
        sample, weights = sampling.to_fit(rows, index, max(FIT_CELLS // width, 2000), seed)
        return recalibration.fit_temperature(*_logits(rows, sample)[:2], weights)

    temperatures, scaled, isotonic = np.empty((3, len(rows)))
    for fold, held, rest in _folds(rows, right, "some right and some wrong"):
        temperatures[held] = temperature_on(rest, fold)
        isotonic[held] = _isotonic(rows, stated, right, fold, held, rest)
    for block in blocks(len(rows), width):
        logits, _, predicted = _logits(rows, block)
        scaled[block] = np.exp(scores.pick(scores.log_softmax(logits / temperatures[block, None]), predicted))
    methods = {"before": stated, "temperature_scaling": scaled, "isotonic": isotonic}
    return Recalibration(right, methods, {"temperature": temperature_on(np.arange(len(rows)), FOLDS)}, temperatures)


@memoized
def _of_class(question: ClassQuestion) -> Recalibration:
    """With an intercept, since no temperature can undo class weights or down-sampling."""
    rows, stated, event = question.model.predictions, question.probability(), question.event()
    log_odds = question.ranked() if scores.in_log_space(rows) else logit(stated)
    log_odds = np.nan_to_num(log_odds, posinf=LARGEST_LOG_ODDS, neginf=-LARGEST_LOG_ODDS)

    def line_on(index: Array, seed: int) -> tuple[float, float]:
        sample, weights = sampling.to_fit(rows, index, LOGISTIC_FIT_ROWS, seed)
        return recalibration.fit_logistic(log_odds[sample], event[sample], weights)

    logistic, isotonic = np.empty((2, len(rows)))
    for fold, held, rest in _folds(rows, event, "some with the positive label and some without"):
        slope, intercept = line_on(rest, fold)
        logistic[held] = expit(slope * log_odds[held] + intercept)
        isotonic[held] = _isotonic(rows, stated, event, fold, held, rest)
    parameters = dict(zip(("slope", "intercept"), line_on(np.arange(len(rows)), FOLDS), strict=True))
    return Recalibration(event, {"before": stated, "logistic": logistic, "isotonic": isotonic}, parameters)


@memoized
def gains(model: Model, code: int | None, bins: int) -> list[Gain]:
    """The probability as it is, and then under each method."""
    found, sampled = fitted(measured(model), code), measured(model).predictions.sampling
    results: list[Gain] = []
    before: Array | None = None
    for method, stated in found.methods.items():
        sweep, losses = Sweep.of(stated, found.event, sampled), np.square(stated - found.event)
        change = None if before is None else significance.paired_means(before, losses, sampled)
        results.append(
            Gain(method, equal_width(sweep, bins), equal_count(sweep, 10), mean_loss(losses, sampled, 1), change)
        )
        before = losses if before is None else before
    return results


def recalibrated_rows(view: View) -> pd.DataFrame:
    """Under every method that the file supports. `p_LABEL` is the released name for temperature scaling."""
    columns = _labels(view.own.predictions)
    for code in available(view, fitted):
        columns |= _columns(view, code, "p_{}")
    return pd.DataFrame(columns)


def repaired_rows(view: View, code: int | None) -> pd.DataFrame:
    """For one subject, and without what it replaces, so that the file can be judged again as it is."""
    columns = _labels(view.own.predictions) | _columns(view, code, "temperature_prob_{}")
    replaced = ("confidence_before",) if code is None else ("y_pred", f"prob_{view.label}_before")
    return pd.DataFrame({name: values for name, values in columns.items() if name not in replaced})


def _labels(rows: Predictions) -> dict[str, Any]:
    columns: dict[str, Any] = {"row": rows.numbers()} | ({} if rows.ids is None else {"id": rows.ids})
    carried = [name for name, role in rows.column_roles.items() if role in ("weight", "group")]
    columns |= {name: rows.table[name] for name in carried if rows.ids is None or name != rows.ids.name}
    if rows.is_graded:
        return columns | {"correct": rows.truth}
    for name, codes in (("y_true", rows.truth), ("y_pred", rows.predicted)):
        columns |= {} if codes is None else {name: pd.Categorical.from_codes(codes, rows.classes)}
    return columns


def _columns(view: View, code: int | None, scaled_name: str) -> dict[str, Array]:
    """Each is named for its method."""
    rows, found = view.own.predictions, fitted(view.own, code)
    prefix, temperatures = "confidence" if code is None else f"prob_{view.label}", found.row_temperatures
    columns = {f"{prefix}_{method.removesuffix('_scaling')}": values for method, values in found.methods.items()}
    if temperatures is not None and scores.has_distribution(rows) and len(rows.classes) <= MOST_CLASSES_EXPORTED:
        scaled = np.exp(scores.log_softmax(scores.logit_block(rows, slice(None)) / temperatures[:, None]))
        columns |= {scaled_name.format(label): values for label, values in zip(rows.classes, scaled.T, strict=True)}
    return columns


def available(view: View, compute: Callable[[Model, int | None], T]) -> dict[int | None, T]:
    """For the top label and the positive one, as far as the file supports them. With neither, it says why."""
    found, gaps = {}, []
    for code in (None, view.positive):
        try:
            found[code] = compute(view.own, code)
        except Unavailable as gap:
            gaps.append(gap)
    if not found:
        raise gaps[0]
    return found


def problem(view: View) -> Unavailable | None:
    try:
        available(view, lambda model, code: fitted(measured(model), code))
    except Unavailable as gap:
        return gap
    return None
