"""Workbooks, Parquet, and the files of statistical packages."""

import uuid

import duckdb
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy.io import savemat

from errdash.building.interpretation import interpret
from errdash.schema.assignment import RoleError, Roles
from errdash.tables.load import load_bytes, load_path, load_text
from tests.support.writing import workbook, written


def test_the_first_usable_sheet_is_read_unless_one_is_chosen():
    data = workbook(About=[["author", "date"], ["me", "today"]], A=[["y", "p"], [1, 0.9]], B=[["y", "p"], [0, 0.3]])
    upload = load_bytes(data, "runs.xlsx")
    assert upload.sheets == ("About", "A", "B")
    assert interpret(upload).roles.sheet == "A"
    assert interpret(upload, Roles(sheet="b")).models[0].output.single_score.values.tolist() == [0.3]
    with pytest.raises(RoleError, match=r"no sheet “C”.*“About”, “A” and “B”"):
        interpret(upload, Roles(sheet="C"))


def test_a_fault_in_a_sheet_of_predictions_is_not_passed_over():
    data = workbook(A=[["y", "p"], [1, 0.9], [0, 0.2], [0, "low"], [1, 0.6]], B=[["y", "p"], [0, 0.3]])
    with pytest.raises(RoleError, match=r"sheet “A”: Column “p” holds “low”"):
        interpret(load_bytes(data, "runs.xlsx"))


def test_spark_vectors_in_parquet():
    vectors = [
        {"type": 1, "size": None, "indices": None, "values": [0.2, 0.8]},
        {"type": 0, "size": 2, "indices": [0], "values": [1.0]},
    ]
    table = pa.table({"features": vectors, "label": [1.0, 1.0], "probability": vectors, "prediction": [1.0, 0.0]})
    (model,) = interpret(load_bytes(written(lambda file: pq.write_table(table, file)), "part-0.parquet")).models
    assert model.output.probabilities.tolist() == [[0.2, 0.8], [1, 0]]


def test_a_folder_of_parquet_parts(tmp_path):
    folder = tmp_path / "scored.parquet"
    rows = "SELECT i % 2 AS y, (i % 10 / 10)::DECIMAL(3, 2) AS p, i % 3 AS day FROM range(30) t(i)"
    duckdb.connect().execute(f"COPY ({rows}) TO '{folder}' (FORMAT parquet, PARTITION_BY day)")
    (folder / "_SUCCESS").touch()
    (model,) = interpret(load_path(folder)).models
    assert (model.name, len(model), sorted(set(model.table["day"]))) == ("scored", 30, [0, 1, 2])
    assert sorted(set(model.output.single_score.values)) == [tenth / 10 for tenth in range(10)]


@pytest.mark.parametrize(
    ("index", "expected"),
    [
        (pd.RangeIndex(2), {}),
        (pd.RangeIndex(2, name="row"), {"row": [0, 1]}),
        (pd.RangeIndex(5, 9, 2), {"index": [5, 7]}),
    ],
)
def test_a_range_index_in_parquet(index, expected):
    upload = load_bytes(pd.DataFrame({"y": [1, 0]}, index).to_parquet(), "a.parquet")
    assert upload.preview().to_dict("list") == {**expected, "y": [1, 0]}


def test_long_ids_stay_exact():
    key, large = uuid.UUID(int=7 << 100), 2**63 + 1
    query = f"SELECT '{key}'::UUID AS a, {large}::UBIGINT AS b, {large}::DECIMAL(38, 0) AS c"
    table = duckdb.sql(query).to_arrow_table().append_column("d", pa.array([key.bytes], pa.uuid()))
    upload = load_bytes(written(lambda file: pq.write_table(table, file)), "a.parquet")
    assert upload.preview().iloc[0].tolist() == [str(key), str(large), str(large), str(key)]
    assert load_text(f'{{"id": {large}, "y": 1}}\n' * 40_000).preview()["id"][0] == str(large)


SMALL = pd.DataFrame({"y": ["thé", "café", "thé"], "p": [0.25, 0.5, 0.0]})
ARFF = "% note\n@RELATION r\n@ATTRIBUTE y {thé,café}\n@ATTRIBUTE p NUMERIC\n@DATA\nthé,0.25\ncafé,0.5\nthé,0\n"


@pytest.mark.parametrize(
    "write",
    [
        lambda file: file.write(ARFF.encode()),
        lambda file: SMALL.to_stata(file, write_index=False),
        lambda file: SMALL.astype({"y": "category"}).to_stata(file, write_index=False, version=118),
        lambda file: savemat(file, {name: column.to_numpy() for name, column in SMALL.items()}),
        lambda file: savemat(file, {"run": {name: column.to_numpy() for name, column in SMALL.items()}}),
    ],
)
def test_statistical_packages(write):
    assert load_bytes(written(write), "run.data").preview().to_dict("list") == SMALL.to_dict("list")


def test_sas_transport():
    def header(kind, numbers="0" * 30):
        return f"HEADER RECORD*******{kind:8}HEADER RECORD!!!!!!!{numbers}  "

    date = "01JAN24:00:00:00"
    cards = [header("LIBRARY"), f"{'SAS     SAS     SASLIB':64}{date}", date]
    cards += [header("MEMBER", "0" * 17 + "1600000000140"), header("DSCRPTR"), f"{'SAS     RUN     SASDATA':64}{date}"]
    cards += [date, header("NAMESTR", "0" * 9 + "1" + "0" * 20)]
    variable = (b"\0\1\0\0\0\x08\0\1" + b"p".ljust(56)).ljust(140, b"\0").ljust(160)
    values = b"\x40\x80".ljust(8, b"\0") + bytes(8)  # a half and a zero, as IBM writes floats
    data = "".join(card.ljust(80) for card in cards).encode() + variable + header("OBS").encode() + values.ljust(80)
    assert load_bytes(data, "run.xpt").preview().to_dict("list") == {"p": [0.5, 0.0]}
