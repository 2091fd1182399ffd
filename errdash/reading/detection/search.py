"""The state of one search for roles, and the questions that it asks of a column."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from errdash.predictions import Array
from errdash.reading.checks import Check
from errdash.reading.formats.numbers import is_missing
from errdash.reading.labels import Labels, key
from errdash.reading.measures import is_whole
from errdash.reading.names import Name, parse_name, suggests_id, suggests_index
from errdash.reading.roles import RoleError, Roles
from errdash.reading.values import Values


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

    def is_block(self, column: str) -> bool:
        return column in self.values.sheet.blocks

    def free(self) -> list[str]:
        """The columns without a role, but for ids and row numbers."""
        used = self.roles.used_columns()
        return [column for column in self.values.sheet.columns if column not in used and not self.is_row_key(column)]

    def free_outputs(self) -> list[str]:
        return [column for column in self.free() if column not in self.from_truth_file]

    def is_row_key(self, column: str) -> bool:
        """Named like an id or an index, or nameless in first place, and different in most rows."""
        sheet = self.values.sheet
        if self.is_block(column) or self.name(column).is_output:
            return False
        nameless = column in sheet.unnamed and column == sheet.columns[0] and len(sheet.columns) > 1
        if not (nameless or suggests_id(column) or suggests_index(column)) or self.is_fractional(column):
            return False
        cells = sheet.frame[column].iloc[self.values.sampled]
        if nameless and len(sheet.unnamed) == len(sheet.columns):
            return cells.is_unique and len(cells) > 2
        return nameless or cells.nunique() > len(cells) * 0.9

    def is_fractional(self, column: str) -> bool:
        sample = self.values.sample(column)
        return sample is not None and not is_whole(sample)

    def is_number(self, column: str) -> bool:
        if self.is_block(column) or self.values.sheet.frame[column].dtype.kind == "b":
            return False
        sample = self.values.sample(column)
        return sample is not None and not np.isnan(sample).all()

    def is_label(self, column: str) -> bool:
        if self.is_block(column) or self.values.sheet.frame[column].dtype.kind == "M":
            return False
        if self.is_fractional(column):  # half-star ratings are labels; probabilities are not
            sample = self.values.sample(column)
            assert sample is not None
            return is_whole(sample * 2) and np.nanmax(sample) > 1 and len(np.unique(sample)) <= min(20, len(sample) / 3)
        return bool(self.values.sample_labels(column).names)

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
