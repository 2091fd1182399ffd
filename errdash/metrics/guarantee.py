"""A reject threshold that keeps its promise on new rows, by Learn-then-Test (Angelopoulos et al. 2021).

The candidates are score quantiles, fixed without a look at the errors. Each is tested with an exact binomial
p-value, from low coverage to high. One sequence would die on an early unlucky error, so several starts share the
risk, and a sequence that reaches the next start hands its share on (the fallback procedure of Wiens 2003).
"""

import math
from bisect import bisect_left
from dataclasses import dataclass

import numpy as np
from scipy.special import betaincc

from errdash.metrics.arrays import Array
from errdash.metrics.sweep import Sweep

CANDIDATES = 400
STARTS = 5
LAST_START = 0.8
MOST_GROWTH = 1000


@dataclass(frozen=True)
class Guarantee:
    """Rows at or below `threshold` are accepted. Where nothing is certified, the last two fields say what could be."""

    threshold: float | None
    accepted: int
    errors: int
    lowest_target: float | None = None
    more_rows: int | None = None


def certify(sweep: Sweep, max_error: float, risk: float) -> Guarantee:
    """The widest threshold whose error rate is at most `max_error`, except with probability `risk`."""
    thresholds, rows, errors = _candidates(sweep)
    best = _widest(rows, errors, max_error, risk)
    if best is not None:
        return Guarantee(float(thresholds[best]), int(rows[best]), int(errors[best]))
    return Guarantee(None, 0, 0, _lowest_target(rows, errors, max_error, risk), _more(rows, errors, max_error, risk))


def _candidates(sweep: Sweep) -> tuple[Array, Array, Array]:
    ranks = np.ceil(np.arange(1, CANDIDATES + 1) / CANDIDATES * sweep.total) - 1
    thresholds = sweep.all.value_at(ranks)
    return thresholds, *sweep.at_most(thresholds)


def _widest(rows: Array, errors: Array, max_error: float, risk: float) -> int | None:
    p_values = np.where(errors < rows, betaincc(errors + 1, np.maximum(rows - errors, 1e-9), max_error), 1.0)
    # Starts lie where a test could pass at all, which depends on the number of rows alone.
    fewest = math.log(risk / STARTS) / math.log1p(-max_error)
    first = min(max(2 * fewest / rows[-1], 0.02), 1.0)
    coverages = np.linspace(first, max(first, LAST_START), STARTS)
    shares = np.bincount(np.ceil(coverages * CANDIDATES).astype(int).clip(1, CANDIDATES) - 1, minlength=CANDIDATES)
    best, level = None, 0.0
    for index, (p, share) in enumerate(zip(p_values.tolist(), shares.tolist(), strict=True)):
        level += share * risk / STARTS
        if level > 0 and p <= level:
            best = index
        else:
            level = 0.0
    return best


def _lowest_target(rows: Array, errors: Array, above: float, risk: float) -> float | None:
    """The lowest target of two significant digits that these rows would certify."""
    powers = range(max(math.floor(math.log10(above)), -12) - 1, -1)
    targets = [
        target
        for power in powers
        for digits in range(10, 100)
        if (target := round(digits * 10.0**power, -power)) > above
    ]
    first = bisect_left(targets, True, key=lambda target: _widest(rows, errors, target, risk) is not None)
    return targets[first] if first < len(targets) else None


def _more(rows: Array, errors: Array, max_error: float, risk: float) -> int | None:
    """About how many more rows would do, if they were like these. None where no amount is likely to."""
    # A handful of clean rows at the very top is no evidence that a large sample would be clean there too.
    expected = errors if not errors[-1] else np.maximum(errors, 0.5)
    growths = np.geomspace(1.05, MOST_GROWTH, 120).tolist()
    first = bisect_left(growths, True, key=lambda by: _widest(rows * by, expected * by, max_error, risk) is not None)
    return int(float(f"{max(rows[-1] * (growths[first] - 1), 1):.2g}")) if first < len(growths) else None
