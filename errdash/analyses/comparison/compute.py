"""Is one model really better than another?"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import inf

from errdash.analyses.comparison.contrasts import Comparison, Contrast, as_loss
from errdash.analyses.comparison.one_truth import require_one_truth
from errdash.analyses.errors import compute as leaderboard
from errdash.analyses.labels import estimates as true_figures
from errdash.analyses.worse import compute as worse
from errdash.evaluation import runs
from errdash.evaluation.evaluation import Evaluation
from errdash.evaluation.metric import Metric
from errdash.evaluation.metric_table import (
    BAND_RATES,
    CLASS_AREAS,
    COST,
    ERROR_AREAS,
    LOSSES,
    MACRO_AREAS,
    MACRO_RATES,
    METRICS,
    RATES,
    TOP_K,
)
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.metrics import significance
from errdash.metrics.estimate import Estimate
from errdash.metrics.significance import Difference, OverRuns, add_row_error
from errdash.options import DECISION_OPTIONS, TARGETS
from errdash.problems import Unavailable
from errdash.render.plain_data import Json, difference_to_json

ACCURACY, F1, AVERAGE_PRECISION = METRICS["accuracy"], METRICS["f1"], METRICS["average_precision"]
USUAL_METRICS = (ACCURACY, *RATES[:3], *CLASS_AREAS, *LOSSES, *ERROR_AREAS)
# A worse model has more errors to catch, and scores higher on these. Between models, higher is not better.
GROW_WITH_ERRORS = ("arc_auc_above_baseline", "pr_auc_wrong")


def has_bands(models: Sequence[ModelEvaluation]) -> bool:
    return any(model.policy.band for model in models)


def have_classes(models: Sequence[ModelEvaluation]) -> bool:
    return all(model.has_classes for model in models)


def are_about_all_classes(models: Sequence[ModelEvaluation]) -> bool:
    return any(model.is_about_all_classes for model in models)


def uses_macro_averages(models: Sequence[ModelEvaluation]) -> bool:
    """Return whether the positive label is just one of many classes, with no threshold of its own."""
    is_one_of_many = len(models[0].test_rows.classes) > 2 and not models[0].options.has(*DECISION_OPTIONS)
    return is_one_of_many or are_about_all_classes(models)


def list_shown_metrics(models: Sequence[ModelEvaluation]) -> tuple[Metric, ...]:
    """Return the metrics that pages compare. Bands leave each model other rows, whose errors cannot be compared."""
    if not have_classes(models):
        return (ACCURACY, *LOSSES, *ERROR_AREAS)
    if has_bands(models):
        return (*BAND_RATES, METRICS["precision"], *CLASS_AREAS, *LOSSES)
    if are_about_all_classes(models):
        return (ACCURACY, *MACRO_RATES, *TOP_K.values(), *MACRO_AREAS, *LOSSES, *ERROR_AREAS)
    if uses_macro_averages(models):
        return (ACCURACY, *MACRO_RATES, *CLASS_AREAS, *LOSSES, *ERROR_AREAS)
    return (COST, *USUAL_METRICS) if models[0].options.has("fp_cost") else USUAL_METRICS


def is_pinned(model: ModelEvaluation) -> bool:
    """Return whether the threshold was put where a sample reaches a given recall or precision."""
    return model.has_classes and (model.options.has(*TARGETS) or model.is_matched)


def name_in_sentence(metric: Metric) -> str:
    """Return a metric's label as it stands in the middle of a sentence."""
    if metric in BAND_RATES:
        return "the share in the band" if metric.key == "review_share" else "the positives flagged or in the band"
    is_plain_word = metric.label[1].islower() and metric.key != "brier"
    return metric.label[0].lower() + metric.label[1:] if is_plain_word else metric.label


def measure_model(model: ModelEvaluation, metric: Metric) -> Estimate:
    """Return the model's value, which is the mean of its runs if it has any."""
    by_run = measure_runs(model, metric) if runs.find_runs(model) else None
    return measure_all_rows(model, metric) if by_run is None else Estimate(by_run.mean)


def measure_runs(model: ModelEvaluation, metric: Metric) -> OverRuns | None:
    return None if measure_all_rows(model, metric).value is None else runs.measure_over_runs(model, metric)


def measure_all_rows(model: ModelEvaluation, metric: Metric) -> Estimate:
    """Return the value on all runs together. It is undefined if it needs a decision that the model cannot make."""
    problem = model.problem_with("decision") if metric.follows_decision and model.has_classes else None
    return metric.estimate(model) if problem is None else Estimate.undefined(problem.message)


def compare(
    baseline: ModelEvaluation, others: Sequence[ModelEvaluation], metrics: Sequence[Metric]
) -> list[Comparison]:
    """Return each model against the baseline. On each metric, Holm's correction runs over the models."""
    require_one_truth(baseline.single_rows, [other.single_rows for other in others])
    pairs = [Comparison.of(baseline, other) for other in others]
    for metric in metrics:
        tests = {pair: test for pair in pairs if (test := _test_difference(pair, metric))}
        adjusted = significance.holm([difference.p for difference, _ in tests.values()])
        for (pair, (difference, tested)), p in zip(tests.items(), adjusted, strict=True):
            verdict = _judge_difference(metric, difference, p) if pair.can_rank else None
            rows = metric.choose_rows(tested.model)
            is_paired = (tested.first_runs or tested).pairing.paired
            sampled_rows = None if tested is pair and rows is pair.model else rows.test_rows.row_count
            pair.contrasts.append(Contrast(metric, difference, p, verdict, is_paired, sampled_rows))
    return pairs


def _judge_difference(metric: Metric, difference: Difference, p_adjusted: float) -> str:
    verdict = leaderboard.verdict(metric, difference, p_adjusted)
    if metric.key in GROW_WITH_ERRORS:
        return {"better": "higher", "worse": "lower"}.get(verdict, verdict)
    return verdict


def _test_difference(pair: Comparison, metric: Metric) -> tuple[Difference, Comparison] | None:
    """Return the model's value minus the baseline's, and whose rows gave it. None where they cannot be compared."""
    difference, tested = _test_over_runs(pair, metric), pair
    if difference is None:
        return None
    if pair.samples is not None and (paired := _test_over_runs(pair.samples, metric)):
        # Pairing usually gains more than the further rows do. Files that overlap in part are compared only there.
        have_same_rows = pair.baseline.test_rows.row_count == pair.model.test_rows.row_count
        if not have_same_rows or pair.samples.pairing.shared_rows or _find_width(paired) <= _find_width(difference):
            difference, tested = paired, pair.samples
    if metric.follows_decision and (is_pinned(pair.baseline) or is_pinned(pair.model)):
        # A pinned threshold moves with the sample, which the test at a fixed one ignores. So the ranking must agree.
        difference = replace(difference, p=max(difference.p, _test_ranking(pair, metric, difference)))
    return difference, tested


def _find_width(difference: Difference) -> float:
    low, high = difference.estimate.low, difference.estimate.high
    return inf if low is None or high is None else high - low


def _test_over_runs(pair: Comparison, metric: Metric) -> Difference | None:
    models = pair.baseline, pair.model
    difference = _test_on_rows(pair.first_runs or pair, metric)
    if difference is None:
        return None
    if pair.design is not None:
        baseline_runs, model_runs = (measure_runs(model, metric) for model in models)
        if baseline_runs is None or model_runs is None:
            return None
        # Repeats that could not be matched narrowed the interval on all rows, by this factor at most.
        narrowing = 1 if pair.first_runs else max(map(runs.count_unmatched_repeats, models)) ** 0.5
        run_gap = pair.design.gap(baseline_runs, model_runs)
        difference = add_row_error(run_gap, difference, pair.design.share_rows, narrowing)
    return difference


def _test_on_rows(pair: Comparison, metric: Metric) -> Difference | None:
    first, second = pair.baseline, pair.model
    before, after = measure_all_rows(first, metric), measure_all_rows(second, metric)
    if before.value is None or after.value is None:
        return None
    if metric.comparable_when(metric.choose_rows(first)) != metric.comparable_when(metric.choose_rows(second)):
        return None
    try:
        paired = metric.paired if pair.pairing.paired else None
        return significance.compare_unpaired(before, after) if paired is None else paired(first, second)
    except Unavailable:
        return None


def _test_ranking(pair: Comparison, metric: Metric, difference: Difference) -> float:
    """Return the p-value of the gap in average precision, or 1 unless it favours the same model."""
    test = _test_difference(pair, AVERAGE_PRECISION)
    if test is None:
        return 1.0
    ranking_gap, _ = test
    gain = -as_loss(metric, difference.estimate.value or 0)
    return ranking_gap.p if gain * (ranking_gap.estimate.value or 0) > 0 else 1.0


@dataclass(frozen=True, eq=False)
class Ranking:
    """The best model on the one metric that the rule calls for, and each other model against it."""

    metric: Metric
    best: ModelEvaluation
    rivals: list[Comparison]  # nearest first; each has one contrast

    @property
    def close_rivals(self) -> list[Comparison]:
        """Those that are not clearly worse than the best."""
        return [rival for rival in self.rivals if rival.contrasts[0].verdict != "worse"]


def rank_models(models: Sequence[ModelEvaluation]) -> Ranking | None:
    """Return the ranking on the first metric that allows one. None where there is none, or the rows cannot rank."""
    return next(filter(None, (rank_by_metric(models, metric) for metric in list_deciding_metrics(models))), None)


def rank_by_metric(models: Sequence[ModelEvaluation], metric: Metric) -> Ranking | None:
    """Return the ranking. On a metric of the decision, a model that finds no positive row comes last."""
    values = {model: value for model in models if (value := measure_model(model, metric).value) is not None}
    order = sorted(values, key=lambda model: as_loss(metric, values[model]))
    if metric.follows_decision and not has_bands(models) and not uses_macro_averages(models):
        order = [] if all(map(finds_nothing, order)) else sorted(order, key=finds_nothing)
    if not order:
        return None
    rivals = [pair for pair in compare(order[0], order[1:], [metric]) if pair.contrasts and pair.can_rank]
    return Ranking(metric, order[0], rivals) if rivals else None


def finds_nothing(model: ModelEvaluation) -> bool:
    if not (model.has_classes and model.decisions.has_labels):
        return False
    counts = model.decisions.counts
    return counts.tp == 0 < counts.fn


def lacks_decision(model: ModelEvaluation) -> bool:
    return model.problem_with("decision") is not None or not model.decisions.has_labels


def list_deciding_metrics(models: Sequence[ModelEvaluation]) -> list[Metric]:
    """Return the metric that says "better" under the rule in force, then those to fall back on."""
    options, fallbacks = models[0].options, [AVERAGE_PRECISION, METRICS["roc_auc"]]
    if not have_classes(models):
        return [ACCURACY]
    if has_bands(models):
        return [METRICS["review_share"], *fallbacks] if any(map(is_pinned, models)) else fallbacks
    if are_about_all_classes(models):
        return [METRICS["macro_f1"] if models[0].has_dominant_class else ACCURACY, *MACRO_AREAS[::-1]]
    if uses_macro_averages(models):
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
    usual = () if has_bands(evaluation.models) else USUAL_METRICS
    metrics = list(dict.fromkeys([*usual, *list_shown_metrics(evaluation.models)]))
    pairs = compare(evaluation.baseline, evaluation.rivals, metrics)
    return {
        "comparisons": [_contrast_to_json(pair, contrast) for pair in pairs for contrast in pair.contrasts],
        "pairings": [
            _pairing_to_json(pair)
            | {"worse_in": worse.to_json(evaluation.baseline, rival)}
            | true_figures.difference_to_json(evaluation.baseline, rival)
            for pair, rival in zip(pairs, evaluation.rivals, strict=True)
        ],
        "ranking": _ranking_to_json(evaluation.models) if evaluation.rivals else None,
    }


def _contrast_to_json(pair: Comparison, contrast: Contrast) -> Json:
    test = difference_to_json(contrast.difference, contrast.p_adjusted, contrast.verdict)
    names = {"baseline": pair.baseline.name, "model": pair.model.name}
    return {**names, "metric": contrast.metric.key, "paired": contrast.is_paired, **test}


def _pairing_to_json(pair: Comparison) -> Json:
    fixed, broken = pair.count_changes() if pair.has_changes else (None, None)
    names: Json = {"baseline": pair.baseline.name, "model": pair.model.name}
    return names | {"paired": pair.is_paired, "how": pair.how, "fixed": fixed, "broken": broken}


def _ranking_to_json(models: Sequence[ModelEvaluation]) -> Json:
    ranking = rank_models(models)
    return {
        "metric": ranking and ranking.metric.key,
        "best": ranking and ranking.best.name,
        "too_close_to_call": ranking and [rival.model.name for rival in ranking.close_rivals],
        "without_decision": [model.name for model in models if lacks_decision(model)],
    }
