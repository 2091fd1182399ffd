"""How far one more row would move each area: the one-pass route to variances and paired tests.

Each function yields, part by part, N times the area's derivative for an event and for a non-event in every run. A
constant may be added to all of them, which lets a sum over later runs be kept as minus the sum so far.
"""

from collections.abc import Iterator

import numpy as np

from errdash.metrics import areas
from errdash.metrics.arrays import Array
from errdash.metrics.sweep import Part, Runs

Influences = Iterator[tuple[Part, Array, Array]]


class _SumSoFar:
    """A cumulative sum that carries on from one part to the next."""

    def __init__(self) -> None:
        self._carried = 0.0

    def __call__(self, values: Array) -> Array:
        sums = np.cumsum(values) + self._carried
        self._carried = sums[-1]
        return sums


def roc_auc(runs: Runs, area: float) -> Influences:
    """DeLong's placements, scaled so that their spread is exactly DeLong's variance."""
    events, others = runs.total_events, runs.total - runs.total_events
    event_scale, other_scale = (runs.total / np.sqrt(size * max(size - 1, 1)) for size in (events, others))
    for part in runs.parts():
        on_event = areas.others_below(part) / others - area
        on_other = 1 - area - (part.events_at_start + part.hits / 2) / events
        yield part, on_event * event_scale, on_other * other_scale


def average_precision(runs: Runs, area: float) -> Influences:
    shares, diluted = _SumSoFar(), _SumSoFar()
    for part in runs.parts():
        precision, share = areas.precisions(runs, part), part.hits / (runs.total - part.start)
        on_other = -diluted(share * precision)
        yield part, (on_other + shares(share) + precision - area) / runs.base_rate, on_other / runs.base_rate


def aurc(runs: Runs, area: float) -> Influences:
    """AURC is the mean of -ln(coverage) over errors; a new row also pushes the later errors back."""
    spared = _SumSoFar()
    for part in runs.parts():
        rates = part.rates
        spans = np.log1p(part.sizes / np.maximum(part.start, 1))  # that of the very first run cancels out
        within = 1 - part.start * spans / part.sizes
        on_other = spared(rates * spans) - rates * within
        yield part, on_other + within + np.log(runs.total / part.stop), on_other


def excess_aurc(runs: Runs, area: float) -> Influences:
    oracle_slope = -np.log1p(-min(runs.base_rate, 1 - 1 / (runs.total + 1)))
    for part, on_event, on_other in aurc(runs, area):
        yield part, on_event - oracle_slope, on_other


def augrc(runs: Runs, area: float) -> Influences:
    for part in runs.parts():
        on_other = (part.events_at_start + part.hits / 2) / runs.total
        yield part, on_other + 1 - (part.start + part.sizes / 2) / runs.total, on_other


def arc_auc_above_baseline(runs: Runs, area: float) -> Influences:
    """The area is e - AURC + harm, and harm is AURC - e over the harmful rows alone."""
    harms = [areas.harmful(runs, part) for part in runs.parts()]
    # A harmful stretch that starts at the first row has an endless span, which again cancels out.
    spans = [np.log(np.maximum(harm.stop, 1) / np.maximum(harm.start, 1)) for harm in harms]
    all_spans = sum(span.sum() for span in spans)
    harmful_share = sum((harm.stop - harm.start).sum() for harm in harms) / runs.total
    spans_so_far, rest_so_far = _SumSoFar(), _SumSoFar()
    for (part, on_event, on_other), harm, span in zip(aurc(runs, area), harms, spans, strict=True):
        first, size, length = part.start[harm.run], part.sizes[harm.run], harm.stop - harm.start
        fall = harm.offset * (1 / np.maximum(harm.stop, 1) - 1 / np.maximum(harm.start, 1))
        own_span, own_rest = np.zeros((2, len(on_event)))
        own_span[harm.run], own_rest[harm.run] = span, fall - harm.rate * span
        on_any, event_only = -rest_so_far(own_rest), all_spans - spans_so_far(own_span) - harmful_share
        # What a row does to the harmful rows of its own run, where it lands at a uniformly random place.
        within = (length - first * span) / size
        on_any[harm.run] += ((harm.rate - runs.base_rate) * length - first * fall) / size - harm.rate * within
        event_only[harm.run] += within
        yield part, 1 - on_event + on_any + event_only, on_any - on_other
