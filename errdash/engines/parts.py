"""The Parquet or CSV files that a path names, and whether they are too large for the reader."""

import glob
import os
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa

from errdash.problems import InputError
from errdash.tables import limits, versioned
from errdash.tables.load import find_parquet_parts, is_data_file

ROWS_SETTING = "ERRDASH_ENGINE_ROWS"
HEAD_BYTES = 2**20
BYTES_PER_ROW, BYTES_PER_VALUE = 100, 12  # at the peak of an evaluation in memory
ALWAYS_FITS = 2**29

_PART_NAME = re.compile(r"part[-.]([mr]-)?\d+\b.*")  # as Spark, Hadoop, Arrow and Dask name them
_CODECS = {".gz": "gzip", ".zst": "zstd"}
_TEXT_SUFFIXES = tuple(f"{kind}{codec}" for kind in (".csv", ".tsv", ".psv", ".tab") for codec in ("", *_CODECS))


@dataclass(frozen=True)
class Parts:
    """One table, in one file or several."""

    path: str  # as the user named it
    files: tuple[Path, ...]
    is_parquet: bool
    is_partitioned: bool  # by folders named as in day=3

    @classmethod
    def at(cls, path: str) -> "Parts | None":
        """Return None for whatever is no Parquet or CSV, which the reader then reads or refuses."""
        files = _list_files(path)
        if not files:
            return None
        try:
            parquet = find_parquet_parts(files, lambda inner: files[inner].open("rb"))
            versioned.refuse_table_around(files[name] for name in parquet)
        except OSError as error:
            raise InputError(f"{error.filename}: {error.strerror}. Check the path.") from None
        except InputError as problem:
            raise InputError(f"{path}: {problem.message}") from None
        names = parquet or [name for name in sorted(files) if is_data_file(name) and _is_text(files[name])]
        if not names:
            return None
        is_partitioned = any("=" in name.rpartition("/")[0] for name in names)
        return cls(path, tuple(files[name].absolute() for name in names), bool(parquet), is_partitioned)

    @property
    def name(self) -> str:
        named = Path(self.path)
        return (_find_pattern_root(named) if _is_pattern(self.path) else named).resolve().name or "model"

    @property
    def suits_reader(self) -> bool:
        """The reader takes a file or a folder of Parquet parts, but neither a pattern nor a folder of text."""
        return Path(self.path).is_file() or (self.is_parquet and Path(self.path).is_dir())

    def read_stamps(self) -> tuple[tuple[int, int], ...]:
        """Return each file's size and time of last change."""
        return tuple((status.st_size, status.st_mtime_ns) for status in map(Path.stat, self.files))

    def is_large(self) -> bool:
        most_rows = min(read_setting(ROWS_SETTING, limits.MAX_ROWS), limits.MAX_ROWS)
        try:
            rows, values, unpacked_bytes = self._measure_parquet() if self.is_parquet else self._estimate_text()
        except (OSError, pa.ArrowException):  # the reader goes by content, and knows more formats and their faults
            return False
        peak_bytes = BYTES_PER_ROW * rows + max(BYTES_PER_VALUE * values, 3 * unpacked_bytes)
        return (
            rows > most_rows
            or values > limits.MAX_CELLS
            or unpacked_bytes > limits.MAX_UNPACKED_BYTES
            or sum(size for size, _ in self.read_stamps()) > limits.MAX_BYTES
            or not _fits_in_memory(peak_bytes)
        )

    def _measure_parquet(self) -> tuple[int, int, int]:
        """Return the rows, the values and the unpacked bytes."""
        import pyarrow.parquet as pq  # slow to import

        rows = values = size = 0
        for metadata in map(pq.read_metadata, self.files):
            rows += metadata.num_rows
            for group in map(metadata.row_group, range(metadata.num_row_groups)):
                size += group.total_byte_size
                values += sum(group.column(place).num_values for place in range(group.num_columns))
        return rows, values, size

    def _estimate_text(self) -> tuple[int, int, int]:
        text, compression_ratio = read_head(self.files[0]), 1.0
        if codec := _CODECS.get(self.files[0].suffix):
            compression_ratio = len(text) / pa.compress(text, codec).size
        size = int(compression_ratio * sum(size for size, _ in self.read_stamps()))
        share = size / max(len(text), 1)
        lines, separators = text.count(b"\n"), max(map(text.count, (b",", b";", b"\t", b"|")))
        return int(share * lines), int(share * (lines + separators)), size


def expand_patterns(tables: Sequence[Any]) -> list[Any]:
    """Return the tables with each pattern replaced by its matches, as a shell would, and parts by their folder."""
    expanded: list[Any] = []
    for table in tables:
        is_pattern = isinstance(table, str | os.PathLike) and _is_pattern(os.fspath(table))
        expanded += _match_pattern(os.fspath(table)) if is_pattern else [table]
    return _gather_parts(expanded)


def _match_pattern(pattern: str) -> list[str]:
    matches = sorted(glob.glob(pattern, recursive=True))  # noqa: PTH207
    if not matches:
        raise InputError(f"{pattern}: No file matches this name or pattern. Check the path.")
    return matches


def _gather_parts(tables: list[Any]) -> list[Any]:
    """Files such as part-0 and part-1 are one table. Where all of a folder's are named, it takes their place."""
    paths = {place: Path(table) for place, table in enumerate(tables) if isinstance(table, str | os.PathLike)}
    places_by_folder = defaultdict(list)
    for place, path in paths.items():
        if _PART_NAME.fullmatch(path.name) or path.name == "_SUCCESS":
            places_by_folder[_find_table_folder(path)].append(place)
    gathered = dict(enumerate(tables))
    for folder, places in places_by_folder.items():
        named = {paths[place].absolute() for place in places if is_data_file(paths[place].name)}
        if len(places) < 2 or not named:
            continue
        below_folder = Path(os.path.commonpath([paths[place].parent.relative_to(folder) for place in places]))
        if (parts := Parts.at(str(folder / below_folder))) and named == set(parts.files):
            gathered[places[0]] = parts.path
            for place in places[1:]:
                del gathered[place]
    return list(gathered.values())


def _find_table_folder(part: Path) -> Path:
    """Return the nearest folder that is no partition, as day=3 is."""
    return next(folder for folder in part.parents if "=" not in folder.name)


def _list_files(path: str) -> dict[str, Path]:
    """Return the files that a file's name, a folder or a pattern stands for, by their path below the folder."""
    named = Path(path)
    if named.is_file():
        return {"file": named}
    if not _is_pattern(path):
        return {file.relative_to(named).as_posix(): file for file in named.rglob("*") if file.is_file()}
    matches = map(Path, _match_pattern(path))
    files = [file for match in matches for file in (match, *match.rglob("*")) if file.is_file()]
    root = _find_pattern_root(named)
    return {file.relative_to(root).as_posix(): file for file in files}


def read_head(file: Path) -> bytes:
    """Return the first whole lines of a text file."""
    with pa.input_stream(file, _CODECS.get(file.suffix)) as stream:
        text: bytes = stream.read(HEAD_BYTES)
    return text if len(text) < HEAD_BYTES else text[: text.rfind(b"\n") + 1] or text


def _is_text(file: Path) -> bool:
    return file.name.lower().endswith(_TEXT_SUFFIXES)


def _is_pattern(path: str) -> bool:
    return glob.escape(path) != path and not Path(path).exists()


def _find_pattern_root(pattern: Path) -> Path:
    return next(folder for folder in pattern.parents if not _is_pattern(str(folder)))


def read_setting(name: str, default: int, *, least: int = 0) -> int:
    """Return the whole number in an environment variable."""
    text = os.environ.get(name, str(default))
    if not text.isdecimal() or int(text) < least:
        raise InputError(f"{name} must be a whole number, {least} or more, not {text!r}.")
    return int(text)


def _fits_in_memory(size: int) -> bool:
    """Go by DuckDB's default limit: 80% of the memory of the machine, or of its container."""
    if size <= ALWAYS_FITS:
        return True
    import duckdb

    with duckdb.connect() as connection:
        [(available,)] = connection.sql("SELECT parse_formatted_bytes(current_setting('memory_limit'))").fetchall()
    return bool(size <= available)
