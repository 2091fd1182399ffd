"""Training one predictor: the default variant alone, or a linear model or trees on top of it.

The training rows are split again, and a richer learner is taken only where it clearly ranks the errors better there.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import logit

from errdash.data.dataset import Dataset, error_mask
from errdash.data.sampling import assign_folds
from errdash.metrics import ranking
from errdash.metrics.arrays import Array, dot
from errdash.metrics.sampling import Sampling
from errdash.metrics.significance import SegmentedRows, compare_paired_areas
from errdash.policy import boosting, linear
from errdash.policy.predictor import Feature, Predictor, Term
from errdash.policy.trees import Trees

INNER_FOLDS = 3
ERRORS_FOR_ONE_FOLD = 2000  # with as many wrong and right rows, a single inner fold judges well enough
FEWEST_INNER_ERRORS = 5
# One-sided p-values of the gain in ROC-AUC. Trees that clearly beat the start need less to replace the linear model.
CLEAR_WIN = 0.02
LIKELY_WIN = 0.25
# The variances of the coefficients' priors, which scikit-learn calls C.
START_VARIANCE = 100.0
COLUMN_VARIANCE = 0.4
CONTENT_VARIANCES = (0.02, 0.3, 1.5, 6.0, 24.0, 100.0)  # tried in turn, until the held-out loss rises
SHARED_CONTENT = 0.25  # of that, for what all labels share: a word that makes one wrong often makes another right
LEAST_SLOPE = 0.01  # the start keeps the default variant's order, even where these rows speak against it


@dataclass(frozen=True, eq=False)
class _Training:
    features: Sequence[Feature]
    values: Sequence[Any]  # by feature
    is_wrong: Array
    weights: Array  # with a mean of 1
    groups: Array | None

    def measure_loss(self, log_odds: Array) -> float:
        return dot(np.logaddexp(0, np.where(self.is_wrong, -log_odds, log_odds)), self.weights)


def name_learner(predictor: Predictor) -> str:
    """Return "trees", "linear", or "start" where it only calibrates the default variant."""
    if predictor.trees.trees:
        return "trees"
    has_start = bool(predictor.features) and predictor.features[0].is_score
    return "linear" if len(predictor.terms) > has_start else "start"


def train_predictor(rows: Dataset, features: Sequence[Feature]) -> Predictor:
    """Return the simplest predictor that no other clearly beats. It holds only the features that it reads."""
    weights, groups = rows.sampling.weights, rows.sampling.groups
    weights = np.ones(len(rows)) if weights is None else weights / weights.mean()
    training = _Training(features, [feature.values(rows) for feature in features], error_mask(rows), weights, groups)
    start = _fit_start(training)
    held_out = _split_again(rows, training.is_wrong)
    if not features or not held_out.size:
        return start

    offset = start.compute_log_odds(training.values, len(rows))
    blocks = linear.build_blocks(features, training.values)
    variances, by_linear = _validate_linear(training, blocks, offset, held_out)
    by_trees = _validate_trees(training, offset, held_out)
    judged = np.flatnonzero(held_out.any(axis=1))

    def wins(challenger: Array, holder: Array, level: float) -> bool:
        return (
            _test_gain(holder[judged], challenger[judged], training.is_wrong[judged], rows.sampling.take(judged))
            < level
        )

    linear_wins = wins(by_linear, offset, CLEAR_WIN)
    if wins(by_trees, offset, CLEAR_WIN) and (not linear_wins or wins(by_trees, by_linear, LIKELY_WIN)):
        columns, trees = _fit_trees(training, offset, np.arange(len(rows)))
        kept = tuple(features[index] for index in columns)
        return Predictor(kept, Trees(start.trees.baseline, trees.trees), start.terms)
    if linear_wins:
        fits = linear.fit(blocks, variances, offset, training.is_wrong, weights[:, None])
        baseline = start.trees.baseline + float(fits.intercepts[0])
        return Predictor(tuple(features), Trees(baseline, ()), (*start.terms, *linear.list_terms(blocks, fits)))
    return start


def _fit_start(training: _Training) -> Predictor:
    """Return the default variant as a chance of an error, in its own order. Without one, every row gets the mean."""
    base_rate = float(logit(np.average(training.is_wrong, weights=training.weights)))
    if not training.features or not (default := training.features[0]).is_score:
        return Predictor((), Trees(base_rate, ()))
    blocks, offset = linear.build_blocks([default], training.values[:1]), np.full(len(training.is_wrong), base_rate)
    fits = linear.fit(blocks, [START_VARIANCE], offset, training.is_wrong, training.weights[:, None])
    slope = float(fits.coefficients[0][0, 0])
    baseline = base_rate + float(fits.intercepts[0]) if slope > LEAST_SLOPE else base_rate
    return Predictor((default,), Trees(baseline, ()), (Term(0, (max(slope, LEAST_SLOPE), 0.0)),))


def _split_again(rows: Dataset, is_wrong: Array) -> Array:
    """Return which rows each inner fold holds out, as columns. There are none where the errors are too few."""

    def count_rarer(among: Array) -> int:
        return int(min(np.count_nonzero(is_wrong & among), np.count_nonzero(~is_wrong & among)))

    held_out = assign_folds(rows, INNER_FOLDS)[:, None] == np.arange(INNER_FOLDS)
    held_out = held_out[:, [fold.any() and count_rarer(~fold) >= FEWEST_INNER_ERRORS for fold in held_out.T]]
    if count_rarer(held_out.any(axis=1)) < FEWEST_INNER_ERRORS:
        return held_out[:, :0]
    return held_out[:, :1] if count_rarer(held_out[:, 0]) >= ERRORS_FOR_ONE_FOLD / INNER_FOLDS else held_out


def _validate_linear(
    training: _Training, blocks: Sequence[linear.Block], offset: Array, held_out: Array
) -> tuple[list[float], Array]:
    """Return the best variance for each block, and the log-odds that the held-out rows then get."""
    weights, has_content = training.weights[:, None] * ~held_out, any(block.is_content for block in blocks)
    trials, lowest_loss = [], np.inf
    for variance in CONTENT_VARIANCES if has_content else CONTENT_VARIANCES[:1]:
        variances = _list_variances(blocks, variance)
        fits = linear.fit(blocks, variances, offset, training.is_wrong, weights)
        log_odds = (fits.log_odds * held_out).sum(axis=1)
        if (loss := training.measure_loss(log_odds)) >= lowest_loss:
            break
        trials.append((variances, log_odds))
        lowest_loss = loss
    return trials[-1]


def _list_variances(blocks: Sequence[linear.Block], for_content: float) -> list[float]:
    shared = for_content * (SHARED_CONTENT if any(block.label is not None for block in blocks) else 1)
    by_label = [shared if block.label is None else for_content for block in blocks]
    return [variance if block.is_content else COLUMN_VARIANCE for block, variance in zip(blocks, by_label, strict=True)]


def _validate_trees(training: _Training, offset: Array, held_out: Array) -> Array:
    """Return the log-odds that trees give the held-out rows, or the offset where trees are of no use."""
    log_odds = offset.copy()
    if all(feature.is_content for feature in training.features):
        return log_odds
    for fold in held_out.T:
        columns, trees = _fit_trees(training, offset, np.flatnonzero(~fold))
        log_odds[fold] += trees.compute_log_odds([training.values[index][fold] for index in columns])
        if training.measure_loss(log_odds) >= training.measure_loss(offset):
            return offset  # they are behind, and the other folds would take long
    return log_odds


def _fit_trees(training: _Training, offset: Array, rows: Array) -> tuple[list[int], Trees]:
    """Return the features that trees can read, which is all but the content, and what they add to the offset."""
    columns = [index for index, feature in enumerate(training.features) if not feature.is_content]
    features, values = [training.features[at] for at in columns], [training.values[at][rows] for at in columns]
    groups = None if training.groups is None else training.groups[rows]
    booster = boosting.fit(features, values, training.is_wrong[rows], training.weights[rows], offset[rows], groups)
    return columns, boosting.exported(booster, features)


def _test_gain(before: Array, after: Array, is_wrong: Array, sampling: Sampling) -> float:
    """Return the one-sided p-value of a gain in ROC-AUC. A better calibration alone is no gain."""
    first, second = (SegmentedRows.of(scores, is_wrong, sampling) for scores in (before, after))
    gain = compare_paired_areas(ranking.ROC_AUC, first, second, sampling)
    if gain.estimate.value is None or gain.estimate.value <= 0:
        return 1.0
    return 0.0 if gain.estimate.low is None else gain.p / 2  # no interval: it went from all tied to perfect
