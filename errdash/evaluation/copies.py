"""Rows with the very same texts, pictures and sounds, but different labels. Files are compared as bytes, undecoded."""

import hashlib
from dataclasses import dataclass

import numpy as np
import pandas as pd

from errdash.data.cache import cached
from errdash.data.dataset import Dataset
from errdash.data.media import Media
from errdash.data.text_type import TEXT
from errdash.metrics.arrays import Array
from errdash.study.row_keys import get_origin, locate_in_file

MOST_TEXTS = 1_000_000
MOST_FILES = 20_000
MOST_BYTES = 256 << 20  # of one column's files


@dataclass(frozen=True, eq=False)
class Copies:
    positions: Array
    numbers: Array  # for each, the number in the file of its first copy
    sets: int
    searched: int  # the file's first so many rows
    is_partial: bool


@cached
def find_copies(rows: Dataset) -> Copies:
    """Return none for grades, which may differ between two answers to one question."""
    if rows.is_graded or not (rows.texts or rows.media):
        return Copies(np.empty(0, np.intp), np.empty(0, np.intp), 0, 0, is_partial=False)
    contents, in_file = _code_contents(get_origin(rows).rows), locate_in_file(rows)
    searched = np.flatnonzero(in_file < len(contents))
    table = pd.DataFrame({"content": contents[in_file[searched]], "label": rows.truth[searched]}, index=searched)
    table["number"] = rows.numbers()[searched]
    table = table[(table.content >= 0) & table.content.duplicated(keep=False)]
    table = table[table.groupby("content").label.transform("nunique") > 1]
    numbers = table.groupby("content").number.transform("min").to_numpy()
    return Copies(table.index.to_numpy(), numbers, table.content.nunique(), len(contents), len(searched) < len(rows))


@cached
def _code_contents(file: Dataset) -> Array:
    """Return a code that identical rows share, for the file's first rows. -1 where there is nothing to compare."""
    limit = MOST_FILES if file.media else MOST_TEXTS
    files = [_code_files(media, file.table[name].head(limit)) for name, media in file.media.items()]
    limit = min([limit, *map(len, files)])
    texts = [_code_texts(file.table[name].head(limit)) for name in file.texts]
    columns = [codes[:limit] for codes in (*files, *texts)]
    contents = columns[0]
    for codes in columns[1:]:
        contents = pd.factorize(contents * (limit + 1) + codes + 1)[0]
    # A picture that is missing might differ, while a text that is missing is just empty.
    is_unknown = np.any(np.array(columns[: len(files)]) < 0, axis=0) if files else np.all(np.array(texts) < 0, axis=0)
    return np.where(is_unknown, -1, contents)


def _code_texts(texts: pd.Series) -> Array:
    return pd.factorize(texts.astype(TEXT).replace("", None))[0]


def _code_files(media: Media, cells: pd.Series) -> Array:
    """It stops at `MOST_BYTES`."""
    digests: list[bytes | None] = []
    bytes_read = 0
    for cell in cells:
        content = media.read(cell)
        if isinstance(content, np.ndarray):
            content = str(content.shape).encode() + content.tobytes()
        digests.append(hashlib.sha256(content).digest() if content else None)
        bytes_read += len(content or b"")
        if bytes_read > MOST_BYTES:
            break
    return pd.factorize(np.array(digests, object))[0]
