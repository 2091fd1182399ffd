"""Arrow columns of any type to the few types that a Sheet holds: numbers, flags, dates, text and vectors."""

from collections.abc import Iterable
from functools import partial
from typing import TypeAlias
from uuid import UUID

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from errdash.data.text_type import TEXT, arrow_to_pandas
from errdash.data.threads import ROWS_FOR_THREADS, run_together
from errdash.problems import Check, InputError
from errdash.tables import limits, nested
from errdash.tables.cells import gather_cells, is_keeping_cells
from errdash.tables.embedded import Embedded, Files, Pixels, find_files, holds_pixels, identify_data_uris
from errdash.tables.numbers import are_codes, parse_numbers
from errdash.tables.upload import Block, Sheet

Column: TypeAlias = pa.Array | pa.ChunkedArray | pd.Series | Block | Embedded  # the last three are finished
Converted: TypeAlias = Iterable[tuple[str, pd.Series | Block | Embedded]]
NO_ROWS = "The file has no rows of data. Export one row for each prediction."
ONLY_MEDIA = "The file holds only pictures or sounds. Save the labels or the predictions in it too."

HEAD_CELLS = 20_000
_SAMPLE = 200
_LARGE = 500_000  # from this many rows, narrow integers are worth their risk of overflow


def make_sheet(
    columns: Iterable[tuple[str, Column]],
    *,
    decimal_comma: bool = False,
    checks: Iterable[Check] = (),
    row_count: int = 0,
) -> Sheet:
    """Return a sheet. Blank names are made up, repeated ones numbered, and empty nameless columns dropped.

    With a large `row_count`, which may be a rough one, several columns are converted at once.
    """
    scalars: dict[str, pd.Series] = {}
    blocks: dict[str, Block] = {}
    embedded: dict[str, Embedded] = {}
    unnamed = set()
    rows = position = 0
    columns = list(columns) if is_keeping_cells() else columns
    converted: Iterable[Converted] = (
        _convert_column(" ".join(title.replace("\ufeff", "").split()), column, decimal_comma)
        for title, column in columns
    )
    if row_count >= ROWS_FOR_THREADS:
        converted = run_together(partial(list, parts) for parts in converted)
    for parts in converted:
        for path, values in parts:
            if isinstance(values, Block) and len(values.values) and holds_pixels(path, values.values[0]):
                values = Pixels(values.values)
            if isinstance(values, Embedded):
                embedded[path.removesuffix(".bytes") or values.kind] = values  # Hugging Face's record has a path too
                continue
            if not path and isinstance(values, pd.Series) and values.isna().all():
                continue
            position += 1
            name = base = path or f"column {position}"
            copy = 1
            while name in scalars or name in blocks:
                copy += 1
                name = f"{base} ({copy})"
            if not path:
                unnamed.add(name)
            if isinstance(values, Block):
                blocks[name], rows = values, len(values.values)
            else:
                scalars[name], rows = values, len(values)
            limits.check_shape(rows, position)
    if not rows:
        raise InputError(ONLY_MEDIA if embedded else NO_ROWS)
    frame = pd.DataFrame(scalars, index=pd.RangeIndex(rows), copy=False)
    cells = gather_cells(columns) if is_keeping_cells() else None
    return Sheet(frame, blocks, frozenset(unnamed), tuple(checks), cells=cells, embedded=embedded)


def _convert_column(name: str, column: Column, decimal_comma: bool) -> Converted:
    if isinstance(column, Block | Embedded | pd.Series):
        yield name, column
        return
    if isinstance(column, pa.Array):
        column = pa.chunked_array([column])
    kind = column.type
    if isinstance(kind, pa.BaseExtensionType):
        plain = pa.chunked_array([chunk.storage for chunk in column.chunks], kind.storage_type)
        yield from _convert_column(name, plain, decimal_comma)
    elif pa.types.is_nested(kind):
        for path, part in nested.unnest(name, column.combine_chunks()):
            yield from _convert_column(path, part, decimal_comma)
    elif _is_text(kind.value_type if pa.types.is_dictionary(kind) else kind):
        yield from _convert_text(name, column, decimal_comma)
    elif pa.types.is_dictionary(kind):
        yield from _convert_column(name, column.cast(kind.value_type), decimal_comma)
    elif kind == pa.binary(16):
        yield name, pd.Series([cell and str(UUID(bytes=cell)) for cell in column.to_pylist()], dtype=TEXT)
    elif pa.types.is_decimal(kind) and kind.scale == 0:  # may be ids that a float would round
        yield from _convert_text(name, column.cast(pa.string()), decimal_comma)
    elif "binary" not in str(kind):
        yield name, _convert_scalars(column)
    elif files := find_files(column):
        yield name, files
    else:
        try:
            yield from _convert_text(name, column.cast(pa.large_string()), decimal_comma)
        except pa.ArrowInvalid:
            return  # nothing that can be shown


def _is_text(kind: pa.DataType) -> bool:
    return pa.types.is_string(kind) or pa.types.is_large_string(kind) or pa.types.is_string_view(kind)


def _convert_scalars(column: pa.Array | pa.ChunkedArray) -> pd.Series:
    kind = column.type
    if pa.types.is_decimal(kind):
        column = column.cast(pa.string()).cast(pa.float64())  # the direct cast is not correctly rounded
    elif pa.types.is_null(kind) or pa.types.is_float16(kind):
        column = column.cast(pa.float32())
    elif pa.types.is_boolean(kind) and column.null_count:
        return pd.Series(pd.Categorical.from_codes(column.cast(pa.int8()).fill_null(-1).to_numpy(), ["False", "True"]))
    elif pa.types.is_integer(kind) and column.null_count < len(column):
        low, high = (value.as_py() for value in pc.min_max(column).values())
        magnitude = max(-low, high)
        if magnitude >= 2**63 or (column.null_count and magnitude > 2**53):
            return arrow_to_pandas(column.cast(pa.string()))  # long ids, which a float would round
        is_narrow = len(column) >= _LARGE and magnitude < 2**31
        column = column.cast((pa.int16() if magnitude < 2**15 else pa.int32()) if is_narrow else pa.int64())
    elif pa.types.is_time(kind) or pa.types.is_duration(kind) or pa.types.is_interval(kind):
        return column.to_pandas().astype(TEXT)
    return arrow_to_pandas(column)


def _trim(text: pa.Array) -> pa.Array:
    """Return the text without outer spaces, and null where blank. Text that needs neither is not copied."""
    trimmed = pc.utf8_trim_whitespace(text)
    if pc.any(is_blank := pc.equal(trimmed, "")).as_py():
        trimmed = pc.if_else(is_blank, pa.scalar(None, text.type), trimmed)
    return text if trimmed.equals(text) else trimmed


def has_many_repeats(text: pa.ChunkedArray) -> bool:
    head = text.slice(0, HEAD_CELLS)
    return len(head.unique()) < len(head) / 2


def _convert_text(name: str, column: pa.ChunkedArray, decimal_comma: bool) -> Converted:
    if not pa.types.is_dictionary(column.type):
        column = column.cast(pa.large_string())
        if len(column) <= HEAD_CELLS or has_many_repeats(column):
            column = column.dictionary_encode()
    # Where values repeat, each distinct one is parsed once.
    cells = column.combine_chunks() if pa.types.is_dictionary(column.type) else None
    positions = None if cells is None else cells.indices
    pieces = column.chunks if cells is None else [cells.dictionary.cast(pa.large_string())]
    text = pa.chunked_array(map(_trim, pieces), pa.large_string())
    filled = np.flatnonzero(text.is_valid().to_numpy()) if text.null_count else range(len(text))
    places = np.unique(np.linspace(0, len(filled) - 1, min(len(filled), _SAMPLE), dtype=int))
    sample = [text[filled[place]].as_py() for place in places]

    def expand_to_rows(values: pa.Array) -> pa.Array:
        return values if positions is None else values.take(positions)

    if kind := identify_data_uris(sample):
        yield name, Files(kind, expand_to_rows(text))
        return
    # Among a few whole numbers, None may be a class.
    has_none_class = len(text) <= 20 and "None" in sample and all(cell.isdecimal() or cell == "None" for cell in sample)
    numbers = None if has_none_class else parse_numbers(text, sample, decimal_comma)
    if numbers is not None and not (positions is not None and are_codes(text, numbers, len(column))):
        yield name, _convert_scalars(expand_to_rows(numbers))
    elif (containers := nested.parse_containers(text, sample)) is not None:
        yield from _convert_column(name, expand_to_rows(containers), decimal_comma)
    elif positions is None or len(text) > max(len(column) / 2, 50):
        # In one piece, or Arrow would join the pieces anew for each sample of rows.
        yield name, arrow_to_pandas(expand_to_rows(text).combine_chunks())
    else:
        codes, categories = pd.factorize(arrow_to_pandas(text), sort=True)
        lookup = np.append(codes, -1).astype(np.min_scalar_type(-len(categories) - 2))
        rows = (positions.cast(pa.int32()).fill_null(-1) if positions.null_count else positions).to_numpy()
        yield name, pd.Series(pd.Categorical.from_codes(lookup[rows], categories, validate=False))
