"""Roles and a sheet to validated Predictions. Nothing here looks for a column."""

from dataclasses import dataclass, field, replace

import numpy as np

from errdash.building import classes as class_rules
from errdash.building import matrices, single_scores
from errdash.building.graded import grade_checks, read_grades
from errdash.metrics.arrays import PROBABILITY_SLACK, Array
from errdash.predictions import GRADES, Predictions, UserVariant
from errdash.problems import Check, InputError
from errdash.roles.assignment import THE_PREDICTION, THE_SCORES, Roles
from errdash.roles.class_names import classes_of_columns
from errdash.roles.column_order import name_columns
from errdash.roles.labels import Labels, code_type
from errdash.roles.names import suggests_log_probability
from errdash.roles.values import Values
from errdash.tables.checks import quoted_list, rows_at
from errdash.wording import count, quoted


@dataclass
class Draft:
    """One model's columns, read but with every row still in."""

    name: str
    roles: Roles
    truth: Labels
    pred: Labels | None
    matrix: matrices.ScoreMatrix | None
    vector: Array | None  # a confidence or a single score
    checks: list[Check] = field(default_factory=list)

    def gaps(self) -> dict[str, Array]:
        """For each reason to leave rows out, those rows."""
        roles = self.roles
        lacking = f"true label in {quoted_list(roles.truth_columns, 2)}"
        found = {f"no grade in {quoted(roles.correct)}" if roles.correct else f"no {lacking}": self.truth.codes < 0}
        if self.pred is not None and roles.pred:
            found[f"no predicted label in {quoted(roles.pred)}"] = self.pred.codes < 0
        if self.matrix is not None:
            found[f"no usable score in {quoted_list(self.matrix.columns, 2)}"] = self.matrix.gaps()
        if self.vector is not None:
            found[f"no score in {quoted(roles.score_columns[0])}"] = np.isnan(self.vector)
        return found


def read_draft(values: Values, name: str, roles: Roles, truth: Labels) -> Draft:
    if roles.correct:
        return _graded_draft(values, name, roles, roles.correct)
    _check_roles(roles)
    columns = roles.score_columns
    pred = None if roles.pred is None else values.labels(roles.pred)
    matrix = vector = None
    if len(columns) > 1 or (columns and not roles.confidence and columns[0] in values.sheet.blocks):
        matrix = matrices.read_matrix(values, columns, bool(roles.logits), len(truth.keys))
    elif columns:
        vector = values.numbers(columns[0]).astype(np.float64, copy=False)
    checks: list[Check] = []
    scored = classes_of_columns(matrix.names, truth.names) if matrix and matrix.names else []
    truth, pred = class_rules.without_missing_words(truth, pred, scored, bool(columns), checks)
    return Draft(name, roles, truth, pred, matrix, vector, checks)


def _graded_draft(values: Values, name: str, roles: Roles, column: str) -> Draft:
    if for_classes := (*roles.probabilities, *roles.logits, *roles.score):
        raise InputError(
            f"Rows that are only right or wrong have no classes for {quoted_list(for_classes, 3)} to score. "
            "Choose it as the confidence, or as a scoring variant.",
            "confidence",
        )
    vector = values.numbers(roles.confidence).astype(np.float64, copy=False) if roles.confidence else None
    # Each model of a file has its own grades.
    return Draft(name, roles, read_grades(values, column), None, None, vector, grade_checks(values, column))


def _check_roles(roles: Roles) -> None:
    given = [role for role in ("probabilities", "logits", "confidence", "score") if getattr(roles, role)]
    if len(given) > 1:
        raise InputError(
            f"A model has one kind of scores, but both {given[0]} and {given[1]} are set. "
            "Keep one; another column can be a scoring variant (--sureness COL)."
        )
    if roles.pred is None and roles.confidence:
        raise InputError(
            f"The confidence {quoted(roles.confidence)} needs the label that it is for. Choose {THE_PREDICTION}."
        )
    if roles.pred is None and not given:
        raise InputError(f"No column holds predictions or scores. Choose {THE_PREDICTION}, or {THE_SCORES}.")
    if twice := set(roles.truth_columns) & {roles.pred, *roles.score_columns}:
        raise InputError(
            f"{quoted_list(twice)} cannot be both the truth and the model's output. Choose another for one."
        )


def build_model(
    draft: Draft, values: Values, rows: Array | None, positive: str | None, score_was_chosen: bool
) -> Predictions:
    """The model on these rows (None for all). Adds to the draft's checks."""
    roles, checks = draft.roles, draft.checks
    numbers = None if rows is None else rows + 1
    vector = draft.vector if draft.vector is None or rows is None else draft.vector[rows]
    if roles.correct:
        grades = draft.truth.codes if rows is None else draft.truth.codes[rows]
        return Predictions(
            draft.name,
            GRADES,
            np.full_like(grades, GRADES.index("right")),
            truth=grades,
            confidence=None if vector is None else _confidence(vector, roles.score_columns[0], numbers, checks),
            user_variants=_user_variants(values, roles, rows, checks),
            row_numbers=numbers,
            is_graded=True,
        )
    truth, pred = draft.truth.take(rows), draft.pred and draft.pred.take(rows)
    scored: list[str] = []
    matrix = draft.matrix and matrices.checked(draft.matrix.take(rows), numbers, checks)
    if matrix is not None:
        best = (matrix.values if matrix.values.ndim == 2 else matrix.values.mean(axis=1)).argmax(axis=1)
        scored, truth, pred = name_columns(matrix.names, best, matrix.values.shape[-1], truth, pred, checks)
    if pred is not None and matrix is None:
        truth, pred = class_rules.bridge(truth, pred, values.sheet.class_list, checks)
    if vector is not None and not roles.confidence:
        scored = single_scores.unseen_class(roles.score_columns[0], truth, pred, roles.score_label or positive)
    classes = class_rules.Classes(truth, pred, scored, checks)
    model = Predictions(
        draft.name,
        classes.names,
        None if pred is None else classes.codes(pred),
        truth=classes.codes(truth),
        user_variants=_user_variants(values, roles, rows, checks),
        row_numbers=numbers,
    )
    if matrix is not None:
        return _with_matrix(model, matrices.in_class_order(matrix, scored, classes, checks), matrix.are_logits)
    if vector is None:
        return model
    column = roles.score_columns[0]
    if roles.confidence:
        return replace(model, confidence=_confidence(vector, column, numbers, checks))
    code = single_scores.scored_class(
        column, vector, model.classes, model.truth, model.predicted, roles, positive, score_was_chosen, checks
    )
    single = single_scores.make_single_score(column, _finite(vector, column, checks), code, roles, numbers, checks)
    if model.predicted is None and single.cut is not None and len(model.classes) == 2:
        model = replace(model, predicted=np.where(single.values >= single.cut, np.int8(code), np.int8(1 - code)))
    return replace(model, single_score=single)


def _confidence(vector: Array, column: str, row_numbers: Array | None, checks: list[Check]) -> Array:
    if vector.max() <= 0 and suggests_log_probability(column):
        return np.exp(vector)
    if vector.max() <= 0 and vector.min() < -PROBABILITY_SLACK:
        finding = f"Read {quoted(column)} as log-probabilities, since none is above 0."
        checks.append(Check("info", finding, "If they are not, choose it as a scoring variant.", "sureness"))
        return np.exp(vector)
    return matrices.as_probabilities(vector, quoted(column), row_numbers, checks)


def _with_matrix(model: Predictions, scores: Array, are_logits: bool) -> Predictions:
    if scores.ndim == 3:
        model, scores = replace(model, members=scores), scores.mean(axis=1)
    if model.predicted is None:
        model = replace(model, predicted=scores.argmax(axis=1).astype(code_type(len(model.classes))))
    return replace(model, logits=scores) if are_logits else replace(model, probabilities=scores)


def _finite(values: Array, column: str, checks: list[Check]) -> Array:
    """Infinities as values just past the finite ones, which ranks them the same."""
    infinite = np.isinf(values)
    if not infinite.any():
        return values
    reach = np.abs(values[np.isfinite(values)]).max(initial=0) + 1000
    finding = f"{quoted(column)} is infinite in {count(int(infinite.sum()), 'row')}, ranked as its most extreme."
    checks.append(Check("info", finding, "This needs no action."))
    return np.clip(values, -reach, reach)


def _user_variants(values: Values, roles: Roles, rows: Array | None, checks: list[Check]) -> dict[str, UserVariant]:
    if both := set(roles.wrongness) & set(roles.sureness):
        raise InputError(f"{quoted_list(both)} cannot mean both more likely wrong and more likely right. Choose one.")
    variants = {}
    for column in (*roles.wrongness, *roles.sureness):
        scores = values.numbers(column).astype(np.float64, copy=False)
        scores = _finite(scores if rows is None else scores[rows], column, checks)
        higher_is_wrong = column in roles.wrongness
        empty = np.isnan(scores)
        if empty.all():
            checks.append(Check("warning", f"{quoted(column)} is empty, so it is no scoring variant.", "Fill it in."))
            continue
        if empty.any():
            where = rows_at(empty, None if rows is None else rows + 1)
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
