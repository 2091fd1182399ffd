"""Clusters of the embedding as weak spots, and a row's similar rows."""

import json

import numpy as np
import pytest
from sklearn.metrics.pairwise import cosine_distances

import errdash
from errdash.analyses.failures.compute import list_weak_spots
from errdash.analyses.overview import present as overview
from errdash.analyses.rows.cards import open_row
from errdash.data import clusters
from errdash.problems import InputError
from errdash.render.blocks import flatten_blocks
from errdash.ui.store import STORE
from tests.support.data import binary, evaluation_of, model_dict, study_of, view_of
from tests.support.pages import opened, plain, text_of
from tests.support.topics import with_topics, write_texts


def test_a_planted_topic_is_found_named_and_opened():
    frame, topics = with_topics()
    frame = frame.assign(text=write_texts(topics), topic=topics, case_id=range(len(frame)))
    result = errdash.evaluate(frame.drop(columns="topic"))
    spots = [spot for spot in result.to_dict()["models"][0]["weak_spots"]["slices"] if "words" in spot]
    assert spots
    for spot in spots:
        assert (spot["columns"], spot["words"]) == (["embedding"], ["parcel"])
        rows = result.rows(spot["where"])
        assert len(rows) == spot["rows"] and set(topics[rows.case_id]) == {0}
        accuracy = model_dict(frame.drop(columns="topic"), where=spot["where"])["accuracy"]["value"]
        assert accuracy == pytest.approx(1 - spot["error_rate"]["value"])


def test_a_cluster_that_repeats_a_column_is_merged_with_it():
    frame, topics = with_topics()
    spots = list_weak_spots(view_of(frame.assign(desk=np.where(topics == 0, "post", "other"))))
    assert [spot.name for spot in spots] == ["desk = post"]


@pytest.mark.parametrize("copies", [1, 5])
def test_noise_gives_no_cluster(copies):
    frames = (with_topics(400, seed, is_planted=False)[0] for seed in range(15))
    assert sum(bool(list_weak_spots(view_of(frame.loc[frame.index.repeat(copies)]))) for frame in frames) <= 1


def test_clusters_follow_neither_the_order_nor_a_filter(monkeypatch):
    monkeypatch.setattr(clusters, "SAMPLE_ROWS", 300)
    frame = with_topics()[0].assign(site=list("abc") * 400)
    frame.at[5, "embedding"] = None
    codes = clusters.find_clusters(view_of(frame).test_rows).codes
    assert np.flatnonzero(codes < 0).tolist() == [5] and len(set(codes)) > 8
    order = np.random.default_rng(0).permutation(len(frame))
    assert (clusters.find_clusters(view_of(frame.iloc[order]).test_rows).codes == codes[order]).all()
    assert (clusters.find_clusters(view_of(frame, where=["site = b"]).test_rows).codes == codes[1::3]).all()


def test_a_cluster_that_cannot_be_had_is_refused():
    with pytest.raises(InputError, match="without an embedding"):
        model_dict(binary(), where="@cluster = 1")
    with pytest.raises(InputError, match="is never “99”"):
        model_dict(with_topics()[0], where="@cluster = 99")


def test_the_overview_does_not_wait_for_clusters(monkeypatch):
    fitted = []
    monkeypatch.setattr(clusters, "_cluster_file", fitted.append)
    assert list(flatten_blocks(overview.blocks(evaluation_of(with_topics()[0])))) and not fitted


def test_similar_rows_are_the_nearest_others():
    frame, _ = with_topics(300)
    nearest = cosine_distances(np.stack(frame.embedding))[7].argsort()[1:7]
    similar = open_row(evaluation_of(frame), 7).similar
    assert [card.position for card in similar] == nearest.tolist()
    assert [(card.truth, card.answer.prediction) for card in similar] == [
        (str(frame.y_true[at]), str(frame.y_pred[at])) for at in nearest
    ]
    assert open_row(evaluation_of(frame.drop(columns="embedding")), 7).similar == []


def test_the_page_shows_a_nameless_cluster_by_its_rows_and_opens_a_row_outside_the_list():
    frame, _ = with_topics()
    handle = STORE.put(study_of(frame))
    app = opened("failures", handle)
    assert "weak in cluster" in text_of(app) and "Predicted" in text_of(app)
    assert "Cluster is" in plain(
        " ".join(one.proto.body for one in app.button("spot-rows-0").click().run().get("html"))
    )
    right = int(np.argmax(frame.y_true == frame.y_pred)) + 1
    app = opened("failures", handle, tab="rows", row=str(right))
    (shown,) = [plain(json.loads(one.proto.json)["row"]) for one in app.main.get("bidi_component")]
    assert f"Row {right} " in shown and "Similar rows" in shown
    STORE.forget(handle)


def test_a_rule_by_neighbours_says_which_rows_it_is_measured_against():
    notes = model_dict(with_topics(400)[0], variant="trust", review_budget=0.1)["notes"]
    assert any("“Trust”, measured against a random half" in note for note in notes)
