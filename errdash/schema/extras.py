"""The roles that need no points: ids, scoring variants and stacked models."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from errdash.problems import Check
from errdash.schema.assignment import RoleError, Roles
from errdash.schema.columns import Columns
from errdash.schema.join import is_running_number
from errdash.schema.measures import is_whole
from errdash.schema.names import split_words, suggests
from errdash.tables import limits
from errdash.wording import quote_list, quoted

_MAX_ROWS_SCANNED = 200_000
_CONFUSION_CELLS = {"tp", "fp", "tn", "fn"}  # of a label's confusion matrix
_POOLED = "All rows are evaluated together."


def add_extra_roles(table: Columns, roles: Roles, checks: list[Check]) -> Roles:
    """Return the roles with a model column, an id and scoring variants. What the user should know goes to `checks`."""
    taken = roles.used_columns() | set(roles.ignored)
    unused = [column for column in table.sheet.frame.columns if column not in taken]
    free = [column for column in unused if column not in table.from_truth_file]
    if roles.model is None and not roles.others and len(roles.score) <= 1:
        roles = replace(roles, model=_find_model_column(table, roles, free, checks))
    if roles.count is None:
        checks += _report_count(table, unused)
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
        return next((column for column in free if suggests("key", column) and frame[column].is_unique), None)
    keys = [column for column in free if column in table.row_keys]
    plain = [column for column in free if split_words(column) == ("id",) and frame[column].iloc[:5000].nunique() > 20]
    # A shuffled index still says which rows of the data set these are; one that restarts with each batch does not.
    shuffled = [c for c in keys if not is_running_number(frame[c]) and frame[c].iloc[:100_000].is_unique]
    named = [column for column in keys if suggests("id", column)]
    return next(iter(named + plain + shuffled), None)


def _find_model_column(table: Columns, roles: Roles, free: list[str], checks: list[Check]) -> str | None:
    """Return a column that names models, each of which has the same rows."""
    truth = roles.correct or roles.truth
    if truth is None or table.is_block(truth) or roles.multi_label:
        return None
    named = sorted(c for c in free if suggests("model", c) and table.is_label(c) and len(table.labels(c).names) > 1)
    for column in named:
        if len(table.labels(column).names) > table.rows / 2 or not _have_same_rows(table, column, roles):
            continue
        n_models = len(table.values.labels(column).names)
        if n_models > limits.MAX_MODELS:
            message = f"{quoted(column)} names {n_models:,} models, and the limit is {limits.MAX_MODELS}. Keep fewer."
            raise RoleError(message, roles)
        finding = f"Found {n_models} models in {quoted(column)}, each with the same rows."
        checks.append(Check("info", finding, "To pool them, give that column no role.", "ignore"))
        return column
    if named:
        shown = quote_list(table.labels(named[0]).names, 3)
        finding = f"{quoted(named[0])} may name several models ({shown}), but their rows differ. {_POOLED}"
        checks.append(Check("warning", finding, "If they are models, say so.", "model_column"))
    elif roles.truth:
        checks += _report_repeats(table, roles.truth)
    return None


def _have_same_rows(table: Columns, column: str, roles: Roles) -> bool:
    frame, models = table.sheet.frame, table.values.labels(column)
    rows = np.split(np.argsort(models.codes, kind="stable"), np.cumsum(models.support)[:-1])
    if len(rows[0]) < 2 or (models.codes < 0).any():
        return False
    if roles.truth:
        codes = table.values.labels(roles.truth).codes
        if all(np.array_equal(codes[model_rows], codes[rows[0]]) for model_rows in rows):
            return True
    keys = [c for c in frame.columns if (roles.correct or suggests("key", c)) and frame[c].iloc[rows[0]].is_unique]
    shared = (all(frame[c].iloc[model_rows].isin(frame[c].iloc[rows[0]]).all() for model_rows in rows) for c in keys)
    return any(shared) or bool(roles.correct)  # grades say nothing of the rows, so the name must do


def _report_repeats(table: Columns, truth: str) -> Iterator[Check]:
    """Warn of an index that repeats with the same truth. One that restarts with each fold meets other truths."""
    head = table.sheet.frame.iloc[:_MAX_ROWS_SCANNED]
    for column in (c for c in head.columns if suggests("index", c) and len(table.labels(truth).names) > 1):
        distinct = head[column].nunique()
        if 10 <= distinct <= len(head) / 2 and len(head[[column, truth]].drop_duplicates()) == distinct:
            finding = f"{quoted(column)} repeats with the same truth, as for several settings or runs. {_POOLED}"
            yield Check("warning", finding, "Name the column that tells the runs apart.", "run")
            return


def _report_count(table: Columns, free: list[str]) -> Iterator[Check]:
    for column in (column for column in free if suggests("count", column) and table.is_number(column)):
        sample = table.numbers(column)
        if is_whole(sample) and np.nanmin(sample) >= 0 and np.nanmax(sample) >= 2:
            others = table.sheet.frame.iloc[table.values.sampled].drop(columns=column)
            is_aggregated = not table.row_keys and not others.duplicated().any()
            verb = "looks like" if is_aggregated else "may be"
            finding = f"{quoted(column)} {verb} a count, but each row is counted once."
            remedy = "If a row stands for that many, make it the count column."
            yield Check("warning" if is_aggregated else "info", finding, remedy, "count")
            return


def mark_column_roles(table: Columns, roles: Roles, models: list[Roles]) -> dict[str, str]:
    """Return the role of each column that is no side information, including outputs that no model uses."""
    marks = dict.fromkeys(table.row_keys, "id")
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
