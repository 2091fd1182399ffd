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

from errdash.tables import limits
from errdash.tables.numbers import is_missing, without_missing_words
from errdash.tables.upload import Block

Parts = Iterator[tuple[str, pa.Array | pd.Series | Block]]

_CALLS = r"[A-Za-z_][\w.]*\(|,\s*[a-z_]+=[^\]]*$"  # tensor( and array(, and what follows their values
_VECTOR = re.compile(r"([A-Za-z_][\w.]*\()?[\[({][^\"]*[\])}]|c\(.*\)", re.DOTALL)
_BARE_VECTOR = re.compile(r"(\*?(-?\d+\.\d+(e-?\d+)?|[01])([,;| ] ?|$)){2,}+")  # as in Weka's 0.1,*0.9
_MAX_SPARSE = 100  # longer sparse vectors are features, which can be huge
_BLOCK_BYTES = 2**18
_MAX_LITERAL = 200_000  # characters; Python's parser is not made for more


def from_objects(values: Sequence[Any]) -> pa.Array:
    """Python values as one Arrow column; mixed types become text, to be parsed like a CSV's cells."""
    values = [value.tolist() if hasattr(value, "tolist") and not _is_vector(value) else value for value in values]
    # Arrow would quietly turn True among floats into 1.0.
    if len({type(value) is bool for value in values if value is not None}) < 2 and not _are_sparse_records(values):
        try:
            return pa.array(values, from_pandas=True)
        except (pa.ArrowException, OverflowError, TypeError, ValueError):
            pass
    return pa.array([None if pd.isna(value) is True else _as_text(value) for value in values], pa.large_string())


def _are_sparse_records(values: Sequence[Any]) -> bool:
    """Word counts and the like, which as one column a key would be huge and nearly empty."""
    records = [value for value in values if isinstance(value, dict)]
    return len(set().union(*records)) * len(records) > 20 * sum(map(len, records)) + 100_000


def _is_vector(value: object) -> bool:
    return isinstance(value, np.ndarray) and value.ndim == 1


def _as_text(value: object) -> str:
    return json.dumps(value, default=str, ensure_ascii=False) if isinstance(value, list | dict) else str(value)


def parse_containers(text: pa.ChunkedArray, sample: list[str]) -> pa.ChunkedArray | None:
    """Text such as [0.1 0.9] or [{'label': 'a', 'score': 0.9}] as a nested column, else None."""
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
    bracketed = all(_VECTOR.fullmatch(cell) and cell[0] + cell[-1] not in ("(]", "[)") for cell in sample)
    if not bracketed and not (all(map(_BARE_VECTOR.fullmatch, sample)) and "." in "".join(sample)):
        return None
    parts, widths = [], set()
    for block in _blocks(text):
        bare = pc.replace_substring_regex(pc.replace_substring_regex(block, _CALLS, ""), r"[\[\](){},;|*]", " ")
        pieces = pc.utf8_split_whitespace(pc.utf8_trim_whitespace(bare))
        widths.update(pc.list_value_length(pieces).drop_null().unique().to_pylist())
        if len(widths) > 1:
            return None
        try:
            parts.append(pieces.cast(pa.large_list(pa.float64())))
        except pa.ArrowInvalid:
            return None
        limits.claim(3 * parts[-1].nbytes)
    return pa.chunked_array(parts) if any(widths) else None


def _blocks(text: pa.ChunkedArray) -> Iterator[pa.Array]:
    """A few cells at a time, since parsing takes many times their size."""
    step = max(1, len(text) * _BLOCK_BYTES // max(text.nbytes, 1))
    for start in range(0, len(text), step):
        yield without_missing_words(text.slice(start, step).combine_chunks())


def _parse_literals(text: pa.ChunkedArray) -> pa.ChunkedArray:
    """Block by block while the blocks agree on a type. Otherwise only all the values together can settle it."""
    parts: list[pa.Array] = []
    for block in _blocks(text):
        parts.append(from_objects([_literal(cell) for cell in block.to_pylist()]))
        if parts[-1].type != parts[0].type:
            limits.claim(10 * text.nbytes, "Give each value in the cells a column of its own")
            values = [_literal(cell) for block in _blocks(text) for cell in block.to_pylist()]
            return pa.chunked_array([from_objects(values)])
        limits.claim(block.nbytes + 3 * parts[-1].nbytes)
    return pa.chunked_array(parts)


def _literal(cell: str | None) -> Any:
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
    """A nested column as plainer ones."""
    if pa.types.is_struct(column.type):
        yield from _from_records(name, column)
        return
    if pa.types.is_union(column.type):
        yield name, _as_texts(column)
        return
    if pa.types.is_map(column.type):
        column = column.cast(pa.list_(pa.struct([("key", column.type.key_type), ("value", column.type.item_type)])))
    items, width = column.flatten(), _width(column)
    if pa.types.is_struct(items.type) and (pair := _label_and_score(items)):
        yield from _from_ranking(name, column, *pair)
    elif width == 1:
        yield name, items.take(pa.array(np.cumsum(_present(column)) - 1, mask=~_present(column)))
    elif (values := _as_array(column)) is not None:
        yield name, Block(values)
    else:
        yield name, _as_texts(column)


def _present(column: pa.Array) -> Any:
    return pc.list_value_length(column).fill_null(0).to_numpy() > 0


def _width(column: pa.Array) -> int | None:
    """The length of the lists, if all that hold anything agree."""
    lengths = set(pc.list_value_length(column).unique().to_pylist()) - {None, 0}
    return lengths.pop() if len(lengths) == 1 else None


def _is_list(kind: pa.DataType) -> bool:
    return "list" in str(kind).partition("<")[0]


def _is_numeric(kind: pa.DataType) -> bool:
    return pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_boolean(kind)


def _as_array(column: pa.Array) -> Any:
    """Lists of numbers, or lists of such lists, as an array with NaN for the empty rows. None if ragged."""
    width, items = _width(column), column.flatten()
    if width is None:
        return None
    if _is_numeric(items.type):
        single = items.type in (pa.float32(), pa.float16())
        values = items.cast(pa.float32() if single else pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    elif not _is_list(items.type) or (values := _as_array(items)) is None or values.ndim > 2:
        return None
    values = values.reshape(-1, width, *values.shape[1:])
    if len(values) == len(column):
        return values
    limits.check_shape(len(column), values[0].size)
    padded = np.full((len(column), *values.shape[1:]), np.nan, values.dtype)
    padded[_present(column)] = values
    return padded


def _as_texts(column: pa.Array) -> pd.Series:
    return pd.Series([None if cell is None else _as_text(cell) for cell in column.to_pylist()], dtype="str")


def _from_records(name: str, column: pa.Array) -> Parts:
    fields = dict(zip(column.type.names, column.flatten(), strict=True))
    if "values" in fields and set(fields) <= {"type", "size", "indices", "values"}:  # a Spark ML vector
        sparse = "indices" in fields and fields["indices"].null_count < len(column)
        if not sparse:
            yield name, fields["values"]
        elif pc.max(fields["size"]).as_py() <= _MAX_SPARSE:
            yield name, pa.array([_dense(vector) for vector in column.to_pylist()])
        return
    for path, part in merge_rankings(fields):
        yield f"{name}.{path}" if name else path, part


def class_scores(column: pa.Array | pa.ChunkedArray, texts: list[pa.Array]) -> Block | None:
    """Records of shares, named by the labels in one of `texts`, as one vector a row.

    Only where they do not sum to 1: as separate columns, nothing else would show that they belong together.
    """
    kind = column.type
    if not pa.types.is_struct(kind) or len(kind) < 2 or not all(pa.types.is_floating(field.type) for field in kind):
        return None
    labels = (set(text[:1000].to_pylist()) - {None} for text in texts)
    if not any(len(seen) > 1 and seen <= set(kind.names) for seen in labels):
        return None
    values = np.column_stack([part.to_numpy(zero_copy_only=False) for part in column.flatten()])
    is_partial = not ((values < 0) | (values > 1)).any() and (abs(values.sum(axis=1) - 1) > 0.02).any()
    return Block(values, tuple(kind.names)) if is_partial else None


def _dense(vector: dict[str, Any] | None) -> list[float] | None:
    if vector is None or vector["indices"] is None:
        return None if vector is None else vector["values"]
    given = dict(zip(vector["indices"], vector["values"], strict=True))
    return [given.get(position, 0.0) for position in range(vector["size"])]


def merge_rankings(fields: dict[str, Any]) -> Parts:
    """The columns, with parallel lists `labels` and `scores` (a zero-shot pipeline's) made into one."""
    labels, scores = fields.get("labels"), fields.get("scores")
    if all(isinstance(part, pa.Array) and _is_list(part.type) for part in (labels, scores)):
        assert labels is not None and scores is not None
        same_lengths = pc.list_value_length(labels).equals(pc.list_value_length(scores))
        if same_lengths and "string" in str(labels.type) and _is_numeric(scores.type.value_type):
            yield from ((name, part) for name, part in fields.items() if name not in ("labels", "scores"))
            yield from _from_ranking("scores", labels, labels.flatten(), scores.flatten())
            return
    yield from fields.items()


def _label_and_score(items: pa.Array) -> tuple[pa.Array, pa.Array] | None:
    fields = dict(zip(items.type.names, items.flatten(), strict=True))
    scores = [name for name, part in fields.items() if pa.types.is_floating(part.type)]
    labels = [
        name for name in fields if name not in scores and (len(fields) == 2 or re.search("label|class", name, re.I))
    ]
    if len(scores) != 1 or not labels or pa.types.is_nested(fields[labels[0]].type):
        return None
    return fields[labels[0]], fields[scores[0]]


def _from_ranking(name: str, lists: pa.Array, labels: pa.Array, scores: pa.Array) -> Parts:
    """Scored labels in any order: one vector a row if every class is there, else the top label and its score."""
    rows = np.repeat(np.arange(len(lists)), pc.list_value_length(lists).fill_null(0).to_numpy())
    codes, classes = pd.factorize(labels.cast(pa.string()).fill_null("").to_pandas())
    if not (np.diff(codes)[np.diff(rows) == 0] > 0).all():  # an order that every row keeps is the model's own
        codes, classes = np.argsort(np.argsort(classes))[codes], classes.sort_values()
    values = scores.cast(pa.float64()).to_numpy(zero_copy_only=False)
    if len(classes) > 1 and _width(lists) == len(classes):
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
