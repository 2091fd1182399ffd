"""Paths that go through the embedded DuckDB, from `evaluate` to the pages."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import errdash
from errdash.cli import main
from errdash.data.conditions import Condition
from errdash.engines import table
from errdash.engines.embedded import Embedded
from errdash.engines.parts import Parts
from errdash.engines.sampling import draw_sample
from errdash.engines.upload import EngineUpload
from errdash.evaluation.evaluation import Evaluation
from errdash.options import Options
from errdash.render import decisions_csv
from errdash.study import loading
from errdash.ui import navigation
from errdash.ui.store import STORE
from tests.support.data import binary
from tests.support.pages import opened, text_of

ODD_COLUMN, ODD_VALUE = "site\"); DROP TABLE t; --'.x", "' OR 1=1; FROM read_csv('model.csv') --"
FRAME = binary(3000).assign(**{ODD_COLUMN: np.resize([ODD_VALUE, "north", "south"], 3000), "age": np.arange(3000) % 70})


@pytest.fixture(autouse=True)
def small_bar(monkeypatch):
    monkeypatch.setenv("ERRDASH_ENGINE_ROWS", "1000")
    monkeypatch.setattr(table, "SAMPLE_ROWS", 1000)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("large")
    FRAME.to_parquet(folder / "model.parquet")
    for suffix in ("csv", "parquet"):
        (folder / suffix).mkdir()
        for at in range(2):
            getattr(FRAME.iloc[at::2], f"to_{suffix}")(folder / suffix / f"part-{at}.{suffix}", index=False)
    return folder


@pytest.fixture
def study(folder):
    return loading.load(folder / "model.parquet", Options())


def counts(result):
    return result._evaluation.focus.decisions.counts.cells


@pytest.mark.parametrize("path", ["model.parquet", "parquet", "csv/part-*.csv"])
def test_a_large_path_gives_the_counts_of_its_rows(folder, path):
    result = errdash.evaluate(folder / path, threshold=0.3)
    assert any("All 3,000 rows were counted in DuckDB" in note for note in result.notes())
    assert counts(result) == counts(errdash.evaluate(FRAME, threshold=0.3))


@pytest.mark.parametrize("column", ["place", "File_Row_Number", "file_index"])
def test_the_sample_keeps_the_same_places_however_the_rows_are_stored(tmp_path, column):
    frame = binary(3000).assign(**{column: np.arange(3000)[::-1] + 0.5})
    frame.to_csv(tmp_path / "whole.csv", index=False)
    frame.to_parquet(tmp_path / "whole.parquet", row_group_size=400)
    (tmp_path / "parts").mkdir()
    for at, rows in enumerate((slice(700), slice(700, 900), slice(900, None))):
        frame[rows].to_parquet(tmp_path / "parts" / f"part-{at}.parquet", index=False)
    origins = [Embedded(Parts.at(str(tmp_path / name))) for name in ("whole.csv", "whole.parquet", "parts")]
    drawn = [origin.draw_sample_quickly(1 / 3) or draw_sample(origin.frame, 1 / 3) for origin in origins]
    first, *others = (
        table.collect(rows, origin)[column].to_pylist() for rows, origin in zip(drawn, origins, strict=True)
    )
    assert others == [first, first]
    in_each_third, _ = np.histogram(first, 3, (0, 3000))
    assert in_each_third == pytest.approx([333] * 3, abs=50)


def test_a_small_pattern_is_read_into_memory(folder, monkeypatch):
    monkeypatch.delenv("ERRDASH_ENGINE_ROWS")
    [source] = loading.load(folder / "csv" / "*.csv", Options()).sources
    assert not isinstance(source.upload, EngineUpload) and source.upload.row_count() == 3000


def test_odd_text_stays_text_for_visitors_at_once(study):
    wheres = {
        Condition(ODD_COLUMN, "=", ODD_VALUE).typed: 1000,
        Condition(ODD_COLUMN, "in", (ODD_VALUE, "north", "'); --")).typed: 2000,
        **{f"age < {age}": int((FRAME.age < age).sum()) for age in (10, 30, 50)},
    }

    def rows(where):
        return Evaluation.of(study, Options(where=(where,))).focus.test_rows.row_count

    with ThreadPoolExecutor(len(wheres)) as visitors:
        assert dict(zip(wheres, visitors.map(rows, wheres), strict=True)) == wheres
    for where in ("age < (SELECT 5)", "`read_csv('model.csv')` = 1"):
        with pytest.raises(errdash.InputError, match="column"):
            rows(where)


def test_a_sample_is_never_taken_for_the_file(folder):
    rule, large = errdash.evaluate(FRAME, threshold=0.3).rule(), folder / "model.parquet"
    for work in (lambda path: rule.apply([path, FRAME]), lambda path: errdash.evaluate(FRAME[["p"]], truth_file=path)):
        with pytest.raises(errdash.InputError, match="too large to hold in memory"):
            work(large)


@pytest.mark.parametrize("path", ["model.parquet", "csv/part-*.csv"])
def test_apply_writes_every_row_of_a_large_file(folder, path, tmp_path, monkeypatch):
    monkeypatch.setattr(decisions_csv, "_PIECE_CELLS", 4000)
    errdash.evaluate(FRAME, band=(0.3, 0.6)).rule().save(rule := tmp_path / "rule.json")
    assert main(["apply", str(rule), str(folder / path), "-o", str(tmp_path / "large.csv")]) == 0
    monkeypatch.delenv("ERRDASH_ENGINE_ROWS")
    assert main(["apply", str(rule), str(folder / path), "-o", str(tmp_path / "small.csv")]) == 0
    found, known = (pd.read_csv(tmp_path / name) for name in ("large.csv", "small.csv"))
    pd.testing.assert_frame_equal(found, known[list(found)])
    assert len(found) == 3000 and set(found["decision"]) == {"pass", "review", "flag"}


def test_every_page_opens_and_data_says_how_the_file_was_read(study):
    handle = STORE.put(study)
    texts = {page: text_of(opened(page, handle)) for page in navigation.list_pages()}
    STORE.forget(handle)
    assert "3,000 rows" in texts["data"] and "DuckDB" in texts["data"]
    assert all(text.count("single rows") <= 1 for text in texts.values())
