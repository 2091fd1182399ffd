"""A file's models with their texts, and with the pictures and sounds that the file itself holds.

These are settled after the other roles, which they therefore cannot disturb. Paths are `study.linking`'s.
"""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from errdash.data.dataset import Dataset
from errdash.data.media import Media, make_thumbnail, read_sound
from errdash.data.text_type import arrow_to_pandas
from errdash.metrics.arrays import Array
from errdash.problems import Check, InputError, Remark
from errdash.schema.assignment import NO_COLUMNS, Roles, find_column
from errdash.schema.contents import find_path_kind, find_texts
from errdash.schema.measures import sample_rows
from errdash.tables.embedded import Embedded, Pixels, is_picture_shape
from errdash.tables.upload import Sheet
from errdash.wording import count, percent, quoted

FILES_TRIED = 48  # to tell how many are broken


@dataclass(frozen=True, eq=False)
class FileRows:
    """The predictions' file or the truth file."""

    sheet: Sheet
    key: str  # of its content
    positions: Array | None  # of each joined row in it, or -1. None where its own rows come first, in their order


class _RowReader:
    """A cell is a tag and a row's number. With the tag, two files' cells are never taken for matching ids."""

    def __init__(self, tag: str, embedded: Embedded) -> None:
        self._tag, self._embedded = tag, embedded

    def __call__(self, cell: Any) -> bytes | Array | None:
        tag, _, number = str(cell).partition("#")
        return self._embedded.read(int(number) - 1) if tag == self._tag else None


def add_contents(models: list[Dataset], roles: Roles, files: Sequence[FileRows]) -> tuple[list[Dataset], Roles]:
    """Return the models, and the roles with the text and media columns spelled out."""
    first = models[0]
    embedded = {name: entry for file in reversed(files) for name, entry in _list_embedded(file, roles, first)}
    free = [name for name in first.table if first.column_roles.get(name, "id") == "id" and name not in roles.ignored]
    media = _find_named(roles.media, [*first.table, *embedded], "media")
    if media is None:
        # Beside its bytes, Hugging Face writes the path that a picture once had.
        paths = [name for name in free if name.removesuffix(".path") not in embedded]
        media = (*(name for name in embedded if name not in roles.ignored), *_find_paths(first.table, paths))
    texts = _find_named(roles.text, list(first.table), "text")
    if texts is None:
        texts = find_texts(first.table, [name for name in free if name not in media])
    models = [replace(model, texts=texts) for model in models]
    for name in media:
        if name in embedded:
            models = _add_embedded(models, name, *embedded[name])
    return models, replace(roles, text=texts or roles.text, media=media or roles.media)


def _find_paths(table: pd.DataFrame, names: list[str]) -> list[str]:
    return [name for name in names if find_path_kind(table[name])]


def _find_named(wanted: tuple[str, ...], columns: list[str], option: str) -> tuple[str, ...] | None:
    """Return None where they are to be detected."""
    if wanted == NO_COLUMNS and NO_COLUMNS[0] not in columns:
        return ()
    try:
        return tuple(dict.fromkeys(find_column(name, columns) for name in wanted)) or None
    except InputError as problem:
        raise InputError(problem.message, option) from None


def _list_embedded(file: FileRows, roles: Roles, model: Dataset) -> Iterator[tuple[str, tuple[Embedded, FileRows]]]:
    """Vectors that were not recognised as pixels are drawn if the user says so."""
    columns: dict[str, Embedded] = dict(file.sheet.embedded)
    for name, block in file.sheet.blocks.items():
        if name in roles.media:
            if not is_picture_shape(block.values.shape[1:]):
                finding = f"{quoted(name)} has the shape {block.values.shape}, which makes no pictures."
                raise InputError(f"{finding} Give each row a height and a width.", "media")
            columns[name] = Pixels(block.values)
    for name, embedded in columns.items():
        yield f"{name} ({embedded.kind})" if name in model.table else name, (embedded, file)


def _add_embedded(models: list[Dataset], name: str, embedded: Embedded, file: FileRows) -> list[Dataset]:
    tag = hashlib.sha256(f"{file.key}#{name}".encode(errors="replace")).hexdigest()[:8]
    media = Media(embedded.kind, _RowReader(tag, embedded))
    tables: dict[int, pd.DataFrame] = {}  # models that shared a table go on sharing it
    for model in models:
        if id(model.table) not in tables:
            tables[id(model.table)] = model.table.assign(**{name: _make_cells(tag, model, file)})
    checks = check_readable(name, media, tables[id(models[0].table)][name], "missing or broken")
    return [
        replace(
            model,
            table=tables[id(model.table)],
            media={**model.media, name: media},
            column_roles={**model.column_roles, name: "id"},
            checks=(*model.checks, *checks),
        )
        for model in models
    ]


def _make_cells(tag: str, model: Dataset, file: FileRows) -> pd.Series:
    rows = model.numbers() - 1
    if file.positions is not None:
        rows = file.positions[rows]
    numbers = pa.array(rows + 1, mask=(rows < 0) | (rows >= len(file.sheet))).cast(pa.string())
    return arrow_to_pandas(pc.binary_join_element_wise(tag, numbers, "#"))


def check_readable(name: str, media: Media, cells: pd.Series, fault: str) -> list[Check]:
    """Return a note if some of a sample cannot be shown. To read them all could take hours."""
    sample = cells.iloc[sample_rows(len(cells), FILES_TRIED)]
    is_picture = media.kind == "picture"
    results = [make_thumbnail(media, cell, 16) if is_picture else read_sound(media, cell) for cell in sample]
    if not (failures := results.count(None)):
        return []
    amount = describe_amount(failures, len(sample), len(cells), media.kind)
    finding = f"In {quoted(name)}, {amount} {'is' if failures == 1 else 'are'} {fault}, or too large to show."
    return [Remark("info", finding, "Their rows still count.")]


def describe_amount(found: int, tried: int, total: int, noun: str) -> str:
    if tried == total:
        return f"{found:,} of {count(total, noun)}"
    return f"{found:,} of {count(tried, f'sampled {noun}')} ({percent(found / tried)})"
