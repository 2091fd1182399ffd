"""Words against numbers, like sheets, nameless grades and models, and files that come with a competition."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from errdash.building.interpretation import interpret
from errdash.schema.assignment import RoleError, Roles
from errdash.study.solutions import join_truth_files
from errdash.study.study import Source
from errdash.tables.load import load_frame, load_text

N = 200
RANDOM = np.random.default_rng(0)
FLAG, KIND = RANDOM.integers(0, 2, N), RANDOM.integers(0, 3, N)
ANIMALS = np.array(["dog", "emu", "cat"])
IDS = np.array([f"r{row}" for row in range(N)])


def predict(truth, noise=0.25):
    return np.where(RANDOM.random(N) < noise, RANDOM.permutation(truth), truth)


FLAGS, KINDS = [predict(FLAG) for _ in range(3)], [predict(KIND) for _ in range(3)]


def upload(name="model", **columns):
    return load_frame(pd.DataFrame(columns), name)


def sheets(**tables):
    return load_text(json.dumps({name: pd.DataFrame(columns).to_dict("records") for name, columns in tables.items()}))


def accuracies(models):
    return {model.name: np.mean(model.output.predicted == model.truth) for model in models}


def read(file, roles=None):
    """The resolved roles must give the same models again."""
    reading = interpret(file, roles or Roles())
    assert accuracies(interpret(file, replace(reading.roles, exact=True)).models) == accuracies(reading.models)
    return accuracies(reading.models)


def ask(file):
    with pytest.raises(RoleError) as caught:
        interpret(file)
    return caught.value


@pytest.mark.parametrize(
    "words", [("normal", "attack"), ("Ham", "Spam"), ("not_fraud", "fraud"), ("nontoxic", "toxic")]
)
def test_a_word_for_finding_nothing_is_the_zero(words):
    expected, names = {"model": np.mean(FLAGS[0] == FLAG)}, np.array(words)
    assert read(upload(label=FLAG, prediction=names[FLAGS[0]])) == expected
    assert read(upload(label=names[FLAG], prediction=FLAGS[0])) == expected


@pytest.mark.parametrize("words", [("dog", "cat"), ("malignant", "benign"), ("normal", "healthy")])
@pytest.mark.parametrize("truth_has_words", [False, True])
def test_words_that_settle_nothing_or_run_backwards_are_asked_about(words, truth_has_words):
    names, right = np.array(words), np.mean(FLAGS[0] == FLAG)
    truth, pred = (names[FLAG], FLAGS[0]) if truth_has_words else (FLAG, names[FLAGS[0]])
    file = upload(label=truth, prediction=pred)
    question = ask(file)
    assert question.option == "classes"
    outcomes = {answer.roles.classes: read(file, answer.roles)["model"] for answer in question.candidates}
    assert outcomes == pytest.approx({words: right, words[::-1]: 1 - right})


@pytest.mark.parametrize("start", [0, 1])
def test_many_numbered_classes_are_offered_in_sorted_and_in_fitting_order(start):
    file = upload(label=KIND + start, prediction=ANIMALS[KINDS[0]])
    in_order, fitting = ask(file).candidates
    assert (in_order.roles.classes, fitting.roles.classes) == (("cat", "dog", "emu"), tuple(ANIMALS))
    assert read(file, fitting.roles) == {"model": np.mean(KINDS[0] == KIND)}


def test_free_text_is_refused_by_the_names_of_its_columns():
    message = ask(
        upload(answer=[f"It comes to {n} yards" for n in range(N)], output=[f"I think it is {n}" for n in IDS])
    )
    assert "“answer” and “output” never match" in message.message
    assert "yards" not in message.message


def test_tables_of_the_same_rows_are_models():
    expected = {"a": np.mean(KINDS[0] == KIND), "b": np.mean(KINDS[1] == KIND)}
    file = sheets(a={"y": KIND, "pred": KINDS[0]}, b={"y": KIND, "pred": KINDS[1]})
    assert read(file) == expected
    assert list(read(file, Roles(sheet="b")).values()) == [expected["b"]]
    backwards = {"id": IDS[::-1], "y": KIND[::-1], "pred": KINDS[1][::-1]}
    assert read(sheets(a={"id": IDS, "y": KIND, "pred": KINDS[0]}, b=backwards)) == expected
    graded = sheets(a={"question": IDS, "correct": KINDS[0] == KIND}, b={"question": IDS, "correct": KINDS[1] == KIND})
    assert read(graded) == expected


def test_an_answer_holds_for_all_like_tables():
    file = sheets(a={"y": KIND, "pred": ANIMALS[KINDS[0]]}, b={"y": KIND, "pred": ANIMALS[KINDS[1]]})
    answer = ask(file).candidates[-1].roles
    assert read(file, answer) == {"a": np.mean(KINDS[0] == KIND), "b": np.mean(KINDS[1] == KIND)}


@pytest.mark.parametrize(
    "tables",
    [
        {"train": {"y": KIND, "pred": KINDS[0]}, "test": {"y": KIND, "pred": KINDS[1]}},
        {"fold1": {"y": KIND, "pred": KINDS[0]}, "fold2": {"y": KIND, "pred": KINDS[1]}},
        {"a": {"y": KIND, "pred": KINDS[0]}, "b": {"y": KINDS[2], "pred": KINDS[1]}},
        {"a": {"y": np.sort(KIND), "pred": KINDS[0]}, "b": {"y": np.sort(KIND), "pred": KINDS[1]}},
        {"law": {"id": range(N), "correct": FLAGS[0]}, "art": {"id": range(N), "correct": FLAGS[1]}},
    ],
)
def test_tables_of_other_rows_are_not_models(tables):
    assert len(read(sheets(**tables))) == 1


def test_without_a_header_the_agreement_of_two_columns_is_the_grade():
    choices = [f"['one {row}', 'two {row}']" for row in range(N)]
    frame = pd.DataFrame([choices, ANIMALS[KIND], ANIMALS[KINDS[0]], KINDS[0] == KIND]).T
    assert list(read(load_text(frame.to_csv(header=False, index=False))).values()) == [np.mean(KINDS[0] == KIND)]
    frame[3] = FLAG == 1
    assert ask(load_text(frame.to_csv(header=False, index=False))).option == "truth"


@pytest.mark.parametrize(("truth", "preds"), [(FLAG, FLAGS), (KIND, KINDS), (ANIMALS[KIND], ANIMALS[np.array(KINDS)])])
def test_a_model_of_unknown_name_is_found_beside_learners(truth, preds):
    columns = dict(zip(["SVM", "RF", "Ours"], preds, strict=True))
    assert read(upload(y_true=truth, **columns)) == {name: np.mean(pred == truth) for name, pred in columns.items()}


def test_features_and_raters_are_no_models_beside_learners():
    features = {"smoker": FLAGS[2], "age": RANDOM.integers(20, 80, N)}
    assert list(read(upload(y_true=FLAG, SVM=FLAGS[0], RF=FLAGS[1], **features))) == ["SVM", "RF"]
    assert list(read(upload(y_true=KIND, SVM=KINDS[0], RF=KINDS[1], rater_2=KINDS[2]))) == ["SVM", "RF"]


def test_a_plain_label_is_the_truth_unless_a_person_gave_the_other():
    assert interpret(upload(label=ANIMALS[KIND], zero_shot=ANIMALS[KINDS[0]])).roles.truth == "label"
    assert ask(upload(label=ANIMALS[KINDS[0]], human=ANIMALS[KIND])).option == "truth"


@pytest.mark.parametrize(
    ("name", "answers", "is_kept"),
    [
        ("sample_submission", 0, False),
        ("SampleSubmission", 0.5, False),
        ("sample_submission", FLAGS[1], True),
        ("submission_zeros", 0, True),
    ],
)
def test_a_constant_sample_submission_is_left_out(name, answers, is_kept):
    columns = {name: answers, "solution": FLAG, "submission": FLAGS[0]}
    sources = join_truth_files(
        [Source.read(upload(stem, id=IDS, target=cells), Roles()) for stem, cells in columns.items()]
    )
    assert [source.upload.stem for source in sources] == [name] * is_kept + ["submission"]
    assert accuracies(sources[-1].models) == {"submission": np.mean(FLAGS[0] == FLAG)}
    assert any("sample submission" in check.finding for check in sources[-1].checks) != is_kept


def test_rows_that_may_be_of_another_split_are_asked_about():
    tested, truth = slice(60, None), upload("truth", id=IDS, y_true=FLAG)
    source = Source.read(upload(id=IDS[tested], pred=FLAGS[0][tested], split="test"), Roles(), truth)
    assert source.option == "unanswered"
    assert [len(source.with_roles(answer.roles).models[0]) for answer in source.candidates] == [N - 60, N]
