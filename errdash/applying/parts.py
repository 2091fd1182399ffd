"""The parts of a saved rule, as its file holds them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

from errdash.data.scores import Scale
from errdash.metrics.arrays import complement
from errdash.policy.rejection import RejectRule

Units = Literal["wrongness", "minus wrongness", "one minus wrongness"]
_UNITS: dict[Units, Scale] = {
    "wrongness": Scale(""),
    "minus wrongness": Scale("", np.negative, np.negative, reversed=True),
    "one minus wrongness": Scale("", complement, complement, reversed=True),
}


def units_of(scale: Scale) -> Units:
    return next(units for units, known in _UNITS.items() if known.rank(0.25) == scale.rank(0.25))


@dataclass(frozen=True)
class Thresholds:
    """On the positive label's score, in the units shown."""

    flag_from: float
    pass_below: float | None  # set for a band


@dataclass(frozen=True)
class Wrongness:
    """The scoring variant that the reject threshold is on, and by which new rows are watched."""

    variant: str
    source: Literal["computed", "column", "learned"]
    # Where a decision rule lies at infinity, the raw score from which distances to it are measured.
    origin: float | None


@dataclass(frozen=True)
class Rejection:
    name: str  # of the value that the threshold is on
    units: Units  # settled here, because how a variant is shown depends on the rows
    threshold: float | None  # None sends every row to review

    @property
    def rule(self) -> RejectRule:
        known = _UNITS[self.units]
        return RejectRule(Scale(self.name, known.show, known.rank, known.reversed), self.threshold)


@dataclass(frozen=True)
class StandIns:
    """What a column's infinite and empty cells were ranked as when the rule was chosen."""

    lowest: float = -math.inf
    highest: float = math.inf
    empty: float | None = None


@dataclass(frozen=True)
class Provenance:
    errdash: str  # its version
    model: str
    files: Mapping[str, str]  # each name with its SHA-256; a DataFrame has none
    rows: int  # that chose the rule
    options: tuple[str, ...]  # as flags
