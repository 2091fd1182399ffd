"""Which scoring variant knows best when the decision is wrong?"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from errdash.data.variants import Variant
from errdash.evaluation.metric import Metric
from errdash.evaluation.metric_table import ERROR_AREAS, HEADLINE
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


@dataclass(frozen=True)
class Contest:
    """The best variant against all the others."""

    leader: Variant
    runner_up: Variant
    difference: Difference  # the leader minus the runner-up
    p_adjusted: float
    too_close: list[Variant]  # those that it does not clearly beat, best first


def judge_leader(model: ModelEvaluation, metric: Metric) -> Contest | None:
    """Return whether the leader's place is more than luck; None where nothing can be compared.

    The rows picked the leader and the runner-up alike, so the leader must beat every other variant. The tests are
    two-sided, with Holm's correction, and the largest p-value counts.
    """
    first, *others = rank_variants(model, metric)
    if all(row.difference is None for row in (first, *others)):
        return None
    rivals = [row for row in rank_variants(model, metric, first.variant) if row.variant != first.variant]
    p_values = {row.variant: row.p_adjusted or 0.0 for row in rivals}
    if first.p_adjusted is not None:  # claim no more against the baseline than the leaderboard does
        p_values[model.variants[0]] = max(p_values[model.variants[0]], first.p_adjusted)
    runner_up = others[0].variant
    assert metric.area is not None
    difference = model.error_question(runner_up).against(model.error_question(first.variant), metric.area)
    too_close = [row.variant for row in others if p_values[row.variant] >= significance.LEVEL]
    return Contest(first.variant, runner_up, difference, max(p_values.values()), too_close)


def find_position(model: ModelEvaluation, variant: Variant, overlaid: Sequence[Variant]) -> int:
    """Return its place in the palette. The default variant stands for the model, and shares its colour.

    Those that are drawn together come next, since the palette's later colours resemble its first, and then repeat.
    """
    default, *others = model.variants
    order = [default, *sorted(others, key=lambda other: other not in overlaid)]
    return model.position + order.index(variant)


def list_baselines(model: ModelEvaluation) -> list[Variant]:
    """Return the variants over which a learned one can gain. None gains over itself."""
    return [variant for variant in model.variants if any(learned != variant for learned in model.learned_variants)]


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
        "leader": build_or_null(_leader_to_json, compared) if compared.variants else None,
        "importance": {task.name: assess_learned(model, task.name).importance for task in model.learning_tasks},
    }


def _leader_to_json(model: ModelEvaluation) -> Json | None:
    if (contest := judge_leader(model, HEADLINE)) is None:
        return None
    return {
        "variant": contest.leader.key,
        "runner_up": contest.runner_up.key,
        "metric": HEADLINE.key,
        "too_close": [variant.key for variant in contest.too_close],
    } | difference_to_json(
        contest.difference, contest.p_adjusted, "too close to call" if contest.too_close else "better"
    )


def _comparisons_to_json(model: ModelEvaluation) -> list[Json]:
    return [
        {"baseline": model.variants[0].key, "variant": row.variant.key, "metric": metric.key}
        | difference_to_json(row.difference, row.p_adjusted, row.verdict)
        for metric in (ERROR_AREAS if model.variants else ())
        for row in rank_variants(model, metric)
        if row.difference is not None
    ]
