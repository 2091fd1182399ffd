"""Learned scoring variants: an error predictor on the user's columns, texts or embedding, and the model's outputs.

A rule holds one predictor, trained on half of the rows that rules are chosen on. Without other rows to report on,
variants are compared out of fold instead, which uses the rows better.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from errdash.data import sampling, variants
from errdash.data.cache import Cache, cached
from errdash.data.dataset import Dataset, error_mask, require_single_rows
from errdash.data.scores import Scale, Score
from errdash.data.variants import Variant
from errdash.metrics import areas
from errdash.metrics.arrays import Array
from errdash.metrics.sampling import Sampling
from errdash.metrics.sweep import Sweep
from errdash.options import parse_column_names
from errdash.policy import features, learners
from errdash.policy.policy import Decisions
from errdash.policy.predictor import Predictor
from errdash.problems import InputError, Unavailable
from errdash.schema import side_columns
from errdash.wording import count, listed, quoted, shortened

FOLDS = 5
FEWEST_ERRORS = 30
FEWEST_TO_FIT = 10
TRAINING_ROWS = 200_000
CONTENT_ROWS = 40_000  # the training rows, with a text or the embedding
CONTENT_NUMBERS = 16_000_000  # of the training rows' vectors
IMPORTANCE_ROWS = 10_000
OWN_SCORES = "the model's own scores"

Progress = Callable[[float], None]


@dataclass(frozen=True, eq=False)
class LearningResult:
    importance: dict[str, float]  # the error ROC-AUC lost when a feature is shuffled, largest first
    method: str


@dataclass(frozen=True, eq=False)
class OutOfFold(LearningResult):
    chances: Array  # of being wrong, each from a predictor that never saw the row


@dataclass(frozen=True, eq=False)
class Deployed(LearningResult):
    predictor: Predictor


@dataclass(frozen=True, eq=False)
class _Fold:
    """A fold's rows, as judged by the predictor that was trained without them."""

    chances: Array
    drops: dict[str, float]
    learner: str
    start: Predictor | None  # that predictor, where it is the start alone. A richer one is too large to keep


@dataclass(frozen=True)
class LearningTask:
    """A variant to learn. Nothing is trained until its scores are asked for, and then only once."""

    name: str
    columns: tuple[str, ...]
    all_rows: Dataset  # the two halves are drawn from these, whatever a band leaves of them
    decided_rows: Dataset  # whose errors it learns

    def deploy(self) -> Deployed:
        """Return one predictor, trained on half of the rows, that scores any rows at all."""
        return _train_on_half(self.decided_rows, self.columns, self.all_rows)

    def cross_fit(self, progress: Progress | None = None) -> OutOfFold:
        """Return a score for each of the rows, from a predictor that never saw it."""
        if progress is not None:
            for fold in range(FOLDS):
                _judge_fold(self.decided_rows, self.columns, fold)
                progress((fold + 1) / FOLDS)
        return _cross_fit(self.decided_rows, self.columns)

    def deployed_variant(self) -> Variant:
        return self._variant("deployed", lambda dataset: self.deploy().predictor.chances(dataset))

    def out_of_fold_variant(self) -> Variant:
        """It scores only rows that are among the task's own."""
        return self._variant(
            "out of fold", lambda dataset: self.cross_fit().chances[_locate(dataset, self.decided_rows)]
        )

    def _variant(self, scheme: str, chances: Callable[[Dataset], Array]) -> Variant:
        scale = Scale(shortened(self.name, 24), is_probability=True)
        outputs = OWN_SCORES if features.list_own_scores(self.decided_rows) else features.PREDICTED_LABEL
        explanation = f"The chance of an error, learned from {listed([*map(quoted, self.columns), outputs], 6)}."
        origin = (scheme, self.decided_rows.key, self.columns)
        return Variant(self.name, self.name, explanation, lambda dataset: Score(chances(dataset), scale), origin=origin)


def plan_learning(decisions: Decisions, name: str, columns: Sequence[str]) -> LearningTask:
    """Return the task of learning these decisions' errors, or raise the reason why that cannot be done."""
    all_rows, decided_rows = decisions.dataset, decisions.decided_rows
    names = parse_column_names(columns, list(all_rows.table.columns))
    if (embedding := all_rows.embedding) is not None:
        names = tuple(embedding.name if features.is_embedding(all_rows, column) else column for column in names)
    task = LearningTask(name, tuple(dict.fromkeys(names)), all_rows, decided_rows)
    _check_task(decided_rows, name, task.columns)
    _require_both(error_mask(decided_rows)[training_mask(all_rows, decided_rows)])
    return task


@cached
def _train_on_half(dataset: Dataset, columns: tuple[str, ...], all_rows: Dataset) -> Deployed:
    trains = training_mask(all_rows, dataset)
    predictor = _fit_predictor(dataset, columns, np.flatnonzero(trains), FOLDS)
    drops = _measure_importance(predictor, dataset, columns, np.flatnonzero(~trains))
    scheme = "one predictor, trained on one of two random halves of the rows to choose on"
    method = _describe_method(dataset, columns, [learners.name_learner(predictor)], scheme, 1 / 2)
    return Deployed(_rank_features([drops]), method, predictor)


@cached
def _judge_fold(dataset: Dataset, columns: tuple[str, ...], fold: int) -> _Fold:
    is_held_out = sampling.assign_folds(dataset, FOLDS) == fold
    predictor = _fit_predictor(dataset, columns, np.flatnonzero(~is_held_out), fold)
    held_out, learner = np.flatnonzero(is_held_out), learners.name_learner(predictor)
    chances = predictor.chances(dataset.take(held_out))
    drops = _measure_importance(predictor, dataset, columns, held_out)
    return _Fold(chances, drops, learner, predictor if learner == "start" else None)


@cached
def _cross_fit(dataset: Dataset, columns: tuple[str, ...]) -> OutOfFold:
    folds = [_judge_fold(dataset, columns, fold) for fold in range(FOLDS)]
    starts = [fold.start for fold in folds if fold.start is not None]
    if len(starts) > FOLDS / 2:
        # A fold that differs from most has lost the very rows that speak against its learner, and would fail on them.
        folds = [fold for fold in folds if fold.start is not None]
        # Five calibrations would reorder the pooled rows. One keeps the default variant's order, whoever fitted it.
        chances = starts[0].chances(dataset)
    else:
        chances = np.empty(len(dataset))
        for number, fold in enumerate(folds):
            chances[sampling.assign_folds(dataset, FOLDS) == number] = fold.chances
    scheme = f"every row is scored out of fold, in {FOLDS} folds"
    method = _describe_method(dataset, columns, [fold.learner for fold in folds], scheme, (FOLDS - 1) / FOLDS)
    return OutOfFold(_rank_features([fold.drops for fold in folds]), method, chances)


def _locate(part: Dataset, whole: Dataset) -> Array | slice:
    """Return where some rows lie among those that they were taken from."""
    if part.row_numbers is whole.row_numbers:
        return slice(None)
    if part.origin is not None and whole.origin is not None and part.origin.positions is not None:
        # Runs that were joined repeat their row numbers.
        places = whole.origin.positions
        return part.origin.positions if places is None else np.searchsorted(places, part.origin.positions)
    return np.searchsorted(whole.numbers(), part.numbers())


@cached
def training_mask(all_rows: Dataset, part: Dataset) -> Array:
    """Which rows of a part of `all_rows` lie in its training half: whole groups, drawn without a look at the labels."""
    return (sampling.assign_folds(all_rows, 2) == 0)[_locate(part, all_rows)]


def find_held_out(all_rows: Dataset, part: Dataset) -> Array:
    index = np.flatnonzero(~training_mask(all_rows, part))
    if not len(index):
        raise Unavailable("These rows all trained the learned variant, so none can judge it. Widen the filter.")
    return index


def list_contents(dataset: Dataset) -> list[str]:
    """Return the names of the texts and of the embedding that can be learned from."""
    return features.list_texts(dataset) + ([] if dataset.embedding is None else [dataset.embedding.name])


def explain_refusal(dataset: Dataset, column: str) -> str | None:
    """Why a column cannot be a feature, if it cannot."""
    if features.is_embedding(dataset, column):
        return None
    if column not in dataset.table:
        usable = [*list_contents(dataset), *side_columns.list_usable(dataset)]
        return f"there is no such column; the usable ones are {listed(usable, 20) or 'none'}"
    if column in dataset.leaks_by_absence:
        return "it gives away the truth by where it is empty"
    if column in features.list_texts(dataset):
        return None
    if dataset.column_roles.get(column) in ("prediction", "score") and column not in dataset.leaks:
        return None
    return side_columns.find_exclusions(dataset).get(column)


def _check_task(dataset: Dataset, name: str, columns: Sequence[str]) -> None:
    require_single_rows(dataset, "Learning an error predictor")
    sampling.require_groups(dataset, FOLDS, "Learning an error predictor")
    if not name.strip() or name in (variant.key for variant in variants.list_variants(dataset)):
        raise InputError(f"A scoring variant named {quoted(name)} cannot be added. Choose a new name.")
    for column in columns:
        if reason := explain_refusal(dataset, column):
            raise InputError(f"Cannot learn from {quoted(column)}: {reason}. Leave it out.")
    if not columns and not features.list_own_scores(dataset):
        raise InputError("There is nothing to learn from: this file has no scores. Choose at least one column.")
    mistakes = int(np.count_nonzero(error_mask(dataset)))
    if min(mistakes, len(dataset) - mistakes) < FEWEST_ERRORS:
        raise InputError(
            f"There are too few errors to learn from: {count(mistakes, 'error')} in "
            f"{count(len(dataset), 'row')}; at least {FEWEST_ERRORS} wrong and {FEWEST_ERRORS} right "
            "rows are needed. Add more rows."
        )


def _require_both(is_wrong: Array) -> None:
    if min(np.count_nonzero(is_wrong), np.count_nonzero(~is_wrong)) < FEWEST_TO_FIT:
        raise InputError("Too few errors to learn from: they lie in too few ids, or too few rows. Add more rows.")


def _describe_learners(dataset: Dataset, chosen: Sequence[str]) -> str:
    """As in "A linear model on top of “confidence” (4 folds) and “confidence” alone (1 fold)"."""
    own_scores = features.list_own_scores(dataset)
    start = f"the variant {quoted(own_scores[0].name)}" if own_scores else "the error rate"
    on_top = f" on top of {start}" if own_scores else ""
    names = {"start": f"{start} alone", "linear": f"a linear model{on_top}", "trees": f"gradient-boosted trees{on_top}"}
    counts = Counter(chosen).most_common()
    if len(counts) > 1:
        text = listed([f"{names[learner]} ({count(folds, 'fold')})" for learner, folds in counts])
    else:
        text = names[chosen[0]] + (", since nothing clearly beat it" if chosen[0] == "start" else "")
        text += " in most folds" if 1 < len(chosen) < FOLDS else ""
    return text[0].upper() + text[1:]


def _describe_method(dataset: Dataset, columns: Sequence[str], chosen: Sequence[str], scheme: str, share: float) -> str:
    text = f"{_describe_learners(dataset, chosen)}; {scheme}"
    if dataset.sampling.groups is not None:
        text += " that keep each group whole"
    elif dataset.ids is not None and not dataset.ids.is_unique:
        text += " grouped by id"
    if dataset.sampling.weights is not None:
        text += ", with the weights"
    if len(dataset) * share > (limit := _limit_rows(dataset, columns)):
        text += f"; a fit takes a random sample of {limit:,} rows"
    return text + "."


def _limit_rows(dataset: Dataset, columns: Sequence[str]) -> int:
    if dataset.embedding is not None and dataset.embedding.name in columns:
        return min(CONTENT_ROWS, CONTENT_NUMBERS // dataset.embedding.width)
    return CONTENT_ROWS if set(columns) & set(dataset.texts) else TRAINING_ROWS


def _fit_predictor(dataset: Dataset, columns: Sequence[str], index: Array, seed: int) -> Predictor:
    """Nothing in it comes from any other row, not even a list of categories or words."""
    index = sampling.sample_at_most(dataset, index, _limit_rows(dataset, columns), seed)
    rows = replace(dataset.take(index), cache=Cache(0))  # nobody asks about these rows again
    _require_both(error_mask(rows))
    return learners.train_predictor(rows, features.fit_features(rows, columns, features.list_own_scores(dataset)))


def _measure_importance(
    predictor: Predictor, dataset: Dataset, columns: Sequence[str], held_out: Array
) -> dict[str, float]:
    """A text or the embedding is shuffled whole. A column that the predictor does not read loses nothing."""
    index, weights = sampling.sample_for_fit(dataset, held_out, min(IMPORTANCE_ROWS, _limit_rows(dataset, columns)))
    rows, is_wrong = dataset.take(index), error_mask(dataset)[index]
    if is_wrong.all() or not is_wrong.any():
        return {}
    groups = [OWN_SCORES if feature.is_score else feature.name for feature in predictor.features]
    intact = [feature.values(rows) for feature in predictor.features]
    order = np.random.default_rng(0).permutation(len(index))

    def skill(shuffled: str | None) -> float:
        values = [column[order] if group == shuffled else column for group, column in zip(groups, intact, strict=True)]
        log_odds = predictor.compute_log_odds(values, len(index))
        return areas.roc_auc(Sweep.of(log_odds, is_wrong, Sampling(weights=weights)).segments)

    before = skill(None)
    return dict.fromkeys(columns, 0.0) | {group: before - skill(group) for group in dict.fromkeys(groups)}


def _rank_features(drops: list[dict[str, float]]) -> dict[str, float]:
    drops = [drop for drop in drops if drop]
    groups = dict.fromkeys(group for drop in drops for group in drop)
    means = {group: float(np.mean([drop.get(group, 0.0) for drop in drops])) for group in groups}
    return dict(sorted(means.items(), key=lambda item: -item[1]))
