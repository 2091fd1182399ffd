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

    def of(self, model: Dataset) -> tuple[Array, Array]:
        """The rows on which this mistake is made, and those on which it could be."""
        rows = model
        if self.kind == "errors":
            return error_mask(model), np.ones(len(rows), dtype=bool)
        is_positive, flagged = rows.truth == self.positive, scores.predicted(rows.output) == self.positive
        possible = is_positive if self.kind == "misses" else ~is_positive
        return possible & (is_positive != flagged), possible


ERRORS = Mistakes()


def usual_kind(view: ModelEvaluation) -> str:
    """With a rare class, error rates only follow how common it is."""
    return "misses" if view.is_rare else "errors"


def sought(view: ModelEvaluation) -> Mistakes:
    """In `view.model`."""
    kind = view.options.weak_spots_in or usual_kind(view)
    return Mistakes(kind, view.decisions.positive) if kind != "errors" and view.has_classes else ERRORS


def problem(view: ModelEvaluation) -> InputError | None:
    if view.has_classes or view.options.weak_spots_in in (None, "errors"):
        return None
    return InputError(f"{NO_CLASSES}, so there are no misses or false alarms. Seek errors.", "weak_spots_in")
