"""errdash's own columns about labels that look wrong, which `selection.py` lists."""

from typing import TYPE_CHECKING

import numpy as np

from errdash.data.conditions import Condition
from errdash.data.scores import Scale
from errdash.evaluation.copies import find_copies
from errdash.evaluation.own_columns import LabelColumn, ScoreColumn
from errdash.evaluation.suspects import find_suspects
from errdash.evaluation.words import Words
from errdash.wording import shortened

if TYPE_CHECKING:
    from errdash.evaluation.evaluation import Evaluation


def compute_label_column(evaluation: "Evaluation", name: str) -> LabelColumn | ScoreColumn:
    """Return @suspect, @suggestion or @copies for the focus model's test rows."""
    rows = evaluation.focus.given_rows
    if name == "@copies":
        copies, numbers = find_copies(rows), np.full(len(rows), np.nan)
        numbers[copies.positions] = copies.numbers
        return ScoreColumn(numbers, Scale("copies"))
    suspects, codes = find_suspects(evaluation), np.full(len(rows), -1, rows.truth.dtype)
    positions = suspects.positions[: suspects.stop]
    codes[positions] = rows.truth[positions] if name == "@suspect" else suspects.suggested[: suspects.stop]
    return LabelColumn(codes, rows.classes)


def word_label_condition(words: Words, condition: Condition) -> str:
    """Return a clause to follow "the rows where"."""
    values = " or ".join(shortened(name) for name in words.each(condition.texts))
    match condition.column, condition.relation:
        case "@copies", "is not missing":
            return "a copy has another label"
        case "@copies", "=":
            return f"content is that of row {values}"
        case "@suspect", "is not missing":
            return "label is suspect"
        case "@suspect", "is missing":
            return "label is not suspect"
        case "@suspect", "=" | "in":
            return f"suspect label is {values}"
        case "@suggestion", "=" | "in":
            return f"suggestion is {values}"
    return str(Condition(condition.column.removeprefix("@"), condition.relation, condition.value))
