"""Every page on every kind of file, without a browser."""

import re

import pytest

from errdash.ui import navigation
from tests.support.data import binary, with_sides
from tests.support.depth import some_thorough
from tests.support.odd_files import ODD_FILES
from tests.support.pages import explorers, opened, plain, text_of


def assert_page_is_drawn(app, page):
    """Under its own title, and without a refusal. A title's word alone also occurs on other pages."""
    markup = "".join(element.proto.body for element in app.main.get("html"))
    assert re.findall(r'class="ed-title"><h1>(.*?)</h1>', markup) == [navigation.list_pages()[page][0]]
    assert not [plain(text) for text in re.findall(r'class="ed-notice ed-error"[^>]*>(.*?)</div>', markup)]
    assert not re.search(r"\b(nan|None)\b", text_of(app))


def own_labels(frame):
    """Return the model's predictions, worked out from the file alone. A raw score has none."""
    if "y_pred" in frame:
        return frame.y_pred
    for column, cut in (("p", 0.5), ("logit", 0), ("decision_function", 0)):
        if column in frame:
            return (frame[column] >= cut).astype(int)
    return None


def accuracy_sentence(frame):
    accuracy = 100 * (own_labels(frame) == frame.y_true).mean()
    return f"is right on {accuracy:.{0 if accuracy in (0, 100) else 1}f}% of {len(frame)} row"


@pytest.mark.parametrize("name", some_thorough(ODD_FILES, lambda at: at in (1, 4, 7)))
def test_every_page_copes_with_an_odd_file(name, stored):
    frame = ODD_FILES[name]
    handle = stored([frame] * 2)
    headline = "no row is right or wrong yet" if name == "raw score" else accuracy_sentence(frame)
    assert headline in text_of(opened("overview", handle))
    views = [(page, {}) for page in navigation.list_pages()] + [
        ("failures", {"tab": tab}) for tab in ("spots", "columns", "rows")
    ]
    views += [("calibration", {"of": "positive", "binning": "isotonic"}), ("rejection", {"max_error": "0.05"})]
    for rule in (
        {"threshold": "0.3"},
        {"band": "0,1"},
        {"min_recall": "0.9", "min_precision": "0.8", "guaranteed": "1"},
    ):
        views += [(page, rule) for page in navigation.list_pages() if page != "data"]
    for page, choices in views:
        assert_page_is_drawn(opened(page, handle, **choices), page)


def test_a_table_of_counts_says_what_needs_single_rows(stored):
    handle = stored(binary(decimals=1).assign(site=lambda f: f.index % 3).value_counts().reset_index(), count="count")
    for page in ("error_detection", "calibration", "failures"):
        assert "needs single rows" in text_of(opened(page, handle))


@pytest.mark.parametrize(
    ("choices", "notes"),
    [
        (
            {"positive": "nope", "variant": "nope", "model": "nope", "bins": "-3"},
            ["label “nope” does not occur", "variant “nope” is not offered", "model “nope” is not in", "“bins” cannot"],
        ),
        (
            {"threshold": "nan", "max_error": "7", "fp_cost": "1"},
            ["“threshold” cannot", "“max_error” cannot", "go together"],
        ),
        (
            {"min_precision": "2", "reject_threshold": "inf", "where": "{"},
            ["“min_precision” cannot", "“reject_threshold” cannot", "“where” cannot"],
        ),
        ({"where": '["weight > 3"]', "rows": "[1]"}, ["no column “weight”", "“rows” is not"]),
        ({"where": '["age > old"]', "review_budget": "x"}, ["The filter is now off", "“review_budget” cannot"]),
    ],
)
def test_a_damaged_link_says_what_it_ignores_and_shows_the_plain_results(choices, notes, stored):
    handle = stored(frame := with_sides(300))
    assert accuracy_sentence(frame) in text_of(opened("overview", handle, **choices))
    for page in ("overview", "classification", "rejection"):
        damaged, intact = opened(page, handle, **choices), opened(page, handle)
        assert_page_is_drawn(damaged, page)
        assert not [note for note in notes if note not in text_of(damaged)]
        title = navigation.list_pages()[page][0]
        assert text_of(damaged).split(title, 1)[1] == text_of(intact).split(title, 1)[1]
        assert explorers(damaged) == explorers(intact)


def test_a_link_cannot_name_a_file_on_the_server(tmp_path):
    binary().to_csv(tmp_path / "private.csv")
    text = text_of(opened("overview", str(tmp_path / "private.csv")))
    assert "not on this server" in text and "is right on" not in text
