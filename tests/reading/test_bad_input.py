"""Damaged, foreign and oversized files get a message that names them, never a traceback."""

import contextlib
import gzip
import pickle
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy.io import savemat

from errdash.building.interpretation import interpret
from errdash.problems import InputError
from errdash.tables import limits
from errdash.tables.load import load_bytes, load_path
from tests.support.writing import written

TABLE = pd.DataFrame({"y": [0, 1, 2] * 10, "pred": [0, 1, 1] * 10, "confidence": 0.75, "note": "a, b"})


def zipped(*names: str) -> bytes:
    def write(buffer):
        with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
            for name in names:
                archive.writestr(name, FILES["csv"])

    return written(write)


FILES = {
    "csv": TABLE.to_csv(index=False).encode(),
    "csv.gz": gzip.compress(TABLE.to_csv().encode(), mtime=0),
    "parquet": TABLE.to_parquet(),
    "feather": written(TABLE.to_feather),
    "xlsx": written(TABLE.to_excel),
    "json": TABLE.to_json(orient="records").encode(),
    "jsonl": TABLE.to_json(orient="records", lines=True).encode(),
    "dta": written(TABLE.to_stata),
    "npy": written(lambda file: np.save(file, TABLE.iloc[:, :3].to_numpy())),
    "npz": written(lambda file: np.savez(file, y=TABLE["y"], logits=np.ones((30, 3)))),
}


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "empty"),
        (b" \n\n", "empty"),
        (b"y_true,y_pred\n", "no rows"),
        (b"[]", "no rows"),
        (TABLE[:0].to_parquet(), "no rows"),
        (b"y,p\n0,0.1\n1,0,9\n0,0.2\n", "Line 3 has 3 cells"),
        (b'y,p,note\n0,0.1,"open\n1,0.9,b\n', "quotation mark on line 2"),
        (b'[{"y": 1}, {"y": ', "line 1, column 18"),
        (b'{"y_true": [0, 1, 1], "y_pred": [0, 0]}', "“y_pred” has 2 values"),
        (pickle.dumps([1, 2]), "pickle"),
        (zipped("archive/data.pkl", "archive/version"), "PyTorch"),
        (zipped("a.csv", "b.csv"), "2 files"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01", "not a format"),
        (zipped("t/_delta_log/0.json", "t/part-0.parquet"), "Delta table"),
        (b"MATLAB 7.3 MAT-file", "-v7"),
        (written(lambda file: savemat(file, {"y": np.ones(99)}))[:300], "cut short"),
        (b"@relation r\n@attribute a wrong\n@data\n1\n", "ARFF"),
        (b"<!DOCTYPE html><html>", "web page"),
        (b"[" * 100_000, "nested deeper"),
        (b'{"y": 1}\n' * 2**17 + b'{"y": ' + b"[" * 100_000 + b"]" * 100_000 + b"}", "nested deeper"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unusable_files(data, message):
    with pytest.raises(InputError, match=f"^run.json: .*{message}"):
        load_bytes(data, "run.json")


@pytest.mark.parametrize("kind", [kind for kind in FILES if kind != "csv"])
def test_truncated_files(kind):
    with pytest.raises(InputError, match=r"cut short|cannot be opened"):
        load_bytes(FILES[kind][: len(FILES[kind]) * 2 // 3 + 3], f"run.{kind}")


@pytest.mark.parametrize("kind", FILES)
def test_random_damage_is_read_or_refused(kind):
    rng = np.random.default_rng(0)
    for _ in range(40):
        data = np.frombuffer(FILES[kind], np.uint8).copy()
        data[rng.integers(len(data), size=2)] = rng.integers(256, size=2)
        with contextlib.suppress(InputError):
            interpret(load_bytes(data.tobytes(), f"run.{kind}"))


@pytest.mark.parametrize("kind", FILES)
@pytest.mark.parametrize(
    ("limit", "value"), [("MAX_BYTES", 100), ("MAX_ROWS", 20), ("MAX_CELLS", 50), ("MAX_CLASSES", 2)]
)
def test_limits(monkeypatch, kind, limit, value):
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(InputError, match=r"limit of|no header"):
        interpret(load_bytes(FILES[kind], f"run.{kind}"))


def test_limit_on_columns():
    with pytest.raises(InputError, match="limit of 30,000 columns"):
        load_bytes(b"1," * 40_000, "wide.csv")


@pytest.mark.parametrize("data", [gzip.compress(b"0,1\n" * 10_000), zipped("a.csv"), FILES["parquet"]], ids=len)
def test_limit_on_unpacked_bytes(monkeypatch, data):
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 200)
    with pytest.raises(InputError, match="Unpacked"):
        load_bytes(data, "packed")


def test_an_array_header_cannot_claim_memory():
    header = {"descr": "<f8", "fortran_order": False, "shape": (10**7, 10**4)}
    with pytest.raises(InputError, match="cut short"):
        load_bytes(written(lambda file: np.lib.format.write_array_header_1_0(file, header)), "huge.npy")


def test_a_far_away_cell_cannot_claim_memory():
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1000000"] = 1
    with pytest.raises(InputError, match="spans more than"):
        load_bytes(written(book.save), "sparse.xlsx")


def test_paths_that_lead_nowhere(tmp_path):
    with pytest.raises(InputError, match=r"gone\.csv: No such file"):
        load_path(tmp_path / "gone.csv")
    with pytest.raises(InputError, match=r"no \.parquet files"):
        load_path(tmp_path)


def test_a_delta_table_is_refused_by_name(tmp_path):
    (tmp_path / "_delta_log").mkdir()
    (tmp_path / "_delta_log" / "0.json").write_text("{}")
    TABLE.to_parquet(tmp_path / "part-0.parquet")
    with pytest.raises(InputError, match="Delta table"):
        load_path(tmp_path)


@pytest.mark.parametrize(
    ("option", "value"), [("encoding", "klingon"), ("encoding", "hex"), ("encoding", "ascii"), ("separator", "::")]
)
def test_an_unusable_encoding_or_separator(option, value):
    with pytest.raises(InputError, match=value) as caught:
        load_bytes("y,p\né,0.5\n".encode(), "run.csv", **{option: value})
    assert caught.value.option == option


@pytest.mark.parametrize("first", ["BMI", "ID3"])
@pytest.mark.parametrize(("label", "encoding"), [("tea", "ascii"), ("café", "utf-8"), ("café", "cp1252")])
def test_a_header_that_starts_like_a_picture_or_a_sound_is_still_text(first, label, encoding):
    upload = load_bytes(f"{first},y,p\n21,{label},0.25\n30,milk,0.75\n".encode(encoding), "run.csv")
    assert upload.table().frame[[first, "y"]].to_numpy().tolist() == [[21, label], [30, "milk"]]
