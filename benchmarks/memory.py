"""The memory that reading takes in each format, against the file's size and the server's estimate.

Usage: python -m benchmarks.memory [ROWS]
"""

import gzip
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import openpyxl
import pandas as pd

from benchmarks.common import predictions, process, report, write_csv

_LOAD = "import sys; from errdash.tables.load import load_path; [load_path(path) for path in sys.argv[1:]]"


def files(folder: Path, rows: int) -> Iterator[tuple[str, Path]]:
    frame = predictions(rows)
    plain = write_csv(frame, folder / "plain.csv")
    yield "CSV", plain
    (path := folder / "packed.csv.gz").write_bytes(gzip.compress(plain.read_bytes(), 1))
    yield "CSV, gzip", path
    frame.to_parquet(path := folder / "table.parquet")
    yield "Parquet", path
    frame[: rows // 2].to_json(path := folder / "lines.jsonl", orient="records", lines=True)
    yield "JSON Lines", path
    frame[: rows // 4].to_json(path := folder / "records.json", orient="records")
    yield "JSON, one document", path
    shares = np.random.default_rng(0).dirichlet(np.ones(10), rows // 8).round(6).tolist()
    for what, name, cells in (
        ("Vectors in CSV cells", "vectors.csv", map(str, shares)),
        ("Records in CSV cells", "records.csv", (str(dict(zip("abcdefghij", row, strict=True))) for row in shares[: rows // 16])),
    ):
        table = pd.DataFrame({"probs": list(cells)}).assign(y_true=frame["y_true"])
        yield what, write_csv(table, folder / name)
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    for row in (list(frame), *frame[: rows // 10].itertuples(index=False)):
        sheet.append(row)
    book.save(path := folder / "book.xlsx")
    yield "Workbook", path
