"""The rows' counts, weights and groups, from the columns that hold them."""

from dataclasses import replace

import numpy as np
import pandas as pd

from errdash.data.dataset import Dataset, derived, with_sampling
from errdash.data.text_type import TEXT
from errdash.metrics.arrays import Array
from errdash.options import Options
from errdash.problems import InputError, Remark
from errdash.schema import sampling_signs, split_columns
from errdash.schema.assignment import match_column
from errdash.schema.columns import Values
from errdash.tables.checks import name_rows
from errdash.wording import listed, quote_list, quoted

NO_WEIGHT = "none"
_HEAVIEST = 1e18  # with weights beyond it, products of their totals overflow
_LIGHTEST_MEAN = 0.1  # lighter weights are shares, whose sums would read as fractions of a row
_MAX_TOTAL = 2**53  # past this, sums of counts are no longer exact as floats
_OUTCOMES = {"truth": "the truth", "prediction": "the model's own output", "score": "the model's own output"}


def read_counts(values: Values, column: str) -> Array:
    counts = values.numbers(column)
    for bad, fault in (
        (~np.isfinite(counts), "is missing"),
        (counts < 0, "is negative"),
        (counts != np.round(counts), "is fractional"),
    ):
        if bad.any():
            raise InputError(
                f"The count {quoted(column)} {fault} in {name_rows(bad)}. "
                "A count is a whole number of rows, from 0 up: correct it, or choose no count column."
            )
    if counts.sum(dtype=np.float64) > _MAX_TOTAL:
        raise InputError(
            f"The counts in {quoted(column)} sum to more than the limit of {_MAX_TOTAL:,}. Check the column."
        )
    return counts.astype(np.int64, copy=False)


def find_sampling_column(rows: Dataset, wanted: str, option: str) -> str:
    """Return the name of the column that the option for weights or groups asks for."""
    roles = rows.column_roles
    name = match_column(wanted, list(rows.table.columns))
    if name is None:
        free = quote_list([column for column in rows.table.columns if roles.get(column) not in _OUTCOMES], 20)
        remedy = f"Choose from {free}." if free else "Add it to the file."
        raise InputError(f"{quoted(rows.name)} has no column {quoted(wanted)} for the {option}. {remedy}", option)
    if what := _OUTCOMES.get(roles.get(name, "")):
        raise InputError(f"{quoted(name)} is {what}, so it cannot be the {option}. Choose another column.", option)
    return name


def choose_weight(rows: Dataset, options: Options) -> str | None:
    """Return the column of weights: the one asked for, or else one that the file shows to be such."""
    if options.weight is not None:
        return None if options.weight == NO_WEIGHT else find_sampling_column(rows, options.weight, "weight")
    if rows.sample is not None:  # an engine has chosen on its sample
        return next((name for name, role in rows.column_roles.items() if role == "weight"), None)
    found = sampling_signs.find_weight(rows)
    return None if options.group and match_column(options.group, list(rows.table.columns)) == found else found


def find_weight_unit(column: pd.Series) -> float:
    """Return what the weights are divided by, which changes no rate. It is 1 unless they are huge, or are shares."""
    largest = column.max() if column.dtype.kind in "iuf" else 1
    if pd.isna(largest) or not 0 < largest < np.inf:
        return 1
    if largest > _HEAVIEST:
        return float(largest)
    mean = float(column[column > 0].mean()) if largest < 1 else 1
    return mean if mean <= _LIGHTEST_MEAN else 1


def read_weights(rows: Dataset, name: str) -> Array:
    column = rows.table[name]
    remedy = f"A weight is a number from 0 up: correct it, or choose another column or {quoted(NO_WEIGHT)}."
    if column.dtype.kind not in "biuf":
        texts = pd.Series(column.dropna().unique()[:10_000]).astype(TEXT)
        odd = texts[pd.to_numeric(texts, errors="coerce").isna()]
        examples = quote_list(odd if len(odd) else texts, 3) or "nothing"
        raise InputError(f"The weight {quoted(name)} must hold numbers, but holds {examples}. {remedy}", "weight")
    values = column.to_numpy(np.float64, na_value=np.nan)
    if column.hasnans:  # often only the rows to evaluate on were given a weight
        values = np.where(np.isnan(values) & split_columns.mark_training_rows(rows), 1, values)
    kinds = {"missing": np.isnan(values), "negative": values < 0, "infinite": np.isposinf(values)}
    if faults := [f"{kind} in {name_rows(bad, rows.row_numbers)}" for kind, bad in kinds.items() if bad.any()]:
        raise InputError(f"The weight {quoted(name)} is {listed(faults)}. {remedy}", "weight")
    if not values.any():
        raise InputError(f"The weight {quoted(name)} is 0 in every row. Choose another column.", "weight")
    if (unit := find_weight_unit(column)) == 1:
        return values
    return np.where(values > 0, np.maximum(values / unit, 1e-100), 0)


def read_groups(rows: Dataset, name: str) -> Array:
    """Return codes from 0 up. A row without a value is a group of its own."""
    codes, values = pd.factorize(rows.table[name])
    alone = np.flatnonzero(codes < 0)
    codes[alone] = len(values) + np.arange(len(alone))
    if not codes.any():
        raise InputError(f"{quoted(name)} has one value, so all rows would be one group. Choose another.", "group")
    return codes


def apply_sampling(dataset: Dataset, options: Options) -> Dataset:
    """Return the rows with their weights and groups. Unasked, both are found in the file."""
    weight = choose_weight(dataset, options)
    if dataset.sample is not None:  # an engine has counted any groups
        group = None
    elif options.group is not None:
        group = find_sampling_column(dataset, options.group, "group")
    else:
        group = None if options.no_groups else sampling_signs.find_repeating_id(dataset)
    if weight is not None and weight == group:
        raise InputError(f"{quoted(weight)} cannot be both the weight and the group. Choose another.", "weight")
    if group is not None:
        dataset = _group_by(dataset, group)
    return dataset if weight is None else _weigh_by(dataset, weight)


@derived
def _group_by(dataset: Dataset, column: str) -> Dataset:
    grouped = with_sampling(dataset, replace(dataset.sampling, groups=read_groups(dataset, column)))
    return replace(grouped, column_roles={**dataset.column_roles, column: "group"})


@derived
def _weigh_by(dataset: Dataset, column: str) -> Dataset:
    """A row that weighs nothing is left out."""
    values = read_weights(dataset, column)
    counts = None if dataset.column_roles.get(column) == "count" else dataset.counts
    weighted = with_sampling(dataset, replace(dataset.sampling, counts=counts, weights=values))
    weighted = replace(weighted, column_roles={**dataset.column_roles, column: "weight"})
    if values.all():
        return weighted
    finding = f"Left out {name_rows(values == 0, dataset.row_numbers)} with a weight of 0."
    checks = (*dataset.checks, Remark("info", finding, "This needs no action."))
    return replace(weighted, checks=checks).take(np.flatnonzero(values))
