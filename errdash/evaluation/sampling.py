"""The rows' weights and groups, as the options give them; and seeded samples and folds."""

from dataclasses import replace

import numpy as np
import pandas as pd

from errdash.evaluation.model import Model
from errdash.metrics.arrays import Array
from errdash.options import Options
from errdash.predictions import Predictions
from errdash.problems import InputError
from errdash.roles.assignment import find_column
from errdash.wording import quoted


def sampled(model: Model, options: Options) -> Model:
    """With its weights and groups. A row that weighs nothing is left out."""
    if not options.has("weight", "group"):
        return model
    weighted = model.changed(("sampled", options.weight, options.group), lambda: _sampled(model.predictions, options))
    weights = weighted.predictions.sampling.weights
    return weighted if weights is None or weights.all() else weighted.subset("weighed", lambda: np.flatnonzero(weights))


def _sampled(rows: Predictions, options: Options) -> Predictions:
    sampling, marks = rows.sampling, dict(rows.column_roles)
    if options.weight is not None:
        column = find_column(options.weight, list(rows.table))
        sampling, marks[column] = replace(sampling, weights=rows.table[column].to_numpy(float)), "weight"
    if options.group is not None:
        column = find_column(options.group, list(rows.table))
        groups = pd.factorize(rows.table[column], use_na_sentinel=False)[0]
        sampling, marks[column] = replace(sampling, groups=groups), "id"
    return replace(rows, sampling=sampling, column_roles=marks)


def at_prevalence(model: Model, code: int, prevalence: float | None) -> Model:
    """Weighted by class, so that this one has that share of the same total."""

    def weighted() -> Predictions:
        assert prevalence is not None
        rows, sampling = model.predictions, model.predictions.sampling
        positive = rows.truth == code
        masses = sampling.totals(positive.view(np.int8), 2)
        if not masses.all():
            label = quoted(rows.classes[code])
            raise InputError(f"A prevalence needs rows both with and without {label}. Choose none.", "prevalence")
        weights = (np.array([1 - prevalence, prevalence]) * masses.sum() / masses)[positive.view(np.int8)]
        weights = weights if sampling.weights is None else weights * sampling.weights
        return replace(rows, sampling=replace(sampling, weights=weights, strata=positive))

    return model if prevalence is None else model.changed(("prevalence", code, prevalence), weighted)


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
