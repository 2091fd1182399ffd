"""The rare-event example with its weights, and a file of repeated patients, through every page."""

from playwright.sync_api import expect

from tests.support.browser import PAGES, choose, open_example, settle, visit
from tests.support.sampled import visits


def through_pages(page, words):
    for title in (title for title in PAGES[1:] if title != "Compare"):
        visit(page, title)
        expect(page.locator(".st-key-policy-line")).to_contain_text(words)
        expect(page.locator('.ed-error:visible, [data-testid="stException"]')).to_have_count(0)


def test_weights_and_groups_go_through_every_page(page, server, load):
    main, line = page.get_by_test_id("stMain"), page.locator(".st-key-policy-line")
    open_example(page, server.url, "payments")
    expect(main).to_contain_text("is used as the sampling weight")
    expect(line).to_contain_text("Counts and rates are weighted by “sample_weight”.")
    settle(page)
    through_pages(page, "Counts and rates are weighted by “sample_weight”.")

    load(clinic=visits())
    expect(main).to_contain_text("“patient_id” repeats")
    through_pages(page, "Intervals count 60 groups of “patient_id”.")
    page.get_by_role("button", name="How the rows were sampled").click()
    choose(page, "Group", "(rows are independent)")
    expect(line).not_to_contain_text("groups")
    settle(page)
    share = page.get_by_role("spinbutton", name="Share of the positive label")
    share.fill("2")
    share.press("Enter")
    expect(line).to_contain_text("Counts and rates are weighted to 2% “1” in real use.")
