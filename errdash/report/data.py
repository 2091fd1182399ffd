"""The results as plain data. Its keys are public: see docs/interface.md."""

import json

from errdash.analyses.catalog import ANALYSES
from errdash.analyses.comparison import compute as comparison
from errdash.analyses.errors.present import describe_training
from errdash.analyses.gates import compute as gates
from errdash.evaluation import notes
from errdash.evaluation.evaluation import Evaluation
from errdash.evaluation.metric_table import (
    CALIBRATION,
    CALIBRATION_LINE,
    ERROR_AREAS,
    METRICS,
    SUMMARIES,
    compute_together,
)
from errdash.evaluation.model_evaluation import (
    ModelEvaluation,
    assess_learned,
)
from errdash.render.blocks import said
from errdash.render.plain_data import Json
from errdash.report import roles

SCHEMA = 2


def as_dict(evaluation: Evaluation) -> Json:
    read_as = roles.of_models(evaluation.reported, evaluation.options.run_pattern)
    return {
        "schema": SCHEMA,
        "models": [_model(model) | {"roles": read_as[model.position]} for model in evaluation.models],
        **comparison.to_json(evaluation),
        "gates": gates.to_json(evaluation),
    }


def as_json(everything: Json) -> str:
    return json.dumps(everything, indent=2, allow_nan=False)


def _model(model: ModelEvaluation) -> Json:
    compute_together(model, (METRICS["roc_auc"], *ERROR_AREAS, *CALIBRATION, *SUMMARIES, *CALIBRATION_LINE))
    results: Json = {
        "name": model.name,
        "rows": model.test_rows.row_count,
        "classes": list(model.test_rows.classes) if model.has_classes else None,
        "notes": notes.all_notes(model) + _learning_notes(model),
    }
    for analysis in ANALYSES.values():
        results |= analysis.to_json(model)
    return results


def _learning_notes(model: ModelEvaluation) -> list[str]:
    return [f"{one.key}: {assess_learned(model, one.key).method}" for one in model.learned_variants] + said(
        model, describe_training
    )
