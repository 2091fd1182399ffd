"""Tables that come with types: Parquet, Feather, SAS, Stata, ARFF and DataFrames."""

import io
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import chain, count
from pathlib import PurePosixPath
from typing import TYPE_CHECKING
from urllib.parse import unquote

import numpy as np
import pandas as pd
import pyarrow as pa

from errdash.data.text_type import TEXT
from errdash.problems import InputError
from errdash.tables import limits, nested
from errdash.tables.cells import gather_cells, is_keeping_cells
from errdash.tables.checks import report_parser_errors
from errdash.tables.columns import make_sheet
from errdash.tables.embedded import find_pixels
from errdash.tables.upload import Sheet

if TYPE_CHECKING:
    from pyarrow.parquet import ParquetFile

_VALUES_AT_ONCE = 2**20


def read_parquet(data: bytes) -> Sheet:
    return sheet_from_table(_parse_parquet(data))


def read_parquet_parts(paths: list[str], read_path: Callable[[str], bytes]) -> Sheet:
    tables, rows, size = [], 0, 0
    for path in paths:
        table = _parse_parquet(read_path(path))
        rows, size = rows + len(table), size + table.nbytes
        limits.check_shape(rows, table.num_columns)
        limits.check_bytes(size, limits.MAX_UNPACKED_BYTES, "Unpacked, the folder")
        # A partitioned table keeps some columns only in its folders' names, as in day=3/part-0.parquet.
        for key, equals, value in (folder.partition("=") for folder in PurePosixPath(path).parent.parts):
            if equals and key not in table.column_names:
                text = "" if value in ("__HIVE_DEFAULT_PARTITION__", "NULL") else unquote(value)
                table = table.append_column(key, pa.repeat(text, len(table)).dictionary_encode())
        tables.append(table)
    try:
        table = pa.concat_tables(tables, promote_options="permissive")
    except pa.ArrowException:
        raise InputError("The parts disagree on the types of their columns. Write the folder again.") from None
    return sheet_from_table(table)


def _parse_parquet(data: bytes) -> pa.Table:
    import pyarrow.parquet as pq  # slow to import

    file = pq.ParquetFile(pa.BufferReader(data))
    metadata = file.metadata
    limits.check_shape(metadata.num_rows, metadata.num_columns)
    groups = [metadata.row_group(at) for at in range(metadata.num_row_groups)]
    size = sum(group.total_byte_size for group in groups)
    limits.check_unpacked(size)
    values = sum(group.column(at).num_values for group in groups for at in range(group.num_columns))
    limits.check_shape(metadata.num_rows, values // max(metadata.num_rows, 1))
    limits.claim(2 * size + 16 * values)
    # As dictionaries, labels take a few bytes a row, and a long text repeated in every row is held once.
    text_columns = [field.name for field in file.schema_arrow if field.type in (pa.string(), pa.large_string())]
    file = pq.ParquetFile(pa.BufferReader(data), metadata=metadata, read_dictionary=text_columns)
    if values <= _VALUES_AT_ONCE:
        return file.read()
    return _read_vectors_in_batches(file, batch_rows=max(_VALUES_AT_ONCE * metadata.num_rows // values, 1))


def _read_vectors_in_batches(file: "ParquetFile", batch_rows: int) -> pa.Table:
    """Decoding all of a column of vectors at once takes several times its size. Text would repeat its dictionary."""
    schema = file.schema_arrow
    vectors = [
        field.name for field in schema if nested.is_list(field.type) and pa.types.is_floating(field.type.value_type)
    ]
    # Columns are asked for by name, in which a dot leads into a nested one.
    if not vectors or len(set(schema.names)) < len(schema) or any("." in name for name in schema.names):
        return file.read()
    batched = pa.Table.from_batches(file.iter_batches(batch_rows, columns=vectors))
    others = file.read([name for name in schema.names if name not in vectors])
    columns = {name: (batched if name in vectors else others)[name] for name in schema.names}
    return pa.table(columns, metadata=schema.metadata)


def read_feather(data: bytes) -> Sheet:
    source = pa.BufferReader(data)
    if data.startswith(b"ARROW1"):
        reader = pa.ipc.open_file(source)
        batches = (reader.get_batch(at) for at in range(reader.num_record_batches))
    else:
        reader = batches = pa.ipc.open_stream(source)
    copies, rows, size = [], 0, 0
    for batch in batches:
        rows, size = rows + len(batch), size + batch.nbytes
        limits.check_shape(rows, batch.num_columns)
        limits.check_unpacked(size)
        limits.claim(3 * batch.nbytes)
        batch.validate(full=True)
        # Uncompressed batches point into the file's bytes, which are not to be kept.
        copies.append(batch.copy_to(pa.default_cpu_memory_manager()))
    return sheet_from_table(pa.Table.from_batches(copies, reader.schema))


def read_sas(data: bytes) -> Sheet:
    kind = "xport" if data.startswith(b"HEADER") else "sas7bdat"
    with report_parser_errors("SAS"):
        frame = pd.read_sas(io.BytesIO(data), format=kind, encoding="latin-1")
    # pandas decodes the transport format's zero as the smallest number that the format has.
    return sheet_from_frame(frame.replace(16.0**-65, 0.0))


def read_stata(data: bytes) -> Sheet:
    with report_parser_errors("Stata"):
        frame = pd.read_stata(io.BytesIO(data))
    return sheet_from_frame(frame)


def read_arff(text: bytes) -> Sheet:
    from scipy.io import arff  # slow to import

    def unescape(cell: str) -> str:
        return re.sub(r"&#(\d{3,6});", lambda code: chr(int(code[1])), cell)

    # SciPy holds labels as ASCII, so other letters pass through it as references.
    escaped = text.decode().encode("ascii", "xmlcharrefreplace").decode()
    with report_parser_errors("ARFF"):
        frame = pd.DataFrame(arff.loadarff(io.StringIO(escaped, newline=None))[0])
    for name in frame.select_dtypes(exclude=["number", "datetime"]):
        frame[name] = [None if cell == b"?" else unescape(cell.decode()) for cell in frame[name]]
    return sheet_from_frame(frame.rename(columns=unescape))


def sheet_from_table(table: pa.Table) -> Sheet:
    names = [_name_index(table.column_names) if name == "__index_level_0__" else name for name in table.column_names]
    columns = [*_restore_range_index(table), *zip(names, table.columns, strict=True)]
    sheet = make_sheet(nested.gather_class_scores(columns), row_count=len(table))
    return replace(sheet, cells=gather_cells(columns)) if is_keeping_cells() else sheet


def _name_index(columns: Iterable[object]) -> str:
    """As in pandas' reset_index, a column keeps its name and a nameless index takes another."""
    taken = set(columns)
    return next(name for name in chain(["index"], map("level_{}".format, count())) if name not in taken)


def _restore_range_index(table: pa.Table) -> Iterator[tuple[str, pa.Array]]:
    """pandas keeps an index of evenly spaced numbers only in the metadata."""
    for index in (table.schema.pandas_metadata or {}).get("index_columns", ()):
        if isinstance(index, dict) and index["name"] not in table.column_names:
            ids = range(index["start"], index["stop"], index["step"])
            if len(ids) == len(table) and (index["name"] is not None or ids != range(len(ids))):
                name = str(index["name"] or _name_index(table.column_names))
                yield name, pa.array(np.arange(ids.start, ids.stop, ids.step))


def sheet_from_frame(frame: pd.DataFrame) -> Sheet:
    limits.check_shape(*frame.shape)
    columns = []
    if not frame.index.equals(pd.RangeIndex(len(frame))) or frame.index.name is not None:
        for level, name in enumerate(frame.index.names):
            if name is None or name not in frame.columns:
                title = _name_index(frame.columns) if name is None else str(name)
                columns.append((title, frame.index.get_level_values(level).to_series()))
    for name, column in frame.items():
        columns.append(("_".join(filter(None, map(str, name))) if isinstance(name, tuple) else str(name), column))
    pictures = {
        name: pixels for name, column in columns if column.dtype == object and (pixels := find_pixels(name, column))
    }
    converted = [(name, _convert_series(column)) for name, column in columns if name not in pictures]
    sheet = make_sheet(chain(nested.gather_class_scores(converted), pictures.items()))
    return replace(sheet, cells=frame.copy()) if is_keeping_cells() else sheet


def _convert_series(column: pd.Series) -> pa.Array | pa.ChunkedArray:
    has_intervals = column.dtype == "category" and isinstance(column.cat.categories.dtype, pd.IntervalDtype)
    if has_intervals or isinstance(column.dtype, pd.IntervalDtype | pd.PeriodDtype):
        column = column.astype(TEXT)
    if column.dtype != object:
        try:
            return pa.array(column.copy(), from_pandas=True)  # the caller may go on to change the frame
        except (pa.ArrowException, TypeError):
            pass
    return nested.make_column(column.tolist())
