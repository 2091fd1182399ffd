"""Whatever a link holds, a page opens, and says what it had to ignore."""

import random
import re
from pathlib import Path

import pytest

from errdash.options import OPTIONS
from errdash.ui import navigation, url_options
from tests.support.data import binary, with_sides
from tests.support.pages import opened, text_of

ROOT = Path(__file__).resolve().parents[2]
NESTED = "[" * 2000
MALFORMED = [
    *(NESTED, "[" * 300 + "]" * 300, "[]", '[""]', "[1]", '{"a": 1}', "null", '"age > 3"', '["age > 3', r'["\ud800"]'),
    *("", " ", "\0", ",", "(", "%", "<b>x</b>", "x" * 3000, "nope", '["nope"]', '["nope = 1"]', '["="]', "site", "day"),
    *("nan", "-inf", "1e999", "1e308", "5e-324", "-1", "0", "9" * 5000, "nan,nan", "-inf,inf", "0.9,0.1"),
    *('["day > nan"]', '["age > old"]', '["day in 2025-01-01T00:00Z,2025-01-01"]', '["x=y_true"]'),
]
# Each page's own choices, with the choices that bring them into view.
OWN_CHOICES = {
    "overview": [({}, "curves filter_by rows"), ({"rows": "[]"}, "rows_of")],
    "classification": [({}, "classification_view")],
    "error_detection": [({}, "rank over")],
    "calibration": [({}, "calibration_view of binning")],
    "failures": [({}, "tab column"), ({"tab": "rows"}, "outcome truth predicted search sort rows_page row")],
    "compare": [({}, "against changed plotted")],
}


@pytest.fixture
def handle(stored):
    rows = with_sides(200)
    return stored({"first": rows, "second": rows.assign(p=binary(200).p), "third": rows.assign(p=rows.p**2)})


def test_the_pages_have_no_other_choices():
    code = "".join(
        path.read_text(encoding="utf-8") for path in [*ROOT.glob("pages/*.py"), *ROOT.glob("errdash/ui/*.py")]
    )
    used = set(re.findall(r'choices\.(?:get|where|pick|pick_or_note|segments|select)\("(\w+)"', code))
    listed = {key for views in OWN_CHOICES.values() for _, keys in views for key in keys.split()}
    assert used - set(OPTIONS) - {"data", "present"} <= listed


@pytest.mark.parametrize("page", navigation.list_pages())
def test_no_link_breaks_a_page(handle, page):
    generator = random.Random(page)
    others = [*OPTIONS, url_options.PREVALENCE_OF, "job", "kept.where", "kept.min_recall", "00000000.threshold"]
    for in_view, keys in OWN_CHOICES.get(page, [({}, "")]):
        for size in (3, len(others)):
            link = {key: generator.choice(MALFORMED) for key in [*keys.split(), *generator.sample(others, size)]}
            assert text_of(opened(page, handle, **link | in_view))


@pytest.mark.parametrize(
    ("page", "link"),
    [
        ("overview", {"where": NESTED}),
        ("overview", {"where": '{"age > 60": 1}'}),
        ("overview", {"recalibrate": "0"}),
        ("overview", {"baseline": "nope"}),
        ("overview", {"curves": "nope"}),
        ("overview", {"by": '["nope"]'}),
        ("rejection", {"reject_threshold": "-1"}),
        ("report", {"sections": "nope"}),
        ("failures", {"tab": "rows", "rows": NESTED}),
    ],
)
def test_what_is_ignored_gets_one_note(handle, page, link):
    app = opened(page, handle, **link)
    assert text_of(app).count("ignored.") == 1
    assert "ignored." not in text_of(app.run())
