"""The rows that two files share, found even where their labels differ."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from errdash.data.dataset import Dataset
from errdash.metrics.arrays import Array
from errdash.schema.keys import align_ids, find_key_pairs
from errdash.schema.run_column import find_runs, get_run_column

LEAST_KAPPA = 0.5  # the labels of other rows agree only by chance
FEWEST_SCORES = 10  # distinct ones, for two samples not to share them all by chance


def find_same_rows(first: Dataset, second: Dataset) -> tuple[Array, Array] | None:
    """Return the shared rows' positions in each. None for other rows, and for grades and counts."""
    recode = pd.Index(first.classes).get_indexer(second.classes)
    has_counts = first.counts is not None or second.counts is not None
    if first.is_graded or second.is_graded or has_counts or (recode < 0).all():
        return None
    for first_rows, second_rows, is_sure in _list_matches(first, second):
        ours, theirs = first.truth[first_rows], recode[second.truth[second_rows]]
        if is_sure or _are_related(ours, theirs) or _have_same_output(first, second, first_rows, second_rows):
            return first_rows, second_rows
    return None


def find_key_columns(first: Dataset, second: Dataset, *, search: bool) -> Iterator[tuple[pd.Series, pd.Series]]:
    """Yield the ids and then, with `search`, any other columns whose values match one to one."""
    if first.ids is not None and second.ids is not None:
        yield first.ids, second.ids
        if _have_same_runs(first, second):  # each run repeats the ids
            yield _join_id_and_run(first), _join_id_and_run(second)
    if search:
        first_table, second_table = (
            rows.table[[name for name in rows.table if rows.column_roles.get(name, "id") in ("id", "group")]]
            for rows in (first, second)
        )
        for first_name, second_name in find_key_pairs(first_table, second_table):
            yield first_table[first_name], second_table[second_name]


def _have_same_runs(first: Dataset, second: Dataset) -> bool:
    """Pairing on the runs that both have would waste the others."""
    ours, theirs = get_run_column(first), get_run_column(second)
    return bool(ours and theirs and find_runs(first, ours).names == find_runs(second, theirs).names)


def _join_id_and_run(dataset: Dataset) -> pd.Series:
    assert dataset.ids is not None
    return dataset.ids.astype(str) + "\n" + dataset.table[get_run_column(dataset)].astype(str)


def _list_matches(first: Dataset, second: Dataset) -> Iterator[tuple[Array, Array, bool]]:
    """Yield the positions of rows that may be the same, and whether their ids alone prove it."""
    for columns in find_key_columns(first, second, search=True):
        ours, theirs = map(pd.Index, align_ids(*columns))
        if ours.is_unique and theirs.is_unique:
            matches = theirs.get_indexer(ours)
            shared = np.flatnonzero(matches >= 0)
            if len(shared) >= min(len(first), len(second)) / 2:
                yield shared, matches[shared], columns[0] is first.ids and not _counts_rows(ours)
    if len(first) == len(second):
        yield np.arange(len(first)), np.arange(len(second)), False
        our_scores, their_scores = _get_scores(first), _get_scores(second)
        if our_scores is None or their_scores is None or not np.array_equal(np.sort(our_scores), np.sort(their_scores)):
            return
        if len(np.unique(our_scores)) >= FEWEST_SCORES:  # the same scores in another order
            yield np.lexsort((first.truth, our_scores)), np.lexsort((second.truth, their_scores)), True


def _counts_rows(ids: pd.Index) -> bool:
    """Any two samples may be numbered from 0 or 1."""
    return ids.dtype.kind in "iu" and ids.max() <= 2 * len(ids)


def _are_related(ours: Array, theirs: Array) -> bool:
    """Return whether two columns of labels agree far more than chance, or a sort by label, would make them."""
    size = int(max(ours.max(), theirs.max())) + 2
    our_totals, their_totals = (np.bincount(labels.astype(np.intp) + 1, minlength=size) for labels in (ours, theirs))
    if np.count_nonzero(ours[1:] != ours[:-1]) < 2 * size:
        return False
    chance = float(our_totals @ their_totals) / len(ours) ** 2
    surplus = np.mean(ours == theirs) - chance
    # Kappa's standard error under independence is at most about 1 / sqrt(rows).
    return bool(surplus > max(LEAST_KAPPA, 4 / len(ours) ** 0.5) * (1 - chance))


def _get_scores(rows: Dataset) -> Array | None:
    output = rows.output
    if output.single_score is not None:
        return output.single_score.values
    class_scores = output.logits if output.probabilities is None else output.probabilities
    return output.confidence if class_scores is None else class_scores[:, 0]


def _have_same_output(first: Dataset, second: Dataset, first_rows: Array, second_rows: Array) -> bool:
    ours, theirs = _get_scores(first), _get_scores(second)
    if ours is None or theirs is None:
        if first.output.predicted is None or second.output.predicted is None:
            return False
        ours, theirs = (
            first.output.predicted,
            pd.Index(first.classes).get_indexer(second.classes)[second.output.predicted],
        )
    # Two models that give every row one answer agree on any rows.
    return np.array_equal(ours[first_rows], theirs[second_rows]) and np.ptp(ours) > 0
