"""Where the model fails: its weak spots, and the subgroups that were asked for."""

from errdash.analyses.failures import mistakes, slices
from errdash.analyses.subgroups import compute as subgroups
from errdash.data.conditions import describe_filter
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.problems import InputError
from errdash.render.plain_data import Json, build_or_null


def to_json(model: ModelEvaluation) -> Json:
    return {"weak_spots": build_or_null(weak_spots, model), "subgroups": subgroups.chosen_subgroups(model)}


def find_problem(model: ModelEvaluation) -> InputError | None:
    return mistakes.problem(model) or subgroups.problem(model, subgroups.chosen(model))


def weak_spots(model: ModelEvaluation) -> Json:
    model = model.single_rows
    sought = mistakes.sought(model)
    return {
        "in": sought.kind,
        "slices": _slices(model, sought),
        "overall_rate": slices.overall_rate(model.decisions.decided_rows, sought),
    }


def _slices(model: ModelEvaluation, sought: mistakes.Mistakes) -> list[Json]:
    return [
        {
            "where": describe_filter(spot.where),
            "columns": spot.columns,
            "rows": spot.rows,
            "error_rate": spot.error_rate.to_dict(),
            "held_out_error_rate": spot.confirmed_rate.to_dict(),
            "p_adjusted": spot.p_adjusted,
        }
        for spot in slices.weak_spots(model.decisions.decided_rows, sought)
    ]
