"""How a text file separates its cells."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from errdash.problems import InputError
from errdash.roles.names import parse_name
from errdash.tables import printout
from errdash.tables.grid import Row, is_blank
from errdash.tables.numbers import is_number

csv.field_size_limit(max(csv.field_size_limit(), 2**24))  # a cell may hold a whole document, or 20,000 logits

_SEPARATORS = ("\t", ";", "|", ",", " ")
NO_SEPARATOR = "\x1f"


@dataclass(frozen=True)
class Dialect:
    separator: str  # a space stands for any run of spaces and tabs
    quote: str | None = '"'
    spans: tuple[tuple[int, int | None], ...] = ()  # where the columns lie, in a printed table with empty cells
    is_printout: bool = False

    def rows(self, lines: Iterable[str]) -> Iterator[tuple[int, Row]]:
        """Each row, with the number of its last line."""
        if self.is_printout:
            yield from enumerate(map(printout.cells, lines), 1)
            return
        if self.spans:
            for number, line in enumerate(lines, 1):
                yield number, [line[start:end].strip() for start, end in self.spans]
            return
        if self.separator == " ":
            lines = (line.replace("\t", " ").strip().removeprefix("# ") for line in lines)
        quoting: Any = csv.QUOTE_MINIMAL if self.quote else csv.QUOTE_NONE
        reader = csv.reader(
            lines, delimiter=self.separator, quotechar=self.quote, quoting=quoting, skipinitialspace=True
        )
        for row in reader:
            yield reader.line_num, row


def sniff(lines: list[str]) -> Dialect:
    if declared := re.fullmatch(r'"?sep=(.)"?[,;]*\s*', lines[0].rstrip("\r\n"), re.IGNORECASE):
        return Dialect(declared[1])
    if printout.is_printout(lines):
        return Dialect(" ", None, is_printout=True)
    filled = [line.strip() for line in lines if line.strip()]
    if filled and parse_name(filled[0]).is_plain_role and not re.search(r"[,;|\s]", filled[0]):
        return Dialect(NO_SEPARATOR)
    text = "".join(lines)
    quote = "'" if '"' not in text and re.search(r"(^|[,;\t])'[^'\n]*'[,;\t]", text) else '"'
    dialects = [Dialect(mark, quote) for mark in _SEPARATORS if mark in text]
    fits = [_fit(dialect, lines) for dialect in dialects]
    if not any(fits):
        return Dialect(NO_SEPARATOR)
    dialect = dialects[fits.index(max(fits))]
    if dialect.separator == " ":
        return _with_spans(dialect, lines)
    # Tab-separated text is often written with no quoting, so that a quotation mark is just a character.
    unquoted = Dialect(dialect.separator, None)
    cells = (cell for _, row in unquoted.rows(lines) for cell in row)
    if dialect.separator == "\t" and any(cell.startswith('"') and not cell.endswith('"') for cell in cells):
        return unquoted if _fit(unquoted, lines) >= max(fits) else dialect
    return dialect


def _fit(dialect: Dialect, lines: list[str]) -> float:
    """Higher where rows are equally long, cells hold no other separator, and a header names roles."""
    rows = [row for _, row in dialect.rows(lines) if not is_blank(row)]
    widths = Counter(len(row) for row in rows if len(row) > 1)
    if not widths:
        return 0
    width, agreeing = widths.most_common(1)[0]
    regular = [row[:50] for row in rows if len(row) == width]
    named = any(parse_name(cell).is_plain_role for row in rows[:30] if len(row) > 1 for cell in (*row[:50], *row[-5:]))
    cells = [cell for row in regular[-20:] for cell in row]
    numbers = any(map(is_number, cells))
    if widths.total() * (4 if named else 2) < len(rows) or (dialect.separator == " " and not named and not numbers):
        return 0
    clean = sum(not re.search(r"[;\t|]|,$", cell) and cell.count(",") < 2 for cell in cells) / len(cells)
    # Spaces turn up in every kind of text, so they must fit better than another separator to win.
    return agreeing / len(rows) + clean + named / 2 - (dialect.separator == " ") / 4


def _with_spans(dialect: Dialect, lines: list[str]) -> Dialect:
    """Runs of spaces hide an empty cell, so uneven rows are cut where all lines have a gap."""
    rows = [(lines[number - 1], row) for number, row in dialect.rows(lines) if not is_blank(row)]
    start = next((at for at, (_, row) in enumerate(rows) if sum(parse_name(c).is_plain_role for c in row) > 1), 0)
    table = [(line, row) for line, row in rows[start:] if len(row) > 1]
    if len({len(row) for _, row in table[1:-1]}) < 2 and all(len(row) >= len(table[0][1]) for _, row in table[1:-1]):
        return dialect
    used = [any(line[at : at + 1].strip() for line, _ in table) for at in range(max(len(line) for line, _ in table))]
    ends = [at for at in range(1, len(used)) if used[at - 1] and not used[at]]
    if len(ends) < len(table[0][1]):
        raise InputError(
            "Its cells are separated by spaces, but the rows have different numbers of them. "
            "Save it with commas or tabs between the cells."
        )
    return Dialect(" ", spans=tuple(zip([0, *ends[:-1]], [*ends[:-1], None], strict=True)))
