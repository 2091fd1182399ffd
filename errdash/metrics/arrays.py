"""Small array helpers that the metrics share."""

from collections.abc import Iterator
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

# Long arrays are worked through in blocks. Fresh memory for a whole-array temporary costs more than the arithmetic.
BLOCK_CELLS = 1 << 16
PROBABILITY_SLACK = 1e-3  # how far outside [0, 1] rounding may push a value that still counts as a probability


def ratio(top: Any, bottom: Any, otherwise: float = np.nan) -> Array:
    """top / bottom, and `otherwise` where bottom is zero."""
    out = np.full(np.broadcast(top, bottom).shape, otherwise)
    return np.divide(top, bottom, out=out, where=np.not_equal(bottom, 0))


def dot(first: Array, second: Array) -> float:
    """Not through BLAS, whose threads cost far more than they save when other work shares the processor."""
    return float(np.einsum("i,i", first, second))


def order_of(values: Array) -> Array:
    """Like argsort, by way of the far faster sort: each value's leading bits are sorted together with its position."""
    if len(values) < BLOCK_CELLS:
        return np.argsort(values)
    bits, mask = values.astype(np.float64).view(np.int64), (1 << (len(values) - 1).bit_length()) - 1
    bits ^= (bits >> 63) & np.iinfo(np.int64).max  # now the integers are in the order of the floats
    bits &= ~mask
    bits |= np.arange(len(values))
    bits.sort()
    bits &= mask
    nearly = values[bits]
    return bits if (nearly[:-1] <= nearly[1:]).all() else bits[np.argsort(nearly, kind="stable")]


def running_total(values: Array) -> Array:
    """Cumulative sums, starting from 0."""
    return np.cumulative_sum(values, include_initial=True)


def first_of_each(ordered: Array) -> Array:
    """Where each distinct value of a sorted array first occurs."""
    changes = np.ones(len(ordered), dtype=bool)
    np.not_equal(ordered[1:], ordered[:-1], out=changes[1:])
    return np.flatnonzero(changes)


def count_true(flags: Array, mass: Array | None) -> Any:
    """An int, unless the masses are fractional."""
    return int(np.count_nonzero(flags)) if mass is None else mass[flags].sum().item()


def count_codes(codes: Array, mass: Array | None, size: int) -> Array:
    totals = np.zeros(size, dtype=float if mass is not None and mass.dtype.kind == "f" else np.int64)
    for block in blocks(len(codes)) if size < BLOCK_CELLS else [slice(None)]:
        totals += np.bincount(codes[block], None if mass is None else mass[block], size).astype(totals.dtype)
    return totals


def plain(number: Any) -> Any:
    """Python's int or float for numpy's."""
    return number.item() if isinstance(number, np.generic | np.ndarray) else number


def blocks(rows: int, width: int = 1) -> Iterator[slice]:
    step = max(1, BLOCK_CELLS // width)
    return (slice(start, min(start + step, rows)) for start in range(0, rows, step))


def unit_interval(values: Array) -> Array:
    """Values clipped to [0, 1], without a copy where none lies outside."""
    return values if values.min() >= 0 and values.max() <= 1 else values.clip(0, 1)


def tidy(result: Any, *operands: Any, decimals: int = 12) -> Array:
    """Remove float noise from a sum or difference of short decimals, so that 1 - 0.07 ties with 0.93."""
    scale = 10.0**decimals
    short = reduce(np.logical_and, (np.rint(operand * scale) / scale == operand for operand in operands))
    return np.where(short, np.rint(result * 1e12) / 1e12, result) if short.any() else np.asarray(result)


def complement(probability: Any) -> Array:
    """1 - p, exact for short decimals."""
    values = np.asarray(probability, dtype=float)
    if values.size <= BLOCK_CELLS:
        return tidy(1 - values, values)
    out = np.empty_like(values)
    for block in blocks(len(values)):
        out[block] = tidy(1 - values[block], values[block])
    return out
