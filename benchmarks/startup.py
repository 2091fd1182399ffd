"""A report on twenty rows, against a process that only imports pandas: python -m benchmarks.startup"""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.common import fastest, predictions, report, write_csv

TARGET = "<= 1.6"


def run_python(*arguments: str | Path) -> None:
    # An installed package has its bytecode.
    settings = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    subprocess.run([sys.executable, *arguments], env=settings, capture_output=True, check=True)


def main(folder: Path) -> None:
    path = write_csv(predictions(20), folder / "predictions.csv")
    run_report = partial(run_python, "-m", "errdash", "report", path)
    base, text, json = fastest(
        partial(run_python, "-c", "import pandas"), run_report, partial(run_report, "--json"), repeats=10
    )
    for command, seconds in (("errdash report", text), ("errdash report --json", json)):
        report(f"20 rows: {command} / import pandas", seconds / base, TARGET, f"{seconds:.2f} s / {base:.2f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
