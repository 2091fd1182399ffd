"""What may be wrong with a labelled file: its roles, the range of its scores, and the finished model."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from errdash.building.scores import find_rows_out_of_range
from errdash.data.dataset import Dataset
from errdash.data.layout import ScoreColumns
from errdash.metrics.arrays import Array
from errdash.problems import Check, InputError, Remark
from errdash.schema.assignment import Candidate, RoleError, Roles
from errdash.schema.columns import Values
from errdash.schema.evidence import is_often_below_floor
from errdash.schema.join import Joined
from errdash.schema.labels import parse_index
from errdash.schema.measures import compute_auc, sample_predictions, softmax, sum_tolerance, sums_to
from errdash.schema.score_scales import is_rating
from errdash.tables.checks import name_rows
from errdash.wording import count, inflect, quote_list, quoted

_SAMPLE = 20_000
_SAMPLE_CELLS = 2_000_000
_ENOUGH = 100  # rows, from which a perfect result is more likely a mistake
_OFTEN = 10  # rows
_KEPT = "It is used as it is, never flipped."


def check_roles(roles: Roles) -> None:
    """Raise if these roles do not make a model."""
    kinds = [role for role in ("probabilities", "logits", "confidence", "score") if getattr(roles, role)]
    if roles.multi_label:
        if not roles.truth_columns:
            raise InputError(
                "No column holds the true labels. Choose a column of lists, or one 0/1 column a label.", "truth"
            )
        if roles.confidence or roles.score or len(kinds) > 1:
            raise InputError("Each label needs a score of its own. Choose probabilities or logits.", "probabilities")
        if not kinds and not roles.pred:
            raise InputError("No column holds predictions or scores. Choose a score for each label.", "probabilities")
    elif len(kinds) > 1:
        raise InputError(
            f"A model has one kind of scores, but both {kinds[0]} and {kinds[1]} are set. "
            "Keep one; another column can be a scoring variant.",
            "sureness",
        )
    elif roles.correct:
        if kinds and not roles.confidence:
            raise InputError(
                f"Rows that are only right or wrong have no classes for {quote_list(roles.score_columns, 3)} to "
                "score. Choose it as a scoring variant, or as the confidence.",
                "confidence",
            )
    elif roles.pred is None and roles.confidence:
        raise InputError(
            f"The confidence {quoted(roles.confidence)} needs the label that it is for. Choose the prediction column.",
            "pred",
        )
    elif roles.pred is None and not kinds:
        raise InputError(
            "No column holds predictions or scores. Choose the score columns, or the prediction column.", "pred"
        )
    if twice := set(roles.truth_columns) & {roles.pred, *roles.score_columns}:
        raise InputError(
            f"{quote_list(twice)} cannot be both the truth and the model's output. Choose another for one."
        )


def check_confidence_scales(values: Values, given: Roles, models: list[Roles]) -> None:
    """Ask about a confidence that is a rating, which says which rows are surer but not how sure."""
    samples = {model.confidence: values.sample(model.confidence) for model in models if model.confidence}
    ratings = {name: sample for name, sample in samples.items() if sample is not None and is_rating(name, sample)}
    if not ratings:
        return
    names, highest = quote_list(list(ratings), 3), max(np.nanmax(sample) for sample in ratings.values())
    answer = replace(given, confidence=None, sureness=(*given.sureness, *ratings))
    message = (
        f"{names} reaches only {highest:g}, so it is a rating on some scale, such as out of 10, and no percentage. "
        "For calibration, divide it by the top of its scale. To rank the rows by it, choose it as a scoring variant."
    )
    raise RoleError(message, given, "sureness", [Candidate(answer, f"{names} ranks the rows", "no calibration")])


def check_duplicate_ids(joined: Joined, truth_columns: tuple[str, ...], file_name: str) -> None:
    for column in truth_columns:
        if column in joined.conflicts:
            raise InputError(
                f"{file_name} gives the duplicate id {quoted(joined.conflicts[column])} different true labels. "
                "Keep one row for each id. If further columns tell such rows apart, name them alike in both files."
            )


def check_range(stated: ScoreColumns, probabilities: Array, row_numbers: Array | None, checks: list[Check]) -> None:
    """Raise if a probability is further outside 0 to 1 than rounding explains."""
    what, low, high = quote_list(stated.columns, 3), probabilities.min(), probabilities.max()
    if low >= 0 and high <= 1:
        return
    if (is_far := find_rows_out_of_range(probabilities)).any():
        raise InputError(
            f"Probabilities lie from 0 to 1, but those in {what} reach {high if high > 1 else low:g}, with "
            f"{name_rows(is_far, row_numbers)} out of range. Correct them, or read the values as a raw score, "
            "a scoring variant or logits.",
            "logits",
        )
    rows = count(int(find_rows_out_of_range(probabilities, slack=0).sum()), "row")
    finding = f"In {rows}, a value in {what} lies just outside 0 to 1, and is clipped for calibration."
    checks.append(Remark("info", finding, "This is rounding, and needs no action."))


def check_sums(stated: ScoreColumns, scores: Array, row_numbers: Array | None, checks: list[Check]) -> None:
    """Warn of probabilities that do not sum to 1, and of logits that do."""
    if stated.kind == "logits":
        if not stated.has_members and sums_to(1, scores[:1000]):
            what = f"The scores in {quote_list(stated.columns, 3)}"
            finding = f"{what} are read as logits, but sum to 1 like probabilities."
            checks.append(Check("warning", finding, "If they are, say so.", "probabilities"))
        return
    sums = scores.sum(axis=-1).reshape(len(scores), -1).mean(axis=1)
    is_off = np.abs(sums - 1) > sum_tolerance(scores.shape[-1])
    if is_off.any():
        finding = (
            f"The probabilities do not sum to 1 in {name_rows(is_off, row_numbers)}: "
            f"the sums run from {sums.min():.3g} to {sums.max():.3g}. They are used as they are."
        )
        checks.append(Check("warning", finding, "Add any class that lacks a column, or divide each row by its sum."))


def check_scored_classes(stated: ScoreColumns, classes: tuple[str, ...], checks: list[Check]) -> None:
    """Raise if a class has two scores, and warn if one has none."""
    scored = set(stated.classes)
    if len(scored) < len(stated.classes):
        raise InputError(f"Two of {quote_list(stated.columns)} are for the same class. Choose one column a class.")
    if unscored := [name for name in classes if name not in scored]:
        whose = inflect(unscored, "its", "their")
        finding = f"No score column is for {quote_list(unscored)}, so {whose} probability is taken as 0."
        checks.append(Check("warning", finding, "Give each class a column, and empty any label that marks a gap."))


def check_class_names(dataset: Dataset, given: Roles) -> None:
    """Ask where a word that is never true is mostly predicted for one that is never predicted, and the reverse."""
    predicted, size = dataset.output.predicted, len(dataset.classes)
    if given.classes or given.exact or predicted is None or dataset.layout.pred is None:
        return
    rows = sample_predictions(dataset, _SAMPLE)
    truth, predicted = dataset.truth[rows], predicted[rows]
    if not (truth == predicted).any():  # then nothing shows that the model follows the truth at all
        return
    true_rows, predicted_rows = np.bincount(truth, minlength=size), np.bincount(predicted, minlength=size)
    for code in np.flatnonzero((true_rows == 0) & (predicted_rows >= _OFTEN)):
        meetings = np.bincount(truth[predicted == code])
        partner = int(meetings.argmax())
        name, true_name = dataset.classes[code], dataset.classes[partner]
        is_pair = predicted_rows[partner] == 0 and 2 * meetings[partner] > max(predicted_rows[code], true_rows[partner])
        if is_pair and parse_index(name) is None:  # numbers may be counted otherwise, which is tried later
            message = (
                f"The model says {quoted(name)} where the truth says {quoted(true_name)}, and neither uses the other's "
                "word. If they are one class, write them alike. If they are two, list the classes."
            )
            answer = Candidate(replace(given, classes=dataset.classes), "They are two classes", "errors in those rows")
            raise RoleError(message, given, "classes", [answer])


def review_model(dataset: Dataset, roles: Roles) -> list[Check]:
    """Return checks on scores that run backwards or disagree with the labels, and on what leaks."""
    rows = sample_predictions(dataset, min(_SAMPLE, _SAMPLE_CELLS // len(dataset.classes)))
    checks = list(_review_single_score(dataset, rows))
    if dataset.output.predicted is not None:
        wrong = dataset.output.predicted[rows] != dataset.truth[rows]
        checks += _review_class_scores(dataset, rows, dataset.output.predicted[rows])
        checks += _review_sureness(dataset, rows, wrong)
        checks += _review_accuracy(dataset, dataset.output.predicted, rows, roles)
    return checks + list(_review_leaks(dataset))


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
        yield Check("doubt" if is_clear else "info", finding, remedy, "score_label")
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
        yield Check("info", finding, remedy)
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
        if not dataset.is_graded and is_often_below_floor(dataset.output.confidence[rows], len(dataset.classes)):
            finding = (
                f"The confidence is often below 1 in {len(dataset.classes):,}, the least that a top class can have."
            )
            yield Check("warning", finding, "If it is one class's probability, make it the score.", "score")
    for name, variant in dataset.output.user_variants.items():
        if _is_backwards(variant.values[rows], wrong == variant.higher_is_wrong, 2):
            meaning, option = ("wrong", "sureness") if variant.higher_is_wrong else ("right", "wrongness")
            finding = f"{quoted(name)} runs backwards: higher should mean more likely {meaning}, but it is the reverse."
            yield Check("doubt", finding, f"{_KEPT} If that is its meaning, say so.", option)


def _review_leaks(dataset: Dataset) -> Iterator[Check]:
    for name, how in dataset.leaks.items():
        if name in dataset.output.user_variants:
            finding = f"The scoring variant {quoted(name)} {how}, so its results are too good to be true."
            yield Check("doubt", finding, "Use a score that is known before the truth is.")
        else:
            remedy = "It is kept out of scoring variants, learning and the search for weak spots."
            yield Remark("info", f"{quoted(name)} {how}.", remedy)
    if dataset.leaks_by_absence:
        finding = f"The empty cells of {quote_list(dataset.leaks_by_absence)} give away the truth."
        yield Remark("info", finding, "Read nothing into which cells are empty.")
