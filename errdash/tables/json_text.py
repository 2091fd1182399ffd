"""JSON and JSON Lines: records, columns, rows, or any of them under a key."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

import pyarrow as pa
import pyarrow.json

from errdash.problems import Check, InputError
from errdash.tables import grid, limits, logs, nested
from errdash.tables.cells import is_keeping_cells
from errdash.tables.columns import NO_ROWS, make_sheet
from errdash.tables.upload import Sheet, names_class_list
from errdash.wording import quoted

Columns = list[tuple[str, Any]]

_ONE_PLAIN_TYPE = ({str}, {bool}, {int}, {float}, {int, float})
_ALL_BUT_STRUCTURE = bytes(set(range(256)) - set(b'[]{}"'))
_BETWEEN_DOCUMENTS = re.compile(r"([\s,\ufeff]|//.*)*+")


def looks_like_json(data: bytes) -> bool:
    return bool(re.match(rb'(\s*//.*\n)*\s*(\{\s*["}]|\[\s*([\[{\]]|[^\n]*\]\s*$|\n))', data[:100_000]))


def read_json(data: bytes, checks: list[Check]) -> dict[str, Sheet]:
    _check_depth(data)
    columns, classes = _read_large_lines(data), None
    found = {"": columns or []}
    if columns is None:
        limits.check_bytes(len(data), limits.MAX_JSON_BYTES, "JSON that is not one like record a line")
        limits.claim(9 * len(data), "Save it as JSON Lines, CSV or Parquet, which take less")
        document = _parse_documents(data.decode())
        if tables := logs.read_log(document):
            return tables
        classes = _find_class_list(document)
        found = _choose_tables(document)
    return {
        name: make_sheet(nested.gather_class_scores(table), checks=list(checks)).with_class_list(classes)
        for name, table in found.items()
    }


def _check_depth(data: bytes) -> None:
    """Deep nesting crashes Arrow's parser, so the depth is measured first."""
    unescaped = data.replace(b"\\\\", b"").replace(b'\\"', b"") if b"\\" in data else data
    marks = unescaped.translate(bytes.maketrans(b"{}", b"[]"), _ALL_BUT_STRUCTURE)
    brackets = re.sub(rb'"[^"]*"?', b"", marks.replace(b'""', b""))
    for _ in range(limits.MAX_JSON_DEPTH):
        brackets = brackets.replace(b"[]", b"")  # the innermost level
    if b"[]" in brackets or b"[" * (limits.MAX_JSON_DEPTH + 1) in brackets:
        limit = limits.MAX_JSON_DEPTH
        raise InputError(f"The JSON is nested deeper than the limit of {limit} levels. Save flat records.")


def _read_large_lines(data: bytes) -> Columns | None:
    """Large JSON Lines files go through Arrow, provided that each field keeps its type."""
    if len(data) < 2**20 or not re.match(rb"\{[^\n]*\}\s*\n\{", data[: 2**20]):
        return None
    if re.search(rb'"filtered_resps"|: ?\d{19,}[,}]', data[: 2**20]):
        return None  # a log, or ids that Arrow would round
    # Records whose keys all differ would become as many columns.
    limits.check_shape(data.count(b"\n"), len(set(re.findall(rb'"([^"]*)"\s*:', data[: 2**20]))))
    limits.claim(4 * len(data))
    try:
        reading = pyarrow.json.ReadOptions(block_size=2**22)
        table = pyarrow.json.read_json(pa.BufferReader(data), reading)
        if is_keeping_cells() and any(map(pa.types.is_timestamp, table.schema.types)):  # Arrow made them of text
            fields = [
                field.with_type(pa.string()) if pa.types.is_timestamp(field.type) else field for field in table.schema
            ]
            parsing = pyarrow.json.ParseOptions(explicit_schema=pa.schema(fields))
            table = pyarrow.json.read_json(pa.BufferReader(data), reading, parsing)
    except pa.ArrowInvalid:
        return None
    return list(zip(table.column_names, table.columns, strict=True))


def _parse_documents(text: str) -> Any:
    """Return one document, or a list of the documents that follow each other."""
    decoder, documents, position = json.JSONDecoder(strict=False), [], 0
    try:
        while (gap := _BETWEEN_DOCUMENTS.match(text, position)) and gap.end() < len(text):
            document, position = decoder.raw_decode(text, gap.end())
            documents.append(document)
    except json.JSONDecodeError as error:
        raise InputError(
            f"The JSON is cut short or malformed at line {error.lineno:,}, column {error.colno:,} ({error.msg}). "
            "Mend it there, or export it again."
        ) from None
    return documents[0] if len(documents) == 1 else documents


def _find_class_list(document: Any) -> tuple[str, ...] | None:
    for key, value in document.items() if isinstance(document, dict) else ():
        if names_class_list(key) and isinstance(value, list | dict):
            names = tuple(map(str, value.values() if isinstance(value, dict) else value))
            if len(set(names)) == len(names):
                return names
    return None


def _choose_tables(document: Any) -> dict[str, Columns]:
    """Return the longest table. Where others have its columns, each is a sheet that is named for its key."""
    tables = dict(_find_tables(document, ""))
    if not tables:
        if isinstance(document, dict) and document and [] not in document.values():
            return {"": _read_records([document])}
        raise InputError(NO_ROWS)
    best = max(tables, key=lambda path: (len(tables[path]) > 1, len(tables[path][0][1])))
    names = {name for name, _ in tables[best] if name}
    rivals = {path: table for path, table in tables.items() if path != best and names & {name for name, _ in table}}
    return {best: tables[best], **rivals} if rivals else {"": tables[best]}


def _find_tables(node: Any, path: str) -> Iterator[tuple[str, Columns]]:
    if isinstance(node, list) and node and (columns := _read_list(node)):
        yield path, columns
    if not isinstance(node, dict) or not node:
        return
    names, rows = node.get("columns"), node.get("data", node.get("rows"))
    if isinstance(names, list) and isinstance(rows, list) and rows and all(isinstance(row, list) for row in rows):
        yield path, _read_records([dict(zip(map(str, names), row, strict=False)) for row in rows])
    elif columns := _read_parallel_lists(node) or _read_keyed(node):
        yield path, columns
    else:
        for key, child in node.items():
            yield from _find_tables(child, f"{path}.{key}" if path else key)


def _read_list(items: list[Any]) -> Columns:
    present = [item for item in items if item is not None]
    if all(isinstance(item, dict) for item in present):
        return _read_records(present)
    is_flat = all(
        isinstance(item, list) and not any(isinstance(cell, list | dict) for cell in item) for item in present
    )
    if is_flat and any(isinstance(cell, str) for item in present[:5] for cell in item):
        rows = [["" if cell is None else str(cell) for cell in item] for item in present]
        header = grid.find_header(rows[: grid.HEAD_ROWS])
        cells = grid.collect_columns(list(enumerate(rows, 1))[header.first_data_row :], header.names)
        return list(zip(header.names, cells, strict=True))
    return [("", nested.make_column(items))]


def _read_records(records: list[dict[str, Any]]) -> Columns:
    names = dict.fromkeys(name for record in records for name in record)
    limits.check_shape(len(records), len(names))
    # Keys that differ only in case or stray spaces are one field, unless a record holds both.
    spellings: dict[str, list[str]] = {}
    for name in names:
        spellings.setdefault(name.strip().casefold(), []).append(name)
    columns = []
    for variants in spellings.values():
        if len(variants) > 1 and not any(sum(name in record for name in variants) > 1 for record in records):
            cells = [next((record[name] for name in variants if name in record), None) for record in records]
            columns.append((variants[0], nested.make_column(cells)))
        else:
            columns += [(name, nested.make_column([record.get(name) for record in records])) for name in variants]
    return columns


def _read_parallel_lists(node: dict[str, Any]) -> Columns:
    lists = {key: value for key, value in node.items() if isinstance(value, list) and value}
    lengths = Counter(len(value) for key, value in lists.items() if not names_class_list(key))
    longest = max(lengths, default=0)
    if any(isinstance(value[0], dict) and len(value) == longest and lengths[longest] == 1 for value in lists.values()):
        return []  # records under a key
    rows = max(lengths, key=lambda length: (lengths[length] > 1, length), default=0)
    columns = {key: value for key, value in lists.items() if len(value) == rows}
    if all(isinstance(value[0], dict) for value in columns.values()):
        return []
    for key, value in lists.items():
        if rows / 2 < len(value) != rows and len(set(map(str, value))) < len(value) < rows * 2:
            raise InputError(f"{quoted(key)} has {len(value):,} values, but others have {rows:,}. Export them again.")
    inner = (table for child in node.values() if isinstance(child, dict) for _, table in _find_tables(child, ""))
    if any(len(table) > 1 and len(table[0][1]) > rows for table in inner):
        return []
    return [(key, nested.make_column(value)) for key, value in columns.items()]


def _read_keyed(node: dict[str, Any]) -> Columns:
    """Read {column: {row: value}} as pandas writes by default, {id: record}, or {id: value}."""
    values = list(node.values())
    if len(values) > 2 and {type(value) for value in values} in _ONE_PLAIN_TYPE:
        return [("id", nested.make_column(list(node))), ("", nested.make_column(values))]
    if len(values) < 2 or not all(isinstance(value, dict) and value.keys() & values[0].keys() for value in values):
        return []
    keys, lists = list(values[0]), [cell for cell in values[0].values() if isinstance(cell, list)]
    # A column keeps one type; where that does not tell, there are more rows than columns.
    is_typed_down = all(_have_one_type(value.values()) for value in values)
    is_typed_across = all(_have_one_type(value.get(key) for value in values) for key in keys)
    is_tall = len(keys) > len(values) or (keys[0] == "0" and len(keys) == len(values))
    if is_tall if is_typed_down == is_typed_across else is_typed_down:
        keys = list(dict.fromkeys(key for value in values for key in value))
        limits.check_shape(len(keys), len(values))
        columns = [(name, nested.make_column([cells.get(key) for key in keys])) for name, cells in node.items()]
        if not lists or len(keys) > len(lists[0]) or keys[0].isdecimal():
            return [("index", nested.make_column(keys)), *columns]
    if len(lists) > 1 and len(lists) * 2 > len(keys) and len(lists[0]) > len(values):
        return []  # a table under each key
    return [("id" if "id" not in keys else "index", nested.make_column(list(node))), *_read_records(values)]


def _have_one_type(cells: Iterable[Any]) -> bool:
    return len({type(cell) for cell in cells if cell is not None}) < 2
