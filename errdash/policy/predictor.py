"""A learned error predictor as plain numbers: what it reads from a row, and the trees that score it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from errdash.data import variants
from errdash.data.columns import as_categories, as_numbers, kind_of
from errdash.data.dataset import Dataset
from errdash.metrics.arrays import Array
from errdash.policy.trees import LARGEST, Trees
from errdash.problems import InputError
from errdash.wording import quoted

MOST_CATEGORIES = 200


@dataclass(frozen=True)
class Feature:
    kind: str  # a scoring variant: errdash's "score" or the user's "signal"; or a column: "number", "date" or "text"
    name: str
    categories: tuple[str, ...] = ()  # any other text shares the next code

    @property
    def is_score(self) -> bool:
        return self.kind in ("score", "signal")

    @property
    def codes(self) -> int | None:
        return len(self.categories) + 1 if self.kind == "text" else None

    def values(self, dataset: Dataset) -> Array:
        if self.is_score:
            return self._score(dataset).clip(-LARGEST, LARGEST)
        if self.name not in dataset.table:
            raise InputError(f"The learned variant needs the column {quoted(self.name)}. Add it to the file.")
        column = dataset.table[self.name]
        if self.kind == "text":
            return self._codes(column)
        return self._numbers(column).clip(-LARGEST, LARGEST)

    def _score(self, dataset: Dataset) -> Array:
        output = dataset.output
        if self.kind == "signal":
            variant = variants.user_variant(output, self.name) if self.name in output.user_variants else None
        else:
            variant = variants.find_built_in(output, self.name)
        if variant is None:
            cause = f"The learned variant needs the score {quoted(self.name)}, which this file does not give."
            raise InputError(f"{cause} Use a file with the same kind of model outputs.")
        return variant.compute(dataset).values

    def _codes(self, column: pd.Series) -> Array:
        """Another file may hold only those categories that look like numbers, and then be read as numbers."""
        codes, names = as_categories(column)
        known: dict[Any, int] = {name: code for code, name in enumerate(self.categories)}
        if kind_of(column) == "number":
            numbers = pd.to_numeric(pd.Series(self.categories, dtype=object), errors="coerce").tolist()
            known = {number: code for code, number in reversed(list(enumerate(numbers)))}
        keys: list[Any] = list(map(float, names)) if kind_of(column) == "number" else names
        return np.array([*(known.get(key, len(self.categories)) for key in keys), -1], np.int16)[codes]

    def _numbers(self, column: pd.Series) -> Array:
        if kind_of(column) == self.kind:
            return as_numbers(column)
        codes, names = as_categories(column)
        texts = pd.Series(names, dtype=object)
        if self.kind == "date":
            read = as_numbers(pd.to_datetime(texts, errors="coerce", format="ISO8601", utc=True))
        else:
            read = as_numbers(pd.to_numeric(texts, errors="coerce"))
        if len(unread := codes[np.append(np.isnan(read), False)[codes]]):
            cause = f"The learned variant needs a {self.kind} in {quoted(self.name)}, not {quoted(names[unread[0]])}."
            raise InputError(f"{cause} Correct it, or leave the cell empty.")
        return np.append(read, np.nan)[codes]


@dataclass(frozen=True)
class Predictor:
    features: tuple[Feature, ...]
    trees: Trees

    @property
    def columns(self) -> tuple[str, ...]:
        """Those that it reads from the file's table, beside the model's outputs."""
        return tuple(feature.name for feature in self.features if not feature.is_score)

    def chances(self, dataset: Dataset) -> Array:
        """Return each row's chance of being wrong. The rows have the labels of the decision that it was trained for."""
        return self.trees.chances([feature.values(dataset) for feature in self.features])
