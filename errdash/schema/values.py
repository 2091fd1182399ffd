"""A sheet's columns as the labels and numbers that roles need."""

import numpy as np
import pandas as pd
import pyarrow as pa

from errdash.metrics.arrays import Array
from errdash.problems import InputError
from errdash.schema.labels import Labels, read_labels
from errdash.schema.measures import sample_rows
from errdash.tables import limits
from errdash.tables.numbers import is_missing, is_number, parse_numbers
from errdash.tables.upload import Sheet
from errdash.wording import quoted

_SAMPLE = 4000
_SAMPLE_CELLS = 2_000_000


class Values:
    """Reads each column once. Detection looks at a sample; what it settles on is then read in full."""

    def __init__(self, sheet: Sheet) -> None:
        self.sheet = sheet
        width = len(sheet.frame.columns) + sum(block.values[0].size for block in sheet.blocks.values())
        self.sampled = sample_rows(len(sheet), min(_SAMPLE, max(200, _SAMPLE_CELLS // width)))
        self.kinds: dict[str, str] = {name: dtype.kind for name, dtype in sheet.frame.dtypes.items()}
        self._labels: dict[str, Labels] = {}
        self._sample_labels: dict[str, Labels] = {}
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

    def sample_labels(self, name: str) -> Labels:
        if name in self.sheet.blocks:
            return self.labels(name)  # which explains why not
        if name not in self._sample_labels:
            self._sample_labels[name] = read_labels(self.sheet.frame[name].iloc[self.sampled])
        return self._sample_labels[name]

    def sample(self, name: str) -> Array | None:
        """The sampled rows as floats, or None for a column of text. A few stray words count as missing here."""
        if name not in self._samples:
            if name in self.sheet.blocks:
                self._samples[name] = self.sheet.blocks[name].values[self.sampled].astype(np.float64)
            elif (column := self.sheet.frame[name]).dtype.kind in "biuf":
                self._samples[name] = column.to_numpy()[self.sampled].astype(np.float64)
            else:
                self._samples[name] = _mostly_numbers(column.iloc[self.sampled])
        return self._samples[name]

    def sample_matrix(self, names: tuple[str, ...] | list[str]) -> Array:
        samples = [sample for name in names if (sample := self.sample(name)) is not None]
        vectors = [sample for sample in samples if sample.ndim > 1]
        return vectors[0] if vectors else np.column_stack(samples)

    def numbers(self, name: str) -> Array:
        """The whole column, with NaN where it is empty. Text is an error that names its row."""
        if name in self.sheet.blocks:
            raise InputError(f"Column {quoted(name)} holds vectors. Give it the role of probabilities or logits.")
        column = self.sheet.frame[name]
        if column.dtype.kind in "biuf":
            return column.to_numpy()
        codes, texts = pd.factorize(column.astype("str"))
        parsed = parse_numbers(pa.array(texts), [], decimal_comma=False)
        if parsed is not None:
            return np.append(parsed.to_numpy(zero_copy_only=False), np.nan)[codes]
        for code, text in enumerate(texts):
            if not is_missing(text) and (not is_number(text) or text.count(",") + text.count(".") > 1):
                shape = "a list unlike those in other rows" if text[0] in "[(" else "not a number"
                if text[0] in "[(":
                    code = _odd_list(texts)
                if "..." in texts[code]:
                    raise InputError(
                        f"Column {quoted(name)} was cut short in printing, as in {quoted(texts[code])}. "
                        "Save the table as CSV or Parquet, or print it in full."
                    )
                raise InputError(
                    f"Column {quoted(name)} holds {quoted(texts[code])} in data row {np.argmax(codes == code) + 1:,}, "
                    f"which is {shape}. Correct or empty that cell, or choose another column."
                )
        if all(map(is_missing, texts)):
            return np.full(len(column), np.nan)
        raise InputError(f"Column {quoted(name)} writes its numbers in several ways. Write them all like 0.25.")


def too_many_classes(what: str) -> InputError:
    return InputError(
        f"{what} has more than the limit of {limits.MAX_CLASSES:,} classes. "
        "Check that the truth and prediction columns hold class labels, not ids or free text."
    )


def _odd_list(texts: pd.Index) -> int:
    lengths = texts.str.count(r"[^\s,\[\]()]+").to_numpy()
    return int(np.argmax((lengths != np.median(lengths)) | texts.str.contains("...", regex=False)))


def _mostly_numbers(column: pd.Series) -> Array | None:
    texts = column.astype("str")
    filled = [text for text in texts.iloc[:100].dropna() if not is_missing(text)]
    if column.dtype.kind == "M" or sum(map(is_number, filled)) <= len(filled) * 0.6:
        return None
    plain = texts.str.replace(",", ".").str.replace(r"\s?%$", "e-2", regex=True)
    return pd.to_numeric(plain, errors="coerce").to_numpy(np.float64)
