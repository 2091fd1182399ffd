"""Which rows are evaluated, and how many each stands for."""

import numpy as np

from errdash.metrics.arrays import Array
from errdash.problems import Check, InputError
from errdash.schema.columns import Values
from errdash.tables.checks import is_reading_cells, name_rows
from errdash.wording import count, quoted

_MAX_TOTAL = 2**53  # past this, sums of counts are no longer exact as floats
_MANY_ROWS, _MANY_SHARE = 20, 0.1  # gaps are seldom random, so this many can move the headline


def read_counts(values: Values, column: str) -> Array:
    counts = values.numbers(column)
    for bad, fault in (
        (~np.isfinite(counts), "is missing"),
        (counts < 0, "is negative"),
        (counts != np.round(counts), "is fractional"),
    ):
        if bad.any():
            raise InputError(
                f"The count {quoted(column)} {fault} in {name_rows(bad)}. "
                "A count is a whole number of rows, from 0 up: correct it, or choose no count column."
            )
    if counts.sum(dtype=np.float64) > _MAX_TOTAL:
        raise InputError(
            f"The counts in {quoted(column)} sum to more than the limit of {_MAX_TOTAL:,}. Check the column."
        )
    return counts.astype(np.int64, copy=False)


def kept_rows(gaps: dict[str, Array], within: Array | None, counts: Array | None, checks: list[Check]) -> Array | None:
    """The positions of the rows that have no gap, or None for every row. Each row left out is reported once."""
    if not gaps:
        return None if within is None else np.flatnonzero(within)
    keep = np.ones(len(next(iter(gaps.values()))), bool) if within is None else within.copy()
    reasons = []
    if counts is not None and (zero := keep & (counts == 0)).any():
        checks.append(Check("info", f"Left out {name_rows(zero)} with a count of 0.", "This needs no action."))
        reasons.append("a count of 0")
        keep &= ~zero
    for reason, gap in gaps.items():
        lost = gap & keep
        if lost.any():
            size, total = (lost.sum(), keep.sum()) if counts is None else (counts[lost].sum(), counts[keep].sum())
            weight = "" if counts is None or is_reading_cells() else f" That is {count(int(size), 'prediction')}."
            remedy = "Fill it in to count it." if size == 1 else "Fill them in to count them."
            finding = f"Left out {name_rows(lost)} with {reason}.{weight}"
            is_many = size >= max(_MANY_ROWS, _MANY_SHARE * total)
            checks.append(Check("doubt" if is_many else "warning", finding, remedy))
            reasons.append(reason)
            keep &= ~lost
    if not keep.any():
        raise InputError(f"No rows are left: each has {' or '.join(reasons)}. Fill them in, or choose other columns.")
    return None if keep.all() else np.flatnonzero(keep)
