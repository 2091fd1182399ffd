"""Clusters of the embedding, by k-means on unit vectors. No filter, order of the rows or label changes them."""

from dataclasses import dataclass

import numpy as np

from errdash.data.cache import cached
from errdash.data.dataset import Dataset
from errdash.metrics.arrays import Array, blocks
from errdash.problems import Unavailable

CLUSTER = "@cluster"
SAMPLE_ROWS = 10_000  # that the centres are fitted on
SAMPLE_NUMBERS = 8_000_000  # so fewer rows, where the vectors are very long
MOST_CLUSTERS = 40
MOST_STEPS = 15


@dataclass(frozen=True, eq=False)
class Clusters:
    codes: Array  # by row, from 0; -1 without a vector
    hashes: Array  # by row; equal vectors share one
    count: int

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(str(code + 1) for code in range(self.count))


def find_clusters(rows: Dataset) -> Clusters:
    """Return these rows' places among the clusters of their whole file."""
    if rows.embedding is None:
        raise Unavailable(f"There is no “{CLUSTER}” without an embedding. Add a column of vectors.", "where")
    if rows.origin is None:
        return _cluster_file(rows)
    clusters, positions = _cluster_file(rows.origin.rows), rows.origin.positions
    if positions is None:
        return clusters
    return Clusters(clusters.codes[positions], clusters.hashes[positions], clusters.count)


@cached
def _cluster_file(rows: Dataset) -> Clusters:
    embedding = rows.embedding
    assert embedding is not None
    hashes, has_vector = embedding.hash_rows(), embedding.has_vector()
    codes = np.full(len(embedding), -1, np.int8)
    known = np.flatnonzero(has_vector)
    if not len(known):
        return Clusters(codes, hashes, 0)
    # The different vectors with the lowest hashes are a random sample, and the same in any order of the rows.
    _, firsts = np.unique(hashes[known], return_index=True)
    sample = embedding.vectors(known[firsts[: min(SAMPLE_ROWS, SAMPLE_NUMBERS // embedding.width)]])
    middle = _scale_to_unit(sample).mean(axis=0)  # where all point one way, single precision would lose the distances
    count = int(np.clip(np.sqrt(len(firsts) / 6), 1, MOST_CLUSTERS))
    centres = _fit_centres(_scale_to_unit(sample) - middle, count)
    for block in blocks(len(embedding), embedding.width):
        codes[block] = _find_nearest_centres(_scale_to_unit(embedding.vectors(block)) - middle, centres)
    codes[~has_vector] = -1
    return Clusters(codes, hashes, len(centres))


def _scale_to_unit(vectors: Array) -> Array:
    """Only directions count, as they do for neighbours."""
    return vectors / np.sqrt(np.vecdot(vectors, vectors)).clip(1e-30)[:, None]


def _find_nearest_centres(vectors: Array, centres: Array) -> Array:
    return (vectors @ centres.T - np.vecdot(centres, centres) / 2).argmax(axis=1)


def _fit_centres(vectors: Array, count: int) -> Array:
    """Lloyd's steps. scikit-learn's would take longer to import than this takes to run, and vary with its threads."""
    centres = _seed_centres(vectors, count)
    for _ in range(MOST_STEPS):
        nearest = _find_nearest_centres(vectors, centres)
        centres = np.stack([vectors[nearest == code].mean(axis=0) for code in np.unique(nearest)])
    return centres


def _seed_centres(vectors: Array, count: int) -> Array:
    """k-means++: each further centre is a vector, drawn by its squared distance from the nearest one so far."""
    random, squares = np.random.default_rng(0), np.vecdot(vectors, vectors)
    chosen, distances = [0], np.full(len(vectors), np.inf)
    for _ in range(count - 1):
        last = chosen[-1]
        distances = np.minimum(distances, squares + squares[last] - 2 * (vectors @ vectors[last])).clip(0)
        chosen.append(int(np.searchsorted(distances.cumsum(), random.random() * distances.sum())))
    return vectors[chosen]
