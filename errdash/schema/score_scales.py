"""What a model's scores are: their shape, kind and unit, and the class that a single score is for."""

import re
from dataclasses import replace

import numpy as np

from errdash.data.layout import ScoreColumns, Unit
from errdash.metrics.arrays import PROBABILITY_SLACK, Array
from errdash.problems import Check, InputError
from errdash.schema.assignment import Roles
from errdash.schema.classes import CONVENTIONAL_POSITIVES, pick_positive
from errdash.schema.labels import find_label, get_polarity, normalize_label
from errdash.schema.measures import compute_auc, in_unit_range, is_whole, measure_separation, sample_rows, sums_to
from errdash.schema.names import parse_name, split_words, suggests
from errdash.schema.score_classes import ClassFinder
from errdash.wording import quote_list, quoted

REGRESSION = "This looks like regression, and errdash judges classifiers only."

_SAYS_PERCENT = re.compile(r"prob(?!e|lem|it)|wahrscheinlich|percent(?!ile)|pct|%", re.IGNORECASE)
_PLAIN_SKILL = 0.2  # a ROC-AUC outside 0.4 to 0.6
_HIGHEST_RATING = 20
_SAY_WHICH = "If it is for another class, say which."


def guess_matrix_shape(roles: Roles, matrix: Array, n_classes: int, *, are_unnamed_vectors: bool) -> ScoreColumns:
    """Return the columns of a score a class, with whether a row holds an ensemble's members, and on which axis."""
    stated = ScoreColumns(roles.score_columns, "logits" if roles.logits else "probabilities")
    head = matrix[:200]
    if matrix.ndim == 3:
        may_be_turned = are_unnamed_vectors and not sums_to(1, head)
        is_turned = may_be_turned and (sums_to(1, head.swapaxes(1, 2)) or head.shape[1] == n_classes > head.shape[2])
        return replace(stated, has_members=True, classes_first=is_turned)
    if are_unnamed_vectors and not roles.logits and n_classes == 2 < head.shape[1] and in_unit_range(head):
        # Several draws of the second class's probability sum to more than any one distribution.
        return replace(stated, has_members=bool(np.nanmax(head.sum(axis=1), initial=0) > 1.5))
    return stated


def guess_margins(stated: ScoreColumns, matrix: Array, checks: list[Check]) -> ScoreColumns:
    """Return one number and its negative as a raw score, unless they are called logits."""
    is_called_logits = any(word.startswith("log") for word in split_words(stated.columns[0]))
    if stated.kind != "logits" or matrix.shape[1:] != (2,) or is_called_logits:
        return stated
    if not np.array_equal(matrix[:, 0], -matrix[:, 1]):
        return stated
    finding = f"The scores in {quote_list(stated.columns)} are one margin and its negative, so they are a raw score."
    checks.append(Check("info", finding, "It has no calibration. If they are logits, name them so."))
    return replace(stated, kind="raw", cut=0.0)


def guess_unit(stated: ScoreColumns, scores: Array, checks: list[Check], *, is_multi_label: bool = False) -> Unit:
    """Return the unit in which probabilities or confidences are written."""
    what, highest = quote_list(stated.columns, 3), scores.max()
    if stated.kind == "confidence" and highest <= 0:
        if suggests("logarithm", stated.columns[0]):
            return "logarithm"
        if scores.min() < -PROBABILITY_SLACK:
            finding = f"Read {what} as log-probabilities, since none is above 0."
            checks.append(Check("info", finding, "If they are not, choose it as a scoring variant.", "sureness"))
            return "logarithm"
    if highest <= 1 + PROBABILITY_SLACK:
        return "plain"
    if is_multi_label and highest > 10:  # the scores of several labels need not sum to 100
        are_percentages = _are_mostly_percentages(scores)
    else:
        sample = scores[sample_rows(len(scores), 1000)]
        are_percentages = _are_mostly_percentages(sample) and (sample.ndim == 1 or sums_to(100, sample))
    if not are_percentages:
        return "plain"
    checks.append(Check("info", f"Read {what} as percentages.", "If they are not, give them another role."))
    return "percent"


def _are_mostly_percentages(scores: Array) -> bool:
    tops = scores.max(axis=-1) if scores.ndim > 1 else scores
    return bool(np.mean(tops > 1.5) > 0.5) and in_unit_range(scores, 100)


def guess_single_kind(roles: Roles, scores: Array) -> ScoreColumns:
    """Return a single column's kind and cut: by its role, else by its name and its finite values."""
    columns = roles.score_columns
    if roles.confidence:
        return ScoreColumns(columns, "confidence")
    kinds = parse_name(columns[0]).kinds
    is_logit = bool(roles.logits) or ("logit" in kinds and "probability" not in kinds)
    if roles.probabilities or (not is_logit and _look_like_probabilities(scores, is_margin="decision" in kinds)):
        return ScoreColumns(columns, "probability", cut=0.5)
    if not is_logit:
        return ScoreColumns(columns, "raw", cut=0.0 if "decision" in kinds else None)
    if suggests("logarithm", columns[0]) and scores.max() <= 0:
        return ScoreColumns(columns, "raw", cut=float(np.log(0.5)))
    return ScoreColumns(columns, "logit", cut=0.0)


def _look_like_probabilities(scores: Array, *, is_margin: bool) -> bool:
    finite = scores[np.isfinite(scores)]
    return in_unit_range(finite) and not (is_margin and (finite < 0).any())


def is_rating(column: str, confidences: Array) -> bool:
    """Return whether a confidence is on a short scale, such as 1 to 5 or 0 to 10, and so is no percentage."""
    known = confidences[np.isfinite(confidences)]
    if not len(known) or _SAYS_PERCENT.search(column):
        return False
    return _are_mostly_percentages(known) and bool(known.max() <= _HIGHEST_RATING)


def refuse_stray_probabilities(column: str, scores: Array) -> None:
    """Raise where a code such as -1 or 999 stands among probabilities, since it would rank as a score."""
    if "probability" not in parse_name(column).kinds:
        return
    is_stray = np.isfinite(scores) & (np.abs(scores - 0.5) > 0.5 + PROBABILITY_SLACK)
    strays = np.unique(scores[is_stray])
    if 0 < len(strays) <= 2 and is_whole(strays) and is_stray.mean() < 0.5 and not is_whole(scores):
        raise InputError(
            f"{quoted(column)} holds probabilities, and {strays[0]:g}, which is none. "
            "Correct or empty those cells, or choose the column as a raw score.",
            "score",
        )


def guess_if_too_small(
    stated: ScoreColumns, scores: Array, checks: list[Check], *, is_true: Array, is_predicted: Array
) -> ScoreColumns:
    """Return a score as raw where the labels and the truth both put its class far higher, unless it is named."""
    (column,) = stated.columns
    hits = int((is_true & is_predicted).sum())
    if stated.kind != "probability" or "probability" in parse_name(column).kinds or hits < 10:
        return stated
    if scores.max() >= 0.5 or 3 * scores[is_predicted].sum() > hits:
        return stated
    finding = f"{quoted(column)} stays far too low even where its class is rightly predicted, so it is no probability."
    checks.append(Check("info", finding, "If it is one, say so.", "probabilities"))
    return replace(stated, kind="raw", cut=None)


def guess_raw_scale(stated: ScoreColumns, scores: Array, checks: list[Check]) -> ScoreColumns:
    """Return a raw score without a cut as percentages, if its name and its values both say so."""
    (column,) = stated.columns
    could_be_percent = in_unit_range(scores, 100) and scores.max() > 10 and np.mean(scores > 1) > 0.3
    if could_be_percent and _SAYS_PERCENT.search(column):
        remedy = "If it is a raw score, its ranking still holds: skip calibration and set a threshold."
        checks.append(Check("info", f"Read {quoted(column)} as percentages, by its name.", remedy, "threshold"))
        return replace(stated, kind="probability", unit="percent", cut=0.5)
    finding = f"{quoted(column)} runs from {scores.min():.4g} to {scores.max():.4g}, so it is read as a raw score."
    other, option = ("percentages", "probabilities") if could_be_percent else ("logits", "logits")
    remedy = f"It ranks rows, but has no calibration. If it holds {other}, say so."
    checks.append(Check("info", finding, remedy, option))
    return stated


def guess_scored_class(
    roles: Roles,
    scores: Array,
    classes: tuple[str, ...],
    checks: list[Check],
    *,
    truth: Array,
    predicted: Array | None,
    positive: str | None,
    was_chosen: bool,
) -> int:
    """Return the code of a single score's class. Where the user chose the column, higher means `positive`."""
    column = roles.score_columns[0]
    if roles.score_label is not None:
        code = find_label(classes, roles.score_label)
        if code is None:
            raise InputError(
                f"The score is said to be for {quoted(roles.score_label)}, which is no class. "
                f"Choose its label from {quote_list(classes, 20)}.",
                "score_label",
            )
        return code
    wanted = None if positive is None else find_label(classes, positive)
    named = _find_class_by_name(column, classes)
    if was_chosen and wanted is not None:
        if named not in (None, wanted):
            finding = f"{quoted(column)} is read as the score of {quoted(classes[wanted])}, despite its name."
            checks.append(Check("info", finding, _SAY_WHICH, "score_label"))
        return wanted
    if named is not None:
        return named
    if len(classes) > 2:
        raise _explain_many_classes(column, scores, classes)

    def guess(code: int, reason: str, *, is_doubted: bool = False) -> int:
        finding = f"Read {quoted(column)} as the score of {quoted(classes[code])}, {reason}."
        checks.append(Check("warning" if is_doubted else "info", finding, _SAY_WHICH, "score_label"))
        return code

    conventional = next((code for code, name in enumerate(classes) if name.casefold() in CONVENTIONAL_POSITIVES), None)
    if predicted is not None and (code := _find_class_by_predictions(scores, predicted, conventional)) is not None:
        return code if code == conventional else guess(code, "as the predicted labels show")
    rows = sample_rows(len(scores), 100_000)
    # Of the classes 1 and 2, tools score the second; so only 1 beside 0 or -1 goes without saying.
    if {get_polarity(name) for name in classes} == {True, False}:
        code = next(code for code, name in enumerate(classes) if get_polarity(name))
        # A probability is of the yes, and so is y_score. A credit score or an outlier detector's may run either way.
        if guess_single_kind(roles, scores).kind == "raw" and not was_chosen and not _speaks_of_yes(column):
            skill, has_skill = measure_separation(scores[rows], truth[rows] == code)
            if has_skill and skill < 0:
                return guess(code, "the usual positive label", is_doubted=True)
        return code if normalize_label(classes[code]) == "1" else guess(code, "the usual positive label")
    if wanted is not None:
        code, reason = wanted, "the positive label"
    else:
        code = pick_positive(classes, np.bincount(truth, minlength=len(classes)))
        reason = "the usual positive label" if code == conventional else "the rarer class"
    return guess(code, reason, is_doubted=_fits_other_class(scores[rows], truth[rows] == code))


def _speaks_of_yes(column: str) -> bool:
    return not parse_name(column).kinds.isdisjoint({"probability", "label"}) or "yscore" in split_words(column)


def _fits_other_class(scores: Array, event: Array) -> bool:
    """Return whether the scores suit the other class better: by their order, or failing that by their mean."""
    skill, has_skill = measure_separation(scores, event)
    if has_skill or abs(skill) > _PLAIN_SKILL or not in_unit_range(scores) or event.all() or not event.any():
        return skill < 0 and (has_skill or skill < -_PLAIN_SKILL)
    mean, share = scores.mean(), event.mean()
    return bool(abs(mean - share) > abs(mean - (1 - share)) + _PLAIN_SKILL)


def is_unsupported_guess(check: Check) -> bool:
    """Return whether the check says that a score's class was guessed, and the truth did not bear that out."""
    return check.level == "warning" and check.remedy == _SAY_WHICH


def _find_class_by_name(column: str, classes: tuple[str, ...]) -> int | None:
    if (label := ClassFinder(classes).find_single_class(column)) is not None:
        return classes.index(label)
    singular = [name[:-1] if len(name) > 3 and name[-1] in "sS" else name for name in classes]
    if (label := ClassFinder(singular).find_single_class(column)) is not None:
        return singular.index(label)  # prob_dog, where the folders were called cats and dogs
    if len(classes) == 2 and (place := ClassFinder("01").find_single_class(column)) is not None:
        return int(place)  # proba_1 is the second class in sorted order
    sides = {get_polarity(name): code for code, name in enumerate(classes)}
    words = [word for word in split_words(column) if re.fullmatch("pos(itive)?|neg(ative)?", word)]
    return sides[words[0].startswith("pos")] if words and set(sides) == {True, False} and len(classes) == 2 else None


def _find_class_by_predictions(scores: Array, predicted: Array, conventional: int | None) -> int | None:
    rows = sample_rows(len(scores), 100_000)
    separation = compute_auc(scores[rows], predicted[rows] == 1)
    if separation is not None:
        return None if abs(separation - 0.5) < 0.4 else int(separation > 0.5)
    # Where the positive label is always predicted, a low threshold is likelier than a score for the other class.
    if in_unit_range(scores[rows]) and scores[rows].max() < 0.5 and predicted[0] != conventional:
        return 1 - int(predicted[0])
    return None


def _explain_many_classes(column: str, scores: Array, classes: tuple[str, ...]) -> InputError:
    if all(re.fullmatch(r"-?[\d.]+", name) for name in classes) and not in_unit_range(scores):
        return InputError(
            f"The truth has {len(classes):,} different numbers, and {quoted(column)} is a number too. {REGRESSION} "
            "Round the predictions to classes, or name the class that the score is for.",
            "score_label",
        )
    return InputError(
        f"{quoted(column)} is a single score, but there are {len(classes):,} classes ({quote_list(classes, 5)}). "
        f"Choose the prediction column, or name the class that the score is for.",
        "score_label",
    )
