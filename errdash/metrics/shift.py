"""Whether a share of new rows differs from the labelled rows' by more than chance."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import chdtrc, rel_entr

from errdash.metrics.arrays import Array
from errdash.metrics.sampling import Sampling


@dataclass(frozen=True)
class Share:
    """A share of the labelled rows."""

    value: float
    size: float  # the equal, independent rows that would give it as surely
    design_effect: float = 1.0  # of the groups, which new rows are taken to come in too

    def p_value(self, hits: float, rows: float) -> float:
        """Half a row is given back, since a few rows come in whole numbers."""
        size, gap = rows / self.design_effect, hits / rows - self.value
        return p_value(self.value, self.size, hits / rows - float(np.clip(gap, -0.5 / size, 0.5 / size)), size)


def shares(cells: Array, size: int, sampling: Sampling, wanted: Sequence[Sequence[int]]) -> list[Share]:
    """For each set of cells, the share of the rows that lie in it."""
    masses, everything = sampling.totals(cells, size), range(size)
    values = [float(masses[list(hits)].sum() / masses.sum()) for hits in wanted]
    if sampling.is_simple:
        return [Share(value, float(masses.sum())) for value in values]
    # A prevalence fixes the classes' shares here, but not among new rows.
    spreads = [
        replace(sampling, strata=None, groups=own).sampled_spread(cells, size) for own in (sampling.groups, None)
    ]
    sizes = [[float(spread.effective(masses, hits, everything)) for spread in spreads] for hits in wanted]
    return [Share(value, own, max(1.0, alone / own)) for value, (own, alone) in zip(values, sizes, strict=True)]


def p_value(first: float, first_size: float, second: float, second_size: float) -> float:
    """Of two shares, by the likelihood ratio test, which unlike the normal one holds far into the tail."""
    pooled = (first * first_size + second * second_size) / (first_size + second_size)
    divergences = [rel_entr(share, pooled) + rel_entr(1 - share, 1 - pooled) for share in (first, second)]
    return float(chdtrc(1, max(2 * (first_size * divergences[0] + second_size * divergences[1]), 0)))


def differ_by(first: float, second: float, factor: float) -> bool:
    """Whether the larger share is at least so many times the smaller."""
    return first != second and max(first, second) >= factor * min(first, second)
