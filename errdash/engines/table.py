"""Reads a table from an engine: all of a small one, and of a large one the sample that stands for it."""

import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import narwhals as nw
import pyarrow as pa

from errdash.engines.columns import escape_name, prepare_columns, restore_name, select_column
from errdash.engines.sampling import Frame, draw_same_places, draw_sample
from errdash.engines.upload import EngineUpload, Origin
from errdash.problems import InputError
from errdash.schema.names import split_words, suggests
from errdash.tables import columnar, limits
from errdash.tables.upload import Upload

SAMPLE_ROWS = 200_000  # a table of no more rows is simply read
_SAMPLE_CELLS = 10_000_000
_SAMPLE_NUMBERS = 100_000_000  # in lists, such as embeddings
_FEWEST_GROUPS = 100
_ENGINES = ("duckdb", "_duckdb", "polars", "pyspark", "pyarrow", "py4j")
_one_query = threading.RLock()  # a DuckDB connection serves one thread at a time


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
    return load_sample(Origin(prepare_columns(frame), name))


def load_sample(origin: Origin) -> Upload:
    with _report_engine_errors(origin.name):
        frame = origin.frame
    rows = collect(frame.select(nw.len()), origin)[0][0].as_py()
    if rows <= SAMPLE_ROWS:
        return load_all_rows(origin)
    sample_rows = min(SAMPLE_ROWS, _SAMPLE_CELLS // len(frame.collect_schema()), _count_rows_of_lists(origin))
    share = sample_rows / rows
    drawn = origin.draw_sample_quickly(share) or draw_sample(frame, share)
    sample = _make_upload(collect(drawn, origin), origin.name)
    upload = EngineUpload(sample.name, sample.stem, sample.checksum, sample.tables, origin=origin, rows=rows)
    return _sample_by_id(upload) or _sample_by_place(upload) or upload


def sample_groups(upload: EngineUpload, column: str) -> EngineUpload | None:
    """Return a sample in which each group is whole or absent, or None if this one must do."""
    if column == upload.sampled_by:
        return None
    groups, share = upload.table().frame[column], len(upload.table()) / upload.rows
    sizes = groups.value_counts().to_numpy(float)
    group_size = (sizes * (sizes - 1)).sum() / len(groups) / share  # of a typical row's group
    if group_size * _FEWEST_GROUPS > len(groups):
        return None
    return _replace_sample(upload, draw_sample(upload.frame, share, column), column)


def _replace_sample(upload: EngineUpload, sample: Frame, column: str) -> EngineUpload:
    sheet = columnar.sheet_from_table(collect(sample, upload.origin))
    return replace(upload, tables={"": sheet}, checksum=f"{upload.checksum}#{column}")


def _count_rows_of_lists(origin: Origin) -> int:
    """Return how many rows' lists fit into a sample, by the lengths of the first few."""
    lists = [name for name, dtype in origin.frame.collect_schema().items() if isinstance(dtype, nw.List | nw.Array)]
    if not lists:
        return SAMPLE_ROWS
    head = collect(origin.frame.select(*lists).head(100), origin)
    numbers = sum(len(column.combine_chunks().flatten()) for column in head.columns)
    return _SAMPLE_NUMBERS * len(head) // max(numbers, 1)


def _sample_by_id(upload: EngineUpload) -> EngineUpload | None:
    """Keep the same ids in every file, stacked model and run. Rows drawn one by one would hide that they repeat."""
    keys = [name for name in _list_plain_columns(upload) if suggests("key", name) and not _may_name_parts(name)]
    keys.sort(key=lambda key: (not suggests("row id", key), not suggests("id", key), len(split_words(key)), key))
    for key in keys:
        if (sample := sample_groups(upload, key)) is not None:
            return replace(sample, sampled_by=key)
    return None


def _sample_by_place(upload: EngineUpload) -> EngineUpload | None:
    """Without an id, keep the same places in each model, epoch or run, if all have equally many rows."""
    sample = upload.table().frame
    names = filter(_may_name_parts, _list_plain_columns(upload))
    for name in sorted(names, key=lambda name: suggests("run", name)):
        if not 1 < sample[name].nunique() <= limits.MAX_MODELS:
            continue
        sizes = collect(upload.frame.group_by(escape_name(name)).agg(nw.len()), upload.origin)[1].to_pylist()
        if min(sizes) == max(sizes):
            first, second = collect(upload.frame.select(select_column(name)).head(2), upload.origin)[0].to_pylist()
            share = len(sample) / upload.rows
            places = draw_same_places(upload.frame, share, len(sizes), sizes[0], take_turns=first != second)
            return _replace_sample(upload, places, name)
    return None


def _list_plain_columns(upload: EngineUpload) -> list[str]:
    return [name for name, dtype in upload.schema.items() if name in upload.table().frame and not dtype.is_nested()]


def _may_name_parts(column: str) -> bool:
    return any(suggests(hint, column) for hint in ("model", "setting", "run"))


def load_all_rows(origin: Origin) -> Upload:
    with _report_engine_errors(origin.name):
        return _make_upload(collect(origin.frame, origin), origin.name)


def _make_upload(table: pa.Table, name: str) -> Upload:
    return Upload(name, name, f"frame-{secrets.token_hex(16)}", {"": columnar.sheet_from_table(table)})


def collect(frame: Frame, origin: Origin) -> pa.Table:
    with _one_query, _report_engine_errors(origin.name), origin.querying():
        streamed: dict[str, Any] = {"engine": "streaming"} if frame.implementation.is_polars() else {}
        table = frame.collect("pyarrow", **streamed).to_native()
    if not frame.implementation.is_polars():
        table = _set_time_zones(table, origin)
    fields = [column.with_name(restore_name(column.name)) for column in table.schema]
    return _decode_categories(pa.table(table.columns, schema=pa.schema(fields, table.schema.metadata)))


def _set_time_zones(table: pa.Table, origin: Origin) -> pa.Table:
    """DuckDB and Spark keep no zone with a time, and label it with that of the machine."""
    for place, column in enumerate(table.schema):
        if pa.types.is_timestamp(column.type) and column.type.tz is not None:
            zoned = pa.timestamp(column.type.unit, origin.find_time_zone(restore_name(column.name)))
            table = table.set_column(place, column.name, table[place].cast(zoned))
    return table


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
