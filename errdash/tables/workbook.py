"""Excel and OpenDocument workbooks. Their cells become text, to be read by the same rules as a CSV's."""

import io
import re
from collections import deque
from collections.abc import Iterator
from itertools import chain, islice
from typing import TYPE_CHECKING

from errdash.problems import InputError
from errdash.tables import grid, limits
from errdash.tables.columns import NO_ROWS, make_sheet
from errdash.tables.unpack import zipfile
from errdash.tables.upload import Sheet

if TYPE_CHECKING:
    from python_calamine import CalamineSheet

_SAVE_AS_CSV = "Save the sheet as CSV, which takes far less"
_CELL_BYTES = 32  # of each cell in a sheet's rectangle, filled or not
_FOOTER_ROWS = 40


def _memory_for(archive: zipfile.ZipFile) -> int:
    """A sheet is held as a full rectangle, so one stray cell far away can ask for gigabytes."""
    total = 0
    for member in archive.infolist():
        cells = 0
        if member.filename.startswith("xl/worksheets/") and member.filename.endswith(".xml"):
            with archive.open(member) as stream:
                corner = re.search(rb'<dimension ref="[A-Z]+\d+:([A-Z]+)(\d+)"', stream.read(4096))
            if corner:
                width = sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(corner[1][::-1]))
                _check_extent(cells := width * int(corner[2]))
        swelling = {"xml": 3, "bin": 8}.get(member.filename.rpartition(".")[2], 0)  # pictures are not read
        total += max(swelling * member.file_size, _CELL_BYTES * cells)
    return total


def _check_extent(cells: int) -> None:
    if cells > limits.MAX_SHEET_CELLS:
        raise InputError(
            f"A sheet spans more than the limit of {limits.MAX_SHEET_CELLS:,} cells. "
            "Delete its unused rows and columns, or save it as CSV."
        )


def read_workbook(data: bytes, archive: zipfile.ZipFile | None = None) -> dict[str, Sheet]:
    """`archive` is the same data, opened, in all formats but .xls."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    limits.claim(_memory_for(archive) if archive else 10 * len(data), _SAVE_AS_CSV)
    tables, problems = {}, []
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        worksheets = [about for about in book.sheets_metadata if about.typ == SheetTypeEnum.WorkSheet]
        for about in sorted(worksheets, key=lambda about: about.visible != SheetVisibleEnum.Visible):
            try:
                tables[about.name] = _read_cells(_rows(book.get_sheet_by_name(about.name)))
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


def _rows(sheet: "CalamineSheet") -> Iterator[grid.Row]:
    """From the first row that holds anything."""
    above = sheet.start[0] if sheet.start else 0
    _check_extent((above + sheet.height) * sheet.width)
    return ([_as_text(cell) for cell in row] for row in islice(sheet.iter_rows(), above, None))


def _read_cells(rows: Iterator[grid.Row]) -> Sheet:
    head = list(islice(rows, grid.HEAD_ROWS))
    header = grid.find_header(head)
    first = [*head[header.first_data_row :], *islice(rows, header.first_data_row)]
    checks = list(header.checks)

    def body() -> Iterator[tuple[int, grid.Row]]:
        """Rows are held back until it is known that they are no footer."""
        held: deque[tuple[int, grid.Row]] = deque()
        for line, row in enumerate(chain(first, rows), header.first_data_row + 1):
            if not grid.is_blank(row):
                held.append((line, row))
                while held[0][0] <= line - _FOOTER_ROWS:
                    yield held.popleft()
        filled = dict(held)
        end = max(filled, default=0) + 1
        lines = range(max(end - _FOOTER_ROWS, header.first_data_row + 1), end)
        footer_rows, footer = grid.count_footer([filled.get(line, ()) for line in lines], first)
        checks.extend(footer)
        yield from ((line, row) for line, row in held if line < end - footer_rows)

    columns = grid.text_columns(body(), header.names)
    return make_sheet(zip(header.names, columns, strict=True), checks=checks)


def _as_text(cell: object) -> str:
    if isinstance(cell, float):
        text = str(int(cell)) if cell.is_integer() and abs(cell) < 1e18 else repr(cell)
        # A fourth decimal, lest 1.234 pass for a thousand beside text cells with decimal commas.
        return text + "0" if re.fullmatch(r"-?[1-9]\d{0,2}\.\d{3}", text) else text
    return str(cell)
