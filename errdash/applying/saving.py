"""From an evaluation to the parts of its saved rule."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from errdash import __version__
from errdash.applying.parts import Provenance, Rejection, StandIns, Thresholds, Wrongness, units_of
from errdash.applying.promise import Promise
from errdash.applying.reference import Reference
from errdash.building.scores import restore_infinities
from errdash.data.cache import cached
from errdash.data.dataset import Dataset
from errdash.data.layout import Layout
from errdash.evaluation import recalibration
from errdash.evaluation.evaluation import Evaluation
from errdash.evaluation.model_evaluation import ModelEvaluation, evaluate_model
from errdash.metrics.arrays import Array
from errdash.options import DECISION, DECISION_OPTIONS, OPTIONS, REJECT_OPTIONS, REJECTION, SAMPLING, names_in
from errdash.policy.predictor import Predictor
from errdash.policy.rejection import DEFAULT_BUDGET
from errdash.problems import Unavailable
from errdash.schema.columns import Values
from errdash.tables.upload import Sheet

_CHOOSING = (
    *names_in(DECISION, REJECTION, SAMPLING),
    "positive",
    "variant",
    "learn",
    "where",
    "choose_on",
    "certainty",
)


def parts_of(evaluation: Evaluation) -> dict[str, Any]:
    model = evaluation.focus
    if not model.options.has(
        *DECISION_OPTIONS, *REJECT_OPTIONS
    ):  # the rule that the documentation names as the default
        model = evaluate_model(model, replace(model.options, review_budget=DEFAULT_BUDGET))
    rows, rule = model.all_rows, model.policy.decision
    if (
        model.all_rows.sample
        and rows.output.single_score
        and rows.layout.scores
        and len(rows.layout.scores.classes) > 2
    ):
        cause = "An engine kept only one class's probability, and a rule would read them all."
        raise Unavailable(f"There is no rule to save. {cause} Give that class's column as the score.", "score")
    if problem := model.problem_with("label", "decision", "variant", "rejection"):
        raise Unavailable(f"There is no rule to save. {problem.message}", problem.option)
    rejects = model.policy.rejection is not None
    rejection = _rejection(model) if rejects else None
    reference = cached(Reference.of)(model)
    wrongness = _wrongness(model) if rejects or reference.score == "wrongness" else None
    predictor = model.policy.predictor if wrongness else None
    wanted = [one.name for one in predictor.features if one.kind == "signal"] if predictor else []
    wanted += [wrongness.variant] if wrongness and wrongness.source == "column" else []
    signals = {name: rows.output.user_variants[name].higher_is_wrong for name in wanted}
    return {
        "classes": rows.classes,
        "label": model.label if model.has_classes else None,
        "thresholds": rule and Thresholds(float(rule.high), None if rule.low is None else float(rule.low)),
        "wrongness": wrongness,
        "rejection": rejection,
        "promise": Promise.of(model),
        "roles": _needed(model, predictor),
        "signals": signals,
        "stand_ins": _stand_ins(rows, wanted),
        "provenance": _provenance(evaluation),
        "recalibration": recalibration.fit_recalibrator(model),
        "reference": reference,
        "predictor": predictor,
    }


def _rejection(model: ModelEvaluation) -> Rejection:
    rule = model.decisions.reject_rule
    return Rejection(rule.scale.name, units_of(rule.scale), None if rule.threshold is None else float(rule.threshold))


def _wrongness(model: ModelEvaluation) -> Wrongness:
    variant, origin = model.variant, model.policy.decision.origin if model.policy.decision else None
    if variant in model.learned_variants:
        return Wrongness(variant.key, "learned", origin)
    return Wrongness(
        variant.key, "column" if variant.key in model.test_rows.output.user_variants else "computed", origin
    )


def _needed(model: ModelEvaluation, predictor: Predictor | None) -> Layout:
    """A decision rule takes the place of the model's own labels, so new files can do without those."""
    layout = model.all_rows.layout
    columns = predictor.columns if predictor else ()
    layout = replace(layout, types=tuple(one for one in layout.types if one.rpartition("=")[0].strip() in columns))
    is_replaced = model.policy.decision and layout.scores and layout.scores.kind != "confidence"
    return replace(layout, pred=None) if is_replaced and not model.options.recalibrate else layout


def _stand_ins(rows: Dataset, signals: list[str]) -> dict[str, StandIns]:
    ranked = {name: rows.output.user_variants[name].values for name in signals}
    single = rows.output.single_score
    if single is not None and single.kind != "probability" and rows.labels is None and single.column in rows.table:
        ranked[single.column] = single.values
    found = {name: _stand_ins_for(rows, name, values) for name, values in ranked.items()}
    return {name: one for name, one in found.items() if one != StandIns()}


def _stand_ins_for(rows: Dataset, column: str, ranked: Array) -> StandIns:
    if column not in rows.table:
        return StandIns()
    written = restore_infinities(Values(Sheet(rows.table[[column]])).numbers(column).astype(float, copy=False))
    cells = {"lowest": written == -math.inf, "highest": written == math.inf, "empty": np.isnan(written)}
    return StandIns(**{name: float(ranked[where.argmax()]) for name, where in cells.items() if where.any()})


def _provenance(evaluation: Evaluation) -> Provenance:
    model = evaluation.focus
    uploads = [upload for source in evaluation.study.sources for upload in source.uploads]
    own = [upload for upload in uploads if upload.checksum in model.all_rows.source] or uploads
    files = {upload.name: "" if upload.checksum.startswith("frame-") else upload.checksum for upload in own}
    flags = (" ".join(OPTIONS[name].flags(value)) for name, value in model.options.given(*_CHOOSING).items())
    return Provenance(__version__, model.name, files, model.tuning_rows.row_count, tuple(flags))
