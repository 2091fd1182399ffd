"""What an upload is called, what it tells of itself, and what it may share."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

from errdash.building.interpretation import interpret
from errdash.tables.load import load_bytes, load_frame, load_text
from tests.support.data import multiclass
from tests.support.writing import as_csv


@pytest.mark.parametrize(
    ("name", "stem"),
    [("a/b/resnet.v2.csv.gz", "resnet.v2"), ("C:\\runs\\m.XLSX", "m"), ("lr-0.01", "lr-0.01"), (".csv", ".csv")],
)
def test_the_stem_names_the_model(name, stem):
    assert interpret(load_bytes(b"y,p\n0,0.1\n", name)).models[0].name == stem


def test_an_upload_describes_itself():
    upload = load_text('y,probs\na,"[0.9, 0.1]"\nb,"[0.2, 0.8]"\n')
    assert (upload.name, upload.sheets, upload.columns(), upload.row_count()) == ("pasted", (), ["y", "probs"], 2)
    assert upload.preview(rows=1).to_dict("records") == [{"y": "a", "probs": "[0.9, 0.1]"}]
    assert len(upload.checksum) == 64
    assert 0 < upload.nbytes < 1000


@pytest.mark.parametrize("text", ["/etc/hostname", "file:///etc/hostname", "data.csv"])
def test_pasted_text_is_never_a_path(text):
    assert load_text(f"{text}\n{text}").preview().iloc[0, 0] == text


def test_one_upload_serves_many_threads():
    upload = load_bytes(as_csv(multiclass(200)), "run.csv")
    with ThreadPoolExecutor(4) as pool:
        readings = list(pool.map(interpret, [upload] * 12))
    assert len({(reading.roles, reading.models[0].truth.tobytes()) for reading in readings}) == 1


def test_a_frame_may_change_after_loading():
    frame = pd.DataFrame({"y": [0, 1], "p": [0.2, 0.9]})
    upload = load_frame(frame)
    frame.loc[0, "p"] = 0.7
    assert interpret(upload).models[0].output.single_score.values.tolist() == [0.2, 0.9]


def test_a_frame_with_vectors_mixed_labels_and_a_shuffled_index():
    frame = pd.DataFrame(
        {"y": [1, "0", True], "probs": list(np.array([[0.2, 0.8], [0.6, 0.4], [0.7, 0.3]]))}, [7, 3, 9]
    )
    (model,) = interpret(load_frame(frame)).models
    assert (model.truth.tolist(), model.output.predicted.tolist(), model.ids.tolist()) == (
        [1, 0, 1],
        [1, 0, 0],
        [7, 3, 9],
    )
