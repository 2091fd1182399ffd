"""A table in an engine, and the samples drawn from it there. Narwhals has no sampling, so each engine does its own."""

import secrets
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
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
_SLOTS = 1 << 30
_ENGINES = ("duckdb", "_duckdb", "polars", "pyspark", "pyarrow", "py4j")
_one_query = threading.RLock()  # a DuckDB connection serves one thread at a time


@dataclass(frozen=True, eq=False, kw_only=True)
class EngineUpload(Upload):
    """Its sheet is a uniform sample, on which roles are found as in any file."""

    frame: Frame
    rows: int  # in the engine
    answers: dict[Any, Any] = field(default_factory=dict, repr=False)  # of the latest queries

    def row_count(self, sheet: str | None = None) -> int:
        return self.rows

    def of_groups(self, column: str) -> Upload:
        """A sample in which each group is whole or absent."""
        sample = collect(_sample(self.frame, len(self.table()) / self.rows, column), self.name)
        if not len(sample):
            cause = f"{column!r} has too few groups to draw a sample of them in the engine."
            raise InputError(f"{cause} Choose another column, or turn groups off.", "group")
        return replace(self, tables={"": columnar.sheet_from_table(sample)}, checksum=f"{self.checksum}#{column}")


def is_table(native: Any) -> bool:
    """Whether this is a table of Arrow, Polars, DuckDB or Spark."""
    is_theirs = type(native).__module__.partition(".")[0] in _ENGINES
    return is_theirs and isinstance(nw.from_native(native, pass_through=True), nw.DataFrame | nw.LazyFrame)


def load(native: Any, name: str) -> Upload:
    """An `EngineUpload`, unless the table is small or in memory already."""
    frame, checksum = nw.from_native(native), f"frame-{secrets.token_hex(16)}"
    if isinstance(frame, nw.DataFrame):
        if len(frame) <= limits.MAX_ROWS:
            return Upload(name, name, checksum, {"": columnar.sheet_from_table(_plain(frame.to_arrow()))})
        frame = frame.lazy("polars" if frame.implementation.is_polars() else "duckdb")
    rows = collect(frame.select(nw.len()), name)[0][0].as_py()
    if rows <= SAMPLE_ROWS:
        return Upload(name, name, checksum, {"": columnar.sheet_from_table(collect(frame, name))})
    wanted = min(SAMPLE_ROWS, _SAMPLE_CELLS // len(frame.collect_schema()))
    sheet = columnar.sheet_from_table(collect(_sample(frame, wanted / rows), name))
    return EngineUpload(name, name, checksum, {"": sheet}, frame=frame, rows=rows)


def collect(frame: Frame, name: str) -> pa.Table:
    with _one_query, _in_engine(name):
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


def _sample(frame: Frame, share: float, group: str | None = None) -> Frame:
    """Each row, or each group, with this chance. A row without a group is one of its own."""
    native, slots = frame.to_native(), round(share * _SLOTS)
    if group is not None:
        alone = _sample(frame.filter(nw.col(group).is_null()), share)
        native = frame.filter(~nw.col(group).is_null()).to_native()
    if frame.implementation.is_duckdb():
        if group is None:
            view = f"errdash_{secrets.token_hex(8)}"
            drawn = native.query(view, f"FROM {view} USING SAMPLE {100 * share:.12f}% (bernoulli, 0)")
        else:
            drawn = native.filter(f"""hash("{group.replace('"', '""')}") % {_SLOTS} < {slots}""")
    elif frame.implementation.is_polars():
        pl, key = sys.modules["polars"], group or "errdash row"
        numbered = native if group else native.with_row_index(key)
        drawn = numbered.filter(pl.col(key).hash(0) % _SLOTS < slots).select(frame.columns)
    elif group is None:
        drawn = native.sample(fraction=share, seed=0)
    else:
        drawn = native.filter(f"pmod(xxhash64(`{group.replace('`', '``')}`), {_SLOTS}) < {slots}")
    return nw.from_native(drawn) if group is None else nw.concat([nw.from_native(drawn), alone])
