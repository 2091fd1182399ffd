"""Unanswered rows, copies under one id, and a truth of -1."""

import json

import numpy as np
import pandas as pd
import pytest

import errdash
from tests.support.data import model_dict
from tests.support.reading import model, models, says


def with_unscored(rows=400):
    random = np.random.default_rng(0)
    truth = random.integers(0, 2, rows)
    scores = (0.3 * truth + 0.7 * random.random(rows)).round(4)
    return pd.DataFrame({"y_true": truth, "y_prob": np.where(np.arange(rows) % 5 == 0, np.nan, scores)})


def test_an_unanswered_row_is_an_error_and_a_miss_or_a_false_alarm():
    frame = pd.DataFrame({"y_true": list("aabbbc"), "y_pred": ["a", None, "b", None, "a", None]})
    result = errdash.evaluate(frame, positive="b")
    found = result.to_dict()["models"][0]
    assert (found["rows"], found["unanswered"], found["classes"]) == (6, 3, ["a", "b", "c"])
    assert found["accuracy"]["value"] == pytest.approx(2 / 6)
    assert [found["positive"][cell] for cell in ("tp", "fp", "fn")] == [1, 2, 2]
    assert {"truth": "c", "pred": None, "rows": 1} in found["per_class"]["confusion"]
    assert "3 of the 6 rows unanswered" in " ".join(result.to_text(full=True).split())
    skipped = model_dict(frame, unanswered="skip")
    assert (skipped["rows"], skipped["unanswered"]) == (3, 0)


def test_a_label_without_a_confidence_keeps_its_verdict_and_is_reviewed():
    frame = pd.DataFrame({"y_true": list("abca"), "y_pred": list("abcb"), "confidence": [0.9, None, 0.8, 0.6]})
    found = model_dict(frame, reject_threshold=0)
    assert (found["accuracy"]["value"], found["unanswered"]) == (0.75, 0)
    assert (found["rejection"]["reviewed"], found["rejection"]["errors_caught"]) == (1, 0)


@pytest.mark.parametrize("role", ["score", "logits"])
def test_no_threshold_flags_a_row_without_a_score(role):
    frame = with_unscored()
    found = model_dict(frame, threshold=0, **{role: "y_prob"})
    assert found["actions"]["flag"] == 320 and found["positive"]["tn"] == 0
    assert found["actions"]["review"] == found["unanswered"] == 80
    with pytest.raises(errdash.InputError, match="have no score"):
        model_dict(frame, min_recall=0.95, **{role: "y_prob"})


def test_rows_without_a_score_improve_neither_calibration_nor_a_loss():
    kept, skipped = (model_dict(with_unscored(), unanswered=way)["calibration"] for way in ("wrong", "skip"))
    assert [kept[key] for key in ("ece", "slope")] == [skipped[key] for key in ("ece", "slope")]
    assert kept["brier"]["value"] == pytest.approx(0.8 * skipped["brier"]["value"] + 0.2 * 0.25)
    assert kept["log_loss"]["value"] > skipped["log_loss"]["value"]


def test_a_band_decides_no_row_without_a_score():
    frame = with_unscored()
    passed, flagged = frame[frame.y_prob < 0.4], frame[frame.y_prob >= 0.6]
    wrong = (passed.y_true == 1).sum() + (flagged.y_true == 0).sum()
    text = " ".join(errdash.evaluate(frame, band=(0.4, 0.6)).to_text(full=True).split())
    assert f"gets {wrong} of those {len(passed) + len(flagged)} wrong" in text


def test_the_saved_rule_does_what_the_evaluation_says():
    frame = with_unscored()
    result = errdash.evaluate(frame, best_f1=True, review_budget=0.1, recalibrate=True)
    actions = result.to_dict()["models"][0]["actions"]
    assert actions["review"] == 80
    assert result.rule().apply(frame).rows().decision.value_counts().to_dict() == actions
    json.dumps(result.to_dict(), allow_nan=False)
    sections = ["classification", "errors", "rejection", "calibration", "decision-curve", "gains", "rows"]
    assert "no answer" in result.to_html(sections=sections)


def test_a_gap_in_one_model_leaves_the_row_to_the_others():
    rows = "y,pred_a,pred_b / x,x,x / z,,z / z,z,x"
    assert [read.output.predicted.tolist() for read in models(rows)] == [[0, -1, 1], [0, 1, 0]]
    assert [len(read) for read in models(rows, unanswered="skip")] == [2, 2]


def test_an_ungraded_row_is_wrong_only_where_the_answer_is_empty():
    frame = pd.DataFrame({"response": ["yes it is", None, "maybe so", "never"], "correct": [1, None, None, 0]})
    found = model_dict(frame)
    assert (found["rows"], found["unanswered"], found["accuracy"]["value"]) == (3, 1, pytest.approx(1 / 3))


@pytest.mark.parametrize(
    ("rows", "kept"),
    [
        ("id,y,p / a,0,0.1 / b,1,0.8 / c,1,0.6 / a,0,0.1", 3),
        ("id,y,p / a,0,0.1 / b,1,0.8 / b,1,0.6 / a,0,0.1", 4),  # an id whose rows differ is a group
        ("id,y,pred / a,0,0 / b,1,1 / b,1,1 / a,0,0", 4),  # labels alone are often alike
        ("y,p / 0,0.1 / 1,0.8 / 1,0.6 / 0,0.1", 4),
    ],
)
def test_identical_rows_under_one_id_count_once(rows, kept):
    read = model(rows, id="id" if rows.startswith("id") else None)
    assert len(read) == kept
    assert says(read, "as an earlier one") == (kept == 3)


@pytest.mark.parametrize(
    ("rows", "classes"),
    [
        ("y,pred / 0,0 / 1,1 / -1,0", ("0", "1")),
        ("y_true,y_prob / 0,0.2 / 1,0.9 / -1,0.4", ("0", "1")),
        ("y,pred / cat,cat / dog,dog / -100,dog", ("cat", "dog")),
        ("y,pred / 0,0 / 1,1 / -1,-1", ("-1", "0", "1")),
        ("y,p / -1,0.2 / 1,0.9", ("-1", "1")),
        ("y,pred / -1,1 / 1,1", ("-1", "1")),
        ("y,pred / -2,0 / -1,0 / 0,0 / 1,1", ("-2", "-1", "0", "1")),
    ],
)
def test_minus_one_is_a_class_only_where_the_model_could_mean_it(rows, classes):
    assert model(rows).classes == classes
