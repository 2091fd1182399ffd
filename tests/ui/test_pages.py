"""Every page on every kind of file, without a browser."""

import re

import pytest

from errdash.ui import navigation
from tests.support.data import binary, with_sides
from tests.support.depth import some_thorough
from tests.support.odd_files import ODD_FILES
from tests.support.pages import opened, text_of


@pytest.mark.parametrize("name", some_thorough(ODD_FILES, lambda at: at in (1, 4, 7)))
def test_every_page_copes_with_an_odd_file(name, stored):
    handle = stored([ODD_FILES[name]] * 2)
    views = [(page, {}) for page in navigation.PAGES] + [
        ("failures", {"tab": tab}) for tab in ("spots", "columns", "rows")
    ]
    views += [("calibration", {"of": "positive", "binning": "isotonic"}), ("rejection", {"max_error": "0.05"})]
    for rule in (
        {"threshold": "0.3"},
        {"band": "0,1"},
        {"min_recall": "0.9", "min_precision": "0.8", "guaranteed": "1"},
    ):
        views += [(page, rule) for page in navigation.PAGES if page != "data"]
    for page, choices in views:
        text = text_of(opened(page, handle, **choices))
        assert navigation.PAGES[page][0] in text and not re.search(r"\b(nan|None)\b", text)


def test_a_table_of_counts_says_what_needs_single_rows(stored):
    handle = stored(binary(decimals=1).assign(site=lambda f: f.index % 3).value_counts().reset_index(), count="count")
    for page in ("error_detection", "calibration", "failures"):
        assert "needs single rows" in text_of(opened(page, handle))


@pytest.mark.parametrize(
    "choices",
    [
        {"positive": "nope", "variant": "nope", "model": "nope", "bins": "-3"},
        {"threshold": "nan", "max_error": "7", "fp_cost": "1"},
        {"min_precision": "2", "reject_threshold": "inf", "where": "{"},
        {"where": '["weight > 3"]', "slice": "[1]"},
        {"where": '["age > old"]', "review_budget": "x"},
    ],
)
def test_a_damaged_link_still_opens(choices, stored):
    handle = stored(with_sides(300))
    for page in ("overview", "classification", "rejection"):
        assert navigation.PAGES[page][0] in text_of(opened(page, handle, **choices))


def test_a_link_cannot_name_a_file_on_the_server(tmp_path):
    binary().to_csv(tmp_path / "private.csv")
    text = text_of(opened("overview", str(tmp_path / "private.csv")))
    assert "not on this server" in text and "is right on" not in text
