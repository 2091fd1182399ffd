"""How often label sets hold the truth and how large they are, in all and by class."""

from errdash.applying.coverage import STATUS, JudgedCoverage, confirm_sets
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.evaluation.set_figures import measure_model_sets
from errdash.render.plain_data import Json, build_or_null


def confirm_coverage(model: ModelEvaluation) -> tuple[JudgedCoverage, ...]:
    """Return the verdicts on the reported rows, where others chose the sets. Nothing is promised of a selection."""
    sets = measure_model_sets(model).sets
    if sets.cross_fit is not None or model.selection:
        return ()
    return confirm_sets(sets, model.tuning_rows, model.test_rows)


def to_json(model: ModelEvaluation) -> Json:
    return {"sets": build_or_null(_sets_to_json, model)}


def _sets_to_json(model: ModelEvaluation) -> Json:
    figures = measure_model_sets(model)
    sets = figures.sets
    thresholds = dict(zip(sets.classes, sets.thresholds, strict=True))
    verdicts = {label: STATUS[part.verdict] for part in confirm_coverage(model) for label in part.labels or [None]}
    return {
        "target": sets.target,
        "coverage": figures.coverage.to_dict(),
        "known_coverage": figures.known_coverage.to_dict(),
        "status": verdicts.get(None),
        "mean_size": figures.mean_size.value,
        "single_share": figures.single_share.value,
        "single_accuracy": figures.single_accuracy.to_dict(),
        "accepted_share": figures.accepted_share.value,
        "empty_share": figures.empty_share.value,
        "cross_fitted": sets.cross_fit is not None,
        "shared": list(sets.shared),
        "classes": {
            part.label: {
                "coverage": part.coverage.to_dict(),
                "mean_size": part.mean_size,
                "threshold": thresholds[part.label],
                "status": verdicts.get(part.label),
            }
            for part in figures.classes
        },
    }
