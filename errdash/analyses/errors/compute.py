"""Which scoring variant knows best when the decision is wrong?"""

import re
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


def rank_variants(model: ModelEvaluation, metric: Metric, baseline: Variant | None = None) -> list[LeaderboardRow]:
    """Return every variant, best first, each tested against the baseline with Holm's correction."""
    area, questions = metric.area, {variant: model.error_question(variant) for variant in model.variants}
    assert area is not None
    baseline = baseline or next(iter(questions))
    if not questions[baseline].sweep().has_both:
        return [LeaderboardRow(variant, question.area(area)) for variant, question in questions.items()]
    reference = questions.pop(baseline)
    differences = [reference.against(question, area) for question in questions.values()]
    adjusted = significance.holm([difference.p for difference in differences])
    rows = [LeaderboardRow(baseline, reference.area(area))] + [
        LeaderboardRow(variant, question.area(area), difference, p, verdict(metric, difference, p))
        for (variant, question), difference, p in zip(questions.items(), differences, adjusted, strict=True)
    ]
    return sorted(rows, key=lambda row: (row.estimate.value or 0) * (-1 if metric.higher_is_better else 1))


def is_doubt_when_high(model: ModelEvaluation, variant: Variant) -> bool:
    """Return whether a signal's higher values mean "more likely wrong"."""
    column = model.test_rows.output.user_variants.get(variant.key)
    return column.higher_is_wrong if column else variant in model.learned_variants


def estimate_by_signal(model: ModelEvaluation, metric: Metric) -> dict[str, Estimate]:
    """In one file of several models, small_entropy and large_entropy are the same signal."""
    own_name = re.compile(rf"^{re.escape(model.name)}[\W_]+|[\W_]+{re.escape(model.name)}$", re.IGNORECASE)
    names = [own_name.sub("", variant.label) for variant in model.variants]
    return {
        name if names.count(name) == 1 else variant.label: metric.estimate_by(model, variant)
        for name, variant in zip(names, model.variants, strict=True)
    }


def to_json(model: ModelEvaluation) -> Json:
    compared = for_comparing_variants(model)
    return {
        "variants": {
            variant.key: {metric.key: metric.estimate_by(judged, variant).to_dict() for metric in ERROR_AREAS}
            for judged in (compared, model)  # an engine's counts take the place of its sample
            for variant in judged.variants
        },
        "variant_comparisons": build_or_null(_comparisons_to_json, compared) or [],
        "importance": {task.name: assess_learned(model, task.name).importance for task in model.learning_tasks},
    }


def _comparisons_to_json(model: ModelEvaluation) -> list[Json]:
    return [
        {"baseline": model.variants[0].key, "variant": row.variant.key, "metric": metric.key}
        | difference_to_json(row.difference, row.p_adjusted, row.verdict)
        for metric in (ERROR_AREAS if model.variants else ())
        for row in rank_variants(model, metric)
        if row.difference is not None
    ]
