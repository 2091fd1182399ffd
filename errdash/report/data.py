"""The results as plain data. Its keys are public: see docs/interface.md."""

import json
import math
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

from errdash.data.dataset import Dataset
from errdash.evaluation import bills, calibration, comparison, labels, notes, recalibration, runs
from errdash.evaluation.catalog import (
    BAND_RATES,
    CALIBRATION,
    CALIBRATION_LINE,
    CLASS_AREAS,
    ERROR_AREAS,
    FURTHER,
    METRICS,
    RATES,
    SUMMARIES,
    Metric,
    changed_counts,
    compute_together,
)
from errdash.evaluation.comparison import Comparison
from errdash.evaluation.evaluation import Evaluation
from errdash.evaluation.leaderboard import leaderboard
from errdash.evaluation.model_evaluation import (
    ModelEvaluation,
    assess_learned,
    for_comparing_variants,
    without_training_rows,
)
from errdash.metrics.estimate import Estimate
from errdash.metrics.significance import Difference
from errdash.metrics.thresholds import RuleCost
from errdash.options import DECISION_OPTIONS, REJECT_OPTIONS
from errdash.policy.rejection import Triage
from errdash.problems import InputError, Unavailable
from errdash.report import confirmation, failures, gates, roles
from errdash.topics.blocks import said
from errdash.topics.learning import training_sentence

SCHEMA = 2
Json = dict[str, Any]


def as_dict(evaluation: Evaluation) -> Json:
    read_as = roles.of_models(evaluation.reported, evaluation.options.run_pattern)
    compared = comparison.compare(evaluation.baseline, evaluation.rivals, comparison.all_metrics_for(evaluation.models))
    return {
        "schema": SCHEMA,
        "models": [_model(model) | {"roles": read_as[model.position]} for model in evaluation.models],
        **_comparisons(compared),
        "ranking": _ranking(evaluation) if evaluation.rivals else None,
        "gates": gates.as_list(evaluation),
    }


def as_json(everything: Json) -> str:
    return json.dumps(everything, indent=2, allow_nan=False)


def _estimates(model: ModelEvaluation, metrics: Sequence[Metric]) -> Json:
    return {metric.key: metric.estimate(model).to_dict() if metric.applies(model) else None for metric in metrics}


def _or_null(build: Callable[[ModelEvaluation], Any], model: ModelEvaluation) -> Any:
    try:
        return build(model)
    except InputError:
        return None


def _finite(value: float | None) -> float | None:
    return value if value is not None and math.isfinite(value) else None


def _test(difference: Difference, p_adjusted: float | None, verdict: str | None) -> Json:
    return {
        "difference": difference.estimate.to_dict(),
        "p": difference.p,
        "p_adjusted": p_adjusted,
        "verdict": verdict,
    }


def _model(model: ModelEvaluation) -> Json:
    options = model.options
    compute_together(model, (METRICS["roc_auc"], *ERROR_AREAS, *CALIBRATION, *SUMMARIES, *CALIBRATION_LINE))
    return {
        "name": model.name,
        "rows": model.test_rows.row_count,
        "classes": list(model.test_rows.classes) if model.has_classes else None,
        "notes": notes.all_notes(model) + _learning_notes(model),
        "positive": _positive(model) if model.has_classes else None,
        "calibration": _estimates(model, (*CALIBRATION, *CALIBRATION_LINE))
        | {"ece_if_calibrated": calibration.ece_if_calibrated(model.test_rows, None, options.bins).to_dict()},
        "recalibration": _or_null(_recalibration, model) if options.recalibrate else None,
        **_judgement(model),
        "decision": _decision(model) if model.has_classes and options.has(*DECISION_OPTIONS) else None,
        "band": _band(model),
        "actions": _or_null(_actions, model),
        "confirmation": confirmation.as_dict(model),
        "runs": _runs(model),
        "run_names": list(found.names) if (found := runs.layout(model)) else None,
        "subgroups": failures.chosen_subgroups(model),
        "labels": model.all_labels and _labels(model.all_labels),
        "label_averages": model.all_labels and _label_averages(model.all_labels),
    }


def _runs(model: ModelEvaluation) -> Json | None:

    if runs.layout(model) is None:
        return None
    found = {key: comparison.over_runs(model, metric) for key, metric in METRICS.items() if _is_asked(model, metric)}
    return {key: {"mean": one.mean, "sd": one.sd, "values": list(one.values)} for key, one in found.items() if one}


def _is_asked(model: ModelEvaluation, metric: Metric) -> bool:
    return metric.applies(model) and (model.policy.band is not None or metric not in BAND_RATES)


def _labels(dataset: Dataset) -> Json:
    return {
        name: {"positives": positives} | {key: estimate.to_dict() for key, estimate in found.items()}
        for name, (positives, found) in labels.results(dataset).items()
    }


def _label_averages(dataset: Dataset) -> Json:
    return {kind: {key: labels.average(dataset, kind, key).to_dict() for key in labels.KEYS} for kind in labels.KINDS}


def _judgement(model: ModelEvaluation) -> Json:
    """Everything that depends on which rows are right and which are wrong."""
    return {
        **_estimates(model, SUMMARIES),
        "per_class": _or_null(_per_class, model) if model.has_classes else None,
        "variants": {
            variant.key: {metric.key: metric.estimate_by(rows, variant).to_dict() for metric in ERROR_AREAS}
            for rows in dict.fromkeys(
                (for_comparing_variants(model), model)
            )  # an engine's counts take the place of its sample
            for variant in rows.variants
        },
        "variant_comparisons": _or_null(_variant_comparisons, for_comparing_variants(model)) or [],
        "importance": {
            variant.key: assess_learned(model, variant.key).importance for variant in model.learned_variants
        },
        "rejection": _or_null(_rejection, model) if model.options.has(*REJECT_OPTIONS) else None,
        "guarantee": _or_null(_guarantee, model) if model.options.has("max_error") else None,
        "weak_spots": _or_null(failures.weak_spots, model),
    }


def _decision(model: ModelEvaluation) -> Json:
    rule, problem = model.policy.decision, model.problem_with("decision")
    reason = problem.message if problem else rule and rule.shortfall
    return {
        "threshold": rule and _finite(rule.high),
        "rule": rule and rule.text,
        "certified": not reason if model.options.guaranteed else None,
        "reason": reason or None,
        "rows": rule and model.decisions.zones.rows - model.decisions.zones.reviewed.rows,
    }


def _actions(model: ModelEvaluation) -> Json | None:
    """What the whole policy does with the rows, as its saved rule would."""
    has_rule = model.policy.decision or model.policy.rejection
    return dict(model.decisions.action_totals()) if has_rule else None


def _band(model: ModelEvaluation) -> Json | None:
    rule = model.policy.decision
    if rule is None or rule.low is None:
        return None
    zones = {
        name: zone._asdict()
        for name, zone in zip(("passed", "reviewed", "flagged"), model.decisions.zones, strict=True)
    }
    rates = _estimates(model, [METRICS[key] for key in ("review_share", "caught", "precision")])
    return {"low": _finite(rule.low), "high": _finite(rule.high)} | zones | rates


def _variant_comparisons(model: ModelEvaluation) -> list[Json]:
    return [
        {"baseline": model.variants[0].key, "variant": row.variant.key, "metric": metric.key}
        | _test(row.difference, row.p_adjusted, row.verdict)
        for metric in (ERROR_AREAS if model.variants else ())
        for row in leaderboard(model, metric)
        if row.difference is not None
    ]


def _bill(bill: RuleCost | None, verb: str) -> Json:
    return dict(zip(("cost", f"cost_{verb}_nothing", f"cost_{verb}_all"), bill or [None] * 3, strict=True))


def _positive(model: ModelEvaluation) -> Json:
    try:
        counts = dict(zip(("tp", "fp", "fn", "tn"), model.decisions.counts.cells, strict=True)) | {
            "threshold": model.policy.decision and _finite(model.policy.decision.high)
        }
    except Unavailable:
        counts = dict.fromkeys(("tp", "fp", "fn", "tn", "threshold"))
    counts |= _bill(bills.of_decision(model), "flagging")
    return {"label": model.label, **counts, **_estimates(model, (*RATES, *CLASS_AREAS, *FURTHER))}


def _per_class(model: ModelEvaluation) -> Json:
    matrix, names, rates = model.decisions.matrix, model.decisions.classes, ("precision", "recall", "f1")
    cells = zip(matrix.truth.tolist(), matrix.predicted.tolist(), matrix.cells.tolist(), strict=True)
    # Among thousands of classes, most have the counts of some other.
    rated = cache(lambda one, _spread: [getattr(one, key).to_dict() for key in rates])
    classes = {}
    for name, one in zip(names, matrix.each_class, strict=True):
        precision, recall, f1 = rated(one, one.spread)
        classes[name] = {"rows": one.tp + one.fn, "precision": {**precision}, "recall": {**recall}, "f1": {**f1}}
    return {
        "classes": classes,
        **{
            kind: {key: Estimate(matrix.average(getattr(matrix, key), kind == "weighted")).to_dict() for key in rates}
            for kind in ("macro", "weighted")
        },
        "confusion": [{"truth": names[truth], "pred": names[given], "rows": rows} for truth, given, rows in cells],
    }


def _learning_notes(model: ModelEvaluation) -> list[str]:
    return [f"{one.key}: {assess_learned(model, one.key).method}" for one in model.learned_variants] + said(
        model, training_sentence
    )


def _triage(triage: Triage) -> Json:
    return {
        "accepted": triage.accepted,
        "reviewed": triage.reviewed,
        "errors_caught": triage.caught,
        "errors_missed": triage.missed,
        "accuracy": triage.accuracy.to_dict(),
    }


def _rejection(model: ModelEvaluation) -> Json:
    rule = model.decisions.reject_rule
    by_class = (
        {label: _triage(one) for label, one in model.decisions.triage_by_class().items()} if model.has_classes else None
    )
    head: Json = {"variant": model.variant.key, "threshold": _finite(rule.limit), "rule": rule.text}
    head["not_trained_on"] = _triage(without_training_rows(model).decisions.triage) if model.has_training_rows else None
    return head | _triage(model.decisions.triage) | _bill(bills.of_review(model), "reviewing") | {"classes": by_class}


def _guarantee(model: ModelEvaluation) -> Json:
    rule = model.decisions.reject_rule
    assert rule.guarantee is not None
    result, triage = rule.guarantee.certificate, without_training_rows(model).decisions.triage
    return {
        "certified": result.threshold is not None,
        "variant": model.variant.key,
        "threshold": _finite(result.threshold),
        "coverage": without_training_rows(model).decisions.automated_share,
        "error_rate": triage.error_rate.value,
        "rule": rule.text,
        "max_error": rule.guarantee.max_error,
        "certainty": rule.guarantee.certainty,
        "lowest_certifiable": result.lowest_target,
        "more_rows_needed": result.more_rows,
    }


def _recalibration(model: ModelEvaluation) -> Json:
    def describe_gains(model: ModelEvaluation, code: int | None) -> Json:
        return recalibration.parameters(model, code) | {
            one.method: {"ece": Estimate(one.bins.ece).to_dict(), "brier": one.brier.to_dict()}
            | ({} if one.change is None else {"brier_change": one.change.estimate.to_dict(), "p": one.change.p})
            for one in recalibration.gains(model, code)
        }

    found = recalibration.available(model, describe_gains)
    top = found.get(None) or dict.fromkeys(("temperature", "before", "temperature_scaling", "isotonic"))
    return top | {"positive": found.get(model.positive)}


def _ranking(evaluation: Evaluation) -> Json:

    models, found = evaluation.models, comparison.rank(evaluation.models)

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
            | _test(c.difference, c.p_adjusted, c.verdict)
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
