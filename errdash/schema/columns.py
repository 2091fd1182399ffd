"""What can be said of each column by itself, and of two columns' classes. All of it is judged on a sample."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property, wraps

import numpy as np

from errdash.metrics.arrays import Array
from errdash.schema.labels import Labels, key, polarity
from errdash.schema.measures import in_unit_range, is_whole
from errdash.schema.names import Name, parse_name, suggests, words
from errdash.schema.values import Values
from errdash.tables.numbers import is_missing

Tag = tuple[str, ...]  # the words that tell one model's columns from another's

FEW_ROWS = 30  # too few to expect that a model agrees with its truth
MOST_DECIMAL_CODES = 100
_LIST = re.compile(r"\[.*\]|\{.*\}|\(.*,\)")
_RANGE = re.compile(r"\[[-\d.]+, ?[-\d.]+\]")


def _once(test: Callable[["Columns", str], bool]) -> Callable[["Columns", str], bool]:
    """Every candidate truth asks the same of every column."""

    @wraps(test)
    def remembered(table: "Columns", column: str) -> bool:
        if (test, column) not in table.answers:
            table.answers[test, column] = test(table, column)
        return table.answers[test, column]

    return remembered


@dataclass(frozen=True, eq=False)
class Columns:
    values: Values
    from_truth_file: frozenset[str] = frozenset()
    answers: dict[tuple[object, str], bool] = field(default_factory=dict, init=False, repr=False)

    @property
    def rows(self) -> int:
        return len(self.values.sampled)

    def name(self, column: str) -> Name:
        return parse_name("" if column in self.values.sheet.unnamed else self.as_in_file(column))

    def as_in_file(self, column: str) -> str:
        return column.removesuffix(" (truth file)") if column in self.from_truth_file else column

    def tag(self, text: str, truth: Iterable[str]) -> Tag:
        """The unknown words of a name, but for those of the truth's name, as in P (Churn=Yes)."""
        subject = {word for column in list(truth)[:1] for word in words(self.as_in_file(column))}
        return tuple(word for word in self.name(text).rest if word not in subject)

    @cached_property
    def row_keys(self) -> frozenset[str]:
        """Named like an id or an index, or nameless at the start of a file, and different in most rows."""
        sheet = self.values.sheet
        keys = {c for c in sheet.frame.columns if suggests("key", c) and self._distinct_share(c) > 0.9}
        for own in ([c for c in sheet.columns if (c in self.from_truth_file) == theirs] for theirs in (False, True)):
            if len(own) > 1 and own[0] in sheet.unnamed and not self.is_block(own[0]):
                has_header = not sheet.unnamed.issuperset(own)
                if has_header or (self._distinct_share(own[0]) == 1 and len(sheet) > 3):
                    keys.add(own[0])
        return frozenset(c for c in keys if not self.name(c).is_role and not self.is_fractional(c))

    def _distinct_share(self, column: str) -> float:
        return self.values.sheet.frame[column].iloc[self.values.sampled].nunique() / self.rows

    def is_block(self, column: str) -> bool:
        return column in self.values.sheet.blocks

    def numbers(self, *columns: str) -> Array:
        """One row for each sampled row; an ensemble as its mean."""
        matrix = self.values.sample_matrix(columns)
        return matrix.mean(axis=1) if matrix.ndim == 3 else matrix

    @_once
    def is_number(self, column: str) -> bool:
        if self.is_block(column) or self.values.kinds[column] == "b":
            return False
        sample = self.values.sample(column)
        return sample is not None and not np.isnan(sample).all()

    @_once
    def is_fractional(self, column: str) -> bool:
        sample = self.values.sample(column)
        return sample is not None and not is_whole(sample)

    @_once
    def is_share(self, column: str) -> bool:
        return self.is_number(column) and in_unit_range(self.numbers(column))

    @_once
    def is_label(self, column: str) -> bool:
        """Codes such as 401.9 and half-star ratings are labels; measurements and probabilities are not."""
        if self.is_block(column) or self.values.kinds[column] == "M":
            return False
        if not self.is_fractional(column):
            return bool(self.labels(column).names)
        distinct = np.unique(self.numbers(column))
        return bool(np.nanmax(distinct) > 1) and len(distinct) <= min(MOST_DECIMAL_CODES, self.rows / 3)

    def labels(self, column: str) -> Labels:
        return self.values.sample_labels(column)

    @_once
    def is_flag(self, column: str) -> bool:
        return self.is_label(column) and self.labels(column).keys <= {"0", "1"}

    def are_recodings(self, first: str, second: str) -> bool:
        one, two = (self.labels(column).codes.astype(np.int64) + 1 for column in (first, second))
        return len(np.unique(one * (two.max() + 1) + two)) == len(np.unique(one)) == len(np.unique(two))


def is_gap(label: str) -> bool:
    return is_missing(label) or label == "-100"


def is_generic(labels: Labels) -> bool:
    """Whether the classes are so common (0 and 1, yes and no) that sharing them proves little."""
    return labels.are_indices or all(polarity(name) is not None for name in labels.names)


def overlap(first: Labels, second: Labels) -> float:
    """Near 1 where two columns draw on the same classes."""
    return min(share_within(first, second), share_within(second, first))


def share_within(labels: Labels, other: Labels) -> float:
    rows = labels.rows_by_key
    gaps = sum(rows[label] for label in labels.gaps - other.keys)
    return sum(rows[label] for label in labels.keys & other.keys) / max(int(labels.support.sum()) - gaps, 1)


def in_terms_of(truth: Labels, said: Labels) -> Array:
    """The labels as codes of the truth's classes; -2 for a class that the truth lacks."""
    codes = {key(name): code for code, name in enumerate(truth.names)}
    return said.spread([codes.get(key(name), -2) for name in said.names], -1, np.int32)


def holds_lists(labels: Labels) -> bool:
    return bool(as_lists(labels) or joined_labels(labels))


def as_lists(labels: Labels) -> tuple[str, ...]:
    """The labels, if all are lists and some have several items. Ranges such as [0, 10] are classes."""
    names = labels.names
    are_lists = all(map(_LIST.fullmatch, names)) and not all(map(_RANGE.fullmatch, names))
    return names if are_lists and any("," in name or " " in name for name in names) else ()


def joined_labels(labels: Labels) -> list[str]:
    """Labels such as a|b whose parts are labels too, if there are enough to be no accident."""
    known = set(labels.names)
    for separator, fewest in ((re.compile("[,;|]"), 1), (re.compile(" "), max(2, len(known) / 4))):
        divided = filter(separator.search, labels.names)
        joined = [name for name in divided if known.issuperset(map(str.strip, separator.split(name)))]
        if len(joined) >= max(fewest, len(known) / 20):
            return joined
    return []
