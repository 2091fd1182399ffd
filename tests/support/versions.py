"""Histories in memory, which note each version that is read."""

from datetime import UTC, datetime, timedelta
from functools import partial
from weakref import WeakValueDictionary

import numpy as np
import pandas as pd

from errdash.data.conditions import Condition
from errdash.schema.assignment import Roles
from errdash.study.history import History, Version
from errdash.study.study import Source, Study
from errdash.tables.load import load_frame


def simulate(skill, seed, rows=600):
    """Every call has the same rows."""
    fixed = np.random.default_rng(0)
    truth, site = fixed.integers(0, 2, rows), fixed.choice(["east", "west"], rows)
    signal = skill * (2 * truth - 1) + np.random.default_rng(seed + 1).normal(size=rows)
    ids = [f"r{row}" for row in range(rows)]
    return pd.DataFrame({"id": ids, "y_true": truth, "p_1": 1 / (1 + np.exp(-2 * signal)), "site": site})


def accuracy_of(table, threshold=0.5):
    return float(((table["p_1"] >= threshold) == table["y_true"]).mean())


def study_of(tables, filters=None, reads=None, in_view=2):
    """`tables` are by version, and an exception among them is raised. `reads` collects those read afterwards."""

    in_memory = WeakValueDictionary()

    def read(name):
        if (known := in_memory.get(name)) is not None:
            return known
        if reads is not None:
            reads.append(name)
        if isinstance(tables[name], Exception):
            raise tables[name]
        source = in_memory[name] = Source.read(load_frame(tables[name], name), Roles())
        return source

    start = datetime(2025, 1, 6, tzinfo=UTC)
    versions = [Version(name, start + timedelta(weeks=at), "", partial(read, name)) for at, name in enumerate(tables)]
    sources = tuple(version.read() for version in versions[-in_view:])
    if reads is not None:
        reads.clear()
    named = {name: (Condition.parse(text),) for name, text in (filters or {}).items()}
    return Study(sources, history=History(tuple(versions), named))
