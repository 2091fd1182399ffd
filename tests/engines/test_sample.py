"""What an engine's counts cannot give comes from its sample, with that sample's interval, and says so."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy.special import expit, softmax
from sklearn.metrics import roc_auc_score, top_k_accuracy_score

import errdash
from errdash.engines import table as engine_table
from tests.support.engines import IN_PROCESS

ROWS, SAMPLE_ROWS = 12_000, 3000


@pytest.fixture(params=["duckdb", "polars-lazy"])
def engine(request, monkeypatch):
    monkeypatch.setattr(engine_table, "SAMPLE_ROWS", SAMPLE_ROWS)
    return lambda frame: IN_PROCESS[request.param](pa.Table.from_pandas(frame, preserve_index=False))


def slightly_worse():
    """The new model breaks one row in 150, and fixes none."""
    random = np.random.default_rng(0)
    truth = random.integers(0, 2, ROWS)
    old = expit(2 * truth - 1 + random.normal(0, 1.5, ROWS))
    breaks = ((old >= 0.5) == truth) & (np.arange(ROWS) % 110 == 0)
    return pd.DataFrame({"id": np.arange(ROWS), "y_true": truth, "old": old, "new": np.where(breaks, 1 - old, old)})


@pytest.mark.parametrize("layout", ["columns", "files in order", "shuffled files", "one file in memory"])
def test_a_gate_pairs_the_models(engine, layout):
    frame, options = slightly_worse(), {"fail_if_worse": "accuracy"}
    old, new = (frame[["id", "y_true"]].assign(y_prob=frame[name]) for name in ("old", "new"))
    if layout == "columns":
        source, options["score"] = engine(frame), ["old", "new"]
    elif layout == "files in order":
        source = {"old": engine(old.drop(columns="id")), "new": engine(new.drop(columns="id"))}
    else:
        new = new.sample(frac=1, random_state=0)
        source = {"old": engine(old), "new": engine(new) if layout == "shuffled files" else new}
    result = errdash.evaluate(source, **options)
    (gate,) = result.to_dict()["gates"]
    assert gate["paired"] and not gate["passed"] and gate["p_adjusted"] < 1e-3
    gap = np.mean((frame.new >= 0.5) == frame.y_true) - np.mean((frame.old >= 0.5) == frame.y_true)
    assert gate["difference"]["low"] < gap < gate["difference"]["high"]
    assert "on a sample of" in result.failures()[0]
    assert "from a sample of" in result.to_html()


def test_other_rows_stay_unpaired(engine):
    frame = slightly_worse().rename(columns={"old": "y_prob"}).drop(columns="new")
    source = {"first": engine(frame[: ROWS // 2]), "second": engine(frame[ROWS // 2 :])}
    assert not errdash.evaluate(source).to_dict()["pairings"][0]["paired"]


def test_the_areas_and_top_k_of_three_classes(engine):
    random = np.random.default_rng(0)
    truth = random.integers(0, 3, ROWS)
    chances = softmax(random.normal(size=(ROWS, 3)) + 1.5 * np.eye(3)[truth], axis=1)
    frame = pd.DataFrame(chances, columns=["prob_0", "prob_1", "prob_2"]).assign(y_true=truth)
    result = errdash.evaluate(engine(frame), require="macro_roc_auc > 0.99")
    found, known = (one.to_dict()["models"][0] for one in (result, errdash.evaluate(frame)))
    label = found["positive"]["label"]
    of_label = roc_auc_score(truth == int(label), chances[:, int(label)])
    for find, value in [
        (lambda model: model["positive"]["roc_auc"], of_label),
        (lambda model: model["per_class"]["classes"][label]["roc_auc"], of_label),
        (lambda model: model["per_class"]["macro"]["roc_auc"], roc_auc_score(truth, chances, multi_class="ovr")),
        (lambda model: model["top_k"]["2"], top_k_accuracy_score(truth, chances, k=2)),
    ]:
        ours, theirs = find(found), find(known)
        width = ours["high"] - ours["low"]
        assert abs(ours["value"] - value) < width
        assert width == pytest.approx((ROWS / SAMPLE_ROWS) ** 0.5 * (theirs["high"] - theirs["low"]), rel=0.2)
    assert found["accuracy"] == known["accuracy"]
    assert "that need another score are from a uniform sample" in result.to_html()
    assert "on a sample of" in result.failures()[0]


def test_a_large_file_keeps_its_own_time_zone(tmp_path, monkeypatch):
    monkeypatch.setattr(engine_table, "SAMPLE_ROWS", SAMPLE_ROWS)
    monkeypatch.setenv("ERRDASH_ENGINE_ROWS", "100")
    times = pd.date_range("2024-03-01", periods=ROWS, freq="min", tz="America/Denver")
    pd.DataFrame({"correct": np.arange(ROWS) % 5 > 0, "seen": times}).to_parquet(tmp_path / "rows.parquet")
    result = errdash.evaluate(tmp_path / "rows.parquet", where="seen < 2024-03-03", by="seen")
    assert any("counted in DuckDB" in note for note in result.notes())
    assert result.to_dict()["models"][0]["rows"] == 2 * 24 * 60
