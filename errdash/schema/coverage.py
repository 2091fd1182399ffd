"""The rows of a truth file that have no prediction: unanswered, or no part of the test."""

from dataclasses import replace

import numpy as np
import pandas as pd

from errdash.data.text_type import TEXT
from errdash.metrics.arrays import Array
from errdash.problems import Check, InputError
from errdash.schema.assignment import Roles
from errdash.schema.join import Joined, take_block_rows
from errdash.schema.keys import align_ids
from errdash.schema.names import split_words, suggests
from errdash.tables.upload import Block, Sheet
from errdash.wording import count, quote_list, quoted

_MOST_SPLITS = 20
_USAGES = {"public", "private", "ignored"}  # as Kaggle divides a solution


class UnclearCoverage(InputError):
    """So few of the truth file's rows have a prediction that they may be a test set, or a run that stopped."""


def find_usage_column(sheet: Sheet) -> str | None:
    """Return the column in which a competition's solution says which leaderboard a row counts for."""
    for name in sheet.frame:
        if split_words(name) == ("usage",) and _fold_case(sheet.frame[name].drop_duplicates()).isin(_USAGES).any():
            return name
    return None


def find_ignored_rows(truth_sheet: Sheet, roles: Roles) -> Array:
    """Return the rows that a solution marks as not scored. Their labels may be placeholders."""
    usage = find_usage_column(truth_sheet)
    if usage is None or usage in roles.ignored:
        return np.zeros(len(truth_sheet), bool)
    return np.asarray(_fold_case(truth_sheet.frame[usage]) == "ignored")


def _fold_case(column: pd.Series) -> pd.Series:
    return column.astype(TEXT).str.strip().str.casefold()


def add_unanswered_rows(
    joined: Joined, truth_sheet: Sheet, truth_name: str, roles: Roles, checks: list[Check], *, is_part: bool
) -> tuple[Sheet, Array]:
    """Return the joined sheet with an empty answer for each true label that was due one, and each row's position.

    `is_part` says that other files hold the predictions for the rest of the truth file.
    """
    unchanged = joined.sheet, joined.positions
    truth_columns = [name for name, inner in joined.names.items() if inner in roles.truth_columns]
    if not joined.key or not truth_columns:
        return unchanged
    is_due = np.isin(np.arange(len(truth_sheet)), joined.distinct) & ~find_ignored_rows(truth_sheet, roles)
    is_due &= truth_sheet.frame.filter(items=truth_columns).notna().all(axis=1).to_numpy()
    is_predicted = np.isin(np.arange(len(truth_sheet)), joined.positions)
    if (is_due & ~is_predicted).any():
        is_due &= ~_find_other_splits(truth_sheet, truth_columns, is_predicted, truth_name, checks)
    lacking = truth_sheet.frame[joined.key[0][1]][is_due & ~is_predicted]
    finding = f"{count(len(lacking), 'row')} of {truth_name} got no prediction (ids {quote_list(lacking, 3)})."
    if roles.unanswered == "skip" or (is_part and roles.unanswered is None):
        why = "as you chose" if roles.unanswered else "since the files predict different parts of it"
        remedy = f"They are left out, {why}. To count them, choose “wrong”."
        checks += [Check("info", finding, remedy, "unanswered")] if len(lacking) else []
        return unchanged
    if roles.unanswered is None and len(lacking) and len(lacking) * 2 >= is_due.sum():
        raise UnclearCoverage(
            f"Only {is_due.sum() - len(lacking):,} of the {is_due.sum():,} rows of {truth_name} have a prediction. "
            "Choose “skip” if the others are no part of this test, or “wrong” if the model left them unanswered.",
            "unanswered",
        )
    split = _find_own_split(joined, truth_sheet) if roles.unanswered is None and len(lacking) else None
    if split:
        raise UnclearCoverage(
            f"{finding} Only this file has the column {quoted(split)}, so they may be of another split. "
            "Choose “skip” if they are no part of this test, or “wrong” if the model left them unanswered.",
            "unanswered",
        )
    if len(lacking):
        remedy = "They are added as unanswered. If they are no part of this test, choose “skip”."
        checks.append(Check("info", finding, remedy, "unanswered"))
    return _append_rows(joined, truth_sheet, roles, np.flatnonzero(is_due))


def _find_other_splits(
    truth_sheet: Sheet, truth_columns: list[str], is_predicted: Array, truth_name: str, checks: list[Check]
) -> Array:
    """Return the rows of the splits that have no prediction at all. A class or a site that has none is unanswered."""
    is_other = np.zeros(len(truth_sheet), bool)
    for name, column in truth_sheet.frame.drop(columns=truth_columns, errors="ignore").items():
        if not _names_splits(str(name), column):
            continue
        is_untouched = ~column.isin(column[is_predicted].unique()).to_numpy()
        if (is_untouched & ~is_other).any():
            splits = quote_list(column[is_untouched].unique(), 3)
            finding = (
                f"Left out {count(int(is_untouched.sum()), 'row')} of {truth_name} where {quoted(name)} is {splits}"
            )
            checks.append(Check("info", f"{finding}: none has a prediction.", "Add their predictions to count them."))
            is_other |= is_untouched
    return is_other


def _find_own_split(joined: Joined, truth_sheet: Sheet) -> str | None:
    """Return the predictions' column of training and test rows, if the truth file has none to place its own rows."""
    if any(_tells_training_from_test(name, truth_sheet.frame[name]) for name in truth_sheet.frame):
        return None
    frame = joined.sheet.frame
    own = (name for name in frame if name not in joined.names.values())
    return next((name for name in own if _tells_training_from_test(name, frame[name])), None)


def _names_splits(name: str, column: pd.Series) -> bool:
    is_named = suggests("split", name) or bool({"fold", "kfold"} & set(split_words(name)))
    return (is_named and column.nunique() <= _MOST_SPLITS) or _tells_training_from_test(name, column)


def _tells_training_from_test(name: str, column: pd.Series) -> bool:
    if not 0 < column.nunique() <= _MOST_SPLITS:
        return False
    values = _fold_case(column.dropna().drop_duplicates())
    are_splits = all(suggests("training", value) or suggests("held out", value) or value in _USAGES for value in values)
    is_flag = suggests("training flag", name) or suggests("held out", " ".join(split_words(name)).removeprefix("is "))
    return are_splits or is_flag


def _append_rows(joined: Joined, truth_sheet: Sheet, roles: Roles, due: Array) -> tuple[Sheet, Array]:
    """Each model of a stacked file, and each run that repeats the ids, gets the rows that it lacks."""
    frame, positions = joined.sheet.frame, joined.positions
    own = frame.drop(columns=list(joined.names.values()), errors="ignore")
    stacked_by = [roles.model] if roles.model else []
    for name in own:
        is_run = suggests("run", name) and name not in (*stacked_by, *dict(joined.key))
        # Folds share the rows out, while each seed has them all.
        if is_run and own[name].nunique() * len(np.unique(positions)) < 1.5 * len(own):
            stacked_by.append(name)
    stacks = own.groupby(stacked_by, observed=True, dropna=False).indices.values() if stacked_by else [own.index]
    gaps = [(rows[0], due[~np.isin(due, positions[rows])]) for rows in map(np.asarray, stacks)]
    added = np.concatenate([places for _, places in gaps])
    if not len(added):
        return joined.sheet, positions
    like = np.concatenate([np.full(len(places), first) for first, places in gaps])
    own_rows, places = np.r_[np.arange(len(own)), np.full(len(added), -1)], np.r_[positions, added]

    columns = {name: _take_cells(own[name], own_rows) for name in own}
    for name in own.columns.difference(list(roles.used_columns() - {roles.model})):
        if name in stacked_by or own[name].nunique(dropna=False) == 1:
            columns[name] = _take_cells(own[name], np.r_[np.arange(len(own)), like])
    their_names = {inner: name for name, inner in joined.names.items()}
    copies = [(name, their_names[inner]) for name, inner in joined.copies.items()]
    for our_id, their_id in (*joined.key, *copies):
        ours, theirs = align_ids(own[our_id], truth_sheet.frame[their_id])
        columns[our_id] = pd.concat([ours, theirs.iloc[added]], ignore_index=True)
    if roles.count in columns:
        columns[roles.count] = columns[roles.count].mask(own_rows < 0, 1)
    blocks: dict[str, Block] = {name: take_block_rows(block, own_rows) for name, block in joined.sheet.blocks.items()}
    for name, inner in joined.names.items():
        if name in truth_sheet.blocks:
            blocks[inner] = take_block_rows(truth_sheet.blocks[name], places)
        else:
            columns[inner] = _take_cells(truth_sheet.frame[name], places)
    return replace(joined.sheet, frame=pd.DataFrame(columns), blocks=blocks), places


def _take_cells(column: pd.Series, rows: Array) -> pd.Series:
    """A row of -1 is empty, which a column of True and False can only be as text."""
    if column.dtype.kind == "b" and (rows < 0).any():
        column = column.astype(TEXT)
    return column.reindex(rows).reset_index(drop=True)
