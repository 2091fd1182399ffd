"""A wide CSV against pandas, and the cost of ten times the classes, columns, models or groups.

python -m benchmarks.scaling [--csv-only] [ROWS]
"""

import argparse
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import errdash
from benchmarks.common import fastest, process, report, write_csv
from benchmarks.pipeline import REPORT, against_pandas
from errdash.tables.limits import MAX_CLASSES, MAX_MODELS


def binary(rows: int, models: int = 1) -> pd.DataFrame:
    random = np.random.default_rng(0)
    truth = random.integers(0, 2, rows)
    names = ["score"] if models == 1 else [f"score_m{at}" for at in range(models)]
    scores = {name: 1 / (1 + np.exp(1 - 2 * truth - random.normal(size=rows))) for name in names}
    return pd.DataFrame({"y_true": truth, **scores})


def wide(rows: int) -> pd.DataFrame:
    random = np.random.default_rng(1)

    def words(prefix: str, count: int) -> pd.Categorical:
        return pd.Categorical.from_codes(random.integers(0, count, rows), [f"{prefix}{at}" for at in range(count)])

    return binary(rows).assign(
        id="tx-" + pd.Series(random.permutation(rows)).astype("str"),
        date=(np.datetime64("2024-01-01") + random.integers(0, 365, rows)).astype(str),
        region=words("region ", 8),
        device=words("device ", 3),
        channel=words("channel ", 5),
        merchant=words("merchant ", 2000),
        age=random.integers(18, 90, rows),
        visits=random.poisson(4, rows),
        amount=random.lognormal(4, 1, rows).round(2),
        tenure=random.exponential(30, rows),
    )


def labelled(classes: int, rows: int = 100_000) -> pd.DataFrame:
    random = np.random.default_rng(2)
    names = np.array([f"kind{at}" for at in range(classes)])
    truth, confidence = random.integers(0, classes, rows), random.beta(5, 2, rows)
    predicted = np.where(random.random(rows) < confidence, truth, random.integers(0, classes, rows))
    return pd.DataFrame({"y_true": names[truth], "y_pred": names[predicted], "confidence": confidence})


def scored(classes: int, rows: int = 100_000) -> pd.DataFrame:
    """A column of probabilities named after each class."""
    random = np.random.default_rng(3)
    names = np.array([f"kind{at}" for at in range(classes)])
    truth = random.integers(0, classes, rows)
    odds = np.exp(random.normal(size=(rows, classes)) + 4 * (truth[:, None] == np.arange(classes)))
    scores = pd.DataFrame(odds / odds.sum(axis=1, keepdims=True), columns=[f"p_{name}" for name in names])
    return pd.concat([pd.Series(names[truth], name="y_true"), scores], axis=1)


def with_columns(columns: int, rows: int = 10_000) -> pd.DataFrame:
    """Side columns of four kinds: measurements, shares, flags and words."""
    random = np.random.default_rng(4)
    kinds = (
        lambda: random.normal(size=rows),
        lambda: random.random(rows),
        lambda: random.integers(0, 2, rows),
        lambda: random.choice(list("abcde"), rows),
    )
    side = pd.DataFrame({f"feature_{at}": kinds[at % len(kinds)]() for at in range(columns)})
    return pd.concat([binary(rows), side], axis=1)


def with_models(models: int, rows: int = 10_000) -> pd.DataFrame:
    return binary(rows, models)


def with_groups(groups: int, rows: int = 100_000) -> pd.DataFrame:
    return binary(rows).assign(
        site="site" + pd.Series(np.random.default_rng(5).integers(0, groups, rows)).astype("str")
    )


def classes_as_a_process(folder: Path) -> None:
    sizes = (MAX_CLASSES // 10, MAX_CLASSES)
    few, many = (process([*REPORT, write_csv(labelled(size), folder / "classes.csv")])[0] for size in sizes)
    report(
        f"errdash report --json: {sizes[1]:,} / {sizes[0]:,} classes", many / few, "<= 3", f"{many:.2f} s / {few:.2f} s"
    )


def tenfold(what: str, make: Callable[[int], pd.DataFrame], most: int, limit: int = 10, **options: Any) -> None:
    """From a DataFrame, so that the time of starting Python hides nothing."""

    def results(frame: pd.DataFrame) -> object:
        return errdash.evaluate(frame, **options).to_dict()

    few, many = fastest(*(partial(results, make(size)) for size in (most // 10, most)), repeats=2)
    report(f"evaluate: {most:,} / {most // 10:,} {what}", many / few, f"<= {limit}", f"{many:.2f} s / {few:.2f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--csv-only", action="store_true")
    parser.add_argument("rows", nargs="?", type=int, default=5_000_000)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        path = write_csv(wide(given.rows), Path(name) / "wide.csv")
        against_pandas(path, f"{given.rows:,} rows x 12 columns", "<= 3")
        if given.csv_only:
            sys.exit()
        classes_as_a_process(Path(name))
    tenfold("classes", labelled, MAX_CLASSES, limit=3)
    tenfold("classes with a column each, 100,000 rows", scored, 100)
    tenfold("classes with a column each, 10,000 rows", partial(scored, rows=10_000), 1000)
    tenfold("side columns", with_columns, 500)
    tenfold("models", with_models, MAX_MODELS)
    tenfold("subgroups", with_groups, 10_000, by="site")
    tenfold("groups of rows", with_groups, 10_000, group="site")
