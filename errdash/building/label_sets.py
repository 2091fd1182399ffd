"""Which labels each row has, from 0/1 columns, vectors, or cells that list them."""

import ast
import json
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from errdash.metrics.arrays import Array
from errdash.problems import InputError
from errdash.schema.columns import Values, too_many_classes
from errdash.schema.labels import format_label, get_polarity, normalize_label, sort_labels
from errdash.tables import limits
from errdash.tables.numbers import is_missing
from errdash.wording import quoted

_SEPARATORS = "|;,"
_LONGEST_LIST = 100_000  # characters; Python's parser is not made for more


@dataclass(frozen=True, eq=False)
class Grid:
    """A value for each row and label."""

    values: Array  # (rows, labels); NaN where a cell is empty
    names: tuple[str, ...] | None  # None where only the position tells the label
    is_listed: bool = False  # from lists, so that a label which is not named is absent from every row

    def gaps(self) -> Array:
        return np.asarray(np.isnan(self.values).any(axis=1))


def are_flags(values: Array) -> bool:
    return bool(((values == 0) | (values == 1) | np.isnan(values)).all())


def flag_column(values: Values, column: str) -> Array:
    """1 where the row has the label, 0 where it has not, and NaN where the cell is empty."""
    labels = values.labels(column)
    odd = [name for name in labels.names if get_polarity(name) is None and not is_missing(name)]
    if not odd and {"0", "-1"} <= labels.keys:
        odd = ["-1"]  # beside 0 it means "unsure", which is neither
    if odd:
        raise InputError(
            f"{quoted(column)} holds {quoted(odd[0])}, but a label's column must say only yes or no, as 1 or 0. "
            "Correct or empty those cells, or choose other columns."
        )
    sides = [np.nan if (side := get_polarity(name)) is None else side for name in labels.names]
    return labels.spread(sides, np.nan, np.float32)


def read_sets(values: Values, column: str, known: Sequence[str] = ()) -> Grid:
    """A column of 0/1 vectors or of lists. An empty cell lists no label. `known` labels are never split."""
    block = values.sheet.blocks.get(column)
    if block is None:
        codes, cells = pd.factorize(values.sheet.frame[column])
        return _from_lists(column, codes, _split([format_label(cell) for cell in cells], known))
    if block.values.ndim == 2 and are_flags(block.values):
        return Grid(block.values, block.labels)
    if block.values.ndim > 2 or np.nanmax(block.values % 1) > 0:
        raise InputError(f"{quoted(column)} must hold vectors of 0 and 1, or lists of labels. Choose another column.")
    # Lists of whole numbers that happen to be equally long.
    distinct, codes = np.unique(np.nan_to_num(block.values, nan=-1), axis=0, return_inverse=True)
    return _from_lists(column, codes, [[format_label(item) for item in row if item >= 0] for row in distinct])


def _split(cells: list[str], known: Sequence[str]) -> list[list[str]]:
    whole, text = set(map(normalize_label, known)), "".join(cells)
    separator = next((mark for mark in _SEPARATORS if mark in text), None)

    def items(cell: str) -> list[object]:
        if normalize_label(cell) in whole:
            return [cell]
        if cell[:1] + cell[-1:] not in ("[]", "()", "{}"):
            return [] if not cell or is_missing(cell) or cell == "set()" else [*cell.split(separator)]
        # NumPy prints ['a' 'b'], which Python would read as one text.
        return _literal(cell.replace("' '", "', '")) or [*cell[1:-1].split(separator)]

    return [[name for item in items(cell) if (name := format_label(item))] for cell in cells]


def _literal(cell: str) -> list[object]:
    for parse in (json.loads, ast.literal_eval) if len(cell) <= _LONGEST_LIST else (json.loads,):
        try:
            found = parse(cell)
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
        return [item for item in found if item is not None] if isinstance(found, list | tuple | set) else [found]
    return []


def _from_lists(column: str, codes: Array, lists: list[list[str]]) -> Grid:
    """`codes` gives each row's list, or -1 for none."""
    spelt = {normalize_label(name): name for names in reversed(lists) for name in names}
    if len(spelt) > limits.MAX_CLASSES:
        raise too_many_classes(f"Column {quoted(column)}")
    limits.check_shape(len(codes), len(spelt))
    names = sort_labels(spelt.values())
    places = {normalize_label(name): place for place, name in enumerate(names)}
    flags = np.zeros((len(lists) + 1, len(names)), np.int8)
    for at, listed in enumerate(lists):
        flags[at, [places[normalize_label(name)] for name in listed]] = 1
    return Grid(flags[codes], tuple(names), is_listed=True)
