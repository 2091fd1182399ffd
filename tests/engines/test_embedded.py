"""Which files go through the embedded DuckDB, how it reads text, and what it cannot do."""

import gzip
import io
import time

import duckdb
import pandas as pd
import pytest

from errdash import InputError
from errdash.engines import embedded, progress
from errdash.engines import parts as sizing
from errdash.engines.embedded import Embedded
from errdash.engines.parts import Parts
from errdash.engines.table import collect
from errdash.tables import limits
from errdash.tables.load import load_path
from tests.support.data import binary

ROWS = "cat,cat,0.9,1\nNA,cat,0.25,2\n dog ,,NA,3\n" * 10
TEXTS = {
    "plain": f"y_true,y_pred,confidence,n\n{ROWS}",
    "title": f"Run 7\n\ny_true,y_pred,confidence,n\n{ROWS}",
    "no header": ROWS,
    "windows": f"\ufeffy_true,y_pred,confidence,n\n{ROWS}".replace("\n", "\r\n"),
    "decimal commas": f"y_true,y_pred,confidence,n\n{ROWS}".replace(",", ";").replace(".", ","),
    "odd names": f'"a ""b"".c",*,"x); DROP TABLE t; --",\n{ROWS}',
    "quotes": "y_true,text,p\n" + 'a,"one, ""two""\nthree",0.5\nb,four,0.25\n' * 10,
    "codes": "y_true,id,p\n" + "0101,9007199254740993,0.5\n101,9007199254740995,0.25\n" * 15,
}


def rows_of(path):
    files = Embedded(Parts.at(str(path)))
    return collect(files.frame, files).to_pandas()


def cells(frame):
    return frame.astype(object).where(frame.notna(), None).to_dict("list")


@pytest.mark.parametrize("kind", TEXTS)
def test_text_is_read_as_in_memory(tmp_path, kind):
    (path := tmp_path / "model.csv").write_bytes(TEXTS[kind].encode())
    expected = load_path(path).table().frame
    if kind == "codes":
        expected["id"] = expected["id"].astype(str)
    assert cells(rows_of(path)) == cells(expected)


def test_later_lines_may_hold_fractions_but_no_words(tmp_path, monkeypatch):
    monkeypatch.setattr(sizing, "HEAD_BYTES", 200)
    path, text = tmp_path / "model.csv.gz", "y_true,p\n" + "1,1\n0,0\n" * 100
    path.write_bytes(gzip.compress(f"{text}1,0.4\n".encode()))
    assert rows_of(path)["p"].sum() == 100.4
    path.write_bytes(gzip.compress(f"{text}1,high\n".encode()))
    with pytest.raises(InputError, match=r"high"):
        rows_of(path)


def test_folders_and_patterns_hold_only_their_data(tmp_path):
    for name in ("day=1/a[1].parquet", "day=2/a1.parquet", "_temporary/a.parquet"):
        (tmp_path / name).parent.mkdir()
        binary(50).to_parquet(tmp_path / name)
    for path, days in (("", {1, 2}), ("*/*.parquet", {1, 2}), ("day=[2]", {2})):
        assert rows_of(tmp_path / path)["day"].astype(int).value_counts().to_dict() == dict.fromkeys(days, 50)
    assert list(rows_of(tmp_path / "day=1/a[1].parquet")) == ["y_true", "p"]
    with pytest.raises(InputError, match="No file matches"):
        Parts.at(str(tmp_path / "*.csv"))


def test_text_parts_must_share_their_header(tmp_path):
    binary(50).to_csv(tmp_path / "a.csv", index=False)
    binary(50).iloc[:, ::-1].to_csv(tmp_path / "b.csv", index=False)
    with pytest.raises(InputError, match=r"b\.csv has other columns"):
        rows_of(tmp_path)


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize("limit", ["MAX_ROWS", "MAX_CELLS", "MAX_BYTES", "MAX_UNPACKED_BYTES", "memory"])
def test_a_file_is_large_past_any_limit(tmp_path, monkeypatch, suffix, limit):
    getattr(binary(500), f"to_{suffix}")(path := tmp_path / f"model.{suffix}")
    assert not Parts.at(str(path)).is_large()
    monkeypatch.setattr(*(sizing, "BYTES_PER_ROW", 2**40) if limit == "memory" else (limits, limit, 400))
    assert Parts.at(str(path)).is_large()


def test_duckdb_reads_no_other_file_and_writes_and_loads_nothing(tmp_path):
    for name in ("given", "other"):
        binary(50).to_parquet(tmp_path / f"{name}.parquet")
    with embedded.connect([str(tmp_path / "given.parquet")]) as connection:
        for query in (f"FROM '{tmp_path}/other.parquet'", f"COPY (SELECT 1) TO '{tmp_path}/new.csv'", "SET threads=1"):
            with pytest.raises(duckdb.Error, match=r"disabled|locked"):
                connection.execute(query)
        settings = dict(connection.sql("SELECT name, value FROM duckdb_settings()").fetchall())
    assert settings["autoinstall_known_extensions"] == settings["autoload_known_extensions"] == "false"
    assert (settings["temp_directory"], settings["memory_limit"]) == ("", "1.0 GiB")


def test_a_changed_file_and_a_lack_of_memory_are_told(tmp_path, monkeypatch):
    pd.DataFrame({"x": range(500_000)}).to_parquet(path := tmp_path / "model.parquet")
    files = Embedded(Parts.at(str(path)))
    monkeypatch.setenv("ERRDASH_ENGINE_MB", "2")
    with pytest.raises(InputError, match="raise ERRDASH_ENGINE_MB"):
        collect(files.frame.sort("x"), files)
    binary(50).to_parquet(path)
    with pytest.raises(InputError, match="has changed"):
        collect(files.frame, files)


@pytest.mark.parametrize("is_terminal", [True, False])
def test_progress_shows_only_on_a_terminal_and_is_wiped(monkeypatch, is_terminal):
    monkeypatch.setattr(progress, "TICK_SECONDS", 0.001)
    stream, asked = io.StringIO(), []
    stream.isatty = lambda: is_terminal
    with progress.on_terminal(stream), progress.reported("big", lambda: asked.append(1) or 0.4):
        while not asked:
            time.sleep(0.001)
    assert ("Reading big, pass 1: 40%" in stream.getvalue()) == is_terminal
    assert stream.getvalue().endswith(" \r") == is_terminal
