"""A parsed file, before any column has a role."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from errdash.data.text_type import TEXT
from errdash.metrics.arrays import Array
from errdash.problems import Check, InputError
from errdash.tables.embedded import Embedded
from errdash.tables.media_files import FileSet
from errdash.wording import quote_list, quoted


def names_class_list(key: str) -> bool:
    """Return whether a file lists its classes under this key, beside its table."""
    plain = re.sub(r"[\W_]", "", key).casefold()
    return bool(re.fullmatch(r"classes|(class|label|target)(names|labels)|categories|id2label", plain))


@dataclass(frozen=True, eq=False)
class Block:
    """A column with a vector in each row, or with one vector for each member of an ensemble."""

    values: Array  # (rows, width) or (rows, members, width); NaN in a row that has none
    labels: tuple[str, ...] | None = None  # the class of each position, where the file says


@dataclass(frozen=True, eq=False)
class Sheet:
    """One table. Blank cells are missing, but words like NA stay in text columns: they may be classes."""

    frame: pd.DataFrame
    blocks: Mapping[str, Block] = field(default_factory=dict)
    unnamed: frozenset[str] = frozenset()  # columns whose names the reader made up
    checks: tuple[Check, ...] = ()
    class_list: tuple[str, ...] | None = None  # names that the file lists beside its table
    is_log: bool = False  # from an evaluation harness, whose format settles the roles and which rows count
    question: str | None = None  # why a log's first sheet is read only when it is chosen
    empty_rows: tuple[int, ...] = ()  # for each row of empty cells that was left out, how many rows lie above it
    cells: pd.DataFrame | None = None  # as they came, if the sheet was read within `keep_cells`
    embedded: Mapping[str, Embedded] = field(default_factory=dict)  # pictures and sounds, which are no `columns`

    def __len__(self) -> int:
        return len(self.frame)

    @property
    def columns(self) -> list[str]:
        return [*self.frame.columns, *self.blocks]

    def with_class_list(self, classes: tuple[str, ...] | None) -> "Sheet":
        """Return the sheet with these names for the positions of every vector of their length."""
        blocks = {
            name: replace(block, labels=classes) if classes and block.values.shape[-1] == len(classes) else block
            for name, block in self.blocks.items()
        }
        return replace(self, blocks=blocks, class_list=classes)


@dataclass(frozen=True, eq=False)
class Upload:
    name: str
    stem: str
    checksum: str
    tables: Mapping[str, Sheet]  # by sheet name; the only table of any other file is under ""
    path: str | None = None  # as it was named on the command line
    encoding: str | None = None  # what was used; None where the format has none
    separator: str | None = None  # likewise; a space stands for any run of spaces
    overrides: Mapping[str, str] = field(default_factory=dict)  # the encoding and the separator, where they were given
    text: bytes = field(default=b"", repr=False)  # the file itself, where it is kept to be parsed another way
    original: bytes = field(default=b"", repr=False)  # what a browser sent, until a project keeps it
    original_path: Path | None = None  # or else where the file can be read again
    files: tuple[FileSet, ...] = ()  # the pictures and sounds that came with it
    folder: Path | None = None  # where its paths may lead. Never set for what a browser sent

    @property
    def sheets(self) -> tuple[str, ...]:
        return tuple(name for name in self.tables if name)

    @cached_property
    def nbytes(self) -> int:
        beside_tables = len(self.original or self.text) + sum(files.nbytes for files in self.files)
        return beside_tables + sum(
            int(table.frame.memory_usage(deep=True).sum())
            + sum(block.values.nbytes for block in table.blocks.values())
            + sum(embedded.nbytes for embedded in table.embedded.values())
            + (0 if table.cells is None else int(table.cells.memory_usage(deep=True).sum()))
            for table in self.tables.values()
        )

    def sheet_name(self, sheet: str | None) -> str:
        if sheet is None:
            return next(iter(self.tables))
        if sheet in self.tables:
            return sheet
        for name in self.sheets:
            if name.strip().casefold() == sheet.strip().casefold():
                return name
        remedy = (
            f"Choose one of {quote_list(self.sheets, 20)}." if self.sheets else "It is not a workbook: name no sheet."
        )
        raise InputError(f"{self.name}: There is no sheet {quoted(sheet)}. {remedy}")

    def table(self, sheet: str | None = None) -> Sheet:
        return self.tables[self.sheet_name(sheet)]

    def columns(self, sheet: str | None = None) -> list[str]:
        return self.table(sheet).columns

    def row_count(self, sheet: str | None = None) -> int:
        return len(self.table(sheet))

    def preview(self, sheet: str | None = None, rows: int = 20) -> pd.DataFrame:
        table = self.table(sheet)
        head = table.frame.head(rows)
        # A category column would carry all its categories to the browser.
        cells = {name: column.astype(TEXT) if column.dtype == "category" else column for name, column in head.items()}
        for name, block in table.blocks.items():
            cells[name] = [_format_vector(vector) for vector in block.values[:rows]]
        return pd.DataFrame(cells, index=head.index)


def _format_vector(vector: Array) -> str:
    shown = ", ".join(f"{value:.4g}" for value in np.ravel(vector)[:6])
    return f"[{shown}]" if vector.size <= 6 else f"[{shown}, ...] ({' x '.join(map(str, vector.shape))})"
