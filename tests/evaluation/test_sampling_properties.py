"""What must hold for every metric at once, with weights and groups."""

import re

import numpy as np
import pytest
from pytest import approx
from sklearn import metrics

import errdash
from benchmarks.sampling import World, simulate
from tests.support.data import binary, leaves, model_dict, multiclass
from tests.support.depth import some_thorough

NAMES = ["ant", "bee", "cat", "dog"]
OPTIONS = [{}, {"threshold": 0.3, "review_budget": 0.2}, {"min_recall": 0.8, "min_precision": 0.9, "max_error": 0.2}]


def sampled(frame, seed):
    generator = np.random.default_rng(seed)
    return frame.assign(w=generator.lognormal(0, 0.7, len(frame)), g=generator.integers(0, 90, len(frame)))


def estimates(result):
    return {
        path: value
        for path, value in leaves(result).items()
        if value is not None and re.search("/(value|low|high|p)$", path)
        if "/worse_in/" not in path  # it is confirmed on one half of the rows, which their content decides
    }


@pytest.mark.parametrize("seed", range(3))
def test_weights_match_scikit_learn(seed):
    frame = sampled(binary(seed=seed, decimals=(None, 2, 1)[seed]), seed)
    found, y, p, w = model_dict(frame, weight="w"), frame.y_true, frame.p, {"sample_weight": frame.w}
    said = (p >= 0.5).astype(int)
    wrong, doubt = said != y, -np.abs(p - 0.5).round(12)
    expected = {
        "/accuracy": metrics.accuracy_score(y, said, **w),
        "/balanced_accuracy": metrics.balanced_accuracy_score(y, said, **w),
        "/mcc": metrics.matthews_corrcoef(y, said, **w),
        "/positive/precision": metrics.precision_score(y, said, **w),
        "/positive/recall": metrics.recall_score(y, said, **w),
        "/positive/f1": metrics.f1_score(y, said, **w),
        "/positive/specificity": metrics.recall_score(y, said, pos_label=0, **w),
        "/positive/roc_auc": metrics.roc_auc_score(y, p, **w),
        "/positive/average_precision": metrics.average_precision_score(y, p, **w),
        "/calibration/brier": metrics.brier_score_loss(y, p, **w),
        "/calibration/log_loss": metrics.log_loss(y, p, **w),
        "/variants/confidence/roc_auc_wrong": metrics.roc_auc_score(wrong, doubt, **w),
        "/variants/confidence/pr_auc_wrong": metrics.average_precision_score(wrong, doubt, **w),
    }
    assert {path: leaves(found)[f"{path}/value"] for path in expected} == approx(expected)
    cells = [found["positive"][cell] for cell in ("tn", "fp", "fn", "tp")]
    assert cells == approx(metrics.confusion_matrix(y, said, **w).ravel()) and found["rows"] == len(frame)


def test_weighted_classes_match_scikit_learn_and_their_own_counts():
    frame = sampled(multiclass(), 0)
    said = frame[[name for name in frame if name.endswith(tuple(NAMES))]].to_numpy().argmax(axis=1)
    found = model_dict(frame, weight="w", group="g", positive="bee")
    expected = metrics.f1_score(frame.y_true, np.array(NAMES)[said], average="macro", sample_weight=frame.w)
    assert found["per_class"]["macro"]["f1"]["value"] == approx(expected)
    for rate in ("precision", "recall", "f1"):
        assert found["per_class"]["classes"]["bee"][rate] == approx(found["positive"][rate])


@pytest.mark.parametrize("options", OPTIONS)
@pytest.mark.parametrize("group", [None, "g"])
def test_scaling_all_weights_changes_no_rate_or_interval(options, group):
    first = sampled(binary(), 1)
    frames = [first, first.assign(p=first.p.where(first.index % 5 > 0, 1 - first.p))]
    one, other = (
        errdash.evaluate([frame.assign(w=frame.w * scale) for frame in frames], weight="w", group=group, **options)
        for scale in (1, 1e-4)
    )
    assert estimates(other.to_dict()) == approx(estimates(one.to_dict()), rel=1e-6)


def test_equal_weights_change_no_value():
    frame = binary(decimals=2)
    plain, weighted = (estimates(model_dict(frame.assign(w=0.37), weight=name)) for name in (None, "w"))
    values = [path for path in plain if path.endswith("value")]
    assert [weighted[path] for path in values] == approx([plain[path] for path in values])


@pytest.mark.parametrize("options", [{}, {"threshold": 0.3, "reject_threshold": 0.7}])
@pytest.mark.parametrize("weight", [None, "w"])
def test_copying_every_row_within_its_group_narrows_nothing(options, weight):
    frame = sampled(binary(), 2)
    once, thrice = (
        estimates(model_dict(rows, group="g", weight=weight, **options))
        for rows in (frame, frame.loc[frame.index.repeat(3)].reset_index(drop=True))
    )
    widths = {path: once[path[:-3] + "high"] - once[path] for path in once if path.endswith("/low")}
    narrowed = {path for path, width in widths.items() if thrice[path[:-3] + "high"] - thrice[path] < 0.98 * width}
    assert len(widths) > 20 and not narrowed


def test_a_prevalence_follows_bayes_rule():
    plain, found = (model_dict(binary(), prevalence=share)["positive"] for share in (None, 0.01))
    recall, specificity = plain["recall"], plain["specificity"]["value"]
    assert found["recall"] == approx(recall)
    hits = 0.01 * recall["value"]
    assert found["precision"]["value"] == approx(hits / (hits + 0.99 * (1 - specificity)))


@pytest.mark.parametrize(
    "world", some_thorough([World(100, 10), World(2000, 1, 20), World(300, 5, 20)], lambda at: at < 2)
)
def test_intervals_tests_and_guarantees_keep_their_word(world):
    rates = simulate(world, 40, 200_000)
    assert np.mean(list(rates.covered.values())) > 0.91
    assert np.mean(list(rates.winners.values())) < 0.08
    assert np.mean(list(rates.broken.values())) < 0.08


def test_rows_with_other_weights_are_not_paired():
    first = sampled(binary(), 0)
    for weights, is_paired in ((first.w * 3, True), (first.w[::-1].to_numpy(), False)):
        result = errdash.evaluate([first, first.assign(w=weights)], weight="w").to_dict()
        assert result["pairings"][0]["paired"] is is_paired
