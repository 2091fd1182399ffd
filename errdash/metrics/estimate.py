"""Estimate: a value with its 95% interval, or the reason that there is none; and the simple intervals."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from scipy.special import expit, logit, stdtrit

Z = 1.959963984540054  # the normal quantile behind every 95% interval

Link = Literal["linear", "log", "logit"]


@dataclass(frozen=True)
class Estimate:
    value: float | None
    low: float | None = None
    high: float | None = None
    reason: str | None = None

    @classmethod
    def undefined(cls, reason: str) -> "Estimate":
        return cls(None, reason=reason)

    def to_dict(self) -> dict[str, Any]:
        if self.value is None:
            return {"value": None, "reason": self.reason}
        return {"value": self.value} | ({} if self.low is None else {"low": self.low, "high": self.high})


def wilson(hits: Any, trials: Any) -> tuple[Any, Any]:
    """Wilson's interval for hits / trials, on numbers or arrays. In this form the ends at 0 and 1 are exact."""
    misses, root = trials - hits, Z * (Z**2 / 4 + hits * (1 - hits / trials)) ** 0.5
    return hits / trials * hits / (hits + Z**2 / 2 + root), 1 - misses / trials * misses / (misses + Z**2 / 2 + root)


def proportion(hits: float, trials: float, otherwise: str = "There are no rows.") -> Estimate:
    if not trials:
        return Estimate.undefined(otherwise)
    return Estimate(float(hits / trials), *wilson(float(hits), float(trials)))


def around(value: float, error: float, link: Link, reach: float = Z) -> Estimate:
    """An interval that is symmetric on the link's scale. At the edge of that scale there is none."""
    if link == "linear":
        return Estimate(value, value - reach * error, value + reach * error)
    if not error > 0 or value <= 0 or (link == "logit" and value >= 1):
        return Estimate(value)
    if link == "log":
        factor = float(np.exp(min(reach * error / value, 50)))
        return Estimate(value, value / factor, value * factor)
    half = reach * error / (value * (1 - value))
    return Estimate(value, float(expit(logit(value) - half)), float(expit(logit(value) + half)))


def reach(freedom: float) -> float:
    """Student's t in the place of Z."""
    return Z if freedom == np.inf else float(stdtrit(freedom, 0.975))


def clipped(estimate: Estimate, floor: float, ceiling: float) -> Estimate:
    if estimate.low is None or estimate.high is None:
        return estimate
    return Estimate(estimate.value, max(estimate.low, floor), min(estimate.high, ceiling))
