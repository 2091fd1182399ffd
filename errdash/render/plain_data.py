"""Results as plain data for the JSON. Its keys are public: see docs/interface.md."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from errdash.evaluation.metric import Metric
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.metrics.significance import Difference
from errdash.metrics.thresholds import RuleCost
from errdash.problems import InputError

Json = dict[str, Any]


def estimates_to_json(model: ModelEvaluation, metrics: Sequence[Metric]) -> Json:
    return {metric.key: metric.estimate(model).to_dict() if metric.applies(model) else None for metric in metrics}


def build_or_null(build: Callable[[ModelEvaluation], Any], model: ModelEvaluation) -> Any:
    """Return `build(model)`, or None where the file cannot support it."""
    try:
        return build(model)
    except InputError:
        return None


def finite_or_null(value: float | None) -> float | None:
    return value if value is not None and math.isfinite(value) else None


def difference_to_json(difference: Difference, p_adjusted: float | None, verdict: str | None) -> Json:
    return {
        "difference": difference.estimate.to_dict(),
        "p": difference.p,
        "p_adjusted": p_adjusted,
        "verdict": verdict,
    }


def rule_cost_to_json(cost: RuleCost | None, verb: str) -> Json:
    return dict(zip(("cost", f"cost_{verb}_nothing", f"cost_{verb}_all"), cost or [None] * 3, strict=True))
