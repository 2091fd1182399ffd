"""Groups, a given prevalence, and seeded samples and folds."""

from dataclasses import replace

import numpy as np
import pandas as pd

from errdash.data.cache import cached
from errdash.data.columns import are_surely_distinct
from errdash.data.dataset import Dataset, derived, with_sampling
from errdash.metrics.arrays import Array
from errdash.problems import InputError, Unavailable
from errdash.wording import count, quoted


@cached
def count_groups(dataset: Dataset) -> int:
    return dataset.row_count if dataset.sampling.groups is None else dataset.sampling.group_count


def describe_groups(dataset: Dataset) -> str:
    """As in "60 groups"."""
    lots = dataset.sampling.buckets
    return count(count_groups(dataset), "group") if lots is None or lots.are_single_groups else "groups"


def require_groups(rows: Dataset, fewest: int, feature: str) -> None:
    if rows.sampling.groups is not None and (found := count_groups(rows)) < fewest:
        cause = f"{feature} needs at least {fewest} groups, to judge each by the others, and these rows have {found}."
        raise Unavailable(f"{cause} Add more, or choose another column for the groups.", "group")


@derived
def weigh_to_prevalence(dataset: Dataset, code: int, prevalence: float | None) -> Dataset:
    """Weigh the rows by class, so that this one has that share of the same total."""
    if prevalence is None:
        return dataset
    sampling = dataset.sampling
    is_positive = dataset.truth == code
    totals = sampling.totals(is_positive.view(np.int8), 2)
    if not totals.all():
        label = quoted(dataset.classes[code])
        raise InputError(f"A prevalence needs rows both with and without {label}. Choose none.", "prevalence")
    class_weights = np.array([1 - prevalence, prevalence]) * totals.sum() / totals
    weights = class_weights[is_positive.view(np.int8)]
    if sampling.weights is not None:
        weights = weights * sampling.weights
    return with_sampling(dataset, replace(sampling, weights=weights, strata=is_positive))


def sample_at_most(index: Array, limit: int, seed: int = 0) -> Array:
    """All of these positions, or a random `limit` of them, in order."""
    if len(index) <= limit:
        return index
    return np.sort(np.random.default_rng(seed).choice(index, limit, replace=False))


def sample_for_fit(rows: Dataset, index: Array, limit: int, seed: int = 0) -> tuple[Array, Array | None]:
    """At most `limit` of these positions, and any weights of theirs, with a mean of 1."""
    index, weights = sample_at_most(index, limit, seed), rows.sampling.weights
    return index, None if weights is None or not len(index) else weights[index] / weights[index].mean()


@cached
def assign_folds(rows: Dataset, count: int) -> Array:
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
