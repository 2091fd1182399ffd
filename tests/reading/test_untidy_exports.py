"""Exports in which the first plausible reading is not the right one."""

import numpy as np
import pandas as pd
import pytest

from errdash.building.interpretation import interpret
from errdash.schema.assignment import Roles
from errdash.tables.load import load_text

ROWS = 300


def read(**columns):
    return interpret(load_text(pd.DataFrame(columns).to_csv(index=False)), Roles())


def accuracy(model):
    return np.mean(model.truth == model.output.predicted)


def choices(classes):
    rng = np.random.default_rng(0)
    truth = rng.integers(classes, size=ROWS)
    said = np.where(rng.random(ROWS) < 0.6, truth, rng.integers(classes, size=ROWS))
    return truth, said, (0.5 + 0.2 * (truth == said) + 0.3 * rng.random(ROWS)).round(3)


def scored(seed):
    rng = np.random.default_rng(seed)
    score = rng.random(ROWS).round(3)
    return (rng.random(ROWS) < score).astype(int), (score >= 0.5).astype(int), score


def test_labels_with_a_prediction_and_a_score_each_are_one_truth():
    columns = {
        f"{label}_{part}": values
        for seed, label in enumerate(("rain", "wind", "fog_p1"))
        for part, values in zip(("true", "pred", "proba"), scored(seed), strict=True)
    }
    cells = np.array(["TN", "FP", "FN", "TP"])[2 * columns["rain_true"] + columns["rain_pred"]]
    (model,) = read(**columns, rain_outcome=cells).models
    labels = model.labels
    assert labels.names == ("rain", "wind", "fog_p1")
    assert model.column_roles["rain_outcome"] == model.column_roles["wind_pred"] == "prediction"
    assert labels.truth[:, 1].tolist() == columns["wind_true"].tolist()


def test_of_two_codings_the_truth_is_the_one_that_is_predicted():
    truth, said, score = scored(0)
    reading = read(label=np.array(["rust-", "rust+"])[truth], label_number=truth, prediction=said, probability=score)
    assert reading.roles.truth == "label_number"
    assert accuracy(reading.models[0]) == np.mean(truth == said)


def test_the_grade_holds_where_answers_are_in_other_terms():
    truth, said, sure = choices(4)
    letters = np.array(list("ABCD"))[said]
    (model,) = read(correct_answer=truth, prediction=letters, confidence=sure, is_correct=truth == said).models
    assert accuracy(model) == np.mean(truth == said)
    assert model.output.confidence == pytest.approx(sure)


def test_unanswered_questions_that_are_graded_wrong_count():
    truth, said, sure = choices(4)
    letters, answered = np.array(list("ABCD")), np.arange(ROWS) % 5 > 0
    right = answered & (truth == said)
    (model,) = read(
        gold=letters[truth],
        prediction=np.where(answered, letters[said], ""),
        confidence=np.where(answered, sure, np.nan),
        is_correct=right,
    ).models
    assert (len(model), accuracy(model)) == (ROWS, right.mean())
    assert not model.output.user_variants["confidence"].higher_is_wrong


@pytest.mark.parametrize(("unlabelled", "is_doubted"), [(5, False), (60, True)])
def test_many_rows_left_out_are_a_doubt(unlabelled, is_doubted):
    truth, said, _ = choices(4)
    reading = read(truth=np.where(np.arange(ROWS) < unlabelled, np.nan, truth), prediction=said)
    assert any(check.level == "doubt" for check in reading.models[0].checks) == is_doubted


def test_the_last_word_gives_a_signal_its_direction():
    truth, said, sure = choices(4)
    (model,) = read(correct=truth == said, entropy_confidence=sure * 200, confidence_entropy=3 - sure).models
    directions = {name: variant.higher_is_wrong for name, variant in model.output.user_variants.items()}
    assert directions == {"entropy_confidence": False, "confidence_entropy": True}


def test_words_under_a_scores_name_can_be_the_truth_and_a_constant_cannot():
    truth, said, _ = choices(3)
    levels = np.array(["slight", "fair", "firm"])
    reading = read(certainty=levels[truth], score=truth, part="final", llama_8b=levels[said])
    assert (reading.roles.truth, reading.roles.pred) == ("certainty", "llama_8b")
