"""Checks on a finished model: scores that run backwards or disagree with its labels, and what leaks."""

from collections.abc import Iterator

import numpy as np

from errdash.data.dataset import Dataset
from errdash.metrics.arrays import Array
from errdash.problems import Check
from errdash.schema.assignment import Roles
from errdash.schema.measures import compute_auc, sample_rows, softmax
from errdash.wording import quote_list, quoted

_SAMPLE = 20_000
_SAMPLE_CELLS = 2_000_000
_ENOUGH = 100  # rows, from which a perfect result is more likely a mistake
_KEPT = "It is used as it is, never flipped."


def review(dataset: Dataset, roles: Roles) -> list[Check]:
    size = min(_SAMPLE, _SAMPLE_CELLS // len(dataset.classes))
    if dataset.counts is None:
        rows = sample_rows(len(dataset), size)
    else:  # judge the predictions, not the rows that sum them up
        rows = np.random.default_rng(0).choice(
            len(dataset), min(size, dataset.row_count), p=dataset.counts / dataset.row_count
        )
    checks = list(_review_single_score(dataset, rows))
    if dataset.output.predicted is not None:
        wrong = dataset.output.predicted[rows] != dataset.truth[rows]
        checks += _review_class_scores(dataset, rows, dataset.output.predicted[rows])
        checks += _review_sureness(dataset, rows, wrong)
        checks += _review_accuracy(dataset, dataset.output.predicted, rows, roles)
    return checks + list(_leak_checks(dataset))


def _review_accuracy(dataset: Dataset, predicted: Array, rows: Array, roles: Roles) -> Iterator[Check]:
    if dataset.row_count >= _ENOUGH and np.array_equal(predicted, dataset.truth):
        column, option = (roles.correct, "correct") if dataset.is_graded else (roles.truth, "truth")
        finding = f"All {dataset.row_count:,} rows are right, which is rare."
        if not dataset.is_graded:
            finding += f" {quoted(column) if column else 'The truth'} may be the model's own prediction."
        yield Check("doubt", finding, "Check that these are no training rows, or choose another column.", option)
    size = len(dataset.classes)
    if dataset.is_graded or len(rows) < 20 * size:
        return
    shares = np.bincount(predicted[rows].astype(np.intp) * size + dataset.truth[rows], minlength=size**2) / len(rows)
    shares = shares.reshape(size, size)
    by_chance = np.outer(shares.sum(axis=1), shares.sum(axis=0))
    right, chance, gains = shares.trace(), by_chance.trace(), shares - by_chance
    remedy = "The truth and the model may number or name the classes differently: list them in the model's order."
    if right < min(0.75 * chance, chance - 3 * np.sqrt(chance * (1 - chance) / len(rows))):
        finding = f"Only {right:.0%} of the rows are right, far below the {chance:.0%} that chance would give."
        yield Check("doubt", finding, remedy, "classes")
    elif gains.max(axis=1).sum() - gains.trace() > 0.3:
        finding = f"Only {right:.0%} of the rows are right, but the predictions follow the truth under other names."
        yield Check("doubt", finding, remedy, "classes")


def _is_backwards(values: Array, event: Array, standard_errors: float) -> bool:
    area, events = compute_auc(values, event), int(event.sum())
    if area is None:
        return False
    by_chance = np.sqrt((len(event) + 1) / (12 * events * (len(event) - events)))
    return bool(area < 0.5 - standard_errors * by_chance)


def _review_single_score(dataset: Dataset, rows: Array) -> Iterator[Check]:
    single = dataset.output.single_score
    if single is None:
        return
    column, label = quoted(single.column), quoted(dataset.classes[single.class_code])
    if _is_backwards(single.values[rows], dataset.truth[rows] == single.class_code, 0):
        is_clear = _is_backwards(single.values[rows], dataset.truth[rows] == single.class_code, 2)
        finding = f"{column} runs backwards: it is lower where the truth is {label}."
        remedy = f"{_KEPT} If it is for another class, say which."
        yield Check("doubt" if is_clear else "warning", finding, remedy, "score_label")
    if dataset.output.predicted is not None:
        separation = compute_auc(single.values[rows], dataset.output.predicted[rows] == single.class_code)
        if separation is not None and separation < 0.9:
            finding = f"The predicted labels do not follow from {column}, read as the score of {label}."
            yield Check("warning", finding, "If it is the confidence in the predicted label, say so.", "confidence")


def _review_class_scores(dataset: Dataset, rows: Array, predicted: Array) -> Iterator[Check]:
    if dataset.output.probabilities is not None:
        shares = dataset.output.probabilities[rows]
    elif dataset.output.logits is not None:
        shares = softmax(dataset.output.logits[rows].astype(np.float64))
    else:
        return
    outscored = np.mean(shares[np.arange(len(rows)), predicted] < shares.max(axis=1))
    if outscored:
        share = f"{outscored:.0%}" if outscored >= 0.01 else "under 1%"
        finding = f"The predicted label is not the class with the highest score in {share} of the rows."
        remedy = "The file's label counts. That is right for a tuned threshold; otherwise check the score columns."
        yield Check("warning" if outscored > 0.5 else "info", finding, remedy)
    truth = dataset.truth[rows]
    commonest = np.argsort(-np.bincount(truth), kind="stable")[:10]
    backwards = [_is_backwards(shares[:, code], truth == code, 2) for code in commonest]
    if sum(backwards) * 2 >= len(backwards):
        finding = "The class scores run backwards: a class's score tends to be lower where that class is the truth."
        yield Check("doubt", finding, "They are used as they are. List the classes in the columns' order.", "classes")


def _review_sureness(dataset: Dataset, rows: Array, wrong: Array) -> Iterator[Check]:
    if dataset.output.confidence is not None:
        if _is_backwards(dataset.output.confidence[rows], ~wrong, 3):
            finding = "The confidence runs backwards: it is higher where the prediction is wrong."
            yield Check("doubt", finding, f"{_KEPT} If it is an uncertainty, say so.", "wrongness")
        too_low = np.mean(dataset.output.confidence[rows] < 0.9 / max(len(dataset.classes), 2)) > 0.2
        if len(rows) >= 30 and too_low and not dataset.is_graded:
            finding = (
                f"The confidence is often below 1 in {len(dataset.classes):,}, the least that a top class can have."
            )
            yield Check("warning", finding, "If it is one class's probability, make it the score.", "score")
    for name, variant in dataset.output.user_variants.items():
        if _is_backwards(variant.values[rows], wrong == variant.higher_is_wrong, 2):
            said, option = ("wrong", "sureness") if variant.higher_is_wrong else ("right", "wrongness")
            finding = f"{quoted(name)} runs backwards: higher should mean more likely {said}, but it is the reverse."
            yield Check("doubt", finding, f"{_KEPT} If that is its meaning, say so.", option)


def _leak_checks(dataset: Dataset) -> Iterator[Check]:
    for name, how in dataset.leaks.items():
        if name in dataset.output.user_variants:
            finding = f"The scoring variant {quoted(name)} {how}, so its results are too good to be true."
            yield Check("doubt", finding, "Use a score that is known before the truth is.")
        else:
            remedy = "It is kept out of scoring variants, learning and the search for weak spots."
            yield Check("info", f"{quoted(name)} {how}.", remedy)
    if dataset.leaks_by_absence:
        finding = f"The empty cells of {quote_list(dataset.leaks_by_absence)} give away the truth."
        yield Check("info", finding, "Read nothing into which cells are empty.")
