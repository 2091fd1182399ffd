"""The views that are one click further: on their pages, in the URL and in the report."""

import re

import pytest

import errdash
from errdash.analyses.analysis import Analysis
from errdash.analyses.catalog import ANALYSES
from errdash.render.blocks import Lead
from tests.support.data import binary, with_sides
from tests.support.pages import opened, text_of

VIEWS = [
    ("classification", "classification_view", "predictive-values", "for a flagged row"),
    ("classification", "classification_view", "decision-curve", "the model beats both"),
    ("classification", "classification_view", "gains", "The top tenth"),
    ("calibration", "calibration_view", "calibration-slope", "too extreme."),
]


@pytest.mark.parametrize(("page", "choice", "key", "sentence"), VIEWS)
def test_a_view_opens_from_a_link_and_is_not_the_default(page, choice, key, sentence, stored):
    frame = with_sides(600, weak=False).assign(p=binary(600, 1000, sharpness=2).p, case=lambda f: f.index // 3)
    handle = stored(frame.assign(w=1.5 + frame.index % 4))
    assert sentence not in text_of(opened(page, handle))
    chosen = {"threshold": "0.3", "weight": "w", "group": "case", "where": '["age > 20"]', choice: key}
    app = opened(page, handle, **chosen)
    assert sentence in text_of(app) and not re.search(r"\b(nan|None)\b", text_of(app))
    assert key in app.query_params[choice]


def test_the_report_has_them_only_when_asked():
    result, keys = errdash.evaluate(binary()), [key for _, _, key, _ in VIEWS]
    default, asked = result.to_html(), result.to_html(sections=keys)
    for heading in (f"<h2>{ANALYSES[key].title}" for key in keys):
        assert heading in asked and heading not in default


def test_the_offer_of_a_threshold_leads_to_the_threshold(stored):
    app = opened("calibration", stored(binary()), classification_view="gains")
    assert "False positives" in str(app.button(key="set-threshold").click().run().main.get("bidi_component")[0].proto)


def add_analysis(monkeypatch, page):
    def count_rows(evaluation):
        yield Lead(f"There are {evaluation.focus.test_rows.row_count} of them.")

    monkeypatch.setitem(ANALYSES, "size", Analysis("size", "Size", "How many rows?", count_rows, page=page))


@pytest.mark.parametrize("page", ["overview", "rejection", "calibration", "failures", "compare"])
def test_a_new_analysis_becomes_a_further_view_of_the_page_that_it_names(page, stored, monkeypatch):
    add_analysis(monkeypatch, page)
    title = next(analysis.title for analysis in ANALYSES.values() if analysis.page == page)
    app = opened(page, stored(binary(300)))
    assert "There are 300" not in text_of(app)
    app.segmented_control(f"{page}_view").set_value("size").run()
    assert f"{title} How many rows? There are 300 of them." in text_of(app)


def test_a_new_analysis_gets_a_page_of_its_own_without_a_file_for_it(stored, monkeypatch):
    add_analysis(monkeypatch, "size")
    app = opened("size", stored(binary(300)))
    assert "Size How many rows? There are 300 of them." in text_of(app)
    assert [link.proto.label for link in app.sidebar.get("page_link")][-4:] == ["Compare", "Size", "New data", "Report"]
