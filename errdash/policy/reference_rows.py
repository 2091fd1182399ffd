"""The labelled rows that neighbours are sought among, and the search, which is made once for each row."""

import hashlib
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, fields
from typing import Literal

import numpy as np
import pandas as pd

from errdash.data.cache import Cache, cached, size_of
from errdash.data.dataset import Dataset, unknown_mask
from errdash.data.embedding import Embedding
from errdash.metrics import neighbours
from errdash.metrics.arrays import Array, blocks
from errdash.metrics.neighbours import Neighbourhoods, Progress
from errdash.policy.learning import training_mask
from errdash.problems import InputError
from errdash.schema.split_columns import mark_training_rows
from errdash.wording import quoted

CACHE_BYTES_PER_ROW = 400  # room for three searches, beside what the file's cache holds already

# A file of its own; the rows that trained the model; half of the rows to choose on; or all of them.
Kind = Literal["file", "training", "half", "all"]

_progress: ContextVar[Progress | None] = ContextVar("search_progress", default=None)


@contextmanager
def watch_searches(progress: Progress) -> Iterator[None]:
    """Have each search that is made meanwhile tell how far it has come, however deep in a fit it starts."""
    token = _progress.set(progress)
    try:
        yield
    finally:
        _progress.reset(token)


@dataclass(frozen=True)
class ReferenceRows:
    rows: Dataset  # `kind` says which of them. No filter narrows them
    kind: Kind
    file: str  # the name of the one that has their vectors
    checksum: str | None = None  # its SHA-256
    sheet: str | None = None

    @property
    def cache(self) -> Cache:
        return self.rows.cache

    @cached
    def positions(self) -> Array:
        is_usable = require_embedding(self.rows).has_vector() & ~unknown_mask(self.rows)
        if self.kind == "training":
            is_usable &= mark_training_rows(self.rows)
        elif self.kind == "half":
            is_usable &= training_mask(self.rows, self.rows)
        return np.flatnonzero(is_usable)

    @cached
    def fingerprint(self) -> bytes:
        """Of all that a search depends on, so that other weights or another threshold do not repeat it."""
        rows, positions, groups = self.rows, self.positions(), self.rows.sampling.groups
        digest = hashlib.sha256(f"{rows.source} {require_embedding(rows).name}".encode())
        for values in (rows.numbers(), rows.truth, *(() if groups is None else (groups,))):
            digest.update(values[positions].tobytes())
        return digest.digest()

    def search(self, rows: Dataset, progress: Progress | None = None) -> Neighbourhoods:
        """Return the neighbourhoods of any rows. None holds a row's own group, its id or an exact copy of it."""
        kept, places = _open_results(self, rows)
        with kept.lock:
            missing = np.flatnonzero(~kept.is_done[places])
            if len(missing):
                found = self._search(rows, missing, progress or _progress.get())
                for part in fields(Neighbourhoods):
                    getattr(kept.found, part.name)[places[missing]] = getattr(found, part.name)
                kept.is_done[places[missing]] = True
        return Neighbourhoods(*(getattr(kept.found, part.name)[places] for part in fields(Neighbourhoods)))

    def count_unsearched(self, rows: Dataset) -> int:
        kept, places = _open_results(self, rows)
        return int(np.count_nonzero(~kept.is_done[places]))

    def _search(self, rows: Dataset, index: Array, progress: Progress | None) -> Neighbourhoods:
        positions, groups = self.positions(), _code_groups(rows, self.rows)
        asked, held = require_embedding(rows).take(index), require_embedding(self.rows).take(positions)
        if asked.width != held.width:
            finding = (
                f"The embedding has {asked.width:,} numbers a row, and that of {quoted(self.file)} {held.width:,}."
            )
            raise InputError(f"{finding} Make both with one model.", "embedding")
        return neighbours.find_neighbourhoods(
            neighbours.round_vectors(asked.matrix, asked.positions),
            neighbours.round_vectors(held.matrix, held.positions),
            self.rows.truth[positions],
            groups and (groups[0][index], groups[1][positions]),
            progress,
        )


class _Results:
    """The neighbourhoods of a file's rows, filled in as they are asked for."""

    def __init__(self, rows: int, classes: int) -> None:
        self.found = neighbours.make_empty(rows, classes)
        self.is_done = np.zeros(rows, bool)
        self.lock = threading.Lock()
        self.nbytes = size_of(self.found) + rows


def _open_results(reference: ReferenceRows, rows: Dataset) -> tuple[_Results, Array]:
    """Return the results for the whole file, and these rows' places in it. They outlast the results of any page."""
    file = rows if rows.origin is None else rows.origin.rows
    places = np.arange(len(rows)) if rows.origin is None or rows.origin.positions is None else rows.origin.positions
    file.cache.budget = max(file.cache.budget, CACHE_BYTES_PER_ROW * len(file))
    classes = int(reference.rows.truth[reference.positions()].max(initial=0)) + 1
    return _make_results(file, classes, reference.fingerprint(), rows.find_role_column("group")), places


@cached
def _make_results(file: Dataset, classes: int, *_depends_on: object) -> _Results:
    return _Results(len(file), classes)


def require_embedding(rows: Dataset) -> Embedding:
    if rows.embedding is None:
        raise InputError("This needs each row's embedding, and these rows have none. Add it to the file.", "embedding")
    return rows.embedding


def _code_groups(rows: Dataset, others: Dataset) -> tuple[Array, Array] | None:
    """Return a code for each row of both, which the rows of a group share."""
    is_one_file = rows.source == others.source
    column = rows.find_role_column("group") or others.find_role_column("group")
    if is_one_file and rows.sampling.groups is not None and others.sampling.groups is not None:
        return rows.sampling.groups, others.sampling.groups
    if column is not None and column in rows.table and column in others.table:
        names = pd.concat([part.table[column].astype("string") for part in (rows, others)])
    elif rows.ids is not None and others.ids is not None and (is_one_file or _has_repeated_ids(rows)):
        names = pd.concat([rows.ids.astype("string"), others.ids.astype("string")])
    else:
        return None
    codes = pd.factorize(names)[0].astype(np.int32)
    ours, theirs = codes[: len(rows)], codes[len(rows) :]
    return ours, np.where(theirs < 0, -2, theirs)  # rows without a name are no group


def _has_repeated_ids(rows: Dataset) -> bool:
    """Other ids may only number a file's lines, and so mean nothing in another file."""
    ids = (rows if rows.origin is None else rows.origin.rows).ids
    return ids is not None and not ids.is_unique


def find_similar(rows: Dataset, position: int, k: int) -> tuple[Array, Array]:
    """Return the positions of the k rows that are most like one, nearest first, and their cosine distances.

    The row itself and its group are left out. A row without a vector has no similar rows.
    """
    embedding = require_embedding(rows)
    vector = embedding.vectors(np.array([position]))[0]
    distances = np.empty(len(rows), np.float32)
    with np.errstate(all="ignore"):  # a vector of zeros has no direction
        for block in blocks(len(rows), embedding.width):
            vectors = embedding.vectors(block)
            distances[block] = 1 - vectors @ vector / np.sqrt(np.vecdot(vectors, vectors) * (vector @ vector))
    distances[position] = np.nan
    if groups := _code_groups(rows, rows):
        distances[groups[1] == groups[0][position]] = np.nan
    nearest = np.argsort(distances, kind="stable")[:k]
    nearest = nearest[np.isfinite(distances[nearest])]
    return nearest, distances[nearest].clip(0, 2)
