"""Three or more classes, with no label chosen, are judged as a whole."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from sklearn import metrics

import errdash
from errdash.analyses.classification.each_class import class_chart
from errdash.evaluation import all_classes
from tests.support.animals import animals
from tests.support.data import multiclass, view_of
from tests.support.pages import plain


def draw_logits(classes, rows=600, seed=0, skill=2.0):
    random = np.random.default_rng(seed)
    truth = random.integers(classes, size=rows)
    return truth, random.normal(size=(rows, classes)) + skill * np.eye(classes)[truth]


@pytest.mark.parametrize("role", ["logits", "probabilities"])
def test_areas_and_top_k_are_those_of_scikit_learn(role):
    truth, logits = draw_logits(8)
    chances, weights = softmax(logits, axis=1), np.random.default_rng(2).uniform(0.5, 5, len(truth))
    frame = pd.DataFrame(logits if role == "logits" else chances).add_prefix("s_")
    result = errdash.evaluate(frame.assign(y=truth, w=weights), truth="y", weight="w", **{role: list(frame)})
    model = result.to_dict()["models"][0]
    for key, measure in (("roc_auc", metrics.roc_auc_score), ("average_precision", metrics.average_precision_score)):
        expected = measure(np.eye(8)[truth], chances, average=None, sample_weight=weights)
        assert [areas[key]["value"] for areas in model["per_class"]["classes"].values()] == pytest.approx(expected)
        macro = model["per_class"]["macro"][key]
        assert macro["low"] < macro["value"] == pytest.approx(expected.mean()) and macro["value"] < macro["high"]
    for k in (2, 5):
        expected = metrics.top_k_accuracy_score(truth, chances, k=k, sample_weight=weights)
        assert model["top_k"][str(k)]["value"] == pytest.approx(expected)
    assert len([trace for trace in result.figure("pr").data if trace.showlegend]) == 4


def test_a_tie_counts_in_part_and_an_absent_class_is_left_out():
    chances = [[0.7, 0.1, 0.1, 0.1], [0.25, 0.25, 0.25, 0.25], [0.1, 0.2, 0.6, 0.1]]
    model = errdash.evaluate(truth=[1, 0, 2], probabilities=np.array(chances), classes=list("0123")).to_dict()
    model = model["models"][0]
    assert list(model["top_k"]) == ["2"] and model["top_k"]["2"]["value"] == pytest.approx((1 / 3 + 1 / 2 + 1) / 3)
    assert model["per_class"]["classes"]["3"]["roc_auc"]["value"] is None
    assert model["per_class"]["macro"]["roc_auc"]["value"] == pytest.approx((0.5 + 0 + 1) / 3)


def test_labels_alone_add_nothing():
    result = errdash.evaluate(truth=list("abcabc"), pred=list("abcabb"))
    model = result.to_dict()["models"][0]
    assert "this file has only labels" in plain(result.to_html()) and "Macro F1" in result.to_markdown()
    assert model["top_k"] is None and "roc_auc" not in model["per_class"]["classes"]["a"]


def test_the_macro_interval_is_as_wide_as_the_samples_vary(monkeypatch):
    def measure(seed):
        truth, logits = draw_logits(5, 400, seed, skill=1.2)
        return errdash.evaluate(truth=truth, logits=logits).metrics["macro_roc_auc"]

    areas = [measure(seed) for seed in range(60)]
    errors = [(area.high - area.low) / 3.92 for area in areas]
    assert np.mean(errors) == pytest.approx(np.std([area.value for area in areas]), rel=0.25)
    monkeypatch.setattr(all_classes, "MOST_PLACED_ROWS", 0)
    assert measure(0).low < areas[0].low < areas[0].high < measure(0).high


def test_no_sentence_is_about_the_default_class():
    result = errdash.evaluate(animals(), by=["site"])
    model = result.to_dict()["models"][0]
    assert model["positive"]["label"] == "fox" and model["weak_spots"]["in"] == "errors"
    assert all(group["recall"] is None and group["accuracy"] for group in model["subgroups"])
    for text in (result.to_text(full=True), result.to_markdown(), plain(result._repr_html_()), plain(result.to_html())):
        assert "“fox”" not in text and "Macro F1" in text
    assert "“fox”" in errdash.evaluate(animals(), positive="fox").to_markdown()


@pytest.mark.parametrize(
    ("options", "offer"),
    [
        ({"require": ["f1 >= 0.9"]}, "macro_f1"),
        ({"require": ["roc_auc.low >= 0.9"]}, "macro_roc_auc"),
        ({"require": ["npv >= 0.9"]}, "accuracy"),
        ({"threshold": 0.5}, "threshold"),
        ({"fp_cost": 1, "fn_cost": 5}, "costs"),
        ({"prevalence": 0.1}, "share in real use"),
        ({"weak_spots_in": "misses"}, "all errors"),
        ({"sections": ["gains"]}, "gains"),
    ],
)
def test_what_is_about_one_class_needs_its_label(options, offer):
    with pytest.raises(errdash.InputError, match=f"{offer}.*--positive"):
        errdash.evaluate(animals(), **options).to_dict()
    assert errdash.evaluate(animals(), positive="dog", **options).to_dict()["models"][0]["positive"]["label"] == "dog"


def test_a_single_score_names_its_class():
    frame = animals()[["y_true", "prob_dog"]]
    result = errdash.evaluate(frame, score="prob_dog", score_label="dog", threshold=0.5, require=["recall > 0"])
    assert result.passed and "“dog”" in result.to_markdown()


def test_a_worse_model_fails_on_macro_figures():
    old = animals()
    new = old.rename(columns={"prob_dog": "prob_eel", "prob_eel": "prob_dog"})
    with pytest.raises(errdash.InputError, match="macro_f1"):
        errdash.evaluate({"old": old, "new": new}, fail_if_worse=["f1"]).to_dict()
    result = errdash.evaluate({"old": old, "new": new}, fail_if_worse=["macro_f1", "macro_roc_auc", "top_2_accuracy"])
    assert [gate["passed"] for gate in result.to_dict()["gates"]][:2] == [False, False]
    assert "“fox”" not in result.to_markdown() and result.figure("roc").data


def test_an_engine_is_about_all_classes_too():
    table = pytest.importorskip("polars").from_dict(animals().to_dict("list")).lazy()
    result = errdash.evaluate(table)
    assert "“fox”" not in result.to_text(full=True) and "Macro F1" in result.to_markdown()
    with pytest.raises(errdash.InputError, match="--positive"):
        errdash.evaluate(table, threshold=0.5).to_dict()


def test_an_unscored_row_ranks_worst_and_is_in_no_top_k():
    frame = animals()
    columns = [name for name in frame if name.startswith("prob_")]
    frame.loc[::10, columns] = np.nan
    model, scored = errdash.evaluate(frame).to_dict()["models"][0], frame.dropna()
    within = metrics.top_k_accuracy_score(scored.y_true, scored[columns], k=2, normalize=False)
    assert model["top_k"]["2"]["value"] == pytest.approx(within / len(frame))
    area = metrics.roc_auc_score(frame.y_true == "dog", frame.prob_dog.fillna(2 - 3 * (frame.y_true == "dog")))
    assert model["per_class"]["classes"]["dog"]["roc_auc"]["value"] == pytest.approx(area)


def test_a_colour_is_one_class_in_both_plots_of_many_classes():
    model = view_of(multiclass(names=tuple("abcdefghij")))
    roc, pr = (class_chart(model, key).figure["data"] for key in ("roc_auc", "average_precision"))
    roc_colours, pr_colours = (
        {trace["name"][0]: trace["line"]["color"] for trace in traces if trace.get("line", {}).get("width") == 1.4}
        for traces in (roc, pr)
    )
    assert len(roc_colours) == 3 and roc_colours == pr_colours
