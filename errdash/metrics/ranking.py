"""The ranking metrics as estimates: each area joined to its influence function and its kind of interval."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from errdash.metrics import areas
from errdash.metrics.areas import (
    Influences,
    arc_area_influences,
    augrc_influences,
    aurc_influences,
    average_precision_influences,
    excess_aurc_influences,
    roc_auc_influences,
)
from errdash.metrics.arrays import Array, dot, ratio
from errdash.metrics.estimate import Estimate, Link, Z, clip_interval, make_interval, t_critical
from errdash.metrics.sampling import Moments
from errdash.metrics.sweep import ScoreSegments, Sweep

# DeLong's symmetric interval covers once the rarer side has about this many rows' worth of misordering.
MISORDERED_ROWS_FOR_SYMMETRY = 7
MANY_ROWS = 1e12
STRAY_PART_OF_A_GROUP = 0.5  # a group's rows do not all land in one place


@dataclass(frozen=True)
class Area:
    value: Callable[[ScoreSegments], float]
    influences: Callable[[ScoreSegments, float], Influences]
    link: Link
    higher_is_better: bool
    needs_both: bool = False  # undefined without both events and non-events

    def of(self, sweep: Sweep) -> float:
        return self.value(sweep.row_segments)


ROC_AUC = Area(areas.roc_auc, roc_auc_influences, "logit", True, needs_both=True)
AVERAGE_PRECISION = Area(areas.average_precision, average_precision_influences, "logit", True, needs_both=True)
ARC_AREA = Area(areas.arc_auc_above_baseline, arc_area_influences, "linear", True)
AURC = Area(areas.aurc, aurc_influences, "log", False)
EXCESS_AURC = Area(areas.excess_aurc, excess_aurc_influences, "log", False)
AUGRC = Area(areas.augrc, augrc_influences, "log", False)


def influences(area: Area, sweep: Sweep) -> Array:
    """Return the influences on the area of a non-event and an event, of shape (segments, 2). Their mean is 0."""
    # With weights, no row is a step of its own: take the limit of many.
    segments = sweep.segments if sweep.sampling.is_simple else sweep.segments.scale(MANY_ROWS / sweep.total)
    table, filled, total = np.empty((len(segments.rows) - 1, 2)), 0, 0.0
    for block, on_event, on_other in area.influences(segments, area.of(sweep)):
        table[filled : filled + len(on_event)] = np.stack([on_other, on_event], axis=1)
        filled += len(on_event)
        total += dot(block.hits, on_event) + dot(block.sizes - block.hits, on_other)
    table -= total / segments.total
    return table


def count_effective_units(sweep: Sweep) -> Array:
    """The effective number of independent non-events and events."""
    masses = (sweep.total - sweep.total_events, sweep.total_events)
    if sweep.sampling.is_simple:
        return np.array(masses)
    return np.array([sweep.sampled_spread([], "above").units(masses, (kind,)) for kind in (0, 1)])


def stray_shares(sweep: Sweep) -> Array:
    """The share of all mass that one more independent non-event, or event, would have."""
    masses, unit_counts = np.array([sweep.total - sweep.total_events, sweep.total_events]), count_effective_units(sweep)
    unit_masses = ratio(masses, unit_counts, 0.0)
    return np.where(unit_counts > 0, unit_masses, unit_masses.max()) / sweep.total


def _moments(area: Area, segments: ScoreSegments, value: float) -> tuple[Array, Array]:
    """The mean shift and mean squared shift: of the rows as they are, of a stray event, and of a stray non-event."""
    sums = np.zeros((3, 2))
    for block, on_event, on_other in area.influences(segments, value):
        others = block.sizes - block.hits
        for row, weights, influences in (
            (0, block.hits, on_event),
            (0, others, on_other),
            (1, block.sizes, on_event),
            (2, block.sizes, on_other),
        ):
            weighted = weights * influences
            sums[row] += weighted.sum(), dot(weighted, influences)
    means, squares = sums.T / segments.total
    centre = means[0]
    return (means - centre) / segments.total, np.maximum(
        squares - 2 * centre * means + centre**2, 0
    ) / segments.total**2


def _sampled_moments(table: Array, sweep: Sweep) -> tuple[Moments, Array, Array]:
    """From an area's influences: its error; and the mean shift and mean squared shift of a stray of each kind."""
    sampling, shares = sweep.sampling, stray_shares(sweep)
    squared, places = np.square(table), np.diff(sweep.segments.rows) / sweep.total
    if sampling.groups is None and sampling.strata is None:  # no pass over the rows
        moments = Moments(0, dot(squared.ravel(), sweep.squares_by_cell) ** 0.5 / sweep.total, np.inf)
    else:
        moments = sampling.mean(table.ravel()[sweep.cell_of_row])
    if sampling.groups is not None:
        shares = shares * STRAY_PART_OF_A_GROUP
    means, squares = (np.einsum("i,ij", places, terms) for terms in (table, squared))
    return moments, means * shares, squares * shares**2


def _shift_by_heavy_strays(table: Array, sweep: Sweep) -> Array:
    """The mean shift of a stray non-event and event that weigh what the rows do among which they land."""
    squares = sweep.squares_by_cell[::2] + sweep.squares_by_cell[1::2]
    return np.einsum("i,ij", squares / sweep.total**2, table) * sweep.kind_scales


def estimate(area: Area, sweep: Sweep) -> Estimate:
    value = area.of(sweep)
    if sweep.sampling.is_simple:
        means, squares = _moments(area, sweep.segments, value)
        return _bound_area(area, sweep, value, float(sweep.total * squares[0]) ** 0.5, Z, means[1:], squares[1:])
    table = influences(area, sweep)
    moments, means, squares = _sampled_moments(table, sweep)
    width = Z if sweep.sampling.groups is None else t_critical(moments.degrees_of_freedom)
    interval = _bound_area(area, sweep, value, moments.error, width, means, squares)
    if sweep.sampling.weights is None or interval.low is None or interval.high is None:
        return interval
    # Where low scores were seldom labelled, the events seen are light, and the one that was missed is heavy.
    toward_worse = -1 if area.higher_is_better else 1
    heavy, usual = (np.maximum(toward_worse * shifts, 0) for shifts in (_shift_by_heavy_strays(table, sweep), means))
    excess = max(float((heavy - usual).max()), 0)
    if area.higher_is_better:
        return Estimate(value, max(interval.low - excess, 0), interval.high)
    return Estimate(value, interval.low, min(interval.high + excess, 1))


def _bound_area(
    area: Area, sweep: Sweep, value: float, error: float, width: float, means: Array, squares: Array
) -> Estimate:
    """The interval of `width` errors. `means` and `squares` are of the shifts by a stray row of each kind."""
    is_grouped = sweep.sampling.groups is not None
    if area is ROC_AUC and count_effective_units(sweep).min() * min(value, 1 - value) >= MISORDERED_ROWS_FOR_SYMMETRY:
        return clip_interval(make_interval(value, error, "logit" if is_grouped else "linear", width), 0, 1)

    interval = make_interval(value, error, area.link, width)
    low, high = (value, value) if interval.low is None or interval.high is None else (interval.low, interval.high)
    # A small sample often lacks the rare row that hurts most, such as a confident error, and no resampling can
    # bring it back. So the worse end must also hold with one more row of either kind, placed at random.
    for shift, square in zip(means.tolist(), squares.tolist(), strict=True):
        moved, half = value + shift, Z * (error**2 + square) ** 0.5
        if area.higher_is_better or value == 1:
            low = min(low, moved - half)
        if not area.higher_is_better or value == 0:
            high = max(high, moved + half)
    return clip_interval(Estimate(value, low, high), 0, 1)
