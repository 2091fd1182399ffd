"""Gradient-boosted trees on binned features, for the chance that a row is wrong.

scikit-learn keeps the trees of its histogram booster private, and a saved rule needs them as plain numbers.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import logit

from errdash.metrics.arrays import Array, dot
from errdash.policy.predictor import Feature
from errdash.policy.trees import LARGEST, Split, Tree, Trees

MOST_ROUNDS = 300
PATIENCE = 10  # rounds without a lower validation loss
VALIDATION_STEP = 5  # every fifth row validates
LARGE_ROWS = 50_000  # from here on, trees are deeper and learn faster
ROWS_A_TREE = 40_000  # at most; beyond that, each tree takes a sample
L2_PENALTY = 5.0
LEAST_LEAF_ROWS = 20  # rows are counted by their hessians, in units of the mean
LEAST_CATEGORY_ROWS = 7  # in a node, a category with fewer counts as missing
# Gains are in twice the log-likelihood. A split must beat what it would gain by chance, which grows with its freedom.
CHANCE_GAIN_OF_A_SCORE = 0.3
CHANCE_GAIN_OF_A_COLUMN = 1.3
CHANCE_GAIN_OF_A_CATEGORY = 0.8
TOLERANCE = 3e-4  # the share by which the validation loss must fall to count as lower
FARTHEST = 12.0  # log-odds from which single precision still learns
MISSING = -1  # the last bin of every feature


@dataclass(frozen=True, eq=False)
class Booster:
    trees: Trees  # which test a number by its bin
    edges: list[Array]  # by feature, the top of each bin; empty for categories


@dataclass(frozen=True, eq=False)
class _Layout:
    """What the search for splits knows of the features."""

    width: int  # bins of the widest feature, with the one for missing values
    is_score: Array
    codes: dict[int, int]  # by categorical feature, its number of codes


def fit(
    features: Sequence[Feature],
    values: Sequence[Array],
    is_wrong: Array,
    weights: Array | None,
    offset: Array | None = None,
    groups: Array | None = None,
) -> Booster:
    """Boost until the log loss on a fifth of the rows stops falling. More doubt never makes an error less likely.

    The trees add to `offset`, each row's log-odds so far, or without it to the base rate.
    """
    generator, is_large = np.random.default_rng(0), len(is_wrong) >= LARGE_ROWS
    depth, learning_rate, most_bins = (5, 0.17, 128) if is_large else (3, 0.1, 64)
    edges, binned, layout = _bin_features(features, values, most_bins)
    bins = np.stack([np.nan_to_num(column, nan=MISSING).astype(np.int16) % layout.width for column in binned])
    weights = np.ones(len(is_wrong)) if weights is None else weights / weights.mean()
    validation = _draw_validation(is_wrong, groups, generator)
    training_weights = weights.astype(np.float32)
    training_weights[validation] = 0
    signs = np.where(is_wrong[validation], -1, 1)

    baseline = float(logit(np.average(is_wrong, weights=training_weights))) if offset is None else 0.0
    log_odds = np.full(len(is_wrong), baseline if offset is None else offset.clip(-FARTHEST, FARTHEST), np.float32)
    trees: list[Tree] = []
    lowest_loss, best_round = np.inf, 0
    while len(trees) < min(MOST_ROUNDS, best_round + PATIENCE):
        chances = 0.5 + 0.5 * np.tanh(log_odds / 2)  # expit, but faster
        gradients, hessians = (chances - is_wrong) * training_weights, chances * (1 - chances) * training_weights
        rows, scale = _sample_rows(gradients, hessians, generator)
        mean_hessian = float(hessians.sum()) / (len(is_wrong) - len(validation))
        terms = np.stack([gradients[rows], hessians[rows]]) * scale
        tree = _grow_tree(bins.take(rows, axis=1), terms, layout, depth, mean_hessian)
        trees.append(tuple(node if isinstance(node, Split) else node * learning_rate for node in tree))
        log_odds += Trees(0.0, (trees[-1],)).compute_log_odds(binned)
        loss = dot(np.log1p(np.exp(signs * log_odds[validation])), weights[validation])
        if loss < lowest_loss * (1 - TOLERANCE):
            lowest_loss, best_round = loss, len(trees)
    return Booster(Trees(baseline, tuple(trees)), edges)


def _draw_validation(is_wrong: Array, groups: Array | None, generator: np.random.Generator) -> Array:
    """Return the positions of a fifth of the wrong and of the right rows, or else of the groups."""
    if groups is not None and len(distinct := pd.unique(groups)) >= VALIDATION_STEP:
        return np.flatnonzero(np.isin(groups, generator.permutation(distinct)[::VALIDATION_STEP]))
    return np.sort(np.lexsort((generator.random(len(is_wrong)), is_wrong))[::VALIDATION_STEP])


def exported(booster: Booster, features: Sequence[Feature]) -> Trees:
    """Return the trees with thresholds in the features' own units."""

    def convert(node: Split | float) -> Split | float:
        if not isinstance(node, Split) or features[node.feature].codes:
            return node
        assert isinstance(node.test, int)
        return node._replace(test=float(booster.edges[node.feature][node.test]))

    return Trees(booster.trees.baseline, tuple(tuple(map(convert, tree)) for tree in booster.trees.trees))


def _bin_features(
    features: Sequence[Feature], values: Sequence[Array], most_bins: int
) -> tuple[list[Array], list[Array], _Layout]:
    """Return each feature's edges, and its rows' bins in the form that `Trees` reads."""
    all_edges, binned, codes = [], [], {}
    for index, (feature, column) in enumerate(zip(features, values, strict=True)):
        if feature.codes:
            codes[index] = feature.codes
            all_edges.append(np.zeros(0))
            binned.append(column.astype(np.intp))
        else:
            edges = _find_edges(column, most_bins)
            all_edges.append(edges)
            binned.append(np.where(np.isnan(column), np.nan, edges.searchsorted(column)).astype(np.float32))
    width = max([*map(len, all_edges), *codes.values()]) + 1
    return all_edges, binned, _Layout(width, np.array([feature.is_score for feature in features]), codes)


def _find_edges(column: Array, most_bins: int) -> Array:
    """Return the tops of bins with about equal rows. Each but the last lies halfway between two values."""
    ordered = np.sort(column[~np.isnan(column)]).astype(float)
    distinct = np.unique(ordered)
    below = np.arange(len(distinct) - 1)
    if len(distinct) > most_bins:
        quantiles = ordered[np.arange(1, most_bins) * len(ordered) // most_bins]
        below = np.intersect1d(below, distinct.searchsorted(quantiles) - 1)
    return np.append(distinct[below] / 2 + distinct[below + 1] / 2, LARGEST)


def _sample_rows(gradients: Array, hessians: Array, generator: np.random.Generator) -> tuple[Array, Array]:
    """Return the rows for one tree, drawn by how much they can teach, and the factors that undo the draw."""
    sizes = np.abs(gradients) + hessians
    if len(sizes) <= ROWS_A_TREE:
        rows = np.flatnonzero(sizes > 0)
        return rows, np.ones(len(rows))
    chances = sizes * (ROWS_A_TREE / sizes.sum())
    rows = np.flatnonzero(generator.random(len(sizes), np.float32) < chances)
    return rows, 1 / np.minimum(chances[rows], 1, dtype=float)


def _grow_tree(bins: Array, terms: Array, layout: _Layout, depth: int, mean_hessian: float) -> Tree:
    """Grow a level at a time. Slot s has the children 2s and 2s + 1; one that is not split passes on to 2s.

    `bins` has the shape (features, rows), and `terms` holds the rows' gradients and their hessians.
    """
    gradients, hessians = terms
    nodes: list[Split | float] = [float(-gradients.sum() / (hessians.sum() + L2_PENALTY))]
    node_of_slot, bounds = {0: 0}, np.array([[-np.inf, np.inf]])
    slot_of_row, rows = np.zeros(len(gradients), np.intp), np.arange(len(gradients))
    for _ in range(depth):
        slots, offsets = len(bounds), slot_of_row * layout.width
        sums = np.empty((2, slots, len(bins), layout.width))
        for feature, column in enumerate(bins):
            cells = offsets + column
            sums[0, :, feature] = np.bincount(cells, gradients, slots * layout.width).reshape(slots, -1)
            sums[1, :, feature] = np.bincount(cells, hessians, slots * layout.width).reshape(slots, -1)

        goes_right, feature_of_slot = np.zeros((slots, layout.width), bool), np.zeros(slots, np.intp)
        choices = _choose_splits(sums, bounds, layout, mean_hessian)
        parents, bounds = node_of_slot, bounds.repeat(2, axis=0)
        node_of_slot = {2 * slot: node for slot, node in parents.items()}
        for slot, (feature, is_left, steps) in choices.items():
            left, right = len(nodes), len(nodes) + 1
            test = _describe_test(is_left, layout.codes.get(feature))
            nodes[parents[slot]] = Split(feature, test, bool(is_left[MISSING]), left, right)
            nodes += steps
            node_of_slot[2 * slot], node_of_slot[2 * slot + 1] = left, right
            goes_right[slot], feature_of_slot[slot] = ~is_left, feature
            if layout.is_score[feature]:  # no leaf on the left may come to lie above one on the right
                bounds[2 * slot, 1] = bounds[2 * slot + 1, 0] = sum(steps) / 2
        tested_bins = bins.take((feature_of_slot * len(rows)).take(slot_of_row) + rows)
        slot_of_row = 2 * slot_of_row + goes_right.take(offsets + tested_bins)
    return tuple(nodes)


def _choose_splits(
    sums: Array, bounds: Array, layout: _Layout, mean_hessian: float
) -> dict[int, tuple[int, Array, list[float]]]:
    """Return, for each slot worth splitting, the feature, which bins go left, and the two leaves' steps.

    `sums` holds the gradients and the hessians, each of shape (slots, features, bins). `bounds` limit a slot's steps.
    """
    missing, present, totals = sums[..., MISSING:], sums[..., :MISSING], sums[:, :, :1].sum(axis=-1, keepdims=True)
    orders = {feature: _order_categories(sums[:, :, feature], mean_hessian) for feature in layout.codes}
    # Each feature is tried with its missing values on the right, and those that have any with them on the left too.
    features, incomplete = np.arange(sums.shape[2]), np.flatnonzero(missing[1].any(axis=(0, 2)))
    tried = np.append(features, incomplete)
    left = present.cumsum(axis=-1).take(tried, axis=2)
    left[:, :, len(features) :] += missing[:, :, incomplete]
    right = totals - left
    (left_steps, left_gains), (right_steps, right_gains) = _fit_leaves(left, bounds), _fit_leaves(right, bounds)
    is_allowed = np.minimum(left[1], right[1]) >= LEAST_LEAF_ROWS * mean_hessian
    is_allowed &= (left_steps <= right_steps) | ~layout.is_score[tried, None]
    gains = (left_gains + right_gains - _fit_leaves(totals, bounds)[1]) * is_allowed
    gains -= np.where(layout.is_score[tried, None], CHANCE_GAIN_OF_A_SCORE, CHANCE_GAIN_OF_A_COLUMN)
    for feature in layout.codes:
        chance_gains = CHANCE_GAIN_OF_A_CATEGORY * (present[1, :, feature] / (present[1, :, feature] + 1)).sum(axis=-1)
        gains[:, tried == feature] -= chance_gains[:, None, None]

    choices = {}
    for slot, best in enumerate(gains.reshape(len(bounds), -1).argmax(axis=1).tolist()):
        trial, last_bin = divmod(best, layout.width - 1)
        place, feature = (slot, trial, last_bin), int(tried[trial])
        if gains[place] > 0:
            is_left = np.zeros(layout.width, bool)
            is_left[: last_bin + 1] = True
            has_missing = missing[1, slot, feature, 0] > 0  # if not, any that come later join the larger side
            is_left[MISSING] = trial >= len(features) if has_missing else left[1][place] > right[1][place]
            is_left = is_left[orders[feature][slot]] if feature in orders else is_left
            choices[slot] = feature, is_left, [float(left_steps[place]), float(right_steps[place])]
    return choices


def _order_categories(sums: Array, mean_hessian: float) -> Array:
    """Sort one feature's sums in place, so that the best set of categories is a prefix (Fisher 1958).

    Returns the bin in which each category now lies, by slot. Rare ones lie with the missing values.
    """
    is_rare = sums[1] < LEAST_CATEGORY_ROWS * mean_hessian
    is_rare[:, MISSING] = True
    pooled = (sums * is_rare).sum(axis=-1)
    order = np.argsort(np.where(is_rare, np.inf, sums[0] / (sums[1] + L2_PENALTY)), kind="stable")
    sums[:] = (sums * ~is_rare)[:, np.arange(len(order))[:, None], order]
    sums[..., MISSING] = pooled
    return np.where(is_rare, MISSING, order.argsort())


def _fit_leaves(sums: Array, bounds: Array) -> tuple[Array, Array]:
    """Return Newton's step within the bounds for each candidate leaf, and twice the loss that it saves."""
    descent, curvature = -sums[0], sums[1] + L2_PENALTY
    steps = np.minimum(np.maximum(descent / curvature, bounds[:, :1, None]), bounds[:, 1:, None])
    return steps, steps * (2 * descent - curvature * steps)


def _describe_test(is_left: Array, codes: int | None) -> float | tuple[int, ...]:
    """Return the last bin of a number that goes left, or the category codes that do."""
    if codes is None:
        return int(np.count_nonzero(is_left[:MISSING])) - 1
    return tuple(np.flatnonzero(is_left[:codes]).tolist())
