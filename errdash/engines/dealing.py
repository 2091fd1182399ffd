"""A second, coarser GROUP BY that says how the cells' rows are divided among the groups: see `metrics.lots`."""

from dataclasses import dataclass

import narwhals as nw
import numpy as np
import pandas as pd

from errdash.engines import reduction
from errdash.engines.reduction import BIN, Grid, Query
from errdash.engines.table import EngineUpload, slotted
from errdash.metrics.arrays import Array, ratio
from errdash.metrics.sampling import GroupBuckets

MOST_LOTS, FEWEST_LOTS = 256, 32
POOLS = 2000  # with more, the intervals hardly change
MOST_CELLS = 1_000_000
_LOT, _MASS, _POOL = "errdash lot", "errdash mass", "errdash pool"


@dataclass(frozen=True, eq=False)
class Dealt:
    group: str  # the column
    buckets: GroupBuckets
    pools: pd.DataFrame  # the keys of each
    bins_a_pool: int

    def pool_of(self, cells: pd.DataFrame) -> Array:
        return _pool_of(_coarse(cells[list(self.pools)], self.bins_a_pool), self.pools)


def deal(upload: EngineUpload, group: str, query: Query, grid: Grid, cells: pd.DataFrame) -> Dealt | None:
    """None where the labels and side columns alone make too many pools."""
    keys = cells[reduction.key_columns(query, cells)]
    width, fewest = 1, len(_coarse(keys, 2**62).drop_duplicates())
    while len(pools := _coarse(keys, width).drop_duplicates(ignore_index=True)) > max(POOLS, fewest):
        width *= 4
    lots = MOST_LOTS if upload.rows <= MOST_CELLS else min(MOST_LOTS, MOST_CELLS // len(pools))
    seen = upload.table().frame[group]
    are_groups = bool(seen.nunique() + seen.isna().sum() <= lots)
    if lots < FEWEST_LOTS and not are_groups:
        return None
    frame = slotted(upload.frame, group, _LOT, None if are_groups else lots, bool(seen.hasnans))
    mass = nw.lit(1.0)
    for column in filter(None, (query.count, query.weight)):
        mass = mass * reduction.number(nw.col(column))
    rows = reduction.keyed(frame, query, grid, {_LOT: nw.col(_LOT), _MASS: mass})
    if BIN in pools:
        rows = rows.with_columns((nw.col(BIN) * (1 / width)).floor().cast(nw.Int64))
    found = reduction.grouped(rows, [*pools, _LOT], [nw.col(_MASS).sum().cast(nw.Float64)], upload.origin)
    if found is None:
        return None
    from scipy.sparse import csr_array  # slow to import

    pool, (lot, known) = _pool_of(found, pools), pd.factorize(found[_LOT], sort=True)
    masses = np.nan_to_num(found[_MASS].to_numpy(float), posinf=0)  # of rows that the reader leaves out or refuses
    shares = ratio(masses, np.bincount(pool, masses)[pool], 0.0)
    shape = len(known) if are_groups else lots, len(pools)
    return Dealt(group, GroupBuckets(csr_array((shares, (lot, pool)), shape), are_groups), pools, width)


def _coarse(keys: pd.DataFrame, width: int) -> pd.DataFrame:
    return keys.assign(**{BIN: keys[BIN] // width}) if BIN in keys else keys


def _pool_of(cells: pd.DataFrame, pools: pd.DataFrame) -> Array:
    keys = list(pools)
    return cells[keys].merge(pools.assign(**{_POOL: range(len(pools))}), "left", keys)[_POOL].to_numpy(np.intp)
