"""Away from its page, a figure says what it shows, and overwrites no other."""

from collections import defaultdict

import numpy as np
import pandas as pd
import pytest

from errdash.analyses.analysis import blocks_of
from errdash.analyses.catalog import ANALYSES
from errdash.analyses.history import present as history
from errdash.analyses.new_data import present as new_data
from errdash.applying.monitoring import monitor
from errdash.evaluation.evaluation import Evaluation
from errdash.options import Options
from errdash.render import markup, paper, style
from errdash.render.blocks import Charts, Explorer, flatten_blocks
from tests.support import versions
from tests.support.data import binary, evaluation_of, multiclass
from tests.support.kinds import GRADED, MULTI_LABEL, graded, multi_label
from tests.support.rules import decided_by, reloaded
from tests.support.seeds import one_model

COLUMNS = ("site", "device")
# In a file's name, each pair would be spelled alike.
MODELS, CLASSES = ("net+", "net-"), ("C++", "C#", "Go")


def with_columns(frame):
    return frame.assign(site=np.resize(list("ABC"), len(frame)), device=np.resize(["old", "new"], len(frame)))


def evaluate_kinds():
    """Yield evaluations of each kind of file, in lists that differ only in the model or class in view."""
    first, second = with_columns(binary()), with_columns(binary())
    second.loc[second.site == "C", "p"] = 1 - second.p
    pair = dict(zip(MODELS, (first, second), strict=True))
    asked = {"by": COLUMNS, "recalibrate": True}
    yield [evaluation_of(pair, model=name, **asked) for name in MODELS]
    yield [evaluation_of({"a": first, "b": second, "c": binary(sharpness=2)})]
    many = {"m": with_columns(multiclass(names=CLASSES))}
    yield [evaluation_of(many, positive=label, **asked) for label in CLASSES[:2]]
    yield [evaluation_of(many, set_coverage=0.9)]
    yield [evaluation_of({"m": multi_label()}, MULTI_LABEL, positive=label) for label in ("cat", "dog")]
    yield [evaluation_of({"small": graded(), "large": graded(skill=2)}, GRADED, defer_to="large", review_budget=0.2)]
    yield [evaluation_of({"m": one_model()})]


def list_charts(blocks):
    panels = [block for block in flatten_blocks(blocks) if isinstance(block, Charts | Explorer)]
    return [chart for panel in panels for chart in panel.charts if chart.figure]


def list_all_charts(evaluation):
    analyses = [analysis for analysis in ANALYSES.values() if analysis.applies(evaluation.focus)]
    return [chart for analysis in analyses for chart in list_charts(blocks_of(analysis, evaluation))]


def list_charts_over_time():
    study = versions.study_of({f"v{at}": versions.simulate(0.5 + at / 4, at) for at in range(3)})
    rule = reloaded(evaluation_of(binary(), threshold=0.4, review_budget=0.2))
    decided = decided_by(rule, binary(seed=1).assign(day=pd.date_range("2025-01-01", periods=600, freq="6h")))
    over_versions = list_charts(blocks_of(history.ANALYSIS, Evaluation.of(study, Options())))
    return over_versions + list_charts(new_data.blocks(rule, decided, monitor(rule, decided)))


@pytest.fixture(scope="module")
def kinds():
    return [[list_all_charts(evaluation) for evaluation in kind] for kind in evaluate_kinds()]


def read_values(chart):
    """What is drawn, whatever its colour, size and number of points."""
    return markup.describe_figure(chart.figure)


def read_words(chart):
    """The title, the legend, and the lines under it."""
    figure = paper.prepare_for_print(chart, [])
    legend = [style.unwrap_text(trace["name"]) for trace in figure["data"] if trace["showlegend"]]
    notes = " ".join(style.unwrap_text(tag["text"]) for tag in figure["layout"]["annotations"])
    return style.unwrap_text(figure["layout"]["title"]["text"]), legend, notes


def test_every_saved_figure_has_axis_titles_and_a_key(kinds):
    charts = [chart for kind in kinds for charts in kind for chart in charts] + list_charts_over_time()
    assert len({chart.key for chart in charts}) > 30
    for chart in charts:
        figure, (title, legend, notes) = paper.prepare_for_print(chart, []), read_words(chart)
        axes = [axis for name, axis in figure["layout"].items() if "axis" in name]
        assert all(axis["title"]["text"] or axis.get("ticktext") for axis in axes), title
        words = " ".join([notes, *legend, *(style.unwrap_text(axis["title"]["text"]) for axis in axes)])
        lines = [trace for trace in figure["data"] if "lines" in trace.get("mode", "") and "hovertemplate" in trace]
        assert len(lines) < 2 or all(trace["name"] for trace in lines), title
        guides = [trace for trace in figure["data"] if trace.get("line", {}).get("color") == style.NEUTRAL]
        tags = chart.figure["layout"].get("annotations", ())
        assert sum(not trace["name"] for trace in guides) <= len(tags), title
        for trace in figure["data"]:
            assert "95%" in words or not any(trace.get("error_x", trace.get("error_y", {})).get("array", ())), title
            assert "diamond" in notes or "diamond" not in list(trace.get("marker", {}).get("symbol", ())), title


def test_figures_that_differ_say_how_and_have_different_files(kinds):
    for kind in kinds:
        by_file, by_words = defaultdict(set), defaultdict(set)
        for chart in (chart for charts in kind for chart in charts):
            title, legend, _ = read_words(chart)
            series = tuple(name.partition(":")[0] for name in legend)
            by_file[markup.name_figure_file(chart)].add(read_values(chart))
            by_words[title, chart.stamp.model, series].add(read_values(chart))
        assert not [words for words, drawn in by_words.items() if len(drawn) > 1]
        assert not [file for file, drawn in by_file.items() if len(drawn) > 1]


def test_a_figure_by_subgroup_names_its_column_and_class(kinds):
    files = [markup.name_figure_file(chart) for chart in kinds[0][1]]
    for column in COLUMNS:
        for start in (f"net-precision-by-{column}-for-1-", f"net-accuracy-by-{column}-"):
            assert any(file.startswith(start) for file in files), start


@pytest.mark.parametrize("title", ["Supplier invoices &amp; credit notes deferred", "发票" * 30, "Recall"])
def test_a_long_axis_title_wraps_and_keeps_its_text(title):
    lines = style.axis(title)["title"]["text"].split("<br>")
    assert all(len(style.unwrap_text(line)) <= style.LONGEST_TITLE for line in lines)
    assert "".join(lines).replace(" ", "") == title.replace(" ", "")
