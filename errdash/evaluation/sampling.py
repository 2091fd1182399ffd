"""Seeded samples and folds."""

import numpy as np
import pandas as pd

from errdash.metrics.arrays import Array
from errdash.predictions import Predictions


def at_most(index: Array, limit: int, seed: int = 0) -> Array:
    """All of these positions, or a random `limit` of them, in order."""
    if len(index) <= limit:
        return index
    return np.sort(np.random.default_rng(seed).choice(index, limit, replace=False))


def folds(rows: Predictions, count: int) -> Array:
    """A fold for each row. Rows that share an id share a fold, provided that there are enough ids to fill them."""
    generator = np.random.default_rng(0)
    if rows.ids is not None:
        codes, distinct = pd.factorize(rows.ids, use_na_sentinel=False)
        if len(distinct) >= count:
            return generator.permutation(np.resize(np.arange(count, dtype=np.int8), len(distinct)))[codes]
    return generator.permutation(np.resize(np.arange(count, dtype=np.int8), len(rows)))
