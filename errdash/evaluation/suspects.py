"""The labels that a model contradicts, with the likeliest to be wrong first.

All of it reads the labels as given and the model's own answers, so neither a verdict nor a threshold reshuffles a queue.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from errdash.data import scores
from errdash.data.cache import cached
from errdash.data.dataset import Dataset, clipped_confidence, error_mask, require_single_rows
from errdash.data.output import NO_ANSWER
from errdash.evaluation.pairing import find_paired_positions
from errdash.metrics.arrays import Array, blocks
from errdash.metrics.label_issues import count_wrong_labels

if TYPE_CHECKING:
    from errdash.evaluation.evaluation import Evaluation

FEATURE = "Checking labels"


@dataclass(frozen=True, eq=False)
class Suspects:
    """Every row whose label the model contradicts. Those before `stop` are the suspects proper."""

    positions: Array  # among the focus model's test rows, likeliest first
    suggested: Array  # for each, the code of the model's answer among the rows' classes
    stop: int
    is_estimated: bool  # `stop` is how many labels look wrong. Otherwise it is how many all the models contradict
    models: int  # that have these rows
    unanimous: int  # the first so many are contradicted by all of them

    def __len__(self) -> int:
        return len(self.positions)


def find_suspects(evaluation: "Evaluation") -> Suspects:
    """Return the focus model's contradicted labels in order, with the point to stop at. Counts are `Unavailable`."""
    whole = evaluation.without_selection  # rows that were picked for their answers would bend the fit
    rows = next(model for model in whole.models if model.name == evaluation.focus.name).test_rows
    require_single_rows(rows, FEATURE)
    others = [model.test_rows for model in whole.models if model.name != evaluation.focus.name]
    voters = tuple(other for other in others if other.counts is None)
    if whole is evaluation:
        return _rank_suspects(rows, voters)
    return _narrow_suspects(evaluation.focus.test_rows, rows, voters)


@cached
def _rank_suspects(rows: Dataset, others: tuple[Dataset, ...]) -> Suspects:
    answers = _find_answers(rows)
    positions = np.flatnonzero((answers != rows.truth) & (answers != NO_ANSWER))
    models, votes = 1, np.ones(len(positions), np.int16)
    for other in others:
        if (partners := find_paired_positions(rows, other)) is not None:
            models += 1
            votes += _mark_contradicted(other, partners[positions])
    positions = positions[np.lexsort((_measure_support(rows, positions), -votes))]
    unanimous = int(np.count_nonzero(votes == models))
    wrong = estimate_wrong_labels(rows)
    stop = unanimous if wrong is None else wrong
    return Suspects(positions, answers[positions], stop, wrong is not None, models, unanimous)


@cached
def _narrow_suspects(selected: Dataset, rows: Dataset, others: tuple[Dataset, ...]) -> Suspects:
    suspects = _rank_suspects(rows, others)
    numbers, ranked_numbers = selected.numbers(), rows.numbers()[suspects.positions]
    is_kept = np.isin(ranked_numbers, numbers)
    order = np.argsort(numbers, kind="stable")
    positions = order[np.searchsorted(numbers, ranked_numbers[is_kept], sorter=order)]
    stop, unanimous = (int(is_kept[:first].sum()) for first in (suspects.stop, suspects.unanimous))
    return Suspects(positions, suspects.suggested[is_kept], stop, suspects.is_estimated, suspects.models, unanimous)


@cached
def estimate_wrong_labels(rows: Dataset) -> int | None:
    """Return how many labels look wrong, each row once whatever its weight. None without a confidence.

    A model's word on its own answer is no evidence against a grade, so right-or-wrong rows get no estimate either.
    """
    output = rows.output
    if rows.is_graded or rows.counts is not None or output.predicted is None or not scores.has_confidence(output):
        return None
    kept = slice(None) if output.unscored is None else ~output.unscored
    confidence, is_contradicted = clipped_confidence(rows)[kept], error_mask(rows)[kept]
    return count_wrong_labels(confidence, output.predicted[kept], is_contradicted, len(rows.classes))


@cached
def _find_answers(rows: Dataset) -> Array:
    """Return the model's own labels. A bare score flags as many rows as have its class, and answers only for that."""
    output = rows.output
    if output.predicted is not None:
        return output.predicted
    single = output.single_score
    assert single is not None
    other = 1 - single.class_code if len(rows.classes) == 2 else NO_ANSWER
    answers = np.where(single.values > _find_cut(rows), single.class_code, other).astype(rows.truth.dtype)
    return answers if output.unscored is None else np.where(output.unscored, NO_ANSWER, answers)


@cached
def _find_cut(rows: Dataset) -> float:
    single = rows.output.single_score
    assert single is not None
    if single.cut is not None:
        return single.cut
    return float(np.quantile(single.values, np.mean(rows.truth != single.class_code), method="inverted_cdf"))


def _mark_contradicted(rows: Dataset, positions: Array) -> Array:
    """A position of -1 is a row that this model lacks."""
    answers = _find_answers(rows)[positions]
    return (positions >= 0) & (answers != rows.truth[positions]) & (answers != NO_ANSWER)


def _measure_support(rows: Dataset, positions: Array) -> Array:
    """Return what rises with the model's belief in each given label: at best its log-probability."""
    output, single = rows.output, rows.output.single_score
    if output.probabilities is not None:
        support = output.probabilities[positions, rows.truth[positions]].astype(float)
    elif output.logits is not None:
        support = np.empty(len(positions))
        for block in blocks(len(positions), len(rows.classes)):
            logs = scores.log_softmax(scores.logit_block(output, positions[block]))
            support[block] = scores.pick_columns(logs, rows.truth[positions[block]])
    elif single is not None:
        middle = {"probability": 0.5, "logit": 0.0}.get(single.kind)
        toward_class = single.values[positions] - (_find_cut(rows) if middle is None else middle)
        support = np.where(rows.truth[positions] == single.class_code, toward_class, -toward_class)
    elif output.confidence is not None:
        support = -output.confidence[positions]
    else:
        support = np.zeros(len(positions))
    return support if output.unscored is None else np.where(output.unscored[positions], np.inf, support)
