"""Several labels a row. Each label is a two-class problem of its own."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from errdash.metrics.arrays import Array


@dataclass(frozen=True, eq=False)
class LabelMatrix:
    """Every array is (rows, labels), stored label by label so that one label's rows are no copy."""

    names: tuple[str, ...]
    truth: Array  # int8, 0 or 1
    predicted: Array  # int8, 0 or 1
    scores: Array | None = None  # float64
    kind: Literal["probability", "logit"] = "probability"

    def take(self, index: Array) -> "LabelMatrix":
        def pick(values: Array) -> Array:
            return np.take(values.T, index, axis=1).T

        scores = None if self.scores is None else pick(self.scores)
        return replace(self, truth=pick(self.truth), predicted=pick(self.predicted), scores=scores)
