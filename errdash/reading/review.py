"""Checks on a finished model: scores that run backwards or disagree with its labels, and what leaks."""

import numpy as np

from errdash.predictions import Array, Predictions
from errdash.reading.checks import Check, listed, quoted
from errdash.reading.measures import auc, sample_rows

_SAMPLE = 50_000
_KEPT = "It is used as it is, never flipped."


def review(model: Predictions) -> list[Check]:
    rows = sample_rows(len(model), min(_SAMPLE, 5_000_000 // len(model.classes)))
    if model.counts is not None:  # judge the predictions, not the rows that sum them up
        rows = np.random.default_rng(0).choice(
            len(model), min(len(rows) * 50, _SAMPLE // 5, model.rows), p=model.counts / model.rows
        )
    truth = model.truth[rows]
    checks = []
    lone = model.lone_score
    if lone is not None and _is_backwards(lone.values[rows], truth == lone.class_code, 0):
        finding = f"{quoted(lone.column)} runs backwards: it is lower where the truth is {quoted(model.classes[lone.class_code])}."
        checks.append(
            Check("warning", finding, f"{_KEPT} If it is for another class, say which (--score-label LABEL).")
        )
    if model.predicted is None:
        return checks
    wrong = model.predicted[rows] != truth
    scores = model.probabilities if model.probabilities is not None else model.logits
    if scores is not None:
        checks += _review_matrix(scores[rows], truth, model.predicted[rows])
    if model.confidence is not None:
        if _is_backwards(model.confidence[rows], ~wrong, 3):
            finding = "The confidence runs backwards: it is higher where the prediction is wrong."
            checks.append(Check("warning", finding, f"{_KEPT} If it is an uncertainty, say so (--wrongness COL)."))
        if len(model.classes) == 2 and np.mean(model.confidence[rows] < 0.5) > 0.2:
            finding = "The confidence is often below 0.5, though there are only two classes."
            checks.append(
                Check("warning", finding, "If it is one class's probability, make it the score (--score COL).")
            )
    for name, variant in model.user_variants.items():
        if _is_backwards(variant.values[rows], wrong == variant.higher_is_wrong, 2):
            said, flag = ("wrong", "--sureness") if variant.higher_is_wrong else ("right", "--wrongness")
            finding = f"{quoted(name)} runs backwards: higher should mean more likely {said}, but it is the reverse."
            checks.append(Check("warning", finding, f"{_KEPT} If that is its meaning, say so ({flag} COL)."))
    return checks


def _is_backwards(values: Array, event: Array, standard_errors: float) -> bool:
    area, events = auc(values, event), int(event.sum())
    if area is None:
        return False
    by_chance = np.sqrt((len(event) + 1) / (12 * events * (len(event) - events)))
    return bool(area < 0.5 - standard_errors * by_chance)


def _review_matrix(scores: Array, truth: Array, predicted: Array) -> list[Check]:
    checks = []
    rows = np.arange(len(truth))
    outscored = scores[rows, predicted] < scores.max(axis=1)
    if outscored.any():
        share = outscored.mean()
        finding = f"The predicted label is not the class with the highest score in {f'{share:.0%}' if share >= 0.01 else 'under 1%'} of the rows."
        remedy = "The file's label counts. That is right for a tuned threshold; otherwise check the score columns."
        checks.append(Check("warning" if share > 0.5 else "info", finding, remedy))
    # Under the right order, a class's score is higher in its own rows than in the others.
    areas = [
        auc(
            scores[:, code]
            - scores.max(axis=1) * (scores.shape[1] > 2)
            - (scores[:, 1 - code] if scores.shape[1] == 2 else 0),
            truth == code,
        )
        for code in np.unique(truth)[:10]
    ]
    backwards = [area for area in areas if area is not None and area < 0.4]
    if len(truth) >= 20 and len(backwards) * 2 >= len(areas):
        finding = "The class scores run backwards: for many classes, the score is lower where that class is the truth."
        checks.append(Check("warning", finding, "They are never reordered to fit. Name each column after its class."))
    return checks


def leak_checks(model: Predictions) -> list[Check]:
    checks = []
    for name, how in model.leaks.items():
        if name in model.user_variants:
            finding = f"The scoring variant {quoted(name)} {how}, so its results are too good to be true."
            checks.append(Check("warning", finding, "Use a score that is known before the truth is."))
        else:
            remedy = "It is kept out of scoring variants, learning and the search for weak spots."
            checks.append(Check("info", f"{quoted(name)} {how}.", remedy))
    if model.leaks_by_absence:
        finding = f"{listed(model.leaks_by_absence)} gives away the truth by where it is empty."
        checks.append(Check("info", finding, "Read nothing into its empty cells."))
    return checks
