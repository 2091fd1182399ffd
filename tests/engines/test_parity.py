"""Every engine gives the in-memory results, nulls, NaN and ties included. `make spark` runs the part on Spark."""

import os
import re

import duckdb
import narwhals as nw
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy.special import softmax

import errdash
from errdash.applying import in_engine
from errdash.engines import table as engine_table
from errdash.evaluation.metric_table import METRICS
from tests.support.data import leaves
from tests.support.engines import IN_PROCESS, as_pandas, spark_cluster, with_gaps
from tests.support.rules import OUTPUTS, filtered_rows, wide_table
from tests.support.seeds import seeds
from tests.support.splits import split_rows

ROWS, SAMPLE_ROWS = 12_000, 2000
needs_spark = pytest.mark.skipif("ERRDASH_TEST_SPARK" not in os.environ, reason="`make spark` runs it")
CASES = {
    "two classes": (
        ["y", "p", "site", "age"],
        OUTPUTS["probability"] | {"band": (0.07, 0.7), "review_budget": 0.3, "by": ["site"], "where": ["age>=30"]},
    ),
    "three classes": (
        ["index", "guess", "top"],
        {"truth": "index", "pred": "guess", "confidence": "top", "reject_threshold": 0.93},
    ),
}


@pytest.fixture(scope="module", params=["duckdb", "polars-lazy", pytest.param("spark", marks=needs_spark)])
def into_engine(request, tmp_path_factory):
    if request.param == "spark":
        with spark_cluster(tmp_path_factory.mktemp("spark")) as read:
            yield read
    else:
        yield IN_PROCESS[request.param]


def numbers(result):
    # Weak spots are sought in the sample, and only single rows' labels can be checked.
    skipped = re.compile("/(notes|roles|name|model|weak_spots|label_check)(/|$)")
    return {path: value for path, value in leaves(result.to_dict()).items() if not skipped.search(path)}


def test_an_engine_counts_weights_groups_and_a_variant(into_engine, monkeypatch):
    monkeypatch.setattr(engine_table, "SAMPLE_ROWS", SAMPLE_ROWS)
    options = OUTPUTS["probabilities"] | {"positive": None, "variant": "margin", "weight": "weight", "group": "ward"}
    table = with_gaps(wide_table(0, ROWS)[["animal", *options["probabilities"]]])
    table = table.append_column("weight", [1.0 + np.arange(ROWS) % 5]).append_column("ward", [np.arange(ROWS) // 200])
    found, wanted = (errdash.evaluate(one, **options) for one in (into_engine(table), table.to_pandas()))
    assert any(f"All {ROWS:,} rows were counted" in note for note in found.notes())
    for key in ("accuracy", "roc_auc_wrong", "aurc"):
        ours, known = (METRICS[key].estimate(one._evaluation.focus) for one in (found, wanted))
        assert ours.value == pytest.approx(known.value)
        assert ours.high - ours.low == pytest.approx(known.high - known.low, rel=0.02)


def three_classes():
    random = np.random.default_rng(0)
    truth = random.integers(0, 3, ROWS)
    return truth, random.normal(size=(ROWS, 3)) + 1.5 * np.eye(3)[truth]


def evaluate_both_ways(native, table, **options):
    found, wanted = (errdash.evaluate(one, **options) for one in (native, table.to_pandas()))
    assert any(f"All {ROWS:,} rows were counted" in note for note in found.notes())
    return found, wanted


def test_dotted_names_and_vectors_of_a_fixed_size(into_engine, monkeypatch):
    monkeypatch.setattr(engine_table, "SAMPLE_ROWS", SAMPLE_ROWS)
    monkeypatch.setattr(in_engine, "SAMPLE_ROWS", SAMPLE_ROWS)
    truth, logits = three_classes()
    vectors = pa.FixedSizeListArray.from_arrays(softmax(logits, axis=1).ravel(), 3)
    rows = np.arange(ROWS)
    columns = {"y.true": truth, ".pred": vectors, "case.weight": 1.0 + rows % 3, "ward.no": rows // 50, "a.ge": rows}
    table = pa.table(columns)
    native = into_engine(table)
    if hasattr(native, "sparkSession"):
        from pyspark.ml.functions import array_to_vector

        native = native.withColumn(".pred", array_to_vector(native["`.pred`"]))
    options = {"truth": "y.true", "probabilities": ".pred", "weight": "case.weight", "group": "ward.no"}
    found, wanted = evaluate_both_ways(native, table, **options, where="a.ge > 99", reject_threshold=0.6)
    assert found.to_dict()["models"][0]["actions"] == wanted.to_dict()["models"][0]["actions"]
    rule = errdash.evaluate(table, **options, reject_threshold=0.6).rule()
    applied = rule.apply(native)
    assert applied.to_dict()["decisions"] == rule.apply(table.to_pandas()).to_dict()["decisions"]
    assert nw.from_native(applied.rows()).collect_schema().names()[:5] == list(columns)


def test_a_row_whose_group_is_nan_is_a_group_of_its_own(into_engine, monkeypatch):
    monkeypatch.setattr(engine_table, "SAMPLE_ROWS", SAMPLE_ROWS)
    random = np.random.default_rng(0)
    has_group = np.arange(ROWS) % 2 == 0
    ward = np.where(has_group, np.arange(ROWS) // 8, np.nan)
    table = pa.table({"correct": random.random(ROWS) < np.where(has_group, 0.9, 0.6), "ward": ward})
    found, wanted = (one.metrics["accuracy"] for one in evaluate_both_ways(into_engine(table), table, group="ward"))
    assert found.high - found.low == pytest.approx(wanted.high - wanted.low, rel=0.2)


def test_days_are_cut_in_utc(into_engine, monkeypatch):
    monkeypatch.setattr(engine_table, "SAMPLE_ROWS", SAMPLE_ROWS)
    times = pd.date_range("2024-03-01", periods=ROWS, freq="min", tz="UTC", unit="us")
    table = pa.table({"correct": np.arange(ROWS) % 5 > 0, "seen": times})
    native = into_engine(table)
    if isinstance(native, duckdb.DuckDBPyRelation):
        native = duckdb.connect().execute("SET TimeZone = 'Asia/Tokyo'").from_arrow(table)
    found, _ = evaluate_both_ways(native, table, where="seen < 2024-03-03")
    assert found.to_dict()["models"][0]["rows"] == 2 * 24 * 60


@pytest.mark.parametrize("layout", ["ids", "blocks", "turns"])
def test_stacked_epochs_are_told_apart_and_paired(into_engine, layout, monkeypatch):
    monkeypatch.setattr(engine_table, "SAMPLE_ROWS", SAMPLE_ROWS)
    frame = seeds(skills=(1.0, 0.5), runs=(1, 1), rows=ROWS // 2)
    frame = frame.assign(epoch=1 + (frame.model == "b"))[["epoch", "id", "y_true", "y_prob"]]
    if layout == "ids":
        frame = frame.sample(frac=1, random_state=0)
    else:
        frame = frame.sort_values(["id", "epoch"] if layout == "turns" else ["epoch", "id"]).drop(columns="id")
    table = pa.Table.from_pandas(frame, preserve_index=False)
    native = into_engine(table)
    if hasattr(native, "sparkSession"):  # its parts have no order
        native = native.sparkSession.createDataFrame(table)
    found, wanted = (one.to_dict() for one in evaluate_both_ways(native, table))
    accuracies = [{model["name"]: model["accuracy"]["value"] for model in json["models"]} for json in (found, wanted)]
    assert len(accuracies[0]) == 2 and accuracies[0] == pytest.approx(accuracies[1])
    assert found["pairings"][0]["paired"]


@pytest.mark.parametrize("factor", [1, 1e200])
@pytest.mark.parametrize("options", [{}, {"where": "split = train"}, {"weight": "none"}])
def test_an_engine_weighs_and_leaves_out_training_rows_unasked(into_engine, options, factor, monkeypatch):
    monkeypatch.setattr(engine_table, "SAMPLE_ROWS", SAMPLE_ROWS)
    frame = split_rows(ROWS).assign(sample_weight=lambda rows: rows.pop("stands_for") * float(factor))
    rows = frame[(frame.split == "train") == ("where" in options)]
    found = errdash.evaluate(into_engine(pa.Table.from_pandas(frame)), **options)
    assert any(f"All {ROWS:,} rows were counted" in note for note in found.notes())
    weights = None if "weight" in options else rows.sample_weight
    assert found.metrics["accuracy"].value == pytest.approx(
        np.average((rows.y_prob >= 0.5) == rows.y_true, weights=weights)
    )
    assert found.to_dict()["models"][0]["rows"] == len(rows)


@pytest.mark.parametrize("case", CASES)
def test_an_engine_gives_the_results_in_memory(into_engine, case, monkeypatch):
    monkeypatch.setattr(engine_table, "SAMPLE_ROWS", SAMPLE_ROWS)
    monkeypatch.setattr(in_engine, "SAMPLE_ROWS", SAMPLE_ROWS)
    columns, options = CASES[case]
    table = with_gaps(wide_table(0, ROWS)[columns]).append_column("row", [np.arange(ROWS)])
    native, in_memory = into_engine(table), table.to_pandas()

    found, wanted = (errdash.evaluate(one, exact_roles=True, **options) for one in (native, in_memory))
    assert any(f"All {ROWS:,} rows were counted" in note for note in found.notes())
    assert numbers(found) == pytest.approx(numbers(wanted))

    applied, expected = (wanted.rule().apply(one) for one in (native, in_memory))
    assert type(applied.rows()) is type(native)
    added = ["row", "decision", "predicted_label"]
    rows = as_pandas(applied.rows()).sort_values("row", ignore_index=True)
    pd.testing.assert_frame_equal(rows[added].astype("str"), expected.rows()[added].astype("str"))
    summary, whole = applied.to_dict(), expected.to_dict()
    for key in ("decisions", "rows", "unscored", "review_share"):
        assert summary[key] == whole[key]
    assert summary["observed"]["rows"] < 1.2 * SAMPLE_ROWS
    assert summary["outside_filter"] == whole["outside_filter"]


@needs_spark
@pytest.mark.parametrize("into_engine", ["spark"], indirect=True)
def test_a_rule_as_sql_and_its_filter(into_engine):
    from pyspark.errors import ParseException

    table = filtered_rows().rename(columns={"q": "P(fraud)"})
    native = into_engine(pa.Table.from_pandas(table))
    where = ["age >= 30", "site != south", "day < 2025-09-01", "is_member = true"]
    for score, dialect in (("p", None), ("p", "spark"), ("P(fraud)", "spark")):
        rule = errdash.evaluate(
            table, truth="y", probabilities=[score], score_label="1", band=(0.2, 0.7), where=where
        ).rule()
        wanted = rule.apply(table).rows()["decision"].tolist()
        assert set(wanted) == {"pass", "flag", "review"}
        by_sql = native.selectExpr("id", f"{rule.to_sql(dialect)} AS decision")
        assert as_pandas(by_sql).sort_values("id")["decision"].tolist() == wanted
    assert as_pandas(rule.apply(native).rows()).sort_values("id")["decision"].tolist() == wanted
    with pytest.raises(ParseException):  # rather than take the quoted name for text
        native.selectExpr(rule.to_sql())
