"""Intervals and a guaranteed recall, where a sample may lack the heavy row or the group that matters most."""

import json
import math

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import errdash
from benchmarks.sampling import DESIGNS, simulate_design
from errdash.metrics import ranking
from errdash.metrics.estimate import Estimate, proportion
from errdash.metrics.guarantee import certify_recall
from errdash.metrics.sampling import Sampling
from errdash.metrics.sweep import Sweep
from tests.support.depth import some_thorough


def draw(rows=2000):
    generator = np.random.default_rng(1)
    positive = generator.random(rows) < 0.2
    return generator.normal(size=rows) + 2 * positive, positive


@pytest.mark.parametrize(
    "name", some_thorough(["low scores 1 in 50", "heavy weights", "few uneven groups"], lambda at: at < 2)
)
def test_intervals_cover_and_the_recall_holds(name):
    figures = simulate_design(DESIGNS[name], 100)
    assert min(figures["roc_auc"], figures["accuracy"], figures["brier"]) >= 0.9
    assert figures["broken"] <= 0.05


@pytest.mark.parametrize("others_weight", [1, 20, 0.05])
@pytest.mark.parametrize("target", [0.5, 0.9, 0.99])
def test_weights_that_go_by_the_class_certify_the_recall_of_equal_rows(others_weight, target):
    scores, positive = draw()
    plain = Sweep.of(scores, positive)
    weighted = Sweep.of(scores, positive, Sampling(weights=np.where(positive, 1.0, others_weight)))
    missed = [
        sweep.events.below(sweep.all.value_at(certify_recall(sweep, target, 0.05).cut)) for sweep in (plain, weighted)
    ]
    assert missed[0] - 2 <= round(missed[1]) <= missed[0]  # the candidates lie up to two positives apart


@pytest.mark.parametrize("light_others", [0, 100])
def test_one_heavy_positive_that_was_never_drawn_would_break_the_recall(light_others):
    scores = np.r_[np.linspace(0, 0.1, 80), np.linspace(0.2, 0.6, light_others), np.linspace(0.3, 1, 200)]
    positive = np.arange(len(scores)) >= 80 + light_others
    sweep = Sweep.of(scores, positive, Sampling(weights=np.where(scores <= 0.1, 50.0, 1)))
    refused = certify_recall(sweep, 0.9, 0.05)
    assert refused.cut is None and refused.highest_target < 200 / 250
    assert certify_recall(sweep, refused.highest_target, 0.05).cut is not None


@pytest.mark.parametrize(("groups", "is_certified"), [(25, False), (40, True)])
def test_a_recall_needs_as_many_groups_as_it_would_need_rows(groups, is_certified):
    scores, positive = draw(8000)
    sweep = Sweep.of(scores, positive, Sampling(groups=np.arange(8000) % groups))
    assert (certify_recall(sweep, 0.9, 0.05).cut is not None) is is_certified


@pytest.mark.parametrize("hits", [0, 3, 50])
def test_equal_weights_keep_wilsons_interval(hits):
    found = Sampling(weights=np.full(50, 0.3)).share(np.arange(50) < hits)
    assert found.to_dict() == approx(proportion(hits, 50).to_dict())


def test_equal_weights_keep_delongs_interval():
    scores, positive = draw()
    plain, weighted = (Sweep.of(scores, positive, Sampling(weights=weights)) for weights in (None, np.full(2000, 7.0)))
    expected = ranking.estimate(ranking.ROC_AUC, plain).low
    assert ranking.estimate(ranking.ROC_AUC, weighted).low == approx(expected, abs=1e-4)


@pytest.mark.parametrize("options", [{"group": "g"}, {"weight": "w"}, {"group": "g", "weight": "w"}])
def test_a_perfect_class_has_an_interval_and_valid_json(options):
    frame = pd.DataFrame({"y_true": list("xxyyzzzx"), "y_pred": list("xyyyzzzx"), "g": list("ppqqrrss")})
    results = errdash.evaluate(frame.assign(w=np.linspace(0.1, 3, 8)), **options).to_dict()
    precision = json.loads(json.dumps(results, allow_nan=False))["models"][0]["per_class"]["classes"]["z"]["precision"]
    assert 0 < precision["low"] < precision["value"] == precision["high"] == 1


def test_a_class_has_one_interval_as_the_positive_label_and_among_the_others():
    generator = np.random.default_rng(2)
    truth, other = generator.choice(list("xyz"), (2, 300))
    frame = pd.DataFrame({"y_true": truth, "y_pred": np.where(generator.random(300) < 0.8, truth, other)})
    weighted = frame.assign(w=generator.lognormal(0, 2, 300))
    model = errdash.evaluate(weighted, weight="w", positive="y").to_dict()["models"][0]
    for rate in ("precision", "recall", "f1"):
        assert model["per_class"]["classes"]["y"][rate] == approx(model["positive"][rate])


def test_an_estimate_writes_no_nan():
    assert Estimate(0.5, math.nan, 1.0).to_dict() == {"value": 0.5}
    assert Estimate(math.nan).to_dict()["value"] is None
