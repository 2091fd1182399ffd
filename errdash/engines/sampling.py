"""Samples that are drawn in the engine. Narwhals has no sampling and no hashing, so each engine does its own."""

import sys
from typing import Any, TypeAlias

import narwhals as nw

from errdash.engines.columns import escape_name, quote_name, select_column

Frame: TypeAlias = nw.LazyFrame[Any]

_HASH, _HASHES = "errdash hash", 1 << 30
_PLACE = "errdash place"


def draw_sample(frame: Frame, share: float, group: str | None = None) -> Frame:
    """Return a sample that holds each row, or each group, with this chance."""
    native = frame.to_native()
    if group is not None or frame.implementation.is_polars():
        hashed = add_hash_column(frame, group, _HASH, _HASHES)
        return hashed.filter(nw.col(_HASH) < round(share * _HASHES)).drop(_HASH)
    if frame.implementation.is_duckdb():
        numbered = native.project(f'*, row_number() OVER () AS "{_PLACE}"')
        return nw.from_native(numbered.filter(write_draw(f'"{_PLACE}"', share))).drop(_PLACE)
    return nw.from_native(native.sample(fraction=share, seed=0))


def write_draw(row_number: str, share: float) -> str:
    """Return DuckDB's test of whether a row, counted from 1, is drawn. Its own seeded sampling keeps to one thread."""
    return f"hash({row_number}) <= {min(int(share * 2**64), 2**64 - 1)}::UBIGINT"


def draw_same_places(frame: Frame, share: float, parts: int, part_rows: int, *, take_turns: bool) -> Frame:
    """Return a sample of the same places in each of some equal parts, which follow each other or `take_turns`."""
    native = frame.to_native()
    if frame.implementation.is_polars():
        numbered = nw.from_native(native.with_row_index(_PLACE))
    elif frame.implementation.is_duckdb():
        numbered = nw.from_native(native.project(f'*, row_number() OVER () - 1 AS "{_PLACE}"'))
    else:
        row_number = "row_number() OVER (ORDER BY monotonically_increasing_id()) - 1"
        numbered = nw.from_native(native.selectExpr("*", f"{row_number} AS `{_PLACE}`"))
    place = nw.col(_PLACE) // parts if take_turns else nw.col(_PLACE) % part_rows
    return draw_sample(numbered.with_columns(place.cast(nw.Int64)), share, _PLACE).drop(_PLACE)


def add_hash_column(frame: Frame, group: str | None, name: str, limit: int | None, *, has_gaps: bool = True) -> Frame:
    """Add a column that hashes each group to a number below `limit`. A row without a group is one of its own.

    That takes numbering the rows, which is slow, and is left out unless the column `has_gaps`.
    """
    if group is not None and frame.collect_schema()[escape_name(group)].is_float():
        frame = frame.with_columns(select_column(group).fill_nan(None))
    native, kind, limit = frame.to_native(), frame.implementation, limit or _HASHES
    source = escape_name(group or name)
    if kind.is_polars():
        pl = sys.modules["polars"]
        hashes = pl.col(source).hash(0)
        if has_gaps:
            hashes = pl.when(pl.col(source).is_null()).then(pl.col(name).hash(1)).otherwise(hashes)
            native = native.with_row_index(name)
        return nw.from_native(native.with_columns((hashes % limit).cast(pl.Int64).alias(name)))
    assert group is not None
    function, row_number = (
        ("hash", "row_number() OVER ()") if kind.is_duckdb() else ("xxhash64", "monotonically_increasing_id()")
    )
    column = quote_name(source, kind)
    sql = f"{function}({column})"
    if has_gaps:
        sql = f"CASE WHEN {column} IS NULL THEN {function}({row_number}, 1) ELSE {sql} END"
    sql = f"CAST(abs({sql} % {limit}) AS BIGINT) AS {quote_name(name, kind)}"
    return nw.from_native(native.project(f"*, {sql}") if kind.is_duckdb() else native.selectExpr("*", sql))
