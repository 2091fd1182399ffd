"""JSON and JSON Lines: records, columns, rows, or any of them under a key."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.json

from errdash.problems import Check, InputError
from errdash.tables import grid, limits, logs, nested
from errdash.tables.columnar import with_rankings
from errdash.tables.columns import NO_ROWS, make_sheet
from errdash.tables.upload import Sheet, names_class_list
from errdash.wording import quoted

Columns = list[tuple[str, Any]]

_ONE_PLAIN_TYPE = ({str}, {bool}, {int}, {float}, {int, float})
_STEP = 2**23
_ALL_BUT_STRUCTURE = bytes(set(range(256)) - set(b'[]{}"'))


def looks_like_json(data: bytes) -> bool:
    return bool(re.match(rb'(\s*//.*\n)*\s*(\{\s*["}]|\[\s*([\[{\]]|[^\n]*\]\s*$|\n))', data[:100_000]))


def read_json(data: bytes, checks: list[Check]) -> dict[str, Sheet]:
    _check_depth(data)
    columns, classes = _read_regular_lines(data), None
    if columns is None:
        limits.check_bytes(len(data), limits.MAX_JSON_BYTES, "JSON that is not one like record a line")
        limits.claim(9 * len(data), "Save it as JSON Lines, CSV or Parquet, which take less")
        document = _parse(data.decode())
        if tables := logs.read_log(document):
            return tables
        classes = _class_list(document)
        columns = _table_in(document, checks)
    return {"": make_sheet(with_rankings(columns), checks=checks).with_class_list(classes)}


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
    if re.search(rb'"filtered_resps"|: ?\d{19,}[,}]', data[: 2**20]):
        return None  # a log, or ids that Arrow would round
    # Records whose keys all differ would become as many columns.
    limits.check_shape(data.count(b"\n"), len(set(re.findall(rb'"([^"]*)"\s*:', data[: 2**20]))))
    limits.claim(4 * len(data))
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
        if names_class_list(key) and isinstance(value, list | dict):
            names = tuple(map(str, value.values() if isinstance(value, dict) else value))
            if len(set(names)) == len(names):
                return names
    return None


def _table_in(document: Any, checks: list[Check]) -> Columns:
    found = dict(_tables(document, ""))
    if not found:
        if isinstance(document, dict) and document and [] not in document.values():
            return _from_records([document])
        raise InputError(NO_ROWS)
    best = max(found, key=lambda path: (len(found[path]) > 1, len(found[path][0][1])))
    names = {name for name, _ in found[best] if name}
    if rivals := [path for path in found if path != best and names & {name for name, _ in found[path]}]:
        finding = f"Read the table under {quoted(best or 'the top level')}, not the one under {quoted(rivals[0])}."
        checks.append(Check("warning", finding, "To read another, save it as a file of its own."))
    return found[best]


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
    inner = (table for child in node.values() if isinstance(child, dict) for _, table in _tables(child, ""))
    if any(len(table) > 1 and len(table[0][1]) > rows for table in inner):
        return []
    return [(key, nested.from_objects(value)) for key, value in columns.items()]


def _from_keyed(node: dict[str, Any]) -> Columns:
    """{column: {row: value}} as pandas writes by default, {id: record}, or {id: value}."""
    values = list(node.values())
    if len(values) > 2 and {type(value) for value in values} in _ONE_PLAIN_TYPE:
        return [("id", nested.from_objects(list(node))), ("", nested.from_objects(values))]
    if len(values) < 2 or not all(isinstance(value, dict) and value.keys() & values[0].keys() for value in values):
        return []
    keys, lists = list(values[0]), [cell for cell in values[0].values() if isinstance(cell, list)]
    # A column keeps one type; where that does not tell, there are more rows than columns.
    down = all(_are_alike(value.values()) for value in values)
    across = all(_are_alike(value.get(key) for value in values) for key in keys)
    if down if down != across else len(keys) > len(values) or (keys[0] == "0" and len(keys) == len(values)):
        keys = list(dict.fromkeys(key for value in values for key in value))
        limits.check_shape(len(keys), len(values))
        columns = [(name, nested.from_objects([cells.get(key) for key in keys])) for name, cells in node.items()]
        if not lists or len(keys) > len(lists[0]) or keys[0].isdecimal():
            return [("index", nested.from_objects(keys)), *columns]
    if len(lists) > 1 and len(lists) * 2 > len(keys) and len(lists[0]) > len(values):
        return []  # a table under each key
    return [("id" if "id" not in keys else "index", nested.from_objects(list(node))), *_from_records(values)]


def _are_alike(cells: Iterable[Any]) -> bool:
    return len({type(cell) for cell in cells if cell is not None}) < 2
