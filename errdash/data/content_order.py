"""An order of the rows that follows from what they hold, so that sorting or shuffling a file changes no draw.

A true label only orders rows that are otherwise alike. Ids play no part, since they may only number the file's lines.
"""

import zlib
from collections.abc import Iterator

import numpy as np
import pandas as pd

from errdash.data.cache import cached
from errdash.data.dataset import Dataset
from errdash.data.text_type import TEXT
from errdash.metrics.arrays import Array

MOST_HASHED_FILES = 20_000  # pictures or sounds inside a file; more would take too long to read
_BLOCK = 2**15
_TEXT_BLOCK = 2**12
_ODD = np.uint64(0x9E3779B97F4A7C15)
_HALF = np.uint64(32)
_SPARE_BITS = np.uint64(11)  # of a hash, beyond what a float holds
_LABEL_BITS = np.uint64(2**28 - 1)  # the low end of a key, and the only part that depends on the label


@cached
def order_rows(rows: Dataset) -> Array:
    """Return the rows' positions in that order."""
    keys = np.empty(len(rows), np.uint64)
    for block, unlabelled, labelled in _hash_rows(rows):
        keys[block] = _join_hashes(unlabelled, labelled)
    return _argsort(keys)


def order_groups(rows: Dataset, groups: Array) -> Array:
    """Return the codes of the groups that have rows, in the order of their names' hashes or else of their content."""
    sizes = np.bincount(groups)
    present = np.flatnonzero(sizes)
    column = rows.find_role_column("group")
    if column is not None and not rows.table[column].hasnans:
        member = np.empty(len(sizes), np.intp)
        member[groups] = np.arange(len(rows))
        names = rows.table[column].iloc[member[present]]
        return present[_argsort(pd.util.hash_pandas_object(names, index=False, categorize=False).to_numpy())]
    unlabelled_sums, labelled_sums = np.zeros((2, len(sizes)), np.uint64)
    for block, unlabelled, labelled in _hash_rows(rows):
        np.add.at(unlabelled_sums, groups[block], unlabelled)
        np.add.at(labelled_sums, groups[block], labelled)
    return present[_argsort(_join_hashes(unlabelled_sums, labelled_sums)[present])]


@cached
def hash_cells(rows: Dataset, name: str) -> Array:
    """Return a number for each text, path or picture of a column, which equal ones share."""
    column, hashes = rows.table[name], np.empty(len(rows), np.uint64)
    if _is_embedded(rows, name) and len(rows) <= MOST_HASHED_FILES:
        return np.array([_hash_content(rows.media[name].read(cell)) for cell in column], np.uint64)
    for start in range(0, len(rows), _TEXT_BLOCK):
        cells = column.iloc[start : start + _TEXT_BLOCK].astype(TEXT).fillna("")
        hashes[start : start + _TEXT_BLOCK] = pd.util.hash_array(cells.to_numpy(object), categorize=False)
    return hashes


def can_hash_cells(rows: Dataset, name: str) -> bool:
    return len(rows) <= MOST_HASHED_FILES or not _is_embedded(rows, name)


def _is_embedded(rows: Dataset, name: str) -> bool:
    """Return whether the file itself holds the pictures or sounds. Their cells then only number its lines."""
    return name in rows.media and bool(rows.table[name].head(100).astype(TEXT).str.fullmatch(r"\w*#\d+").any())


def _hash_content(content: bytes | Array | None) -> int:
    data = content.tobytes() if isinstance(content, np.ndarray) else content or b""
    return zlib.crc32(data) << 32 | zlib.adler32(data)


def _list_content(rows: Dataset) -> Iterator[tuple[Array, Array | None]]:
    """Yield each column's numbers; or its codes, and a hash for each code. Other text is slow, and never searched."""
    for name in sorted(rows.table.columns):
        column = rows.table[name]
        role = rows.column_roles.get(name)
        if role == "truth" or name in rows.leaks:
            continue
        if name in rows.texts or name in rows.media:
            if can_hash_cells(rows, name):
                yield hash_cells(rows, name) >> _SPARE_BITS, None
        elif role == "id":
            continue
        elif isinstance(column.dtype, pd.CategoricalDtype):
            hashes = pd.util.hash_array(column.cat.categories.astype(str).to_numpy(object), categorize=False)
            yield column.cat.codes.to_numpy(), np.append(hashes, np.uint64(0))
        elif column.dtype.kind == "M":
            yield column.dt.tz_localize(None).to_numpy().view(np.int64), None
        elif column.dtype.kind in "biuf":
            is_plain = isinstance(column.dtype, np.dtype)
            yield column.to_numpy() if is_plain else column.to_numpy(float, na_value=np.nan), None
    if (embedding := rows.embedding) is not None:
        places = slice(None) if embedding.positions is None else embedding.positions
        yield from ((embedding.matrix[places, column], None) for column in (0, embedding.width // 2, -1))
    if "score" not in rows.column_roles.values():  # vectors are not in the table
        for class_scores in (rows.output.probabilities, rows.output.logits):
            if class_scores is not None:
                yield from ((class_scores[:, code], None) for code in (0, -1))


def _hash_rows(rows: Dataset) -> Iterator[tuple[slice, Array, Array]]:
    """Yield each block of rows, with a hash of each row without its label and one with it."""
    columns = list(_list_content(rows))
    for start in range(0, len(rows), _BLOCK):
        block = slice(start, start + _BLOCK)
        hashes = np.zeros(min(_BLOCK, len(rows) - start), np.uint64)
        for values, by_code in columns:
            hashes ^= values[block].astype(np.float64).view(np.uint64) if by_code is None else by_code[values[block]]
            _mix(hashes)
        _mix(hashes)
        labelled = hashes + (np.uint64(0) if rows.true_codes is None else rows.truth[block].astype(np.uint64))
        _mix(labelled)
        yield block, hashes, labelled


def _mix(hashes: Array) -> None:
    hashes ^= hashes >> _HALF
    hashes *= _ODD


def _join_hashes(unlabelled: Array, labelled: Array) -> Array:
    return (unlabelled & ~_LABEL_BITS) | ((labelled >> _HALF) & _LABEL_BITS)


def _argsort(keys: Array) -> Array:
    """Sorting keys whose lowest bits hold their position is several times faster than `np.argsort`."""
    position_bits = np.uint64(2 ** len(keys).bit_length() - 1)
    packed = keys & ~position_bits
    packed |= np.arange(len(keys), dtype=np.uint32)
    packed.sort()
    order = packed.astype(np.uint32)
    order &= np.uint32(position_bits)
    packed |= position_bits
    ties_next = np.append(packed[1:] == packed[:-1], False)
    is_tied = ties_next | np.roll(ties_next, 1)
    tied = order[is_tied]
    tied_keys = keys[tied]
    if (tied_keys[1:] < tied_keys[:-1]).any():  # they differ in the bits that the positions took
        order[is_tied] = tied[np.argsort(tied_keys, kind="stable")]
    return order.view(np.int32)
