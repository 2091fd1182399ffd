"""Several labels a row, against scikit-learn and against the same label as a two-class file."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import errdash
from tests.support.kinds import LABELS, MULTI_LABEL, multi_label

FRAME = multi_label()
TRUTH, SCORES = (FRAME[MULTI_LABEL[role]].to_numpy() for role in ("one_hot", "probabilities"))


def model(frame=FRAME, roles=MULTI_LABEL, **options):
    return errdash.evaluate(frame, **roles, **options).to_dict()["models"][0]


def expected(truth, scores, average):
    rates = metrics.precision_recall_fscore_support(truth, scores >= 0.5, average=average, zero_division=0)
    return dict(zip(("precision", "recall", "f1"), rates, strict=False)) | {
        "roc_auc": metrics.roc_auc_score(truth, scores, average=average),
        "average_precision": metrics.average_precision_score(truth, scores, average=average),
    }


def lists(flags, write):
    return [write([label for label, has in zip(LABELS, row, strict=True) if has]) for row in flags]


@pytest.mark.parametrize("where", [None, "site = north"])
def test_labels_and_averages_agree_with_scikit_learn(where):
    found, kept = model(where=where), (FRAME.site == "north") | (where is None)
    for kind in ("macro", "micro"):
        for key, value in expected(TRUTH[kept], SCORES[kept], kind).items():
            assert found["label_averages"][kind][key]["value"] == pytest.approx(value)
    for key, values in expected(TRUTH[kept], SCORES[kept], None).items():
        assert [found["labels"][label][key]["value"] for label in LABELS] == pytest.approx(values)
    assert [found["labels"][label]["positives"] for label in LABELS] == TRUTH[kept].sum(axis=0).tolist()


def test_roles_are_found_unaided():
    assert model(roles={}) == model()


def test_intervals_match_a_bootstrap_over_rows():
    found, generator = model()["label_averages"], np.random.default_rng(0)
    samples = generator.integers(len(FRAME), size=(80, len(FRAME)))
    for kind in ("macro", "micro"):
        draws = pd.DataFrame([expected(TRUTH[rows], SCORES[rows], kind) for rows in samples])
        for key, spread in draws.std().items():
            assert (found[kind][key]["high"] - found[kind][key]["low"]) / 3.92 == pytest.approx(spread, rel=0.25)


@pytest.mark.parametrize("rule", [{}, {"threshold": 0.3}, {"band": "0.2,0.7"}, {"min_recall": 0.9}])
def test_a_label_is_a_two_class_file(rule):
    alone = pd.DataFrame({"y": np.where(FRAME.true_fox, "fox", "not fox"), "p": FRAME.prob_fox})
    wanted, found = model(alone, {"truth": "y", "score": "p"}, positive="fox", **rule), model(positive="fox", **rule)
    for key in ("accuracy", "positive", "variants", "band"):
        assert found[key] == wanted[key]
    assert found["calibration"]["brier"] == wanted["calibration"]["brier"]


@pytest.mark.parametrize("write", ["|".join, ", ".join, " ".join, str, list])
def test_lists_of_labels_read_like_columns(write):
    frame = FRAME.drop(columns=MULTI_LABEL["one_hot"]).assign(tags=lists(TRUTH, write))
    roles = {"multi_label": True, "truth": "tags", "probabilities": MULTI_LABEL["probabilities"]}
    assert model(frame, roles)["labels"] == model()["labels"]


def test_predicted_lists_and_vectors():
    frame = pd.DataFrame({"gold": lists(TRUTH, "|".join), "given": lists(SCORES >= 0.5, "|".join), "id": FRAME.id})
    found = model(frame, {"multi_label": True, "truth": "gold", "pred": "given"})
    assert found["label_averages"]["micro"]["f1"]["value"] == pytest.approx(expected(TRUTH, SCORES, "micro")["f1"])
    vectors = pd.DataFrame({"y": TRUTH.tolist(), "p": SCORES.tolist()})
    roles = {"multi_label": True, "truth": "y", "probabilities": ["p"], "classes": LABELS}
    assert model(vectors, roles)["labels"] == model()["labels"]


def test_a_label_that_never_occurs_leaves_the_macro_area():
    found = model(FRAME.assign(true_fox=0))
    assert found["labels"]["fox"]["roc_auc"]["value"] is None
    area = metrics.roc_auc_score(TRUTH[:, :2], SCORES[:, :2])
    assert found["label_averages"]["macro"]["roc_auc"]["value"] == pytest.approx(area)


def test_bad_input_names_its_cause():
    with pytest.raises(errdash.InputError, match="“cat”, “dog” and “fox”"):
        model(positive="owl")
    with pytest.raises(errdash.InputError, match="“true_cat” holds “2”"):
        model(FRAME.assign(true_cat=FRAME.true_cat * 2))


def test_compare_leads_with_the_averages():
    result = errdash.evaluate([multi_label(noise=3), FRAME], **MULTI_LABEL)
    compared = " ".join(result.to_text(full=True).partition("Which model is better?")[2].split())
    assert "= Over all labels, “model 2” is best on macro average precision" in compared
    assert "All labels" in result.to_text(full=True) and "Macro average" in result.to_html()
