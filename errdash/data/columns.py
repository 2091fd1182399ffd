"""A column of the user's, as numbers or as categories; and whether its ids are all different."""

from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa

from errdash.metrics.arrays import Array, count_codes

Kind = Literal["number", "date", "text"]


def kind_of(column: pd.Series) -> Kind:
    if pd.api.types.is_datetime64_any_dtype(column):
        return "date"
    return "number" if pd.api.types.is_numeric_dtype(column) and not pd.api.types.is_bool_dtype(column) else "text"


def as_numbers(column: pd.Series) -> Array:
    """Numbers, or dates as seconds on their own clock, with NaN where missing."""
    if kind_of(column) == "date":
        return (column.dt.tz_localize(None).to_numpy("datetime64[us]") - np.datetime64(0, "us")) / np.timedelta64(
            1, "s"
        )
    return column.to_numpy(dtype=float, na_value=np.nan)


def as_categories(column: pd.Series) -> tuple[Array, list[str]]:
    """Codes, with -1 where missing, and the text of each."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column.cat.codes.to_numpy(), column.cat.categories.astype(str).tolist()
    codes, distinct = pd.factorize(column)
    return codes, distinct.astype(str).tolist()


def encode_commonest(column: pd.Series, most: int, counts: Array | None = None) -> tuple[Array, list[str]]:
    """Codes for the `most` commonest values, and their text. Rarer values share the next code; missing is -1."""
    codes, names = as_categories(column)
    sizes = count_codes(codes.astype(np.int32) + 1, counts, len(names) + 1)[1:]
    kept = np.argsort(-sizes, kind="stable")[: min(most, np.count_nonzero(sizes))]
    recode = np.append(np.full(len(names), len(kept)), -1).astype(np.int16)
    recode[kept] = np.arange(len(kept))
    return recode[codes], [names[code] for code in kept]


def format_date(seconds: float) -> str:
    return str(pd.Timestamp(np.datetime64(round(seconds * 1e6), "us"))).removesuffix(" 00:00:00")


_BLOCK = 2**16
_LONGEST = 64  # bytes at the end of a text that make its number
_MASKS = np.array([2 ** (8 * size) - 1 for size in range(9)], np.uint64)
_MIX = np.uint64(0x9E3779B97F4A7C15)


def are_surely_distinct(ids: pd.Series) -> bool:
    """Sorting a number for each id is several times faster than a hash table of millions.

    The answer is False also where it cannot tell: equal ids get equal numbers, but so may others.
    """
    if ids.hasnans:
        return False
    if ids.dtype.kind in "iu":
        numbers = np.sort(ids.to_numpy())
    elif isinstance(ids.dtype, pd.StringDtype) and len(ids):
        texts = pa.table({"ids": ids})["ids"].cast(pa.large_string())
        parts = (texts.slice(at, _BLOCK) for at in range(0, len(ids), _BLOCK))
        numbers = np.concatenate([_hash_texts(part.combine_chunks()) for part in parts])
        numbers.sort()
    else:
        return False
    return bool((numbers[1:] != numbers[:-1]).all())


def _hash_texts(texts: pa.Array) -> Array:
    _, offsets, data = texts.buffers()
    bounds = np.frombuffer(offsets, np.int64)[texts.offset :][: len(texts) + 1]
    padded = data[bounds[0] : bounds[-1]].to_pybytes() + bytes(_LONGEST + 8)
    words: Array = np.ndarray(len(padded) - 7, "<u8", padded, strides=(1,))  # the eight bytes from each position on
    sizes = np.minimum(np.diff(bounds), _LONGEST)
    starts, hashes = bounds[1:] - bounds[0] - sizes, np.zeros(len(texts), np.uint64)
    for at in range(0, sizes.max(), 8):
        mixed = (hashes ^ (words[starts + at] & _MASKS[np.clip(sizes - at, 0, 8)])) * _MIX
        hashes = np.where(sizes > at, mixed ^ (mixed >> np.uint64(32)), hashes)
    return hashes
