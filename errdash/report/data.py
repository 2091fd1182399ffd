"""The results as plain data. Its keys are public: see docs/interface.md."""

import json
import math
from typing import Any

from errdash.evaluation import (
    calibration,
    classes,
    comparison,
    errors,
    notes,
    recalibration,
    rejection,
    results,
    slices,
)
from errdash.evaluation.catalog import CALIBRATION, CLASS_AREAS, ERROR_AREAS, METRICS, RATES, SUMMARIES, Metric
from errdash.evaluation.conditions import describe
from errdash.evaluation.model import row_count
from errdash.evaluation.rejection import Triage
from errdash.evaluation.settings import REJECT_RULES, View
from errdash.evaluation.study import Evaluation
from errdash.metrics.estimate import Estimate
from errdash.metrics.significance import Difference
from errdash.problems import Unavailable

SCHEMA = 1
Json = dict[str, Any]


def as_dict(evaluation: Evaluation, recalibrate: bool = False) -> Json:
    first, *others = evaluation.views
    compared = comparison.compare(first, others)
    return {
        "schema": SCHEMA,
        "models": [_model(evaluation, view, recalibrate) for view in evaluation.views],
        "comparisons": [
            _names(one)
            | {"metric": c.metric.key, "paired": one.pairing.paired}
            | _test(c.difference, c.p_adjusted, c.verdict)
            for one in compared
            for c in one.contrasts
        ],
        "pairings": [_pairing(one) for one in compared],
    }


def as_json(everything: Json) -> str:
    return json.dumps(everything, indent=2, allow_nan=False)


def _estimates(view: View, metrics: tuple[Metric, ...]) -> Json:
    return {metric.key: results.estimate(view, metric).to_dict() for metric in metrics}


def _finite(value: float | None) -> float | None:
    return value if value is not None and math.isfinite(value) else None


def _test(difference: Difference, p_adjusted: float | None, verdict: str | None) -> Json:
    return {
        "difference": difference.estimate.to_dict(),
        "p": difference.p,
        "p_adjusted": p_adjusted,
        "verdict": verdict,
    }


def _model(evaluation: Evaluation, view: View, recalibrate: bool) -> Json:
    results.compute_together(view, (METRICS["roc_auc"], *ERROR_AREAS, *CALIBRATION, *METRICS.values()))
    model, settings, remarks = view.model, view.settings, notes.all_notes(view)
    has_labels = model.predictions.predicted is not None
    spots = slices.weak_spots(model) if has_labels and model.predictions.counts is None else []
    learned = evaluation.learned_for(view)
    return {
        "name": model.name,
        "rows": row_count(model),
        "classes": list(model.predictions.classes),
        "notes": remarks + [f"{one.name}: {one.method}" for one in learned],
        **_estimates(view, SUMMARIES),
        "positive": _positive(view),
        "per_class": _per_class(view) if has_labels else None,
        "calibration": _estimates(view, CALIBRATION)
        | {"ece_if_calibrated": calibration.ece_if_calibrated(model, None, settings.bins).to_dict()},
        "recalibration": _recalibration(view) if recalibrate else None,
        "variants": {
            variant.key: {metric.key: errors.area(model, variant, metric).to_dict() for metric in ERROR_AREAS}
            for variant in model.variants
        },
        "variant_comparisons": [
            {"baseline": model.variants[0].key, "variant": one.variant.key, "metric": metric.key}
            | _test(one.difference, one.p_adjusted, one.verdict)
            for metric in (ERROR_AREAS if model.variants else ())
            for one in errors.leaderboard(model, metric)
            if one.difference is not None
        ],
        "importance": {one.name: one.importance for one in learned},
        "rejection": _rejection(view) if settings.has(*REJECT_RULES) else None,
        "guarantee": None if settings.max_error is None else _guarantee(view),
        "slices": [
            {
                "where": describe(spot.where),
                "columns": spot.columns,
                "rows": spot.rows,
                "error_rate": spot.error_rate.to_dict(),
                "held_out_error_rate": spot.confirmed_rate.to_dict(),
                "p_adjusted": spot.p_adjusted,
            }
            for spot in spots
        ],
    }


def _positive(view: View) -> Json:
    try:
        point = classes.decision(view)
        counts = vars(point.counts) | {"threshold": _finite(point.threshold)}
    except Unavailable:
        counts = dict.fromkeys(("tp", "fp", "fn", "tn", "threshold"))
    return {"label": view.label, **counts, **_estimates(view, (*RATES, *CLASS_AREAS))}


def _per_class(view: View) -> Json:
    matrix, names, rates = classes.matrix(view.model), view.model.predictions.classes, [m.key for m in RATES[:3]]
    each = {name: matrix.one_against_rest(code) for code, name in enumerate(names)}
    cells = zip(matrix.truth.tolist(), matrix.predicted.tolist(), matrix.cells.tolist(), strict=True)
    return {
        "classes": {
            name: {"rows": one.tp + one.fn} | {key: getattr(one, key).to_dict() for key in rates}
            for name, one in each.items()
        },
        **{
            kind: {key: Estimate(matrix.average(getattr(matrix, key), kind == "weighted")).to_dict() for key in rates}
            for kind in ("macro", "weighted")
        },
        "confusion": [{"truth": names[truth], "pred": names[given], "rows": rows} for truth, given, rows in cells],
    }


def _triage(triage: Triage) -> Json:
    return {
        "accepted": triage.accepted,
        "reviewed": triage.reviewed,
        "errors_caught": triage.caught,
        "errors_missed": triage.missed,
        "accuracy": triage.accuracy.to_dict(),
    }


def _rejection(view: View) -> Json:
    triage = rejection.triage(view)
    by_class = {label: _triage(one) for label, one in rejection.by_class(view, triage).items()}
    rule = {"variant": view.variant.key, "threshold": _finite(triage.limit), "rule": triage.rule}
    return rule | _triage(triage) | {"classes": by_class}


def _guarantee(view: View) -> Json:
    promise, triage = rejection.promise(view), rejection.triage(view)
    result = promise.result
    return {
        "certified": result.threshold is not None,
        "variant": view.variant.key,
        "threshold": _finite(result.threshold),
        "coverage": result.accepted / triage.rows,
        "error_rate": result.errors / result.accepted if result.accepted else None,
        "rule": triage.rule,
        "max_error": float(promise.max_error),
        "certainty": float(promise.certainty),
        "lowest_certifiable": result.lowest_target,
        "more_rows_needed": result.more_rows,
    }


def _recalibration(view: View) -> Json:
    outcomes = recalibration.outcomes(view.model, view.settings.bins)
    return {"temperature": recalibration.temperature(view.model)} | {
        key: {"ece": Estimate(one.bins.ece).to_dict(), "brier": one.brier.to_dict()}
        | ({} if one.change is None else {"brier_change": one.change.estimate.to_dict(), "p": one.change.p})
        for key, one in zip(("before", "temperature_scaling", "isotonic"), outcomes, strict=True)
    }


def _names(one: comparison.Comparison) -> Json:
    return {"baseline": one.baseline.model.name, "model": one.model.model.name}


def _pairing(one: comparison.Comparison) -> Json:
    fixed, broken = comparison.changed_counts(one.baseline.model, one.model.model) if one.has_changes else (None, None)
    return _names(one) | {"paired": one.pairing.paired, "how": one.pairing.how, "fixed": fixed, "broken": broken}
