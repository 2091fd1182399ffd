"""Whether a column of labels and the scores beside it can come from the same model."""

import numpy as np

from errdash.metrics.arrays import Array
from errdash.roles.detection.search import Search
from errdash.roles.measures import auc, in_unit_range


def output_numbers(search: Search) -> list[str]:
    """The columns that are, or are named like, scores."""
    named = [
        column
        for column in search.free_outputs()
        if search.name(column).is_output and (search.is_block(column) or search.is_fractional(column))
    ]
    return list(search.roles.score_columns) or named


def is_decided_by(search: Search, column: str, scores: list[str]) -> bool:
    """Whether the label follows from the largest score, or from a cut through a single one."""
    if any(search.values.sample(score) is None for score in scores):
        return False
    matrix, codes = search.values.sample_matrix(scores), search.values.sample_labels(column).codes
    matrix = matrix.mean(axis=1) if matrix.ndim == 3 else matrix
    known = (codes >= 0) & ~np.isnan(matrix).any(axis=1)
    matrix, codes = matrix[known], codes[known]
    if matrix.shape[1] == 1:
        separation = auc(matrix[:, 0], codes == 0) if len(np.unique(codes)) == 2 else None
        return separation is not None and abs(separation - 0.5) > 0.495
    best = matrix.argmax(axis=1)
    pairs = len(np.unique(np.column_stack([codes, best]), axis=0))
    return pairs == len(np.unique(codes)) == len(np.unique(best))


def could_be_confidence(search: Search, column: str, score: str) -> bool:
    """Whether a single score can be the probability of this label: never much less than one in the classes."""
    if not search.is_number(score):
        return False
    values, classes = search.values.sample_matrix([score]), len(search.values.sample_labels(column).names)
    return in_unit_range(values) and (classes > 2 or bool(np.nanmin(values) >= 0.5))


def goes_with(search: Search, column: str, scores: list[str]) -> bool:
    return is_decided_by(search, column, scores) or (
        len(scores) == 1 and could_be_confidence(search, column, scores[0])
    )


def ranks_the_truth(search: Search, column: str) -> bool:
    """Whether it lies from 0 to 1, and tells a two-class truth apart as well as a weak model would."""
    truth, values = search.roles.truth, search.values.sample_matrix([column])[:, 0]
    if truth is None or search.is_block(truth) or not in_unit_range(values):
        return False
    separation = auc(values, search.values.sample_labels(truth).codes == 0)
    return separation is not None and abs(separation - 0.5) > 0.1


def kappa(first: Array, second: Array) -> float:
    """Agreement of two columns of labels beyond chance."""
    names, codes = np.unique(np.concatenate([first, second]).astype(str), return_inverse=True)
    shares = [np.bincount(half, minlength=len(names)) / len(half) for half in np.split(codes, 2)]
    by_chance = float(shares[0] @ shares[1])
    return (float(np.mean(first == second)) - by_chance) / max(1 - by_chance, 1e-9)
