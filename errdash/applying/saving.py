"""From a model's policy to a SavedRule: what new rows need, and nothing that keeps a labelled row."""

import math
from collections.abc import Mapping
from dataclasses import replace
from itertools import chain

import numpy as np

from errdash import __version__
from errdash.applying.coverage import count_calibration_rows
from errdash.applying.reference import Reference, list_targets
from errdash.applying.rule import (
    CheckedLabels,
    FallbackModel,
    Provenance,
    SavedRule,
    StandIns,
    asks_for_rule,
    find_class_scale,
    make_error_score,
)
from errdash.applying.scope import list_requirements
from errdash.applying.units import measure_small_share
from errdash.building.scores import restore_infinities
from errdash.data.cache import cached
from errdash.data.dataset import Dataset, scored_rows
from errdash.data.layout import Layout
from errdash.data.output import NO_ANSWER, ModelOutput
from errdash.evaluation import recalibration
from errdash.evaluation.evaluation import Evaluation
from errdash.evaluation.model_evaluation import ModelEvaluation, evaluate_model
from errdash.evaluation.row_notes import find_role_column
from errdash.options import DECISION, OPTIONS, REJECTION, SAMPLING, TAKERS, names_in
from errdash.policy.policy import Policy
from errdash.policy.rejection import DEFAULT_BUDGET
from errdash.problems import Unavailable
from errdash.schema.columns import Values
from errdash.tables.upload import Sheet
from errdash.wording import listed, plain_percent, quoted

_RECORDED = (
    *names_in(DECISION, REJECTION, TAKERS, SAMPLING),
    "positive",
    "variant",
    "learn",
    "where",
    "choose_on",
    "certainty",
)


def save_rule(evaluation: Evaluation) -> SavedRule:
    model = evaluation.focus
    uploads = [upload for source in evaluation.study.sources for upload in source.uploads]
    uploads = [upload for upload in uploads if upload.checksum in model.all_rows.source] or uploads
    files = [(upload.name, "" if upload.checksum.startswith("frame-") else upload.checksum) for upload in uploads]
    return _save_policy(model, tuple(files), _find_fallback_rows(evaluation))


def _find_fallback_rows(evaluation: Evaluation) -> Dataset | None:
    """The filter may have left that model out of the evaluation."""
    cascade = evaluation.focus.policy.cascade
    if cascade is None:
        return None
    evaluated = (model.all_rows for model in evaluation.models if model.name == cascade.to)
    return next(chain(evaluated, (rows for rows in evaluation.study.models if rows.name == cascade.to)))


@cached
def _save_policy(model: ModelEvaluation, files: tuple[tuple[str, str], ...], fallback: Dataset | None) -> SavedRule:
    flags = tuple(" ".join(OPTIONS[name].flags(value)) for name, value in model.options.given(*_RECORDED).items())
    if not asks_for_rule(model.options):
        model = evaluate_model(model, replace(model.options, review_budget=DEFAULT_BUDGET))
    _check_savable(model)
    rows, reference = model.all_rows, Reference.of(model)
    policy = _detach_policy(model, needs_error_score=bool(model.policy.rejection) or reference.score == "wrongness")
    signals = _find_signals(policy, rows.output)
    log = model.verdicts
    verdicts = CheckedLabels(len(log.standing), model.changed_labels, log.checksum) if log.verdicts else None
    return SavedRule(
        policy=policy,
        requirements=list_requirements(model),
        targets=list_targets(model),
        assumptions=_list_assumptions(model),
        classes=rows.classes,
        roles=_find_needed_roles(model, policy),
        weight=find_role_column(model, "weight"),
        group=find_role_column(model, "group"),
        small_share=measure_small_share(rows),
        signals=signals,
        stand_ins=_find_stand_ins(scored_rows(rows), signals),
        recalibration=recalibration.fit_recalibrator(model),
        reference=reference,
        provenance=Provenance(__version__, model.name, dict(files), model.tuning_rows.row_count, flags, verdicts),
        fallback=None if fallback is None else _describe_fallback(fallback, rows),
        calibration_rows=count_calibration_rows(model.tuning_rows, policy.label_sets),
    )


def _check_savable(model: ModelEvaluation) -> None:
    if problem := model.problem_with("label", "decision", "variant", "rejection", "taker"):
        raise Unavailable(f"There is no rule to save. {problem.message}", problem.option)


def _detach_policy(model: ModelEvaluation, *, needs_error_score: bool) -> Policy:
    """Return the model's policy, with scores that are computed from any rows and keep no labelled ones alive."""
    policy, rows = model.policy, model.all_rows
    if policy.decision is not None:
        scale = find_class_scale(rows.layout, rows.classes, policy.label)
        policy = replace(policy, decision=replace(policy.decision, scale=scale))
    if policy.label_sets is not None:
        policy = replace(policy, label_sets=policy.label_sets.for_new_rows())
    if not needs_error_score:  # so that new files can do without its columns
        return replace(policy, error_score=None, predictor=None, neighbours=None)
    return replace(policy, error_score=make_error_score(model.variant.key, policy.predictor))


def _describe_fallback(fallback: Dataset, rows: Dataset) -> FallbackModel:
    """Only its answers are read, so it needs its scores only where no column names its predictions."""
    layout = fallback.layout
    needs_scores = layout.pred is None and not layout.is_graded
    roles = replace(layout, scores=layout.scores if needs_scores else None, types=(), count=None, embedding=None)
    return FallbackModel(rows.classes if layout.is_multi_label else fallback.classes, roles)


def _find_signals(policy: Policy, output: ModelOutput) -> dict[str, bool]:
    if policy.predictor is not None:
        names = [feature.name for feature in policy.predictor.features if feature.kind == "signal"]
    else:
        names = [name for name in output.user_variants if policy.error_score and name == policy.error_score.key]
    return {name: output.user_variants[name].higher_is_wrong for name in names}


def _find_needed_roles(model: ModelEvaluation, policy: Policy) -> Layout:
    """A decision rule takes the place of the model's predictions, so new files can do without those."""
    layout, predictor = model.all_rows.layout, policy.predictor
    columns = {*(predictor.columns if predictor else ()), *(condition.column for condition in model.policy.scope)}
    types = tuple(entry for entry in layout.types if entry.rpartition("=")[0].strip() in columns)
    replaces_labels = model.policy.decision and layout.scores and layout.scores.kind != "confidence"
    # Where rows lacked a label, they were judged as unanswered, and new ones must be known as such too.
    pred = (
        None if replaces_labels and not model.options.recalibrate and not _lacks_labels(model.all_rows) else layout.pred
    )
    count = None if layout.count == find_role_column(model, "weight") else layout.count
    needs_embedding = policy.neighbours is not None or (predictor is not None and predictor.needs_embedding)
    return replace(layout, types=types, pred=pred, count=count, embedding=layout.embedding if needs_embedding else None)


def _lacks_labels(rows: Dataset) -> bool:
    return rows.output.predicted is not None and bool(np.any(rows.output.predicted == NO_ANSWER))


def _find_stand_ins(rows: Dataset, signals: Mapping[str, bool]) -> dict[str, StandIns]:
    ranked = {name: rows.output.user_variants[name].values for name in signals}
    single = rows.output.single_score
    if single is not None and single.kind != "probability" and rows.labels is None:
        ranked[single.column] = single.values
    stand_ins = {}
    for column in (column for column in ranked if column in rows.table):
        written = restore_infinities(Values(Sheet(rows.table[[column]])).numbers(column).astype(float, copy=False))
        cells = {"lowest": written == -math.inf, "highest": written == math.inf, "empty": np.isnan(written)}
        ranks = {name: float(ranked[column][where.argmax()]) for name, where in cells.items() if where.any()}
        stand_ins[column] = StandIns(**ranks)
    return {column: ranks for column, ranks in stand_ins.items() if ranks != StandIns()}


def _list_assumptions(model: ModelEvaluation) -> tuple[str, ...]:
    options = model.options
    sentences = ["New rows come from the same model and the same population as the rows that chose the rule."]
    if options.where:
        sentences.append(f"New rows meet the filter {listed([quoted(condition) for condition in options.where])}.")
    if weight := find_role_column(model, "weight"):
        sentences.append(f"That population is the one that the weights in {quoted(weight)} describe.")
    if options.prevalence is not None:
        sentences.append(f"{plain_percent(options.prevalence)} of new rows are truly {quoted(model.label)}.")
    group = find_role_column(model, "group")
    unit = f"Groups of {quoted(group)}" if group else "Rows"
    return (*sentences, f"{unit} are independent of each other, and the model was not trained on them.")
