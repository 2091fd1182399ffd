"""The rows' weights and groups, as the options give them; and seeded samples and folds."""

from dataclasses import replace

import numpy as np
import pandas as pd

from errdash.evaluation import sampling_columns, sampling_signs
from errdash.evaluation.distinct import are_surely_distinct
from errdash.evaluation.model import Model, memoized
from errdash.metrics.arrays import Array
from errdash.options import Options
from errdash.predictions import Predictions
from errdash.problems import Check, InputError, Unavailable
from errdash.tables.checks import name_rows
from errdash.wording import count, quoted


def sampled(model: Model, options: Options) -> Model:
    """With its weights and groups. Unasked, a repeating id makes the groups. A row that weighs nothing is left out."""
    rows = model.predictions
    weight = None if options.weight is None else sampling_columns.find(rows, options.weight, "weight")
    if rows.sampling.lots is not None:  # an engine has counted the groups
        group = None
    elif options.group is not None:
        group = sampling_columns.find(rows, options.group, "group")
    else:
        group = None if options.no_groups else sampling_signs.repeating_id(model)
    if weight is None and group is None:
        return model
    if weight == group:
        raise InputError(f"{quoted(str(weight))} cannot be both the weight and the group. Choose another.", "weight")
    weighted = model.changed(("sampled", weight, group), lambda: _sampled(rows, weight, group))
    weights = weighted.predictions.sampling.weights
    return weighted if weights is None or weights.all() else weighted.subset("weighed", lambda: np.flatnonzero(weights))


def _sampled(rows: Predictions, weight: str | None, group: str | None) -> Predictions:
    sampling, marks, checks = rows.sampling, dict(rows.column_roles), list(rows.checks)
    if weight is not None:
        weights = sampling_columns.weights(rows, weight)
        counts = None if marks.get(weight) == "count" else sampling.counts
        sampling, marks[weight] = replace(sampling, counts=counts, weights=weights), "weight"
        if not weights.all():
            finding = f"Left out {name_rows(weights == 0, rows.row_numbers)} with a weight of 0."
            checks.append(Check("info", finding, "This needs no action."))
    if group is not None:
        sampling, marks[group] = replace(sampling, groups=sampling_columns.groups(rows, group)), "group"
    return replace(rows, sampling=sampling, column_roles=marks, checks=tuple(checks))


@memoized
def group_count(model: Model) -> int:
    return _group_count(model.predictions)


def _group_count(rows: Predictions) -> int:
    return rows.rows if rows.sampling.groups is None else rows.sampling.group_count


def counted_groups(model: Model) -> str:
    """As in "60 groups"."""
    lots = model.predictions.sampling.lots
    return count(group_count(model), "group") if lots is None or lots.are_groups else "groups"


def require_groups(rows: Predictions, fewest: int, feature: str) -> None:
    if rows.sampling.groups is not None and (found := _group_count(rows)) < fewest:
        cause = f"{feature} needs at least {fewest} groups, to judge each by the others, and these rows have {found}."
        raise Unavailable(f"{cause} Add more, or choose another column for the groups.", "group")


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


def to_fit(rows: Predictions, index: Array, limit: int, seed: int = 0) -> tuple[Array, Array | None]:
    """At most `limit` of these positions, and any weights of theirs, with a mean of 1."""
    index, weights = at_most(index, limit, seed), rows.sampling.weights
    return index, None if weights is None or not len(index) else weights[index] / weights[index].mean()


def folds(rows: Predictions, count: int) -> Array:
    """A fold for each row. A group lies in one fold; so do rows that share an id, if there are enough ids."""

    def dealt(length: int) -> Array:
        return np.random.default_rng(0).permutation(
            np.tile(np.arange(count, dtype=np.int8), length // count + 1)[:length]
        )

    if (groups := rows.sampling.groups) is not None:
        place = np.cumsum(np.bincount(groups) > 0) - 1  # a filter leaves gaps among the codes
        return dealt(place[-1] + 1)[place[groups]]
    if rows.ids is not None and not are_surely_distinct(rows.ids):
        codes, distinct = pd.factorize(rows.ids, use_na_sentinel=False)
        if len(distinct) >= count:
            return dealt(len(distinct))[codes]
    return dealt(len(rows))
