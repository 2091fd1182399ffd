"""What the reader says about a file that it could read, and what it makes of the side columns."""

import numpy as np
import pandas as pd
import pytest

from errdash.building.interpretation import interpret
from errdash.data.dataset import scored_rows
from errdash.schema.assignment import RoleError, Roles
from errdash.tables.load import load_frame, load_text

ROWS = 600
RNG = np.random.default_rng(3)
P = RNG.beta(0.7, 0.7, ROWS)
TRUTH = (RNG.random(ROWS) < P) * 1
WRONG = (P >= 0.5) != TRUTH
P_TRUE = np.where(TRUTH == 1, P, 1 - P)
TABLE = pd.DataFrame({"y_true": TRUTH, "y_prob": P})


def findings(rows: str, **roles) -> dict[str, str]:
    checks = interpret(load_text(rows.replace(" / ", "\n")), Roles(**roles)).checks
    assert all(check.remedy for check in checks)
    return {check.finding: check.level for check in checks}


def test_a_plain_file_needs_no_note():
    assert interpret(load_frame(TABLE)).checks == ()


@pytest.mark.parametrize(
    ("rows", "level", "words"),
    [
        ("y,pred / a,a / ,a / b,b / ,b", "warning", "Left out 2 rows (data rows 2, 4) with no true label in “y”"),
        ("y,p / 0,0.1 / 1,NA / 1,0.7", "info", "Kept 1 row (data row 2) with no score in “p”"),
        ("y,p_a,p_b / a,0.9,0.4 / b,0.2,0.8", "warning", "do not sum to 1 in 1 row (data row 1)"),
        ("y,p / 1,1.0004 / 0,0.1", "info", "clipped for calibration"),
        ("y,p / 1,0.1 / 0,0.9 / 1,0.2", "info", "“p” runs backwards"),
        ("y,p_a,p_b / a,90,10 / b,20,80", "info", "as percentages"),
        ("y,pred,p_a,p_b / a,a,0.9,0.1 / b,b,0.6,0.4", "info", "not the class with the highest score in 50%"),
        ("y,p / 0,0.1 / 1,0.9 / Total,1", "info", "Left out the line “Total 1”"),
        ("y,pred,p / 0,0,0.1 / 1,1,0.9 / 1,1", "warning", "may be cut short"),
    ],
)
def test_findings(rows, level, words):
    assert [found for text, found in findings(rows).items() if words in text] == [level]


def test_rounded_probabilities_need_no_warning():
    assert findings("y,p_a,p_b,p_c / a,0.33,0.33,0.33 / b,0.17,0.67,0.17") == {}


def test_a_backwards_score_is_never_flipped():
    (model,) = interpret(load_frame(TABLE.assign(y_prob=1 - P))).models
    assert np.array_equal(model.output.single_score.values, 1 - P)
    assert model.output.single_score.class_code == 1


def test_a_truth_that_is_really_the_prediction():
    upload = load_frame(pd.DataFrame({"label": (P >= 0.5) * 1, "prob": P}))
    with pytest.raises(RoleError, match="follows from the scores, so it is the prediction"):
        interpret(upload)
    assert "doubt" in [check.level for check in interpret(upload, Roles(truth="label")).checks]


def test_a_score_that_disagrees_with_the_predicted_labels():
    with pytest.raises(RoleError, match="do not follow from") as asked:
        interpret(load_frame(TABLE.assign(y_pred=RNG.permutation(TRUTH))))
    assert [candidate.roles.ignored for candidate in asked.value.candidates] == [("y_prob",), ("y_pred",)]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("is_correct", ~WRONG),
        ("flag", np.where(WRONG, "x", "o")),
        ("error", np.where(WRONG, "+", None)),
        ("loss", -np.log(P_TRUE)),
        ("z", -np.log(P_TRUE)),
        ("prob_true_class", P_TRUE),
        ("residual", TRUTH - P),
        ("uncertainty", 1 - P_TRUE),
        ("copy", TRUTH),
        ("folder", np.array(["cats", "dogs"])[TRUTH]),
        ("cell", np.array(["TN", "TP", "FP", "FN"])[TRUTH + 2 * WRONG]),
        ("breed", TRUTH * 10 + RNG.integers(0, 4, ROWS)),
    ],
)
def test_leaks(name, values):
    (model,) = interpret(load_frame(TABLE.assign(**{name: values}))).models
    assert list(model.leaks) == [name]
    assert not model.output.user_variants
    assert name not in model.column_roles


def test_honest_columns_are_no_leaks():
    honest = {
        "serial": np.argsort(np.argsort(TRUTH, kind="stable")),
        "patient_id": TRUTH * 1000 + RNG.integers(0, 20, ROWS),
        "strong": TRUTH + RNG.normal(0, 0.1, ROWS),
        "nearly": np.where(RNG.random(ROWS) < 0.97, TRUTH, 1 - TRUTH),
        "doubt": -np.abs(P - 0.5),
        "radius error": RNG.random(ROWS),
        "weak_spot": np.where(WRONG & (RNG.random(ROWS) < 0.5), "night", "day"),
        "constant": 1,
        "text": [f"note {number}" for number in range(ROWS)],
    }
    (model,) = interpret(load_frame(TABLE.assign(**honest))).models
    assert (model.leaks, model.leaks_by_absence) == ({}, ())
    assert not interpret(load_text("y,p,site\n0,0.1,a\n1,0.9,b\n1,0.3,b\n0,0.2,a")).models[0].leaks


def test_a_leak_by_absence():
    (model,) = interpret(load_frame(TABLE.assign(native=np.where(TRUTH, "NA", RNG.choice(["y", "n"], ROWS))))).models
    assert (model.leaks, model.leaks_by_absence) == ({}, ("native",))


def test_a_leak_is_a_variant_only_when_asked_for():
    reading = interpret(load_frame(TABLE.assign(loss=-np.log(P_TRUE))), Roles(wrongness=("loss",)))
    assert "loss" in reading.models[0].output.user_variants
    assert [check.level for check in reading.checks if "too good to be true" in check.finding] == ["doubt"]


def doubts(table):
    return " ".join(check.finding for check in interpret(load_frame(table)).checks if check.level == "doubt")


def test_results_that_are_hard_to_believe():
    three, names = RNG.integers(0, 3, ROWS), np.array(["ant", "bee", "cat"])
    assert "All 600 rows are right" in doubts(pd.DataFrame({"y_true": TRUTH, "y_pred": TRUTH}))
    assert "far below" in doubts(pd.DataFrame({"y_true": TRUTH, "y_pred": (P < 0.5) * 1}))
    assert "under other names" in doubts(pd.DataFrame({"y_true": names[three], "y_pred": names[2 - three]}))
    assert "runs backwards" in doubts(TABLE.assign(y_prob=1 - P))


def test_weak_models_raise_no_doubt():
    rare = (P > 0.97) * 1
    assert not doubts(pd.DataFrame({"y_true": rare, "y_pred": (P > 0.2) * 1}))
    assert not doubts(pd.DataFrame({"y_true": RNG.integers(0, 5, ROWS), "y_pred": RNG.integers(0, 5, ROWS)}))


def test_one_infinite_probability_costs_one_row():
    (model,) = interpret(load_frame(TABLE.assign(y_prob=[np.inf, *P[1:]]))).models
    assert model.output.single_score.kind == "probability"
    assert np.array_equal(scored_rows(model).output.single_score.values, P[1:])


def test_an_infinite_raw_score_is_quoted_by_its_finite_range():
    assert "“score” runs from -3 to 7, so it is read as a raw score." in findings("y,score / 0,-3 / 0,7 / 1,inf")


@pytest.mark.parametrize("kind", [np.float32, np.float64])
def test_masked_logits_are_minus_infinity(kind):
    logits = RNG.normal(size=(ROWS, 3)).astype(kind)
    logits[::7, 1] = logits[::14, 2] = np.finfo(kind).min
    table = pd.DataFrame(logits).add_prefix("logit_").assign(y_true=RNG.integers(0, 3, ROWS))
    assert np.array_equal(np.isinf(interpret(load_frame(table)).models[0].output.logits), logits < -1e30)


def test_an_infinite_probability_does_not_make_the_others_percentages():
    (read,) = interpret(load_text("y,p\n0,0.2\n1,0.9\n1,inf\n0,0.4"), Roles(truth="y", probabilities=("p",))).models
    assert scored_rows(read).output.single_score.values.tolist() == [0.2, 0.9, 0.4]
    assert not read.output.in_percent
