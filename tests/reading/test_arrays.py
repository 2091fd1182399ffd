"""NumPy files: logits, ensembles and labels kept apart."""

import io
from dataclasses import replace

import numpy as np
import pytest

from errdash.building.interpretation import interpret
from errdash.problems import InputError
from errdash.tables.load import load_bytes, load_text
from errdash.tables.upload import Upload

RNG = np.random.default_rng(1)
LABELS = np.arange(40) % 3
LOGITS = (RNG.normal(size=(40, 3)) + 2 * np.eye(3)[LABELS]).astype(np.float32)
MEMBERS = RNG.dirichlet(np.ones(3), (40, 5))


def npz(**arrays) -> Upload:
    buffer = io.BytesIO()
    np.savez_compressed(buffer, **arrays)
    return load_bytes(buffer.getvalue(), "run.npz")


def npy(array) -> Upload:
    buffer = io.BytesIO()
    np.save(buffer, array)
    return load_bytes(buffer.getvalue(), "run.npy")


@pytest.mark.parametrize(
    "arrays",
    [
        {"logits": LOGITS, "labels": LABELS},
        {"arr_0": LOGITS, "arr_1": LABELS},
        {"predictions": LOGITS, "label_ids": LABELS[:, None], "temperature": np.array(1.5)},
        {"outputs": LOGITS.astype(">f4"), "targets": np.eye(3)[LABELS], "features": RNG.normal(size=(40, 8))},
    ],
)
def test_logits_keep_their_values_and_precision(arrays):
    upload = npz(**arrays)
    reading = interpret(upload)
    for model in (*reading.models, *interpret(upload, replace(reading.roles, exact=True)).models):
        assert model.output.logits.dtype == np.float32
        assert np.array_equal(model.output.logits, LOGITS)
        assert np.array_equal(model.truth, LABELS)


def test_a_list_of_classes_names_the_columns():
    (model,) = interpret(npz(logits=LOGITS, y=LABELS, classes=np.array(["z", "a", "m"]))).models
    assert model.classes == ("a", "m", "z")
    assert np.array_equal(model.output.logits, LOGITS[:, [1, 2, 0]])
    assert model.truth[:3].tolist() == [2, 0, 1]


@pytest.mark.parametrize("axes", [(0, 1, 2), (1, 0, 2), (0, 2, 1)])
def test_ensemble_members_on_any_axis(axes):
    in_one_file = interpret(npz(probs=MEMBERS.transpose(axes), labels=LABELS))
    apart = interpret(npy(MEMBERS.transpose(axes)), truth_file=npy(LABELS))
    for (model,) in (in_one_file.models, apart.models):
        assert np.array_equal(model.output.members, MEMBERS)
        assert model.output.probabilities == pytest.approx(MEMBERS.mean(axis=1))


def test_members_as_logits_become_probabilities():
    (model,) = interpret(npz(logits=np.log(MEMBERS) + 4, labels=LABELS)).models
    assert model.output.logits is None
    assert model.output.members == pytest.approx(MEMBERS)


def test_members_of_a_two_class_model_as_one_probability_each():
    samples = RNG.random((40, 10))
    (model,) = interpret(npz(mc_probs=samples, y=LABELS % 2)).models
    assert np.array_equal(model.output.members[..., 1], samples)


def test_half_precision_needs_no_warning():
    reading = interpret(npz(probs=MEMBERS[:, 0].astype(np.float16), labels=MEMBERS[:, 0].argmax(axis=1)))
    assert reading.models[0].output.probabilities.dtype == np.float32
    assert not any("sum" in check.finding for check in reading.checks)


def test_a_class_that_is_never_scored():
    (model,) = interpret(npz(logits=LOGITS, labels=np.where(np.arange(40) == 0, -2, LABELS))).models
    assert model.classes == ("0", "1", "2", "-2")
    assert np.isneginf(model.output.logits[:, 3]).all()
    assert any("“-2” is none of the model's classes" in check.text for check in model.checks)


def test_validation_and_test_arrays_are_two_sheets():
    upload = npz(val_logits=LOGITS[:10], val_labels=LABELS[:10], test_logits=LOGITS, test_labels=LABELS)
    assert upload.sheets == ("40 rows", "10 rows")
    assert len(interpret(upload).models[0]) == 40


def test_labels_stacked_beside_scores():
    (model,) = interpret(npy(np.column_stack([LABELS, MEMBERS[:, 0]]))).models
    assert np.array_equal(model.output.probabilities, MEMBERS[:, 0])


def test_predicted_labels_against_a_truth_file():
    (model,) = interpret(npy(np.array([0, 1, 1, 1])), truth_file=load_text("label,site\n0,a\n1,a\n0,b\n1,b")).models
    assert (model.truth.tolist(), model.output.predicted.tolist()) == ([0, 1, 0, 1], [0, 1, 1, 1])


def test_objects_are_never_unpickled():
    with pytest.raises(InputError, match="Python objects"):
        npy(np.array([{}, {}]))
    with pytest.raises(InputError, match=r"“labels” holds Python objects"):
        npz(logits=LOGITS, labels=LABELS.astype(object))


def test_arrays_of_unequal_length():
    with pytest.raises(InputError, match="39 rows"):
        npz(logits=LOGITS, labels=LABELS[1:])
