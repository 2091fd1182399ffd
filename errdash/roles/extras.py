"""The roles that need no weighing: ids, scoring variants and stacked models; and rows that do not belong together."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from errdash.problems import Check
from errdash.roles.assignment import RoleError, Roles
from errdash.roles.columns import Columns
from errdash.roles.keys import is_running_number
from errdash.roles.measures import is_whole
from errdash.roles.names import suggests, words
from errdash.tables import limits
from errdash.tables.checks import quote_list
from errdash.wording import quoted

_HEAD = 200_000
_CELLS = {"tp", "fp", "tn", "fn"}  # of a label's confusion matrix
_POOLED = "All rows are evaluated together."


def completed(table: Columns, roles: Roles, checks: list[Check]) -> Roles:
    taken = roles.used_columns() | set(roles.ignored)
    free = [column for column in table.values.sheet.frame.columns if column not in taken]
    own = [column for column in free if column not in table.from_truth_file]
    if roles.model is None and not roles.others and len(roles.score) <= 1:
        roles = replace(roles, model=_model_column(table, roles, own, checks))
    if roles.count is None:
        checks += _count(table, free)
    variants = [] if roles.multi_label else [c for c in own if table.is_number(c) and not suggests("runner-up", c)]
    variants = [c for c in variants if not suggests("outcome", c) and not table.is_flag(c) and c not in table.row_keys]
    wrongness = [column for column in variants if suggests("wrongness", column)]
    sureness = [
        column
        for column in variants
        if column not in wrongness and (suggests("sureness", column) or (roles.correct and suggests("signal", column)))
    ]
    return replace(
        roles,
        id=roles.id or _id(table, roles, own),
        wrongness=(*roles.wrongness, *wrongness),
        sureness=(*roles.sureness, *sureness),
    )


def _id(table: Columns, roles: Roles, free: list[str]) -> str | None:
    frame = table.values.sheet.frame
    free = sorted(free, key=lambda column: (len(words(column)), column.casefold()))
    if table.from_truth_file:  # joined by position, so an index is known to identify nothing in the other file
        free = [column for column in free if suggests("id", column)]
    if roles.model:  # each model repeats the ids, so they are judged within one
        frame = frame.iloc[np.flatnonzero(table.values.labels(roles.model).codes == 0)[:5000]]
        return next((column for column in free if suggests("key", column) and frame[column].is_unique), None)
    keys = [column for column in free if column in table.row_keys]
    plain = [column for column in free if words(column) == ("id",) and frame[column].iloc[:5000].nunique() > 20]
    # A shuffled index still says which rows of the data set these are; one that restarts with each batch does not.
    shuffled = [c for c in keys if not is_running_number(frame[c]) and frame[c].iloc[:100_000].is_unique]
    return next(iter([column for column in keys if suggests("id", column)] + plain + shuffled), None)


def _model_column(table: Columns, roles: Roles, free: list[str], checks: list[Check]) -> str | None:
    """A column that names models, each of which has the same rows."""
    truth = roles.correct or roles.truth
    if truth is None or table.is_block(truth) or roles.multi_label:
        return None
    named = sorted(c for c in free if suggests("model", c) and table.is_label(c) and len(table.labels(c).names) > 1)
    for column in (column for column in named if len(table.labels(column).names) <= table.rows / 2):
        if _have_same_rows(table, column, roles):
            models = len(table.values.labels(column).names)
            if models > limits.MAX_MODELS:
                message = f"{quoted(column)} names {models:,} models, and the limit is {limits.MAX_MODELS}. Keep fewer."
                raise RoleError(message, roles)
            finding = f"Found {models} models in {quoted(column)}, each with the same rows."
            checks.append(Check("info", finding, "To pool them, give that column no role.", "ignore"))
            return column
    if named:
        shown = quote_list(table.labels(named[0]).names, 3)
        finding = f"{quoted(named[0])} may name several models ({shown}), but their rows differ. {_POOLED}"
        checks.append(Check("warning", finding, "If they are models, say so.", "model_column"))
    elif roles.truth:
        checks += _repeats(table, roles.truth)
    return None


def _have_same_rows(table: Columns, column: str, roles: Roles) -> bool:
    frame, models = table.values.sheet.frame, table.values.labels(column)
    rows = np.split(np.argsort(models.codes, kind="stable"), np.cumsum(models.support)[:-1])
    if len(rows[0]) < 2 or (models.codes < 0).any():
        return False
    if roles.truth:
        codes = table.values.labels(roles.truth).codes
        if all(np.array_equal(codes[own], codes[rows[0]]) for own in rows):
            return True
    keys = [c for c in frame.columns if (roles.correct or suggests("key", c)) and frame[c].iloc[rows[0]].is_unique]
    shared = (all(frame[c].iloc[own].isin(frame[c].iloc[rows[0]]).all() for own in rows) for c in keys)
    return any(shared) or bool(roles.correct)  # grades say nothing of the rows, so the name must do


def _repeats(table: Columns, truth: str) -> Iterator[Check]:
    """A row number that restarts with each fold meets other truths; one that repeats for each setting does not."""
    head = table.values.sheet.frame.iloc[:_HEAD]
    for column in (c for c in head.columns if suggests("index", c) and len(table.labels(truth).names) > 1):
        distinct = head[column].nunique()
        if 10 <= distinct <= len(head) / 2 and len(head[[column, truth]].drop_duplicates()) == distinct:
            finding = f"{quoted(column)} repeats with the same truth, as for several settings or runs. {_POOLED}"
            yield Check("warning", finding, "Name the column that tells the runs apart.", "run")
            return


def _count(table: Columns, free: list[str]) -> Iterator[Check]:
    for column in (column for column in free if suggests("count", column) and table.is_number(column)):
        sample = table.numbers(column)
        if is_whole(sample) and np.nanmin(sample) >= 0 and np.nanmax(sample) >= 2:
            others = table.values.sheet.frame.iloc[table.values.sampled].drop(columns=column)
            is_aggregated = not table.row_keys and not others.duplicated().any()
            finding = (
                f"{quoted(column)} {'looks like' if is_aggregated else 'may be'} a count, but each row is counted once."
            )
            remedy = "If a row stands for that many, make it the count column."
            yield Check("warning" if is_aggregated else "info", finding, remedy, "count")
            return


def column_roles(table: Columns, roles: Roles, every_model: list[Roles]) -> dict[str, str]:
    """What is no side information: also other models' columns, and outputs that no model uses."""
    marks = dict.fromkeys(table.row_keys, "id")
    for column in table.values.sheet.frame.columns:
        name = table.name(column)
        is_own = not name.rest or (roles.multi_label and "prediction" in name.kinds)
        if name.is_output and is_own and "truth" not in name.kinds and column not in roles.ignored:
            marks[column] = "score" if name.is_score or table.is_fractional(column) else "prediction"
        elif roles.multi_label and table.values.kinds[column] == "O" and table.labels(column).keys <= _CELLS:
            marks[column] = "prediction"
    for model in every_model:
        marks.update(dict.fromkeys((*model.score_columns, *model.wrongness, *model.sureness), "score"))
        marks.update({model.pred: "prediction"} if model.pred else {})
        marks.update({model.correct: "truth"} if model.correct else {})
    marks.update({column: "id" for column in (roles.id, roles.model) if column})
    marks.update({roles.count: "count"} if roles.count else {})
    marks.update(dict.fromkeys((roles.correct,) if roles.correct else roles.truth_columns, "truth"))
    return {column: marks[column] for column in table.values.sheet.frame.columns if column in marks}
