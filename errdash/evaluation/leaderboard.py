"""Which scoring variant knows best when the decision is wrong?"""

from dataclasses import dataclass
from typing import Literal

from errdash.data.variants import Variant
from errdash.evaluation.catalog import Metric
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.metrics import significance
from errdash.metrics.estimate import Estimate
from errdash.metrics.significance import Difference

Verdict = Literal["better", "worse", "too close to call"]


def verdict(metric: Metric, difference: Difference, p_adjusted: float) -> Verdict:
    if p_adjusted >= significance.LEVEL or not difference.estimate.value:
        return "too close to call"
    return "better" if (difference.estimate.value > 0) == metric.higher_is_better else "worse"


@dataclass(frozen=True)
class LeaderboardRow:
    """A variant against the baseline on one metric. The baseline's own row has no difference."""

    variant: Variant
    estimate: Estimate
    difference: Difference | None = None
    p_adjusted: float | None = None
    verdict: Verdict | None = None


def leaderboard(model: ModelEvaluation, metric: Metric, baseline: Variant | None = None) -> list[LeaderboardRow]:
    """Every variant, best first, each tested against the baseline with Holm's correction."""
    area, questions = metric.area, {variant: model.error_question(variant) for variant in model.variants}
    assert area is not None
    baseline = baseline or next(iter(questions))
    if not questions[baseline].sweep().has_both:
        return [LeaderboardRow(variant, question.area(area)) for variant, question in questions.items()]
    first = questions.pop(baseline)
    differences = [first.against(question, area) for question in questions.values()]
    adjusted = significance.holm([difference.p for difference in differences])
    rows = [LeaderboardRow(baseline, first.area(area))] + [
        LeaderboardRow(variant, question.area(area), difference, p, verdict(metric, difference, p))
        for (variant, question), difference, p in zip(questions.items(), differences, adjusted, strict=True)
    ]
    return sorted(rows, key=lambda row: (row.estimate.value or 0) * (-1 if metric.higher_is_better else 1))
