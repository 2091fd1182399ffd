"""Arrays, Series and tensors given by role, laid out as one table for each model."""

from collections.abc import Iterable, Iterator, Mapping, Sized
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from errdash.option_kinds import COLUMN, COST
from errdash.options import OPTIONS
from errdash.problems import InputError
from errdash.study.study import number_duplicate
from errdash.wording import listed, quote_list

_ONE_PER_CLASS = ("probabilities", "logits", "one_hot")
ROLES_WITH_NAMED_COLUMNS = (
    "wrongness",
    "sureness",
    "by",
    "text",
    "media",
)  # here a dict names columns; for any other role it names models
_MULTI_COLUMN = (*_ONE_PER_CLASS, "score", *ROLES_WITH_NAMED_COLUMNS)
ROLES = tuple(name for name, option in OPTIONS.items() if option.kind in (COLUMN, COST) or name in _MULTI_COLUMN)
_OUTPUTS = {"pred", "probabilities", "logits", "confidence", "score", "correct"}
_TRUTHS = {"truth", "one_hot", "correct"}
_VECTORS = (*_ONE_PER_CLASS, "truth", "pred", "embedding")


@dataclass(frozen=True, eq=False)
class _Column:
    role: str
    name: str
    values: pd.Series
    index: pd.Index | None  # if it came with one
    label: str  # as the caller wrote it


def arrays_to_tables(source: Any, keywords: Mapping[str, Any]) -> tuple[Any, dict[str, Any]]:
    """Return the source and the keywords, with every array made a column and its keyword naming that column."""
    arrays = {role: value for role, value in keywords.items() if role in ROLES and _is_data(role, value, source)}
    options = {name: value for name, value in keywords.items() if name not in arrays}
    if hasattr(options.get("classes"), "tolist"):
        options["classes"] = options["classes"].tolist()
    if source is not None and not arrays:
        return source, options
    if source is None and not (_OUTPUTS & set(arrays) and _TRUTHS & set(arrays)):
        raise InputError(
            "There is nothing to evaluate. Give a file or a DataFrame; or arrays for truth and for at least one of "
            "pred, probabilities, logits and score; or an array for correct."
        )
    if source is not None and not isinstance(source, pd.DataFrame):
        raise InputError(f"With this source, {listed(list(arrays))} must name columns. Arrays go with one DataFrame.")
    tables, layouts = {}, []
    for model in _find_model_names(arrays):
        columns = [column for role, value in arrays.items() for column in _make_columns(role, value, model, role)]
        tables[model], layout = _make_table(source, columns)
        layouts.append(layout)
    roles = {role: names if role in _MULTI_COLUMN else names[0] for role, names in layouts[0].items()}
    if any(layout != layouts[0] for layout in layouts):
        raise InputError("The models' DataFrames have different columns. Give them the same names, in the same order.")
    # Once the model's output is given, no feature may be mistaken for another part of it.
    is_complete = _OUTPUTS & set(arrays) and any(keywords.get(role) is not None for role in _TRUTHS)
    return tables, options | roles | ({"exact_roles": True} if is_complete else {})


def has_arrays(keywords: Mapping[str, Any]) -> bool:
    """Return whether a call without a source gives its rows by role. A list of subgroups alone names columns."""
    return any(_is_data(role, keywords.get(role), None) for role in _OUTPUTS | _TRUTHS)


def _is_data(role: str, value: Any, source: Any) -> bool:
    """Return whether a keyword holds values for the rows, and not the names of columns."""
    if isinstance(value, str) or getattr(value, "ndim", 1) == 0:
        return False
    if not isinstance(value, Iterable):
        return hasattr(value, "__array__")
    if source is None or role not in _MULTI_COLUMN or isinstance(value, Mapping) or getattr(value, "ndim", 1) > 1:
        return True
    if not isinstance(value, Sized):
        return False
    if isinstance(source, pd.DataFrame) and len(value) == len(source) > source.shape[1]:
        return True
    return not all(isinstance(name, str | int | np.integer) for name in value)


def _find_model_names(arrays: Mapping[str, Any]) -> list[str]:
    dicts = [
        (role, list(map(str, part)))
        for role, value in arrays.items()
        for part in (value.values() if role in ROLES_WITH_NAMED_COLUMNS and isinstance(value, Mapping) else [value])
        if isinstance(part, Mapping)
    ]
    first_role, first_names = dicts[0] if dicts else ("", ["model"])
    for role, names in dicts:
        if not names:
            raise InputError(f"{role} is an empty dict. Give an array for each model.")
        if sorted(names) != sorted(first_names):
            these, first = quote_list(names), quote_list(first_names)
            raise InputError(f"{role} has the models {these}, but {first_role} has {first}. Name the same in both.")
    return first_names


def _make_columns(role: str, value: Any, model: str, label: str, name: str | None = None) -> Iterator[_Column]:
    if isinstance(value, Mapping):
        names_columns = role in ROLES_WITH_NAMED_COLUMNS and name is None
        for key, part in value.items():
            if names_columns or str(key) == model:
                yield from _make_columns(role, part, model, f"{label}[{key!r}]", str(key) if names_columns else name)
        return
    index = value.index if isinstance(value, pd.Series | pd.DataFrame) else None
    is_headed = isinstance(value, pd.DataFrame) and not value.columns.equals(pd.RangeIndex(value.shape[1]))
    if is_headed and role in _MULTI_COLUMN:
        yield from (_Column(role, str(heading), part, index, label) for heading, part in value.items())
        return
    if (
        name is None
        and isinstance(value, pd.Series)
        and isinstance(value.name, str)
        and role in (*ROLES_WITH_NAMED_COLUMNS, "group")
    ):
        name = value.name
    yield _Column(role, name or role, _to_series(role, value, label), index, label)


def _to_numpy(value: Any) -> Any:
    """A tensor may track gradients, live on a GPU, or have a type that NumPy lacks."""
    if not hasattr(value, "detach"):
        return value.toarray() if hasattr(value, "toarray") else value
    tensor = value.detach().cpu()
    return np.asarray(tensor.float() if "bfloat" in str(tensor.dtype) else tensor)


def _to_series(role: str, value: Any, label: str) -> pd.Series:
    if isinstance(value, pd.Series | pd.Index | pd.api.extensions.ExtensionArray):
        return pd.Series(value)
    if isinstance(value, list | tuple) and value and hasattr(value[0], "detach"):
        value = [_to_numpy(part).tolist() for part in value]
    if role == "media" and isinstance(value, list | tuple):  # pictures may differ in size
        return pd.Series([np.asarray(cell) if isinstance(cell, list) else cell for cell in value], dtype=object)
    try:
        array = np.asanyarray(_to_numpy(value))
    except ValueError:
        if role not in ("truth", "pred"):
            raise InputError(f"The rows of {label} differ in length. If they are batches, concatenate them.") from None
        return pd.Series(value)  # each row's own list of labels
    if isinstance(value, list | tuple) and (array.dtype.kind in "US" or array.dtype == object):
        return pd.Series(value)  # NumPy would spell a missing label "nan"
    if not array.ndim:
        raise InputError(f"Cannot read {label}, a {type(value).__name__}. Give an array with one entry for each row.")
    array = array.reshape(len(array), *(length for length in array.shape[1:] if length != 1))
    if array.ndim == 1:
        return pd.Series(array)
    if role == "media":
        return pd.Series(list(array))
    if role not in _VECTORS or array.ndim > 3 or not array.size:
        remedy = "Give one value for each row; a score for each class goes in probabilities or logits."
        raise InputError(f"{label} has the shape {array.shape}. {remedy}")
    cells = pa.array(pd.Series(array.flatten()), from_pandas=True)
    for width in array.shape[:0:-1]:
        cells = pa.FixedSizeListArray.from_arrays(cells, width)
    return pd.Series(pd.arrays.ArrowExtensionArray(cells))


def _make_table(source: pd.DataFrame | None, columns: list[_Column]) -> tuple[pd.DataFrame, dict[str, list[str]]]:
    """Return the table and its columns by role. Rows match by position, so indexes that disagree are refused."""
    sizes = [(column.label, len(column.values), column.index) for column in columns]
    sizes = sizes if source is None else [("the DataFrame", len(source), source.index), *sizes]
    first, rows, _ = sizes[0]
    indexed = [(label, index) for label, _, index in sizes if index is not None]
    for label, length, _ in sizes:
        if not length:
            raise InputError(f"{label} is empty. Give one entry for each row.")
        if length != rows:
            raise InputError(f"{label} has {length:,} rows, but {first} has {rows:,}. Give one entry for each row.")
    for label, index in indexed:
        if not index.equals(indexed[0][1]):
            raise InputError(
                f"{label} and {indexed[0][0]} have different indexes, so their rows may not match. "
                "Align them with .reindex(), or pass .to_numpy() to match them by position."
            )
    table = pd.DataFrame(index=indexed[0][1] if indexed else range(rows)) if source is None else source
    taken = {" ".join(str(name).split()) for name in (*table.columns, *table.index.names, "index")}
    layout: dict[str, list[str]] = {}
    added = {}
    for column in columns:
        name = number_duplicate(" ".join(column.name.split()), taken)
        taken.add(name)
        added[name] = column.values.set_axis(table.index)
        layout.setdefault(column.role, []).append(name)
    return pd.concat([table, pd.DataFrame(added)], axis=1), layout
