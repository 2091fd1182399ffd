"""Finds side columns that give away the truth or the errors, and so would flatter any analysis that used them."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from errdash.predictions import Array, Predictions
from errdash.reading.labels import key, read_labels
from errdash.reading.measures import auc, rank_correlation, sample_rows, softmax
from errdash.reading.names import parse_name, suggests_id, suggests_outcome, words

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


def find_leaks(model: Predictions, columns: list[str]) -> tuple[dict[str, str], tuple[str, ...]]:
    """The columns that leak, with how; and those that tell the truth only by where they are empty."""
    if not columns:
        return {}, ()
    width = max(len(columns), len(model.classes))
    rows = sample_rows(len(model), min(_SAMPLE, max(1000, _SAMPLE_CELLS // width)))
    outcomes = _outcomes(model, rows)
    leaks, by_absence = {}, []
    for name in columns:
        column = model.table[name].iloc[rows].reset_index(drop=True)
        empty = column.isna().to_numpy()
        if how := _tells_errors(name, column, outcomes) or _tells_truth(name, column, outcomes):
            leaks[name] = how
        elif _absence_tells_truth(empty, outcomes.truth):
            by_absence.append(name)
    return leaks, tuple(by_absence)


def _outcomes(model: Predictions, rows: Array) -> _Outcomes:
    confidence = None
    if model.logits is not None:
        confidence = softmax(model.logits[rows].astype(np.float64)).max(axis=1)
    elif model.probabilities is not None:
        confidence = model.probabilities[rows].max(axis=1)
    elif model.confidence is not None:
        confidence = model.confidence[rows]
    elif model.lone_score is not None and model.lone_score.cut is not None:
        confidence = np.abs(model.lone_score.values[rows] - model.lone_score.cut)
    wrong = None if model.predicted is None else model.predicted[rows] != model.truth[rows]
    return _Outcomes(model.classes, model.truth[rows], wrong, confidence)


def _tells_errors(name: str, column: pd.Series, outcomes: _Outcomes) -> str | None:
    wrong, named = outcomes.wrong, suggests_outcome(name)
    surely_named = bool(_SURE_NAME.fullmatch(" ".join(words(name)))) or (named and parse_name(name).is_plain_role)
    rarer = 0 if wrong is None else int(min(wrong.sum(), (~wrong).sum()))
    if wrong is None or not rarer:
        return "is named like a result computed from the truth" if surely_named else None
    codes, values = pd.factorize(column, use_na_sentinel=False)
    if len(values) == 2:
        agreement = abs(2 * np.mean((codes == 0) == wrong) - 1)
        needed = 1 if surely_named else 3 if named else _ENOUGH
        misses = (1 - agreement) / 2 * len(wrong)
        # A flag from another threshold or another model still comes from the truth.
        if rarer >= needed and (misses < 0.5 or (named and misses <= rarer / 2)):
            return "says whether the prediction is right"
    if column.dtype.kind not in "iuf" or len(values) <= 2:
        return None
    numbers = column.to_numpy(np.float64)
    separation = (
        abs(
            (auc(numbers, wrong) or (0.5 if np.isnan(numbers[wrong]).all() or np.isnan(numbers[~wrong]).all() else 0))
            - 0.5
        )
        + 0.5
    )
    if (surely_named and separation >= 0.8) or (named and rarer >= _ENOUGH and separation >= 0.97):
        return "is computed from the truth, like a loss"
    if outcomes.confidence is not None and rarer >= _ENOUGH:
        # A loss is a function of the confidence where the model is right, and another where it is wrong.
        on_right, on_wrong = (rank_correlation(numbers[part], outcomes.confidence[part]) for part in (~wrong, wrong))
        if abs(on_right) > 0.995 and on_wrong * np.sign(on_right) < 0.2 and separation > 0.9:
            return "is computed from the truth, like a loss"
    return None


def _tells_truth(name: str, column: pd.Series, outcomes: _Outcomes) -> str | None:
    filled = column.notna().to_numpy()
    column, truth = column[filled], outcomes.truth[filled]
    codes, values = pd.factorize(column)
    if len(values) < 2 or len(np.unique(truth)) < 2 or column.dtype.kind == "M":
        return None
    named = bool(parse_name(name).kinds & {"truth", "label"})
    if len(values) <= len(outcomes.classes) and (named or len(truth) >= 2 * _ENOUGH):
        labels = read_labels(column)
        known = {key(label): code for code, label in enumerate(outcomes.classes)}
        if (labels.spread([known.get(key(label), -1) for label in labels.names], -1, np.int32) == truth).all():
            if named or len(truth) - np.bincount(truth).max() >= _ENOUGH / 2:
                return "is a copy of the truth"
    recoding = len(values) == len(np.unique(truth))
    if (suggests_id(name) and not recoding) or (len(values) * 5 > len(truth) and not (named and recoding)):
        return None
    if column.dtype.kind == "f" and not recoding:
        return None  # a measurement may separate the classes honestly
    pairs, sizes = np.unique(codes.astype(np.int64) * len(outcomes.classes) + truth, return_counts=True)
    largest = np.zeros(len(values), np.int64)
    np.maximum.at(largest, pairs // len(outcomes.classes), sizes)
    # A value that occurs once fits its row whatever the truth, so it is no evidence.
    repeated = np.bincount(codes)[codes] > 1
    at_stake = int(repeated.sum() - np.bincount(truth[repeated]).max(initial=0)) if repeated.any() else 0
    misses = len(truth) - int(largest.sum())
    if (
        at_stake >= (2 if named and recoding else max(_ENOUGH, 2 * len(values) * (not recoding)))
        and misses <= at_stake // 1000
    ):
        return "is the truth under other names" if recoding else "determines the truth"
    return None


def _absence_tells_truth(empty: Array, truth: Array) -> bool:
    """Filled in, or empty, for one class only, and for much of that class."""
    for side in (empty, ~empty):
        classes = np.unique(truth[side])
        if len(classes) == 1 and side.sum() >= _ENOUGH:
            own = truth == classes[0]
            if (~own).sum() >= _ENOUGH and side.sum() >= own.sum() / 4 and own.mean() ** side.sum() < 1e-6:
                return True
    return False
