"""Leaving a row unanswered is worth no more than answering it wrongly."""

import numpy as np
import pandas as pd
import pytest

import errdash
from tests.support.data import model_dict

RATES = ("precision", "recall", "f1", "specificity", "npv")
AREAS = ("roc_auc", "average_precision")
NAMES = np.array(["ant", "bee", "cat"])


def draw_two_classes(seed):
    """Return the rows with some scores blank, and with those as wrong as can be."""
    random = np.random.default_rng(seed)
    truth = random.integers(2, size=120)
    chance = (0.3 + 0.4 * truth + random.normal(0, 0.2, 120)).clip(0.01, 0.99)
    frame = pd.DataFrame({"y_true": truth, "y_prob": chance})
    if seed % 2:
        frame["sample_weight"] = random.uniform(1, 5, 120)
    is_blank = random.random(120) < 0.1
    return [frame.assign(y_prob=np.where(is_blank, filler, chance)) for filler in (np.nan, 1.0 - truth)]


def read_figures(model, keys):
    figures = {key: model["positive"][key]["value"] for key in keys}
    figures |= {key: model[key]["value"] for key in ("accuracy", "balanced_accuracy", "mcc")}
    return figures | {f"macro {key}": value["value"] for key, value in model["per_class"]["macro"].items()}


@pytest.mark.parametrize("options", [{}, {"threshold": 0.3}, {"band": (0.4, 0.6)}, {"best_f1": True}])
@pytest.mark.parametrize("seed", range(4))
def test_of_two_classes_a_blank_is_the_worst_answer(seed, options):
    blank, worst = (model_dict(frame, **options) for frame in draw_two_classes(seed))
    if "best_f1" in options:  # the worst answers can be flagged, at a threshold of 0
        worst = model_dict(draw_two_classes(seed)[1], threshold=blank["decision"]["threshold"])
    assert blank["unanswered"] > 0
    assert read_figures(blank, RATES + AREAS) == pytest.approx(read_figures(worst, RATES + AREAS))
    for cell in ("tp", "fp", "fn", "tn"):
        assert blank["positive"][cell] == pytest.approx(worst["positive"][cell])


@pytest.mark.parametrize("seed", range(6))
def test_of_many_classes_a_blank_never_beats_the_right_answer_nor_the_worst_for_the_label(seed):
    random = np.random.default_rng(seed)
    truth = NAMES[random.integers(3, size=90)]
    answers = np.where(random.random(90) < 0.7, truth, NAMES[random.integers(3, size=90)])
    is_blank = random.random(90) < 0.1
    blank, right, worst = (
        model_dict(pd.DataFrame({"y_true": truth, "y_pred": np.where(is_blank, filler, answers)}), positive="cat")
        for filler in (None, truth, np.where(truth == "cat", "ant", "cat"))
    )
    best = read_figures(right, RATES)
    assert all(value <= best[key] for key, value in read_figures(blank, RATES).items())
    for key in RATES + AREAS:
        assert blank["positive"][key] == worst["positive"][key]


@pytest.mark.parametrize("seed", [0, 2])
def test_a_saved_rule_counts_blanks_as_the_report_does(seed):
    blank, worst = draw_two_classes(seed)
    applied = errdash.evaluate(blank, threshold=0.5).rule().apply(blank).to_dict()
    is_flagged, is_positive = worst.y_prob >= 0.5, worst.y_true == 1
    wanted = {
        "accuracy": (is_flagged == is_positive).mean(),
        "precision": is_positive[is_flagged].mean(),
        "recall": is_flagged[is_positive].mean(),
    }
    for key, value in wanted.items():
        assert applied["planned"][key] == pytest.approx(value)
        assert applied["observed"][key]["value"] == pytest.approx(value)
        assert applied["expected"][key]["low"] <= value <= applied["expected"][key]["high"]
    assert applied["planned"]["decisions"]["review"] == pytest.approx(blank.y_prob.isna().mean())
