"""A learned error predictor as plain numbers: what it reads from a row, and the terms and trees that score it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import scipy  # its module `sparse` is slow to import, and loads when first used
from scipy.special import expit

from errdash.data import scores, variants
from errdash.data.columns import as_categories, as_numbers, kind_of
from errdash.data.dataset import Dataset
from errdash.metrics.arrays import Array
from errdash.policy.trees import LARGEST, Trees
from errdash.policy.vocabulary import Matrix, weigh_words
from errdash.problems import InputError
from errdash.wording import quoted

MOST_CATEGORIES = 200
FARTHEST_COORDINATE = 10.0  # of a standardised vector, whose usual length is 1
BLOCK_ROWS = 1 << 19
CONTENT_BLOCK_ROWS = 1 << 13  # with texts or vectors


@dataclass(frozen=True)
class Feature:
    """The kinds are errdash's "score" and the user's "signal", which are scoring variants; the "prediction"; a column
    of "number", "date" or "text" (categories); and a row's content, as "words" or its "embedding".
    """

    kind: str
    name: str
    categories: tuple[str, ...] = ()  # any other text shares the next code. For words, the vocabulary
    centres: tuple[float, ...] = ()  # with the scales, these standardise a number, or each of a vector's
    scales: tuple[float, ...] = ()  # for words, their inverse document frequencies
    floor: float | None = None  # set for a probability, which is read in log-odds down to about this

    @property
    def is_score(self) -> bool:
        return self.kind in ("score", "signal")

    @property
    def is_content(self) -> bool:
        return self.kind in ("words", "embedding")

    @property
    def codes(self) -> int | None:
        return len(self.categories) + 1 if self.kind in ("text", "prediction") else None

    @property
    def width(self) -> int:
        """The columns of its encoding. The last, for a category or a number, says that it is missing."""
        return len(self.scales) if self.is_content else (self.codes or 1) + 1

    def values(self, dataset: Dataset) -> Any:
        """Return a number or a code for each row, or for content a matrix."""
        if self.is_score:
            return self._score(dataset).clip(-LARGEST, LARGEST)
        if self.kind == "prediction":
            return self._codes(list_predicted_labels(dataset))
        if self.kind == "embedding":
            return self._vectors(dataset)
        if self.name not in dataset.table:
            raise InputError(f"The learned variant needs the column {quoted(self.name)}. Add it to the file.")
        column = dataset.table[self.name]
        if self.kind == "words":
            return weigh_words(column, self.categories, self.scales)
        if self.kind == "text":
            return self._codes(column)
        return self._numbers(column).clip(-LARGEST, LARGEST)

    def encode(self, values: Any) -> Matrix:
        """Return the values as the columns of a linear model. Numbers keep their order, with outliers drawn in."""
        if self.is_content:
            return values
        if self.codes:
            ones = np.ones(len(values)), values % self.width, np.arange(len(values) + 1)
            return scipy.sparse.csr_array(ones, shape=(len(values), self.width))
        numbers = values if self.floor is None else to_log_odds(values, self.floor)
        with np.errstate(over="ignore"):
            standardised = ((numbers - self.centres[0]) / self.scales[0]).clip(-LARGEST, LARGEST)
        return np.column_stack([np.nan_to_num(np.arcsinh(standardised)), np.isnan(numbers)])

    def _vectors(self, dataset: Dataset) -> Array:
        """A row without a vector counts as the mean."""
        embedding = dataset.embedding
        if embedding is None or embedding.width != self.width:
            cause = f"The learned variant needs the embedding {quoted(self.name)}, with {self.width:,} numbers a row."
            raise InputError(f"{cause} Add it to the file.")
        standardised = (embedding.vectors() - np.array(self.centres)) / np.array(self.scales)
        return np.nan_to_num(standardised.clip(-FARTHEST_COORDINATE, FARTHEST_COORDINATE), copy=False)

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


def list_predicted_labels(dataset: Dataset) -> pd.Series:
    """Return each row's predicted label, which is missing where the model gave none."""
    return pd.Series(pd.Categorical.from_codes(scores.require_predicted(dataset.output), pd.Index(dataset.classes)))


def to_log_odds(chances: Array, floor: float) -> Array:
    """Like the logit, but finite and still rising at 0 and 1, and where rounding went past them."""
    chances = chances.astype(float).clip(-1, 2)
    return np.arcsinh(chances / floor) - np.arcsinh((1 - chances) / floor)


@dataclass(frozen=True)
class Term:
    """What one feature adds to the log-odds."""

    feature: int
    coefficients: tuple[float, ...]  # one for each column of the feature's encoding
    label: int | None = None  # if set, only for the rows with this code of the feature "prediction"


@dataclass(frozen=True)
class Predictor:
    """The log-odds of an error are the sum of the trees' baseline, the trees and the terms."""

    features: tuple[Feature, ...]
    trees: Trees
    terms: tuple[Term, ...] = ()

    @property
    def columns(self) -> tuple[str, ...]:
        """Those that it reads from the file's table, beside the model's outputs and the embedding."""
        return tuple(feature.name for feature in self.features if feature.kind in ("number", "date", "text", "words"))

    @property
    def needs_embedding(self) -> bool:
        return any(feature.kind == "embedding" for feature in self.features)

    @property
    def vocabulary(self) -> tuple[str, ...]:
        """The words and word pairs from the user's texts that it holds, and that a saved rule would."""
        words = (word for feature in self.features if feature.kind == "words" for word in feature.categories)
        return tuple(dict.fromkeys(words))

    def chances(self, dataset: Dataset) -> Array:
        """Return each row's chance of being wrong. The rows have the labels of the decision that it was trained for."""
        step = CONTENT_BLOCK_ROWS if any(feature.is_content for feature in self.features) else BLOCK_ROWS
        if len(dataset) > step:
            parts = np.split(np.arange(len(dataset)), range(step, len(dataset), step))
            return np.concatenate([self.chances(dataset.take(part)) for part in parts])
        return expit(self.compute_log_odds([feature.values(dataset) for feature in self.features], len(dataset)))

    def compute_log_odds(self, values: Sequence[Any], rows: int) -> Array:
        """`values` holds what each feature gives for the rows."""
        total = self.trees.compute_log_odds(values) if self.trees.trees else np.full(rows, self.trees.baseline)
        kinds = [feature.kind for feature in self.features]
        for term in self.terms:
            own = slice(None) if term.label is None else np.flatnonzero(values[kinds.index("prediction")] == term.label)
            matrix = self.features[term.feature].encode(values[term.feature][own])
            coefficients = np.array(term.coefficients)
            is_dense = isinstance(matrix, np.ndarray)
            # Not through BLAS, where a row's last digit depends on the rows beside it.
            total[own] += np.einsum("ij,j", matrix, coefficients) if is_dense else matrix @ coefficients
        return total
