"""Cells that hold more than one value: vectors, records, and lists of label and score."""

import ast
import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from errdash.data.text_type import TEXT
from errdash.tables import limits
from errdash.tables.numbers import blank_missing_words, is_missing
from errdash.tables.upload import Block

Parts = Iterator[tuple[str, pa.Array | pd.Series | Block]]

_CALLS = r"[A-Za-z_][\w.]*\(|,\s*[a-z_]+=[^\]]*$"  # tensor( and array(, and what follows their values
_PUNCTUATION = "[](){},;|*"
_VECTOR = re.compile(r"([A-Za-z_][\w.]*\()?[\[({][^\"]*[\])}]|c\(.*\)", re.DOTALL)
_BARE_VECTOR = re.compile(r"(\*?(-?\d+\.\d+(e-?\d+)?|[01])([,;| ] ?|$)){2,}+")  # as in Weka's 0.1,*0.9
_MAX_SPARSE = 100  # longer sparse vectors are features, which can be huge
_BLOCK_BYTES = 2**18
_MAX_LITERAL = 200_000  # characters; Python's parser is not made for more


def make_column(values: Sequence[Any]) -> pa.Array:
    """Return Python values as one Arrow column; mixed types become text, to be parsed like a CSV's cells."""
    values = [value.tolist() if hasattr(value, "tolist") and not _is_vector(value) else value for value in values]
    # Arrow would quietly turn True among floats into 1.0.
    if len({type(value) is bool for value in values if value is not None}) < 2 and not _are_sparse_records(values):
        try:
            return pa.array(values, from_pandas=True)
        except (pa.ArrowException, OverflowError, TypeError, ValueError):
            pass
    return pa.array([None if pd.isna(value) is True else _format_value(value) for value in values], pa.large_string())


def _are_sparse_records(values: Sequence[Any]) -> bool:
    """Return True for word counts and the like, which as one column a key would be huge and nearly empty."""
    records = [value for value in values if isinstance(value, dict)]
    return len(set().union(*records)) * len(records) > 20 * sum(map(len, records)) + 100_000


def _is_vector(value: object) -> bool:
    return isinstance(value, np.ndarray) and value.ndim == 1


def _format_value(value: object) -> str:
    return json.dumps(value, default=str, ensure_ascii=False) if isinstance(value, list | dict) else str(value)


def parse_containers(text: pa.ChunkedArray, sample: list[str]) -> pa.ChunkedArray | None:
    """Return text such as [0.1 0.9] or [{'label': 'a', 'score': 0.9}] as a nested column, else None."""
    sample = [cell for cell in sample if not is_missing(cell)]
    if not sample:
        return None
    if all(re.match(r"\[*\s*\{\s*['\"]|\{\d+:|\[\s*\[|\[['\"][^,]*['\"]\]$", cell) for cell in sample):
        try:
            parsed = _parse_literals(text)
        except limits.NoRoom:
            raise
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return None
        return parsed if pa.types.is_nested(parsed.type) else None
    # Intervals from pandas.cut look like vectors, but for their unlike brackets.
    is_bracketed = all(_VECTOR.fullmatch(cell) and cell[0] + cell[-1] not in ("(]", "[)") for cell in sample)
    if not is_bracketed and not (all(map(_BARE_VECTOR.fullmatch, sample)) and "." in "".join(sample)):
        return None
    parts, widths = [], set()
    for block in _split_into_blocks(text):
        bare = (
            pc.replace_substring_regex(block, _CALLS, "") if pc.any(pc.match_substring(block, "(")).as_py() else block
        )
        for mark in _PUNCTUATION:  # faster than one pattern for them all
            bare = pc.replace_substring(bare, mark, " ")
        bare = pc.utf8_trim_whitespace(bare)
        pieces = pc.utf8_split_whitespace(pc.if_else(pc.equal(bare, ""), None, bare))  # [] is no vector
        widths.update(pc.list_value_length(pieces).drop_null().unique().to_pylist())
        if len(widths) > 1:
            return None
        try:
            parts.append(pieces.cast(pa.large_list(pa.float64())))
        except pa.ArrowInvalid:
            return None
        limits.claim(3 * parts[-1].nbytes)
    return pa.chunked_array(parts) if any(widths) else None


def _split_into_blocks(text: pa.ChunkedArray) -> Iterator[pa.Array]:
    """Yield a few cells at a time, since parsing takes many times their size."""
    step = max(1, len(text) * _BLOCK_BYTES // max(text.nbytes, 1))
    for start in range(0, len(text), step):
        yield blank_missing_words(text.slice(start, step).combine_chunks())


def _parse_literals(text: pa.ChunkedArray) -> pa.ChunkedArray:
    """Parse block by block while the blocks agree on a type. Otherwise only all the values together can settle it."""
    parts: list[pa.Array] = []
    for block in _split_into_blocks(text):
        parts.append(make_column([_parse_literal(cell) for cell in block.to_pylist()]))
        if parts[-1].type != parts[0].type:
            limits.claim(10 * text.nbytes, "Give each value in the cells a column of its own")
            values = [_parse_literal(cell) for block in _split_into_blocks(text) for cell in block.to_pylist()]
            return pa.chunked_array([make_column(values)])
        limits.claim(block.nbytes + 3 * parts[-1].nbytes)
    return pa.chunked_array(parts)


def _parse_literal(cell: str | None) -> Any:
    if cell is None:
        return None
    try:
        return json.loads(cell)
    except ValueError:
        if len(cell) > _MAX_LITERAL:
            raise
    value = ast.literal_eval(re.sub(r"np\.\w+\(([^()]*)\)", r"\1", cell))
    return {str(key): item for key, item in value.items()} if isinstance(value, dict) else value


def unnest(name: str, column: pa.Array) -> Parts:
    """Yield a nested column as plainer ones."""
    if pa.types.is_struct(column.type):
        yield from _split_records(name, column)
        return
    if pa.types.is_union(column.type):
        yield name, _format_cells(column)
        return
    if pa.types.is_map(column.type):
        column = column.cast(pa.list_(pa.struct([("key", column.type.key_type), ("value", column.type.item_type)])))
    items, width = column.flatten(), _find_width(column)
    if pa.types.is_struct(items.type) and (pair := _find_label_and_score(items)):
        yield from _split_ranking(name, column, *pair)
    elif width == 1:
        yield name, items.take(pa.array(np.cumsum(_has_items(column)) - 1, mask=~_has_items(column)))
    elif (values := _stack_lists(column)) is not None:
        yield name, Block(values)
    else:
        yield name, _format_cells(column)


def _has_items(column: pa.Array) -> Any:
    return pc.list_value_length(column).fill_null(0).to_numpy() > 0


def _find_width(column: pa.Array) -> int | None:
    """Return the length of the lists, if all that hold anything agree."""
    lengths = set(pc.list_value_length(column).unique().to_pylist()) - {None, 0}
    return lengths.pop() if len(lengths) == 1 else None


def is_list(kind: pa.DataType) -> bool:
    return "list" in str(kind).partition("<")[0]


def _is_numeric(kind: pa.DataType) -> bool:
    return pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_boolean(kind)


def _stack_lists(column: pa.Array) -> Any:
    """Return lists of numbers, or lists of such lists, as an array with NaN for the empty rows. None if ragged."""
    width, items = _find_width(column), column.flatten()
    if width is None:
        return None
    if _is_numeric(items.type):
        is_single_precision = items.type in (pa.float32(), pa.float16())
        values = items.cast(pa.float32() if is_single_precision else pa.float64(), safe=False).to_numpy(
            zero_copy_only=False
        )
    elif not is_list(items.type) or (values := _stack_lists(items)) is None or values.ndim > 2:
        return None
    values = values.reshape(-1, width, *values.shape[1:])
    if len(values) == len(column):
        return values
    limits.check_shape(len(column), values[0].size)
    padded = np.full((len(column), *values.shape[1:]), np.nan, values.dtype)
    padded[_has_items(column)] = values
    return padded


def _format_cells(column: pa.Array) -> pd.Series:
    return pd.Series([None if cell is None else _format_value(cell) for cell in column.to_pylist()], dtype=TEXT)


def _list_fields(records: pa.StructArray) -> dict[str, pa.Array]:
    return {field.name: values for field, values in zip(records.type, records.flatten(), strict=True)}


def _split_records(name: str, column: pa.Array) -> Parts:
    fields = _list_fields(column)
    if "values" in fields and set(fields) <= {"type", "size", "indices", "values"}:  # a Spark ML vector
        is_sparse = "indices" in fields and fields["indices"].null_count < len(column)
        if not is_sparse:
            yield name, fields["values"]
        elif pc.max(fields["size"]).as_py() <= _MAX_SPARSE:
            yield name, pa.array([_fill_sparse_vector(vector) for vector in column.to_pylist()])
        return
    for path, part in _merge_rankings(fields):
        yield f"{name}.{path}" if name else path, part


def gather_class_scores(columns: list[tuple[str, Any]]) -> Parts:
    """Yield the columns, with class scores that are spread over lists or records made into vectors."""
    rankings = {
        name: column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
        for name, column in columns
        if name in ("labels", "scores") and pa.types.is_nested(column.type)
    }
    texts = [column for _, column in columns if "string" in str(column.type) and not pa.types.is_nested(column.type)]
    yield from ((name, _stack_shares(column, texts) or column) for name, column in columns if name not in rankings)
    yield from _merge_rankings(rankings)


def _stack_shares(column: pa.Array | pa.ChunkedArray, texts: list[pa.Array]) -> Block | None:
    """Return records of shares, named by the labels in one of `texts`, as one vector a row.

    Only where they do not sum to 1: as separate columns, nothing else would show that they belong together.
    """
    kind = column.type
    if not pa.types.is_struct(kind) or len(kind) < 2 or not all(pa.types.is_floating(field.type) for field in kind):
        return None
    labels = (set(text[:1000].to_pylist()) - {None} for text in texts)
    fields = tuple(field.name for field in kind)
    if not any(len(names) > 1 and names <= set(fields) for names in labels):
        return None
    values = np.column_stack([part.to_numpy(zero_copy_only=False) for part in column.flatten()])
    is_partial = not ((values < 0) | (values > 1)).any() and (abs(values.sum(axis=1) - 1) > 0.02).any()
    return Block(values, fields) if is_partial else None


def _fill_sparse_vector(vector: dict[str, Any] | None) -> list[float] | None:
    if vector is None or vector["indices"] is None:
        return None if vector is None else vector["values"]
    values = dict(zip(vector["indices"], vector["values"], strict=True))
    return [values.get(position, 0.0) for position in range(vector["size"])]


def _merge_rankings(fields: dict[str, Any]) -> Parts:
    """Yield the columns, with parallel lists `labels` and `scores` (a zero-shot pipeline's) made into one."""
    labels, scores = fields.get("labels"), fields.get("scores")
    if _are_parallel_lists(labels, scores):
        yield from ((name, part) for name, part in fields.items() if name not in ("labels", "scores"))
        yield from _split_ranking("scores", labels, fields["labels"].flatten(), fields["scores"].flatten())
    else:
        yield from fields.items()


def _are_parallel_lists(labels: Any, scores: Any) -> bool:
    if not all(isinstance(part, pa.Array) and is_list(part.type) for part in (labels, scores)):
        return False
    same_lengths = pc.list_value_length(labels).equals(pc.list_value_length(scores))
    return same_lengths and "string" in str(labels.type) and _is_numeric(scores.type.value_type)


def _find_label_and_score(items: pa.Array) -> tuple[pa.Array, pa.Array] | None:
    fields = _list_fields(items)
    scores = [name for name, part in fields.items() if pa.types.is_floating(part.type)]
    labels = [
        name for name in fields if name not in scores and (len(fields) == 2 or re.search("label|class", name, re.I))
    ]
    if len(scores) != 1 or not labels or pa.types.is_nested(fields[labels[0]].type):
        return None
    return fields[labels[0]], fields[scores[0]]


def _split_ranking(name: str, lists: pa.Array, labels: pa.Array, scores: pa.Array) -> Parts:
    """Yield one vector a row if each row scores every class, and else the top label and its score."""
    rows = np.repeat(np.arange(len(lists)), pc.list_value_length(lists).fill_null(0).to_numpy())
    codes, classes = pd.factorize(labels.cast(pa.string()).fill_null("").to_pandas())
    if not (np.diff(codes)[np.diff(rows) == 0] > 0).all():  # an order that every row keeps is the model's own
        codes, classes = np.argsort(np.argsort(classes))[codes], classes.sort_values()
    values = scores.cast(pa.float64()).to_numpy(zero_copy_only=False)
    if len(classes) > 1 and _find_width(lists) == len(classes):
        limits.check_shape(len(lists), len(classes))
        matrix = np.full((len(lists), len(classes)), np.nan)
        matrix[rows, codes] = values
        yield name or "scores", Block(matrix, tuple(classes))
        return
    order = np.lexsort((-values, rows))
    best = order[np.diff(rows[order], prepend=-1) > 0]
    picks = np.full(len(lists), -1)
    picks[rows[best]] = best
    prefix = f"{name}." if name not in ("", "scores") else ""
    yield f"{prefix}predicted_label", labels.take(pa.array(picks, mask=picks < 0))
    yield f"{prefix}confidence", scores.take(pa.array(picks, mask=picks < 0))
