"""What a verdict knows its row by, in every model's file and every version. It is never what a model said.

That is the row's id, if no other row has it. Else it is the row's texts and pictures; else those and its side columns;
else its number, which holds only in files with the same column of labels. The repeats of a row across runs share a key.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from errdash.data.cache import cached
from errdash.data.content_order import can_hash_cells, hash_cells
from errdash.data.dataset import Dataset, Origin
from errdash.data.text_type import TEXT, arrow_to_pandas
from errdash.data.verdicts import Verdict
from errdash.metrics.arrays import Array
from errdash.problems import Unavailable
from errdash.schema import run_column
from errdash.schema.keys import is_running_number
from errdash.schema.measures import is_whole

BY_ID, BY_CONTENT, BY_NUMBER = KINDS = ("id", "content", "number")
NEEDS_SINGLE_ROWS = (
    "Labels are checked row by row, and this table holds counts or is counted by an engine. "
    "Load a sample of its rows, or correct the labels in the table itself."
)
# Side columns that more rows share could as well describe a row of another file.
LEAST_DISTINCT_SHARE = 0.999
_UUID = r"(?i)\{?[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}\}?"
_BLOCK = 2**16


@dataclass(frozen=True, eq=False)
class _FileKeys:
    hashes: Array  # of each row's key
    kinds: Array  # into KINDS
    order: Array  # that sorts the hashes
    ids: pd.Series | None  # as they are spelled in keys


def row_keys(dataset: Dataset, index: Array | Sequence[int]) -> list[str]:
    """Return the keys of the rows at these positions. Any part of a file gives the keys of the whole."""
    origin = get_origin(dataset)
    keys, positions = _compute_keys(origin.rows), np.asarray(index, np.intp)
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
    known, wanted = _compute_keys(origin.rows), _hash_keys(keys)
    starts = np.searchsorted(known.hashes, wanted, "left", known.order)
    sizes = np.searchsorted(known.hashes, wanted, "right", known.order) - starts
    which = np.repeat(np.arange(len(keys)), sizes)
    within = np.arange(len(which)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    positions = known.order[starts[which] + within]
    if origin.positions is not None:
        positions = _invert_positions(dataset)[positions]
    return which[positions >= 0], positions[positions >= 0]


def name_subject(dataset: Dataset) -> str:
    """Return the `about` of verdicts and draws on these rows' truth."""
    if dataset.is_graded:  # a grade is of one model's answer
        columns = dataset.layout.truth.columns if dataset.layout.truth else ()
        return "grade:" + hashlib.sha256(ascii((dataset.source, columns)).encode()).hexdigest()[:12]
    return "" if dataset.labels is None else dataset.classes[1]


def make_verdict(dataset: Dataset, position: int, label: str | None, by: str = "", *, settles: bool = False) -> Verdict:
    """Return a verdict on one of these rows. `label` is one of `dataset.classes`, or None for "cannot tell"."""
    given = dataset.classes[dataset.given_truth[position]]
    return Verdict(row_keys(dataset, [position])[0], label, name_subject(dataset), by, settles, given)


def get_origin(dataset: Dataset) -> Origin:
    if dataset.counts is not None or dataset.sample is not None:
        raise Unavailable(NEEDS_SINGLE_ROWS)
    return dataset.origin or _make_origin(dataset)


@cached
def _make_origin(dataset: Dataset) -> Origin:
    return Origin.of(dataset)


@cached
def _invert_positions(dataset: Dataset) -> Array:
    origin = get_origin(dataset)
    here = np.full(len(origin.rows), -1, np.int32)
    here[origin.positions] = np.arange(len(dataset))
    return here


def _hash_keys(keys: Sequence[str]) -> Array:
    parts = [key.partition(":") for key in keys]
    hashes = pd.util.hash_array(np.array([value for _, _, value in parts], object), categorize=False)
    for place, (kind, _, value) in enumerate(parts):
        if kind in (BY_CONTENT, BY_NUMBER):
            hashes[place] = int(value, 16)
    return hashes


@cached
def _compute_keys(rows: Dataset) -> _FileKeys:
    column = run_column.get_run_column(rows) or next(iter(run_column.list_candidates(rows)), None)
    has_shared_truth = rows.true_codes is not None and not rows.is_graded
    same_row = run_column.find_runs(rows, column).same_row if column and has_shared_truth else None
    if same_row is None:
        hashes, kinds = _hash_rows(rows, None)
    else:
        _, first, repeats = np.unique(same_row, return_index=True, return_inverse=True)
        hashes, kinds = (values[repeats] for values in _hash_rows(rows.take(first), column))
    ids = spell_ids(rows.ids) if rows.ids is not None and (kinds == KINDS.index(BY_ID)).any() else None
    return _FileKeys(hashes, kinds, np.argsort(hashes), ids)


def _hash_rows(rows: Dataset, run: str | None) -> tuple[Array, Array]:
    """Return a distinct hash for each row, and its kind. A row takes the first hash that sets it apart."""
    hashes, kinds = np.zeros(len(rows), np.uint64), np.full(len(rows), KINDS.index(BY_CONTENT), np.int8)
    is_open = np.ones(len(rows), bool)
    if rows.ids is not None:
        hashes = _hash_texts(spell_ids(rows.ids))
        is_missing = rows.ids.isna().to_numpy()
        if pd.Index(hashes[~is_missing]).is_unique:  # else an id names a group, even where that has one row
            is_open = is_missing
            kinds[~is_open] = KINDS.index(BY_ID)

    def refine(values: Array) -> None:
        hashes[is_open] = _combine(hashes[is_open], values[is_open])

    def find_shared() -> Array:
        return pd.Index(hashes).duplicated(keep=False)

    if not is_open.any():
        return hashes, kinds
    shown = [name for name in (*rows.texts, *rows.media) if can_hash_cells(rows, name)]
    if shown:
        for name in sorted(shown):
            refine(hash_cells(rows, name))
        is_open = find_shared()
    for name in _list_side_columns(rows, run) if is_open.any() else ():
        refine(_hash_column(rows.table[name]))
    is_shared = find_shared()
    if shown:  # copies of one text are alike to a model too, so it does not matter which is which
        is_open = is_shared
        refine(_hash_labels(rows))
        refine(pd.Series(hashes).groupby(hashes).cumcount().to_numpy(np.uint64))
        return hashes, kinds
    if 1 - is_shared.mean() >= LEAST_DISTINCT_SHARE and len(rows) > 1:
        is_open = is_shared
    digest = hashlib.sha256(_hash_labels(rows).tobytes()).digest()
    hashes[is_open] = int.from_bytes(digest[:8])
    refine(np.arange(len(rows), dtype=np.uint64))
    kinds[is_open] = KINDS.index(BY_NUMBER)
    return hashes, kinds


def _list_side_columns(rows: Dataset, run: str | None) -> list[str]:
    """Without those that only number the file's lines, since a shuffled file may be numbered anew."""
    model = rows.layout.model and rows.layout.model[0]
    others = {run, model, rows.layout.id, *rows.texts, *rows.media, *rows.leaks, *rows.output.user_variants}
    names = [name for name in rows.table if name not in others and rows.column_roles.get(name, "run") == "run"]
    return sorted(name for name in names if not is_running_number(rows.table[name]))


def spell_ids(ids: pd.Series) -> pd.Series:
    """Return ids as text that is the same whether a file holds 7, 7.0 or 007."""
    if ids.dtype.kind == "f" and is_whole(ids.dropna().to_numpy()) and ids.abs().max() < 2**63:
        ids = ids.astype("Int64")
    if ids.dtype.kind in "iu":
        return arrow_to_pandas(pa.array(ids).cast(pa.string())).fillna("")
    texts = ids.astype(TEXT).fillna("")
    if texts.head(20).str.fullmatch(_UUID).all():
        return texts.str.lower().str.replace("[-{}]", "", regex=True)
    if not texts.str.startswith("0").any():
        return texts
    stripped = texts.str.replace(r"^0+(\d+)$", r"\1", regex=True)
    return stripped if stripped.nunique() == texts.nunique() else texts


def _hash_texts(texts: pd.Series) -> Array:
    blocks = (texts.iloc[start : start + _BLOCK].to_numpy(object) for start in range(0, len(texts), _BLOCK))
    return np.concatenate([pd.util.hash_array(block, categorize=False) for block in blocks])


def _hash_column(column: pd.Series) -> Array:
    """The same for CSV and Parquet, whose types differ."""
    if column.dtype.kind == "M":
        return pd.util.hash_array(column.dt.tz_localize(None).dt.as_unit("us").to_numpy().view(np.int64))
    if column.dtype.kind == "f":  # parsers differ in the last digit
        values = column.to_numpy(float, na_value=np.nan)
        return pd.util.hash_array(np.where(values == np.round(values), values, values.astype(np.float32)))
    if column.dtype.kind in "biu":
        return pd.util.hash_array(column.to_numpy(float, na_value=np.nan))
    codes, values = pd.factorize(column, use_na_sentinel=False)
    return _hash_texts(pd.Series(values).astype(TEXT).fillna(""))[codes]


def _hash_labels(rows: Dataset) -> Array:
    """Rows without labels go by their file, so that their numbers hold in no other."""
    if rows.true_codes is None:
        return np.repeat(_hash_texts(pd.Series([rows.source])), len(rows))
    if rows.labels is None:
        return _hash_texts(pd.Series(rows.classes))[rows.truth]
    hashes = np.zeros(len(rows), np.uint64)
    for code, name in enumerate(_hash_texts(pd.Series(rows.labels.names))):
        hashes += name * rows.labels.truth[:, code].astype(np.uint64)
    return hashes


def _combine(first: Array, second: Array) -> Array:
    return pd.util.hash_array(pd.util.hash_array(first) + second)
