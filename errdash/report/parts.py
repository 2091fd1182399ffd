"""The topics' charts and tables one at a time, by name: as Plotly figures and as DataFrames."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any, TypeVar

import pandas as pd
import plotly.graph_objects as go

from errdash.analyses import analysis
from errdash.analyses.catalog import ANALYSES
from errdash.analyses.comparison import present as comparison
from errdash.analyses.overview import present as overview
from errdash.evaluation.evaluation import Evaluation
from errdash.problems import InputError, Unavailable
from errdash.render import markup, paper
from errdash.render.blocks import Chart, Charts, Explorer, Handle, Table, flattened
from errdash.wording import exact, listed, quoted

Part = TypeVar("Part", Chart, Table)
Marks = list[tuple[str, float | None, float | None]]

# A block's key is its name, unless it makes sense only on its own page.
_NAMES = {
    "class-roc": "roc",
    "class-pr": "pr",
    "class-scores": "scores",
    "matrix": "confusion",
    "pairs": "confusion",
    "leaderboard": "variants",
    "split": "brier-split",
    "spots": "weak-spots",
    "worst": "hardest-classes",
    "repair": "recalibration",
    "repairs": "recalibration",
    "errors/gains": "learned-gains",
    "rejection/per-class": "rejection-per-class",
}


def _name(topic: str, block_key: str, part: Chart | Table) -> str:
    if block_key.startswith("subgroups"):
        return "subgroups" if isinstance(part, Table) else f"subgroups-{markup.file_name(part.title)}"
    key = part.key or markup.file_name(part.title)
    return _NAMES.get(f"{topic}/{key}", _NAMES.get(key, key))


def _mark_name(handle: Handle, sign: int) -> str:
    typed = handle.current.threshold
    return f"{handle.label} {exact(sign * float(typed))}" if typed else f"Operating point: {handle.placeholder}"


def _parts(evaluation: Evaluation, model: str | None, kind: type[Part]) -> Iterator[tuple[str, Part, Marks]]:
    """Each topic is computed only when it is reached. The first to use a name keeps it."""
    topics = [topic for topic in ANALYSES.values() if topic not in (overview.ANALYSIS, comparison.ANALYSIS)] + [
        overview.ANALYSIS
    ]
    if model is None:
        topics.insert(0, comparison.ANALYSIS)
    else:
        models = {evaluated.name: evaluated for evaluated in evaluation.models}
        if model not in models:
            raise InputError(f"There is no model {quoted(model)}. Choose from {listed(list(models), 20)}.")
        evaluation = evaluation.about(models[model])
    earlier: set[str] = set()
    for topic in (topic for topic in topics if topic.applies(evaluation.focus)):
        uses: Counter[str] = Counter()
        for block in flattened(analysis.blocks_of(topic, evaluation)):
            handles = block.handles if isinstance(block, Explorer) else ()
            for at, part in enumerate(block.charts if isinstance(block, Charts | Explorer) else [block]):
                if not isinstance(part, kind):
                    continue
                name = _name(topic.key, getattr(block, "key", ""), part)
                uses[name] += 1
                if name not in earlier:
                    marks = [
                        (_mark_name(one, getattr(block, "sign", 1)), x, y)
                        for one in handles
                        for x, y in one.current.marks[at : at + 1]
                    ]
                    yield name if uses[name] == 1 else f"{name}-{uses[name]}", part, marks
        earlier.update(uses)


def figure_names(evaluation: Evaluation, model: str | None) -> list[str]:
    return [name for name, chart, _ in _parts(evaluation, model, Chart) if chart.figure is not None]


def table_names(evaluation: Evaluation, model: str | None) -> list[str]:
    return [name for name, _, _ in _parts(evaluation, model, Table)]


def _find(evaluation: Evaluation, model: str | None, kind: type[Part], wanted: str) -> tuple[Part, Marks]:
    for name, part, marks in _parts(evaluation, model, kind):
        if wanted.replace("_", "-") == name.replace("_", "-"):
            return part, marks
    what, names = ("table", table_names) if issubclass(kind, Table) else ("figure", figure_names)
    known = ", ".join(names(evaluation, model))
    raise InputError(f"There is no {what} {quoted(wanted)} for these data and options. Choose from {known or 'none'}.")


def figure(evaluation: Evaluation, name: str, model: str | None) -> Any:
    chart, marks = _find(evaluation, model, Chart, name)
    if chart.figure is None:
        raise Unavailable(f"The figure {quoted(name)} cannot be drawn. {chart.caption}")
    drawn = go.Figure(paper.for_print(chart.figure, chart.title, chart.caption, chart.height, marks))
    return drawn.update_layout(template="none")


def table(evaluation: Evaluation, name: str, model: str | None) -> pd.DataFrame:
    found, _ = _find(evaluation, model, Table, name)
    frame = found.frame().rename(columns=lambda heading: re.sub(" [↑↓]", "", heading))  # nobody can type an arrow
    frame.attrs.update(title=found.title, caption=found.caption)
    return frame
