"""The decision's controls, used as people use them."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.browser import PAGES, choose, settle, tile, visit
from tests.support.data import binary, rare
from tests.support.pages import plain


def field(page, name):
    return page.get_by_role("spinbutton", name=name)


def way(page, name):
    page.get_by_role("radio", name=name, exact=True).click()


def enter(page, box, text):
    box.fill(text)
    page.keyboard.press("Enter")


def line(page):
    return page.locator(".st-key-policy-line")


def test_from_upload_to_a_band_to_the_report(page, load):
    frame = rare()
    load(fraud=frame)
    expect(page.locator(".ed-lead")).to_contain_text(f"of the {frame.y_true.sum()} “1” rows")
    visit(page, "Rejection")
    page.get_by_role("button", name="Choose a band").click()
    expect(line(page)).to_contain_text("tuned for 90% recall and 80% precision")
    settle(page)

    def assert_counts():
        low, high = (float(box.input_value()) for box in page.locator(".ed-typed").all())
        expected = {
            "Missed": frame.y_true[frame.p < low].sum(),
            "Sent to review": frame.p.between(low, high, "left").sum(),
            "False alarms": (1 - frame.y_true[frame.p >= high]).sum(),
        }
        for name, rows in expected.items():
            expect(tile(page, name)).to_have_text(f"{rows:,}")
        return low, high, expected

    tuned = assert_counts()
    for which, shift in ((0, -120), (1, -25)):
        slider = page.locator(".ed-slider").nth(which)
        box, share = slider.bounding_box(), slider.evaluate("(slider) => slider.value / slider.max")
        x, y = box["x"] + 10 + (box["width"] - 20) * share, box["y"] + box["height"] / 2
        page.mouse.move(x, y)
        page.mouse.down()
        page.mouse.move(x + shift, y, steps=5)
        low, high, expected = assert_counts()  # while the button is still down
        page.mouse.up()
        expect(line(page)).to_contain_text(f"< {low}, flag when P(1) ≥ {high}, and review the rest (set by hand)")
        settle(page)
    assert low < tuned[0] and high < tuned[1]
    page.reload()
    for title in PAGES:
        visit(page, title)
        expect(line(page)).to_contain_text(f"≥ {high}")
    visit(page, "Report")
    with page.expect_download() as started:
        page.locator(".st-key-download-report button").click()
    report = plain(started.value.path().read_text(encoding="utf-8"))
    assert f"missing {expected['Missed']} of the" in report and f"--band {low},{high}" in report
    page.get_by_role("button", name="Use the model's predictions").click()
    expect(page.locator(".ed-decision")).to_have_text(["Decision: the model's predictions."])


@pytest.mark.thorough
def test_a_cost_from_a_column_follows_the_threshold(page, load):
    frame = binary()
    frame["amount"] = frame.index % 17 * 10

    def cost_at(threshold):
        flagged, positive = frame.p >= threshold, frame.y_true == 1
        return f"{(flagged & ~positive).sum() + frame.amount[positive & ~flagged].sum():,}"

    load(first=frame)
    visit(page, "Classification")
    way(page, "Costs")
    enter(page, field(page, "Cost of a miss"), "37")
    expect(page).to_have_url(re.compile("fn_cost=37"))
    choose(page, "Cost of a miss", "amount")
    expect(page).to_have_url(re.compile("fn_cost=amount"))
    settle(page)
    enter(page, page.locator(".ed-typed"), "0.6")
    expect(tile(page, "Cost")).to_have_text(cost_at(0.6))
    page.reload()
    expect(tile(page, "Cost")).to_have_text(cost_at(0.6))
    way(page, "Best F1")
    expect(line(page)).to_contain_text("the best F1")
    expect(tile(page, "Cost")).to_be_visible()
    page.get_by_text("Price it").click()
    expect(tile(page, "Cost")).to_have_count(0)
    way(page, "Costs")
    choose(page, "Cost of a miss", "a number")
    expect(field(page, "Cost of a miss")).to_have_value("37")


@pytest.mark.thorough
def test_what_was_typed_is_kept(page, load):
    load(first=binary(), second=binary(seed=1))
    visit(page, "Classification")
    way(page, "Costs")
    enter(page, field(page, "Cost of a miss"), "37")
    expect(page).to_have_url(re.compile("fn_cost=37"))
    way(page, "Costs")
    way(page, "Recall")
    enter(page, field(page, "Recall at least"), "")
    expect(page.locator(".ed-warning")).to_contain_text("cannot be empty, so it stays at 90%")
    expect(field(page, "Recall at least")).to_have_value("90")
    page.reload()
    way(page, "Costs")
    expect(field(page, "Cost of a miss")).to_have_value("37")

    enter(page, page.locator(".ed-typed"), "0.123")
    expect(line(page)).to_contain_text("≥ 0.123 (set by hand)")
    choose(page, "Model", "second")
    expect(line(page)).to_contain_text("the lowest cost")
    expect(page.get_by_test_id("stMain")).to_contain_text("It is kept for that one")
    choose(page, "Model", "first")
    expect(line(page)).to_contain_text("≥ 0.123 (set by hand)")
    visit(page, "Compare")
    expect(page.get_by_test_id("stMain")).to_contain_text("“first” has the threshold that was set by hand")


@pytest.mark.thorough
def test_no_key_press_is_dropped(page, load):
    load(model=binary(5000))
    visit(page, "Classification")
    slider = page.locator(".ed-slider")
    slider.focus()
    start = int(slider.input_value())
    for pause in (0, 150, 210, 230, 260, 300, 340, 400, 220, 250, 280, 0):  # around the moment that an answer arrives
        page.keyboard.press("ArrowRight")
        page.wait_for_timeout(pause)
    expect(line(page)).to_contain_text(f"≥ {page.locator('.ed-typed').input_value()} ")
    settle(page)
    assert int(slider.input_value()) == start + 12

    page.keyboard.press("ArrowLeft")
    page.locator(".ed-typed").select_text()
    page.keyboard.type("0.31415", delay=120)
    page.keyboard.press("Enter")
    expect(line(page)).to_contain_text("≥ 0.31415 ")
