"""A rule decides an engine's table as it decides the same rows in memory."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import errdash
from errdash.applying import in_engine
from tests.support.engines import IN_PROCESS, as_pandas, with_gaps
from tests.support.rules import ANIMALS, OUTPUTS, wide_table

each_engine = pytest.mark.parametrize("engine", IN_PROCESS)


def rule_of(table, kind="probability", **options):
    return errdash.evaluate(table, exact_roles=True, **OUTPUTS[kind], **options).rule()


def check(rule, table, engines=IN_PROCESS):
    wanted = rule.apply(table.to_pandas()).rows()
    for engine in engines:
        native = IN_PROCESS[engine](table)
        rows = rule.apply(native).rows()
        assert type(rows) is type(native)
        found = as_pandas(rows)
        assert sorted(found) == sorted(wanted)
        for name in {"decision", "predicted_label"} & {*wanted}:
            assert found[name].fillna("").tolist() == wanted[name].astype("str").fillna("").tolist(), (engine, rule)


def table_for(kind, seed, *more):
    named = [name for value in OUTPUTS[kind].values() for name in (value if isinstance(value, list) else [value])]
    return wide_table(seed).filter([*named, *more])


@pytest.mark.parametrize("kind", OUTPUTS)
def test_rules_of_every_kind(kind):
    seed = list(OUTPUTS).index(kind)
    table, engines = table_for(kind, seed), list(IN_PROCESS)
    ways = [] if kind == "graded" else [{"min_recall": 0.97, "min_precision": 0.9}]
    for place, way in enumerate(ways + [{}] * (kind not in ("one-among-many", "raw"))):
        check(rule_of(table, kind, **way, review_budget=0.3), with_gaps(table), [engines[(seed + place) % 4]])


@pytest.mark.parametrize(
    ("kind", "variant"),
    [
        *((kind, variant) for kind in ("probabilities", "logits") for variant in ("margin", "entropy", "gini")),
        *(("logits", variant) for variant in ("max_logit", "energy", "logit_margin")),
        *(("probability", variant) for variant in ("gappy", "endless")),
    ],
)
def test_variants(kind, variant):
    table = table_for(kind, 1, "gappy", "endless")
    rule = rule_of(table, kind, wrongness=["gappy"], sureness=["endless"], variant=variant, review_budget=0.4)
    check(rule, with_gaps(table), ["polars"])


@pytest.mark.parametrize("kind", ["reversed", "percent", "float32", "confidence"])
def test_typed_thresholds_that_fall_on_ties(kind):
    table = table_for(kind, 1)
    for typed in ({"band": (0.07, 0.7)}, {"reject_threshold": 0.93}):
        check(rule_of(table, kind, **typed), with_gaps(table), ["polars", "duckdb"])


@each_engine
def test_vectors_labels_as_text_and_a_column_called_decision(engine):
    table = wide_table(2)
    vectors = table[[f"p_{name}" for name in ANIMALS]].to_numpy().tolist()
    table = table[["animal"]].assign(v=vectors, said=np.array(ANIMALS)[table.guess], decision="old")
    rule = errdash.evaluate(table, truth="animal", pred="said", probabilities=["v"], review_budget=0.3).rule()
    check(rule, pa.table(table.assign(v=[None, *vectors[1:]], said=table.said.shift(2))), [engine])
    with pytest.raises(errdash.InputError, match="3 scores"):
        rule.apply(IN_PROCESS[engine](pa.table(table.assign(v=[[1.0], *vectors[1:]]))))


@each_engine
def test_a_large_table_is_counted_whole_and_judged_on_a_sample(engine, monkeypatch):
    monkeypatch.setattr(in_engine, "SAMPLE_ROWS", 2000)
    rule = rule_of(table_for("probability", 0), band=(0.2, 0.7))
    table = with_gaps(wide_table(3, 20_000)[["y", "p"]].sort_values("p"))
    applied, wanted = rule.apply(IN_PROCESS[engine](table)), rule.apply(table.to_pandas()).to_dict()
    found = applied.to_dict()
    for key in ("decisions", "rows", "unscored", "review_share"):
        assert found[key] == wanted[key]
    assert 1600 < found["observed"]["rows"] < 2200
    assert found["observed"]["recall"]["value"] == pytest.approx(wanted["observed"]["recall"]["value"], abs=0.06)
    assert "uniform sample" in found["notes"][0] and "Of 20,000 new rows" in applied.to_text(full=True)


def test_counts_and_dates():
    table = wide_table()[["y", "p"]].assign(n=np.arange(400) % 5, day=pd.date_range("2025-01-01", periods=400))
    rule = rule_of(table, count="n", threshold=0.4)
    assert rule.apply(IN_PROCESS["duckdb"](pa.table(table))).to_dict() == rule.apply(table).to_dict()


@each_engine
def test_bad_tables_are_explained(engine):
    rule = rule_of(table_for("confidence", 0), "confidence")
    for columns, cause in [
        ({"said": [1]}, "needs .top."),
        ({"said": [1, 1], "top": [0.5, 80]}, "leaves 1 row out of range"),
        ({"said": [1, 7], "top": [0.5, 0.8]}, "class .7. in some rows"),
        ({"said": [1], "top": ["high"]}, "Cast it to a number"),
        ({"said": pa.array([], pa.int8()), "top": pa.array([], pa.float64())}, "no rows"),
    ]:
        with pytest.raises(errdash.InputError, match=cause):
            rule.apply(IN_PROCESS[engine](pa.table(columns)))


def test_a_table_in_an_engine_is_decided_alone():
    rule, table = rule_of(wide_table()), pa.table(wide_table())
    with pytest.raises(errdash.InputError, match="decided alone"):
        rule.apply([table, table])
    with pytest.raises(errdash.InputError, match="Join them in the engine"):
        rule.apply(table, truth_file=wide_table())


def test_a_learned_rule_says_that_it_cannot():
    table = wide_table(2, 1200)[["y", "p", "age"]]
    rule = rule_of(table, learn=["age"], variant="learned", review_budget=0.2)
    with pytest.raises(errdash.InputError, match="learned variant cannot be applied inside an engine"):
        rule.apply(pa.table(table))
