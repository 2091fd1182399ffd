"""A metric over a model's seeds or folds, and the difference between two models that have them."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, stdtrit

from errdash.metrics.estimate import Estimate, Z, reach
from errdash.metrics.significance import Difference

FARTHEST = 12.0  # normal deviates; a p-value further out is reported as this one's


@dataclass(frozen=True)
class OverRuns:
    """One value for each run, None where it is not defined. At least one is."""

    values: tuple[float | None, ...]

    @property
    def defined(self) -> list[float]:
        return [value for value in self.values if value is not None]

    @property
    def mean(self) -> float:
        return float(np.mean(self.defined))

    @property
    def sd(self) -> float | None:
        return float(np.std(self.defined, ddof=1)) if len(self.defined) > 1 else None


@dataclass(frozen=True)
class Gap:
    """The second mean minus the first, with the standard error that the runs alone give it."""

    value: float
    error: float
    freedom: float


def welch(first: OverRuns, second: OverRuns) -> Gap:
    """A single run is taken to vary as the other model's runs do."""
    gap, sizes = second.mean - first.mean, np.array([len(first.defined), len(second.defined)])
    if first.sd is None or second.sd is None:
        return Gap(gap, (first.sd or second.sd or 0) * float(np.sum(1 / sizes)) ** 0.5, max(int(sizes.max()) - 1, 1))
    variances = np.array([first.sd, second.sd]) ** 2 / sizes
    freedom = variances.sum() ** 2 / np.sum(variances**2 / (sizes - 1)) if variances.any() else 1
    return Gap(gap, float(variances.sum() ** 0.5), float(freedom))


def paired(first: OverRuns, second: OverRuns) -> Gap:
    gaps = np.subtract(second.defined, first.defined)
    return Gap(float(gaps.mean()), float(gaps.std(ddof=1) / len(gaps) ** 0.5), len(gaps) - 1)


def with_rows(gap: Gap, by_rows: Difference, share_rows: bool, widening: float = 1) -> Difference:
    """The gap, claiming no more than the rows allow.

    Runs that share their rows also share the luck of that sample, which their spread cannot show, so the two margins
    add in squares. Runs on separate rows show it already, and the wider margin holds.
    """
    from scipy.optimize import brentq

    if by_rows.estimate.low is None or by_rows.estimate.high is None:
        return Difference(Estimate(gap.value), 1.0)
    row_error, size = widening * (by_rows.estimate.high - by_rows.estimate.low) / (2 * Z), abs(gap.value)

    def margin(deviates: float) -> float:
        both = abs(float(stdtrit(gap.freedom, ndtr(-deviates)))) * gap.error, deviates * row_error
        return float(np.hypot(*both)) if share_rows else max(both)

    if size <= margin(1e-6) + 1e-14:
        deviates = 0.0
    else:
        deviates = FARTHEST if size >= margin(FARTHEST) else brentq(lambda at: margin(at) - size, 1e-6, FARTHEST)
    interval = Estimate(gap.value, gap.value - margin(Z), gap.value + margin(Z))
    return Difference(interval, max(float(2 * ndtr(-deviates)), by_rows.p))


def mean_with_rows(runs: OverRuns, pooled: Estimate, share_rows: bool, widening: float = 1) -> Estimate:
    """One model's mean. The margins join as in `with_rows`, each side apart, which keeps the skew."""
    if pooled.value is None or pooled.low is None or pooled.high is None:
        return Estimate(runs.mean)
    size = len(runs.defined)
    by_runs = 0.0 if runs.sd is None else reach(size - 1) * runs.sd / size**0.5
    by_rows = widening * np.array([pooled.value - pooled.low, pooled.high - pooled.value])
    down, up = (np.hypot if share_rows else np.maximum)(by_runs, by_rows).tolist()
    return Estimate(runs.mean, runs.mean - down, runs.mean + up)
