"""Reading in blocks changes no result, and a file that cannot fit is refused before it is parsed."""

import gzip
import io
import tracemalloc

import numpy as np
import openpyxl
import pandas as pd
import pytest

from errdash.problems import InputError
from errdash.tables import grid, nested
from errdash.tables.load import load_bytes
from errdash.ui.store import MB, Store


def as_workbook(rows):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    book.save(file)
    return file.getvalue()


def as_csv(cells):
    return pd.DataFrame({"y": np.arange(len(cells)) % 2, "p": cells}).to_csv(index=False).encode()


@pytest.mark.parametrize("count", [5, 39, 40, 41, 199, 260])
@pytest.mark.parametrize("gap", [0, 3, 30])
def test_a_sheet_keeps_every_row_between_its_title_and_its_total(count, gap):
    scores = np.random.default_rng(count).random(count).round(6).tolist()
    body = [[None, "ab"[at % 2], score] for at, score in enumerate(scores)]
    top, total = [[], [], [None, "Results"], [None, "y", "p"]], [None, "Total", 7]
    rows = [*top, *body[:3], *[[]] * gap, *body[3:], *[[]] * gap, total, *[[None, " "]] * 50]
    sheet = load_bytes(as_workbook(rows), "a.xlsx").table()
    assert list(sheet.frame) == ["y", "p"] and sheet.frame["p"].tolist() == scores
    assert ["Total" in check.finding for check in sheet.checks] == [False, True]


SHARES = np.random.default_rng(0).random((300, 2)).round(5).tolist()
RECORDS = [str({"a": a, "b": b}) for a, b in SHARES]
CELLS = {
    "vectors": [*map(str, SHARES)],
    "vectors with a gap": [*map(str, SHARES), *["NA", "nan", "null"] * 9, " [0.5 0.5] "],
    "a longer vector at the end": [*map(str, SHARES), "[0.1, 0.2, 0.7]"],
    "records": RECORDS,
    "a new key at the end": [*RECORDS, "{'a': 1, 'c': 0.5}"],
    "whole numbers first": [*(str({"a": at, "b": 0}) for at in range(50)), *RECORDS],
}


@pytest.mark.parametrize("kind", CELLS)
def test_cells_read_the_same_in_blocks_as_at_once(monkeypatch, kind):
    whole = load_bytes(as_csv(CELLS[kind]), "a.csv").table()
    monkeypatch.setattr(nested, "_BLOCK_BYTES", 30)
    pieced = load_bytes(as_csv(CELLS[kind]), "a.csv").table()
    pd.testing.assert_frame_equal(pieced.frame, whole.frame)
    assert list(pieced.blocks) == list(whole.blocks) == (["p"] if kind.startswith("vectors") else [])
    for name, block in whole.blocks.items():
        np.testing.assert_array_equal(pieced.blocks[name].values, block.values)


def test_a_sheet_is_never_held_as_python_objects():
    rows = ([f"case {at}", "cat", f"{at}.5"] if at else ["id", "y", "p"] for at in range(60_000))
    tracemalloc.start()
    try:
        assert len(grid.read_rows(rows).frame) == 59_999
        assert tracemalloc.get_traced_memory()[1] < 6 * MB  # all rows at once take 12
    finally:
        tracemalloc.stop()


def packed_arrays():
    np.savez_compressed(file := io.BytesIO(), y=np.zeros(100_000), p=np.zeros(100_000))
    return file.getvalue()


SWELLING = {
    "csv.gz": lambda: gzip.compress(b"y,p\n" + b"0,0.5\n" * 300_000),
    "parquet": lambda: pd.DataFrame({"y": [0] * 100_000, "p": 0.5}).to_parquet(),
    "npz": packed_arrays,
    "xlsx": lambda: as_workbook([["y", "p"], *[[0, 0.5]] * 5000]),
    "json": lambda: b"[" + b'{"y":0,"p":0.5},' * 10_000 + b'{"y":0,"p":0.5}]',
}


@pytest.mark.parametrize("kind", SWELLING)
def test_the_server_judges_a_file_by_what_it_unpacks_to(kind):
    data, store = SWELLING[kind](), Store(MB, 600)
    assert len(data) < MB / 5
    remedy = {"xlsx": "as CSV", "json": "JSON Lines"}.get(kind, "only the columns")
    with pytest.raises(InputError, match=f"a.{kind}: .*no room.*{remedy}.*ERRDASH_MEMORY_MB"), store.reading():
        load_bytes(data, f"a.{kind}")
    with store.reading():
        assert len(load_bytes(as_csv([0.5] * 100), "a.csv").table().frame) == 100
    assert load_bytes(data, f"a.{kind}").nbytes  # no budget outside the server


def test_files_that_are_read_at_once_share_the_room():
    data, store = as_csv([0.5] * 15_000), Store(MB, 600)
    with store.reading():
        load_bytes(data, "first.csv")
        with pytest.raises(InputError, match="no room"), store.reading():
            load_bytes(data, "second.csv")
    with store.reading():
        load_bytes(data, "second.csv")
