"""The pieces that analyses are made of. Pages, the HTML report and the text summary each render all of them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import pandas as pd

from errdash import wording
from errdash.data.conditions import describe_filter
from errdash.evaluation.model_evaluation import ModelEvaluation
from errdash.evaluation.words import Words
from errdash.metrics.estimate import Estimate
from errdash.problems import Check, InputError, Unavailable
from errdash.render.picture import Picture
from errdash.render.style import Figure
from errdash.render.targets import Target

Formatter = Callable[[Any], str]

POINTS_A_CHART = 2400  # shared among the lines of an overlay


def points_per_line(lines: int, budget: int = POINTS_A_CHART) -> int:
    return max(min(budget // lines, 1200), 60)


@dataclass(frozen=True)
class Mean(Estimate):
    """The mean of a model's runs. Their standard deviation stands in the interval's place."""

    sd: float | None = None


def format_interval(estimate: Estimate, show: Formatter) -> str:
    if isinstance(estimate, Mean) and estimate.sd is not None:
        return f"± {show(estimate.sd)}"
    if estimate.low is None or estimate.high is None:
        return ""
    return wording.span(estimate.low, estimate.high, show)


def format_estimate(estimate: Estimate, show: Formatter = wording.percent) -> str:
    return show(estimate.value) + ("" if estimate.low is None else f" (95% interval {format_interval(estimate, show)})")


def add_sign(show: Formatter) -> Formatter:
    """Return the format for differences. That of two percentages is in points."""

    def show_signed(value: float | None) -> str:
        is_gain = value is not None and value > 0 and show(value) != show(0)
        return ("+" if is_gain else "") + show(value).replace("%", " pts")

    return show_signed


@dataclass(frozen=True)
class Tile:
    label: str
    value: str
    detail: str = ""
    reference: str = ""
    help: str = ""
    is_error: bool = False
    is_main: bool = False
    verdict: str = ""  # against the reference: "worse" or "unclear"
    target: Target | None = None  # the rows that it counts


def fill_tiles(tiles: Iterable[Tile], words: Words) -> list[Tile]:
    """Return tiles that hold only our own text, with the user's noun for rows filled in."""
    return [replace(tile, detail=words.fill(tile.detail), help=words.fill(tile.help)) for tile in tiles]


@dataclass(frozen=True)
class Stamp:
    """The source of a table or a figure. Every export carries it, so that a part cannot pass for the whole."""

    model: str = ""  # empty where models are compared
    where: str = ""  # the filter
    is_test_rows: bool = False  # other rows were set apart to choose the policy
    noun: str = "rows"
    about: str = ""  # what a whole page is about: one of a row's several labels, or a file of new data
    decision: str = ""  # the thresholds in force, on which every count of errors rests

    @classmethod
    def of(cls, model: ModelEvaluation, *, names_model: bool = True) -> "Stamp":
        name = model.name if names_model else ""
        about = model.words.positive if model.all_labels else ""
        rule, whose = model.policy.decision, "" if names_model else f" of {wording.quoted(model.name)}"
        decision = "" if rule is None else f"Decision{whose}: {model.words.decision_rule(rule)}."
        return cls(name, describe_filter(model.where), model.split is not None, model.words.rows, about, decision)

    @property
    def scope(self) -> str:
        """A sentence such as "Only the test rows where site = C.", or empty for all rows."""
        rows = f"test {self.noun}" if self.is_test_rows else self.noun
        if self.where:
            return f"Only the {rows} where {self.where}."
        return f"Only the {rows}." if self.is_test_rows else ""

    @property
    def text(self) -> str:
        model = f"Model: {wording.quoted(self.model)}." if self.model else ""
        return " ".join(filter(None, [model, self.scope, self.decision]))


NO_STAMP = Stamp()


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    values: Sequence[Any]  # text, numbers or Estimates
    show: Formatter | Sequence[Formatter] | None = None  # one for all rows, or one for each; None for text
    help: str = ""
    heading: str | None = None  # on screen, where the name would be too long
    is_expert: bool = False  # a page folds it away

    @property
    def label(self) -> str:
        return self.name if self.heading is None else self.heading

    def has_part(self, part: str) -> bool:
        """Return whether any estimate has a "low", a "high" or an "sd"."""
        return any(getattr(value, part, None) is not None for value in self.values)

    def cell(self, row: int) -> tuple[str, str]:
        """Return the value and its interval, as texts."""
        value = self.values[row]
        if value is None:
            return wording.MISSING, ""
        if self.show is None:
            return str(value), ""
        show = self.show if callable(self.show) else self.show[row]
        return (show(value.value), format_interval(value, show)) if isinstance(value, Estimate) else (show(value), "")

    def written(self, row: int) -> str:
        value, interval = self.cell(row)
        return f"{value} ({interval})" if interval and interval[0] != "±" else f"{value} {interval}".rstrip()


@dataclass(frozen=True, eq=False)
class Table:
    title: str
    columns: Sequence[Column]
    caption: str = ""
    colours: Sequence[str] = ()  # a swatch for each row
    hints: Sequence[str] = ()  # an explanation for each row
    key: str = ""
    stamp: Stamp = NO_STAMP

    def __len__(self) -> int:
        return len(self.columns[0].values)

    def frame(self, intervals: bool = True) -> pd.DataFrame:
        """Return the unrounded values, for sorting and export."""
        data: dict[str, Sequence[Any]] = {}
        for column in self.columns:
            data[column.name] = [value.value if isinstance(value, Estimate) else value for value in column.values]
            for part in ("low", "high", "sd"):
                if intervals and column.has_part(part):
                    data[f"{column.name} ({part})"] = [getattr(value, part, None) for value in column.values]
        return pd.DataFrame(data)


@dataclass(frozen=True, eq=False)
class Chart:
    """Without a figure, the caption says what the file lacks."""

    key: str
    title: str
    figure: Figure | None
    caption: str = ""
    height: int = 300
    # The rows of each mark. A trace's `ids` are places in this list; a matrix's cells are in reading order.
    targets: Sequence[Target | None] = ()
    stamp: Stamp = NO_STAMP
    about: str = ""  # the class, column or models that only the page around it names, such as 'for “fraud”, by “site”'

    @property
    def full_title(self) -> str:
        """The title of the chart when it is saved, and stands alone."""
        title = f"{self.title} {self.about.strip()}".strip()
        return title if self.stamp.about in title else f"{title} ({self.stamp.about})"


def for_label(model: ModelEvaluation, is_about_label: bool = True) -> str:
    """Return the words for `Chart.about` that name the positive label, if there is one."""
    return f"for {model.words.positive}" if is_about_label and model.has_positive else ""


def chart_or_reason(
    key: str,
    title: str,
    draw: Callable[[], tuple[Figure, str]],
    height: int = 300,
    list_targets: Callable[[], Sequence[Target | None]] = tuple,
) -> Chart:
    try:
        return Chart(key, title, *draw(), height, list_targets())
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

    @property
    def current_tiles(self) -> list[Tile]:
        parts = zip(self.tiles, self.current.values, self.current.details, strict=True)
        return [replace(tile, value=value, detail=detail) for tile, value, detail in parts]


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
    moves_decision: bool = False  # its charts then mark the decision themselves, wherever it is dragged

    def now(self) -> tuple[str, list[Tile]]:
        """Return the sentence and the tiles at the current point."""
        stops = [handle.current for handle in self.handles]
        sentences = [stop.sentence for stop in stops]
        tiles = [handle.current_tiles for handle in self.handles]
        if (between := self.between) is not None:
            sides = [sum(stop.counts[at] for stop in stops) for at in range(len(between.totals))]
            counts = [wording.whole(total - outside) for total, outside in zip(between.totals, sides, strict=True)]
            sentences.insert(1, "".join(map(str.__add__, counts, between.words)))
            tiles.insert(1, [replace(tile, value=count) for tile, count in zip(between.tiles, counts, strict=True)])
        return " ".join(sentences), [tile for group in tiles for tile in group]


def round_position(value: float | None) -> float | None:
    """Return a marker's place in few digits, or None for infinity, which JSON lacks."""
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
        text = check.finding if whose is None else f"{wording.quoted(whose)}: {check.finding}"
        return cls(text, "doubt", check.remedy)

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


def catch_problems(blocks: Iterable[Block]) -> Iterator[Block]:
    """Yield the blocks, and end with a notice where the file cannot support more."""
    try:
        yield from blocks
    except InputError as problem:
        yield Notice.of(problem)


def flatten_blocks(blocks: Iterable[Block]) -> Iterator[Block]:
    """Yield the blocks in reading order, without layout or controls."""
    for block in catch_problems(blocks):
        if isinstance(block, Section | Beside | Folded):
            yield from flatten_blocks([*block.left, *block.right] if isinstance(block, Beside) else block.blocks)
        elif not isinstance(block, Control):
            yield block


def collect_sentences(model: ModelEvaluation, *writers: Callable[[ModelEvaluation], str]) -> list[str]:
    """Return the writers' sentences, without those that the file cannot support."""
    sentences = []
    for write in writers:
        try:
            sentences.append(write(model))
        except InputError:
            continue
    return list(filter(None, sentences))
