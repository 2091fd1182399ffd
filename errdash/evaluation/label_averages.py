"""The averages over a multi-label file's labels, as metrics on which models are ranked and tested."""

from errdash.data.dataset import Dataset
from errdash.evaluation import labels
from errdash.evaluation.metric_table import METRICS, Metric
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.problems import Unavailable

_HOW = {"macro": "The mean over the labels.", "micro": "With all labels pooled."}


def _model(model: ModelEvaluation) -> Dataset:
    if model.all_labels is None:
        raise Unavailable("This file has one label a row.")
    return model.all_labels


def _metric(kind: labels.Kind, one: Metric) -> Metric:
    name = one.label if one.label.isupper() else one.label.lower()
    return Metric(
        f"{kind}_{one.key}_of_labels",
        f"{kind.capitalize()} {name}",
        f"{one.explanation} {_HOW[kind]}",
        lambda model: labels.average(_model(model), kind, one.key),
        paired=lambda first, second: labels.paired(_model(first), _model(second), kind, one.key),
        footing=lambda model: (
            frozenset(labels.names(_model(model))),
            one.key in labels.AREAS and model.class_question.has_score,
        ),
        follows_decision=False,
        is_percent=one.is_percent,
    )


LABEL_AVERAGES = {(kind, key): _metric(kind, METRICS[key]) for kind in labels.KINDS for key in labels.KEYS}
