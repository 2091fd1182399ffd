"""Whole evaluations, against scikit-learn and the variants' definitions."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import special, stats
from sklearn import metrics as sk
from sklearn.isotonic import IsotonicRegression

from errdash.data import variants
from errdash.data.questions import ErrorQuestion
from errdash.evaluation import calibration
from tests.support.data import binary, leaves, logits, model_dict, multiclass, view_of

NAMES = ["ant", "bee", "cat", "dog"]


def values(section):
    return {key: entry["value"] for key, entry in section.items() if isinstance(entry, dict) and "value" in entry}


def test_worked_example_with_labels_only():
    frame = pd.DataFrame({"y_true": [1] * 10 + [2] * 10, "y_pred": list(map(int, "11222111212222221212"))})
    found = model_dict(frame, positive=1)
    assert [found["positive"][cell] for cell in ("tp", "fp", "fn", "tn")] == [6, 2, 4, 8]
    expected = {"precision": 0.75, "recall": 0.6, "f1": 2 / 3, "specificity": 0.8, "roc_auc": 0.7}
    expected |= {"average_precision": 0.65, "npv": 2 / 3, "lr_positive": 3}
    assert {key: found["positive"][key]["value"] for key in expected} == approx(expected)
    assert found["variants"] == {} and "only labels" in found["calibration"]["ece"]["reason"]


@pytest.mark.parametrize("positive", NAMES)
def test_multiclass_matches_scikit_learn(positive):
    frame = multiclass()
    found, truth, predicted = model_dict(frame, positive=positive), frame.y_true, frame.y_pred
    assert values(found) == approx(
        {
            "accuracy": sk.accuracy_score(truth, predicted),
            "balanced_accuracy": sk.balanced_accuracy_score(truth, predicted),
            "mcc": sk.matthews_corrcoef(truth, predicted),
        }
    )
    assert found["positive"]["roc_auc"]["value"] == approx(sk.roc_auc_score(truth == positive, frame[positive]))
    average_precision = sk.average_precision_score(truth == positive, frame[positive])
    assert found["positive"]["average_precision"]["value"] == approx(average_precision)
    assert found["calibration"]["log_loss"]["value"] == approx(sk.log_loss(truth, frame[NAMES]))
    brier = sum(sk.brier_score_loss(truth == name, frame[name]) for name in NAMES)
    assert found["calibration"]["brier"]["value"] == approx(brier)
    table, per_class = sk.classification_report(truth, predicted, output_dict=True), found["per_class"]
    for ours, name in [
        (per_class["classes"][positive], positive),
        *((per_class[k], f"{k} avg") for k in ("macro", "weighted")),
    ]:
        rates = [ours[key]["value"] for key in ("precision", "recall", "f1")]
        assert rates == approx([table[name][key] for key in ("precision", "recall", "f1-score")])
    assert per_class["classes"][positive]["average_precision"]["value"] == approx(average_precision)


@pytest.mark.parametrize("size", [4, 40])
def test_the_matrix_matches_scikit_learn(size):
    frame = multiclass(300, [f"c{code:02}" for code in range(size)])
    assert (view_of(frame).decisions.matrix.dense() == sk.confusion_matrix(frame.y_true, frame.y_pred)).all()


@pytest.mark.parametrize("positive", [0, 1])
def test_the_score_and_threshold_follow_the_positive_label(positive):
    frame = binary(decimals=2)
    event, score = frame.y_true == positive, frame.p if positive else (1 - frame.p).round(2)
    found = model_dict(frame, positive=positive, threshold=0.3)
    cells = [found["positive"][cell] for cell in ("tn", "fp", "fn", "tp")]
    assert cells == sk.confusion_matrix(event, score >= 0.3).ravel().tolist()
    assert found["positive"]["average_precision"]["value"] == approx(sk.average_precision_score(event, score))
    assert found["calibration"]["brier"]["value"] == approx(sk.brier_score_loss(event, score))
    assert found["calibration"]["log_loss"]["value"] == approx(sk.log_loss(event, score))


def test_two_classes_read_alike_in_every_form():
    frame = binary(decimals=2)
    predicted = (frame.p >= 0.5).astype(int)
    top = frame.assign(y_pred=predicted, confidence=frame.p.where(predicted == 1, 1 - frame.p).round(2)).drop(
        columns="p"
    )
    both = frame.assign(y_pred=predicted, p_1=frame.p, p_0=(1 - frame.p).round(2)).drop(columns="p")
    expected, *others = (leaves({**model_dict(form), "notes": [], "roles": {}}) for form in (frame, top, both))
    assert all(other == approx(expected) for other in others)
    assert list(model_dict(both)["variants"]) == ["confidence"]


def test_row_order_and_class_names_do_not_matter():
    frame, renamed = multiclass(), dict(zip(NAMES, "zyxw", strict=True))
    other = frame.sample(frac=1, random_state=0).rename(columns=renamed).replace(renamed)
    first, second = model_dict(frame, positive="bee", max_error=0.2), model_dict(other, positive="y", max_error=0.2)
    for key in ("accuracy", "calibration", "variants", "variant_comparisons", "guarantee"):
        assert leaves(second[key]) == approx(leaves(first[key]))


def test_variants_follow_their_definitions(tmp_path):
    z, truth = logits()
    np.savez(tmp_path / "m.npz", logits=z, labels=truth)
    model, p = view_of(tmp_path / "m.npz").decisions.decided_rows, special.softmax(z, axis=1)
    centred = z - z.mean(axis=1, keepdims=True)
    expected = {
        "confidence": 1 - p.max(axis=1),
        "margin": 1 - np.diff(np.sort(p))[:, -1],
        "entropy": stats.entropy(p, axis=1),
        "gini": 1 - (p**2).sum(axis=1),
        "max_logit": -z.max(axis=1),
        "energy": -special.logsumexp(z, axis=1),
        "logit_margin": -np.diff(np.sort(z))[:, -1],
        "pnorm": -centred.max(axis=1) / (np.abs(centred) ** 5).sum(axis=1) ** 0.2,
    }
    assert [variant.key for variant in variants.list_variants(model)] == list(expected)
    plain = view_of(multiclass()).decisions.decided_rows  # the same numbers as probabilities
    for one in (model, plain):
        for variant in variants.list_variants(one):
            assert ErrorQuestion(one, variant).ranked() == approx(expected[variant.key])


def test_ensemble_variants(tmp_path):
    z, truth = logits(200, 3)
    members = special.softmax(z[:, None] + np.random.default_rng(0).normal(size=(200, 5, 3)), axis=2)
    np.savez(tmp_path / "m.npz", probabilities=members, labels=truth)
    model = view_of(tmp_path / "m.npz").decisions.decided_rows
    found = {variant.key: ErrorQuestion(model, variant).ranked() for variant in variants.list_variants(model)}
    information = stats.entropy(members.mean(axis=1), axis=1) - stats.entropy(members, axis=2).mean(axis=1)
    assert found["mutual_information"] == approx(information)
    assert found["variation_ratio"] == approx(1 - stats.mode(members.argmax(axis=2), axis=1).count / 5)


def test_saturated_logits_make_no_ties(tmp_path):
    gaps = np.array([41.0, 43, 100, 800, 900, 5000])
    np.savez(tmp_path / "m.npz", logits=np.c_[gaps, 0 * gaps, -gaps], labels=[1, 2, 0, 0, 0, 0])
    found = model_dict(tmp_path / "m.npz", positive=0)
    assert found["positive"]["roc_auc"]["value"] == 1
    assert all(
        found["variants"][key]["roc_auc_wrong"]["value"] == 1 for key in ("confidence", "margin", "entropy", "gini")
    )
    assert found["calibration"]["log_loss"]["value"] == approx((41 + 86) / 6)


def test_equal_decimals_tie_despite_float_noise():
    frame = pd.DataFrame({"y_true": [1, 1], "p": [0.07, 0.93]})  # in floats, 1 - 0.07 < 0.93
    assert model_dict(frame)["variants"]["confidence"]["roc_auc_wrong"]["value"] == 0.5


def test_a_backward_score_is_reported_and_not_flipped():
    frame = binary().assign(p=lambda rows: 1 - rows.p)
    found = model_dict(frame)
    assert found["positive"]["roc_auc"]["value"] == approx(sk.roc_auc_score(frame.y_true, frame.p))
    assert any("never flipped" in note for note in found["notes"])


def test_own_columns_become_variants():
    frame = binary().assign(doubt=np.random.default_rng(0).random(600))
    wrong = (frame.p >= 0.5) != frame.y_true
    for role, sign in (("wrongness", 1), ("sureness", -1)):
        found = model_dict(frame, **{role: "doubt"})["variants"]["doubt"]
        assert found["roc_auc_wrong"]["value"] == approx(sk.roc_auc_score(wrong, sign * frame.doubt))


@pytest.mark.parametrize("code", [None, 1])
def test_brier_split_matches_isotonic_regression(code):
    frame = binary(decimals=2, sharpness=2)
    stated, event = frame.p, frame.y_true
    if code is None:
        stated, event = np.maximum(frame.p, (1 - frame.p).round(2)), (frame.p >= 0.5) == frame.y_true
    best = sk.brier_score_loss(event, IsotonicRegression().fit_transform(stated, event))
    brier, uncertainty = sk.brier_score_loss(event, stated), np.var(event)
    split = calibration.brier_split(view_of(frame).decisions.decided_rows, code)
    assert list(vars(split).values()) == approx([brier, brier - best, uncertainty - best, uncertainty])


def test_equal_count_bins():
    assert (
        calibration.compute_bins(view_of(binary()).decisions.decided_rows, 1, "equal count", 10).rows.tolist()
        == [60] * 10
    )


@pytest.mark.parametrize(("sharpness", "verdict"), [(1, "calibrated"), (2, "too high"), (0.5, "too low")])
def test_calibration_verdict(sharpness, verdict):
    assert calibration.diagnose(view_of(binary(3000, sharpness=sharpness)).decisions.decided_rows, None, 15) == verdict


def test_the_ece_of_a_calibrated_model_is_predicted():
    found = [model_dict(binary(500, seed))["calibration"] for seed in range(40)]
    observed, predicted = (np.mean([one[key]["value"] for one in found]) for key in ("ece", "ece_if_calibrated"))
    assert predicted == approx(observed, rel=0.15)


def test_gaps_are_undefined_with_a_reason():
    one_class = model_dict(pd.DataFrame({"y_true": [1, 1, 1], "p": [0.9, 0.8, 0.7]}))
    assert "Every row is truly" in one_class["positive"]["roc_auc"]["reason"]
    assert "Every prediction is right" in one_class["variants"]["confidence"]["roc_auc_wrong"]["reason"]
    raw = model_dict(binary().assign(p=lambda rows: rows.p * 400 + 3), score="p")
    assert "no predicted label" in raw["accuracy"]["reason"] and raw["positive"]["tp"] is None
    assert "raw score" in raw["calibration"]["brier"]["reason"]
