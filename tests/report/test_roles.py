"""The roles that the JSON states read the same model again."""

import pandas as pd
import pytest

import errdash
from tests.support.kinds import GRADED, graded, multi_label

FIRST, SECOND, TAGS = graded(), graded(skill=2), multi_label()
SCORED = pd.DataFrame({"y_true": TAGS.true_cat, "svm_prob": TAGS.prob_cat, "rf_prob": multi_label(noise=2).prob_cat})
TABLES = {
    "graded": FIRST,
    "multi-label": TAGS,
    "scores": SCORED,
    "labels and scores": SCORED.assign(svm_pred=(SCORED.svm_prob > 0.5) * 1, rf_pred=(SCORED.rf_prob > 0.5) * 1),
    "grades": FIRST.iloc[:, 1:4].add_prefix("a_").join(SECOND.iloc[:, 1:4].add_prefix("b_")),
}


def test_detected_roles_are_stated_as_options():
    assert errdash.evaluate(FIRST).to_dict()["models"][0]["roles"] == GRADED | {"id": "id"}


@pytest.mark.parametrize("name", TABLES)
def test_each_models_roles_give_it_again(name):
    models = errdash.evaluate(TABLES[name]).to_dict()["models"]
    assert len(models) == (1 if name in ("graded", "multi-label") else 2)
    for model in models:
        (again,) = errdash.evaluate(TABLES[name], **model["roles"], exact_roles=True).to_dict()["models"]
        for key in ("roles", "accuracy", "positive", "variants", "labels"):
            assert again[key] == model[key]
