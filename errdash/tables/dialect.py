"""How a text is cut into cells: its separator, and its way of quoting."""

import csv
import re
import threading
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from statistics import median_low
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from errdash.problems import InputError
from errdash.tables import grid
from errdash.tables.quotes import check_quotes
from errdash.wording import quoted

csv.field_size_limit(max(csv.field_size_limit(), 2**24))  # a cell may hold a whole document, or 20,000 logits

NO_SEPARATOR = "\x1f"
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "none": NO_SEPARATOR}
_SEPARATORS = ",;\t|"
_SAMPLE_CHARACTERS = 2**13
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
    may_span_lines: bool = True  # unless the whole text is known to have no line break inside a cell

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


def find_dialect(lines: list[str], data: bytes, separator: str | None) -> Dialect:
    """Return the dialect that the text follows to the letter, or else the likeliest for its first lines."""
    if not separator and any(map(_WEKA_HEADER.match, lines)) and any(map(_WEKA_ROW_START.match, lines)):
        return Dialect(" ", None, is_weka=True)
    typed = [_parse_separator(separator)] if separator else []
    exact = {mark: dialect for mark in typed or _SEPARATORS if (dialect := _find_exact_dialect(mark, lines, data))}
    candidates = typed or list(exact) or _list_separators(lines)
    word_counts = {len(line.split()) for line in lines} - {0}
    if exact and not typed and len(word_counts) == 1 and " " in _list_separators(lines):
        candidates.append(" ")  # the commas may be decimal ones
    if len(candidates) == 1 and exact:
        return exact[candidates[0]]
    guessed = _guess_dialect(candidates, lines, data)
    if guessed.separator == " ":
        return _align_by_gaps(guessed, lines)
    if guessed.separator in exact:
        return exact[guessed.separator]
    if guessed.quote == "'" and _may_quote_by_apostrophes(lines, guessed.separator):
        return guessed
    return _confirm_quoting(data, Dialect(guessed.separator)) or guessed


def _find_exact_dialect(separator: str, lines: list[str], data: bytes) -> Dialect | None:
    """Return a way of quoting under which the first rows are of one width, and no quotation mark is astray."""
    if separator in (" ", NO_SEPARATOR):
        return None
    # A backslash is an ordinary character wherever the standard, with its doubled quotes, can read the text.
    dialects = [Dialect(separator), Dialect(separator, escape="\\"), Dialect(separator, "'")]
    if _may_quote_by_apostrophes(lines, separator):
        dialects.insert(0, dialects.pop())
    is_whole_text = sum(len(line.encode()) for line in lines) == len(data)
    for dialect in dialects:
        widths = [len(row) for _, row in dialect.split_rows(lines) if row]
        whole_rows = set(widths if is_whole_text else widths[:-1])  # the lines may end inside a cell
        if len(whole_rows) == 1 and whole_rows != {1} and (confirmed := _confirm_quoting(data, dialect)):
            return confirmed
    return None


def _may_quote_by_apostrophes(lines: list[str], separator: str) -> bool:
    """Apostrophes around names, labels or separators are quotes. Around a text here and there, they are part of it."""
    enclosed = re.findall(r"'[^'\r\n]+'", "".join(lines))
    return "'" in lines[0] or len(set(enclosed)) < len(enclosed) or separator in "".join(enclosed)


def _confirm_quoting(data: bytes, dialect: Dialect) -> Dialect | None:
    """Return the dialect if each quotation mark in the whole text opens a cell, closes one, or is escaped."""
    if dialect.quote == '"' and not dialect.escape:
        quoting = check_quotes(data, dialect.separator)
        return None if quoting == "astray" else replace(dialect, may_span_lines=quoting == "across lines")
    return dialect if _has_sound_quotes(data, dialect) else None


def _has_sound_quotes(data: bytes, dialect: Dialect) -> bool:
    """For escapes and apostrophes, which `check_quotes` does not know."""
    if dialect.quote == '"' and b'"' not in data:
        return True
    ends = rf"\x{ord(dialect.separator):02x}\r\n"
    quote = dialect.quote
    if dialect.escape:
        cell = rf'"(?:[^"\\]|\\.)*"|(?:[^"\\{ends}]|\\.)*'
    else:
        cell = rf"""{quote}(?:[^{quote}]|{quote}{quote})*{quote}|[^"{quote}{ends}]*"""
    # Often only the header has quotes, and the lines after the last one need no look.
    last_quote = len(data) if dialect.escape else max(data.rfind(b'"'), data.rfind(str(quote).encode()), 0)
    end = data.find(b"\n", last_quote) + 1 or len(data)
    # Arrow matches in one pass, and without a copy.
    offsets = pa.py_buffer(np.array([0, end], np.int64))
    text = pa.Array.from_buffers(pa.large_binary(), 1, [None, offsets, pa.py_buffer(data)])
    return pc.match_substring_regex(text, rf"(?s)^(?:{cell})(?:[{ends}](?:{cell}))*$")[0].as_py()


def _guess_dialect(candidates: list[str], lines: list[str], data: bytes) -> Dialect:
    import clevercsv  # slow to import

    sample = _make_sample(lines, data)
    try:
        with _DETECTOR_LOCK:
            detected = clevercsv.Detector().detect(sample, delimiters=candidates)
    except clevercsv.Error as error:
        raise csv.Error(error) from None
    separator = candidates[0] if len(candidates) == 1 else (detected and detected.delimiter) or NO_SEPARATOR
    if detected and detected.quotechar in ('"', "'"):
        return Dialect(separator, detected.quotechar, "\\" if detected.escapechar == "\\" else None)
    # Tab-separated text is often written with no quoting, so that a quotation mark is just a character.
    return Dialect(separator, None if separator == "\t" and '"' in sample else '"')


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
