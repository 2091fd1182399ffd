"""The Parquet or CSV files that a path names, and whether they are too large for the reader."""

import glob
import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pyarrow as pa

from errdash.problems import InputError
from errdash.tables import limits
from errdash.tables.load import find_parquet_parts, is_data_file

ROWS_SETTING = "ERRDASH_ENGINE_ROWS"
HEAD_BYTES = 2**20
BYTES_PER_ROW, BYTES_PER_VALUE = 100, 12  # at the peak of an evaluation in memory
ALWAYS_FITS = 2**29

_CODECS = {".gz": "gzip", ".zst": "zstd"}
_TEXT_SUFFIXES = tuple(f"{kind}{codec}" for kind in (".csv", ".tsv", ".psv", ".tab") for codec in ("", *_CODECS))


@dataclass(frozen=True)
class Extent:
    rows: int
    values: int
    unpacked_bytes: int


@dataclass(frozen=True)
class Parts:
    """One table, in one file or several."""

    path: str  # as the user named it
    files: tuple[Path, ...]
    is_parquet: bool
    is_partitioned: bool  # by folders named as in day=3

    @classmethod
    def at(cls, path: str) -> "Parts | None":
        """None for whatever is no Parquet or CSV, which the reader then reads or refuses."""
        named = Path(path)
        if named.is_file():
            files = {"file": named}
        elif named.is_dir():
            files = {one.relative_to(named).as_posix(): one for one in named.rglob("*") if one.is_file()}
        elif _is_pattern(path):
            root = _above_pattern(named)
            matches = (Path(one) for one in glob.glob(path, recursive=True))  # noqa: PTH207
            inside = (one for match in matches for one in (match, *match.rglob("*")) if one.is_file())
            if not (files := {one.relative_to(root).as_posix(): one for one in inside}):
                raise InputError(f"{path}: No file matches this name or pattern. Check the path.")
        else:
            return None
        try:
            parquet = find_parquet_parts(files, lambda inner: files[inner].open("rb"))
        except OSError as error:
            raise InputError(f"{error.filename}: {error.strerror}. Check the path.") from None
        except InputError as problem:
            raise InputError(f"{path}: {problem.message}") from None
        names = parquet or [name for name in sorted(files) if is_data_file(name) and _is_text(files[name])]
        is_partitioned = any("=" in name.rpartition("/")[0] for name in names)
        return (
            cls(path, tuple(files[name].absolute() for name in names), bool(parquet), is_partitioned) if names else None
        )

    @property
    def name(self) -> str:
        named = Path(self.path)
        return (_above_pattern(named) if _is_pattern(self.path) else named).resolve().name or "model"

    @property
    def suits_reader(self) -> bool:
        """The reader takes a file or a folder of Parquet parts, but neither a pattern nor a folder of text."""
        return Path(self.path).is_file() or (self.is_parquet and Path(self.path).is_dir())

    def stamps(self) -> tuple[tuple[int, int], ...]:
        """Each file's size and time of last change."""
        return tuple((found.st_size, found.st_mtime_ns) for found in map(Path.stat, self.files))

    @cached_property
    def extent(self) -> Extent:
        """Exact for Parquet, and estimated from the first lines for text."""
        return self._parquet_extent() if self.is_parquet else self._text_extent()

    def is_large(self) -> bool:
        most = _most_rows()
        try:
            extent = self.extent
        except (OSError, pa.ArrowException):  # the reader goes by content, and knows more formats and their faults
            return False
        return (
            extent.rows > most
            or extent.values > limits.MAX_CELLS
            or extent.unpacked_bytes > limits.MAX_UNPACKED_BYTES
            or sum(size for size, _ in self.stamps()) > limits.MAX_BYTES
            or not _fits(BYTES_PER_ROW * extent.rows + max(BYTES_PER_VALUE * extent.values, 3 * extent.unpacked_bytes))
        )

    def _parquet_extent(self) -> Extent:
        import pyarrow.parquet as pq  # slow to import

        rows = values = size = 0
        for about in map(pq.read_metadata, self.files):
            rows += about.num_rows
            for group in map(about.row_group, range(about.num_row_groups)):
                size += group.total_byte_size
                values += sum(group.column(at).num_values for at in range(group.num_columns))
        return Extent(rows, values, size)

    def _text_extent(self) -> Extent:
        text, swelling = head(self.files[0]), 1.0
        if codec := _CODECS.get(self.files[0].suffix):
            swelling = len(text) / pa.compress(text, codec).size
        size = int(swelling * sum(size for size, _ in self.stamps()))
        share = size / max(len(text), 1)
        lines, separators = text.count(b"\n"), max(map(text.count, (b",", b";", b"\t", b"|")))
        return Extent(int(share * lines), int(share * (lines + separators)), size)


def head(file: Path) -> bytes:
    """The first whole lines of a text file."""
    with pa.input_stream(file, _CODECS.get(file.suffix)) as stream:
        text: bytes = stream.read(HEAD_BYTES)
    return text if len(text) < HEAD_BYTES else text[: text.rfind(b"\n") + 1] or text


def _is_text(file: Path) -> bool:
    return file.name.lower().endswith(_TEXT_SUFFIXES)


def _is_pattern(path: str) -> bool:
    return glob.escape(path) != path and not Path(path).exists()


def _above_pattern(pattern: Path) -> Path:
    return next(folder for folder in pattern.parents if not _is_pattern(str(folder)))


def _most_rows() -> int:
    text = os.environ.get(ROWS_SETTING, str(limits.MAX_ROWS))
    if not text.isdecimal():
        raise InputError(f"{ROWS_SETTING} must be a whole number of rows, not {text!r}.")
    return min(int(text), limits.MAX_ROWS)


def _fits(needed: int) -> bool:
    """Within DuckDB's default limit: 80% of the memory of the machine, or of its container."""
    if needed <= ALWAYS_FITS:
        return True
    import duckdb

    with duckdb.connect() as connection:
        [(available,)] = connection.sql("SELECT parse_formatted_bytes(current_setting('memory_limit'))").fetchall()
    return bool(needed <= available)
