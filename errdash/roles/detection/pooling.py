"""Rows that do not belong together: several models one below the other, repeats, or training rows."""

import numpy as np

from errdash.roles.detection.search import Search
from errdash.roles.names import suggests_id, suggests_index, suggests_model, suggests_split, words
from errdash.tables import limits
from errdash.tables.checks import quoted_list
from errdash.wording import quoted

_HEAD = 200_000
_POOLED = "All rows are evaluated together."


def find_stacked_models(search: Search) -> None:
    """A column that names models, each of which has the same rows."""
    truth = search.roles.truth
    if truth is None or search.is_block(truth) or search.roles.others or len(search.roles.score) > 1:
        return
    named = [
        column
        for column in search.free_outputs()
        if suggests_model(column)
        and search.is_label(column)
        and 1 < len(search.values.sample_labels(column).names) <= limits.MAX_MODELS
    ]
    for column in named:
        if _have_same_rows(search, column, truth):
            search.assign(model=column)
            models = len(search.values.labels(column).names)
            finding = f"Found {models} models in {quoted(column)}, each with the same rows."
            search.say("info", finding, "To pool them, rename that column.")
            return
    if named:
        shown = quoted_list(search.values.sample_labels(named[0]).names, 3)
        finding = f"{quoted(named[0])} may name several models ({shown}), but their rows differ. {_POOLED}"
        search.say("warning", finding, "If they are models, save a file for each.")
    else:
        _point_out_repeats(search, truth)


def _have_same_rows(search: Search, column: str, truth: str) -> bool:
    frame = search.values.sheet.frame
    models, codes = search.values.labels(column), search.values.labels(truth).codes
    rows = [np.flatnonzero(models.codes == code) for code in range(len(models.names))]
    if len(rows[0]) < 2 or (models.codes < 0).any():
        return False
    if all(np.array_equal(codes[own], codes[rows[0]]) for own in rows):
        return True
    ids = [c for c in frame.columns if (suggests_id(c) or suggests_index(c)) and frame[c].iloc[rows[0]].is_unique]
    return any(all(frame[c].iloc[own].isin(frame[c].iloc[rows[0]]).all() for own in rows) for c in ids)


def _point_out_repeats(search: Search, truth: str) -> None:
    """A row number that restarts with each fold meets other truths; one that repeats for each setting does not."""
    head = search.values.sheet.frame.iloc[:_HEAD]
    if len(search.values.sample_labels(truth).names) < 2:
        return
    for column in filter(suggests_index, head.columns):
        distinct = head[column].nunique()
        if 10 <= distinct <= len(head) / 2 and len(head[[column, truth]].drop_duplicates()) == distinct:
            finding = f"{quoted(column)} repeats with the same truth, as for several settings or runs. {_POOLED}"
            remedy = "Intervals are then too narrow. Keep one run, or tell them apart in a column named model."
            search.say("warning", finding, remedy)
            return


def point_out_training_rows(search: Search) -> None:
    for column in search.free():
        if suggests_split(column) and search.is_label(column):
            names = search.values.sample_labels(column).names
            if len(names) > 1 and any(words(name) in (("train",), ("training",)) for name in names):
                finding = f"{quoted(column)} marks some rows as training data, which flatter a model. {_POOLED}"
                search.say("warning", finding, "Keep only the rows that the model was not trained on.")
                return
