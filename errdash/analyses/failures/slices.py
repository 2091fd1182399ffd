"""Weak spots: conditions on one or two columns under which the model errs more.

They are found on one half of the rows, from one- and two-way histograms, and confirmed on the other half by a test that
counts weights and groups, with Holm's correction. Only the few that reach the second half count as tried.
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import xlogy

from errdash.analyses.failures.mistakes import ERRORS, Mistakes
from errdash.data import sampling
from errdash.data.cache import cached
from errdash.data.columns import as_numbers, kind_of
from errdash.data.conditions import Condition, Where, commonest, date_text, matching
from errdash.data.dataset import Dataset, require_single_rows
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
SHORTLIST = 150
MOST_TRIED = 8
# Log-likelihood ratios: what a slice must show by itself, and what a second condition must add.
LEAST_EVIDENCE = 3.0
PRICE_OF_A_CONDITION = 6.0
LEAST_LIFT = 1.15  # on millions of rows, anything is significant
NEAR_DUPLICATE = 0.5  # shared rows, as a part of the two slices together
LEVEL = 0.025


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
def weak_spots(dataset: Dataset, mistakes: Mistakes = ERRORS) -> list[Slice]:
    """The confirmed slices, worst first."""
    (errors, possible) = mistakes.of(dataset)
    names = side_columns.list_usable(dataset)
    if not names:
        return []
    require_single_rows(dataset, "The search for weak spots")
    held_out = sampling.folds(dataset, 2) == 1
    searched = sampling.at_most(np.flatnonzero(possible & ~held_out), SEARCH_ROWS)
    if len(searched) < 2 * FEWEST_ROWS or not 0 < errors[searched].mean() < 1:
        return []
    axes = [_axis(name, dataset.table[name].iloc[searched], name not in dataset.leaks_by_absence) for name in names]
    found, weights = errors[searched], _worth(errors[searched], dataset.sampling.take(searched).weights)
    candidates = _search([axis for axis in axes if axis.wheres], found, weights)
    return _confirm(dataset, errors, possible, possible & held_out, _distinct(candidates, found, weights))


@cached
def overall_rate(dataset: Dataset, mistakes: Mistakes) -> float | None:
    return dataset.sampling.share(*mistakes.of(dataset)).value


def _worth(errors: Array, weights: Array | None) -> Array | None:
    """The weights, scaled to add up to the number of equal rows that would tell the error rate as well."""
    if weights is None or np.ptp(weights) == 0:
        return None
    rate = np.average(errors, weights=weights)
    return weights * ratio(rate * (1 - rate) * weights.sum(), np.sum((weights * (errors - rate)) ** 2), 0.0)


def _axis(name: str, column: pd.Series, may_test_missing: bool) -> _Axis:
    options: list[tuple[Where, slice]]
    if kind_of(column) == "text":
        cells, names = commonest(column, MOST_CATEGORIES)
        size = len(names) + 1
        options = [((Condition(name, "=", value),), slice(at, at + 1)) for at, value in enumerate(names)]
    else:
        cells, size, options = _ordered_cells(name, column)
    missing = column.isna().to_numpy()
    if may_test_missing and missing.any():
        options.append(((Condition(name, "is missing"),), slice(size, size + 1)))
    covers = np.zeros((len(options), size + 1))
    for row, (_, span) in zip(covers, options, strict=True):
        row[span] = 1
    return _Axis(np.where(missing, size, cells).astype(np.int16), [where for where, _ in options], covers)


def _ordered_cells(name: str, column: pd.Series) -> tuple[Array, int, list[tuple[Where, slice]]]:
    values, is_date = as_numbers(column), kind_of(column) == "date"
    distinct = np.unique(values[~np.isnan(values)])
    few = len(distinct) <= MOST_VALUES
    edges = distinct[:-1] if few else round_edges(values, QUANTILES)
    if is_date and not few and distinct[-1] - distinct[0] > QUANTILES * 86400:
        edges = np.unique(edges // 86400 * 86400)
    size = len(edges) + 1

    def bound(value: float) -> float | str:
        return date_text(value) if is_date else float(value)

    options: list[tuple[Where, slice]] = []
    if few and not is_date:
        options += [((Condition(name, "=", float(value)),), slice(at, at + 1)) for at, value in enumerate(distinct)]
    for at, edge in enumerate(edges, start=1):
        above = Condition(name, ">", bound(edge))
        options += [((Condition(name, "≤", bound(edge)),), slice(0, at)), ((above,), slice(at, size))]
        bands = range(at + 1, min(at + QUANTILES // 2, size))
        options += [((above, Condition(name, "≤", bound(edges[top - 1]))), slice(at, top)) for top in bands]
    return np.searchsorted(edges, values), size, options


def _evidence(rows: Array, errors: Array, all_rows: Array | float, all_errors: Array | float) -> Array:
    """The log-likelihood ratio for "these rows err more than the rest", and 0 where they don't."""

    def fit(trials: Array | float, hits: Array | float) -> Array:
        hits, others = np.maximum(hits, 0), np.maximum(trials - hits, 0)  # weighted sums carry rounding
        return xlogy(hits, hits) + xlogy(others, others) - xlogy(hits + others, hits + others)

    gain = fit(rows, errors) + fit(all_rows - rows, all_errors - errors) - fit(all_rows, all_errors)
    worse = errors * (all_rows - rows) > LEAST_LIFT * (all_errors - errors) * rows
    return np.where(worse & (rows >= FEWEST_ROWS), gain, 0)


def _search(axes: list[_Axis], errors: Array, weights: Array | None) -> list[_Candidate]:
    wrong_rows = np.flatnonzero(errors)
    wrong_weights = None if weights is None else weights[wrong_rows]
    total, total_errors = (len(errors), len(wrong_rows)) if weights is None else (weights.sum(), weights @ errors)

    def histograms(cells: Array, shape: tuple[int, ...]) -> list[Array]:
        parts = ((cells, weights), (cells[wrong_rows], wrong_weights))
        return [np.bincount(part, mass, int(np.prod(shape))).reshape(shape) for part, mass in parts]

    def price(axis: _Axis) -> Array:
        return np.array([len(where) - 1 for where in axis.wheres]) * PRICE_OF_A_CONDITION / 2

    found, alone = [], {}
    for axis in axes:
        rows, mistakes = (axis.covers @ counts for counts in histograms(axis.cells, axis.covers.shape[1:]))
        merit = _evidence(rows, mistakes, total, total_errors) - price(axis)
        alone[axis] = (rows, mistakes, merit.max())
        found += [_Candidate(merit[index], ((axis, int(index)),)) for index in np.argsort(-merit, kind="stable")[:6]]
    for one, two in combinations(sorted(axes, key=lambda axis: -alone[axis][2])[:MOST_PAIRED_COLUMNS], 2):
        shape = (one.covers.shape[1], two.covers.shape[1])
        rows, mistakes = (one.covers @ h @ two.covers.T for h in histograms(one.cells * shape[1] + two.cells, shape))
        merit = _evidence(rows, mistakes, total, total_errors) - price(one)[:, None] - price(two) - PRICE_OF_A_CONDITION
        # Each condition must sharpen the other; else the pair is a worse name for a one-column slice.
        within_one = _evidence(rows, mistakes, alone[one][0][:, None], alone[one][1][:, None])
        within_two = _evidence(rows, mistakes, alone[two][0], alone[two][1])
        merit[np.minimum(within_one, within_two) < PRICE_OF_A_CONDITION] = 0
        for index in np.argsort(-merit, axis=None, kind="stable")[:4]:
            first, second = divmod(int(index), merit.shape[1])
            found.append(_Candidate(merit[first, second], ((one, first), (two, second))))
    return sorted((one for one in found if one.merit >= LEAST_EVIDENCE), key=lambda one: -one.merit)[:SHORTLIST]


def _distinct(candidates: list[_Candidate], errors: Array, weights: Array | None) -> list[Where]:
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


def _confirm(rows: Dataset, errors: Array, possible: Array, held_out: Array, tried: list[Where]) -> list[Slice]:
    drawn, fresh = rows.sampling, np.flatnonzero(held_out)
    members = [matching(rows.table, where) & possible for where in tried]
    tests = [
        gaps.compare_with_rest(errors[fresh], one[fresh].view(np.int8), 2, drawn.take(fresh))[1] for one in members
    ]
    adjusted = holm([gap.p if gap and gap.inside > gap.rest else 1.0 for gap in tests])
    slices = [
        Slice(
            where,
            int(np.count_nonzero(inside)),
            drawn.total(errors & inside) / drawn.total(errors),
            drawn.share(errors & inside, inside),
            drawn.share(errors & inside & held_out, inside & held_out),
            p,
        )
        for where, inside, p in zip(tried, members, adjusted, strict=True)
        if p < LEVEL
    ]
    return sorted(slices, key=lambda one: -(one.error_rate.value or 0))
