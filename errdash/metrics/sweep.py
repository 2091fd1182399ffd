"""The Sweep: scores in order with cumulative row and event counts. Every ranking metric and curve reads it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from errdash.metrics.arrays import BLOCK_CELLS, Array, blocks, first_of_each, running_total


@dataclass(frozen=True, eq=False)
class Tally:
    """Scores in ascending order. `through[i]` counts the rows before `values[i]`; None means one row each."""

    values: Array
    through: Array | None = None

    @classmethod
    def of(cls, scores: Array, counts: Array | None = None) -> "Tally":
        if counts is None:
            return cls(np.sort(scores))  # several times faster than argsort
        order = np.argsort(scores)
        return cls(scores[order], running_total(counts[order]))

    @property
    def total(self) -> int:
        return int(self.rows_before(len(self.values)))

    def rows_before(self, position: Any) -> Any:
        return position if self.through is None else self.through[position]

    def below(self, score: Any) -> Any:
        return self.rows_before(np.searchsorted(self.values, score, "left"))

    def at_most(self, score: Any) -> Any:
        return self.rows_before(np.searchsorted(self.values, score, "right"))

    def value_at(self, rank: Any) -> Any:
        """The score of the row at this 0-based rank."""
        rank = np.asarray(rank, dtype=np.int64)
        return self.values[rank if self.through is None else np.searchsorted(self.through, rank, "right") - 1]

    def around(self, cuts: Array) -> tuple[Array, Array]:
        """The scores just below and just above each cut, which are infinite past the ends."""
        below, above = (self.value_at(ranks.clip(0, self.total - 1)) for ranks in (cuts - 1, cuts))
        return np.where(cuts > 0, below, -np.inf), np.where(cuts < self.total, above, np.inf)

    def between(self, low: float, high: float) -> tuple[Array, Array | None]:
        """The scores in (low, high], with their counts."""
        start, stop = np.searchsorted(self.values, [low, high], "right")
        return self.values[start:stop], None if self.through is None else np.diff(self.through[start : stop + 1])


class Part(NamedTuple):
    """Consecutive runs, with the cumulative counts at the start and the stop of each."""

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
class Runs:
    """Cumulative rows and events, from 0, at the end of each run of rows in ascending score order.

    A run is a tied score that holds an event, or a whole stretch without one: no metric can tell the rows of such a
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

    def oracle(self) -> "Runs":
        """The same rows in the best order: events last."""
        others = self.total - self.total_events
        rows = np.unique([0, others, self.total])
        return Runs(rows, np.maximum(rows - others, 0))

    def all_tied(self) -> "Runs":
        """The same rows under a score with no skill."""
        return Runs(self.rows[[0, -1]], self.events[[0, -1]])

    def part(self, block: slice) -> Part:
        start, stop = self.rows[:-1][block], self.rows[1:][block]
        before, after = self.events[:-1][block], self.events[1:][block]
        return Part(start, stop, before, after, stop - start, after - before)

    def parts(self) -> Iterator[Part]:
        return map(self.part, blocks(len(self.rows) - 1, width=4))


@dataclass(frozen=True, eq=False)
class Sweep:
    """All scores in order, and the events' scores in order. Nothing in it depends on the order of the rows."""

    all: Tally
    events: Tally

    @classmethod
    def of(cls, scores: Array, is_event: Array, counts: Array | None = None) -> "Sweep":
        if counts is not None:
            return cls(Tally.of(scores, counts), Tally.of(scores[is_event], counts[is_event]))
        events, filled = np.empty(np.count_nonzero(is_event), scores.dtype), 0
        for block in blocks(len(scores)):
            picked = scores[block].compress(is_event[block])
            events[filled : filled + len(picked)] = picked
            filled += len(picked)
        events.sort()
        return cls(Tally.of(scores), Tally(events))

    @property
    def total(self) -> int:
        return self.all.total

    @property
    def total_events(self) -> int:
        return self.events.total

    @property
    def has_both(self) -> bool:
        return 0 < self.total_events < self.total

    @property
    def nbytes(self) -> int:
        """The memory held once the runs are built."""
        scores = self.all.values.nbytes + self.events.values.nbytes
        runs = 16 * min(len(self.all.values), 2 * len(self.events.values))
        return runs + scores * (1 if self.all.through is None else 2)

    def at_most(self, threshold: Any) -> tuple[Any, Any]:
        """Rows and events with a score at or below the threshold."""
        return self.all.at_most(threshold), self.events.at_most(threshold)

    def at_least(self, threshold: Any) -> tuple[Any, Any]:
        """Rows and events with a score at or above the threshold."""
        return self.total - self.all.below(threshold), self.total_events - self.events.below(threshold)

    @cached_property
    def runs(self) -> Runs:
        rows, events = np.empty((2, 2 * len(self.events.values) + 2))  # pages that stay unused cost nothing
        rows[0] = events[0] = 0
        last = done = 0
        while done < len(self.events.values):
            upto = np.searchsorted(self.events.values, self.events.values[done : done + BLOCK_CELLS][-1], "right")
            new_rows, new_events = self._bounds(done, int(upto))
            fresh = np.flatnonzero(np.diff(new_rows, prepend=rows[last]))
            into = slice(last + 1, last + 1 + len(fresh))
            rows[into], events[into] = new_rows[fresh], new_events[fresh]
            last, done = last + len(fresh), int(upto)
        if rows[last] < self.total:
            last += 1
            rows[last], events[last] = self.total, self.total_events
        return Runs(rows[: last + 1], events[: last + 1])

    def _bounds(self, first: int, upto: int) -> tuple[Array, Array]:
        """Cumulative rows and events just before and just after each distinct score among these events."""
        firsts = first + first_of_each(self.events.values[first:upto])
        scores = self.events.values[firsts]
        offset = np.searchsorted(self.all.values, scores[0], "left")
        window = self.all.values[offset : np.searchsorted(self.all.values, scores[-1], "right")]
        starts = np.searchsorted(window, scores, "left")
        # Most runs hold one row, so only the others need a second search.
        stops = starts + 1
        longer = np.flatnonzero(window.take(stops, mode="clip") == scores)
        stops[longer] = np.searchsorted(window, scores[longer], "right")
        rows = self.all.rows_before(offset + np.stack([starts, stops], axis=1).ravel())
        return rows, self.events.rows_before(np.stack([firsts, np.append(firsts[1:], upto)], axis=1).ravel())

    def run_of_each(self, scores: Array) -> Array:
        """The run in which each of these scores lies."""
        lowest = self.all.value_at(self.runs.rows[:-1])
        order = np.argsort(scores)  # a search for unsorted keys would miss the cache at every step
        lengths = np.diff(np.searchsorted(scores[order], lowest, "left"), append=len(scores))
        runs = np.empty(len(scores), dtype=np.int32)
        runs[order] = np.repeat(np.arange(len(lowest), dtype=np.int32), lengths)
        return runs

    def largest_tie(self) -> tuple[float, int]:
        """The commonest score and its rows. Exact for any score that a thousandth of the rows share."""
        probes = self.all.value_at(np.linspace(0, self.total - 1, 2001))
        sizes = self.all.at_most(probes) - self.all.below(probes)
        return float(probes[sizes.argmax()]), int(sizes.max())


def sweeps_by_group(groups: Array, size: int, scores: Array, is_event: Array, counts: Array | None) -> list[Sweep]:
    """One Sweep for each group code below `size`."""
    members = np.split(np.argsort(groups, kind="stable"), np.cumsum(np.bincount(groups, minlength=size))[:-1])
    return [Sweep.of(scores[rows], is_event[rows], None if counts is None else counts[rows]) for rows in members]
