"""Weak spots: conditions on one or two columns under which the model errs more.

They are found on one half of the rows, from one- and two-way histograms, and confirmed on the other half by a test that
counts weights and groups, with Holm's correction. Only the few that reach the second half count as tried.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import xlogy

from errdash.data import sampling, scores
from errdash.data.cache import cached
from errdash.data.columns import as_numbers, encode_commonest, format_date, kind_of
from errdash.data.conditions import Condition, Where, match_rows
from errdash.data.dataset import Dataset, error_mask, require_single_rows
from errdash.data.grouping import MOST_VALUES, round_edges
from errdash.metrics import gaps
from errdash.metrics.arrays import Array, ratio
from errdash.metrics.estimate import Estimate
from errdash.metrics.significance import holm
from errdash.schema import side_columns

SEARCH_ROWS = 500_000
QUANTILES = 16
MOST_CATEGORIES = 40
MOST_PAIRED_COLUMNS = 24
FEWEST_ROWS = 15
BEST_OF_A_COLUMN = 6
BEST_OF_A_PAIR = 4
MOST_CANDIDATES = 150
MOST_TRIED = 8
# Log-likelihood ratios: what a slice must show by itself, and what a second condition must add.
LEAST_EVIDENCE = 3.0
PRICE_OF_A_CONDITION = 6.0
LEAST_LIFT = 1.15  # on millions of rows, anything is significant
NEAR_DUPLICATE = 0.5  # shared rows, as a part of the two slices together
LEVEL = 0.025


@dataclass(frozen=True)
class Mistakes:
    """What to search in: errors, or the misses or false alarms of one class."""

    kind: str = "errors"
    positive: int = 0

    def mark_rows(self, dataset: Dataset) -> tuple[Array, Array]:
        """Return the masks of the rows on which this mistake is made, and on which it could be."""
        if self.kind == "errors":
            return error_mask(dataset), np.ones(len(dataset), dtype=bool)
        is_positive = dataset.truth == self.positive
        is_flagged = scores.require_predicted(dataset.output) == self.positive
        is_possible = is_positive if self.kind == "misses" else ~is_positive
        return is_possible & (is_positive != is_flagged), is_possible


ERRORS = Mistakes()


@dataclass(frozen=True)
class Slice:
    where: Where
    rows: int  # on which the mistake could be made
    share_of_errors: float
    error_rate: Estimate
    confirmed_rate: Estimate  # on the rows that played no part in finding it
    p_adjusted: float

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(condition.column for condition in self.where))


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


@dataclass(frozen=True, eq=False)
class _Candidate:
    merit: float
    parts: tuple[tuple[_Axis, int], ...]

    @property
    def where(self) -> Where:
        return tuple(condition for axis, index in self.parts for condition in axis.wheres[index])

    def members(self) -> Array:
        return np.logical_and.reduce([(axis.covers[index] > 0)[axis.cells] for axis, index in self.parts])


@cached
def find_weak_spots(dataset: Dataset, mistakes: Mistakes = ERRORS) -> list[Slice]:
    """Return the confirmed slices, worst first."""
    errors, possible = mistakes.mark_rows(dataset)
    names = side_columns.list_usable(dataset)
    if not names:
        return []
    require_single_rows(dataset, "The search for weak spots")
    held_out = sampling.assign_folds(dataset, 2) == 1
    searched = sampling.sample_at_most(dataset, np.flatnonzero(possible & ~held_out), SEARCH_ROWS)
    if len(searched) < 2 * FEWEST_ROWS or not 0 < errors[searched].mean() < 1:
        return []
    leaks = dataset.leaks_by_absence
    axes = [_cut_column(name, dataset.table[name].iloc[searched], test_missing=name not in leaks) for name in names]
    weights = _scale_weights(errors[searched], dataset.sampling.take(searched).weights)
    candidates = _search([axis for axis in axes if axis.wheres], errors[searched], weights)
    shortlist = _drop_redundant(candidates, errors[searched], weights)
    return _confirm(dataset, errors, possible, possible & held_out, shortlist)


@cached
def measure_overall_rate(dataset: Dataset, mistakes: Mistakes) -> float | None:
    return dataset.sampling.share(*mistakes.mark_rows(dataset)).value


def _scale_weights(errors: Array, weights: Array | None) -> Array | None:
    """Return the weights, scaled to add up to the number of equal rows that would tell the error rate as well."""
    if weights is None or np.ptp(weights) == 0:
        return None
    rate = np.average(errors, weights=weights)
    return weights * ratio(rate * (1 - rate) * weights.sum(), np.sum((weights * (errors - rate)) ** 2), 0.0)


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


def _score_gap(rows: Array, errors: Array, all_rows: Array | float, all_errors: Array | float) -> Array:
    """Return the log-likelihood ratio for "these rows err more than the rest", and 0 where they don't."""

    def log_likelihood(trials: Array | float, hits: Array | float) -> Array:
        hits, others = np.maximum(hits, 0), np.maximum(trials - hits, 0)  # weighted sums carry rounding
        return xlogy(hits, hits) + xlogy(others, others) - xlogy(hits + others, hits + others)

    gain = (
        log_likelihood(rows, errors)
        + log_likelihood(all_rows - rows, all_errors - errors)
        - log_likelihood(all_rows, all_errors)
    )
    is_worse = errors * (all_rows - rows) > LEAST_LIFT * (all_errors - errors) * rows
    return np.where(is_worse & (rows >= FEWEST_ROWS), gain, 0)


def _search(axes: list[_Axis], errors: Array, weights: Array | None) -> list[_Candidate]:
    """Return the most promising slices on one column or two, best first."""
    wrong_rows = np.flatnonzero(errors)
    wrong_weights = None if weights is None else weights[wrong_rows]
    totals = (len(errors), len(wrong_rows)) if weights is None else (weights.sum(), weights @ errors)

    def count_cells(cells: Array, shape: tuple[int, ...]) -> list[Array]:
        """Return the histograms of all rows and of the errors."""
        parts = ((cells, weights), (cells[wrong_rows], wrong_weights))
        return [np.bincount(part, mass, int(np.prod(shape))).reshape(shape) for part, mass in parts]

    candidates, axis_rows, axis_errors, best_merit = [], {}, {}, {}
    for axis in axes:
        rows, mistakes = (axis.covers @ counts for counts in count_cells(axis.cells, (axis.cell_count,)))
        merit = _score_gap(rows, mistakes, *totals) - axis.prices
        axis_rows[axis], axis_errors[axis], best_merit[axis] = rows, mistakes, merit.max()
        for index in np.argsort(-merit, kind="stable")[:BEST_OF_A_COLUMN]:
            candidates.append(_Candidate(merit[index], ((axis, int(index)),)))
    best_axes = sorted(axes, key=lambda axis: -best_merit[axis])[:MOST_PAIRED_COLUMNS]
    for first, second in combinations(best_axes, 2):
        histograms = count_cells(first.cells * second.cell_count + second.cells, (first.cell_count, second.cell_count))
        rows, mistakes = (first.covers @ counts @ second.covers.T for counts in histograms)
        merit = _score_gap(rows, mistakes, *totals) - first.prices[:, None] - second.prices - PRICE_OF_A_CONDITION
        # Each condition must sharpen the other; else the pair is a worse name for a one-column slice.
        within_first = _score_gap(rows, mistakes, axis_rows[first][:, None], axis_errors[first][:, None])
        within_second = _score_gap(rows, mistakes, axis_rows[second], axis_errors[second])
        merit[np.minimum(within_first, within_second) < PRICE_OF_A_CONDITION] = 0
        for index in np.argsort(-merit, axis=None, kind="stable")[:BEST_OF_A_PAIR]:
            first_index, second_index = divmod(int(index), merit.shape[1])
            candidates.append(_Candidate(merit.flat[index], ((first, first_index), (second, second_index))))
    promising = [candidate for candidate in candidates if candidate.merit >= LEAST_EVIDENCE]
    return sorted(promising, key=lambda candidate: -candidate.merit)[:MOST_CANDIDATES]


def _drop_redundant(candidates: list[_Candidate], errors: Array, weights: Array | None) -> list[Where]:
    """Keep a candidate only if it holds errors that the ones already kept do not explain."""
    kept: list[Where] = []
    stratum = np.zeros(len(errors), dtype=np.int16)  # one bit for each kept slice that holds the row
    sizes: list[int] = []
    mass = np.ones(len(errors)) if weights is None else weights
    expected = np.full(len(errors), ratio(mass @ errors, mass.sum(), 0.0))
    for candidate in candidates:
        members = np.flatnonzero(candidate.members())
        chances, observed = mass[members] * expected[members], mass[members][errors[members]].sum()
        surplus, spread = observed - chances.sum(), np.sqrt(chances @ (1 - expected[members]))
        if kept and (surplus <= 3.5 * spread or observed < LEAST_LIFT * chances.sum()):
            continue
        shared = [np.count_nonzero(stratum[members] & (1 << bit)) for bit in range(len(kept))]
        if any(both > NEAR_DUPLICATE * (size + len(members) - both) for both, size in zip(shared, sizes, strict=True)):
            continue
        stratum[members] |= 1 << len(kept)
        sizes.append(len(members))
        kept.append(candidate.where)
        if len(kept) == MOST_TRIED:
            break
        expected = ratio(np.bincount(stratum, mass * errors), np.bincount(stratum, mass), 0.0)[stratum]
    return kept


def _confirm(dataset: Dataset, errors: Array, possible: Array, held_out: Array, shortlist: list[Where]) -> list[Slice]:
    """Return the slices that err more than the rest on the held-out rows too, worst first."""
    unseen, share, total = np.flatnonzero(held_out), dataset.sampling.share, dataset.sampling.total
    masks = [match_rows(dataset.table, where) & possible for where in shortlist]
    p_values = []
    for inside in masks:
        _, gap = gaps.compare_with_rest(errors[unseen], inside[unseen].view(np.int8), 2, dataset.sampling.take(unseen))
        p_values.append(gap.p if gap and gap.inside > gap.rest else 1.0)
    slices = [
        Slice(
            where,
            rows=int(np.count_nonzero(inside)),
            share_of_errors=total(errors & inside) / total(errors),
            error_rate=share(errors & inside, inside),
            confirmed_rate=share(errors & inside & held_out, inside & held_out),
            p_adjusted=p,
        )
        for where, inside, p in zip(shortlist, masks, holm(p_values), strict=True)
        if p < LEVEL
    ]
    return sorted(slices, key=lambda spot: -(spot.error_rate.value or 0))
