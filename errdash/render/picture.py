"""The picture of a decision: of every 1,000 rows, how many go each way, and how many of those are of one kind.

web/picture.js repeats the arithmetic of `Picture.figures`, to follow a slider.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from errdash.render.targets import Target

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
    money: Sequence[tuple[str, str]] = ()  # a name and an amount, for `per` rows
    rival: str = ""  # what those rows would cost with no model
    note: str = ""
    targets: Sequence[Target] = ()  # for each lane: all its rows, then each kind

    @property
    def per(self) -> int:
        scarcer, per = min(self.events, self.rows - self.events) / self.rows, DOTS
        while scarcer > NOISE and scarcer * per < FEWEST:
            per *= 10
        return per

    @property
    def title(self) -> str:
        return f"Of every {self.per:,} {self.noun}"

    @property
    def caption(self) -> str:
        dot = "one" if self.per == DOTS else f"{self.per // DOTS:,}"
        return f"A dot stands for {dot}. Counts are rounded, and a bar is a share of its column. {self.note}".strip()

    @property
    def of_kinds(self) -> tuple[float, float]:
        return self.events, self.rows - self.events

    def written(self, rows: float) -> str:
        """Only a true zero reads as 0."""
        share = rows / self.rows
        rounded = math.floor(share * self.per + 0.5)
        return "<1" if share > NOISE and not rounded else f"{rounded:,}"

    def figures(self) -> Figures:
        lanes = list(zip(self.counts[::2], self.counts[1::2], strict=True))
        lanes.insert(self.rest, (self.rows - sum(self.counts[::2]), self.events - sum(self.counts[1::2])))
        cells = [cell for rows, events in lanes for cell in (events, rows - events)]
        return Figures(
            [self.written(rows) for rows, _ in lanes],
            list(map(self.written, cells)),
            [cell / (self.of_kinds[at % 2] or 1) for at, cell in enumerate(cells)],
            [sum(cells[: at + 1]) / self.rows for at in range(len(cells))],
        )
