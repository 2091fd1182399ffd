"""A metric as a table's column: in everyday words, or else folded away."""

from collections.abc import Sequence

from errdash import wording
from errdash.evaluation.metric import Metric
from errdash.evaluation.metric_table import HEADLINE
from errdash.metrics.estimate import Estimate
from errdash.render.blocks import Column, Show, interval, shown_as, signed
from errdash.wording import percent

FOR_EXPERTS = frozenset({"aurc", "excess_aurc", "augrc", "ece", "ece_positive", "brier", "log_loss"})


def difference_in(metric: Metric) -> Show:
    return signed(percent if metric is HEADLINE else shown_as(metric))


def metric_column(metric: Metric, values: Sequence[Estimate | None], meaning: str, in_focus: bool = False) -> Column:
    """A metric that is `in_focus`, since a verdict rests on it, is never folded."""
    is_expert = metric.key in FOR_EXPERTS and not in_focus
    show = difference_in(metric) if metric is HEADLINE else shown_as(metric)
    return Column(metric.heading, values, show, meaning, is_expert=is_expert)


def in_legend(metric: Metric, found: Estimate) -> str:
    spread = f" (95% CI {interval(found, wording.number)})" if found.low is not None else ""
    return f"{metric.label} {wording.number(found.value)}{spread}"
