"""Columns by which the rows of two tables find each other. Values decide; names only lower the bar."""

import re
from collections.abc import Collection
from itertools import product

import numpy as np
import pandas as pd

from errdash.schema.labels import spelling
from errdash.schema.measures import is_whole
from errdash.schema.names import parse_name, suggests

_FEWEST = 5  # rows, below which any two columns may match by luck
_MOST_COLUMNS = 12
_UUID = re.compile(r"\{?[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}\}?", re.IGNORECASE)


def is_running_number(column: pd.Series) -> bool:
    if column.dtype.kind not in "iu" or column.iloc[0] not in (0, 1):
        return False
    return bool(column.iloc[-1] == int(column.iloc[0]) + len(column) - 1 and (np.diff(column.to_numpy()) == 1).all())


def comparable(ours: pd.Series, theirs: pd.Series) -> tuple[pd.Series, pd.Series]:
    """In one type and spelling, with no digit lost."""
    kinds = {ours.dtype.kind, theirs.dtype.kind}
    if kinds <= set("if") or kinds == {"u"}:
        return ours, theirs

    def as_text(column: pd.Series) -> pd.Series:
        if kinds & set("iuf"):  # 7 on one side, 007 on the other
            column = column.map(spelling, na_action="ignore")
        column = column.astype("str")
        are_uuids = all(map(_UUID.fullmatch, column.head(20).dropna()))
        return column.str.lower().str.replace("[-{}]", "", regex=True) if are_uuids else column

    return as_text(ours), as_text(theirs)


def key_pairs(ours: pd.DataFrame, theirs: pd.DataFrame, unnamed: Collection[str] = ()) -> list[tuple[str, str]]:
    """The pairs of columns whose values match, the most credible first. `unnamed` are columns without a heading."""
    alike = {name.casefold(): name for name in ours.columns}
    other_keys = _candidates(theirs)
    pairs = list(product(_candidates(ours), other_keys))
    if len(theirs) >= _FEWEST:  # several of our rows may belong to one of theirs
        pairs += [(alike[name.casefold()], name) for name in other_keys if name.casefold() in alike]
    merits = {pair: _merit(ours[pair[0]], theirs[pair[1]], unnamed) for pair in dict.fromkeys(pairs)}
    return sorted((pair for pair in merits if merits[pair]), key=merits.__getitem__, reverse=True)


def _candidates(frame: pd.DataFrame) -> list[str]:
    def is_key(name: str) -> bool:
        column = frame[name]
        if parse_name(name).is_plain_role or (column.dtype.kind == "f" and not is_whole(column.head(1000).to_numpy())):
            return False
        head = column.head(10_000).dropna()
        return len(head) > 0 and head.nunique() >= 0.95 * len(head)

    named = [name for name in frame.columns if suggests("id", name)]
    return [*named, *(name for name in frame.columns if name not in named and is_key(name))][:_MOST_COLUMNS]


def _merit(own: pd.Series, other: pd.Series, unnamed: Collection[str]) -> tuple[float, ...]:
    """Empty for no key."""
    names = str(own.name), str(other.name)
    ours, theirs = comparable(own, other)
    share, same_name = float(ours.isin(theirs).mean()), names[0].casefold() == names[1].casefold()
    running = is_running_number(ours), is_running_number(theirs)
    # Row numbers are often reset on saving. They count only if they explain every row, and ours only with a name.
    counters = [is_running and not suggests("id", name) for name, is_running in zip(names, running, strict=True)]
    if (any(counters) and share < 1) or (counters[0] and (running[1] or _is_nameless(names[0], unnamed))):
        return ()
    if same_name or all(suggests("id", name) or suggests("index", name) or name in unnamed for name in names):
        matches = share > (0 if same_name else 0.5)
    else:  # any whole numbers lie among enough others, so these must match both ways
        both_ways = ours.dtype.kind not in "if" or theirs.isin(ours).mean() > 0.9
        matches = len(ours) >= _FEWEST and share > 0.5 and both_ways
    if not matches or theirs.nunique() * 2 <= len(theirs):
        return ()
    return share > 0.9, not any(running), same_name, share, sum(suggests("id", name) for name in names)


def _is_nameless(name: str, unnamed: Collection[str]) -> bool:
    return name in unnamed or name.startswith("Unnamed: ")
