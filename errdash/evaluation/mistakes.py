"""The kinds of mistake in which weak spots are sought: all errors, misses or false alarms."""

from dataclasses import dataclass

import numpy as np

from errdash.evaluation.model import Model, wrong
from errdash.evaluation.view import NO_CLASSES, View
from errdash.metrics.arrays import Array
from errdash.predictions import scores
from errdash.problems import InputError


@dataclass(frozen=True)
class Mistakes:
    kind: str = "errors"
    positive: int = 0

    def of(self, model: Model) -> tuple[Array, Array]:
        """The rows on which this mistake is made, and those on which it could be."""
        rows = model.predictions
        if self.kind == "errors":
            return wrong(model), np.ones(len(rows), dtype=bool)
        is_positive, flagged = rows.truth == self.positive, scores.predicted(rows) == self.positive
        possible = is_positive if self.kind == "misses" else ~is_positive
        return possible & (is_positive != flagged), possible


ERRORS = Mistakes()


def usual_kind(view: View) -> str:
    """With a rare class, error rates only follow how common it is."""
    return "misses" if view.is_rare else "errors"


def sought(view: View) -> Mistakes:
    """In `view.model`."""
    kind = view.options.weak_spots_in or usual_kind(view)
    return Mistakes(kind, view.judged_positive) if kind != "errors" and view.has_classes else ERRORS


def problem(view: View) -> InputError | None:
    if view.has_classes or view.options.weak_spots_in in (None, "errors"):
        return None
    return InputError(f"{NO_CLASSES}, so there are no misses or false alarms. Seek errors.", "weak_spots_in")
