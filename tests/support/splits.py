"""Predictions with a split column."""

import numpy as np
import pandas as pd

VALIDATION = "split = validation"


def split_rows(rows=3000, seed=0, parts=("train", "validation", "test")):
    draw = np.random.default_rng(seed)
    p = 1 / (1 + np.exp(-draw.normal(-1, 2.5, rows)))
    columns = {"y_true": (draw.random(rows) < p).astype(int), "y_prob": p.round(4), "split": draw.choice(parts, rows)}
    return pd.DataFrame(columns | {"site": draw.choice(["A", "B"], rows), "stands_for": draw.integers(1, 5, rows)})


def part(rows, name):
    return rows[rows.split == name].drop(columns="split").reset_index(drop=True)
