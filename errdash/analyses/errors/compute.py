"""Which scoring variant knows best when the decision is wrong?"""

from dataclasses import dataclass
from typing import Literal

from errdash.data.variants import Variant
from errdash.evaluation.metric import Metric
from errdash.evaluation.metric_table import ERROR_AREAS
from errdash.evaluation.model_evaluation import ModelEvaluation, assess_learned, for_comparing_variants
from errdash.metrics import significance
from errdash.metrics.estimate import Estimate
from errdash.metrics.significance import Difference
from errdash.render.plain_data import Json, build_or_null, difference_to_json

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


def to_json(model: ModelEvaluation) -> Json:
    compared = for_comparing_variants(model)
    return {
        "variants": {
            variant.key: {metric.key: metric.estimate_by(judged, variant).to_dict() for metric in ERROR_AREAS}
            for judged in (compared, model)  # an engine's counts take the place of its sample
            for variant in judged.variants
        },
        "variant_comparisons": build_or_null(_variant_comparisons, compared) or [],
        "importance": {task.name: assess_learned(model, task.name).importance for task in model.learning_tasks},
    }


def _variant_comparisons(model: ModelEvaluation) -> list[Json]:
    return [
        {"baseline": model.variants[0].key, "variant": row.variant.key, "metric": metric.key}
        | difference_to_json(row.difference, row.p_adjusted, row.verdict)
        for metric in (ERROR_AREAS if model.variants else ())
        for row in leaderboard(model, metric)
        if row.difference is not None
    ]
