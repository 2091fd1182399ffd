"""The truth of a file whose rows are only right or wrong."""

import re

import numpy as np

from errdash.data.output import GRADES
from errdash.problems import Check, InputError
from errdash.schema.columns import Values
from errdash.schema.labels import Labels, get_polarity, parse_grades, sort_labels
from errdash.schema.measures import in_unit_range, is_zero_or_one
from errdash.schema.names import split_words
from errdash.wording import quote_list, quoted

_ERROR_WORD = re.compile(r"wrong|err|errors?|incorrect|mistakes?|misclassified|fail(ed|ure)?|hallucinat\w+")


def read_grades(values: Values, column: str) -> Labels:
    """Codes into GRADES, whether or not both occur."""
    labels = values.labels(column)
    codes = parse_grades(labels)
    if codes is None:
        numbers = values.sample(column)
        if numbers is not None and in_unit_range(numbers) and not is_zero_or_one(numbers):
            raise InputError(
                f"{quoted(column)} gives partial credit, such as {numbers[(numbers != 0) & (numbers < 1)][0]:g}, but "
                "a row must be right or wrong. Round it to 0 or 1 at your pass mark, or choose another column.",
                "correct",
            )
        raise InputError(
            f"{quoted(column)} holds {quote_list(sort_labels(labels.names), 5) or 'nothing'}, but a row must be "
            "right or wrong. Write 1 and 0, true and false, or correct and wrong; or choose another column.",
            "correct",
        )
    return Labels(np.where(codes < 0, codes, 1 - codes) if _marks_errors(column, labels) else codes, GRADES)


def grade_checks(values: Values, column: str) -> list[Check]:
    if not _marks_errors(column, values.labels(column)):
        return []
    finding = f"By its name, {quoted(column)} marks the rows that are wrong."
    return [Check("info", finding, "If it marks those that are right, rename it.")]


def _marks_errors(column: str, labels: Labels) -> bool:
    """A yes or a 1 means what the name says; words such as "correct" speak for themselves."""
    said = split_words(column)
    is_named_so = any(map(_ERROR_WORD.fullmatch, said)) != bool({"no", "not", "non", "free"} & set(said))
    return is_named_so and any(get_polarity(name) is not None for name in labels.names)
