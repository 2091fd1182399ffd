"""What a pattern or a folder stands for."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

import errdash
from errdash.problems import InputError


def write(path, right=8):
    """Write ten rows, of which this many are right."""
    frame = pd.DataFrame(
        {"y_true": [0, 1] * 5, "y_pred": [row % 2 if row < right else 1 - row % 2 for row in range(10)]}
    )
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    (frame.to_csv if path.endswith("csv") else frame.to_parquet)(path, index=False)


def judge(source):
    models = errdash.evaluate(source).to_dict()["models"]
    return [(model["name"], model["rows"], model["accuracy"]["value"]) for model in models]


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("pattern", "files", "expected"),
    [
        ("*.csv", ["a.csv", "b.csv"], [("a", 10, 0.9), ("b", 10, 0.5)]),
        ("runs/?.parquet", ["runs/a.parquet", "runs/b.parquet"], [("a", 10, 0.9), ("b", 10, 0.5)]),
        ("lr=*/p.csv", ["lr=1/p.csv", "lr=2/p.csv"], [("lr=1/p", 10, 0.9), ("lr=2/p", 10, 0.5)]),
        ("*/part-0.csv", ["a/part-0.csv", "b/part-0.csv"], [("a/part-0", 10, 0.9), ("b/part-0", 10, 0.5)]),
        ("t/*.csv", ["t/part-00000-c000.csv", "t/part-00001-c000.csv"], [("t", 20, 0.7)]),
        ("t/day=*/*", ["t/day=1/part-0.parquet", "t/day=2/part-0.parquet"], [("t", 20, 0.7)]),
    ],
)
def test_a_pattern_means_the_files_that_a_shell_would_name(pattern, files, expected):
    write(files[1], right=5)
    write(files[0], right=9)
    assert judge(pattern) == judge([Path(pattern)]) == judge(files) == expected


def test_parts_beside_a_marker_and_beside_another_model():
    for name in ("t/part-0.parquet", "t/part-1.parquet", "old.csv"):
        write(name)
    Path("t/_SUCCESS").touch()
    assert judge(["old.csv", "t/*"]) == [("old", 10, 0.8), ("t", 20, 0.8)]


def test_parts_that_were_not_named_are_not_read():
    for number in range(3):
        write(f"t/part-{number}.csv")
    assert sum(rows for _, rows, _ in judge("t/part-[01].csv")) == 20


def test_a_folder_or_a_named_pattern_is_one_table():
    write("t/monday.csv", right=9)
    write("t/tuesday.csv", right=5)
    assert judge("t") == judge({"t": "t/*.csv"}) == [("t", 20, 0.7)]


def test_a_name_with_brackets_is_a_name_and_no_match_is_an_error():
    write("a[1].csv", right=9)
    write("a1.csv", right=5)
    assert judge("a[1].csv") == [("a[1]", 10, 0.9)]
    with pytest.raises(InputError, match="No file matches"):
        judge("*.parquet")


def test_a_rule_is_applied_to_the_same_files():
    for name in ("a.csv", "b.csv"):
        pd.DataFrame({"y_true": [0, 1] * 5, "y_prob": [0.2, 0.7] * 5}).to_csv(name, index=False)
    rule = errdash.evaluate("a.csv", threshold=0.5).rule()
    pd.testing.assert_frame_equal(rule.apply("*.csv").rows(), rule.apply(["a.csv", "b.csv"]).rows())


@pytest.mark.parametrize(
    ("log", "kind"),
    [
        ("_delta_log/00000000000000000000.json", "Delta"),
        ("metadata/00001-5c0f2a7e.metadata.json", "Iceberg"),
        ("metadata/v2.gz.metadata.json", "Iceberg"),
        (".hoodie/hoodie.properties", "Hudi"),
    ],
)
def test_a_table_that_keeps_old_rows_is_refused_by_any_path(log, kind):
    write("lake/t/data/old.parquet")
    write("lake/t/data/new.parquet")
    Path("lake/t", log).parent.mkdir()
    Path("lake/t", log).write_text("{}")
    shutil.make_archive("t", "zip", "lake")
    for path in ("lake", "lake/t", "lake/t/data", "lake/t/data/old.parquet", "lake/*/data/*.parquet", "t.zip"):
        with pytest.raises(InputError, match=f"{kind} table.*overwritten rows. Export"):
            judge(path)
    write("lake/export.parquet")
    write("lake/t/export.csv")
    assert len(judge(["lake/export.parquet", "lake/t/export.csv"])) == 2


def test_other_metadata_is_no_iceberg_table():
    write("t/data/part-0.parquet")
    Path("t/metadata").mkdir()
    Path("t/metadata/validation.metadata.json").write_text("{}")
    assert judge("t") == [("t", 10, 0.8)]
