"""How a result stands against guessing."""

from errdash.metrics.estimate import Estimate

VERDICTS = {
    "better": "beats guessing",
    "worse": "worse than guessing",
    "unclear": "too close to guessing",
    "": "guessing",
}


def against_guessing(estimate: Estimate, guessing: float | None, higher_is_better: bool = True) -> str:
    """Better or worse only where the whole interval lies on that side. Empty without an interval."""
    if guessing is None or estimate.low is None or estimate.high is None:
        return ""
    if estimate.low - 1e-12 <= guessing <= estimate.high + 1e-12:
        return "unclear"
    return "better" if (estimate.low > guessing) == higher_is_better else "worse"
