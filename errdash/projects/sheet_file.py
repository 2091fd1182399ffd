"""The stored form of a table that has no file of its own, such as a DataFrame or a folder of parts.

It is a zip of what was read: Arrow for the columns, NumPy for vectors and pixels, and JSON for the rest.
"""

import io
import zipfile
from collections.abc import Mapping
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
from pydantic import TypeAdapter

from errdash.data.media import Kind
from errdash.data.text_type import arrow_to_pandas
from errdash.metrics.arrays import Array
from errdash.problems import Check
from errdash.projects.records import Record
from errdash.tables.embedded import Embedded, Files, Pixels
from errdash.tables.upload import Block, Sheet

_INDEX = "sheets.json"


class _SheetRecord(Record):
    rows: int
    blocks: dict[str, tuple[str, ...] | None]  # each with its labels
    embedded: dict[str, Kind | Literal["pixels"]]
    unnamed: tuple[str, ...]
    checks: tuple[tuple[Literal["info", "warning", "doubt"], str, str, str | None], ...]
    class_list: tuple[str, ...] | None
    is_log: bool
    question: str | None
    empty_rows: tuple[int, ...]


_RECORDS = TypeAdapter(dict[str, _SheetRecord])


def zip_members(members: Mapping[str, bytes]) -> bytes:
    """The same members give the same bytes: a bare ZipInfo has a fixed date."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name in sorted(members):
            archive.writestr(zipfile.ZipInfo(name), members[name])
    return content.getvalue()


def unzip_members(content: bytes) -> dict[str, bytes]:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def write_sheets(sheets: Mapping[str, Sheet]) -> bytes:
    members = {_INDEX: _RECORDS.dump_json({name: _describe_sheet(sheet) for name, sheet in sheets.items()})}
    for number, sheet in enumerate(sheets.values()):
        columns = {name: pa.array(column, from_pandas=True) for name, column in sheet.frame.items()}
        members[f"{number}/columns.arrow"] = _write_arrow(pa.table(columns))
        for place, block in enumerate(sheet.blocks.values()):
            members[f"{number}/vectors-{place}.npy"] = _write_array(block.values)
        for place, embedded in enumerate(sheet.embedded.values()):
            members[f"{number}/media-{place}.arrow"] = _write_arrow(pa.table({"cells": _list_media(embedded)}))
    return zip_members(members)


def read_sheets(content: bytes) -> dict[str, Sheet]:
    members = unzip_members(content)
    records = _RECORDS.validate_json(members[_INDEX])
    return {name: _read_sheet(record, members, number) for number, (name, record) in enumerate(records.items())}


def _describe_sheet(sheet: Sheet) -> _SheetRecord:
    return _SheetRecord(
        rows=len(sheet),
        blocks={name: block.labels for name, block in sheet.blocks.items()},
        embedded={
            name: "pixels" if isinstance(media, Pixels) else media.kind for name, media in sheet.embedded.items()
        },
        unnamed=tuple(sorted(sheet.unnamed)),
        checks=tuple((check.level, check.finding, check.remedy, check.option) for check in sheet.checks),
        class_list=sheet.class_list,
        is_log=sheet.is_log,
        question=sheet.question,
        empty_rows=sheet.empty_rows,
    )


def _read_sheet(record: _SheetRecord, members: Mapping[str, bytes], number: int) -> Sheet:
    table = _read_arrow(members[f"{number}/columns.arrow"])
    columns = {name: arrow_to_pandas(table[name]) for name in table.column_names}
    blocks = {
        name: Block(_read_array(members[f"{number}/vectors-{place}.npy"]), labels)
        for place, (name, labels) in enumerate(record.blocks.items())
    }
    embedded = {
        name: _read_media(kind, _read_arrow(members[f"{number}/media-{place}.arrow"])["cells"])
        for place, (name, kind) in enumerate(record.embedded.items())
    }
    return Sheet(
        pd.DataFrame(columns, index=pd.RangeIndex(record.rows), copy=False),
        blocks,
        frozenset(record.unnamed),
        tuple(Check(*check) for check in record.checks),
        record.class_list,
        record.is_log,
        record.question,
        record.empty_rows,
        embedded=embedded,
    )


def _list_media(embedded: Embedded) -> pa.Array | pa.ChunkedArray:
    if isinstance(embedded, Files):
        return embedded.cells
    assert isinstance(embedded, Pixels)
    pictures = [None if picture is None else _write_array(picture) for picture in embedded.pictures]
    return pa.array(pictures, pa.large_binary())


def _read_media(kind: Kind | Literal["pixels"], cells: pa.ChunkedArray) -> Embedded:
    if kind == "pixels":
        return Pixels([None if cell is None else _read_array(cell) for cell in cells.to_pylist()])
    return Files(kind, cells)


def _write_arrow(table: pa.Table) -> bytes:
    content = pa.BufferOutputStream()
    with pa.ipc.new_file(content, table.schema, options=pa.ipc.IpcWriteOptions(compression="zstd")) as writer:
        writer.write_table(table.combine_chunks())
    return bytes(content.getvalue())


def _read_arrow(content: bytes) -> pa.Table:
    table = pa.ipc.open_file(content).read_all()
    table.validate(full=True)
    return table


def _write_array(values: Array) -> bytes:
    content = io.BytesIO()
    np.save(content, np.ascontiguousarray(values), allow_pickle=False)
    return content.getvalue()


def _read_array(content: bytes) -> Array:
    return np.load(io.BytesIO(content), allow_pickle=False)
