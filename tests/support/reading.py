"""Short ways to read a table that is typed on one line."""

from dataclasses import replace

import numpy as np

from errdash.predictions import Predictions
from errdash.reading import Roles, interpret, load_text


def models(rows: str, positive: str | None = None, **roles) -> tuple[Predictions, ...]:
    """Rows are separated by slashes. The resolved roles must give the same models again."""
    upload = load_text(rows.replace(" / ", "\n"))
    reading = interpret(upload, Roles(**roles), positive=positive)
    again = interpret(upload, replace(reading.roles, exact=True))
    for first, second in zip(reading.models, again.models, strict=True):
        for field in ("name", "classes", "column_roles", "source"):
            assert getattr(first, field) == getattr(second, field)
        assert np.array_equal(first.predicted, second.predicted)
        assert first.user_variants.keys() == second.user_variants.keys()
    return reading.models


def model(rows: str, positive: str | None = None, **roles) -> Predictions:
    (only,) = models(rows, positive, **roles)
    return only


def says(read: Predictions, words: str) -> bool:
    return any(words in note for note in read.notes)
