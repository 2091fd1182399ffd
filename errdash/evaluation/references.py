"""Which labelled rows a model's neighbours are sought among. They are never the rows that judge a rule."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

import numpy as np

from errdash.building.reference import read_reference
from errdash.data.dataset import Dataset, select_label
from errdash.data.sampling import count_groups
from errdash.policy.reference_rows import Kind, ReferenceRows, require_embedding
from errdash.problems import InputError
from errdash.schema import split_columns
from errdash.schema.embeddings import find_named_vectors
from errdash.study.study import Study
from errdash.tables.upload import Upload
from errdash.wording import count, quoted

if TYPE_CHECKING:
    from errdash.evaluation.model_rows import ModelRows

FEWEST_ROWS = 40

# Kept by the file and not in a model's cache, so that its vectors go when it does.
_READ: WeakKeyDictionary[Upload, dict[object, Dataset | None]] = WeakKeyDictionary()


def add_reference(rows: "ModelRows", study: Study) -> "ModelRows":
    """Return the rows with their reference, if they have one, or with the reason why the given one is of no use."""
    try:
        return replace(rows, reference=choose_reference(rows, study))
    except InputError as problem:
        return replace(rows, reference_problem=problem)


def choose_reference(rows: "ModelRows", study: Study) -> ReferenceRows | None:
    """Take the reference file, or else the file's training rows, or else half of the rows to choose on."""
    choosing = rows.tuning.unfiltered_rows
    widths = {part.embedding and part.embedding.width for part in (rows.test_rows, choosing)}
    if None in widths or len(widths) > 1 or rows.test_rows.counts is not None:
        if study.reference is not None and not any(model.embedding for model in study.models):
            raise InputError(
                "A reference is compared with each row's embedding, and these rows have none.", "embedding"
            )
        return None
    whole = rows.file_rows
    if whole.labels is not None:
        whole = select_label(whole, whole.labels.names.index(rows.label))
    if study.reference is not None:
        files = [whole, choosing] if rows.split and rows.split.file else [whole]
        if (given := _read_apart_from(study.reference, files)) is not None:
            return _name_file(given, "file", [study.reference])
    uploads = [upload for source in study.sources for upload in source.uploads]
    if _has_training_rows_to_spare(rows):
        training = _name_file(whole, "training", uploads)
        if len(training.positions()) >= FEWEST_ROWS:
            return training
    others = _name_file(choosing, "all", uploads)
    is_enough = len(others.positions()) >= FEWEST_ROWS and count_groups(choosing) > 1
    return replace(others, kind="half") if is_enough else None


def _has_training_rows_to_spare(rows: "ModelRows") -> bool:
    """How often a model is right on its training rows says nothing, but their classes do."""
    columns = split_columns.find_training_columns(rows.file_rows)
    are_choosing = rows.split is not None and rows.find_training_column(rows.split.choosing) is not None
    return rows.has_classes and not are_choosing and bool(columns) and all(column.others for column in columns)


def _name_file(rows: Dataset, kind: Kind, uploads: Sequence[Upload]) -> ReferenceRows:
    """The vectors may lie in the truth file. A DataFrame, or runs that were joined, have no file's checksum."""
    candidates = uploads if kind == "file" else [file for file in uploads if file.checksum in rows.source.split("#")]
    for file in candidates:
        sheet = rows.layout.sheet if rows.layout.sheet in file.tables else None
        if find_named_vectors(file.table(sheet), rows.layout.embedding or ""):
            checksum = None if file.checksum.startswith("frame-") else file.checksum
            return ReferenceRows(rows, kind, file.name, checksum, sheet)
    return ReferenceRows(rows, kind, rows.name)


def _read_apart_from(file: Upload, judged: Sequence[Dataset]) -> Dataset | None:
    """Return the reference without the rows that are judged, or None if it is just another copy of them."""
    known = _READ.setdefault(file, {})
    key = tuple(
        (rows.source, rows.layout.model, rows.layout.embedding, rows.classes, str(rows.layout.truth)) for rows in judged
    )
    if key not in known:
        rows = read_reference(file, judged[0])
        if len(rows) < FEWEST_ROWS:
            finding = f"{quoted(file.name)} has {count(len(rows), 'row')} with a vector and a label."
            raise InputError(f"{finding} A reference needs at least {FEWEST_ROWS}.", "reference")
        unseen = (require_embedding(split_columns.drop_training_rows(part)) for part in judged)
        taken = np.concatenate([embedding.hash_rows() for embedding in unseen])
        others = np.flatnonzero(~np.isin(require_embedding(rows).hash_rows(), taken))
        known[key] = rows.take(others) if len(others) >= FEWEST_ROWS else None
    return known[key]
