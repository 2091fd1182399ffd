"""What a decision rule does to the rows, against scikit-learn and brute force."""

import re

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats
from scipy.special import expit, logit
from sklearn import metrics as sk
from sklearn.linear_model import LogisticRegression

import errdash
from errdash.analyses.calibration.compute import export_recalibration, measure_gains, recommend
from errdash.evaluation.metric_table import METRICS
from tests.support.data import binary, leaves, model_dict, multiclass, rare, view_of, with_sides

FRAME = binary(2000)
FORMS = {
    "probability": (FRAME, 0.2),
    "both": (FRAME.assign(p_0=1 - FRAME.p).rename(columns={"p": "p_1"}), 0.2),
    "confidence": (
        FRAME.assign(y_pred=(FRAME.p >= 0.5) * 1, confidence=np.maximum(FRAME.p, 1 - FRAME.p)).drop(columns="p"),
        0.2,
    ),
    "logit": (FRAME.assign(logit=logit(FRAME.p)).drop(columns="p"), logit(0.2)),
    "logits": (FRAME.assign(logit_0=1.0, logit_1=1 + logit(FRAME.p)).drop(columns="p"), 0.2),
    "raw": (FRAME.assign(score=500 + 20 * logit(FRAME.p)).drop(columns="p"), 500 + 20 * logit(0.2)),
}


@pytest.mark.parametrize("form", FORMS)
def test_errors_and_confidence_follow_the_threshold(form):
    frame, threshold = FORMS[form]
    reported, flagged = model_dict(frame, threshold=threshold, max_error=0.2), FRAME.p >= 0.2
    wrong, distance = flagged != FRAME.y_true, np.abs(logit(FRAME.p) - logit(0.2))
    assert reported["accuracy"]["value"] == approx(sk.accuracy_score(FRAME.y_true, flagged))
    assert reported["mcc"]["value"] == approx(sk.matthews_corrcoef(FRAME.y_true, flagged))
    assert reported["variants"]["confidence"]["roc_auc_wrong"]["value"] == approx(sk.roc_auc_score(wrong, -distance))
    accepted = np.argsort(-distance)[: reported["rejection"]["accepted"]]
    assert reported["guarantee"]["error_rate"] == approx(wrong[accepted].mean()) and wrong[accepted].mean() < 0.2


def test_a_threshold_of_a_half_changes_nothing():
    frame = with_sides(3000).round({"p": 2}).query("p != 0.5")
    own, cut = (model_dict(frame, threshold=threshold, reject_threshold=0.8) for threshold in (None, 0.5))
    for key in ("accuracy", "per_class", "variants", "weak_spots"):
        assert leaves(cut[key]) == approx(leaves(own[key]))
    assert cut["rejection"]["accepted"] == own["rejection"]["accepted"]


def test_an_unflagged_row_gets_its_likeliest_other_class():
    frame = multiclass()
    decided = frame[["ant", "cat", "dog"]].idxmax(axis=1).mask(frame.bee >= 0.7, "bee")
    model = view_of(frame, positive="bee", threshold=0.7)
    assert (model.decisions.matrix.dense() == sk.confusion_matrix(frame.y_true, decided)).all()


def test_one_score_among_many_classes_is_judged_against_the_rest():
    frame = multiclass()[["y_true", "y_pred", "bee"]]
    reported = model_dict(frame, score="bee", pred="y_pred", positive="bee", threshold=0.3)
    assert reported["accuracy"]["value"] == approx(((frame.bee >= 0.3) == (frame.y_true == "bee")).mean())
    assert list(reported["per_class"]["classes"]) == ["not bee", "bee"]


def test_a_rule_holds_with_a_filter_counts_and_a_learned_variant():
    frame = with_sides(3000).round({"p": 2})
    part = frame[frame.age > 40]
    reported = model_dict(frame, where="age > 40", min_recall=0.9, min_precision=0.9, learn="site")
    table = part[["y_true", "p"]].value_counts().reset_index()
    counted = model_dict(table, count="count", min_recall=0.9, min_precision=0.9)
    assert leaves(counted["band"]) == approx(leaves(reported["band"]))
    assert reported["variants"]["learned"] != model_dict(frame, where="age > 40", learn="site")["variants"]["learned"]


def test_a_band_from_targets_reviews_as_little_as_it_can():
    band, positive = model_dict(FRAME, min_recall=0.95, min_precision=0.9)["band"], FRAME.y_true == 1
    assert band["passed"]["rows"] == max(
        (FRAME.p < low).sum() for low in FRAME.p if (FRAME.p[positive] >= low).mean() >= 0.95
    )
    assert band["flagged"]["positives"] == max(
        positive[FRAME.p >= high].sum() for high in FRAME.p if positive[FRAME.p >= high].mean() >= 0.9
    )
    within = (FRAME.p >= band["low"]) & (FRAME.p < band["high"])
    assert band["reviewed"] == {"rows": within.sum(), "positives": positive[within].sum()}


def test_where_a_band_s_ends_cross_one_threshold_serves():
    reported = model_dict(FRAME, min_recall=0.5, min_precision=0.6)
    assert reported["band"]["low"] == reported["band"]["high"] and reported["band"]["reviewed"]["rows"] == 0
    assert reported["positive"]["recall"]["value"] >= 0.5 and reported["positive"]["precision"]["value"] >= 0.6


def test_a_guarantee_is_an_order_statistic_and_a_band_shares_its_risk():
    positives = np.sort(FRAME.p[FRAME.y_true == 1])
    for risk, more in ((0.05, {}), (0.025, {"min_precision": 0.9})):
        reported = model_dict(FRAME, min_recall=0.9, guaranteed=True, **more)
        misses = reported["band"]["passed"]["positives"] if more else reported["positive"]["fn"]
        assert stats.binom.cdf(misses, len(positives), 0.1) <= risk < stats.binom.cdf(misses + 1, len(positives), 0.1)


@pytest.mark.parametrize("target", ["min_recall", "min_precision"])
def test_an_uncertified_target_is_a_result_and_its_advice_can_be_followed(target):
    reported = model_dict(FRAME.head(150), guaranteed=True, **{target: 0.99})
    assert (
        reported["decision"]["threshold"] is None
        and reported["decision"]["certified"] is False
        and reported["actions"] is None
    )
    advised = float(re.search(r"could certify ([\d.]+)%", reported["decision"]["reason"])[1]) / 100
    assert model_dict(FRAME.head(150), guaranteed=True, **{target: advised})["decision"]["certified"]


def test_the_highest_precision_can_be_asked_for():
    frame = pd.DataFrame({"y_true": [1] * 7 + [0] * 20, "p": [0.9] * 18 + [0.1] * 9})
    with pytest.raises(errdash.InputError, match=r"highest is 38\.8%"):
        errdash.evaluate(frame, min_precision=0.5)
    assert model_dict(frame, min_precision=0.388)["positive"]["tp"] == 7


def test_a_tuned_target_is_not_called_a_guarantee():
    tuned, promised = (
        " ".join(errdash.evaluate(FRAME, min_recall=0.9, guaranteed=g).to_text(full=True).split()) for g in (0, 1)
    )
    assert "tuned on these rows" in tuned and "at most 10% of the “1” rows are missed" in promised


def test_logistic_recalibration_undoes_class_weights():
    frame = rare(8000, share=0.05).assign(p=lambda rows: expit(logit(rows.p) + 3))
    result = errdash.evaluate(frame, recalibrate=True)
    reported, rows = result.to_dict()["models"][0]["recalibration"]["positive"], result.recalibrated()
    fit = LogisticRegression(C=np.inf, tol=1e-10).fit(logit(frame[["p"]]), frame.y_true)
    assert (reported["slope"], reported["intercept"]) == approx((fit.coef_[0, 0], fit.intercept_[0]), rel=1e-4)
    assert reported["before"]["ece"]["value"] > 0.1
    for method in ("logistic", "isotonic"):
        again = model_dict(pd.DataFrame({"y_true": frame.y_true, "p": rows[f"prob_1_{method}"]}))
        assert again["calibration"]["ece_positive"]["value"] == approx(reported[method]["ece"]["value"])
        assert reported[method]["ece"]["value"] < 0.02


@pytest.mark.parametrize(
    ("distort", "code", "method"),
    [
        (lambda p: expit(logit(p) + 3), 1, "logistic"),
        (lambda p: expit(logit(p) ** 3 / 30), 1, "isotonic"),
        (lambda p: expit(logit(p) * 3), None, "temperature_scaling"),
        (lambda p: expit(logit(p) ** 3 / 30), None, "isotonic"),
    ],
)
def test_the_page_s_download_opens_on_the_recommended_method(distort, code, method):
    model = view_of(binary(3000).assign(p=lambda rows: distort(rows.p)))
    best = recommend(measure_gains(model, code))
    assert best.method == method
    again = model_dict(export_recalibration(model, code))["calibration"]
    assert again["ece" if code is None else "ece_positive"]["value"] == approx(best.bins.ece, abs=1e-4)


def test_a_score_that_falls_with_the_risk_is_stated_in_its_own_terms():
    frame = FRAME.assign(score=(850 - 500 * FRAME.p).round()).drop(columns="p")
    reported = model_dict(frame, score_label="0", positive="1", threshold=-620)
    assert reported["decision"]["rule"] == "flag when score ≤ 620"
    assert reported["positive"]["tp"] == frame.y_true[frame.score <= 620].sum()


def test_macro_averages_match_scikit_learn_and_their_intervals_cover():
    world = multiclass(200_000)
    truths = sk.precision_recall_fscore_support(world.y_true, world.y_pred, average="macro")[:3]
    metrics = [METRICS[f"macro_{rate}"] for rate in ("precision", "recall", "f1")]
    assert [metric.estimate(view_of(world)).value for metric in metrics] == approx(truths)
    models = [view_of(world[["y_true", "y_pred"]].sample(300, random_state=seed)) for seed in range(150)]
    for metric, truth in zip(metrics, truths, strict=True):
        assert 0.9 <= np.mean([one.low <= truth <= one.high for one in map(metric.estimate, models)]) <= 0.99
