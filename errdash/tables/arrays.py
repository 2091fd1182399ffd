"""NumPy and MATLAB files. Arrays of Python objects are pickles, and are never loaded."""

import io
import math
import zipfile
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import IO

import numpy as np
import pyarrow as pa

from errdash.metrics.arrays import Array
from errdash.problems import Check, InputError
from errdash.tables import limits
from errdash.tables.checks import report_parser_errors
from errdash.tables.columns import NO_ROWS, ONLY_MEDIA, Column, make_sheet
from errdash.tables.embedded import Pixels, holds_pixels, is_picture_shape
from errdash.tables.upload import Block, Sheet, names_class_list
from errdash.wording import inflect, quote_list, quoted

_NO_PICKLES = "Python objects, which are not safe to load. Save numbers or text, for example with array.astype(str)."


def read_npy(data: bytes) -> Sheet:
    array = _read_array(io.BytesIO(data), len(data))
    if array is None:
        raise InputError(f"The array holds {_NO_PICKLES}")
    return _join_arrays({"": array}, _count_rows(array), [])


def read_npz(data: bytes) -> dict[str, Sheet]:
    archive, arrays = zipfile.ZipFile(io.BytesIO(data)), {}
    for member in archive.infolist():
        with archive.open(member) as stream:
            arrays[member.filename.removesuffix(".npy")] = _read_array(stream, member.file_size)
    return _group_by_length(arrays)


def read_matlab(data: bytes) -> dict[str, Sheet]:
    from scipy.io import loadmat, whosmat  # slow to import

    if data.startswith(b"MATLAB 7.3"):
        raise InputError("This MATLAB file is of version 7.3, which errdash does not read. Save it with -v7.")
    with report_parser_errors("MATLAB"):
        limits.check_shape(1, 1, sum(math.prod(shape) for _, shape, _ in whosmat(io.BytesIO(data))))
        variables = loadmat(io.BytesIO(data), simplify_cells=True)
    arrays = {}
    for name, value in variables.items():
        for field, array in value.items() if isinstance(value, dict) else [(name, value)]:
            if isinstance(array, np.ndarray) and not name.startswith("__") and not array.dtype.names:
                is_text = array.dtype == object and all(isinstance(cell, str) for cell in array.flat)
                arrays[f"{name}.{field}" if field in arrays else field] = array.astype(str) if is_text else array
    if not arrays:
        raise InputError("The MATLAB file holds no plain arrays. Export a table or a categorical with writetable.")
    return _group_by_length(arrays)


def _group_by_length(loaded: Mapping[str, Array | None]) -> dict[str, Sheet]:
    """Arrays of one length make one table, so a file with validation and test arrays has two."""
    arrays = {name: array for name, array in loaded.items() if array is not None and array.dtype != object}
    pickled = [name for name in loaded if name not in arrays]
    if len(arrays) < 2 and not all(map(names_class_list, pickled)):
        raise InputError(f"{quote_list(pickled)} {inflect(pickled, 'holds', 'hold')} {_NO_PICKLES}")
    checks = [Check("info", f"Skipped {quoted(name)}: it holds", _NO_PICKLES) for name in pickled]
    arrays = {name: array for name, array in arrays.items() if array.ndim and array.size}
    pictures = {name: array for name, array in arrays.items() if holds_pixels(name, array[0])}
    arrays = {name: array for name, array in arrays.items() if name not in pictures}
    widths = {array.shape[-1] for array in arrays.values() if array.ndim > 1}
    class_key = next((name for name, array in arrays.items() if _is_class_list(name, array, widths)), None)
    classes = None if class_key is None or len(arrays) == 1 else tuple(map(str, arrays.pop(class_key).astype(str)))
    flat_lengths = [len(array) for array in arrays.values() if array.ndim < 3]
    lengths = Counter(
        array.shape[1]
        if array.ndim == 3 and len(array) not in flat_lengths and array.shape[1] in flat_lengths
        else _count_rows(array, flat_lengths)
        for array in arrays.values()
    )
    if not lengths:
        raise InputError(ONLY_MEDIA if pictures else NO_ROWS)
    tables = sorted((rows for rows, count in lengths.items() if count > 1), reverse=True) or [max(lengths)]
    for name, array in arrays.items():
        if not set(array.shape[: 2 if array.ndim == 3 else 1]) & set(tables):
            finding = f"Skipped {quoted(name)}: it has {len(array):,} rows, and other arrays have {tables[0]:,}."
            if len(array) * 2 > tables[0] and len(lengths) == len(arrays):
                raise InputError(f"{finding.replace('Skipped', 'Cannot use')} Save one entry for each row in both.")
            checks.append(Check("info", finding, "To use it, save one entry for each row."))
    for name in (name for name, array in pictures.items() if len(array) not in tables):
        finding = f"Skipped {quoted(name)}: it has {len(pictures[name]):,} pictures for {tables[0]:,} rows."
        checks.append(Check("info", finding, "To see them, save one for each row."))
    sheets = {}
    for rows in tables:
        sheet = _join_arrays(arrays, rows, checks).with_class_list(classes)
        embedded = {name: Pixels(array) for name, array in pictures.items() if len(array) == rows}
        sheets[f"{rows} rows" if len(tables) > 1 else ""] = replace(sheet, embedded=embedded)
    return sheets


def _is_class_list(name: str, array: Array, widths: set[int]) -> bool:
    is_named = names_class_list(name) or (name == "labels" and len(array) in widths and array.dtype.kind in "US")
    return is_named and array.ndim == 1 and len(np.unique(array)) == len(array)


def _count_rows(array: Array, known_lengths: list[int] | None = None) -> int:
    """Ensembles are stacked either way round; there are more rows than members."""
    if not array.ndim:
        return 0
    return max(array.shape[:2]) if array.ndim == 3 and len(array) not in (known_lengths or []) else len(array)


def _read_array(stream: IO[bytes], size: int) -> Array | None:
    version = np.lib.format.read_magic(stream)
    read_header = np.lib.format.read_array_header_1_0 if version == (1, 0) else np.lib.format.read_array_header_2_0
    shape, _, dtype = read_header(stream)
    if dtype.hasobject:
        return None
    if math.prod(shape) * dtype.itemsize > size:
        raise InputError("The array is cut short. Copy or save the file again.")
    if len(shape) > 2 and is_picture_shape(shape[1:]):  # its pixels are no columns
        limits.check_shape(shape[0], 1, math.prod(shape))
    else:
        limits.check_shape(max(shape, default=0), math.prod(shape) // max((*shape, 1)))
    limits.claim(2 * math.prod(shape) * dtype.itemsize)
    stream.seek(0)
    array = np.lib.format.read_array(stream, allow_pickle=False)
    if array.ndim > 1 and 1 in array.shape[1:]:  # (rows, 1), or a batch axis left in
        array = array.reshape(len(array), *(length for length in array.shape[1:] if length != 1))
    return array.astype(array.dtype.newbyteorder("="), copy=False)


def _join_arrays(arrays: dict[str, Array], rows: int, checks: list[Check]) -> Sheet:
    def list_columns() -> Iterator[tuple[str, Column]]:
        for name, array in arrays.items():
            if array.ndim == 3 and len(array) != rows and array.shape[1] == rows:
                array = array.swapaxes(0, 1)
            if array.ndim and len(array) == rows:
                yield from split_array(name, array, is_alone=len(arrays) == 1)

    return make_sheet(list_columns(), checks=checks)


def split_array(name: str, array: Array, *, is_alone: bool) -> Iterator[tuple[str, Column]]:
    if array.dtype.names:
        for field in array.dtype.names:
            yield from split_array(field, array[field], is_alone=False)
    elif array.ndim == 1 and array.dtype.kind in "biufUSM":
        yield name, pa.array(array.tolist() if array.dtype.kind in "US" else array)
    elif array.ndim == 2 and is_alone and _is_table(array):
        for column in array.T:
            yield from split_array("", column, is_alone=False)
    elif array.ndim <= 3 and array.dtype.kind in "biuf":
        yield name, Block(array)
    elif is_alone:
        raise InputError(
            f"An array of shape {array.shape} and type {array.dtype} is no table of predictions. "
            "Save one label or one vector of class scores for each row."
        )


def _is_table(array: Array) -> bool:
    """Return whether labels are stacked beside scores, so that the columns are not one score a class."""
    if array.dtype.kind in "US":
        return True
    if array.shape[1] > 1001 or array.dtype.kind not in "iuf":
        return False
    head = array[:1000].astype(np.float64)
    with np.errstate(invalid="ignore"):
        is_whole = (head == np.round(head)).all(axis=0) & (head != head[0]).any(axis=0)
        sums_to_one = np.allclose(head.sum(axis=1), 1, atol=0.02)
    return bool(is_whole.any()) and not sums_to_one and (not is_whole.all() or array.shape[1] == 2)
