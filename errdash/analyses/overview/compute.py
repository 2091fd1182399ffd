"""A model's runs, and the labels of a multi-label model."""

from collections.abc import Sequence

import numpy as np

from errdash.analyses.comparison import compute as comparison
from errdash.data.dataset import Dataset
from errdash.data.questions import Question
from errdash.evaluation import labels, runs
from errdash.evaluation.metric_table import BAND_RATES, METRICS
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.metrics.arrays import Array
from errdash.render.plain_data import Json

POINTS = 600  # of one run's curve


def has_runs(models: Sequence[ModelEvaluation]) -> bool:
    return any(runs.find_runs(model) for model in models)


def count_runs(model: ModelEvaluation) -> int:
    return len(layout.names) if (layout := runs.find_runs(model)) else 1


def interpolate_recall(question: Question, false_positive_rates: Array) -> Array:
    curve = question.roc(POINTS)
    return np.interp(false_positive_rates, curve.x, curve.y)


def interpolate_precision(question: Question, recalls: Array) -> Array:
    curve = question.precision_recall(POINTS)
    return curve.y[np.searchsorted(curve.x, recalls).clip(max=len(curve.y) - 1)]


def interpolate_accuracy(question: Question, rejected_shares: Array) -> Array:
    curve = question.risk(POINTS)
    return np.interp(1 - rejected_shares, curve.coverage, curve.accuracy)


def to_json(model: ModelEvaluation) -> Json:
    layout = runs.find_runs(model)
    return {
        "runs": None if layout is None else _runs_to_json(model),
        "run_names": None if layout is None else list(layout.names),
        "labels": model.all_labels and _labels_to_json(model.all_labels),
        "label_averages": model.all_labels and _label_averages_to_json(model.all_labels),
    }


def _runs_to_json(model: ModelEvaluation) -> Json:
    by_metric: Json = {}
    for key, metric in METRICS.items():
        applies = metric.applies(model) and (model.policy.band is not None or metric not in BAND_RATES)
        if applies and (spread := comparison.measure_runs(model, metric)):
            by_metric[key] = {"mean": spread.mean, "sd": spread.sd, "values": list(spread.values)}
    return by_metric


def _labels_to_json(dataset: Dataset) -> Json:
    return {
        name: {"positives": positives} | {key: estimate.to_dict() for key, estimate in estimates.items()}
        for name, (positives, estimates) in labels.measure_each_label(dataset).items()
    }


def _label_averages_to_json(dataset: Dataset) -> Json:
    return {
        kind: {key: labels.average_over_labels(dataset, kind, key).to_dict() for key in labels.KEYS}
        for kind in labels.KINDS
    }
