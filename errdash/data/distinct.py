"""Whether ids are all different. Sorting a number for each is several times faster than a hash table of millions."""

import numpy as np
import pandas as pd
import pyarrow as pa

from errdash.metrics.arrays import Array

_BLOCK = 2**16
_LONGEST = 64  # bytes at the end of a text that make its number
_MASKS = np.array([2 ** (8 * size) - 1 for size in range(9)], np.uint64)
_MIX = np.uint64(0x9E3779B97F4A7C15)


def are_surely_distinct(ids: pd.Series) -> bool:
    """False also where it cannot tell: equal ids get equal numbers, but so may others."""
    if ids.hasnans:
        return False
    if ids.dtype.kind in "iu":
        numbers = np.sort(ids.to_numpy())
    elif isinstance(ids.dtype, pd.StringDtype) and len(ids):
        texts = pa.table({"ids": ids})["ids"].cast(pa.large_string())
        parts = (texts.slice(at, _BLOCK) for at in range(0, len(ids), _BLOCK))
        numbers = np.concatenate([_hashed(part.combine_chunks()) for part in parts])
        numbers.sort()
    else:
        return False
    return bool((numbers[1:] != numbers[:-1]).all())


def _hashed(texts: pa.Array) -> Array:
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
