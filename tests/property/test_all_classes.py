"""The cases with many classes, once more without a chosen label."""

from dataclasses import replace
from operator import itemgetter

import numpy as np
import pytest

from errdash.options import DECISION_OPTIONS
from tests.property import reference
from tests.property.cases import ALL_SEEDS, ANIMALS, CLASS_SCORES, DEFAULT_SEEDS, draw_file_ways
from tests.property.outcomes import assert_agrees, evaluate
from tests.support.depth import some_thorough

SEEDS = [seed for seed in ALL_SEEDS if draw_file_ways(seed)["kind"].startswith("class")]


def expect_all_classes(rows):
    classes = {}
    for name in ANIMALS:
        wrong_end = np.where(rows.truth == name, -np.inf, np.inf)
        scores = rows.chances.map(itemgetter(name)).where(rows.is_scored, wrong_end)
        areas = reference.measure_ranking(rows.truth == name, scores, rows.weight)
        classes[name] = dict(zip(("roc_auc", "average_precision"), areas, strict=True))
    macro = {key: np.mean([areas[key] for areas in classes.values()]) for key in ("roc_auc", "average_precision")}
    credits = []
    for truth, scores in zip(rows.truth, rows[CLASS_SCORES].to_numpy(), strict=True):
        places = np.flatnonzero(np.sort(scores)[::-1] == scores[ANIMALS.index(truth)])
        credits.append(0 if np.isnan(scores).any() else np.mean(places < 2))
    return {
        "accuracy": np.average(rows.own == rows.truth, weights=rows.weight),
        "top_k": {"2": np.average(credits, weights=rows.weight)},
        "per_class": {"classes": classes, "macro": macro},
    }


@pytest.mark.parametrize("seed", some_thorough(SEEDS, lambda place: SEEDS[place] in DEFAULT_SEEDS))
def test_without_a_label_the_model_is_about_all_classes(case):
    options = {name: value for name, value in case.options.items() if name not in ("prevalence", *DECISION_OPTIONS)}
    case = replace(case, options=options)
    result = evaluate(case, positive=None)
    for model, frame in zip(result.to_dict()["models"], case.frames.values(), strict=True):
        assert_agrees(model, expect_all_classes(reference.split_rows(case, frame)[1]))
    assert "positive label" not in result.to_text(full=True)
