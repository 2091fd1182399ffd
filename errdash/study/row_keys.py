"""From rows to the keys that verdicts know them by, and back. `row_hashes.py` says what a key is made of."""

import json
from collections.abc import Sequence

import numpy as np
import pandas as pd

from errdash.data.cache import cached
from errdash.data.dataset import Dataset, Origin
from errdash.data.verdicts import Verdict, VerdictLog
from errdash.metrics.arrays import Array
from errdash.problems import Unavailable
from errdash.schema import run_column
from errdash.schema.assignment import match_column
from errdash.study.row_hashes import BY_CONTENT, BY_ID, BY_NUMBER, KINDS, compute_keys, name_answers, spell_ids

NEEDS_SINGLE_ROWS = (
    "Labels are checked row by row, and this table holds counts or is counted by an engine. "
    "Load a sample of its rows, or correct the labels in the table itself."
)
WITNESSES = 40
FEWEST_CONTRADICTED = 3
MOST_CONTRADICTED_SHARE = 0.3  # another sample contradicts half or more, and corrected labels far fewer
MOST_NUMBERS_PER_ROW = 20  # a sample may keep the numbers that its rows had in a larger table
_NUMBER_AT_END = r"^\D*(\d{1,15})$"


def row_keys(dataset: Dataset, index: Array | Sequence[int]) -> list[str]:
    """Return the keys of the rows at these positions. Any part of a file gives the keys of the whole."""
    origin = get_origin(dataset)
    keys, positions = compute_keys(origin.rows), np.asarray(index, np.intp)
    if origin.positions is not None:
        positions = origin.positions[positions]
    ids = [""] * len(positions) if keys.ids is None else keys.ids.iloc[positions].tolist()
    return [
        f"{BY_ID}:{name}" if KINDS[kind] == BY_ID else f"{KINDS[kind]}:{value:016x}"
        for name, kind, value in zip(ids, keys.kinds[positions].tolist(), keys.hashes[positions].tolist(), strict=True)
    ]


def find_rows(dataset: Dataset, keys: Sequence[str]) -> Array:
    """Return each key's position among these rows, or -1. Of a row that runs repeat, it is the first."""
    which, positions = find_repeats(dataset, keys)
    first = np.full(len(keys), len(dataset))
    np.minimum.at(first, which, positions)
    return np.where(first < len(dataset), first, -1)


def find_repeats(dataset: Dataset, keys: Sequence[str]) -> tuple[Array, Array]:
    """Return, for every row that has one of the keys, that key's place among them and the row's position."""
    if not len(keys):
        return np.empty(0, np.intp), np.empty(0, np.intp)
    origin = get_origin(dataset)
    known, wanted = compute_keys(origin.rows), _hash_keys(keys)
    starts = np.searchsorted(known.hashes, wanted, "left", known.order)
    sizes = np.searchsorted(known.hashes, wanted, "right", known.order) - starts
    which = np.repeat(np.arange(len(keys)), sizes)
    within = np.arange(len(which)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    positions = known.order[starts[which] + within]
    if origin.positions is not None:
        positions = locate_rows(dataset)[positions]
    return which[positions >= 0], positions[positions >= 0]


def find_named_repeats(rows: Dataset, run: str | None) -> Array | None:
    """Return a code that a row's repeats share, where only `--run` says that they are repeats. Their keys differ."""
    column = match_column(run, list(rows.table)) if run else None
    if column is None or rows.is_graded:
        return None
    return _find_same_rows(rows, column)


@cached
def _find_same_rows(rows: Dataset, column: str) -> Array | None:
    if rows.table[column].nunique() > run_column.MOST_RUNS:  # which is refused later, with its remedy
        return None
    return run_column.find_runs(rows, column).same_row


def name_subject(dataset: Dataset) -> str:
    """Return the `about` of verdicts and draws on these rows' truth."""
    if dataset.is_graded:
        return name_answers(get_origin(dataset).rows)
    return "" if dataset.labels is None else dataset.classes[1]


def list_subjects(dataset: Dataset) -> dict[str, tuple[str, ...]]:
    """Return all that a verdict on one of these rows can be about, each with the labels that it can give."""
    if dataset.labels is None:
        return {name_subject(dataset): dataset.classes}
    return {name: (f"not {name}", name) for name in dataset.labels.names}


def make_verdict(dataset: Dataset, position: int, label: str | None, by: str = "", *, settles: bool = False) -> Verdict:
    """Return a verdict on one of these rows. `label` is one of `dataset.classes`, or None for "cannot tell"."""
    key = row_keys(dataset, [position])[0]
    return Verdict(key, label, name_subject(dataset), by, settles, list_witnesses(dataset))


def has_single_rows(dataset: Dataset) -> bool:
    return dataset.counts is None and dataset.sample is None


def get_origin(dataset: Dataset) -> Origin:
    if not has_single_rows(dataset):
        raise Unavailable(NEEDS_SINGLE_ROWS)
    return dataset.origin or _make_origin(dataset)


def locate_in_file(dataset: Dataset) -> Array:
    """Return these rows' positions among those of their file."""
    positions = get_origin(dataset).positions
    return np.arange(len(dataset)) if positions is None else positions


@cached
def _make_origin(dataset: Dataset) -> Origin:
    return Origin.of(dataset)


@cached
def locate_rows(dataset: Dataset) -> Array:
    """Return the position among these rows of each row of their file, or -1."""
    here = np.full(len(get_origin(dataset).rows), -1, np.int32)
    here[locate_in_file(dataset)] = np.arange(len(dataset))
    return here


def _hash_keys(keys: Sequence[str]) -> Array:
    parts = [key.partition(":") for key in keys]
    hashes = pd.util.hash_array(np.array([value for _, _, value in parts], object), categorize=False)
    for place, (kind, _, value) in enumerate(parts):
        if kind in (BY_CONTENT, BY_NUMBER):
            hashes[place] = int(value, 16)
    return hashes


def list_witnesses(dataset: Dataset) -> str:
    """Return a few of the file's ids with their labels, as JSON, if its ids only number its rows, as r1 and r2 do.

    Another sample may be numbered alike, so a verdict carries these, and holds in no file that contradicts many.
    """
    return _list_witnesses(get_origin(dataset).rows)


@cached
def _list_witnesses(rows: Dataset) -> str:
    if rows.ids is None or rows.true_codes is None or rows.is_graded:
        return ""
    # Rows of the commonest class would agree with any sample.
    others = np.flatnonzero(rows.truth != np.bincount(rows.truth).argmax())
    chosen = np.random.default_rng(0).choice(others, min(WITNESSES, len(others)), replace=False)
    numbers = spell_ids(rows.ids.iloc[chosen]).str.extract(_NUMBER_AT_END)[0].astype(float)
    if not (numbers <= MOST_NUMBERS_PER_ROW * len(rows)).all():
        return ""
    labels = {key: rows.classes[code] for key, code in zip(row_keys(rows, chosen), rows.truth[chosen], strict=True)}
    return json.dumps([name_subject(rows), labels], separators=(",", ":"))


def fits_witnesses(dataset: Dataset, witnesses: str, log: VerdictLog) -> bool:
    """A witness that was itself checked says nothing, since the file may have been corrected by that verdict."""
    if not witnesses:
        return True
    about, contradicts = _compare_witnesses(get_origin(dataset).rows, witnesses)
    votes = [vote for key, vote in contradicts.items() if (key, about) not in log.labels]
    return sum(votes) < FEWEST_CONTRADICTED or sum(votes) <= MOST_CONTRADICTED_SHARE * len(votes)


@cached
def _compare_witnesses(rows: Dataset, witnesses: str) -> tuple[str, dict[str, bool]]:
    """Return what they are about, and for each that these rows have whether its label differs here."""
    about, labels = json.loads(witnesses)
    subjects = list_subjects(rows)
    if about not in subjects or rows.true_codes is None:
        return about, {}
    truth = rows.truth if rows.labels is None else rows.labels.truth[:, rows.labels.names.index(about)]
    found = zip(labels.items(), find_rows(rows, list(labels)), strict=True)
    return about, {key: subjects[about][truth[position]] != label for (key, label), position in found if position >= 0}
