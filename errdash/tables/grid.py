"""Finds the table in a grid of text cells, such as a workbook's: titles above it, its header, and totals below it."""

import io
import re
import zipfile
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice, zip_longest
from statistics import median_low
from typing import Any

import pyarrow as pa

from errdash.problems import Check, InputError
from errdash.tables import limits
from errdash.tables.columns import NO_ROWS, make_sheet
from errdash.tables.numbers import is_missing, is_number
from errdash.tables.upload import Sheet
from errdash.wording import count, quoted

Row = Sequence[str]
NumberedRow = tuple[int, Row]

HEAD_ROWS = 200
FOOTER_ROWS = 40
_CELL_BYTES = 32  # of each cell in a sheet's rectangle, filled or not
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
    """Return whether the row is empty, or a line drawn across a printed table."""
    text = "".join(row).strip()
    return not text or (not text.strip("-=+|:_ ") and ("---" in text or "===" in text))


def _count_filled(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row)


def find_header(first_rows: Sequence[Row]) -> Header:
    """Return the header: the row with most words above numbers, or else a first row unlike the others."""
    rows = {at: [cell.strip() for cell in row] for at, row in enumerate(first_rows) if not is_blank(row)}
    if not rows:
        raise InputError("The file is empty. Export one row for each prediction.")
    all_rows = list(rows.values())
    body = all_rows[len(all_rows) // 2 :]
    filled = {at: _count_filled(row) for at, row in rows.items()}
    usually_filled = median_low(map(_count_filled, body))
    # A title fills one cell; but so does the header of an index and one column.
    candidates = [
        at for at, row in rows.items() if filled[at] >= min(2, usually_filled) or (len(row) == 2 and not row[0])
    ]
    columns = list(zip_longest(*body, fillvalue=""))
    numeric = {at for at, column in enumerate(columns) if _is_mostly_numbers(column)}
    tallies = [Counter(column) for column in zip_longest(*set(map(tuple, all_rows)), fillvalue="")]

    best, best_evidence, data_rows = None, (0, 0), 0
    for at in candidates[:40]:
        evidence = _count_words_above_numbers(rows[at], numeric, tallies) + _is_column_numbering(rows[at], columns)
        if evidence and (evidence, filled[at]) > best_evidence:
            best, best_evidence = at, (evidence, filled[at])
        data_rows = data_rows + 1 if not evidence and filled[at] >= usually_filled else 0
        if data_rows >= (3 if best is not None else 10):
            break
    half_full = next(at for at in candidates if filled[at] * 2 >= usually_filled)
    if best is None:
        full = next((at for at in candidates if filled[at] >= usually_filled), half_full)
        best = next((at for at in (full, half_full) if _is_header_of_text(rows[at], all_rows, columns)), None)
    start = half_full if best is None else best
    titles = [row for at, row in rows.items() if at < start and not row[0].startswith("sep=")]
    checks = []
    if titles:
        finding = f"Skipped {count(len(titles), 'line')} above the table, from {quoted(' '.join(titles[0]))}."
        checks.append(Check("info", finding, "If they are data, remove what stands between them and the table."))
    if best is None:
        checks.append(Check("info", "The file has no header, so its columns are numbered.", "Add one to name them."))
        return Header([""] * max(map(len, body)), start, tuple(checks))
    if best == max(rows):
        raise InputError(NO_ROWS)
    names = [re.sub(r"^#\s+", "", rows[best][0]), *rows[best][1:]]
    below = next(at for at in rows if at > best)
    if len(rows) > len(titles) + 4 and _is_units_row(rows[below], numeric, tallies):
        finding = f"Skipped the line {quoted(' '.join(rows[below]))} below the header, as units or a second header."
        checks.append(Check("info", finding, "If it is data, put numbers in its numeric columns."))
        best = below
    return Header(_pad_names(names, body), best + 1, tuple(checks))


def _is_units_row(row: Row, numeric: set[int], tallies: list[Counter[str]]) -> bool:
    words = {at: cell for at, cell in enumerate(row) if not is_missing(cell)}
    are_unique = all(tallies[at][cell] == 1 and not is_number(cell) for at, cell in words.items())
    return are_unique and any(at in numeric and not re.search(r"\d", cell) for at, cell in words.items())


def _is_number_or_vector(cell: str) -> bool:
    return is_number(cell) or cell.startswith("[")


def _is_mostly_numbers(cells: Iterable[str]) -> bool:
    filled = [cell for cell in cells if not is_missing(cell)][:20]
    return sum(map(_is_number_or_vector, filled)) * 2 > len(filled)


def _count_words_above_numbers(row: Row, numeric: set[int], tallies: list[Counter[str]]) -> int:
    unique = (cell for at, cell in enumerate(row) if at in numeric and tallies[at][cell] == 1)
    return sum(not is_missing(cell) and not _is_number_or_vector(cell) for cell in unique)


def _is_column_numbering(row: Row, columns: list[tuple[str, ...]]) -> bool:
    """pandas heads unnamed columns 0, 1, 2. A first row of data can hold 0,1 too, but not above fractions."""
    numbers = [(at, cell) for at, cell in enumerate(row) if is_number(cell) and at < len(columns)]
    if not numbers or any(cell != str(place) for place, (_, cell) in enumerate(numbers)):
        return False
    if len(row) == 1:
        return not any(map(str.isdecimal, columns[0]))
    fractional_columns = sum(any(not cell.isdecimal() for cell in columns[at] if cell) for at, _ in numbers)
    return not row[0] or fractional_columns >= (1 if len(numbers) > 2 else 2)


def _is_header_of_text(row: Row, all_rows: list[list[str]], columns: list[tuple[str, ...]]) -> bool:
    """Return whether distinct cells occur nowhere else, or one such stands above a column in which all else repeats."""
    cells = {at: cell for at, cell in enumerate(row) if cell}
    numbers = [at for at, cell in cells.items() if _is_number_or_vector(cell)]
    # Classes may be numbers, but then they head fractions.
    if len(set(cells.values())) < len(cells) or any(not row[at].lstrip("-").isdecimal() for at in numbers):
        return False
    if any(at >= len(columns) or any(map(str.isdecimal, columns[at])) for at in numbers):
        return False
    others = [other for other in all_rows if other != row]
    if not others:
        return len(all_rows) == 1
    elsewhere = {cell for other in others for cell in other}
    new = [at for at, cell in cells.items() if cell not in elsewhere and at not in numbers]
    tallies = (Counter(other[at] for other in others if at < len(other)) for at in new)
    heads_repeats = any(list(tally.values()).count(1) < 2 for tally in tallies)
    return bool(new) and (len(new) + len(numbers) == len(cells) or len(new) * 2 > len(cells) or heads_repeats)


def _pad_names(names: list[str], body: list[list[str]]) -> list[str]:
    """Return names for rows that are all longer than the header: R leaves out the first, Weka the last ones."""
    extra = min(map(len, body)) - len(names)
    if extra > 0 and names[-1].casefold() != "distribution":
        if extra == 1 and all(row[-1] for row in body) and len({row[0] for row in body}) == len(body):
            return ["", *names]
        if any(any(row[len(names) :]) for row in body):
            return names  # reported, with its line, when the rows are read
    return [*names, *[""] * extra]


def count_footer(last_rows: Sequence[Row], first_rows: Sequence[Row]) -> tuple[int, list[Check]]:
    """Return how many of the last rows are totals, remarks or blank, and the notes on them."""
    usually_filled = median_low([_count_filled(row) for row in first_rows] or [0])
    tally = Counter(cell.strip() for row in set(map(tuple, (*first_rows, *last_rows))) for cell in row)
    checks: list[Check] = []
    footer_rows = 0
    for row in reversed(last_rows[1:]):
        if not is_blank(row):
            first, *others = filter(None, map(str.strip, row))
            is_total = _TOTAL.fullmatch(first) and all(is_number(cell) or is_missing(cell) for cell in others)
            is_remark = not others and not is_number(first)
            if usually_filled < 2 or tally[first] > 1 or not (is_total or is_remark):
                break
            finding = f"Left out the line {quoted(' '.join(row))} below the table, as a total or a remark."
            checks.insert(0, Check("info", finding, "If it is data, fill in its other cells."))
        footer_rows += 1
    return footer_rows, checks


def collect_columns(rows: Iterable[NumberedRow], names: list[str]) -> list[pa.ChunkedArray]:
    """Return the rows as columns of text. Short rows are padded; blank rows and repeats of the header are skipped."""
    chunks: list[list[pa.Array]] = [[] for _ in names]
    even_rows, row_count = _make_rows_even(rows, names), 0
    while batch := list(islice(even_rows, max(30_000 // len(names), 100))):
        row_count += len(batch)
        limits.check_shape(row_count, len(names))
        for column, cells in zip(chunks, zip(*batch, strict=True), strict=True):
            column.append(pa.array(cells, pa.string()))
    return [pa.chunked_array(column, pa.string()) for column in chunks]


def _make_rows_even(rows: Iterable[NumberedRow], names: list[str]) -> Iterator[Row]:
    width = len(names)
    for line, row in rows:
        if is_blank(row) or (row[-1].strip() == names[-1] and [cell.strip(" \ufeff") for cell in row] == names):
            continue
        if len(row) > width and _count_filled(row[width:]):
            raise InputError(
                f"Line {line:,} has {len(row)} cells, but the table has {count(width, 'column')}. "
                "Put quotes around values that hold the separator, such as decimal commas, or name every column. "
                "If the separator is another, name it.",
                "separator",
            )
        yield row if len(row) == width else [*row[:width], *[""] * (width - len(row))]


def read_rows(rows: Iterator[Row]) -> Sheet:
    """Return the table in the rows, of which only a few are in memory at once."""
    head = list(islice(rows, HEAD_ROWS))
    header = find_header(head)
    numbered = islice(enumerate(chain(head, rows), 1), header.first_data_row, None)
    filled = ((line, row) for line, row in numbered if not is_blank(row))
    first_rows = [row for row in head[header.first_data_row :] if not is_blank(row)]
    checks = list(header.checks)

    def skip_footer() -> Iterator[NumberedRow]:
        last_rows = deque(islice(filled, FOOTER_ROWS))
        for numbered_row in filled:
            last_rows.append(numbered_row)
            yield last_rows.popleft()
        footer_rows, footer_checks = count_footer([row for _, row in last_rows], first_rows)
        checks.extend(footer_checks)
        yield from islice(last_rows, len(last_rows) - footer_rows)

    columns = collect_columns(skip_footer(), header.names)
    return make_sheet(zip(header.names, columns, strict=True), checks=checks)


def read_workbook(data: bytes) -> dict[str, Sheet]:
    """Return the tables in an Excel or OpenDocument file, visible sheets first."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    memory = _estimate_memory(zipfile.ZipFile(io.BytesIO(data))) if data.startswith(b"PK") else 10 * len(data)
    limits.claim(memory, "Save the sheet as CSV, which takes far less")
    tables, problems = {}, []
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        worksheets = [entry for entry in book.sheets_metadata if entry.typ == SheetTypeEnum.WorkSheet]
        for entry in sorted(worksheets, key=lambda entry: entry.visible != SheetVisibleEnum.Visible):
            try:
                tables[entry.name] = read_rows(_format_rows(book.get_sheet_by_name(entry.name)))
            except limits.NoRoom:
                raise
            except InputError as problem:
                problems.append(problem)
    except BaseException as error:
        # A panic in the Rust parser is no Exception, and has no class to import.
        if not isinstance(error, CalamineError) and type(error).__name__ != "PanicException":
            raise
        raise InputError(f"The workbook cannot be opened ({error}). Save it again, without a password.") from None
    if not tables:
        raise problems[0] if problems else InputError(NO_ROWS)
    return tables


def _estimate_memory(archive: zipfile.ZipFile) -> int:
    """A sheet is loaded as a full rectangle, so one stray cell far away can ask for gigabytes."""
    total = 0
    for member in archive.infolist():
        cells = 0
        if member.filename.startswith("xl/worksheets/") and member.filename.endswith(".xml"):
            with archive.open(member) as stream:
                corner = re.search(rb'<dimension ref="[A-Z]+\d+:([A-Z]+)(\d+)"', stream.read(4096))
            if corner:
                width = sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(corner[1][::-1]))
                _check_extent(cells := width * int(corner[2]))
        growth = {"xml": 3, "bin": 8}.get(member.filename.rpartition(".")[2], 0)  # pictures are not read
        total += max(growth * member.file_size, _CELL_BYTES * cells)
    return total


def _check_extent(cells: int) -> None:
    if cells > limits.MAX_SHEET_CELLS:
        remedy = "Delete its unused rows and columns, or save it as CSV."
        raise InputError(f"A sheet spans more than the limit of {limits.MAX_SHEET_CELLS:,} cells. {remedy}")


def _format_rows(sheet: Any) -> Iterator[Row]:
    """Return the rows from the first that holds anything. The sheet is freed once they are read."""
    empty_rows = sheet.start[0] if sheet.start else 0
    _check_extent((empty_rows + sheet.height) * sheet.width)
    return ([_format_cell(cell) for cell in row] for row in islice(sheet.iter_rows(), empty_rows, None))


def _format_cell(cell: object) -> str:
    if isinstance(cell, float):
        text = str(int(cell)) if cell.is_integer() and abs(cell) < 1e18 else repr(cell)
        # A fourth decimal, lest 1.234 pass for a thousand beside text cells with decimal commas.
        return text + "0" if re.fullmatch(r"-?[1-9]\d{0,2}\.\d{3}", text) else text
    return str(cell)
