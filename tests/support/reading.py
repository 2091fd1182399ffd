"""Short ways to read a table that is typed on one line."""

from dataclasses import replace

import numpy as np

from errdash.building.interpretation import interpret
from errdash.data.dataset import Dataset
from errdash.schema.assignment import Roles
from errdash.tables.load import load_text


def models(rows: str, positive: str | None = None, **roles) -> tuple[Dataset, ...]:
    """Rows are separated by slashes. The resolved roles must give the same models again."""
    upload = load_text(rows.replace(" / ", "\n"))
    reading = interpret(upload, Roles(**roles), positive=positive)
    again = interpret(upload, replace(reading.roles, exact=True))
    for first, second in zip(reading.models, again.models, strict=True):
        for field in ("name", "classes", "column_roles", "source"):
            assert getattr(first, field) == getattr(second, field)
        assert np.array_equal(first.output.predicted, second.output.predicted)
        assert first.output.user_variants.keys() == second.output.user_variants.keys()
    return reading.models


def model(rows: str, positive: str | None = None, **roles) -> Dataset:
    (only,) = models(rows, positive, **roles)
    return only


def says(read: Dataset, words: str) -> bool:
    return any(words in check.text for check in read.checks)
