"""Tables of counts and stacked models are told by their values, and look-alikes are left alone."""

import numpy as np
import pandas as pd
import pytest

import errdash
from tests.support.seeds import seeds

ROWS = 200
TRUTH = np.random.default_rng(0).integers(0, 2, ROWS)


def stack(column, key="id", values=(1, 2, 3)):
    """The models err on their first 60, 40 and 20 rows."""
    parts = [
        pd.DataFrame(
            {column: value, key: np.arange(ROWS), "y_true": TRUTH, "y_pred": TRUTH ^ (np.arange(ROWS) < wrong)}
        )
        for value, wrong in zip(values, (60, 40, 20), strict=True)
    ]
    return pd.concat(parts, ignore_index=True)


def models_in(frame, **options):
    return errdash.evaluate(frame.reset_index(drop=True), **options).to_dict()["models"]


@pytest.mark.parametrize("column", ["model", "epoch", "checkpoint", "global_step", "max_depth"])
def test_the_same_ids_under_several_values_are_models(column):
    frame = stack(column).iloc[:-1].sample(frac=1, random_state=0).reset_index(drop=True)
    result = errdash.evaluate(frame).to_dict()
    assert [model["accuracy"]["value"] for model in result["models"]] == pytest.approx([0.7, 0.8, 179 / 199])
    assert [(pair["fixed"], pair["broken"]) for pair in result["pairings"]] == [(20, 0), (40, 0)]
    assert [model["rows"] for model in models_in(frame, ignore=[column])] == [599]


def test_without_ids_the_class_totals_tell():
    frame = stack("epoch").drop(columns="id").iloc[:-1].sample(frac=1, random_state=0)
    assert [model["rows"] for model in models_in(frame)] == [200, 200, 199]


def test_a_filter_or_the_run_option_picks_among_epochs():
    assert [model["accuracy"]["value"] for model in models_in(stack("epoch"), where="epoch = 3")] == [0.9]
    assert [model["run_names"] for model in models_in(stack("epoch"), run="epoch")] == [["1", "2", "3"]]


def test_unequal_numbers_of_seeds_keep_every_run():
    frame = seeds(runs=(2, 4)).sample(frac=1, random_state=0).reset_index(drop=True)
    result = errdash.evaluate(frame).to_dict()
    assert [len(model["run_names"]) for model in result["models"]] == [2, 4]
    right = frame.assign(right=(frame.y_prob >= 0.5) == frame.y_true).query("seed == 0")
    by_model = right.pivot(index="id", columns="model", values="right")
    (pairing,) = result["pairings"]
    assert (pairing["fixed"], pairing["broken"]) == ((by_model.b > by_model.a).sum(), (by_model.b < by_model.a).sum())
    assert "over 2 and 4 runs" in pairing["how"]


@pytest.mark.parametrize(
    "frame",
    [
        stack("seed"),
        stack("visit"),
        stack("ward", key="patient_id"),
        stack("step").assign(id=np.arange(3 * ROWS) * 7),
        stack("model", values=("pixel", "iphone", "galaxy")).assign(
            id=np.arange(3 * ROWS) * 7, y_true=np.random.default_rng(1).integers(0, 2, 3 * ROWS)
        ),
        stack("tag").assign(y_pred=np.tile(TRUTH[::-1], 3)),
    ],
)
def test_other_repeats_are_one_model(frame):
    assert len(models_in(frame.sample(frac=1, random_state=0))) == 1


def test_two_columns_of_models_are_a_question():
    frame = pd.concat([stack("epoch").assign(model=name) for name in ("svm", "rf")])
    with pytest.raises(errdash.InputError, match="both “model” and “epoch”"):
        models_in(frame)
    assert [model["rows"] for model in models_in(frame, model_column="model", where="epoch = 3")] == [ROWS, ROWS]


@pytest.mark.parametrize("columns", [["y_true", "y_pred"], ["site", "y_true", "y_pred"], ["y_true", "y_prob"]])
def test_a_table_of_counts_is_used_unasked(columns):
    frame = seeds(runs=(1, 0)).assign(y_prob=lambda rows: rows.y_prob.round(2), y_pred=lambda rows: rows.y_prob >= 0.5)
    counted = frame[columns].value_counts().reset_index()
    (model,) = models_in(counted)
    assert (model["rows"], model["accuracy"]["value"]) == (300, pytest.approx((frame.y_pred == frame.y_true).mean()))
    assert models_in(counted, count="none")[0]["rows"] == len(counted)


@pytest.mark.parametrize("columns", [["y_pred"], ["y_prob"], ["id", "y_pred"], ["w", "y_pred"]])
def test_a_feature_called_count_is_left_alone(columns):
    frame = seeds(runs=(1, 0)).assign(y_pred=lambda rows: rows.y_prob >= 0.5, count=np.arange(300) % 9 + 1)
    assert models_in(frame[["y_true", "count", *columns]])[0]["rows"] == 300


def test_stacked_tables_of_counts_are_models():
    counted = stack("model").drop(columns="id").value_counts().reset_index()
    assert [model["accuracy"]["value"] for model in models_in(counted)] == pytest.approx([0.7, 0.8, 0.9])
