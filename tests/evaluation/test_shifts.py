"""The leader among the variants, rows of unknown classes, and the variants by a column's values."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm
from sklearn.metrics import roc_auc_score, roc_curve

import errdash
from errdash.analyses.errors import present
from errdash.analyses.errors.compute import judge_leader
from errdash.evaluation.metric_table import METRICS
from errdash.metrics.false_rate import estimate_false_rate
from errdash.metrics.sampling import Sampling
from errdash.metrics.sweep import Sweep
from errdash.render.blocks import Charts, Lead, Table, flatten_blocks
from tests.support.data import evaluation_of, model_dict, multiclass, view_of
from tests.support.topics import with_shifts, with_signals


def read_page(*arguments, **options):
    blocks = list(flatten_blocks(present.blocks(evaluation_of(*arguments, **options))))
    return blocks, " ".join(" ".join([one.first, *one.rest]) for one in blocks if isinstance(one, Lead))


def false_rate_by_sklearn(is_unknown, scores, weights=None):
    false_rates, recalls, _ = roc_curve(is_unknown, scores, sample_weight=weights, drop_intermediate=False)
    return false_rates[np.argmax(recalls >= 0.95 - 1e-12)]


def test_a_clear_leader_is_named_and_a_close_one_is_not():
    frame, roles = with_signals([0.3, 2.5, 1, 0.6])
    assert "“s1” leads, and clearly beats the runner-up, “s2”" in read_page(frame, roles)[1]
    model = model_dict(frame, **roles)
    gains = {key: areas["arc_auc_above_baseline"]["value"] for key, areas in model["variants"].items()}
    assert model["leader"]["difference"]["value"] == pytest.approx(gains["s1"] - gains["s2"])
    assert (model["leader"]["verdict"], model["leader"]["too_close"]) == ("better", [])
    assert "leads, but is too close to call against" in read_page(*with_signals([0.3, 2, 2]))[1]
    assert model_dict(frame.drop(columns=["s1", "s2", "s3"]), wrongness="s0")["leader"] is None


def test_the_best_of_equal_variants_is_rarely_called_a_winner():
    contests = [judge_leader(view_of(*with_signals([1] * 3, seed)), METRICS["roc_auc_wrong"]) for seed in range(30)]
    assert sum(not contest.too_close for contest in contests) <= 2


def test_the_top_three_and_the_chosen_one_are_drawn_under_one_legend():
    blocks, _ = read_page(*with_signals([0, 3, 0.5, 2, 1.2]))
    for chart in next(block for block in blocks if isinstance(block, Charts) and block.key == "curves").charts:
        assert [trace["name"] for trace in chart.figure["data"] if trace.get("showlegend")] == ["s1", "s3", "s4", "s0"]
        assert chart.figure["layout"]["showlegend"] is False
    assert len(next(block for block in blocks if isinstance(block, Table))) == 5


@pytest.mark.parametrize("is_weighted", [False, True])
def test_unknown_rows_and_shifts_agree_with_scikit_learn(is_weighted):
    frame, scores, is_wrong = with_shifts()
    weights = np.random.default_rng(1).uniform(1, 5, len(frame)) if is_weighted else np.ones(len(frame))
    model = model_dict(frame.assign(w=weights), weight="w") if is_weighted else model_dict(frame)
    is_unknown = (frame.y_true == "ood").to_numpy()
    by_value = {shift["value"]: shift for shift in model["variants_by"]["shift"]}
    assert model["unknown"]["rows"] == by_value["far"]["rows"] == is_unknown.sum()
    assert [value for value, shift in by_value.items() if shift["is_unknown"]] == ["far"]
    for key, score in scores.items():
        for found in (model["unknown"]["variants"][key], by_value["far"]["variants"][key]):
            assert found["roc_auc"]["value"] == pytest.approx(roc_auc_score(is_unknown, score, sample_weight=weights))
            assert found["fpr_at_95"]["value"] == pytest.approx(false_rate_by_sklearn(is_unknown, score, weights))
        for value in ("clean", "blur"):
            own = (frame["shift"] == value).to_numpy()
            expected = roc_auc_score(is_wrong[own], score[own], sample_weight=weights[own])
            assert by_value[value]["variants"][key]["roc_auc"]["value"] == pytest.approx(expected)
    assert by_value["far"]["variants"]["max_logit"]["verdict"] == "better"
    tests = [test for shift in by_value.values() for test in shift["variants"].values() if "p" in test]
    smallest = min(tests, key=lambda test: test["p"])
    assert smallest["p_adjusted"] / smallest["p"] == pytest.approx(len(tests))


def test_copies_in_groups_narrow_no_interval():
    frame = with_shifts(450)[0].assign(patient=np.arange(450))
    once, four_times = (model_dict(pd.concat([frame] * copies), group="patient")["unknown"] for copies in (1, 4))
    for key in ("roc_auc", "fpr_at_95"):
        first, second = (one["variants"]["energy"][key] for one in (once, four_times))
        assert second["high"] - second["low"] == pytest.approx(first["high"] - first["low"], rel=0.2)


@pytest.mark.parametrize("unknown", [20, 100, 101])
def test_the_false_rate_is_exact_with_ties(unknown):
    is_unknown = np.arange(400) < unknown
    for decimals in (0, 6):
        scores = np.random.default_rng(0).normal(1.5 * is_unknown).round(decimals)
        found = estimate_false_rate(Sweep.of(scores, is_unknown), 0.95)
        assert found.value == pytest.approx(false_rate_by_sklearn(is_unknown, scores))


def test_the_false_rates_interval_holds_the_true_one():
    generator, is_unknown, true_rate = np.random.default_rng(0), np.arange(800) < 200, norm.sf(2 + norm.ppf(0.05))
    sweeps = (Sweep.of(generator.normal(2 * is_unknown), is_unknown, Sampling()) for _ in range(200))
    rates = [estimate_false_rate(sweep, 0.95) for sweep in sweeps]
    assert 0.92 <= np.mean([rate.low <= true_rate <= rate.high for rate in rates]) < 1


def test_each_part_appears_only_when_the_file_calls_for_it():
    frame = multiclass().assign(site=list("ab") * 300, source_url=[f"u{row % 200}" for row in range(600)])
    plain = model_dict(frame)
    assert plain["unknown"] is None and plain["variants_by"] is None
    assert "unknown" not in read_page(frame)[1] and "By “" not in read_page(frame)[1]
    assert list(model_dict(frame, by="site")["variants_by"]) == ["site"]
    result = errdash.evaluate(with_shifts()[0])
    assert "share of known rows that are flagged when 95% of the unknown" in result.table("unknown").attrs["caption"]
    assert set(result.table("variants-by").Value) == {"blur", "clean", "far"}
    assert len(result.figure("variants-by").data) >= 3


def test_values_that_allow_no_ranking_have_none():
    frame = with_shifts()[0]
    assert model_dict(frame, where="shift = far")["unknown"] is None
    frame.loc[0, "shift"] = "lone"
    frame.loc[0, "y_true"] = "ant"
    lone = model_dict(frame)["variants_by"]["shift"][-1]
    assert (lone["value"], lone["variants"]["energy"]["roc_auc"]["value"]) == ("lone", None)
    assert "By “shift”" in read_page(frame)[1]
