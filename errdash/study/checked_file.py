"""The file of checked rows: a log of verdicts, or rows that are yet to be checked, as a table for a spreadsheet."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from errdash.data.dataset import Dataset
from errdash.data.verdicts import Verdict, VerdictLog
from errdash.metrics.arrays import Array
from errdash.study.row_keys import find_rows, name_subject, row_keys

ROW, CHECKED, ABOUT, BY, DRAW, STRATUM, KEY = (
    "row",
    "checked_label",
    "checked_for",
    "checked_by",
    "draw",
    "stratum",
    "row_key",
)
FILE_NAME = "checked.csv"
CANNOT_TELL = "cannot tell"


def write_checked(rows: Dataset, log: VerdictLog, unchecked: Array | Sequence[int] = ()) -> pd.DataFrame:
    """Return the table that `--checked` reads: the log's draws in their order, its other verdicts, and `unchecked`.

    `unchecked` are positions among `rows`, such as those of suspects. They and the draws without a verdict have an
    empty `checked_label`. Pass `model.file_rows` for a whole log, and `VerdictLog(draws=...)` for a fresh sample.
    """
    draws = {draw.subject: (place, draw.stratum) for place, draw in enumerate(log.draws, start=1)}
    asked = [(key, name_subject(rows)) for key in row_keys(rows, unchecked)]
    lines = [
        verdict
        for subject in dict.fromkeys([*draws, *log.standing, *asked])
        for verdict in log.standing.get(subject) or [Verdict(subject[0], "", subject[1])]
    ]
    positions = find_rows(rows, [line.row_key for line in lines])
    # Nobody can grade an answer unseen, and it is among the columns without a role.
    answers = [name for name in rows.table if name not in rows.column_roles and name not in rows.leaks]
    named = [rows.layout.id, *rows.texts, *rows.media, *(answers if rows.is_graded else ())]
    shown = [name for name in dict.fromkeys(named) if name in rows.table]
    found = rows.table[shown].iloc[positions[positions >= 0]] if shown else pd.DataFrame()
    table = found.convert_dtypes().set_axis(np.flatnonzero(positions >= 0)[: len(found)]).reindex(range(len(lines)))
    table = table.drop(columns=[ROW, CHECKED, ABOUT, BY, DRAW, STRATUM, KEY], errors="ignore")
    table.insert(0, ROW, pd.Series(rows.numbers()[positions], dtype="Int64").where(positions >= 0))
    table[CHECKED] = pd.Series(
        [CANNOT_TELL if line.label is None else line.label or None for line in lines], dtype=object
    )
    for name, values in ((ABOUT, [line.about for line in lines]), (BY, [line.by for line in lines])):
        if any(values):
            table[name] = values
    if draws:
        table[[DRAW, STRATUM]] = pd.DataFrame([draws.get(line.subject, (None, None)) for line in lines], dtype="Int64")
    table[KEY] = [line.row_key for line in lines]
    return table
