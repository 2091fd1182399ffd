"""Whether the stated probabilities can be believed, and what recalibration would gain."""

from errdash.evaluation import calibration, recalibration
from errdash.evaluation.metric_table import CALIBRATION, CALIBRATION_LINE
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.metrics.estimate import Estimate
from errdash.problems import InputError
from errdash.render.plain_data import Json, build_or_null, estimates_to_json


def to_json(model: ModelEvaluation) -> Json:
    by_chance = calibration.ece_if_calibrated(model.test_rows, None, model.options.bins)
    return {
        "calibration": estimates_to_json(model, (*CALIBRATION, *CALIBRATION_LINE))
        | {"ece_if_calibrated": by_chance.to_dict()},
        "recalibration": build_or_null(_recalibration, model) if model.options.recalibrate else None,
    }


def find_problem(model: ModelEvaluation) -> InputError | None:
    return recalibration.problem(model) if model.options.recalibrate else None


def _recalibration(model: ModelEvaluation) -> Json:
    def describe_gains(model: ModelEvaluation, code: int | None) -> Json:
        return recalibration.parameters(model, code) | {
            one.method: {"ece": Estimate(one.bins.ece).to_dict(), "brier": one.brier.to_dict()}
            | ({} if one.change is None else {"brier_change": one.change.estimate.to_dict(), "p": one.change.p})
            for one in recalibration.gains(model, code)
        }

    found = recalibration.available(model, describe_gains)
    top = found.get(None) or dict.fromkeys(("temperature", "before", "temperature_scaling", "isotonic"))
    return top | {"positive": found.get(model.positive)}
