"""Finds side columns that give away the truth or the errors, and so would flatter any analysis that used them."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionArray

from errdash.data.dataset import Dataset
from errdash.metrics.arrays import Array
from errdash.schema.labels import normalize_label, read_labels
from errdash.schema.measures import compute_auc, rank_correlation, sample_rows, softmax
from errdash.schema.names import parse_name, split_words, suggests

# These follow from the truth by design, so they are kept out like leaks but are no fault of the file.
RECODING = "is the truth in another coding"
CLASS_WEIGHT = "is a weight that follows from the true class"

_SAMPLE = 20_000
_SAMPLE_CELLS = 4_000_000
_ENOUGH = 10  # rows on the rarer side, below which a perfect match may be luck
_SURE_NAME = re.compile(r"(is |was )?(correct|incorrect|wrong|error|misclassified)|(log |ce )?loss|nll|cross entropy")


@dataclass(frozen=True, eq=False)
class _Outcomes:
    classes: tuple[str, ...]
    truth: Array
    wrong: Array | None
    confidence: Array | None  # on any scale


def find_leaks(dataset: Dataset, columns: list[str]) -> tuple[dict[str, str], tuple[str, ...]]:
    """Return the columns that leak, with how; and those that tell the truth only by where they are empty."""
    if not columns:
        return {}, ()
    width = max(len(columns), len(dataset.classes))
    rows = sample_rows(len(dataset), min(_SAMPLE, max(1000, _SAMPLE_CELLS // width)))
    outcomes = _sample_outcomes(dataset, rows)
    leaks, by_absence = {}, []
    for name in columns:
        column = dataset.table[name].array.take(rows)
        if how := _find_error_leak(name, column, outcomes) or _find_truth_leak(name, column, outcomes):
            leaks[name] = how
        elif _absence_tells_truth(column.isna(), outcomes.truth):
            by_absence.append(name)
    return leaks, tuple(by_absence)


def repeats_confidence(dataset: Dataset, variant: str) -> bool:
    """Return whether a column named confidence is just the largest of the probabilities beside it."""
    rows = sample_rows(len(dataset), 1000)
    confidence, name = _sample_outcomes(dataset, rows).confidence, parse_name(variant)
    if confidence is None or not name.is_plain_role or "confidence" not in name.kinds:
        return False
    return rank_correlation(dataset.output.user_variants[variant].values[rows], confidence) > 0.999


def _sample_outcomes(dataset: Dataset, rows: Array) -> _Outcomes:
    confidence = None
    if dataset.output.logits is not None:
        confidence = softmax(dataset.output.logits[rows].astype(np.float64)).max(axis=1)
    elif dataset.output.probabilities is not None:
        confidence = dataset.output.probabilities[rows].max(axis=1)
    elif dataset.output.confidence is not None:
        confidence = dataset.output.confidence[rows]
    elif dataset.output.single_score is not None and dataset.output.single_score.cut is not None:
        confidence = np.abs(dataset.output.single_score.values[rows] - dataset.output.single_score.cut)
    wrong = None if dataset.output.predicted is None else dataset.output.predicted[rows] != dataset.truth[rows]
    return _Outcomes(dataset.classes, dataset.truth[rows], wrong, confidence)


def _find_error_leak(name: str, column: ExtensionArray, outcomes: _Outcomes) -> str | None:
    """The surer the name, the less is asked of the values."""
    wrong, named = outcomes.wrong, suggests("outcome", name)
    surely_named = bool(_SURE_NAME.fullmatch(" ".join(split_words(name)))) or (named and parse_name(name).is_plain_role)
    rarer = 0 if wrong is None else int(min(wrong.sum(), (~wrong).sum()))
    if wrong is None or not rarer:
        return "is named like a result computed from the truth" if surely_named else None
    codes, values = column.factorize(use_na_sentinel=False)
    if len(values) == 2:
        misses = min(np.sum((codes == 0) == wrong), np.sum((codes == 1) == wrong))
        # A flag from another threshold or another model still comes from the truth.
        matches = misses <= (rarer // 2 if named else 0) and rarer >= (1 if surely_named else 3 if named else _ENOUGH)
        return "says whether the prediction is right" if matches else None
    if column.dtype.kind not in "iuf":
        return None
    numbers = column.to_numpy(np.float64)
    separation = max(_measure_separation(numbers, wrong), _measure_separation(np.abs(numbers), wrong) if named else 0)
    is_loss = surely_named and separation >= 0.8
    if rarer >= _ENOUGH and separation > 0.9:
        is_loss = is_loss or (named and separation >= 0.97) or _turns_with_errors(numbers, wrong, outcomes.confidence)
    return "is computed from the truth, like a loss" if is_loss else None


def _measure_separation(numbers: Array, wrong: Array) -> float:
    area = compute_auc(numbers, wrong)
    return 0.5 if area is None else max(area, 1 - area)


def _turns_with_errors(numbers: Array, wrong: Array, confidence: Array | None) -> bool:
    """A loss is one function of the confidence where the model is right, and another where it is wrong."""
    if confidence is None:
        return False
    on_right, on_wrong = (rank_correlation(numbers[rows], confidence[rows]) for rows in (~wrong, wrong))
    return bool(abs(on_right) > 0.995 and on_wrong * np.sign(on_right) < 0.2)


def _find_truth_leak(name: str, column: ExtensionArray, outcomes: _Outcomes) -> str | None:
    filled = ~column.isna()
    column, truth = column[filled], outcomes.truth[filled]
    codes, values = column.factorize()
    classes = np.count_nonzero(np.bincount(truth))
    if len(values) < 2 or classes < 2 or column.dtype.kind == "M":
        return None
    named, recodes = bool(parse_name(name).kinds & {"truth", "label"}), len(values) == classes
    if recodes and (named or len(truth) >= 2 * _ENOUGH) and _is_copy(column, truth, outcomes.classes):
        return RECODING
    is_weight = bool({"weight", "weights", "wt", "w"} & set(split_words(name))) and column.dtype.kind in "iuf"
    # Ids and measurements may go with one class each, and be honest.
    if not recodes and (suggests("id", name) or column.dtype.kind == "f" or len(values) * 5 > len(truth)):
        return None
    pairs = len(np.unique(codes.astype(np.int64) * len(outcomes.classes) + truth))
    # A value that occurs once fits its row whatever the truth, so it is no evidence; nor is the commonest class.
    repeated = truth[np.bincount(codes)[codes] > 1]
    evidence = len(repeated) - np.bincount(repeated).max(initial=0)
    needed = (2 if named else _ENOUGH) if recodes else max(_ENOUGH, 2 * len(values))
    if pairs > len(values) or evidence < needed:
        return None
    return CLASS_WEIGHT if is_weight else RECODING if recodes else "determines the truth"


def _is_copy(column: ExtensionArray, truth: Array, classes: tuple[str, ...]) -> bool:
    labels, known = read_labels(pd.Series(column)), {normalize_label(label): code for code, label in enumerate(classes)}
    return bool(
        (labels.spread([known.get(normalize_label(label), -1) for label in labels.names], -1, np.int32) == truth).all()
    )


def _absence_tells_truth(empty: Array, truth: Array) -> bool:
    """Return whether a column is filled in, or empty, for one class only, and for much of that class."""
    for side in (empty, ~empty):
        classes = np.flatnonzero(np.bincount(truth[side]))
        if len(classes) == 1 and side.sum() >= _ENOUGH:
            is_class = truth == classes[0]
            if (
                (~is_class).sum() >= _ENOUGH
                and side.sum() >= is_class.sum() / 4
                and is_class.mean() ** side.sum() < 1e-6
            ):
                return True
    return False
