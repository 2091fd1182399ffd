"""The answers that the second model of a cascade gave to new rows. It need only have answered the deferred ones."""

from dataclasses import replace

import numpy as np
import pandas as pd

from errdash.applying.rule import FallbackModel, SavedRule
from errdash.building.labels import read_codes
from errdash.building.scores import build_output, read_scores
from errdash.data.layout import Layout
from errdash.data.output import NO_ANSWER
from errdash.data.scores import require_predicted
from errdash.engines.upload import require_in_memory
from errdash.metrics.arrays import Array
from errdash.problems import Check, InputError
from errdash.schema.assignment import Roles, match_column
from errdash.schema.columns import Values
from errdash.schema.join import check_order, join_truth_file, take_block_rows
from errdash.tables.upload import Sheet, Upload
from errdash.wording import quote_list, quoted

ABSENT = -2  # the file lacks the row. One that it has without an answer is NO_ANSWER, and so is wrong
_ANSWER = "answer of the other model"


def read_fallback_answers(rule: SavedRule, sheet: Sheet, upload: Upload, checks: list[Check]) -> Array:
    """Return, for each row of the sheet, a code into the other model's classes. For graded rows, that is its grade."""
    if rule.fallback is None:
        raise InputError(f"This rule defers to no other model. Leave {upload.name} out.", "defer_to")
    require_in_memory(upload, "Give only its answers to the deferred rows.", "defer_to")
    roles = rule.fallback.roles
    other = _keep_own_rows(upload.table(roles.sheet if roles.sheet in upload.sheets else None), roles.model)
    stated = _list_answer_columns(roles)
    names = {match_column(column, other.columns): column for column in stated}
    if None in names:
        raise InputError(
            f"The rule reads the answers of {rule.taker} from {quote_list(stated, 10)}, but "
            f"{upload.name} has {quote_list(other.columns, 20)}. Add or rename what is missing.",
            "defer_to",
        )
    blocks = {names[name]: block for name, block in other.blocks.items() if name in names}
    try:
        answers = _read_answers(rule.fallback, Values(Sheet(other.frame.rename(columns=names), blocks)))
    except InputError as problem:
        raise InputError(f"{upload.name}: {problem.message}", "defer_to") from None
    sides = other.frame.drop(columns=[name for name in other.frame if name in names or _is_own_output(rule, name)])
    positions = _match_rows(rule, sheet, sides.assign(**{_ANSWER: answers}), upload.name, checks)
    return np.where(positions < 0, ABSENT, answers[positions])


def refuse_own_answers(rule: SavedRule, upload: Upload, fallback_file: Upload) -> None:
    """One file may serve for both models only where each has its own columns, rows or sheet."""
    if rule.fallback is None or upload.checksum != fallback_file.checksum:
        return
    own, other = (
        (roles.sheet, roles.model, _list_answer_columns(roles)) for roles in (rule.roles, rule.fallback.roles)
    )
    if own == other:
        raise InputError(
            f"The file given for {rule.taker} is this same file, with the first model's answers. "
            f"Give the answers of {rule.taker}.",
            "defer_to",
        )


def _list_answer_columns(roles: Layout) -> list[str]:
    stated = roles.truth if roles.is_graded else roles.pred or roles.scores
    assert stated is not None
    return list(stated.columns)


def _keep_own_rows(sheet: Sheet, model: tuple[str, str] | None) -> Sheet:
    """A table may stack several models' answers."""
    column = model and match_column(model[0], list(sheet.frame.columns))
    if model is None or not column:
        return sheet
    labels = Values(sheet).labels(column)
    if model[1] not in labels.names:
        raise InputError(f"{quoted(column)} names no row of {quoted(model[1])}. Give that model's answers.", "defer_to")
    index = np.flatnonzero(labels.codes == labels.names.index(model[1]))
    frame = sheet.frame.drop(columns=column).iloc[index].reset_index(drop=True)
    return Sheet(frame, {name: take_block_rows(block, index) for name, block in sheet.blocks.items()})


def _read_answers(fallback: FallbackModel, values: Values) -> Array:
    roles, classes = fallback.roles, fallback.classes
    if labels := roles.truth if roles.is_graded else roles.pred:
        return read_codes(values, labels, roles, classes)
    scores, is_empty = read_scores(values, roles, classes)
    answers = np.full(len(scores), NO_ANSWER, np.int32)
    if not is_empty.all():
        answers[~is_empty] = require_predicted(build_output(roles, classes, None, scores[~is_empty], {}))
    return answers


def _is_own_output(rule: SavedRule, name: str) -> bool:
    """Such a column differs from model to model, so it cannot tell which rows belong together."""
    outputs = [column for part in (rule.roles.scores, rule.roles.pred) if part for column in part.columns]
    return match_column(name, [*outputs, *rule.signals]) is not None


def _match_rows(rule: SavedRule, sheet: Sheet, other: pd.DataFrame, name: str, checks: list[Check]) -> Array:
    """Return each row's place in the other table, or -1. They are matched by id, or else by position."""
    key = match_column(rule.roles.id, sheet.columns) if rule.roles.id else None
    joined = join_truth_file(replace(sheet, checks=()), Sheet(other), name, Roles(id=key, truth=_ANSWER))
    if _ANSWER in joined.conflicts:
        repeated = quoted(joined.conflicts[_ANSWER])
        raise InputError(f"{name} gives the id {repeated} different answers. Keep one row for each id.", "defer_to")
    check_order(joined, Roles(), name)
    checks += joined.sheet.checks
    return joined.positions
