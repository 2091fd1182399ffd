"""A sheet's columns as labels and numbers, and what a sample says about each of them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, wraps
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa

from errdash.data.text_type import TEXT
from errdash.metrics.arrays import Array
from errdash.problems import InputError
from errdash.schema.labels import Labels, align_codes, parse_grades, read_labels
from errdash.schema.measures import in_unit_range, is_whole, sample_rows
from errdash.schema.names import Name, parse_name, split_words, suggests
from errdash.schema.sampling_signs import is_named_weight
from errdash.tables import limits
from errdash.tables.numbers import is_missing, is_number, parse_numbers
from errdash.tables.upload import Sheet
from errdash.wording import quoted

T = TypeVar("T")
Tag = tuple[str, ...]  # the words that tell one model's columns from another's

FEW_ROWS = 30  # too few to expect that a model agrees with its truth
MAX_UNNAMED_COLUMNS = 200  # past this, columns that no name points to are features
_MAX_DECIMAL_CODES = 100
_SAMPLE_ROWS = 4000
_SAMPLE_CELLS = 2_000_000


class Values:
    """Reads each column once. Detection looks at a sample; what it settles on is then read in full."""

    def __init__(self, sheet: Sheet) -> None:
        self.sheet = sheet
        width = len(sheet.frame.columns) + sum(block.values[0].size for block in sheet.blocks.values())
        self.sampled = sample_rows(len(sheet), min(_SAMPLE_ROWS, max(200, _SAMPLE_CELLS // width)))
        self.kinds: dict[str, str] = {name: dtype.kind for name, dtype in sheet.frame.dtypes.items()}
        self._labels: dict[str, Labels] = {}
        self._samples: dict[str, Array | None] = {}

    def labels(self, name: str) -> Labels:
        if name not in self._labels:
            if name in self.sheet.blocks:
                raise InputError(f"Column {quoted(name)} holds vectors, not labels. Give it the role of class scores.")
            column = self.sheet.frame[name]
            if column.iloc[: 4 * limits.MAX_CLASSES].nunique() > limits.MAX_CLASSES:
                raise too_many_classes(f"Column {quoted(name)}")
            self._labels[name] = read_labels(column)
        return self._labels[name]

    def sample(self, name: str) -> Array | None:
        """Return the sampled rows as floats, or None for a column of text. A few stray words count as missing here."""
        if name not in self._samples:
            if name in self.sheet.blocks:
                self._samples[name] = self.sheet.blocks[name].values[self.sampled].astype(np.float64)
            elif (column := self.sheet.frame[name]).dtype.kind in "biuf":
                self._samples[name] = column.to_numpy()[self.sampled].astype(np.float64)
            else:
                self._samples[name] = _parse_mostly_numbers(column.iloc[self.sampled])
        return self._samples[name]

    def numbers(self, name: str) -> Array:
        """Return the whole column, with NaN where it is empty. Text is an error that names its row."""
        if name in self.sheet.blocks:
            raise InputError(f"Column {quoted(name)} holds vectors. Give it the role of probabilities or logits.")
        column = self.sheet.frame[name]
        if column.dtype.kind in "biuf":
            return column.to_numpy()
        codes, texts = pd.factorize(column.astype(TEXT))
        parsed = parse_numbers(pa.array(texts), [], decimal_comma=False)
        if parsed is not None:
            return np.append(parsed.to_numpy(zero_copy_only=False), np.nan)[codes]
        for code, text in enumerate(texts):
            if not is_missing(text) and (not is_number(text) or text.count(",") + text.count(".") > 1):
                raise _explain_bad_cell(name, codes, texts, code)
        if all(map(is_missing, texts)):
            return np.full(len(column), np.nan)
        raise InputError(f"Column {quoted(name)} writes its numbers in several ways. Write them all like 0.25.")


def too_many_classes(what: str) -> InputError:
    return InputError(
        f"{what} has more than the limit of {limits.MAX_CLASSES:,} classes. "
        "Check that the truth and prediction columns hold class labels, not ids or free text."
    )


def _explain_bad_cell(column: str, codes: Array, texts: pd.Index, code: int) -> InputError:
    fault = "not a number"
    if texts[code][0] in "[(" and not is_number(texts[code].strip("()")):  # accountants write -0.3 as (0.3)
        fault = "a list unlike those in other rows"
        lengths = texts.str.count(r"[^\s,\[\]()]+").to_numpy()
        code = int(np.argmax((lengths != np.median(lengths)) | texts.str.contains("...", regex=False)))
    if "..." in texts[code]:
        return InputError(
            f"Column {quoted(column)} was cut short in printing, as in {quoted(texts[code])}. "
            "Save the table as CSV or Parquet, or print it in full."
        )
    return InputError(
        f"Column {quoted(column)} holds {quoted(texts[code])} in data row {np.argmax(codes == code) + 1:,}, "
        f"which is {fault}. Correct or empty that cell, or choose another column."
    )


def _parse_mostly_numbers(column: pd.Series) -> Array | None:
    texts = column.astype(TEXT)
    filled = [text for text in texts.iloc[:100].dropna() if not is_missing(text)]
    if column.dtype.kind == "M" or sum(map(is_number, filled)) <= len(filled) * 0.6:
        return None
    plain = texts.str.replace(",", ".").str.replace(r"\s?%$", "e-2", regex=True)
    return pd.to_numeric(plain, errors="coerce").to_numpy(np.float64)


def _cache_by_column(method: Callable[["Columns", str], T]) -> Callable[["Columns", str], T]:
    """Keep the results on the table, so that they are freed with it. Every candidate truth asks for them again."""

    @wraps(method)
    def cached_method(table: "Columns", column: str) -> T:
        if (method, column) not in table.cache:
            table.cache[method, column] = method(table, column)
        return table.cache[method, column]

    return cached_method


@dataclass(frozen=True, eq=False)
class Columns:
    """What detection asks about a column, answered from its name and the sampled rows."""

    values: Values
    from_truth_file: frozenset[str] = frozenset()
    cache: dict[tuple[object, str], Any] = field(default_factory=dict, init=False, repr=False)

    @property
    def sheet(self) -> Sheet:
        return self.values.sheet

    @property
    def rows(self) -> int:
        return len(self.values.sampled)

    @cached_property
    def row_keys(self) -> frozenset[str]:
        """The columns that identify rows: named like an id or an index, or nameless at the start of a file."""
        sheet = self.sheet
        keys = {column for column in sheet.frame if suggests("key", column) and self._distinct_share(column) > 0.9}
        for is_truth_file in (False, True):
            columns = [column for column in sheet.columns if (column in self.from_truth_file) == is_truth_file]
            if len(columns) > 1 and columns[0] in sheet.unnamed and not self.is_block(columns[0]):
                has_header = not sheet.unnamed.issuperset(columns)
                if has_header or (self._distinct_share(columns[0]) == 1 and len(sheet) > 3):
                    keys.add(columns[0])
        return frozenset(column for column in keys if not self.name(column).is_role and not self.is_fractional(column))

    def _distinct_share(self, column: str) -> float:
        return self.sheet.frame[column].iloc[self.values.sampled].nunique() / self.rows

    def name(self, column: str) -> Name:
        return parse_name("" if column in self.sheet.unnamed else self.original_name(column))

    def original_name(self, column: str) -> str:
        return column.removesuffix(" (truth file)") if column in self.from_truth_file else column

    def tag(self, column: str, truth_columns: Sequence[str]) -> Tag:
        """Return the unknown words of a name, but for those of the truth's name, as in P (Churn=Yes)."""
        truth_words = split_words(self.original_name(truth_columns[0])) if truth_columns else ()
        return tuple(word for word in self.name(column).rest if word not in truth_words)

    def numbers(self, *columns: str) -> Array:
        """Return a matrix with one row for each sampled row. An ensemble is given as its mean."""
        samples = [sample for sample in map(self.values.sample, columns) if sample is not None]
        vectors = [sample for sample in samples if sample.ndim > 1]
        matrix = vectors[0] if vectors else np.column_stack(samples)
        return matrix.mean(axis=1) if matrix.ndim == 3 else matrix

    @_cache_by_column
    def labels(self, column: str) -> Labels:
        if self.is_block(column):
            return self.values.labels(column)  # which raises, and says why
        return read_labels(self.sheet.frame[column].iloc[self.values.sampled])

    def is_block(self, column: str) -> bool:
        return column in self.sheet.blocks

    @_cache_by_column
    def is_number(self, column: str) -> bool:
        if self.is_block(column) or self.values.kinds[column] == "b":
            return False
        sample = self.values.sample(column)
        return sample is not None and not np.isnan(sample).all()

    @_cache_by_column
    def is_fractional(self, column: str) -> bool:
        sample = self.values.sample(column)
        return sample is not None and not is_whole(sample)

    @_cache_by_column
    def is_share(self, column: str) -> bool:
        return self.is_number(column) and in_unit_range(self.numbers(column))

    @_cache_by_column
    def is_label(self, column: str) -> bool:
        """Return whether it holds labels. Codes like 401.9 and half-star ratings count; measurements do not."""
        if self.is_block(column) or self.values.kinds[column] == "M":
            return False
        if not self.is_fractional(column):
            return bool(self.labels(column).names)
        distinct = np.unique(self.numbers(column))
        return bool(np.nanmax(distinct) > 1) and len(distinct) <= min(_MAX_DECIMAL_CODES, self.rows / 3)

    @_cache_by_column
    def is_flag(self, column: str) -> bool:
        return self.is_label(column) and self.labels(column).keys <= {"0", "1"}

    @_cache_by_column
    def has_sampling_role(self, column: str) -> bool:
        """Return whether it holds numbers that are named as a weight, a count, a fold or a split."""
        if not (self.is_number(column) or self.is_flag(column)):
            return False
        if is_named_weight(column):
            return True
        if self.name(column).is_role or any(map(str.isdecimal, split_words(column))):  # fold_1 holds a fold's output
            return False
        is_split = self.is_flag(column) and (suggests("split", column) or suggests("training flag", column))
        is_run = not self.is_fractional(column) and suggests("run", column)
        return is_split or is_run or suggests("count", column)

    def is_grade(self, column: str) -> bool:
        return self.is_label(column) and parse_grades(self.labels(column)) is not None

    def are_recodings(self, first: str, second: str) -> bool:
        """Return whether two columns divide the rows into the same classes, whatever they call them."""
        both = (self.labels(first), self.labels(second))
        # Aligned with itself, a column has one code for Cat and cat.
        first_codes, second_codes = (align_codes(labels, labels).astype(np.int64) + 1 for labels in both)
        pairs = first_codes * (second_codes.max() + 1) + second_codes
        return len(np.unique(pairs)) == len(np.unique(first_codes)) == len(np.unique(second_codes))
