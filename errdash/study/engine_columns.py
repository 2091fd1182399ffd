"""The side columns that the options in force need from an engine, and how finely."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import narwhals as nw
import pandas as pd

from errdash.building import sampling_columns
from errdash.data.columns import kind_of
from errdash.data.conditions import Condition, filter_rows
from errdash.data.dataset import Dataset
from errdash.data.grouping import Grouping, group_column, has_ranges
from errdash.engines import outputs
from errdash.engines.table import EngineUpload
from errdash.options import COSTS, Options, split_columns
from errdash.problems import Unavailable
from errdash.schema import run_column
from errdash.schema.assignment import match_column
from errdash.wording import quoted


@dataclass(frozen=True)
class Needed:
    exact: tuple[str, ...]  # every value is kept
    cuts: tuple[tuple[str, tuple[Any, ...]], ...]  # only the side of each bound is kept
    weight: str | None
    ranges: Mapping[str, Grouping] = field(compare=False)


def needed(upload: EngineUpload, dataset: Dataset, options: Options) -> Needed:
    """A column that the sample lacks is left for the usual error."""
    schema = upload.frame.collect_schema()
    known = [name for name in dataset.table if name in schema]
    conditions = [Condition.parse(text) for text in (*(options.where or ()), *(options.choose_on or ()))]
    for condition in conditions:
        condition.holds(dataset.table)
    named = [cost for cost in options.given(*COSTS).values() if isinstance(cost, str)] + [options.run or ""]
    exact = {*run_column.list_candidates(dataset), *filter(None, (match_column(name, known) for name in named))}
    ranges, shown = {}, dataset
    with suppress(Unavailable):
        shown = filter_rows(dataset, tuple(conditions[: len(options.where or ())]))
    for name in set(split_columns(options.by or (), known)).intersection(known):
        if has_ranges(shown.table[name]):
            ranges[name] = group_column(shown, name)
            conditions += [one for where in ranges[name].wheres for one in where or ()]
        else:
            exact.add(name)
    cuts: dict[str, set[Any]] = {}
    for condition in conditions:
        name, kind = condition.column, schema.get(condition.column)
        if kind is None:
            raise outputs.Uncountable(f"A condition on {quoted(name)}")
        if kind.is_numeric() and kind_of(dataset.table[name]) == "number":
            cuts.setdefault(name, set()).update(map(float, condition.texts))
        elif kind == nw.Datetime and getattr(kind, "time_zone", None) is None:
            cuts.setdefault(name, set()).update(pd.Timestamp(text).to_pydatetime() for text in condition.texts)
        else:
            exact.add(name)
    weight = (
        None if options.weight is None else sampling_columns.find_sampling_column(dataset, options.weight, "weight")
    )
    if weight is not None:
        outputs.numbers(upload, weight)
    bounds = tuple((name, tuple(sorted(cuts[name]))) for name in sorted(cuts.keys() - exact))
    return Needed(tuple(sorted(exact)), bounds, weight, ranges)
