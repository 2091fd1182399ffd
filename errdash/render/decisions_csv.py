"""Decided rows as CSV, piece by piece. Each cell keeps its value, and none runs as a spreadsheet's formula."""

import codecs
import json
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from errdash.render.export import FORMULA

_PIECE_CELLS = 1 << 20
_NUMBER = r"^\s*[+-]?[.,]?\d[\d.,]*([eE][+-]?\d+)?%?\s*$"  # with either decimal mark
_SHORTENED_FROM = 1e10  # where Arrow starts to write exponents
_EXACT_BELOW = 2**53


def stream_csv(table: Any, header: Sequence[str] | None = None) -> Iterator[bytes]:
    """Yield a DataFrame or a DuckDB relation, under its own names or these. It is never whole in memory."""
    titles = pa.array(map(str, table.columns if header is None else header), pa.string())
    names = _escape_formulas(titles).to_pylist()
    yield codecs.BOM_UTF8  # or Excel would misread UTF-8
    for place, columns in enumerate(_list_pieces(table, max(1, _PIECE_CELLS // len(names)))):
        sink = pa.BufferOutputStream()
        piece = pa.table([_prepare_column(column) for column in columns], names=names)
        csv.write_csv(piece, sink, csv.WriteOptions(include_header=not place))
        yield sink.getvalue().to_pybytes()


def _list_pieces(table: Any, rows: int) -> Iterator[list[pa.Array]]:
    if not isinstance(table, pd.DataFrame):
        yield from (batch.columns for batch in table.to_arrow_reader(rows))
        return
    for start in range(0, len(table), rows):
        yield [_to_arrow(column) for _, column in table.iloc[start : start + rows].items()]


def _to_arrow(column: pd.Series) -> pa.Array:
    if column.dtype == object or isinstance(column.dtype, pd.PeriodDtype | pd.IntervalDtype):
        return pa.array(map(_format_cell, column.where(column.notna(), None).astype(object)), pa.large_string())
    values = pa.array(column)
    return values.combine_chunks() if isinstance(values, pa.ChunkedArray) else values


def _prepare_column(column: pa.Array) -> pa.Array:
    kind = column.type
    if pa.types.is_dictionary(kind):  # each distinct value is prepared once
        return _prepare_column(column.dictionary).take(column.indices)
    if pa.types.is_floating(kind):
        return _spell_out_whole_numbers(column)
    is_plain = (pa.types.is_integer, pa.types.is_decimal, pa.types.is_boolean, pa.types.is_date, pa.types.is_timestamp)
    if any(test(kind) for test in is_plain):
        return column
    if kind not in (pa.string(), pa.large_string()):
        column = pa.array(map(_format_cell, column.to_pylist()), pa.large_string())
    return _escape_formulas(column)


def _spell_out_whole_numbers(numbers: pa.Array) -> pa.Array:
    """A column of long ids turns into floats when one is missing. Arrow would write those as 4.9e+12."""
    wide = numbers.cast(pa.float64()).to_numpy(zero_copy_only=False)
    is_long = (abs(wide) >= _SHORTENED_FROM) & (abs(wide) < _EXACT_BELOW) & (wide == np.floor(wide))
    if not is_long.any():
        return numbers
    whole = pa.array(np.where(is_long, wide, 0).astype(np.int64))
    return pc.if_else(is_long, whole.cast(pa.string()), numbers.cast(pa.string()))


def _format_cell(cell: object) -> str | None:
    """Lists and records become JSON. Bytes are escaped as in Python, so that they can be read back."""
    if isinstance(cell, bytes):
        return cell.decode("latin-1").encode("unicode_escape").decode()
    if isinstance(cell, np.ndarray):
        cell = cell.tolist()
    if isinstance(cell, list | tuple | dict):
        return json.dumps(cell, ensure_ascii=False, default=_format_part)
    return None if cell is None or cell is pd.NaT else str(cell)


def _format_part(part: object) -> object:
    return part.tolist() if isinstance(part, np.ndarray | np.generic) else _format_cell(part)


def _escape_formulas(texts: pa.Array) -> pa.Array:
    is_formula = pc.match_substring_regex(texts, FORMULA)
    if not pc.any(is_formula).as_py():
        return texts
    is_formula = pc.and_not(is_formula, pc.match_substring_regex(texts, _NUMBER))
    return pc.if_else(is_formula, pc.utf8_replace_slice(texts, 0, 0, "'"), texts)
