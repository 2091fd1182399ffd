"""Which model is better, under the decision in force."""

import numpy as np
import pytest
from scipy.special import expit, logit

import errdash
from tests.support.data import binary, multiclass, rare
from tests.support.depth import some_thorough


def blurred(frame, noise, seed=99):
    return frame.assign(p=expit(logit(frame.p) + np.random.default_rng(seed).normal(0, noise, len(frame))))


def read_text(result):
    return " ".join(result.to_text(full=True).split())


def test_the_headline_is_about_the_best_model_whatever_the_baseline():
    frame = binary(4000)
    result = errdash.evaluate([blurred(frame, 3), blurred(frame, 2), frame], baseline="model 2")
    report = result.to_dict()
    assert (report["ranking"]["best"], report["ranking"]["too_close_to_call"]) == ("model 3", [])
    assert {comparison["baseline"] for comparison in report["comparisons"]} == {"model 2"}
    assert "“model 3” is best on accuracy" in read_text(result) and "Against the baseline “model 2”" in result.to_html()


def test_a_model_that_finds_nothing_never_wins():
    frame = rare()
    silent, eager = frame.assign(p=frame.p / 3), frame.assign(p=expit(logit(frame.p) + 3))
    report = errdash.evaluate([silent, eager]).to_dict()
    assert report["models"][0]["accuracy"]["value"] > report["models"][1]["accuracy"]["value"]
    assert (report["ranking"]["best"], report["ranking"]["metric"]) == ("model 2", "f1")
    sharper = errdash.evaluate([silent, blurred(eager, 2)])
    assert "“model 1” finds no “1” row" in read_text(sharper) and "“model 1” is best" not in read_text(sharper)


def test_a_model_that_cannot_meet_the_rule_is_named_and_not_judged_by_its_own_labels():
    frame = binary(2000)
    models = [frame, frame.assign(p=frame.p.clip(0, 0.6))]
    with pytest.raises(errdash.InputError, match="model 2: No threshold reaches"):
        errdash.evaluate(models, min_precision=0.95)
    result = errdash.evaluate(models, min_precision=0.95, keep_going=True)
    report = result.to_dict()
    assert report["ranking"]["without_decision"] == ["model 2"] and "“model 2” is compared only on" in read_text(result)
    assert {comparison["metric"] for comparison in report["comparisons"]} == {
        "roc_auc",
        "average_precision",
        "brier",
        "log_loss",
    }


def test_many_classes_are_compared_on_macro_averages():
    frame = multiclass(2000)[["y_true", "y_pred"]]
    worse = frame.assign(y_pred=frame.y_pred.mask(frame.index % 4 == 0, "ant"))
    verdicts = {c["metric"]: c["verdict"] for c in errdash.evaluate([frame, worse]).to_dict()["comparisons"]}
    assert verdicts["macro_f1"] == verdicts["macro_recall"] == "worse"


@pytest.mark.parametrize(
    "rule",
    some_thorough(
        [{"min_recall": 0.9}, {"min_recall": 0.9, "min_precision": 0.9}, {"best_f1": True}], lambda at: at == 0
    ),
)
def test_equal_models_rarely_get_a_winner_at_tuned_thresholds(rule):
    winners = 0
    for seed in range(60):
        frame = binary(600, seed)
        report = errdash.evaluate([blurred(frame, 1, 100 + seed), blurred(frame, 1, 200 + seed)], **rule).to_dict()
        winners += not report["ranking"]["too_close_to_call"]
    assert winners <= 6


def test_files_that_overlap_in_part_give_one_accuracy_a_model():
    frame = binary(1000).assign(id=[f"r{row}" for row in range(1000)])
    result = errdash.evaluate([frame, blurred(frame, 3).tail(700)])
    on_shared = ((frame.p >= 0.5) == frame.y_true).tail(700).mean()
    assert f"{on_shared:.1%}" != f"{result.to_dict()['models'][0]['accuracy']['value']:.1%}"
    text = read_text(result)
    comparison = text.partition("model 1 ===")[0] + text.partition("Compare ===")[2]
    assert (
        "on the 700 rows that both have" in comparison
        and f"{on_shared:.1%} " not in comparison.partition("All models")[0]
    )
    assert "(baseline)" not in comparison
