"""A file's embedding, as one matrix in single precision. Labelled files and new ones both come this way."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from errdash.building.contents import FileRows
from errdash.data.dataset import Dataset
from errdash.data.embedding import Embedding
from errdash.metrics.arrays import Array
from errdash.problems import Check, InputError, Remark
from errdash.schema.assignment import Roles, match_column
from errdash.schema.columns import Values
from errdash.schema.embeddings import (
    VectorColumns,
    drop_columns,
    find_broken_vectors,
    find_embeddings,
    find_named_vectors,
    list_vector_columns,
)
from errdash.schema.names import parse_name
from errdash.tables import limits
from errdash.tables.checks import name_rows
from errdash.tables.upload import Sheet
from errdash.wording import count, quote_list, quoted

NO_EMBEDDING = "none"
_COLUMNS_AT_ONCE = 32


@dataclass(frozen=True, eq=False)
class Separation:
    """Some sheets without their embeddings, and which embedding is used."""

    sheets: tuple[Sheet, ...]
    chosen: VectorColumns | None = None
    holder: int = 0  # the place of the sheet that had it
    checks: tuple[Check, ...] = ()


def separate_embedding(sheets: Sequence[Sheet], roles: Roles) -> Separation:
    """Take every embedding out of the predictions' sheet and the truth file's, and choose one."""
    if roles.embedding == NO_EMBEDDING and not any(NO_EMBEDDING in sheet.blocks for sheet in sheets):
        return Separation(tuple(sheets))
    named = {*roles.used_columns(), *roles.text, *roles.media}
    remaining, found, checks = [], [], []
    for place, sheet in enumerate(sheets):
        taken = {match_column(name, sheet.columns) or name for name in named}
        embeddings = find_embeddings(sheet, taken.union(roles.ignored))
        spent = {column for vectors in embeddings for column in vectors.columns}
        if roles.embedding:
            wanted = find_named_vectors(sheet, roles.embedding)
            embeddings = [wanted] if wanted else []
            if wanted and not parse_name(wanted.name).is_role:  # the logits can serve as both
                spent.update(set(wanted.columns) - taken)
        broken = [name for name in find_broken_vectors(sheet) if name not in taken]
        checks += [Check("warning", *_explain_broken_vectors(sheet, name)) for name in broken]
        found += [(place, vectors) for vectors in embeddings]
        remaining.append(drop_columns(sheet, spent.union(broken)))
    if not found:
        if roles.embedding:
            raise _explain_no_embedding(sheets, roles.embedding)
        return Separation(tuple(remaining), checks=tuple(checks))
    holder, chosen = found[0]
    if others := {vectors.name for _, vectors in found} - {chosen.name}:
        finding = f"Took {quoted(chosen.name)} for the embedding, not {quote_list(sorted(others))}."
        checks.append(Check("info", finding, "To use another, choose it.", "embedding"))
    elif len(chosen.columns) > 1 and not roles.embedding:
        finding = f"Read the columns {quoted(chosen.columns[0])} to {quoted(chosen.columns[-1])} as one embedding."
        checks.append(Remark("info", finding, "If they are ordinary features, choose “none”.", "embedding"))
    return Separation(tuple(remaining), chosen, holder, tuple(checks))


def add_embedding(models: list[Dataset], vectors: VectorColumns, file: FileRows) -> list[Dataset]:
    """Return the models with their rows' vectors, all from one matrix."""
    try:
        matrix, has_vector = _read_matrix(file.sheet, vectors)
    except limits.NoRoom:
        raise
    except InputError as problem:
        return _report_unused(models, vectors, problem.message)
    if not has_vector.any():
        return _report_unused(models, vectors, "No row has all its numbers. Fill them in.")
    places = [model.numbers() - 1 for model in models]
    if file.positions is not None:
        places = [file.positions[rows] for rows in places]
    if any(rows.max() >= len(matrix) for rows in places):  # rows that only the truth file has share an empty vector
        places = [np.minimum(rows, len(matrix)) for rows in places]
        matrix = np.vstack([matrix, np.full_like(matrix[:1], np.nan)])
        has_vector = np.append(has_vector, False)
    with_vectors = []
    for model, rows in zip(models, places, strict=True):
        checks = model.checks
        if (is_lacking := ~has_vector[rows]).any():
            finding = f"Kept {name_rows(is_lacking, model.row_numbers)} with no vector in {quoted(vectors.name)}."
            checks += (Remark("info", finding, "Such a row is nobody's neighbour. Fill it in to compare it."),)
        is_whole_file = np.array_equal(rows, np.arange(len(matrix)))
        embedding = Embedding(vectors.name, matrix, None if is_whole_file else rows)
        layout = replace(model.layout, embedding=vectors.name)
        with_vectors.append(replace(model, embedding=embedding, layout=layout, checks=checks))
    return with_vectors


def _report_unused(models: list[Dataset], vectors: VectorColumns, cause: str) -> list[Dataset]:
    """Nothing else depends on an embedding, so a faulty one does not keep the file from being judged."""
    check = Check("warning", f"The embedding {quoted(vectors.name)} is not used.", cause)
    return [replace(model, checks=(*model.checks, check)) for model in models]


def read_embedding(sheet: Sheet, name: str, width: int | None = None) -> Embedding:
    """Return the vectors of every row of a new file, by `Layout.embedding`. Raise if it has none of this width."""
    vectors = find_named_vectors(sheet, name)
    if vectors is None:
        column = match_column(name, list(sheet.frame.columns))
        if column and width and sheet.frame[column].isna().all():  # there was no vector to be read by
            return Embedding(name, np.full((len(sheet), width), np.nan, np.float32))
        raise _explain_no_embedding([sheet], name)
    embedding = Embedding(name, _read_matrix(sheet, vectors)[0])
    if width not in (None, embedding.width):
        raise InputError(
            f"{quoted(vectors.name)} has {count(embedding.width, 'number')} a row, but the embedding that it is "
            f"compared with has {width:,}. Make both with the same model."
        )
    return embedding


def _read_matrix(sheet: Sheet, vectors: VectorColumns) -> tuple[Array, Array]:
    """Return the vectors, and which rows have one. A row that lacks a number has none, and is all NaN."""
    block = sheet.blocks.get(vectors.name)
    with np.errstate(over="ignore", invalid="ignore"):
        matrix = np.ascontiguousarray(block.values, np.float32) if block else _stack_columns(sheet, vectors.columns)
        has_vector = np.isfinite(np.einsum("ij,ij->i", matrix, matrix))
    if not np.isnan(matrix[~has_vector]).all():
        matrix = np.where(has_vector[:, None], matrix, np.float32(np.nan))
    return matrix, has_vector


def _stack_columns(sheet: Sheet, columns: Sequence[str]) -> Array:
    limits.claim(4 * len(sheet) * len(columns))
    values, matrix = Values(sheet), np.empty((len(sheet), len(columns)), np.float32)
    # To write one column at a time would touch a line of the processor's cache for every number.
    for start in range(0, len(columns), _COLUMNS_AT_ONCE):
        part = slice(start, start + _COLUMNS_AT_ONCE)
        matrix[:, part] = np.array([values.numbers(column) for column in columns[part]], np.float32).T
    return matrix


def _explain_broken_vectors(sheet: Sheet, column: str) -> tuple[str, str]:
    """Return what is wrong with a column of vectors that stayed text, and the remedy."""
    cells = sheet.frame[column].iloc[:10_000].dropna().astype(str)
    unusable = f"{quoted(column)} cannot be the embedding"
    if cells.str.contains("...", regex=False).any():
        remedy = "Save the table as Parquet, or write each vector with .tolist()."
        return f"{unusable}: its vectors were cut short in printing, with “...”.", remedy
    lengths = cells.str.count(r"[^\s,\[\]()]+")
    usual = int(lengths.mode().iloc[0])
    if (odd := lengths[(lengths != usual) & (lengths > 0)]).empty:
        return f"{unusable}: not all its cells are vectors of one length.", "Correct or empty the others."
    fault = f"data row {odd.index[0] + 1:,} has {count(int(odd.iloc[0]), 'number')}, and most rows have {usual:,}"
    return f"{unusable}: {fault}.", "Give every row as many, such as the mean over its tokens."


def _explain_no_embedding(sheets: Sequence[Sheet], wanted: str) -> InputError:
    for sheet in sheets:
        if column := match_column(wanted, find_broken_vectors(sheet)):
            return InputError(" ".join(_explain_broken_vectors(sheet, column)), "embedding")
        if column := match_column(wanted, [name for name, block in sheet.blocks.items() if block.values.ndim > 2]):
            remedy = "Give each row one, such as the mean over its tokens."
            return InputError(f"{quoted(column)} holds several vectors in each row. {remedy}", "embedding")
    names = [vectors.name for sheet in sheets for vectors in list_vector_columns(sheet)]
    remedy = f"The file has {quote_list(names, 10)}." if names else "Save each row's vector as a list in one column."
    return InputError(
        f"{quoted(wanted)} is no column of vectors, and no prefix of numbered ones. {remedy}", "embedding"
    )
