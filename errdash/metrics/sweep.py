"""The Sweep: scores in order with cumulative row and event counts. Every ranking metric and curve reads it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from errdash.metrics.arrays import (
    BLOCK_CELLS,
    Array,
    blocks,
    find_distinct_starts,
    find_sort_order,
    running_total,
    split_by_code,
    to_python_number,
)
from errdash.metrics.estimate import COUNTED, Cells, SampledSpread, Spread
from errdash.metrics.sampling import EQUAL, Sampling, find_kind_scales

MOST_EDGES_KEPT = 20


@dataclass(frozen=True, eq=False)
class Tally:
    """Scores in ascending order. `through[i]` is the mass of the rows before `values[i]`; None means one row each."""

    values: Array
    through: Array | None = None
    unit: float = 1  # the mean weight of a row

    @classmethod
    def of(cls, scores: Array, sampling: Sampling = EQUAL) -> "Tally":
        if sampling.mass is None:
            return cls(np.sort(scores))  # several times faster than argsort
        order = find_sort_order(scores)
        return cls(scores[order], running_total(sampling.mass[order]), sampling.unit)

    @classmethod
    def of_amounts(cls, scores: Array, amounts: Array) -> "Tally":
        """Each row adds its amount, such as a cost, in place of its mass."""
        order = find_sort_order(scores)
        return cls(scores[order], running_total(amounts[order]))

    @property
    def total(self) -> Any:
        return to_python_number(self.rows_before(len(self.values)))

    @property
    def size(self) -> int:
        """The number of rows, whatever their weights."""
        return round(self.total / self.unit)

    @property
    def is_weighted(self) -> bool:
        return self.through is not None and self.through.dtype.kind == "f"

    def rows_before(self, position: Any) -> Any:
        return position if self.through is None else self.through[position]

    def below(self, score: Any) -> Any:
        return self.rows_before(np.searchsorted(self.values, score, "left"))

    def at_most(self, score: Any) -> Any:
        return self.rows_before(np.searchsorted(self.values, score, "right"))

    def value_at(self, rank: Any) -> Any:
        """The score of the row that starts, or goes on, past this much mass: the row at this 0-based rank."""
        position = np.asarray(rank, np.int64) if self.through is None else self.through.searchsorted(rank, "right") - 1
        return self.values.take(position, mode="clip")

    def last_within(self, mass: Any) -> Any:
        """The score of the last row that lies within this much mass, wholly or in part."""
        position = np.asarray(mass, np.int64) if self.through is None else self.through.searchsorted(mass, "left")
        return self.values.take(position - 1, mode="clip")

    def quantiles(self, parts: int) -> Array:
        """The top score of each of these equal parts."""
        steps = np.arange(1, parts + 1) * self.total
        return self.last_within(steps / parts * (1 - 1e-9) if self.is_weighted else -(-steps // parts))

    def around(self, cuts: Array) -> tuple[Array, Array]:
        """The scores just below and just above each cut, which are infinite past the ends."""
        below, above = self.last_within(cuts), self.value_at(cuts)
        return np.where(cuts > 0, below, -np.inf), np.where(cuts < self.total, above, np.inf)

    def between(self, low: float, high: float) -> tuple[Array, Array | None]:
        """The scores in (low, high], with their counts."""
        start, stop = np.searchsorted(self.values, [low, high], "right")
        return self.values[start:stop], None if self.through is None else np.diff(self.through[start : stop + 1])


class SegmentBlock(NamedTuple):
    """Consecutive segments, with the cumulative counts at the start and the stop of each."""

    start: Array
    stop: Array
    events_at_start: Array
    events_at_stop: Array
    sizes: Array
    hits: Array

    @property
    def rates(self) -> Array:
        return self.hits / self.sizes


@dataclass(frozen=True, eq=False)
class ScoreSegments:
    """Cumulative rows and events, from 0, at the end of each segment of rows in ascending score order.

    A segment is a tied score that holds an event, or a whole stretch without one: no metric can tell the rows of such a
    stretch apart, and merging them makes the work follow the events.
    """

    rows: Array
    events: Array

    @property
    def total(self) -> float:
        return float(self.rows[-1])

    @property
    def total_events(self) -> float:
        return float(self.events[-1])

    @property
    def base_rate(self) -> float:
        return self.total_events / self.total

    def scale(self, factor: float) -> "ScoreSegments":
        return self if factor == 1 else ScoreSegments(self.rows * factor, self.events * factor)

    def oracle(self) -> "ScoreSegments":
        """The same rows in the best order: events last."""
        others = self.total - self.total_events
        rows = np.unique([0, others, self.total])
        return ScoreSegments(rows, np.maximum(rows - others, 0))

    def all_tied(self) -> "ScoreSegments":
        """The same rows under a score with no skill."""
        return ScoreSegments(self.rows[[0, -1]], self.events[[0, -1]])

    def get_block(self, block: slice) -> SegmentBlock:
        start, stop = self.rows[:-1][block], self.rows[1:][block]
        before, after = self.events[:-1][block], self.events[1:][block]
        return SegmentBlock(start, stop, before, after, stop - start, after - before)

    def iter_blocks(self) -> Iterator[SegmentBlock]:
        return map(self.get_block, blocks(len(self.rows) - 1, width=4))


@dataclass(frozen=True, eq=False)
class Sweep:
    """All scores in order, and the events' scores in order. Nothing in it depends on the order of the rows."""

    all: Tally
    events: Tally
    # With weights or groups, intervals need the rows themselves. These are in the order of the scores.
    is_event: Array = field(default_factory=lambda: np.zeros(0, bool))
    sampling: Sampling = EQUAL
    _spreads: dict[tuple[bytes, str], SampledSpread] = field(default_factory=dict)

    @classmethod
    def of(cls, scores: Array, is_event: Array, sampling: Sampling = EQUAL) -> "Sweep":
        if not sampling.is_simple:
            order = find_sort_order(scores)
            scores, is_event, sampling = scores[order], is_event[order], sampling.reorder(order)
            index, mass = np.flatnonzero(is_event), sampling.mass
            tallies = (
                Tally(scores[rows], None if mass is None else running_total(mass[rows]), rows_sampling.unit)
                for rows, rows_sampling in ((slice(None), sampling), (index, sampling.take(index)))
            )
            return cls(next(tallies), next(tallies), is_event, sampling)
        if sampling.counts is not None:
            return cls(Tally.of(scores, sampling), Tally.of(scores[is_event], sampling.take(is_event)))
        events, filled = np.empty(np.count_nonzero(is_event), scores.dtype), 0
        for block in blocks(len(scores)):
            picked = scores[block].compress(is_event[block])
            events[filled : filled + len(picked)] = picked
            filled += len(picked)
        events.sort()
        return cls(Tally.of(scores), Tally(events))

    @property
    def total(self) -> Any:
        return self.all.total

    @property
    def total_events(self) -> Any:
        return self.events.total

    @property
    def has_both(self) -> bool:
        return 0 < self.total_events < self.total

    @property
    def nbytes(self) -> int:
        """The memory held once the segments are built."""
        scores = self.all.values.nbytes + self.events.values.nbytes
        segment_bytes = 16 * min(len(self.all.values), 2 * len(self.events.values))
        return segment_bytes + scores * ((1 if self.all.through is None else 2) + 4 * (not self.sampling.is_simple))

    def at_most(self, threshold: Any) -> tuple[Any, Any]:
        """Rows and events with a score at or below the threshold."""
        return self.all.at_most(threshold), self.events.at_most(threshold)

    def below(self, threshold: Any) -> tuple[Any, Any]:
        return self.all.below(threshold), self.events.below(threshold)

    def at_least(self, threshold: Any) -> tuple[Any, Any]:
        """Rows and events with a score at or above the threshold."""
        return self.total - self.all.below(threshold), self.total_events - self.events.below(threshold)

    @cached_property
    def segments(self) -> ScoreSegments:
        rows, events = np.empty((2, 2 * len(self.events.values) + 2))  # pages that stay unused cost nothing
        rows[0] = events[0] = 0
        last = done = 0
        step = max(1, BLOCK_CELLS // 8)  # so that the scores among which these events lie stay in the cache
        while done < len(self.events.values):
            upto = np.searchsorted(self.events.values, self.events.values[done : done + step][-1], "right")
            new_rows, new_events = self._find_bounds(done, int(upto))
            fresh = np.flatnonzero(np.append(new_rows[0] != rows[last], new_rows[1:] != new_rows[:-1]))
            into = slice(last + 1, last + 1 + len(fresh))
            rows[into], events[into] = new_rows[fresh], new_events[fresh]
            last, done = last + len(fresh), int(upto)
        if rows[last] < self.total:
            last += 1
            rows[last], events[last] = self.total, self.total_events
        return ScoreSegments(rows[: last + 1], events[: last + 1])

    @cached_property
    def row_segments(self) -> ScoreSegments:
        """With weights that sum to the number of rows, for the areas that step row by row."""
        return self.segments.scale(1 / self.all.unit)

    @cached_property
    def cell_of_row(self) -> Array:
        """With weights or groups: twice each row's segment, plus one for an event."""
        starts = self.segments.rows if self.all.through is None else self.all.through.searchsorted(self.segments.rows)
        return np.repeat(np.arange(0, 2 * len(starts) - 2, 2), np.diff(starts).astype(np.intp)) + self.is_event

    @cached_property
    def squares_by_cell(self) -> Array:
        return self.sampling.squares(self.cell_of_row, 2 * len(self.segments.rows) - 2)

    @cached_property
    def kind_scales(self) -> tuple[float, float]:
        if self.sampling.groups is None:
            return self.sampled_spread([], "above").kind_scales
        return find_kind_scales(self.sampling.find_lightest(self.is_event.view(np.int8), 2))

    def spread(self, edges: Any, ties: Literal["above", "below"]) -> Spread:
        """Of the rows in the stretches that these ascending scores mark off. A row at an edge goes to `ties`."""
        return COUNTED if self.sampling.is_simple else self.sampled_spread(edges, ties)

    def sampled_spread(self, edges: Any, ties: Literal["above", "below"]) -> SampledSpread:
        ends = np.searchsorted(self.all.values, edges, "left" if ties == "above" else "right")
        key = ends.tobytes(), ties
        if key not in self._spreads:
            lengths = np.diff(ends, prepend=0, append=len(self.all.values))
            cells = np.repeat(np.arange(0, 2 * len(lengths), 2), lengths) + self.is_event
            spread = self.sampling.sampled_spread(cells, 2 * len(lengths))
            if len(ends) > MOST_EDGES_KEPT:
                return spread
            self._spreads[key] = spread
        return self._spreads[key]

    def spreads(self, thresholds: Array, ties: Literal["above", "below"]) -> Sequence[Spread]:
        """At each of these thresholds alone, in one pass."""
        return [COUNTED] * len(thresholds) if self.sampling.is_simple else self.sampled_spreads(thresholds, ties)

    def sampled_spreads(self, thresholds: Array, ties: Literal["above", "below"]) -> list[SampledSpread]:
        edges, places = np.unique(thresholds, return_inverse=True)
        splits = self.sampled_spread(edges, ties).splits()
        return [splits[place] for place in places]

    def effective(self, thresholds: Array, ties: Literal["above", "below"], hits: Cells, among: Cells) -> Array:
        """At each threshold, the equal and independent rows that a share is worth.

        The cells are the others and the events below the threshold, then those above it.
        """
        rows, events = self.at_most(thresholds) if ties == "below" else self.below(thresholds)
        upper = self.total_events - events
        masses = np.stack([rows - events, events, self.total - rows - upper, upper], axis=1)
        if self.sampling.is_simple:
            return masses[:, list(among)].sum(axis=1)
        return np.array(
            [
                spread.cautious_size(cell_masses, hits, among) if cell_masses[list(among)].any() else 0
                for spread, cell_masses in zip(self.sampled_spreads(thresholds, ties), masses, strict=True)
            ]
        )

    def _find_bounds(self, first: int, upto: int) -> tuple[Array, Array]:
        """Cumulative rows and events just before and just after each distinct score among these events."""
        firsts = first + find_distinct_starts(self.events.values[first:upto])
        scores = self.events.values[firsts]
        offset = np.searchsorted(self.all.values, scores[0], "left")
        window = self.all.values[offset : np.searchsorted(self.all.values, scores[-1], "right")]
        starts = np.searchsorted(window, scores, "left")
        # Most segments hold one row, so only the others need a second search.
        stops = starts + 1
        longer = np.flatnonzero(window.take(stops, mode="clip") == scores)
        stops[longer] = np.searchsorted(window, scores[longer], "right")
        rows = self.all.rows_before(offset + np.stack([starts, stops], axis=1).ravel())
        return rows, self.events.rows_before(np.stack([firsts, np.append(firsts[1:], upto)], axis=1).ravel())

    def find_segments(self, scores: Array) -> Array:
        """The segment in which each of these scores lies."""
        lowest = self.all.value_at(self.segments.rows[:-1])
        order = find_sort_order(scores)  # a search for unsorted keys would miss the cache at every step
        lengths = np.diff(np.searchsorted(scores[order], lowest, "left"), append=len(scores))
        segments = np.empty(len(scores), dtype=np.int32)
        segments[order] = np.repeat(np.arange(len(lowest), dtype=np.int32), lengths)
        return segments

    def largest_tie(self) -> tuple[float, float]:
        """The commonest score and its rows. Exact for any score that a thousandth of the rows share."""
        probes = self.all.value_at(np.linspace(0, self.total - self.all.unit, 2001))
        sizes = self.all.at_most(probes) - self.all.below(probes)
        return float(probes[sizes.argmax()]), to_python_number(sizes.max())


def sweeps_by_group(groups: Array, size: int, scores: Array, is_event: Array, sampling: Sampling) -> list[Sweep]:
    """One Sweep for each group code below `size`."""
    members = split_by_code(groups, size)
    return [Sweep.of(scores[rows], is_event[rows], sampling.take(rows)) for rows in members]
