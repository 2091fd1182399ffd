"""A dataset with the labels that a log of verdicts gives it."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from errdash.data.cache import Keyed, cached
from errdash.data.dataset import Dataset, derived, derived_anew
from errdash.data.layout import LabelColumns
from errdash.data.text_type import TEXT
from errdash.data.verdicts import NO_VERDICTS, VerdictLog
from errdash.evaluation.same_rows import find_same_rows
from errdash.metrics.arrays import Array
from errdash.problems import Unavailable
from errdash.study.row_hashes import spell_ids
from errdash.study.row_keys import (
    NEEDS_SINGLE_ROWS,
    find_named_repeats,
    find_repeats,
    find_rows,
    fits_witnesses,
    has_single_rows,
    list_subjects,
    locate_in_file,
    locate_rows,
    row_keys,
)
from errdash.wording import quoted


class _Changes(Keyed):
    """Keyed by its content, so that a verdict which changes no label leaves every result as it is."""

    def __init__(self, cells: Array) -> None:
        self.positions, self.columns, self.codes = cells.T  # a column is one of several labels, or else 0
        self.key = hashlib.sha256(cells.tobytes()).digest()


def apply_verdicts(
    rows: Dataset, log: VerdictLog, others: Sequence[Dataset], run: str | None
) -> tuple[Dataset, VerdictLog]:
    """Return a file's rows with the labels that were agreed on, and the log as it holds for them.

    `others` are the files that it is compared with. A class that these rows do not know cannot be taken.
    """
    if not has_single_rows(rows):
        if log.labels:
            raise Unavailable(f"The verdicts cannot hold for {quoted(rows.name)}. {NEEDS_SINGLE_ROWS}", "as_given")
        return rows, NO_VERDICTS
    if not log:
        return rows, log
    log = adopt_log(rows, log, others)
    cells = _spread_over_runs(_find_changes(rows, log), find_named_repeats(rows, run))
    return _change_labels(rows, _Changes(np.unique(cells, axis=0))) if len(cells) else rows, log


def adopt_log(rows: Dataset, log: VerdictLog, others: Sequence[Dataset]) -> VerdictLog:
    """Drop the verdicts on another sample with the same ids. Rename rows that only a paired file knows by their key."""
    witnesses = {verdict.witnesses for verdict in log.verdicts}
    foreign = {text for text in witnesses if not fits_witnesses(rows, text, log)}
    keys = list(dict.fromkeys([verdict.row_key for verdict in log.verdicts] + [draw.row_key for draw in log.draws]))
    missing = [key for key, position in zip(keys, find_rows(rows, keys), strict=True) if position < 0]
    renamed: dict[str, str] = {}
    for other in others:
        if other.key != rows.key and has_single_rows(other) and all(fits_witnesses(other, w, log) for w in witnesses):
            renamed = _translate_keys(missing, other, rows) | renamed
    if not foreign and not renamed:
        return log
    verdicts = [verdict for verdict in log.verdicts if verdict.witnesses not in foreign]
    return NO_VERDICTS.add(
        (replace(verdict, row_key=renamed.get(verdict.row_key, verdict.row_key)) for verdict in verdicts),
        (replace(draw, row_key=renamed.get(draw.row_key, draw.row_key)) for draw in log.draws),
    )


def _translate_keys(keys: Sequence[str], other: Dataset, rows: Dataset) -> dict[str, str]:
    theirs = find_rows(other, keys)
    if (theirs < 0).all():
        return {}
    ours = np.append(_match_rows(other, rows), -1)[theirs]
    shared = np.flatnonzero(ours >= 0).tolist()
    return dict(zip((keys[place] for place in shared), row_keys(rows, ours[shared]), strict=True))


@cached
def _match_rows(first: Dataset, second: Dataset) -> Array:
    """Return each first row's position among the second, or -1. Where both have ids, only those say so."""
    positions = np.full(len(first), -1, np.int32)
    same_rows = find_same_rows(first, second)
    if same_rows is None:
        return positions
    ours, theirs = same_rows
    positions[ours] = theirs
    if first.ids is not None and second.ids is not None:
        positions[ours[spell_ids(first.ids).to_numpy()[ours] != spell_ids(second.ids).to_numpy()[theirs]]] = -1
    return positions


def _find_changes(rows: Dataset, log: VerdictLog) -> Array:
    """Return the position, the column and the new code of each label that changes."""
    truth = rows.truth[:, np.newaxis] if rows.labels is None else rows.labels.truth
    subjects = list_subjects(rows)
    columns = {about: column for column, about in enumerate(subjects)}
    keys, cells = [], []
    for (key, about), label in log.labels.items():
        if label in subjects.get(about, ()):
            keys.append(key)
            cells.append((columns[about], subjects[about].index(label)))
    which, positions = find_repeats(rows, keys)
    found = np.column_stack([positions, np.array(cells, np.int64).reshape(-1, 2)[which]])
    return found[truth[found[:, 0], found[:, 1]] != found[:, 2]]


def _spread_over_runs(cells: Array, same_row: Array | None) -> Array:
    if same_row is None:
        return cells
    changes = pd.DataFrame({"row": same_row[cells[:, 0]], "column": cells[:, 1], "code": cells[:, 2]})
    agreed = changes.drop_duplicates().drop_duplicates(["row", "column"], keep=False)
    positions = np.flatnonzero(np.isin(same_row, agreed["row"]))
    repeats = pd.DataFrame({"position": positions, "row": same_row[positions]})
    return repeats.merge(agreed)[["position", "column", "code"]].to_numpy(np.int64)


@derived_anew
def _change_labels(rows: Dataset, changes: _Changes) -> Dataset:
    truth, cells = _compute_truth(rows, changes)
    table = rows.table.copy(deep=False)
    for name, column in cells.items():
        table[name] = column
    if rows.labels is None:
        return replace(rows, true_codes=truth[:, 0], given_codes=rows.truth, table=table)
    labels = replace(rows.labels, truth=truth, given=rows.labels.truth)
    own = labels.names.index(rows.classes[1])
    return replace(rows, true_codes=truth[:, own], given_codes=rows.truth, labels=labels, table=table)


@cached
def _compute_truth(rows: Dataset, changes: _Changes) -> tuple[Array, dict[str, pd.Series]]:
    """Return the new codes, and the file's columns of the truth with them, since a filter may name those."""
    given = rows.truth[:, np.newaxis] if rows.labels is None else rows.labels.truth
    truth = given.copy(order="F")
    truth[changes.positions, changes.columns] = changes.codes
    written = rows.layout.truth or LabelColumns(())
    names = written.columns
    if rows.labels is not None and len(names) != len(rows.labels.names):  # a column of lists stays as it is
        return truth, {}
    cells = {}
    for place, name in enumerate(names):
        column = 0 if rows.labels is None else rows.labels.names.index(written.meanings[str(place)])
        if rows.column_roles.get(name) == "truth":
            spellings = rows.classes if len(names) == 1 else ("0", "1") if rows.labels else None
            cells[name] = _rewrite_cells(rows.table[name], given[:, column], truth[:, column], spellings)
    return truth, cells


def _rewrite_cells(cells: pd.Series, given: Array, truth: Array, classes: Sequence[str] | None) -> pd.Series:
    """A changed row takes the cell of a row that was given its new label, and so the file's own spelling and type."""
    donors, changed = np.arange(len(cells)), np.flatnonzero(given != truth)
    unseen = {}
    for code in np.unique(truth[changed]):
        donor = np.argmax(given == code)
        if given[donor] == code:
            donors[changed[truth[changed] == code]] = donor
        elif classes:
            unseen[code] = classes[code]
    cells = cells.take(donors).reset_index(drop=True)
    for code, label in unseen.items():
        is_number = cells.dtype.kind in "iuf" and label.isdigit()
        cells = cells.mask(truth == code, int(label)) if is_number else cells.astype(TEXT).mask(truth == code, label)
    return cells


@derived
def restore_labels(rows: Dataset) -> Dataset:
    """Return the same rows with their labels as given."""
    if rows.given_codes is None:
        return rows
    labels = rows.labels and replace(rows.labels, truth=rows.labels.given_truth, given=None)
    return replace(rows, true_codes=rows.given_codes, given_codes=None, labels=labels)


@derived
def take_weights(rows: Dataset, whole: Dataset) -> Dataset:
    """Return the rows with the weights that they have in a larger part of their file."""
    index = locate_rows(whole)[locate_in_file(rows)]
    sampling = whole.sampling.take(index)
    return replace(rows, sampling=replace(rows.sampling, weights=sampling.weights, strata=sampling.strata))


@cached
def count_changed(rows: Dataset) -> int:
    """Return how many labels of these rows verdicts have changed. A row that runs repeat counts once."""
    if rows.given_codes is None:
        return 0
    if rows.labels is None:
        return len(set(row_keys(rows, np.flatnonzero(rows.truth != rows.given_codes))))
    positions, columns = np.nonzero(rows.labels.truth != rows.labels.given_truth)
    return len(set(zip(row_keys(rows, positions), columns, strict=True)))
