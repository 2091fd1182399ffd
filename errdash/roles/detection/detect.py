"""The order of the search, and the roles that need little of it: ids, variants and counts."""

import numpy as np
import pandas as pd

from errdash.building.truth_column import read_truth
from errdash.roles.detection.models import find_models
from errdash.roles.detection.pooling import find_stacked_models, point_out_training_rows
from errdash.roles.detection.predicted import point_out_unused_predictions
from errdash.roles.detection.search import Search
from errdash.roles.detection.truth import find_truth
from errdash.roles.measures import is_whole
from errdash.roles.names import (
    suggests_count,
    suggests_id,
    suggests_index,
    suggests_outcome,
    suggests_runner_up,
    suggests_sureness,
    suggests_wrongness,
    words,
)
from errdash.wording import quoted


def detect(search: Search) -> None:
    """Fills in the roles of `search` that are not set."""
    if not search.roles.truth_columns:
        find_truth(search)
    read_truth(search.values, search.roles)  # regression and multi-label files end here, before their scores puzzle
    find_models(search)
    if search.roles.model is None:
        find_stacked_models(search)
    point_out_training_rows(search)
    point_out_unused_predictions(search)
    if search.roles.id is None:
        search.assign(id=_find_id(search))
    _find_variants(search)
    if search.roles.count is None:
        _point_out_counts(search)


def is_running_number(column: pd.Series) -> bool:
    if column.dtype.kind not in "iu" or column.iloc[0] not in (0, 1):
        return False
    return bool(column.iloc[-1] == int(column.iloc[0]) + len(column) - 1 and (np.diff(column.to_numpy()) == 1).all())


def _find_id(search: Search) -> str | None:
    frame, used = search.values.sheet.frame, search.roles.used_columns()
    free = [column for column in frame.columns if column not in used and column not in search.from_truth_file]
    if search.from_truth_file:  # joined by position, so an index is known to identify nothing in the other file
        free = list(filter(suggests_id, free))
    if search.roles.model:
        # Each model repeats the ids, so they are judged within one.
        models = search.values.labels(search.roles.model).codes
        frame = frame.iloc[np.flatnonzero(models == 0)[:5000]]
        keys = [c for c in free if (suggests_id(c) or suggests_index(c)) and frame[c].is_unique]
        return keys[0] if keys else None
    keys = [column for column in free if search.is_row_key(column)]
    named = [column for column in keys if suggests_id(column)]
    plain = [column for column in free if words(column) == ("id",) and frame[column].iloc[:5000].nunique() > 20]
    # A shuffled index still says which rows of the data set these are; one that restarts with each batch does not.
    shuffled = [c for c in keys if not is_running_number(frame[c]) and frame[c].iloc[:100_000].is_unique]
    return next(iter(sorted(named, key=lambda column: len(words(column))) + plain + shuffled), None)


def _find_variants(search: Search) -> None:
    for column in search.free_outputs():
        if suggests_runner_up(column):
            continue
        wrongness = suggests_wrongness(column)
        if (wrongness or suggests_sureness(column)) and not suggests_outcome(column) and search.is_number(column):
            # In a data set's own features, "variance" and "var 3" are measurements.
            if (
                {"var", "std", "mi"} & set(words(column))
                and len(words(column)) > 1
                and not search.name(column).is_output
            ):
                continue
            role = "wrongness" if wrongness else "sureness"
            search.assign(**{role: (*getattr(search.roles, role), column)})


def _point_out_counts(search: Search) -> None:
    for column in filter(suggests_count, search.free()):
        sample = search.values.sample(column) if search.is_number(column) else None
        if sample is None or not is_whole(sample) or np.nanmin(sample) < 0 or np.nanmax(sample) < 2:
            continue
        others = search.values.sheet.frame.iloc[search.values.sampled].drop(columns=column)
        is_aggregated = not others.duplicated().any() and not any(map(search.is_row_key, others.columns))
        is_aggregated = is_aggregated and not words(column)[0].startswith("weight")
        finding = (
            f"{quoted(column)} {'looks like' if is_aggregated else 'may be'} a count, but each row is counted once."
        )
        remedy = f"If a row stands for that many, make it the count column (--count {column})."
        if is_aggregated or not words(column)[0].startswith("weight"):
            search.say("warning" if is_aggregated else "info", finding, remedy)
        return
