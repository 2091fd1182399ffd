import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.neighbors import NearestNeighbors

from errdash.metrics import neighbours
from errdash.metrics.neighbours import find_nearest, find_neighbourhoods, round_vectors


def draw_clusters(rows, classes=4, width=24, seed=0):
    random = np.random.default_rng(seed)
    topics = random.integers(60, size=rows)
    vectors = random.normal(size=(60, width))[topics] + 0.7 * random.normal(size=(rows, width))
    labels = np.where(random.random(rows) < 0.2, random.integers(classes, size=rows), topics % classes)
    return vectors.astype(np.float32), labels


def score(queries, reference, labels, predicted, groups=None):
    found = find_neighbourhoods(round_vectors(queries), round_vectors(reference), labels, groups)
    is_predicted = found.classes == predicted[:, None]
    measures = (neighbours.measure_disagreement, neighbours.measure_trust)
    return np.array([found.radius, *(measure(found, is_predicted) for measure in measures)])


@pytest.fixture
def cells(monkeypatch):
    """The search for large references, on a small one."""
    for name, value in {"EXACT_UP_TO": 1500, "ROWS_PER_CENTRE": 40, "SHARED_ROWS": 100, "ROWS_PER_CELL": 320}.items():
        monkeypatch.setattr(neighbours, name, value)


def test_the_nearest_rows_are_those_of_scikit_learn():
    vectors, _ = draw_clusters(1200)
    positions, distances = find_nearest(vectors[:200], vectors[200:], 10)
    expected, theirs = NearestNeighbors(n_neighbors=10, metric="cosine").fit(vectors[200:]).kneighbors(vectors[:200])
    np.testing.assert_allclose(distances, expected, atol=1e-3)
    assert np.mean([np.isin(ours, other) for ours, other in zip(positions, theirs, strict=True)]) > 0.99


@pytest.mark.parametrize("classes", [2, 7, 30])
def test_the_scores_are_the_plain_ones(classes):
    vectors, labels = draw_clusters(700, classes)
    predicted = np.where(np.arange(700) % 4, labels, (labels + 1) % classes)
    radius, disagreement, trust = score(vectors, vectors, labels, predicted)

    distances, nearest = NearestNeighbors(n_neighbors=10, metric="cosine").fit(vectors).kneighbors()
    np.testing.assert_allclose(radius, distances[:, -1], atol=1e-3)
    assert np.isclose(disagreement, (labels[nearest] != predicted[:, None]).mean(axis=1)).mean() > 0.98

    units = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    apart = cdist(units, units) + np.diag(np.full(700, np.inf))
    by_class = np.column_stack([apart[:, labels == code].min(axis=1) for code in range(classes)])
    is_predicted = np.arange(classes) == predicted[:, None]
    own = np.minimum(by_class[is_predicted], np.sort(by_class)[:, :10][:, -1])
    np.testing.assert_allclose(trust, np.where(is_predicted, np.inf, by_class).min(axis=1) / own, rtol=5e-3)


def test_all_rows_that_tie_with_the_tenth_vote():
    reference = np.array([[1.0, 0.1]] * 40 + [[0, 1.0]] * 5)
    labels = np.array([0] * 10 + [1] * 35)
    assert score(np.array([[1.0, 0]]), reference, labels, np.array([0]))[1] == [0.75]


def test_rows_without_a_direction_have_no_neighbours_and_are_none():
    vectors = np.array([[1, 0], [0, 0], [np.nan, np.nan], [1, 1], [2, 0]])
    assert find_nearest(vectors, vectors, 2)[0].tolist()[:3] == [[3, -1], [-1, -1], [-1, -1]]


def test_cells_find_nearly_all_neighbours(cells):
    vectors, _ = draw_clusters(3000)
    theirs = NearestNeighbors(n_neighbors=10, metric="cosine").fit(vectors).kneighbors(return_distance=False)
    positions, _ = find_nearest(vectors, vectors, 10)
    assert np.mean([np.isin(ours, other) for ours, other in zip(positions, theirs, strict=True)]) > 0.97


def test_in_cells_a_score_depends_on_no_order_no_other_query_and_not_on_its_own_group(cells):
    vectors, labels = draw_clusters(3000)
    groups, order = np.arange(3000) // 5, np.random.default_rng(1).permutation(3000)
    expected = score(vectors, vectors, labels, labels, (groups, groups))
    some = order[:7]
    alone = score(vectors[some], vectors[order], labels[order], labels[some], (groups[some], groups[order]))
    np.testing.assert_array_equal(alone, expected[:, some])
    flipped = score(vectors, vectors, np.where(groups == 0, (labels + 1) % 4, labels), labels, (groups, groups))
    np.testing.assert_array_equal(flipped[:, :5], expected[:, :5])
    assert (flipped != expected).any()
