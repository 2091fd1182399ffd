"""The suspects as a table, and the classes that they mix up."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from errdash.evaluation.evaluation import Evaluation
from errdash.evaluation.suspects import find_suspects


@dataclass(frozen=True)
class MixUp:
    given: str
    suggested: str
    rows: int


def tabulate_suspects(evaluation: Evaluation) -> pd.DataFrame:
    """Return the suspects up to the point to stop at, likeliest first: `row`, any `id`, `label` and `suggested_label`.

    `label` is as given. For a multi-label file, both are about the positive label.
    """
    rows, suspects = evaluation.focus.given_rows, find_suspects(evaluation)
    positions, classes = suspects.positions[: suspects.stop], np.array(rows.classes, object)
    table = pd.DataFrame({"row": rows.numbers()[positions]})
    if rows.ids is not None:
        table["id"] = rows.ids.iloc[positions].to_numpy()
    table["label"] = classes[rows.truth[positions]]
    table["suggested_label"] = classes[suspects.suggested[: suspects.stop]]
    return table


def count_mix_ups(evaluation: Evaluation, most: int) -> list[MixUp]:
    """Return the suspects' commonest pairs of a given and a suggested label."""
    rows, suspects = evaluation.focus.given_rows, find_suspects(evaluation)
    classes = rows.classes
    given = rows.truth[suspects.positions[: suspects.stop]].astype(np.int64)
    pairs, counts = np.unique(given * len(classes) + suspects.suggested[: suspects.stop], return_counts=True)
    commonest = np.argsort(-counts, kind="stable")[:most]
    return [
        MixUp(classes[pairs[at] // len(classes)], classes[pairs[at] % len(classes)], int(counts[at]))
        for at in commonest
    ]
