"""A table in an engine, and the samples drawn from it there. Narwhals has no sampling, so each engine does its own."""

import secrets
import sys
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

import narwhals as nw
import pyarrow as pa

from errdash.problems import InputError
from errdash.tables import columnar, limits
from errdash.tables.upload import Upload

Frame: TypeAlias = nw.LazyFrame[Any]

SAMPLE_ROWS = 200_000  # a table of no more rows is simply read
_SAMPLE_CELLS = 10_000_000
_SLOT, _SLOTS = "errdash slot", 1 << 30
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
class EngineUpload(Upload):
    """Its sheet is a uniform sample, on which roles are found as in any file."""

    origin: Origin
    rows: int  # in the engine
    answers: dict[Any, Any] = field(default_factory=dict, repr=False)  # of the latest queries

    @property
    def frame(self) -> Frame:
        return self.origin.frame

    @property
    def engine(self) -> str:
        kind = self.origin.implementation
        return "DuckDB" if kind.is_duckdb() else "Polars" if kind.is_polars() else "Spark"

    def row_count(self, sheet: str | None = None) -> int:
        return self.rows

    def of_groups(self, column: str) -> Upload:
        """A sample in which each group is whole or absent; but where few would fit, the sample of rows."""
        seen, share = self.table().frame[column], len(self.table()) / self.rows
        sizes = seen.value_counts().to_numpy(float)
        group_size = (sizes * (sizes - 1)).sum() / len(seen) / share  # of a typical row's group
        if group_size * _FEWEST_GROUPS > len(seen):
            return self
        sample = collect(draw_sample(self.frame, share, column), self.origin)
        return replace(self, tables={"": columnar.sheet_from_table(sample)}, checksum=f"{self.checksum}#{column}")


def require_in_memory(upload: Upload | None, remedy: str, option: str | None = None) -> None:
    """For work that would otherwise take the sample for the table."""
    if isinstance(upload, EngineUpload):
        raise InputError(f"{upload.name} is too large to hold in memory, which this needs. {remedy}", option)


def is_table(native: Any) -> bool:
    """Whether this is a table of Arrow, Polars, DuckDB or Spark."""
    is_theirs = type(native).__module__.partition(".")[0] in _ENGINES
    return is_theirs and isinstance(nw.from_native(native, pass_through=True), nw.DataFrame | nw.LazyFrame)


def load(native: Any, name: str) -> Upload:
    """An `EngineUpload`, unless the table is small or in memory already."""
    frame = nw.from_native(native)
    if isinstance(frame, nw.DataFrame):
        if len(frame) <= limits.MAX_ROWS:
            return _in_memory(_plain(frame.to_arrow()), name)
        frame = frame.lazy("polars" if frame.implementation.is_polars() else "duckdb")
    return sampled(Origin(frame, name))


def sampled(origin: Origin) -> Upload:
    with _in_engine(origin.name):
        frame = origin.frame
    rows = collect(frame.select(nw.len()), origin)[0][0].as_py()
    if rows <= SAMPLE_ROWS:
        return whole(origin)
    wanted = min(SAMPLE_ROWS, _SAMPLE_CELLS // len(frame.collect_schema()))
    sample = _in_memory(collect(draw_sample(frame, wanted / rows), origin), origin.name)
    return EngineUpload(sample.name, sample.stem, sample.checksum, sample.tables, origin=origin, rows=rows)


def whole(origin: Origin) -> Upload:
    with _in_engine(origin.name):
        return _in_memory(collect(origin.frame, origin), origin.name)


def _in_memory(table: pa.Table, name: str) -> Upload:
    return Upload(name, name, f"frame-{secrets.token_hex(16)}", {"": columnar.sheet_from_table(table)})


def collect(frame: Frame, origin: Origin) -> pa.Table:
    with _one_query, _in_engine(origin.name), origin.querying():
        streamed: dict[str, Any] = {"engine": "streaming"} if frame.implementation.is_polars() else {}
        return _plain(frame.collect("pyarrow", **streamed).to_native())


@contextmanager
def _in_engine(name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if type(error).__module__.partition(".")[0] not in _ENGINES:
            raise
        cause = str(error).strip().partition("\n")[0]
        raise InputError(f"{name}: The engine could not read the table. {cause}") from error


def _plain(table: pa.Table) -> pa.Table:
    """Polars numbers its categories without a sign, which pandas cannot take."""
    kinds = [one.with_type(one.type.value_type) if pa.types.is_dictionary(one.type) else one for one in table.schema]
    return table.cast(pa.schema(kinds, table.schema.metadata))


def draw_sample(frame: Frame, share: float, group: str | None = None) -> Frame:
    """Each row, or each group, with this chance."""
    native = frame.to_native()
    if group is not None or frame.implementation.is_polars():
        return slotted(frame, group, _SLOT, _SLOTS).filter(nw.col(_SLOT) < round(share * _SLOTS)).drop(_SLOT)
    if frame.implementation.is_duckdb():
        model = f"errdash_{secrets.token_hex(8)}"
        return nw.from_native(native.query(model, f"FROM {model} USING SAMPLE {100 * share:.12f}% (bernoulli, 0)"))
    return nw.from_native(native.sample(fraction=share, seed=0))


def slotted(frame: Frame, group: str | None, name: str, slots: int | None, has_gaps: bool = True) -> Frame:
    """With a column that hashes each group to a number below `slots`. A row without a group is one of its own.

    That takes numbering the rows, which is slow, and is left out unless the column `has_gaps`.
    """
    native, slots = frame.to_native(), slots or _SLOTS
    if frame.implementation.is_polars():
        pl = sys.modules["polars"]
        own = pl.col(group or name).hash(0)
        if has_gaps:
            own = pl.when(pl.col(group or name).is_null()).then(pl.col(name).hash(1)).otherwise(own)
            native = native.with_row_index(name)
        return nw.from_native(native.with_columns((own % slots).cast(pl.Int64).alias(name)))
    assert group is not None
    is_duckdb = frame.implementation.is_duckdb()
    quote, hashed, place = (
        ('"', "hash", "row_number() OVER ()") if is_duckdb else ("`", "xxhash64", "monotonically_increasing_id()")
    )
    column = quote + group.replace(quote, 2 * quote) + quote
    key = f"{hashed}({column})"
    key = f"CASE WHEN {column} IS NULL THEN {hashed}({place}, 1) ELSE {key} END" if has_gaps else key
    added = f"CAST(abs({key} % {slots}) AS BIGINT) AS {quote}{name}{quote}"
    return nw.from_native(native.project(f"*, {added}") if is_duckdb else native.selectExpr("*", added))
