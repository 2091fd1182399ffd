"""`errdash apply` on a large CSV, output included: python -m benchmarks.applying [ROWS [REPEATS]]."""

import sys
import tempfile
from pathlib import Path

import errdash
from benchmarks.common import predictions, process, report, write_csv

_COPY = """
import sys, pandas, pyarrow, pyarrow.csv
pyarrow.csv.write_csv(pyarrow.Table.from_pandas(pandas.read_csv(sys.argv[1])), sys.argv[2])
"""


def main(rows: int = 10_000_000, repeats: int = 3) -> None:
    with tempfile.TemporaryDirectory() as name:
        rule, new, output = (Path(name, file) for file in ("rule.json", "new.csv", "decided.csv"))
        errdash.evaluate(predictions(100_000), min_recall=0.9).rule().save(rule)
        write_csv(predictions(rows, seed=1).drop(columns="y_true"), new)
        plain, _ = process([sys.executable, "-c", _COPY, new, Path(name, "copy.csv")], repeats)
        seconds, peak = process([sys.executable, "-m", "errdash", "apply", rule, new, "-o", output], repeats)
    what = f"{rows:,} rows: errdash apply, over pandas' read and pyarrow's write"
    report(what, seconds / plain, "<= 3", f"{seconds:.2f} s, {plain:.2f} s")
    report("Its peak memory, in GB", peak, "<= 2")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
