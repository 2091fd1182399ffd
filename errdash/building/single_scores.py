"""A single column of scores: which class it is for, and on which scale."""

import re
from typing import Literal

import numpy as np

from errdash.building.matrices import as_probabilities
from errdash.building.truth_column import REGRESSION
from errdash.data.output import SingleScore
from errdash.metrics.arrays import Array
from errdash.problems import Check, InputError
from errdash.schema.assignment import Roles
from errdash.schema.labels import Labels, find_label, format_label, get_polarity, normalize_label
from errdash.schema.measures import compute_auc, in_unit_range, sample_rows
from errdash.schema.names import parse_name, split_words, suggests
from errdash.schema.positive import CONVENTIONAL_POSITIVES, pick_positive
from errdash.schema.score_classes import ClassFinder
from errdash.wording import count, quote_list, quoted

_OPPOSITES = [("0", "1"), ("False", "True"), ("no", "yes"), ("negative", "positive"), ("neg", "pos"), ("-1", "1")]
_SAYS_PERCENT = re.compile(r"prob(?!e|lem|it)|wahrscheinlich|percent(?!ile)|pct|%", re.IGNORECASE)
_SAY_WHICH = "If it is for another class, say which."
_CERTAIN_LOGIT = 36.0  # where log loss clips a probability


def unseen_class(column: str, truth: Labels, pred: Labels | None, wanted: str | None) -> list[str]:
    """The second class of a two-class score, where the rows happen to hold only one."""
    if len(truth.keys | (pred.keys if pred else set())) > 1:
        return []
    only = truth.names[0]
    for pair in _OPPOSITES:
        for this, other in (pair, pair[::-1]):
            if only.casefold() == this.casefold():
                return [other.upper() if only.isupper() else other.capitalize() if only.istitle() else other]
    if wanted is not None and find_label([only], wanted) is None:
        return [format_label(wanted)]
    named = re.fullmatch(r"\.?(?:p|pred|prob|proba|probability)[_. ](.+)", column, re.IGNORECASE)
    return [
        named[1]
        if named and parse_name(named[1]).rest and normalize_label(named[1]) != normalize_label(only)
        else f"not {only}"
    ]


def scored_class(
    column: str,
    values: Array,
    classes: tuple[str, ...],
    truth: Array,
    predicted: Array | None,
    roles: Roles,
    positive: str | None,
    was_chosen: bool,
    checks: list[Check],
) -> int:
    """`was_chosen`: the user named this column as the score, which means that higher is the positive label."""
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
    named = _named_class(column, classes)
    if was_chosen and wanted is not None:
        if named not in (None, wanted):
            finding = f"{quoted(column)} is read as the score of {quoted(classes[wanted])}, despite its name."
            checks.append(Check("warning", finding, _SAY_WHICH, "score_label"))
        return wanted
    if named is not None:
        return named
    if len(classes) > 2:
        raise _too_many_classes(column, values, classes)

    def guess(code: int, reason: str, level: Literal["info", "warning"] = "info") -> int:
        finding = f"Read {quoted(column)} as the score of {quoted(classes[code])}, {reason}."
        checks.append(Check(level, finding, _SAY_WHICH, "score_label"))
        return code

    conventional = next((code for code, name in enumerate(classes) if name.casefold() in CONVENTIONAL_POSITIVES), None)
    if predicted is not None and (shown := _class_shown(values, predicted, conventional)) is not None:
        return shown if shown == conventional else guess(shown, "as the predicted labels show")
    # Of the classes 1 and 2, tools score the second; so only 1 beside 0 or -1 goes without saying.
    if {get_polarity(name) for name in classes} == {True, False}:
        code = next(code for code, name in enumerate(classes) if get_polarity(name))
        return code if normalize_label(classes[code]) == "1" else guess(code, "the usual positive label")
    if wanted is not None:
        return guess(wanted, "the positive label")
    code = pick_positive(classes, np.bincount(truth, minlength=len(classes)))
    return guess(code, "the usual positive label" if code == conventional else "the rarer class", "warning")


def _named_class(column: str, classes: tuple[str, ...]) -> int | None:
    if (label := ClassFinder(classes).find_single_class(column)) is not None:
        return classes.index(label)
    singular = [name[:-1] if len(name) > 3 and name[-1] in "sS" else name for name in classes]
    if (label := ClassFinder(singular).find_single_class(column)) is not None:
        return singular.index(label)  # prob_dog, where the folders were called cats and dogs
    if len(classes) == 2 and (place := ClassFinder("01").find_single_class(column)) is not None:
        return int(place)  # proba_1 is the second class in sorted order
    sides = {get_polarity(name): code for code, name in enumerate(classes)}
    said = [word.startswith("pos") for word in split_words(column) if re.fullmatch("pos(itive)?|neg(ative)?", word)]
    return sides[said[0]] if said and set(sides) == {True, False} and len(classes) == 2 else None


def _class_shown(values: Array, predicted: Array, conventional: int | None) -> int | None:
    rows = sample_rows(len(values), 100_000)
    separation = compute_auc(values[rows], predicted[rows] == 1)
    if separation is not None:
        return None if abs(separation - 0.5) < 0.4 else int(separation > 0.5)
    # Where the positive label is always predicted, a low threshold is likelier than a score for the other class.
    if in_unit_range(values[rows]) and values[rows].max() < 0.5 and predicted[0] != conventional:
        return 1 - int(predicted[0])
    return None


def _too_many_classes(column: str, values: Array, classes: tuple[str, ...]) -> InputError:
    if all(re.fullmatch(r"-?[\d.]+", name) for name in classes) and not in_unit_range(values):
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


def is_probability(column: str, values: Array, roles: Roles) -> bool:
    """By its role, else by its name and its finite values."""
    if roles.probabilities:
        return True
    finite = values[np.isfinite(values)]
    signed = "decision" in parse_name(column).kinds and (finite < 0).any()
    return in_unit_range(finite) and not signed and not _is_logit(column, roles)


def _is_logit(column: str, roles: Roles) -> bool:
    kinds = parse_name(column).kinds
    return column in roles.logits or ("logit" in kinds and "probability" not in kinds)


def make_single_score(
    column: str, values: Array, code: int, roles: Roles, row_numbers: Array | None, checks: list[Check]
) -> SingleScore:
    kinds, what = parse_name(column).kinds, quoted(column)
    if is_probability(column, values, roles):
        return SingleScore(column, as_probabilities(values, what, row_numbers, checks), code, "probability", 0.5)
    if _is_logit(column, roles):
        if suggests("logarithm", column) and values.max() <= 0:
            return SingleScore(column, bounded(values, column, checks, 1), code, "raw", float(np.log(0.5)))
        return SingleScore(column, bounded(values, column, checks, _CERTAIN_LOGIT), code, "logit", 0.0)
    if "decision" in kinds:
        return SingleScore(column, bounded(values, column, checks, 1), code, "raw", 0.0)
    values = bounded(values, column, checks)
    could_be_percent = in_unit_range(values, 100) and values.max() > 10 and np.mean(values > 1) > 0.3
    if could_be_percent and _SAYS_PERCENT.search(column):
        remedy = "If it is a raw score, its ranking still holds: skip calibration and set a threshold."
        checks.append(Check("info", f"Read {what} as percentages, by its name.", remedy, "threshold"))
        return SingleScore(column, values / 100, code, "probability", 0.5)
    finding = f"{what} runs from {values.min():.4g} to {values.max():.4g}, so it is read as a raw score."
    other, option = ("percentages", "probabilities") if could_be_percent else ("logits", "logits")
    remedy = f"It ranks rows, but has no calibration. If it holds {other}, say so."
    checks.append(Check("warning" if "probability" in kinds else "info", finding, remedy, option))
    return SingleScore(column, values, code, "raw", None)


def bounded(values: Array, column: str, checks: list[Check], reach: float | None = None) -> Array:
    """Infinities as values just past the finite ones, which ranks them the same, and at least `reach` from 0."""
    infinite = np.isinf(values)
    if not infinite.any():
        return values
    ends = np.append(values[np.isfinite(values)], [] if reach is None else [-reach, reach])
    low, high = (ends.min(), ends.max()) if len(ends) else (-1.0, 1.0)
    finding = f"{quoted(column)} is infinite in {count(int(infinite.sum()), 'row')}, ranked as its most extreme."
    checks.append(Check("info", finding, "This needs no action."))
    step = 1e-9 * max(-low, high, 1)
    return np.clip(values, low - step, high + step)
