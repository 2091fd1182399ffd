"""A new file's labels, as codes into a rule's classes."""

from collections.abc import Sequence

import numpy as np

from errdash.building.graded import read_grades
from errdash.building.label_sets import flag_column, read_sets
from errdash.building.truth_column import read_truth
from errdash.data.layout import LabelColumns, Layout
from errdash.metrics.arrays import Array
from errdash.problems import InputError
from errdash.schema.assignment import Roles
from errdash.schema.columns import Values
from errdash.schema.labels import Labels, choose_code_type, find_label, normalize_label, parse_index
from errdash.tables.checks import name_rows
from errdash.tables.numbers import is_missing
from errdash.wording import quote_list, quoted

_IGNORE_INDEX = "-100"


def read_codes(values: Values, stated: LabelColumns, layout: Layout, classes: tuple[str, ...]) -> Array:
    """-1 where a row has no label."""
    columns = stated.columns
    if layout.is_multi_label:
        return _has_label(values, stated, classes[1])
    if len(columns) > 1 or columns[0] in values.sheet.blocks:
        labels = read_truth(values, Roles(one_hot=columns))
    else:
        labels = values.labels(columns[0])
        if all(map(is_missing, labels.names)) and not set(labels.names) & set(stated.meanings):
            return np.full(len(values.sheet), -1, np.int8)
        if layout.is_graded:
            return read_grades(values, columns[0]).codes
        labels = labels.respell_like(Labels(np.empty(0), (*classes, *stated.meanings)))
    written, codes = list(stated.meanings), []
    # Where 1 stands for the class "2", a 3 that was never seen need not be the class "3".
    is_renumbered = any(
        parse_index(name) is not None and normalize_label(name) != normalize_label(to)
        for name, to in stated.meanings.items()
    )
    for place, name in enumerate(labels.names):
        if (seen := find_label(written, name)) is not None:
            code: int | None = classes.index(stated.meanings[written[seen]])
        else:
            code = None if is_renumbered and parse_index(name) is not None else find_label(classes, name)
        if code is None and not is_missing(name) and name != _IGNORE_INDEX:
            raise _unknown(columns, name, labels.codes == place, classes)
        codes.append(-1 if code is None else code)
    return labels.spread(codes, -1, choose_code_type(len(classes)))


def _unknown(columns: Sequence[str], label: str, where: Array, classes: Sequence[str]) -> InputError:
    return InputError(
        f"{quote_list(columns, 2)} holds the class {quoted(label)} in {name_rows(where)}, but the rule knows only "
        f"{quote_list(classes, 10)}. Correct or empty those cells, or make a rule from rows that have this class."
    )


def _has_label(values: Values, stated: LabelColumns, label: str) -> Array:
    columns, names = stated.columns, list(stated.meanings.values())
    place = find_label(names, label)
    if len(columns) > 1 and place is not None and place < len(columns):
        flags = flag_column(values, columns[place])
    elif columns[0] in values.sheet.frame and values.sheet.frame[columns[0]].isna().all():
        flags = np.full(len(values.sheet), np.nan)
    else:
        grid = read_sets(values, columns[0], [label, *names])
        if grid.names is None:
            found = place if grid.values.shape[1] == len(names) else None
        elif (found := find_label(grid.names, label)) is None and parse_index(label) is None and place is not None:
            found = find_label(grid.names, place)
        if found is None and not grid.is_listed:
            raise InputError(f"{quoted(columns[0])} has no place for the label {quoted(label)}. Give it every label.")
        flags = np.zeros(len(values.sheet)) if found is None else grid.values[:, found]
    return np.nan_to_num(flags, nan=-1).astype(np.int8)
