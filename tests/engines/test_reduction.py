"""A table that stays in DuckDB or Polars gives what the same table gives in memory."""

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy.special import expit, softmax
from sklearn.metrics import roc_auc_score

import errdash
from errdash.analyses.subgroups import compute as subgroups
from errdash.engines import counting, reduction, table
from errdash.evaluation.evaluation import Evaluation
from errdash.evaluation.metric_table import METRICS
from errdash.options import Options
from errdash.study import loading

ROWS = 6000
ENGINES = {
    "duckdb": lambda frame: duckdb.connect().from_arrow(pa.table(frame)),
    "polars": lambda frame: pl.from_pandas(frame).lazy(),
}


@pytest.fixture(autouse=True)
def small_sample(monkeypatch):
    monkeypatch.setattr(table, "SAMPLE_ROWS", 1500)


@pytest.fixture(params=ENGINES)
def engine(request):
    return ENGINES[request.param]


def binary():
    rng = np.random.default_rng(0)
    chance = expit(rng.normal(-1, 2, ROWS))
    chance[:600] = chance[:600].round(1)
    chance[600:900] = 0.3 + rng.uniform(-1e-6, 1e-6, 300)  # one bin, on both sides of a threshold
    frame = pd.DataFrame(
        {
            "y_true": pd.array((rng.random(ROWS) < chance).astype(int), "Int64"),
            "y_prob": chance,
            "site": rng.choice(["A", "B", "C", None], ROWS),
            "age": rng.uniform(20, 90, ROWS),
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.uniform(0, 150, ROWS), "D").round("s"),
            "mass": rng.lognormal(0, 1, ROWS) * (rng.random(ROWS) > 0.01),
        }
    )
    frame.loc[1000:1010, "y_true"], frame.loc[1005:1030, "y_prob"], frame.loc[2000:2050, "age"] = None, None, None
    return frame


def classes():
    rng = np.random.default_rng(1)
    truth = rng.integers(0, 3, ROWS)
    logits = rng.normal(0, 1, (ROWS, 3)) + 2 * np.eye(3)[truth]
    return pd.DataFrame({"y_true": np.array(["ant", "bee", "cat"])[truth]}), logits


def evaluate_both_ways(engine, frame, **options):
    results = errdash.evaluate(engine(frame), **options), errdash.evaluate(frame, **options)
    assert any(f"All {len(frame):,} rows were counted" in note for note in results[0].notes())
    return [result._evaluation.focus for result in results]


def assert_alike(ours, theirs, *keys):
    assert ours.test_rows.row_count == theirs.test_rows.row_count
    for key in keys:
        found, known = METRICS[key].estimate(ours), METRICS[key].estimate(theirs)
        assert found.value == pytest.approx(known.value, abs=1e-5), key
        assert (found.low, found.high) == pytest.approx((known.low, known.high), abs=1e-4), key


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"threshold": 0.3},
        {"threshold": 0.7, "positive": "0"},
        {"band": (0.3, 0.6), "where": ["age > 50", "site != B"]},
        {"threshold": 0.3, "weight": "mass"},
    ],
)
def test_two_classes(engine, options):
    ours, theirs = evaluate_both_ways(engine, binary(), **options)
    assert ours.decisions.counts.cells == pytest.approx(theirs.decisions.counts.cells, rel=1e-9)
    assert_alike(ours, theirs, "roc_auc", "accuracy", "recall", "brier")


@pytest.mark.parametrize("options", [{"reject_threshold": 0.7}, {"max_error": 0.15}, {"review_budget": 0.3}])
def test_a_reject_threshold_counts_exactly(options):
    engine, frame = ENGINES["duckdb"], binary()
    ours = errdash.evaluate(engine(frame), **options)._evaluation.focus
    theirs = errdash.evaluate(frame, reject_threshold=ours.decisions.reject_rule.threshold)._evaluation.focus
    assert ours.decisions.triage == theirs.decisions.triage


@pytest.fixture
def passes(monkeypatch):
    """Gains an entry for each query that reaches an engine."""
    queries, collect = [], table.collect

    def count_and_collect(frame, origin):
        queries.append(frame)
        return collect(frame, origin)

    for module in (table, reduction):
        monkeypatch.setattr(module, "collect", count_and_collect)
    return queries


@pytest.mark.parametrize("group_size", [1, 5])
def test_a_split_bin_is_recounted_once_and_the_rest_is_reused(passes, monkeypatch, group_size):
    monkeypatch.setattr("errdash.engines.upload.CACHE_BYTES", 0)
    monkeypatch.setattr(counting, "MOST_AUC_SHIFT", 1)  # so that the scores around 0.3 stay in one bin
    frame = in_groups(group_size)
    study = loading.load(ENGINES["duckdb"](frame), Options())
    Evaluation.of(study, Options())
    passes.clear()
    for options in (Options(threshold=0.3), Options(), Options(threshold=0.3)):
        counted = Evaluation.of(study, options).focus
    assert len(passes) == 1  # of the bin that the threshold splits
    in_memory = errdash.evaluate(frame, threshold=0.3)._evaluation.focus
    assert counted.decisions.counts.cells == in_memory.decisions.counts.cells


def test_old_counts_leave_the_cache(passes, monkeypatch):
    monkeypatch.setattr("errdash.engines.upload.CACHE_BYTES", 0)
    study = loading.load(ENGINES["duckdb"](binary()), Options())
    filters = [Options(where=(f"age > {age}",)) for age in range(30, 36)]
    for options in filters:
        Evaluation.of(study, options)
    passes.clear()
    for options in filters[-3:]:
        Evaluation.of(study, options)
    assert not passes
    Evaluation.of(study, filters[0])
    assert passes


def test_subgroups_count_all_rows(engine):
    frame = binary()
    ours, theirs = evaluate_both_ways(engine, frame, by=["site", "age", "day"])
    for column in ("site", "day"):
        found, known = (
            {one.name: (one.rows, one.positives) for one in subgroups.compare_subgroups(v, column)}
            for v in (ours, theirs)
        )
        assert found == known
    whole = frame.dropna(subset=["y_true"])
    for one in subgroups.compare_subgroups(ours, "age"):
        assert one.rows == np.logical_and.reduce([part.holds(whole) for part in one.where]).sum()


@pytest.mark.parametrize(("name", "kind"), [("duckdb", "logits"), ("duckdb", "vectors"), ("polars", "labelled")])
def test_a_score_for_each_class(name, kind):
    engine, (frame, logits) = ENGINES[name], classes()
    prefix, values = ("logit", logits) if kind == "logits" else ("prob", softmax(logits, axis=1))
    if kind == "vectors":
        frame["probs"] = values.tolist()
    else:
        frame[[f"{prefix}_{name}" for name in ("ant", "bee", "cat")]] = values
    if kind == "labelled":
        frame["y_pred"] = np.array(["ant", "bee", "cat"])[(values * [1, 1, 2]).argmax(axis=1)]
    assert_alike(*evaluate_both_ways(engine, frame), "accuracy", "roc_auc_wrong")
    assert_alike(*evaluate_both_ways(engine, frame, positive="bee"), "roc_auc", "recall")


def with_logits():
    frame, logits = classes()
    frame[["logit_ant", "logit_bee", "logit_cat"]] = logits
    frame.loc[70:75, "logit_bee"] = None
    return frame


@pytest.mark.parametrize(
    ("name", "variant"), [("duckdb", "entropy"), ("polars", "margin"), ("polars", "gini"), ("duckdb", "energy")]
)
def test_a_built_in_variant_is_counted_on_all_rows(name, variant):
    frame = with_logits()
    ours, theirs = evaluate_both_ways(ENGINES[name], frame, variant=variant, review_budget=0.2)
    assert ours.variant.key == variant
    assert_alike(ours, theirs, "accuracy", "roc_auc_wrong", "aurc")
    exact = errdash.evaluate(frame, variant=variant, reject_threshold=ours.decisions.reject_rule.threshold)
    assert ours.decisions.triage == exact._evaluation.focus.decisions.triage


def test_variants_are_compared_on_the_sample():
    frame = with_logits()
    ours, theirs = (errdash.evaluate(one, variant="margin") for one in (ENGINES["duckdb"](frame), frame))
    found, known = (one.to_dict()["models"][0]["variants"] for one in (ours, theirs))
    assert list(found) == list(known)
    assert found["margin"]["aurc"]["value"] == pytest.approx(known["margin"]["aurc"]["value"], abs=1e-5)
    assert "The variants are compared on a uniform sample" in ours.to_html()


@pytest.mark.parametrize(
    "options",
    [
        {"learn": ["age"]},
        {"positive": "bee", "review_budget": 0.1},
        {"positive": "bee", "threshold": 0.4},
        {"positive": "bee", "threshold": 0.4, "variant": "entropy"},
        {"variant": "pnorm"},
    ],
)
def test_what_cells_cannot_hold_comes_from_the_sample_and_says_so(options):
    result = errdash.evaluate(ENGINES["duckdb"](with_logits().assign(age=np.arange(ROWS) % 70)), **options)
    assert "needs single rows, so every result is from a uniform sample" in result.notes()[0]
    assert 1300 < result.to_dict()["models"][0]["rows"] < 1700


def test_right_or_wrong_rows_and_a_variant(engine):
    rng = np.random.default_rng(2)
    sure = rng.random(ROWS)
    frame = pd.DataFrame({"correct": rng.random(ROWS) < sure, "confidence": sure})
    frame["entropy"] = rng.normal(-sure, 0.3)
    assert_alike(*evaluate_both_ways(engine, frame), "accuracy", "roc_auc_wrong")
    assert_alike(*evaluate_both_ways(engine, frame, variant="entropy"), "accuracy", "roc_auc_wrong")


def test_all_rows_are_checked(engine):
    frame = binary()
    notes = " ".join(errdash.evaluate(engine(frame)).notes())
    assert "Left out 11 rows with no true label" in notes and "Kept 20 rows with no score" in notes
    frame.loc[4321, "y_prob"] = 1.7
    with pytest.raises(errdash.InputError, match=r"1 row.* out of range"):
        errdash.evaluate(engine(frame), probabilities="y_prob")
    frame.loc[4321, ["y_prob", "mass"]] = 0.5, -1
    with pytest.raises(errdash.InputError, match="negative"):
        errdash.evaluate(engine(frame), weight="mass")


def in_groups(size):
    """Rows of one group err together."""
    frame, group = binary(), np.arange(ROWS) // size
    is_flipped = np.random.default_rng(3).random(ROWS)[group] < 0.15
    return frame.assign(y_true=frame["y_true"].mask(is_flipped, 1 - frame["y_true"]), patient_id=group)


def widths(model):
    found = [
        METRICS[key].estimate(model) for key in ("accuracy", "recall", "roc_auc", "average_precision", "aurc", "brier")
    ]
    found += [one.results["recall"].estimate for one in subgroups.compare_subgroups(model, "site")]
    return np.array([one.high - one.low for one in found])


@pytest.mark.parametrize("options", [{}, {"threshold": 0.3, "weight": "mass", "where": ["age > 30"]}])
@pytest.mark.parametrize(("size", "slack"), [(100, 0.03), (10, 0.15)])
def test_groups_give_the_values_of_all_rows_and_intervals_as_in_memory(engine, size, slack, options):
    frame = in_groups(size)
    ours, theirs = evaluate_both_ways(engine, frame, by=["site"], **options)
    assert ours.decisions.counts.cells == pytest.approx(theirs.decisions.counts.cells, rel=1e-9)
    assert widths(ours) == pytest.approx(widths(theirs), rel=slack)
    alone = errdash.evaluate(frame, by=["site"], no_groups=True, **options)._evaluation.focus
    assert widths(ours)[0] > 1.15 * widths(alone)[0]


def test_single_rows_are_sampled_in_whole_groups(engine):
    frame = in_groups(5).dropna(subset=["y_true", "y_prob"]).iloc[:4000].assign(patient_id=np.arange(4000) // 5)
    frame.loc[frame["patient_id"] < 100, "patient_id"] = None
    result = errdash.evaluate(engine(frame), choose_on="age > 50", max_error=0.3)
    ids = result._evaluation.focus.single_rows.all_rows.table["patient_id"]
    assert set(ids.value_counts()) == {5} and 100 < ids.isna().sum() < 300
    assert "in whole groups" in " ".join(result.notes()) and "from at least" in " ".join(result.notes())
    assert "dealt at random into 256 buckets" in result.to_html()


def test_too_many_pools_leave_the_sample(monkeypatch):
    monkeypatch.setattr(reduction, "MOST_BUCKET_CELLS", 1000)
    result = errdash.evaluate(ENGINES["duckdb"](in_groups(5)))
    assert "every result is from a uniform sample, in whole groups," in result.notes()[0]


def test_the_report_finds_weak_spots_in_the_sample():
    frame = binary()
    frame.loc[frame["site"] == "C", "y_prob"] = 1 - frame["y_prob"]
    result = errdash.evaluate(ENGINES["duckdb"](frame), recalibrate=True, min_recall=0.6, by="age")
    assert "site = C" in str(result.to_dict())
    assert "weak where site = C" in result.to_html()


@pytest.mark.parametrize("convert", [pa.table, pl.from_pandas])
def test_tables_in_memory_are_simply_read(convert):
    frame = binary()
    assert errdash.evaluate(convert(frame)).to_text(full=True) == errdash.evaluate(frame).to_text(full=True)


def test_a_rule_for_many_classes_decides_the_rows_that_were_counted():
    frame, logits = classes()
    frame[["logit_ant", "logit_bee", "logit_cat"]] = logits
    result = errdash.evaluate(ENGINES["polars"](frame), review_budget=0.1)
    rows = result.rule().apply(frame).rows()
    assert (rows["decision"] == "review").sum() == result._evaluation.focus.decisions.triage.reviewed


@pytest.mark.parametrize("seed", range(10))
def test_the_bound_holds_for_scores_mirrored_at_a_cut(seed):
    rng = np.random.default_rng(seed)
    sure, side = rng.random(200), rng.random(200) < 0.5
    event = rng.random(200) < np.where(side, sure, 0.1)
    bins = pd.Series(sure).groupby([np.floor(10 * sure), side])
    low, high = (bins.transform(end).to_numpy() for end in ("min", "max"))
    shift = roc_auc_score(event, np.where(side, low, high)) - roc_auc_score(event, sure)
    assert 0 < abs(shift) <= reduction.bound_auc_shift(low, high, event, np.ones(200), side) < 0.2


def with_unanswered(kind):
    random = np.random.default_rng(0)
    truth, logits = random.integers(0, 3, ROWS), random.normal(size=(ROWS, 3))
    logits[np.arange(ROWS), truth] += 1.5
    frame = pd.DataFrame({"y_true": truth, "uncertainty": random.random(ROWS).round(2)})
    if kind == "confidence":
        frame = frame.assign(y_pred=logits.argmax(axis=1), confidence=random.uniform(0.4, 1, ROWS).round(2))
        return frame.assign(y_pred=frame.y_pred.mask(frame.index % 9 == 0), confidence=frame.confidence[7:])
    logits[::9] = np.nan
    return frame.assign(**{f"logit_{code}": logits[:, code] for code in range(3)})


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("logits", {"review_budget": 0.05}),
        ("logits", {"variant": "entropy", "reject_threshold": 0.9}),
        ("logits", {"unanswered": "skip"}),
        ("confidence", {"reject_threshold": 0.5}),
        ("confidence", {"variant": "uncertainty", "reject_threshold": 0.8}),
    ],
)
def test_unanswered_rows_count_as_in_memory(engine, kind, options):
    frame = with_unanswered(kind)
    counted, read = (errdash.evaluate(table, **options).to_dict()["models"][0] for table in (engine(frame), frame))
    assert any("were counted in" in note for note in counted["notes"])
    assert counted["unanswered"] == (0 if "unanswered" in options else ROWS // 9 + 1)
    for key in ("rows", "unanswered", "actions"):
        assert counted[key] == read[key]
    assert counted["accuracy"]["value"] == pytest.approx(read["accuracy"]["value"])


@pytest.mark.parametrize(("count", "variant"), [(2, None), (3, None), (3, "margin"), (3, "gini"), (3, "entropy")])
def test_large_logits_keep_their_order(engine, count, variant):
    frame, logits = classes()
    names = ["ant", "bee", "cat"][:count]
    frame[[f"logit_{name}" for name in names]] = 60 * logits[:, :count]
    ours, theirs = evaluate_both_ways(engine, frame[frame.y_true.isin(names)], variant=variant)
    assert_alike(ours, theirs, "roc_auc_wrong", *(("roc_auc", "log_loss") if count == 2 else ()))


def test_copies_of_rows_narrow_no_interval(engine):
    frame = binary()[["y_true", "y_prob"]].assign(id=np.arange(ROWS))
    twice, once = (errdash.evaluate(one).metrics["accuracy"] for one in (engine(pd.concat([frame, frame])), frame))
    assert twice.value == pytest.approx(once.value)
    assert twice.high - twice.low == pytest.approx(once.high - once.low, rel=0.15)
