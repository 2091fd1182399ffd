"""Boosted trees as plain numbers, and their evaluation."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from errdash.metrics.arrays import Array

LARGEST = 1e300  # stands in for infinity, in a feature and in a split's test
MOST_NODES = 255  # of one tree, so that a byte can name any of them
BLOCK_ROWS = 32_768  # a feature's block stays in the processor's cache


class Split(NamedTuple):
    feature: int
    test: float | tuple[int, ...]  # a row goes left at or below this number, or with one of these category codes
    missing_left: bool
    left: int  # both come later in the tree, so no walk can loop
    right: int


Tree = tuple[Split | float, ...]  # the root is first; a leaf is its step in log-odds


@dataclass(frozen=True)
class Trees:
    baseline: float
    trees: tuple[Tree, ...]

    def chances(self, features: Sequence[Array]) -> Array:
        return expit(self.compute_log_odds(features))

    def compute_log_odds(self, features: Sequence[Array]) -> Array:
        """A feature holds floats with NaN where missing, or category codes below 255 with -1 where missing."""
        total = np.full(len(features[0]), self.baseline)
        for start in range(0, len(total), BLOCK_ROWS):
            block = slice(start, start + BLOCK_ROWS)
            values = [np.ascontiguousarray(feature[block]) for feature in features]
            for tree in self.trees:
                total[block] += _compute_steps(tree, values)
        return total


def _compute_steps(tree: Tree, features: Sequence[Array]) -> Array:
    """From the leaves up, each node learns the leaf that every row would reach from it. Bytes make that quick."""
    reached: list[Any] = list(np.arange(len(tree), dtype=np.uint8))
    for at, node in reversed(list(enumerate(tree))):
        if isinstance(node, Split):
            left, right = reached[node.left], reached[node.right]
            reached[at] = right ^ (_goes_left(node, features[node.feature]).view(np.uint8) * (left ^ right))
    return np.array([0.0 if isinstance(node, Split) else node for node in tree]).take(reached[0])


def _goes_left(split: Split, values: Array) -> Array:
    if isinstance(split.test, tuple):
        is_left = np.zeros(256, bool)
        is_left[list(split.test)], is_left[-1] = True, split.missing_left
        return is_left.take(values)
    return ~(values > split.test) if split.missing_left else values <= split.test
