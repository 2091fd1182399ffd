"""What a single column of scores is: one class's score, the confidence in the predicted label, or neither.

Its name cannot tell: `prediction` is a P(1) in one tool and a confidence in the next.
"""

from dataclasses import replace

import numpy as np

from errdash.metrics.arrays import Array
from errdash.roles.assignment import THE_PREDICTION, Roles
from errdash.roles.class_names import ClassFinder
from errdash.roles.detection.search import Search
from errdash.roles.measures import auc, in_unit_range
from errdash.roles.names import suggests_log_probability
from errdash.wording import quoted

_SURE_SPLIT = 10  # rows on each side, from which a clean split is no accident


def with_lone_column(search: Search, model: Roles, column: str, classes: list[str]) -> Roles:
    if not search.is_number(column) or ClassFinder(classes).lone_class(column) is not None:
        return replace(model, score=(column,))
    kinds = search.name(column).kinds
    says_top = bool(kinds & {"confidence", "top"})
    values = search.values.sample_matrix([column])[:, 0]
    if suggests_log_probability(column) and not (values > 0).any():
        values, kinds = np.exp(values), kinds - {"logit"}
    if kinds & {"confidence", "probability"} and np.nanmedian(values) > 1.5 and in_unit_range(values, 100):
        values = values / 100
    if model.pred is None:
        if says_top and (len(classes) > 2 or np.nanmin(values) >= 0.5):
            search.assign(confidence=column)
            raise search.question(
                f"{quoted(column)} reads as the confidence in a predicted label, but no column holds that label. "
                f"Choose {THE_PREDICTION}, or say that it is one class's score (--score COL)."
            )
        return replace(model, score=(column,))
    if len(classes) <= 2 and not _is_about_the_prediction(search, values, model.pred, says_top):
        if not in_unit_range(values) and "score" in kinds and _ignores_predictions(search, values, model.pred):
            finding = f"{quoted(column)} does not go with the predicted labels, so it is taken for a feature."
            search.say("info", finding, "If it is the model's score, say so (--score COL).")
            return model
        if not _is_for_the_true_class(search, values, model.pred):
            return replace(model, score=(column,))
        finding = (
            f"{quoted(column)} is the probability of the true class, which gives the errors away, so it is not used."
        )
        search.say("warning", finding, "Export the probability of the predicted or the positive class instead.")
        return model
    # A confidence with a stray value stays one, so that the value is reported.
    is_share = in_unit_range(values) or (says_top and np.mean((values < 0) | (values > 1)) < 0.05)
    if "logit" in kinds or not is_share:
        return replace(model, sureness=(column,))
    if not says_top:
        finding = f"Read {quoted(column)} as the probability of the predicted class."
        search.say("info", finding, "If it is one class's probability, make it the score (--score COL).")
    return replace(model, confidence=column)


def _is_about_the_prediction(search: Search, values: Array, prediction: str, says_top: bool) -> bool:
    """With two classes: one class's score splits the predicted labels at a cut; a confidence is high for both."""
    labels = search.values.sample_labels(prediction)
    known = (labels.codes >= 0) & ~np.isnan(values)
    if not known.any():
        return says_top
    values, commoner = values[known], labels.codes[known] == np.argmax(labels.support)
    separation = auc(values, commoner)
    high = in_unit_range(values) and values.min() >= 0.5
    if separation is None:
        return high or (says_top and np.median(values) >= 0.5)
    if high:
        return says_top or 0 < separation < 1 or (~commoner).sum() < _SURE_SPLIT
    if abs(separation - 0.5) > 0.48 and not _folds(values, commoner):
        return False
    return says_top or _folds(values, commoner)


def _folds(values: Array, commoner: Array) -> bool:
    """A cut other than one half leaves some confidences below it, but unfolding them restores the split."""
    plain_split = auc(values, commoner) in (0, 1)
    return in_unit_range(values) and not plain_split and auc(np.where(commoner, values, 1 - values), commoner) == 1


def _ignores_predictions(search: Search, values: Array, prediction: str) -> bool:
    separation = auc(values, search.values.sample_labels(prediction).codes == 0)
    return separation is not None and abs(separation - 0.5) < 0.4


def _is_for_the_true_class(search: Search, values: Array, prediction: str) -> bool:
    truth = search.roles.truth
    if truth is None or search.is_block(truth) or not in_unit_range(values):
        return False
    said = search.keys(prediction)
    wrong = search.keys(truth) != said
    splits_labels = auc(values, said == said[0]) in (0, 1, None)
    return not splits_labels and wrong.sum() >= 3 and auc(values, wrong) == 0
