"""The questions as slides, in the dashboard and in the offline report."""

import os
import re

import pytest
from playwright.sync_api import expect

import errdash
from tests.support.browser import settle, wait_for_title
from tests.support.data import binary
from tests.support.firefox import firefox, firefox_path

FRAME = binary(2_000)
FIRST, SECOND, THIRD = "How good is it?", "How much can be automated?", "Can its confidence be trusted?"


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    path = tmp_path_factory.mktemp("presenting") / "report.html"
    path.write_text(errdash.evaluate(FRAME).to_html(), encoding="utf-8")
    return path.as_uri()


def present(page):
    """Leaves the second slide up, with its threshold moved."""
    question = page.locator(".ed-question:visible")
    page.get_by_role("button", name="Present").click()
    expect(question).to_have_text(FIRST)
    expect(page.get_by_role("navigation", name="Slides")).to_contain_text("1 of")
    expect(page.locator(".ed-picture:visible")).to_have_count(1)
    for key in ("ArrowLeft", "ArrowRight", "ArrowRight"):
        page.keyboard.press(key)
    expect(question).to_have_text(THIRD)
    expect(page.locator(".js-plotly-plot:visible")).to_have_count(1)
    page.get_by_role("button", name="Back").click()
    page.wait_for_url(re.compile("present=2"))
    page.reload()
    expect(question).to_have_text(SECOND)
    live = page.locator(".ed-picture table:visible")
    before = live.inner_text()
    for _ in range(5):
        page.locator(".ed-slider:visible").press("ArrowRight")
    expect(live).not_to_have_text(before, use_inner_text=True)
    expect(question).to_have_text(SECOND)
    assert page.locator(".ed-panel:visible").evaluate("(panel) => panel.getBoundingClientRect().bottom") < 768 - 60


def test_the_dashboard_and_the_report_present_alike(page, load, report):
    page.set_viewport_size({"width": 1366, "height": 768})
    load(model=FRAME)
    present(page)
    expect(page.get_by_test_id("stSidebar")).to_be_hidden()
    expect(page.get_by_role("button", name="Present")).to_have_count(0)
    page.wait_for_url(re.compile("reject_threshold="))
    settle(page)
    page.keyboard.press("Escape")
    wait_for_title(page, "Overview")
    expect(page.get_by_test_id("stSidebar")).to_be_visible()
    assert "present=" not in page.url and "reject_threshold=" in page.url

    page.goto(report)
    panels = page.locator("main .panel").count()
    present(page)
    page.keyboard.press("Escape")
    expect(page.locator("main .panel:visible")).to_have_count(panels)


def test_the_report_draws_and_presents_in_firefox(report, tmp_path):
    if firefox_path() is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("No Firefox on PATH.")
    question = "document.querySelector('.ed-slide:not([hidden]) h1')?.textContent"
    with firefox(tmp_path / "profile") as tab:
        tab.goto(report)
        tab.wait_for(
            "[...document.querySelectorAll('.panel')].every((one) => one.firstChild)"
            "&& [...document.querySelectorAll('.ed-chart:not(.ed-empty)')]"
            ".every((one) => !one.clientWidth || one.querySelector('.main-svg'))"
        )
        assert tab.evaluate("document.querySelectorAll('.ed-chart .trace').length") > 5
        tab.evaluate("document.querySelector('.ed-present').click()")
        for key, expected in (("ArrowRight", SECOND), ("ArrowRight", THIRD), ("ArrowLeft", SECOND), ("Escape", None)):
            tab.press(key)
            assert tab.evaluate(question) == expected
