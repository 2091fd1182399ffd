""".npy and .npz files. Arrays of Python objects are pickles, and are never loaded."""

import io
import math
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import IO

import numpy as np
import pyarrow as pa

from errdash.metrics.arrays import Array
from errdash.problems import Check, InputError
from errdash.tables import limits
from errdash.tables.checks import agreeing, quoted_list
from errdash.tables.columns import NO_ROWS, Column, make_sheet
from errdash.tables.unpack import zipfile
from errdash.tables.upload import Block, Sheet, names_class_list
from errdash.wording import quoted

_NO_PICKLES = "Python objects, which are not safe to load. Save numbers or text, for example with array.astype(str)."


def read_npy(data: bytes) -> Sheet:
    array = _read_array(io.BytesIO(data), len(data))
    if array is None:
        raise InputError(f"The array holds {_NO_PICKLES}")
    return _sheet({"": array}, _row_count(array), [])


def read_npz(archive: zipfile.ZipFile) -> dict[str, Sheet]:
    arrays = {}
    for member in archive.infolist():
        with archive.open(member) as stream:
            arrays[member.filename.removesuffix(".npy")] = _read_array(stream, member.file_size)
    return read_named(arrays)


def read_named(found: Mapping[str, Array | None]) -> dict[str, Sheet]:
    """Arrays of one length make one table, so a file with validation and test arrays has two."""
    arrays = {name: array for name, array in found.items() if array is not None and array.dtype != object}
    pickled = [name for name in found if name not in arrays]
    if len(arrays) < 2 and not all(map(names_class_list, pickled)):
        raise InputError(f"{quoted_list(pickled)} {agreeing(pickled, 'holds', 'hold')} {_NO_PICKLES}")
    checks = [Check("info", f"Skipped {quoted(name)}: it holds", _NO_PICKLES) for name in pickled]
    arrays = {name: array for name, array in arrays.items() if array.ndim and array.size}
    widths = {array.shape[-1] for array in arrays.values() if array.ndim > 1}
    listing = next((name for name, array in arrays.items() if _lists_classes(name, array, widths)), None)
    classes = None if listing is None or len(arrays) == 1 else tuple(map(str, arrays.pop(listing).astype(str)))
    flat = [len(array) for array in arrays.values() if array.ndim < 3]
    lengths = Counter(
        array.shape[1]
        if array.ndim == 3 and len(array) not in flat and array.shape[1] in flat
        else _row_count(array, flat)
        for array in arrays.values()
    )
    if not lengths:
        raise InputError(NO_ROWS)
    tables = sorted((rows for rows, count in lengths.items() if count > 1), reverse=True) or [max(lengths)]
    for name, array in arrays.items():
        if not set(array.shape[: 2 if array.ndim == 3 else 1]) & set(tables):
            finding = f"Skipped {quoted(name)}: it has {len(array):,} rows, and other arrays have {tables[0]:,}."
            if len(array) * 2 > tables[0] and len(lengths) == len(arrays):
                raise InputError(f"{finding.replace('Skipped', 'Cannot use')} Save one entry for each row in both.")
            checks.append(Check("info", finding, "To use it, save one entry for each row."))
    return {
        f"{rows} rows" if len(tables) > 1 else "": _sheet(arrays, rows, checks).with_class_list(classes)
        for rows in tables
    }


def _lists_classes(name: str, array: Array, widths: set[int]) -> bool:
    named = names_class_list(name) or (name == "labels" and len(array) in widths and array.dtype.kind in "US")
    return named and array.ndim == 1 and len(np.unique(array)) == len(array)


def _row_count(array: Array, known: list[int] | None = None) -> int:
    """Ensembles are stacked either way round; there are more rows than members."""
    if not array.ndim:
        return 0
    return max(array.shape[:2]) if array.ndim == 3 and len(array) not in (known or []) else len(array)


def _read_array(stream: IO[bytes], size: int) -> Array | None:
    version = np.lib.format.read_magic(stream)
    read_header = np.lib.format.read_array_header_1_0 if version == (1, 0) else np.lib.format.read_array_header_2_0
    shape, _, dtype = read_header(stream)
    if dtype.hasobject:
        return None
    if math.prod(shape) * dtype.itemsize > size:
        raise InputError("The array is cut short. Copy or save the file again.")
    limits.check_shape(max(shape, default=0), math.prod(shape) // max((*shape, 1)))
    limits.claim(2 * math.prod(shape) * dtype.itemsize)
    stream.seek(0)
    array = np.lib.format.read_array(stream, allow_pickle=False)
    if array.ndim > 1 and 1 in array.shape[1:]:  # (rows, 1), or a batch axis left in
        array = array.reshape(len(array), *(length for length in array.shape[1:] if length != 1))
    return array.astype(array.dtype.newbyteorder("="), copy=False)


def _sheet(arrays: dict[str, Array], rows: int, checks: list[Check]) -> Sheet:
    def columns() -> Iterator[tuple[str, Column]]:
        for name, array in arrays.items():
            if array.ndim == 3 and len(array) != rows and array.shape[1] == rows:
                array = array.swapaxes(0, 1)
            if array.ndim and len(array) == rows:
                yield from _columns(name, array, alone=len(arrays) == 1)

    return make_sheet(columns(), checks=checks)


def _columns(name: str, array: Array, alone: bool) -> Iterator[tuple[str, Column]]:
    if array.dtype.names:
        for field in array.dtype.names:
            yield from _columns(field, array[field], alone=False)
    elif array.ndim == 1 and array.dtype.kind in "biufUSM":
        yield name, pa.array(array.tolist() if array.dtype.kind in "US" else array)
    elif array.ndim == 2 and alone and _is_a_table(array):
        for column in array.T:
            yield from _columns("", column, alone=False)
    elif array.ndim <= 3 and array.dtype.kind in "biuf":
        yield name, Block(array)
    elif alone:
        raise InputError(
            f"An array of shape {array.shape} and type {array.dtype} is no table of predictions. "
            "Save one label or one vector of class scores for each row."
        )


def _is_a_table(array: Array) -> bool:
    """Labels stacked beside scores, not one score a class."""
    if array.dtype.kind in "US":
        return True
    if array.shape[1] > 1001 or array.dtype.kind not in "iuf":
        return False
    head = array[:1000].astype(np.float64)
    with np.errstate(invalid="ignore"):
        whole = (head == np.round(head)).all(axis=0) & (head != head[0]).any(axis=0)
        sums_to_one = np.allclose(head.sum(axis=1), 1, atol=0.02)
    return bool(whole.any()) and not sums_to_one and (not whole.all() or array.shape[1] == 2)
