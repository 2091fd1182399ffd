"""A selection as the filter: it is named above every page, can be switched off, and leaves the saved rule alone."""

import json

import pytest

from errdash.ui import files, navigation
from tests.support.data import multiclass, with_sides
from tests.support.pages import opened, text_of

POLICY = {"min_recall": "0.8", "guaranteed": "1", "max_error": "0.2"}


def write_filter(*conditions):
    return json.dumps(conditions)


@pytest.mark.parametrize(
    ("draw", "condition", "words"),
    [
        (with_sides, "@outcome = wrong", "prediction is wrong"),
        (multiclass, "@truth = cat", "truth is cat"),
        pytest.param(with_sides, "@outcome = right", "prediction is right", marks=pytest.mark.thorough),
    ],
)
def test_every_page_stands_rows_of_one_kind(draw, condition, words, stored):
    handle = stored(draw(600))
    for page in navigation.list_pages():
        text = text_of(opened(page, handle, where=write_filter(condition), review_budget="0.1"))
        assert f"Filter on: {words}." in text
        assert "nan" not in text.split()


def test_it_is_switched_off_above_the_page(stored):
    app = opened("overview", stored(with_sides(600)), where=write_filter("@confidence > 0.9"), **POLICY)
    assert "Filter on: shifted confidence > 0.9" in text_of(app)
    assert "guaranteed for" not in text_of(app)
    app.button("filter-off").click().run()
    assert "Filter on" not in text_of(app)
    assert "guaranteed for" in text_of(app)


def test_a_selection_without_rows_ends_and_the_rest_of_the_filter_stays(stored):
    app = opened("overview", stored(with_sides(600)), where=write_filter("age > 40", "@confidence > 2"))
    assert "That part of the filter is now off" in text_of(app)
    assert "Filter on: age > 40." in text_of(app.run())


def test_the_downloaded_rule_owes_nothing_to_the_selection(stored, monkeypatch):
    rules, handle = [], stored(with_sides(600))
    monkeypatch.setattr(
        files, "draw_download", lambda _, key, __, build, **look: rules.append(build()) if "rule" in key else None
    )
    opened("rejection", handle, where=write_filter("age > 30"), **POLICY)
    app = opened("rejection", handle, where=write_filter("age > 30", "@outcome = wrong"), **POLICY)
    assert len(rules) == 2 and rules[0] == rules[1]
    assert "not only for the rows where prediction is wrong" in text_of(app)
