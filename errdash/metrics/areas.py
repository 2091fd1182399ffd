"""Areas under the curves, in closed form over Runs, so the cost never follows the number of tied rows.

Events rise linearly within a run, which is their mean over every order of its rows. With r(k) the event rate among
the first k of N rows, a run that starts after row a has r(k) = rate + offset / k, where offset = E(a) - rate * a.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import digamma

from errdash.metrics.arrays import Array, dot, ratio
from errdash.metrics.sweep import Part, Runs


def roc_auc(runs: Runs) -> float:
    """The chance that an event outscores a non-event, ties counting half. 0 to 1; no skill is 0.5."""
    wins = sum(dot(part.hits, others_below(part)) for part in runs.parts())
    return wins / (runs.total_events * (runs.total - runs.total_events))


def others_below(part: Part) -> Array:
    """The non-events below each run, plus half of its own."""
    return part.start - part.events_at_start + (part.sizes - part.hits) / 2


def average_precision(runs: Runs) -> float:
    """The step sum of precision over recall. 0 to 1; no skill is the event rate."""
    return sum(dot(part.hits, precisions(runs, part)) for part in runs.parts()) / runs.total_events


def precisions(runs: Runs, part: Part) -> Array:
    """With each run, and all above it, flagged."""
    return (runs.total_events - part.events_at_start) / (runs.total - part.start)


def aurc(runs: Runs) -> float:
    """The trapezoid area of r(k) over k / N for k = 1..N. Lower is better."""
    risk_sum = runs.total_events
    for part in runs.parts():
        offsets = part.events_at_start - part.rates * part.start
        risk_sum += dot(offsets, np.diff(_harmonic(np.append(part.start, part.stop[-1]))))
    return _above_noise((risk_sum - (_first_risk(runs) + runs.base_rate) / 2) / runs.total)


def excess_aurc(runs: Runs) -> float:
    """AURC beyond that of the oracle order. 0 is best."""
    return _above_noise(aurc(runs) - aurc(runs.oracle()))


def augrc(runs: Runs) -> float:
    """The trapezoid area of E(k) / N over k / N for k = 0..N (Traub et al. 2024). Lower is better."""
    twice = sum(dot(part.sizes, part.events_at_start + part.events_at_stop) for part in runs.parts())
    return twice / (2 * runs.total**2)


def arc_auc_above_baseline(runs: Runs, known_aurc: float | None = None) -> float:
    """The trapezoid area of max(e - r(k), 0): that of e - r(k), plus the harm that the clipping removes."""
    base = runs.base_rate
    signed = base * (runs.total - 1) / runs.total - (aurc(runs) if known_aurc is None else known_aurc)
    harm = -max(_first_risk(runs) - base, 0) / 2
    for part in runs.parts():
        _, start, stop, rate, offset = harmful(runs, part)
        harm += dot(rate - base, stop - start) + dot(offset, _harmonic(stop) - _harmonic(start))
    return _above_noise(signed + harm / runs.total)


class Harm(NamedTuple):
    """The runs in which r(k) exceeds the base rate, and the rows (start, stop] of each where it does."""

    run: Array
    start: Array
    stop: Array
    rate: Array
    offset: Array


def harmful(runs: Runs, part: Part) -> Harm:
    before = part.events_at_start * runs.total - part.start * runs.total_events
    after = part.events_at_stop * runs.total - part.stop * runs.total_events
    run = np.flatnonzero((before > 0) | (after > 0))
    before, after, first, size = before[run], after[run], part.start[run], part.sizes[run]
    crossing = np.maximum(np.floor(first + size * ratio(before, before - after, 0.0)), first)
    rate = part.hits[run] / size
    start, stop = np.where(before < 0, crossing, first), np.where(after < 0, crossing, first + size)
    return Harm(run, start, stop, rate, part.events_at_start[run] - rate * first)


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
