"""The pieces that topics are made of. Pages, the HTML report and the text summary each render all of them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import pandas as pd

from errdash import wording
from errdash.evaluation.metric import Metric
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.evaluation.words import Words
from errdash.metrics.estimate import Estimate
from errdash.problems import Check, InputError, Unavailable
from errdash.render.guessing import VERDICTS, against_guessing
from errdash.render.picture import Picture
from errdash.render.style import Figure

Show = Callable[[Any], str]

POINTS_A_CHART = 2400  # shared among the lines of an overlay


def points_each(lines: int, budget: int = POINTS_A_CHART) -> int:
    return max(min(budget // lines, 1200), 60)


def shown_as(metric: Metric) -> Show:
    return wording.percent if metric.is_percent else wording.number


@dataclass(frozen=True)
class Mean(Estimate):
    """Of a model's runs. Their standard deviation stands in the interval's place."""

    sd: float | None = None


def interval(estimate: Estimate, show: Show) -> str:
    if isinstance(estimate, Mean) and estimate.sd is not None:
        return f"± {show(estimate.sd)}"
    if estimate.low is None or estimate.high is None:
        return ""
    return wording.span(estimate.low, estimate.high, show)


def with_interval(estimate: Estimate, show: Show = wording.percent) -> str:
    return show(estimate.value) + ("" if estimate.low is None else f" (95% interval {interval(estimate, show)})")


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
    is_main: bool = False
    verdict: str = ""  # against the reference: "better", "worse" or "unclear"


def worded(tiles: Iterable[Tile], words: Words) -> list[Tile]:
    """Tiles that hold only our own text, in the user's words."""
    return [replace(tile, detail=words.fill(tile.detail), help=words.fill(tile.help)) for tile in tiles]


def metric_tile(model: ModelEvaluation, metric: Metric) -> Tile:
    estimate = metric.estimate(model)
    if estimate.value is None:
        return Tile(
            metric.label, wording.MISSING, "not defined", help=f"{estimate.reason}\n\n{metric.explain(model.words)}"
        )
    show, guessing = shown_as(metric), metric.no_skill(model)
    verdict = against_guessing(estimate, guessing, metric.higher_is_better)
    reference = "" if guessing is None else f"{VERDICTS[verdict]} ({show(guessing)})"
    if metric.key == "accuracy" and model.is_rare and len(model.decisions.classes) == 2:
        reference = reference.replace("guessing", "never flagging")
    explanation = metric.explain(model.words) + ("" if estimate.low is None else " The range is a 95% interval.")
    return Tile(metric.label, show(estimate.value), interval(estimate, show), reference, explanation, verdict=verdict)


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    values: Sequence[Any]  # text, numbers or Estimates
    show: Show | Sequence[Show] | None = None  # one for all rows, or one for each; None for text
    help: str = ""
    heading: str | None = None  # on screen, where the name would be too long
    is_expert: bool = False  # a page folds it away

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
        return f"{value} ({spread})" if spread and spread[0] != "±" else f"{value} {spread}".rstrip()


@dataclass(frozen=True, eq=False)
class Table:
    title: str
    columns: Sequence[Column]
    caption: str = ""
    colours: Sequence[str] = ()  # a swatch for each row
    hints: Sequence[str] = ()  # an explanation for each row
    key: str = ""
    model: str = ""  # whose results these are, for a copy's caption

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
            varies = intervals and any(getattr(value, "sd", None) is not None for value in column.values)
            for part in ("value", *("low", "high") * ranged, *("sd",) * varies):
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
        return Chart(key, title, None, gap.message, height)


@dataclass(frozen=True)
class Stop:
    """One operating point of an explorer, fully written out: the browser only looks these up."""

    threshold: str
    sentence: str
    values: list[str]
    details: list[str]
    marks: list[tuple[float | None, float | None]]  # one for each chart; without y, a vertical line
    counts: tuple[float, ...] = ()  # for the picture: the rows and the events of each lane that the handle sets
    cost: float = 0  # in all, where costs are set
    money: str = ""  # that cost for the picture's rows
    nbytes: ClassVar[int] = 2000  # roughly, to spare the cache from measuring every text


@dataclass(frozen=True, eq=False)
class Handle:
    label: str
    placeholder: str
    tiles: Sequence[Tile]  # their values come from the stop
    stops: Sequence[Stop]
    current: Stop
    position: int  # the stop nearest to the current point


@dataclass(frozen=True)
class Between:
    """What lies between a band's two handles: the totals less both sides' counts."""

    totals: tuple[float, ...]
    tiles: Sequence[Tile]
    words: tuple[str, ...]  # each follows one count


@dataclass(frozen=True, eq=False)
class Explorer:
    key: str
    handles: Sequence[Handle]
    ends: tuple[str, str]
    charts: Sequence[Chart]
    is_probability: bool
    between: Between | None = None
    sign: int = 1  # of the thresholds in the fields, against those in the stops
    picture: Picture | None = None

    def now(self) -> tuple[str, list[Tile]]:
        """The sentence and the tiles at the current point."""
        stops = [handle.current for handle in self.handles]
        sentences = [stop.sentence for stop in stops]
        tiles = [
            [replace(tile, value=value, detail=detail) for tile, value, detail in zip(*parts, strict=True)]
            for parts in ((handle.tiles, handle.current.values, handle.current.details) for handle in self.handles)
        ]
        if (between := self.between) is not None:
            rest = [
                wording.whole(total - sum(stop.counts[at] for stop in stops)) for at, total in enumerate(between.totals)
            ]
            sentences.insert(1, "".join(map(str.__add__, rest, between.words)))
            tiles.insert(1, [replace(tile, value=value) for tile, value in zip(between.tiles, rest, strict=True)])
        return " ".join(sentences), [tile for part in tiles for tile in part]


def rounded(value: float | None) -> float | None:
    """A marker's place needs few digits, and JSON has no infinity."""
    return None if value is None or abs(value) == float("inf") else float(f"{value:.6g}")


@dataclass(frozen=True)
class Lead:
    first: str
    rest: Sequence[str] = ()


@dataclass(frozen=True)
class Aside:
    text: str


@dataclass(frozen=True)
class Notice:
    text: str
    level: str = "info"
    remedy: str = ""

    @classmethod
    def of_doubt(cls, check: Check, whose: str | None = None) -> "Notice":
        return cls(
            check.finding if whose is None else f"{wording.quoted(whose)}: {check.finding}", "doubt", check.remedy
        )

    @classmethod
    def of(cls, problem: InputError) -> "Notice":
        return cls(problem.message, "info" if isinstance(problem, Unavailable) else "error")


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Tiles:
    items: Sequence[Tile]
    caption: str = ""


@dataclass(frozen=True, eq=False)
class Charts:
    key: str
    charts: Sequence[Chart]
    columns: int = 2


@dataclass(frozen=True)
class Control:
    """A place for a page's own controls. Other ways out pass over it."""

    key: str


@dataclass(frozen=True, eq=False)
class Section:
    """Blocks that stand or fall together. They are computed as they are drawn."""

    blocks: Iterable["Block"]
    working: str = "Computing…"


@dataclass(frozen=True, eq=False)
class Beside:
    """Two columns, where there is room."""

    left: Sequence["Block"]
    right: Sequence["Block"]
    widths: tuple[int, int] = (1, 1)


@dataclass(frozen=True, eq=False)
class Folded:
    """Figures for experts: one click away on a page, and in full in every other way out."""

    title: str  # our own words, since a page reads it as Markdown
    blocks: Sequence["Block"]


Block = Lead | Aside | Notice | Heading | Tiles | Table | Charts | Explorer | Control | Section | Beside | Folded


def guarded(blocks: Iterable[Block]) -> Iterator[Block]:
    """What the file cannot support ends the blocks with a notice."""
    try:
        yield from blocks
    except InputError as problem:
        yield Notice.of(problem)


def flattened(blocks: Iterable[Block]) -> Iterator[Block]:
    """In reading order, without layout or controls."""
    for block in guarded(blocks):
        if isinstance(block, Section | Beside | Folded):
            yield from flattened([*block.left, *block.right] if isinstance(block, Beside) else block.blocks)
        elif not isinstance(block, Control):
            yield block


def said(model: ModelEvaluation, *writers: Callable[[ModelEvaluation], str]) -> list[str]:
    """The sentences that the file supports."""
    sentences = []
    for write in writers:
        try:
            sentences.append(write(model))
        except InputError:
            continue
    return list(filter(None, sentences))
