"""A click on each kind of mark opens its rows, and nothing looks clickable where it is not."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect

import errdash
from tests.support.browser import click_plot, settle, tile, visit
from tests.support.data import binary

FRAME = binary(1500).assign(site=np.resize(["A", "A", "B"], 1500))
RIVAL = FRAME.assign(p=(FRAME.p + np.random.default_rng(1).normal(0, 0.2, len(FRAME))).clip(0.001, 0.999))
IS_POSITIVE, IS_FLAGGED = FRAME.y_true == 1, FRAME.p >= 0.5
IS_WRONG = IS_POSITIVE != IS_FLAGGED


def expect_viewer(page, rows, heading=""):
    """Expect one viewer with so many rows, and close it."""
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text(re.compile(rf"(?<![\d,]){int(rows):,} rows?\b"))
    settle(page)
    expect(dialog).to_have_count(1)
    expect(dialog.locator(".ed-lead").first).to_contain_text(heading)
    page.keyboard.press("Escape")
    expect(dialog).to_have_count(0)
    expect(page).not_to_have_url(re.compile("[?&]rows="))
    settle(page)


def read_count(page, label):
    return int(tile(page, label).inner_text().replace(",", ""))


def click_mark(page, chart, place):
    """Click the mark with this place among the chart's targets, and return its custom data."""
    x, y, data = page.locator(f'[data-chart="{chart}"] .js-plotly-plot').first.evaluate(
        """(plot, id) => {
          const trace = plot._fullData.find(({ ids }) => ids?.includes(id)), at = trace.ids.indexOf(id);
          const inside = trace.orientation === "v" && trace.type === "bar" ? 0.95 : 1; // its very top can miss
          return [trace.x[at], trace.y[at] * inside, trace.customdata[at]];
        }""",
        str(place),
    )
    click_plot(page, chart, x, y)
    return data


def test_each_kind_of_mark_opens_its_rows(page, load):
    load(first=FRAME, second=RIVAL)
    missed = page.get_by_role("button", name="False negatives")
    missed.focus()
    page.keyboard.press("Enter")
    expect_viewer(page, (IS_POSITIVE & ~IS_FLAGGED).sum(), "false negative")
    expect(missed).to_be_focused()
    expect_viewer(page, click_mark(page, "reliability", 2)[0], "P(1) >")

    visit(page, "Classification")
    page.get_by_text("Confusion matrix, and further figures").click()
    click_plot(page, "matrix", 1, 0)
    expect_viewer(page, (~IS_POSITIVE & IS_FLAGGED).sum(), "Truth is 0, predicted 1")
    page.locator(".ed-picture .ed-total").last.click()
    expect_viewer(page, IS_FLAGGED.sum())
    page.get_by_role("button", name="shows its rows").click()
    click_mark(page, "class-scores", 40 + 30)
    expect_viewer(page, (IS_POSITIVE & (FRAME.p >= 0.75) & (FRAME.p < 0.775)).sum(), "≥ 0.75")
    page.get_by_role("button", name="sets the threshold").click()
    click_mark(page, "class-scores", 40 + 30)
    expect(page).to_have_url(re.compile(r"threshold=0\.7"))
    settle(page)
    page.locator(".ed-typed").fill("0.5")
    page.keyboard.press("Enter")

    visit(page, "Rejection")
    tile(page, "Errors missed").click()
    expect_viewer(page, read_count(page, "Errors missed"))
    # Before the server has heard of the move, which puts the example in force.
    page.locator(".ed-slider").press("PageUp")
    shown = read_count(page, "Sent to review")
    tile(page, "Sent to review").click()
    expect_viewer(page, shown, "Decision is review")

    visit(page, "Failures")
    page.get_by_text("By column", exact=True).click()
    expect(page.get_by_text("Click a point to see its rows.").first).to_be_visible()
    settle(page)
    click_mark(page, "breakdown", 1)
    expect_viewer(page, (FRAME.site == "B").sum(), "site = B")
    page.get_by_text("By class", exact=True).click()
    page.locator('[data-chart="worst"] .main-svg').first.wait_for()
    settle(page)
    hardest = IS_WRONG.groupby(FRAME.y_true).mean().idxmax()
    click_mark(page, "worst", 0)
    expect_viewer(page, (IS_WRONG & (FRAME.y_true == hardest)).sum(), f"Truth is {hardest}")

    visit(page, "Compare")
    expect_viewer(page, click_mark(page, "reliability", 10 + 3)[0], "“second”")
    # The viewer is open by the second click, which must not close it.
    broken = page.get_by_role("button", name="Broken")
    broken.click(position={"x": broken.bounding_box()["width"] - 4, "y": 10})
    page.get_by_role("dialog").wait_for()
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    expect_viewer(page, read_count(page, "Broken"), "second is wrong but first is right")


@pytest.mark.thorough
def test_slides_and_reports_offer_no_rows(page, load, tmp_path):
    load(first=FRAME)
    page.goto(f"{page.url}&present=1")
    page.locator(".st-key-slide .ed-picture").wait_for(timeout=60_000)
    expect(page.locator(".ed-opens, .ed-hint:visible")).to_have_count(0)
    (tmp_path / "report.html").write_text(errdash.evaluate(FRAME).to_html(), encoding="utf-8")
    page.goto((tmp_path / "report.html").as_uri())
    click_plot(page, "matrix", 1, 0)
    expect(page.locator(".ed-opens, .ed-clickable, .ed-hint:visible")).to_have_count(0)
