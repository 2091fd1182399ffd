"""R's .RData, .rda and .rds files. `rdata` parses them, and runs no code.

Its converter is not used: that works through every object, table or not, and pads each text to the longest.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
from rdata.conversion import convert_char
from rdata.parser import DEFAULT_ALTREP_MAP, RObject, RObjectInfo, RObjectType, parse_data

from errdash.metrics.arrays import Array
from errdash.problems import InputError
from errdash.tables import arrays, limits
from errdash.tables.checks import report_parser_errors
from errdash.tables.columns import Column, make_sheet
from errdash.tables.upload import Block, Sheet, names_class_list
from errdash.wording import quote_list

NamedColumns = list[tuple[str, Column]]

_VECTORS = (RObjectType.LGL, RObjectType.INT, RObjectType.REAL, RObjectType.STR)
_BYTES_PER_TEXT = 450  # each is parsed into Python objects
# How a text starts in R's usual format: marked as ASCII, UTF-8 or Latin-1; unmarked; or NA.
_TEXT_START = re.compile(rb"\0(?:\x04\0|\0[\x80\x40])\x09\0|\0\0\0\x09(?:\xff{4}|\0\0..[^\0])", re.DOTALL)
_SAVE_A_TABLE = "Save the predictions alone, as in saveRDS(data.frame(truth, predicted, probability), file)."


def read_r(data: bytes) -> dict[str, Sheet]:
    """Return a sheet for each data frame, and one for the vectors and matrices of each length."""
    _claim_memory(data)
    with report_parser_errors("R", f"Some models and other objects cannot be read. {_SAVE_A_TABLE}"):
        compact = {b"compact_intseq": _expand_sequence, b"compact_realseq": _expand_sequence}
        unwrapped = {b"deferred_string": _unwrap, b"wrap_list": _unwrap}
        parsed = parse_data(data, altrep_constructor_dict={**DEFAULT_ALTREP_MAP, **compact, **unwrapped})
        is_workspace = data.startswith(b"RD")
        objects = _read_pairs(parsed.object) if is_workspace else {"": parsed.object}
        sheets = dict(_Reader(parsed.extra.encoding or "utf-8").find_tables("", objects))
    if not sheets:
        contents = f", only {quote_list(list(objects))}" if is_workspace and objects else ""
        raise InputError(f"The R file holds no rows in a data frame, matrix or vector{contents}. {_SAVE_A_TABLE}")
    return sheets if len(sheets) > 1 or is_workspace else {"": next(iter(sheets.values()))}


def _claim_memory(data: bytes) -> None:
    is_usual_format = data.startswith((b"RDX", b"X\n"))
    texts = sum(1 for _ in _TEXT_START.finditer(data)) if is_usual_format else len(data) // 12
    if texts > limits.MAX_R_TEXTS:
        remedy = "Turn its text columns into factors, or save it as Parquet or CSV."
        raise InputError(f"The R file has more than the limit of {limits.MAX_R_TEXTS:,} texts. {remedy}")
    limits.claim(4 * len(data) + _BYTES_PER_TEXT * texts, "Save the table alone, as Parquet or CSV")


def _expand_sequence(state: RObject) -> tuple[RObjectInfo, Array]:
    """R stores 1:n as three numbers, so a tiny file can hold any number of rows."""
    length, start, step = map(int, state.value)
    limits.check_shape(length, 1)
    limits.claim(16 * length)
    return replace(state.info), np.arange(start, start + length * step, step)


def _unwrap(state: RObject) -> tuple[RObjectInfo, Any]:
    """Return the vector inside a wrapper. Numbers that R has yet to turn into text stay numbers."""
    inner = state.value[0]
    return replace(inner.info, attributes=False), inner.value


def _read_pairs(pairs: RObject | None) -> dict[str, RObject]:
    """Return the entries of a linked list, which is how R stores a workspace and an object's attributes."""
    entries = {}
    while pairs is not None and pairs.info.type is RObjectType.LIST and pairs.tag is not None:
        symbol = pairs.tag.referenced_object or pairs.tag
        entries[symbol.value.value.decode(errors="replace")], pairs = pairs.value
    return entries


class _Reader:
    def __init__(self, encoding: str) -> None:
        self._encoding = encoding  # of texts that name none

    def find_tables(self, path: str, objects: dict[str, RObject]) -> Iterator[tuple[str, Sheet]]:
        """Yield the tables among the objects of a workspace or a list. Models and functions are passed over."""
        by_length: dict[int, dict[str, RObject]] = defaultdict(dict)
        for name, item in objects.items():
            classes, inner_path = self._read_names(item, "class"), "$".join(filter(None, (path, name)))
            if "data.frame" in classes:
                if any(_count_rows(column) for column in item.value):
                    yield inner_path, make_sheet(self._read_data_frame(item))
            elif item.info.type is RObjectType.VEC and classes in ([], ["list"]):
                yield from self.find_tables(inner_path, dict(self._list_entries(item)))
            elif item.info.type in _VECTORS and "table" not in classes and not name.startswith(".Random"):
                by_length[_count_rows(item)][name] = item
        for rows in sorted((rows for rows in by_length if rows > 1), reverse=True):
            vectors = by_length[rows]
            if not all(map(names_class_list, vectors)):
                limits.check_shape(rows, len(vectors), sum(len(item.value) for item in vectors.values()))
                columns = [column for name, item in vectors.items() for column in self._read_columns(name, item)]
                yield "$".join(filter(None, (path, ", ".join(list(vectors)[:3])))), make_sheet(columns)

    def _list_entries(self, item: RObject) -> Iterator[tuple[str, RObject]]:
        names = self._read_names(item, "names") or [""] * len(item.value)
        for place, (name, entry) in enumerate(zip(names, item.value, strict=True), start=1):
            yield name or f"V{place}", entry

    def _read_data_frame(self, frame: RObject) -> NamedColumns:
        entries = list(self._list_entries(frame))
        rows = _count_rows(frame)
        limits.check_shape(rows, len(entries), sum(len(entry.value) for _, entry in entries))
        columns = [column for name, entry in entries for column in self._read_columns(name, entry)]
        row_names = self._read_cells(_read_pairs(frame.attributes)["row.names"])
        # R stores the usual 1, 2, 3 as NA and their number.
        are_numbering = row_names.null_count or row_names.equals(pa.array(np.arange(1, rows + 1, dtype=np.int32)))
        return columns if are_numbering or "index" in dict(columns) else [("index", row_names), *columns]

    def _read_columns(self, name: str, item: RObject) -> NamedColumns:
        """Return the columns that a vector, a matrix or a data frame within a data frame stands for."""
        attributes = _read_pairs(item.attributes)
        if "data.frame" in self._read_names(item, "class"):
            inner = (self._read_columns(f"{name}.{key}", entry) for key, entry in self._list_entries(item))
            return [column for columns in inner for column in columns]
        if item.info.type is RObjectType.VEC:
            kinds = {cell.info.type for cell in item.value} - {RObjectType.NILVALUE}
            if item.info.object and "levels" not in attributes and "names" in attributes:  # a record, such as POSIXlt
                return []
            if len(kinds) != 1 or not kinds.issubset(_VECTORS):
                return []
            cells = [None if cell.value is None else self._read_vector(cell).to_pylist() for cell in item.value]
            return [(name, pa.array(cells))]
        if item.info.type not in _VECTORS:
            return []
        rows = _count_rows(item)
        return [(name, self._read_vector(item))] if len(item.value) == rows else self._read_matrix(name, item)

    def _read_matrix(self, name: str, matrix: RObject) -> NamedColumns:
        attributes = _read_pairs(matrix.attributes)
        shape, cells = tuple(attributes["dim"].value), self._read_vector(matrix)
        titles = self._read_texts(attributes["dimnames"].value[-1]) if "dimnames" in attributes else []
        if matrix.info.type in (RObjectType.REAL, RObjectType.INT):
            values = np.ascontiguousarray(cells.to_numpy(zero_copy_only=False).reshape(shape, order="F"))
            if not titles:
                return list(arrays.split_array(name, values, is_alone=not name))
            sums = values.sum(axis=-1)
            if len(shape) == 3 or np.allclose(sums[~np.isnan(sums)], 1, atol=0.02):
                return [(name, Block(values, tuple(titles)))]
        if len(shape) > 2:
            return []
        rows, width = shape
        titles = titles or [f"V{place}" for place in range(1, width + 1)]
        prefix = f"{name}." if name else ""
        return [(prefix + title, cells.slice(place * rows, rows)) for place, title in enumerate(titles)]

    def _read_vector(self, vector: RObject) -> pa.Array:
        """Return the cells as what their class makes of them."""
        classes = self._read_names(vector, "class")
        if "integer64" in classes:  # whole numbers in the bits of fractions
            numbers = vector.value.view(np.int64)
            return pa.array(numbers, mask=numbers == np.iinfo(np.int64).min)
        cells = self._read_cells(vector)
        if "factor" in classes:
            return pa.array([None, *self._read_names(vector, "levels")], pa.string()).take(cells)
        if "Date" in classes or "POSIXct" in classes:
            milliseconds = cells.to_numpy(zero_copy_only=False) * (86_400_000.0 if "Date" in classes else 1000.0)
            return pa.array(milliseconds.round().astype("datetime64[ms]"), mask=~np.isfinite(milliseconds))
        return cells

    def _read_cells(self, vector: RObject) -> pa.Array:
        if vector.info.type is RObjectType.STR:
            texts = (convert_char(cell, default_encoding=self._encoding) for cell in vector.value)
            # Bytes are left where R recorded no encoding, as on Windows before R 4.2.
            decoded = [text.decode("cp1252", "replace") if isinstance(text, bytes) else text for text in texts]
            return pa.array(decoded, pa.string())
        return pa.array(vector.value, from_pandas=not np.ma.isMaskedArray(vector.value))

    def _read_texts(self, vector: RObject | None) -> list[str]:
        if vector is None or vector.info.type not in _VECTORS:
            return []
        return self._read_cells(vector).cast(pa.string()).fill_null("").to_pylist()

    def _read_names(self, item: RObject, attribute: str) -> list[str]:
        return self._read_texts(_read_pairs(item.attributes).get(attribute))


def _count_rows(item: RObject) -> int:
    attributes = _read_pairs(item.attributes)
    if "row.names" in attributes:
        return max(map(_count_rows, item.value), default=0)
    return int(attributes["dim"].value[0]) if "dim" in attributes else len(item.value)
