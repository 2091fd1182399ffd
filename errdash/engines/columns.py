"""Columns as queries need them: under names that every engine takes literally, and in types that all can read."""

from typing import Any

import narwhals as nw

# DuckDB and Spark take a dot for a path into a struct, and Narwhals has no way to quote a name.
_DOT = "\ue02e"


def escape_name(name: str) -> str:
    return name.replace(".", _DOT)


def restore_name(name: str) -> str:
    return name.replace(_DOT, ".")


def select_column(name: str) -> nw.Expr:
    """Return the user's column of a frame from `prepare_columns`."""
    return nw.col(escape_name(name))


def quote_name(name: str, implementation: nw.Implementation) -> str:
    """Return the name as DuckDB's or Spark's SQL writes it."""
    quote = '"' if implementation.is_duckdb() else "`"
    return quote + name.replace(quote, 2 * quote) + quote


def read_schema(frame: Any) -> nw.Schema:
    """Return the types of a frame from `prepare_columns`, under the user's names."""
    return nw.Schema({restore_name(name): dtype for name, dtype in frame.collect_schema().items()})


def prepare_columns(frame: Any) -> Any:
    """Return the frame with its names escaped, and with Spark's ML vectors as lists."""
    native, kind = frame.to_native(), frame.implementation
    if kind.is_polars() or kind.is_pyarrow():
        return frame.rename({name: escape_name(name) for name in frame.collect_schema()})
    if kind.is_duckdb():
        columns = (f"{quote_name(name, kind)} AS {quote_name(escape_name(name), kind)}" for name in native.columns)
        return nw.from_native(native.project(", ".join(columns)))
    native = native.toDF(*map(escape_name, native.columns))
    for name, type_name in native.dtypes:
        if type_name == "vector":
            from pyspark.ml.functions import vector_to_array  # PySpark is optional

            native = native.withColumn(name, vector_to_array(native[quote_name(name, kind)]))
    return nw.from_native(native)
