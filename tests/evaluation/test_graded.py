"""Files that say only whether each row is right."""

import re

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import errdash
from tests.support.kinds import GRADED, graded
from tests.support.pages import plain

FRAME = graded()
OF_CLASSES = re.compile(r"positive label|Classification|Confusion|Each class|commonest|“right”|not defined|own labels")


def test_results_agree_with_scikit_learn():
    found = errdash.evaluate(FRAME, **GRADED, max_error=0.2, recalibrate=True).to_dict()["models"][0]
    assert found["accuracy"]["value"] == pytest.approx(FRAME.correct.mean())
    doubts = {"confidence": -FRAME.confidence, "entropy": FRAME.entropy, "logprob": -FRAME.logprob}
    assert {key: one["roc_auc_wrong"]["value"] for key, one in found["variants"].items()} == pytest.approx(
        {key: metrics.roc_auc_score(1 - FRAME.correct, doubt) for key, doubt in doubts.items()}
    )
    for key, loss in (("brier", metrics.brier_score_loss), ("log_loss", metrics.log_loss)):
        assert found["calibration"][key]["value"] == pytest.approx(loss(FRAME.correct, FRAME.confidence))
    absent = [found[key] for key in ("classes", "positive", "per_class", "mcc", "balanced_accuracy", "labels")]
    absent += [found["calibration"]["ece_positive"], found["rejection"]["classes"], found["recalibration"]["positive"]]
    assert absent == [None] * 9


@pytest.mark.parametrize("roles", [GRADED, {"correct": "correct", "exact_roles": True}])
def test_text_and_report_say_nothing_of_classes(roles):
    result = errdash.evaluate([FRAME, graded(skill=2)], **roles)
    assert result.to_dict()["ranking"]["best"] == "model 2"
    for text in (" ".join(result.to_text(full=True).split()), plain(result.to_html())):
        assert not OF_CLASSES.findall(text)
        assert ("How well each signal" in text) == (roles is GRADED)


def test_learning_starts_from_the_signals():
    result = errdash.evaluate(FRAME, correct="correct", wrongness=["entropy"], exact_roles=True, learn=["subject"])
    assert result.to_dict()["models"][0]["variants"]["learned"]["roc_auc_wrong"]["value"] > 0.65


@pytest.mark.parametrize("asked", [{"threshold": 0.5}, {"best_f1": True}, {"positive": "right"}])
def test_asking_about_classes_is_an_error(asked):
    with pytest.raises(errdash.InputError, match="no classes"):
        errdash.evaluate(FRAME, **GRADED, **asked)


def test_roles_are_found_unaided():
    assert (
        errdash.evaluate(FRAME).to_dict()["models"][0]["variants"]
        == (errdash.evaluate(FRAME, **GRADED).to_dict()["models"][0]["variants"])
    )


OTHER = FRAME.assign(correct=FRAME.correct.where(FRAME.index % 5 > 0, 1 - FRAME.correct))
SHUFFLED = OTHER.sample(frac=1, random_state=0)


@pytest.mark.parametrize(
    ("source", "how"),
    [
        ([FRAME, OTHER], "by id"),
        ([FRAME, SHUFFLED.reset_index(drop=True)], "by id"),
        ([one.rename(columns={"id": "question"}).reset_index(drop=True) for one in (FRAME, SHUFFLED)], "by id"),
        (pd.concat([FRAME.assign(model="a"), SHUFFLED.assign(model="b")], ignore_index=True), "by id"),
        (pd.DataFrame({"a_correct": FRAME.correct, "b_correct": OTHER.correct}), "one table"),
        ([one.drop(columns="id") for one in (FRAME, OTHER)], "Nothing confirms"),
        ([FRAME[["id"]].assign(y_true=1 - FRAME.correct, y_pred=0), OTHER], "by id"),
    ],
)
def test_models_with_different_grades_are_paired(source, how):
    (found,) = errdash.evaluate(source).to_dict()["pairings"]
    assert found["paired"] and how in found["how"]
    assert (found["fixed"], found["broken"]) == (
        (OTHER.correct > FRAME.correct).sum(),
        (OTHER.correct < FRAME.correct).sum(),
    )


@pytest.mark.parametrize(
    "source", [[FRAME, FRAME.assign(id="other " + FRAME.id)], [FRAME[["correct"]], OTHER[["correct"]][:300]]]
)
def test_other_rows_stay_unpaired(source):
    assert not errdash.evaluate(source).to_dict()["pairings"][0]["paired"]


def test_another_models_grade_is_no_leak():
    result = errdash.evaluate(pd.DataFrame({"a_correct": FRAME.correct, "b_correct": OTHER.correct}))
    assert not [note for note in result.notes() if "kept out" in note]


def test_a_rule_on_percentages_says_that_they_are_divided():
    stated = np.arange(40, 100)
    frame = pd.DataFrame({"correct": (stated % 7 > 0).astype(int), "confidence": stated})
    (model,) = errdash.evaluate(frame, reject_threshold=0.8).to_dict()["models"]
    assert model["rejection"]["rule"] == "accept when confidence / 100 ≥ 0.8"
    assert model["rejection"]["accepted"] == (stated >= 80).sum()
