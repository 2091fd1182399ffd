"""Fallback: what a second model said about the same rows, for a cascade."""

from dataclasses import dataclass, replace

from errdash.metrics.arrays import Array


@dataclass(frozen=True, eq=False)
class Fallback:
    name: str
    position: int  # among the models loaded together; it fixes the colour
    is_wrong: Array  # by the truth of the rows that hold it. A row that it did not answer is wrong

    def take(self, index: Array) -> "Fallback":
        return replace(self, is_wrong=self.is_wrong[index])
