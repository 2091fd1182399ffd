"""Whether two models were run on the same rows, and which rows those are."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from errdash.data.cache import cached
from errdash.data.dataset import Dataset, derived, with_sampling
from errdash.evaluation import runs
from errdash.evaluation.model_evaluation import ModelEvaluation, narrow_test_rows
from errdash.evaluation.same_rows import find_key_columns
from errdash.metrics.arrays import Array
from errdash.schema.keys import align_ids


@dataclass(frozen=True, eq=False)
class Pairing:
    paired: bool
    how: str  # or why not; the JSON holds it
    first_rows: Array | None = None  # None where a model's rows are used as they stand
    second_rows: Array | None = None

    @property
    def shared_rows(self) -> int | None:
        """Their number, where the files overlap only in part."""
        return None if self.first_rows is None else len(self.first_rows)


_ONE_TABLE = Pairing(True, "Paired: both models are columns of one table.")
_SEPARATE_COUNTS = Pairing(False, "Unpaired: separate tables of counts do not say which rows go together.")
_OTHER_ROWS = Pairing(
    False, "Unpaired: the files do not hold the same rows, so the tests treat them as separate samples."
)


def _have_same_truth(first: Dataset, second: Dataset, at_first: Array | slice, at_second: Array | slice) -> bool:
    recode = pd.Index(first.classes).get_indexer(second.classes).astype(np.int32)
    return bool(np.array_equal(first.truth[at_first], recode[second.truth[at_second]]))


def _have_same_ids(first: Dataset, second: Dataset) -> bool:
    return first.ids is not None and second.ids is not None and first.ids.equals(second.ids)


def _is_sorted(rows: Dataset) -> bool:
    """Two different samples have the same labels in the same order only if they are sorted by label."""
    return int(np.count_nonzero(rows.truth[1:] != rows.truth[:-1])) < len(rows.classes)


@cached
def pair_rows(first: Dataset, second: Dataset) -> Pairing:
    """Return which rows of two models go together, if any do."""
    pairing = _pair_graded(first, second) if first.is_graded or second.is_graded else _pair_labelled(first, second)
    if not pairing.paired or first.sampling.weights is None or second.sampling.weights is None:
        return pairing
    first_weights = _normalize_weights(first.sampling.weights, pairing.first_rows)
    second_weights = _normalize_weights(second.sampling.weights, pairing.second_rows)
    if np.allclose(first_weights, second_weights, rtol=0.02):
        return pairing
    return Pairing(False, "Unpaired: the same rows have different weights in the two files.")


def _normalize_weights(weights: Array, rows: Array | None) -> Array:
    shared = weights if rows is None else weights[rows]
    return shared / shared.mean()


def _pair_labelled(first: Dataset, second: Dataset) -> Pairing:
    in_order = len(first) == len(second) and _have_same_truth(first, second, slice(None), slice(None))
    if first.counts is not None or second.counts is not None:
        return _ONE_TABLE if in_order and first.source == second.source else _SEPARATE_COUNTS
    order_is_no_proof = not in_order or _is_sorted(first)
    if not (in_order and (_have_same_ids(first, second) or first.source == second.source != "")):
        by_key = _pair_by_key(first, second, search=order_is_no_proof)
        if by_key is not None and (by_key.paired or order_is_no_proof):
            return by_key
    if not in_order:
        return _OTHER_ROWS
    how = f"Paired: the same {first.row_count:,} true labels in the same order."
    if order_is_no_proof:
        how += " They are sorted by label, so add an id column to be sure that the rows match."
    return Pairing(True, how)


def _pair_graded(first: Dataset, second: Dataset) -> Pairing:
    """A grade is each model's own, so it cannot confirm that two rows are the same."""
    is_as_long = len(first) == len(second)
    if is_as_long and first.source == second.source != "":
        return _ONE_TABLE
    if first.counts is not None or second.counts is not None:
        return _SEPARATE_COUNTS
    if _have_same_ids(first, second):
        return Pairing(True, f"Paired by id, on all {len(first):,} rows.")
    have_ids = first.ids is not None and second.ids is not None
    if by_key := _pair_by_key(first, second, search=not have_ids):
        return by_key
    if have_ids or not is_as_long:
        return _OTHER_ROWS
    doubt = "Nothing confirms that the rows match, so add an id column to be sure."
    return Pairing(True, f"Paired by position, as both models have {len(first):,} rows. {doubt}")


def _pair_by_key(first: Dataset, second: Dataset, *, search: bool) -> Pairing | None:
    """Return the pairing by the first key that works, or else why the first one failed. None without a key."""
    failure = None
    for columns in find_key_columns(first, second, search=search):
        first_keys, second_keys = map(pd.Index, align_ids(*columns))
        if first_keys.is_unique and second_keys.is_unique:
            pairing = _pair_matches(first, second, second_keys.get_indexer(first_keys))
            if pairing.paired:
                return pairing
            failure = failure or pairing
    return failure


def _pair_matches(first: Dataset, second: Dataset, matches: Array) -> Pairing:
    """`matches` holds each first row's position among the second rows, or -1."""
    first_rows = np.flatnonzero(matches >= 0)
    second_rows = matches[first_rows]
    shared = len(first_rows)
    if shared < min(len(first), len(second)) / 2:
        ids = f"only {shared:,} ids" if shared else "no id"
        return Pairing(False, f"Unpaired: the files share {ids}, so they count as separate samples.")
    if not (first.is_graded or second.is_graded or _have_same_truth(first, second, first_rows, second_rows)):
        return Pairing(False, "Unpaired: the same ids have different true labels in the two files.")
    if shared == len(first) == len(second):
        return Pairing(True, f"Paired by id, on all {shared:,} rows.", None, second_rows)
    left_out = f"{len(first) - shared:,} rows of {first.name} and {len(second) - shared:,} of {second.name}"
    how = f"Paired by id, on the {shared:,} shared rows; {left_out} are left out."
    return Pairing(True, how, first_rows, second_rows)


def align_models(first: ModelEvaluation, second: ModelEvaluation) -> tuple[ModelEvaluation, ModelEvaluation]:
    """Return both models on their shared rows, in one order; unpaired ones as they are."""
    datasets = first.test_rows, second.test_rows
    pairing = pair_rows(*datasets)
    if pairing.first_rows is not None:
        first = narrow_test_rows(first, _find_shared, *datasets, "first_rows")
    if pairing.second_rows is not None:
        second = narrow_test_rows(second, _find_shared, *datasets, "second_rows")
    return (_share_groups(first, second), _share_groups(second, first)) if pairing.paired else (first, second)


def _find_shared(first: Dataset, second: Dataset, side: str) -> Array:
    return getattr(pair_rows(first, second), side)


def _share_groups(model: ModelEvaluation, other: ModelEvaluation) -> ModelEvaluation:
    """The same rows lie in the same groups, even if only one of the files names them."""
    if other.test_rows.sampling.groups is None or model.test_rows.sampling.groups is not None:
        return model
    all_labels = model.all_labels and _copy_groups(model.all_labels, other.test_rows)
    return replace(model, test_rows=_copy_groups(model.test_rows, other.test_rows), all_labels=all_labels)


@derived
def _copy_groups(dataset: Dataset, other: Dataset) -> Dataset:
    return with_sampling(dataset, replace(dataset.sampling, groups=other.sampling.groups))


def find_partners(first: ModelEvaluation, second: ModelEvaluation) -> Array | None:
    """Return each first row's position among the second's test rows, or -1. None where they cannot be paired.

    Where the models repeat the same rows, but not in step, the first run of each is paired, as comparisons do.
    """
    partners = find_paired_positions(first.test_rows, second.test_rows)
    design = runs.RunDesign.of(first, second, are_paired=False)
    if partners is not None or design is None or not design.share_rows:
        return partners
    first_runs = (next(iter(runs.split_by_run(model).values())).test_rows for model in (first, second))
    within_run = find_paired_positions(*first_runs)
    if within_run is None:
        return None
    partners = np.full(len(first.test_rows), -1)
    partners[_find_first_run(first)] = np.append(_find_first_run(second), -1)[within_run]
    return partners


def find_paired_positions(first: Dataset, second: Dataset) -> Array | None:
    """Return each first row's position among the second rows, or -1. None where they are not the same rows."""
    pairing = pair_rows(first, second)
    if not pairing.paired:
        return None
    if pairing.first_rows is None:
        return np.arange(len(first)) if pairing.second_rows is None else pairing.second_rows
    positions = np.full(len(first), -1)
    positions[pairing.first_rows] = pairing.second_rows
    return positions


def _find_first_run(model: ModelEvaluation) -> Array:
    layout = runs.find_runs(model)
    return np.arange(len(model.test_rows)) if layout is None else np.flatnonzero(layout.codes == 0)
