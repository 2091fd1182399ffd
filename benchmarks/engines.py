"""`errdash report` on Parquet too large for memory, against one GROUP BY of the same files in DuckDB.

python -m benchmarks.engines [FOLDER [PARTS ...]]: a folder keeps one file of 100M rows (0.8 GB) between runs. A table
of several parts is that many links to it.
"""

import sys
import tempfile
from pathlib import Path

import duckdb

from benchmarks.common import process, report

ROWS = 100_000_000
# As `common`: two balanced classes, about 12% errors, slightly overconfident, every confidence distinct.
_GENERATE = f"""
SELECT (chance < 1 / (1 + exp(-logit)))::TINYINT AS y_true, (logit > 0)::TINYINT AS y_pred,
       1 / (1 + exp(-1.2 * abs(logit))) AS confidence
FROM (SELECT 4.5 * sqrt(-2 * ln(1 - random())) * cos(2 * pi() * random()) AS logit, random() AS chance
      FROM range({ROWS}))
"""
_GROUP_BY = """
import duckdb, sys
duckdb.read_parquet(sys.argv[1] + "/*.parquet").aggregate('''y_true, y_pred,
  1 / (1 + exp(-round(100 * ln(greatest(confidence, 1e-15) / greatest(1 - confidence, 1e-15))) / 100)), count(*)
''').fetchall()
"""


def table(folder: Path, parts: int) -> Path:
    whole, linked = folder / "predictions.parquet", folder / f"{parts}-parts"
    linked.mkdir(parents=True, exist_ok=True)
    if not whole.exists():
        with duckdb.connect(config={"threads": 1}) as connection:  # one thread, so that the seed fixes the rows
            connection.execute("SELECT setseed(0)").fetchall()
            connection.sql(_GENERATE).write_parquet(str(whole))
    for part in (linked / f"part-{at}.parquet" for at in range(parts)):
        part.unlink(missing_ok=True)
        part.hardlink_to(whole)
    return linked


def main(folder: Path, sizes: list[int]) -> None:
    for parts in sizes:
        path, repeats = table(folder, parts), 2 if parts == 1 else 1
        base, _ = process([sys.executable, "-c", _GROUP_BY, path], repeats)
        seconds, peak = process([sys.executable, "-m", "errdash", "report", path, "--json"], repeats)
        what = f"{parts * ROWS // 10**6:,}M rows of Parquet"
        report(
            f"{what}: errdash report --json, over one GROUP BY",
            seconds / base,
            "<= 2",
            f"{seconds:.1f} s, {base:.1f} s",
        )
        report(f"{what}: peak memory, GB", peak, "<= 1.5")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if sys.argv[1:] else scratch), [int(parts) for parts in sys.argv[2:]] or [1, 10])
