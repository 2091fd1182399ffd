"""Embedding: a vector for each row, such as a network's last hidden layer."""

from dataclasses import dataclass, replace

import numpy as np

from errdash.metrics.arrays import Array


@dataclass(frozen=True, eq=False)
class Embedding:
    """Some rows of a file's vectors. A filter or a split keeps positions, since a copy would be large."""

    name: str  # the column, or the prefix of numbered columns
    matrix: Array  # rows by numbers, in single precision. A row without a vector is all NaN
    positions: Array | None = None  # into `matrix`; None for all its rows

    def __len__(self) -> int:
        return len(self.matrix if self.positions is None else self.positions)

    @property
    def width(self) -> int:
        return int(self.matrix.shape[1])

    def vectors(self, index: Array | slice = slice(None)) -> Array:
        """Return these rows' vectors. Ask for a block at a time where there are many."""
        return self.matrix[index if self.positions is None else self.positions[index]]

    def take(self, index: Array) -> "Embedding":
        return replace(self, positions=np.asarray(index) if self.positions is None else self.positions[index])
