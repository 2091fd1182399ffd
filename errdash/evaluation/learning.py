"""Learned scoring variants: an error predictor on the user's columns plus the model's own scores, out of fold."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from errdash.evaluation import sampling, side_columns
from errdash.evaluation.conditions import as_numbers, commonest, kind_of
from errdash.evaluation.model import Model, require_single_rows, wrong
from errdash.evaluation.questions import ErrorQuestion
from errdash.metrics import areas
from errdash.metrics.arrays import Array, blocks
from errdash.metrics.sampling import Sampling
from errdash.metrics.sweep import Sweep
from errdash.predictions import Predictions
from errdash.predictions.scores import Scale, Score
from errdash.predictions.variants import Variant
from errdash.problems import InputError
from errdash.wording import count, listed, quoted, shortened

FOLDS = 5
FEWEST_ERRORS = 30
FEWEST_VALUES = 15
TRAINING_ROWS = 200_000
IMPORTANCE_ROWS = 10_000
MOST_CATEGORIES = 200
OWN_SCORES = "the model's own scores"

Progress = Callable[[float], None]


@dataclass(frozen=True, eq=False)
class Learned:
    chances: Array  # of being wrong, each from a predictor that never saw the row
    importance: dict[str, float]  # the error ROC-AUC lost when a feature is shuffled, largest first
    method: str


def variant(model: Model, name: str, columns: Sequence[str]) -> Variant:
    """It is trained on the model's rows when first needed, and then scores any part of them."""

    def compute(rows: Predictions) -> Score:
        chances = learn(model, name, columns).chances
        if rows.row_numbers is not model.predictions.row_numbers:
            chances = chances[np.searchsorted(model.predictions.numbers(), rows.numbers())]
        return Score(chances, Scale(shortened(name, 24), is_probability=True))

    explanation = f"The chance of an error, learned from {listed([*map(quoted, columns), OWN_SCORES], 6)}."
    return Variant(name, name, explanation, compute, origin=("learned", *columns))


@dataclass(frozen=True, eq=False)
class _Feature:
    group: str
    values: Array
    is_category: bool = False
    rises: bool = False  # a higher value may never make an error less likely


def refusal(model: Model, column: str) -> str | None:
    """Why a column cannot be a feature, if it cannot."""
    rows = model.predictions
    if column not in rows.table:
        return f"there is no such column; the usable ones are {listed(side_columns.usable(model), 20) or 'none'}"
    if column in rows.leaks_by_absence:
        return "it gives away the truth by where it is empty"
    if rows.column_roles.get(column) in ("prediction", "score") and column not in rows.leaks:
        return None
    return side_columns.exclusions(model).get(column)


def learn(model: Model, name: str, columns: Sequence[str], progress: Progress | None = None) -> Learned:
    check(model, name, columns)
    return model.memo.get((model.scope, "learned", *columns), lambda: _train(model, columns, progress))


def _train(model: Model, columns: Sequence[str], progress: Progress | None) -> Learned:
    rows, is_wrong, features = model.predictions, wrong(model), _features(model, columns)
    folds = sampling.folds(rows, FOLDS)
    chances, drops = np.empty(len(is_wrong)), []
    for fold in range(FOLDS):
        held = np.flatnonzero(folds == fold)
        rest, weights = sampling.to_fit(rows, np.flatnonzero(folds != fold), TRAINING_ROWS, fold)
        predictor = _fit(features, rest, is_wrong[rest], weights)
        for block in blocks(len(held), 2):
            chances[held[block]] = predictor(_matrix(features, held[block]))
        probe, weights = sampling.to_fit(rows, held, IMPORTANCE_ROWS)
        if 0 < is_wrong[probe].sum() < len(probe):
            drops.append(_importance(predictor, features, probe, is_wrong[probe], weights))
        if progress is not None:
            progress((fold + 1) / FOLDS)
    means = {group: float(np.mean([drop[group] for drop in drops])) for group in (drops[0] if drops else ())}
    ranked = dict(sorted(means.items(), key=lambda item: -item[1]))
    return Learned(chances, ranked, _method(model))


def check(model: Model, name: str, columns: Sequence[str]) -> None:
    require_single_rows(model, "Learning an error predictor")
    sampling.require_groups(model.predictions, FOLDS, "Learning an error predictor")
    if not name.strip() or name in (one.key for one in model.variants):
        raise InputError(f"A scoring variant named {quoted(name)} cannot be added. Choose a new name.")
    for column in columns:
        if reason := refusal(model, column):
            raise InputError(f"Cannot learn from {quoted(column)}: {reason}. Leave it out.")
    if not columns and not _own_scores(model):
        raise InputError("There is nothing to learn from: this file has no scores. Choose at least one column.")
    mistakes = int(np.count_nonzero(wrong(model)))
    if min(mistakes, len(model.predictions) - mistakes) < FEWEST_ERRORS:
        raise InputError(
            f"There are too few errors to learn from: {count(mistakes, 'error')} in "
            f"{count(len(model.predictions), 'row')}; at least {FEWEST_ERRORS} wrong and {FEWEST_ERRORS} right "
            "rows are needed. Add more rows."
        )


def _method(model: Model) -> str:
    rows = model.predictions
    text = f"Gradient-boosted trees; every row is scored out of fold, in {FOLDS} folds"
    if rows.sampling.groups is not None:
        text += " that keep each group whole"
    elif rows.ids is not None and not rows.ids.is_unique:
        text += " grouped by id"
    if rows.sampling.weights is not None:
        text += ", with the weights"
    if len(rows) * (FOLDS - 1) / FOLDS > TRAINING_ROWS:
        text += f", each trained on a random sample of {TRAINING_ROWS:,} rows"
    return text + "."


def _own_scores(model: Model) -> list[Variant]:
    """In a right-or-wrong file, the signals are all that the model says."""
    rows = model.predictions
    return [one for one in model.variants if rows.is_graded or one.key not in rows.user_variants]


def _features(model: Model, columns: Sequence[str]) -> list[_Feature]:
    features = [_Feature(OWN_SCORES, ErrorQuestion(model, own).ranked(), rises=True) for own in _own_scores(model)]
    for name in columns:
        column = model.predictions.table[name]
        if kind_of(column) != "text":
            features.append(_Feature(name, as_numbers(column)))
            continue
        codes, _ = commonest(column, MOST_CATEGORIES)
        features.append(_Feature(name, codes, is_category=True))  # the trees read a negative code as missing
    return features


def _matrix(features: list[_Feature], index: Array) -> Array:
    return np.stack([feature.values[index] for feature in features], axis=1, dtype=float).clip(-1e300, 1e300)


def _fit(features: list[_Feature], index: Array, is_wrong: Array, weights: Array | None) -> Callable[[Array], Array]:
    from sklearn.ensemble import HistGradientBoostingClassifier  # takes seconds to import
    from threadpoolctl import ThreadpoolController

    if min(is_wrong.sum(), (~is_wrong).sum()) < 10:
        raise InputError("Too few errors to learn from: they lie in too few ids, or too few rows. Add more rows.")
    trees: Any = HistGradientBoostingClassifier(
        max_iter=300,
        learning_rate=0.06 if len(index) < 50_000 else 0.15,
        max_leaf_nodes=8 if len(index) < 50_000 else 24,
        min_samples_leaf=30,
        l2_regularization=5.0,
        early_stopping=True,
        validation_fraction=0.2,
        categorical_features=[feature.is_category for feature in features],
        monotonic_cst=[int(feature.rises) for feature in features],
        random_state=0,
    )
    # On one thread: OpenMP's threads spin against other visitors' work, and then take ten times as long.
    threads, training = ThreadpoolController(), _matrix(features, index)
    # The trees fail on a column that is empty in their part of the rows; so few values could teach nothing anyway.
    training[:, np.count_nonzero(~np.isnan(training), axis=0) < FEWEST_VALUES] = 0
    with threads.limit(limits=1, user_api="openmp"):
        trees.fit(training, is_wrong, sample_weight=weights)

    def predict(matrix: Array) -> Array:
        with threads.limit(limits=1, user_api="openmp"):
            return trees.predict_proba(matrix)[:, 1]

    return predict


def _importance(
    predictor: Callable[[Array], Array], features: list[_Feature], index: Array, is_wrong: Array, weights: Array | None
) -> dict[str, float]:
    def skill(matrix: Array) -> float:
        return areas.roc_auc(Sweep.of(predictor(matrix), is_wrong, Sampling(weights=weights)).runs)

    intact = _matrix(features, index)
    shuffled, before = intact[np.random.default_rng(0).permutation(len(index))], skill(intact)
    return {
        group: before - skill(np.where([feature.group == group for feature in features], shuffled, intact))
        for group in dict.fromkeys(feature.group for feature in features)
    }
