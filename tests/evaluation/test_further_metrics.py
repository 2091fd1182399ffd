"""Predictive values, net benefit, gains and the calibration line, against independent computations."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.optimize import brentq
from scipy.special import expit, logit
from scipy.stats import ks_2samp
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import class_likelihood_ratios, precision_score, roc_curve

from errdash.evaluation import benefit
from errdash.evaluation.metric_table import CALIBRATION_LINE, FURTHER, METRICS
from errdash.metrics.benefit import compute_gains
from errdash.metrics.calibration_line import StatedProbabilities
from errdash.metrics.sweep import Sweep
from tests.support.data import binary, model_dict, multiclass, view_of

THRESHOLD = 0.3


def found(frame, **options):
    model = model_dict(frame, **options)
    return {
        metric.key: (model["positive"] | model["calibration"])[metric.key] for metric in (*FURTHER, *CALIBRATION_LINE)
    }


def values(frame, **options):
    return {key: estimate["value"] for key, estimate in found(frame, **options).items()}


def line(y, x, w):
    fit = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-12).fit(x[:, None], y, sample_weight=w)
    return {"slope": fit.coef_[0, 0], "intercept": brentq(lambda a: w @ (y - expit(a + x)), -50, 50)}


def expected(y, p, w):
    flagged, (false_rate, recall, _) = p >= THRESHOLD, roc_curve(y, p, sample_weight=w)
    ratios = class_likelihood_ratios(y, flagged, sample_weight=w)
    return line(y, logit(p), w) | {
        "npv": precision_score(y, flagged, pos_label=0, sample_weight=w),
        "lr_positive": ratios[0],
        "lr_negative": ratios[1],
        "ks": (recall - false_rate).max(),
        "net_benefit": np.average(flagged * np.where(y, 1, -THRESHOLD / (1 - THRESHOLD)), weights=w),
        "observed_expected": w @ y / (w @ p),
    }


def sampled(how, rows=1500):
    """A table, its options, and each row's weight."""
    frame, generator = binary(rows, 3, sharpness=1.4), np.random.default_rng(1)
    frame["p"] = frame.p.round(2).clip(0.01, 0.99)
    if how == "prevalence":
        share = frame.y_true.mean()
        return frame, {"prevalence": 0.1}, np.where(frame.y_true, 0.1 / share, 0.9 / (1 - share))
    if how == "plain":
        return frame, {}, np.ones(rows)
    w = generator.lognormal(0, 0.7, rows) if how == "weight" else generator.integers(1, 6, rows)
    return frame.assign(w=w), {how: "w"}, w


SAMPLINGS = ["plain", "count", "weight", "prevalence"]


@pytest.mark.parametrize("how", SAMPLINGS)
def test_values_equal_scikit_learn(how):
    frame, options, w = sampled(how)
    wanted = expected(frame.y_true.to_numpy(), frame.p.to_numpy(), w)
    assert values(frame, threshold=THRESHOLD, **options) == approx(wanted, abs=1e-7)


def test_ks_equals_scipy_and_is_one_sided():
    frame = binary(800)
    positives, others = frame.p[frame.y_true == 1], frame.p[frame.y_true == 0]
    assert values(frame)["ks"] == approx(ks_2samp(positives, others).statistic)
    assert values(pd.DataFrame({"y_true": [1, 1, 0, 0], "p": [0.1, 0.2, 0.7, 0.8]}), positive="1", score="p")["ks"] == 0


@pytest.mark.parametrize("how", ["plain", "weight", "group"])
def test_intervals_match_the_bootstrap(how):
    frame, options, w = sampled("weight" if how == "weight" else "plain", 2000)
    copies, generator = 3 if how == "group" else 1, np.random.default_rng(0)
    y, p = frame.y_true.to_numpy(), frame.p.to_numpy()
    draws = pd.DataFrame(expected(y, p, w * generator.exponential(size=len(y))) for _ in range(120))
    if how == "group":
        frame, options = pd.concat([frame.assign(case=frame.index)] * copies), {"group": "case"}
    for key, estimate in found(frame, threshold=THRESHOLD, **options).items():
        if key != "ks":
            assert (estimate["high"] - estimate["low"]) / 3.92 == approx(draws[key].std(), rel=0.2), key


def test_the_sandwich_is_the_same_from_sums_and_from_rows():
    frame = binary(500, sharpness=1.5)
    from_rows = found(frame.assign(w=2.5), weight="w")
    for metric in CALIBRATION_LINE:
        assert found(frame)[metric.key] == approx(from_rows[metric.key], abs=1e-5)


@pytest.mark.parametrize(
    ("slope", "spread", "shift"), [(0.7, 2, 0), (-1, 2, 0), (300, 1, 0), (0.05, 60, 0), (1, 1, -12)]
)
def test_the_line_is_exact_however_steep_or_saturated(slope, spread, shift):
    generator = np.random.default_rng(0)
    x = generator.normal(0, spread, 60_000)
    y = (generator.random(len(x)) < expit(slope * x)).astype(int)
    frames = [pd.DataFrame({"y_true": y, "logit": x + shift})]
    frames += [pd.DataFrame({"y_true": y, "p": expit(x + shift)})] * (spread < 10)
    for frame in frames:
        view = view_of(frame, {"score": frame.columns[1]}, positive="1")
        for key, value in line(y, x + shift, np.ones(len(x))).items():
            assert METRICS[key].estimate(view).value == approx(value, rel=1e-6, abs=1e-6)


def test_certain_rows_are_left_out_of_the_line_only():
    frame = binary(400)
    more = pd.concat([frame, pd.DataFrame({"y_true": [1, 0, 1], "p": [0.0, 0, 1]})])
    assert values(more)["slope"] == approx(values(frame)["slope"])
    assert values(more)["observed_expected"] == approx(more.y_true.sum() / more.p.sum())


@pytest.mark.parametrize(
    ("truth", "p", "key", "reason"),
    [
        ([0, 0, 1, 1], [0.1, 0.2, 0.7, 0.8], "slope", "completely"),
        ([0, 0, 1, 1], [0.1, 0.4, 0.4, 0.8], "slope", "completely"),
        ([1, 1, 0, 0], [0.1, 0.2, 0.7, 0.8], "slope", "completely"),
        ([0, 1, 0, 1], [0.3] * 4, "slope", "same probability"),
        ([0, 0, 1, 1], [0.1, 0.2, 0.7, 0.8], "lr_positive", "divides by zero"),
        ([0, 1, 0, 1], [0.6, 0.7, 0.8, 0.9], "npv", "Every row"),
        *[
            ([0, 1, 0, 1], [310, 420, 550, 700], key, "raw score")
            for key in ("intercept", "observed_expected", "net_benefit")
        ],
    ],
)
def test_what_is_undefined_says_why(truth, p, key, reason):
    assert reason in found(pd.DataFrame({"y_true": truth, "s": p}), score="s", positive="1")[key]["reason"]


def test_net_benefit_needs_the_threshold_behind_the_labels():
    frame = binary()
    at_half = values(frame, threshold=0.5)["net_benefit"]
    assert values(frame)["net_benefit"] == at_half
    as_logit = frame.assign(logit=logit(frame.p)).drop(columns="p")
    assert values(as_logit, threshold=-1)["net_benefit"] == approx(values(frame, threshold=expit(-1))["net_benefit"])
    assert "threshold" in found(multiclass())["net_benefit"]["reason"]


def question_of(how):
    frame, options, w = sampled(how)
    view = view_of(frame, options, positive="1") if how == "count" else view_of(frame, positive="1", **options)
    return view.class_question, frame, w


@pytest.mark.parametrize("how", SAMPLINGS)
def test_the_decision_curve_is_net_benefit_at_each_threshold(how):
    question, frame, w = question_of(how)
    curve = benefit.decision_curve(question)
    for t, estimate, lead in zip(curve.thresholds, curve.benefits, curve.leads, strict=True):
        worth = np.where(frame.y_true, 1, -t / (1 - t))
        assert estimate.value == approx(np.average(worth * (frame.p >= t), weights=w))
        assert lead.value == approx(estimate.value - max(np.average(worth, weights=w), 0))
    alone = found(frame, threshold=THRESHOLD, **sampled(how)[1])["net_benefit"]
    assert curve.benefits[list(curve.thresholds).index(THRESHOLD)].to_dict() == approx(alone)


@pytest.mark.parametrize("how", SAMPLINGS)
def test_deciles_share_ties_evenly(how):
    question, frame, w = question_of(how)
    ties = pd.DataFrame({"rows": w, "events": w * frame.y_true}).groupby(-frame.p).sum().cumsum()
    tenths = np.arange(11) / 10
    wanted = np.interp(tenths * w.sum(), np.r_[0, ties.rows], np.r_[0, ties.events]) / ties.events.iloc[-1]
    assert compute_gains(question.sweep().segments, tenths) == approx(wanted)
    lifts = benefit.deciles(question).lifts
    assert [lift.value for lift in lifts] == approx(10 * np.diff(wanted))
    assert all(lift.low <= lift.value <= lift.high for lift in lifts)


def test_a_score_without_information_has_no_lift_and_no_lead():
    question = view_of(binary().assign(p=0.3), {"score": "p"}, positive="1").class_question
    assert [lift.value for lift in benefit.deciles(question).lifts] == approx([1] * 10)
    assert benefit.decision_curve(question).clear_lead() is None


def test_few_odd_rows_get_the_line_that_zeroes_the_gradient():
    generator = np.random.default_rng(0)
    for _ in range(60):
        x = generator.normal(generator.normal(0, 3), 10 ** generator.uniform(-2, 1.3), generator.integers(4, 200))
        y = generator.random(len(x)) < expit((x - x.mean()) / x.std() * generator.normal(0, 8))
        stated = StatedProbabilities(Sweep.of(x, y), is_log_odds=True)
        for free_slope in (False, True)[: stated.has_both and 1 + stated.overlaps]:
            fit = stated.fit(free_slope)
            residuals = y - expit(fit.intercept + fit.slope * x)
            assert [residuals.mean(), free_slope * (residuals * x).mean()] == approx([0, 0], abs=1e-6)
