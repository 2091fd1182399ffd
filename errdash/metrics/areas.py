"""Areas under the curves, in closed form over Runs, so the cost never follows the number of tied rows.

Events rise linearly within a run, which is their mean over every order of its rows. With r(k) the event rate among
the first k of N rows, a run that starts after row a has r(k) = rate + offset / k, where offset = E(a) - rate * a.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import digamma

from errdash.metrics.arrays import Array, ratio
from errdash.metrics.sweep import Runs


def roc_auc(runs: Runs) -> float:
    """The chance that an event outscores a non-event, ties counting half. 0 to 1; no skill is 0.5."""
    others = runs.rows - runs.events
    return float(runs.hits @ (others[1:] + others[:-1]) / (2 * runs.total_events * others[-1]))


def average_precision(runs: Runs) -> float:
    """The step sum of precision over recall. 0 to 1; no skill is the event rate."""
    precision = (runs.total_events - runs.events[:-1]) / (runs.total - runs.rows[:-1])
    return float(runs.hits @ precision / runs.total_events)


def aurc(runs: Runs) -> float:
    """The trapezoid area of r(k) over k / N for k = 1..N. Lower is better."""
    risk_sum = runs.total_events
    for part in runs.parts():
        offsets = part.events[:-1] - part.rates * part.rows[:-1]
        risk_sum += offsets @ np.diff(_harmonic(part.rows))
    return _above_noise((risk_sum - (_first_risk(runs) + runs.base_rate) / 2) / runs.total)


def excess_aurc(runs: Runs) -> float:
    """AURC beyond that of the oracle order. 0 is best."""
    return _above_noise(aurc(runs) - aurc(runs.oracle()))


def augrc(runs: Runs) -> float:
    """The trapezoid area of E(k) / N over k / N for k = 0..N (Traub et al. 2024). Lower is better."""
    return float(runs.sizes @ (runs.events[1:] + runs.events[:-1]) / (2 * runs.total**2))


def arc_auc_above_baseline(runs: Runs, known_aurc: float | None = None) -> float:
    """The trapezoid area of max(e - r(k), 0): that of e - r(k), plus the harm that the clipping removes."""
    base = runs.base_rate
    signed = base * (runs.total - 1) / runs.total - (aurc(runs) if known_aurc is None else known_aurc)
    part = harmful_parts(runs)
    harm = (part.rate - base) @ (part.stop - part.start) + part.offset @ (_harmonic(part.stop) - _harmonic(part.start))
    return _above_noise(signed + (harm - max(_first_risk(runs) - base, 0) / 2) / runs.total)


class HarmfulParts(NamedTuple):
    """The runs in which r(k) exceeds the base rate, and the rows (start, stop] of each where it does."""

    run: Array
    start: Array
    stop: Array
    rate: Array
    offset: Array


def harmful_parts(runs: Runs) -> HarmfulParts:
    surplus = runs.events - runs.rows * runs.base_rate
    surplus[-1] = 0
    above = surplus > 0
    run = np.flatnonzero(above[:-1] | above[1:])
    before, after, first, last = surplus[run], surplus[run + 1], runs.rows[run], runs.rows[run + 1]
    crossing = np.floor(first + (last - first) * ratio(before, before - after, 0.0))
    rate = (runs.events[run + 1] - runs.events[run]) / (last - first)
    start, stop = np.where(before < 0, crossing, first), np.where(after < 0, crossing, last)
    return HarmfulParts(run, start, stop, rate, runs.events[run] - rate * first)


def _first_risk(runs: Runs) -> float:
    return float(runs.events[1] / runs.rows[1])


def _harmonic(count: Array) -> Array:
    """1 + 1/2 + ... + 1/count, less Euler's constant."""
    if len(count) and count[0] > 10_000:  # counts ascend; from here the series is exact to the last bit
        shifted = count + 0.5
        return np.log(shifted) + 1 / (24 * shifted * shifted)
    return digamma(count + 1)


def _above_noise(difference: float) -> float:
    return float(difference) if difference > 1e-15 else 0.0
