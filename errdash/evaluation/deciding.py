"""A model under a decision rule: the same rows and scores, with the labels that the rule gives."""

from dataclasses import replace

import numpy as np

from errdash.evaluation.model import Model, memoized
from errdash.evaluation.questions import ClassQuestion
from errdash.metrics.arrays import Array, blocks
from errdash.predictions import Boundary, Predictions, SingleScore, variants
from errdash.problems import Unavailable
from errdash.rules.decision import DecisionRule


def decided(question: ClassQuestion, rule: DecisionRule) -> Model:
    """A flagged row is predicted as the positive label, and any other as its likeliest other class."""
    model, rows, code = question.model, question.model.predictions, question.code
    if rows.confidence is not None:  # it is for the model's own label, so the class score takes its place
        score = SingleScore("confidence", question.ranked(), code, "probability", 0.5)
        rows = replace(rows, confidence=None, single_score=score)
    elif rows.single_score is not None and len(rows.classes) > 2:  # nothing tells the other classes apart
        label, score = rows.classes[code], replace(rows.single_score, class_code=1)
        rows = replace(rows, classes=(f"not {label}", label), truth=question.event().view(np.int8), single_score=score)
        code = 1
    boundary = Boundary(code, rule.passes_below, rule.high)
    rows = replace(rows, predicted=_labels(question, rule, code), boundary=boundary)
    return replace(model, predictions=rows, scope=(question.scope, rule), variants=variants.available(rows))


def automatic(question: ClassQuestion, rule: DecisionRule) -> Model:
    """The decided model without the rows that a band sends to review, which are neither right nor wrong."""

    def outside() -> Array:
        index = np.flatnonzero(rule.flags(question.ranked()) | rule.passes(question.ranked()))
        if not len(index):
            raise Unavailable("The band sends every row to review, so there is no decision to judge. Narrow it.")
        return index

    model = decided(question, rule)
    return model.subset("automatic", outside) if rule.reviews else model


@memoized
def _labels(question: ClassQuestion, rule: DecisionRule, code: int) -> Array:
    flagged, rows = rule.flags(question.ranked()), question.model.predictions
    if len(rows.classes) == 2 or rows.single_score is not None:
        return (flagged if code else ~flagged).view(np.int8)
    rivals = _likeliest_other(question)
    return np.where(flagged, rivals.dtype.type(code), rivals)


@memoized
def _likeliest_other(question: ClassQuestion) -> Array:
    rows: Predictions = question.model.predictions
    outputs = rows.logits if rows.logits is not None else rows.probabilities
    assert outputs is not None
    rivals = np.empty_like(rows.truth)
    for block in blocks(len(rows), len(rows.classes)):
        best = np.delete(outputs[block], question.code, axis=1).argmax(axis=1)
        rivals[block] = best + (best >= question.code)
    return rivals
