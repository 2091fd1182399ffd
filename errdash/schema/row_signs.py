"""Signs that a row is not what it seems: a copy of an earlier one, or ungraded because nothing was answered."""

import math
import re

import numpy as np
import pandas as pd

from errdash.metrics.arrays import Array
from errdash.schema.assignment import Roles
from errdash.schema.columns import Values
from errdash.schema.measures import sample_rows
from errdash.schema.names import split_words
from errdash.tables.upload import Sheet

MOST_PADDING = 0.1  # of the rows. Without a score, more copies than this are as likely a group's own rows
ALWAYS_SEARCHED = 1_000_000  # rows. Among more, copies that are too few for a sample to hold move no figure

_ANSWER = re.compile(
    r"(model|llm|predicted|generated|extracted|parsed) (answer|text|label)"
    r"|((model|llm|raw) )?(response|output|completion|generation|prediction|pred|reply)"
)


def find_copies(sheet: Sheet, roles: Roles, within: Array | None) -> Array | None:
    """Return the rows that repeat an earlier one's id and every other cell, as a distributed sampler pads a batch.

    None if there are none, or if any id has rows that differ: it then names a group, whose rows may be alike by chance.
    """
    if roles.id is None or roles.count is not None:
        return None
    ids = sheet.frame[roles.id] if within is None else sheet.frame[roles.id][within]
    if len(ids) > ALWAYS_SEARCHED and not _has_repeats(ids.iloc[sample_rows(len(ids), 20 * math.isqrt(len(ids)))]):
        return None
    codes, _ = pd.factorize(ids)
    # Codes are handed out in order, so a row that does not raise the highest so far repeats an id.
    is_first = np.diff(np.maximum.accumulate(codes), prepend=-1) > 0
    is_copy = ~is_first & (codes >= 0)
    if not is_copy.any() or (not roles.score_columns and is_copy.mean() > MOST_PADDING):
        return None
    places = np.arange(len(ids)) if within is None else np.flatnonzero(within)
    copies, originals = places[is_copy], places[is_first][codes[is_copy]]
    if not all(_are_identical(sheet, copies[:most], originals[:most]) for most in (100, None)):  # most fail early
        return None
    mask = np.zeros(len(sheet), bool)
    mask[copies] = True
    return mask


def _has_repeats(ids: pd.Series) -> bool:
    return not ids.dropna().is_unique


def _are_identical(sheet: Sheet, first: Array, second: Array) -> bool:
    ours, theirs = (sheet.frame.iloc[rows].reset_index(drop=True) for rows in (first, second))
    vectors = (block.values for block in sheet.blocks.values())
    return ours.equals(theirs) and all(np.array_equal(each[first], each[second], equal_nan=True) for each in vectors)


def find_empty_answers(values: Values, is_ungraded: Array) -> tuple[str, Array] | None:
    """Return the one column of the model's answers, and the ungraded rows in which it is empty, if there are any."""
    if not is_ungraded.any():
        return None
    if values.sheet.is_log:  # where a sample that ended in an error has neither answer nor grade
        return "correct", is_ungraded
    frame = values.sheet.frame
    columns = [name for name in frame.columns if _ANSWER.fullmatch(" ".join(split_words(name)))]
    if len(columns) != 1 or frame[columns[0]].isna().all():
        return None
    answers = frame[columns[0]][is_ungraded]
    is_empty = is_ungraded.copy()
    is_empty[is_ungraded] = answers.isna() | (answers.astype(str).str.strip() == "")
    return (columns[0], is_empty) if is_empty.any() else None
