"""Rows whose truth is none of the model's classes are errors, and no class."""

import duckdb
import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from sklearn import metrics

import errdash
from errdash.building.interpretation import interpret
from errdash.data.dataset import error_mask, unknown_mask
from errdash.engines import table as engine_table
from errdash.problems import InputError
from errdash.schema.assignment import Roles
from errdash.tables.load import load_frame

ROWS, CLASSES = 600, np.array(["cat", "dog", "pig"])
RANDOM = np.random.default_rng(0)
CODES, IS_UNKNOWN = RANDOM.integers(0, 3, ROWS), RANDOM.random(ROWS) < 0.6
LOGITS = RANDOM.normal(size=(ROWS, 3)) + 2.5 * np.eye(3)[CODES] * ~IS_UNKNOWN[:, None]
SHARES = softmax(LOGITS, axis=1)
PREDICTED = SHARES.argmax(axis=1)
IS_WRONG = IS_UNKNOWN | (PREDICTED != CODES)
NAMED = {f"p_{name}": SHARES[:, code] for code, name in enumerate(CLASSES)}


def words(unknown):
    return np.where(IS_UNKNOWN, unknown, CLASSES[CODES])


def read(columns, **roles):
    return interpret(load_frame(pd.DataFrame(columns)), Roles(**roles)).models[0]


FILES = {
    "named scores": {"label": words("OOD"), **NAMED},
    "any class without a score": {"label": words(np.where(CODES, "emu", "yak")), **NAMED},
    "unnamed logits": {"label": words("novel"), "logits": list(LOGITS)},
    "numbered columns": {"label": words("other"), **{f"logit_{at}": LOGITS[:, at] for at in range(3)}},
    "bare class names": {"label": words("unknown"), **dict(zip(CLASSES, LOGITS.T, strict=True))},
    "-1": {"label": np.where(IS_UNKNOWN, -1, CODES), "logits": list(LOGITS)},
    "-1 beside named scores": {"label": np.where(IS_UNKNOWN, -1, CODES), **NAMED},
    "the next number": {"label": np.where(IS_UNKNOWN, 3, CODES), "logits": list(LOGITS)},
    "labels only": {"label": words("out-of-scope"), "pred": CLASSES[PREDICTED]},
    "confidence": {"label": words("ood"), "pred": CLASSES[PREDICTED], "confidence": SHARES.max(axis=1)},
    "numbers and a word": {"label": np.where(IS_UNKNOWN, "ood", CODES.astype(str)), "pred": PREDICTED},
}


@pytest.mark.parametrize("columns", FILES.values(), ids=FILES)
def test_unknown_rows_are_found_even_where_they_are_most(columns):
    model = read(columns)
    np.testing.assert_array_equal(unknown_mask(model), IS_UNKNOWN)
    np.testing.assert_array_equal(error_mask(model), IS_WRONG)
    assert len(model.known_classes) == 3
    assert [check.level for check in model.checks if check.level != "info"] == []


RARE = np.where(np.arange(ROWS) < 8, "{}", CLASSES[CODES])
OWN_CLASSES = {
    "a rare class that is never predicted": {"label": np.char.replace(RARE, "{}", "emu"), "pred": CLASSES[CODES]},
    "a rare other": {"label": np.char.replace(RARE, "{}", "other"), "pred": CLASSES[CODES]},
    "predicted once": {"label": words("unknown"), "pred": ["unknown", *CLASSES[PREDICTED[1:]]]},
    "scored": {"label": words("other"), **NAMED, "p_other": 0.0},
    "an unnamed column for it": {"label": np.array(["cat", "dog", "other"])[CODES], "probs": list(SHARES)},
    "the second of two": {"label": np.where(CODES, "other", "cat"), "p_cat": SHARES[:, 0]},
    "its column was lost": {"label": CLASSES[CODES], "p_cat": SHARES[:, 0], "p_dog": SHARES[:, 1]},
    "a scale": {"label": CODES - 1, "pred": PREDICTED.clip(1) - 1, "probs": list(SHARES)},
}


@pytest.mark.parametrize("columns", OWN_CLASSES.values(), ids=OWN_CLASSES)
def test_a_class_that_the_model_may_know_stays_one(columns):
    model = read(columns)
    assert (model.unknown_classes, len(model)) == ((), ROWS)


def test_the_option_names_the_label_or_none():
    columns = {"label": words("emu"), "pred": CLASSES[PREDICTED]}
    assert read(columns, unknown="EMU").layout.unknown == ("emu",)
    assert read({"label": words("emu"), "logits": list(LOGITS)}, unknown="emu").layout.unknown == ("emu",)
    assert read(FILES["named scores"], unknown="none").known_classes == ("OOD", *CLASSES)
    assert read({"label": FILES["-1"]["label"], "pred": PREDICTED}, unknown="-1").layout.unknown == ("-1",)
    assert len(read(FILES["-1"], unknown="none")) == (~IS_UNKNOWN).sum()
    assert "No row has the unknown label “emo”" in read(columns, unknown="emo").checks[0].finding
    with pytest.raises(InputError, match="predicts or scores “cat”"):
        read(columns, unknown="cat")


def test_class_figures_are_scikit_learns_for_the_models_own_classes():
    truth, predicted, known = words("ood"), CLASSES[PREDICTED], ~IS_UNKNOWN
    result = errdash.evaluate(pd.DataFrame({"label": truth, **NAMED}))
    (model,) = result.to_dict()["models"]
    own_loss = metrics.log_loss(truth[known], SHARES[known])
    expected = {
        "accuracy": metrics.accuracy_score(truth, predicted),
        "balanced_accuracy": metrics.balanced_accuracy_score(truth[known], predicted[known]),
        "macro_f1": metrics.f1_score(truth, predicted, labels=CLASSES, average="macro"),
        "macro_roc_auc": np.mean([metrics.roc_auc_score(truth == name, NAMED[f"p_{name}"]) for name in CLASSES]),
        "top_2_accuracy": metrics.top_k_accuracy_score(truth[known], SHARES[known], normalize=False) / ROWS,
        "brier": np.mean(np.square(SHARES - (truth[:, None] == CLASSES)).sum(axis=1) + IS_UNKNOWN),
        "log_loss": known.mean() * own_loss + IS_UNKNOWN.mean() * max(np.log(3), own_loss),
    }
    assert {key: result.metrics[key].value for key in expected} == pytest.approx(expected)
    assert list(model["per_class"]["classes"]) == list(CLASSES)
    weighted = metrics.f1_score(truth, predicted, labels=CLASSES, average="weighted")
    assert model["per_class"]["weighted"]["f1"]["value"] == pytest.approx(weighted)
    assert "(0% right)" not in result.to_text(full=True)


IS_SPAM = CODES == 0
MARGINS = LOGITS[:, 0] - 1.2
TWO_CLASSES = np.where(IS_UNKNOWN, "ood", np.where(IS_SPAM, "spam", "ham"))
SINGLE_SCORES = {"p_spam": 1 / (1 + np.exp(-MARGINS)), "logit_spam": MARGINS}


@pytest.mark.parametrize("column", SINGLE_SCORES)
def test_one_score_still_decides_between_two_classes(column):
    frame = pd.DataFrame({"label": TWO_CLASSES, column: SINGLE_SCORES[column]})
    result = errdash.evaluate(frame)
    assert result.metrics["accuracy"].value == pytest.approx(
        np.mean(np.where(MARGINS > 0, "spam", "ham") == TWO_CLASSES)
    )
    assert result.metrics["roc_auc"].value == pytest.approx(metrics.roc_auc_score(TWO_CLASSES == "spam", MARGINS))
    stricter = errdash.evaluate(frame, threshold=1 / (1 + np.exp(-1)))
    assert stricter.metrics["accuracy"].value == pytest.approx(
        np.mean(np.where(MARGINS > 1, "spam", "ham") == TWO_CLASSES)
    )


FRAMES = {
    "named scores": pd.DataFrame(FILES["named scores"]),
    "-1": pd.DataFrame(FILES["-1"]),
    **{column: pd.DataFrame({"label": TWO_CLASSES, column: values}) for column, values in SINGLE_SCORES.items()},
}


@pytest.mark.parametrize("frame", FRAMES.values(), ids=FRAMES)
def test_an_engine_counts_them_alike(frame, monkeypatch, tmp_path):
    monkeypatch.setattr(engine_table, "SAMPLE_ROWS", 300)
    frame.to_parquet(tmp_path / "a.parquet")
    counted, whole = errdash.evaluate(duckdb.read_parquet(str(tmp_path / "a.parquet"))), errdash.evaluate(frame)
    for key in ("accuracy", "balanced_accuracy", "macro_f1"):
        assert counted.metrics[key].value == pytest.approx(whole.metrics[key].value)


@pytest.mark.parametrize("frame", FRAMES.values(), ids=FRAMES)
def test_a_rule_is_chosen_on_known_rows_and_applied_to_all(frame):
    known = frame[~IS_UNKNOWN].reset_index(drop=True)
    result = errdash.evaluate(frame, choose_on_file=known, review_budget=0.2)
    alone = errdash.evaluate(known, review_budget=0.2)
    (model,), (own,) = result.to_dict()["models"], alone.to_dict()["models"]
    assert model["rejection"]["threshold"] == pytest.approx(own["rejection"]["threshold"], abs=0.01)
    assert (result.rule().apply(frame).rows()["decision"] == "review").sum() == model["actions"]["review"]


def test_unknown_rows_are_no_label_suspects():
    suspects = errdash.evaluate(pd.DataFrame({"label": words("ood"), **NAMED})).suspects()
    assert "ood" not in suspects.to_numpy()
