"""The labels that a model contradicts, with the likeliest to be wrong first.

It reads the labels as given and the model's own answers, so neither a verdict nor a threshold reshuffles a queue.
"""

from dataclasses import dataclass, replace
from functools import reduce
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from errdash.data import scores
from errdash.data.cache import cached
from errdash.data.dataset import Dataset, clipped_confidence, error_mask, unknown_mask
from errdash.data.output import NO_ANSWER
from errdash.evaluation.pairing import find_paired_positions
from errdash.metrics.arrays import Array, blocks
from errdash.metrics.label_issues import WrongLabels, estimate_wrong_labels
from errdash.schema import run_column
from errdash.study.row_keys import get_origin, has_single_rows, locate_in_file

if TYPE_CHECKING:
    from errdash.evaluation.evaluation import Evaluation


@dataclass(frozen=True, eq=False)
class Suspects:
    """Every row whose label the model contradicts. Those before `stop` are the suspects proper."""

    positions: Array  # among the focus model's test rows, likeliest first
    suggested: Array  # for each, the code of the model's answer among the rows' classes
    stop: int
    is_estimated: bool  # `stop` is how many labels look wrong. Otherwise it is how many all the models contradict
    is_clear: bool  # the model's own mistakes would not explain them
    models: int  # that have these rows
    unanimous: int  # the first so many are contradicted by all of them

    def __len__(self) -> int:
        return len(self.positions)


def find_suspects(evaluation: "Evaluation") -> Suspects:
    """Return the focus model's contradicted labels in order, with the point to stop at. Counts are `Unavailable`."""
    focus, whole = evaluation.focus, evaluation.without_selection
    get_origin(focus.test_rows)  # which refuses counts
    others = tuple(
        model.given_rows for model in whole.models if model.name != focus.name and has_single_rows(model.test_rows)
    )
    if whole is evaluation:
        return _rank_suspects(focus.given_rows, others)
    # Rows that were picked for their answers would bend the fit.
    unselected = next(model for model in whole.models if model.name == focus.name)
    return _narrow_suspects(focus.given_rows, unselected.given_rows, others)


@cached
def _rank_suspects(rows: Dataset, others: tuple[Dataset, ...]) -> Suspects:
    answers = _find_answers(rows)
    positions = np.flatnonzero(_mark_contradicted(rows, np.arange(len(rows))))
    if (repeats := _mark_repeats(rows)) is not None:
        positions = positions[~repeats[positions]]
    paired = [(rows, positions)]  # each model, with the same rows' positions in it
    for other in others:
        if (partners := find_paired_positions(rows, other)) is not None:
            paired.append((other, partners[positions]))
    models, votes = len(paired), np.sum([_mark_contradicted(*model) for model in paired], axis=0)
    if models > 1 and all(scores.has_distribution(model.output) for model, _ in paired):
        support = np.nanmean([_measure_probability(*model) for model in paired], axis=0)
    else:
        support = _measure_support(rows, positions)
    positions = positions[np.lexsort((support, -votes))]
    unanimous = int(np.count_nonzero(votes == models))
    wrong = count_suspects(rows)
    stop = unanimous if wrong is None else wrong.count
    is_clear = wrong is not None and wrong.is_clear
    return Suspects(positions, answers[positions], stop, wrong is not None, is_clear, models, unanimous)


@cached
def _narrow_suspects(selected: Dataset, rows: Dataset, others: tuple[Dataset, ...]) -> Suspects:
    suspects = _rank_suspects(rows, others)
    positions = pd.Index(locate_in_file(selected)).get_indexer(locate_in_file(rows)[suspects.positions])
    is_kept = positions >= 0
    stop, unanimous = (int(is_kept[:first].sum()) for first in (suspects.stop, suspects.unanimous))
    return replace(
        suspects, positions=positions[is_kept], suggested=suspects.suggested[is_kept], stop=stop, unanimous=unanimous
    )


@cached
def _mark_repeats(rows: Dataset) -> Array | None:
    """Return which rows an earlier run has too, so that a label counts once. None where no row repeats."""
    column = run_column.get_run_column(rows)
    runs = run_column.find_runs(rows, column) if column and not rows.is_graded else None
    if runs is None or runs.same_row is None:
        return None
    first_run = pd.Series(runs.codes).groupby(runs.same_row).transform("min")
    return np.asarray(runs.codes != first_run)


def count_labels(rows: Dataset) -> int:
    """Return how many labels there are to check."""
    repeats = _mark_repeats(rows)
    return len(rows) if repeats is None else int(np.count_nonzero(~repeats))


@cached
def count_suspects(rows: Dataset) -> WrongLabels | None:
    """Return how many labels look wrong, each row once whatever its weight. None without a confidence.

    A model's word on its own answer is no evidence against a grade, so right-or-wrong rows get no estimate either.
    """
    output = rows.output
    if rows.is_graded or rows.counts is not None or output.predicted is None or not scores.has_confidence(output):
        return None
    skipped = [mask for mask in (output.unscored, _mark_repeats(rows), unknown_mask(rows)) if mask is not None]
    is_skipped = reduce(np.logical_or, skipped)
    if is_skipped.all():
        return None
    kept = ~is_skipped if is_skipped.any() else slice(None)  # a slice copies nothing
    confidence, is_contradicted = clipped_confidence(rows)[kept], error_mask(rows)[kept]
    return estimate_wrong_labels(confidence, output.predicted[kept], is_contradicted, len(rows.known_classes))


@cached
def _find_answers(rows: Dataset) -> Array:
    """Return the model's predictions. A bare score flags as many rows as have its class, and answers only for that."""
    output = rows.output
    if output.predicted is not None:
        return output.predicted
    single = output.single_score
    assert single is not None
    other = 1 - single.class_code if len(rows.known_classes) == 2 else NO_ANSWER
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
    """A position of -1 is a row that this model lacks. A model cannot speak against a label that it does not know."""
    answers = _find_answers(rows)[positions]
    is_judged = (positions >= 0) & (answers != NO_ANSWER) & ~unknown_mask(rows)[positions]
    return is_judged & (answers != rows.truth[positions])


def _measure_probability(rows: Dataset, positions: Array) -> Array:
    """Return the probability of each given label; NaN for a row that this model lacks."""
    probability = np.empty(len(positions))
    for block in blocks(len(positions), len(rows.classes)):
        at = positions[block]
        probability[block] = scores.pick_columns(scores.probability_block(rows.output, at), rows.truth[at])
    return np.where(positions >= 0, probability, np.nan)


def _measure_support(rows: Dataset, positions: Array) -> Array:
    """Return what rises with the model's belief in each given label, from whatever scores it has."""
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
