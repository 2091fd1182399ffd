"""The Sweep: scores in order with cumulative row and event counts. Every ranking metric and curve reads it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from errdash.metrics.arrays import Array, blocks, first_of_each, running_total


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

    def between(self, low: float, high: float) -> tuple[Array, Array | None]:
        """The scores in (low, high], with their counts."""
        start, stop = np.searchsorted(self.values, [low, high], "right")
        return self.values[start:stop], None if self.through is None else np.diff(self.through[start : stop + 1])


@dataclass(frozen=True, eq=False)
class Runs:
    """Cumulative rows and events, from 0, at the end of each run of rows in ascending score order.

    A run is a tied score that holds an event, or a whole stretch without one: no metric can tell the rows of such a
    stretch apart, and merging them makes the work follow the events.
    """

    rows: Array
    events: Array

    @property
    def sizes(self) -> Array:
        return np.diff(self.rows)

    @property
    def hits(self) -> Array:
        return np.diff(self.events)

    @property
    def rates(self) -> Array:
        return self.hits / self.sizes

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

    def parts(self) -> Iterator["Runs"]:
        """Consecutive pieces that fit the processor's cache. Their counts stay cumulative over the whole."""
        for block in blocks(len(self.rows) - 1, width=8):
            yield Runs(self.rows[block.start : block.stop + 1], self.events[block.start : block.stop + 1])


@dataclass(frozen=True, eq=False)
class Sweep:
    """All scores in order, and the events' scores in order. Nothing in it depends on the order of the rows."""

    all: Tally
    events: Tally

    @classmethod
    def of(cls, scores: Array, is_event: Array, counts: Array | None = None) -> "Sweep":
        event_counts = None if counts is None else counts[is_event]
        return cls(Tally.of(scores, counts), Tally.of(scores.compress(is_event), event_counts))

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
        firsts = first_of_each(self.events.values)
        scores = self.events.values[firsts]
        starts = np.searchsorted(self.all.values, scores, "left")
        # Most runs hold one row, so only the others need a second search.
        stops = starts + 1
        longer = np.flatnonzero(self.all.values.take(stops, mode="clip") == scores)
        stops[longer] = np.searchsorted(self.all.values, scores[longer], "right")

        rows, events = np.zeros((2, 2 * len(scores) + 2))
        rows[1:-1:2], rows[2::2], rows[-1] = self.all.rows_before(starts), self.all.rows_before(stops), self.total
        events[0:-2:2] = events[1:-1:2] = self.events.rows_before(firsts)
        events[-2:] = self.total_events
        filled = first_of_each(rows)
        return Runs(rows[filled], events[filled])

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
