"""The JSON of promised beside observed."""

from typing import Any

from errdash.evaluation import confirmation, split_notes
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.options import REJECT_OPTIONS


def as_dict(model: ModelEvaluation) -> dict[str, Any] | None:
    """None where the same rows choose and are reported on."""
    if model.split is None:
        return None
    by_rule = {
        "decision": confirmation.of_decision(model),
        "rejection": confirmation.of_rejection(model) if model.options.has(*REJECT_OPTIONS) else [],
    }
    return {
        "chosen_on": {
            "where": [condition.typed for condition in model.split.conditions] or None,
            "file": model.split.file,
            "rows": model.tuning_rows.row_count,
        },
        "training_rows_left_out": split_notes.training_left_out(model),
        "verdict": confirmation.overall([promise for promises in by_rule.values() for promise in promises]),
        "promises": [
            {
                "rule": rule,
                "metric": promise.key,
                "source": promise.source,
                "at_least" if promise.is_floor else "at_most": promise.bound,
                "chosen": promise.chosen.to_dict(),
                "observed": promise.observed.to_dict(),
                "verdict": promise.verdict,
            }
            for rule, promises in by_rule.items()
            for promise in promises
        ],
    }
