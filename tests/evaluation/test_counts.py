"""A table of counts must give what its expanded rows give."""

import re
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest
from pytest import approx

import errdash
from errdash.analyses.failures.compute import break_down_errors
from tests.support.data import binary, leaves, model_dict, multiclass, view_of

GUIDE = Path(__file__).resolve().parents[2] / "docs" / "big-data.md"


def numbers(result):
    skipped = re.compile("/(notes|roles|name|baseline|model|how|worse_in|label_check)(/|$)")  # some need single rows
    return {path: value for path, value in leaves(result).items() if not skipped.search(path)}


def counted(frame):
    return frame.value_counts().rename("n").reset_index().sample(frac=1, random_state=0)


def two_scores():
    frame = binary(3000, decimals=1)
    return frame.assign(q=(frame.p + np.random.default_rng(0).normal(0, 0.2, 3000)).clip(0, 1).round(1))


@pytest.mark.parametrize(
    ("frame", "options"),
    [
        (binary(5000, decimals=2), {"max_error": 0.1, "best_f1": True}),
        (binary(60, decimals=1), {"review_budget": 0.3}),
        (multiclass(3000, ["a", "b", "c"]).round(2), {"error_cost": 5, "review_cost": 1}),
        (two_scores(), {"score": ["p", "q"]}),
    ],
)
def test_counts_equal_the_expanded_rows(frame, options):
    table = counted(frame)
    assert len(table) < len(frame)
    expected = numbers(errdash.evaluate(frame, **options).to_dict())
    assert numbers(errdash.evaluate(table, count="n", **options).to_dict()) == approx(expected)


def test_trillions_of_rows_are_never_expanded():
    table = counted(binary(2000, decimals=2))
    small, large = (model_dict(table.assign(n=table.n * times), count="n", max_error=0.1) for times in (1, 10**9))
    assert large["rows"] == 2 * 10**12 and large["guarantee"]["certified"]
    assert large["mcc"] == approx(small["mcc"])
    found, expected = (one["variants"]["confidence"]["augrc"] for one in (large, small))
    assert found["value"] == approx(expected["value"]) and found["high"] - found["low"] < 1e-5


def test_the_documented_query_on_duckdb(tmp_path):
    frame = binary(50_000, sharpness=3)
    predictions = frame.assign(y_pred=(frame.p >= 0.5).astype(int), confidence=np.maximum(frame.p, 1 - frame.p))
    query = re.search(r"```sql\n(.*?)```", GUIDE.read_text(encoding="utf-8"), re.DOTALL)[1]
    database = duckdb.connect()
    database.register("predictions", predictions)
    database.sql(f"COPY ({query}) TO '{tmp_path / 'parts'}' (FORMAT parquet, PARTITION_BY (y_true))")

    table = database.sql(query).df()
    expanded = table.loc[table.index.repeat(table.n)].drop(columns="n").reset_index(drop=True)
    found = model_dict(tmp_path / "parts", count="n", max_error=0.05)
    assert len(table) < 10_000 and found["rows"] == 50_000
    assert numbers(found) == approx(numbers(model_dict(expanded, max_error=0.05)))
    unrounded = model_dict(predictions.drop(columns="p"))["variants"]["confidence"]
    assert numbers(found["variants"]["confidence"]) == approx(numbers(unrounded), abs=1e-3)


def test_breakdowns_use_the_counts():
    frame = binary(3000, decimals=1).assign(age=np.arange(3000) % 40)
    direct, reduced = view_of(frame), view_of(counted(frame), {"count": "n"})
    found, expected = (
        [(g.name, g.rows, g.errors) for g in break_down_errors(v.decisions.decided_rows, "age")]
        for v in (reduced, direct)
    )
    assert found == expected


def test_features_that_need_single_rows_say_so():
    table = counted(binary(3000, decimals=1).assign(site=np.arange(3000) % 3))
    assert any("needs single rows" in note for note in model_dict(table, count="n")["notes"])
    for options in ({"learn": "site"}, {"recalibrate": True}):
        with pytest.raises(errdash.InputError, match="needs single rows"):
            model_dict(table, count="n", **options)


@pytest.mark.parametrize("bad", [-1, 2.5])
def test_bad_counts_are_refused(bad):
    with pytest.raises(errdash.InputError, match="whole number"):
        errdash.evaluate(pd.DataFrame({"y_true": [0, 1], "p": [0.2, 0.9], "n": [3, bad]}), count="n")
