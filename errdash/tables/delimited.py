"""CSV and its relatives. The layout is learnt from the first lines; Arrow then reads the body at full speed."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from errdash.problems import Check, InputError
from errdash.tables import grid, limits
from errdash.tables.columns import make_sheet
from errdash.tables.dialect import NO_SEPARATOR, Dialect, sniff
from errdash.tables.numbers import uses_decimal_comma
from errdash.tables.upload import Sheet

_HEAD_BYTES = 2**19
_PIECE_BYTES = 2**25
_NULLS = ["", "NA", "NaN", "nan", "null", "NULL", "N/A"]
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9]\d{0,14})(\.\d+)?([eE][-+]?\d+)?")
_SHORT_NUMBER = re.compile(r"\d+(\.\d{1,3})?")


@dataclass(frozen=True)
class TextShape:
    """What the first lines tell."""

    dialect: Dialect
    header: grid.Header
    skipped: int  # the lines above the first row
    start: int  # and their bytes
    head: list[grid.Row]
    decimal_comma: bool


def read_delimited(data: bytes, separator: str | None, checks: list[Check]) -> tuple[Sheet, str | None]:
    """The table in UTF-8 text, and its separator."""
    try:
        shape = shape_of(data, separator)
        separator = shape.dialect.separator
        return _read(data, shape, checks), None if separator == NO_SEPARATOR else separator
    except csv.Error as error:
        raise InputError(f"The text cannot be split into cells ({error}). Check its quotation marks.") from None


def shape_of(data: bytes, separator: str | None) -> TextShape:
    lines = _first_lines(data)
    limits.check_shape(1, max(lines[0].count(mark) for mark in ",;\t") if lines else 0)
    dialect = sniff(lines or [""], data, separator)
    numbered = list(dialect.rows(lines))
    header = grid.find_header([row for _, row in numbered])
    limits.check_shape(1, len(header.names))
    skipped = numbered[header.first_data_row - 1][0] if header.first_data_row else 0
    start = sum(len(line.encode()) for line in lines[:skipped])
    head = [row for _, row in numbered[header.first_data_row :] if not grid.is_blank(row)]
    habit = uses_decimal_comma(cell.strip() for row in head[:50] for cell in row[:200])
    return TextShape(dialect, header, skipped, start, head, dialect.separator == ";" if habit is None else habit)


def _read(data: bytes, shape: TextShape, checks: list[Check]) -> Sheet:
    dialect, header, start, decimal_comma = shape.dialect, shape.header, shape.start, shape.decimal_comma
    end, footer = _end_of_table(data, start, dialect, shape.head)
    body = pa.py_buffer(data).slice(start, end - start)
    line_count = _count_lines(body)
    limits.check_shape(line_count, len(header.names))
    limits.claim(3 * len(body) + 12 * line_count * len(header.names))
    # Without quotation marks, Arrow can cut the text at any line end, which is faster.
    is_quoted = dialect.quote and data.find(dialect.quote.encode(), start, end) >= 0
    regular = dialect if is_quoted else replace(dialect, quote=None)
    columns = _read_regular(body, regular, header.names, shape.head, decimal_comma)
    if columns is None:
        rows = _rows_with_closed_quotes(body, dialect, shape.skipped)
        columns = grid.text_columns(rows, header.names)

    def handed_over() -> Iterator[tuple[str, pa.ChunkedArray]]:
        columns.reverse()  # so that each is freed once it is converted
        return ((name, columns.pop()) for name in header.names)

    return make_sheet(handed_over(), decimal_comma=decimal_comma, checks=[*checks, *header.checks, *footer])


def _count_lines(text: bytes | pa.Buffer) -> int:
    codes = np.frombuffer(text, np.uint8)
    pieces = [codes[start : start + 2**18] for start in range(0, len(codes), 2**18)]
    feeds = sum(np.count_nonzero(piece == ord("\n")) for piece in pieces)
    return int(feeds or sum(np.count_nonzero(piece == ord("\r")) for piece in pieces))


def _first_lines(data: bytes) -> list[str]:
    lines: list[str] = []
    size = 0
    for line in islice(io.TextIOWrapper(io.BytesIO(data), "utf-8", newline=""), grid.HEAD_ROWS):
        lines.append(line)
        size += len(line)
        if size > _HEAD_BYTES and len(lines) >= 10:
            break
    return lines


def _end_of_table(data: bytes, start: int, dialect: Dialect, head: Sequence[grid.Row]) -> tuple[int, list[Check]]:
    lines = data[max(start, len(data) - _HEAD_BYTES) :].splitlines(keepends=True)[-40:]
    # A line with an odd number of quotation marks is part of a longer cell, so nothing above it is a footer.
    lines = lines[max((at for at, line in enumerate(lines) if line.count(b'"') % 2), default=0) :]
    tail = [next(dialect.rows([line.decode(errors="replace")]), (0, []))[1] for line in lines]
    count, checks = grid.count_footer(tail, head)
    is_short = len(head) > 1 and len(tail) > 1 and len(tail[-1]) < len(head[0])
    if is_short and not count and not data.endswith((b"\n", b"\r")):
        checks.append(Check("warning", "The last line is incomplete: the file may be cut short.", "Copy it again."))
    return len(data) - sum(map(len, lines[len(lines) - count :])), checks


def _read_regular(
    body: pa.Buffer, dialect: Dialect, names: list[str], head: Sequence[grid.Row], decimal_comma: bool
) -> list[pa.ChunkedArray] | None:
    """The columns, or None if rows are uneven or otherwise need a closer look."""
    if dialect.separator == " " or any(len(row) != len(names) for row in head[:-1]):
        return None
    first_bytes = body.slice(0, min(len(body), _HEAD_BYTES)).to_pybytes()
    if dialect.quote and f"{dialect.separator} {dialect.quote}".encode() in first_bytes:
        return None  # Arrow takes a quotation mark after a space for text
    samples = zip(*(row for row in head if len(row) == len(names)), strict=True)
    guessed = [_arrow_type(cells, decimal_comma) for cells in samples] or [pa.string()] * len(names)
    floats = [pa.float64() if kind == pa.int64() else kind for kind in guessed]
    for kinds in dict.fromkeys(map(tuple, (guessed, floats, [pa.string()] * len(names)))):
        try:
            table = _parse(body, dialect, kinds)
        except pa.ArrowInvalid as error:
            if "conversion error" in str(error):
                continue
            return None
        if _holds_header_again(table, names) or _ends_inside_quotes(table):
            return None
        return _without_blank_rows(table).columns
    return None


def _parse(body: pa.Buffer, dialect: Dialect, kinds: Sequence[pa.DataType]) -> pa.Table:
    types = {str(at): kind for at, kind in enumerate(kinds)}
    options = (
        pyarrow.csv.ReadOptions(column_names=list(types), block_size=max(2**20, len(kinds) * 2**13)),
        pyarrow.csv.ParseOptions(
            delimiter=dialect.separator,
            quote_char=dialect.quote or False,
            escape_char=dialect.escape or False,
            newlines_in_values=bool(dialect.quote),
        ),
        pyarrow.csv.ConvertOptions(column_types=types, null_values=_NULLS, check_utf8=False),
    )
    return pa.concat_tables(pyarrow.csv.read_csv(pa.BufferReader(piece), *options) for piece in _pieces(body, dialect))


def _pieces(body: pa.Buffer, dialect: Dialect) -> Iterator[pa.Buffer]:
    """Whole lines, a part of the file at a time: Arrow's working memory is as large as the text that it is given."""
    codes = np.frombuffer(body, np.uint8)
    start = 0
    while len(codes) - start > 2 * _PIECE_BYTES and not dialect.escape:
        ends = start + _PIECE_BYTES + np.flatnonzero(codes[start + _PIECE_BYTES :][:_HEAD_BYTES] == ord("\n"))
        if not len(ends):
            break
        # After an odd number of quotation marks, a line may end inside a cell.
        if dialect.quote and np.count_nonzero(codes[start : ends[0]] == ord(dialect.quote)) % 2:
            break
        yield body.slice(start, ends[0] + 1 - start)
        start = int(ends[0]) + 1
    yield body.slice(start)


def _arrow_type(cells: Sequence[str], decimal_comma: bool) -> pa.DataType:
    filled = [cell for cell in cells[:50] if cell not in _NULLS]
    if (
        filled
        and all(_PLAIN_NUMBER.fullmatch(cell) for cell in filled)
        and not decimal_comma
        and not _may_be_codes(cells)
    ):
        return pa.int64() if all(cell.lstrip("-").isdecimal() for cell in filled) else pa.float64()
    few = len(set(cells)) * 2 <= len(cells)
    return pa.dictionary(pa.int32(), pa.string()) if few else pa.string()


def _may_be_codes(cells: Sequence[str]) -> bool:
    """Such a column is read as text first, so that 101 and 0101, or 1.1 and 1.10, can still be told apart."""
    distinct = set(cells).difference(_NULLS)
    if len(distinct) > max(len(cells) * 0.9, 20) or not all(map(_SHORT_NUMBER.fullmatch, distinct)):
        return False
    return max(map(float, distinct)) > 1 and (min(map(len, distinct)) > 2 or "." in "".join(distinct))


def _texts(column: pa.ChunkedArray) -> pa.ChunkedArray | None:
    if pa.types.is_dictionary(column.type):
        return pa.chunked_array([chunk.dictionary for chunk in column.chunks], pa.string())
    return column if pa.types.is_string(column.type) else None


def _holds_header_again(table: pa.Table, names: list[str]) -> bool:
    for name, column in zip(names, table.columns, strict=True):
        if name and ((texts := _texts(column)) is None or not pc.any(pc.equal(texts, name)).as_py()):
            return False
    return any(names)


def _ends_inside_quotes(table: pa.Table) -> bool:
    """An unclosed quotation mark in the last column swallows the rest of the file without an error."""
    last = table.columns[-1][-1].as_py() if len(table) else None
    return isinstance(last, str) and "\n" in last


def _without_blank_rows(table: pa.Table) -> pa.Table:
    blank = np.ones(len(table), bool)
    for column in sorted(table.columns, key=lambda column: _texts(column) is not None):
        if _texts(column) is not None:
            blank &= pc.match_substring_regex(column.cast(pa.string()), r"^\s*$|^[-=:]{3,}$").to_numpy()
        elif column.null_count:
            blank &= column.is_null().to_numpy()
        else:
            return table
        if not blank.any():
            return table
    return table.filter(pa.array(~blank))


def _rows_with_closed_quotes(body: pa.Buffer, dialect: Dialect, skipped: int) -> Iterator[tuple[int, grid.Row]]:
    exhausted = False

    def lines() -> Iterator[str]:
        nonlocal exhausted
        yield from io.TextIOWrapper(pa.BufferReader(body), "utf-8", newline="")
        exhausted = True

    previous = 0
    for number, row in dialect.rows(lines()):
        if exhausted:  # the parser asked for more in the middle of a row
            raise InputError(
                f"A quotation mark on line {skipped + previous + 1:,} is never closed. "
                "Close it, or copy the file again if it was cut short."
            )
        previous = number
        yield skipped + number, row
