"""With groups, an engine's intervals against those of the same rows in memory.

python -m benchmarks.buckets [ROWS]
"""

import sys

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.special import expit

import errdash
from errdash.evaluation.metric_table import METRICS

KEYS = ("accuracy", "precision", "recall", "roc_auc", "average_precision", "roc_auc_wrong", "aurc", "brier", "slope")


def visits(rows: int, size: int, offset: float) -> pd.DataFrame:
    """Each patient has a risk that the model cannot see."""
    random, patient = np.random.default_rng(size), np.arange(rows) // size
    seen = random.normal(offset, 2, rows)
    truth = random.random(rows) < expit(seen + random.normal(0, 1.5, rows)[patient])
    return pd.DataFrame({"y_true": truth.astype(int), "y_prob": expit(seen), "patient_id": patient})


def widths(table: object, no_groups: bool = False) -> np.ndarray:
    model = errdash.evaluate(table, threshold=0.3, no_groups=no_groups)._evaluation.focus
    ends = np.array([(one.low, one.high) for one in (METRICS[key].estimate(model) for key in KEYS)], float)
    return np.ptp(ends, axis=1)


if __name__ == "__main__":
    rows = int(sys.argv[1]) if sys.argv[1:] else 3_000_000
    for size, offset in ((3, 0), (50, 0), (50, -9), (2000, -4), (rows // 60, -4)):
        frame = visits(rows, size, offset)
        ours, known = widths(duckdb.from_arrow(pa.table(frame))), widths(frame)
        ratios, ignored = ours / known, widths(frame, no_groups=True) / known
        print(
            f"groups of {size:,}, {frame['y_true'].mean():.1%} positive: widths {ratios.min():.2f} to "
            f"{ratios.max():.2f} of those in memory; ignoring groups, {ignored.min():.2f} to {ignored.max():.2f}"
        )
