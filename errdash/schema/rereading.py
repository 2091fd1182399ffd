"""Second thoughts about a finished model: where its values speak against a guessed role, the other ways to read it.

A role that the user gave is never doubted here, so an answer always ends its question.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from errdash.data import scores
from errdash.data.dataset import Dataset
from errdash.metrics.arrays import Array
from errdash.problems import Check
from errdash.schema.assignment import Roles
from errdash.schema.class_numbers import match_by_meaning, order_by_meaning
from errdash.schema.columns import FEW_ROWS
from errdash.schema.evidence import find_scored_class, is_often_below_floor
from errdash.schema.labels import parse_index
from errdash.schema.measures import (
    compute_auc,
    compute_kappa,
    measure_separation,
    rank_correlation,
    sample_predictions,
    softmax,
    sums_to,
)
from errdash.schema.names import parse_name, split_words
from errdash.schema.score_scales import is_unsupported_guess
from errdash.wording import listed, number, percent, quote_list, quoted

_CLEAR_GAIN = 0.3  # in fit, which no choice among readings gives by luck
_SAMPLE, _SAMPLE_CELLS = 50_000, 2_000_000
_ROWS_PER_CLASS, _FEWEST_ROWS_PER_CLASS = 20, 4
_FOLLOWS = 0.8  # the separation by which labels follow from a score, even with a threshold for each group
_LIST_THEM = "list the classes in the model's order."


@dataclass(frozen=True)
class Rereading:
    """With one answer, the file settles it and `check` says so. With several, `check` is the question."""

    check: Check
    answers: dict[str, Roles]  # by what each says. The last is the reading that is doubted
    least_fit: float | None = None  # that the first answer must reach, where only trying it can tell

    @property
    def first_answer(self) -> Roles:
        return next(iter(self.answers.values()))


def find_rereadings(model: Dataset, given: Roles, roles: Roles) -> Iterator[Rereading]:
    """Yield the doubts about a model that was read with the user's `given` roles, and resolved to `roles`."""
    if roles.others:  # an option reaches only the first of these models
        return
    if model.is_log and not model.is_graded:  # the harness's grades have confirmed this reading
        return
    if model.labels is not None:
        yield from _doubt_label_order(model, given)
        return
    if len(model.classes) < 2:
        return
    rows = sample_predictions(model, _SAMPLE)
    yield from _doubt_logits(model, given, roles)
    if model.output.predicted is not None:
        is_right = model.output.predicted[rows] == model.truth[rows]
        yield from _doubt_meanings(model, given, rows)
        yield from _doubt_class_order(model, given, roles, rows)
        yield from _doubt_confidence(model, given, roles, rows, is_right)
        yield from _doubt_low_confidence(model, given, roles, rows, is_right)
        yield from _doubt_variants(model, given, rows, is_right)
    yield from _doubt_scored_class(model, given, rows)
    yield from _doubt_scores_beside_labels(model, given, roles, rows)


def measure_fit(model: Dataset) -> float:
    """Return how well the output follows the truth: about 0 by chance, and 1 at best."""
    if model.labels is not None:
        return float(np.diag(_correlate_labels(model)).mean())
    rows = sample_predictions(model, _SAMPLE)
    truth = model.truth[rows]
    if (single := model.output.single_score) is not None and not model.layout.pred:
        return measure_separation(single.values[rows], truth == single.class_code)[0]
    assert model.output.predicted is not None
    return compute_kappa(truth, model.output.predicted[rows])


def describe_result(model: Dataset) -> str:
    """Return the figures that tell the answers to a question apart."""
    output, rows = model.output, sample_predictions(model, _SAMPLE)
    truth, figures = model.truth[rows], []
    if output.predicted is not None:
        is_right = output.predicted[rows] == truth
        figures.append(f"{percent(is_right.mean())} right")
        signals = [v.values[rows] * (-1 if v.higher_is_wrong else 1) for v in output.user_variants.values()]
        sureness = next(iter(signals), None) if output.confidence is None else output.confidence[rows]
        if sureness is not None and output.single_score is None:
            figures.append(f"a ROC-AUC of {number(compute_auc(sureness, is_right))} for finding the errors")
    if single := output.single_score:
        figures.append(f"a ROC-AUC of {number(compute_auc(single.values[rows], truth == single.class_code))}")
    return listed(figures)


def sort_training_last(sheets: list[str]) -> list[str]:
    return sorted(sheets, key=lambda sheet: not {"train", "training"}.isdisjoint(split_words(sheet)))


def _doubt_logits(model: Dataset, given: Roles, roles: Roles) -> Iterator[Rereading]:
    logits = model.output.logits
    if logits is not None and not given.logits and sums_to(1, logits[:1000]):
        finding = f"Read {quote_list(roles.logits, 3)} as probabilities, since each row sums to 1."
        check = Check("info", finding, "If they are logits, say so.", "logits")
        yield Rereading(check, {"": replace(given, probabilities=roles.logits)})


def _doubt_meanings(model: Dataset, given: Roles, rows: Array) -> Iterator[Rereading]:
    """Words say which is the 0 only by convention: scikit-learn's breast cancer data has 1 for benign."""
    truth, pred, predicted = model.layout.truth, model.layout.pred, model.output.predicted
    if given.classes or truth is None or pred is None or predicted is None:
        return
    words = order_by_meaning(truth.meanings) or order_by_meaning(pred.meanings)
    is_assumed = match_by_meaning(truth.meanings, pred.meanings) == pred.meanings
    if words and is_assumed and compute_kappa(model.truth[rows], predicted[rows]) < 0:
        finding = f"If {quoted(words[0])} is 0, as is usual, the model does worse than chance"
        check = Check("doubt", finding, "List the classes in the order of their numbers.", "classes")
        yield Rereading(check, offer_orders(given, [words[::-1], words]))


def offer_orders(given: Roles, orders: list[tuple[str, ...]]) -> dict[str, Roles]:
    return {f"The classes are in the order {quote_list(order)}": replace(given, classes=order) for order in orders}


def _doubt_class_order(model: Dataset, given: Roles, roles: Roles, rows: Array) -> Iterator[Rereading]:
    """Where the predictions follow the truth under other names, try the lists of classes that would explain it."""
    classes, stated = model.classes, model.layout.scores
    is_guessed = any(check.level == "info" and check.option == "classes" for check in model.checks)
    least_rows = _FEWEST_ROWS_PER_CLASS if is_guessed else _ROWS_PER_CLASS
    if given.classes or model.is_graded or len(rows) < least_rows * len(classes):
        return
    assert model.output.predicted is not None
    truth, predicted = model.truth[rows], model.output.predicted[rows]
    partners = _pair_classes(truth, predicted, len(classes))
    is_moved = partners[truth] != truth
    rows_per_class = is_moved.sum() / max(len(np.unique(truth[is_moved])), 2)
    if rows_per_class < least_rows:
        return
    # On few rows some order always fits a little, so it must fit very well, and is only offered.
    are_few = rows_per_class < _ROWS_PER_CLASS or len(rows) < _ROWS_PER_CLASS * len(classes)
    before, after = (compute_kappa(truth[is_moved], codes[is_moved]) for codes in (predicted, partners[predicted]))
    if after < max(before, 0) + (2 * _CLEAR_GAIN if are_few else max(_CLEAR_GAIN, 4 / np.sqrt(is_moved.sum()))):
        return
    least_fit = (compute_kappa(truth, predicted) + 2 * compute_kappa(truth, partners[predicted])) / 3
    are_numbers = all(parse_index(name) is not None for name in classes)
    if are_numbers and len(np.unique(truth)) == len(np.unique(predicted)) == len(classes) - 1:
        finding = "One of the truth and the predictions counts the classes from 0, so both are counted from 1."
        check = Check("info", finding, f"If that is wrong, {_LIST_THEM}", "classes")
        from_one = tuple(map(str, range(1, len(classes))))
        yield Rereading(check, {"": replace(given, classes=from_one)}, least_fit)
    if are_numbers and len(classes) == 2 and not is_guessed:  # 1 is 1, so this is only a model that runs backwards
        return
    current = stated.classes if stated and len(stated.classes) > 1 else classes
    for order in _list_orders(current, classes, partners):
        answers = {f"The classes are in the order {quote_list(order, 4)}": replace(given, classes=order)}
        if len(classes) > 2 and not roles.pred and not are_few:
            finding = f"Took the classes in the order {quote_list(order)}: only then do the scores follow the truth."
            check = Check("info", finding, f"If that is wrong, {_LIST_THEM}", "classes")
        else:
            finding = "The predictions follow the truth under other names, so the order of the classes is not clear"
            check = Check("doubt", finding, _LIST_THEM.capitalize(), "classes")
            answers[f"The classes are in the order {quote_list(current, 4)}"] = replace(given, classes=current)
        yield Rereading(check, answers, least_fit)


def _pair_classes(truth: Array, predicted: Array, n_classes: int) -> Array:
    """Return a different true class for each predicted one. The commonest pairs go first."""
    pairs, counts = np.unique(predicted.astype(np.int64) * n_classes + truth, return_counts=True)
    partners, free = np.full(n_classes, -1), set(range(n_classes))
    for pair in pairs[np.argsort(-counts, kind="stable")].tolist():
        predicted_code, true_code = divmod(pair, n_classes)
        if partners[predicted_code] < 0 and true_code in free:
            partners[predicted_code] = true_code
            free.remove(true_code)
    partners[partners < 0] = sorted(free)
    return partners


def _list_orders(current: tuple[str, ...], classes: tuple[str, ...], partners: Array) -> list[tuple[str, ...]]:
    """Return the order if the model counts through the list, and the order if the truth does."""
    forward = {name: classes[partner] for name, partner in zip(classes, partners, strict=True)}
    backward = {partner: name for name, partner in forward.items()}
    return list(dict.fromkeys(tuple(names.get(name, name) for name in current) for names in (forward, backward)))


def _doubt_label_order(model: Dataset, given: Roles) -> Iterator[Rereading]:
    """Where the positions of a multi-label vector have no names, each may plainly follow another label."""
    assert model.labels is not None
    names = model.labels.names
    is_guessed = any(check.option == "classes" for check in model.checks)
    if given.classes or not is_guessed or len(names) ** 2 > _SAMPLE_CELLS or len(model) < _ROWS_PER_CLASS * len(names):
        return
    correlations = _correlate_labels(model)
    own, best = np.diag(correlations), correlations.max(axis=1)
    is_moved = best > np.maximum(own, 0) + max(_CLEAR_GAIN, 4 / np.sqrt(len(model)))
    partners = np.where(is_moved, correlations.argmax(axis=1), np.arange(len(names)))
    if len(set(partners)) < len(names):
        if (own[is_moved] < _CLEAR_GAIN / 3).sum() > 1:
            yield _ask_for_label_order(names, correlations, given)
        return
    if not is_moved.any():
        return
    least_fit = float(own.mean() + 2 * np.where(is_moved, best, own).mean()) / 3
    for order in _list_orders(names, names, partners):
        finding = f"Took the labels in the order {quote_list(order)}: only then does the model follow the truth."
        check = Check("info", finding, "If theirs is another, give it.", "classes")
        yield Rereading(check, {"": replace(given, classes=order)}, least_fit)


def _ask_for_label_order(names: tuple[str, ...], correlations: Array, given: Roles) -> Rereading:
    """Some positions plainly follow other labels, but not all can be placed."""
    from scipy.optimize import linear_sum_assignment

    likeliest = tuple(names[partner] for partner in linear_sum_assignment(correlations, maximize=True)[1])
    answers = {
        f"The labels are in the order {quote_list(order, 4)}": replace(given, classes=order)
        for order in (likeliest, names)
    }
    finding = "The outputs follow the truth under other labels, so their order is not clear"
    return Rereading(Check("doubt", finding, "List the labels in the model's order.", "classes"), answers)


def _correlate_labels(model: Dataset) -> Array:
    """Return the correlation of each label's output (a row) with each label's truth (a column)."""
    labels = model.labels
    assert labels is not None
    rows = sample_predictions(model, min(_SAMPLE, _SAMPLE_CELLS // len(labels.names)))
    outputs = labels.predicted if labels.scores is None else labels.scores
    parts = (matrix[rows].astype(np.float64).clip(-50, 50) for matrix in (outputs, labels.truth))
    output, truth = ((part - part.mean(axis=0)) / np.maximum(part.std(axis=0), 1e-12) for part in parts)
    return np.asarray(output.T @ truth / len(rows))


def _doubt_confidence(model: Dataset, given: Roles, roles: Roles, rows: Array, is_right: Array) -> Iterator[Rereading]:
    """Values that no confidence can have may be the probability of one class, or of each row's true class."""
    output, column, n_classes = model.output, roles.confidence, len(model.classes)
    if given.confidence or column is None or output.confidence is None or output.predicted is None or model.is_graded:
        return
    values, name = output.confidence[rows], quoted(column)
    on_errors = values[~is_right]
    is_low_on_errors = is_often_below_floor(np.unique(on_errors), n_classes) and on_errors.max() <= 0.5
    if is_low_on_errors and (values[is_right] >= 0.99 / n_classes).all():
        unused = {f"{name} is computed from the truth": replace(given, ignored=(*given.ignored, column))}
        finding = f"{name} is too low for a confidence on the errors alone, like the probability of the true class"
        if "confidence" in parse_name(column).kinds:
            check = Check("doubt", finding, "Ignore the column, or choose it as the confidence.", "confidence")
            yield Rereading(check, unused | {f"{name} is the confidence": replace(given, confidence=column)})
        else:
            check = Check("info", f"{finding}, so it is not used.", "If it is the confidence, say so.", "confidence")
            yield Rereading(check, unused)
    code = find_scored_class(values, output.predicted[rows])
    if n_classes > 2 and code is not None and is_often_below_floor(values, n_classes):
        label = model.classes[code]
        finding = f"Read {name} as the score of {quoted(label)}, as the predicted labels show."
        check = Check("info", finding, "If it is the confidence, say so.", "confidence")
        yield Rereading(check, {"": replace(given, pred=roles.pred, score=(column,), score_label=label)})


def _doubt_low_confidence(
    model: Dataset, given: Roles, roles: Roles, rows: Array, is_right: Array
) -> Iterator[Rereading]:
    """Between two classes, a low confidence that misses the errors may be a class's score or an uncertainty."""
    confidence, column = model.output.confidence, roles.confidence
    if given.confidence or column is None or confidence is None or model.is_graded or len(model.classes) != 2:
        return
    values, name = confidence[rows], quoted(column)
    skill, tells_errors = measure_separation(values, is_right)
    tells_classes = measure_separation(values, model.truth[rows] == 1)[1]
    if is_often_below_floor(values, 2) and (skill < 0 if tells_errors else tells_classes):
        finding = f"{name} is often below one half, which the confidence in one of two classes is not"
        check = Check("doubt", finding, "Choose it as the score, a scoring variant or the confidence.", "confidence")
        answers = {
            f"{name} is one class's score": replace(given, pred=roles.pred, score=(column,)),
            f"{name} is an uncertainty": replace(given, wrongness=(*given.wrongness, column)),
            f"{name} is the confidence": replace(given, confidence=column),
        }
        yield Rereading(check, answers)


def _doubt_variants(model: Dataset, given: Roles, rows: Array, is_right: Array) -> Iterator[Rereading]:
    """A variant that runs backwards is turned if the confidence agrees, and asked about if its name says nothing."""
    for column, variant in model.output.user_variants.items():
        sureness = -variant.values[rows] if variant.higher_is_wrong else variant.values[rows]
        skill, has_skill = measure_separation(sureness, is_right)
        if column in (*given.wrongness, *given.sureness) or not has_skill or skill > 0:
            continue
        name = quoted(column)
        answers = {
            f"A higher {name} means more likely wrong": replace(given, wrongness=(*given.wrongness, column)),
            f"A higher {name} means more likely right": replace(given, sureness=(*given.sureness, column)),
        }
        if scores.has_confidence(model.output):
            if rank_correlation(sureness, scores.confidence(model.output)[rows]) < -0.5:
                meaning, answer = list(answers.items())[variant.higher_is_wrong]
                option = "wrongness" if variant.higher_is_wrong else "sureness"
                finding = f"{meaning}, as the model's own confidence shows."
                yield Rereading(Check("info", finding, "If it is the reverse, say so.", option), {meaning: answer})
        elif parse_name(column).kinds == {"score"} and not parse_name(column).rest and not model.is_graded:
            finding = f"{name} is higher on the errors, and its name does not say which way it runs"
            yield Rereading(Check("doubt", finding, "Choose it as a scoring variant.", "wrongness"), answers)


def _doubt_scored_class(model: Dataset, given: Roles, rows: Array) -> Iterator[Rereading]:
    """A score that runs backwards is never flipped for that alone. But its class may have been a mere guess."""
    single = model.output.single_score
    if single is None or given.score_label is not None or len(model.classes) != 2:
        return
    code, values, name = single.class_code, single.values[rows], quoted(single.column)
    skill, has_skill = measure_separation(values, model.truth[rows] == code)
    is_backwards = has_skill and skill < 0
    guessed, other = model.classes[code], model.classes[1 - code]
    answers = {f"{name} is for {quoted(label)}": replace(given, score_label=label) for label in (other, guessed)}
    predicted = model.output.predicted if model.layout.pred and is_backwards and not given.score else None
    if predicted is not None and measure_separation(values, predicted[rows] == code)[0] < -_FOLLOWS:
        finding = f"Read {name} as the score of {quoted(other)}, as the predicted labels and the truth both show."
        check = Check("info", finding, "If it is for another class, say which.", "score_label")
        yield Rereading(check, {"": replace(given, score_label=other)})
    elif any(map(is_unsupported_guess, model.checks)):
        finding = f"Nothing says which class {name} is for"
        yield Rereading(Check("doubt", finding, "Name the class that the score is for.", "score_label"), answers)


def _doubt_scores_beside_labels(model: Dataset, given: Roles, roles: Roles, rows: Array) -> Iterator[Rereading]:
    """Scores that the model's predictions do not follow from are another model's, or a feature."""
    predicted = model.output.predicted
    is_stated = given.score_columns or given.score_label or (given.classes and model.output.single_score is None)
    if is_stated or roles.pred is None or predicted is None or len(rows) < FEW_ROWS:
        return
    agreement = _measure_following(model, rows, predicted[rows])
    if agreement is None or agreement >= (_FOLLOWS if len(model.classes) == 2 else _FOLLOWS / 2):
        return
    names = quote_list(roles.score_columns, 3)
    finding = f"The predicted labels in {quoted(roles.pred)} do not follow from {names}"
    without_scores = replace(given, pred=roles.pred, ignored=(*given.ignored, *roles.score_columns))
    answers = {f"The model is {quoted(roles.pred)}": without_scores}
    scores_fit = _measure_following(model, rows, model.truth[rows]) or 0
    if given.pred or compute_kappa(model.truth[rows], predicted[rows]) > 0.1 or scores_fit < _CLEAR_GAIN:
        remedy = "To judge those scores, give the predicted labels no role."
        yield Rereading(Check("info", f"{finding}, so only the labels are judged.", remedy, "ignore"), answers)
    else:  # only the scores know the truth, so the labels may be the stray column
        answers[f"The model is {names}"] = replace(given, ignored=(*given.ignored, roles.pred))
        yield Rereading(Check("doubt", finding, "Give one of them no role.", "ignore"), answers)


def _measure_following(model: Dataset, rows: Array, codes: Array) -> float | None:
    """Return how much higher a class's score is on the rows with that label, from -1 to 1. None if nothing tells."""
    output = model.output
    matrix = output.probabilities if output.logits is None else output.logits
    if output.single_score is not None:
        by_class = {output.single_score.class_code: output.single_score.values[rows]}
    elif matrix is not None:
        kept = _SAMPLE_CELLS // len(model.classes)
        codes, shares = codes[:kept], matrix[rows[:kept]]
        shares = shares if output.logits is None else softmax(shares.astype(np.float64))
        commonest = np.argsort(-np.bincount(codes[codes >= 0]), kind="stable")[:10]
        by_class = {int(code): shares[:, code] for code in commonest}
    else:
        return None
    areas = [compute_auc(values, codes == code) for code, values in by_class.items()]
    known = [area for area in areas if area is not None]
    return 2 * float(np.mean(known)) - 1 if known else None
