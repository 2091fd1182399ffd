"""The metrics of label sets, of a cascade, and of telling unknown rows from known ones."""

from collections.abc import Callable

import numpy as np
from scipy.special import ndtri

from errdash.analyses.errors import shifts
from errdash.data.dataset import charge_unscored, unknown_mask
from errdash.evaluation.metric import Metric
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.evaluation.set_figures import measure_model_sets
from errdash.metrics.arrays import Array
from errdash.metrics.estimate import Estimate, Z
from errdash.metrics.ranking import ROC_AUC
from errdash.metrics.significance import Difference, SegmentedRows, compare_paired_areas, compare_paired_means
from errdash.metrics.sweep import Sweep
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


def _rank_on_unknown(model: ModelEvaluation) -> shifts.Ranking:
    _ = model.variant  # without one, the file says why
    ranking = shifts.rank_on_unknown(model)
    if ranking is None:
        raise Unavailable("This needs rows of unknown classes beside known ones. Name their label with --unknown.")
    return ranking


def _estimate_unknown_area(model: ModelEvaluation) -> Estimate:
    return next(entry.estimate for entry in _rank_on_unknown(model).entries if entry.variant == model.variant)


def _compare_unknown_areas(first: ModelEvaluation, second: ModelEvaluation) -> Difference:
    sampling = first.decisions.decided_rows.sampling

    def place_rows(model: ModelEvaluation) -> SegmentedRows:
        scores, is_unknown = model.error_question().ranked(), unknown_mask(model.decisions.decided_rows)
        sweep = Sweep.of(scores, is_unknown, sampling)
        return SegmentedRows(sweep, sweep.find_segments(scores), is_unknown)

    return compare_paired_areas(ROC_AUC, place_rows(first), place_rows(second), sampling)


# fmt: off
SET_METRICS = (
    Metric("set_coverage", "Set coverage", "The share of {rows} whose set holds the truth.",
           lambda model: measure_model_sets(model).coverage, is_percent=True,
           paired=_pair_means(lambda model: measure_model_sets(model).sets.covers(model.test_rows))),
    Metric("worst_class_coverage", "Worst class's coverage", "The lowest set coverage of any of the model's classes.",
           _estimate_worst_coverage, is_percent=True),
    Metric("set_size", "Labels a set", "The mean number of labels in a set.",
           lambda model: measure_model_sets(model).mean_size, higher_is_better=False,
           paired=_pair_means(lambda model: charge_unscored(model.test_rows, _list_sizes(model)))),
    Metric("single_share", "One label", "The share of {rows} whose set has exactly one label.",
           lambda model: measure_model_sets(model).single_share, is_percent=True,
           paired=_pair_means(lambda model: _list_sizes(model) == 1)),
)
UNKNOWN_METRICS = (
    Metric("unknown_roc_auc", "Unknown ROC-AUC", "The chance that an unknown {row} looks more wrong than a known one.",
           _estimate_unknown_area, paired=_compare_unknown_areas),
    Metric("unknown_fpr_at_95", "FPR at 95%", "The share of known {rows} flagged to catch 95% of the unknown ones.",
           lambda model: _rank_on_unknown(model).false_rates[model.variant], higher_is_better=False, is_percent=True),
)
# fmt: on
