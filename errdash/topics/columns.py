"""A metric as a table's column: in everyday words, or else folded away."""

from collections.abc import Sequence
from dataclasses import replace

from errdash.evaluation.catalog import HEADLINE, Metric
from errdash.metrics.estimate import Estimate
from errdash.topics.blocks import Column, Show, shown_as, signed
from errdash.wording import percent

FOR_EXPERTS = frozenset({"aurc", "excess_aurc", "augrc", "ece", "ece_positive", "brier", "log_loss"})


def everyday_name(metric: Metric) -> str:
    return "Mean gain" if metric is HEADLINE else metric.label


def difference_in(metric: Metric) -> Show:
    return signed(percent if metric is HEADLINE else shown_as(metric))


def metric_column(metric: Metric, values: Sequence[Estimate | None], meaning: str, in_focus: bool = False) -> Column:
    """A metric that is `in_focus`, since a verdict rests on it, is never folded."""
    is_expert = metric.key in FOR_EXPERTS and not in_focus
    column = Column(metric.heading, values, shown_as(metric), meaning, is_expert=is_expert)
    if metric is not HEADLINE:
        return column
    return replace(
        column, show=signed(percent), heading=f"{everyday_name(metric)} ↑", help=f"{metric.label}. {meaning}"
    )
