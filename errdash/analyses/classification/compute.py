"""How well the classes are told apart, under the decision in force."""

from contextlib import suppress
from functools import cache

from errdash.analyses.decision.compute import confirmation_to_json
from errdash.evaluation import all_classes, rule_costs
from errdash.evaluation.metric_table import CLASS_AREAS, FURTHER, METRICS, RATES, SUMMARIES, TOP_K
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.metrics.estimate import Estimate
from errdash.options import DECISION_OPTIONS
from errdash.problems import Unavailable
from errdash.render.plain_data import Json, build_or_null, estimates_to_json, finite_or_null, rule_cost_to_json


def to_json(model: ModelEvaluation) -> Json:
    asks_decision = model.has_classes and model.options.has(*DECISION_OPTIONS)
    return {
        **estimates_to_json(model, SUMMARIES),
        "top_k": {
            str(k): TOP_K[k].estimate(model).to_dict() for k in all_classes.list_top_ks(model.single_rows.test_rows)
        }
        or None,
        "positive": _positive_to_json(model) if model.has_classes else None,
        "per_class": build_or_null(_per_class_to_json, model) if model.has_classes else None,
        "decision": _decision_to_json(model) if asks_decision else None,
        "band": _band_to_json(model),
        "actions": _actions_to_json(model),
        "confirmation": confirmation_to_json(model),
    }


def _positive_to_json(model: ModelEvaluation) -> Json:
    rule, names = model.policy.decision, ("tp", "fp", "fn", "tn")
    counts: Json = dict.fromkeys(names)
    with suppress(Unavailable):
        counts = dict(zip(names, model.decisions.counts.cells, strict=True))
    counts["threshold"] = rule and finite_or_null(rule.high)
    counts |= rule_cost_to_json(rule_costs.price_decision(model), "flagging")
    return {"label": model.label, **counts, **estimates_to_json(model, (*RATES, *CLASS_AREAS, *FURTHER))}


def _per_class_to_json(model: ModelEvaluation) -> Json:
    matrix, names, rates = model.decisions.matrix, model.decisions.classes, ("precision", "recall", "f1")
    cells = zip(matrix.truth.tolist(), matrix.predicted.tolist(), matrix.cells.tolist(), strict=True)
    # Among thousands of classes, most have the counts of some other.
    compute_rates = cache(lambda counts, _spread: [getattr(counts, key).to_dict() for key in rates])
    classes = {}
    known = names[: len(names) - matrix.unknown]
    for name, counts in zip(known, matrix.each_class, strict=False):
        precision, recall, f1 = compute_rates(counts, counts.spread)
        rows = counts.tp + counts.fn
        classes[name] = {"rows": rows, "precision": precision.copy(), "recall": recall.copy(), "f1": f1.copy()}
    averages = {
        kind: {key: Estimate(matrix.average(getattr(matrix, key), kind == "weighted")).to_dict() for key in rates}
        for kind in ("macro", "weighted")
    }
    for key in all_classes.AREAS if all_classes.has_class_scores(model.single_rows.test_rows) else ():
        averages["macro"][key] = METRICS[f"macro_{key}"].estimate(model).to_dict()
        for name, area in zip(
            known, all_classes.list_class_areas(model.single_rows.test_rows, key, known), strict=True
        ):
            classes[name][key] = area.to_dict()
    return {
        "classes": classes,
        **averages,
        "confusion": [
            {"truth": names[truth], "pred": names[given] if given >= 0 else None, "rows": rows}
            for truth, given, rows in cells
        ],
    }


def _decision_to_json(model: ModelEvaluation) -> Json:
    rule, problem = model.policy.decision, model.problem_with("decision")
    reason = problem.message if problem else rule and rule.shortfall
    return {
        "threshold": rule and finite_or_null(rule.high),
        "rule": rule and rule.text,
        "certified": not reason if model.options.guaranteed and not model.selection else None,
        "reason": reason or None,
        "rows": rule and model.decisions.zones.rows - model.decisions.zones.reviewed.rows,
    }


def _band_to_json(model: ModelEvaluation) -> Json | None:
    rule = model.policy.decision
    if rule is None or rule.low is None:
        return None
    names = ("passed", "reviewed", "flagged")
    zones = {name: zone._asdict() for name, zone in zip(names, model.decisions.zones, strict=True)}
    rates = estimates_to_json(model, [METRICS[key] for key in ("review_share", "caught", "precision")])
    return {"low": finite_or_null(rule.low), "high": finite_or_null(rule.high)} | zones | rates


def _actions_to_json(model: ModelEvaluation) -> Json | None:
    """Return what the whole policy does with the rows, as its saved rule would."""
    policy = model.policy
    has_rule = policy.decision or policy.rejection or policy.cascade or policy.label_sets
    return dict(model.decisions.action_totals()) if has_rule else None
