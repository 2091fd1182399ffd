"""Parquet, Feather and DataFrames: tables that come with types."""

from collections.abc import Iterable, Iterator
from itertools import chain, count

import numpy as np
import pandas as pd
import pyarrow as pa

from errdash.problems import InputError
from errdash.tables import limits, nested
from errdash.tables.columns import Column, make_sheet
from errdash.tables.upload import Sheet


def parquet_table(data: bytes) -> pa.Table:
    import pyarrow.parquet as pq  # slow to import

    file = pq.ParquetFile(pa.BufferReader(data))
    about = file.metadata
    limits.check_shape(about.num_rows, about.num_columns)
    groups = [about.row_group(at) for at in range(about.num_row_groups)]
    size = sum(group.total_byte_size for group in groups)
    limits.check_bytes(size, limits.MAX_UNPACKED_BYTES, "Unpacked, the file")
    values = sum(group.column(at).num_values for group in groups for at in range(group.num_columns))
    limits.check_shape(about.num_rows, values // max(about.num_rows, 1))
    limits.claim(2 * size + 16 * values)
    # As dictionaries, labels take a few bytes a row, and a long text repeated in every row is held once.
    texts = [field.name for field in file.schema_arrow if field.type in (pa.string(), pa.large_string())]
    return pq.ParquetFile(pa.BufferReader(data), metadata=about, read_dictionary=texts).read()


def feather_table(data: bytes) -> pa.Table:
    source = pa.BufferReader(data)
    if data.startswith(b"ARROW1"):
        reader = pa.ipc.open_file(source)
        batches = (reader.get_batch(at) for at in range(reader.num_record_batches))
    else:
        reader = batches = pa.ipc.open_stream(source)
    kept, rows, size = [], 0, 0
    for batch in batches:
        rows, size = rows + len(batch), size + batch.nbytes
        limits.check_shape(rows, batch.num_columns)
        limits.check_bytes(size, limits.MAX_UNPACKED_BYTES, "Unpacked, the file")
        limits.claim(3 * batch.nbytes)
        batch.validate(full=True)
        # Uncompressed batches point into the file's bytes, which are not to be kept.
        kept.append(batch.copy_to(pa.default_cpu_memory_manager()))
    return pa.Table.from_batches(kept, reader.schema)


def join_parts(parts: list[pa.Table]) -> pa.Table:
    try:
        return pa.concat_tables(parts, promote_options="permissive")
    except pa.ArrowException:
        raise InputError("The parts disagree on the types of their columns. Write the folder again.") from None


def sheet_from_table(table: pa.Table) -> Sheet:
    names = [_index_name(table.column_names) if name == "__index_level_0__" else name for name in table.column_names]
    return make_sheet(with_rankings([*_range_index(table), *zip(names, table.columns, strict=True)]))


def _index_name(columns: Iterable[object]) -> str:
    """As in pandas' reset_index, a column keeps its name and a nameless index takes another."""
    taken = set(columns)
    return next(name for name in chain(["index"], map("level_{}".format, count())) if name not in taken)


def _range_index(table: pa.Table) -> Iterator[tuple[str, pa.Array]]:
    """pandas keeps an index of evenly spaced numbers only in the metadata."""
    for index in (table.schema.pandas_metadata or {}).get("index_columns", ()):
        if isinstance(index, dict) and index["name"] not in table.column_names:
            ids = range(index["start"], index["stop"], index["step"])
            if len(ids) == len(table) and (index["name"] is not None or ids != range(len(ids))):
                name = str(index["name"] or _index_name(table.column_names))
                yield name, pa.array(np.arange(ids.start, ids.stop, ids.step))


def sheet_from_frame(frame: pd.DataFrame) -> Sheet:
    limits.check_shape(*frame.shape)
    columns = []
    if not frame.index.equals(pd.RangeIndex(len(frame))) or frame.index.name is not None:
        for level, name in enumerate(frame.index.names):
            if name is None or name not in frame.columns:
                title = _index_name(frame.columns) if name is None else str(name)
                columns.append((title, frame.index.get_level_values(level).to_series()))
    for name, column in frame.items():
        columns.append(("_".join(filter(None, map(str, name))) if isinstance(name, tuple) else str(name), column))
    return make_sheet(with_rankings([(name, _from_series(column)) for name, column in columns]))


def _from_series(column: pd.Series) -> pa.Array | pa.ChunkedArray:
    intervals = column.dtype == "category" and isinstance(column.cat.categories.dtype, pd.IntervalDtype)
    if intervals or isinstance(column.dtype, pd.IntervalDtype | pd.PeriodDtype):
        column = column.astype("str")
    if column.dtype != object:
        try:
            return pa.array(column.copy(), from_pandas=True)  # the caller may go on to change the frame
        except (pa.ArrowException, TypeError):
            pass
    return nested.from_objects(column.tolist())


def with_rankings(columns: list[tuple[str, pa.Array | pa.ChunkedArray]]) -> Iterator[tuple[str, Column]]:
    paired = {name: pa.chunked_array(part).combine_chunks() if isinstance(part, pa.ChunkedArray) else part
              for name, part in columns if name in ("labels", "scores") and pa.types.is_nested(part.type)}  # fmt: skip
    texts = [part for _, part in columns if "string" in str(part.type) and not pa.types.is_nested(part.type)]
    yield from ((name, nested.class_scores(part, texts) or part) for name, part in columns if name not in paired)
    yield from nested.merge_rankings(paired)
