"""Checks on a finished model: scores that run backwards or disagree with its labels, and what leaks."""

from collections.abc import Iterator

import numpy as np

from errdash.metrics.arrays import Array
from errdash.predictions import Predictions
from errdash.problems import Check
from errdash.roles.assignment import THE_TRUTH, Roles
from errdash.roles.measures import auc, sample_rows, softmax
from errdash.roles.names import parse_name
from errdash.tables.checks import quoted_list
from errdash.wording import quoted

_SAMPLE = 20_000
_SAMPLE_CELLS = 2_000_000
_KEPT = "It is used as it is, never flipped."


def review(model: Predictions, roles: Roles) -> list[Check]:
    size = min(_SAMPLE, _SAMPLE_CELLS // len(model.classes))
    if model.counts is None:
        rows = sample_rows(len(model), size)
    else:  # judge the predictions, not the rows that sum them up
        rows = np.random.default_rng(0).choice(len(model), min(size, model.rows), p=model.counts / model.rows)
    checks = list(_review_lone_score(model, rows))
    if model.predicted is not None:
        wrong = model.predicted[rows] != model.truth[rows]
        checks += _review_class_scores(model, rows, model.predicted[rows])
        checks += _review_sureness(model, rows, wrong)
        claims_truth = "truth" in parse_name(roles.truth or "").kinds
        if roles.pred is None and roles.truth and not claims_truth and len(rows) >= 100 and not wrong.any():
            finding = f"{quoted(roles.truth)} always agrees with the scores, so it may be the model's own prediction."
            checks.append(Check("warning", finding, f"If it is, choose {THE_TRUTH}, or add a truth file."))
    return checks + list(_leak_checks(model))


def _is_backwards(values: Array, event: Array, standard_errors: float) -> bool:
    area, events = auc(values, event), int(event.sum())
    if area is None:
        return False
    by_chance = np.sqrt((len(event) + 1) / (12 * events * (len(event) - events)))
    return bool(area < 0.5 - standard_errors * by_chance)


def _review_lone_score(model: Predictions, rows: Array) -> Iterator[Check]:
    single = model.single_score
    if single is None:
        return
    column, label = quoted(single.column), quoted(model.classes[single.class_code])
    if _is_backwards(single.values[rows], model.truth[rows] == single.class_code, 0):
        remedy = f"{_KEPT} If it is for another class, say which (--score-label LABEL)."
        yield Check("warning", f"{column} runs backwards: it is lower where the truth is {label}.", remedy)
    if model.predicted is not None:
        separation = auc(single.values[rows], model.predicted[rows] == single.class_code)
        if separation is not None and separation < 0.9:
            finding = f"The predicted labels do not follow from {column}, read as the score of {label}."
            yield Check(
                "warning", finding, "If it is the confidence in the predicted label, say so (--confidence COL)."
            )


def _review_class_scores(model: Predictions, rows: Array, predicted: Array) -> Iterator[Check]:
    if model.probabilities is not None:
        shares = model.probabilities[rows]
    elif model.logits is not None:
        shares = softmax(model.logits[rows].astype(np.float64))
    else:
        return
    outscored = np.mean(shares[np.arange(len(rows)), predicted] < shares.max(axis=1))
    if outscored:
        share = f"{outscored:.0%}" if outscored >= 0.01 else "under 1%"
        finding = f"The predicted label is not the class with the highest score in {share} of the rows."
        remedy = "The file's label counts. That is right for a tuned threshold; otherwise check the score columns."
        yield Check("warning" if outscored > 0.5 else "info", finding, remedy)
    truth = model.truth[rows]
    commonest = np.argsort(-np.bincount(truth), kind="stable")[:10]
    backwards = [_is_backwards(shares[:, code], truth == code, 2) for code in commonest]
    if sum(backwards) * 2 >= len(backwards):
        finding = "The class scores run backwards: a class's score tends to be lower where that class is the truth."
        yield Check("warning", finding, "They are used as they are. Name each column after its class, like prob_cat.")


def _review_sureness(model: Predictions, rows: Array, wrong: Array) -> Iterator[Check]:
    if model.confidence is not None:
        if _is_backwards(model.confidence[rows], ~wrong, 3):
            finding = "The confidence runs backwards: it is higher where the prediction is wrong."
            yield Check("warning", finding, f"{_KEPT} If it is an uncertainty, say so (--wrongness COL).")
        if len(rows) >= 30 and np.mean(model.confidence[rows] < 0.9 / max(len(model.classes), 2)) > 0.2:
            finding = f"The confidence is often below 1 in {len(model.classes):,}, the least that a top class can have."
            yield Check("warning", finding, "If it is one class's probability, make it the score (--score COL).")
    for name, variant in model.user_variants.items():
        if _is_backwards(variant.values[rows], wrong == variant.higher_is_wrong, 2):
            said, flag = ("wrong", "--sureness") if variant.higher_is_wrong else ("right", "--wrongness")
            finding = f"{quoted(name)} runs backwards: higher should mean more likely {said}, but it is the reverse."
            yield Check("warning", finding, f"{_KEPT} If that is its meaning, say so ({flag} COL).")


def _leak_checks(model: Predictions) -> Iterator[Check]:
    for name, how in model.leaks.items():
        if name in model.user_variants:
            finding = f"The scoring variant {quoted(name)} {how}, so its results are too good to be true."
            yield Check("warning", finding, "Use a score that is known before the truth is.")
        else:
            remedy = "It is kept out of scoring variants, learning and the search for weak spots."
            yield Check("info", f"{quoted(name)} {how}.", remedy)
    if model.leaks_by_absence:
        finding = f"The empty cells of {quoted_list(model.leaks_by_absence)} give away the truth."
        yield Check("info", finding, "Read nothing into which cells are empty.")
