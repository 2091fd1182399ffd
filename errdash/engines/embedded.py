"""Files in an embedded DuckDB, which can read those files and nothing else, writes nothing and downloads nothing."""

import glob
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import duckdb
import narwhals as nw

from errdash.engines import progress
from errdash.engines.parts import Parts
from errdash.engines.table import Frame, Origin
from errdash.engines.text_files import TextReader
from errdash.problems import InputError

MEMORY_SETTING = "ERRDASH_ENGINE_MB"
MEMORY_MB, MB_PER_THREAD = 1024, 128


class _PerThread(threading.local):
    """Each thread opens a database of its own."""

    opened: tuple[duckdb.DuckDBPyConnection, Frame] | None = None


class Embedded(Origin):
    implementation = nw.Implementation.DUCKDB

    def __init__(self, parts: Parts, encoding: str | None = None, separator: str | None = None) -> None:
        self.name, self.parts, self._stamps, self._own = parts.name, parts, parts.stamps(), _PerThread()
        self.text = None if parts.is_parquet else TextReader.of(parts, encoding, separator)

    @property
    def frame(self) -> Frame:
        self._require_unchanged()
        return self._opened()[1]

    @contextmanager
    def querying(self) -> Iterator[None]:
        connection = self._opened()[0]
        try:
            with progress.reported(self.name, lambda: min(max(connection.query_progress() / 100, 0), 1)):
                yield
        except duckdb.OutOfMemoryException:
            remedy = f"Choose fewer filters and subgroups, or raise {MEMORY_SETTING} from {_memory_mb():,}."
            raise InputError(f"{self.name}: DuckDB ran out of memory. {remedy}") from None
        finally:
            self._require_unchanged()

    def _opened(self) -> tuple[duckdb.DuckDBPyConnection, Frame]:
        if self._own.opened is None:
            files, by_folder = [glob.escape(str(file)) for file in self.parts.files], self.parts.is_partitioned
            connection = connect([*files, *map(str, self.parts.files)])
            if self.text is None:
                table = connection.read_parquet(files, union_by_name=len(files) > 1, hive_partitioning=by_folder)
            else:
                table = self.text.read(connection, files, by_folder)
            self._own.opened = connection, nw.from_native(table)
        return self._own.opened

    def _require_unchanged(self) -> None:
        with suppress(OSError):
            if self.parts.stamps() == self._stamps:
                return
        raise InputError(f"{self.name} has changed or moved since it was first read. Start errdash on it again.")


def connect(allowed: list[str]) -> duckdb.DuckDBPyConnection:
    memory = _memory_mb()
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


def _memory_mb() -> int:
    text = os.environ.get(MEMORY_SETTING, str(MEMORY_MB))
    if not text.isdecimal() or not int(text):
        raise InputError(f"{MEMORY_SETTING} must be a whole number above 0, not {text!r}.")
    return int(text)
