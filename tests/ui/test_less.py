"""What the default view leaves out, and what its signs claim."""

import re

import numpy as np
import pandas as pd
import pytest

import errdash
from errdash.analyses.catalog import ANALYSES
from errdash.analyses.classification.present import confused_pairs_chart
from errdash.evaluation.evaluation import Evaluation
from errdash.metrics.estimate import Estimate
from errdash.options import Options
from errdash.problems import InputError
from errdash.render.blocks import Beside, Charts, Explorer, Lead, Section, Table, Tiles, catch_problems
from errdash.render.metric_blocks import compare_with_guessing
from errdash.study.study import Study
from errdash.ui import navigation
from tests.support.data import binary, multiclass, study_of
from tests.support.kinds import graded
from tests.support.pages import opened, text_of


@pytest.mark.parametrize(
    ("guessing", "if_higher_is_better", "if_lower_is_better"),
    [(0.3, "better", "worse"), (0.4, "unclear", "unclear"), (0.55, "unclear", "unclear"), (0.7, "worse", "better")],
)
def test_a_sign_needs_the_whole_interval(guessing, if_higher_is_better, if_lower_is_better):
    estimate = Estimate(0.5, 0.4, 0.6)
    assert compare_with_guessing(estimate, guessing) == if_higher_is_better
    assert compare_with_guessing(estimate, guessing, higher_is_better=False) == if_lower_is_better
    assert compare_with_guessing(Estimate(0.5), guessing) == ""


def test_the_menu_holds_every_page_in_order(stored):
    links = opened("overview", stored(multiclass())).sidebar.get("page_link")
    assert [link.proto.label for link in links] == [title for title, _ in navigation.list_pages().values()]


def test_folded_figures_stay_in_the_text():
    text = " ".join(errdash.evaluate(multiclass(), recalibrate=True).to_text(full=True).split())
    assert all(word in text for word in ("ECE", "Log loss", "Miscalibration", "divide the logits", "AUGRC"))


@pytest.mark.parametrize(
    ("page", "question"), [("calibration", "Can its confidence be trusted?"), ("classification", "How good is it?")]
)
def test_present_opens_the_slide_of_its_page_without_the_threshold(stored, page, question):
    app = opened(page, stored(binary()), threshold="0.3125")
    assert "0.3125" in text_of(app)
    text = text_of(app.button("present").click().run())
    assert question in text and "at a chosen threshold" in text and "0.3125" not in text


JARGON = re.compile(r"ARC gain|AURC|AUGRC|\bECE\b(?!, Brier)|oracle|no.skill")


def unfolded(blocks):
    """What a page shows before any click."""
    for block in catch_problems(blocks):
        if isinstance(block, Section | Beside):
            yield from unfolded(block.blocks if isinstance(block, Section) else [*block.left, *block.right])
        elif isinstance(block, Table):
            yield from (block.caption, *(one.heading or one.name for one in block.columns if not one.is_expert))
        elif isinstance(block, Charts | Explorer):
            yield from (f"{chart.title} {chart.caption}" for chart in block.charts)
        elif isinstance(block, Tiles):
            yield from (f"{tile.label} {tile.reference}" for tile in block.items)
        elif isinstance(block, Lead):
            yield from (block.first, *block.rest)


@pytest.mark.parametrize("frames", [[multiclass()], [graded(), graded(skill=2)]])
def test_no_page_opens_with_jargon(frames):
    evaluation = Evaluation.of(study_of(dict(zip("ab", frames, strict=False))), Options(recalibrate=True))
    topics = [topic for topic in ANALYSES.values() if topic.page and topic.applies(evaluation.focus)]
    shown = [text for topic in topics for text in unfolded(topic.blocks(evaluation))]
    assert "Mean gain ↑" in shown and not list(filter(JARGON.search, shown))


def test_a_report_gives_each_note_once_and_names_no_page():
    report = errdash.evaluate(graded().assign(confidence=lambda rows: rows.confidence.clip(upper=0.8))).to_html()
    assert report.count("No threshold can tell them apart") == 1
    assert "on the Data page" not in report and "is offered as a scoring variant" in report


def test_a_rare_label_is_calibrated_on_log_scales():
    random = np.random.default_rng(0)
    chance = 1 / (1 + np.exp(-random.normal(-7, 2, 20_000)))
    frame = pd.DataFrame({"y_true": (random.random(len(chance)) < chance).astype(int), "p": chance})
    figure = errdash.evaluate(frame).figure("reliability")
    assert figure.layout.xaxis.type == figure.layout.yaxis.type == "log"
    bins = next(trace for trace in figure.data if trace.mode == "markers")
    rows = np.array(bins.customdata)[:, 0]
    assert rows.sum() == len(frame) and rows.max() < 0.6 * len(frame)
    assert np.nansum(rows * bins.y) == pytest.approx(frame.y_true.sum())


def test_long_names_are_whole_in_the_chart_of_confusions():
    names = [
        f"{kind} that was sent by the customer before the end of the month" for kind in ("A bill", "A claim", "A note")
    ]
    view = Evaluation.of(study_of(multiclass(300, names)), Options()).focus
    ticks = confused_pairs_chart(view).figure["layout"]["yaxis"]["ticktext"]
    assert f"{names[0]} → {names[1]}" in [tick.replace("<br>", " ") for tick in ticks]


def test_no_model_is_a_plain_error():
    with pytest.raises(InputError, match="no model"):
        Evaluation.of(Study(()), Options())


def test_the_sidebar_filters_by_a_part_and_by_a_typed_condition(stored):
    frame = graded()

    def with_filter_open():
        app.session_state["filter"] = True
        return app.run()

    app = opened("overview", stored(frame.assign(age=range(len(frame)))), filter_by="subject")
    with_filter_open().selectbox("filter-part").select("subject = law")
    law = frame.subject == "law"
    assert f"these {law.sum()} of 400 rows" in text_of(with_filter_open())
    app.text_input("filter-typed").set_value("age < 100")
    assert f"these {law[:100].sum()} of 400 rows" in text_of(with_filter_open())
    app.text_input("filter-typed").set_value("nonsense")
    assert "Cannot read the condition" in text_of(with_filter_open())
    app.text_input("filter-typed").set_value("height > 3")
    text = text_of(with_filter_open())
    assert "no column “height”" in text and f"these {law[:100].sum()} of 400 rows" in text
