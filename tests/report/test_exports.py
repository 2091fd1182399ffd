"""Whatever leaves errdash says whose it is and of which rows, and a new analysis reaches every output."""

import base64
import json
import re
import zlib
from html import unescape

import duckdb
import numpy as np
import pyarrow as pa
import pytest

import errdash
from errdash.analyses.analysis import Analysis, answer_of, stamp_blocks
from errdash.analyses.catalog import ANALYSES, SECTIONS
from errdash.cli import main
from errdash.engines import table as engine_table
from errdash.problems import Unavailable
from errdash.render import export, markup, style
from errdash.render.blocks import (
    Beside,
    Chart,
    Charts,
    Column,
    Folded,
    Lead,
    Section,
    Stamp,
    Table,
    flatten_blocks,
)
from tests.support.data import binary, evaluation_of, view_of
from tests.support.kinds import multi_label
from tests.support.seeds import one_model

SCOPE = "Only the test rows where site ≠ C."
OPTIONS = {"where": "site != C", "choose_on": "split = val", "threshold": 0.4}


def with_sites(frame):
    return frame.assign(site=np.resize(list("ABC"), len(frame)), split=np.resize(["val", "test"], len(frame)))


def unpack(text):
    return json.loads(zlib.decompress(base64.b64decode(text)))


def saved_charts(page):
    return [chart for text in re.findall('data-packed="(.*?)"', page) for chart in unpack(text)["charts"]]


def copied_tables(page):
    return {file: unpack(text) for file, text in re.findall('data-file="(.*?)" data-texts="(.*?)"', page)}


def read_caption(layout):
    return unescape(layout["annotations"][-1]["text"].replace("<br>", " "))


@pytest.fixture(scope="module")
def narrowed():
    frames = {"small": binary(6000), "large": binary(6000, sharpness=2)}
    return errdash.evaluate({name: with_sites(frame) for name, frame in frames.items()}, **OPTIONS)


@pytest.fixture(scope="module")
def report(narrowed):
    return narrowed.to_html(sections=SECTIONS)


def test_every_saved_chart_is_stamped_in_the_picture_and_in_its_name(report):
    charts = [chart for chart in saved_charts(report) if chart["figure"]]
    assert len(charts) > 15
    for chart in charts:
        assert SCOPE in read_caption(chart["printed"]["layout"])
        assert "-test-rows-where-site-is-not-c-" in chart["file"]


def test_every_copied_table_is_stamped_and_its_cells_stay_clean(report):
    tables = copied_tables(report)
    assert len(tables) > 8
    for file, texts in tables.items():
        assert file.endswith("-test-rows-where-site-is-not-c")
        assert SCOPE in texts["Markdown"] and SCOPE.replace("≠", r"$\neq$") in texts["LaTeX"]
        assert "Only the" not in texts["CSV"]


def test_a_comparison_names_no_single_model(narrowed, report):
    own, compared = (
        copied_tables(report)[f"{name}-test-rows-where-site-is-not-c"] for name in ("small-each-class", "all-models")
    )
    assert own["Markdown"].startswith("Each class for “small”.") and compared["Markdown"].startswith("All models. ")
    assert read_caption(narrowed.figure("roc").layout) == f"{SCOPE} Decision of “small”: flag when P(1) ≥ 0.4."
    assert read_caption(narrowed.figure("roc", model="large").layout) == f"Model: “large”. {SCOPE}"


def test_a_data_frame_has_the_stamp_in_its_attrs(narrowed):
    stamp = {"model": "large", "where": "site ≠ C", "is_test_rows": True}
    assert stamp.items() <= narrowed.table("per-class", model="large").attrs.items()
    assert (stamp | {"model": None}).items() <= narrowed.table("models").attrs.items()


def test_the_markdown_summary_and_the_card_are_stamped(narrowed):
    assert f"All models. {SCOPE}" in narrowed.to_markdown()
    assert SCOPE in narrowed._repr_html_()
    alone = errdash.evaluate(with_sites(binary()), **OPTIONS).to_markdown()
    assert "where site ≠ C" in alone and "results are for 200 other rows" in alone


def test_the_tables_of_gates_runs_and_labels_are_stamped():
    runs = errdash.evaluate({"m": one_model()}, where="site < 20", require="accuracy >= 0.1")
    labels = errdash.evaluate({"m": with_sites(multi_label()).drop(columns="split")}, where="site = A")
    assert list(copied_tables(runs.to_html(sections=["errors"])))[:2] == [
        "gate-by-gate-where-site-below-20",
        "m-run-by-run-where-site-below-20",
    ]
    assert "Gate by gate. Only the rows where site < 20." in runs.to_markdown()
    texts = copied_tables(labels.to_html(sections=["errors"]))["m-all-labels-where-site-is-a"]
    assert texts["Markdown"].startswith("All labels for “m”. Only the rows where site = A.")


def test_all_rows_need_no_scope():
    result = errdash.evaluate({"m": binary()})
    assert read_caption(result.figure("roc").layout) == "Model: “m”."
    assert {"where": None, "is_test_rows": False}.items() <= result.table("per-class").attrs.items()


def test_stamps_reach_into_every_layout():
    table = Table("T", [Column("a", ["b"])])
    nested = [Section([Folded("More", [Beside([table], [Charts("c", [Chart("c", "C", None)])])])])]
    stamped_table, charts = flatten_blocks(stamp_blocks(view_of({"m": binary()}), nested))
    assert stamped_table.stamp == charts.charts[0].stamp == Stamp("m")


def test_a_filter_stays_text():
    site = "<b>$x$ & *y*"
    frame = binary().assign(site=np.resize([site, "other"], 600))
    result = errdash.evaluate({"m": frame}, where=f"site = {site}")
    assert "site = &lt;b&gt;&#36;x&#36; &amp; *y*" in result.figure("roc").layout.annotations[-1].text
    page = result.to_html(sections=["classification"])
    texts = copied_tables(page)["m-each-class-where-site-is-below-b-above-x-y"]
    assert r"site = \<b>\$x\$ \& \*y\*" in texts["Markdown"]
    assert r"site = \textless{}b\textgreater{}\$x\$ \& {*}y{*}" in texts["LaTeX"]
    assert site not in page + result._repr_html_()


def test_file_names_tell_filters_apart_and_keep_them_when_long():
    filters = ["age > 6", "age ≥ 6", "age < 6", "age ≤ 6", "age = 6", "age ≠ 6", "age > -6"]
    assert len({markup.file_name("Rows", Stamp(where=where)) for where in filters}) == len(filters)
    name = markup.file_name("猫" * 99, Stamp("猫" * 99, "site = " + "猫" * 99, is_test_rows=True))
    assert "-test-rows-where-site-is-猫" in name and len(name.encode()) < 250


def test_a_download_is_named_with_its_stamp(narrowed):
    model = narrowed._evaluation.focus
    assert export.name_csv(model, "Rows") == "small-rows-test-rows-where-site-is-not-c.csv"
    assert export.name_csv(model, "Rows", names_model=False) == "rows-test-rows-where-site-is-not-c.csv"


def count_entries(model):
    return len(model.test_rows.table)


def toy_blocks(evaluation):
    entries = count_entries(evaluation.focus)
    figure = style.figure([style.bar(x=[0], y=[entries])], style.axis("Toy"), style.axis("Entries"))
    table = Table("Toy table", [Column("Entries", [entries], str)], key="toy-table")
    return [Lead(f"It saw {entries} entries."), table, Charts("toy", [Chart("toy-chart", "Toy chart", figure)])]


def refuse(_):
    raise Unavailable("Add a column of toys.")


@pytest.fixture
def add_toy(monkeypatch):
    def add(blocks=toy_blocks, to_json=lambda model: {"toy": count_entries(model)}, **fields):
        analysis = Analysis("toy", "Toy", "How many?", blocks, to_json=to_json, **fields)
        monkeypatch.setitem(ANALYSES, "toy", analysis)
        return analysis

    return add


def test_a_new_analysis_needs_only_its_entry_in_the_catalog(add_toy, tmp_path):
    add_toy(summary_question="Is it a toy?", answer=lambda _: ["It is a toy."])
    result = errdash.evaluate({"m": with_sites(binary())}, where="site = A")
    assert result.to_dict()["models"][0]["toy"] == 200
    for output in (result.to_text(full=True), result.to_html()):
        assert "It saw 200 entries." in output and "It is a toy." in output
    assert result.table("toy-table").Entries.tolist() == [200]
    assert result.figure("toy-chart").data[0].y == (200,)
    assert read_caption(result.figure("toy-chart").layout) == "Model: “m”. Only the rows where site = A."
    binary().to_csv(tmp_path / "m.csv", index=False)
    assert main(["report", str(tmp_path / "m.csv"), "--sections", "toy", "-o", str(tmp_path / "report.html")]) == 0
    assert re.findall("<h2>(.*?)</h2>", (tmp_path / "report.html").read_text("utf-8"))[:-1] == ["Toy"]


def test_an_analysis_that_needs_single_rows_gets_an_engines_sample(add_toy, monkeypatch):
    add_toy(needs_single_rows=True)
    monkeypatch.setattr(engine_table, "SAMPLE_ROWS", 500)
    result = errdash.evaluate(duckdb.connect().from_arrow(pa.table(binary(3000))))
    sampled = result._evaluation.focus.sample.test_rows.row_count
    (model,) = result.to_dict()["models"]
    assert model["rows"] == 3000 and model["toy"] == sampled < 1000
    assert result.table("toy-table").Entries.tolist() == [sampled]
    assert f"This rests on a sample of {sampled} rows." in result.to_text(full=True)


def test_it_is_skipped_where_a_table_holds_only_counts(add_toy):
    add_toy(needs_single_rows=True)
    result = errdash.evaluate(binary().assign(n=2), count="n")
    assert "toy" not in result.to_dict()["models"][0] and "This needs single rows" in result.to_text(full=True)


def test_an_unavailable_analysis_is_skipped_with_its_reason(add_toy):
    assert answer_of(add_toy(answer=refuse), evaluation_of(binary())) == []
    add_toy(refuse, refuse)
    result = errdash.evaluate(binary())
    (model,) = result.to_dict()["models"]
    assert "toy" not in model and "Left out: Toy. Add a column of toys." in model["notes"]
    assert "Add a column of toys." in result.to_text(full=True) and "Add a column of toys." in result.to_html()
    assert "per-class" in result.tables()
