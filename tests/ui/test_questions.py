"""What the dashboard asks before it shows a figure, and what it opens on."""

import numpy as np
import pandas as pd
import pytest

from errdash.ui.store import STORE
from tests.support.data import multiclass
from tests.support.pages import opened, text_of

TRUTH = np.arange(200) % 2
PLAIN = pd.DataFrame(
    {"id": [f"r{n}" for n in range(200)], "y_true": TRUTH, "y_pred": np.r_[1 - TRUTH[:40], TRUTH[40:]]}
)
WEIGHTS = np.r_[np.full(40, 4.0), np.ones(160)]


@pytest.mark.parametrize(
    "files", [[PLAIN.assign(sample_weight=np.r_[-1, WEIGHTS[1:]])], [PLAIN.assign(sample_weight=WEIGHTS), PLAIN]]
)
def test_faulty_or_one_sided_weights_are_asked_about_before_any_figure(stored, files):
    app = opened("overview", stored(files))
    assert "No figure is shown" in text_of(app) and "80.0%" not in text_of(app)
    app.button("no-weights").click().run()
    assert "No figure is shown" not in text_of(app) and "80.0%" in text_of(app)


def test_another_column_can_answer_for_faulty_weights(stored):
    app = opened("overview", stored([PLAIN.assign(sample_weight=np.r_[-1, WEIGHTS[1:]], mended=WEIGHTS)]))
    app.selectbox("other-weight").select("mended").run()
    assert "weighted by “mended”" in text_of(app) and "50.0%" in text_of(app)


@pytest.mark.parametrize("has_ids", [True, False])
@pytest.mark.parametrize("place", [0, 1])
def test_a_button_settles_which_truth_holds(stored, place, has_ids):
    files = [PLAIN, PLAIN.assign(y_true=np.r_[1 - TRUTH[:10], TRUTH[10:]])]
    app = opened("compare", stored([frame if has_ids else frame.drop(columns="id") for frame in files]))
    assert "Which truth holds?" in text_of(app)
    app.button(f"use-truth-{place}").click().run()
    assert "Which truth holds?" not in text_of(app)
    models = STORE.get(app.session_state["choices"]["data"], "test").models
    assert [model.truth.tolist() for model in models] == [files[place].y_true.tolist()] * 2


def test_stacked_epochs_open_on_the_last(stored):
    handle = stored([pd.concat([PLAIN.assign(epoch=epoch) for epoch in (10, 1, 2)])])
    picker = opened("overview", handle).selectbox("model")
    assert picker.options == ["epoch 1", "epoch 2", "epoch 10"] and picker.value == "epoch 10"
    assert opened("overview", handle, where='["epoch = 2"]').selectbox("model").value == "epoch 2"


def test_going_back_to_all_classes_ends_the_threshold(stored):
    app = opened("classification", stored([multiclass()]), positive="bee", best_f1="1")
    app.selectbox("positive").select("").run()
    assert "No threshold is in force" not in text_of(app) and "the model's predictions" in text_of(app)


def test_the_line_above_the_page_names_the_training_rows_left_out(stored):
    app = opened("classification", stored([PLAIN.assign(split=["train"] * 50 + ["test"] * 150)]))
    assert "Results are without the 50 training rows." in text_of(app)
