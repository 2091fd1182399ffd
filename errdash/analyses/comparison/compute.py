"""Is one model really better than another?"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from errdash.analyses.comparison.pairing import Pairing, aligned, pairing
from errdash.analyses.errors import compute as leaderboard
from errdash.evaluation import runs
from errdash.evaluation.evaluation import Evaluation
from errdash.evaluation.metric import Metric
from errdash.evaluation.metric_table import (
    BAND_RATES,
    CLASS_AREAS,
    COST,
    ERROR_AREAS,
    LOSSES,
    MACRO_RATES,
    METRICS,
    RATES,
    changed_counts,
)
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.evaluation.runs import RunDesign
from errdash.metrics import significance
from errdash.metrics.estimate import Estimate
from errdash.metrics.significance import Difference, OverRuns, add_row_error
from errdash.options import DECISION_OPTIONS, TARGETS
from errdash.problems import Unavailable
from errdash.render.plain_data import Json, difference_to_json

ACCURACY, F1, RANKING = METRICS["accuracy"], METRICS["f1"], METRICS["average_precision"]
USUAL_METRICS = (ACCURACY, *RATES[:3], *CLASS_AREAS, *LOSSES, *ERROR_AREAS)
# A worse model has more errors to catch, and scores higher on these. Between models, higher is not better.
GROW_WITH_ERRORS = ("arc_auc_above_baseline", "pr_auc_wrong")


@dataclass(frozen=True)
class Contrast:
    metric: Metric
    baseline: Estimate
    model: Estimate
    difference: Difference
    p_adjusted: float
    verdict: str


@dataclass(frozen=True, eq=False)
class Comparison:
    """Paired views are on their shared rows."""

    baseline: ModelEvaluation
    model: ModelEvaluation
    pairing: Pairing
    design: RunDesign | None  # None where neither model has runs
    contrasts: list[Contrast]

    @classmethod
    def of(cls, baseline: ModelEvaluation, model: ModelEvaluation) -> "Comparison":
        models, found = aligned(baseline, model), pairing(baseline.test_rows, model.test_rows)
        return cls(*models, found, RunDesign.of(*models, found.paired), [])

    @property
    def first_runs(self) -> "Comparison | None":
        """Where the models repeat the same rows, but not in step: one run of each, which can be paired."""
        if self.pairing.paired or self.design is None or not self.design.share_rows:
            return None
        found = Comparison.of(*(next(iter(runs.split_by_run(model).values())) for model in (self.baseline, self.model)))
        return found if found.pairing.paired else None

    @property
    def is_paired(self) -> bool:
        return (self.first_runs or self).pairing.paired

    @property
    def how(self) -> str:
        rows = self.pairing.how if self.first_runs is None else "Paired on the rows of each model's first run."
        return rows if self.design is None else f"{self.design.how} {rows}"

    @property
    def has_changes(self) -> bool:
        """Whether it makes sense to ask which rows one model fixes and the other breaks."""
        return self.pairing.paired and any(contrast.metric is ACCURACY for contrast in self.contrasts)


def has_bands(models: Sequence[ModelEvaluation]) -> bool:
    return any(model.policy.band for model in models)


def have_classes(models: Sequence[ModelEvaluation]) -> bool:
    return all(model.has_classes for model in models)


def by_macro_averages(models: Sequence[ModelEvaluation]) -> bool:
    """With many classes the positive label is just one of them, unless it has a threshold."""
    return len(models[0].test_rows.classes) > 2 and not models[0].options.has(*DECISION_OPTIONS)


def metrics_for(models: Sequence[ModelEvaluation]) -> tuple[Metric, ...]:
    """Bands leave each model other rows to decide, so the errors among those cannot be compared."""
    if not have_classes(models):
        return (ACCURACY, *LOSSES, *ERROR_AREAS)
    if has_bands(models):
        return (*BAND_RATES, METRICS["precision"], *CLASS_AREAS, *LOSSES)
    if by_macro_averages(models):
        return (ACCURACY, *MACRO_RATES, *CLASS_AREAS, *LOSSES, *ERROR_AREAS)
    return (COST, *USUAL_METRICS) if models[0].options.has("fp_cost") else USUAL_METRICS


def all_metrics_for(models: Sequence[ModelEvaluation]) -> tuple[Metric, ...]:
    """Return the metrics that pages show, and the usual ones beside them wherever those can be compared."""
    usual = () if has_bands(models) else USUAL_METRICS
    return tuple(dict.fromkeys([*usual, *metrics_for(models)]))


def is_pinned(model: ModelEvaluation) -> bool:
    """Whether the threshold was put where a sample reaches a given recall or precision."""
    return model.has_classes and (model.options.has(*TARGETS) or model.is_matched)


def named(metric: Metric) -> str:
    """For the middle of a sentence."""
    if metric.key == "review_share":
        return "the share sent to review"
    is_plain_word = metric.label[1].islower() and metric.key != "brier"
    return metric.label[0].lower() + metric.label[1:] if is_plain_word else metric.label


def value_of(model: ModelEvaluation, metric: Metric) -> Estimate:
    """Of a model with runs, their mean."""
    found = over_runs(model, metric) if runs.find_runs(model) else None
    return pooled(model, metric) if found is None else Estimate(found.mean)


def over_runs(model: ModelEvaluation, metric: Metric) -> OverRuns | None:
    return None if pooled(model, metric).value is None else runs.measure_over_runs(model, metric)


def pooled(model: ModelEvaluation, metric: Metric) -> Estimate:
    """A model that cannot meet the rule has no decision to set against the others'."""
    problem = model.problem_with("decision") if metric.follows_decision and model.has_classes else None
    return metric.estimate(model) if problem is None else Estimate.undefined(problem.message)


def compare(
    baseline: ModelEvaluation, others: Sequence[ModelEvaluation], metrics: Sequence[Metric]
) -> list[Comparison]:
    """Each model against the baseline. On each metric, Holm's correction runs over the models."""
    comparisons = [Comparison.of(baseline, other) for other in others]
    for metric in metrics:
        tested = [(one, found) for one in comparisons if (found := _measure(one, metric)) is not None]
        adjusted = significance.holm([difference.p for _, (_, _, difference) in tested])
        for (one, (before, after, difference)), p in zip(tested, adjusted, strict=True):
            one.contrasts.append(Contrast(metric, before, after, difference, p, _verdict(metric, difference, p)))
    return comparisons


def _verdict(metric: Metric, difference: Difference, p_adjusted: float) -> str:
    verdict = leaderboard.verdict(metric, difference, p_adjusted)
    if metric.key in GROW_WITH_ERRORS:
        return {"better": "higher", "worse": "lower"}.get(verdict, verdict)
    return verdict


def _measure(one: Comparison, metric: Metric) -> tuple[Estimate, Estimate, Difference] | None:
    first, second, difference = one.baseline, one.model, _by_rows(one.first_runs or one, metric)
    if difference is None:
        return None
    if one.design is not None:
        ours, theirs = over_runs(first, metric), over_runs(second, metric)
        if ours is None or theirs is None:
            return None
        # Repeats that could not be matched narrowed the pooled interval, by this factor at most.
        narrowed = 1 if one.first_runs else max(map(runs.count_unmatched_repeats, (first, second))) ** 0.5
        difference = add_row_error(one.design.gap(ours, theirs), difference, one.design.share_rows, narrowed)
    if metric.follows_decision and (is_pinned(first) or is_pinned(second)):
        difference = replace(difference, p=max(difference.p, _ranking_p(one, metric, difference)))
    return value_of(first, metric), value_of(second, metric), difference


def _by_rows(one: Comparison, metric: Metric) -> Difference | None:
    first, second = one.baseline, one.model
    before, after = pooled(first, metric), pooled(second, metric)
    if before.value is None or after.value is None or metric.comparable_when(first) != metric.comparable_when(second):
        return None
    try:
        paired = metric.paired if one.pairing.paired else None
        return significance.compare_unpaired(before, after) if paired is None else paired(first, second)
    except Unavailable:
        return None


def _ranking_p(one: Comparison, metric: Metric, difference: Difference) -> float:
    """A pinned threshold moves with the sample, which the test at a fixed one ignores. So the ranking must agree."""
    found = _measure(one, RANKING)
    if found is None:
        return 1.0
    gain = (difference.estimate.value or 0) * (1 if metric.higher_is_better else -1)
    return found[2].p if gain * (found[2].estimate.value or 0) > 0 else 1.0


@dataclass(frozen=True, eq=False)
class Ranking:
    """The best model on the one metric that the rule calls for, and each other model against it."""

    metric: Metric
    best: ModelEvaluation
    rivals: list[Comparison]  # nearest first; each has one contrast


def rank(models: Sequence[ModelEvaluation]) -> Ranking | None:
    """None where no two models have a metric in common."""
    return next(filter(None, (rank_on(models, metric) for metric in deciding_metrics(models))), None)


def rank_on(models: Sequence[ModelEvaluation], metric: Metric) -> Ranking | None:
    """On the decision, a model that finds no row of the positive label comes last whatever its value."""
    values = {model: value for model in models if (value := value_of(model, metric).value) is not None}
    order = sorted(values, key=lambda model: values[model] * (-1 if metric.higher_is_better else 1))
    if metric.follows_decision and not has_bands(models) and not by_macro_averages(models):
        order.sort(key=finds_nothing)
        order = order if order and not finds_nothing(order[0]) else []
    rivals = [one for one in compare(order[0], order[1:], [metric]) if one.contrasts] if order else []
    return Ranking(metric, order[0], rivals) if rivals else None


def finds_nothing(model: ModelEvaluation) -> bool:
    return (
        model.has_classes and model.decisions.has_labels and model.decisions.counts.tp == 0 < model.decisions.counts.fn
    )


def deciding_metrics(models: Sequence[ModelEvaluation]) -> list[Metric]:
    """What "better" means under the rule in force, then what to fall back on."""
    options, fallbacks = models[0].options, [RANKING, METRICS["roc_auc"]]
    if not have_classes(models):
        return [ACCURACY]
    if has_bands(models):
        return [METRICS["review_share"], *fallbacks] if any(map(is_pinned, models)) else fallbacks
    if by_macro_averages(models):
        return [METRICS["macro_f1"] if models[0].is_rare else ACCURACY, *fallbacks]
    if options.has("fp_cost"):
        return [COST, *fallbacks]
    if options.has("min_recall") or any(model.is_matched for model in models):
        return [METRICS["precision"], *fallbacks]
    if options.has("min_precision"):
        return [METRICS["recall"], *fallbacks]
    misleads = options.best_f1 or any(model.is_rare or finds_nothing(model) for model in models)
    return [F1 if misleads else ACCURACY, *fallbacks]


def to_json(evaluation: Evaluation) -> Json:
    """Return the keys that are about several models."""
    compared = compare(evaluation.baseline, evaluation.rivals, all_metrics_for(evaluation.models))
    return _comparisons(compared) | {"ranking": _ranking(evaluation) if evaluation.rivals else None}


def _ranking(evaluation: Evaluation) -> Json:

    models, found = evaluation.models, rank(evaluation.models)

    return {
        "metric": found and found.metric.key,
        "best": found and found.best.name,
        "too_close_to_call": found and [one.model.name for one in found.rivals if one.contrasts[0].verdict != "worse"],
        "without_decision": [
            model.name for model in models if model.problem_with("decision") or not model.decisions.has_labels
        ],
    }


def _comparisons(compared: list[Comparison]) -> Json:
    return {
        "comparisons": [
            _names(one)
            | {"metric": c.metric.key, "paired": one.is_paired}
            | difference_to_json(c.difference, c.p_adjusted, c.verdict)
            for one in compared
            for c in one.contrasts
        ],
        "pairings": [_pairing(one) for one in compared],
    }


def _names(one: Comparison) -> Json:
    return {"baseline": one.baseline.name, "model": one.model.name}


def _pairing(one: Comparison) -> Json:
    fixed, broken = (
        changed_counts(one.baseline.decisions.decided_rows, one.model.decisions.decided_rows)
        if one.has_changes
        else (None, None)
    )
    return _names(one) | {"paired": one.is_paired, "how": one.how, "fixed": fixed, "broken": broken}
