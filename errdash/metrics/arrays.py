"""Array helpers that the metrics share, and the binning of scores.

Scores are binned in single precision, so that float noise never moves a tie across an edge.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

# Long arrays are worked through in blocks. Fresh memory for a whole-array temporary costs more than the arithmetic.
BLOCK_CELLS = 1 << 16
PROBABILITY_SLACK = 1e-3  # how far outside [0, 1] rounding may push a value that still counts as a probability
LARGEST_FLOAT32 = float(np.finfo(np.float32).max)


def ratio(top: Any, bottom: Any, otherwise: float = np.nan) -> Array:
    """top / bottom, and `otherwise` where bottom is zero."""
    out = np.full(np.broadcast(top, bottom).shape, otherwise)
    return np.divide(top, bottom, out=out, where=np.not_equal(bottom, 0))


def dot(first: Array, second: Array) -> float:
    """Not through BLAS, whose threads cost far more than they save when other work shares the processor."""
    return float(np.einsum("i,i", first, second))


def find_sort_order(values: Array) -> Array:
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


def find_distinct_starts(ordered: Array) -> Array:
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


def split_by_code(codes: Array, size: int) -> list[Array]:
    """Return the positions of each code's rows."""
    return np.split(np.argsort(codes, kind="stable"), np.cumsum(count_codes(codes, None, size))[:-1])


def to_python_number(number: Any) -> Any:
    """Python's int or float for numpy's."""
    return number.item() if isinstance(number, np.generic | np.ndarray) else number


def blocks(rows: int, width: int = 1) -> Iterator[slice]:
    step = max(1, BLOCK_CELLS // width)
    return (slice(start, min(start + step, rows)) for start in range(0, rows, step))


def clip_to_unit_interval(values: Array) -> Array:
    """Values clipped to [0, 1], without a copy where none lies outside."""
    return values if values.min() >= 0 and values.max() <= 1 else values.clip(0, 1)


def remove_float_noise(result: Any, *operands: Any, decimals: int = 12) -> Array:
    """Remove float noise from a sum or difference of short decimals, so that 1 - 0.07 ties with 0.93."""
    scale = 10.0**decimals
    short = reduce(np.logical_and, (np.rint(operand * scale) / scale == operand for operand in operands))
    return np.where(short, np.rint(result * 1e12) / 1e12, result) if short.any() else np.asarray(result)


def complement(probability: Any) -> Array:
    """1 - p, exact for short decimals."""
    values = np.asarray(probability, dtype=float)
    if values.size <= BLOCK_CELLS:
        return remove_float_noise(1 - values, values)
    out = np.empty_like(values)
    for block in blocks(len(values)):
        out[block] = remove_float_noise(1 - values[block], values[block])
    return out


def to_single_precision(scores: Array) -> Array:
    """In single precision, finite, and with no negative zero."""
    return np.clip(scores, -LARGEST_FLOAT32, LARGEST_FLOAT32).astype(np.float32) + np.float32(0)


def find_bin_edges(scores: Array, mass: Array | None, shares: Array) -> Array:
    """Edges that leave about these shares of the rows below them. Each lies halfway between two scores."""
    if mass is None:
        ordered = np.sort(to_single_precision(scores))
        values = ordered[(shares * len(ordered)).astype(int)]
    else:
        order = np.argsort(scores)
        ordered, totals = to_single_precision(scores[order]), np.cumsum(mass[order])
        values = ordered[np.searchsorted(totals, shares * totals[-1])]
    # A tie gets a bin of its own.
    starts, stops = (np.searchsorted(ordered, values, side) for side in ("left", "right"))
    places = np.unique(np.r_[starts, stops[stops - starts > 1]])
    places = places[(places > 0) & (places < len(ordered))]
    below, above = ordered[places - 1], ordered[places]
    halfway = to_single_precision(below / 2 + above / 2)
    return np.where(halfway > below, halfway, above)


def assign_bins(scores: Array, edges: Array) -> Array:
    """A score that equals an edge lies above it."""
    return np.searchsorted(edges, to_single_precision(scores), "right")


def _make_sort_keys(kinds: Array, scores: Array) -> Array:
    """Integers in the order of the kinds, and within a kind of the scores."""
    bits = to_single_precision(scores).view(np.int32)
    bits ^= (bits >> 31) & np.iinfo(np.int32).max
    return (kinds.astype(np.int64) << 32) + bits


@dataclass(frozen=True, eq=False)
class SortedRows:
    """Rows by kind and score. One sort, far faster than a search for each row, serves any kinds and edges."""

    keys: Array
    running: Array | None  # of a table of counts: the rows before each key

    @classmethod
    def of(cls, kinds: Array, scores: Array, counts: Array | None = None) -> "SortedRows":
        keys = np.empty(len(kinds), np.int64)
        for block in blocks(len(keys)):
            keys[block] = _make_sort_keys(kinds[block], scores[block])
        running = None if counts is None else running_total(counts[np.argsort(keys)])
        keys.sort()
        return cls(keys, running)

    def counts(self, kinds: Array, edges: Array) -> Array:
        """The rows of each of these kinds in each bin, which is a further, last axis."""
        first = kinds.astype(np.int64)[..., None] << 32
        inner = _make_sort_keys(np.zeros(len(edges), int), edges)
        places = np.searchsorted(self.keys, first + np.r_[-(1 << 31), inner, 1 << 31])
        return np.diff(places if self.running is None else self.running[places])
