"""Several files' decisions as one table."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from errdash.applying.decide import Decided, add_columns
from errdash.applying.fallback_file import ABSENT
from errdash.applying.reference import UNLABELLED
from errdash.applying.sample_file import DRAW_TYPE
from errdash.metrics.arrays import Array
from errdash.problems import InputError
from errdash.wording import quote_list


def concatenate_files(parts: Sequence[Decided], names: Sequence[str]) -> Decided:
    """Return several files' rows, one after the other, with a column that names each row's file."""
    if len(parts) == 1:
        return parts[0]
    if len({part.weights is None for part in parts}) > 1:
        unweighted = [name for name, part in zip(names, parts, strict=True) if part.weights is None]
        raise InputError(f"The weights are missing from {quote_list(unweighted)}. Give them in every file, or in none.")

    def concatenate(pick: Callable[[Decided], Array | None], otherwise: float | np.integer | Array) -> Array | None:
        if all(pick(part) is None for part in parts):
            return None
        each = ((pick(part), len(part.decisions)) for part in parts)
        return np.concatenate([np.full(rows, otherwise) if values is None else values for values, rows in each])

    files = pd.Categorical(names)[np.repeat(np.arange(len(parts)), [len(part.decisions) for part in parts])]
    named = ((name, check) for name, part in zip(names, parts, strict=True) for check in part.checks)
    recalibrated = dict.fromkeys(name for part in parts for name in part.recalibrated)
    group_ids = None
    if any(part.group_ids is not None for part in parts):
        each_ids = (pd.Series(index=part.table.index) if part.group_ids is None else part.group_ids for part in parts)
        group_ids = pd.concat(each_ids, ignore_index=True)
    return Decided(
        pd.concat([part.table for part in parts], ignore_index=True),
        parts[0].classes,
        parts[0].positive,
        np.concatenate([part.decisions for part in parts]),
        np.concatenate([part.has_score for part in parts]),
        np.concatenate([part.predicted for part in parts]),
        class_score=concatenate(lambda part: part.class_score, np.nan),
        wrongness=concatenate(lambda part: part.wrongness, np.nan),
        truth=concatenate(lambda part: part.truth, np.int8(-1)),
        checks=tuple(replace(check, finding=f"In {name}: {check.finding}") for name, check in named),
        counts=concatenate(lambda part: part.counts, 1),
        recalibrated={name: np.concatenate([_get_recalibrated(part, name) for part in parts]) for name in recalibrated},
        weights=concatenate(lambda part: part.weights, 1),
        group_ids=group_ids,
        is_outside=concatenate(lambda part: part.is_outside, False),
        is_open=concatenate(lambda part: part.is_open, False),
        cells=add_columns(_stack_cells([part.columns() for part in parts]), {"file": files}),
        stated_truth=concatenate(lambda part: part.stated_truth, np.int8(-1)),
        draws=concatenate(lambda part: part.draws, np.zeros((), DRAW_TYPE)),
        row_numbers=np.concatenate([np.arange(1, len(part.decisions) + 1, dtype=np.int32) for part in parts]),
        sets=concatenate(lambda part: part.sets, 0),
        fallback_classes=parts[0].fallback_classes,
        fallback_answers=concatenate(lambda part: part.fallback_answers, ABSENT),
        final_outcomes=concatenate(lambda part: part.final_outcomes, np.int8(UNLABELLED)),
    )


def _stack_cells(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Columns are matched by name, and by order where a name repeats."""
    keyed = []
    for table in tables:
        names = pd.Series(list(table.columns))
        keys = zip(names, names.groupby(names, sort=False).cumcount(), strict=True)
        keyed.append({key: table.iloc[:, place] for place, key in enumerate(keys)})
    stacked = {}
    for key in dict.fromkeys(key for columns in keyed for key in columns):
        each = zip(keyed, tables, strict=True)
        pieces = [columns.get(key, pd.Series(None, table.index, object)) for columns, table in each]
        if any(piece.dtype != pieces[0].dtype for piece in pieces):  # a common type would round long ids
            pieces = [piece.astype(object) for piece in pieces]
        stacked[key] = pd.concat(pieces, ignore_index=True)
    return pd.concat(stacked.values(), axis=1).set_axis([name for name, _ in stacked], axis=1)


def _get_recalibrated(part: Decided, name: str) -> Array:
    return part.recalibrated.get(name, np.full(len(part.decisions), np.nan))
