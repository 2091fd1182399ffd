"""The search for neighbours beside scikit-learn's brute force, and what its cells give up against an exact search.

python -m benchmarks.neighbours [--million | FILE.parquet ...]

A file has real vectors in `embedding`, with `label` and `prediction`. Times are CPU seconds, summed over the cores.
"""

import math
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from typing import TypeVar
from unittest import mock

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from benchmarks.common import process, report
from errdash.metrics import neighbours
from errdash.metrics.arrays import Array, blocks
from errdash.metrics.neighbours import NEIGHBOURS, Neighbourhoods, round_vectors

ROWS, WIDTH, CLASSES = 100_000, 384, 10
EXACT_QUERIES = 5000  # brute force takes the same time for every query, so a share of them stands for all

T = TypeVar("T")


def draw_rows(rows: int) -> tuple[Array, Array, Array]:
    """Return vectors, labels and predictions. Topics of unlike sizes overlap, in a few strong directions of many."""
    random = np.random.default_rng(0)
    spectrum = (np.arange(1, WIDTH + 1) ** -0.5).astype(np.float32)
    centres = random.standard_normal((1000, WIDTH), np.float32)
    sizes = 1 / np.arange(10, 1010)
    topics = random.choice(1000, rows, p=sizes / sizes.sum())
    vectors = np.empty((rows, WIDTH), np.float32)
    for block in blocks(rows, WIDTH):
        vectors[block] = (centres[topics[block]] + random.standard_normal(vectors[block].shape, np.float32)) * spectrum
    labels = np.where(random.random(rows) < 0.2, random.integers(CLASSES, size=rows), topics % CLASSES)
    return vectors, labels, np.where(random.random(rows) < 0.1, random.integers(CLASSES, size=rows), topics % CLASSES)


def measure_cpu(task: Callable[[], T]) -> tuple[float, T]:
    start = time.process_time()
    result = task()
    return time.process_time() - start, result


def search(vectors: Array, labels: Array, queries: slice = slice(None)) -> Neighbourhoods:
    return neighbours.find_neighbourhoods(round_vectors(vectors[queries]), round_vectors(vectors), labels)


def measure_areas(found: Neighbourhoods, labels: Array, predicted: Array) -> dict[str, float]:
    """Return each variant's error ROC-AUC on the first rows."""
    from sklearn.metrics import roc_auc_score

    is_predicted = found.classes == predicted[: len(found.classes), None]
    variants = {
        "neighbours": neighbours.measure_disagreement(found, is_predicted),
        "distance": found.radius,
        "trust": -neighbours.measure_trust(found, is_predicted),
    }
    is_wrong = (labels != predicted)[:EXACT_QUERIES]
    return {key: roc_auc_score(is_wrong, values[:EXACT_QUERIES]) for key, values in variants.items()}


def compare_with_exact(name: str, vectors: Array, labels: Array, predicted: Array) -> None:
    from sklearn.neighbors import NearestNeighbors

    first = slice(EXACT_QUERIES)
    ours, found = measure_cpu(lambda: search(vectors, labels))
    positions, _ = neighbours.find_nearest(vectors[first], vectors, NEIGHBOURS)
    times = {}
    for metric, rows in (("euclidean", vectors / np.linalg.norm(vectors, axis=1)[:, None]), ("cosine", vectors)):
        brute = NearestNeighbors(n_neighbors=NEIGHBOURS + 1, algorithm="brute", metric=metric).fit(rows)
        times[metric], nearest = measure_cpu(partial(brute.kneighbors, rows[first], return_distance=False))
    theirs = min(times.values()) * len(vectors) / len(nearest)
    detail = f"{ours:.1f} s against {theirs:.0f} s, scaled from {len(nearest):,} queries by its faster metric"
    report(f"{name}: time / scikit-learn's brute force", ours / theirs, "<= 0.5" * (len(vectors) >= ROWS), detail)
    report(f"{name}: recall of the ten nearest", (positions[:, :, None] == nearest[:, None]).any(axis=2).mean(), "")
    with mock.patch.object(neighbours, "EXACT_UP_TO", len(vectors)):
        exact = measure_areas(search(vectors, labels, first), labels, predicted)
    for key, area in measure_areas(found, labels, predicted).items():
        report(f"{name}: error ROC-AUC of {key}", area, "", f"{area:.4f}, and by an exact search {exact[key]:.4f}")


def measure_command(vectors: Array, labels: Array, predicted: Array) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "rows.parquet"
        embedding = pa.FixedSizeListArray.from_arrays(vectors.ravel(), WIDTH)
        parquet.write_table(pa.table({"y_true": labels, "y_pred": predicted, "embedding": embedding}), path)
        _, peak = process([sys.executable, "-m", "errdash", "report", path, "--sections", "errors"], repeats=1)
    report(f"{ROWS:,} rows: peak memory of the whole command, GB", peak, "<= 2")


def shrink_cells(rows: int) -> AbstractContextManager[object]:
    """A small file would be searched exactly. Here each query sees as small a share of it as it would of `ROWS`."""
    share = min(1, rows / ROWS)
    sizes = ("EXACT_UP_TO", "ROWS_PER_CENTRE", "ROWS_PER_CELL", "SHARED_ROWS")
    return mock.patch.multiple(neighbours, **{name: math.ceil(share * getattr(neighbours, name)) for name in sizes})


def measure_growth() -> None:
    from sklearn.metrics import roc_auc_score
    from sklearn.neighbors import NearestNeighbors

    vectors, labels, predicted = draw_rows(10 * ROWS)
    smaller, _ = measure_cpu(lambda: search(vectors[:ROWS], labels[:ROWS]))
    larger, found = measure_cpu(lambda: search(vectors, labels))
    report("Ten times the rows: time / that before", larger / smaller, "<= 15", f"{larger:.0f} s, {smaller:.1f} s")
    first = slice(1000)
    vectors /= np.sqrt(np.vecdot(vectors, vectors))[:, None]
    distances, nearest = NearestNeighbors(n_neighbors=NEIGHBOURS + 1).fit(vectors).kneighbors(vectors[first])
    farther = found.radius[first] / (distances[:, -1] ** 2 / 2)
    report("Ten times the rows: distance to the tenth / the exact one", farther.mean(), "")
    ours = neighbours.measure_disagreement(found, found.classes == predicted[:, None])[first]
    exact = (labels[nearest[:, 1:]] != predicted[first, None]).mean(axis=1)
    area, exact_area = (roc_auc_score((labels != predicted)[first], values) for values in (ours, exact))
    report("Ten times the rows: error ROC-AUC of neighbours", area, "", f"{area:.4f}, exactly {exact_area:.4f}")


def main() -> None:
    if sys.argv[1:] == ["--million"]:
        measure_growth()
    elif sys.argv[1:]:
        for path in map(Path, sys.argv[1:]):
            table = pd.read_parquet(path).sample(frac=1, random_state=0)
            labels, predicted = pd.factorize(pd.concat([table.label, table.prediction]))[0].reshape(2, -1)
            with shrink_cells(len(table)):
                compare_with_exact(f"{path.stem}, {len(table):,} rows", np.stack(table.embedding), labels, predicted)
    else:
        rows = draw_rows(ROWS)
        compare_with_exact(f"{ROWS:,} rows", *rows)
        measure_command(*rows)


if __name__ == "__main__":
    main()
