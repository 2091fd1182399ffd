"""The decisions come with the user's cells as they came."""

import csv
import json
from datetime import date
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import errdash
from errdash.cli import main
from errdash.engines import table as engine_table
from tests.support.rules import OUTPUTS, wide_table

HEADER = ["", "id", "code", "phone", "day", "two  words ", "note", "note", "Decision", "p"]
ROWS = [
    ["0", "1.1", "007", "4912345678901", "2025-01-31", "NA", " padded ", "1e3", "TRUE", "0.90"],
    ["1", "1.10", "010", "", "2025-02-01", "", 'say "hi",\nthen go', "-1.50", "false", "1e-1"],
    ["2", "1.2", "7", "+4912345678902", "2025-02-02", "null", "ü", "12.50", "", "NA"],
] * 40


@pytest.fixture
def rule(tmp_path):
    rule = errdash.evaluate(wide_table(), exact_roles=True, **OUTPUTS["probability"], threshold=0.5).rule()
    rule.save(tmp_path / "rule.json")
    return rule


@pytest.fixture(params=["memory", "engine"])
def place(request, monkeypatch):
    if request.param == "engine":
        monkeypatch.setenv("ERRDASH_ENGINE_ROWS", "10")
        monkeypatch.setattr(engine_table, "SAMPLE_ROWS", 50)
    return request.param


def write_rows(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)
    return path


def apply_command(folder, *sources):
    assert main(["apply", str(folder / "rule.json"), *map(str, sources), "-o", str(folder / "out.txt"), "--json"]) == 0
    with (folder / "out.txt").open(newline="", encoding="utf-8-sig") as file:
        return list(csv.reader(file))


def test_a_text_file(rule, place, tmp_path):
    path = write_rows(tmp_path / "new.csv", [HEADER, *ROWS])
    written = apply_command(tmp_path, path)
    assert [row[:-2] for row in written] == [HEADER, *ROWS]
    assert [row[-2] for row in written[:4]] == ["decision", "flag", "pass", "review"]
    rows = rule.apply(path).rows()
    assert isinstance(rows, pd.DataFrame) == (place == "memory")
    assert list((rows if place == "memory" else rows.df())["id"]) == [row[1] for row in ROWS]


def test_a_folder_of_text_files(rule, place, tmp_path):
    for part in ("a", "b"):
        (tmp_path / f"new/batch={part}").mkdir(parents=True)
        write_rows(tmp_path / f"new/batch={part}/part.csv", [HEADER, *ROWS])
    wanted = [[*HEADER, "batch"], *([*row, part] for part in "ab" for row in ROWS)]
    assert [row[:-2] for row in apply_command(tmp_path, tmp_path / "new")] == wanted


def test_parquet_with_nested_and_binary_columns(rule, place, tmp_path):
    columns = {
        "p": [0.9, 0.1],
        "id": [2**60 + 1, None],
        "code": ["007", " 1.10"],
        "phone": [4912345678901.0, None],
        "day": [date(2025, 1, 31), None],
        "price": [Decimal("1.10"), None],
        "meta": [{"tags": ["a", "=b"], "size": 1}, None],
        "picture": [b"\x89PNG\0\\", b"=1+1"],
    }
    table = pa.table({name: values * 60 for name, values in columns.items()})
    pq.write_table(table, tmp_path / "new.parquet")
    header, first, second, *_ = apply_command(tmp_path, tmp_path / "new.parquet")
    assert header[:-2] == list(columns)
    assert first[:6] == ["0.9", str(2**60 + 1), "007", "4912345678901", "2025-01-31", "1.10"]
    assert json.loads(first[6]) == columns["meta"][0]
    assert first[7].encode().decode("unicode_escape").encode("latin-1") == columns["picture"][0]
    assert second[:-2] == ["0.1", "", " 1.10", "", "", "", "", "'=1+1"]
    rows = rule.apply(tmp_path / "new.parquet").rows()
    found = pa.table(rows) if place == "memory" else rows.to_arrow_table()
    assert found.select(list(columns)).to_pydict() == table.to_pydict()


def test_text_stays_text_in_a_spreadsheet(rule, place, tmp_path):
    texts = ["=1+1", " @SUM(A1)", "+49 30 123", "-2+3", "\tx"]
    path = write_rows(tmp_path / "new.csv", [["=note", "p"], *([text, "0.9"] for text in texts * 20)])
    assert [row[0] for row in apply_command(tmp_path, path)[:6]] == [f"'{text}" for text in ["=note", *texts]]


def test_several_files_with_different_columns(rule, tmp_path):
    first = write_rows(tmp_path / "a.csv", [["id", "x", "x", "p"], ["1.10", "01", "02", "0.90"]])
    pq.write_table(pa.table({"p": [0.1], "long": [2**60 + 1]}), second := tmp_path / "b.parquet")
    assert [row[:5] for row in apply_command(tmp_path, first, second)] == [
        ["id", "x", "x", "p", "long"],
        ["1.10", "01", "02", "0.90", ""],
        ["", "", "", "0.1", str(2**60 + 1)],
    ]


def test_json_lines(rule, tmp_path):
    records = [{"id": "1.10", "p": 0.9, "meta": {"a": [1, 2]}}, {"id": "1.1", "p": 0.1, "meta": {"a": []}}]
    (tmp_path / "new.jsonl").write_text("\n".join(map(json.dumps, records)))
    written = apply_command(tmp_path, tmp_path / "new.jsonl")
    assert [row[:3] for row in written[1:]] == [["1.10", "0.9", '{"a": [1, 2]}'], ["1.1", "0.1", '{"a": []}']]
    (tmp_path / "long.jsonl").write_text('{"day": "2025-01-31", "p": 0.9}\n' * 40_000)
    assert apply_command(tmp_path, tmp_path / "long.jsonl")[1][0] == "2025-01-31"


def test_a_dataframe_keeps_its_index_and_types(rule, tmp_path):
    frame = pd.DataFrame({"p": [0.9, 0.1], "id": ["1.1", "1.10"], 3: [b"\xff", {"a": 1}]}, pd.Index([7, 7], name="key"))
    before, applied = frame.copy(), rule.apply(frame)
    pd.testing.assert_frame_equal(applied.rows().iloc[:, :3], before)
    pd.testing.assert_frame_equal(frame, before)
    applied.to_csv(tmp_path / "out.csv")
    assert pd.read_csv(tmp_path / "out.csv", dtype=str)[["key", "id"]].to_numpy().tolist() == [
        ["7", "1.1"],
        ["7", "1.10"],
    ]
