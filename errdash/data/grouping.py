"""A column cut into groups: numbers in quantile bins, dates by period, and missing values as a group of their own."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import pandas as pd

from errdash.data.cache import cached
from errdash.data.columns import as_numbers, encode_commonest, format_date, kind_of
from errdash.data.conditions import Condition, Where, match_rows
from errdash.data.dataset import Dataset
from errdash.data.derived_columns import list_picture_columns, name_measure, read_column
from errdash.metrics.arrays import Array
from errdash.metrics.sampling import Sampling
from errdash.metrics.sweep import Tally
from errdash.problems import Unavailable
from errdash.wording import exact, quoted

QUANTILE_BINS = 8
MOST_VALUES = 12
MOST_CATEGORIES = 30
MOST_PERIODS = 24
_YEAR = 31556952
PERIODS = (("h", 3600), ("D", 86400), ("W", 604800), ("M", 2629746), ("Q", 7889238), ("Y", 0))


@dataclass(frozen=True, eq=False)
class Grouping:
    codes: Array  # the last group is "missing"
    names: list[str]
    wheres: list[Where | None]  # None for the group of all rarer categories
    ordered: bool


def round_edges(values: Array, bins: int, counts: Array | None = None) -> Array:
    """Quantiles, rounded to digits that the spread of the values makes meaningful. Each has rows on both sides."""
    finite = np.isfinite(values)
    tally = Tally.of(values[finite], Sampling(counts).take(finite))
    if not tally.total:
        return np.empty(0)
    edges = np.unique(tally.value_at(np.arange(1, bins) * tally.total // bins))
    gaps = np.diff(np.unique(np.r_[tally.values[0], edges, tally.values[-1]]))
    if len(gaps):
        edges = np.unique(np.round(edges, int(-np.floor(np.log10(gaps.min() / 2)))))
    edges = edges[(edges >= tally.values[0]) & (edges < tally.values[-1])]
    return edges if len(edges) or not len(gaps) else tally.values[:1]


def has_ranges(column: pd.Series) -> bool:
    """Whether its groups are ranges, and not single values."""
    return kind_of(column) == "date" or (kind_of(column) == "number" and column.nunique() > MOST_VALUES)


@cached
def group_column(dataset: Dataset, name: str) -> Grouping:
    """A column of texts is cut by their length, and one of pictures by their brightness."""
    if name in dataset.texts or name in dataset.media:
        return _group_by_measure(dataset, name)
    column = read_column(dataset, name)
    if (fixed := dataset.ranges.get(name)) is not None:
        codes = np.select([match_rows(dataset.table, where) for where in fixed.wheres], range(len(fixed.wheres)))
        return replace(fixed, codes=codes.astype(np.int16))
    kind = kind_of(column)
    if kind == "text":
        codes, names, wheres = _group_by_category(name, column, dataset.counts)
    elif kind == "date" and column.notna().any():
        codes, names, wheres = group_by_period(name, as_numbers(column))
    else:
        codes, names, wheres = _group_by_number(name, as_numbers(column), dataset.counts)
    codes = np.where(column.isna().to_numpy(), len(names), codes).astype(np.int16)
    return Grouping(codes, [*names, "(missing)"], [*wheres, (Condition(name, "is missing"),)], kind != "text")


def _group_by_measure(dataset: Dataset, column: str) -> Grouping:
    if column in dataset.media and column not in list_picture_columns(dataset):
        raise Unavailable(f"{quoted(column)} holds sounds, which make no subgroups. Choose another column.", "by")
    measure = "brightness" if column in dataset.media else "length"
    grouping = group_column(dataset, name_measure(measure, column))
    return replace(grouping, names=[*(f"{measure} {name}" for name in grouping.names[:-1]), grouping.names[-1]])


def _group_by_category(
    name: str, column: pd.Series, counts: Array | None
) -> tuple[Array, list[str], list[Where | None]]:
    codes, names = encode_commonest(column, MOST_CATEGORIES, counts)
    return codes, [*names, "(rarer values)"], [*((Condition(name, "=", value),) for value in names), None]


def _group_by_number(name: str, values: Array, counts: Array | None) -> tuple[Array, list[str], list[Where | None]]:
    distinct = np.unique(values[~np.isnan(values)])
    if len(distinct) <= MOST_VALUES:
        each: list[Where | None] = [(Condition(name, "=", float(value)),) for value in distinct]
        return np.searchsorted(distinct, values), [exact(value) for value in distinct], each
    edges = round_edges(values, QUANTILE_BINS, counts).tolist()
    names = [f"≤ {exact(edges[0])}", *(f"over {exact(a)} to {exact(b)}" for a, b in pairwise(edges))]
    wheres: list[Where | None] = [(Condition(name, "≤", edges[0]),)]
    wheres += [(Condition(name, ">", low), Condition(name, "≤", high)) for low, high in pairwise(edges)]
    return (
        np.searchsorted(edges, values),
        [*names, f"> {exact(edges[-1])}"],
        [*wheres, (Condition(name, ">", edges[-1]),)],
    )


def group_by_period(name: str, seconds: Array) -> tuple[Array, list[str], list[Where | None]]:
    usual = _usual_dates(seconds)
    if not len(usual):
        return np.zeros(len(seconds), int), ["(far from today)"], [(Condition(name, "is not missing"),)]
    first, last = usual.min(), usual.max()
    whole_days = not (usual % 86400).any()
    unit = next(unit for unit, length in PERIODS[whole_days:] if last - first < length * MOST_PERIODS or not length)
    periods = pd.period_range(format_date(first), format_date(last), freq=unit)
    bounds = as_numbers(pd.Series([*periods.start_time, (periods[-1] + 1).start_time]))
    wheres: list[Where | None] = [
        (Condition(name, "≥", format_date(start)), Condition(name, "<", format_date(stop)))
        for start, stop in pairwise(bounds)
    ]
    start, stop = format_date(bounds[0]), format_date(bounds[-1])
    names = [f"before {start}", *periods.astype(str), f"from {stop}"]
    wheres = [(Condition(name, "<", start),), *wheres, (Condition(name, "≥", stop),)]
    return np.searchsorted(bounds, seconds, "right"), names, wheres


def _usual_dates(seconds: Array) -> Array:
    """Without stand-ins such as 9999-12-31 or a stray 1970-01-01, which would stretch every period."""
    dates = seconds[np.abs(seconds) < 280 * _YEAR]
    low, high = np.quantile(dates, [0.05, 0.95], method="nearest") if len(dates) else (0, 0)
    reach = max(3 * (high - low), _YEAR)
    return dates[(dates >= low - reach) & (dates <= high + reach)]
