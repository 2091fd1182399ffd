"""The truth as labels, from one column or from one-hot ones. Regression and multi-label truths are refused."""

import numpy as np

from errdash.building.graded import read_grades
from errdash.metrics.arrays import Array
from errdash.problems import InputError
from errdash.schema.assignment import Roles
from errdash.schema.columns import Values
from errdash.schema.labels import Labels, choose_code_type, find_joined_labels, find_list_labels, normalize_label
from errdash.schema.measures import in_unit_range, is_whole, is_zero_or_one
from errdash.schema.score_classes import find_column_classes
from errdash.tables.checks import name_rows
from errdash.wording import quote_list, quoted

REGRESSION = "This looks like regression, and errdash judges classifiers only."
_MULTI_LABEL = "Some rows have several labels. Say that the file is multi-label, with a score for each label."


def read_truth(values: Values, roles: Roles) -> Labels:
    if roles.correct:
        return read_grades(values, roles.correct)
    columns = roles.truth_columns
    if not columns:
        raise InputError("No column holds the true labels. Choose the truth column.", "truth")
    if block := values.sheet.blocks.get(columns[0]):
        names = block.labels or tuple(map(str, range(block.values.shape[-1])))
        return _from_one_hot(block.values, names, columns)
    if len(columns) > 1:
        matrix = np.column_stack([_flags(values, column) for column in columns])
        return _from_one_hot(matrix, tuple(find_column_classes(columns, [])), columns)
    _refuse_measurements(values, columns[0], roles.pred)
    labels = values.labels(columns[0])
    _refuse_label_sets(labels, columns[0])
    return labels


def _flags(values: Values, column: str) -> Array:
    if values.sample(column) is not None:
        return values.numbers(column)
    labels = values.labels(column)  # True and False, as pandas.get_dummies writes them
    return labels.spread([{"0": 0, "1": 1}.get(normalize_label(name), 2) for name in labels.names], 0, np.int8)


def _from_one_hot(matrix: Array, names: tuple[str, ...], columns: tuple[str, ...]) -> Labels:
    if matrix.ndim != 2 or not is_zero_or_one(matrix):
        cause = (
            _MULTI_LABEL
            if is_whole(matrix)
            else "Soft labels and regression are not supported. Choose the truth column."
        )
        raise InputError(f"The truth in {quote_list(columns)} is not one-hot. {cause}", "truth")
    hot = matrix == 1
    ones = hot.sum(axis=1)
    if (ones > 1).any():
        raise InputError(
            f"The truth in {quote_list(columns)} marks several classes in {name_rows(ones > 1)}. {_MULTI_LABEL}"
        )
    codes = np.where(ones == 1, hot.argmax(axis=1), -1).astype(choose_code_type(len(names)))
    return Labels(codes, names, {name: at for at, name in enumerate(names)}).take(np.arange(len(codes)))


def _refuse_measurements(values: Values, column: str, pred: str | None) -> None:
    """Decimals are codes where there are few of them, or where the model often hits them exactly."""
    sample = values.sample(column)
    if sample is None or is_whole(sample) or values.sheet.frame[column].dtype.kind != "f":
        return
    known, fractional = sample[~np.isnan(sample)], sample % 1 > 0
    distinct, said = len(np.unique(known)), values.sample(pred) if pred else None
    is_hit = said is not None and said.ndim == 1 and np.mean((said == sample)[fractional]) > 0.3
    if not is_hit and distinct > min(20, len(known) / 2):
        finding = f"The truth {quoted(column)} holds measurements such as {sample[fractional][0]:g}. {REGRESSION}"
        if in_unit_range(known):
            raise InputError(f"{finding} If these are scores, choose the truth column.", "truth")
        raise InputError(f"{finding} Turn the values into classes first.")


def _refuse_label_sets(labels: Labels, column: str) -> None:
    if lists := find_list_labels(labels):
        raise InputError(
            f"The truth {quoted(column)} holds lists such as {quoted(max(lists, key=len))}. {_MULTI_LABEL}"
        )
    if joined := find_joined_labels(labels):
        raise InputError(f"The truth {quoted(column)} joins labels, as in {quoted(joined[0])}. {_MULTI_LABEL}")
