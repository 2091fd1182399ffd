import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import errdash
from errdash.analyses.gates.terms import CASCADE_METRICS, GATE_METRICS, SET_METRICS, UNKNOWN_METRICS
from errdash.cli import main
from tests.support.fallen import AT_C, answer, fallen_site, flip
from tests.support.seeds import one_model, seeds


def labelled(hits, alarms=10):
    """Finds `hits` of 100 positives, among 200 rows."""
    at = np.arange(100)
    return pd.DataFrame({"y_true": np.repeat([1, 0], 100), "y_pred": np.r_[at < hits, at < alarms].astype(int)})


def scored(noise=0.0, rows=1500):
    generator = np.random.default_rng(1)
    odds = generator.normal(0, 2.5, rows)
    truth = (generator.logistic(size=rows) < odds).astype(int)
    sides = {"w": generator.uniform(1, 4, rows), "site": np.arange(rows) % 50}
    return pd.DataFrame(
        {"y_true": truth, "y_prob": stats.logistic.cdf(odds + generator.normal(0, noise, rows)), **sides}
    )


def judge_gates(source, **options):
    return errdash.evaluate(source, **options).to_dict()["gates"]


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, frame in {"old": scored(), "new": scored(2), "twin": scored()}.items():
        frame.to_csv(f"{name}.csv", index=False)
    return tmp_path


@pytest.mark.parametrize(
    ("condition", "passes"),
    [
        ("recall >= 0.9", True),
        ("recall>0.9", False),
        ("Recall ≥ 90 %", True),
        ("recall <= 9e-1", True),
        ("recall < 90%", False),
        ("recall.low >= 0.8256", True),  # Wilson's interval for 90 of 100 is 0.82563 to 0.94477
        ("recall.low >= 0.8257", False),
        ("recall.high < 94.48%", True),
        ("mcc > -0.1", True),
        ("mcc.low > 0", False),
        ("brier < 1", False),
        ("coverage > 0", False),
        ("certified", False),
    ],
)
def test_conditions(condition, passes):
    result = errdash.evaluate(labelled(90), require=condition)
    assert result.passed is passes and len(result.failures()) == (not passes)


def test_a_failure_shows_enough_digits():
    (failure,) = errdash.evaluate(labelled(90, 45), require="precision >= 66.7%").failures()
    assert "precision is 66.66666667% (95% interval 58.4% to 74.1%)" in failure


@pytest.mark.parametrize(
    ("flags", "told"),
    [
        (["--require", "recal >= 0.9"], "Did you mean recall? Choose from accuracy"),
        (["--require", "recall"], "in quotes"),
        (["--require", "recall.mid > 0.9"], "roc_auc"),
        (["--require", "accepted_error_rate <= 2"], "90%"),
        (["--fail-if-worse", "recall:-1%"], "0 or more"),
        (["--fail-if-worse", "roc_auc:2"], "at most 1"),
        (["--fail-if-worse", "slope"], "neither a higher nor a lower"),
        (["--fail-if-worse", "recall"], "no baseline"),
        (["new.csv", "--fail-if-worse", "recall", "--model", "old"], "--baseline"),
    ],
)
def test_a_mistyped_gate_is_a_usage_error(files, capsys, flags, told):
    assert main(["report", "old.csv", *flags]) == 2
    assert told in capsys.readouterr().err


def test_outputs_are_written_when_a_gate_fails(files, capsys):
    flags = ["--require", "recall > 99%", "--require", "f1 > 0.1", "-o", "out.html", "--sections", "rows", "--json"]
    assert main(["report", "old.csv", *flags]) == 1
    out, err = capsys.readouterr()
    assert [gate["passed"] for gate in json.loads(out)["gates"]] == [False, True]
    assert "failed “recall > 99%”: recall is" in err and "95% interval" in err and "f1" not in err
    assert "1 of 2 gates failed" in (files / "out.html").read_text(encoding="utf-8")
    assert main(["report", "old.csv", "--require", "f1 > 0.1"]) == 0
    assert capsys.readouterr().out.startswith("The gate passed.")


def test_a_closed_pipe_does_not_hide_a_failure(files):
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "errdash", "report", "old.csv", "--json", "--require", "recall > 99%"]
    environment = {"PYTHONPATH": str(Path(errdash.__file__).parents[1])}
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, env=os.environ | environment, check=False)
    os.close(writer)
    assert done.returncode == 1 and b"failed" in done.stderr and b"Traceback" not in done.stderr


def test_the_decision_weights_and_filter_in_force_are_judged():
    rows = scored()
    (gate,) = judge_gates(rows, threshold=0.8, weight="w", group="site", where="site < 30", require="recall > 0.7")
    positives = rows[(rows.y_true == 1) & (rows.site < 30)]
    assert gate["observed"]["value"] == pytest.approx(np.average(positives.y_prob >= 0.8, weights=positives.w))
    assert not gate["passed"] and judge_gates(rows, require="recall > 0.7")[0]["passed"]


@pytest.mark.parametrize(
    ("options", "models"),
    [
        ({}, ["old", "new", "twin"]),
        ({"model": "old"}, ["old"]),
        ({"baseline": "new"}, ["old", "twin"]),
        ({"fail_if_worse": "f1"}, ["new", "twin"]),
        ({"fail_if_worse": "f1", "model": "twin"}, ["twin"]),
        ({"model": "old", "baseline": "old"}, ["new", "twin"]),
    ],
)
def test_which_models_are_judged(files, options, models):
    gates = judge_gates(["old.csv", "new.csv", "twin.csv"], require="f1 > 0", **options)
    assert [gate["model"] for gate in gates if gate["option"] == "require"] == models


def test_a_rule_is_judged_on_the_rows_that_did_not_choose_it():
    rows = scored().assign(split=lambda frame: np.where(frame.site < 25, "val", "test"))
    rows.loc[rows.split == "test", "y_prob"] **= 3
    result = errdash.evaluate(rows, choose_on="split = val", min_recall=0.9, require="recall >= 0.9")
    report, held_out = result.to_dict(), rows[(rows.split == "test") & (rows.y_true == 1)]
    recall = (held_out.y_prob >= report["models"][0]["decision"]["threshold"]).mean()
    assert report["gates"][0]["observed"]["value"] == pytest.approx(recall)
    assert not result.passed and "The rule broke" in result.to_markdown()


def test_a_model_that_is_left_out_fails():
    gates = judge_gates([scored(), scored().assign(site=99)], where="site < 9", keep_going=True, require="f1 > 0")
    assert sorted((gate["passed"], bool(gate["reason"])) for gate in gates) == [(False, True), (True, False)]


@pytest.mark.parametrize(
    ("options", "gate", "passes"),
    [
        ({"max_error": 0.1}, "certified", True),
        ({"max_error": 0.0001}, "certified", False),
        ({"max_error": 0.0001}, "coverage >= 0", False),
        ({"min_recall": 0.8, "guaranteed": True}, "certified = true", True),
        ({"min_recall": 0.9999, "guaranteed": True}, "certified", False),
        ({"min_recall": 0.9999, "guaranteed": True}, "recall > 0", False),
        ({"min_recall": 0.8, "min_precision": 0.9999, "guaranteed": True}, "certified", False),
        ({"min_recall": 0.95, "min_precision": 0.9, "guaranteed": True, "max_error": 0.1}, "certified", True),
        ({"min_recall": 0.95, "min_precision": 0.9, "guaranteed": True, "max_error": 0.0001}, "certified", False),
        ({"min_recall": 0.9999, "min_precision": 0.9, "guaranteed": True, "max_error": 0.2}, "certified", False),
        ({"min_recall": 0.8}, "certified", False),
    ],
)
def test_guarantees(options, gate, passes):
    assert errdash.evaluate(scored(), require=gate, **options).passed is passes


def test_what_a_reject_threshold_leaves():
    rows = scored()
    kept = rows[(rows.y_prob - 0.5).abs() >= 0.4]
    errors = int(((kept.y_prob >= 0.5) != kept.y_true).sum())
    gates = judge_gates(rows, reject_threshold=0.9, require=["coverage > 0", "accepted_error_rate < 1"])
    for gate, (hits, total) in zip(gates, [(len(kept), len(rows)), (errors, len(kept))], strict=True):
        ends = stats.binomtest(hits, total).proportion_ci(method="wilson")
        assert list(gate["observed"].values()) == pytest.approx([hits / total, *ends])


def is_automated(rows):
    """Under a band of 0.05 to 0.6, and a reject rule that accepts from a probability of 0.9."""
    return (rows.y_prob < 0.05) | (rows.y_prob >= 0.9)


def judge_band_and_rejection(tables, **options):
    tables = [rows.assign(doubt=np.where(rows.y_prob < 0.5, 0, 1 - rows.y_prob)) for rows in tables]
    return errdash.evaluate(
        tables, wrongness="doubt", variant="doubt", band=(0.05, 0.6), reject_threshold=0.1, **options
    )


def test_coverage_is_the_automated_share_of_all_rows():
    rows = scored()
    result = judge_band_and_rejection([rows], require=["coverage > 0.5", "accuracy > 0.9999"])
    ends = stats.binomtest(is_automated(rows).sum(), len(rows)).proportion_ci(method="wilson")
    assert list(result.to_dict()["gates"][0]["observed"].values()) == pytest.approx([is_automated(rows).mean(), *ends])
    coverage, accuracy = result.failures()
    assert coverage.endswith("of all rows.") and accuracy.endswith("among the rows outside the band.")


def test_coverage_is_compared_row_by_row_although_the_bands_hold_other_rows():
    old, new = scored(2), scored()
    result = judge_band_and_rejection([old, new], fail_if_worse="coverage")
    (gate,) = result.to_dict()["gates"]
    test = stats.ttest_rel(is_automated(new).astype(int), is_automated(old).astype(int))
    assert gate["paired"] and not gate["passed"]
    expected = [is_automated(new).mean() - is_automated(old).mean(), *test.confidence_interval()]
    assert list(gate["difference"].values()) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("options", [{}, {"weight": "w"}, {"learn": "site", "variant": "learned"}])
def test_coverage_is_that_of_the_guarantee(options):
    options = options | {"band": (0.4, 0.6), "max_error": 0.1, "fail_if_worse": "coverage"}
    result = errdash.evaluate([scored(1, 3000), scored(0, 3000)], **options).to_dict()
    before, after = (model["guarantee"]["coverage"] for model in result["models"])
    assert result["gates"][0]["observed"]["value"] == pytest.approx(after)
    assert result["gates"][0]["difference"]["value"] == pytest.approx(after - before)


@pytest.mark.parametrize("broken", [-10, 0, 5, 6, 20])
@pytest.mark.parametrize("margin", [0, 0.03, 0.1])
def test_worse_means_beyond_chance_and_beyond_the_margin(broken, margin):
    is_real = broken > 0 and stats.binomtest(0, broken).pvalue < 0.05
    result = errdash.evaluate([labelled(80), labelled(80 - broken)], fail_if_worse=f"accuracy:{margin}")
    assert result.passed is not (is_real and broken / 200 > margin)


@pytest.mark.parametrize("metric", ["brier", "aurc", "ece", "roc_auc", "mcc", "accepted_error_rate"])
def test_the_metric_gives_the_direction(metric):
    good, bad, options = scored(), scored(2), {"fail_if_worse": metric, "review_budget": 0.2}
    passes = [errdash.evaluate(pair, **options).passed for pair in ([good, bad], [bad, good], [good, good.copy()])]
    assert passes == [False, True, True]


def test_a_collapse_without_any_spread_fails():
    assert not errdash.evaluate([labelled(100), labelled(0)], fail_if_worse="recall").passed


def test_runs_are_judged_by_their_mean():
    rows = one_model()
    each = rows.assign(right=(rows.y_prob >= 0.5) == rows.y_true).groupby("seed").right.mean()
    (gate,) = judge_gates(rows, require="accuracy.low > 0.5")
    assert gate["observed"]["value"] == pytest.approx(each.mean())
    assert gate["observed"]["low"] < stats.t.interval(0.95, 4, each.mean(), each.sem())[0]
    for skill, passes in ((1.4, True), (0.3, False)):
        both = seeds(skills=(1.5, skill))
        assert errdash.evaluate(both, model_column="model", fail_if_worse="accuracy").passed is passes


NEED_MORE = {metric.key for metric in (*CASCADE_METRICS, *SET_METRICS, *UNKNOWN_METRICS)}
NEED_MANY_CLASSES = {"macro_roc_auc", "macro_average_precision", "top_2_accuracy", "top_5_accuracy"}
NEED_A_DECISION = {"review_share", "caught"}
NEED_REJECTION = {"coverage", "accepted_accuracy", "accepted_error_rate"}
ON_DECIDED_ROWS = {"accuracy", "balanced_accuracy", "mcc", "macro_precision", "macro_recall", "macro_f1"}
ERROR_AREAS = {"arc_auc_above_baseline", "roc_auc_wrong", "pr_auc_wrong", "aurc", "excess_aurc", "augrc"}


@pytest.mark.parametrize(
    ("options", "undefined", "incomparable"),
    [
        ({}, {"cost", *NEED_A_DECISION, *NEED_REJECTION}, set()),
        ({"band": (0.3, 0.7), "max_error": 0.2, "weight": "w"}, {"cost"}, ON_DECIDED_ROWS | ERROR_AREAS),
        ({"band": (0.3, 0.7)}, {"cost", "accepted_accuracy", "accepted_error_rate"}, ON_DECIDED_ROWS | ERROR_AREAS),
        ({"fp_cost": 1, "fn_cost": 4}, NEED_REJECTION, set()),
        ({"correct": "y_true"}, set(GATE_METRICS) - {"accuracy", "ece", "brier", "log_loss", *ERROR_AREAS}, set()),
    ],
)
def test_every_metric_is_judged_or_says_why_not(options, undefined, incomparable):
    """The model equals its baseline, so a gate's outcome is known wherever its metric has a value."""
    directed = [
        key for key, metric in GATE_METRICS.items() if metric.ideal is None and not key.startswith(("arc_", "pr_"))
    ]
    bounds = [f"{key} {sign} -99" for key in GATE_METRICS for sign in "><"]
    result = errdash.evaluate([scored(rows=300), scored(rows=300)], require=bounds, fail_if_worse=directed, **options)
    outcomes = json.loads(json.dumps(result.to_dict(), allow_nan=False))["gates"]
    assert [outcome["gate"] for outcome in outcomes] == bounds + directed
    for outcome in outcomes:
        key, is_comparison = outcome["metric"], outcome["option"] == "fail_if_worse"
        needs_another_file = key in NEED_MANY_CLASSES or key.endswith("_of_labels") or key in NEED_MORE
        is_judged = not (key in undefined or needs_another_file or (is_comparison and key in incomparable))
        assert outcome["passed"] == (is_judged and "<" not in outcome["gate"]), outcome
        assert bool(outcome["reason"]) != is_judged, outcome
        if is_judged and is_comparison:
            assert outcome["difference"]["value"] == 0, outcome
    assert len(result.failures()) == sum(not outcome["passed"] for outcome in outcomes)
    assert all("None" not in failure for failure in result.failures())


IN_SITE = {"fail_if_worse": "accuracy", "fail_if_worse_in": "site"}


def test_a_subgroup_that_fell_fails_the_build_although_the_total_rose(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name, frame in fallen_site().items():
        frame.to_csv(f"{name}.csv", index=False)
    command = ["report", "old.csv", "new.csv", "--fail-if-worse", "accuracy"]
    assert main(command) == 0
    for output in ([], ["--markdown"]):
        capsys.readouterr()
        assert main([*command, "--fail-if-worse-in", "site", *output]) == 1
        text = " ".join(capsys.readouterr().out.split())
        assert "1 of 2 gates failed" in text and "accuracy no worse in any subgroup of site" in text
        assert "for “C”. Against “old”" in text
    assert main([*command, "--fail-if-worse-in", "age"]) == 0
    assert main([*command[:-1], "accuracy:30%", "--fail-if-worse-in", "site"]) == 0


def test_a_subgroup_gate_needs_a_metric_and_a_known_column():
    with pytest.raises(errdash.InputError, match="Add --fail-if-worse"):
        errdash.evaluate(fallen_site(), fail_if_worse_in="site")
    with pytest.raises(errdash.InputError, match=r"no column “sit”.*“site”"):
        errdash.evaluate(fallen_site(), **IN_SITE | {"fail_if_worse_in": "sit"})


def test_one_file_may_name_the_subgroups_only_where_the_rows_pair():
    old, new = fallen_site().values()
    expected = judge_gates({"old": old, "new": new}, **IN_SITE)
    assert judge_gates({"old": old.drop(columns="site"), "new": new.iloc[::-1]}, **IN_SITE) == expected
    assert judge_gates({"old": old, "new": new.drop(columns="site")}, **IN_SITE) == expected
    _, unpaired = judge_gates({"old": old.iloc[:2000], "new": new.iloc[2000:]}, **IN_SITE)
    assert (unpaired["passed"], unpaired["paired"], unpaired["subgroups"][0]["value"]) == (False, False, "C")
    _, lacking = judge_gates({"old": old.iloc[:2000].drop(columns="site"), "new": new.iloc[2000:]}, **IN_SITE)
    assert not lacking["passed"] and "“old” has no column “site”" in lacking["reason"]


@pytest.mark.parametrize(("rows", "passes"), [(1, True), (2, True), (60, False)])
def test_a_weighted_subgroup_that_broke_whole_fails_only_if_it_is_large(rows, passes):
    is_broken = np.arange(len(AT_C)) < rows
    old = answer(np.where(is_broken, 1, 0.9), 1).assign(w=1.0 + AT_C, site=np.where(is_broken, "tiny", "rest"))
    assert judge_gates({"old": old, "new": flip(old, is_broken)}, weight="w", **IN_SITE)[1]["passed"] == passes


def test_subgroups_without_a_value_are_named_and_groups_cannot_be_gated():
    old = labelled(90).assign(site=["A"] * 150 + ["B"] * 50)
    result = errdash.evaluate({"old": old, "new": old.copy()}, fail_if_worse="recall", fail_if_worse_in="site")
    assert result.passed and "no value to compare for “B”" in " ".join(result.to_text(full=True).split())
    _, gate = judge_gates(fallen_site(), group="site", **IN_SITE)
    assert not gate["passed"] and "names the groups" in gate["reason"]


def test_a_subgroup_whose_scores_sank_fails_under_a_recall_target():
    old = scored().assign(site=lambda frame: frame.site % 5)
    new = old.assign(y_prob=old.y_prob.mask(old.site == 2, old.y_prob / 4))
    _, gate = judge_gates({"old": old, "new": new}, min_recall=0.8, fail_if_worse="recall", fail_if_worse_in="site")
    assert [group["value"] for group in gate["subgroups"] if not group["passed"]] == ["2"]
