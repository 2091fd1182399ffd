"""Groups, a given prevalence, and seeded samples and folds."""

from dataclasses import replace

import numpy as np
import pandas as pd

from errdash.data.cache import cached
from errdash.data.columns import are_surely_distinct
from errdash.data.content_order import order_groups, order_rows
from errdash.data.dataset import Dataset, derived, with_sampling
from errdash.metrics.arrays import Array
from errdash.problems import InputError, Unavailable
from errdash.wording import count, quoted

_MOST_DEALT_EVENLY = 100_000  # more come out even by chance, and a shuffle is slow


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


def sample_at_most(rows: Dataset, index: Array, limit: int, seed: int = 0) -> Array:
    """All of these positions, or a random `limit` of them. Neither they nor their order follow the file's order."""
    order = order_rows(rows)
    if len(index) < len(rows):
        is_offered = np.zeros(len(rows), bool)
        is_offered[index] = True
        order = order.compress(is_offered.take(order))
    if len(order) > limit:
        order = order[np.random.default_rng(seed).choice(len(order), limit, replace=False)]
    return order.astype(np.intp)


def sample_for_fit(rows: Dataset, index: Array, limit: int, seed: int = 0) -> tuple[Array, Array | None]:
    """At most `limit` of these positions, and any weights of theirs, with a mean of 1."""
    index, weights = sample_at_most(rows, index, limit, seed), rows.sampling.weights
    return index, None if weights is None or not len(index) else weights[index] / weights[index].mean()


@cached
def assign_folds(rows: Dataset, count: int) -> Array:
    """A fold for each row, whatever the file's order. A group lies in one fold, as does an id if there are enough."""

    def deal(order: Array) -> Array:
        folds = np.zeros(order.max(initial=-1) + 1, np.int8)
        # Not in turn: alike rows lie side by side, and halves that mirror each other would confirm any noise.
        random = np.random.default_rng(0)
        if len(order) <= _MOST_DEALT_EVENLY:
            folds[order] = random.permutation(len(order)) % count
        else:
            folds[order] = random.integers(count, size=len(order), dtype=np.int8)
        return folds

    groups = rows.sampling.groups
    if groups is None and rows.ids is not None and not are_surely_distinct(rows.ids):
        codes, distinct = pd.factorize(rows.ids, use_na_sentinel=False)
        groups = codes if len(distinct) >= count else None
    return deal(order_rows(rows)) if groups is None else deal(order_groups(rows, groups))[groups]
