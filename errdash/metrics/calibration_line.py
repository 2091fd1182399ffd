"""Calibration as three numbers: the slope and the intercept of a logistic fit, and observed over expected."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from errdash.metrics.arrays import Array, blocks, dot, find_distinct_starts
from errdash.metrics.sweep import Sweep, Tally

BINS = (1 << 9, 1 << 14, 1 << 18)
WIDEST_BIN = 0.003  # in log-odds. Its mean stands in for its rows with an error of about a 24th of the square
MOST_STEPS = 200


class Points(NamedTuple):
    log_odds: Array
    mass: Array


@dataclass(frozen=True)
class Line:
    """P(event) = expit(intercept + slope * log-odds), and what a row does to the one parameter that is reported."""

    intercept: float
    slope: float
    leverage: tuple[float, float]  # the parameter's row of the inverse information
    squares: float  # the sum of the rows' squared shifts: the sandwich variance for independent rows

    def shifts(self, log_odds: Array, event: Array) -> Array:
        """How far each row moves the parameter. One with infinite log-odds is not in the fit."""
        shifts = np.empty(len(event))
        for block in blocks(len(shifts)):
            is_finite = np.isfinite(log_odds[block])
            x = np.where(is_finite, log_odds[block], 0)
            residual = (
                event[block] - 0.5 - 0.5 * np.tanh((self.intercept + self.slope * x) / 2)
            )  # y - expit, but faster
            shifts[block] = is_finite * residual * (self.leverage[0] + self.leverage[1] * x)
        return shifts


@dataclass(frozen=True, eq=False)
class StatedProbabilities:
    """A Sweep over probabilities or log-odds. Fits leave out probabilities of 0 and 1, which have no log-odds."""

    sweep: Sweep
    is_log_odds: bool

    def _inside(self, tally: Tally) -> slice:
        ends = (-np.inf, np.inf) if self.is_log_odds else (0, 1)
        return slice(int(tally.values.searchsorted(ends[0], "right")), int(tally.values.searchsorted(ends[1], "left")))

    @property
    def _values(self) -> list[Array]:
        """Of all rows, and of the events."""
        return [tally.values[self._inside(tally)] for tally in (self.sweep.all, self.sweep.events)]

    def _rows(self, tally: Tally) -> tuple[Array, Array | None]:
        inside, through = self._inside(tally), tally.through
        return tally.values[inside], None if through is None else np.diff(through[inside.start : inside.stop + 1])

    def log_odds(self, values: Array) -> Array:
        values = np.asarray(values, float)
        with np.errstate(divide="ignore"):
            return values if self.is_log_odds else np.log(values / (1 - values))  # thrice as fast as scipy's logit

    @property
    def rows_left_out(self) -> int:
        return len(self.sweep.all.values) - len(self._values[0])

    @property
    def has_both(self) -> bool:
        rows, events = self._values
        return 0 < len(events) < len(rows)

    @property
    def is_flat(self) -> bool:
        rows, _ = self._values
        return bool(rows[0] == rows[-1])

    @property
    def overlaps(self) -> bool:
        """Whether some other row scores above an event, and some below one. If not, no slope is the best."""
        rows, events = self._values
        above = [len(values) - np.searchsorted(values, events[0], "right") for values in (rows, events)]
        below = [np.searchsorted(values, events[-1], "left") for values in (rows, events)]
        return bool(above[0] > above[1] and below[0] > below[1])

    def fit(self, free_slope: bool) -> Line | None:
        """On ever narrower bins of the sorted scores, each fit starting from the last; on the rows if it must be."""
        low, high = self.log_odds(self._values[0][[0, -1]])
        tallies, line = (self.sweep.all, self.sweep.events), None
        for bins in BINS:
            edges = np.linspace(low, high, bins + 1)[1:-1]
            rows, events = (self._binned(tally, edges if self.is_log_odds else expit(edges)) for tally in tallies)
            line = _fit_line(rows, events, free_slope, line)
            if bins > BINS[0] and line is not None and max(abs(line.slope), 1) * (high - low) / bins <= WIDEST_BIN:
                return line
        rows, events = map(self._exact, tallies)
        return _fit_line(rows, events, free_slope, line)

    def _exact(self, tally: Tally) -> Points:
        values, mass = self._rows(tally)
        return Points(self.log_odds(values), np.broadcast_to(1.0, len(values)) if mass is None else mass)

    def _binned(self, tally: Tally, edges: Array) -> Points:
        values, mass = self._rows(tally)
        bounds = np.r_[0, np.searchsorted(values, edges.astype(values.dtype)), len(values)]
        bounds = bounds[find_distinct_starts(bounds)]
        starts = bounds[:-1]
        masses = np.diff(bounds) if mass is None else np.add.reduceat(mass, starts)
        sums = np.add.reduceat(values if mass is None else values * mass, starts, dtype=float)
        means = sums / masses
        return Points(self.log_odds(means.clip(values[starts], values[bounds[1:] - 1])), masses.astype(float))


def _sum_moments(points: Points, line: Array) -> tuple[float, Array]:
    """Σ ln(1 + odds); and the sums of 1, q and q(1 - q) times each of 1, x and x², for the fitted probability q."""
    softplus, sums = 0.0, np.zeros((3, 3))
    for block in blocks(len(points.mass)):
        x, mass = points.log_odds[block], points.mass[block]
        fitted = line[0] + line[1] * x
        odds = np.exp(-np.abs(fitted))  # of the less likely outcome, so that nothing overflows
        likelier = 1 / (1 + odds)
        softplus += dot(mass, np.maximum(fitted, 0) + np.log1p(odds))
        for index, weight in enumerate(
            (mass, mass * likelier * np.where(fitted > 0, 1, odds), mass * odds * likelier**2)
        ):
            sums[index] += weight.sum(), dot(weight, x), dot(weight * x, x)
    return softplus, sums


def _fit_line(rows: Points, events: Points, free_slope: bool, start: Line | None = None) -> Line | None:
    """The most likely line, by Newton's steps that are halved until they help. None where there is none."""
    observed, total = np.array([events.mass.sum(), dot(events.mass, events.log_odds)]), rows.mass.sum()
    slope, free = (0.0, 2) if free_slope else (1.0, 1)
    flat = logit(observed[0] / total) - slope * dot(rows.mass, rows.log_odds) / total
    line = np.array([flat, slope] if start is None else [start.intercept, start.slope])
    step, best = np.zeros(2), np.inf
    for _ in range(MOST_STEPS):
        softplus, sums = _sum_moments(rows, line + step)
        loss = softplus - observed @ (line + step)
        if not loss <= best + 1e-12 * softplus:
            step /= 2
            continue
        line, best = line + step, loss
        information = sums[2][[[0, 1], [1, 2]]][:free, :free]
        if not np.linalg.det(information / total) > max(1e-14 * np.prod(information.diagonal() / total), 1e-200):
            return None
        inverse = np.pad(np.linalg.inv(information), (0, 2 - free))
        step = inverse @ (observed - sums[1, :2])
        if (np.abs(step) <= 1e-7 * (1 + np.abs(line))).all():
            (first, second), on_events = inverse[free - 1], _sum_moments(events, line)[1]
            residuals = sums[1] - sums[2] + on_events[0] - 2 * on_events[1]  # (y - q)² = q² + y (1 - 2q)
            squares = max(float(residuals @ [first**2, 2 * first * second, second**2]), 0.0)
            intercept, slope = (line + step).tolist()
            return Line(intercept, slope, (float(first), float(second)), squares)
        step /= max(1, np.abs(step).max() / (10 + 10 * np.abs(line).max()))  # a flat stretch would fling it too far
    return None


class ObservedExpected(NamedTuple):
    """Events against the sum of their stated probabilities."""

    observed: float
    expected: float
    on_events: float  # that sum over the events alone
    squared: float  # the sum of the squared probabilities

    @classmethod
    def of(cls, sweep: Sweep) -> "ObservedExpected":
        (stated, mass), (hit, hit_mass) = (tally.between(-np.inf, np.inf) for tally in (sweep.all, sweep.events))
        weighted = stated if mass is None else stated * mass
        on_events = hit.sum() if hit_mass is None else dot(hit, hit_mass)
        return cls(float(sweep.total_events), float(weighted.sum()), float(on_events), dot(weighted, stated))

    @property
    def ratio(self) -> float:
        return self.observed / self.expected

    @property
    def squares(self) -> float:
        """The sum of the rows' squared shifts."""
        residuals = self.observed - 2 * self.ratio * self.on_events + self.ratio**2 * self.squared
        return max(residuals, 0.0) / self.expected**2

    def shifts(self, probability: Array, event: Array) -> Array:
        return (event - self.ratio * probability) / self.expected
