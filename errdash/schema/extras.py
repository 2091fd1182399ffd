"""The roles that need no points: counts, stacked models, ids and scoring variants."""

from dataclasses import replace

import numpy as np

from errdash.problems import Check
from errdash.schema.assignment import Roles
from errdash.schema.columns import Columns
from errdash.schema.count_column import find_count_column
from errdash.schema.keys import is_running_number
from errdash.schema.model_column import add_model_column
from errdash.schema.names import SCORE_KINDS, split_words, suggests

_CONFUSION_CELLS = {"tp", "fp", "tn", "fn"}  # of a label's confusion matrix


def add_extra_roles(table: Columns, roles: Roles, checks: list[Check]) -> Roles:
    """Return the roles with a count, a model column, an id and variants. What the user should know goes to `checks`."""
    taken = roles.used_columns() | set(roles.ignored)
    unused = [column for column in table.sheet.frame.columns if column not in taken]
    free = [column for column in unused if column not in table.from_truth_file]
    if roles.count is None:
        roles = replace(roles, count=find_count_column(table, roles, free, checks))
    if roles.model is None:
        roles = add_model_column(table, roles, [column for column in free if column != roles.count], checks)
    for column in () if roles.multi_label else filter(table.is_number, free):
        if suggests("runner-up", column) or suggests("outcome", column):
            continue
        if table.is_flag(column) or column in table.row_keys:
            continue
        if suggests("wrongness", column):
            roles = replace(roles, wrongness=(*roles.wrongness, column))
        elif suggests("sureness", column) or (roles.correct and suggests("signal", column)):
            roles = replace(roles, sureness=(*roles.sureness, column))
    return replace(roles, id=roles.id or _find_id(table, roles, free))


def _find_id(table: Columns, roles: Roles, free: list[str]) -> str | None:
    frame = table.sheet.frame
    free = sorted(free, key=lambda column: (len(split_words(column)), column.casefold()))
    if table.from_truth_file:  # joined by position, so an index is known to identify nothing in the other file
        free = [column for column in free if suggests("id", column)]
    if roles.model:  # each model repeats the ids, so they are judged within one
        frame = frame.iloc[np.flatnonzero(table.values.labels(roles.model).codes == 0)[:5000]]
        runs = [column for column in free if suggests("run", column)]
        keys = [column for column in free if suggests("key", column) and column not in runs]
        return next((key for key in keys if not frame.duplicated([key, *runs]).any()), None)
    keys = [column for column in free if column in table.row_keys]
    plain = [column for column in free if split_words(column) == ("id",) and frame[column].iloc[:5000].nunique() > 20]
    # A shuffled index still says which rows of the data set these are; one that restarts with each batch does not.
    shuffled = [c for c in keys if not is_running_number(frame[c]) and frame[c].iloc[:100_000].is_unique]
    named = [column for column in keys if suggests("id", column)]
    return next(iter(named + plain + shuffled), None)


def list_replaced_truths(table: Columns) -> list[str]:
    """Return the file's own true labels, which a truth file replaces. Beside no output, they are a submission's."""
    if not table.from_truth_file:
        return []
    names = {column: table.name(column) for column in table.sheet.frame if column not in table.from_truth_file}
    outputs = [name.kinds for name in names.values() if name.is_output and "truth" not in name.kinds]
    if any("prediction" in kinds and not kinds & SCORE_KINDS for kinds in outputs):
        truth_kinds = {"truth", "label"}
    else:  # a pipeline calls its prediction "label"
        truth_kinds = {"truth"} if any("confidence" not in kinds for kinds in outputs) else set()
    plain = {column: name for column, name in names.items() if name.is_plain_role and not name.is_output}
    return [column for column, name in plain.items() if name.kinds & truth_kinds and table.is_label(column)]


def mark_column_roles(table: Columns, roles: Roles, models: list[Roles]) -> dict[str, str]:
    """Return the role of each column that is no side information, including outputs that no model uses."""
    marks = dict.fromkeys(table.row_keys, "id") | dict.fromkeys(list_replaced_truths(table), "truth")
    for column in table.sheet.frame.columns:
        name = table.name(column)
        is_plain = not name.rest or (roles.multi_label and "prediction" in name.kinds)
        if name.is_output and is_plain and "truth" not in name.kinds and column not in roles.ignored:
            marks[column] = "score" if name.is_score or table.is_fractional(column) else "prediction"
        elif roles.multi_label and table.values.kinds[column] == "O" and table.labels(column).keys <= _CONFUSION_CELLS:
            marks[column] = "prediction"
    for model in models:
        marks.update(dict.fromkeys((*model.score_columns, *model.wrongness, *model.sureness), "score"))
        marks.update({model.pred: "prediction"} if model.pred else {})
        marks.update({model.correct: "truth"} if model.correct else {})
    marks.update({column: "id" for column in (roles.id, roles.model) if column})
    marks.update({roles.count: "count"} if roles.count else {})
    marks.update(dict.fromkeys((roles.correct,) if roles.correct else roles.truth_columns, "truth"))
    return {column: marks[column] for column in table.sheet.frame.columns if column in marks}
