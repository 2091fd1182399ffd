"""The picture of a decision: how many rows go each way, and how many of those are of one kind.

It counts the rows themselves, as the sentences and tiles beside it do, and web/picture.js repeats that to follow a
slider. Only a still picture with no other count beside it is scaled, to every 1,000 rows.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from errdash.render.targets import Target
from errdash.wording import whole

DOTS = 1000
FEWEST = 10  # of the scarcer kind among the rows shown, so that whole numbers say enough
NOISE = 1e-11  # what subtracting weighted totals leaves of nothing, as a share


@dataclass(frozen=True)
class Lane:
    """One way that a row can go."""

    key: str  # sets its colours
    name: str
    fates: tuple[str, str] = ("", "")  # what that means for each kind of row


@dataclass(frozen=True)
class Figures:
    """In reading order: a lane's two kinds, then the next lane's."""

    of_kinds: list[str]
    totals: list[str]  # one for each lane
    counts: list[str]
    bars: list[float]  # as shares of their own kind, so that a rare one shows
    ends: list[float]  # as shares of all rows, added up


@dataclass(frozen=True)
class Picture:
    noun: str  # for the rows
    kinds: tuple[str, str]  # the events, and the other rows
    lanes: Sequence[Lane]
    rows: float
    events: float
    counts: Sequence[float]  # the rows and the events of each lane, but for the remaining one
    rest: int = 1  # the lane that takes what the others leave
    money: Sequence[tuple[str, str]] = ()  # a name and an amount
    rival: str = ""  # what the rows would cost with no model
    note: str = ""
    targets: Sequence[Target] = ()  # for each lane: all its rows, then each kind
    is_scaled: bool = False  # to `per` rows

    @property
    def per(self) -> int:
        scarcer, per = min(self.events, self.rows - self.events) / self.rows, DOTS
        while scarcer > NOISE and scarcer * per < FEWEST:
            per *= 10
        return per

    @property
    def title(self) -> str:
        return f"Of every {self.per:,} {self.noun}" if self.is_scaled else f"Of {whole(self.rows)} {self.noun}"

    @property
    def caption(self) -> str:
        is_weighted = not self.is_scaled and any(rows % 1 for rows in self.of_kinds)
        dots = "" if self.is_scaled and self.per == DOTS else "A dot is 0.1% of them."
        bars = "A bar is a share of its column." if len(self.lanes) > 1 else ""
        return " ".join(filter(None, [dots, bars, "Weighted counts are rounded." if is_weighted else "", self.note]))

    @property
    def of_kinds(self) -> tuple[float, float]:
        return self.events, self.rows - self.events

    def figures(self) -> Figures:
        lanes = list(zip(self.counts[::2], self.counts[1::2], strict=True))
        lanes.insert(self.rest, (self.rows - sum(self.counts[::2]), self.events - sum(self.counts[1::2])))
        cells = [cell for rows, events in lanes for cell in (events, rows - events)]
        cells = [cell if cell / self.rows > NOISE else 0 for cell in cells]
        shown = _apportion(cells, self.per) if self.is_scaled else cells
        wholes = self.of_kinds if len(lanes) > 1 else (self.rows, self.rows)  # or both bars would be full

        def write_sum(part: slice) -> str:
            """Only a true zero reads as 0."""
            return "<1" if any(cells[part]) and not any(shown[part]) else whole(sum(shown[part]))

        return Figures(
            [write_sum(slice(kind, None, 2)) for kind in (0, 1)],
            [write_sum(slice(at, at + 2)) for at in range(0, len(cells), 2)],
            [write_sum(slice(at, at + 1)) for at in range(len(cells))],
            [cell / (wholes[at % 2] or 1) for at, cell in enumerate(cells)],
            [sum(cells[: at + 1]) / self.rows for at in range(len(cells))],
        )


def _apportion(counts: Sequence[float], total: int) -> list[float]:
    """Return whole numbers in these proportions that add up to `total`. The largest remainders are rounded up."""
    quotas = [total * count / sum(counts) for count in counts]
    by_remainder = sorted(range(len(quotas)), key=lambda at: quotas[at] % 1, reverse=True)
    rounded_up = by_remainder[: total - sum(map(math.floor, quotas))]
    return [math.floor(quota) + (at in rounded_up) for at, quota in enumerate(quotas)]
