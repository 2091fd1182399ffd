"""CSV and its relatives. The first lines give the layout, and Arrow then reads the body."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from errdash.problems import Check, InputError
from errdash.tables import grid, limits
from errdash.tables.cells import is_keeping_cells
from errdash.tables.columns import HEAD_CELLS, has_many_repeats, make_sheet
from errdash.tables.dialect import Dialect, find_dialect
from errdash.tables.numbers import is_plain_number_column, uses_decimal_comma
from errdash.tables.upload import Sheet

_HEAD_BYTES = 2**19
_TRIAL_BYTES = 2**22
_PIECE_BYTES = 2**25
_SMALL_NUMBER = 1000  # where the first ones stay below this, 16 bits nearly always hold the rest
_REPEATED_TEXT = pa.dictionary(pa.int32(), pa.string())
_NULLS = ["", "NA", "NaN", "nan", "null", "NULL", "N/A"]


@dataclass(frozen=True)
class TextLayout:
    dialect: Dialect
    header: grid.Header
    lines_above: int  # above the first row of data
    bytes_above: int
    first_rows: list[grid.Row]
    decimal_comma: bool


def find_layout(data: bytes, separator: str | None) -> TextLayout:
    """Return what the first lines of UTF-8 text tell about its table."""
    lines = _read_first_lines(data) or [""]
    limits.check_shape(1, max(map(lines[0].count, ",;\t")))
    dialect = find_dialect(lines, data, separator)
    rows = list(dialect.split_rows(lines))
    header = grid.find_header([row for _, row in rows])
    limits.check_shape(1, len(header.names))
    lines_above = rows[header.first_data_row - 1][0] if header.first_data_row else 0
    bytes_above = len("".join(lines[:lines_above]).encode())
    first_rows = [row for _, row in rows[header.first_data_row :] if not grid.is_blank(row)]
    decimal_comma = uses_decimal_comma(cell.strip() for row in first_rows[:50] for cell in row[:200])
    if decimal_comma is None:
        decimal_comma = dialect.separator == ";"
    return TextLayout(dialect, header, lines_above, bytes_above, first_rows, decimal_comma)


def read_delimited(data: bytes, layout: TextLayout, checks: list[Check]) -> Sheet:
    names = layout.header.names
    end, footer_checks = _find_end_of_table(data, layout)
    body = pa.py_buffer(data)[layout.bytes_above : end]
    line_count = _count_byte(body, "\n") or _count_byte(body, "\r")
    limits.check_shape(line_count, len(names))
    limits.claim(3 * len(body) + 12 * line_count * len(names))
    if layout.dialect.quote and data.find(layout.dialect.quote.encode(), layout.bytes_above) < 0:
        layout = replace(layout, dialect=replace(layout.dialect, quote=None))  # Arrow is faster without
    columns = _read_even_rows(body, layout) or grid.collect_columns(_split_body(body, layout), names)
    # Popped, so that each column is freed once it is converted.
    named_columns = ((name, columns.pop(0)) for name in names)
    checks = [*checks, *layout.header.checks, *footer_checks]
    sheet = make_sheet(named_columns, decimal_comma=layout.decimal_comma, checks=checks, row_count=line_count)
    if sheet.cells is not None:
        sheet = replace(sheet, cells=sheet.cells.set_axis(read_titles(data, layout), axis=1))
    return replace(sheet, empty_rows=_find_empty_rows(data, layout))


def _find_empty_rows(data: bytes, layout: TextLayout) -> tuple[int, ...]:
    """Return where lines of only separators stand. Beside measurements they are padding, and are not looked for."""
    width, separator = len(layout.header.names), re.escape(layout.dialect.separator)
    if (
        width < 2
        or layout.dialect.separator == " "
        or pa.float64() in (_choose_type(layout, at) for at in range(width))
    ):
        return ()
    if not re.search(rf'\n(?:"")?(?:{separator}(?:"")?){{{width - 1}}}\r?(?:\n|$)'.encode(), data):
        return ()
    places, rows_above = [], 0
    for _, row in _split_body(pa.py_buffer(data)[layout.bytes_above :], layout):
        if row == [""] * width:
            places.append(rows_above)
        rows_above += not grid.is_blank(row)
    return tuple(places)


def read_titles(data: bytes, layout: TextLayout) -> list[str]:
    """Return the header's names with any spaces around them."""
    lines = io.StringIO(data[: layout.bytes_above].decode(), newline="")
    rows = csv.reader(lines, delimiter=layout.dialect.separator, quotechar=layout.dialect.quote)
    return next((row for row in rows if [cell.strip() for cell in row] == layout.header.names), layout.header.names)


def _count_byte(text: pa.Buffer, character: str) -> int:
    blocks = np.array_split(np.frombuffer(text, np.uint8), len(text) // 2**18 + 1)  # faster than bytes.count
    return sum(int(np.count_nonzero(block == ord(character))) for block in blocks)


def _read_first_lines(data: bytes) -> list[str]:
    lines, size = [], 0
    for line in islice(io.TextIOWrapper(io.BytesIO(data), "utf-8", newline=""), grid.HEAD_ROWS):
        lines.append(line)
        size += len(line)
        if size > _HEAD_BYTES and len(lines) >= 10:
            break
    return lines


def _find_end_of_table(data: bytes, layout: TextLayout) -> tuple[int, list[Check]]:
    """Return the byte at which totals and remarks start, and the notes on them."""
    lines = data[max(layout.bytes_above, len(data) - _HEAD_BYTES) :].splitlines(keepends=True)[-grid.FOOTER_ROWS :]
    # A line with an odd number of quotation marks is part of a longer cell, so nothing above it is a footer.
    unescaped = (re.sub(rb"\\.", b"", line) if layout.dialect.escape else line for line in lines)
    lines = lines[max((at for at, line in enumerate(unescaped) if line.count(b'"') % 2), default=0) :]
    last_rows = [next(layout.dialect.split_rows([line.decode(errors="replace")]), (0, []))[1] for line in lines]
    footer_rows, checks = grid.count_footer(last_rows, layout.first_rows)
    is_short = len(layout.first_rows) > 1 and len(last_rows) > 1 and len(last_rows[-1]) < len(layout.first_rows[0])
    if is_short and not footer_rows and not data.endswith((b"\n", b"\r")):
        checks.append(Check("warning", "The last line is incomplete: the file may be cut short.", "Copy it again."))
    return len(data) - sum(map(len, lines[len(lines) - footer_rows :])), checks


def _read_even_rows(body: pa.Buffer, layout: TextLayout) -> list[pa.ChunkedArray] | None:
    """Return the columns, or None for what Arrow does not read: uneven rows, runs of spaces, padded or open quotes."""
    dialect, names = layout.dialect, layout.header.names
    padded_quote = f"{dialect.separator} {dialect.quote}".encode()
    if dialect.separator == " " or padded_quote in body[:_HEAD_BYTES].to_pybytes():
        return None
    types = [_choose_type(layout, at) for at in range(len(names))]
    # Where a later cell belies the first rows, all columns come as text.
    table = (
        _parse_compactly(body, dialect, types)
        or _parse_csv(body, dialect, types)
        or _parse_csv(body, dialect, [pa.string()] * len(names))
    )
    # An open quotation mark in the last column swallows the rest of the file without an error.
    if not table or "\n" in str(table.columns[-1][-1]):
        return None
    table = _drop_matching_rows(table, [r"\s*|[-=:]{3,}"] * len(names))
    return _drop_matching_rows(table, [rf"[\s\x{{feff}}]*{re.escape(name)}\s*" for name in names]).columns


def _choose_type(layout: TextLayout, position: int) -> pa.DataType:
    """Only plain numbers are left to Arrow. All else comes as text, for the rules in columns.py."""
    cells = [row[position] for row in layout.first_rows if position < len(row)]
    filled = [cell for cell in cells if cell not in _NULLS]
    if not layout.decimal_comma and not is_keeping_cells() and is_plain_number_column(filled):
        return pa.int64() if all(cell.lstrip("-").isdecimal() for cell in filled) else pa.float64()
    return _REPEATED_TEXT if len(set(cells)) * 2 <= len(cells) else pa.string()


def _parse_compactly(body: pa.Buffer, dialect: Dialect, types: list[pa.DataType]) -> pa.Table | None:
    """Parse a long text straight into the small types that its start suggests. Return None where that is no help."""
    if len(body) < 4 * _TRIAL_BYTES:
        return None
    trial = _parse_csv(next(_split_at_lines(body, _TRIAL_BYTES)), dialect, types)
    if trial is None or len(trial) <= HEAD_CELLS:
        return None
    compact = list(map(_choose_compact_type, trial.columns))
    return None if compact == types else _parse_csv(body, dialect, compact)


def _choose_compact_type(start: pa.ChunkedArray) -> pa.DataType:
    if start.type == pa.string() and has_many_repeats(start):
        return _REPEATED_TEXT
    if start.type == pa.int64() and pc.all(pc.less(pc.abs(start), _SMALL_NUMBER)).as_py():
        return pa.int16()
    return start.type


def _parse_csv(body: pa.Buffer, dialect: Dialect, types: list[pa.DataType]) -> pa.Table | None:
    positions = [str(at) for at in range(len(types))]
    reading = pyarrow.csv.ReadOptions(column_names=positions, block_size=max(2**20, len(types) * 2**13))
    may_span_lines = dialect.may_span_lines and bool(dialect.quote or dialect.escape)
    parsing = pyarrow.csv.ParseOptions(
        delimiter=dialect.separator,
        quote_char=dialect.quote or False,
        escape_char=dialect.escape or False,
        newlines_in_values=may_span_lines,
    )
    schema = pa.schema(zip(positions, types, strict=True))
    converting = pyarrow.csv.ConvertOptions(column_types=schema, null_values=_NULLS, check_utf8=False)
    # Arrow's threads split far ahead of what they convert, which on a whole text takes as much memory again.
    pieces = [body] if may_span_lines else _split_at_lines(body, _PIECE_BYTES)
    try:
        tables = [pyarrow.csv.read_csv(pa.BufferReader(piece), reading, parsing, converting) for piece in pieces]
    except pa.ArrowInvalid:
        return None
    return pa.concat_tables(tables)


def _split_at_lines(text: pa.Buffer, size: int) -> Iterator[pa.Buffer]:
    """Yield pieces of whole lines. All but the last have at least this size."""
    while len(text) > 2 * size and (line_end := re.search(b"\n", text[size:-1])):
        yield text[: size + line_end.end()]
        text = text[size + line_end.end() :]
    yield text


def _drop_matching_rows(table: pa.Table, patterns: list[str]) -> pa.Table:
    """Return the table without the rows in which each cell matches its column's pattern."""
    if any(pa.types.is_primitive(column.type) and not column.null_count for column in table.columns):
        return table  # every row holds a number
    rows = np.arange(len(table))
    for column, pattern in zip(table.columns, patterns, strict=True):
        cells = column.take(rows).cast(pa.string()).fill_null("")
        rows = rows[pc.match_substring_regex(cells, f"^(?:{pattern})$").to_numpy()]
        if not len(rows):
            return table
    # A dictionary would keep the values of the dropped rows.
    types = [(field.name, field.type if pa.types.is_primitive(field.type) else pa.string()) for field in table.schema]
    return table.cast(pa.schema(types)).take(np.delete(np.arange(len(table)), rows))


def _split_body(body: pa.Buffer, layout: TextLayout) -> Iterator[grid.NumberedRow]:
    is_exhausted = False

    def read_lines() -> Iterator[str]:
        nonlocal is_exhausted
        yield from io.TextIOWrapper(pa.BufferReader(body), "utf-8", newline="")
        is_exhausted = True

    last_line = layout.lines_above
    for number, row in layout.dialect.split_rows(read_lines()):
        if is_exhausted:  # the parser asked for more in the middle of a row
            remedy = "Close it, or copy the file again if it was cut short."
            raise InputError(f"A quotation mark on line {last_line + 1:,} is never closed. {remedy}")
        last_line = layout.lines_above + number
        yield last_line, row
