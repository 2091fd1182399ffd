"""A multi-label model as a whole: each label's results, and their macro and micro averages.

All are for the model's predictions. The labels of one row are not independent, so intervals and tests are over rows.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

import numpy as np

from errdash.data.cache import cached
from errdash.data.dataset import Dataset, class_totals, confusion_matrix, derived, or_undefined, select_label
from errdash.data.output import LabelMatrix
from errdash.data.questions import ClassQuestion
from errdash.evaluation.metric import Metric
from errdash.evaluation.metric_table import METRICS
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.metrics import ranking, significance
from errdash.metrics.arrays import Array
from errdash.metrics.estimate import Estimate, make_interval, t_critical
from errdash.metrics.significance import Difference
from errdash.problems import Unavailable

Kind = Literal["macro", "micro"]

KINDS: tuple[Kind, ...] = ("macro", "micro")
AREAS = {"roc_auc": ranking.ROC_AUC, "average_precision": ranking.AVERAGE_PRECISION}
# A rate is the found rows over a mix of the true and the flagged rows. This is the true rows' part.
_TRUE_PART = {"precision": 0.0, "recall": 1.0, "f1": 0.5}
KEYS = (*AREAS, *_TRUE_PART)


def _labels(dataset: Dataset) -> LabelMatrix:
    labels = dataset.labels
    assert labels is not None
    return labels


def label_names(dataset: Dataset) -> tuple[str, ...]:
    return _labels(dataset).names


def _each_label(dataset: Dataset) -> Iterator[Dataset]:
    return (select_label(dataset, code) for code in range(len(label_names(dataset))))


@derived
def _pool_labels(dataset: Dataset) -> Dataset:
    """Every pair of a row and a label as a row of its own, label after label."""
    labels, rows = _labels(dataset), np.arange(len(dataset))

    def column(values: Array) -> Array:
        return values.reshape(-1, 1, order="F")

    scores = None if labels.scores is None else column(labels.scores)
    cells = LabelMatrix(("any label",), column(labels.truth), column(labels.predicted), scores, labels.kind)
    sampling = dataset.sampling.take(np.tile(rows, len(labels.names)))
    if labels.unscored is not None:
        cells = replace(cells, unscored=np.tile(labels.unscored, len(labels.names)))
    return Dataset(dataset.name, cells.output_for(0), cells.truth[:, 0], sampling=sampling)


def _estimate(label: Dataset, key: str) -> Estimate:
    if key in AREAS:
        return ClassQuestion(label, 1).area(AREAS[key])
    return getattr(confusion_matrix(label).one_against_rest(1), key)


@cached
def measure_each_label(dataset: Dataset) -> dict[str, tuple[float, dict[str, Estimate]]]:
    """By label, its rows and its metrics."""
    return {
        name: (confusion_matrix(label).support[1].item(), {key: _estimate(label, key) for key in KEYS})
        for name, label in zip(label_names(dataset), _each_label(dataset), strict=True)
    }


def _shifts(label: Dataset, key: str) -> Array:
    """How far one more row like each would move the metric."""
    if key in AREAS:
        placed, area = ClassQuestion(label, 1).placed(), AREAS[key]
        return ranking.influences(area, placed.sweep)[placed.segment_of_row, label.truth] / placed.sweep.total
    truth, flagged, part = label.truth, ClassQuestion(label, 1).flagged_by_model(), _TRUE_PART[key]
    cells = confusion_matrix(label)
    total = part * cells.support[1] + (1 - part) * cells.given[1]
    return (truth * flagged - cells.right[1] / total * (part * truth + (1 - part) * flagged)) / total


def _by_row(dataset: Dataset, kind: Kind, key: str) -> tuple[float, Array]:
    """The average, and a value for each row: their mean is the average, and their spread gives its error."""
    parts = list(_each_label(dataset)) if kind == "macro" else [_pool_labels(dataset)]
    defined = [(part, value) for part in parts if (value := _estimate(part, key).value) is not None]
    if not defined:
        raise Unavailable(_estimate(parts[0], key).reason or "")
    # As in scikit-learn, an undefined rate counts as 0. An undefined area is left out.
    among, shifts = len(defined if key in AREAS else parts), np.zeros(len(dataset))
    for part, _ in defined:
        shifts += _shifts(part, key).reshape(-1, len(shifts)).sum(axis=0)
    mean = sum(value for _, value in defined) / among
    return mean, mean + shifts * class_totals(dataset).sum() / among


@cached
def average_over_labels(dataset: Dataset, kind: Kind, key: str) -> Estimate:
    def estimate() -> Estimate:
        value, by_row = _by_row(dataset, kind, key)
        moments = dataset.sampling.mean(by_row)
        return make_interval(value, moments.error, "logit", t_critical(moments.degrees_of_freedom))

    return or_undefined(estimate)


@cached
def compare_averages(first: Dataset, second: Dataset, kind: Kind, key: str) -> Difference:
    """The second model's average minus the first's, on the same rows."""
    (_, before), (_, after) = (_by_row(model, kind, key) for model in (first, second))
    return significance.compare_paired_means(before, after, first.sampling)


_HOW = {"macro": "The mean over the labels.", "micro": "With all labels pooled."}


def _model(model: ModelEvaluation) -> Dataset:
    if model.all_labels is None:
        raise Unavailable("This file has one label a row.")
    return model.all_labels


def _metric(kind: Kind, metric: Metric) -> Metric:
    name = metric.label if metric.label.isupper() else metric.label.lower()
    return Metric(
        f"{kind}_{metric.key}_of_labels",
        f"{kind.capitalize()} {name}",
        f"{metric.explanation} {_HOW[kind]}",
        lambda model: average_over_labels(_model(model), kind, metric.key),
        paired=lambda first, second: compare_averages(_model(first), _model(second), kind, metric.key),
        comparable_when=lambda model: (
            frozenset(label_names(_model(model))),
            metric.key in AREAS and model.class_question.has_score,
        ),
        follows_decision=False,
        is_percent=metric.is_percent,
    )


LABEL_AVERAGES = {(kind, key): _metric(kind, METRICS[key]) for kind in KINDS for key in KEYS}
