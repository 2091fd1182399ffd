"""Weak spots and subgroups as plain data. Its keys are public: see docs/interface.md."""

from typing import Any

from errdash.data.conditions import describe
from errdash.evaluation import mistakes, slices, subgroups
from errdash.evaluation.model_evaluation import ModelEvaluation

Json = dict[str, Any]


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
            "where": describe(spot.where),
            "columns": spot.columns,
            "rows": spot.rows,
            "error_rate": spot.error_rate.to_dict(),
            "held_out_error_rate": spot.confirmed_rate.to_dict(),
            "p_adjusted": spot.p_adjusted,
        }
        for spot in slices.weak_spots(model.decisions.decided_rows, sought)
    ]


def chosen_subgroups(model: ModelEvaluation) -> list[Json] | None:
    columns = [column for column in subgroups.chosen(model) if column in model.test_rows.table]
    return [_subgroup(column, one) for column in columns for one in subgroups.of(model, column)] or None


def _subgroup(column: str, one: subgroups.Subgroup) -> Json:
    tested = {key: result for key, result in one.results.items() if result.p is not None}
    return (
        {"column": column, "value": one.name, "rows": one.rows, "positives": one.positives}
        | dict.fromkeys(subgroups.MEASURES)
        | {key: result.estimate.to_dict() for key, result in one.results.items()}
        | {"gaps": {key: {"p_adjusted": result.p, "verdict": result.verdict} for key, result in tested.items()}}
    )
