"""Coverage and set size by class, against the target."""

from collections.abc import Sequence
from dataclasses import dataclass

from errdash.metrics.estimate import Estimate
from errdash.render import style
from errdash.render.forest import Point, forest
from errdash.render.style import Figure, axis, escape_text
from errdash.wording import plain_percent

MOST_LINES = 24  # more classes are a cloud of dots
LINE_HEIGHT = 22


@dataclass(frozen=True)
class ClassMark:
    name: str
    coverage: Estimate
    mean_size: float
    shares_threshold: bool


def draw_classes(marks: Sequence[ClassMark], target: float, colour: str) -> tuple[Figure, str, int]:
    """Return the figure, its caption and its height. A mark's id is its place among `marks`."""
    is_short = [(mark.coverage.high or 1) < target for mark in marks]
    short = " Orange: the whole interval is below the target." if any(is_short) else ""
    if len(marks) <= MOST_LINES:
        figure = _draw_lines(marks, is_short, target, colour)
        return figure, f"Lines are 95% intervals.{short}", 90 + LINE_HEIGHT * max(len(marks), 4)
    caption = f"Each dot is one of {len(marks):,} classes. With few rows a class, they scatter by chance."
    return _draw_cloud(marks, is_short, target, colour), caption + short, 380


def _name_mark(mark: ClassMark) -> str:
    return f"{mark.name} (shared)" if mark.shares_threshold else mark.name


def _draw_lines(marks: Sequence[ClassMark], is_short: Sequence[bool], target: float, colour: str) -> Figure:
    """A line for each class: its coverage on the left, and its sets' size on the right."""
    points = [
        Point(_name_mark(mark), mark.coverage, short, style.ERROR if short else None)
        for mark, short in zip(marks, is_short, strict=True)
    ]
    figure = forest(points, (f"target {plain_percent(target)}", target), colour, unit="percent", name_length=32)
    sizes = [mark.mean_size for mark in marks]
    bars = style.bar(
        ids=style.number_marks(range(len(marks))),
        x=sizes,
        y=list(range(len(marks))),
        xaxis="x2",
        orientation="h",
        width=0.6,
        marker={"color": style.tint(colour, 0.45)},
        texttemplate="%{x:.2f}",
        textposition="outside",
        cliponaxis=False,
        showlegend=False,
        hovertemplate="%{x:.2f} labels a set<extra></extra>",
    )
    figure["data"].append(bars)
    layout = figure["layout"]
    layout["xaxis"] |= {"domain": [0, 0.6], "title": {"text": "Coverage", "standoff": 6}}
    layout["xaxis2"] = axis("Labels in a set", domain=[0.67, 1], range=[0, 1.2 * max(*sizes, 1)], fixedrange=True)
    layout["hovermode"] = "closest"
    return figure


def _draw_cloud(marks: Sequence[ClassMark], is_short: Sequence[bool], target: float, colour: str) -> Figure:
    sizes = [mark.mean_size for mark in marks]
    dots = style.scatter(
        ids=style.number_marks(range(len(marks))),
        x=sizes,
        y=[mark.coverage.value for mark in marks],
        mode="markers",
        cliponaxis=False,
        showlegend=False,
        marker={"color": [style.ERROR if short else colour for short in is_short], "size": 7, "opacity": 0.55},
        hovertext=[escape_text(_name_mark(mark), 100) for mark in marks],
        hovertemplate="%{hovertext}<br>%{y:.1%} covered, %{x:.2f} labels a set<extra></extra>",
    )
    left, right = 0.95 * min(sizes), 1.05 * max(*sizes, 1)
    tag = style.tag(f"target {plain_percent(target)}", right, target, "right", "bottom")
    x_axis, y_axis = axis("Labels in a set", range=[left, right]), axis("Coverage", tickformat=".4~%")
    line = style.reference_line([left, right], [target, target])
    return style.figure([dots, line], x_axis, y_axis, annotations=[tag])
