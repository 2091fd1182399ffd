"""What a flag is worth: likelihood ratios, net benefit and the decision curve (Vickers and Elkin 2006)."""

from dataclasses import dataclass, replace

import numpy as np

from errdash.metrics.arrays import Array
from errdash.metrics.counts import Confusion
from errdash.metrics.estimate import Estimate, around, clipped, reach
from errdash.metrics.ranking import stray_shares
from errdash.metrics.sweep import Sweep

UNSEEN_ALARMS = 3  # where none was seen: the rule of three
THRESHOLDS = 100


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
    error, freedom = counts.error(gradient.tolist())
    return around(value, error, "log", reach(freedom))


def net_benefit(counts: Confusion, threshold: float) -> Estimate:
    """(TP - FP t / (1 - t)) / N at the probability threshold t."""
    if threshold >= 1:
        return Estimate.undefined("At a threshold of 1, a false alarm would cost without limit.")
    cells, worth = np.array(counts.cells, float), np.array([1, -_odds(max(threshold, 0)), 0, 0])
    value = float(cells @ worth / cells.sum())
    return _mean(value, *counts.error(((worth - value) / cells.sum()).tolist()))


def flagging_all(prevalence: float, threshold: float) -> float:
    return prevalence - (1 - prevalence) * _odds(threshold)


def _odds(threshold: float) -> float:
    return threshold / (1 - threshold)


def _mean(value: float, error: float, freedom: float) -> Estimate:
    return clipped(around(value, error, "linear", reach(freedom)), -np.inf, 1) if error > 0 else Estimate(value)


def _thresholds(sweep: Sweep) -> Array:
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
        thresholds = _thresholds(sweep)
        masses = cell_masses(*sweep.at_least(np.r_[-np.inf, thresholds]))
        spread = sweep.spread(thresholds, "above")
        reached, is_positive = np.divmod(np.arange(len(masses)), 2)
        prevalence, total = sweep.total_events / sweep.total, masses.sum()

        def mean(worth: Array) -> Estimate:
            value = float(masses @ worth / total)
            return _mean(value, *spread.error(masses, (worth - value) / total))

        benefits, leads, stray = [], [], float(stray_shares(sweep)[0])
        for at, threshold in enumerate(thresholds.tolist()):
            worth, flagged = np.where(is_positive, 1, -_odds(threshold)), reached > at
            found = mean(worth * flagged)
            if found.low is not None and not masses[flagged & (is_positive == 0)].any():
                found = replace(found, low=found.low - UNSEEN_ALARMS * stray * _odds(threshold))
            benefits.append(found)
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
