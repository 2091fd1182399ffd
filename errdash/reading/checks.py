"""What the reader tells the user about a file that it could read, and the wording that its messages share."""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import islice
from typing import Literal

import numpy as np

from errdash.metrics.arrays import Array


@dataclass(frozen=True)
class Check:
    level: Literal["info", "warning"]
    finding: str
    remedy: str

    @property
    def text(self) -> str:
        return f"{self.finding} {self.remedy}".strip()


def quoted(value: object) -> str:
    text = " ".join(str(value).split())
    return f'"{text if len(text) <= 60 else text[:57] + "..."}"'


def listed(values: Collection[object], most: int = 6) -> str:
    shown = ", ".join(quoted(value) for value in islice(values, most))
    return shown if len(values) <= most else f"{shown} and {len(values) - most:,} more"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def rows_at(mask: Array, row_numbers: Array | None = None) -> str:
    """'2 rows (3, 5)': how many rows are marked, and the first few by their number among the file's data rows."""
    positions = np.flatnonzero(mask)
    first = positions[:5] + 1 if row_numbers is None else row_numbers[positions[:5]]
    shown = ", ".join(str(number) for number in first) + (", ..." if len(positions) > 5 else "")
    return f"{counted(len(positions), 'row')} (data {'row' if len(positions) == 1 else 'rows'} {shown})"
