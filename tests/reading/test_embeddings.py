"""Embeddings are found with no option, and neither they nor anything else is taken for the other."""

import hashlib
import io
import json
from dataclasses import replace

import duckdb
import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from sklearn.datasets import load_breast_cancer

import errdash
from errdash.building.embeddings import read_embedding
from errdash.building.interpretation import interpret
from errdash.building.reference import read_reference
from errdash.engines import table as engine_table
from errdash.problems import InputError
from errdash.schema.assignment import Roles
from errdash.study.same_roles import read_as_before
from errdash.tables.load import load_bytes, load_frame

ROWS, CLASSES = 120, np.array(["cat", "dog", "fox"])
RANDOM = np.random.default_rng(0)
CODES = np.arange(ROWS) % 3
LOGITS = RANDOM.normal(size=(ROWS, 3)) + 2 * np.eye(3)[CODES]
VECTORS = RANDOM.normal(size=(ROWS, 40)).astype(np.float32)
PLAIN = pd.DataFrame(softmax(LOGITS, axis=1), columns=[f"p_{name}" for name in CLASSES]).assign(
    label=CLASSES[CODES], age=RANDOM.integers(20, 70, ROWS)
)


def numbered(pattern, values=VECTORS, first=0):
    return pd.DataFrame(values, columns=[pattern.format(at + first) for at in range(values.shape[1])])


def as_csv(frame):
    return load_bytes(frame.to_csv(index=False).encode(), "a.csv")


def as_npz(**arrays):
    np.savez(file := io.BytesIO(), **arrays)
    return load_bytes(file.getvalue(), "a.npz")


def read(upload, truth_file=None, **roles):
    upload = load_frame(upload) if isinstance(upload, pd.DataFrame) else upload
    return interpret(upload, Roles(**roles), truth_file=truth_file).models[0]


def notes(model):
    return " ".join(check.finding for check in model.checks)


WITH_CELLS = PLAIN.assign(embedding=list(VECTORS))
FILES = {
    "cells": lambda: load_frame(WITH_CELLS),
    "parquet": lambda: load_bytes(WITH_CELLS.to_parquet(), "a.parquet"),
    "jsonl": lambda: load_bytes(WITH_CELLS.to_json(orient="records", lines=True).encode(), "a.jsonl"),
    "as numpy prints": lambda: as_csv(WITH_CELLS),
    "as lists print": lambda: as_csv(PLAIN.assign(vec=VECTORS.tolist())),
    "lists of numpy's floats": lambda: as_csv(PLAIN.assign(features=[list(row) for row in VECTORS])),
    "a column of any name": lambda: load_frame(PLAIN.assign(minilm=list(VECTORS))),
    **{
        pattern: lambda pattern=pattern: as_csv(PLAIN.join(numbered(pattern)))
        for pattern in ("emb_{}", "e{}", "{}", "bert_{:03}", "embedding[{}]")
    },
    "counted from 1": lambda: as_csv(PLAIN.join(numbered("dim_{}", first=1))),
    "columns out of order": lambda: as_csv(PLAIN.join(numbered("emb_{}").sort_index(axis=1))),
}


@pytest.mark.parametrize("make", FILES.values(), ids=FILES)
def test_an_embedding_is_found_and_is_nothing_else(make):
    model = read(make())
    assert model.embedding.matrix.dtype == np.float32
    np.testing.assert_allclose(model.embedding.vectors(), VECTORS, atol=1e-6)
    np.testing.assert_allclose(model.output.probabilities, softmax(LOGITS, axis=1), atol=1e-9)
    assert list(model.table) == list(PLAIN)
    assert not model.texts


def test_an_array_is_used_without_a_copy():
    upload = as_npz(labels=CODES, logits=LOGITS, feats=VECTORS)
    assert read(upload).embedding.matrix is upload.table().blocks["feats"].values


def test_arrays_by_role():
    result = errdash.evaluate(truth=CODES, logits=LOGITS, embedding=VECTORS)
    assert "neighbours" in json.dumps(result.to_dict())


def test_an_embedding_as_wide_as_the_classes_is_no_score():
    labels = pd.DataFrame({"label": CLASSES[CODES], "pred": CLASSES[LOGITS.argmax(axis=1)]})
    for frame in (labels.assign(embedding=list(LOGITS)), labels.join(numbered("emb_{}", LOGITS))):
        model = read(frame)
        assert (model.embedding.width, model.layout.scores) == (3, None)


def test_many_class_scores_are_no_embedding():
    codes = np.arange(400) % 40
    logits = RANDOM.normal(size=(400, 40)) + 3 * np.eye(40)[codes]
    truth = pd.DataFrame({"label": codes})
    for frame in (
        truth.join(numbered("{}", logits)),
        truth.join(numbered("{}", softmax(logits, axis=1))),
        truth.join(numbered("logit_{}", logits)),
        truth.assign(resnet=list(logits)),
        pd.DataFrame({"y": list(np.eye(40)[codes]), "outputs": list(logits)}),
    ):
        model = read(frame)
        assert model.embedding is None
        np.testing.assert_array_equal(model.output.predicted, logits.argmax(axis=1))


@pytest.mark.parametrize(
    "features",
    [
        numbered("x{}"),
        numbered("feature_{}"),
        numbered("topic_{}", RANDOM.random((ROWS, 40))),
        numbered("V{}", VECTORS[:, :28], first=1),
        numbered("q{}", RANDOM.integers(1, 6, (ROWS, 40))),
        numbered("m{}", np.tile(load_breast_cancer().data[:ROWS], 2)),
        numbered("hidden_{}", RANDOM.choice([64, 128], (ROWS, 2)), first=1),
    ],
    ids=lambda features: features.columns[0],
)
def test_ordinary_features_stay_side_columns(features):
    model = read(PLAIN.join(features))
    assert model.embedding is None
    assert set(features) <= set(model.table)


def test_the_option_names_an_embedding_or_none():
    frame = PLAIN.join(numbered("x{}")).join(numbered("emb_{}", -VECTORS))
    for spelling in ("x", "x*", "x0"):
        np.testing.assert_array_equal(read(frame, embedding=spelling).embedding.vectors(), VECTORS)
    assert read(frame, embedding="none").embedding is None
    assert "emb_39" in read(frame, embedding="none").table
    with pytest.raises(InputError, match=r"“age” is no column of vectors.*“x” and “emb”"):
        read(frame, embedding="age")


def test_of_several_the_named_one_is_taken_and_that_is_said():
    model = read(PLAIN.assign(other=list(-VECTORS), text_embedding=list(VECTORS)))
    assert "Took “text_embedding” for the embedding, not “other”." in notes(model)
    np.testing.assert_array_equal(model.embedding.vectors(), VECTORS)


@pytest.mark.parametrize("save", [load_frame, as_csv])
def test_rows_without_a_vector_are_kept(save):
    cells = VECTORS.tolist()
    cells[3], cells[5], cells[8][2] = None, [], float("nan")
    model = read(save(PLAIN.assign(embedding=cells)))
    assert len(model) == ROWS
    assert np.flatnonzero(np.isnan(model.embedding.vectors()).all(axis=1)).tolist() == [3, 5, 8]
    assert "with no vector in “embedding”" in notes(model)


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (list(np.tile(VECTORS, 30)), "cut short in printing"),
        (
            [*VECTORS[:6].tolist(), [0.5, 0.25], *VECTORS[7:].tolist()],
            "data row 7 has 2 numbers, and most rows have 40",
        ),
    ],
    ids=["cut short", "ragged"],
)
def test_broken_vectors_are_explained(cells, cause):
    upload = as_csv(PLAIN.assign(embedding=cells))
    model = read(upload)
    assert (model.embedding, model.texts, list(model.table)) == (None, (), list(PLAIN))
    assert cause in notes(model)
    with pytest.raises(InputError, match=cause):
        read(upload, embedding="embedding")


def test_a_word_among_the_numbers_is_named():
    frame = PLAIN.join(numbered("emb_{}").astype(object))
    frame.loc[4, "emb_7"] = "oops"
    model = read(as_csv(frame))
    assert (model.embedding, list(model.table)) == (None, list(PLAIN))
    assert any("“emb_7” holds “oops” in data row 5" in check.text for check in model.checks)


@pytest.mark.parametrize("holder", ["predictions", "truth"])
def test_vectors_follow_their_rows_through_a_truth_file(holder):
    whole = PLAIN.join(numbered("bert_{}")).assign(id=[f"r{row}" for row in range(ROWS)])
    vectors = whole.filter(like="bert_").columns.tolist()
    predictions = whole[["id", "p_cat", "p_dog", "p_fox", *(vectors if holder == "predictions" else ())]][2:]
    truth = whole[["id", "label", *(vectors if holder == "truth" else ())]].sample(frac=1, random_state=0)
    model = read(as_csv(predictions), as_csv(truth), unanswered="wrong")
    rows = model.ids.str[1:].astype(int).to_numpy()
    expected = np.where((rows < 2)[:, None] & (holder == "predictions"), np.nan, VECTORS[rows])
    assert len(model) == ROWS
    np.testing.assert_allclose(model.embedding.vectors(), expected, atol=1e-6)


def test_stacked_models_have_their_own_rows_of_one_matrix():
    frame = pd.concat([WITH_CELLS.assign(model="a"), PLAIN.assign(model="b", embedding=list(-VECTORS))])
    first, second = interpret(load_frame(frame.reset_index(drop=True))).models
    assert first.embedding.matrix is second.embedding.matrix
    np.testing.assert_array_equal(second.embedding.vectors(), -VECTORS)


def test_settled_roles_read_the_same_embedding_again():
    upload = as_csv(PLAIN.join(numbered("{}")))
    reading = interpret(upload)
    assert interpret(upload, replace(reading.roles, exact=True)).models[0].embedding.name == "0..39"
    assert read_as_before(upload, Roles(), reading.roles, None).models[0].embedding.width == 40


def test_new_rows_are_read_by_the_layout():
    name = read(PLAIN.join(numbered("e{}"))).layout.embedding
    np.testing.assert_allclose(read_embedding(as_csv(numbered("e{}")[:1]).table(), name, 40).vectors(), VECTORS[:1])
    with pytest.raises(InputError, match=r"has 39 numbers a row, but .* has 40"):
        read_embedding(as_csv(numbered("e{}", VECTORS[:, 1:])).table(), name, 40)


REFERENCE = pd.DataFrame({"label": CLASSES[CODES], "embedding": list(VECTORS)})
REFERENCES = {
    "frame": lambda: REFERENCE,
    "csv with other names": lambda: as_csv(numbered("f{}").assign(target=np.char.upper(CLASSES[CODES]))),
    "npz with a list of classes": lambda: as_npz(X=VECTORS, y=2 - CODES, classes=CLASSES[::-1]),
}


@pytest.mark.parametrize("make", REFERENCES.values(), ids=REFERENCES)
def test_a_reference_has_the_models_classes(make):
    reference = read_reference(make(), read(WITH_CELLS))
    np.testing.assert_array_equal(reference.truth, CODES)
    np.testing.assert_allclose(reference.embedding.vectors(), VECTORS, atol=1e-6)


def test_a_reference_is_known_by_its_content(tmp_path):
    like, path = read(WITH_CELLS), tmp_path / "train.parquet"
    REFERENCE.to_parquet(path)
    assert read_reference(path, like).source == hashlib.sha256(path.read_bytes()).hexdigest()
    assert read_reference(REFERENCE, like).source == read_reference(REFERENCE.copy(), like).source
    assert read_reference(REFERENCE, like).source != read_reference(REFERENCE[1:], like).source


def test_a_reference_leaves_out_what_it_cannot_use():
    reference = read_reference(REFERENCE.assign(label=["emu", None, *CLASSES[CODES[2:]]]), read(WITH_CELLS))
    np.testing.assert_array_equal(reference.embedding.vectors(), VECTORS[2:])
    assert "left out 2 rows" in notes(reference)


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (REFERENCE.assign(embedding=list(VECTORS[:, :20])), "has 20 numbers a row"),
        (REFERENCE.assign(label=CODES), "but the model's classes are “cat”"),
        (REFERENCE[["embedding"]], "which column holds each row's true label"),
        (REFERENCE[["label"]], "no column of vectors"),
    ],
    ids=["width", "labels", "no labels", "no vectors"],
)
def test_a_reference_that_does_not_fit_is_refused(table, cause):
    with pytest.raises(InputError, match=cause):
        read_reference(table, read(WITH_CELLS))


def test_an_engine_compares_embeddings_on_its_sample(monkeypatch, tmp_path):
    monkeypatch.setattr(engine_table, "SAMPLE_ROWS", 400)
    pd.concat([WITH_CELLS] * 5).assign(embedding=list(RANDOM.normal(size=(600, 8)))).to_parquet(
        tmp_path / "a.parquet", index=False
    )
    result = errdash.evaluate(duckdb.read_parquet(str(tmp_path / "a.parquet")), variant="neighbours")
    assert "Comparing embeddings needs single rows, so every result is from" in " ".join(result.notes())
