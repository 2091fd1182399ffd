"""Seeded data, timing, and the table that every benchmark prints."""

import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv
from scipy.special import expit

from errdash.data.dataset import Dataset, with_own_cache
from errdash.evaluation.model_evaluation import ModelEvaluation, evaluate_model
from errdash.evaluation.model_rows import ModelRows
from errdash.options import Options

# A child's peak memory starts from its parent's, so a small process in between does the measuring.
_MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
scale = 1 if sys.platform == "darwin" else 1024
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * scale)
"""


def predictions(rows: int, seed: int = 0) -> pd.DataFrame:
    """Two balanced classes, about 12% errors, slightly overconfident, and every confidence distinct."""
    generator = np.random.default_rng(seed)
    logit = generator.normal(0, 4.5, rows)
    truth = generator.random(rows) < expit(logit)
    columns = {"y_true": truth.astype(int), "y_pred": (logit > 0).astype(int)}
    return pd.DataFrame(columns | {"confidence": expit(1.2 * np.abs(logit))})


def view_of(rows: Dataset, options: Options | None = None) -> ModelEvaluation:
    """With the second class as the positive label, and an empty cache."""
    rows = with_own_cache(rows)
    return evaluate_model(
        ModelRows(file_rows=rows, all_rows=rows, tuning_rows=rows, test_rows=rows, positive=1), options or Options()
    )


def write_csv(frame: pd.DataFrame, path: Path) -> Path:
    csv.write_csv(pa.Table.from_pandas(frame, preserve_index=False), path)
    return path


def fastest(*tasks: Callable[[], object], repeats: int = 3) -> list[float]:
    """The best time of each task. They take turns, so that a slow moment on the machine hits them alike."""
    best = [float("inf")] * len(tasks)
    for _ in range(repeats):
        for place, task in enumerate(tasks):
            start = time.perf_counter()
            task()
            best[place] = min(best[place], time.perf_counter() - start)
    return best


def process(command: Sequence[str | Path], repeats: int = 3) -> tuple[float, float]:
    """The best seconds, and the highest peak of resident memory in GB, of a whole process."""
    runs = [
        subprocess.run([sys.executable, "-c", _MEASURE, *map(str, command)], capture_output=True, text=True, check=True)
        for _ in range(repeats)
    ]
    seconds, peaks = zip(*(map(float, run.stdout.split()) for run in runs), strict=True)
    return min(seconds), max(peaks) / 1e9


def report(what: str, value: float, target: str, detail: str = "") -> None:
    """`target` is like "<= 5" or ">= 10", or empty for a figure that is only recorded."""
    verdict = ""
    if target:
        relation, bound = target.split()
        verdict = "holds" if (value <= float(bound) if relation == "<=" else value >= float(bound)) else "MISSED"
    print(f"{what:<72}{value:>8.3g}  {target:<8}{verdict:<8}{detail}", flush=True)
