"""Tables as the bytes of a file."""

import io

import openpyxl
import pandas as pd


def as_csv(table: pd.DataFrame, **options) -> bytes:
    return table.to_csv(**{"index": False, **options}).encode()


def written(write) -> bytes:
    buffer = io.BytesIO()
    write(buffer)
    return buffer.getvalue()


def workbook(**sheets: list[list]) -> bytes:
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return written(book.save)
