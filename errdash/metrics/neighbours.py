"""Nearest neighbours by cosine, and the error scores that follow from them.

Unit vectors are rounded to whole numbers so small that single precision multiplies them exactly. A row's result then
depends on no machine and on no other query, and equal distances truly tie.

A large reference is cut into overlapping cells by k-means, and a query is compared only with the rows of its own cell.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from errdash.metrics.arrays import Array, blocks, split_by_code

NEIGHBOURS = 10
EXACT_UP_TO = 20_000  # reference rows
LENGTH = 2000  # of a rounded vector: its squared distances stay below 2**24
ROWS_PER_CENTRE = 250
MOST_CENTRES = 1500
ROWS_PER_CELL = 4000  # on average. Each row lies in as many of its nearest cells as that takes
SHARED_ROWS = 1000  # are in every cell, so that far classes have a distance too
_TRAINING_ROWS_PER_CENTRE = 40
_ROUNDS = 6
_PAIRS_AT_ONCE = 2**22

Progress = Callable[[float], None]


@dataclass(frozen=True, eq=False)
class Neighbourhoods:
    """For each query, its nearest classes in order. All distances are 1 − cosine, and infinite where there is none."""

    classes: Array  # (queries, at most k)
    distances: Array  # to the nearest row of each
    votes: Array  # its rows among the k nearest, and among those that tie with the kth
    voters: Array  # (queries,): all those rows
    radius: Array  # (queries,): the distance to the kth


def round_vectors(matrix: Array, positions: Array | None = None) -> Array:
    """Return these rows as whole numbers of one length. A row without a direction is all zero."""
    positions = np.arange(len(matrix)) if positions is None else positions
    rounded = np.empty((len(positions), matrix.shape[1]), np.int16)
    for block in blocks(*rounded.shape):
        vectors = matrix[positions[block]].astype(float)
        lengths = np.sqrt(np.vecdot(vectors, vectors))
        has_direction = np.isfinite(lengths) & (lengths > 0)
        vectors[~has_direction] = 0
        vectors *= LENGTH / np.where(has_direction, lengths, 1)[:, None]
        rounded[block] = np.rint(vectors, out=vectors)
    return rounded


def find_nearest(
    queries: Array, reference: Array, k: int, groups: tuple[Array, Array] | None = None
) -> tuple[Array, Array]:
    """Return the positions of each query's k nearest reference rows, nearest first, and their cosine distances.

    `groups` has those of the queries and of the reference. A query's own group and its exact copies are left out. Where
    too few rows remain, or the query has no vector, the position is -1 and the distance infinite.
    """
    positions, distances = np.full((len(queries), k), -1), np.full((len(queries), k), np.inf, np.float32)
    for asked, candidates, squares in _compare(round_vectors(queries), round_vectors(reference), groups):
        nearest = _find_smallest(squares, k)
        found = _to_cosine(np.take_along_axis(squares, nearest, axis=1))
        distances[asked, : found.shape[1]] = found
        positions[asked, : found.shape[1]] = np.where(np.isfinite(found), candidates[nearest], -1)
    return positions, distances


def find_neighbourhoods(
    queries: Array,
    reference: Array,
    labels: Array,
    groups: tuple[Array, Array] | None = None,
    progress: Progress | None = None,
) -> Neighbourhoods:
    """Search once for all three scores and for any prediction. The vectors come from `round_vectors`."""
    found = make_empty(len(queries), int(labels.max(initial=0)) + 1)
    done = 0
    for asked, candidates, squares in _compare(queries, reference, groups, labels):
        classes, starts, class_of = np.unique(labels[candidates], return_index=True, return_inverse=True)
        kth = min(NEIGHBOURS, len(candidates)) - 1
        radius = np.partition(squares, kth, axis=1)[:, kth]
        query, voter = np.divmod(np.flatnonzero(squares <= radius[:, None]), len(candidates))
        votes = np.bincount(query * len(classes) + class_of[voter], minlength=len(asked) * len(classes))
        votes = votes.reshape(len(asked), len(classes))
        by_class = np.minimum.reduceat(squares, starts, axis=1)
        nearest = np.argsort(by_class, axis=1, kind="stable")[:, :NEIGHBOURS]
        kept = np.s_[asked, : nearest.shape[1]]
        found.classes[kept] = classes[nearest]
        found.distances[kept] = _to_cosine(np.take_along_axis(by_class, nearest, axis=1))
        found.votes[kept] = np.take_along_axis(votes, nearest, axis=1)
        found.voters[asked] = votes.sum(axis=1)
        found.radius[asked] = _to_cosine(radius) if len(candidates) >= NEIGHBOURS else np.inf
        done += len(asked)
        if progress is not None:
            progress(done / len(queries))
    return found


def make_empty(queries: int, classes: int) -> Neighbourhoods:
    """Return the neighbourhoods of rows that have no neighbour."""
    shape = (queries, min(classes, NEIGHBOURS))
    return Neighbourhoods(
        np.zeros(shape, np.min_scalar_type(classes)),
        np.full(shape, np.inf, np.float32),
        np.zeros(shape, np.int32),
        np.ones(queries, np.int32),
        np.full(queries, np.inf, np.float32),
    )


def measure_disagreement(found: Neighbourhoods, is_predicted: Array) -> Array:
    """Return the share of the nearest rows of another class. `is_predicted` is shaped like `found.classes`."""
    return (found.voters - found.votes.sum(axis=1, where=is_predicted)) / found.voters


def measure_trust(found: Neighbourhoods, is_predicted: Array) -> Array:
    """Return the distance to the nearest other class over that to the predicted one (Jiang et al. 2018).

    A predicted class that is not among the nearest counts as just as far as the last of them, or as far as can be if
    there are no more.
    """
    distances = found.distances.astype(float).clip(max=2)
    beyond = distances[:, -1] if distances.shape[1] == NEIGHBOURS else 2
    predicted = np.minimum(distances.min(axis=1, where=is_predicted, initial=2), beyond)
    other = distances.min(axis=1, where=~is_predicted, initial=2)
    return np.sqrt(other / predicted)  # of Euclidean distances, as in the paper


def _to_cosine(squares: Array) -> Array:
    return squares / np.float32(2 * LENGTH**2)


def _find_smallest(values: Array, k: int) -> Array:
    """Return where each row's k smallest values are, in order."""
    k = min(k, values.shape[1])
    smallest = np.argpartition(values, k - 1, axis=1)[:, :k]
    order = np.argsort(np.take_along_axis(values, smallest, axis=1), axis=1, kind="stable")
    return np.take_along_axis(smallest, order, axis=1)


def _compare(
    queries: Array, reference: Array, groups: tuple[Array, Array] | None, labels: Array | None = None
) -> Iterator[tuple[Array, Array, Array]]:
    """Yield some queries, their candidates in the order of any labels, and the squared distances between them."""
    for asked, candidates in _list_cells(queries, reference):
        if labels is not None:
            candidates = candidates[np.argsort(labels[candidates], kind="stable")]
        for block, squares in _measure_squares(queries, asked, reference[candidates]):
            is_left_out = squares == 0
            if groups is not None:
                is_left_out |= groups[0][block, None] == groups[1][candidates]
            np.copyto(squares, np.inf, where=is_left_out)
            yield block, candidates, squares


def _measure_squares(vectors: Array, positions: Array, others: Array) -> Iterator[tuple[Array, Array]]:
    """Yield blocks of these positions, with their squared distances to all the others."""
    others = others.astype(np.float32)
    other_lengths = np.vecdot(others, others)
    step = max(1, _PAIRS_AT_ONCE // max(others.shape))
    for start in range(0, len(positions), step):
        block = positions[start : start + step]
        rows = vectors[block].astype(np.float32)
        squares = (-2 * rows) @ others.T
        squares += other_lengths
        squares += np.vecdot(rows, rows)[:, None]
        yield block, squares


def _list_cells(queries: Array, reference: Array) -> Iterator[tuple[Array, Array]]:
    """Yield the positions of some queries, and of the reference rows to compare them with. No label has a say."""
    asked, usable = np.flatnonzero(queries.any(axis=1)), np.flatnonzero(reference.any(axis=1))
    if not len(asked) or not len(usable):
        return
    if len(usable) <= EXACT_UP_TO:
        yield asked, usable
        return
    usable = usable[np.argsort(hash_vectors(reference)[usable], kind="stable")]  # random, whatever the file's order
    centres = _fit_centres(reference, usable)
    shared, others = usable[:SHARED_ROWS], usable[SHARED_ROWS:]
    cells_per_row = max(2, round(ROWS_PER_CELL * len(centres) / len(usable)))
    # By rank, so that a cell that grows too large keeps the rows that it is nearest to.
    members = split_by_code(_find_cells(reference, others, centres, cells_per_row).T.ravel(), len(centres))
    visitors = split_by_code(_find_cells(queries, asked, centres, 1).ravel(), len(centres))
    for visiting, inside in zip(visitors, members, strict=True):
        if len(visiting):
            yield asked[visiting], np.concatenate([shared, others[inside[:EXACT_UP_TO] % len(others)]])


def hash_vectors(vectors: Array) -> Array:
    """Return a number for each row of whole numbers, which equal rows share."""
    factors = np.random.PCG64(0).random_raw(vectors.shape[1])  # a stream that numpy promises to keep
    return np.concatenate([vectors[block].astype(np.uint64) @ factors for block in blocks(*vectors.shape)])


def _fit_centres(reference: Array, shuffled: Array) -> Array:
    """Spherical k-means, on the first of these rows."""
    count = min(len(shuffled) // ROWS_PER_CENTRE, MOST_CENTRES)
    sample = reference[shuffled[: count * _TRAINING_ROWS_PER_CENTRE]]
    centres = sample[:count]
    for _ in range(_ROUNDS):
        cells = _find_cells(sample, np.arange(len(sample)), centres, 1).ravel()
        sums = [sample[members].sum(axis=0) for members in split_by_code(cells, len(centres)) if len(members)]
        centres = round_vectors(np.array(sums))
    return centres


def _find_cells(vectors: Array, positions: Array, centres: Array, count: int) -> Array:
    """Return the nearest centres of these rows, in order."""
    cells = []
    for _, squares in _measure_squares(vectors, positions, centres):
        if count == 1:
            cells.append(squares.argmin(axis=1)[:, None].astype(np.int16))
        else:  # the fraction breaks ties, which a partition would leave to the processor
            cells.append(_find_smallest(squares + np.arange(len(centres)) / len(centres), count).astype(np.int16))
    return np.concatenate(cells)
