"""A guess about roles gives the right result or a question, and never a warning. Look-alikes are left alone."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from sklearn.metrics import brier_score_loss, recall_score, roc_auc_score

import errdash
from errdash.schema.assignment import Roles
from errdash.study.study import Source
from errdash.tables.load import load_text

ROWS = 500
RNG = np.random.default_rng(7)
P = RNG.beta(0.4, 0.8, ROWS).round(4)
TRUTH = (RNG.random(ROWS) < P) * 1
SAYS = (P >= 0.5) * 1
ACCURACY = np.mean(TRUTH == SAYS)
WORDS, ANIMALS = np.array(["stay", "churn"]), np.array(["ant", "bee", "cat"])
KIND = RNG.choice(3, ROWS, p=[0.6, 0.3, 0.1])
SHARES = softmax(RNG.normal(size=(ROWS, 3)) * 1.5 + 3 * np.eye(3)[KIND], axis=1)
TOP = SHARES.argmax(axis=1)
NOISE, COIN = RNG.random(ROWS).round(4), RNG.integers(0, 2, ROWS)
LABEL_SCORES = RNG.beta(0.4, 0.6, (ROWS, 3)).round(4)
HAS_LABEL = RNG.random((ROWS, 3)) < LABEL_SCORES
OWN = LABEL_SCORES >= [0.2, 0.5, 0.7]


def flip(labels, share, seed=0):
    return np.where(np.random.default_rng(seed).random(ROWS) < share, 1 - labels, labels)


def open_table(columns, **roles):
    return Source.read(load_text(pd.DataFrame(columns).to_csv(index=False)), Roles(**roles))


def read(columns, **roles):
    source = open_table(columns, **roles)
    assert source.question is None
    assert [check.text for check in source.checks if check.level != "info"] == []
    (model,) = source.models
    return model


def ask(columns, option):
    """Return the model that each answer gives."""
    source = open_table(columns)
    assert (source.option, source.models) == (option, ())
    return [source.with_roles(candidate.roles).models[0] for candidate in source.candidates]


def measure_accuracy(model):
    return np.mean(model.output.predicted == model.truth)


def by_label(prefix, cells):
    return {f"{prefix}{name}": column for name, column in zip(ANIMALS, cells.T, strict=False)}


def join_labels(cells):
    return ["|".join(ANIMALS[row]) for row in cells]


READ_UNAIDED = {
    "a truth with an unknown name": {"Survived": TRUTH, "sex": COIN, "fare": NOISE * 90, "prediction": SAYS},
    "a better name beside a rater": {"y_true": TRUTH, "label": flip(TRUTH, 0.1), "y_prob": P},
    "a rival that the model does not follow": {"gold": TRUTH, "target": COIN, "prob": P},
    "a rival with other classes": {"label": TRUTH, "category": ANIMALS[KIND], "prob": P},
    "a second annotator": {"gold": WORDS[TRUTH], "second_rater": WORDS[flip(TRUTH, 0.1)], "p_churn": P},
    "a column named for a model": {"label": WORDS[TRUTH], "my_model": WORDS[SAYS]},
    "a column named for a learner": {"label": WORDS[TRUTH], "bert": WORDS[SAYS]},
    "a named truth and anything": {"actual": WORDS[TRUTH], "triage": WORDS[SAYS]},
    "a pipeline": {"sentiment": WORDS[TRUTH], "label": WORDS[SAYS], "score": np.maximum(P, 1 - P)},
    "an unnamed probability among features": {"y": TRUTH, "fare": NOISE * 90, "v2": P},
    "a prediction twice, in two cases": {"y_true": WORDS[TRUTH], "pred": WORDS[SAYS]}
    | {"prediction": np.where(NOISE < 0.1, np.char.title(WORDS[SAYS]), WORDS[SAYS])},
    "a truth twice, in two cases": {"gold": WORDS[TRUTH], "pred": WORDS[SAYS]}
    | {"actual": np.where(NOISE < 0.1, np.char.title(WORDS[TRUTH]), WORDS[TRUTH])},
    "two codings of both": {"label": WORDS[TRUTH], "label_id": TRUTH, "pred": WORDS[SAYS], "pred_id": SAYS},
    "two codings, predicted in numbers": {"true_label": WORDS[TRUTH], "label_id": TRUTH, "prediction": SAYS},
    "two codings, predicted in words": {"y_true": TRUTH, "label_name": WORDS[TRUTH], "prediction": WORDS[SAYS]},
    "two codings, one unnamed": {"label": WORDS[TRUTH], "encoded": TRUTH, "prediction": SAYS},
    "Spark's indexer": {"label": 1 - TRUTH, "indexedLabel": TRUTH, "prediction": SAYS * 1.0}
    | {"predictedLabel": 1 - SAYS},
    "Spark's indexer on words": {"Churn": WORDS[TRUTH], "label": TRUTH * 1.0, "prediction": SAYS * 1.0},
    "Spark's indexer with a score": {"label": 1 - TRUTH, "indexedLabel": TRUTH, "probability": P},
    "a factor and its codes": {"obs": WORDS[TRUTH], "obs_num": TRUTH + 1, "pred": SAYS + 1},
    "a truth from 1 and from 0": {"target": TRUTH + 1, "y": TRUTH, "y_pred": SAYS},
    "a margin classifier": {"y_true": TRUTH, "y_pred": 2 * SAYS - 1},
    "a truth of -1 and 1": {"y_true": 2 * TRUTH - 1, "y_pred": SAYS},
    "a weight that follows the class": {"y": TRUTH, "pred": SAYS, "sample_weight": 0.2 + 0.6 * TRUTH},
    "a weight that follows the model": {"y": TRUTH, "pred": SAYS, "weight": P},
    "a class weight": {"fraud": TRUTH, "class_weight": 1 + 4 * TRUTH, "prob": P},
    "a fold of 0 and 1": {"fraud": TRUTH, "fold": SAYS, "prob": P},
    "sorted classes": {"y": WORDS[TRUTH], "probs": [f"[{p}, {1 - p:.4f}]" for p in P]},
}


@pytest.mark.parametrize("name", READ_UNAIDED)
def test_read_unaided(name):
    source = open_table(READ_UNAIDED[name])
    assert source.question is None
    assert [check.text for check in source.checks if check.level != "info"] == []
    assert [measure_accuracy(model) for model in source.models] == [ACCURACY]
    assert not {"weight", "sample_weight", "class_weight", "fold"} & source.roles.used_columns()


@pytest.mark.parametrize(
    ("columns", "truths"),
    [
        ({"gold": TRUTH, "actual": flip(TRUTH, 0.3), "prob": P}, {"gold", "actual"}),
        ({"label": TRUTH, "target": COIN, "prob": P}, {"label", "target"}),
        ({"survived": flip(TRUTH, 0.05), "female": flip(SAYS, 0.02), "prediction": SAYS}, {"survived", "female"}),
        ({"topic": ANIMALS[KIND], "class_label": ANIMALS[TOP]}, {"topic", "class_label"}),
        ({"topic": ANIMALS[KIND], "class_label": ANIMALS[TOP], "conf": SHARES.max(axis=1)}, {"topic", "class_label"}),
        ({"smoker": COIN, "age": NOISE * 90, "prediction": SAYS}, {"smoker"}),
    ],
)
def test_a_truth_that_nothing_singles_out_is_a_question(columns, truths):
    assert {model.layout.truth.columns[0] for model in ask(columns, "truth")} == truths


def test_columns_that_give_the_same_either_way_round_are_no_question():
    model = read({"topic": list("aaabbbab") * 9, "label": list("aaabbbba") * 9})
    assert measure_accuracy(model) == 0.75


def test_the_better_of_two_predictions_is_not_taken_unasked():
    weaker = flip(SAYS, 0.3)
    columns = {"y_true": TRUTH, "pred": SAYS, "prediction": weaker}
    assert list(map(measure_accuracy, ask(columns, "pred"))) == [ACCURACY, np.mean(weaker == TRUTH)]
    assert measure_accuracy(read(columns | {"prob": P})) == ACCURACY


def test_a_feature_among_others_is_not_taken_for_the_score():
    (model,) = ask({"y": TRUTH, "fare": NOISE * 90, "usage": 0.5 + P / 2}, "score")
    assert model.output.single_score.column == "usage"


def test_a_weight_that_the_user_names_is_no_score():
    table = pd.DataFrame({"y": TRUTH, "pred": SAYS, "exposure": 0.01 + 0.98 * P})
    result = errdash.evaluate(table, weight="exposure").to_dict()["models"][0]
    assert result["accuracy"]["value"] == pytest.approx(np.average(TRUTH == SAYS, weights=table.exposure))
    assert result["calibration"]["brier"]["value"] is None


@pytest.mark.parametrize(
    "columns",
    [
        {"default": TRUTH, "score": (850 - 500 * P).round()},
        {"y_true": TRUTH, "decision_function": 0.3 - P},
        {"y_true": TRUTH, "score_samples": -0.4 - P / 3},
        {"y_true": WORDS[TRUTH], "prob": 1 - P},
        {"y_true": WORDS[TRUTH], "prob_lr": 1 - P, "prob_rf": (1 - P) * 0.8 + NOISE * 0.2},
    ],
)
def test_a_backward_score_of_no_stated_class_is_a_question(columns):
    areas = []
    for model in ask(columns, "score_label"):
        single = model.output.single_score
        areas.append(roc_auc_score(model.truth == single.class_code, single.values))
    assert areas == pytest.approx([roc_auc_score(TRUTH, P), 1 - roc_auc_score(TRUTH, P)], abs=0.005)


def test_the_positive_label_does_not_say_which_class_a_score_is_for():
    with pytest.raises(errdash.InputError, match="--score-label"):
        errdash.evaluate(pd.DataFrame({"y_true": WORDS[TRUTH], "prob": 1 - P}), positive="churn")


@pytest.mark.parametrize("scores", [{"y_prob": 1 - P}, {"y_score": -5 * P}, {"logit": 2 - 5 * P}, {"score": 1 - P}])
def test_a_bad_model_stays_bad(scores):
    (model,) = open_table({"y_true": TRUTH} | scores).models
    assert model.classes[model.output.single_score.class_code] == "1"


def test_a_model_at_chance_is_placed_by_its_mean():
    shuffled = np.random.default_rng(1).permutation(P)
    assert read({"y_true": WORDS[TRUTH], "prob": shuffled}).layout.scores.classes == ("churn",)
    assert ask({"y_true": WORDS[TRUTH], "prob": 1 - shuffled}, "score_label")[0].layout.scores.classes == ("stay",)


def test_an_outlier_detector_is_a_question():
    models = ask({"y_true": TRUTH, "y_pred": 1 - 2 * SAYS, "decision_function": 0.49995 - P}, "classes")
    assert list(map(measure_accuracy, models)) == pytest.approx([ACCURACY, 1 - ACCURACY])


def test_an_abstention_is_no_other_coding():
    answers = np.where(NOISE < 0.1, -1, SAYS)
    assert measure_accuracy(open_table({"y_true": TRUTH, "y_pred": answers}).models[0]) == np.mean(answers == TRUTH)


def test_one_class_under_two_names():
    truth = np.array(["neutral", "negative", "positive"])[KIND]
    short = read({"y_true": truth, "y_pred": np.array(["neutral", "neg", "pos"])[TOP]})
    assert measure_accuracy(short) == np.mean(KIND == TOP)
    (apart,) = ask({"y_true": truth, "y_pred": np.array(["neutral", "bad", "positive"])[TOP]}, "classes")
    assert measure_accuracy(apart) == np.mean((KIND == TOP) & (KIND != 1))
    refusals = np.where(NOISE < 0.2, "unsure", np.array(["neutral", "negative", "neutral"])[TOP])
    assert open_table({"y_true": truth, "y_pred": refusals}).question is None


def test_another_order_on_few_rows_is_a_question():
    truth = np.arange(18) % 3
    shares = (0.1 + 0.7 * np.eye(3)[truth])[:, [2, 0, 1]]
    models = ask({"y_true": ANIMALS[truth], "probs": [str(row.round(1).tolist()) for row in shares]}, "classes")
    assert list(map(measure_accuracy, models)) == [1, 0]


@pytest.mark.parametrize(
    "scores",
    [{"score": NOISE}, {"probability": (P + 3 * NOISE) / 4}, {"prob_0": 1 - NOISE, "prob_1": NOISE}],
)
def test_scores_that_contradict_the_labels_are_not_used(scores):
    model = read({"y_true": TRUTH, "y_pred": SAYS} | scores)
    assert (measure_accuracy(model), model.layout.scores) == (ACCURACY, None)


def test_a_score_that_contradicts_one_of_several_models_is_not_used():
    columns = {"y": TRUTH, "a_pred": SAYS, "a_prob": P, "b_pred": flip(SAYS, 0.3), "b_prob": P**2}
    first, second = open_table(columns).models
    assert (first.layout.scores.columns, second.layout.pred.columns, second.layout.scores) == (
        ("a_prob",),
        ("b_pred",),
        None,
    )


def test_a_number_near_zero_on_right_predictions_only_ranks():
    assert read({"y": TRUTH, "pred": SAYS, "output": P / 500}).output.single_score.kind == "raw"
    assert read({"y": TRUTH, "pred": SAYS, "prob": P / 500}).output.single_score.kind == "probability"


@pytest.mark.parametrize("cut", [0.05, 0.9])
def test_a_tuned_threshold_keeps_its_probability(cut):
    table = pd.DataFrame({"y_true": TRUTH, "y_pred": (cut <= P) * 1, "score": P})
    assert errdash.evaluate(table).metrics["brier"].value == pytest.approx(brier_score_loss(TRUTH, P))


def test_a_code_among_probabilities_is_not_ranked():
    assert "999, which is none" in open_table({"y": TRUTH, "prob": np.where(NOISE < 0.02, 999, P)}).question
    assert read({"y": TRUTH, "prob": 1.2 * P - 0.1}).output.single_score.kind == "raw"


@pytest.mark.parametrize("top", [5, 10])
@pytest.mark.parametrize("answers", [{"correct": TRUTH == SAYS}, {"y_true": ANIMALS[KIND], "y_pred": ANIMALS[TOP]}])
def test_a_rating_is_no_percentage(answers, top):
    rating = np.ceil(top * SHARES.max(axis=1))
    (model,) = ask(answers | {"confidence": rating}, "sureness")
    assert model.output.confidence is None
    assert np.array_equal(model.output.user_variants["confidence"].values, rating)
    percent = 100 / top * rating
    assert np.allclose(read(answers | {"confidence": percent}).output.confidence, percent / 100)


@pytest.mark.parametrize(
    "columns",
    [
        by_label("true_", HAS_LABEL * 1) | by_label("prob_", LABEL_SCORES) | by_label("pred_", OWN * 1),
        by_label("", HAS_LABEL * 1) | by_label("logit_", LABEL_SCORES * 8 - 4) | by_label("predicted_", OWN),
        {"labels": join_labels(HAS_LABEL), "predicted_labels": join_labels(OWN)} | by_label("prob_", LABEL_SCORES),
        {"labels": (HAS_LABEL * 1).tolist(), "probs": LABEL_SCORES.tolist(), "preds": (OWN * 1).tolist()},
    ],
)
def test_own_multi_label_predictions_count(columns):
    labels = read(columns).labels
    assert np.array_equal(labels.predicted, OWN)
    assert labels.scores is not None


def test_a_rule_follows_own_multi_label_predictions():
    table = pd.DataFrame(
        by_label("true_", HAS_LABEL * 1) | by_label("prob_", LABEL_SCORES) | by_label("pred_", OWN * 1)
    )
    result = errdash.evaluate(table, positive="ant", review_budget=0.1)
    decided = result.rule().apply(table).rows()
    assert errdash.evaluate(table, positive="ant").metrics["recall"].value == recall_score(HAS_LABEL[:, 0], OWN[:, 0])
    assert np.array_equal(decided["predicted_label"] == "ant", OWN[:, 0])


def test_predictions_for_only_some_labels_are_a_question():
    columns = by_label("true_", HAS_LABEL * 1) | by_label("prob_", LABEL_SCORES) | by_label("pred_", OWN[:, :1] * 1)
    own, by_scores = ask(columns, "ignore")
    assert np.array_equal(own.labels.predicted, OWN[:, :1])
    assert np.array_equal(by_scores.labels.predicted, LABEL_SCORES >= 0.5)


@pytest.mark.parametrize("quoting", [0, 1])
def test_a_row_of_empty_lists_has_no_label(quoting):
    truth, predicted = (np.vstack([[False] * 3, cells, [False] * 3]) for cells in (HAS_LABEL, OWN))
    table = pd.DataFrame({"y_true": join_labels(truth), "y_pred": join_labels(predicted)})
    (model,) = Source.read(load_text(table.to_csv(index=False, quoting=quoting)), Roles()).models
    assert np.array_equal(model.labels.truth, truth)
    assert np.array_equal(model.labels.predicted, predicted)


def test_a_row_of_empty_cells_is_padding_among_single_labels():
    (model,) = Source.read(load_text("y_true,y_pred\na,a\n,\nb,a\nb,b\n,\n"), Roles()).models
    assert len(model) == 3
