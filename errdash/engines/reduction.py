"""The one GROUP BY that turns a table of any length into cells: rows alike in their keys and close in one score."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd

from errdash.engines.table import Frame, Origin, collect
from errdash.metrics.arrays import Array

MOST_CELLS = 4_000_000
BIN, LOW, HIGH, ROWS = "errdash bin", "errdash low", "errdash high", "errdash rows"
_SCORE, _EXACT, _WEIGHT, _SQUARES, _KIND = (f"errdash {n}" for n in ("score", "exact", "weight", "squares", "kind"))
_FAR = 1e300
TAIL, TAIL_STEPS = 5, 4  # past these log-odds, where errors are rare and bins many, a bin is this many steps wide


@dataclass(frozen=True)
class Grid:
    """Bins of `step` in the log-odds of a probability, or in a raw score that is squeezed far from its centre."""

    step: float
    top: float | None = None  # a probability's: 1, or 100 for percentages
    centre: float = 0  # an edge, so that a score's own cut splits no bin
    spread: float = 1

    def binned(self, rows: Frame) -> Frame:
        """In steps, each a column: engines work out an expression again wherever it is repeated."""
        score, own = nw.col(_SCORE), nw.col(BIN)
        if self.top is None:
            grown = ((score - self.centre).abs() * (1 / self.spread) + 1).clip(None, _FAR)
            below = (score < self.centre).cast(nw.Int64)
        else:  # a score out of range gets a bin of its own, for the reader to judge
            clipped = (score / (self.top - score).clip(1e-18, None)).clip(1 / _FAR, _FAR)
            is_usual = (score > self.top / _FAR) & (score < self.top)  # a test costs less than clipping
            grown = nw.when(is_usual).then(score / (self.top - score)).otherwise(clipped)
            below = (score < 0).cast(nw.Int64)
        tail, offset = own * (1 / TAIL_STEPS), TAIL - TAIL / TAIL_STEPS
        squeezed = nw.when(own > TAIL).then(tail + offset).when(own < -TAIL).then(tail - offset).otherwise(own)
        place = own if self.top is None else squeezed
        # Engines differ on whether clipping keeps a null, but `below` does.
        steps = (place * (1 / self.step)).floor().cast(nw.Int64)
        signed = steps * (1 - 2 * below) if self.top is None else steps
        logged = rows.with_columns(grown.alias(BIN)).with_columns(own.log())
        return logged.with_columns((signed - below).alias(BIN))


@dataclass(frozen=True, eq=False)
class Query:
    keys: Mapping[str, nw.Expr]  # by the name that each gets
    score: nw.Expr | None = None
    cuts: Mapping[str, tuple[Any, ...]] = field(default_factory=dict)  # columns kept only as below, at or above these
    count: str | None = None
    weight: str | None = None
    steps: Sequence[Mapping[str, nw.Expr]] = ()  # columns that the score is made from
    first_rows: int | None = None  # for a trial


def number(column: nw.Expr) -> nw.Expr:
    """With NaN as null, since engines disagree on how it compares."""
    return column.cast(nw.Float64).fill_nan(None)


def cells(origin: Origin, query: Query, grid: Grid, opened: tuple[int, ...] = ()) -> pd.DataFrame | None:
    """None where there would be too many. With `opened`, only the rows of those bins, and with unrounded scores."""
    frame = origin.frame if query.first_rows is None else origin.frame.head(query.first_rows)
    carried = _cut_values(frame, query)
    sums = [nw.col(column).min() for column in carried]
    if query.count is not None:
        carried[ROWS] = number(nw.col(query.count))
    sums.append((nw.len() if query.count is None else nw.col(ROWS).sum()).cast(nw.Float64).alias(ROWS))
    if query.weight is not None:
        weight, times = number(nw.col(query.weight)), carried.get(ROWS, 1)
        carried |= {_WEIGHT: weight * times, _SQUARES: weight * weight * times}
        sums += [nw.col(_WEIGHT).sum(), nw.col(_SQUARES).sum()]
    if query.score is not None:
        sums += [nw.col(_SCORE).min().alias(LOW), nw.col(_SCORE).max().alias(HIGH)]
    rows = keyed(frame, query, grid, carried)
    by = key_columns(query, rows.columns)
    if opened:
        rows, by = rows.filter(nw.col(BIN).is_in(opened)).with_columns(nw.col(_SCORE).alias(_EXACT)), [*by, _EXACT]
    if (found := grouped(rows, by, sums, origin)) is None:
        return None
    if query.score is not None and not opened:  # one value for a whole bin, so that no key orders its rows
        bins = found.groupby(BIN)
        found[LOW], found[HIGH] = bins[LOW].transform("min"), bins[HIGH].transform("max")
    if query.count is not None:  # a sum could hide a faulty count from the reader
        found.loc[~found[_KIND + " of count"].isin([0, 1]), ROWS] = np.nan
    if query.weight is not None:
        found = _with_weights(found, query.weight)
    return found.drop(columns=[_EXACT, _WEIGHT, _SQUARES], errors="ignore")


def keyed(frame: Frame, query: Query, grid: Grid, carried: Mapping[str, nw.Expr]) -> Frame:
    """With the columns that tell cells apart, and the `carried` ones."""
    keys = dict(query.keys)
    for named in query.steps:
        frame = frame.with_columns(**named)
    if query.count is not None:
        size = number(nw.col(query.count))
        keys[_KIND + " of count"] = _kind(size) + 10 * (size.floor() != size).cast(nw.Int32)
    for place, (column, value) in enumerate(_cut_values(frame, query).items()):
        sides = [(value > bound).cast(nw.Int32) + (value >= bound).cast(nw.Int32) for bound in query.cuts[column]]
        keys[f"{_KIND} {place}"] = sum(sides, value.is_null().cast(nw.Int32))
    if query.weight is not None:
        keys[_KIND] = _kind(number(nw.col(query.weight)))
    if query.score is None:
        return frame.select(**keys, **carried)
    return grid.binned(frame.select(**keys, **carried, **{_SCORE: query.score}))


def key_columns(query: Query, columns: Iterable[str]) -> list[str]:
    return [name for name in columns if name in (*query.keys, BIN) or name.startswith(_KIND)]


def for_reader(found: pd.DataFrame, score: str | None, end: str) -> pd.DataFrame:
    """Without the keys of our own, and with one `end` of each bin as the score."""
    own = [name for name in found if name in (BIN, LOW, HIGH) or name.startswith(_KIND)]
    return found.drop(columns=own).assign(**({} if score is None else {score: found[end]}))


def grouped(rows: Frame, by: list[str], sums: list[nw.Expr], origin: Origin) -> pd.DataFrame | None:
    table = collect(rows.group_by(by).agg(sums).head(MOST_CELLS + 1), origin)
    if len(table) > MOST_CELLS:
        return None
    found: pd.DataFrame = table.sort_by([(key, "ascending") for key in reversed(by)]).to_pandas(date_as_object=False)
    return found


def _cut_values(frame: Frame, query: Query) -> dict[str, nw.Expr]:
    schema = frame.collect_schema()
    return {name: number(nw.col(name)) if schema[name].is_numeric() else nw.col(name) for name in query.cuts}


def _kind(value: nw.Expr) -> nw.Expr:
    """Keeps zero, negative, infinite and missing amounts out of the sums of the others."""
    return (value > 0).cast(nw.Int32) - (value < 0).cast(nw.Int32) + (value == math.inf).cast(nw.Int32)


def _with_weights(found: pd.DataFrame, column: str) -> pd.DataFrame:
    """A cell of uneven weights becomes one heavy row and light ones, with the same sum and sum of squares."""
    rows = found[ROWS]
    mean = (found[_WEIGHT] / rows).where(found[_KIND].notna()).where(rows != 0, 0)
    variance = found[_SQUARES] / rows - mean**2
    is_uneven = (found[_KIND] == 1) & (rows > 1) & (variance > 1e-12 * mean**2)
    uneven, mean_of, others = found[is_uneven], mean[is_uneven], rows[is_uneven] - 1
    heavy = mean_of + np.sqrt(variance[is_uneven] * others)
    light = (mean_of - np.sqrt(variance[is_uneven] / others)).clip(lower=1e-15 * mean_of)
    parts = (found.assign(**{column: mean})[~is_uneven], uneven.assign(**{column: heavy, ROWS: 1.0}))
    return pd.concat([*parts, uneven.assign(**{column: light, ROWS: others})], ignore_index=True)


def auc_bound(low: Array, high: Array, is_event: Array, mass: Array, side: Array | None = None) -> float:
    """The most that rounding can move a ROC-AUC: half the share of the pairs whose order is not known.

    Each row's score lies somewhere from `low` to `high`. Two rows with the same single value are truly tied.
    Rows on different `side`s of a cut overlap without being tied, so their order can be wholly wrong.
    """
    events, others = mass * is_event, mass * ~is_event
    if not (events.any() and others.any()):
        return 0.0
    order = np.argsort(low, kind="stable")
    low, high, events, others = low[order], high[order], events[order], others[order]
    starts = np.flatnonzero(np.r_[True, low[1:] > np.maximum.accumulate(high)[:-1]])
    is_mixed = np.maximum.reduceat(high, starts) > low[starts]
    pairs = np.add.reduceat(events, starts) * np.add.reduceat(others, starts)
    if side is not None:
        this, that = (
            [np.add.reduceat(one * at, starts) for one in (events, others)] for at in (side[order], ~side[order])
        )
        pairs += np.abs(this[0] * that[1] - that[0] * this[1])
    return float(pairs[is_mixed].sum() / (2 * events.sum() * others.sum()))
