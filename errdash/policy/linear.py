"""Ridge logistic regression on top of an offset, which scikit-learn's lacks."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit

from errdash.metrics.arrays import Array
from errdash.policy.predictor import Feature, Term
from errdash.policy.vocabulary import Matrix

MOST_LABELS = 8  # predicted labels that get their own coefficients for the content
FEWEST_LABEL_ROWS = 50
MOST_STEPS = 200
TOLERANCE = 0.03  # on the gradient, in about standard errors of each coefficient
DIGITS = 5  # that are kept of a fitted number, for a smaller file


@dataclass(frozen=True, eq=False)
class Block:
    """The columns behind one `Term`, for the rows that it applies to."""

    feature: int
    label: int | None
    rows: Array | slice
    matrix: Matrix
    is_content: bool


@dataclass(frozen=True, eq=False)
class Fits:
    """Several fits on one design. The last axis of each array runs over them."""

    intercepts: Array
    coefficients: list[Array]  # by block
    log_odds: Array  # of every row, with the offset


def build_blocks(features: Sequence[Feature], values: Sequence[Any]) -> list[Block]:
    """Return a block for each feature. Content gets more, by predicted label: a word can speak for one label alone."""
    labels: dict[int, Array] = {}
    for feature, codes in zip(features, values, strict=True):
        if feature.kind == "prediction":
            commonest = {code: np.flatnonzero(codes == code) for code in range(len(feature.categories))[:MOST_LABELS]}
            labels = {code: rows for code, rows in commonest.items() if len(rows) >= FEWEST_LABEL_ROWS}
    blocks = []
    for index, (feature, column) in enumerate(zip(features, values, strict=True)):
        matrix = feature.encode(column).astype(np.float32)
        blocks.append(Block(index, None, slice(None), matrix, feature.is_content))
        if feature.is_content:
            blocks += [Block(index, code, rows, matrix[rows], True) for code, rows in labels.items()]
    return blocks


def fit(blocks: Sequence[Block], variances: Sequence[float], offset: Array, is_wrong: Array, weights: Array) -> Fits:
    """Fit once for each column of `weights`. A block's coefficients have a normal prior with its variance."""
    from scipy.optimize import minimize  # slow to import

    widths = [block.matrix.shape[1] for block in blocks]
    penalties = np.append(0, np.repeat(1 / np.array(variances), widths))[:, None]
    starts = np.cumsum([1, *widths])[:-1]
    transposed = [block.matrix.T for block in blocks]

    def predict(parameters: Array) -> Array:
        intercepts, *coefficients = np.split(parameters.astype(np.float32), starts)
        log_odds = offset[:, None] + intercepts
        for block, own in zip(blocks, coefficients, strict=True):
            log_odds[block.rows] += block.matrix @ own
        return log_odds

    def sum_columns(matrices: Sequence[Matrix], by_row: Array) -> Array:
        single = by_row.astype(np.float32)
        sums = (matrix @ single[block.rows] for block, matrix in zip(blocks, matrices, strict=True))
        return np.vstack([by_row.sum(axis=0), *sums])

    # In units of its own curvature, a rare word is fitted as quickly as the intercept.
    hessians = (expit(offset) * expit(-offset))[:, None] * weights
    units = (sum_columns([matrix * matrix for matrix in transposed], hessians) + penalties + 1e-9) ** -0.5

    def measure_loss(scaled: Array) -> tuple[float, Array]:
        parameters = scaled.reshape(units.shape) * units
        log_odds = predict(parameters)
        tails = np.log1p(np.exp(-np.abs(log_odds)))
        losses = np.maximum(log_odds, 0) + tails - is_wrong[:, None] * log_odds
        gradient = sum_columns(transposed, (expit(log_odds) - is_wrong[:, None]) * weights) + penalties * parameters
        return float((losses * weights).sum() + (penalties * parameters**2).sum() / 2), (gradient * units).ravel()

    limits = {"maxiter": MOST_STEPS, "gtol": TOLERANCE, "maxcor": 5}
    best = minimize(measure_loss, np.zeros(units.size), jac=True, method="L-BFGS-B", options=limits)
    parameters = best.x.reshape(units.shape) * units
    intercepts, *coefficients = np.split(parameters, starts)
    return Fits(intercepts[0], coefficients, predict(parameters))


def list_terms(blocks: Sequence[Block], fits: Fits) -> tuple[Term, ...]:
    """Return the first fit's coefficients as plain numbers."""
    pairs = zip(blocks, fits.coefficients, strict=True)
    return tuple(Term(block.feature, shorten(own[:, 0]), block.label) for block, own in pairs)


def shorten(numbers: Array) -> tuple[float, ...]:
    return tuple(float(f"{number:.{DIGITS}g}") for number in numbers.tolist())
