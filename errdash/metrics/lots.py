"""Groups in a table of counts, where one row stands for rows of many groups.

Whole groups are dealt at random into lots, which are then as independent as the groups. Neighbouring rows of the table
form a pool, and only each pool's division among the lots is known. Within a pool, rows are taken as independent.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from errdash.metrics.arrays import Array, ratio
from errdash.metrics.estimate import Z, reach


@dataclass(frozen=True, eq=False)
class Lots:
    shares: Any  # sparse (lots, pools): the share of each pool's mass that lies in each lot
    are_groups: bool  # there were so few groups that each is a lot

    @property
    def pool_count(self) -> int:
        return int(self.shares.shape[1])

    def summed(self, by_pool: Any) -> Array:
        sums = self.shares @ by_pool
        return sums if isinstance(sums, np.ndarray) else sums.toarray()

    def like_groups(self, sums: Array) -> Array:
        """The lots' sums, changed so that their products estimate those of the groups' own sums."""
        if self.are_groups:
            return sums
        lots = len(sums)
        return (sums - sums.mean(axis=0)) * np.sqrt(lots / (lots - 1)) * reach(lots - 1) / Z


def hidden_squares(pools: Array, values: Array, squared_weights: Array) -> Array:
    """By row, the variation of the values within its pool, which the lots' sums cannot show."""
    means = ratio(np.bincount(pools, values * squared_weights), np.bincount(pools, squared_weights), 0.0)
    return squared_weights * np.square(values - means[pools])


def hidden_products(pools: Array, cells: Array, size: int, squared_weights: Array) -> Any:
    """The same for the masses of these cells, as a sparse matrix of their products."""
    from scipy.sparse import csr_array, diags_array  # slow to import, and rarely needed

    scaled = squared_weights / np.sqrt(np.bincount(pools, squared_weights))[pools]
    by_pool = csr_array((scaled, (pools, cells)), (pools.max(initial=0) + 1, size))
    return (diags_array(np.bincount(cells, squared_weights, size).astype(float)) - by_pool.T @ by_pool).tocsr()
