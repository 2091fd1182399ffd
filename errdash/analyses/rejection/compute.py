"""What the reject rule in force accepts and reviews."""

from errdash.evaluation import rule_costs
from errdash.evaluation.model_evaluation import ModelEvaluation, without_training_rows
from errdash.policy.rejection import Triage
from errdash.render.plain_data import Json, build_or_null, finite_or_null, rule_cost_to_json


def to_json(model: ModelEvaluation) -> Json:
    rule = model.policy.rejection
    return {
        "rejection": None if rule is None else build_or_null(_rejection, model),
        "guarantee": None if rule is None or rule.guarantee is None else build_or_null(_guarantee, model),
    }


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
    head: Json = {"variant": model.variant.key, "threshold": finite_or_null(rule.limit), "rule": rule.text}
    head["not_trained_on"] = _triage(without_training_rows(model).decisions.triage) if model.has_training_rows else None
    return (
        head
        | _triage(model.decisions.triage)
        | rule_cost_to_json(rule_costs.price_review(model), "reviewing")
        | {"classes": by_class}
    )


def _guarantee(model: ModelEvaluation) -> Json:
    rule = model.decisions.reject_rule
    assert rule.guarantee is not None
    result, triage = rule.guarantee.certificate, without_training_rows(model).decisions.triage
    return {
        "certified": result.threshold is not None,
        "variant": model.variant.key,
        "threshold": finite_or_null(result.threshold),
        "coverage": without_training_rows(model).decisions.automated_share,
        "error_rate": triage.error_rate.value,
        "rule": rule.text,
        "max_error": rule.guarantee.max_error,
        "certainty": rule.guarantee.certainty,
        "lowest_certifiable": result.lowest_target,
        "more_rows_needed": result.more_rows,
    }
