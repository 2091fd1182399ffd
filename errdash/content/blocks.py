"""The pieces that pages and reports are made of."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import pandas as pd

from errdash import wording
from errdash.evaluation import results
from errdash.evaluation.catalog import Metric
from errdash.evaluation.settings import View
from errdash.figures.style import Figure
from errdash.metrics.estimate import Estimate
from errdash.problems import Unavailable

Show = Callable[[Any], str]

POINTS_A_CHART = 2400  # shared among the lines of an overlay


def points_each(lines: int, budget: int = POINTS_A_CHART) -> int:
    return max(min(budget // lines, 1200), 60)


def shown_as(metric: Metric) -> Show:
    return wording.percent if metric.is_percent else wording.number


def interval(estimate: Estimate, show: Show) -> str:
    return "" if estimate.low is None else f"{show(estimate.low)} to {show(estimate.high)}"


def with_interval(estimate: Estimate, show: Show = wording.percent) -> str:
    return show(estimate.value) + ("" if estimate.low is None else f" (95% interval {interval(estimate, show)})")


def whole(amount: float) -> str:
    return f"{amount:,.0f}"


def signed(show: Show) -> Show:
    """For differences. One of two percentages is in points."""
    return lambda value: ("+" if value is not None and value > 0 else "") + show(value).replace("%", " pts")


@dataclass(frozen=True)
class Tile:
    label: str
    value: str
    detail: str = ""
    reference: str = ""
    help: str = ""
    is_error: bool = False


def metric_tile(view: View, metric: Metric) -> Tile:
    return estimate_tile(metric, results.estimate(view, metric), lambda: results.no_skill(view, metric))


def estimate_tile(metric: Metric, estimate: Estimate, no_skill: Callable[[], float | None]) -> Tile:
    if estimate.value is None:
        return Tile(metric.label, wording.MISSING, "not defined", help=f"{estimate.reason}\n\n{metric.help}")
    show, guessing = shown_as(metric), no_skill()
    reference = "" if guessing is None else f"no skill {show(guessing)}"
    explanation = metric.help + ("" if estimate.low is None else " The range is a 95% interval.")
    return Tile(metric.label, show(estimate.value), interval(estimate, show), reference, explanation)


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    values: Sequence[Any]  # text, numbers or Estimates
    show: Show | Sequence[Show] | None = None  # one for all rows, or one for each; None for text
    help: str = ""
    heading: str | None = None  # on screen, where the name would be too long

    def cell(self, row: int) -> tuple[str, str]:
        """The value as it is written, and its interval."""
        value = self.values[row]
        if value is None:
            return wording.MISSING, ""
        if self.show is None:
            return str(value), ""
        show = self.show if callable(self.show) else self.show[row]
        return (show(value.value), interval(value, show)) if isinstance(value, Estimate) else (show(value), "")

    def written(self, row: int) -> str:
        value, spread = self.cell(row)
        return f"{value} ({spread})" if spread else value


@dataclass(frozen=True, eq=False)
class Table:
    title: str
    columns: Sequence[Column]
    caption: str = ""
    colours: Sequence[str] = ()  # a swatch for each row
    hints: Sequence[str] = ()  # an explanation for each row

    def __len__(self) -> int:
        return len(self.columns[0].values)

    def frame(self, intervals: bool = True) -> pd.DataFrame:
        """Unrounded values, for sorting and export."""
        data: dict[str, Sequence[Any]] = {}
        for column in self.columns:
            if not any(isinstance(value, Estimate) for value in column.values):
                data[column.name] = column.values
                continue
            ranged = intervals and any(getattr(value, "low", None) is not None for value in column.values)
            for part in ("value", "low", "high") if ranged else ("value",):
                name = column.name if part == "value" else f"{column.name} ({part})"
                data[name] = [getattr(value, part, None) for value in column.values]
        return pd.DataFrame(data)


@dataclass(frozen=True, eq=False)
class Chart:
    """Without a figure, the caption says what the file lacks."""

    key: str
    title: str
    figure: Figure | None
    caption: str = ""
    height: int = 300
    # What a click selects: one entry for each bar, or rows of entries for a matrix.
    targets: Sequence[Any] = field(default=())


def chart_or_reason(key: str, title: str, draw: Callable[[], tuple[Figure, str]], height: int = 300) -> Chart:
    try:
        return Chart(key, title, *draw(), height)
    except Unavailable as gap:
        return Chart(key, title, None, str(gap), height)


@dataclass(frozen=True)
class Stop:
    """One operating point of an explorer, fully written out: the browser only looks these up."""

    threshold: str
    sentence: str
    values: list[str]
    details: list[str]
    marks: list[tuple[float | None, float | None]]  # one for each chart; without y, a vertical line
    nbytes: ClassVar[int] = 2000  # roughly, to spare the cache from measuring every text


@dataclass(frozen=True, eq=False)
class Explorer:
    label: str
    ends: tuple[str, str]
    tiles: Sequence[Tile]  # their values come from the stop
    stops: Sequence[Stop]
    current: Stop
    position: int  # the stop nearest to the current point
    charts: Sequence[Chart]
    placeholder: str
    is_probability: bool


def rounded(value: float | None) -> float | None:
    """A marker's place needs few digits, and JSON has no infinity."""
    return None if value is None or abs(value) == float("inf") else float(f"{value:.6g}")
