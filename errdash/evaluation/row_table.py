"""A model's test rows as a DataFrame: what errdash made of each, and then the file's other columns."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.evaluation.own_columns import compute_column, compute_variant_column
from errdash.metrics.arrays import Array
from errdash.problems import Unavailable

FILE_SUFFIX = " (file)"


def tabulate_rows(model: ModelEvaluation, index: Array) -> pd.DataFrame:
    """Return the test rows at these positions. A column that the file cannot support is left out."""
    rows = model.test_rows
    columns: dict[str, Any] = {"row": rows.numbers()[index]}
    for name in ("truth", "prediction", "outcome", "decision"):
        with suppress(Unavailable):
            columns[name] = compute_column(model, f"@{name}").show(index)
    if (sets := model.policy.label_sets) is not None:
        columns |= {"label_set": sets.write_sets(rows.take(index)), "set_size": sets.sizes(rows)[index]}
    variant_keys = [variant.key for variant in model.variants]
    for variant in model.variants:
        _add_column(columns, variant.key, compute_variant_column(model, variant).show(index))
    # Where a row has several labels, the file's own columns tell of the others.
    repeated = ("truth", "prediction") if rows.labels is None else ()
    for name in rows.table.columns:
        is_variant = name in variant_keys and name in rows.output.user_variants
        if rows.column_roles.get(name) not in repeated and not is_variant:
            _add_column(columns, name, rows.table[name].array.take(index))
    return pd.DataFrame(columns, copy=False)


def _add_column(columns: dict[str, Any], name: str, values: Any) -> None:
    """errdash's columns keep their names. One of the file's with such a name steps aside, unless it says the same."""
    if name in columns and pd.Series(values).equals(pd.Series(np.asarray(columns[name]))):
        return
    while name in columns:
        name += FILE_SUFFIX
    columns[name] = values
