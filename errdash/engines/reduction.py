"""The GROUP BYs that reduce a table of any length to cells: rows alike in their keys and close in one score."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd

from errdash.engines.columns import escape_name, restore_name, select_column
from errdash.engines.sampling import Frame, add_hash_column
from errdash.engines.table import collect
from errdash.engines.upload import EngineUpload, Origin
from errdash.metrics.arrays import Array, ratio
from errdash.metrics.sampling import GroupBuckets

MOST_CELLS = 4_000_000
TAIL, TAIL_STEPS = 5, 4  # past these log-odds, where errors are rare and bins many, a bin is this many steps wide
MOST_BUCKETS, FEWEST_BUCKETS = 256, 32
MOST_POOLS = 2000  # with more, the intervals hardly change
MOST_BUCKET_CELLS = 1_000_000
_FAR = 1e300

# The columns that the queries add.
BIN, LOW, HIGH, ROWS = "errdash bin", "errdash low", "errdash high", "errdash rows"
_SCORE, _EXACT, _WEIGHT, _SQUARES = "errdash score", "errdash exact", "errdash weight", "errdash squares"
_KIND, _COUNT_KIND = "errdash kind", "errdash kind of count"
_BUCKET, _MASS, _POOL = "errdash bucket", "errdash mass", "errdash pool"


@dataclass(frozen=True)
class Grid:
    """Bins of `step` in the log-odds of a probability, or in a raw score that is squeezed far from its centre."""

    step: float
    top: float | None = None  # the highest probability; None for a raw score
    centre: float = 0  # an edge, so that a score's own cut splits no bin
    spread: float = 1

    def add_bins(self, rows: Frame) -> Frame:
        """Each step is stored as a column, since engines work out an expression again wherever it is repeated."""
        score, log = nw.col(_SCORE), nw.col(BIN)
        # Engines differ on whether clipping keeps a null, but `is_below` does.
        is_below = (score < self.centre).cast(nw.Int64)
        if self.top is None:
            size = ((score - self.centre).abs() * (1 / self.spread) + 1).clip(None, _FAR)
            steps = (log * (1 / self.step)).floor().cast(nw.Int64) * (1 - 2 * is_below)
        else:  # a score out of range gets a bin of its own, for the reader to judge
            clipped = (score / (self.top - score).clip(1e-18, None)).clip(1 / _FAR, _FAR)
            is_usual = (score > self.top / _FAR) & (score < self.top)  # a test costs less than clipping
            size = nw.when(is_usual).then(score / (self.top - score)).otherwise(clipped)
            twice_clipped = (log + TAIL).abs() - (log - TAIL).abs()  # arithmetic costs less than tests
            squeezed = log * (1 / TAIL_STEPS) + twice_clipped * ((1 - 1 / TAIL_STEPS) / 2)
            steps = (squeezed * (1 / self.step)).floor().cast(nw.Int64)
        rows = _take_logarithm(rows.with_columns(size.alias(BIN)), BIN)
        return rows.with_columns((steps - is_below).alias(BIN))


@dataclass(frozen=True, eq=False)
class Query:
    keys: Mapping[str, nw.Expr]  # by the name that each gets
    score: nw.Expr | None = None
    cuts: Mapping[str, tuple[Any, ...]] = field(default_factory=dict)  # columns kept only as below, at or above these
    count: str | None = None
    weight: str | None = None
    steps: Sequence[Mapping[str, nw.Expr]] = ()  # columns that the score is made from
    first_rows: int | None = None  # for a trial
    weight_unit: float = 1  # what the weights are divided by, so that their squares stay finite


@dataclass(frozen=True, eq=False)
class BucketCounts:
    """How the rows divide among buckets of whole groups. A pool is the cells that differ only in nearby bins."""

    group: str  # the column
    buckets: GroupBuckets
    pools: pd.DataFrame  # the keys of each
    bins_per_pool: int

    def find_pools(self, cells: pd.DataFrame) -> Array:
        return _match_pools(_merge_bins(cells[list(self.pools)], self.bins_per_pool), self.pools)


def to_float(column: nw.Expr) -> nw.Expr:
    """NaN becomes null, since engines disagree on how it compares."""
    return column.cast(nw.Float64).fill_nan(None)


def _take_logarithm(rows: Frame, column: str) -> Frame:
    """Of a positive column. Narwhals would have DuckDB test its sign and go by base 10, which takes twice as long."""
    if rows.implementation.is_duckdb():
        return nw.from_native(rows.to_native().project(f'* REPLACE (ln("{column}") AS "{column}")'))
    return rows.with_columns(nw.col(column).log())


def count_cells(origin: Origin, query: Query, grid: Grid, exact_bins: tuple[int, ...] = ()) -> pd.DataFrame | None:
    """Return the cells, or None if there are too many. With `exact_bins`, only those bins, and unrounded."""
    frame = origin.frame if query.first_rows is None else origin.frame.head(query.first_rows)
    values = _read_cut_columns(frame, query)
    sums = [select_column(column).min() for column in values]
    if query.count is not None:
        values[ROWS] = to_float(select_column(query.count))
    sums.append((nw.len() if query.count is None else nw.col(ROWS).sum()).cast(nw.Float64).alias(ROWS))
    if query.weight is not None:
        weight, times = to_float(select_column(query.weight)) / query.weight_unit, values.get(ROWS, 1)
        values |= {_WEIGHT: weight * times, _SQUARES: weight * weight * times}
        sums += [nw.col(_WEIGHT).sum(), nw.col(_SQUARES).sum()]
    if query.score is not None:
        sums += [nw.col(_SCORE).min().alias(LOW), nw.col(_SCORE).max().alias(HIGH)]
    rows = _select_keys(frame, query, grid, values)
    keys = _list_keys(query, map(restore_name, rows.columns))
    if exact_bins:
        rows = rows.filter(nw.col(BIN).is_in(exact_bins)).with_columns(nw.col(_SCORE).alias(_EXACT))
        keys.append(_EXACT)
    cells = _aggregate(rows, keys, sums, origin)
    if cells is None:
        return None
    if query.score is not None and not exact_bins:  # one value for a whole bin, so that no key orders its rows
        bins = cells.groupby(BIN)
        cells[LOW], cells[HIGH] = bins[LOW].transform("min"), bins[HIGH].transform("max")
    if query.count is not None:  # a sum could hide a faulty count from the reader
        cells.loc[~cells[_COUNT_KIND].isin([0, 1]), ROWS] = np.nan
    if query.weight is not None:
        cells = _spread_weights(cells, query.weight)
    return cells.drop(columns=[_EXACT, _WEIGHT, _SQUARES], errors="ignore")


def cells_to_frame(cells: pd.DataFrame, score_column: str | None, end: str) -> pd.DataFrame:
    """Return a table of counts for the reader: without the added keys, and with one `end` of each bin as the score."""
    frame = cells.drop(columns=[name for name in cells if name in (BIN, LOW, HIGH) or name.startswith(_KIND)])
    return frame if score_column is None else frame.assign(**{score_column: cells[end]})


def count_by_bucket(
    upload: EngineUpload, group: str, query: Query, grid: Grid, cells: pd.DataFrame
) -> BucketCounts | None:
    """Count again, more coarsely, by buckets of groups. None if the labels and side columns make too many pools."""
    keys = cells[_list_keys(query, cells)]
    most_pools = max(MOST_POOLS, len(_merge_bins(keys, 2**62).drop_duplicates()))
    bins_per_pool = 1
    while len(pools := _merge_bins(keys, bins_per_pool).drop_duplicates(ignore_index=True)) > most_pools:
        bins_per_pool *= 4
    bucket_count = MOST_BUCKETS
    if upload.rows > MOST_BUCKET_CELLS:
        bucket_count = min(MOST_BUCKETS, MOST_BUCKET_CELLS // len(pools))
    sampled_groups = upload.table().frame[group]
    are_single_groups = bool(sampled_groups.nunique() + sampled_groups.isna().sum() <= bucket_count)
    if bucket_count < FEWEST_BUCKETS and not are_single_groups:
        return None

    hash_count = None if are_single_groups else bucket_count
    frame = add_hash_column(upload.frame, group, _BUCKET, hash_count, has_gaps=bool(sampled_groups.hasnans))
    mass = nw.lit(1.0)
    for column in filter(None, (query.count, query.weight)):
        mass = mass * to_float(select_column(column))
    rows = _select_keys(frame, query, grid, {_BUCKET: nw.col(_BUCKET), _MASS: mass})
    if BIN in pools:
        rows = rows.with_columns((nw.col(BIN) * (1 / bins_per_pool)).floor().cast(nw.Int64))
    totals = _aggregate(rows, [*pools, _BUCKET], [nw.col(_MASS).sum().cast(nw.Float64)], upload.origin)
    if totals is None:
        return None

    from scipy.sparse import csr_array  # slow to import

    pool_codes = _match_pools(totals, pools)
    bucket_codes, hashes = pd.factorize(totals[_BUCKET], sort=True)
    masses = np.nan_to_num(totals[_MASS].to_numpy(float), posinf=0)  # of rows that the reader leaves out or refuses
    shares = ratio(masses, np.bincount(pool_codes, masses)[pool_codes], 0.0)
    matrix = csr_array((shares, (bucket_codes, pool_codes)), (hash_count or len(hashes), len(pools)))
    return BucketCounts(group, GroupBuckets(matrix, are_single_groups), pools, bins_per_pool)


def _merge_bins(keys: pd.DataFrame, bins_per_pool: int) -> pd.DataFrame:
    return keys.assign(**{BIN: keys[BIN] // bins_per_pool}) if BIN in keys else keys


def _match_pools(cells: pd.DataFrame, pools: pd.DataFrame) -> Array:
    keys = list(pools)
    numbered = pools.assign(**{_POOL: range(len(pools))})
    return cells[keys].merge(numbered, "left", keys)[_POOL].to_numpy(np.intp)


def _select_keys(frame: Frame, query: Query, grid: Grid, values: Mapping[str, nw.Expr]) -> Frame:
    """Return the columns that tell cells apart, and the `values`."""
    keys = dict(query.keys)
    for step in query.steps:
        frame = frame.with_columns(**step)
    if query.count is not None:
        size = to_float(select_column(query.count))
        keys[_COUNT_KIND] = _classify_amount(size) + 10 * (size.floor() != size).cast(nw.Int32)
    for place, (column, value) in enumerate(_read_cut_columns(frame, query).items()):
        sides = [(value > bound).cast(nw.Int32) + (value >= bound).cast(nw.Int32) for bound in query.cuts[column]]
        keys[f"{_KIND} {place}"] = sum(sides, value.is_null().cast(nw.Int32))
    if query.weight is not None:
        keys[_KIND] = _classify_amount(to_float(select_column(query.weight)))
    columns = {escape_name(name): column for name, column in {**keys, **values}.items()}
    if query.score is None:
        return frame.select(**columns)
    return grid.add_bins(frame.select(**columns, **{_SCORE: query.score}))


def _list_keys(query: Query, columns: Iterable[str]) -> list[str]:
    return [name for name in columns if name in (*query.keys, BIN) or name.startswith(_KIND)]


def _aggregate(rows: Frame, keys: list[str], sums: list[nw.Expr], origin: Origin) -> pd.DataFrame | None:
    table = collect(rows.group_by(*map(escape_name, keys)).agg(sums).head(MOST_CELLS + 1), origin)
    if len(table) > MOST_CELLS:
        return None
    cells: pd.DataFrame = table.sort_by([(key, "ascending") for key in reversed(keys)]).to_pandas(date_as_object=False)
    return cells


def _read_cut_columns(frame: Frame, query: Query) -> dict[str, nw.Expr]:
    schema = frame.collect_schema()
    columns = {name: select_column(name) for name in query.cuts}
    return {name: to_float(col) if schema[escape_name(name)].is_numeric() else col for name, col in columns.items()}


def _classify_amount(value: nw.Expr) -> nw.Expr:
    """Return a key that keeps zero, negative, infinite and missing amounts out of the sums of the others."""
    return (value > 0).cast(nw.Int32) - (value < 0).cast(nw.Int32) + (value == math.inf).cast(nw.Int32)


def _spread_weights(cells: pd.DataFrame, column: str) -> pd.DataFrame:
    """A cell of uneven weights becomes one heavy row and light ones, with the same sum and sum of squares."""
    rows = cells[ROWS]
    mean = (cells[_WEIGHT] / rows).where(cells[_KIND].notna()).where(rows != 0, 0)
    variance = cells[_SQUARES] / rows - mean**2
    is_uneven = (cells[_KIND] == 1) & (rows > 1) & (variance > 1e-12 * mean**2)
    even, uneven = cells.assign(**{column: mean})[~is_uneven], cells[is_uneven]
    mean, variance, light_rows = mean[is_uneven], variance[is_uneven], rows[is_uneven] - 1
    heavy_weight = mean + np.sqrt(variance * light_rows)
    light_weight = (mean - np.sqrt(variance / light_rows)).clip(lower=1e-15 * mean)
    heavy = uneven.assign(**{column: heavy_weight, ROWS: 1.0})
    light = uneven.assign(**{column: light_weight, ROWS: light_rows})
    return pd.concat([even, heavy, light], ignore_index=True)


def bound_auc_shift(low: Array, high: Array, is_event: Array, mass: Array, side: Array | None = None) -> float:
    """Return the most that rounding can move a ROC-AUC: half the share of the pairs whose order is not known.

    Each row's score lies somewhere from `low` to `high`. Two rows with the same single value are truly tied.
    Rows on different `side`s of a cut overlap without being tied, so their order can be wholly wrong.
    """
    events, others = mass * is_event, mass * ~is_event
    if not (events.any() and others.any()):
        return 0.0
    order = np.argsort(low, kind="stable")
    low, high, events, others = low[order], high[order], events[order], others[order]
    starts = np.flatnonzero(np.r_[True, low[1:] > np.maximum.accumulate(high)[:-1]])
    is_mixed = np.maximum.reduceat(high, starts) > low[starts]

    def count_pairs(first: Array, second: Array) -> Array:
        return np.add.reduceat(first, starts) * np.add.reduceat(second, starts)

    pairs = count_pairs(events, others)
    if side is not None:
        side = side[order]
        pairs += np.abs(count_pairs(events * side, others * ~side) - count_pairs(events * ~side, others * side))
    return float(pairs[is_mixed].sum() / (2 * events.sum() * others.sum()))
