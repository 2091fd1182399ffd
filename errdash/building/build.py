"""Roles and a sheet to validated Outputs or Predictions. Nothing here looks for a column."""

from dataclasses import replace

import numpy as np

from errdash.building import classes as class_rules
from errdash.building import matrices, single_scores
from errdash.building.draft import Draft, listed_classes
from errdash.building.settled import layout_of
from errdash.data.dataset import Dataset
from errdash.data.output import GRADES, ModelOutput, SingleScore, UserVariant
from errdash.metrics.arrays import PROBABILITY_SLACK, Array
from errdash.problems import Check, InputError
from errdash.schema.assignment import Roles
from errdash.schema.columns import Values
from errdash.schema.labels import Labels, choose_code_type
from errdash.schema.names import suggests
from errdash.schema.score_classes import infer_score_classes, name_indices_from_list, order_stated_classes
from errdash.tables.checks import name_rows
from errdash.wording import quote_list, quoted


def build_model(
    draft: Draft, values: Values, rows: Array | None, positive: str | None, score_was_chosen: bool
) -> Dataset:
    """The model on these rows (None for all). Adds to the draft's checks."""
    output, truth, scored = _build(draft, values, rows, positive, score_was_chosen)
    layout = layout_of(draft, values, rows, output, truth, scored)
    return Dataset(draft.name, output, truth, row_numbers=None if rows is None else rows + 1, layout=layout)


def _build(
    draft: Draft, values: Values, rows: Array | None, positive: str | None, score_was_chosen: bool
) -> tuple[ModelOutput, Array, list[str]]:
    """Also the truth, and the class of each position of a matrix."""
    roles, checks = draft.roles, draft.checks
    at, numbers = (slice(None), None) if rows is None else (rows, rows + 1)
    vector = None if draft.vector is None else draft.vector[at]
    model = ModelOutput(GRADES, None, user_variants=_user_variants(values, roles, rows, checks))
    model = replace(model, in_percent=_in_percent(draft))
    if vector is not None and roles.confidence:
        model, vector = replace(model, confidence=_confidence(vector, roles.confidence, numbers, checks)), None
    if roles.correct:
        right = np.full(len(values.sheet), GRADES.index("right"), np.int8)[at]
        return replace(model, predicted=right, is_graded=True), draft.truth.codes[at], []
    matrix = draft.matrix and matrices.checked(draft.matrix.take(rows), numbers, checks)
    scored, known, pred = _in_one_naming(draft, matrix, rows, values)
    if vector is not None and len(scored) < 2:
        scored = single_scores.unseen_class(roles.score_columns[0], known, pred, roles.score_label or positive)
    classes = class_rules.Classes(known, pred, scored, checks)
    truth = classes.codes(known)
    model = replace(model, classes=classes.names, predicted=None if pred is None else classes.codes(pred))
    order = [] if matrix is None else [classes.names[classes.code(name)] for name in scored]
    if matrix is not None and matrix.are_margins:
        finding = (
            f"The scores in {quote_list(matrix.columns)} are one margin and its negative, so they are a raw score."
        )
        checks.append(Check("info", finding, "It has no calibration. If they are logits, name them so."))
        margins = matrix.values[:, 1].astype(np.float64)
        model = with_single(model, SingleScore(matrix.columns[-1], margins, classes.code(scored[1]), "raw", 0.0))
    elif matrix is not None:
        model = with_matrix(model, matrices.in_class_order(matrix, scored, classes, checks), matrix.are_logits)
    elif vector is not None:
        column = roles.score_columns[0]
        code = single_scores.scored_class(
            column, vector, model.classes, truth, model.predicted, roles, positive, score_was_chosen, checks
        )
        model = with_single(model, single_scores.make_single_score(column, vector, code, roles, numbers, checks))
    return model, truth, order


def _in_percent(draft: Draft) -> bool:
    """Probabilities past 1 are either percentages or refused."""
    roles, stated = draft.roles, draft.vector if draft.matrix is None else draft.matrix.values
    return bool((roles.confidence or roles.probabilities) and stated is not None and (stated[:1000] > 1.5).any())


def _in_one_naming(
    draft: Draft, matrix: matrices.ScoreMatrix | None, rows: Array | None, values: Values
) -> tuple[list[str], Labels, Labels | None]:
    """The scored classes, the truth and the predictions, all in the same terms."""
    roles, checks = draft.roles, draft.checks
    known = draft.truth.take(rows)
    pred = draft.pred and draft.pred.take(rows)
    scored = list(listed_classes(roles).names) if roles.classes else []
    best = None
    if matrix is not None:
        best = (matrix.values if matrix.values.ndim == 2 else matrix.values.mean(axis=1)).argmax(axis=1)
        if not scored:
            return infer_score_classes(matrix.names, best, matrix.values.shape[-1], known, pred, checks)
    if scored:
        known, pred = name_indices_from_list(scored, known, pred, best)
    if pred is not None:
        known, pred = class_rules.bridge(known, pred, values.sheet.class_list, checks)
    return (
        (scored if matrix is None else order_stated_classes(matrix.names, matrix.values.shape[-1], scored)),
        known,
        pred,
    )


def with_single(model: ModelOutput, single: SingleScore) -> ModelOutput:
    if model.predicted is None and single.cut is not None and len(model.classes) == 2:
        code = single.class_code
        model = replace(model, predicted=np.where(single.values >= single.cut, np.int8(code), np.int8(1 - code)))
    return replace(model, single_score=single)


def _confidence(vector: Array, column: str, row_numbers: Array | None, checks: list[Check]) -> Array:
    if vector.max() <= 0 and suggests("logarithm", column):
        return np.exp(vector)
    if vector.max() <= 0 and vector.min() < -PROBABILITY_SLACK:
        finding = f"Read {quoted(column)} as log-probabilities, since none is above 0."
        checks.append(Check("info", finding, "If they are not, choose it as a scoring variant.", "sureness"))
        return np.exp(vector)
    return matrices.as_probabilities(vector, quoted(column), row_numbers, checks)


def with_matrix(model: ModelOutput, scores: Array, are_logits: bool) -> ModelOutput:
    if scores.ndim == 3:
        model, scores = replace(model, members=scores), scores.mean(axis=1)
    if model.predicted is None:
        model = replace(model, predicted=scores.argmax(axis=1).astype(choose_code_type(len(model.classes))))
    return replace(model, logits=scores) if are_logits else replace(model, probabilities=scores)


def _user_variants(values: Values, roles: Roles, rows: Array | None, checks: list[Check]) -> dict[str, UserVariant]:
    if both := set(roles.wrongness) & set(roles.sureness):
        raise InputError(f"{quote_list(both)} cannot mean both more likely wrong and more likely right. Choose one.")
    variants = {}
    for column in (*roles.wrongness, *roles.sureness):
        scores = matrices.unmasked(values.numbers(column).astype(np.float64, copy=False))
        scores = single_scores.bounded(scores if rows is None else scores[rows], column, checks)
        higher_is_wrong = column in roles.wrongness
        empty = np.isnan(scores)
        if empty.all():
            checks.append(Check("warning", f"{quoted(column)} is empty, so it is no scoring variant.", "Fill it in."))
            continue
        if empty.any():
            where = name_rows(empty, None if rows is None else rows + 1)
            finding = f"{quoted(column)} is empty in {where}. That variant ranks such rows as the most likely wrong."
            checks.append(
                Check("warning", finding, "Fill it in for a fair comparison; other results are not affected.")
            )
            worst = (
                np.nextafter(np.nanmax(scores), np.inf) if higher_is_wrong else np.nextafter(np.nanmin(scores), -np.inf)
            )
            scores = np.where(empty, worst, scores)
        variants[column] = UserVariant(scores, higher_is_wrong)
    return variants
