"""The results as plain data. Its keys are public: see docs/interface.md."""

import json
from dataclasses import replace
from functools import partial

from errdash.analyses.analysis import json_of
from errdash.analyses.catalog import ANALYSES
from errdash.analyses.comparison import compute as comparison
from errdash.analyses.errors.present import describe_training
from errdash.analyses.failures.compute import list_weak_spots
from errdash.analyses.gates import compute as gates
from errdash.analyses.history import compute as history
from errdash.analyses.labels import compute as labels
from errdash.evaluation import notes
from errdash.evaluation.evaluation import Evaluation
from errdash.evaluation.metric import compute_together
from errdash.evaluation.metric_table import CALIBRATION, CALIBRATION_LINE, ERROR_AREAS, METRICS, SUMMARIES
from errdash.evaluation.model_evaluation import ModelEvaluation, assess_learned
from errdash.render.blocks import collect_sentences
from errdash.render.plain_data import Json, build_or_null
from errdash.schema.assignment import Roles
from errdash.study import related_files
from errdash.study.loading import roles_to_options
from errdash.study.study import Source, Study

SCHEMA = 2

_FILE_ROLES = (
    "truth",
    "one_hot",
    "classes",
    "multi_label",
    "id",
    "count",
    "model",
    "sheet",
    "types",
    "ignored",
    "unanswered",
    "embedding",
    "unknown",
)


def as_dict(evaluation: Evaluation) -> Json:
    roles = _list_roles(evaluation.reported, related_files.choose_run_pattern(evaluation.reported, evaluation.options))
    return {
        "schema": SCHEMA,
        "models": [_model_to_json(model) | {"roles": roles[model.position]} for model in evaluation.models],
        **comparison.to_json(evaluation),
        "history": history.to_json(evaluation),
        "gates": gates.to_json(evaluation),
    }


def as_json(results: Json) -> str:
    return json.dumps(results, indent=2, allow_nan=False)


def _model_to_json(model: ModelEvaluation) -> Json:
    of_scores = (METRICS[key] for key in ("macro_roc_auc", "roc_auc", "top_2_accuracy"))
    metrics = (*of_scores, *ERROR_AREAS, *CALIBRATION, METRICS["average_precision"], *SUMMARIES, *CALIBRATION_LINE)
    searches = (partial(build_or_null, search, model) for search in (list_weak_spots, labels.count_wrong_labels))
    compute_together(model, metrics, *searches)
    methods = [f"{variant.key}: {assess_learned(model, variant.key).method}" for variant in model.learned_variants]
    results: Json = {
        "name": model.name,
        "rows": model.test_rows.row_count,
        "unanswered": model.decisions.unanswered,
        "classes": list(model.test_rows.classes) if model.has_classes else None,
        "notes": [*notes.list_all_notes(model), *methods, *collect_sentences(model, describe_training)],
    }
    for analysis in ANALYSES.values():  # also those that do not apply, which write null
        entries, reasons = json_of(analysis, model)
        results |= entries
        results["notes"] += reasons
    return results


def _list_roles(study: Study, run_pattern: str | None) -> list[Json]:
    """Return each model's columns, as the options that would ask for them. Runs in files have those of the first."""
    roles = [_roles_to_json(source, place) for source in study.sources for place in range(len(source.models))]
    return [roles[runs[0][1].position] for runs in related_files.group_runs(study, run_pattern).values()]


def _roles_to_json(source: Source, place: int) -> Json:
    side_by_side = _split_roles(source.roles)
    variants = source.models[place].output.user_variants
    roles = replace(
        side_by_side[place % len(side_by_side)],  # stacked models repeat them
        wrongness=tuple(name for name, variant in variants.items() if variant.higher_is_wrong),
        sureness=tuple(name for name, variant in variants.items() if not variant.higher_is_wrong),
        exact=False,
    )
    return {name: list(value) if isinstance(value, tuple) else value for name, value in roles_to_options(roles).items()}


def _split_roles(roles: Roles) -> list[Roles]:
    """Return the roles of each model that has columns of its own in the file."""
    if len(roles.score) > 1:
        return [replace(roles, score=(column,), pred=None) for column in roles.score]
    shared = {role: getattr(roles, role) for role in _FILE_ROLES}
    return [roles, *(replace(other, **shared) for other in roles.others)]
