"""Thresholds against brute force; comparisons; recalibration."""

import re

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats
from scipy.special import expit

import errdash
from errdash.analyses.decision.explorer import build_decision_explorer
from errdash.analyses.errors.compute import rank_variants
from errdash.analyses.rejection import present as rejection
from errdash.evaluation import recalibration
from errdash.evaluation.metric_table import HEADLINE
from tests.support.data import binary, logits, model_dict, multiclass, view_of

FRAME = binary(400, decimals=2)


def cells_at(threshold):
    flagged, positive = FRAME.p >= threshold, FRAME.y_true == 1
    return {"tp": (flagged & positive).sum(), "fp": (flagged & ~positive).sum(), "fn": (~flagged & positive).sum()}


def top_label(rows=3000, seed=0):
    """Confidences crowded just under 1, as a deep network's are."""
    generator = np.random.default_rng(seed)
    level = generator.uniform(0.4, 9, rows)
    wrong = generator.random(rows) < 0.6 * np.exp(-0.7 * level)
    truth = generator.integers(0, 5, rows)
    return pd.DataFrame({"y_true": truth, "y_pred": (truth + wrong) % 5, "confidence": 1 - 10**-level})


@pytest.mark.parametrize(
    ("options", "merit"),
    [
        ({"best_f1": True}, lambda tp, fp, fn: 2 * tp / (2 * tp + fp + fn)),
        ({"fp_cost": 1, "fn_cost": 7}, lambda tp, fp, fn: -fp - 7 * fn),
        ({"fp_cost": 900, "fn_cost": 1}, lambda tp, fp, fn: -900 * fp - fn),
        ({"min_precision": 0.9}, lambda tp, fp, fn: tp if tp >= 0.9 * (tp + fp) else -1),
        ({"min_recall": 0.9}, lambda tp, fp, fn: tp / (tp + fp) if tp >= 0.9 * (tp + fn) else -1),
    ],
)
def test_decision_thresholds_are_the_best_there_are(options, merit):
    found = model_dict(FRAME, **options)["positive"]
    cells = cells_at(found["threshold"])
    assert cells == {key: found[key] for key in cells}
    assert merit(**cells) == max(merit(**cells_at(threshold)) for threshold in [*FRAME.p, 2])


@pytest.mark.parametrize(
    "options",
    [{"review_budget": 0.13}, {"review_budget": 0.9}, {"error_cost": 9, "review_cost": 1}, {"max_error": 0.02}],
)
def test_the_stated_rule_gives_the_stated_counts(options):
    frame = top_label()
    found, wrong = model_dict(frame, **options)["rejection"], frame.y_true != frame.y_pred
    accepted = frame.confidence >= float(re.fullmatch(r"accept when confidence ≥ (\S+)", found["rule"])[1])
    assert (found["accepted"], found["errors_missed"]) == (accepted.sum(), (accepted & wrong).sum())
    assert found["classes"]["3"]["errors_caught"] == (~accepted & wrong & (frame.y_true == 3)).sum()
    if "review_budget" in options:
        assert found["reviewed"] == round(options["review_budget"] * len(frame))
    if "error_cost" in options:
        costs = 9 * np.cumsum(wrong[np.argsort(-frame.confidence)]) + np.arange(len(frame))[::-1]
        assert 9 * found["errors_missed"] + found["reviewed"] == costs.min()


def test_a_budget_never_splits_a_tie():
    frame = pd.DataFrame({"y_true": list("abba"), "y_pred": list("aaba"), "confidence": [0.9, 0.7, 0.7, 0.7]})
    assert model_dict(frame, review_budget=0.5)["rejection"]["reviewed"] == 0
    assert model_dict(frame, review_budget=1)["rejection"]["rule"] == "send every row to review"


def test_the_guarantee_in_json():
    frame = top_label()
    found = model_dict(frame, max_error=0.02)["guarantee"]
    accepted = 1 - frame.confidence <= found["threshold"]
    mistakes = (frame.y_true != frame.y_pred)[accepted]
    assert found["certified"] and (found["coverage"], found["error_rate"]) == approx((accepted.mean(), mistakes.mean()))
    assert stats.binom.cdf(mistakes.sum(), accepted.sum(), 0.02) <= 0.05
    timid = model_dict(frame.head(40), max_error=0.02)["guarantee"]
    assert not timid["certified"] and timid["threshold"] is None and timid["more_rows_needed"] > 100


def test_picking_a_variant_is_paid_for():
    frame = top_label().assign(same=lambda rows: 1 - rows.confidence, other=np.random.default_rng(0).random(3000))
    options = {"max_error": 0.03, "wrongness": ["same", "other"]}
    picked = model_dict(frame, variant="same", **options)["guarantee"]["coverage"]
    assert picked == model_dict(frame, certainty=1 - 0.05 / 3, **options)["guarantee"]["coverage"]
    assert picked < model_dict(frame, **options)["guarantee"]["coverage"]


def test_every_explorer_stop_is_exact():
    frame = top_label(20_000)
    stops = rejection.build_reject_explorer(view_of(frame)).handles[0].stops
    assert 300 < len(stops) <= 520
    for stop in stops:
        accepted = frame.confidence >= float(stop.threshold)
        assert [stop.values[0], stop.values[3]] == [
            f"{n.sum():,}" for n in (accepted, accepted & (frame.y_true != frame.y_pred))
        ]
    for stop in build_decision_explorer(view_of(FRAME), []).handles[0].stops:
        assert stop.values[:3] == [str(amount) for amount in cells_at(float(stop.threshold)).values()]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"max_error": 2}, "--max-error must be between 0 and 1"),
        ({"max_error": 0.1, "certainty": 95}, "--certainty"),
        ({"review_budget": float("nan")}, "--review-budget"),
        ({"fp_cost": -1, "fn_cost": 1}, "above 0"),
        ({"error_cost": 1}, "go together"),
        ({"threshold": 0.5, "best_f1": True}, "same threshold"),
        ({"threshold": 40}, "from 0 to 1"),
        ({"bins": 0}, "--bins"),
        ({"positive": "7"}, "does not occur"),
        ({"variant": "energy"}, "Choose from confidence"),
        ({"colour": "red"}, "no option"),
        ({"where": "p is odd"}, "Cannot read the condition"),
    ],
)
def test_bad_options_are_named(options, cause):
    with pytest.raises(errdash.InputError, match=cause):
        errdash.evaluate(FRAME, **options)


def test_unreachable_requests_say_what_is_possible():
    with pytest.raises(errdash.InputError, match=r"highest is 66\.6%"):
        errdash.evaluate(pd.DataFrame({"y_true": [0, 1, 1, 0], "p": [0.9, 0.8, 0.7, 0.1]}), min_precision=0.9)
    with pytest.raises(errdash.InputError, match="only the top confidence"):
        errdash.evaluate(top_label(), threshold=0.5)


def test_the_leaderboard_names_only_real_leads():
    frame, noise = binary(3000), np.random.default_rng(0).normal(size=(2, 3000))
    wrong = (frame.p >= 0.5) != frame.y_true
    frame = frame.assign(good=noise[0] + 2 * wrong, bad=noise[1], same=-(frame.p - 0.5).abs())
    rows = rank_variants(view_of(frame, {"wrongness": ["good", "bad", "same"]}), HEADLINE)
    verdicts = {one.variant.key: one.verdict for one in rows}
    assert verdicts == {"good": "better", "confidence": None, "same": "too close to call", "bad": "worse"}
    assert rows[0].variant.key == "good"


def two_models():
    first = binary(800).assign(id=[f"r{row}" for row in range(800)])
    return first, first.assign(p=first.p.where(first.index % 5 > 0, 1 - first.p))


def accuracy_test(result):
    return next(one for one in result["comparisons"] if one["metric"] == "accuracy")


def test_models_are_paired_by_order_or_by_id():
    first, second = two_models()
    before, after = ((frame.p >= 0.5) == frame.y_true for frame in (first, second))
    fixed, broken = (~before & after).sum(), (before & ~after).sum()
    in_order = errdash.evaluate([first.drop(columns="id"), second.drop(columns="id")]).to_dict()
    by_id = errdash.evaluate([first, second.sample(frac=1, random_state=0)]).to_dict()
    for result in (in_order, by_id):
        assert (result["pairings"][0]["fixed"], result["pairings"][0]["broken"]) == (fixed, broken)
        assert accuracy_test(result)["p"] == approx(stats.binomtest(fixed, fixed + broken).pvalue)
        assert accuracy_test(result)["verdict"] == "worse"
    assert [one["p"] for one in by_id["comparisons"]] == approx([one["p"] for one in in_order["comparisons"]])
    brier = next(one for one in by_id["comparisons"] if one["metric"] == "brier")
    assert brier["p"] == approx(stats.ttest_rel(*((f.p - f.y_true) ** 2 for f in (first, second))).pvalue)


def test_partly_shared_rows_and_other_rows_are_announced():
    first, second = two_models()
    assert "700 shared rows" in errdash.evaluate([first, second.tail(700)]).to_dict()["pairings"][0]["how"]
    renamed = second.assign(id=second.id + "-b")
    assert "same order" in errdash.evaluate([first, renamed]).to_dict()["pairings"][0]["how"]
    by_label = [frame.sort_values("y_true", ignore_index=True) for frame in (first, renamed)]
    assert not errdash.evaluate(by_label).to_dict()["pairings"][0]["paired"]
    first, other = first.assign(id=range(800)), binary(800, seed=5).assign(id=range(800))
    result = errdash.evaluate([first, other]).to_dict()
    assert not result["pairings"][0]["paired"] and "different true labels" in result["pairings"][0]["how"]
    right = [((frame.p >= 0.5) == frame.y_true).sum() for frame in (first, other)]
    plain = stats.chi2_contingency([right, 800 - np.array(right)], correction=False).pvalue
    assert accuracy_test(result)["p"] == approx(plain, abs=0.01)


def test_a_model_with_more_errors_is_not_called_better_for_them():
    first, second = two_models()
    verdicts = {one["metric"]: one["verdict"] for one in errdash.evaluate([first, second]).to_dict()["comparisons"]}
    assert verdicts["accuracy"] == "worse"
    assert {verdicts["arc_auc_above_baseline"], verdicts["pr_auc_wrong"]} <= {"higher", "lower", "too close to call"}


def test_a_model_against_itself():
    for one in errdash.evaluate([multiclass(), multiclass()]).to_dict()["comparisons"]:
        assert (one["difference"]["value"], one["p"]) == (0, 1)


def test_recalibration_finds_the_temperature(tmp_path):
    z, truth = logits(5000)
    np.savez(tmp_path / "hot.npz", logits=2.5 * z, labels=truth)
    result = errdash.evaluate(tmp_path / "hot.npz", recalibrate=True)
    found = result.to_dict()["models"][0]["recalibration"]
    assert found["temperature"] == approx(2.5, rel=0.06)
    for method in ("temperature_scaling", "isotonic"):
        assert found[method]["ece"]["value"] < found["before"]["ece"]["value"] / 4
        assert found[method]["brier_change"]["high"] < 0
    again = model_dict(result.recalibrated().filter(regex="^(y_|temperature_prob_)"))
    assert again["calibration"]["ece"]["value"] == approx(found["temperature_scaling"]["ece"]["value"])


def test_a_top_confidence_is_scaled_on_its_log_odds():
    frame = top_label(20_000)
    log_odds = np.random.default_rng(1).normal(2, 1.5, len(frame))
    wrong = np.random.default_rng(2).random(len(frame)) > expit(log_odds)
    frame = frame.assign(y_pred=(frame.y_true + wrong) % 5, confidence=expit(2 * log_odds))
    result = errdash.evaluate(frame, recalibrate=True)
    assert result.to_dict()["models"][0]["recalibration"]["temperature"] == approx(2, rel=0.05)
    assert "divide the confidence's log-odds" in " ".join(result.to_text(full=True).split())


def test_a_large_file_is_measured_on_a_stated_sample(monkeypatch):
    monkeypatch.setattr(recalibration, "MEASURED_ROWS", 1000)
    result = errdash.evaluate(binary(3000, sharpness=2), recalibrate=True)
    assert (
        "random sample of 1,000 rows" in " ".join(result.to_text(full=True).split())
        and len(result.recalibrated()) == 3000
    )


def test_recalibration_is_measured_out_of_fold():
    """In sample, isotonic regression would always seem to gain, even on a calibrated model."""
    found = [model_dict(binary(300, seed), recalibrate=True)["recalibration"] for seed in range(8)]
    assert np.mean([one["isotonic"]["brier_change"]["value"] for one in found]) > 0
