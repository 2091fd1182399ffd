"""A reference: labelled embeddings without predictions, such as the training set's."""

import hashlib
import os
from dataclasses import replace

import numpy as np
import pandas as pd

from errdash.building.embeddings import read_embedding
from errdash.building.labels import read_codes, read_truth
from errdash.data.dataset import Dataset, with_own_cache
from errdash.data.embedding import Embedding
from errdash.data.layout import LabelColumns, Layout
from errdash.data.output import NO_ANSWER, ModelOutput
from errdash.metrics.arrays import Array
from errdash.problems import Check, InputError
from errdash.schema.assignment import Roles, match_column
from errdash.schema.columns import Columns, Values
from errdash.schema.embeddings import drop_columns, find_embeddings, find_named_vectors, list_vector_columns
from errdash.schema.labels import find_label, parse_index
from errdash.schema.names import suggests
from errdash.tables.checks import name_rows
from errdash.tables.load import load_frame, load_path, report_read_errors
from errdash.tables.upload import Sheet, Upload
from errdash.wording import quote_list


def read_reference(table: Upload | pd.DataFrame | str | os.PathLike[str], like: Dataset) -> Dataset:
    """Return the rows that have a vector and one of the classes of `like`, as a dataset that predicts nothing.

    Its `source` is the file's SHA-256. A DataFrame has no bytes, so its vectors and labels are hashed.
    """
    if like.embedding is None:
        raise InputError("A reference is compared with each row's embedding, and these rows have none.", "embedding")
    upload = _load_table(table)
    with report_read_errors(upload.name):
        sheet = upload.table()
        name = _choose_vectors(sheet, like.embedding)
        embedding = read_embedding(sheet, name, like.embedding.width)
        vectors = find_named_vectors(sheet, name)
        sheet = drop_columns(sheet, set(vectors.columns if vectors else ()))
        truth = _read_classes(sheet, like)
        is_usable = (truth >= 0) & embedding.has_vector()
        if not is_usable.any():
            raise InputError("No row has both a vector and a label. Fill them in.", "reference")
    checks = []
    if not is_usable.all():
        finding = f"In {upload.name}, left out {name_rows(~is_usable)} with no vector or none of the model's classes."
        checks.append(Check("info", finding, "Fill them in to measure against them."))
    id_column = like.layout.id and match_column(like.layout.id, list(sheet.frame.columns))
    reference = Dataset(
        upload.name,
        ModelOutput(like.classes, np.full(len(truth), NO_ANSWER, truth.dtype), is_graded=like.is_graded),
        truth,
        ids=sheet.frame[id_column] if id_column else None,
        table=sheet.frame,
        embedding=replace(embedding, name=like.embedding.name),
        checks=tuple(checks),
        source=_hash_rows(embedding, truth) if upload.checksum.startswith("frame-") else upload.checksum,
        layout=Layout(embedding=name, unknown=like.layout.unknown),
    )
    return with_own_cache(reference if is_usable.all() else reference.take(np.flatnonzero(is_usable)))


def _load_table(table: object) -> Upload:
    if isinstance(table, Upload):
        return table
    if isinstance(table, pd.DataFrame):
        return load_frame(table, "reference")
    if isinstance(table, str | os.PathLike):
        return load_path(table)
    raise InputError(f"Cannot read a {type(table).__name__}. Give a path or a pandas DataFrame.", "reference")


def _choose_vectors(sheet: Sheet, like: Embedding) -> str:
    """Return the name that the predictions use, else that of vectors as wide, else that of any embedding."""
    if find_named_vectors(sheet, like.name):
        return like.name
    embeddings = find_embeddings(sheet, ())
    for vectors in [*embeddings, *list_vector_columns(sheet)]:
        block = sheet.blocks.get(vectors.name)
        if (block.values.shape[1] if block else len(vectors.columns)) == like.width:
            return vectors.name
    return embeddings[0].name if embeddings else like.name


def _read_classes(sheet: Sheet, like: Dataset) -> Array:
    """Return codes into the classes of `like`, with -1 for a row that has none of them."""
    stated = like.layout.truth or LabelColumns(())
    columns = _choose_truth(sheet, stated, like)
    values = Values(sheet)
    if like.is_graded or like.layout.is_multi_label:
        return read_codes(values, replace(stated, columns=columns), like.layout, like.classes)
    labels = read_truth(values, Roles(one_hot=columns))
    if sheet.class_list and labels.are_indices and max(map(int, labels.keys)) < len(sheet.class_list):
        labels = labels.renamed([sheet.class_list[int(key)] if key != "-1" else None for key in labels.key_per_name])
    # Where the predictions' file numbers its classes, a number that it does not explain is no class.
    is_renumbered = any(name != meaning and parse_index(name) is not None for name, meaning in stated.meanings.items())
    names = [
        stated.meanings.get(name, "" if is_renumbered and parse_index(name) is not None else name)
        for name in labels.names
    ]
    codes = [find_label(like.classes, name) for name in names]
    truth = labels.spread([-1 if code is None else code for code in codes], -1, np.int32)
    if 2 * (truth >= 0).sum() < (labels.codes >= 0).sum():
        raise InputError(
            f"{quote_list(columns, 2)} holds {quote_list(labels.sorted_names, 4)}, but the model's classes are "
            f"{quote_list(like.classes, 4)}. Write the labels as the predictions' file does.",
            "reference",
        )
    return truth


def _choose_truth(sheet: Sheet, stated: LabelColumns, like: Dataset) -> tuple[str, ...]:
    """Return the columns that are called as in the predictions' file, else the one that can be the truth."""
    own_names = [column.removesuffix(" (truth file)") for column in stated.columns]
    same = tuple(filter(None, (match_column(name, sheet.columns) for name in own_names)))
    if same and len(same) == len(own_names):
        return same
    candidates = []
    if sheet.columns:
        table = Columns(Values(sheet))
        free = [column for column in sheet.columns if column not in table.row_keys and not table.name(column).is_output]
        if like.is_graded:
            candidates = [column for column in free if suggests("grade", column)]
        else:
            named = [column for column in free if table.name(column).kinds & {"truth", "label"}]
            candidates = [column for column in named if "truth" in table.name(column).kinds] or named or free
    if len(candidates) != 1:
        what = "whether each row is right" if like.is_graded else "each row's true label"
        raise InputError(f"It is not clear which column holds {what}. Call it {quote_list(own_names, 3)}.", "reference")
    return (candidates[0],)


def _hash_rows(embedding: Embedding, truth: Array) -> str:
    digest = hashlib.sha256(embedding.matrix.data)
    digest.update(truth.astype("<i4").data)
    return digest.hexdigest()
