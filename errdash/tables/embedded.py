"""Pictures and sounds that a table holds itself. They are kept beside its columns, where they can take no role."""

import base64
import math
import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from errdash.data.media import MOST_FILE_BYTES, MOST_PIXELS, Kind, find_levels, identify_content, scale_to_bytes
from errdash.metrics.arrays import Array

_DATA_URI = re.compile(r"data:(image|audio)/[^,]{1,100};base64,")
_PICTURE_NAME = re.compile(r"(?i)im(a?ge?)s?(?![a-z])|picture|pixel|photo")
_INPUT_NAME = re.compile(r"(?i)(^|[^a-z])(xs?|inputs?|data|media)([^a-z]|$)")
_OUTPUT_NAME = re.compile(r"(?i)prob|logit|score|pred|softmax|output|label|target|embed|feat")
_CHANNELS = (1, 3, 4)
_SHORTEST_SIDE = 5
_CELLS_TRIED = 20
_VALUES_SAMPLED = 2_000_000


class Embedded(ABC):
    """One picture or sound a row."""

    kind: Kind
    nbytes: int

    @abstractmethod
    def read(self, row: int) -> bytes | Array | None: ...


class Files(Embedded):
    """Each cell holds a file's bytes, or a data URI."""

    def __init__(self, kind: Kind, cells: pa.ChunkedArray) -> None:
        self.kind, self.nbytes, self.cells = kind, cells.nbytes, cells

    def read(self, row: int) -> bytes | None:
        content = self.cells[row].as_py()
        if isinstance(content, str):
            content = _decode_data_uri(content)
        return content if content and len(content) <= MOST_FILE_BYTES else None


class Pixels(Embedded):
    """Arrays of any type, with the channels first, last or absent. All share one black and one white."""

    kind = "picture"

    def __init__(self, pictures: Sequence[Array | None] | Array) -> None:
        present = [picture for picture in pictures if picture is not None]
        step = math.ceil(len(present) * present[0].size / _VALUES_SAMPLED)
        self._levels = find_levels(np.concatenate([picture.ravel() for picture in present[::step]]))
        self.nbytes, self.pictures = sum(picture.nbytes for picture in present), pictures

    def read(self, row: int) -> Array | None:
        values = self.pictures[row]
        if values is None or not is_picture_shape(values.shape):
            return None
        if values.ndim == 1:
            values = values.reshape(math.isqrt(len(values)), -1)
        elif values.ndim == 3 and values.shape[-1] not in _CHANNELS:
            values = np.moveaxis(values, 0, -1)
        return scale_to_bytes(values.squeeze(), self._levels)


def _decode_data_uri(text: str) -> bytes | None:
    head = _DATA_URI.match(text)
    try:
        return base64.b64decode(text[head.end() :]) if head else None
    except ValueError:
        return None


def find_files(column: pa.ChunkedArray) -> Files | None:
    """Return a column of bytes as files, if most of its first cells are pictures or sounds."""
    first_rows = np.flatnonzero(column.is_valid().to_numpy())[:_CELLS_TRIED]
    kinds = [kind for row in first_rows if (kind := identify_content(column[row].as_py()))]
    return Files(kinds[0], column) if len(kinds) > len(first_rows) / 2 else None


def identify_data_uris(sample: list[str]) -> Kind | None:
    """Return what these cells hold, if most are data URIs."""
    types = [head[1] for cell in sample if (head := _DATA_URI.match(cell))]
    if len(types) <= len(sample) / 2:
        return None
    return "picture" if types[0] == "image" else "sound"


def is_picture_shape(shape: tuple[int, ...]) -> bool:
    """Return whether one row's array can be drawn. A flat one must make a square."""
    if len(shape) == 1 and math.isqrt(shape[0]) ** 2 == shape[0]:
        shape = (math.isqrt(shape[0]),) * 2
    elif len(shape) == 3 and shape[-1] in _CHANNELS:
        shape = shape[:-1]
    elif len(shape) == 3 and shape[0] in _CHANNELS:
        shape = shape[1:]
    return len(shape) == 2 and min(shape) >= _SHORTEST_SIDE and math.prod(shape) <= MOST_PIXELS


def holds_pixels(name: str, row: Array) -> bool:
    """Judge a column by its name and one row. Without channels, an ensemble's scores have a picture's shape too."""
    if row.dtype.kind not in "biuf" or not is_picture_shape(row.shape) or _OUTPUT_NAME.search(name):
        return False
    if row.ndim == 1:  # an image's embedding may make a square too
        return bool(_PICTURE_NAME.search(name)) and not (row < 0).any()
    if row.ndim == 3 or _PICTURE_NAME.search(name):
        return True
    is_squarish = max(row.shape) <= 2 * min(row.shape)
    return row.dtype == np.uint8 or (is_squarish and bool(_INPUT_NAME.search(name)))


def find_pixels(name: str, cells: Sequence[Any]) -> Pixels | None:
    """Return a DataFrame's column of arrays or of Pillow's images as pictures, if that is what they are."""
    first = next((cell for cell in cells if cell is not None), None)
    if isinstance(first, np.ndarray):
        if not holds_pixels(name, first):
            return None
        return Pixels([cell.copy() if isinstance(cell, np.ndarray) else None for cell in cells])
    if not type(first).__module__.startswith("PIL."):
        return None
    return Pixels([np.asarray(cell.convert("RGB")) if hasattr(cell, "convert") else None for cell in cells])
