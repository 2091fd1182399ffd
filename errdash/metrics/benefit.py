"""What a flag is worth: likelihood ratios, net benefit (Vickers and Elkin 2006), gains, lift and the KS distance."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from errdash.metrics.arrays import Array, blocks, ratio
from errdash.metrics.counts import Confusion
from errdash.metrics.estimate import Estimate, Z, clip_interval, make_interval, t_critical, wilson
from errdash.metrics.ranking import stray_shares
from errdash.metrics.sweep import ScoreSegments, Sweep

UNSEEN_ALARMS = 3  # where none was seen: the rule of three
THRESHOLDS = 100
DECILES = 10


def likelihood_ratio(counts: Confusion, flagged: bool) -> Estimate:
    """How much likelier this outcome is for a positive row than for another. The interval is on the log scale."""
    cells, given = np.array(counts.cells, float), np.array([1.0, 1, 0, 0] if flagged else [0.0, 0, 1, 1])
    is_positive = np.array([1.0, 0, 1, 0])
    positives, others = cells @ is_positive, cells @ (1 - is_positive)
    if not positives or not others:
        return Estimate.undefined(f"{'Every' if positives else 'No'} row truly has the positive label.")
    top, bottom = cells @ (given * is_positive) / positives, cells @ (given * (1 - is_positive)) / others
    if not bottom:
        return Estimate.undefined(f"{'No' if flagged else 'Every'} other row is flagged, so the ratio divides by zero.")
    value = float(top / bottom)
    gradient = np.where(is_positive, (given - top) / positives, -value * (given - bottom) / others) / bottom
    error, degrees_of_freedom = counts.error(gradient.tolist())
    return make_interval(value, error, "log", t_critical(degrees_of_freedom))


def net_benefit(counts: Confusion, threshold: float) -> Estimate:
    """(TP - FP t / (1 - t)) / N at the probability threshold t."""
    if threshold >= 1:
        return Estimate.undefined("At a threshold of 1, a false alarm would cost without limit.")
    cells, worth = np.array(counts.cells, float), np.array([1, -_odds(max(threshold, 0)), 0, 0])
    value = float(cells @ worth / cells.sum())
    return _estimate_mean(value, *counts.error(((worth - value) / cells.sum()).tolist()))


def benefit_of_flagging_all(prevalence: float, threshold: float) -> float:
    return prevalence - (1 - prevalence) * _odds(threshold)


def _odds(threshold: float) -> float:
    return threshold / (1 - threshold)


def _estimate_mean(value: float, error: float, degrees_of_freedom: float) -> Estimate:
    return (
        clip_interval(make_interval(value, error, "linear", t_critical(degrees_of_freedom)), -np.inf, 1)
        if error > 0
        else Estimate(value)
    )


def _choose_thresholds(sweep: Sweep) -> Array:
    """Even, round steps up to where few positives are left, so that a rare label's curve fills the plot."""
    wanted = max(float(sweep.events.value_at(0.95 * sweep.total_events)), 2 * sweep.total_events / sweep.total)
    top = next((end for end in (0.01, 0.02, 0.05, 0.1, 0.2, 0.5) if end >= wanted), 1)
    return (np.arange(1, THRESHOLDS) * top / THRESHOLDS).round(12)


@dataclass(frozen=True, eq=False)
class DecisionCurve:
    prevalence: float
    thresholds: Array
    benefits: list[Estimate]
    leads: list[Estimate]  # over the better of flagging all and flagging none

    @classmethod
    def of(cls, sweep: Sweep) -> "DecisionCurve":
        """From a Sweep over probabilities."""
        thresholds = _choose_thresholds(sweep)
        masses = cell_masses(*sweep.at_least(np.r_[-np.inf, thresholds]))
        spread = sweep.spread(thresholds, "above")
        reached, is_positive = np.divmod(np.arange(len(masses)), 2)
        prevalence, total = sweep.total_events / sweep.total, masses.sum()

        def mean(worth: Array) -> Estimate:
            value = float(masses @ worth / total)
            return _estimate_mean(value, *spread.error(masses, (worth - value) / total))

        benefits, leads, stray = [], [], float(stray_shares(sweep)[0])
        for index, threshold in enumerate(thresholds.tolist()):
            worth, flagged = np.where(is_positive, 1, -_odds(threshold)), reached > index
            benefit = mean(worth * flagged)
            if benefit.low is not None and not masses[flagged & (is_positive == 0)].any():
                benefit = replace(benefit, low=benefit.low - UNSEEN_ALARMS * stray * _odds(threshold))
            benefits.append(benefit)
            leads.append(mean(-worth * ~flagged) if threshold < prevalence else benefits[-1])
        return cls(prevalence, thresholds, benefits, leads)

    def clear_lead(self) -> tuple[float, float] | None:
        """The longest stretch of thresholds over which the lead's interval stays above 0."""
        is_clear = [lead.low is not None and lead.low > 0 for lead in self.leads]
        starts, stops = np.flatnonzero(np.diff(np.r_[0, is_clear, 0])).reshape(-1, 2).T
        if not len(starts):
            return None
        longest = (stops - starts).argmax()
        return float(self.thresholds[starts[longest]]), float(self.thresholds[stops[longest] - 1])


def cell_masses(rows: Array, events: Array) -> Array:
    """From the totals at or above rising edges: the other rows and the events of each band between them, in turn."""
    rows, events = -np.diff(rows, append=0), -np.diff(events, append=0)
    return np.c_[np.maximum(rows - events, 0), events].ravel().astype(float)


class Separation(NamedTuple):
    """The largest recall minus false positive rate, and where it lies."""

    ks: float
    flagged: float  # the share of all rows
    recall: float
    false_rate: float


def find_separation(segments: ScoreSegments) -> Separation:
    others, largest, position = segments.total - segments.total_events, 0.0, 0
    for block in blocks(len(segments.rows)):
        gaps = (segments.rows[block] - segments.events[block]) / others - segments.events[block] / segments.total_events
        if gaps.max() > largest + 1e-12:
            largest, position = float(gaps.max()), block.start + int(gaps.argmax())
    recall = float(1 - segments.events[position] / segments.total_events)
    return Separation(
        min(largest, 1), float(1 - segments.rows[position] / segments.total), recall, max(recall - largest, 0)
    )


def compute_gains(segments: ScoreSegments, shares: Array) -> Array:
    """The share of the events among each top share of the rows. Tied rows share their events evenly."""
    return 1 - np.interp((1 - shares) * segments.total, segments.rows, segments.events) / segments.total_events


def _decile_edges(sweep: Sweep) -> Array:
    """The scores in which deciles meet, each with the next float up, so that its tie is a band of its own."""
    boundaries = sweep.all.value_at(np.arange(1, DECILES) / DECILES * sweep.total)
    return np.unique(np.r_[boundaries, np.nextafter(boundaries, np.inf)])


@dataclass(frozen=True, eq=False)
class Deciles:
    """Tenths of the rows, from the highest scores down."""

    base_rate: float
    rates: list[Estimate]

    @classmethod
    def of(cls, sweep: Sweep) -> "Deciles":
        edges = _decile_edges(sweep)
        (reaching, events), spread = sweep.at_least(np.r_[-np.inf, edges]), sweep.spread(edges, "above")
        masses, past = cell_masses(reaching, events), np.r_[reaching[1:], 0]
        is_event, size, rates = np.arange(len(masses)) % 2 == 1, sweep.total / DECILES, []
        for decile in range(DECILES):
            inside = np.minimum(reaching, (decile + 1) * size) - np.maximum(past, decile * size)
            part = np.repeat(ratio(np.where(inside > 1e-9 * size, inside, 0), reaching - past, 0.0), 2)
            rate = float((masses * part) @ is_event / (masses @ part))
            error, degrees_of_freedom = spread.error(masses, part * (is_event - rate) / size)
            if 1e-9 < rate < 1 - 1e-9 and error > 0:
                rows = rate * (1 - rate) / (error * t_critical(degrees_of_freedom) / Z) ** 2
                rates.append(Estimate(rate, *wilson(rate * rows, float(rows))))
            else:  # no variance tells the effective size
                whole = spread.share(masses, np.flatnonzero(part * is_event).tolist(), np.flatnonzero(part).tolist())
                rates.append(Estimate(rate, min(whole.low or 0, rate), max(whole.high or 0, rate)))
        return cls(sweep.total_events / sweep.total, rates)

    @property
    def lifts(self) -> list[Estimate]:
        """The base rate is taken as known."""
        ends = np.array([(rate.value, rate.low, rate.high) for rate in self.rates], float) / self.base_rate
        return [Estimate(*lift) for lift in ends.tolist()]
