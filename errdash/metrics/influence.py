"""How far one more row would move each area: the one-pass route to variances and paired tests.

Each function gives N times the area's derivative for an event and for a non-event in every run, up to a constant.
"""

import numpy as np

from errdash.metrics import areas
from errdash.metrics.arrays import Array
from errdash.metrics.sweep import Runs

Pulls = tuple[Array, Array]


def roc_auc(runs: Runs) -> Pulls:
    """DeLong's placements, scaled so that their spread is exactly DeLong's variance."""
    others = runs.rows - runs.events
    events, non_events, area = runs.total_events, others[-1], areas.roc_auc(runs)
    on_event = (others[1:] + others[:-1]) / (2 * non_events) - area
    on_other = 1 - area - (runs.events[1:] + runs.events[:-1]) / (2 * events)
    on_event *= runs.total / np.sqrt(events * max(events - 1, 1))
    on_other *= runs.total / np.sqrt(non_events * max(non_events - 1, 1))
    return on_event, on_other


def average_precision(runs: Runs) -> Pulls:
    flagged = runs.total - runs.rows[:-1]
    precision = (runs.total_events - runs.events[:-1]) / flagged
    share = runs.hits / flagged
    on_other = -np.cumsum(share * precision)
    on_event = on_other + np.cumsum(share) + precision - runs.hits @ precision / runs.total_events
    scale = runs.total / runs.total_events
    return on_event * scale, on_other * scale


def aurc(runs: Runs) -> Pulls:
    """AURC is the mean of -ln(coverage) over errors; a new row also pushes the later errors back."""
    rates, sizes = runs.rates, runs.sizes
    spans = _log_spans(runs.rows[:-1], runs.rows[1:])
    within = 1 - runs.rows[:-1] * spans / sizes
    on_other = -rates * within - _after(rates * spans)
    return on_other + within + np.log(runs.total / runs.rows[1:]), on_other


def excess_aurc(runs: Runs) -> Pulls:
    on_event, on_other = aurc(runs)
    return on_event + np.log1p(-min(runs.base_rate, 1 - 1 / (runs.total + 1))), on_other


def augrc(runs: Runs) -> Pulls:
    on_other = (runs.events[1:] + runs.events[:-1]) / (2 * runs.total)
    return on_other + 1 - (runs.rows[1:] + runs.rows[:-1]) / (2 * runs.total), on_other


def arc_auc_above_baseline(runs: Runs) -> Pulls:
    """The area is e - AURC + harm, and harm is AURC - e over the harmful rows alone."""
    on_event, on_other = aurc(runs)
    on_event, on_other = 1 - on_event, -on_other
    where, start, stop, rate, offset = areas.harmful_parts(runs)
    if not len(where):
        return on_event, on_other
    first, size, base = runs.rows[where], runs.sizes[where], runs.base_rate
    start, stop = np.maximum(start, 1e-9), np.maximum(stop, 1e-9)
    span, fall = np.log(stop / start), offset * (1 / stop - 1 / start)
    # What a row does to the harmful part of its own run, where it lands at a uniformly random place.
    within = (stop - start - first * span) / size
    own = (rate - base) * (stop - start) / size - first * fall / size - rate * within
    later_span, later_rest = np.zeros((2, len(on_event)))
    later_span[where], later_rest[where] = span, fall - rate * span
    on_other_harm, extra = _after(later_rest), _after(later_span) - (stop - start).sum() / runs.total
    on_other_harm[where] += own
    extra[where] += within
    return on_event + on_other_harm + extra, on_other + on_other_harm


def _log_spans(start: Array, stop: Array) -> Array:
    """ln(stop / start). The first run starts at 0, where the span is only ever multiplied by 0."""
    spans = np.zeros(len(stop))
    spans[1:] = np.log(stop[1:] / start[1:])
    return spans


def _after(values: Array) -> Array:
    """For each run, the sum over the later ones."""
    return values.sum() - np.cumsum(values)
