"""Files in an embedded DuckDB, which can read those files and nothing else, writes nothing and downloads nothing."""

import glob
import os
import re
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import accumulate

import duckdb
import narwhals as nw
import pandas as pd

from errdash.engines import progress
from errdash.engines.columns import prepare_columns
from errdash.engines.parts import Parts, read_head, read_setting
from errdash.engines.sampling import Frame, write_draw
from errdash.engines.upload import Origin
from errdash.problems import Check, InputError
from errdash.tables import delimited
from errdash.tables.cells import gather_cells
from errdash.tables.load import to_utf8
from errdash.tables.numbers import MISSING_WORDS

MEMORY_SETTING = "ERRDASH_ENGINE_MB"
MEMORY_MB, MB_PER_THREAD = 1024, 128

_VIRTUAL_COLUMNS = {"file_index", "file_row_number"}  # DuckDB's, unless the file has one of that name
_REMEDY = "Save it as Parquet, or as UTF-8 text with commas between the cells."
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d:\d\d(\.\d+)?)?")
_ENCODINGS = {"utf-8": "utf-8", "ascii": "utf-8", "iso8859-1": "latin-1"}  # others need an extension
_MISSING = ", ".join(f"'{word}'" for word in ("", *sorted(MISSING_WORDS)))


class _PerThread(threading.local):
    """Each thread opens a database of its own."""

    database: tuple[duckdb.DuckDBPyConnection, Frame] | None = None


class Embedded(Origin):
    implementation = nw.Implementation.DUCKDB

    def __init__(self, parts: Parts, encoding: str | None = None, separator: str | None = None) -> None:
        self.name, self.parts = parts.name, parts
        self._stamps = parts.read_stamps()
        self._thread = _PerThread()
        self.text = None if parts.is_parquet else TextReader.of(parts, encoding, separator)

    @property
    def frame(self) -> Frame:
        self._require_unchanged()
        return self._open()[1]

    def draw_sample_quickly(self, share: float) -> Frame | None:
        """Parquet knows each row's number, so all threads can read it at once."""
        import pyarrow.parquet as pq  # slow to import

        if self.text is not None or _VIRTUAL_COLUMNS.intersection(map(str.lower, self.frame.columns)):
            return None
        firsts = list(accumulate((pq.read_metadata(file).num_rows for file in self.parts.files[:-1]), initial=1))
        first = f"{firsts}[file_index::BIGINT + 1]" if len(firsts) > 1 else "1"
        drawn = self._read_parquet(self._open()[0]).filter(write_draw(f"{first} + file_row_number", share))
        return prepare_columns(nw.from_native(drawn))

    def find_time_zone(self, column: str) -> str:
        """Return the zone that the file names, as it is read in memory."""
        import pyarrow.parquet as pq  # slow to import

        fields = pq.read_schema(self.parts.files[0]) if self.parts.is_parquet else ()
        types = {field.name: field.type for field in fields}
        return getattr(types.get(column), "tz", None) or "UTC"

    @contextmanager
    def querying(self) -> Iterator[None]:
        connection = self._open()[0]
        try:
            with progress.reported(self.name, lambda: min(max(connection.query_progress() / 100, 0), 1)):
                yield
        except duckdb.OutOfMemoryException:
            memory = read_setting(MEMORY_SETTING, MEMORY_MB)
            remedy = f"Choose fewer filters and subgroups, or raise {MEMORY_SETTING} from {memory:,}."
            raise InputError(f"{self.name}: DuckDB ran out of memory. {remedy}") from None
        finally:
            self._require_unchanged()

    def _open(self) -> tuple[duckdb.DuckDBPyConnection, Frame]:
        if self._thread.database is None:
            connection, files = self._connect()
            if self.text is None:
                table = self._read_parquet(connection)
            else:
                table = self.text.read(connection, files, by_folder=self.parts.is_partitioned)
            self._thread.database = connection, prepare_columns(nw.from_native(table))
        return self._thread.database

    def _read_parquet(self, connection: duckdb.DuckDBPyConnection) -> duckdb.DuckDBPyRelation:
        files = [glob.escape(str(file)) for file in self.parts.files]
        return connection.read_parquet(files, union_by_name=len(files) > 1, hive_partitioning=self.parts.is_partitioned)

    def _connect(self) -> tuple[duckdb.DuckDBPyConnection, list[str]]:
        files = [glob.escape(str(file)) for file in self.parts.files]
        return connect([*files, *map(str, self.parts.files)]), files

    def open_with_cells(self) -> tuple[duckdb.DuckDBPyRelation, dict[str, str]]:
        """Return the table with further columns for a text file's cells as they came, and the file's name for each."""
        if self.text is None:
            return self.frame.to_native(), {}
        cells = {f"errdash cell {place}": title for place, title in enumerate(self.text.titles)}
        return self.text.read(*self._connect(), by_folder=self.parts.is_partitioned, cell_names=list(cells)), cells

    def read_cells(self) -> pd.DataFrame:
        """Return all rows of text files as they came."""
        table, cells = self.open_with_cells()
        columns = table.to_arrow_table()
        from_folders = {name: name for name in table.columns[len(cells) : -len(cells)]}
        return gather_cells((title, columns[name]) for name, title in (cells | from_folders).items())

    def _require_unchanged(self) -> None:
        with suppress(OSError):
            if self.parts.read_stamps() == self._stamps:
                return
        raise InputError(f"{self.name} has changed or moved since it was first read. Start errdash on it again.")


def connect(allowed: list[str]) -> duckdb.DuckDBPyConnection:
    memory = read_setting(MEMORY_SETTING, MEMORY_MB, least=1)
    connection = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "memory_limit": f"{memory}MiB",
            "threads": max(min(os.cpu_count() or 1, memory // MB_PER_THREAD), 1),
            "temp_directory": "",
            "enable_external_file_cache": False,
        }
    )
    connection.execute("SET allowed_paths = ?", [allowed])
    connection.execute(
        "SET enable_progress_bar = true; SET enable_progress_bar_print = false; SET progress_bar_time = 0;"
        "SET enable_external_access = false; SET lock_configuration = true"
    )
    return connection


@dataclass(frozen=True)
class TextReader:
    """CSV in DuckDB. errdash's reader finds the layout and the types in the first lines, so both read it alike."""

    types: dict[str, str]  # DuckDB's, by column
    layout: delimited.TextLayout
    encoding: str
    checks: tuple[Check, ...]
    titles: list[str]  # the header's names as they came

    @classmethod
    def of(cls, parts: Parts, encoding: str | None, separator: str | None) -> "TextReader":
        text, encoding, checks = to_utf8(read_head(parts.files[0]), encoding)
        if encoding not in _ENCODINGS:
            raise InputError(f"DuckDB, which reads text of this size, cannot read {encoding}. {_REMEDY}", "encoding")
        if text.count(b'"') % 2:  # the cut fell inside a cell
            text = text[: text.rfind(b"\n", 0, text.rfind(b'"')) + 1] or text
        layout = delimited.find_layout(text, separator)
        sheet = delimited.read_delimited(text, layout, checks)
        width = len(sheet.columns) + len(sheet.embedded)
        if layout.dialect.separator == " " or sheet.blocks or width != len(layout.header.names):
            cause = "needs one plain value in each cell, and a separator other than spaces"
            raise InputError(f"DuckDB, which reads text of this size, {cause}. {_REMEDY}")
        for file in parts.files[1:]:
            if not to_utf8(read_head(file), encoding)[0].startswith(text[: layout.bytes_above].rstrip()):
                raise InputError(f"{file.name} has other columns than {parts.files[0].name}. Give them one header.")
        plain = ((name, _choose_type(column)) for name, column in sheet.frame.items())
        titles = [" ".join(title.split()) for title in layout.header.names]
        types = dict((title, "VARCHAR") if title in sheet.embedded else next(plain) for title in titles)  # data URIs
        return cls(
            types, layout, _ENCODINGS[encoding], (*checks, *layout.header.checks), delimited.read_titles(text, layout)
        )

    def read(
        self,
        connection: duckdb.DuckDBPyConnection,
        files: list[str],
        *,
        by_folder: bool,
        cell_names: Sequence[str] = (),
    ) -> duckdb.DuckDBPyRelation:
        """Cells come as text, under numbers for names: NA is missing among numbers, but may be a class."""
        dialect = self.layout.dialect
        cells = {f"#{place}": "VARCHAR" for place in range(len(self.types))}
        table = connection.read_csv(
            files,
            auto_detect=False,
            header=False,
            skiprows=self.layout.lines_above,
            columns=cells,
            sep=dialect.separator,
            quotechar=dialect.quote or "",
            escapechar=dialect.escape or dialect.quote or "",
            encoding=self.encoding,
            hive_partitioning=by_folder,
        )
        casts = map(self._write_cast, cells, self.types.values())
        from_files = [duckdb.SQLExpression(text).alias(name) for text, name in zip(casts, self.types, strict=True)]
        from_folders = (name for name in table.columns[len(cells) :] if name not in self.types)
        as_they_came = (duckdb.SQLExpression(f'"#{place}"').alias(name) for place, name in enumerate(cell_names))
        return table.select(*from_files, *map(duckdb.ColumnExpression, from_folders), *as_they_came)

    def _write_cast(self, cell: str, kind: str) -> str:
        if kind == "VARCHAR":
            return f"""nullif(trim("{cell}"), '')"""
        plain = f"""replace("{cell}", ',', '.')""" if self.layout.decimal_comma and kind == "DOUBLE" else f'"{cell}"'
        strict = f"""CAST(CASE WHEN lower(trim("{cell}")) NOT IN ({_MISSING}) THEN {plain} END AS {kind})"""
        return f"coalesce(TRY_CAST({plain} AS {kind}), {strict})"


def _choose_type(column: pd.Series) -> str:
    """Whole numbers are read as fractions, which a later line may hold; but not long ids, which that would round."""
    filled = column.dropna()
    if filled.empty:
        return "VARCHAR"
    if column.dtype.kind in "iuf":
        return "DOUBLE" if column.dtype.kind == "f" or filled.abs().max() < 2**50 else "VARCHAR"
    return "TIMESTAMP" if all(_ISO_DATE.fullmatch(str(cell)) for cell in filled.unique()) else "VARCHAR"
