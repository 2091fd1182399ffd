"""How well the classes are told apart, under the decision in force."""

from functools import cache

from errdash.analyses.confirmation import compute as confirmation
from errdash.evaluation import rule_costs
from errdash.evaluation.metric_table import CLASS_AREAS, FURTHER, METRICS, RATES, SUMMARIES
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.metrics.estimate import Estimate
from errdash.options import DECISION_OPTIONS
from errdash.problems import Unavailable
from errdash.render.plain_data import Json, build_or_null, estimates_to_json, finite_or_null, rule_cost_to_json


def to_json(model: ModelEvaluation) -> Json:
    asks_decision = model.has_classes and model.options.has(*DECISION_OPTIONS)
    return {
        **estimates_to_json(model, SUMMARIES),
        "positive": _positive(model) if model.has_classes else None,
        "per_class": build_or_null(_per_class, model) if model.has_classes else None,
        "decision": _decision(model) if asks_decision else None,
        "band": _band(model),
        "actions": _actions(model),
        "confirmation": confirmation.to_json(model),
    }


def _positive(model: ModelEvaluation) -> Json:
    try:
        counts = dict(zip(("tp", "fp", "fn", "tn"), model.decisions.counts.cells, strict=True)) | {
            "threshold": model.policy.decision and finite_or_null(model.policy.decision.high)
        }
    except Unavailable:
        counts = dict.fromkeys(("tp", "fp", "fn", "tn", "threshold"))
    counts |= rule_cost_to_json(rule_costs.price_decision(model), "flagging")
    return {"label": model.label, **counts, **estimates_to_json(model, (*RATES, *CLASS_AREAS, *FURTHER))}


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


def _decision(model: ModelEvaluation) -> Json:
    rule, problem = model.policy.decision, model.problem_with("decision")
    reason = problem.message if problem else rule and rule.shortfall
    return {
        "threshold": rule and finite_or_null(rule.high),
        "rule": rule and rule.text,
        "certified": not reason if model.options.guaranteed else None,
        "reason": reason or None,
        "rows": rule and model.decisions.zones.rows - model.decisions.zones.reviewed.rows,
    }


def _band(model: ModelEvaluation) -> Json | None:
    rule = model.policy.decision
    if rule is None or rule.low is None:
        return None
    zones = {
        name: zone._asdict()
        for name, zone in zip(("passed", "reviewed", "flagged"), model.decisions.zones, strict=True)
    }
    rates = estimates_to_json(model, [METRICS[key] for key in ("review_share", "caught", "precision")])
    return {"low": finite_or_null(rule.low), "high": finite_or_null(rule.high)} | zones | rates


def _actions(model: ModelEvaluation) -> Json | None:
    """What the whole policy does with the rows, as its saved rule would."""
    has_rule = model.policy.decision or model.policy.rejection
    return dict(model.decisions.action_totals()) if has_rule else None
