"""A promise about new rows, and the one test of whether it held."""

from dataclasses import dataclass
from typing import Literal

from errdash.metrics.estimate import Estimate

Verdict = Literal["held", "too few rows to tell", "broken"]
PromisedRate = Literal["recall", "caught", "precision", "error_rate", "cascade_error"]


@dataclass(frozen=True)
class Promise:
    """A bound that was certified. A target that was only tuned, or could not be certified, is no promise."""

    # "caught" is a band's recall, with its reviews. "error_rate" is among the accepted rows, and "cascade_error" among
    # all rows, whichever model answers.
    rate: PromisedRate
    bound: float
    certainty: float

    @property
    def is_floor(self) -> bool:
        return self.rate not in ("error_rate", "cascade_error")


def judge_bound(observed: Estimate, bound: float, *, is_floor: bool) -> Verdict:
    """Return whether a bound held. Only an interval that lies wholly on one side of it decides."""
    if observed.low is None or observed.high is None:
        return "too few rows to tell"
    if is_floor:
        has_held, has_broken = observed.low >= bound, observed.high < bound
    else:
        has_held, has_broken = observed.high <= bound, observed.low > bound
    return "held" if has_held else "broken" if has_broken else "too few rows to tell"
