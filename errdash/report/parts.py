"""The analyses' charts and tables one at a time, by name: as Plotly figures and as DataFrames."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, TypeVar

import pandas as pd
import plotly.graph_objects as go

from errdash.analyses.analysis import Analysis, blocks_of
from errdash.analyses.catalog import ANALYSES, OPENING
from errdash.analyses.comparison import present as comparison
from errdash.analyses.history import present as history
from errdash.evaluation.evaluation import Evaluation
from errdash.problems import InputError, Unavailable
from errdash.render import markup, paper
from errdash.render.blocks import Block, Chart, Charts, Explorer, Table, flatten_blocks
from errdash.render.paper import Mark
from errdash.wording import exact, listed, quoted

Part = TypeVar("Part", Chart, Table)

# A part's public name is its key, unless that makes sense only on its own page.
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


def figure(evaluation: Evaluation, name: str, model: str | None) -> Any:
    """Return the Plotly figure as it is printed, with its stamp under the legend."""
    chart, marks = _find_part(evaluation, model, Chart, name)
    if chart.figure is None:
        raise Unavailable(f"The figure {quoted(name)} cannot be drawn. {chart.caption}")
    return go.Figure(paper.prepare_for_print(chart, marks)).update_layout(template="none")


def table(evaluation: Evaluation, name: str, model: str | None) -> pd.DataFrame:
    """Return the unrounded values. The title, the caption and the stamp are in `attrs`."""
    block, _ = _find_part(evaluation, model, Table, name)
    frame = block.frame().rename(columns=lambda heading: re.sub(" [↑↓]", "", heading))  # nobody can type an arrow
    frame.attrs = {
        "title": block.title,
        "caption": block.caption,
        "model": block.stamp.model or None,
        "where": block.stamp.where or None,
        "is_test_rows": block.stamp.is_test_rows,
    }
    return frame


def figure_names(evaluation: Evaluation, model: str | None) -> list[str]:
    return [name for name, chart, _ in _list_parts(evaluation, model, Chart) if chart.figure is not None]


def table_names(evaluation: Evaluation, model: str | None) -> list[str]:
    return [name for name, _, _ in _list_parts(evaluation, model, Table)]


def _find_part(evaluation: Evaluation, model: str | None, kind: type[Part], wanted: str) -> tuple[Part, list[Mark]]:
    for name, part, marks in _list_parts(evaluation, model, kind):
        if wanted.replace("_", "-") == name.replace("_", "-"):
            return part, marks
    noun, list_names = ("table", table_names) if issubclass(kind, Table) else ("figure", figure_names)
    known = ", ".join(list_names(evaluation, model))
    raise InputError(f"There is no {noun} {quoted(wanted)} for these data and options. Choose from {known or 'none'}.")


def _list_parts(evaluation: Evaluation, model: str | None, kind: type[Part]) -> Iterator[tuple[str, Part, list[Mark]]]:
    """Yield each part with its name and thresholds. The first analysis to use a name keeps it.

    An analysis is computed only when it is reached.
    """
    # Comparisons come first, to overlay the models. The Overview only repeats the others' charts, smaller.
    analyses = sorted(ANALYSES.values(), key=lambda analysis: (not analysis.compares_models, analysis.key == OPENING))
    if issubclass(kind, Chart):
        analyses.insert(0, replace(comparison.ANALYSIS, blocks=comparison.overlay_all_models))
    analyses.append(history.ANALYSIS)  # last, since it reads every version
    if model is not None:
        evaluation = _focus_on(evaluation, model)
        analyses = [analysis for analysis in analyses if not analysis.compares_models]
    taken: set[str] = set()
    for analysis in analyses:
        if not analysis.applies(evaluation.focus):
            continue
        uses: Counter[str] = Counter()
        for block in flatten_blocks(blocks_of(analysis, evaluation)):
            for at, part in enumerate(block.charts if isinstance(block, Charts | Explorer) else [block]):
                if isinstance(part, kind) and (name := _name_part(analysis, block, part)) not in taken:
                    uses[name] += 1
                    yield name if uses[name] == 1 else f"{name}-{uses[name]}", part, _list_marks(block, at)
        taken.update(uses)


def _focus_on(evaluation: Evaluation, name: str) -> Evaluation:
    models = {model.name: model for model in evaluation.models}
    if name not in models:
        raise InputError(f"There is no model {quoted(name)}. Choose from {listed(list(models), 20)}.")
    return evaluation.about(models[name])


def _name_part(analysis: Analysis, block: Block, part: Chart | Table) -> str:
    if getattr(block, "key", "").startswith("subgroups"):
        return "subgroups" if isinstance(part, Table) else f"subgroups-{markup.file_name(part.title)}"
    key = part.key or markup.file_name(part.title)
    return _NAMES.get(f"{analysis.key}/{key}", _NAMES.get(key, key))


def _list_marks(block: Block, chart_index: int) -> list[Mark]:
    """Return the thresholds that an explorer marks on one of its charts."""
    if not isinstance(block, Explorer):
        return []
    marks: list[Mark] = []
    for handle in block.handles:
        if threshold := handle.current.threshold:
            name = f"{handle.label} {exact(block.sign * float(threshold))}"
        else:
            name = f"Operating point: {handle.placeholder}"
        marks += [(name, x, y) for x, y in handle.current.marks[chart_index : chart_index + 1]]
    return marks
