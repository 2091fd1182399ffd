"""Tables as CSV that a spreadsheet opens safely."""

import codecs
from collections.abc import Iterator
from typing import Any

import pandas as pd
import pyarrow as pa
from pyarrow import csv

# A cell that starts like this would run as a formula, unless it is just a number.
_FORMULA = r"^(\s*[=+\-@＝＋－＠]|[\t\r\n])"
_NUMBER = r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?"
_PIECE_CELLS = 1 << 20


def _as_text(values: pd.Series) -> pd.Series:
    if pd.api.types.is_numeric_dtype(values) or pd.api.types.is_datetime64_any_dtype(values):
        return values
    text = values.astype("str")
    risky = text.str.match(_FORMULA, na=False) & ~text.str.fullmatch(_NUMBER, na=False)
    return text.mask(risky, "'" + text)


def to_csv(frame: pd.DataFrame) -> bytes:
    """With a byte-order mark, without which Excel misreads UTF-8."""
    guarded = pd.DataFrame({at: _as_text(frame.iloc[:, at]) for at in range(frame.shape[1])})
    header = _as_text(pd.Series(frame.columns, dtype="str")).tolist()
    return guarded.to_csv(index=False, header=header, lineterminator="\r\n").encode("utf-8-sig")


def csv_pieces(table: Any) -> Iterator[bytes]:
    """For millions of rows, in a DataFrame or a DuckDB relation: as safe as `to_csv`, and never whole in memory."""
    header = _as_text(pd.Series(table.columns, dtype="str")).tolist()
    step = max(1, _PIECE_CELLS // len(header))
    if isinstance(table, pd.DataFrame):
        pieces = (table.iloc[start : start + step] for start in range(0, len(table), step))
    else:
        pieces = (batch.to_pandas(types_mapper=pd.ArrowDtype) for batch in table.to_arrow_reader(step))
    yield codecs.BOM_UTF8
    for place, piece in enumerate(pieces):
        sink = pa.BufferOutputStream()
        columns = pa.table([_as_arrow(piece.iloc[:, at]) for at in range(len(header))], names=header)
        csv.write_csv(columns, sink, csv.WriteOptions(include_header=not place))
        yield sink.getvalue().to_pybytes()


def _as_arrow(values: pd.Series) -> pa.Array:
    if values.dtype == "category" and len(values.cat.categories) < len(values):  # each distinct text is guarded once
        codes = values.cat.codes.to_numpy()
        return pa.array(_as_text(pd.Series(values.cat.categories))).take(pa.array(codes, mask=codes < 0))
    return pa.array(_as_text(values))
