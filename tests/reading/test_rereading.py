"""Where a model's values speak against a guessed role, errdash reads it the other way or asks."""

import json
from dataclasses import replace

import duckdb
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import errdash
from errdash.building.interpretation import interpret
from errdash.schema.assignment import RoleError, Roles
from errdash.schema.measures import softmax
from errdash.study.correcting import correct_roles, get_model_columns
from errdash.study.study import Source
from errdash.tables.load import load_frame, load_text

ROWS = 900
RNG = np.random.default_rng(19)
P = RNG.beta(0.5, 0.9, ROWS)
IS_ONE = (RNG.random(ROWS) < P) * 1
SAYS_ONE = (P >= 0.5) * 1
KINDS = np.array(["benign", "tumour"])
ANIMALS = np.array(["ant", "bee", "cat", "dog", "eel", "fox"])
TRUTH = RNG.integers(0, 6, ROWS)
SHARES = softmax(RNG.normal(size=(ROWS, 6)) * 2 + 5 * np.eye(6)[TRUTH])
TOP = SHARES.argmax(axis=1)
ACCURACY = np.mean(TOP == TRUTH)
CYCLE, SWAP = [2, 0, 1, 5, 3, 4], [0, 1, 2, 3, 5, 4]


def read(table, truth_file=None, **roles):
    """The resolved roles must give the same model again."""
    upload = load_frame(table) if isinstance(table, pd.DataFrame) else table
    reading = interpret(upload, Roles(**roles), truth_file=truth_file)
    (again,) = interpret(upload, replace(reading.roles, exact=True), truth_file=truth_file).models
    assert measure_accuracy(again) == measure_accuracy(reading.models[0])
    return reading.models[0]


def measure_accuracy(model):
    return np.mean(model.output.predicted == model.truth)


def assert_settled(model, words, option):
    (check,) = [check for check in model.checks if words in check.finding]
    assert (check.level, check.option) == ("info", option)
    assert "doubt" not in [check.level for check in model.checks]


def ask(table, option):
    """Return the model that each answer gives. None may lead to the question again."""
    source = Source.read(load_frame(table), Roles())
    assert (source.option, source.models) == (option, ())
    assert len(source.candidates) > 1
    return [source.with_roles(candidate.roles).models[0] for candidate in source.candidates]


@pytest.mark.parametrize("order", [CYCLE, SWAP])
@pytest.mark.parametrize("names", [ANIMALS, np.arange(6)])
def test_unnamed_scores_in_another_order(names, order):
    table = pd.DataFrame({"y_true": names[TRUTH], "probs": list(SHARES[:, order])})
    model = read(table)
    assert measure_accuracy(model) == ACCURACY
    assert_settled(model, "Took the classes in the order", "classes")
    assert measure_accuracy(read(table, classes=tuple(map(str, names)))) < ACCURACY - 0.2


@pytest.mark.parametrize("seed", range(20))
def test_no_order_of_unnamed_scores_changes_the_accuracy(seed):
    random = np.random.default_rng(seed)
    n_classes = int(random.integers(3, 12))
    truth = random.choice(n_classes, 150 * n_classes, p=random.dirichlet([8] * n_classes))
    shares = softmax(random.normal(size=(len(truth), n_classes)) + random.uniform(2, 4) * np.eye(n_classes)[truth])
    table = pd.DataFrame({"y_true": truth, "probs": list(shares[:, random.permutation(n_classes)])})
    assert measure_accuracy(read(table)) == np.mean(shares.argmax(axis=1) == truth)


def test_numbered_truth_in_another_order_than_named_scores():
    table = pd.DataFrame(SHARES, columns=ANIMALS).add_prefix("prob_").assign(y_true=np.array(CYCLE)[TRUTH])
    model = read(table)
    assert np.array_equal(np.array(model.classes)[model.truth], ANIMALS[TRUTH])


@pytest.mark.parametrize("names", [ANIMALS, np.arange(6)])
def test_an_engine_takes_the_same_order(names):
    table = pd.DataFrame({"y_true": names[TRUTH], "probs": list(SHARES[:, CYCLE])})
    assert errdash.evaluate(duckdb.from_df(table)).metrics["accuracy"].value == pytest.approx(ACCURACY)


def test_named_scores_that_the_predicted_labels_contradict():
    table = pd.DataFrame(SHARES[:, CYCLE], columns=ANIMALS).add_prefix("prob_")
    table = table.assign(y_true=ANIMALS[TRUTH], y_pred=ANIMALS[TOP])
    model = read(table)
    assert np.allclose(model.output.probabilities, SHARES)
    assert_settled(model, "Despite their names", "classes")
    assert np.allclose(read(table, classes=tuple(ANIMALS)).output.probabilities, SHARES[:, CYCLE])


@pytest.mark.parametrize(("true_start", "predicted_start"), [(0, 1), (1, 0)])
def test_classes_counted_from_zero_and_from_one(true_start, predicted_start):
    model = read(pd.DataFrame({"y_true": TRUTH + true_start, "y_pred": TOP + predicted_start}))
    assert measure_accuracy(model) == ACCURACY
    assert_settled(model, "counted from 1", "classes")


def test_predictions_under_other_numbers_are_a_question():
    numbered = np.array(CYCLE)[TOP]
    models = ask(pd.DataFrame({"y_true": TRUTH, "y_pred": numbered}), "classes")
    assert list(map(measure_accuracy, models)) == [ACCURACY, np.mean(numbered == TRUTH)]


def test_two_unnamed_scores_that_run_backwards_are_a_question():
    table = pd.DataFrame({"y_true": KINDS[IS_ONE], "probs": list(np.stack([P, 1 - P], axis=1))})
    right = np.mean(IS_ONE == SAYS_ONE)
    assert list(map(measure_accuracy, ask(table, "classes"))) == pytest.approx([right, 1 - right])


@pytest.mark.parametrize("seed", range(10))
def test_weak_models_keep_their_classes(seed):
    random = np.random.default_rng(seed)
    truth = random.choice(4, 200, p=[0.6, 0.2, 0.1, 0.1])
    shares = softmax(random.normal(size=(200, 4)) + seed / 10 * np.eye(4)[truth])
    for output in ({"probs": list(shares)}, {"y_pred": shares.argmax(axis=1)}):
        model = read(pd.DataFrame({"y_true": truth, **output}))
        assert np.array_equal(model.output.predicted, shares.argmax(axis=1))


def test_a_guessed_class_that_runs_backwards_is_a_question():
    table = pd.DataFrame({"y_true": KINDS[IS_ONE], "score": 1 - P})
    assert [model.layout.scores.classes for model in ask(table, "score_label")] == [("benign",), ("tumour",)]
    area = errdash.evaluate(table, score_label="tumour").metrics["roc_auc"].value
    assert area == pytest.approx(1 - roc_auc_score(IS_ONE, P))
    assert_settled(read(table.assign(score=P)), "the rarer class", "score_label")


def test_the_form_answers_a_question():
    source = Source.read(load_frame(pd.DataFrame({"y_true": KINDS[IS_ONE], "score": 1 - P})), Roles())
    answer = replace(get_model_columns(source.roles), score_label="tumour")
    assert correct_roles(source, {}, [answer]).models[0].layout.scores.classes == ("tumour",)


def test_a_score_that_the_predictions_give_to_the_other_class():
    table = pd.DataFrame({"y_true": KINDS[IS_ONE], "y_pred": KINDS[SAYS_ONE], "prob_tumour": 1 - P})
    model = read(table)
    assert model.layout.scores.classes == ("benign",)
    assert_settled(model, "the predicted labels and the truth", "score_label")
    assert read(table, score_label="tumour").layout.scores.classes == ("tumour",)


def test_a_model_that_runs_backwards_throughout_is_reported_as_it_is():
    model = read(pd.DataFrame({"y_true": IS_ONE, "y_pred": 1 - SAYS_ONE, "y_prob": 1 - P}))
    assert model.layout.scores.classes == ("1",)
    assert measure_accuracy(model) == np.mean(IS_ONE != SAYS_ONE)


@pytest.mark.parametrize(
    "table",
    [
        pd.DataFrame({"y_true": ANIMALS[TRUTH], "y_pred": ANIMALS[TOP], "confidence": 1 - SHARES.max(axis=1)}),
        pd.DataFrame({"y_true": IS_ONE, "y_pred": SAYS_ONE, "confidence": np.minimum(P, 1 - P)}),
    ],
)
def test_a_confidence_that_is_an_uncertainty(table):
    model = read(table)
    assert model.output.confidence is None
    assert model.output.user_variants["confidence"].higher_is_wrong
    assert_settled(model, "as an uncertainty", "confidence")
    assert np.array_equal(read(table, confidence="confidence").output.confidence, table.confidence)


def test_a_model_that_is_surer_of_its_errors_keeps_its_confidence():
    confidence = RNG.uniform(0.5, 0.8, ROWS) + 0.2 * (TOP != TRUTH)
    model = read(pd.DataFrame({"y_true": TRUTH, "y_pred": TOP, "confidence": confidence}))
    assert np.array_equal(model.output.confidence, confidence)


def test_a_low_confidence_between_two_classes_is_a_question():
    says_one = (P + RNG.normal(0, 0.25, ROWS) >= 0.5) * 1
    score, doubt, confidence = ask(pd.DataFrame({"y_true": IS_ONE, "y_pred": says_one, "confidence": P}), "confidence")
    assert np.array_equal(score.output.single_score.values, P)
    assert doubt.output.user_variants["confidence"].higher_is_wrong
    assert np.array_equal(confidence.output.confidence, P)


def test_a_variant_whose_name_the_confidence_contradicts():
    table = pd.DataFrame({"y_true": IS_ONE, "y_prob": P, "entropy": np.abs(P - 0.5) + RNG.normal(0, 0.05, ROWS)})
    model = read(table)
    assert not model.output.user_variants["entropy"].higher_is_wrong
    assert_settled(model, "means more likely right, as", "wrongness")
    assert read(table, wrongness=("ENTROPY",)).output.user_variants["entropy"].higher_is_wrong
    unrelated = table.assign(entropy=RNG.normal(size=ROWS) + (IS_ONE == SAYS_ONE))
    assert read(unrelated).output.user_variants["entropy"].higher_is_wrong


def test_a_plain_score_that_is_higher_on_the_errors_is_a_question():
    entropy = -(SHARES * np.log(SHARES)).sum(axis=1)
    models = ask(pd.DataFrame({"y_true": TRUTH, "y_pred": TOP, "score": entropy}), "wrongness")
    assert [model.output.user_variants["score"].higher_is_wrong for model in models] == [True, False]


def test_the_probability_of_one_of_many_classes_is_no_confidence():
    model = read(pd.DataFrame({"y_true": ANIMALS[TRUTH], "y_pred": ANIMALS[TOP], "prob": SHARES[:, 1]}))
    assert model.layout.scores.classes == ("bee",)
    assert_settled(model, "as the predicted labels show", "confidence")


def test_the_probability_of_the_true_class_is_no_confidence():
    table, leak = pd.DataFrame({"y_true": TRUTH, "y_pred": TOP}), SHARES[np.arange(ROWS), TRUTH]
    model = read(table.assign(prob=leak))
    assert model.output.confidence is None
    assert_settled(model, "the probability of the true class", "confidence")
    without, chosen = ask(table.assign(confidence=leak), "confidence")
    assert without.output.confidence is None
    assert np.array_equal(chosen.output.confidence, leak)
    assert np.array_equal(read(table.assign(prob=SHARES.max(axis=1))).output.confidence, SHARES.max(axis=1))


def test_logits_that_sum_to_one():
    table = pd.DataFrame({"y_true": TRUTH, "logits": list(SHARES)})
    assert np.allclose(read(table).output.probabilities, SHARES)
    assert np.allclose(read(table, logits=("logits",)).output.logits, SHARES)


def test_row_numbers_are_a_key_if_only_they_fit():
    table, shuffle = pd.DataFrame({"y_true": IS_ONE, "p": P}), RNG.permutation(ROWS)
    run, truths = load_text(table[["p"]].to_csv()), load_text(table[["y_true"]].iloc[shuffle].to_csv())
    model = read(run, truths)
    assert np.array_equal(model.truth, IS_ONE)
    assert_settled(model, "Matched the truth file by", "ignore")
    assert np.array_equal(read(run, truths, ignored=(run.columns()[0],)).truth, IS_ONE[shuffle])
    was_reset = load_text(table[["y_true"]].set_axis(shuffle).to_csv())
    assert np.array_equal(read(run, was_reset).truth, IS_ONE)


LABEL_SCORES = RNG.beta(0.4, 0.6, (ROWS, 3))
HAS_LABEL = RNG.random((ROWS, 3)) < LABEL_SCORES


def test_multi_label_vectors_in_another_order():
    lists = [",".join(ANIMALS[:3][row]) for row in HAS_LABEL]
    model = read(pd.DataFrame({"labels": lists, "probs": list(LABEL_SCORES[:, [2, 0, 1]])}), multi_label=True)
    assert np.allclose(model.labels.scores, LABEL_SCORES[:, [list(ANIMALS).index(n) for n in model.labels.names]])
    assert_settled(model, "Took the labels in the order", "classes")


def test_multi_label_predictions_at_another_threshold_count():
    def lay_out(threshold):
        parts = {"true_": HAS_LABEL * 1, "prob_": LABEL_SCORES, "pred_": (threshold <= LABEL_SCORES) * 1}
        frames = [pd.DataFrame(cells, columns=ANIMALS[:3]).add_prefix(prefix) for prefix, cells in parts.items()]
        return pd.concat(frames, axis=1)

    own, by_scores = read(lay_out(0.2)), read(lay_out(0.2), ignored=("pred_ant", "pred_bee", "pred_cat"))
    assert np.array_equal(own.labels.predicted, LABEL_SCORES >= 0.2)
    assert np.array_equal(by_scores.labels.predicted, LABEL_SCORES >= 0.5)
    assert np.array_equal(read(lay_out(0.5)).labels.scores, LABEL_SCORES)


def test_tables_of_a_json_file_are_sheets_and_training_comes_last():
    rows = [{"y_true": int(truth), "p": share} for truth, share in zip(IS_ONE, P, strict=True)]
    upload = load_text(json.dumps({"train": rows[:700], "test": rows[700:]}))
    assert np.array_equal(read(upload).truth, IS_ONE[700:])
    assert np.array_equal(read(upload, sheet="train").truth, IS_ONE[:700])


def test_a_question_names_each_outcome_and_the_option():
    with pytest.raises(RoleError, match=r"is for “benign”, that gives .* ROC-AUC of 0\.8.*\(--score-label\)"):
        interpret(load_frame(pd.DataFrame({"y_true": KINDS[IS_ONE], "score": 1 - P})))
