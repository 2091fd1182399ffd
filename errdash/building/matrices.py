"""Per-class scores: gathered from their columns, checked, and put in the order of the classes."""

from dataclasses import dataclass, replace

import numpy as np

from errdash.building.classes import Classes
from errdash.metrics.arrays import PROBABILITY_SLACK, Array
from errdash.problems import Check, InputError
from errdash.schema.columns import Values, too_many_classes
from errdash.schema.measures import in_unit_range, sample_rows, softmax, sum_tolerance, sums_to
from errdash.schema.names import split_words
from errdash.tables import limits
from errdash.tables.checks import name_rows
from errdash.wording import count, inflect, quote_list

_MASK = 1e38  # just inside the range of 32-bit floats


@dataclass(frozen=True, eq=False)
class ScoreMatrix:
    columns: tuple[str, ...]
    values: Array  # (rows, classes), or (rows, members, classes)
    names: tuple[str, ...] | None  # what the file calls each class's column
    are_logits: bool
    classes_first: bool = False  # the file has (rows, classes, members)

    def gaps(self) -> Array:
        """The rows that lack a score. A logit of minus infinity is one, unless all are."""
        usable = np.isfinite(self.values.max(axis=-1))
        if not self.are_logits:
            usable &= np.isfinite(self.values.min(axis=-1))
        return ~usable if usable.ndim == 1 else ~usable.all(axis=1)

    @property
    def are_margins(self) -> bool:
        """One number and its negative, as a support vector machine gives, and not called logits."""
        is_called_logits = any(word.startswith("log") for word in split_words(self.columns[0]))
        if not self.are_logits or self.values.shape[1:] != (2,) or is_called_logits:
            return False
        return bool(np.array_equal(self.values[:, 0], -self.values[:, 1]))

    def take(self, rows: Array | None) -> "ScoreMatrix":
        return self if rows is None else replace(self, values=self.values[rows])


def read_matrix(values: Values, columns: tuple[str, ...], are_logits: bool, classes: int) -> ScoreMatrix:
    blocks = [values.sheet.blocks[column] for column in columns if column in values.sheet.blocks]
    if not blocks:
        matrix = np.column_stack([values.numbers(column) for column in columns])
        names = None if values.sheet.unnamed.intersection(columns) else columns
    elif len(blocks) == len(columns) and all(b.values.shape == blocks[0].values.shape[:2] for b in blocks[1:]):
        # Several columns of vectors are the members of an ensemble.
        matrix = blocks[0].values if len(blocks) == 1 else np.stack([block.values for block in blocks], axis=1)
        names = blocks[0].labels
    else:
        raise InputError(
            f"{quote_list(columns)} do not fit together. Choose one column of vectors, or one column a class."
        )
    if matrix.dtype not in (np.float32, np.float64):
        matrix = matrix.astype(np.float32 if matrix.dtype == np.float16 else np.float64)
    if matrix.shape[-1] > limits.MAX_CLASSES:
        raise too_many_classes(f"The table of scores in {quote_list(columns, 2)}")
    matrix = unmasked(matrix) if are_logits else matrix
    head, classes_first = matrix[:200], False
    if matrix.ndim == 3 and not sums_to(1, head) and names is None:
        classes_first = sums_to(1, head.swapaxes(1, 2)) or matrix.shape[1] == classes > matrix.shape[2]
        matrix = matrix.swapaxes(1, 2) if classes_first else matrix
    elif blocks and names is None and not are_logits and classes == 2 and _are_members(head):
        matrix = np.stack([1 - matrix, matrix], axis=-1)
    return ScoreMatrix(columns, matrix, names, are_logits, classes_first)


def unmasked(scores: Array) -> Array:
    """The ends of a float's range stand for infinity, and would overflow any sum."""
    masked = (scores < -_MASK) | (scores > _MASK)
    return np.where(masked, np.copysign(np.inf, scores), scores) if masked.any() else scores


def _are_members(matrix: Array) -> bool:
    """Several draws of the second class's probability, which sum to more than any one distribution."""
    many = matrix.ndim == 2 and matrix.shape[1] > 2
    return many and in_unit_range(matrix) and np.nanmax(matrix.sum(axis=1), initial=0) > 1.5


def as_probabilities(values: Array, what: str, row_numbers: Array | None, checks: list[Check]) -> Array:
    """Percentages are scaled, and anything else beyond 0 and 1 is refused."""
    if values.max() > 1 + PROBABILITY_SLACK:
        sample = values[sample_rows(len(values), 1000)]
        mostly_above = np.mean((sample.max(axis=-1) if sample.ndim > 1 else sample) > 1.5) > 0.5
        if mostly_above and in_unit_range(sample, 100) and (sample.ndim == 1 or sums_to(100, sample)):
            values = values / 100
            checks.append(Check("info", f"Read {what} as percentages.", "If they are not, give them another role."))
    low, high = values.min(), values.max()
    if low < 0 or high > 1:
        flat = values.reshape(len(values), -1)
        lows, highs = flat.min(axis=1), flat.max(axis=1)
        if low < -PROBABILITY_SLACK or high > 1 + PROBABILITY_SLACK:
            far = (lows < -PROBABILITY_SLACK) | (highs > 1 + PROBABILITY_SLACK)
            raise InputError(
                f"Probabilities lie from 0 to 1, but those in {what} reach {high if high > 1 else low:g}, with "
                f"{name_rows(far, row_numbers)} out of range. Correct them, or read the values as a raw score, "
                "a scoring variant or logits.",
                "logits",
            )
        rows = count(int(((lows < 0) | (highs > 1)).sum()), "row")
        finding = f"In {rows}, a value in {what} lies just outside 0 to 1, and is clipped for calibration."
        checks.append(Check("info", finding, "This is rounding, and needs no action."))
    return values


def checked(matrix: ScoreMatrix, row_numbers: Array | None, checks: list[Check]) -> ScoreMatrix:
    """With probabilities in range. An ensemble's logits become probabilities, since those are what is averaged."""
    if matrix.are_logits:
        if matrix.values.ndim == 3:
            return replace(matrix, values=softmax(matrix.values), are_logits=False)
        if sums_to(1, matrix.values[:1000]):
            finding = (
                f"The scores in {quote_list(matrix.columns, 3)} are read as logits, but sum to 1 like probabilities."
            )
            checks.append(Check("warning", finding, "If they are, say so.", "probabilities"))
        return matrix
    values = as_probabilities(matrix.values, quote_list(matrix.columns, 3), row_numbers, checks)
    sums = values.sum(axis=-1).reshape(len(values), -1).mean(axis=1)
    off = np.abs(sums - 1) > sum_tolerance(values.shape[-1])
    if off.any():
        finding = (
            f"The probabilities do not sum to 1 in {name_rows(off, row_numbers)}: "
            f"the sums run from {sums.min():.3g} to {sums.max():.3g}. They are used as they are."
        )
        checks.append(Check("warning", finding, "Add any class that lacks a column, or divide each row by its sum."))
    return replace(matrix, values=values)


def in_class_order(matrix: ScoreMatrix, scored: list[str], classes: Classes, checks: list[Check]) -> Array:
    places = [classes.code(name) for name in scored]
    width = len(classes.names)
    if places == list(range(width)):
        return matrix.values
    if len(set(places)) < len(places):
        raise InputError(f"Two of {quote_list(matrix.columns)} are for the same class. Choose one column a class.")
    limits.check_shape(len(matrix.values), matrix.values[0].size // len(places) * width)
    sources = np.full(width, -1)
    sources[places] = range(len(places))
    ordered = matrix.values.take(sources, axis=-1)
    ordered[..., sources < 0] = -np.inf if matrix.are_logits else 0
    if unscored := [classes.names[code] for code in np.flatnonzero(sources < 0)]:
        whose = inflect(unscored, "its", "their")
        finding = f"No score column is for {quote_list(unscored)}, so {whose} probability is taken as 0."
        checks.append(Check("warning", finding, "Give each class a column, and empty any label that marks a gap."))
    return ordered
