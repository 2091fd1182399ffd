"""What the legend of a printed figure says about a curve."""

from errdash import wording
from errdash.evaluation.catalog import Metric
from errdash.metrics.estimate import Estimate
from errdash.topics.blocks import interval


def in_legend(metric: Metric, found: Estimate) -> str:
    spread = f" (95% CI {interval(found, wording.number)})" if found.low is not None else ""
    return f"{metric.label} {wording.number(found.value)}{spread}"
