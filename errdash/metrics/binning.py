"""Bins of a score. Scores are compared in single precision, so that float noise never moves a tie across an edge."""

from dataclasses import dataclass

import numpy as np

from errdash.metrics.arrays import Array, blocks, running_total

LARGEST = float(np.finfo(np.float32).max)


def coarse(scores: Array) -> Array:
    """In single precision, finite, and with no negative zero."""
    return np.clip(scores, -LARGEST, LARGEST).astype(np.float32) + np.float32(0)


def edges_at(scores: Array, mass: Array | None, shares: Array) -> Array:
    """Edges that leave about these shares of the rows below them. Each lies halfway between two scores."""
    if mass is None:
        ordered = np.sort(coarse(scores))
        values = ordered[(shares * len(ordered)).astype(int)]
    else:
        order = np.argsort(scores)
        ordered, totals = coarse(scores[order]), np.cumsum(mass[order])
        values = ordered[np.searchsorted(totals, shares * totals[-1])]
    # A tie gets a bin of its own.
    starts, stops = (np.searchsorted(ordered, values, side) for side in ("left", "right"))
    places = np.unique(np.r_[starts, stops[stops - starts > 1]])
    places = places[(places > 0) & (places < len(ordered))]
    below, above = ordered[places - 1], ordered[places]
    halfway = coarse(below / 2 + above / 2)
    return np.where(halfway > below, halfway, above)


def bin_of(scores: Array, edges: Array) -> Array:
    """A score that equals an edge lies above it."""
    return np.searchsorted(edges, coarse(scores), "right")


def _keys(kinds: Array, scores: Array) -> Array:
    """Integers in the order of the kinds, and within a kind of the scores."""
    bits = coarse(scores).view(np.int32)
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
            keys[block] = _keys(kinds[block], scores[block])
        running = None if counts is None else running_total(counts[np.argsort(keys)])
        keys.sort()
        return cls(keys, running)

    def counts(self, kinds: Array, edges: Array) -> Array:
        """The rows of each of these kinds in each bin, which is a further, last axis."""
        first = kinds.astype(np.int64)[..., None] << 32
        inner = _keys(np.zeros(len(edges), int), edges)
        places = np.searchsorted(self.keys, first + np.r_[-(1 << 31), inner, 1 << 31])
        return np.diff(places if self.running is None else self.running[places])
