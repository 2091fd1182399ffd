"""Models on the same rows are compared on one truth, or not at all."""

import numpy as np
import pandas as pd
import pytest

import errdash


def scored(seed=0, rows=400):
    random = np.random.default_rng(seed)
    truth = random.integers(0, 2, rows)
    score = (0.3 + 0.4 * truth + random.normal(0, 0.2, rows)).clip(0.001, 0.999)
    return pd.DataFrame({"id": np.arange(rows), "y_true": truth, "y_prob": score})


def relabelled(frame):
    return frame.assign(y_true=frame.y_true.where(frame.id >= 30, 1 - frame.y_true))


@pytest.mark.parametrize("is_shuffled", [False, True])
@pytest.mark.parametrize("evidence", ["id", "scores", "labels"])
def test_two_truths_get_no_winner(evidence, is_shuffled):
    old, new = scored(), relabelled(scored())
    if evidence == "id":
        new = new.assign(y_prob=new.y_prob**2)
    elif evidence == "scores":
        old, new = old.drop(columns="id"), new.drop(columns="id")
    else:
        old, new = (part.assign(y_pred=(part.y_prob > 0.5) * 1).drop(columns="y_prob") for part in (old, new))
    with pytest.raises(errdash.InputError, match=r"“old” and “new”.* differs in 30 of 400.*--truth-file"):
        errdash.evaluate({"old": old, "new": new.sample(frac=1, random_state=0) if is_shuffled else new})


@pytest.mark.parametrize("dropped", [[], ["id"]])
def test_separate_samples_are_still_compared(dropped):
    result = errdash.evaluate([scored(seed).drop(columns=dropped) for seed in (0, 1)]).to_dict()
    assert not result["pairings"][0]["paired"]
    assert result["ranking"]["best"]


def test_a_truth_file_replaces_each_files_own_labels():
    old = scored()
    result = errdash.evaluate({"old": old, "new": relabelled(old)}, truth_file=old[["id", "y_true"]]).to_dict()
    accuracy = ((old.y_prob >= 0.5) == old.y_true).mean()
    assert {model["name"]: model["accuracy"]["value"] for model in result["models"]} == pytest.approx(
        {"old": accuracy, "new": accuracy}
    )
    assert (result["pairings"][0]["fixed"], result["pairings"][0]["broken"]) == (0, 0)


def test_a_file_without_labels_takes_the_only_truth():
    old = scored()
    new = old[["id"]].assign(y_prob=old.y_prob**2).sample(frac=1, random_state=0).reset_index(drop=True)
    _, model = errdash.evaluate({"old": old, "new": new}).to_dict()["models"]
    assert model["accuracy"]["value"] == pytest.approx(((old.y_prob**2 >= 0.5) == old.y_true).mean())
    with pytest.raises(errdash.InputError, match="no column with the true labels"):
        errdash.evaluate({"old": old, "other rows": scored(seed=1).drop(columns="y_true")})
