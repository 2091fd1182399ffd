"""The corrected labels as a file that `--truth-file` reads."""

import json

import numpy as np
import pandas as pd

from errdash.data.dataset import Dataset
from errdash.evaluation.evaluation import Evaluation
from errdash.problems import Unavailable
from errdash.study.row_keys import get_origin


def write_corrected_truth(evaluation: Evaluation) -> pd.DataFrame:
    """Return the labels in force for the whole file of the model in focus, whatever the filter and the split.

    It has a line for each id. Where one has several labels, or there are none, it has a line for each row of the file.
    """
    rows = evaluation.focus.file_rows
    get_origin(rows)  # raises for counts
    table = _list_labels(rows)
    if rows.ids is not None and rows.layout.id in rows.table and not rows.ids.hasnans:
        by_id = pd.concat([rows.table[rows.layout.id], table], axis=1).drop_duplicates(ignore_index=True)
        if by_id[rows.layout.id].is_unique:
            return by_id
    source = next((each for each in evaluation.study.sources if rows.source.startswith(each.upload.checksum)), None)
    if source is None:  # runs that were joined from several files
        raise Unavailable("These runs come from several files without ids. Load one of them, and download its labels.")
    in_file = [
        model.file_rows for model in evaluation.models if model.file_rows.source.startswith(source.upload.checksum)
    ]
    parts = [_list_labels(part).convert_dtypes().set_axis(part.numbers()) for part in (rows, *in_file)]
    lines = pd.concat(parts).groupby(level=0).first()
    numbers = pd.RangeIndex(1, max(source.upload.row_count(source.roles.sheet), lines.index.max()) + 1)
    return lines.reindex(numbers).reset_index(names="row")  # without it, a row with no label would be a blank line


def _list_labels(rows: Dataset) -> pd.DataFrame:
    """Under the file's own names for its columns, so that the same roles fit."""
    columns = rows.layout.truth.columns if rows.layout.truth else ()
    name = columns[0] if len(columns) == 1 else "truth"
    if rows.is_graded:
        return pd.DataFrame({name: rows.truth})
    if len(columns) > 1 and all(column in rows.table for column in columns):
        return rows.table[list(columns)]
    if rows.labels is None:
        return pd.DataFrame({name: np.array(rows.classes, object)[rows.truth]})
    names = np.array(rows.labels.names, object)
    return pd.DataFrame({name: [json.dumps(names[has].tolist()) for has in rows.labels.truth.astype(bool)]})
