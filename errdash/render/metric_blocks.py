"""A metric as a tile, as a table's column and as an entry in a legend."""

import math
from collections.abc import Sequence

from errdash.evaluation.metric import Metric
from errdash.evaluation.metric_table import HEADLINE
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.metrics.estimate import Estimate
from errdash.render.blocks import Column, Formatter, Tile, add_sign, format_interval
from errdash.wording import MISSING, capital, number, percent

FOR_EXPERTS = frozenset({"aurc", "excess_aurc", "augrc", "ece", "ece_positive", "brier", "log_loss"})
WARNINGS = {"worse": "worse than", "unclear": "not clearly better than"}  # beating a guess goes without saying


def choose_format(metric: Metric) -> Formatter:
    return percent if metric.is_percent else _format_figure


def _format_figure(value: float | None) -> str:
    """A large one, such as a likelihood ratio, gets four digits. Three decimals would claim too much."""
    if value is None or not 10 <= abs(value) < math.inf:
        return number(value)
    decimals = max(0, 3 - int(math.log10(abs(value))))
    return f"{value:,.{decimals}f}".replace("-", "−")


def choose_difference_format(metric: Metric) -> Formatter:
    return add_sign(percent if metric is HEADLINE else choose_format(metric))


def compare_with_guessing(estimate: Estimate, guessing: float | None, higher_is_better: bool = True) -> str:
    """Return "better" or "worse" if the whole interval lies on that side, else "unclear"; "" without an interval."""
    if guessing is None or estimate.low is None or estimate.high is None:
        return ""
    if estimate.low - 1e-12 <= guessing <= estimate.high + 1e-12:
        return "unclear"
    return "better" if (estimate.low > guessing) == higher_is_better else "worse"


def metric_tile(model: ModelEvaluation, metric: Metric) -> Tile:
    estimate, explanation = metric.estimate(model), metric.explain(model.words)
    if estimate.value is None:
        return Tile(metric.label, MISSING, "not defined", help=f"{estimate.reason}\n\n{explanation}")
    show, guessing = choose_format(metric), metric.no_skill(metric.choose_rows(model))
    verdict = compare_with_guessing(estimate, guessing, metric.higher_is_better)
    if not verdict and guessing is not None:  # a figure without an interval
        is_better = estimate.value > guessing if metric.higher_is_better else estimate.value < guessing
        verdict = "better" if is_better else "unclear"
    is_never_flagging = metric.key == "accuracy" and model.is_rare and len(model.decisions.classes) == 2
    rival = "never flagging" if is_never_flagging else "guessing"
    if verdict in WARNINGS:
        reference = f"{WARNINGS[verdict]} {rival} ({show(guessing)})"
    else:  # on a rare class, 99% alone would look like a feat
        reference, verdict = f"{rival}: {show(guessing)}" if is_never_flagging else "", ""
    if guessing is not None:
        explanation += f" {capital(rival)} gets {show(guessing)}."
    if estimate.low is not None:
        explanation += " The range is a 95% interval."
    interval = format_interval(estimate, show)
    return Tile(metric.label, show(estimate.value), interval, reference, explanation, verdict=verdict)


def metric_column(metric: Metric, values: Sequence[Estimate | None], meaning: str, in_focus: bool = False) -> Column:
    """Return the metric's column. A page folds an expert's metric away, unless a verdict puts it `in_focus`."""
    is_expert = metric.key in FOR_EXPERTS and not in_focus
    show = choose_difference_format(metric) if metric is HEADLINE else choose_format(metric)
    return Column(metric.heading, values, show, meaning, is_expert=is_expert)


def format_legend_entry(metric: Metric, estimate: Estimate) -> str:
    interval = "" if estimate.low is None else f" (95% CI {format_interval(estimate, number)})"
    return f"{metric.label} {number(estimate.value)}{interval}"


def build_share_tile(name: str, share: Estimate, reference: str = "") -> list[Tile]:
    """Return a share with its interval in everyday words, or nothing if it has no value."""
    likely = f"likely {format_interval(share, percent)}" if share.low is not None else ""
    return [] if share.value is None else [Tile(name, percent(share.value), likely, reference)]
