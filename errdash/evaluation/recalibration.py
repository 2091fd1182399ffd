"""The recalibration that a saved rule holds: a temperature for the top label, and a line for the positive one.

Throughout, `code` is a class, or None for the top label.
"""

import numpy as np

from errdash.data import sampling, scores
from errdash.data.cache import cached
from errdash.data.dataset import (
    Dataset,
    clipped_confidence,
    error_mask,
    require_single_rows,
    scored_rows,
    select_rows,
    unknown_mask,
)
from errdash.data.questions import ClassQuestion
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.metrics.arrays import Array
from errdash.metrics.calibration import fit_logistic, fit_temperature
from errdash.policy.recalibration import Line, Recalibrator, log_odds, logits
from errdash.problems import Unavailable

FOLDS = 5
FEWEST_ROWS = 50
MEASURED_ROWS = 300_000  # enough to tell any gain that matters
TEMPERATURE_FIT_CELLS = 200_000  # one parameter needs no more
LOGISTIC_FIT_ROWS = 60_000

Parameters = dict[str, float]  # a temperature, or a slope and an intercept

read_log_odds = cached(log_odds)  # each fold needs them


def sample_rows(dataset: Dataset) -> Dataset:
    """Return all rows, or a seeded sample of a large file."""
    require_single_rows(dataset, "Recalibration")
    dataset = scored_rows(dataset)
    return dataset if len(dataset) <= MEASURED_ROWS else select_rows(dataset, _find_sample, dataset)


def _find_sample(dataset: Dataset) -> Array:
    return np.sort(sampling.sample_at_most(dataset, np.arange(len(dataset)), MEASURED_ROWS))


def sample_tuning_rows(model: ModelEvaluation) -> Dataset | None:
    """Return the rows to fit on, if they are set apart from the test rows."""
    return sample_rows(model.single_rows.tuning_rows) if model.split else None


def read_probabilities(dataset: Dataset, code: int | None) -> tuple[Array, Array]:
    """Return each row's stated probability, and whether its event came true."""
    if code is None:
        return clipped_confidence(dataset), ~error_mask(dataset)
    question = ClassQuestion(dataset, code)
    return question.probability(), question.event()


def fit_on_rows(dataset: Dataset, code: int | None, index: Array, seed: int) -> Parameters:
    """Return the parameters for the rows at `index`."""
    if code is not None:  # with an intercept, since no temperature can undo class weights or down-sampling
        index, weights = sampling.sample_for_fit(dataset, index, LOGISTIC_FIT_ROWS, seed)
        slope, intercept = fit_logistic(read_log_odds(dataset, code)[index], dataset.truth[index] == code, weights)
        return {"slope": slope, "intercept": intercept}
    has_distribution = scores.has_distribution(dataset.output)
    if has_distribution:  # no temperature gives an unknown class any probability
        index = index[~unknown_mask(dataset)[index]]
        if not len(index):
            raise Unavailable("Temperature scaling needs more rows of the model's own classes.")
    most_rows = max(TEMPERATURE_FIT_CELLS // (len(dataset.classes) if has_distribution else 2), 2000)
    index, weights = sampling.sample_for_fit(dataset, index, most_rows, seed)
    truth = dataset.truth[index] if has_distribution else (~error_mask(dataset)[index]).astype(int)
    return {"temperature": fit_temperature(logits(dataset, index)[0], truth, weights)}


@cached
def fit_parameters(test_rows: Dataset, code: int | None, tuning_rows: Dataset | None) -> Parameters:
    """Return the parameters to deploy. Raises where the rows are too few to check them on unseen ones."""
    require_single_rows(test_rows, "Recalibration")
    read_probabilities(test_rows, code)  # raises where there is nothing to recalibrate
    rows = tuning_rows or test_rows
    _, event = read_probabilities(rows, code)
    if len(rows) < FEWEST_ROWS or event.all() or not event.any():
        kinds = "some right and some wrong" if code is None else "some with the positive label and some without"
        purpose = "" if tuning_rows is None else " to choose on"
        raise Unavailable(f"Recalibration needs at least {FEWEST_ROWS} rows{purpose}, {kinds}.")
    if tuning_rows is None:
        sampling.require_groups(rows, FOLDS, "Recalibration")
    return fit_on_rows(rows, code, np.arange(len(rows)), FOLDS)


def fit_model_parameters(model: ModelEvaluation, code: int | None) -> Parameters:
    return fit_parameters(sample_rows(model.single_rows.test_rows), code, sample_tuning_rows(model))


def fit_supported(model: ModelEvaluation) -> dict[int | None, Parameters]:
    """Return the parameters for the top label and the positive one, as far as the file allows. Raises with neither."""
    parameters, gaps = {}, []
    for code in (None, model.positive):
        try:
            parameters[code] = fit_model_parameters(model, code)
        except Unavailable as gap:
            gaps.append(gap)
    if not parameters:
        raise gaps[0]
    return parameters


def find_problem(model: ModelEvaluation) -> Unavailable | None:
    """Return why nothing can be recalibrated."""
    try:
        fit_supported(model)
    except Unavailable as gap:
        return gap
    return None


def fit_recalibrator(model: ModelEvaluation) -> Recalibrator | None:
    """Return what a saved rule holds, if recalibration was asked for and can be had."""
    if not model.options.recalibrate or find_problem(model):
        return None
    parameters = fit_supported(model)
    top, line = parameters.get(None), parameters.get(model.positive)
    return Recalibrator(top["temperature"] if top else None, Line(model.label, **line) if line else None)
