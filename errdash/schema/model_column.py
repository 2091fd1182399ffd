"""The column under whose values a file repeats its rows: several models, epochs or settings, stacked."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from errdash.problems import Check, Remark
from errdash.schema.assignment import RoleError, Roles
from errdash.schema.columns import Columns
from errdash.schema.keys import is_running_number
from errdash.schema.measures import sample_rows
from errdash.schema.names import split_words, suggests
from errdash.tables import limits
from errdash.wording import quote_list, quoted

FOLLOWED_IDS = 1000
FEWEST_IDS = 10  # for a column whose name says nothing
FEWEST_ROWS = 20  # of a model without ids, for equal class totals to be more than luck
MOST_MISSING = 0.002  # of those rows, or else one
NEARLY_ALL = 0.9
_PROGRESS = re.compile(r"epoch|step|iter|check ?point|ckpt|snapshot")
_NUMBER = re.compile(r"[-+]?[\d.]+(e[-+]?\d+)?", re.IGNORECASE)


@dataclass(frozen=True)
class _Stack:
    column: str
    key: str | None = None  # the id that its values repeat
    second_column: str | None = None  # under which each of its models repeats the ids again


def add_model_column(table: Columns, roles: Roles, free: list[str], checks: list[Check]) -> Roles:
    """Return the roles with the column that names models, and the id that those share."""
    candidates = _list_candidates(table, roles, free)
    stack = next(_find_stacks(table, roles, free, candidates), None)
    if stack is None:
        for column in [column for column in candidates if suggests("model", column)][:1]:
            shown = quote_list(table.labels(column).names, 3)
            finding = f"{quoted(column)} may name several models ({shown}), but their rows differ."
            remedy = "All rows are evaluated together. If they are models, say so."
            checks.append(Check("warning", finding, remedy, "model_column"))
        return roles
    name, model_count = quoted(stack.column), table.sheet.frame[stack.column].nunique()
    if model_count > limits.MAX_MODELS:
        finding = f"{name} names {model_count:,} models, and the limit is {limits.MAX_MODELS}."
        raise RoleError(f"{finding} Keep fewer, or give that column no role and filter on it.", roles, "ignore")
    if stack.second_column:
        finding = f"The same rows repeat under both {name} and {quoted(stack.second_column)}."
        raise RoleError(
            f"{finding} Choose the one that names the models, and filter on the other.", roles, "model_column"
        )
    finding = f"Found {model_count} models in {name}, each with the same rows."
    checks.append(Remark("info", finding, "To pool them, give that column no role.", "ignore"))
    return replace(roles, model=stack.column, id=roles.id or stack.key)


def name_stacked_model(column: str, value: str) -> str:
    """A bare number says nothing, so it follows its column's name: "epoch 1"."""
    return f"{column} {value}" if _NUMBER.fullmatch(value) else value


def counts_training_progress(column: str) -> bool:
    """Return whether the column's models are stages of one training, of which the last is the result."""
    return suggests("setting", column) and bool(_PROGRESS.search(" ".join(split_words(column))))


def _is_named(column: str) -> bool:
    return suggests("model", column) or suggests("setting", column)


def _list_candidates(table: Columns, roles: Roles, free: list[str]) -> list[str]:
    """Return the columns that could name models, the likeliest first."""

    def is_candidate(column: str) -> bool:
        if roles.correct and split_words(column) == ("epoch",):  # in a log of grades, another try at a question
            return False
        if not _is_named(column):
            is_other = any(suggests(hint, column) for hint in ("run", "part", "key", "split", "outcome"))
            if is_other or table.name(column).is_role:
                return False
        values = table.sheet.frame[column].iloc[table.values.sampled]
        most = max(table.rows / 2, 2) if _is_named(column) else limits.MAX_MODELS
        is_run = not _is_named(column) and suggests("run", str(values.iloc[0]))
        return not (is_run or values.hasnans or values.dtype.kind == "M") and 1 < values.nunique() <= most

    def rank(column: str) -> tuple[bool, bool, bool, str]:
        return not _is_named(column), suggests("run", column), not suggests("model", column), column

    return sorted(filter(is_candidate, free), key=rank)


def _find_stacks(table: Columns, roles: Roles, free: list[str], candidates: list[str]) -> Iterator[_Stack]:
    frame = table.sheet.frame
    keys = [column for column in free if suggests("key", column) and not _is_named(column)]
    if roles.id and roles.id in frame:
        keys = [roles.id]
    keys.sort(key=lambda key: (not suggests("id", key), len(split_words(key)), key))
    runs = [column for column in frame if suggests("run", column) or column in roles.ignored]
    repeats: dict[str, pd.DataFrame] = {}
    for column in candidates:
        # A patient has many rows of one model, so only an id of single rows vouches for a column of any name.
        for key in (key for key in keys if _is_named(column) or suggests("row id", key)):
            if key not in repeats:
                repeats[key] = _follow_ids(frame, key)
            rows, others = repeats[key], [other for other in candidates if other != column]
            if _repeats_ids(rows, roles, key, column, [*runs, *filter(_is_named, others)]):
                first = rows[rows[column] == rows[column].iloc[0]]
                inner = (
                    other for other in others if other not in runs and _repeats_ids(first, roles, key, other, runs)
                )
                yield _Stack(column, key, next(inner, None))
        if _is_named(column) and _repeats_truth(table, roles, column, keys):
            yield _Stack(column)


def _follow_ids(frame: pd.DataFrame, key: str) -> pd.DataFrame:
    """Return every row of some ids, or no row if ids do not repeat. The sample holds 200 pairs if each occurs twice."""
    sample = frame[key].iloc[sample_rows(len(frame), max(20_000, 20 * math.isqrt(len(frame))))].dropna()
    if sample.is_unique:
        return frame.iloc[:0]
    ids = sample.drop_duplicates()
    followed = frame[key].isin(ids.iloc[sample_rows(len(ids), FOLLOWED_IDS)])
    return frame.iloc[np.flatnonzero(followed)[: FOLLOWED_IDS * 500]]


def _repeats_ids(rows: pd.DataFrame, roles: Roles, key: str, column: str, within: list[str]) -> bool:
    """Return whether the column's values hold the same ids, each once for every value of the columns `within`."""
    pairs = rows[[key, column]].drop_duplicates()
    sizes = pairs[column].value_counts().loc[lambda sizes: sizes > 0]
    if len(sizes) < 2 or sizes.min() < 2:
        return False
    if 1 - rows.duplicated(list({key, column, *within})).mean() < NEARLY_ALL:
        return False
    in_largest = pairs[key].isin(pairs[key][pairs[column] == sizes.index[0]])
    if in_largest.groupby(pairs[column], observed=True).mean().min() <= 0.5:
        return False
    if suggests("model", column):  # if their truths differ, the comparison asks which holds
        return True

    def varies_by_id(columns: list[str]) -> bool:
        return bool(columns) and bool((rows.groupby(key, observed=True)[columns].nunique() > 1).any(axis=None))

    truths = [name for name in roles.truth_columns if name in rows]
    if varies_by_id(truths):
        return False
    if suggests("setting", column):
        return True
    id_count = pairs[key].nunique()
    is_complete = id_count >= FEWEST_IDS and sizes.min() >= NEARLY_ALL * id_count
    has_classes = any(rows[name].nunique() > 1 for name in truths)
    outputs = [name for name in (roles.pred, *roles.score_columns) if name and name in rows]
    return is_complete and has_classes and (not outputs or varies_by_id(outputs))


def _repeats_truth(table: Columns, roles: Roles, column: str, keys: list[str]) -> bool:
    """Without shared ids, return whether each value has the same labels: in one order, or as many of each class."""
    frame = table.sheet.frame
    if roles.correct:  # grades say nothing of the rows, so the name must do
        return suggests("model", column)
    if roles.truth not in frame or roles.multi_label or len(table.labels(column).names) > 4 * limits.MAX_MODELS:
        return False
    assert roles.truth is not None
    models, truth = table.values.labels(column), table.values.labels(roles.truth)
    if (models.codes < 0).any() or models.support.min() < 2:
        return False
    if np.ptp(models.support) == 0 and (suggests("model", column) or models.support[0] >= FEWEST_ROWS):
        by_model = truth.codes[np.argsort(models.codes, kind="stable")].reshape(len(models.names), -1)
        if (by_model == by_model[0]).all() and (suggests("model", column) or np.ptp(by_model[0]) > 0):
            return True
    if any(key in table.row_keys and suggests("id", key) and _names_each_row(frame[key]) for key in keys):
        return False
    totals = _count_classes_in_one_run(frame, roles, column, models.codes, truth.codes)
    size, missing = totals.sum(axis=1).min(), np.ptp(totals, axis=0).sum()
    is_mixed = np.count_nonzero(totals[0]) > 1
    return bool(is_mixed and size >= FEWEST_ROWS and missing <= max(1, min(MOST_MISSING * size, size**0.5 / 20)))


def _names_each_row(ids: pd.Series) -> bool:
    return not is_running_number(ids) and ids.iloc[:200_000].is_unique


def _count_classes_in_one_run(
    frame: pd.DataFrame, roles: Roles, column: str, models: np.ndarray, truth: np.ndarray
) -> np.ndarray:
    """Return the rows of each model and class, divided by the model's number of seeds."""
    shape = int(models.max()) + 1, int(truth.max()) + 2
    counts = None if roles.count is None else pd.to_numeric(frame[roles.count], errors="coerce").fillna(0)
    totals = np.bincount(models.astype(np.int64) * shape[1] + truth + 1, counts, math.prod(shape)).reshape(shape)
    seeds = [name for name in frame if name != column and suggests("run", name) and "fold" not in split_words(name)]
    return totals / frame[seeds[0]].groupby(models).nunique(dropna=False).to_numpy()[:, None] if seeds else totals
