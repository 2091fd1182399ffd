"""Text for a terminal: paragraphs and grids, and which of them fit into a number of lines."""

import math
import textwrap
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from enum import IntEnum

from errdash.render.blocks import Tile
from errdash.wording import MISSING, count, printable

WIDTH = 100
LAST_LINE = "--full has every figure and note.\n"


class Rank(IntEnum):
    """The order in which parts get the lines that there are."""

    ALARM = 1  # failed gates and doubts
    ASKED = 2  # the verdict, the answers to options, and what errdash did unasked
    EXTRA = 3  # only where there is room


@dataclass(frozen=True, eq=False)
class Part:
    """Entries are left off from the end, and then counted by their `noun`, if they have one."""

    entries: Sequence[str]
    rank: Rank
    heading: str = ""
    _: KW_ONLY
    noun: str = ""
    least: int = 1  # entries that come before the further ones of any other part
    most: float = math.inf
    prefix: str | None = None  # of each line, for a part that goes to standard error

    def write(self, shown: int) -> list[str]:
        lines, left_off = list(self.entries[:shown]), len(self.entries) - shown
        if left_off and self.noun:
            lines.append(f"{'  ' if self.prefix is None else ''}… and {count(left_off, f'more {self.noun}')}.")
        if self.prefix is not None:
            return [self.prefix + line for line in lines]
        return list(filter(None, [self.heading, *lines])) if lines else []


@dataclass(frozen=True)
class Screen:
    body: str  # for standard output, where `LAST_LINE` follows the messages
    messages: str  # for standard error

    @property
    def text(self) -> str:
        return self.body + LAST_LINE


def fit_parts(parts: Sequence[Part], most_lines: int) -> Screen:
    """Return as much as fits. Each part gets its least entries first, and then parts of one rank take turns."""
    shown = dict.fromkeys(parts, 0)

    def add_entry(part: Part) -> bool:
        if shown[part] >= min(len(part.entries), part.most):
            return False
        screen = _lay_out(shown | {part: shown[part] + 1})
        fits = count_lines(screen.text + screen.messages) <= most_lines
        shown[part] += fits
        return fits

    for part in sorted(parts, key=lambda part: part.rank):
        for _ in range(part.least):
            add_entry(part)
    for rank in Rank:
        growing = [part for part in parts if part.rank is rank]
        while growing:
            growing = [part for part in growing if add_entry(part)]
    return _lay_out(shown)


def _lay_out(shown: Mapping[Part, int]) -> Screen:
    body, messages = "", ""
    for part, entries in shown.items():
        text = "".join(f"{line}\n" for line in part.write(entries))
        if part.prefix is not None:
            messages += text
        elif text:
            body += f"{text}\n"
    return Screen(printable(body), printable(messages))


def count_lines(text: str) -> int:
    """Return the lines that a terminal needs, which breaks the long ones."""
    return sum(max(1, math.ceil(_measure_width(line) / WIDTH)) for line in text.splitlines())


def _measure_width(line: str) -> int:
    return len(line) if line.isascii() else sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in line)


def wrap(sentences: Iterable[str], indent: str = "  ") -> list[str]:
    """Return each sentence that is not empty as a paragraph."""
    wrapper = textwrap.TextWrapper(WIDTH, initial_indent=indent, subsequent_indent=indent, break_on_hyphens=False)
    return [wrapper.fill(sentence) for sentence in sentences if sentence]


def align_tiles(tiles: Sequence[Tile]) -> list[str]:
    rows = [[tile.label, tile.value, tile.detail, tile.reference] for tile in tiles if tile.value != MISSING]
    return align(rows, [False, True, False, False]) if rows else []


def align(rows: Sequence[Sequence[str]], is_numeric: Sequence[bool]) -> list[str]:
    """Return the rows of a grid, with numbers to the right."""
    widths = [max(map(len, cells)) for cells in zip(*rows, strict=True)]
    formats = [f"{'>' if is_right else '<'}{width}" for is_right, width in zip(is_numeric, widths, strict=True)]
    return [("  " + "  ".join(map(format, row, formats))).rstrip() for row in rows]
