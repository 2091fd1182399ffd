"""The sample to check: which rows to draw, so that a few hundred checks give the true figures."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from errdash.data import scores
from errdash.data.cache import cached
from errdash.data.dataset import Dataset, clipped_confidence
from errdash.data.output import NO_ANSWER
from errdash.data.verdicts import Draw
from errdash.evaluation.evaluation import Evaluation
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.evaluation.same_rows import find_same_rows
from errdash.metrics import strata
from errdash.metrics.arrays import Array
from errdash.metrics.strata import DEFAULT_SIZE
from errdash.problems import Unavailable
from errdash.schema import run_column
from errdash.study.checked_file import write_checked
from errdash.study.row_keys import find_rows, get_origin, name_subject, row_keys

SELECTED = "The filter names errdash's own columns, which checks would change. Remove those conditions."


@dataclass(frozen=True, eq=False)
class Answers:
    """What the policy says of each test row, to be judged against any label. Methods take positions and labels."""

    predicted: Array
    is_flagged: Array
    is_decided: Array  # outside any band
    positive: int
    is_one_against_rest: bool  # a threshold on one of many classes

    @classmethod
    def of(cls, model: ModelEvaluation) -> "Answers":
        decisions = model.decisions
        predicted = scores.require_predicted(decisions.relabelled_rows.output)
        is_collapsed = decisions.classes != model.test_rows.classes
        return cls(predicted, predicted == decisions.positive, ~decisions.in_band(), model.positive, is_collapsed)

    def mark_right(self, index: Array, labels: Array) -> Array:
        if not self.is_one_against_rest:
            return self.predicted[index] == labels
        return (self.is_flagged[index] == (labels == self.positive)) & (self.predicted[index] != NO_ANSWER)

    def count_accuracy(self, index: Array, labels: Array) -> tuple[Array, Array]:
        return self.mark_right(index, labels) & self.is_decided[index], self.is_decided[index]

    def count_precision(self, index: Array, labels: Array) -> tuple[Array, Array]:
        is_positive = labels == self.positive
        is_false_alarm = (self.predicted[index] == NO_ANSWER) & ~is_positive  # no answer is always an error
        return self.is_flagged[index] & is_positive, self.is_flagged[index] | is_false_alarm

    def count_recall(self, index: Array, labels: Array) -> tuple[Array, Array]:
        is_positive = labels == self.positive
        return self.is_flagged[index] & is_positive, is_positive


def draw_sample(evaluation: Evaluation, size: int = DEFAULT_SIZE, seed: int = 0) -> tuple[Draw, ...]:
    """Return the draws to add to the log: `size` more rows, or all that are left, in the order to check them in.

    Rows that were checked before come first, which marks them as known. They need no second look.
    """
    from errdash.applying.sample_file import check_request  # brings in all of a saved rule

    check_request(size, seed)
    model = evaluation.without_selection.focus
    rows, log = model.given_rows, evaluation.study.verdicts
    units, about = list_distinct_rows(rows), name_subject(rows)
    earlier = [draw for draw in log.draws if draw.about == about]
    codes = reveal_codes(earlier)
    if strata.count_rounds(codes) >= strata.MOST_ROUNDS:
        raise Unavailable(f"These labels have had {strata.MOST_ROUNDS} samples, which is the limit.")

    def find_units(keys: list[str]) -> Array:
        positions = find_rows(rows, keys)
        return np.where(positions < 0, -1, np.searchsorted(units, positions))

    known = find_units([key for key, subject in log.labels if subject == about])
    is_known = np.isin(np.arange(len(units)), known)
    kinds, importance = _describe_rows(model, evaluation.without_selection.models)
    drawn, codes = strata.draw_rows(
        kinds[units],
        importance[units],
        size,
        seed,
        is_known=is_known,
        earlier=find_units([draw.row_key for draw in earlier]),
        earlier_codes=codes,
    )
    if not strata.mark_sampled(codes).any():
        raise Unavailable(model.words.fill("Every {row} has been checked or drawn already."))
    keys = row_keys(rows, units[drawn])
    return tuple(Draw(key, strata.hide_code(code, key), about) for key, code in zip(keys, codes, strict=True))


def tabulate_sample(evaluation: Evaluation, size: int, seed: int = 0) -> pd.DataFrame:
    """Return the file to fill in. It holds the earlier verdicts and draws too, so that it is the whole log."""
    log = evaluation.study.verdicts.add(draws=draw_sample(evaluation, size, seed))
    return write_checked(evaluation.focus.file_rows, log)


def reveal_codes(draws: list[Draw]) -> Array:
    return np.array([strata.reveal_code(draw.stratum, draw.row_key) for draw in draws], np.int64)


@cached
def list_distinct_rows(rows: Dataset) -> Array:
    """Return the positions of the rows, with only the first of those that runs repeat."""
    whole, everything = get_origin(rows).rows, np.arange(len(rows))
    if not (run_column.get_run_column(whole) or run_column.list_candidates(whole)):
        return everything
    return np.unique(find_rows(rows, row_keys(rows, everything)))


def stratify_rows(
    agrees: Array, doubt: Array, is_disputed: Array, is_flagged: Array | None, weights: Array | None
) -> tuple[Array, Array]:
    """Return each row's kind and importance. `doubt` is 1 less the confidence; another model disputes some answers."""
    # Where model and label agree, both must have erred alike. Elsewhere a sure model makes a wrong label likely.
    chances = np.where(agrees, 0.001 + 0.1 * doubt, np.clip(0.6 - doubt, 0.1, 0.5))
    chances = np.where(is_disputed, np.maximum(chances, 0.1), chances)
    kinds = agrees + 2 * is_disputed + (0 if is_flagged is None else 4 * is_flagged)
    return kinds, strata.weigh_chances(chances, is_flagged, weights)


def _describe_rows(model: ModelEvaluation, models: list[ModelEvaluation]) -> tuple[Array, Array]:
    """Return each row's kind and importance. They follow the labels as given, so that checks do not move them."""
    rows, answers = model.given_rows, Answers.of(model)
    agrees = answers.mark_right(np.arange(len(rows)), rows.truth)
    doubt = (
        1 - clipped_confidence(rows) if scores.has_confidence(rows.output) else np.full(len(rows), 1 - agrees.mean())
    )
    is_flagged = answers.is_flagged if model.has_positive else None
    is_disputed = np.zeros(len(rows), bool)
    for other in models:
        if (
            other is not model
            and other.decisions.has_labels
            and (pairs := pair_rows(rows, other.given_rows)) is not None
        ):
            is_disputed |= Answers.of(other).mark_right(pairs, other.given_rows.truth[pairs]) != agrees
    return stratify_rows(agrees, doubt, is_disputed, is_flagged, rows.sampling.weights)


@cached
def pair_rows(rows: Dataset, others: Dataset) -> Array | None:
    """Return each row's position among the others, if both are the same rows with the same classes."""
    if len(rows) != len(others) or set(rows.classes) != set(others.classes):
        return None
    pairs = find_same_rows(rows, others)
    return None if pairs is None or len(pairs[0]) < len(rows) else pairs[1][np.argsort(pairs[0])]
