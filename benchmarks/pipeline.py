"""From file to results: python -m benchmarks.pipeline [--csv-only] [PYTHON_WITH_EVIDENTLY]

Evidently needs an older pandas, so it runs in an environment of its own:
    python -m venv /tmp/evidently && /tmp/evidently/bin/pip install evidently==0.7.23 "pandas<3"
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import errdash
from benchmarks.common import fastest, predictions, process, report, write_csv
from errdash.analyses.failures import slices
from errdash.building.interpretation import interpret
from errdash.data.dataset import with_own_cache
from errdash.tables.load import load_path

REPORT = [sys.executable, "-m", "errdash", "report", "--json"]
READ = [sys.executable, "-c", "import sys, pandas; pandas.read_csv(sys.argv[1])"]


def against_pandas(path: Path, what: str, target: str) -> tuple[float, float]:
    """Report the ratio of the whole processes, which take turns. Return errdash's seconds and its peak in GB."""
    turns = [(*process([*READ, path], repeats=1), *process([*REPORT, path], repeats=1)) for _ in range(3)]
    (pandas, _, ours, _), peak = np.min(turns, axis=0), np.max(turns, axis=0)[-1]
    detail = f"{ours:.2f} s / {pandas:.2f} s, {peak:.2f} GB"
    report(f"{what}: errdash report --json / reading it with pandas", ours / pandas, target, detail)
    return ours, peak


def command_line(folder: Path) -> None:
    large, small = (write_csv(predictions(rows), folder / f"{rows}.csv") for rows in (10_000_000, 1_000_000))
    (ours, peak), (tenth, _) = against_pandas(large, "10M-row CSV", "<= 2.5"), process([*REPORT, small])
    report("10M-row CSV: that time / its own at 1M rows", ours / tenth, "<= 12", f"{ours:.2f} s / {tenth:.2f} s")
    report("10M-row CSV: peak memory, GB", peak, "<= 2")
    page = folder / "report.html"
    process([*REPORT[:-1], large, "-o", page], repeats=1)
    report("10M-row CSV: size of the HTML report, MB", page.stat().st_size / 1e6, "<= 6")


def wide_logits(folder: Path) -> None:
    generator = np.random.default_rng(0)
    logits, labels = generator.normal(0, 2, (50_000, 1000)).astype(np.float32), generator.integers(0, 1000, 50_000)
    logits[np.arange(len(labels)), labels] += generator.normal(10, 4, len(labels))
    np.savez(folder / "wide.npz", logits=logits, labels=labels)
    seconds, peak = process([*REPORT, folder / "wide.npz"], repeats=1)
    report("50,000 x 1,000 logits, every variant: peak memory, GB", peak, "<= 1.5", f"{seconds:.1f} s")


def counted() -> None:
    table = predictions(100_000).assign(n=1)
    few, many = fastest(
        *(lambda n=n: errdash.evaluate(table.assign(n=n), count="n", max_error=0.02).to_dict() for n in (10, 10**7))
    )
    report(
        "100,000 counted rows: standing for 10^12 / standing for 10^6", many / few, "", f"{many:.2f} s / {few:.2f} s"
    )


def slice_search(folder: Path) -> None:
    times = {}
    for rows in (100_000, 1_000_000):
        generator, frame = np.random.default_rng(1), predictions(rows)
        for column in range(10):
            frame[f"number_{column}"] = generator.normal(50, 15, rows).round(2)
            frame[f"group_{column}"] = generator.choice(list("ABCDEFGH"), rows)
        weak = (frame.group_0 == "C") & (frame.number_0 > 60) & (generator.random(rows) < 0.3)
        frame.loc[weak, "y_true"] = 1 - frame.y_pred[weak]
        path = write_csv(frame, folder / "sides.csv")
        (read,) = interpret(load_path(path)).models
        assert set(slices.find_weak_spots(with_own_cache(read))[0].columns) == {"group_0", "number_0"}
        times[rows] = fastest(lambda: slices.find_weak_spots(with_own_cache(read)), lambda: pd.read_csv(path))  # noqa: B023
    (ours, pandas), (tenth, _) = times[1_000_000], times[100_000]
    report(
        "1M rows x 20 columns: slice search / pandas reading the CSV",
        ours / pandas,
        "<= 10",
        f"{ours:.2f} s / {pandas:.2f} s",
    )
    report("slice search: 1M rows / 100,000 rows", ours / tenth, "<= 12", f"{ours:.2f} s / {tenth:.2f} s")


def against_evidently(folder: Path, python: str) -> None:
    frame = predictions(1_000_000)
    frame = pd.DataFrame({"y_true": frame.y_true, "p": frame.confidence.where(frame.y_pred == 1, 1 - frame.confidence)})
    path = write_csv(frame, folder / "binary.csv")

    def everything() -> object:
        result = errdash.evaluate(frame)
        return result.to_dict(), result.to_html()

    (ours,) = fastest(everything)
    script, quiet = Path(__file__).with_name("evidently_report.py"), os.environ | {"DO_NOT_TRACK": "1"}
    printed = subprocess.run([python, script, path], env=quiet, capture_output=True, text=True, check=True).stdout
    for interface, theirs in zip(("current", "legacy"), map(float, printed.split()), strict=True):
        what = f"1M rows: Evidently's {interface} report / all results, intervals, figures"
        report(what, theirs / ours, ">= 5", f"{theirs:.1f} s / {ours:.2f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--csv-only", action="store_true")
    parser.add_argument("python_with_evidently", nargs="?")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        command_line(Path(name))
        if given.csv_only:
            sys.exit()
        wide_logits(Path(name))
        counted()
        slice_search(Path(name))
        if given.python_with_evidently:
            against_evidently(Path(name), given.python_with_evidently)
        else:
            print("Evidently was skipped: give the path of a Python that has it.")
