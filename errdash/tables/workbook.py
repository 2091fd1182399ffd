"""Excel and OpenDocument workbooks. Their cells become text, to be read by the same rules as a CSV's."""

import io
import re
from typing import Any

from errdash.problems import InputError
from errdash.tables import grid, limits
from errdash.tables.columns import NO_ROWS, make_sheet
from errdash.tables.unpack import zipfile
from errdash.tables.upload import Sheet


def check_extent(archive: zipfile.ZipFile) -> None:
    """A sheet is held as a full rectangle, so one stray cell far away can ask for gigabytes."""
    for name in archive.namelist():
        if name.startswith("xl/worksheets/") and name.endswith(".xml"):
            with archive.open(name) as stream:
                corner = re.search(rb'<dimension ref="[A-Z]+\d+:([A-Z]+)(\d+)"', stream.read(4096))
            if corner:
                width = sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(corner[1][::-1]))
                if width * int(corner[2]) > limits.MAX_SHEET_CELLS:
                    raise InputError(
                        f"A sheet spans more than the limit of {limits.MAX_SHEET_CELLS:,} cells. "
                        "Delete its unused rows and columns, or save it as CSV."
                    )


def read_workbook(data: bytes) -> dict[str, Sheet]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    tables, problems = {}, []
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        worksheets = [about for about in book.sheets_metadata if about.typ == SheetTypeEnum.WorkSheet]
        for about in sorted(worksheets, key=lambda about: about.visible != SheetVisibleEnum.Visible):
            try:
                tables[about.name] = _read_cells(book.get_sheet_by_name(about.name).to_python())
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


def _read_cells(cells: list[list[Any]]) -> Sheet:
    rows = [[_as_text(cell) for cell in row] for row in cells]
    header = grid.find_header(rows[: grid.HEAD_ROWS])
    body = rows[header.first_data_row :]
    while body and grid.is_blank(body[-1]):
        body.pop()
    footer_rows, footer = grid.count_footer(body[-40:], body[: grid.HEAD_ROWS])
    columns = grid.text_columns(enumerate(body[: len(body) - footer_rows], header.first_data_row + 1), header.names)
    return make_sheet(zip(header.names, columns, strict=True), checks=[*header.checks, *footer])


def _as_text(cell: object) -> str:
    if isinstance(cell, float):
        text = str(int(cell)) if cell.is_integer() and abs(cell) < 1e18 else repr(cell)
        # A fourth decimal, lest 1.234 pass for a thousand beside text cells with decimal commas.
        return text + "0" if re.fullmatch(r"-?[1-9]\d{0,2}\.\d{3}", text) else text
    return str(cell)
