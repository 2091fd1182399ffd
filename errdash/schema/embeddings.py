"""Which columns hold an embedding: one column of vectors, or many numbered columns.

It is found before any other role, and taken out of the sheet, so that its numbers pass for no score or side column.
"""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

import numpy as np

from errdash.metrics.arrays import Array
from errdash.schema.assignment import match_column
from errdash.schema.columns import Columns, Values
from errdash.schema.labels import Labels, parse_index
from errdash.schema.measures import compute_kappa, in_unit_range, is_distribution, is_whole, sample_rows, sums_to
from errdash.schema.names import parse_name, split_words
from errdash.tables import limits
from errdash.tables.upload import Sheet

_SAMPLE = 300
_MOST_TRIED = 50  # columns, as the labels that the numbers may be scores for
_LEAST_KAPPA = 0.3
_NUMBERED = re.compile(r"(.*?)[\s_.:\[-]*(\d+)\]?")
_SURE_NAME = re.compile(r"\b(embs?|\w*embed\w*|latents?|hidden|reprs?|representations?|penultimate|activations?)\b")
_LIKELY_NAME = re.compile(r"\b(vecs?|vectors?|dims?|encodings?|encoded|pooled|pooler|cls)\b|^[ehz]$")
_FEATURE_NAME = re.compile(r"\b(feat\w*|vars?|variable|attr\w*|col|column|input)s?\b|^[fvx]$")
_PIXEL_NAME = re.compile(r"\b(pix\w*|px|images?|img)\b")
# The less a name says, the more numbers it takes. Tables of ordinary features seldom have a hundred numbered ones.
_FEWEST_IF_LIKELY, _FEWEST_IF_UNNAMED, _FEWEST_IF_FEATURES = 8, 32, 128
_UNLIKE_SCALES = 20  # how many times as wide as a typical dimension the widest may spread
_VECTOR_TEXT = re.compile(r"(\w+\()?\[+\s*-?\d*\.\d")


@dataclass(frozen=True)
class VectorColumns:
    name: str  # the column, or the prefix of numbered ones
    columns: tuple[str, ...]


def find_embeddings(sheet: Sheet, taken: Collection[str]) -> list[VectorColumns]:
    """Return the embeddings among the columns that are not taken, with the surest first."""
    free = [vectors for vectors in list_vector_columns(sheet) if not set(vectors.columns).intersection(taken)]
    embeddings = [vectors for vectors in free if _is_embedding(sheet, vectors)]
    return sorted(embeddings, key=lambda vectors: not is_named_embedding(vectors.name))


def find_named_vectors(sheet: Sheet, wanted: str) -> VectorColumns | None:
    """Return the column of that name, or the numbered columns that `emb`, `emb_`, `emb_*` or `emb_0` stands for."""
    by_name = {vectors.name: vectors for vectors in list_vector_columns(sheet)}
    name = match_column(wanted, list(by_name)) or match_column(wanted.rstrip(" _.:[-*"), list(by_name))
    return by_name[name] if name else next((vectors for vectors in by_name.values() if wanted in vectors.columns), None)


def list_vector_columns(sheet: Sheet) -> Iterator[VectorColumns]:
    """Yield each column of vectors, and each set of columns that are numbered from 0 or 1 without a gap."""
    yield from (VectorColumns(name, (name,)) for name, block in sheet.blocks.items() if block.values.ndim == 2)
    by_prefix: dict[str, dict[int, str]] = {}
    for column in sheet.frame.columns:
        if column not in sheet.unnamed and (match := _NUMBERED.fullmatch(column)):
            by_prefix.setdefault(match[1], {})[int(match[2])] = column
    for prefix, by_number in by_prefix.items():
        first, last = min(by_number), max(by_number)
        if first <= 1 and len(by_number) == last - first + 1 > 1:
            columns = tuple(by_number[number] for number in range(first, last + 1))
            yield VectorColumns(prefix or f"{columns[0]}..{columns[-1]}", columns)


def find_broken_vectors(sheet: Sheet) -> list[str]:
    """Return the columns that would be embeddings, had their vectors not been cut short or of unlike lengths."""
    broken = []
    for name in (name for name, dtype in sheet.frame.dtypes.items() if dtype.kind == "O"):
        first = next(map(str, sheet.frame[name].iloc[:_SAMPLE].dropna()), "")
        if _VECTOR_TEXT.match(first) and not parse_name(name).is_output:
            is_named = is_named_embedding(name) or _LIKELY_NAME.search(" ".join(split_words(name)))
            broken += [name] if is_named or "..." in first else []
    return broken


def is_named_embedding(name: str) -> bool:
    return bool(_SURE_NAME.search(" ".join(split_words(name))))


def drop_columns(sheet: Sheet, columns: Collection[str]) -> Sheet:
    if not columns:
        return sheet
    frame = sheet.frame[[name for name in sheet.frame.columns if name not in columns]]
    blocks = {name: block for name, block in sheet.blocks.items() if name not in columns}
    return replace(sheet, frame=frame, blocks=blocks, unnamed=sheet.unnamed.difference(columns))


def _is_embedding(sheet: Sheet, vectors: VectorColumns) -> bool:
    block = sheet.blocks.get(vectors.name)
    width = len(vectors.columns) if block is None else block.values.shape[1]
    words, name = " ".join(split_words(vectors.name)), parse_name(vectors.name)
    is_named = is_named_embedding(vectors.name) and not name.is_score
    if is_named and width >= _FEWEST_IF_LIKELY:  # whole numbers are then quantised, and a word is a fault to report
        return True
    if block is None and any(dtype.kind not in "iuf" for dtype in sheet.frame.dtypes[list(vectors.columns)]):
        return False
    if is_named:  # hidden_1 and hidden_2 may be the sizes of two layers
        return not is_whole(_sample_vectors(sheet, vectors))
    if name.is_role or _PIXEL_NAME.search(words) or (block and block.labels and not sheet.class_list):
        return False
    if width < _count_fewest_numbers(words, is_one_column=bool(block)):
        return False
    sample = _sample_vectors(sheet, vectors)
    if not len(sample) or is_whole(sample) or _are_shares(sample) or _has_unlike_scales(sample):
        return False
    return not _are_logits(sheet, vectors, sample)


def _are_shares(sample: Array) -> bool:
    """Return whether these could be probabilities, of classes or of several labels. Unit vectors only look so."""
    has_unit_length = np.allclose(np.linalg.norm(sample, axis=1), 1, atol=0.02)
    return is_distribution(sample) or (in_unit_range(sample) and not has_unit_length)


def _count_fewest_numbers(words: str, *, is_one_column: bool) -> int:
    if _LIKELY_NAME.search(words):
        return _FEWEST_IF_LIKELY
    return _FEWEST_IF_FEATURES if _FEATURE_NAME.search(words) and not is_one_column else _FEWEST_IF_UNNAMED


def _take_vectors(sheet: Sheet, vectors: VectorColumns, rows: Array) -> Array:
    if block := sheet.blocks.get(vectors.name):
        return block.values[rows].astype(np.float64)
    return np.column_stack([sheet.frame[column].to_numpy()[rows] for column in vectors.columns]).astype(np.float64)


def _sample_vectors(sheet: Sheet, vectors: VectorColumns) -> Array:
    sample = _take_vectors(sheet, vectors, sample_rows(len(sheet), _SAMPLE))
    return sample[np.isfinite(sample).all(axis=1)]


def _has_unlike_scales(sample: Array) -> bool:
    """Measurements come in their own units, such as an age beside an income. An embedding's numbers share one."""
    spreads = sample.std(axis=0)
    return bool(spreads.any() and np.quantile(spreads, 0.9) > _UNLIKE_SCALES * np.quantile(spreads[spreads > 0], 0.25))


def _are_logits(sheet: Sheet, vectors: VectorColumns, sample: Array) -> bool:
    """Return whether numbers without a telling name are the model's logits or log-probabilities."""
    rest = drop_columns(sheet, vectors.columns)
    if not rest.columns or (sample.max() <= 0 and sums_to(1, np.exp(sample))):
        return True
    table = Columns(Values(rest))
    has_output = any(table.name(column).is_output for column in rest.columns)
    columns = [column for column in rest.columns[:_MOST_TRIED] if column not in table.row_keys]
    label_columns = [table.labels(column) for column in columns if table.is_label(column)]
    widths = {len(labels.names) for labels in label_columns}
    widths.update(block.values.shape[-1] for block in rest.blocks.values())  # of one-hot labels
    if not has_output and (not widths or sample.shape[1] in widths):  # without labels, the file is a submission
        return True
    some = sample_rows(table.rows, _SAMPLE)
    top_columns = np.nan_to_num(_take_vectors(sheet, vectors, table.values.sampled[some]), nan=-np.inf).argmax(axis=1)
    return any(_follows_top_columns(labels.take(some), top_columns, labels.sorted_names) for labels in label_columns)


def _follows_top_columns(labels: Labels, top_columns: Array, order: list[str]) -> bool:
    """Return whether the largest number is mostly at the label's place: by its number, or else in this order."""
    places = {name: place for place, name in enumerate(order)}
    codes = labels.spread([parse_index(name) if labels.are_indices else places[name] for name in labels.names], -1, int)
    codes[codes > limits.MAX_CLASSES] = -1
    return max(compute_kappa(codes, top_columns + start) for start in (0, 1)) > _LEAST_KAPPA
