"""A recalibration as plain numbers: a temperature for the confidence, and a logistic line for one class."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from errdash.data import scores
from errdash.data.dataset import Dataset
from errdash.metrics.arrays import Array
from errdash.problems import InputError
from errdash.wording import quoted

LARGEST_LOG_ODDS = 16.0  # stands in for a probability of exactly 0 or 1


def logits(dataset: Dataset, index: slice | Array) -> tuple[Array, Array]:
    """With the predicted codes. A top confidence alone is scaled as "right" against "wrong"."""
    predicted = scores.require_predicted(dataset.output)[index]
    if scores.has_distribution(dataset.output):
        return scores.logit_block(dataset.output, index), predicted
    stated = scores.confidence(dataset.output)[index]
    return np.log(np.stack([1 - stated, stated], axis=1).clip(scores.SMALLEST_PROBABILITY, 1)), np.ones_like(predicted)


def scaled_confidence(dataset: Dataset, temperatures: Array) -> Array:
    """With a temperature for each row."""

    def scaled(block: slice) -> Array:
        values, predicted = logits(dataset, block)
        return np.exp(scores.pick_columns(scores.log_softmax(values / temperatures[block, None]), predicted))

    return scores.compute_by_block(dataset.output, scaled)


def log_odds(dataset: Dataset, code: int) -> Array:
    stated = scores.class_probability(dataset.output, code, lambda: scores.class_score(dataset.output, code))
    values = scores.class_score(dataset.output, code).values if scores.in_log_space(dataset.output) else logit(stated)
    return np.nan_to_num(values, posinf=LARGEST_LOG_ODDS, neginf=-LARGEST_LOG_ODDS)


@dataclass(frozen=True)
class Line:
    """On the log-odds of one label."""

    label: str
    slope: float
    intercept: float

    def probabilities(self, dataset: Dataset) -> Array:
        if self.label not in dataset.classes:
            raise InputError(f"The recalibration is for {quoted(self.label)}. Use a file that scores this class.")
        return expit(self.slope * log_odds(dataset, dataset.classes.index(self.label)) + self.intercept)


@dataclass(frozen=True)
class Recalibrator:
    """Each part is None where the file could not support it."""

    temperature: float | None
    line: Line | None

    def columns_for(self, dataset: Dataset) -> dict[str, Array]:
        """Return the recalibrated probabilities by column name. The rows have the model's predictions."""
        columns = {}
        if self.temperature is not None:
            columns["confidence_temperature"] = scaled_confidence(dataset, np.full(len(dataset), self.temperature))
        if self.line is not None:
            columns[f"prob_{self.line.label}_logistic"] = self.line.probabilities(dataset)
        return columns
