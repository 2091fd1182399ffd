"""The state of one search for roles, and the questions that it asks of a column."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

from errdash.metrics.arrays import Array
from errdash.problems import Check
from errdash.roles.assignment import RoleError, Roles
from errdash.roles.labels import Labels, key, polarity
from errdash.roles.measures import is_whole
from errdash.roles.names import Name, parse_name, suggests_id, suggests_index, words
from errdash.roles.values import Values
from errdash.tables.numbers import is_missing

Tag = tuple[str, ...]  # the words that tell one model's columns from another's

SAME_CLASSES = 0.7  # the overlap from which two columns draw on one set of classes


@dataclass
class Search:
    values: Values
    roles: Roles
    from_truth_file: frozenset[str] = frozenset()
    checks: list[Check] = field(default_factory=list)

    def assign(self, **roles: Any) -> None:
        self.roles = replace(self.roles, **roles)

    def say(self, level: Literal["info", "warning"], finding: str, remedy: str) -> None:
        self.checks.append(Check(level, finding, remedy))

    def question(self, message: str) -> RoleError:
        return RoleError(message, self.roles)

    def name(self, column: str) -> Name:
        return parse_name("" if column in self.values.sheet.unnamed else column)

    def tag(self, text: str) -> Tag:
        """The unknown words of a name, but for those of the truth's name, as in P (Churn=Yes)."""
        target = {word for column in self.roles.truth_columns[:1] for word in words(column)}
        return tuple(word for word in self.name(text).rest if word not in target)

    def is_block(self, column: str) -> bool:
        return column in self.values.sheet.blocks

    def free(self) -> list[str]:
        """The columns without a role, but for ids and row numbers."""
        used = self.roles.used_columns()
        return [column for column in self.values.sheet.columns if column not in used and not self.is_row_key(column)]

    def free_outputs(self) -> list[str]:
        return [column for column in self.free() if column not in self.from_truth_file]

    def is_row_key(self, column: str) -> bool:
        return column in self._row_keys

    @cached_property
    def _row_keys(self) -> frozenset[str]:
        """Named like an id or an index, or nameless at the start of a file, and different in most rows."""
        sheet = self.values.sheet
        keys = {column for column in sheet.frame.columns if suggests_id(column) or suggests_index(column)}
        keys = {column for column in keys if self._distinct_share(column) > 0.9}
        for own in ([c for c in sheet.columns if (c in self.from_truth_file) == theirs] for theirs in (False, True)):
            if len(own) > 1 and own[0] in sheet.unnamed and not self.is_block(own[0]):
                has_header = not sheet.unnamed.issuperset(own)
                if has_header or (self._distinct_share(own[0]) == 1 and len(sheet) > 3):
                    keys.add(own[0])
        return frozenset(c for c in keys if not self.name(c).is_output and not self.is_fractional(c))

    def _distinct_share(self, column: str) -> float:
        cells = self.values.sheet.frame[column].iloc[self.values.sampled]
        return cells.nunique() / len(cells)

    def is_fractional(self, column: str) -> bool:
        sample = self.values.sample(column)
        return sample is not None and not is_whole(sample)

    def is_number(self, column: str) -> bool:
        if self.is_block(column) or self.values.kinds[column] == "b":
            return False
        sample = self.values.sample(column)
        return sample is not None and not np.isnan(sample).all()

    def is_label(self, column: str) -> bool:
        if self.is_block(column) or self.values.kinds[column] == "M":
            return False
        if self.is_fractional(column):  # half-star ratings are labels; probabilities are not
            sample = self.values.sample(column)
            assert sample is not None
            sample = sample[np.isfinite(sample)]
            return (
                is_whole(sample % 1 * 2)
                and np.nanmax(sample) > 1
                and len(np.unique(sample)) <= min(20, len(sample) / 3)
            )
        return bool(self.values.sample_labels(column).names)

    def is_generic(self, column: str) -> bool:
        """Whether its classes are so common (0 and 1, yes and no) that sharing them proves nothing."""
        if self.is_block(column):
            return True
        labels = self.values.sample_labels(column)
        return labels.are_indices or all(polarity(name) is not None for name in labels.names)

    def keys(self, column: str) -> Array:
        """The sampled rows' labels in a form that compares across columns; empty where there is none."""
        labels = self.values.sample_labels(column)
        return labels.spread([key(name) for name in labels.names], "", object)

    def overlap(self, column: str, other: str) -> float:
        """Near 1 where two columns draw on the same classes."""
        first, second = self.values.sample_labels(column), self.values.sample_labels(other)
        return min(_share_within(first, second), _share_within(second, first))

    def are_recodings(self, columns: Iterable[str]) -> bool:
        codes = np.column_stack([self.values.sample_labels(column).codes for column in columns])
        return len(np.unique(codes, axis=0)) == min(len(np.unique(column)) for column in codes.T)


def _share_within(labels: Labels, other: Labels) -> float:
    counted = [(key(name), rows) for name, rows in zip(labels.names, labels.support, strict=True)]
    counted = [(label, rows) for label, rows in counted if label in other.keys or not is_missing(label)]
    return sum(rows for label, rows in counted if label in other.keys) / max(sum(rows for _, rows in counted), 1)
