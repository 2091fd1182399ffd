"""Finds the roles: rates every whole assignment, and takes the best unless a rival is close."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from errdash.problems import Check, Remark
from errdash.schema import evidence
from errdash.schema.assignment import RoleError, Roles
from errdash.schema.columns import FEW_ROWS, Columns
from errdash.schema.extras import add_extra_roles, list_replaced_truths
from errdash.schema.label_candidates import Truth, find_truths
from errdash.schema.labels import align_codes, parse_grades
from errdash.schema.measures import in_unit_range, measure_separation
from errdash.schema.names import find_grade_tag, suggests
from errdash.schema.outputs import Output, OutputFinder
from errdash.schema.rivals import (
    MAX_RIVALS,
    Assignment,
    find_rival_predictions,
    find_rival_truths,
    list_passed_over,
    require_support_for_score,
    require_support_for_truth,
)
from errdash.schema.score_candidates import ScoreFinder
from errdash.tables import limits
from errdash.wording import quote_list, quoted


@dataclass(frozen=True, eq=False)
class Detection:
    """The roles, or a question: `rivals` then maps each answer's columns to its roles, and `roles` is unsettled."""

    roles: Roles
    checks: list[Check]
    rivals: dict[tuple[str, ...], Roles]
    asks_for: str = "truth"


def detect_roles(table: Columns, given: Roles) -> Detection:
    """Fill in the roles that are not given. Raise a `RoleError` where no truth or no output is found."""
    taken = given.used_columns() | table.row_keys | set(given.ignored) | set(list_replaced_truths(table))
    free = [column for column in table.sheet.columns if column not in taken]
    ranked = _rank_assignments(table, given, free)
    best = ranked[0]
    finder = OutputFinder(table, given, best.truth)
    models = finder.choose_models(best.outputs)
    if not best.truth.columns:
        raise _explain_failure(table, _add_models(given, models), free)
    if len(graded := _find_graded_models(table, ranked)) > 1:
        roles = replace(_fill_roles(given, graded[0]), others=tuple(graded[1:]))
        checks = [_report_models([model.name or "" for model in graded])]
        return Detection(add_extra_roles(table, roles, checks), checks, {})
    if rivals := find_rival_truths(table, ranked, models):
        answers = {truth.columns: _fill_roles(given, truth.roles) for truth in (best.truth, *rivals[:MAX_RIVALS])}
        return Detection(given, [], answers)
    require_support_for_truth(table, given, best)
    roles = _fill_roles(given, best.truth.roles)
    require_support_for_score(table, roles, best, models)
    if preds := find_rival_predictions(finder, best.outputs, models):
        return Detection(roles, [], {(column,): replace(given, pred=column) for column in preds}, "pred")
    checks = list(_report_truth(table, given, ranked))
    if not roles.correct:
        checks += _report_outputs(finder, best.outputs, models)
        roles = _add_models(roles, models)
    elif not roles.confidence and best.outputs:
        roles = replace(roles, confidence=best.outputs[0].main_column)
    if roles.confidence and not roles.pred and not roles.correct and not given.confidence:
        message = (
            f"{quoted(roles.confidence)} reads as the confidence in a predicted label, but no column holds that label. "
            "Choose the prediction column, or say that it is one class's score."
        )
        raise RoleError(message, roles, "pred")
    return Detection(add_extra_roles(table, roles, checks), checks, {})


def _rank_assignments(table: Columns, given: Roles, free: list[str]) -> list[Assignment]:
    """Return each usable truth with its outputs, best first."""
    truths = find_truths(table, given, free)
    ranked = [_evaluate_truth(table, given, truth, free) for truth in truths]
    ranked = [entry for entry in ranked if entry.outputs or not _needs_outputs(given, entry.truth)]
    ranked = _choose_grades_or_classes(table, ranked)
    ranked.sort(key=lambda entry: (-round(entry.points, 9), [column.casefold() for column in entry.truth.columns]))
    best_named = max(truths, key=lambda truth: truth.points)
    if not ranked or (ranked[0].points < 0 and ranked[0].truth.points <= 0 < best_named.points):
        raise _explain_failure(table, _fill_roles(given, best_named.roles) if best_named.points > 0 else given, free)
    return ranked


def _needs_outputs(given: Roles, truth: Truth) -> bool:
    return not (truth.roles.multi_label or truth.roles.correct or given.others or len(given.score) > 1)


def _evaluate_truth(table: Columns, given: Roles, truth: Truth, free: list[str]) -> Assignment:
    taken = table.from_truth_file.union(truth.columns)
    free = [column for column in free if column not in taken]
    if truth.roles.correct:
        return Assignment(truth, _find_grade_confidences(table, truth.roles.correct, free))
    outputs = OutputFinder(table, given, truth).find_outputs(free) if _needs_outputs(given, truth) else []
    return Assignment(truth, outputs)


def _find_grade_confidences(table: Columns, grade_column: str, free: list[str]) -> list[Output]:
    """Return the columns that could be the chance of being right, best first. A log-probability is not one."""
    grades = np.asarray(parse_grades(table.labels(grade_column)))
    outputs = []
    for column in filter(table.is_number, free):
        scores = ScoreFinder(table, (), []).read_single(column)
        if suggests("wrongness", column) or "logit" in scores.name.kinds or table.is_flag(column):
            continue
        if np.isnan(scores.values[grades >= 0]).sum() > max(1, table.rows / 100):
            continue  # rows without a confidence would be left out, and unanswered ones are mostly wrong
        is_named = scores.name.kinds & {"confidence", "probability"} or (scores.name.is_score and not scores.tag)
        if is_named and in_unit_range(scores.values):
            skill, has_skill = measure_separation(scores.values, grades == 1)
            points = 2 + scores.is_named_confidence + scores.points / 10 + evidence.rate_skill(skill, table.rows) / 2
            outputs.append(Output(None, scores, "confidence", points, has_skill))
    return sorted(outputs, key=lambda output: (-output.points, output.main_column))


def _choose_grades_or_classes(table: Columns, assignments: list[Assignment]) -> list[Assignment]:
    """Where the file grades its rows, drop the assignments that cannot stand in for that grade."""
    graded = [entry for entry in assignments if entry.truth.roles.correct and entry.truth.points >= evidence.GRADE]
    if not graded:
        return assignments
    grade_column = max(graded, key=lambda entry: entry.points).truth.columns[0]
    grades = np.asarray(parse_grades(table.labels(grade_column)))
    if _needs_grade(table, max(assignments, key=lambda entry: entry.points), grades):
        return graded
    return [entry for entry in assignments if not _needs_grade(table, entry, grades)]


def _needs_grade(table: Columns, assignment: Assignment, grades: np.ndarray) -> bool:
    """Return whether the true answers seldom repeat, or comparing labels would not give the file's grades."""
    truth = assignment.truth.labels
    if truth is None or len(truth.names) <= 2:
        return False
    if not assignment.outputs or (pred := assignment.outputs[0].pred) is None:
        return len(truth.names) > table.rows / 3
    if table.rows >= FEW_ROWS / 2 and np.mean(truth.support == 1) > 0.5 and len(truth.names) > table.rows / 5:
        return True
    labels = table.labels(pred.column)
    is_lost = (grades == 0) & (labels.codes < 0)
    # Class scores or a list of classes can translate between two codings; without them, only the grade can.
    can_translate = assignment.outputs[0].role in ("probabilities", "logits") or table.sheet.class_list
    if not (can_translate and pred.match_points == evidence.TRANSLATABLE):
        is_lost |= (grades == 1) & (align_codes(truth, labels) != truth.codes)
    return bool(np.mean(is_lost) > 0.01)


def _find_graded_models(table: Columns, ranked: list[Assignment]) -> list[Roles]:
    """Return a model for each of old_correct and new_correct, with the confidence that is named for it."""
    graded = [entry for entry in ranked if entry.truth.roles.correct and entry.truth.points == evidence.GRADE]
    if ranked[0] not in graded:
        return []
    models = []
    for entry in sorted(graded, key=lambda entry: table.sheet.columns.index(entry.truth.columns[0])):
        (column,) = entry.truth.columns
        tag = find_grade_tag(column)
        confidence = next((output.main_column for output in entry.outputs if output.tag == tag), None)
        models.append(Roles(correct=column, confidence=confidence, name="_".join(tag)))
    return models


def _fill_roles(given: Roles, detected: Roles) -> Roles:
    missing = {role: value for role, value in vars(detected).items() if value and not getattr(given, role)}
    return replace(given, **missing)


def _add_models(roles: Roles, models: list[Output]) -> Roles:
    if not models or roles.score_columns:
        return replace(roles, pred=roles.pred or next((model.pred.column for model in models if model.pred), None))
    if len(models) > limits.MAX_MODELS:
        message = f"There seem to be more than the limit of {limits.MAX_MODELS} models. Choose some."
        raise RoleError(message, roles, "score")
    first, *others = [replace(model.roles, name=model.name) for model in models]
    if others and all(model.role == "score" and not model.pred for model in models):
        return replace(roles, score=tuple(model.main_column for model in models))
    first = replace(first, name=first.name if others else None, others=tuple(others))
    sureness, wrongness = roles.sureness + first.sureness, roles.wrongness + first.wrongness
    return replace(_fill_roles(roles, first), sureness=sureness, wrongness=wrongness)


def _report_truth(table: Columns, given: Roles, ranked: list[Assignment]) -> Iterator[Check]:
    truth = ranked[0].truth
    if truth.roles.multi_label or given.truth_columns or given.correct:
        return
    chosen, remedy = quote_list(truth.columns, 3), "If not, choose the truth column."
    if truth.roles.correct:
        yield Check("info", f"Read {chosen} as whether each answer is right, with no classes.", remedy, "truth")
        return
    if named := list_passed_over(table, ranked):
        yield Check("info", f"Took {chosen} for the truth, not {quote_list(named)}.", remedy, "truth")
    elif not ranked[0].has_named_truth:
        finding = f"Took {chosen} for the truth: it holds the classes that the model speaks of."
        yield Check("info", finding, remedy, "truth")


def _report_models(names: list[str]) -> Check:
    return Remark("info", f"Found {len(names)} models: {quote_list(names)}.", "To read just one, choose its columns.")


def _report_outputs(finder: OutputFinder, outputs: list[Output], models: list[Output]) -> Iterator[Check]:
    given = finder.given
    for model in models:
        pred, scores = model.pred, model.scores
        if pred and not finder.table.name(pred.column).is_output and not given.pred:
            finding = f"Took {quoted(pred.column)} for the predicted label."
            yield Check("info", finding, "If not, choose another.", "pred")
        if scores and model.role == "wrongness":
            finding = f"Read {quoted(scores.columns[0])} as an uncertainty: it is mostly low, and higher on the errors."
            yield Check("info", finding, "If it is the confidence, say so.", "confidence")
        elif scores and not scores.name.is_output and scores.points < 5 and not given.score_columns:
            finding = f"Took {quote_list(scores.columns, 3)} for the model's scores."
            yield Check("info", finding, "If not, choose others.", "score")
        elif scores and model.role == "confidence" and not scores.is_named_confidence and not given.confidence:
            finding = f"Read {quoted(scores.columns[0])} as the probability of the predicted class."
            yield Check("info", finding, "If it is one class's probability, make it the score.", "score")
    if len(models) > 1:
        score_columns = _add_models(Roles(), models).score  # several lone scores are named after their columns
        yield _report_models(list(score_columns) if len(score_columns) > 1 else [model.name for model in models])
    for output in () if given.score_columns else finder.find_unused(outputs, models):
        unused, pred = quote_list(sorted(output.columns), 3), models[0].pred
        if output.pred:
            finding = f"{unused} holds labels, but they do not go with this model, so it is not used."
            yield Check("info", finding, "If they are the model's own, choose it.", "pred")
        elif output.scores and pred and finder.is_true_class_probability(pred, output.scores):
            finding = f"{unused} is the probability of the true class, which gives the errors away, so it is not used."
            yield Check("info", finding, "Export the probability of the predicted or the positive class.")
        elif not suggests("sureness", next(iter(output.columns))):
            finding = f"{unused} is named like a score, but does not go with this model, so it is taken for a feature."
            yield Check("info", finding, "If it is a model's score, choose it.", "score")


def _explain_failure(table: Columns, roles: Roles, free: list[str]) -> RoleError:
    """Return the error that says whether the truth or the outputs are missing, and what to do."""
    columns, frame = quote_list(table.sheet.columns, 20), table.sheet.frame
    empty = [c for c in free if table.name(c).is_plain_role and c in frame and frame[c].isna().all()]
    message = f"{quote_list(empty)} is empty. " if empty else ""
    if roles.truth_columns:
        message += f"Found no predictions or scores among {columns}. Choose the prediction or the score columns."
        if len(table.sheet.columns) <= 2 and not table.from_truth_file:
            message += " If this is a submission or a solution, add the other file too."
        return RoleError(message, roles, "pred")
    if table.from_truth_file:
        message = f"It is not clear which of {columns} holds the true labels. Choose the truth column."
        return RoleError(message, roles, "truth")
    pred_name = table.name(roles.pred or "")
    if roles.pred and roles.score_columns and "label" in pred_name.kinds and not pred_name.is_output:
        message += f"{quoted(roles.pred)} follows from the scores, so it is the prediction. "
    message += f"Found no column with the true labels among {columns}. "
    return RoleError(message + "Choose the truth column, or add a file that holds them.", roles, "truth_file")
