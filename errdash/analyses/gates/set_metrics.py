"""The metrics of label sets."""

from collections.abc import Callable

import numpy as np
from scipy.special import ndtri

from errdash.data.dataset import charge_unscored
from errdash.evaluation.metric import Metric
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.evaluation.set_figures import measure_model_sets
from errdash.metrics.arrays import Array
from errdash.metrics.estimate import Estimate, Z
from errdash.metrics.significance import Difference, compare_paired_means
from errdash.problems import Unavailable


def _pair_means(list_values: Callable[[ModelEvaluation], Array]) -> Callable[..., Difference]:
    """Return the paired test of a metric that is the mean of one value a row."""

    def compare(first: ModelEvaluation, second: ModelEvaluation) -> Difference:
        before, after = (list_values(model).astype(float) for model in (first, second))
        return compare_paired_means(before, after, first.test_rows.sampling)

    return compare


def _list_sizes(model: ModelEvaluation) -> Array:
    return measure_model_sets(model).sets.sizes(model.test_rows)


def _estimate_worst_coverage(model: ModelEvaluation) -> Estimate:
    """Return the lowest coverage of a class. Among many, one is low by chance, so the upper end is Bonferroni's."""
    coverages = [part.coverage for part in measure_model_sets(model).classes]
    if not coverages:
        raise Unavailable("No row is of one of the model's classes.")
    values, lows, highs = np.array([(share.value, share.low, share.high) for share in coverages]).T
    widening = -ndtri(0.025 / len(values)) / Z
    return Estimate(float(values.min()), float(lows.min()), min(float((values + widening * (highs - values)).min()), 1))


# fmt: off
SET_METRICS = (
    Metric("set_coverage", "Set coverage", "The share of {rows} whose set holds the truth.",
           lambda model: measure_model_sets(model).coverage, is_percent=True,
           paired=_pair_means(lambda model: measure_model_sets(model).sets.covers(model.test_rows))),
    Metric("worst_class_coverage", "Worst class's coverage", "The lowest set coverage of any of the model's classes.",
           _estimate_worst_coverage, is_percent=True),
    Metric("set_size", "Labels in a set", "The mean number of labels in a set.",
           lambda model: measure_model_sets(model).mean_size, higher_is_better=False,
           paired=_pair_means(lambda model: charge_unscored(model.test_rows, _list_sizes(model)))),
    Metric("single_share", "One label", "The share of {rows} whose set has exactly one label.",
           lambda model: measure_model_sets(model).single_share, is_percent=True,
           paired=_pair_means(lambda model: _list_sizes(model) == 1)),
)
# fmt: on
