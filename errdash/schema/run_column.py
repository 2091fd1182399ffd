"""The column that tells a model's seeds or folds apart, and the rows that those runs repeat."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from errdash.data.cache import cached
from errdash.data.dataset import Dataset, add_check, derived
from errdash.metrics.arrays import Array
from errdash.problems import Check, InputError
from errdash.schema.assignment import match_column
from errdash.schema.measures import sample_rows
from errdash.schema.names import split_words, suggests
from errdash.wording import count, listed, quoted

ROLE, OFF = "run", "none"
MOST_RUNS = 100
FEWEST_ROWS = 10  # of a run that is detected
MOST_UNEVEN = 1.5  # the largest run against the smallest, for a column to be used unasked
MOST_KEYS_TRIED = 3
_FOLDS = ("fold", "kfold", "resample")
_NAMES = ("seed", "run", "repeat", "repetition", "rep", *_FOLDS)  # a seed first, since it holds all its folds
_FILLERS = {"id", "idx", "index", "no", "nr", "num", "number", "random", "rng", "cv", "k", "model", "outer", "test"}


@dataclass(frozen=True, eq=False)
class Runs:
    column: str
    names: tuple[str, ...]
    codes: Array  # each row's run
    same_row: Array | None  # a code that the repeats of a row share; None where none is known to repeat
    may_repeat: bool  # the runs look like repeats, but nothing says which rows go together


@cached
def list_candidates(dataset: Dataset) -> list[str]:
    named = {column: set(split_words(column)) - _FILLERS for column in dataset.table}
    columns = [column for name in _NAMES for column, words in named.items() if words == {name}]
    most = min(MOST_RUNS, dataset.row_count // FEWEST_ROWS)
    free = [column for column in columns if dataset.column_roles.get(column, "id") == "id"]
    return [column for column in free if 1 < dataset.table[column].nunique() <= most]


def get_run_column(rows: Dataset) -> str | None:
    return next((column for column, role in rows.column_roles.items() if role == ROLE), None)


@cached
def find_runs(dataset: Dataset, column: str) -> Runs:
    codes, values = pd.factorize(dataset.table[column], use_na_sentinel=False)
    texts = [str(value).removesuffix(".0") if isinstance(value, float) else str(value) for value in values]
    names = tuple(sorted(set(texts), key=lambda text: re.sub(r"\d+", lambda digits: digits[0].zfill(24), text)))
    codes = np.array([names.index(text) for text in texts], np.int16)[codes]
    words = split_words(f"{column} {names[0]}")
    are_folds = any(word in _FOLDS for word in words)
    keys = [] if dataset.ids is None else [dataset.ids]
    keys += [dataset.table[name] for name in dataset.table if name != column and suggests("key", name)]
    for key in keys if dataset.counts is None else ():
        same_row = pd.factorize(key, use_na_sentinel=False)[0]
        repeats = same_row.max() + 1 < len(dataset)  # one that never does may only number the file's lines
        if repeats and _is_one_row(same_row, codes, dataset, are_folds):
            return Runs(column, names, codes, same_row, False)
    for name in _list_unnamed_keys(dataset, len(names)) if dataset.counts is None else ():
        same_row = pd.factorize(dataset.table[name], use_na_sentinel=False)[0]
        most_repeat = same_row.max() < 0.6 * len(dataset)  # a few rows share any measurement by chance
        if most_repeat and name != column and _is_one_row(same_row, codes, dataset, are_folds):
            return Runs(column, names, codes, same_row, False)
    support = pd.crosstab(
        codes, 0 * codes if dataset.is_graded else dataset.truth, _get_row_counts(dataset), aggfunc="sum"
    )
    look_alike = not are_folds and len(names) > 1 and len(support.drop_duplicates()) == 1
    place = pd.Series(codes).groupby(codes).cumcount().to_numpy()
    if look_alike and dataset.counts is None and _is_one_row(place, codes, dataset, are_folds):
        return Runs(column, names, codes, place, False)
    return Runs(column, names, codes, None, not are_folds and (look_alike or "seed" in words))


def _list_unnamed_keys(rows: Dataset, run_count: int) -> list[str]:
    """Return the side columns, such as a text, whose values may occur once in each run but no more often."""
    sample = rows.table.iloc[sample_rows(len(rows), 20 * math.isqrt(len(rows)))]
    most_copies = {name: sample[name].value_counts().max() for name in sample if name not in rows.column_roles}
    return [name for name, copies in most_copies.items() if 1 < copies <= run_count][:MOST_KEYS_TRIED]


def _get_row_counts(rows: Dataset) -> Array:
    return np.ones(len(rows), np.int64) if rows.counts is None else rows.counts


def _is_one_row(key: Array, runs: Array, rows: Dataset, are_folds: bool) -> bool:
    """Return whether the key occurs once a run, with one truth. One that every fold holds only restarts in each."""
    size = int(key.max()) + 1
    if len(pd.unique(key.astype(np.int64) * (MOST_RUNS + 1) + runs)) < len(key):
        return False
    if are_folds and np.bincount(key).max() > runs.max() > 0:
        return False
    truth = np.empty(size, rows.truth.dtype)
    truth[key] = rows.truth
    return rows.is_graded or bool(np.array_equal(truth[key], rows.truth))


def require_column(models: Sequence[Dataset], asked: str | None) -> None:
    """One model must have the column. The others may be single runs."""
    tables = [list(model.table) for model in models]
    if asked is not None and asked != OFF and not any(match_column(asked, columns) for columns in tables):
        known = listed([quoted(name) for name in tables[0]], 12)
        raise InputError(f"{quoted(models[0].name)} has no column {quoted(asked)}. Choose from {known}.", "run")


@derived
def with_runs(dataset: Dataset, asked: str | None) -> Dataset:
    """Return the dataset with its run column marked, and each row that the runs repeat as one group."""
    column = get_run_column(dataset)
    if column is None and asked and asked != OFF and (named := match_column(asked, list(dataset.table))):
        column = _check_column(dataset, named)
    if column is None:
        column = next(iter(list_candidates(dataset)), None)
        if column is None:
            return dataset
        if asked == OFF or not _holds_runs(dataset, column):
            return add_check(dataset, _report_pooling(column, was_asked=asked == OFF))
    runs = find_runs(dataset, column)
    sampling = dataset.sampling
    if sampling.groups is None and runs.same_row is not None:
        sampling = replace(sampling, groups=runs.same_row)
    marked = replace(dataset, sampling=sampling, column_roles={**dataset.column_roles, column: ROLE})
    return replace(marked, checks=(*dataset.checks, _report_runs(runs, marked)))


@cached
def _holds_runs(dataset: Dataset, column: str) -> bool:
    """Runs repeat the same rows, are numbered folds, or are of about one size. A team's seed in a draw is none."""
    if dataset.table[column].hasnans:
        return False
    runs = find_runs(dataset, column)
    sizes = np.bincount(runs.codes, _get_row_counts(dataset))
    are_numbered_folds = not set(_FOLDS).isdisjoint(split_words(column)) and all(
        name[-1:].isdigit() for name in runs.names
    )
    return runs.same_row is not None or are_numbered_folds or bool(sizes.max() <= MOST_UNEVEN * sizes.min())


@cached
def _check_column(dataset: Dataset, column: str) -> str:
    if (role := dataset.column_roles.get(column, "id")) != "id":
        raise InputError(f"{quoted(column)} is the {role} column, so it cannot name the runs. Choose another.", "run")
    if dataset.table[column].hasnans:
        raise InputError(f"{quoted(column)} is empty in some rows. Name a run in every row.", "run")
    if (runs := dataset.table[column].nunique()) > MOST_RUNS:
        finding = f"{quoted(column)} has {runs:,} values, and the limit is {MOST_RUNS} runs."
        raise InputError(f"{finding} Choose the column of seeds or folds.", "run")
    return column


def _report_pooling(column: str, *, was_asked: bool) -> Check:
    finding = f"{quoted(column)} may hold seeds or folds, but all rows are pooled, and no verdict allows for the runs."
    return Check("warning" if was_asked else "doubt", finding, "If it does, make it the run column.", "run")


def _report_runs(runs: Runs, rows: Dataset) -> Check:
    finding = f"Found {count(len(runs.names), 'run')}, told apart by {quoted(runs.column)}."
    if len(runs.names) == 1:
        return Check("info", finding, "")
    finding += " Figures without ± pool their rows."
    if runs.same_row is not None:
        distinct = int(runs.same_row.max()) + 1
        finding += f" The runs repeat {distinct:,} test rows, which narrows no interval."
    elif runs.may_repeat and rows.sampling.groups is None:
        finding += " If the runs repeat the same test rows, the pooled intervals are too narrow."
        return Check("doubt", finding, "To match the repeats, name the id column.", "id")
    return Check("info", finding, "")
