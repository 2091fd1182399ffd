"""A table in an engine, and the samples drawn from it there. Narwhals has no sampling, so each engine does its own."""

import secrets
import sys
import threading
from collections.abc import Hashable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

import narwhals as nw
import pyarrow as pa

from errdash.data.cache import Cache, Keyed
from errdash.problems import InputError
from errdash.tables import columnar, limits
from errdash.tables.upload import Upload

Frame: TypeAlias = nw.LazyFrame[Any]

SAMPLE_ROWS = 200_000  # a table of no more rows is simply read
_SAMPLE_CELLS = 10_000_000
CACHE_BYTES = 64 << 20  # at least; `counting` makes room for large results
_HASH, _HASHES = "errdash hash", 1 << 30
_FEWEST_GROUPS = 100
_ENGINES = ("duckdb", "_duckdb", "polars", "pyspark", "pyarrow", "py4j")
_one_query = threading.RLock()  # a DuckDB connection serves one thread at a time


class Origin:
    """Where a table's queries go."""

    def __init__(self, frame: Frame, name: str) -> None:
        self._frame, self.name = frame, name
        self.implementation: nw.Implementation = frame.implementation

    @property
    def frame(self) -> Frame:
        return self._frame

    def querying(self) -> AbstractContextManager[None]:
        return nullcontext()


@dataclass(frozen=True, eq=False, kw_only=True)
class EngineUpload(Upload, Keyed):
    """Its sheet is a uniform sample, on which roles are found as in any file."""

    origin: Origin
    rows: int  # in the engine
    cache: Cache = field(init=False, default_factory=lambda: Cache(CACHE_BYTES), repr=False)
    key: Hashable = field(init=False, default_factory=object)

    @property
    def frame(self) -> Frame:
        return self.origin.frame

    @property
    def schema(self) -> nw.Schema:
        return self.frame.collect_schema()

    @property
    def engine(self) -> str:
        kind = self.origin.implementation
        return "DuckDB" if kind.is_duckdb() else "Polars" if kind.is_polars() else "Spark"

    def row_count(self, sheet: str | None = None) -> int:
        return self.rows

    def sample_groups(self, column: str) -> Upload | None:
        """Return a sample in which each group is whole or absent, or None if few groups would fit."""
        groups, share = self.table().frame[column], len(self.table()) / self.rows
        sizes = groups.value_counts().to_numpy(float)
        group_size = (sizes * (sizes - 1)).sum() / len(groups) / share  # of a typical row's group
        if group_size * _FEWEST_GROUPS > len(groups):
            return None
        sample = collect(draw_sample(self.frame, share, column), self.origin)
        return replace(self, tables={"": columnar.sheet_from_table(sample)}, checksum=f"{self.checksum}#{column}")


def require_in_memory(upload: Upload | None, remedy: str, option: str | None = None) -> None:
    """Refuse an engine's table, for work that would otherwise take its sample for all of it."""
    if isinstance(upload, EngineUpload):
        raise InputError(f"{upload.name} is too large to hold in memory, which this needs. {remedy}", option)


def is_table(native: Any) -> bool:
    """Return whether this is a table of Arrow, Polars, DuckDB or Spark."""
    is_from_engine = type(native).__module__.partition(".")[0] in _ENGINES
    return is_from_engine and isinstance(nw.from_native(native, pass_through=True), nw.DataFrame | nw.LazyFrame)


def load(native: Any, name: str) -> Upload:
    """Return an `EngineUpload`, unless the table is small or in memory already."""
    frame = nw.from_native(native)
    if isinstance(frame, nw.DataFrame):
        if len(frame) <= limits.MAX_ROWS:
            return _make_upload(_decode_categories(frame.to_arrow()), name)
        frame = frame.lazy("polars" if frame.implementation.is_polars() else "duckdb")
    return load_sample(Origin(frame, name))


def load_sample(origin: Origin) -> Upload:
    with _report_engine_errors(origin.name):
        frame = origin.frame
    rows = collect(frame.select(nw.len()), origin)[0][0].as_py()
    if rows <= SAMPLE_ROWS:
        return load_all_rows(origin)
    sample_rows = min(SAMPLE_ROWS, _SAMPLE_CELLS // len(frame.collect_schema()))
    sample = _make_upload(collect(draw_sample(frame, sample_rows / rows), origin), origin.name)
    return EngineUpload(sample.name, sample.stem, sample.checksum, sample.tables, origin=origin, rows=rows)


def load_all_rows(origin: Origin) -> Upload:
    with _report_engine_errors(origin.name):
        return _make_upload(collect(origin.frame, origin), origin.name)


def _make_upload(table: pa.Table, name: str) -> Upload:
    return Upload(name, name, f"frame-{secrets.token_hex(16)}", {"": columnar.sheet_from_table(table)})


def collect(frame: Frame, origin: Origin) -> pa.Table:
    with _one_query, _report_engine_errors(origin.name), origin.querying():
        streamed: dict[str, Any] = {"engine": "streaming"} if frame.implementation.is_polars() else {}
        return _decode_categories(frame.collect("pyarrow", **streamed).to_native())


@contextmanager
def _report_engine_errors(name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if type(error).__module__.partition(".")[0] not in _ENGINES:
            raise
        cause = str(error).strip().partition("\n")[0]
        raise InputError(f"{name}: The engine could not read the table. {cause}") from error


def _decode_categories(table: pa.Table) -> pa.Table:
    """Polars numbers its categories without a sign, which pandas cannot take."""
    fields = [
        column.with_type(column.type.value_type) if pa.types.is_dictionary(column.type) else column
        for column in table.schema
    ]
    return table.cast(pa.schema(fields, table.schema.metadata))


def draw_sample(frame: Frame, share: float, group: str | None = None) -> Frame:
    """Return a sample that holds each row, or each group, with this chance."""
    native = frame.to_native()
    if group is not None or frame.implementation.is_polars():
        hashed = add_hash_column(frame, group, _HASH, _HASHES)
        return hashed.filter(nw.col(_HASH) < round(share * _HASHES)).drop(_HASH)
    if frame.implementation.is_duckdb():
        view = f"errdash_{secrets.token_hex(8)}"
        return nw.from_native(native.query(view, f"FROM {view} USING SAMPLE {100 * share:.12f}% (bernoulli, 0)"))
    return nw.from_native(native.sample(fraction=share, seed=0))


def add_hash_column(frame: Frame, group: str | None, name: str, limit: int | None, *, has_gaps: bool = True) -> Frame:
    """Add a column that hashes each group to a number below `limit`. A row without a group is one of its own.

    That takes numbering the rows, which is slow, and is left out unless the column `has_gaps`.
    """
    native, limit = frame.to_native(), limit or _HASHES
    if frame.implementation.is_polars():
        pl = sys.modules["polars"]
        hashes = pl.col(group or name).hash(0)
        if has_gaps:
            hashes = pl.when(pl.col(group or name).is_null()).then(pl.col(name).hash(1)).otherwise(hashes)
            native = native.with_row_index(name)
        return nw.from_native(native.with_columns((hashes % limit).cast(pl.Int64).alias(name)))
    assert group is not None
    is_duckdb = frame.implementation.is_duckdb()
    quote, function, row_number = (
        ('"', "hash", "row_number() OVER ()") if is_duckdb else ("`", "xxhash64", "monotonically_increasing_id()")
    )
    column = quote + group.replace(quote, 2 * quote) + quote
    sql = f"{function}({column})"
    if has_gaps:
        sql = f"CASE WHEN {column} IS NULL THEN {function}({row_number}, 1) ELSE {sql} END"
    sql = f"CAST(abs({sql} % {limit}) AS BIGINT) AS {quote}{name}{quote}"
    return nw.from_native(native.project(f"*, {sql}") if is_duckdb else native.selectExpr("*", sql))
