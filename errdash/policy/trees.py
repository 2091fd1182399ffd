"""Boosted trees as plain numbers, and their evaluation."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import expit

from errdash.metrics.arrays import Array
from errdash.policy import plain

MOST_TREES = 1000
MOST_NODES = 255  # of one tree, so that a byte can name any of them
LARGEST_STEP = 1e6  # in log-odds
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

    def to_dict(self) -> dict[str, Any]:
        return {"baseline": self.baseline, "trees": [list(map(_write_node, tree)) for tree in self.trees]}

    @classmethod
    def from_dict(cls, data: Any, codes: Sequence[int | None]) -> Self:
        """`codes` has the number of category codes of each feature, or None for a number."""
        baseline, written = plain.fields(data, ("baseline", "trees"), "the predictor's trees")
        trees = []
        for tree in plain.items(written, 0, MOST_TREES, "the predictor's trees"):
            nodes = plain.items(tree, 1, MOST_NODES, "a tree")
            trees.append(tuple(_read_node(node, at, len(nodes), codes) for at, node in enumerate(nodes)))
        return cls(plain.number(baseline, "the trees' baseline", -LARGEST_STEP, LARGEST_STEP), tuple(trees))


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


def _write_node(node: Split | float) -> Any:
    return [list(part) if isinstance(part, tuple) else part for part in node] if isinstance(node, Split) else node


def _read_node(node: Any, at: int, nodes: int, codes: Sequence[int | None]) -> Split | float:
    what = "a tree's node"
    if not isinstance(node, list):
        return plain.number(node, what, -LARGEST_STEP, LARGEST_STEP)
    feature, test, missing_left, *children = plain.items(node, 5, 5, what)
    known = codes[plain.position(feature, 0, len(codes), what)]
    if known is None:
        test = plain.number(test, what)
    else:
        test = tuple(plain.position(code, 0, known, what) for code in plain.items(test, 0, known, what))
    if not isinstance(missing_left, bool):
        raise plain.damaged(what)
    left, right = (plain.position(child, at + 1, nodes, what) for child in children)
    return Split(feature, test, missing_left, left, right)
