"""A table in an engine, as the rest of errdash knows it. Every report asks for it, so it loads without Narwhals."""

from collections.abc import Hashable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from errdash.data.cache import Cache, Keyed
from errdash.problems import InputError
from errdash.tables.upload import Upload

if TYPE_CHECKING:
    import narwhals as nw

    from errdash.engines.sampling import Frame

CACHE_BYTES = 64 << 20  # at least; `counting` makes room for large results


class Origin:
    """Where a table's queries go."""

    def __init__(self, frame: "Frame", name: str) -> None:
        self._frame, self.name = frame, name
        self.implementation: nw.Implementation = frame.implementation

    @property
    def frame(self) -> "Frame":
        return self._frame

    def draw_sample_quickly(self, share: float) -> "Frame | None":
        """Return the rows that `sampling.draw_sample` would, if there is a quicker way to them."""
        return None

    def find_time_zone(self, column: str) -> str:
        return "UTC"

    def querying(self) -> AbstractContextManager[None]:
        return nullcontext()


@dataclass(frozen=True, eq=False, kw_only=True)
class EngineUpload(Upload, Keyed):
    """Its sheet is a uniform sample, on which roles are found as in any file."""

    origin: Origin
    rows: int  # in the engine
    sampled_by: str | None = None  # an id, each of whose values is in the sample with all its rows or with none
    cache: Cache = field(init=False, default_factory=lambda: Cache(CACHE_BYTES), repr=False)
    key: Hashable = field(init=False, default_factory=object)

    @property
    def frame(self) -> "Frame":
        return self.origin.frame

    @property
    def schema(self) -> "nw.Schema":
        from errdash.engines.columns import read_schema

        return read_schema(self.frame)

    @property
    def engine(self) -> str:
        kind = self.origin.implementation
        return "DuckDB" if kind.is_duckdb() else "Polars" if kind.is_polars() else "Spark"

    def row_count(self, sheet: str | None = None) -> int:
        return self.rows


def require_in_memory(upload: Upload | None, remedy: str, option: str | None = None) -> None:
    """Refuse an engine's table, for work that would otherwise take its sample for all of it."""
    if isinstance(upload, EngineUpload):
        raise InputError(f"{upload.name} is too large to hold in memory, which this needs. {remedy}", option)
