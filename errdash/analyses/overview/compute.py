"""A model's runs, and the labels of a multi-label model."""

from errdash.analyses.comparison import compute as comparison
from errdash.data.dataset import Dataset
from errdash.evaluation import labels, runs
from errdash.evaluation.metric import Metric
from errdash.evaluation.metric_table import BAND_RATES, METRICS
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.render.plain_data import Json


def to_json(model: ModelEvaluation) -> Json:
    run_layout = runs.find_runs(model)
    return {
        "runs": _runs(model),
        "run_names": None if run_layout is None else list(run_layout.names),
        "labels": model.all_labels and _labels(model.all_labels),
        "label_averages": model.all_labels and _label_averages(model.all_labels),
    }


def _runs(model: ModelEvaluation) -> Json | None:

    if runs.find_runs(model) is None:
        return None
    found = {key: comparison.measure_runs(model, metric) for key, metric in METRICS.items() if _is_asked(model, metric)}
    return {key: {"mean": one.mean, "sd": one.sd, "values": list(one.values)} for key, one in found.items() if one}


def _is_asked(model: ModelEvaluation, metric: Metric) -> bool:
    return metric.applies(model) and (model.policy.band is not None or metric not in BAND_RATES)


def _labels(dataset: Dataset) -> Json:
    return {
        name: {"positives": positives} | {key: estimate.to_dict() for key, estimate in found.items()}
        for name, (positives, found) in labels.measure_each_label(dataset).items()
    }


def _label_averages(dataset: Dataset) -> Json:
    return {
        kind: {key: labels.average_over_labels(dataset, kind, key).to_dict() for key in labels.KEYS}
        for kind in labels.KINDS
    }
