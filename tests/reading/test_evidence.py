"""Seeded tables of realistic size: column order, letter case and misleading features decide nothing."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax

import errdash
from errdash.building.interpretation import interpret
from errdash.schema.assignment import RoleError, Roles
from errdash.tables.load import load_frame, load_text

TRUTHS = ["y_true", "label", "target", "actual", "ground_truth", "trueLabel", "gold", "y"]
PREDICTIONS = ["y_pred", "prediction", "predicted_label", "pred", "predictedClass"]
SCORES = ["y_score", "y_prob", "probability", "score", "pred_proba"]
CLASSES = [(0, 1), ("no", "yes"), ("ham", "spam"), (0, 1, 2), ("ant", "bee", "cat", "dog")]
ORDINARY = {
    "age": lambda rng, rows: rng.integers(18, 90, rows),
    "sex": lambda rng, rows: rng.integers(0, 2, rows),
    "region": lambda rng, rows: rng.choice(["north", "south", "east"], rows),
    "income": lambda rng, rows: rng.lognormal(10, 1, rows).round(2),
    "usage": lambda rng, rows: rng.random(rows),
    "id": lambda rng, rows: rng.permutation(rows) + 1000,
}
MISLEADING = {
    "credit_score": lambda rng, rows: rng.integers(300, 850, rows),
    "p_value": lambda rng, rows: rng.random(rows),
    "risk_score": lambda rng, rows: rng.beta(2, 2, rows),
    "prob_rain": lambda rng, rows: rng.beta(5, 2, rows),
    "z_score": lambda rng, rows: rng.normal(size=rows),
    "test_score": lambda rng, rows: rng.uniform(0, 100, rows),
    "confidence_interval": lambda rng, rows: rng.random(rows),
    "predicted_revenue": lambda rng, rows: rng.lognormal(3, 1, rows),
    "target_age": lambda rng, rows: rng.integers(18, 60, rows),
    "real_estate": lambda rng, rows: rng.integers(0, 2, rows),
    "category": lambda rng, rows: rng.choice(["food", "toys", "tools"], rows),
    "class": lambda rng, rows: rng.choice(["first", "economy"], rows),
    "log_odds_ratio": lambda rng, rows: rng.normal(size=rows),
    "output_tokens": lambda rng, rows: rng.integers(1, 500, rows),
    "is_predicted_vip": lambda rng, rows: rng.integers(0, 2, rows),
}


def make_clean_table(rng):
    rows, classes = int(rng.choice([150, 600, 3000])), np.array(CLASSES[rng.integers(len(CLASSES))])
    logits = rng.normal(0, rng.uniform(1, 2.5), (rows, len(classes))) + rng.normal(0, 0.7, len(classes))
    shares, truth = softmax(logits, axis=1), (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    labels, top = {rng.choice(PREDICTIONS): classes[shares.argmax(axis=1)]}, {"confidence": shares.max(axis=1)}
    per_class = {f"prob_{name}": column for name, column in zip(classes, shares.T, strict=True)}
    raw = {f"logit_{name}": column for name, column in zip(classes, logits.T, strict=True)}
    layouts = [labels, labels | top, per_class, labels | per_class, raw]
    if len(classes) == 2:
        single = {rng.choice(SCORES): expit(logits[:, 1] - logits[:, 0])}
        layouts += [single, labels | single] * 2
    return pd.DataFrame({rng.choice(TRUTHS): classes[truth]} | layouts[rng.integers(len(layouts))])


def summarize_model(frame):
    try:
        (model,) = interpret(load_frame(frame)).models
    except RoleError as question:
        if question.option != "score_label":
            raise
        (model,) = interpret(load_frame(frame), Roles(score_label="spam")).models  # here the commoner class
    scores = [
        model.output.probabilities,
        model.output.logits,
        model.output.confidence,
        model.output.single_score and model.output.single_score.values,
    ]
    arrays = [None if values is None else values.tolist() for values in (model.truth, model.output.predicted, *scores)]
    return [name.casefold() for name in model.classes], arrays, list(model.output.user_variants)


@pytest.mark.parametrize("tables", [80, pytest.param(200, marks=pytest.mark.thorough)])
def test_order_case_and_misleading_features_never_change_a_result(tables):
    questions = 0
    for seed in range(tables):
        rng = np.random.default_rng(seed)
        clean = make_clean_table(rng)
        added = [*rng.choice(list(ORDINARY), 4, replace=False), *rng.choice(list(MISLEADING), 2, replace=False)]
        frame = clean.assign(**{name: (ORDINARY | MISLEADING)[name](rng, len(clean)) for name in added})
        frame = frame[rng.permutation(frame.columns)].rename(columns=rng.choice([str, str.upper, str.lower, str.title]))
        expected = summarize_model(clean)
        try:
            assert summarize_model(frame) == expected, (seed, " ".join(frame.columns))
        except RoleError:
            questions += 1
    assert questions <= 0.05 * tables


def draw_scores(rows=400, seed=0):
    rng = np.random.default_rng(seed)
    p = rng.beta(0.7, 0.7, rows)
    return rng, p, (rng.random(rows) < p) * 1


def test_a_close_rival_is_a_question_that_shows_what_each_would_give():
    rng, p, truth = draw_scores()
    other = np.where(rng.random(400) < 0.1, 1 - truth, truth)
    upload = load_frame(pd.DataFrame({"gold": truth, "actual": other, "prob": p}))
    with pytest.raises(RoleError, match="could each be the true label") as asked:
        interpret(upload)
    offered = {candidate.roles.truth: candidate.outcome for candidate in asked.value.candidates}
    assert offered == {
        name: f"{np.mean((p >= 0.5) == values):.1%} right" for name, values in (("gold", truth), ("actual", other))
    }
    assert interpret(upload, asked.value.candidates[0].roles).models[0].output.single_score is not None


def test_a_second_score_with_skill_is_a_model_and_one_without_is_a_feature():
    rng, p, truth = draw_scores()
    frame = pd.DataFrame(
        {"label": truth, "score": p, "anomaly_score": (p + rng.random(400)) / 2, "fit_score": rng.random(400)}
    )
    assert [model.name for model in interpret(load_frame(frame)).models] == ["score", "anomaly_score"]


def test_the_truth_is_the_coding_that_the_predictions_speak_of():
    _, p, truth = draw_scores()
    frame = pd.DataFrame({"label": 1 - truth, "indexedLabel": truth, "prediction": (p >= 0.5) * 1})
    assert interpret(load_frame(frame)).roles.truth == "indexedLabel"


@pytest.mark.parametrize(
    ("columns", "roles"),
    [
        (["correct", "confidence"], Roles(correct="correct", confidence="confidence")),
        (
            ["question", "gold", "answer", "correct", "logprob"],
            Roles(correct="correct", sureness=("logprob",), text=("question",)),
        ),
        (["y_true", "y_pred", "correct"], Roles(truth="y_true", pred="y_pred")),
        (["correct"], Roles(correct="correct")),
    ],
)
def test_a_grade_is_the_truth_where_there_are_no_classes(columns, roles):
    rng, p, right = draw_scores()
    gold = rng.integers(0, 5000, 400)
    frame = pd.DataFrame(
        {
            "question": [f"What is {row}?" for row in range(400)],
            "gold": gold,
            "answer": [f"It is {number + 1 - hit}." for number, hit in zip(gold, right, strict=True)],
            "y_true": gold % 3,
            "y_pred": (gold + 1 - right) % 3,
            "correct": right == 1,
            "confidence": (100 * p).round(),
            "logprob": np.log(p),
        }
    )
    assert interpret(load_frame(frame[columns])).roles == roles


def test_graded_models_side_by_side_keep_their_own_signals():
    (_, p, old), (_, q, new) = draw_scores(), draw_scores(seed=1)
    frame = pd.DataFrame({"old_correct": old, "new_confidence": q, "new_correct": new, "old_confidence": p})
    first, second = interpret(load_frame(frame)).models
    assert (first.name, second.name) == ("old", "new")
    assert (
        (first.output.confidence == p).all() and (second.output.confidence == q).all() and (second.truth == new).all()
    )


def test_an_ignored_column_gets_no_role():
    _, p, truth = draw_scores()
    frame = pd.DataFrame({"y": truth, "pred": (p >= 0.3) * 1, "prob": p})
    assert interpret(load_frame(frame), Roles(ignored=("pred",))).roles.pred is None


def test_whole_number_truth_counts_through_the_order_that_every_row_keeps():
    names, rows = ["sad", "glad", "mad"], []
    for label in [0, 1, 2, 0, 1, 2]:
        scores = [{"label": name, "score": 0.8 if index == label else 0.1} for index, name in enumerate(names)]
        rows.append(json.dumps({"label": label, "output": scores}))
    (model,) = interpret(load_text("\n".join(rows))).models
    assert [model.classes[code] for code in model.truth] == names * 2


def test_nameless_columns_after_a_score_belong_to_it():
    text = "actual,predicted,distribution,,\na,a,1,0,0\nb,c,0,0,1\nc,c,0,0,1\nb,b,0,1,0"
    (model,) = interpret(load_text(text)).models
    assert model.output.probabilities.tolist() == [[1, 0, 0], [0, 0, 1], [0, 0, 1], [0, 1, 0]]


def test_answers_that_look_faultless_alone_are_joined_with_their_key():
    answers = pd.DataFrame({"item": range(4), "Answer": list("ABAB"), "A_prob": [0.9, 0.2, 0.6, 0.3]})
    key = pd.DataFrame({"item": range(4), "Correct Answer": list("ABBB")})
    result = errdash.evaluate([answers.assign(B_prob=1 - answers.A_prob), key])
    assert result.to_dict()["models"][0]["accuracy"]["value"] == 0.75
