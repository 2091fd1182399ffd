"""The counts on the pages are those of the reference."""

import re

import pytest

from errdash.options import Options
from errdash.ui.store import STORE
from errdash.ui.url_options import choices_for
from tests.property.cases import seeds
from tests.property.outcomes import assert_no_nan, judge
from tests.support.data import study_of
from tests.support.pages import explorers, opened, text_of

NUMBER = r"(\d[\d,]*(?:\.\d+)?)"
OUTCOME = re.compile(
    rf"Of all {NUMBER} rows, this (?:accepts {NUMBER}|passes {NUMBER}, flags {NUMBER}) and sends {NUMBER} to review"
)


@pytest.fixture
def open_page(case):
    handle = STORE.put(study_of(case.source, **case.keywords))
    choices = choices_for(Options(**case.keywords)) | {"model": next(iter(case.frames))}  # else the last checkpoint
    yield lambda page: opened(page, handle, **choices)
    STORE.forget(handle)


def assert_shows(shown, expected):
    """Weighted counts are shown as whole rows, and never as none."""
    assert set(expected) <= set(shown)
    for name, rows in expected.items():
        if shown[name] == "<1":
            assert 0 < rows <= 0.5 + 1e-6, name
        else:
            assert int(shown[name].replace(",", "")) == pytest.approx(rows, abs=0.5 + 1e-6), name


def read_tiles(app):
    tiles = {}
    for explorer in explorers(app):
        for handle in explorer["handles"]:
            _, _, values, *_ = handle["current"]
            tiles |= {tile["label"]: value for tile, value in zip(handle["tiles"], values, strict=True)}
    return tiles


def expect_decision_tiles(expected):
    if band := expected.get("band"):
        passed, flagged = band["passed"], band["flagged"]
        return {
            "Passed": passed["rows"],
            "Missed": passed["positives"],
            "Flagged": flagged["rows"],
            "False alarms": flagged["rows"] - flagged["positives"],
        }
    cells = expected["positive"]
    if cells is None or cells["tp"] is None:
        return {}
    names = {"tp": "True positives", "fp": "False positives", "fn": "False negatives", "tn": "True negatives"}
    return {name: cells[key] for key, name in names.items()}


def expect_rejection_tiles(expected):
    names = {
        "accepted": "Accepted",
        "reviewed": "Sent to review",
        "errors_caught": "Errors caught",
        "errors_missed": "Errors missed",
    }
    return {name: expected["rejection"][key] for key, name in names.items()} if expected["rejection"] else {}


TILES = {"classification": expect_decision_tiles, "rejection": expect_rejection_tiles, "overview": lambda _: {}}


@pytest.mark.parametrize("seed", seeds(every=3))
def test_the_pages_show_the_counts_of_the_reference(case, open_page):
    model = judge(case.seed)[1][0]
    for page, expect_tiles in TILES.items():
        print("On the page", page)
        app = open_page(page)
        text, tiles = text_of(app), read_tiles(app)
        assert_no_nan(f"{text} {tiles}")
        assert_shows(tiles, expect_tiles(model.expected))

        outcome = OUTCOME.search(text)
        leaves_unanswered = model.thresholds.high is not None and model.json["unanswered"] > 0
        assert bool(outcome) == (leaves_unanswered or model.thresholds.has_band or model.thresholds.reject is not None)
        if outcome:
            shown = dict(zip(("all", "accept", "pass", "flag", "review"), outcome.groups("0"), strict=True))
            actions = model.expected["actions"]
            assert_shows(shown, {"all": sum(actions.values()), **actions})
