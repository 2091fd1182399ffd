"""Finds the table in a grid of text cells: titles above it, its header, and totals or remarks below it."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, zip_longest
from statistics import median_low

import pyarrow as pa

from errdash.problems import Check, InputError
from errdash.tables import limits
from errdash.tables.columns import NO_ROWS
from errdash.tables.numbers import is_missing, is_number
from errdash.wording import count, quoted

Row = Sequence[str]

HEAD_ROWS = 200
_TOTAL = re.compile(
    r"((grand|sub) ?)?(totals?|totale|totaal|sum|summe|somme|suma|gesamt\w*|mean|average|avg|overall|all"
    r"|合计|合計)\b.{0,20}",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Header:
    names: list[str]  # blank where the file gives none
    first_data_row: int
    checks: tuple[Check, ...]


def is_blank(row: Row) -> bool:
    """Empty, or a line drawn across a printed table."""
    text = "".join(row).strip()
    return not text or (not text.strip("-=+|:_ ") and ("---" in text or "===" in text))


def _filled(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row)


def find_header(head: Sequence[Row]) -> Header:
    rows = {at: [cell.strip() for cell in row] for at, row in enumerate(head) if not is_blank(row)}
    if not rows:
        raise InputError("The file is empty. Export one row for each prediction.")
    every = list(rows.values())
    body = every[len(every) // 2 :]
    usual = median_low(map(_filled, body))
    # A title fills one cell; but so does the header of an index and one column.
    wide = [at for at, row in rows.items() if _filled(row) >= min(2, usual) or (len(row) == 2 and not row[0])]
    body_columns = list(zip_longest(*body, fillvalue=""))
    numeric = {at for at, column in enumerate(body_columns) if _mostly_numbers(column)}
    seen = [Counter(column) for column in zip_longest(*map(list, {tuple(row) for row in every}), fillvalue="")]

    best, best_evidence, plain_rows = None, (0, 0), 0
    for at in wide[:40]:
        evidence = _header_evidence(rows[at], numeric, seen, body_columns)
        if evidence and (evidence, _filled(rows[at])) > best_evidence:
            best, best_evidence = at, (evidence, _filled(rows[at]))
        plain_rows = plain_rows + 1 if not evidence and _filled(rows[at]) >= usual else 0
        if plain_rows >= (3 if best is not None else 10):
            break
    full = next(at for at in wide if _filled(rows[at]) * 2 >= usual)
    if best is None:
        first = next((at for at in wide if _filled(rows[at]) >= usual), full)
        best = next((at for at in (first, full) if _heads_text(rows[at], every, body_columns)), None)
    start = full if best is None else best
    above = [row for at, row in rows.items() if at < start and not row[0].startswith("sep=")]
    checks = []
    if above:
        finding = f"Skipped {count(len(above), 'line')} above the table, from {quoted(' '.join(above[0]))}."
        checks.append(Check("info", finding, "If they are data, remove what stands between them and the table."))
    if best is None:
        checks.append(Check("info", "The file has no header, so its columns are numbered.", "Add one to name them."))
        return Header([""] * max(map(len, body)), start, tuple(checks))
    if best == max(rows):
        raise InputError(NO_ROWS)
    names = [re.sub(r"^#\s+", "", rows[best][0]), *rows[best][1:]]
    below = next(at for at in rows if at > best)
    if len(rows) > len(above) + 4 and _is_units_row(rows[below], numeric, seen):
        finding = f"Skipped the line {quoted(' '.join(rows[below]))} below the header, as units or a second header."
        checks.append(Check("info", finding, "If it is data, put numbers in its numeric columns."))
        best = below
    return Header(_aligned(names, body), best + 1, tuple(checks))


def _is_units_row(row: Row, numeric: set[int], seen: list[Counter[str]]) -> bool:
    words = {at: cell for at, cell in enumerate(row) if not is_missing(cell)}
    one_of_a_kind = all(seen[at][cell] == 1 and not is_number(cell) for at, cell in words.items())
    return one_of_a_kind and any(at in numeric and not re.search(r"\d", cell) for at, cell in words.items())


def _mostly_numbers(cells: Iterable[str]) -> bool:
    filled = [cell for cell in cells if not is_missing(cell)][:20]
    return sum(is_number(cell) or cell[0] == "[" for cell in filled) * 2 > len(filled)


def _header_evidence(row: Row, numeric: set[int], seen: list[Counter[str]], body: list[tuple[str, ...]]) -> int:
    """Words above numbers, and 0, 1, 2 above fractions."""
    words = (at for at, cell in enumerate(row) if at in numeric and seen[at][cell] == 1 and not is_missing(cell))
    return sum(not is_number(row[at]) and row[at][0] != "[" for at in words) + _counts_columns(row, body)


def _counts_columns(row: Row, body: list[tuple[str, ...]]) -> bool:
    """0, 1, 2 as pandas heads unnamed columns. A first row of data can hold 0,1 too, but not above fractions."""
    numbers = [(at, cell) for at, cell in enumerate(row) if is_number(cell) and at < len(body)]
    if not numbers or any(cell != str(place) for place, (_, cell) in enumerate(numbers)):
        return False
    fractional = [any(not cell.isdecimal() for cell in body[at] if cell) for at, _ in numbers]
    if len(row) == 1:
        return not any(map(str.isdecimal, body[0]))
    return not row[0] or sum(fractional) >= (1 if len(numbers) > 2 else 2)


def _heads_text(row: Row, every: list[list[str]], body: list[tuple[str, ...]]) -> bool:
    """Distinct cells that are found nowhere else, or one such above a column in which all else repeats."""
    cells = {at: cell for at, cell in enumerate(row) if cell}
    numbers = [at for at, cell in cells.items() if is_number(cell) or cell[0] == "["]
    # Classes may be numbers, but then they head fractions.
    if len(set(cells.values())) < len(cells) or any(not row[at].lstrip("-").isdecimal() for at in numbers):
        return False
    if any(at >= len(body) or any(map(str.isdecimal, body[at])) for at in numbers):
        return False
    others = [other for other in every if other != row]
    if not others:
        return len(every) == 1
    elsewhere = {cell for other in others for cell in other}
    new = [at for at, cell in cells.items() if cell not in elsewhere and at not in numbers]
    repeating = ([*Counter(other[at] for other in others if at < len(other)).values()].count(1) < 2 for at in new)
    return bool(new) and (len(new) + len(numbers) == len(cells) or len(new) * 2 > len(cells) or any(repeating))


def _aligned(names: list[str], body: list[list[str]]) -> list[str]:
    """Names for rows that are all longer than the header: R leaves out the first, Weka the last ones."""
    extra = min(map(len, body)) - len(names)
    if extra <= 0:
        return names
    if extra == 1 and all(row[-1] for row in body) and len({row[0] for row in body}) == len(body):
        if names[-1].casefold() != "distribution":
            return ["", *names]
    elif any(any(row[len(names) :]) for row in body) and names[-1].casefold() != "distribution":
        return names  # reported, with its line, when the rows are read
    return [*names, *[""] * extra]


def count_footer(tail: Sequence[Row], head: Sequence[Row]) -> tuple[int, list[Check]]:
    """How many of the last rows are totals, remarks or blank. `head` holds the first rows of data."""
    usual = median_low([_filled(row) for row in head if not is_blank(row)] or [0])
    seen = Counter(cell.strip() for row in {tuple(row) for row in (*head, *tail)} for cell in row)
    checks: list[Check] = []
    count = 0
    for row in reversed(tail[1:]):
        if not is_blank(row):
            first, *others = filter(None, map(str.strip, row))
            total = _TOTAL.fullmatch(first) and all(is_number(cell) or is_missing(cell) for cell in others)
            remark = not others and not is_number(first)
            if usual < 2 or seen[first] > 1 or not (total or remark):
                break
            finding = f"Left out the line {quoted(' '.join(row))} below the table, as a total or a remark."
            checks.insert(0, Check("info", finding, "If it is data, fill in its other cells."))
        count += 1
    return count, checks


def text_columns(rows: Iterable[tuple[int, Row]], names: list[str]) -> list[pa.ChunkedArray]:
    """Numbered rows as columns. Short rows are padded; blank rows and repeats of the header are skipped."""
    width = len(names)
    chunks: list[list[pa.Array]] = [[] for _ in names]
    fitted, total = _fitted(rows, names), 0
    while batch := list(islice(fitted, max(30_000 // width, 100))):
        total += len(batch)
        limits.check_shape(total, width)
        for column, cells in zip(chunks, zip(*batch, strict=True), strict=True):
            column.append(pa.array(cells, pa.string()))
    return [pa.chunked_array(column, pa.string()) for column in chunks]


def _fitted(rows: Iterable[tuple[int, Row]], names: list[str]) -> Iterator[Row]:
    width = len(names)
    for line, row in rows:
        if is_blank(row) or (row[-1].strip() == names[-1] and [cell.strip(" \ufeff") for cell in row] == names):
            continue
        if len(row) > width and _filled(row[width:]):
            raise InputError(
                f"Line {line:,} has {len(row)} cells, but the table has {count(width, 'column')}. "
                "Put quotes around values that hold the separator, such as decimal commas, or name every column. "
                "If the separator is another, name it.",
                "separator",
            )
        yield row if len(row) == width else [*row[:width], *[""] * (width - len(row))]
