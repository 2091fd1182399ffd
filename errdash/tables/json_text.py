"""JSON and JSON Lines: records, columns, rows, or any of them under a key."""

import json
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.json

from errdash.problems import Check, InputError
from errdash.roles.names import parse_name, suggests_class_list
from errdash.tables import grid, limits, nested
from errdash.tables.columnar import with_rankings
from errdash.tables.columns import NO_ROWS, make_sheet
from errdash.tables.upload import Sheet
from errdash.wording import quoted

Columns = list[tuple[str, Any]]

_ONE_PLAIN_TYPE = ({str}, {bool}, {int}, {float}, {int, float})
_STEP = 2**23
_ALL_BUT_STRUCTURE = bytes(set(range(256)) - set(b'[]{}"'))


def looks_like_json(data: bytes) -> bool:
    return bool(re.match(rb'(\s*//.*\n)*\s*(\{\s*["}]|\[\s*([\[{\]]|[^\n]*\]\s*$|\n))', data[:100_000]))


def read_json(data: bytes, checks: list[Check]) -> Sheet:
    _check_depth(data)
    columns, classes = _read_regular_lines(data), None
    if columns is None:
        limits.check_bytes(len(data), limits.MAX_JSON_BYTES, "JSON that is not one like record a line")
        document = _parse(data.decode())
        classes = _class_list(document)
        columns = _table_in(document, checks)
    return make_sheet(with_rankings(columns), checks=checks).with_class_list(classes)


def _check_depth(data: bytes) -> None:
    """Parsers recurse, so the depth is measured first."""
    if b"\\" in data:
        data = data.replace(b"\\\\", b"").replace(b'\\"', b"")
    marks = np.frombuffer(data.translate(None, _ALL_BUT_STRUCTURE).replace(b'""', b""), np.uint8)
    depth, inside = 0, False
    for start in range(0, len(marks), _STEP):
        part = marks[start : start + _STEP]
        in_text = np.logical_xor.accumulate(part == ord('"')) ^ inside
        steps = np.isin(part, list(b"[{")).astype(np.int8) - np.isin(part, list(b"]}"))
        depths = depth + np.cumsum(np.where(in_text, 0, steps), dtype=np.int32)
        if depths.max() > limits.MAX_JSON_DEPTH:
            raise InputError(
                f"The JSON is nested deeper than the limit of {limits.MAX_JSON_DEPTH} levels. Save flat records."
            )
        depth, inside = int(depths[-1]), bool(in_text[-1])


def _read_regular_lines(data: bytes) -> Columns | None:
    """Large JSON Lines files go through Arrow, provided that each field keeps its type."""
    if len(data) < 2**20 or not re.match(rb"\{[^\n]*\}\s*\n\{", data[: 2**20]):
        return None
    limits.check_shape(data.count(b"\n"), 1)
    # Records whose keys all differ would become as many columns.
    limits.check_shape(data.count(b"\n"), len(set(re.findall(rb'"([^"]*)"\s*:', data[: 2**20]))))
    try:
        table = pyarrow.json.read_json(pa.BufferReader(data), pyarrow.json.ReadOptions(block_size=2**22))
    except pa.ArrowInvalid:
        return None
    return list(zip(table.column_names, table.columns, strict=True))


def _parse(text: str) -> Any:
    """One document, or a list of the documents that follow each other."""
    decoder, gap = json.JSONDecoder(strict=False), re.compile(r"([\s,\ufeff]|//.*)*+")
    documents = []
    position = 0
    try:
        while (skipped := gap.match(text, position)) and skipped.end() < len(text):
            document, position = decoder.raw_decode(text, skipped.end())
            documents.append(document)
    except json.JSONDecodeError as error:
        raise InputError(
            f"The JSON is cut short or malformed at line {error.lineno:,}, column {error.colno:,} ({error.msg}). "
            "Mend it there, or export it again."
        ) from None
    return documents[0] if len(documents) == 1 else documents


def _class_list(document: Any) -> tuple[str, ...] | None:
    for key, value in document.items() if isinstance(document, dict) else ():
        if suggests_class_list(key) and isinstance(value, list | dict):
            names = tuple(map(str, value.values() if isinstance(value, dict) else value))
            if len(set(names)) == len(names):
                return names
    return None


def _table_in(document: Any, checks: list[Check]) -> Columns:
    found = list(_tables(document, ""))
    if not found:
        is_record = isinstance(document, dict) and any(parse_name(key).is_plain_role for key in document)
        if is_record and [] not in document.values():
            return _from_records([document])
        raise InputError(NO_ROWS)

    def merit(entry: tuple[str, Columns]) -> tuple[bool, int]:
        return any(parse_name(name).is_plain_role for name, _ in entry[1]), len(entry[1][0][1])

    best = max(found, key=merit)
    rivals = [path for path, _ in filter(lambda entry: merit(entry)[0] and entry is not best, found)]
    if rivals:
        finding = f"Read the table under {quoted(best[0] or 'the top level')}, not the one under {quoted(rivals[0])}."
        checks.append(Check("warning", finding, "To read another, save it as a file of its own."))
    return best[1]


def _tables(node: Any, path: str) -> Iterator[tuple[str, Columns]]:
    if isinstance(node, list) and node and (columns := _from_list(node)):
        yield path, columns
    if not isinstance(node, dict) or not node:
        return
    names, rows = node.get("columns"), node.get("data", node.get("rows"))
    if isinstance(names, list) and isinstance(rows, list) and rows and all(isinstance(row, list) for row in rows):
        yield path, _from_records([dict(zip(map(str, names), row, strict=False)) for row in rows])
    elif columns := _from_parallel_lists(node) or _from_keyed(node):
        yield path, columns
    else:
        for key, child in node.items():
            yield from _tables(child, f"{path}.{key}" if path else key)


def _from_list(items: list[Any]) -> Columns:
    present = [item for item in items if item is not None]
    if all(isinstance(item, dict) for item in present):
        return _from_records(present)
    flat = all(isinstance(item, list) and not any(isinstance(cell, list | dict) for cell in item) for item in present)
    if flat and any(isinstance(cell, str) for item in present[:5] for cell in item):
        rows = [["" if cell is None else str(cell) for cell in item] for item in present]
        header = grid.find_header(rows[: grid.HEAD_ROWS])
        cells = grid.text_columns(list(enumerate(rows, 1))[header.first_data_row :], header.names)
        return list(zip(header.names, cells, strict=True))
    return [("", nested.from_objects(items))]


def _from_records(records: list[dict[str, Any]]) -> Columns:
    names = dict.fromkeys(name for record in records for name in record)
    limits.check_shape(len(records), len(names))
    # Keys that differ only in case or stray spaces are one field, unless a record holds both.
    spellings: dict[str, list[str]] = {}
    for name in names:
        spellings.setdefault(name.strip().casefold(), []).append(name)
    columns = []
    for alike in spellings.values():
        if len(alike) > 1 and not any(sum(name in record for name in alike) > 1 for record in records):
            cells = [next((record[name] for name in alike if name in record), None) for record in records]
            columns.append((alike[0], nested.from_objects(cells)))
        else:
            columns += [(name, nested.from_objects([record.get(name) for record in records])) for name in alike]
    return columns


def _from_parallel_lists(node: dict[str, Any]) -> Columns:
    lists = {key: value for key, value in node.items() if isinstance(value, list) and value}
    if any(
        isinstance(value[0], dict) and any(parse_name(k).kinds & {"truth"} for k in value[0])
        for value in lists.values()
    ):
        return []  # records under a key
    named = {key: len(value) for key, value in lists.items() if parse_name(key).is_plain_role}
    rows = max(named.values() or map(len, lists.values()), default=0)
    columns = {key: value for key, value in lists.items() if len(value) == rows}
    if not columns or all(isinstance(value[0], dict) for value in columns.values()):
        return []
    for key, length in named.items():
        if length != rows and not suggests_class_list(key) and len(set(map(str, lists[key]))) < length:
            raise InputError(f"{quoted(key)} has {length:,} values, but other lists have {rows:,}. Export them again.")
    if not named and any(isinstance(value, dict) for value in node.values()):
        return []
    return [(key, nested.from_objects(value)) for key, value in columns.items()]


def _from_keyed(node: dict[str, Any]) -> Columns:
    """{column: {row: value}} as pandas writes by default, {id: record}, or {id: value}."""
    values = list(node.values())
    roles_outside = any(parse_name(key).is_plain_role for key in list(node)[: limits.MAX_COLUMNS])
    if all(isinstance(value, dict) for value in values) and len(values) > 1:
        if any(value.keys() != values[0].keys() for value in values) and roles_outside:
            return []
        keys = list(values[0])
        if roles_outside or all(key.isdecimal() for key in keys):
            columns = [(name, nested.from_objects([cells.get(key) for key in keys])) for name, cells in node.items()]
            return [("index", nested.from_objects(keys)), *columns] if keys else []
        if not any(isinstance(cell, list) and parse_name(key).kinds & {"truth"} for key, cell in values[0].items()):
            return [("id" if "id" not in keys else "index", nested.from_objects(list(node))), *_from_records(values)]
    elif len(values) > 1 and not roles_outside and {type(value) for value in values} in _ONE_PLAIN_TYPE:
        return [("id", nested.from_objects(list(node))), ("", nested.from_objects(values))]
    return []
