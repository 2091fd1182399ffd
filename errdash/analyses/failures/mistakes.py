"""The kinds of mistake in which weak spots are sought: all errors, misses or false alarms."""

from dataclasses import dataclass

import numpy as np

from errdash.data import scores
from errdash.data.dataset import Dataset, error_mask
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.metrics.arrays import Array
from errdash.policy.fit import NO_CLASSES
from errdash.problems import InputError


@dataclass(frozen=True)
class Mistakes:
    kind: str = "errors"
    positive: int = 0

    def of(self, dataset: Dataset) -> tuple[Array, Array]:
        """The rows on which this mistake is made, and those on which it could be."""
        if self.kind == "errors":
            return error_mask(dataset), np.ones(len(dataset), dtype=bool)
        is_positive, flagged = dataset.truth == self.positive, scores.require_predicted(dataset.output) == self.positive
        possible = is_positive if self.kind == "misses" else ~is_positive
        return possible & (is_positive != flagged), possible


ERRORS = Mistakes()


def usual_kind(model: ModelEvaluation) -> str:
    """With a rare class, error rates only follow how common it is."""
    return "misses" if model.is_rare else "errors"


def sought(model: ModelEvaluation) -> Mistakes:
    """In `view.model`."""
    kind = model.options.weak_spots_in or usual_kind(model)
    return Mistakes(kind, model.decisions.positive) if kind != "errors" and model.has_classes else ERRORS


def problem(model: ModelEvaluation) -> InputError | None:
    if model.has_classes or model.options.weak_spots_in in (None, "errors"):
        return None
    return InputError(f"{NO_CLASSES}, so there are no misses or false alarms. Seek errors.", "weak_spots_in")
