"""Embedding: a vector for each row, such as a network's last hidden layer."""

from dataclasses import dataclass, replace

import numpy as np

from errdash.metrics.arrays import Array
from errdash.metrics.neighbours import hash_vectors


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

    def has_vector(self) -> Array:
        return self._keep_own(~np.isnan(self.matrix[:, 0]))

    def hash_rows(self) -> Array:
        """Return a number for each row, which equal vectors share."""
        return self._keep_own(hash_vectors(self.matrix.view(np.uint32)))

    def _keep_own(self, by_matrix_row: Array) -> Array:
        return by_matrix_row if self.positions is None else by_matrix_row[self.positions]

    def take(self, index: Array) -> "Embedding":
        return replace(self, positions=np.asarray(index) if self.positions is None else self.positions[index])
