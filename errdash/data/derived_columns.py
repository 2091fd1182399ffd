"""Measures of a text or a picture, named like columns: `length of COL`, `size of COL` and `brightness of COL`."""

import struct
from collections.abc import Collection
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from errdash.data.columns import kind_of
from errdash.data.dataset import Dataset
from errdash.data.media import Media, open_picture
from errdash.data.text_type import TEXT
from errdash.metrics.arrays import Array
from errdash.problems import Unavailable
from errdash.wording import quote_list, quoted

PICTURE_MEASURES = ("size", "brightness")
MOST_PICTURES = 100_000  # that one filter decodes
_DRAFT_SIZE = (32, 32)
_JPEG_SPEEDUP = 4  # a JPEG file is decoded at a fraction of its size
_PIXELS_TO_OPEN = 10_000  # opening a file takes about as long as decoding this many


class PictureMeasures(NamedTuple):
    """Both are NaN for a picture that is missing or broken."""

    size: float  # the shorter side, in pixels
    brightness: float  # the mean grey, from 0 for black to 100 for white
    effort: int  # in decoded pixels. Unlike the time taken, it is the same on every run


_UNREADABLE = PictureMeasures(np.nan, np.nan, _PIXELS_TO_OPEN)
# By cell, so that another threshold, filter or model does not decode a picture again.
_MEASURED: WeakKeyDictionary[Media, dict[Any, PictureMeasures]] = WeakKeyDictionary()


def name_measure(measure: str, column: str) -> str:
    return f"{measure} of {column}"


def split_measure(name: str, columns: Collection[str]) -> tuple[str | None, str]:
    """Return the measure and the column that it is of; or None and the name. A file's own column comes first."""
    measure, _, column = name.partition(" of ")
    is_derived = name not in columns and column in columns and measure in ("length", *PICTURE_MEASURES)
    return (measure, column) if is_derived else (None, name)


def list_picture_columns(dataset: Dataset) -> list[str]:
    return [name for name, media in dataset.media.items() if media.kind == "picture"]


def read_table_column(table: pd.DataFrame, name: str) -> pd.Series:
    """Return a column of the table, or the length of one in characters."""
    measure, column = split_measure(name, table.columns)
    if column not in table:
        raise Unavailable(f"This model's file has no column {quoted(name)}. It has {quote_list(table.columns, 30)}.")
    if measure is None:
        return table[name]
    if measure != "length":
        raise Unavailable(f"There is no {quoted(name)} to test here: only a filter on loaded pictures can measure it.")
    if kind_of(table[column]) != "text":
        raise Unavailable(f"There is no {quoted(name)}: {quoted(column)} holds no text. Test the column itself.")
    return table[column].astype(TEXT).str.len().astype(float)


def needs_pictures(dataset: Dataset, name: str) -> bool:
    measure, column = split_measure(name, dataset.table.columns)
    return measure in PICTURE_MEASURES and column in list_picture_columns(dataset)


def read_column(dataset: Dataset, name: str, index: Array | None = None) -> pd.Series:
    """Return a column or a measure of one, for the rows at these positions or for all."""
    measure, column = split_measure(name, dataset.table.columns)
    if not needs_pictures(dataset, name):
        return read_table_column(dataset.table if index is None else dataset.table[[column]].iloc[index], name)
    codes, cells = pd.factorize(read_column(dataset, column, index))
    if len(cells) > MOST_PICTURES:
        raise Unavailable(
            f"The {name} would have to be read from {len(cells):,} pictures, and the limit is {MOST_PICTURES:,}. "
            "Filter by another column too, or add it to the file as a column."
        )
    numbers = [getattr(measure_picture(dataset.media[column], cell), str(measure)) for cell in cells]
    return pd.Series(np.append(numbers, np.nan)[codes])


def measure_picture(media: Media, cell: Any) -> PictureMeasures:
    measured = _MEASURED.setdefault(media, {})
    if cell not in measured:
        measured[cell] = _decode_picture(media, cell)
    return measured[cell]


def _decode_picture(media: Media, cell: Any) -> PictureMeasures:
    picture = open_picture(media, cell)
    if picture is None:
        return _UNREADABLE
    size, pixels = min(picture.size), picture.width * picture.height
    effort = _PIXELS_TO_OPEN + (pixels // _JPEG_SPEEDUP if picture.format == "JPEG" else pixels)
    try:
        picture.draft("L", _DRAFT_SIZE)
        grey = np.asarray(picture.convert("L")).mean() / 255
    except (OSError, ValueError, SyntaxError, EOFError, struct.error):  # Pillow's decoders raise all of these
        return _UNREADABLE._replace(effort=effort)
    return PictureMeasures(size, round(100 * float(grey), 2), effort)
