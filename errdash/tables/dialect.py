"""How a text file separates and quotes its cells."""

import csv
import re
import threading
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from statistics import median_low
from typing import Any

from errdash.problems import InputError
from errdash.tables import printout
from errdash.tables.grid import Row, is_blank
from errdash.wording import quoted

csv.field_size_limit(max(csv.field_size_limit(), 2**24))  # a cell may hold a whole document, or 20,000 logits

NO_SEPARATOR = "\x1f"
_SPELLED = {"tab": "\t", "\\t": "\t", "space": " ", "none": NO_SEPARATOR}
_SEPARATORS = ",;\t| "
_SAMPLE_CHARACTERS = 2**13
# One word above numbers with decimal commas, or above labels of several words, heads a single column.
_ONE_COLUMN = re.compile(r"\w++[\r\n]++((-?\d++(,\d++)?%?|[^\d,;|\t\r\n]++)([\r\n]++|$))++")
_SNIFFING = threading.Lock()  # the detector changes a global limit


@dataclass(frozen=True)
class Dialect:
    separator: str  # a space stands for any run of spaces and tabs
    quote: str | None = '"'
    escape: str | None = None
    spans: tuple[tuple[int, int | None], ...] = ()  # where the columns lie, in a printed table with empty cells
    is_printout: bool = False

    def rows(self, lines: Iterable[str]) -> Iterator[tuple[int, Row]]:
        """Each row, with the number of its last line."""
        if self.is_printout:
            return enumerate(map(printout.cells, lines), 1)
        if self.spans:
            return enumerate(([line[start:end].strip() for start, end in self.spans] for line in lines), 1)
        if self.separator == " ":
            lines = (line.replace("\t", " ").strip().removeprefix("# ") for line in lines)
        marks: Any = {"delimiter": self.separator, "quotechar": self.quote, "escapechar": self.escape}
        reader = csv.reader(lines, skipinitialspace=True, **marks)
        return ((reader.line_num, row) for row in reader)


def sniff(lines: list[str], data: bytes, separator: str | None) -> Dialect:
    """`lines` are the first of `data`."""
    if separator:
        separator = _SPELLED.get(separator.casefold(), separator)
        if len(separator.encode(errors="ignore")) != 1 or separator in '"\r\n\0':
            raise InputError(f"{quoted(separator)} cannot separate cells. Give one such as ; or tab.", "separator")
    elif declared := re.fullmatch(r'"?sep=([ -~\t])"?[,;]*\s*', lines[0].rstrip("\r\n"), re.IGNORECASE):
        separator = declared[1]
    elif printout.is_printout(lines):
        return Dialect(" ", None, is_printout=True)
    elif _ONE_COLUMN.fullmatch("".join(lines)):
        separator = NO_SEPARATOR
    dialect = _detected(_sample(lines, data), separator)
    return _with_spans(dialect, lines) if dialect.separator == " " else dialect


def _detected(sample: str, separator: str | None) -> Dialect:
    import clevercsv  # slow to import

    # A first line without spaces is a header or a row, not a title, so it shows the separators that are possible.
    first = re.split(r"[\r\n]", sample, maxsplit=1)[0]
    marks = [mark for mark in _SEPARATORS if mark in first and " " not in first] or list(_SEPARATORS)
    try:
        with _SNIFFING:
            found = clevercsv.Detector().detect(sample, delimiters=[separator] if separator else marks)
    except clevercsv.Error as error:
        raise csv.Error(error) from None
    separator = separator or (found and found.delimiter) or NO_SEPARATOR
    if found and found.quotechar in ('"', "'"):
        return Dialect(separator, found.quotechar, "\\" if found.escapechar == "\\" else None)
    # Tab-separated text is often written with no quoting, so that a quotation mark is just a character.
    return Dialect(separator, None if separator == "\t" and '"' in sample else '"')


def _sample(lines: list[str], data: bytes) -> str:
    """The first rows, and the first with a backslash before a quotation mark, which is how Spark escapes one."""
    sample, size, quotes = [], 0, 0
    for line in lines:
        sample.append(line)
        size, quotes = size + len(line), quotes + line.count('"')
        if size > _SAMPLE_CHARACTERS and len(sample) > 3 and not quotes % 2:
            break
    if b"\\" in data and (at := data.find(b'\\"')) > size:
        sample.append(data[data.rfind(b"\n", 0, at) + 1 : data.find(b"\n", at) + 1][: 2**16].decode(errors="ignore"))
    # The detector's time grows with the text, and long numbers, vectors, padding and quoted prose tell it nothing.
    text = re.sub(r'(?<![^,;\n])"[^"]*"(?![^,;\r\n])', lambda cell: re.sub(r"\s", "", cell[0]), "".join(sample))
    text = re.sub(r"\[[-+\d.eE, ]+\]", "[]", text)
    return re.sub(r"(?<=\d{4})\d+|(?<= ) +|(?<![^\r\n]) +", "", text)


def _with_spans(dialect: Dialect, lines: list[str]) -> Dialect:
    """Runs of spaces hide an empty cell, so uneven rows are cut where all lines have a gap."""
    rows = [(lines[number - 1], len(row)) for number, row in dialect.rows(lines) if len(row) > 1 and not is_blank(row)]
    usual = median_low([width for _, width in rows] or [0])
    start = next((at for at, (line, width) in enumerate(rows) if abs(width - usual) < 2 or "  " in line), 0)
    widths = {width for _, width in rows[start + 1 : -1]}
    if len(widths) < 2 and all(width >= rows[start][1] for width in widths):
        return dialect
    table = [line for line, _ in rows[start:]]
    used = [any(line[at : at + 1].strip() for line in table) for at in range(max(map(len, table)))]
    ends = [at for at in range(1, len(used)) if used[at - 1] and not used[at]]
    if len(ends) < rows[start][1]:
        problem = "Its cells seem separated by spaces, but the rows have different numbers of them."
        raise InputError(f"{problem} Save it with commas or tabs, or name its separator.", "separator")
    return Dialect(" ", spans=tuple(zip([0, *ends[:-1]], [*ends[:-1], None], strict=True)))
