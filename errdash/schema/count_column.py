"""Whether a table holds counts of rows, or single rows with a feature that is only called a count."""

import math

import numpy as np
import pandas as pd

from errdash.problems import Check
from errdash.schema.assignment import Roles
from errdash.schema.columns import Columns
from errdash.schema.measures import is_whole
from errdash.schema.names import suggests
from errdash.wording import quoted

FEWEST_EXPECTED_TWINS = 7  # single rows would then be all different once in a thousand files
FEW_CELLS = 8  # too few to be a test set


def find_count_column(table: Columns, roles: Roles, free: list[str], checks: list[Check]) -> str | None:
    """Return the column that says how many rows each row stands for."""
    named = [column for column in free if suggests("count", column) and _holds_counts(table, column)]
    if not named:
        return None
    column = named[0]
    if len(named) == 1 and _is_aggregated(table, roles, column):
        finding = f"This is a table of counts: each row stands for as many as {quoted(column)} says."
        checks.append(Check("info", finding, "To count each row once, choose none as the count.", "count"))
        return column
    finding = f"{quoted(column)} is taken for a feature, so each row is counted once."
    checks.append(Check("info", finding, "If a row stands for that many, make it the count column.", "count"))
    return None


def _holds_counts(table: Columns, column: str) -> bool:
    if not table.is_number(column):
        return False
    sample = table.numbers(column)
    return is_whole(sample) and bool(np.nanmin(sample) >= 0 and np.nanmax(sample) >= 2)


def _is_aggregated(table: Columns, roles: Roles, count: str) -> bool:
    """Return whether no two rows are alike, although single rows with these values would be."""
    if roles.id or table.sheet.blocks or any(suggests("id", key) for key in table.row_keys):
        return False
    used = roles.used_columns()
    # A share or a mean beside the count tells no cells apart.
    columns = [c for c in table.sheet.frame if c in used or not (c in table.row_keys or table.is_fractional(c))]
    cells = table.sheet.frame.iloc[table.values.sampled][columns].drop(columns=count, errors="ignore")
    if cells.duplicated().any():
        return False
    if used.issuperset(cells.columns) and (not roles.score_columns or len(cells) <= FEW_CELLS):
        return True
    sizes = [np.bincount(pd.factorize(cells[column], use_na_sentinel=False)[0]) for column in cells]
    pairs = max(len(cells) * (len(cells) - 1), 1)
    expected_twins = pairs / 2 * math.prod(float(size @ (size - 1)) / pairs for size in sizes)
    fills_grid = 2 * len(cells) > math.prod(map(len, sizes))
    return expected_twins >= FEWEST_EXPECTED_TWINS or (expected_twins > 0 and fills_grid)
