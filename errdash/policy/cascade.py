"""The cascade: rows that would go to review get another model's answer."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Cascade:
    to: str  # the other model's name
    prices: tuple[float, float] | None = None  # of one answer: the first model's, which is always paid, and the other's
