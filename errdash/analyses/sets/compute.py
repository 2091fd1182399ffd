"""How often label sets hold the truth and how large they are, in all and by class."""

from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.evaluation.set_figures import measure_model_sets
from errdash.render.plain_data import Json, build_or_null


def to_json(model: ModelEvaluation) -> Json:
    return {"sets": build_or_null(_sets_to_json, model)}


def _sets_to_json(model: ModelEvaluation) -> Json:
    figures = measure_model_sets(model)
    sets = figures.sets
    thresholds = dict(zip(sets.classes, sets.thresholds, strict=True))
    return {
        "target": sets.target,
        "coverage": figures.coverage.to_dict(),
        "mean_size": figures.mean_size.value,
        "single_share": figures.single_share.value,
        "single_accuracy": figures.single_accuracy.to_dict(),
        "empty_share": figures.empty_share.value,
        "cross_fitted": sets.cross_fit is not None,
        "shared": list(sets.shared),
        "classes": {
            part.label: {
                "coverage": part.coverage.to_dict(),
                "mean_size": part.mean_size,
                "threshold": thresholds[part.label],
            }
            for part in figures.classes
        },
    }
