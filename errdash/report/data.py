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
    compared = comparison.compare(evaluation.baseline, evaluation.rivals, comparison.all_metrics_for(evaluation.views))
    return {
        "schema": SCHEMA,
        "models": [_model(view) | {"roles": read_as[view.position]} for view in evaluation.views],
        **_comparisons(compared),
        "ranking": _ranking(evaluation) if evaluation.rivals else None,
        "gates": gates.as_list(evaluation),
    }


def as_json(everything: Json) -> str:
    return json.dumps(everything, indent=2, allow_nan=False)


def _estimates(view: ModelEvaluation, metrics: Sequence[Metric]) -> Json:
    return {metric.key: metric.estimate(view).to_dict() if metric.applies(view) else None for metric in metrics}


def _or_null(build: Callable[[ModelEvaluation], Any], view: ModelEvaluation) -> Any:
    try:
        return build(view)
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


def _model(view: ModelEvaluation) -> Json:
    options = view.options
    compute_together(view, (METRICS["roc_auc"], *ERROR_AREAS, *CALIBRATION, *SUMMARIES, *CALIBRATION_LINE))
    return {
        "name": view.name,
        "rows": view.test_rows.row_count,
        "classes": list(view.test_rows.classes) if view.has_classes else None,
        "notes": notes.all_notes(view) + _learning_notes(view),
        "positive": _positive(view) if view.has_classes else None,
        "calibration": _estimates(view, (*CALIBRATION, *CALIBRATION_LINE))
        | {"ece_if_calibrated": calibration.ece_if_calibrated(view.test_rows, None, options.bins).to_dict()},
        "recalibration": _or_null(_recalibration, view) if options.recalibrate else None,
        **_judgement(view),
        "decision": _decision(view) if view.has_classes and options.has(*DECISION_OPTIONS) else None,
        "band": _band(view),
        "actions": _or_null(_actions, view),
        "confirmation": confirmation.as_dict(view),
        "runs": _runs(view),
        "run_names": list(found.names) if (found := runs.layout(view)) else None,
        "subgroups": failures.chosen_subgroups(view),
        "labels": view.all_labels and _labels(view.all_labels),
        "label_averages": view.all_labels and _label_averages(view.all_labels),
    }


def _runs(view: ModelEvaluation) -> Json | None:

    if runs.layout(view) is None:
        return None
    found = {key: comparison.over_runs(view, metric) for key, metric in METRICS.items() if _is_asked(view, metric)}
    return {key: {"mean": one.mean, "sd": one.sd, "values": list(one.values)} for key, one in found.items() if one}


def _is_asked(view: ModelEvaluation, metric: Metric) -> bool:
    return metric.applies(view) and (view.policy.band is not None or metric not in BAND_RATES)


def _labels(model: Dataset) -> Json:
    return {
        name: {"positives": positives} | {key: estimate.to_dict() for key, estimate in found.items()}
        for name, (positives, found) in labels.results(model).items()
    }


def _label_averages(model: Dataset) -> Json:
    return {kind: {key: labels.average(model, kind, key).to_dict() for key in labels.KEYS} for kind in labels.KINDS}


def _judgement(view: ModelEvaluation) -> Json:
    """Everything that depends on which rows are right and which are wrong."""
    return {
        **_estimates(view, SUMMARIES),
        "per_class": _or_null(_per_class, view) if view.has_classes else None,
        "variants": {
            variant.key: {metric.key: metric.estimate_by(rows, variant).to_dict() for metric in ERROR_AREAS}
            for rows in dict.fromkeys(
                (for_comparing_variants(view), view)
            )  # an engine's counts take the place of its sample
            for variant in rows.variants
        },
        "variant_comparisons": _or_null(_variant_comparisons, for_comparing_variants(view)) or [],
        "importance": {variant.key: assess_learned(view, variant.key).importance for variant in view.learned_variants},
        "rejection": _or_null(_rejection, view) if view.options.has(*REJECT_OPTIONS) else None,
        "guarantee": _or_null(_guarantee, view) if view.options.has("max_error") else None,
        "weak_spots": _or_null(failures.weak_spots, view),
    }


def _decision(view: ModelEvaluation) -> Json:
    rule, problem = view.policy.decision, view.problem_with("decision")
    reason = problem.message if problem else rule and rule.shortfall
    return {
        "threshold": rule and _finite(rule.high),
        "rule": rule and rule.text,
        "certified": not reason if view.options.guaranteed else None,
        "reason": reason or None,
        "rows": rule and view.decisions.zones.rows - view.decisions.zones.reviewed.rows,
    }


def _actions(view: ModelEvaluation) -> Json | None:
    """What the whole policy does with the rows, as its saved rule would."""
    has_rule = view.policy.decision or view.policy.rejection
    return dict(view.decisions.action_totals()) if has_rule else None


def _band(view: ModelEvaluation) -> Json | None:
    rule = view.policy.decision
    if rule is None or rule.low is None:
        return None
    zones = {
        name: zone._asdict() for name, zone in zip(("passed", "reviewed", "flagged"), view.decisions.zones, strict=True)
    }
    rates = _estimates(view, [METRICS[key] for key in ("review_share", "caught", "precision")])
    return {"low": _finite(rule.low), "high": _finite(rule.high)} | zones | rates


def _variant_comparisons(view: ModelEvaluation) -> list[Json]:
    return [
        {"baseline": view.variants[0].key, "variant": row.variant.key, "metric": metric.key}
        | _test(row.difference, row.p_adjusted, row.verdict)
        for metric in (ERROR_AREAS if view.variants else ())
        for row in leaderboard(view, metric)
        if row.difference is not None
    ]


def _bill(bill: RuleCost | None, verb: str) -> Json:
    return dict(zip(("cost", f"cost_{verb}_nothing", f"cost_{verb}_all"), bill or [None] * 3, strict=True))


def _positive(view: ModelEvaluation) -> Json:
    try:
        counts = dict(zip(("tp", "fp", "fn", "tn"), view.decisions.counts.cells, strict=True)) | {
            "threshold": view.policy.decision and _finite(view.policy.decision.high)
        }
    except Unavailable:
        counts = dict.fromkeys(("tp", "fp", "fn", "tn", "threshold"))
    counts |= _bill(bills.of_decision(view), "flagging")
    return {"label": view.label, **counts, **_estimates(view, (*RATES, *CLASS_AREAS, *FURTHER))}


def _per_class(view: ModelEvaluation) -> Json:
    matrix, names, rates = view.decisions.matrix, view.decisions.classes, ("precision", "recall", "f1")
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


def _learning_notes(view: ModelEvaluation) -> list[str]:
    return [f"{one.key}: {assess_learned(view, one.key).method}" for one in view.learned_variants] + said(
        view, training_sentence
    )


def _triage(triage: Triage) -> Json:
    return {
        "accepted": triage.accepted,
        "reviewed": triage.reviewed,
        "errors_caught": triage.caught,
        "errors_missed": triage.missed,
        "accuracy": triage.accuracy.to_dict(),
    }


def _rejection(view: ModelEvaluation) -> Json:
    rule = view.decisions.reject_rule
    by_class = (
        {label: _triage(one) for label, one in view.decisions.triage_by_class().items()} if view.has_classes else None
    )
    head: Json = {"variant": view.variant.key, "threshold": _finite(rule.limit), "rule": rule.text}
    head["not_trained_on"] = _triage(without_training_rows(view).decisions.triage) if view.has_training_rows else None
    return head | _triage(view.decisions.triage) | _bill(bills.of_review(view), "reviewing") | {"classes": by_class}


def _guarantee(view: ModelEvaluation) -> Json:
    rule = view.decisions.reject_rule
    assert rule.guarantee is not None
    result, triage = rule.guarantee.certificate, without_training_rows(view).decisions.triage
    return {
        "certified": result.threshold is not None,
        "variant": view.variant.key,
        "threshold": _finite(result.threshold),
        "coverage": without_training_rows(view).decisions.automated_share,
        "error_rate": triage.error_rate.value,
        "rule": rule.text,
        "max_error": rule.guarantee.max_error,
        "certainty": rule.guarantee.certainty,
        "lowest_certifiable": result.lowest_target,
        "more_rows_needed": result.more_rows,
    }


def _recalibration(view: ModelEvaluation) -> Json:
    def describe_gains(view: ModelEvaluation, code: int | None) -> Json:
        return recalibration.parameters(view, code) | {
            one.method: {"ece": Estimate(one.bins.ece).to_dict(), "brier": one.brier.to_dict()}
            | ({} if one.change is None else {"brier_change": one.change.estimate.to_dict(), "p": one.change.p})
            for one in recalibration.gains(view, code)
        }

    found = recalibration.available(view, describe_gains)
    top = found.get(None) or dict.fromkeys(("temperature", "before", "temperature_scaling", "isotonic"))
    return top | {"positive": found.get(view.positive)}


def _ranking(evaluation: Evaluation) -> Json:

    views, found = evaluation.views, comparison.rank(evaluation.views)

    return {
        "metric": found and found.metric.key,
        "best": found and found.best.name,
        "too_close_to_call": found and [one.model.name for one in found.rivals if one.contrasts[0].verdict != "worse"],
        "without_decision": [
            view.name for view in views if view.problem_with("decision") or not view.decisions.has_labels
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
