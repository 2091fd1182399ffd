"""True and predicted labels as codes, read by a Layout. Labelled files and new ones both come this way."""

from collections.abc import Sequence

import numpy as np

from errdash.data.layout import LabelColumns, Layout
from errdash.data.output import GRADES
from errdash.metrics.arrays import Array
from errdash.problems import InputError
from errdash.schema.assignment import Roles
from errdash.schema.classes import marks_errors
from errdash.schema.columns import Values
from errdash.schema.labels import (
    Labels,
    choose_code_type,
    find_joined_labels,
    find_label,
    find_list_labels,
    is_gap,
    normalize_label,
    parse_grades,
    parse_index,
)
from errdash.schema.measures import in_unit_range, is_whole, is_zero_or_one
from errdash.schema.multilabel import Grid, read_flags, read_label_sets
from errdash.schema.score_classes import find_column_classes
from errdash.schema.score_scales import REGRESSION
from errdash.tables.checks import name_rows
from errdash.tables.numbers import is_missing
from errdash.wording import quote_list, quoted

_MULTI_LABEL = "Some rows have several labels. Say that the file is multi-label, with a score for each label."


def encode_labels(labels: Labels, stated: LabelColumns, classes: tuple[str, ...]) -> Array:
    """Return codes into `classes`, with -1 where a row has no label. A label that is no class is an error."""
    code_of = {name: code for code, name in enumerate(classes)}
    codes = [
        code_of[stated.meanings[name]] if name in stated.meanings else _encode_unseen(name, labels, stated, classes)
        for name in labels.names
    ]
    code_type = choose_code_type(len(classes))
    if codes == list(range(len(codes))) and labels.codes.dtype == code_type:
        return labels.codes
    return labels.spread(codes, -1, code_type)


def _encode_unseen(label: str, labels: Labels, stated: LabelColumns, classes: tuple[str, ...]) -> int:
    """Return the code of a label that the file which settled the layout did not write in just this way."""
    written = list(stated.meanings)
    if (place := find_label(written, label)) is not None:
        return classes.index(stated.meanings[written[place]])
    # Where 1 stands for the class "2", a 3 that was never seen need not be the class "3".
    is_renumbered = parse_index(label) is not None and any(
        parse_index(name) is not None and normalize_label(name) != normalize_label(meaning)
        for name, meaning in stated.meanings.items()
    )
    if not is_renumbered and (code := find_label(classes, label)) is not None:
        return code
    if is_gap(label) or (label == "-1" and len(labels.names) > 2):  # beside one label, -1 is the other side
        return -1
    where = name_rows(labels.codes == labels.names.index(label))
    raise InputError(
        f"{quote_list(stated.columns, 2)} holds the class {quoted(label)} in {where}, but the rule knows only "
        f"{quote_list(classes, 10)}. Correct or empty those cells, or make a rule from rows that have this class."
    )


def select_labels(grid: Grid, order: Sequence[str], labels: Sequence[str]) -> Array:
    """Return a column for each of these labels, which is 0 where no row lists it. Positions count through `order`."""
    places = {normalize_label(name): place for place, name in enumerate(grid.get_labels(order))}
    selected = np.zeros((len(grid.values), len(labels)), grid.values.dtype, order="F")
    for at, label in enumerate(labels):
        if (place := places.get(normalize_label(label))) is not None:
            selected[:, at] = grid.values[:, place]
    return selected


def read_codes(values: Values, stated: LabelColumns, layout: Layout, classes: tuple[str, ...]) -> Array:
    """Return the labels in these columns as codes into `classes`, with -1 where a row has none."""
    if layout.is_multi_label:
        return np.nan_to_num(_read_one_label(values, stated, classes[1]), nan=-1).astype(np.int8)
    if (one_hot := _read_one_hot(values, stated.columns)) is not None:
        return encode_labels(one_hot, stated, classes)
    labels = values.labels(stated.columns[0])
    if all(map(is_missing, labels.names)) and not set(labels.names) & set(stated.meanings):
        return np.full(len(values.sheet), -1, np.int8)
    if layout.is_graded:
        return read_grades(values, stated.columns[0]).codes
    return encode_labels(labels.respell_like(Labels(np.empty(0), (*classes, *stated.meanings))), stated, classes)


def _read_one_label(values: Values, stated: LabelColumns, label: str) -> Array:
    """Return 1 where a row has the label among its several, 0 where it has not, and NaN where it does not say."""
    columns, order = stated.columns, list(stated.meanings.values())
    if len(columns) > 1 and (place := find_label(order[: len(columns)], label)) is not None:
        return read_flags(values, columns[place])
    if columns[0] in values.sheet.frame and values.sheet.frame[columns[0]].isna().all():
        return np.full(len(values.sheet), np.nan)
    grid = read_label_sets(values, columns[0], [label, *order])
    names = grid.get_labels(order)
    if not grid.is_listed and (len(names) != grid.values.shape[1] or find_label(names, label) is None):
        raise InputError(f"{quoted(columns[0])} has no place for the label {quoted(label)}. Give it every label.")
    return select_labels(grid, order, [label])[:, 0]


def read_truth(values: Values, roles: Roles) -> Labels:
    """Return the truth as the file writes it. Measurements, and several labels a row, are refused."""
    columns = roles.truth_columns
    if not columns:
        raise InputError("No column holds the true labels. Choose the truth column.", "truth")
    if (one_hot := _read_one_hot(values, columns)) is not None:
        return one_hot
    _refuse_measurements(values, columns[0], roles.pred)
    labels, truth = values.labels(columns[0]), f"The truth {quoted(columns[0])}"
    if lists := find_list_labels(labels):
        raise InputError(f"{truth} holds lists such as {quoted(max(lists, key=len))}. {_MULTI_LABEL}")
    if joined := find_joined_labels(labels):
        raise InputError(f"{truth} joins labels, as in {quoted(joined[0])}. {_MULTI_LABEL}")
    return labels


def read_grades(values: Values, column: str) -> Labels:
    """Return codes into GRADES, whether or not both occur."""
    labels = values.labels(column)
    codes = parse_grades(labels)
    if codes is not None:
        return Labels(np.where(codes < 0, codes, 1 - codes) if marks_errors(column, labels) else codes, GRADES)
    numbers = values.sample(column)
    if numbers is not None and in_unit_range(numbers) and not is_zero_or_one(numbers):
        raise InputError(
            f"{quoted(column)} gives partial credit, such as {numbers[(numbers != 0) & (numbers < 1)][0]:g}, but "
            "a row must be right or wrong. Round it to 0 or 1 at your pass mark, or choose another column.",
            "correct",
        )
    raise InputError(
        f"{quoted(column)} holds {quote_list(labels.sorted_names, 5) or 'nothing'}, but a row must be "
        "right or wrong. Write 1 and 0, true and false, or correct and wrong; or choose another column.",
        "correct",
    )


def _read_one_hot(values: Values, columns: tuple[str, ...]) -> Labels | None:
    """Return the labels in a column of vectors or in a column a class, or None for a plain column."""
    if block := values.sheet.blocks.get(columns[0]):
        matrix, names = block.values, block.labels or tuple(map(str, range(block.values.shape[-1])))
    elif len(columns) > 1:
        matrix = np.column_stack([_read_zero_or_one(values, column) for column in columns])
        names = tuple(find_column_classes(columns, []))
    else:
        return None
    truth = f"The truth in {quote_list(columns)}"
    if matrix.ndim != 2 or not is_zero_or_one(matrix):
        soft = "Soft labels and regression are not supported. Choose the truth column."
        raise InputError(f"{truth} is not one-hot. {_MULTI_LABEL if is_whole(matrix) else soft}", "truth")
    is_hot = matrix == 1
    ones = is_hot.sum(axis=1)
    if (ones > 1).any():
        raise InputError(f"{truth} marks several classes in {name_rows(ones > 1)}. {_MULTI_LABEL}")
    codes = np.where(ones == 1, is_hot.argmax(axis=1), -1).astype(choose_code_type(len(names)))
    return Labels(codes, names, {name: at for at, name in enumerate(names)}).take(np.arange(len(codes)))


def _read_zero_or_one(values: Values, column: str) -> Array:
    if values.sample(column) is not None:
        return values.numbers(column)
    labels = values.labels(column)  # True and False, as pandas.get_dummies writes them
    return labels.spread([{"0": 0, "1": 1}.get(normalize_label(name), 2) for name in labels.names], 0, np.int8)


def _refuse_measurements(values: Values, column: str, pred: str | None) -> None:
    """Decimals are codes where there are few of them, or where the model often hits them exactly."""
    sample = values.sample(column)
    if sample is None or is_whole(sample) or values.kinds[column] != "f":
        return
    known, fractional = sample[~np.isnan(sample)], sample % 1 > 0
    predicted = values.sample(pred) if pred else None
    is_hit = predicted is not None and predicted.ndim == 1 and np.mean((predicted == sample)[fractional]) > 0.3
    if not is_hit and len(np.unique(known)) > min(20, len(known) / 2):
        finding = f"The truth {quoted(column)} holds measurements such as {sample[fractional][0]:g}. {REGRESSION}"
        if in_unit_range(known):
            raise InputError(f"{finding} If these are scores, choose the truth column.", "truth")
        raise InputError(f"{finding} Turn the values into classes first.")
