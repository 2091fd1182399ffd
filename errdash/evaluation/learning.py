"""Learned scoring variants: an error predictor on the user's columns plus the model's own scores.

A rule holds one predictor, trained on half of the rows that rules are chosen on. Without other rows to report on,
variants are compared out of fold instead, which uses the rows better.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from errdash.evaluation import boosting, sampling, side_columns
from errdash.evaluation.conditions import commonest
from errdash.evaluation.model import Model, memoized, require_single_rows, wrong
from errdash.metrics import areas
from errdash.metrics.arrays import Array
from errdash.metrics.sampling import Sampling
from errdash.metrics.sweep import Sweep
from errdash.predictions import Outputs
from errdash.predictions.columns import kind_of
from errdash.predictions.scores import Scale, Score
from errdash.predictions.variants import Variant
from errdash.problems import InputError, Unavailable
from errdash.rules.predictor import MOST_CATEGORIES, Feature, Predictor
from errdash.wording import count, listed, quoted, shortened

FOLDS = 5
FEWEST_ERRORS = 30
FEWEST_TO_FIT = 10
TRAINING_ROWS = 200_000
IMPORTANCE_ROWS = 10_000
OWN_SCORES = "the model's own scores"

Progress = Callable[[float], None]


@dataclass(frozen=True, eq=False)
class Learned:
    importance: dict[str, float]  # the error ROC-AUC lost when a feature is shuffled, largest first
    method: str


@dataclass(frozen=True, eq=False)
class OutOfFold(Learned):
    chances: Array  # of being wrong, each from a predictor that never saw the row


@dataclass(frozen=True, eq=False)
class Deployed(Learned):
    predictor: Predictor


def out_of_fold_variant(model: Model, name: str, columns: Sequence[str]) -> Variant:
    """It is trained on the model's rows when first needed, and then scores any part of them."""
    return _variant(name, columns, "out of fold", lambda rows: learn(model, name, columns).chances[_at(model, rows)])


def deployed_variant(source: Model, model: Model, name: str, columns: Sequence[str]) -> Variant:
    """It is trained on half of the model's rows when first needed, and then scores any rows at all."""
    return _variant(
        name, columns, repr(model.scope), lambda rows: deploy(source, model, name, columns).predictor.chances(rows)
    )


def _variant(name: str, columns: Sequence[str], source: str, chances: Callable[[Outputs], Array]) -> Variant:
    scale = Scale(shortened(name, 24), is_probability=True)
    explanation = f"The chance of an error, learned from {listed([*map(quoted, columns), OWN_SCORES], 6)}."
    return Variant(name, name, explanation, lambda rows: Score(chances(rows), scale), origin=(source, *columns))


def _at(model: Model, rows: Outputs) -> Array | slice:
    """Where some of a model's rows lie among them all."""
    if rows.row_numbers is model.predictions.row_numbers:
        return slice(None)
    return np.searchsorted(model.predictions.numbers(), rows.numbers())


@memoized
def is_training(source: Model, part: Model) -> Array:
    """Which rows of a part of `source` lie in its training half: whole groups, drawn without a look at the labels."""
    return (sampling.folds(source.predictions, 2) == 0)[_at(source, part.predictions)]


def held_out(source: Model, part: Model) -> Array:
    index = np.flatnonzero(~is_training(source, part))
    if not len(index):
        raise Unavailable("These rows all trained the learned variant, so none can judge it. Widen the filter.")
    return index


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


def learn(model: Model, name: str, columns: Sequence[str], progress: Progress | None = None) -> OutOfFold:
    check(model, name, columns)
    return model.memo.get((model.scope, "learned", *columns), lambda: _cross_fit(model, columns, progress))


def deploy(source: Model, model: Model, name: str, columns: Sequence[str]) -> Deployed:
    """`model` is `source` under the decision. The halves are those of `source`, whatever a band leaves of it."""

    def train() -> Deployed:
        predictor = _fit(model, columns, np.flatnonzero(is_training(source, model)), FOLDS)
        drops = _importance(predictor, model, np.flatnonzero(~is_training(source, model)))
        method = _method(model, "one predictor, trained on one of two random halves of the rows to choose on", 1 / 2)
        return Deployed(_ranked([drops]), method, predictor)

    check(model, name, columns)
    return model.memo.get((model.scope, "deployed", *columns), train)


def _cross_fit(model: Model, columns: Sequence[str], progress: Progress | None) -> OutOfFold:
    rows, folds = model.predictions, sampling.folds(model.predictions, FOLDS)
    chances, drops = np.empty(len(rows)), []
    for fold in range(FOLDS):
        held, predictor = np.flatnonzero(folds == fold), _fit(model, columns, np.flatnonzero(folds != fold), fold)
        chances[held] = predictor.chances(rows.take(held))
        drops.append(_importance(predictor, model, held))
        if progress is not None:
            progress((fold + 1) / FOLDS)
    method = _method(model, f"every row is scored out of fold, in {FOLDS} folds", (FOLDS - 1) / FOLDS)
    return OutOfFold(_ranked(drops), method, chances)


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


@memoized
def check_half(source: Model, model: Model) -> None:
    _require_both(wrong(model)[is_training(source, model)])


def require_columns(reported: Model, columns: Sequence[str]) -> None:
    """The rows to report on may be another file."""
    if missing := [quoted(name) for name in columns if name not in reported.predictions.table]:
        raise InputError(f"Cannot learn from {listed(missing)}: the rows to report on lack it. Leave it out.")


def _require_both(is_wrong: Array) -> None:
    if min(np.count_nonzero(is_wrong), np.count_nonzero(~is_wrong)) < FEWEST_TO_FIT:
        raise InputError("Too few errors to learn from: they lie in too few ids, or too few rows. Add more rows.")


def _method(model: Model, scheme: str, share: float) -> str:
    rows, text = model.predictions, f"Gradient-boosted trees; {scheme}"
    if rows.sampling.groups is not None:
        text += " that keep each group whole"
    elif rows.ids is not None and not rows.ids.is_unique:
        text += " grouped by id"
    if rows.sampling.weights is not None:
        text += ", with the weights"
    if len(rows) * share > TRAINING_ROWS:
        text += f"; a fit takes a random sample of {TRAINING_ROWS:,} rows"
    return text + "."


def _own_scores(model: Model) -> list[Feature]:
    """In a right-or-wrong file, the signals are all that the model says."""
    rows = model.predictions
    found = [Feature("signal" if one.key in rows.user_variants else "score", one.key) for one in model.variants]
    return [feature for feature in found if rows.is_graded or feature.kind == "score"]


def _fit(model: Model, columns: Sequence[str], index: Array, seed: int) -> Predictor:
    """Nothing in it comes from any other row, not even a list of categories."""
    index, weights = sampling.to_fit(model.predictions, index, TRAINING_ROWS, seed)
    rows, is_wrong, features = model.predictions.take(index), wrong(model)[index], _own_scores(model)
    _require_both(is_wrong)
    for name in columns:
        kind = kind_of(column := rows.table[name])
        features.append(Feature(kind, name, tuple(commonest(column, MOST_CATEGORIES)[1]) if kind == "text" else ()))
    classifier = boosting.fit(features, [feature.values(rows) for feature in features], is_wrong, weights)
    return Predictor(tuple(features), boosting.exported(classifier, features))


def _importance(predictor: Predictor, model: Model, held: Array) -> dict[str, float]:
    index, weights = sampling.to_fit(model.predictions, held, IMPORTANCE_ROWS)
    rows, is_wrong = model.predictions.take(index), wrong(model)[index]
    if is_wrong.all() or not is_wrong.any():
        return {}
    groups = [OWN_SCORES if feature.is_score else feature.name for feature in predictor.features]
    intact = [feature.values(rows) for feature in predictor.features]
    order = np.random.default_rng(0).permutation(len(index))

    def skill(shuffled: str | None) -> float:
        values = [one[order] if group == shuffled else one for group, one in zip(groups, intact, strict=True)]
        return areas.roc_auc(Sweep.of(predictor.trees.chances(values), is_wrong, Sampling(weights=weights)).runs)

    before = skill(None)
    return {group: before - skill(group) for group in dict.fromkeys(groups)}


def _ranked(drops: list[dict[str, float]]) -> dict[str, float]:
    drops = [drop for drop in drops if drop]
    means = {group: float(np.mean([drop[group] for drop in drops])) for group in (drops[0] if drops else ())}
    return dict(sorted(means.items(), key=lambda item: -item[1]))
