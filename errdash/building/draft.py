"""One model's columns, read by their roles, and the rows in which they have gaps."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from errdash.building import classes as class_rules
from errdash.building import matrices, single_scores
from errdash.building.graded import grade_checks, read_grades
from errdash.metrics.arrays import Array
from errdash.problems import Check, InputError
from errdash.schema.assignment import Roles
from errdash.schema.columns import Values
from errdash.schema.labels import Labels, are_codes, read_labels
from errdash.schema.score_classes import find_column_classes
from errdash.wording import quote_list, quoted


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
        what, columns = ("grade", (roles.correct,)) if roles.correct else ("true label", roles.truth_columns)
        found = {f"no {what} in {quote_list(columns, 2)}": self.truth.codes < 0}
        if self.pred is not None:
            found[f"no predicted label in {quoted(roles.pred or '')}"] = self.pred.codes < 0
        if self.matrix is not None:
            found[f"no usable score in {quote_list(self.matrix.columns, 2)}"] = self.matrix.gaps()
        if self.vector is not None:
            column = roles.score_columns[0]
            found[f"no score in {quoted(column)}"] = np.isnan(self.vector)
            if (infinite := np.isinf(self.vector)).any():
                if roles.confidence and not (self.vector[~infinite] > 0).any():
                    infinite = self.vector == np.inf  # minus infinity is the logarithm of 0
                if roles.confidence or single_scores.is_probability(column, self.vector, roles):
                    found[f"an infinite probability in {quoted(column)}"] = infinite
        return found


def read_draft(values: Values, name: str, roles: Roles, truth: Labels | None) -> Draft:
    """`truth` is None where rows are only right or wrong: each model of a file has its own grades."""
    _check_roles(roles)
    columns, checks = roles.score_columns, list[Check]()
    matrix = vector = None
    if len(columns) > 1 or (columns and not roles.confidence and columns[0] in values.sheet.blocks):
        width = len(roles.classes if roles.classes or truth is None else truth.keys)
        matrix = matrices.read_matrix(values, columns, bool(roles.logits), width)
    elif columns:
        vector = matrices.unmasked(values.numbers(columns[0]).astype(np.float64, copy=False))
    if roles.correct:
        grades = read_grades(values, roles.correct)
        return Draft(name, roles, grades, None, None, vector, grade_checks(values, roles.correct))
    assert truth is not None
    pred = None if roles.pred is None else values.labels(roles.pred).respell_like(truth)
    if roles.pred and values.kinds[roles.pred] in "iuf" and are_codes(truth.names):
        finding = f"Zeros tell the classes apart, but {quoted(roles.pred)} was read as numbers, which have lost theirs."
        checks.append(Check("doubt", finding, "Give the codes a letter in both columns, such as c0101."))
    scored = find_column_classes(matrix.names, truth.names) if matrix and matrix.names else []
    truth, pred = class_rules.without_missing_words(truth, pred, [*scored, *roles.classes], bool(columns), checks)
    return Draft(name, roles, truth, pred, matrix, vector, checks)


def listed_classes(roles: Roles) -> Labels:
    """The user's classes in their order, spelled as a column of them would be."""
    labels = read_labels(pd.Series(roles.classes, dtype="str"))
    if len(labels.names) < len(roles.classes):
        raise InputError(
            f"The classes {quote_list(roles.classes)} repeat or leave one empty. List each once.", "classes"
        )
    return labels


def _check_roles(roles: Roles) -> None:
    given = [role for role in ("probabilities", "logits", "confidence", "score") if getattr(roles, role)]
    if len(given) > 1:
        raise InputError(
            f"A model has one kind of scores, but both {given[0]} and {given[1]} are set. "
            "Keep one; another column can be a scoring variant.",
            "sureness",
        )
    if roles.correct:
        if given and not roles.confidence:
            raise InputError(
                f"Rows that are only right or wrong have no classes for {quote_list(roles.score_columns, 3)} to "
                "score. Choose it as a scoring variant, or as the confidence.",
                "confidence",
            )
    elif roles.pred is None and roles.confidence:
        raise InputError(
            f"The confidence {quoted(roles.confidence)} needs the label that it is for. Choose the prediction column.",
            "pred",
        )
    elif roles.pred is None and not given:
        raise InputError(
            "No column holds predictions or scores. Choose the score columns, or the prediction column.", "pred"
        )
    if twice := set(roles.truth_columns) & {roles.pred, *roles.score_columns}:
        raise InputError(
            f"{quote_list(twice)} cannot be both the truth and the model's output. Choose another for one."
        )
