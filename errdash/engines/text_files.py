"""CSV in DuckDB. The reader learns the layout and the types from the first lines, so both read a file alike."""

import re
from dataclasses import dataclass

import duckdb
import pandas as pd

from errdash.engines.parts import Parts, head
from errdash.problems import Check, InputError
from errdash.tables import delimited
from errdash.tables.dialect import Dialect
from errdash.tables.encoding import to_utf8
from errdash.tables.numbers import MISSING_WORDS

_REMEDY = "Save it as Parquet, or as UTF-8 text with commas between the cells."
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d:\d\d(\.\d+)?)?")
_ENCODINGS = {"utf-8": "utf-8", "ascii": "utf-8", "iso8859-1": "latin-1"}  # others need an extension
_MISSING = ", ".join(f"'{word}'" for word in ("", *sorted(MISSING_WORDS)))


@dataclass(frozen=True)
class TextLayout:
    types: dict[str, str]  # DuckDB's, by column
    dialect: Dialect
    encoding: str
    skipped: int
    decimal_comma: bool
    checks: tuple[Check, ...]

    @classmethod
    def of(cls, parts: Parts, encoding: str | None, separator: str | None) -> "TextLayout":
        text, encoding, checks = to_utf8(head(parts.files[0]), encoding)
        if encoding not in _ENCODINGS:
            raise InputError(f"DuckDB, which reads text of this size, cannot read {encoding}. {_REMEDY}", "encoding")
        if text.count(b'"') % 2:  # the cut fell inside a cell
            text = text[: text.rfind(b"\n", 0, text.rfind(b'"')) + 1] or text
        sheet, _ = delimited.read_delimited(text, separator, checks)
        shape = delimited.shape_of(text, separator)
        if shape.dialect.separator == " " or sheet.blocks or len(sheet.columns) != len(shape.header.names):
            cause = "needs one plain value in each cell, and a separator other than spaces"
            raise InputError(f"DuckDB, which reads text of this size, {cause}. {_REMEDY}")
        for file in parts.files[1:]:
            if not to_utf8(head(file), encoding)[0].startswith(text[: shape.start].rstrip()):
                raise InputError(f"{file.name} has other columns than {parts.files[0].name}. Give them one header.")
        types = {name: _type(column) for name, column in sheet.frame.items()}
        found = (*checks, *shape.header.checks)
        return cls(types, shape.dialect, _ENCODINGS[encoding], shape.skipped, shape.decimal_comma, found)

    def read(self, connection: duckdb.DuckDBPyConnection, files: list[str], by_folder: bool) -> duckdb.DuckDBPyRelation:
        """Cells come as text, under numbers for names: NA is missing among numbers, but may be a class."""
        cells = {f"#{place}": "VARCHAR" for place in range(len(self.types))}
        table = connection.read_csv(
            files,
            auto_detect=False,
            header=False,
            skiprows=self.skipped,
            columns=cells,
            sep=self.dialect.separator,
            quotechar=self.dialect.quote or "",
            escapechar=self.dialect.escape or self.dialect.quote or "",
            encoding=self.encoding,
            hive_partitioning=by_folder,
        )
        typed = map(self._typed, cells, self.types.values())
        own = [duckdb.SQLExpression(text).alias(name) for text, name in zip(typed, self.types, strict=True)]
        from_folders = (name for name in table.columns[len(cells) :] if name not in self.types)
        return table.select(*own, *map(duckdb.ColumnExpression, from_folders))

    def _typed(self, cell: str, kind: str) -> str:
        if kind == "VARCHAR":
            return f"""nullif(trim("{cell}"), '')"""
        plain = f"""replace("{cell}", ',', '.')""" if self.decimal_comma and kind == "DOUBLE" else f'"{cell}"'
        strict = f"""CAST(CASE WHEN lower(trim("{cell}")) NOT IN ({_MISSING}) THEN {plain} END AS {kind})"""
        return f"coalesce(TRY_CAST({plain} AS {kind}), {strict})"


def _type(column: pd.Series) -> str:
    """Whole numbers are read as fractions, which a later line may hold; but not long ids, which that would round."""
    filled = column.dropna()
    if filled.empty:
        return "VARCHAR"
    if column.dtype.kind in "iuf":
        return "DOUBLE" if column.dtype.kind == "f" or filled.abs().max() < 2**50 else "VARCHAR"
    return "TIMESTAMP" if all(_ISO_DATE.fullmatch(str(cell)) for cell in filled.unique()) else "VARCHAR"
