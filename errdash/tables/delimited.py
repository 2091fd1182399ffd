"""CSV and its relatives. The first lines give the layout, and Arrow then reads the body."""

import csv
import io
import re
import threading
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from statistics import median_low
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from errdash.problems import Check, InputError
from errdash.tables import grid, limits
from errdash.tables.cells import is_keeping_cells
from errdash.tables.columns import make_sheet
from errdash.tables.numbers import is_plain_number_column, uses_decimal_comma
from errdash.tables.upload import Sheet
from errdash.wording import quoted

csv.field_size_limit(max(csv.field_size_limit(), 2**24))  # a cell may hold a whole document, or 20,000 logits

NO_SEPARATOR = "\x1f"
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "none": NO_SEPARATOR}
_SEPARATORS = ",;\t|"
_HEAD_BYTES = 2**19
_SAMPLE_CHARACTERS = 2**13
_NULLS = ["", "NA", "NaN", "nan", "null", "NULL", "N/A"]
_DETECTOR_LOCK = threading.Lock()  # CleverCSV changes a global limit
# One word above numbers with decimal commas, or above labels of several words, heads a single column.
_ONE_COLUMN = re.compile(r"\w++[\r\n]++((-?\d++(,\d++)?%?|[^\d,;|\t\r\n]++)([\r\n]++|$))++")

# Spaces cannot split Weka's text output: the error mark is blank where the model is right, and labels hold spaces.
_WEKA_LABEL, _WEKA_NUMBER = r"\d+:\S.*?|\?", r"\*?\d[\d.E-]*"
_WEKA_HEADER = re.compile(r"\s*inst#,?\s+actual,?\s+predicted,?\s+error\b")
_WEKA_ROW_START = re.compile(r"\s*\d+\s+(\d+:\S|\?\s)")
_WEKA_ROW = re.compile(
    rf"\s*(\d+)\s+({_WEKA_LABEL})\s+({_WEKA_LABEL})\s(?:\s*(\+))?"
    rf"\s+({_WEKA_NUMBER}(?:[\s,]+{_WEKA_NUMBER})*|\?)\s*(\(.*\))?\s*"
)


@dataclass(frozen=True)
class Dialect:
    separator: str  # a space stands for any run of spaces and tabs
    quote: str | None = '"'
    escape: str | None = None
    spans: tuple[tuple[int, int | None], ...] = ()  # where the columns lie, in a printed table with empty cells
    is_weka: bool = False

    def split_rows(self, lines: Iterable[str]) -> Iterator[grid.NumberedRow]:
        """Yield each row with the number of its last line."""
        if self.is_weka:
            return enumerate(map(_split_weka_line, lines), 1)
        if self.spans:
            return enumerate(([line[start:end].strip() for start, end in self.spans] for line in lines), 1)
        if self.separator == " ":
            lines = (line.replace("\t", " ").strip().removeprefix("# ") for line in lines)
        marks: Any = {"delimiter": self.separator, "quotechar": self.quote, "escapechar": self.escape}
        reader = csv.reader(lines, skipinitialspace=True, **marks)
        return ((reader.line_num, row) for row in reader)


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
    dialect = _find_dialect(lines, data, separator)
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
    sheet = make_sheet(named_columns, decimal_comma=layout.decimal_comma, checks=checks)
    if sheet.cells is None:
        return sheet
    return replace(sheet, cells=sheet.cells.set_axis(read_titles(data, layout), axis=1))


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


def _find_dialect(lines: list[str], data: bytes, separator: str | None) -> Dialect:
    import clevercsv  # slow to import

    if not separator and any(map(_WEKA_HEADER.match, lines)) and any(map(_WEKA_ROW_START.match, lines)):
        return Dialect(" ", None, is_weka=True)
    candidates = [_parse_separator(separator)] if separator else _list_separators(lines)
    sample = _make_sample(lines, data)
    try:
        with _DETECTOR_LOCK:
            detected = clevercsv.Detector().detect(sample, delimiters=candidates)
    except clevercsv.Error as error:
        raise csv.Error(error) from None
    separator = candidates[0] if len(candidates) == 1 else (detected and detected.delimiter) or NO_SEPARATOR
    if detected and detected.quotechar in ('"', "'"):
        dialect = Dialect(separator, detected.quotechar, "\\" if detected.escapechar == "\\" else None)
    else:
        # Tab-separated text is often written with no quoting, so that a quotation mark is just a character.
        dialect = Dialect(separator, None if separator == "\t" and '"' in sample else '"')
    return _align_by_gaps(dialect, lines) if separator == " " else dialect


def _parse_separator(typed: str) -> str:
    separator = _SEPARATOR_NAMES.get(typed.casefold(), typed)
    if len(separator) != 1 or not separator.isascii() or separator in '"\r\n\0':
        raise InputError(f"{quoted(separator)} cannot separate cells. Give one such as ; or tab.", "separator")
    return separator


def _list_separators(lines: list[str]) -> list[str]:
    """Return the separators that the first line allows: its own marks, unless it may be a title."""
    if declared := re.fullmatch(r'"?sep=([ -~\t])"?[,;]*\s*', lines[0].rstrip("\r\n"), re.IGNORECASE):
        return [declared[1]]
    if _ONE_COLUMN.fullmatch("".join(lines)):
        return [NO_SEPARATOR]
    marks = [mark for mark in _SEPARATORS if mark in lines[0]]
    # Commas tell nothing here, since they occur in titles and in values alike.
    is_like_rows = any(all(mark in line for line in lines) for mark in marks if mark != ",")
    return marks if marks and (is_like_rows or " " not in lines[0]) else [*_SEPARATORS, " "]


def _make_sample(lines: list[str], data: bytes) -> str:
    """Return the first rows, and the first with a backslash before a quotation mark, as Spark escapes one."""
    sample = ""
    for number, line in enumerate(lines):
        if len(sample) > _SAMPLE_CHARACTERS and number > 3 and sample.count('"') % 2 == 0:
            break
        sample += line
    if b"\\" in data and (escape := data.find(b'\\"')) > len(sample):
        start, end = data.rfind(b"\n", 0, escape) + 1, data.find(b"\n", escape) + 1
        sample += data[start:end][: 2**16].decode(errors="ignore")
    # The spaces and commas in prose, vectors and padding can outnumber the separator, and would pass for it.
    sample = re.sub(r'(?<![^,;\n])"[^"]*"(?![^,;\r\n])', lambda cell: re.sub(r"\s", "", cell[0]), sample)
    sample = re.sub(r"\[[-+\d.eE, ]+\]", "[]", sample)
    return re.sub(r"(?<= ) +|(?<![^\r\n]) +", "", sample)


def _align_by_gaps(dialect: Dialect, lines: list[str]) -> Dialect:
    """Runs of spaces hide an empty cell, so uneven rows are cut where all lines have a gap."""
    rows = dialect.split_rows(lines)
    sized = [(lines[number - 1], len(row)) for number, row in rows if len(row) > 1 and not grid.is_blank(row)]
    usual_width = median_low([width for _, width in sized] or [0])
    start = next((at for at, (line, width) in enumerate(sized) if abs(width - usual_width) < 2 or "  " in line), 0)
    widths = {width for _, width in sized[start + 1 : -1]}
    if len(widths) < 2 and all(width >= sized[start][1] for width in widths):
        return dialect
    table = [line for line, _ in sized[start:]]
    is_used = [any(line[at : at + 1].strip() for line in table) for at in range(max(map(len, table)))]
    ends = [at for at in range(1, len(is_used)) if is_used[at - 1] and not is_used[at]]
    if len(ends) < sized[start][1]:
        problem = "Its cells seem separated by spaces, but the rows have different numbers of them."
        raise InputError(f"{problem} Save it with commas or tabs, or name its separator.", "separator")
    return Dialect(" ", spans=tuple(zip([0, *ends[:-1]], [*ends[:-1], None], strict=True)))


def _split_weka_line(line: str) -> list[str]:
    """Return no cells for the report's other lines. A damaged row is kept without values, so that it is reported."""
    if _WEKA_HEADER.match(line):
        scores = "distribution" if "distribution" in line else "prediction"
        return ["inst#", "actual", "predicted", "error", scores, "attributes"]
    if row := _WEKA_ROW.fullmatch(line):
        *cells, scores, attributes = row.groups("")
        return [*cells, "" if scores == "?" else f"[{scores}]", attributes[1:-1]]
    return [line.split()[0], "", "", "", "", ""] if _WEKA_ROW_START.match(line) else []


def _find_end_of_table(data: bytes, layout: TextLayout) -> tuple[int, list[Check]]:
    """Return the byte at which totals and remarks start, and the notes on them."""
    lines = data[max(layout.bytes_above, len(data) - _HEAD_BYTES) :].splitlines(keepends=True)[-grid.FOOTER_ROWS :]
    # A line with an odd number of quotation marks is part of a longer cell, so nothing above it is a footer.
    lines = lines[max((at for at, line in enumerate(lines) if line.count(b'"') % 2), default=0) :]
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
    table = _parse_csv(body, dialect, types) or _parse_csv(body, dialect, [pa.string()] * len(names))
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
    return pa.dictionary(pa.int32(), pa.string()) if len(set(cells)) * 2 <= len(cells) else pa.string()


def _parse_csv(body: pa.Buffer, dialect: Dialect, types: list[pa.DataType]) -> pa.Table | None:
    positions = [str(at) for at in range(len(types))]
    reading = pyarrow.csv.ReadOptions(column_names=positions, block_size=max(2**20, len(types) * 2**13))
    parsing = pyarrow.csv.ParseOptions(
        delimiter=dialect.separator,
        quote_char=dialect.quote or False,
        escape_char=dialect.escape or False,
        newlines_in_values=bool(dialect.quote),
    )
    schema = pa.schema(zip(positions, types, strict=True))
    converting = pyarrow.csv.ConvertOptions(column_types=schema, null_values=_NULLS, check_utf8=False)
    try:
        return pyarrow.csv.read_csv(pa.BufferReader(body), reading, parsing, converting)
    except pa.ArrowInvalid:
        return None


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
