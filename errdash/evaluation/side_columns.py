"""Which of the user's columns may explain or predict errors, and why the others may not."""

import re

import numpy as np

from errdash.evaluation.conditions import as_categories, kind_of
from errdash.evaluation.model import Model, memoized

SAMPLE = 20_000
_ID_NAME = re.compile(r"(?i:(^|[^a-z])(id|uuid|guid|idx|index))$|[a-z]I[dD]$")
FEWEST_IDS = 50  # with fewer values, a column like site_id names groups worth looking at

_ROLE_REASONS = {
    "truth": "it is the truth",
    "prediction": "it is the model's own output",
    "score": "it is the model's own output",
    "id": "it is an id",
    "count": "it is the count",
}


@memoized
def exclusions(model: Model) -> dict[str, str]:
    """The columns that are no fair side information, each with the reason."""
    rows = model.predictions
    sample = rows.table.sample(min(len(rows.table), SAMPLE), random_state=np.random.default_rng(0))
    reasons = {}
    for name in rows.table.columns:
        column = sample[name].dropna()
        if name in rows.leaks:
            reasons[name] = f"it {rows.leaks[name]}, which gives away the answer"
        elif name in rows.column_roles:
            reasons[name] = _ROLE_REASONS[rows.column_roles[name]]
        elif column.nunique() + (len(column) < len(sample)) < 2:
            reasons[name] = "it has only one value"
        elif _ID_NAME.search(name) and column.nunique() >= FEWEST_IDS:
            reasons[name] = _ROLE_REASONS["id"]
        elif kind_of(column) == "text" and len(np.unique(as_categories(column)[0])) > max(len(column) / 2, 20):
            reasons[name] = "it is free text or an id"
    return reasons


def usable(model: Model) -> list[str]:
    return [name for name in model.predictions.table.columns if name not in exclusions(model)]
