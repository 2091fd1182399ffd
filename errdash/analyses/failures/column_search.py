"""Candidate weak spots on one column or two, from one- and two-way histograms."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd

from errdash.analyses.failures.candidates import LARGEST_SHARE, Candidate, SearchRows, rank_candidates, score_gap
from errdash.data.columns import as_numbers, encode_commonest, format_date, kind_of
from errdash.data.conditions import Condition, Where
from errdash.data.dataset import Dataset
from errdash.data.derived_columns import read_column
from errdash.data.grouping import MOST_VALUES, round_edges
from errdash.metrics.arrays import Array

QUANTILES = 16
MOST_CATEGORIES = 40
MOST_PAIRED_COLUMNS = 24
BEST_OF_A_COLUMN = 6
BEST_OF_A_PAIR = 4
PRICE_OF_A_CONDITION = 6.0  # the log-likelihood ratio that a second condition must add


@dataclass(frozen=True, eq=False)
class _Axis:
    """A column cut into cells, with the conditions on it as sets of cells."""

    cells: Array
    wheres: list[Where]
    covers: Array  # (conditions, cells)

    @property
    def cell_count(self) -> int:
        return self.covers.shape[1]

    @cached_property
    def prices(self) -> Array:
        """The evidence that each condition must make up for: a range has two ends."""
        return np.array([len(where) - 1 for where in self.wheres]) * PRICE_OF_A_CONDITION / 2


def search_columns(dataset: Dataset, names: list[str], rows: SearchRows) -> list[Candidate]:
    """Return the most promising slices on these side columns, best first."""
    leaks = dataset.leaks_by_absence
    axes = [_cut_column(name, dataset.table[name].iloc[rows.index], test_missing=name not in leaks) for name in names]
    return _search([axis for axis in axes if axis.wheres], rows)


def search_measure(dataset: Dataset, name: str, rows: SearchRows) -> list[Candidate]:
    """Return the most promising ends of a measure such as `length of COL`: short texts, say, or dark pictures."""
    axis = _cut_column(name, read_column(dataset, name, rows.index), test_missing=False)
    shares = axis.covers @ np.bincount(axis.cells, minlength=axis.cell_count) / len(axis.cells)
    is_end = np.array([len(where) == 1 and where[0].relation in ("≤", ">") for where in axis.wheres], bool)
    ends = np.flatnonzero(is_end & (shares <= LARGEST_SHARE)).tolist()
    return _search([_Axis(axis.cells, [axis.wheres[at] for at in ends], axis.covers[ends])] if ends else [], rows)


def _make_candidate(merit: float, *parts: tuple[_Axis, int]) -> Candidate:
    def mark_members() -> Array:
        return np.logical_and.reduce([(axis.covers[index] > 0)[axis.cells] for axis, index in parts])

    return Candidate(tuple(condition for axis, index in parts for condition in axis.wheres[index]), merit, mark_members)


def _cut_column(name: str, column: pd.Series, *, test_missing: bool) -> _Axis:
    conditions: list[tuple[Where, slice]]
    if kind_of(column) == "text":
        if isinstance(column.dtype, pd.CategoricalDtype):  # or the file's order would rank equally common values
            column = column.cat.reorder_categories(column.cat.categories.sort_values())
        cells, names = encode_commonest(column, MOST_CATEGORIES)
        size = len(names) + 1
        conditions = [((Condition(name, "=", value),), slice(at, at + 1)) for at, value in enumerate(names)]
    else:
        cells, size, conditions = _cut_ordered_column(name, column)
    missing = column.isna().to_numpy()
    if test_missing and missing.any():
        conditions.append(((Condition(name, "is missing"),), slice(size, size + 1)))
    covers = np.zeros((len(conditions), size + 1))
    for row, (_, span) in zip(covers, conditions, strict=True):
        row[span] = 1
    return _Axis(np.where(missing, size, cells).astype(np.int16), [where for where, _ in conditions], covers)


def _cut_ordered_column(name: str, column: pd.Series) -> tuple[Array, int, list[tuple[Where, slice]]]:
    """Return each row's cell, the number of cells, and the conditions with the cells that each covers."""
    values, is_date = as_numbers(column), kind_of(column) == "date"
    distinct = np.unique(values[~np.isnan(values)])
    has_few_values = len(distinct) <= MOST_VALUES
    edges = distinct[:-1] if has_few_values else round_edges(values, QUANTILES)
    if is_date and not has_few_values and distinct[-1] - distinct[0] > QUANTILES * 86400:
        edges = np.unique(edges // 86400 * 86400)
    size = len(edges) + 1

    def format_edge(value: float) -> float | str:
        return format_date(value) if is_date else float(value)

    conditions: list[tuple[Where, slice]] = []
    if has_few_values and not is_date:
        conditions += [((Condition(name, "=", float(value)),), slice(at, at + 1)) for at, value in enumerate(distinct)]
    for at, edge in enumerate(edges, start=1):
        above = Condition(name, ">", format_edge(edge))
        conditions += [((Condition(name, "≤", format_edge(edge)),), slice(0, at)), ((above,), slice(at, size))]
        bands = range(at + 1, min(at + QUANTILES // 2, size))
        conditions += [((above, Condition(name, "≤", format_edge(edges[top - 1]))), slice(at, top)) for top in bands]
    return np.searchsorted(edges, values), size, conditions


def _search(axes: list[_Axis], searched: SearchRows) -> list[Candidate]:
    """Return the most promising slices on one column or two, best first."""
    wrong_rows, weights, totals = np.flatnonzero(searched.errors), searched.weights, searched.totals
    wrong_weights = None if weights is None else weights[wrong_rows]

    def count_cells(cells: Array, shape: tuple[int, ...]) -> list[Array]:
        """Return the histograms of all rows and of the errors."""
        parts = ((cells, weights), (cells[wrong_rows], wrong_weights))
        return [np.bincount(part, mass, int(np.prod(shape))).reshape(shape) for part, mass in parts]

    candidates, axis_rows, axis_errors, best_merit = [], {}, {}, {}
    for axis in axes:
        rows, mistakes = (axis.covers @ counts for counts in count_cells(axis.cells, (axis.cell_count,)))
        merit = searched.score(rows, mistakes, totals) - axis.prices
        axis_rows[axis], axis_errors[axis], best_merit[axis] = rows, mistakes, merit.max()
        for index in np.argsort(-merit, kind="stable")[:BEST_OF_A_COLUMN]:
            candidates.append(_make_candidate(merit[index], (axis, int(index))))
    best_axes = sorted(axes, key=lambda axis: -best_merit[axis])[:MOST_PAIRED_COLUMNS]
    for first, second in combinations(best_axes, 2):
        histograms = count_cells(first.cells * second.cell_count + second.cells, (first.cell_count, second.cell_count))
        rows, mistakes = (first.covers @ counts @ second.covers.T for counts in histograms)
        merit = searched.score(rows, mistakes, totals) - first.prices[:, None] - second.prices - PRICE_OF_A_CONDITION
        # Each condition must sharpen the other; else the pair is a worse name for a one-column slice.
        within_first = score_gap(rows, mistakes, axis_rows[first][:, None], axis_errors[first][:, None])
        within_second = score_gap(rows, mistakes, axis_rows[second], axis_errors[second])
        merit[np.minimum(within_first, within_second) < PRICE_OF_A_CONDITION] = 0
        for index in np.argsort(-merit, axis=None, kind="stable")[:BEST_OF_A_PAIR]:
            first_index, second_index = divmod(int(index), merit.shape[1])
            candidates.append(_make_candidate(merit.flat[index], (first, first_index), (second, second_index)))
    return rank_candidates(candidates)
