"""Areas under the curves and their influence functions, in closed form over ScoreSegments.

Events rise linearly within a segment, which is their mean over every order of its rows. With r(k) the event rate among
the first k of N rows, a segment that starts after row a has r(k) = rate + offset / k, where offset = E(a) - rate * a.

An influence function says how far one more row would move an area, which gives variances and paired tests in one pass.
It yields, block by block, N times the area's derivative for an event and for a non-event in every segment. A constant
may be added to all of them, which lets a sum over later segments be kept as minus the sum so far.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import digamma

from errdash.metrics.arrays import Array, dot, ratio
from errdash.metrics.sweep import ScoreSegments, SegmentBlock

Influences = Iterator[tuple[SegmentBlock, Array, Array]]


def roc_auc(segments: ScoreSegments) -> float:
    """The chance that an event outscores a non-event, ties counting half. 0 to 1; no skill is 0.5."""
    wins = sum(dot(block.hits, count_others_below(block)) for block in segments.iter_blocks())
    return wins / (segments.total_events * (segments.total - segments.total_events))


def count_others_below(block: SegmentBlock) -> Array:
    """The non-events below each segment, plus half of its own."""
    return block.start - block.events_at_start + (block.sizes - block.hits) / 2


def average_precision(segments: ScoreSegments) -> float:
    """The step sum of precision over recall. 0 to 1; no skill is the event rate."""
    return (
        sum(dot(block.hits, compute_precisions(segments, block)) for block in segments.iter_blocks())
        / segments.total_events
    )


def compute_precisions(segments: ScoreSegments, block: SegmentBlock) -> Array:
    """With each segment, and all above it, flagged."""
    return (segments.total_events - block.events_at_start) / (segments.total - block.start)


def aurc(segments: ScoreSegments) -> float:
    """The trapezoid area of r(k) over k / N for k = 1..N. Lower is better."""
    risk_sum = segments.total_events
    for block in segments.iter_blocks():
        offsets = block.events_at_start - block.rates * block.start
        risk_sum += dot(offsets, np.diff(_harmonic(np.append(block.start, block.stop[-1]))))
    return _above_noise((risk_sum - (_first_risk(segments) + segments.base_rate) / 2) / segments.total)


def excess_aurc(segments: ScoreSegments) -> float:
    """AURC beyond that of the oracle order. 0 is best."""
    return _above_noise(aurc(segments) - aurc(segments.oracle()))


def augrc(segments: ScoreSegments) -> float:
    """The trapezoid area of E(k) / N over k / N for k = 0..N (Traub et al. 2024). Lower is better."""
    twice = sum(dot(block.sizes, block.events_at_start + block.events_at_stop) for block in segments.iter_blocks())
    return twice / (2 * segments.total**2)


def arc_auc_above_baseline(segments: ScoreSegments, known_aurc: float | None = None) -> float:
    """The trapezoid area of max(e - r(k), 0): that of e - r(k), plus the harm that the clipping removes."""
    base = segments.base_rate
    signed = base * (segments.total - 1) / segments.total - (aurc(segments) if known_aurc is None else known_aurc)
    harm = -max(_first_risk(segments) - base, 0) / 2
    for block in segments.iter_blocks():
        if block.events_at_stop[-1] < base * block.start[0]:  # r(k) stays below e throughout
            continue
        _, start, stop, rate, offset = find_harmful_rows(segments, block)
        harm += dot(rate - base, stop - start) + dot(offset, _harmonic(stop) - _harmonic(start))
    return _above_noise(signed + harm / segments.total)


class Harm(NamedTuple):
    """The segments in which r(k) exceeds the base rate, and the rows (start, stop] of each where it does."""

    segment: Array
    start: Array
    stop: Array
    rate: Array
    offset: Array


def find_harmful_rows(segments: ScoreSegments, block: SegmentBlock) -> Harm:
    before = block.events_at_start * segments.total - block.start * segments.total_events
    after = block.events_at_stop * segments.total - block.stop * segments.total_events
    segment = np.flatnonzero((before > 0) | (after > 0))
    before, after, first, size = before[segment], after[segment], block.start[segment], block.sizes[segment]
    crossing = np.maximum(np.floor(first + size * ratio(before, before - after, 0.0)), first)
    rate = block.hits[segment] / size
    start, stop = np.where(before < 0, crossing, first), np.where(after < 0, crossing, first + size)
    return Harm(segment, start, stop, rate, block.events_at_start[segment] - rate * first)


def _first_risk(segments: ScoreSegments) -> float:
    return float(segments.events[1] / segments.rows[1])


def _harmonic(count: Array) -> Array:
    """1 + 1/2 + ... + 1/count, less Euler's constant."""
    if len(count) and count[0] > 10_000:  # counts ascend; from here the series is exact to the last bit
        shifted = count + 0.5
        return np.log(shifted) + 1 / (24 * shifted * shifted)
    return digamma(count + 1)


def _above_noise(difference: float) -> float:
    return float(difference) if difference > 1e-15 else 0.0


class _SumSoFar:
    """A cumulative sum that carries on from one block to the next."""

    def __init__(self) -> None:
        self._carried = 0.0

    def __call__(self, values: Array) -> Array:
        sums = np.cumsum(values) + self._carried
        self._carried = sums[-1]
        return sums


def roc_auc_influences(segments: ScoreSegments, area: float) -> Influences:
    """DeLong's placements, scaled so that their spread is exactly DeLong's variance."""
    events, others = segments.total_events, segments.total - segments.total_events
    event_scale, other_scale = (segments.total / np.sqrt(size * max(size - 1, 1)) for size in (events, others))
    for block in segments.iter_blocks():
        on_event = count_others_below(block) / others - area
        on_other = 1 - area - (block.events_at_start + block.hits / 2) / events
        yield block, on_event * event_scale, on_other * other_scale


def average_precision_influences(segments: ScoreSegments, area: float) -> Influences:
    shares, diluted = _SumSoFar(), _SumSoFar()
    for block in segments.iter_blocks():
        precision, share = compute_precisions(segments, block), block.hits / (segments.total - block.start)
        on_other = -diluted(share * precision)
        yield block, (on_other + shares(share) + precision - area) / segments.base_rate, on_other / segments.base_rate


def aurc_influences(segments: ScoreSegments, area: float) -> Influences:
    """AURC is the mean of -ln(coverage) over errors; a new row also pushes the later errors back."""
    spared = _SumSoFar()
    for block in segments.iter_blocks():
        rates = block.rates
        spans = np.log1p(block.sizes / np.maximum(block.start, 1))  # that of the very first segment cancels out
        within = 1 - block.start * spans / block.sizes
        on_other = spared(rates * spans) - rates * within
        yield block, on_other + within + np.log(segments.total / block.stop), on_other


def excess_aurc_influences(segments: ScoreSegments, area: float) -> Influences:
    oracle_slope = -np.log1p(-min(segments.base_rate, 1 - 1 / (segments.total + 1)))
    for block, on_event, on_other in aurc_influences(segments, area):
        yield block, on_event - oracle_slope, on_other


def augrc_influences(segments: ScoreSegments, area: float) -> Influences:
    for block in segments.iter_blocks():
        on_other = (block.events_at_start + block.hits / 2) / segments.total
        yield block, on_other + 1 - (block.start + block.sizes / 2) / segments.total, on_other


def arc_area_influences(segments: ScoreSegments, area: float) -> Influences:
    """The area is e - AURC + harm, and harm is AURC - e over the harmful rows alone."""
    harms = [find_harmful_rows(segments, block) for block in segments.iter_blocks()]
    # A harmful stretch that starts at the first row has an endless span, which again cancels out.
    spans = [np.log(np.maximum(harm.stop, 1) / np.maximum(harm.start, 1)) for harm in harms]
    all_spans = sum(span.sum() for span in spans)
    harmful_share = sum((harm.stop - harm.start).sum() for harm in harms) / segments.total
    spans_so_far, rest_so_far = _SumSoFar(), _SumSoFar()
    for (block, on_event, on_other), harm, span in zip(aurc_influences(segments, area), harms, spans, strict=True):
        first, size, length = block.start[harm.segment], block.sizes[harm.segment], harm.stop - harm.start
        fall = harm.offset * (1 / np.maximum(harm.stop, 1) - 1 / np.maximum(harm.start, 1))
        own_span, own_rest = np.zeros((2, len(on_event)))
        own_span[harm.segment], own_rest[harm.segment] = span, fall - harm.rate * span
        on_any, event_only = -rest_so_far(own_rest), all_spans - spans_so_far(own_span) - harmful_share
        # What a row does to the harmful rows of its own segment, where it lands at a uniformly random place.
        within = (length - first * span) / size
        on_any[harm.segment] += ((harm.rate - segments.base_rate) * length - first * fall) / size - harm.rate * within
        event_only[harm.segment] += within
        yield block, 1 - on_event + on_any + event_only, on_any - on_other
