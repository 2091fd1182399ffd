"""Whether two models were run on the same rows, and which rows those are."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from errdash.data.cache import cached
from errdash.data.dataset import Dataset, derived, with_sampling
from errdash.evaluation.model_evaluation import ModelEvaluation, narrow_test_rows
from errdash.metrics.arrays import Array
from errdash.schema.join import align_ids, find_key_pairs


@dataclass(frozen=True, eq=False)
class Pairing:
    paired: bool
    how: str
    first_rows: Array | None = None  # None where a model's rows are used as they stand
    second_rows: Array | None = None

    @property
    def shared_rows(self) -> int | None:
        """Where the files overlap only in part."""
        return None if self.first_rows is None else len(self.first_rows)


_ONE_TABLE = Pairing(True, "Paired: both models are columns of one table.")
_SEPARATE_COUNTS = Pairing(False, "Unpaired: separate tables of counts do not say which rows go together.")
_OTHER_ROWS = Pairing(
    False, "Unpaired: the files do not hold the same rows, so the tests treat them as separate samples."
)


def _same_truth(first: Dataset, second: Dataset, at_first: Array | slice, at_second: Array | slice) -> bool:
    recode = pd.Index(first.classes).get_indexer(second.classes).astype(np.int32)
    return bool(np.array_equal(first.truth[at_first], recode[second.truth[at_second]]))


def _is_sorted(rows: Dataset) -> bool:
    """Two different samples have the same labels in the same order only if they are sorted by label."""
    return int(np.count_nonzero(rows.truth[1:] != rows.truth[:-1])) < len(rows.classes)


@cached
def pairing(dataset: Dataset, other: Dataset) -> Pairing:
    found, ours, theirs = _by_rows(dataset, other), *(one.sampling.weights for one in (dataset, other))
    if not found.paired or ours is None or theirs is None:
        return found
    ours, theirs = (w if at is None else w[at] for w, at in ((ours, found.first_rows), (theirs, found.second_rows)))
    if np.allclose(ours / ours.mean(), theirs / theirs.mean(), rtol=0.02):
        return found
    return Pairing(False, "Unpaired: the same rows have different weights in the two files.")


def _by_rows(dataset: Dataset, other: Dataset) -> Pairing:
    if dataset.is_graded or other.is_graded:
        return _without_truth(dataset, other)
    in_order = len(dataset) == len(other) and _same_truth(dataset, other, slice(None), slice(None))
    if dataset.counts is not None or other.counts is not None:
        return _ONE_TABLE if in_order and dataset.source == other.source else _SEPARATE_COUNTS
    by_key = None
    same_ids = dataset.ids is not None and other.ids is not None and dataset.ids.equals(other.ids)
    if not (in_order and (same_ids or dataset.source == other.source != "")):
        for ours, theirs in _keys(dataset, other, search=not in_order or _is_sorted(dataset)):
            found = _by_id(dataset, other, theirs.get_indexer(ours))
            if found.paired:
                return found
            by_key = by_key or found
    if by_key and (not in_order or _is_sorted(dataset)):
        return by_key
    if in_order:
        how = f"Paired: the same {dataset.row_count:,} true labels in the same order."
        if _is_sorted(dataset):
            how += " They are sorted by label, so add an id column to be sure that the rows match."
        return Pairing(True, how)
    return _OTHER_ROWS


def _without_truth(first: Dataset, second: Dataset) -> Pairing:
    """A grade is each model's own, so it cannot confirm that two rows are the same."""
    is_as_long = len(first) == len(second)
    if is_as_long and first.source == second.source != "":
        return _ONE_TABLE
    if first.counts is not None or second.counts is not None:
        return _SEPARATE_COUNTS
    if first.ids is not None and second.ids is not None and first.ids.equals(second.ids):
        return Pairing(True, f"Paired by id, on all {len(first):,} rows.")
    by_key = None
    for ours, theirs in _keys(first, second, search=first.ids is None or second.ids is None):
        found = _by_id(first, second, theirs.get_indexer(ours))
        if found.paired:
            return found
        by_key = by_key or found
    if by_key or not is_as_long or (first.ids is not None and second.ids is not None):
        return by_key or _OTHER_ROWS
    doubt = "Nothing confirms that the rows match, so add an id column to be sure."
    return Pairing(True, f"Paired by position, as both models have {len(first):,} rows. {doubt}")


def _keys(first: Dataset, second: Dataset, search: bool) -> Iterator[tuple[pd.Index, pd.Index]]:
    """The ids, then any other columns whose values match one to one. True labels, where there are any, test each."""

    def columns() -> Iterator[tuple[pd.Series, pd.Series]]:
        if first.ids is not None and second.ids is not None:
            yield first.ids, second.ids
        if search:
            ours, theirs = (
                rows.table[[name for name in rows.table if rows.column_roles.get(name, "id") in ("id", "group")]]
                for rows in (first, second)
            )
            yield from ((ours[own], theirs[other]) for own, other in find_key_pairs(ours, theirs))

    for pair in columns():
        ours, theirs = map(pd.Index, align_ids(*pair))
        if ours.is_unique and theirs.is_unique:
            yield ours, theirs


def _by_id(first: Dataset, second: Dataset, matches: Array) -> Pairing:
    ours = np.flatnonzero(matches >= 0)
    theirs = matches[ours]
    if len(ours) < min(len(first), len(second)) / 2:
        return Pairing(False, f"Unpaired: the files share only {len(ours):,} ids, so they count as separate samples.")
    if not (first.is_graded or second.is_graded or _same_truth(first, second, ours, theirs)):
        return Pairing(False, "Unpaired: the same ids have different true labels in the two files.")
    if len(ours) == len(first) == len(second):
        return Pairing(True, f"Paired by id, on all {len(ours):,} rows.", None, theirs)
    left_out = f"{len(first) - len(ours):,} rows of {first.name} and {len(second) - len(ours):,} of {second.name}"
    return Pairing(True, f"Paired by id, on the {len(ours):,} shared rows; {left_out} are left out.", ours, theirs)


def aligned(first: ModelEvaluation, second: ModelEvaluation) -> tuple[ModelEvaluation, ModelEvaluation]:
    """Both models on their shared rows, in one order; unpaired ones as they are."""
    pair = first.test_rows, second.test_rows
    found = pairing(*pair)
    if found.first_rows is not None:
        first = narrow_test_rows(first, _find_shared, *pair, "first_rows")
    if found.second_rows is not None:
        second = narrow_test_rows(second, _find_shared, *pair, "second_rows")
    return (_grouped_like(first, second), _grouped_like(second, first)) if found.paired else (first, second)


def _find_shared(first: Dataset, second: Dataset, side: str) -> Array:
    return getattr(pairing(first, second), side)


def _grouped_like(model: ModelEvaluation, other: ModelEvaluation) -> ModelEvaluation:
    """The same rows lie in the same groups, even if only one of the files names them."""
    if other.test_rows.sampling.groups is None or model.test_rows.sampling.groups is not None:
        return model
    all_labels = model.all_labels and _copy_groups(model.all_labels, other.test_rows)
    return replace(model, test_rows=_copy_groups(model.test_rows, other.test_rows), all_labels=all_labels)


@derived
def _copy_groups(dataset: Dataset, other: Dataset) -> Dataset:
    return with_sampling(dataset, replace(dataset.sampling, groups=other.sampling.groups))
