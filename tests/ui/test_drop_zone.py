"""A submission and its solution, dropped on the Data page."""

import pandas as pd
import pytest

from errdash.schema.assignment import Roles
from errdash.study.study import Study
from errdash.ui import loading
from errdash.ui.files import File
from errdash.ui.store import STORE
from tests.reading.test_solutions import ANSWERED, HARD, IDS, OTHER, ROWS, Y, shuffled, table
from tests.support.data import binary
from tests.support.pages import opened, text_of


@pytest.fixture
def drop():
    """Drop the files one after another, and return the study and its handle."""
    handles = []

    def run(files):
        study = Study()
        for name, frame in files:
            source = File.of(f"{name}.csv", frame.to_csv(index=False).encode()).source({}, Roles())
            study = loading.add_sources([source], [], study).study
        handles.append(STORE.put(study))
        return study, handles[-1]

    yield run
    for handle in handles:
        STORE.forget(handle)


@pytest.mark.parametrize("order", [1, -1])
def test_hard_labels_with_gaps_in_either_order(drop, order):
    files = [("submission", table(id=IDS, label=HARD)[ANSWERED]), ("solution", shuffled(id=IDS, label=Y))]
    text = text_of(opened("overview", drop(files[::order])[1]))
    assert "left 40 of the 400" in text and f"{((HARD == Y) & ANSWERED).mean():.1%}" in text


@pytest.mark.parametrize("place", [0, 1, 2])
def test_every_submission_joins_the_solution(drop, place):
    files = [("a", table(id=IDS, sick=HARD)), ("b", table(id=IDS, sick=OTHER)[ANSWERED])]
    files.insert(place, ("solution", shuffled(id=IDS, sick=Y)))
    right = {model.name: (model.truth == model.output.predicted).sum() for model in drop(files)[0].models}
    assert right == {"a": (HARD == Y).sum(), "b": ((OTHER == Y) & ANSWERED).sum()}


def test_the_page_asks_which_file_is_the_truth(drop):
    app = opened("data", drop([("a", table(id=IDS, label=HARD)), ("b", shuffled(id=IDS, label=Y))])[1])
    assert "Nothing says which of a.csv and b.csv" in text_of(app)
    next(box for box in app.selectbox if box.key.startswith("labels-")).select_index(0).run()
    (source,) = STORE.get(app.query_params["data"]).sources
    assert (source.upload.name, source.truth_file.name) == ("a.csv", "b.csv")


@pytest.mark.parametrize(("answer", "rows"), [(0, 100), (1, 400)])
def test_the_page_asks_about_a_small_part(drop, answer, rows):
    app = opened("data", drop([("a", table(id=IDS, pred=HARD)[ROWS % 4 == 0]), ("b", shuffled(id=IDS, label=Y))])[1])
    assert "Only 100 of the 400 rows" in text_of(app)
    next(button for button in app.button if (button.key or "").startswith(f"answer-{answer}")).click().run()
    assert len(STORE.get(app.query_params["data"]).models[0]) == rows


def test_dropped_epochs_open_on_the_last():
    epochs = pd.concat(binary(200).assign(id=range(200), epoch=epoch).eval(f"p = p ** {epoch}") for epoch in (1, 2, 10))
    source = File.of("run.csv", epochs.to_csv(index=False).encode()).source({}, Roles())
    assert loading.add_sources([source], [], Study()).choices == {"model": "epoch 10"}
