"""What a verdict knows its row by, in every model's file and every version. It is never what a model said.

That is the row's id, if no other row has it. Else it is the row's texts and pictures; else those and its side columns;
else its number, which holds only in files with the same column of labels. The repeats of a row across runs share a key.
"""

import hashlib
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from errdash.data.cache import cached
from errdash.data.content_order import can_hash_cells, hash_cells
from errdash.data.dataset import Dataset
from errdash.data.text_type import TEXT, arrow_to_pandas
from errdash.metrics.arrays import Array
from errdash.schema import run_column
from errdash.schema.keys import is_running_number
from errdash.schema.measures import is_whole

BY_ID, BY_CONTENT, BY_NUMBER = KINDS = ("id", "content", "number")
# Side columns that more rows share could as well describe a row of another file.
LEAST_DISTINCT_SHARE = 0.999
_UUID = r"(?i)\{?[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}\}?"
_BLOCK = 2**16


@dataclass(frozen=True, eq=False)
class FileKeys:
    hashes: Array  # of each row's key
    kinds: Array  # into KINDS
    order: Array  # that sorts the hashes
    ids: pd.Series | None  # as they are spelled in keys


@cached
def name_answers(rows: Dataset) -> str:
    """A grade is of one model's answer. That model is known by all that its file says, in whatever order."""
    hashes = np.zeros(len(rows), np.uint64) if rows.true_codes is None else _hash_labels(rows)
    for name in sorted(rows.table.columns):
        if name not in rows.media and (name == rows.layout.id or not is_running_number(rows.table[name])):
            hashes = _combine(hashes, _hash_column(rows.table[name]))
    columns = rows.layout.truth.columns if rows.layout.truth else ()
    if len(rows.table.columns) <= len(columns):  # only its order tells such rows apart
        hashes = _combine(hashes, np.arange(len(rows), dtype=np.uint64))
    return "grade:" + hashlib.sha256(ascii((int(hashes.sum()), columns)).encode()).hexdigest()[:12]


@cached
def compute_keys(rows: Dataset) -> FileKeys:
    column = run_column.get_run_column(rows) or next(iter(run_column.list_candidates(rows)), None)
    has_shared_truth = rows.true_codes is not None and not rows.is_graded
    same_row = run_column.find_runs(rows, column).same_row if column and has_shared_truth else None
    if same_row is None:
        hashes, kinds = _hash_rows(rows, None)
    else:
        _, first, repeats = np.unique(same_row, return_index=True, return_inverse=True)
        hashes, kinds = (values[repeats] for values in _hash_rows(rows.take(first), column))
    ids = spell_ids(rows.ids) if rows.ids is not None and (kinds == KINDS.index(BY_ID)).any() else None
    return FileKeys(hashes, kinds, np.argsort(hashes), ids)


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
