"""The sheets of one file that hold the same columns and the same rows, and so are several models."""

import pandas as pd

from errdash.data.text_type import TEXT
from errdash.schema.assignment import Roles
from errdash.schema.keys import is_running_number
from errdash.schema.names import parse_name, split_words, suggests
from errdash.tables.upload import Sheet, Upload

_FEWEST_ROWS = 10  # for the same labels in the same order to be more than luck


def find_like_sheets(upload: Upload, first: str, roles: Roles, *, has_truth_file: bool) -> list[str]:
    """Return the other sheets that answer the rows of `first`, which was read with these roles."""
    return [
        name
        for name in list_same_layouts(upload, first)
        if _has_same_rows(upload.table(first), upload.table(name), roles, has_truth_file)
    ]


def list_same_layouts(upload: Upload, first: str) -> list[str]:
    """Return the other sheets with as many rows and the same columns, unless they are named for other splits."""
    ours = upload.table(first)
    return [
        name
        for name, theirs in upload.tables.items()
        if name != first and _list_splits(name) == _list_splits(first)
        if len(theirs) == len(ours) and set(theirs.columns) == set(ours.columns)
    ]


def _list_splits(sheet: str) -> list[str]:
    """Return the words that name a part of the data: test for svm_test. Each fold is a part of its own."""
    words = split_words(sheet)
    if "fold" in words:
        return list(words)
    return [word for word in words if any(suggests(hint, word) for hint in ("training", "held out", "validation"))]


def _has_same_rows(first: Sheet, second: Sheet, roles: Roles, has_truth_file: bool) -> bool:
    """Ids and true labels must agree, and some column must agree that would not on other rows."""
    ours, theirs = first.frame, second.frame
    if set(ours) != set(theirs):
        return False
    if roles.id in ours:
        ours, theirs = (frame.sort_values(roles.id, kind="stable", ignore_index=True) for frame in (ours, theirs))

    def agrees(column: str) -> bool:
        return ours[column].equals(theirs[column]) or ours[column].astype(TEXT).equals(theirs[column].astype(TEXT))

    stated = [column for column in (roles.id, *roles.truth_columns) if column and column in ours]
    if not all(map(agrees, stated)):
        return False
    if has_truth_file:
        return True
    for column in (column for column in ours if column in stated or column not in roles.used_columns()):
        is_truth = column in roles.truth_columns or bool(parse_name(column).kinds & {"truth", "label"})
        if (_names_rows(ours[column]) or (is_truth and _is_shuffled(ours[column]))) and agrees(column):
            return True
    return False


def _names_rows(column: pd.Series) -> bool:
    return column.nunique() > max(len(column) / 2, 2) and not is_running_number(column)


def _is_shuffled(column: pd.Series) -> bool:
    """Two balanced sets that are sorted by class have the same labels, though their rows differ."""
    codes = pd.factorize(column)[0]
    return len(column) >= _FEWEST_ROWS and int((codes[1:] != codes[:-1]).sum()) > column.nunique()
