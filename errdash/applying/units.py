"""Scores that have changed their units. Most changes leave the range; this finds those that end up within 0 to 1."""

import numpy as np

from errdash.data.dataset import Dataset, scored_rows
from errdash.data.layout import ScoreColumns
from errdash.metrics.arrays import Array
from errdash.problems import InputError
from errdash.wording import quote_list

USUAL_SHARE = 0.5
LEAST_CHANCE = 1e-4  # that rows in the rule's units all lie within 0 to 1


def find_written_one(stated: ScoreColumns | None) -> float | None:
    """Return what a cell of 1 is read as, or None if the rule takes scores from 0 to 1 or refuses them anyway."""
    if stated is None:
        return None
    if stated.unit == "percent":
        return 0.01
    return 1.0 if stated.kind in ("logit", "logits", "raw") and not stated.has_members else None


def mark_small_rows(scores: Array, one: float) -> Array:
    """Return the rows whose scores are all written from 0 to 1."""
    flat = scores.reshape(len(scores), -1)
    return np.asarray(((flat >= 0) & (flat <= one)).all(axis=1))


def measure_small_share(dataset: Dataset) -> float | None:
    """Return the share of such rows among labelled ones. It is never 0 or 1, which no sample can show."""
    if (one := find_written_one(dataset.layout.scores)) is None:
        return None
    rows = scored_rows(dataset if dataset.sample is None else dataset.sample)
    output = rows.output
    single = None if output.single_score is None else output.single_score.values
    kinds = (output.logits, output.probabilities, output.confidence, single)
    is_small = mark_small_rows(next(scores for scores in kinds if scores is not None), one)
    small_rows = is_small.sum() if rows.counts is None else rows.counts[is_small].sum()
    return float((small_rows + 1) / (rows.row_count + 2))


def check_small_rows(stated: ScoreColumns, small_share: float | None, rows: int) -> None:
    """Raise an InputError if so many rows, all from 0 to 1 and not all 0, are unlike the labelled ones."""
    is_percent = stated.unit == "percent"
    if small_share is None:  # an older rule
        small_share = 0.0 if is_percent else 1.0 if stated.kind == "raw" else USUAL_SHARE
    # A logit of 0.7 is nothing unusual, but a percentage of 0.7 mostly is.
    if small_share**rows >= LEAST_CHANCE and not (is_percent and small_share < USUAL_SHARE):
        return
    units = "percentages" if is_percent else "raw scores" if stated.kind == "raw" else "logits"
    remedy = "multiply them by 100" if is_percent else f"give the model's {units} instead"
    raise InputError(
        f"The rule reads {quote_list(stated.columns, 3)} as {units}, but every new score lies from 0 to 1. "
        f"If they are now probabilities, {remedy}, or choose the rule again on such scores. "
        f"If they really are {units}, say so.",
        "same_units",
    )


def check_units(stated: ScoreColumns, small_share: float | None, scores: Array) -> None:
    """`scores` are as read, and have no gaps."""
    one = find_written_one(stated)
    if one is not None and scores.any() and scores.min() >= 0 and scores.max() <= one:
        check_small_rows(stated, small_share, len(scores))
