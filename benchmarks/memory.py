"""The memory that reading takes in each format, against the file's size and the server's estimate.

Usage: python -m benchmarks.memory [ROWS]
"""

import gzip
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import openpyxl  # type: ignore[import-untyped]
import pandas as pd

from benchmarks.common import predictions, report, write_csv

# Prints the growth of the peak while one file is read, and the sum of the reader's claims. Linux only.
_READ = """
import re, sys
from pathlib import Path
from errdash.tables import limits, load
def status(key): return 1024 * int(re.search(key + r":\\s*(\\d+)", Path("/proc/self/status").read_text())[1])
load.load_text('y,p\\n1,"[0.2,0.8]"\\n0,"[0.7,0.3]"')
before, claims = status("VmRSS"), []
with limits.budget(lambda size, remedy: claims.append(size)):
    load.load_path(sys.argv[1])
print(status("VmHWM") - before, sum(claims))
"""


def files(folder: Path, rows: int) -> Iterator[tuple[str, Path]]:
    frame = predictions(rows)
    plain = write_csv(frame, folder / "plain.csv")
    yield "CSV", plain
    (path := folder / "packed.csv.gz").write_bytes(gzip.compress(plain.read_bytes(), 1))
    yield "CSV, gzip", path
    ids = "case-" + frame.index[: rows // 2].astype(str)
    yield (
        "CSV with ids and notes",
        write_csv(frame[: rows // 2].assign(id=ids, note=ids + " was seen"), folder / "ids.csv"),
    )
    frame.to_parquet(path := folder / "table.parquet")
    yield "Parquet", path
    frame[: rows // 2].to_json(path := folder / "lines.jsonl", orient="records", lines=True)
    yield "JSON Lines", path
    frame[: rows // 4].to_json(path := folder / "records.json", orient="records")
    yield "JSON, one document", path
    shares = np.random.default_rng(0).dirichlet(np.ones(10), rows // 4).round(6).tolist()
    for what, name, cells in (
        ("Vectors in CSV cells", "vectors.csv", map(str, shares)),
        (
            "Records in CSV cells",
            "records.csv",
            (str(dict(zip("abcdefghij", row, strict=True))) for row in shares[: rows // 16]),
        ),
    ):
        table = pd.DataFrame({"probs": list(cells)}).assign(y_true=frame["y_true"])
        yield what, write_csv(table, folder / name)
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    for row in (list(frame), *frame[: rows // 10].itertuples(index=False)):
        sheet.append(row)
    book.save(path := folder / "book.xlsx")
    yield "Workbook", path


def main(rows: int = 2_000_000) -> None:
    with TemporaryDirectory() as folder:
        for what, path in files(Path(folder), rows):
            run = subprocess.run([sys.executable, "-c", _READ, path], capture_output=True, text=True, check=True)
            (peak, claimed), size = map(int, run.stdout.split()), path.stat().st_size
            report(f"{what}: peak memory of reading, over the file", peak / size, "", f"{size / 1e6:.0f} MB file")
            report("  the same, over the server's estimate", peak / claimed, "<= 1", f"{peak / 1e6:.0f} MB peak")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
