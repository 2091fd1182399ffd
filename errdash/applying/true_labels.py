"""New rows' true labels. One that is none of the rule's classes makes its row an error."""

from dataclasses import replace

import numpy as np

from errdash.applying.rule import SavedRule
from errdash.building.labels import read_codes
from errdash.data.layout import LabelColumns
from errdash.metrics.arrays import Array
from errdash.problems import Check
from errdash.schema.columns import Values
from errdash.schema.labels import Labels, choose_code_type, find_label, is_gap
from errdash.schema.unknown_labels import is_unknown_word
from errdash.tables.checks import name_rows
from errdash.wording import quote_list


def read_true_codes(rule: SavedRule, values: Values, stated: LabelColumns, checks: list[Check] | None) -> Array:
    """Return codes into `rule.true_classes`, with -1 where a row has no label.

    Without `checks` to say so in, only a word such as "ood" makes a class unknown, and any other is an error.
    """
    unseen = _find_unseen_labels(rule, values, stated, is_told=checks is not None)
    widened = replace(stated, meanings={**stated.meanings, **{label: label for label in unseen}})
    codes = read_codes(values, widened, rule.roles, (*rule.classes, *unseen))
    unknown_code = len(rule.classes)
    if unseen and checks is not None:
        finding = (
            f"The truth is none of the model's classes in {name_rows(codes >= unknown_code)}: {quote_list(unseen)}."
        )
        checks.append(
            Check("warning", f"{finding} Such rows count as errors.", "If that is a misspelling, correct it.")
        )
    return np.minimum(codes.astype(choose_code_type(unknown_code + len(unseen) + 1)), unknown_code)


def _find_unseen_labels(rule: SavedRule, values: Values, stated: LabelColumns, *, is_told: bool) -> list[str]:
    """Where half of the labels are unseen, the file likelier writes the classes in another way, and is refused."""
    roles, column = rule.roles, stated.columns[0]
    if roles.is_graded or roles.is_multi_label or len(stated.columns) > 1 or column in values.sheet.blocks:
        return []
    known = (*rule.classes, *stated.meanings)
    labels = values.labels(column).respell_like(Labels(np.empty(0), known))
    rows = {name: size for name, size in zip(labels.names, labels.support, strict=True) if not is_gap(name)}
    unseen = [
        name
        for name in rows
        if name != "-1" and all(find_label(part, name) is None for part in (rule.classes, list(stated.meanings)))
    ]
    named = [name for name in unseen if is_unknown_word(name)]
    are_few = 2 * sum(rows[name] for name in unseen if name not in named) < sum(rows.values())
    return unseen if are_few and is_told else named
