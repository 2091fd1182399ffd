"""Any metric of a view by its key, and what a model with no skill would score on it."""

import os
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from errdash.evaluation import calibration, classes, errors
from errdash.evaluation.catalog import CLASS_AREAS, ERROR_AREAS, RATES, SUMMARIES, Metric
from errdash.evaluation.model import or_undefined, row_count, support
from errdash.evaluation.settings import View
from errdash.metrics.estimate import Estimate

ROWS_FOR_THREADS = 200_000
MOST_THREADS = 3


def estimate(view: View, metric: Metric) -> Estimate:
    return or_undefined(lambda: _estimate(view, metric))


def compute_together(view: View, metrics: Iterable[Metric]) -> None:
    """Have these results ready. They rest on separate sorts, and numpy lets several threads work at once."""
    if len(view.model.predictions) >= ROWS_FOR_THREADS:
        with ThreadPoolExecutor(min(os.cpu_count() or 1, MOST_THREADS)) as pool:
            list(pool.map(partial(estimate, view), metrics))


def _estimate(view: View, metric: Metric) -> Estimate:
    model = view.model
    if metric in SUMMARIES:
        return getattr(classes.matrix(model), metric.key)
    if metric in RATES:
        return getattr(classes.decision(view).counts, metric.key)
    if metric in CLASS_AREAS:
        return classes.area(model, view.positive, metric)
    if metric in ERROR_AREAS:
        return errors.area(model, view.variant, metric)
    if metric.key in ("ece", "ece_positive"):
        return calibration.ece(model, None if metric.key == "ece" else view.positive, view.settings.bins)
    return calibration.loss(view, metric.key)


def no_skill(view: View, metric: Metric) -> float | None:
    """For a defined metric, the best that guessing achieves; None where that depends on the threshold."""
    rows, by_class = row_count(view.model), support(view.model)
    if metric in ERROR_AREAS:
        return errors.no_skill(view.model, view.variant, metric)
    if metric.key in ("brier", "log_loss"):
        return calibration.no_skill_loss(view.model, metric.key)
    prevalence = by_class[view.positive] / rows
    return {
        "accuracy": by_class.max() / rows,
        "balanced_accuracy": 1 / (by_class > 0).sum(),
        "mcc": 0.0,
        "precision": prevalence,
        "f1": 2 * prevalence / (1 + prevalence),
        "roc_auc": 0.5,
        "average_precision": prevalence,
    }.get(metric.key)
