"""Subgroups, and weak spots under weights and groups."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn import metrics

import errdash
from benchmarks.weak_spots import World, false_alarms, finds_hole, sample
from errdash.data import conditions
from errdash.data.conditions import Condition
from tests.support.data import leaves, model_dict, multiclass, with_sides

ROLES = {"truth": "y", "score": "p"}


@pytest.fixture(scope="module")
def holed():
    frame = sample(World(300, 20_000, 0.02, 20), 0, hole=True)
    return frame.assign(w=frame.w * np.random.default_rng(0).uniform(0.5, 1.5, len(frame)))


@pytest.mark.parametrize("rule", [{}, {"threshold": 0.02}, {"band": (0.01, 0.05)}])
def test_subgroups_match_scikit_learn(holed, rule):
    low, high = rule.get("band") or [rule.get("threshold", 0.5)] * 2
    report = model_dict(holed, **ROLES, **rule, weight="w", group="patient", by=["channel", "sex"], where="age > 25")
    assert len(report["subgroups"]) == 6
    for group in report["subgroups"]:
        part = holed[(holed[group["column"]] == group["value"]) & (holed.age > 25)]
        flagged, weights = part.p >= high, {"sample_weight": part.w}
        expected = {
            "recall": metrics.recall_score(part.y, flagged, **weights),
            "specificity": metrics.recall_score(part.y, flagged, pos_label=0, **weights),
            "precision": metrics.precision_score(part.y, flagged, zero_division=0, **weights),
            "roc_auc": metrics.roc_auc_score(part.y, part.p, **weights),
            "calibration_gap": np.average(part.p - part.y, weights=part.w),
            "accuracy": np.average(flagged == part.y, weights=part.w * (flagged | (part.p < low))),
        }
        assert {key: group[key]["value"] or 0 for key in expected} == approx(expected)
        assert (group["rows"], group["positives"]) == (len(part), part.y.sum())
        assert all(
            group[key]["low"] < group[key]["value"] < group[key]["high"] for key in ("roc_auc", "calibration_gap")
        )


def test_a_real_gap_is_named_in_json_text_and_report(holed):
    result = errdash.evaluate(holed, **ROLES, threshold=0.02, weight="w", group="patient", by=["channel", "sex"])
    gaps = {group["value"]: group["gaps"] for group in result.to_dict()["models"][0]["subgroups"]}
    assert gaps["app"]["recall"]["verdict"] == gaps["app"]["roc_auc"]["verdict"] == "lower"
    assert gaps["app"]["specificity"]["verdict"] == "too close to call" and gaps["F"] == gaps["M"]
    for shown in (" ".join(result.to_text(full=True).split()), result.to_html()):
        assert all(words in shown for words in ("By “channel”, recall is", "By “sex”, no gap", "Subgroups of “sex”"))


@pytest.mark.parametrize(("asked", "kind"), [(None, "misses"), ("false-alarms",) * 2, ("errors",) * 2])
def test_weak_spots_are_weighted_rates_of_the_mistake_sought(holed, asked, kind):
    frame = holed.assign(p=holed.p.mask((holed.y == 0) & (holed.channel == "web") & (holed.index % 2 == 0), 0.3))
    report = model_dict(frame, **ROLES, threshold=0.02, weight="w", group="patient", weak_spots_in=asked)
    spot = report["weak_spots"]["slices"][0]
    assert report["weak_spots"]["in"] == kind and spot["where"] == f"channel = {'app' if kind == 'misses' else 'web'}"

    possible = frame.y.isin({"misses": [1], "false-alarms": [0], "errors": [0, 1]}[kind])
    part = frame[conditions.match_rows(frame, (Condition.parse(spot["where"]),)) & possible]
    assert spot["rows"] == len(part)
    assert spot["error_rate"]["value"] == approx(np.average((part.p >= 0.02) != part.y, weights=part.w))


def test_a_right_or_wrong_file_has_accuracy_and_calibration():
    sides = with_sides(600)
    frame = pd.DataFrame(
        {"correct": (sides.p > 0.5) == sides.y_true, "confidence": np.maximum(sides.p, 1 - sides.p), "site": sides.site}
    )
    for group in model_dict(frame, by="site")["subgroups"]:
        part = frame[frame.site == group["value"]]
        assert group["recall"] is group["roc_auc"] is group["positives"] is None
        assert group["accuracy"]["value"] == approx(part.correct.mean())
        assert group["calibration_gap"]["value"] == approx((part.confidence - part.correct).mean())
    with pytest.raises(errdash.InputError, match="no misses"):
        errdash.evaluate(frame, weak_spots_in="misses")


def test_counts_give_what_their_rows_give():
    frame = with_sides(900)[["y_true", "p", "site"]].round(1)
    counted = frame.value_counts().reset_index(name="n")
    direct, reduced = model_dict(frame, by="site")["subgroups"], model_dict(counted, count="n", by="site")["subgroups"]
    assert leaves(reduced) == approx(leaves(direct))


def test_odd_subgroups_are_undefined_and_not_wrong():
    frame = multiclass(60).assign(one="x", few=["a"] + ["b"] * 58 + [None])
    result = errdash.evaluate(frame, by=["one", "few", "y_true"], positive="ant")
    report = {(group["column"], group["value"]): group for group in result.to_dict()["models"][0]["subgroups"]}
    assert report["one", "x"]["gaps"] == {} and report["few", "(missing)"]["rows"] == 1
    assert report["y_true", "bee"]["recall"]["value"] is report["y_true", "bee"]["roc_auc"]["value"] is None
    assert "Read this with care" in result.to_html()
    with pytest.raises(errdash.InputError, match=r"no column “Few”.*“few”"):
        errdash.evaluate(frame, by="Few")


@pytest.mark.parametrize("world", [World(60, 1200, 0.3), World(0, 10_000, 0.03, 20), World(200, 10_000, 0.03, 20)])
def test_noise_rarely_gives_a_weak_spot_or_a_gap(world):
    alarms = np.array([false_alarms(world, seed) for seed in range(14)])
    assert alarms[:, :3].mean() <= 0.05 and alarms[:, 3:].mean() <= 0.05


@pytest.mark.parametrize("world", [World(0, 30_000, 0.01), World(1000, 30_000, 0.01, 20)])
def test_a_hole_in_recall_is_in_the_top_three(world):
    assert sum(finds_hole(world, seed) for seed in range(10)) >= 9
