"""A right-or-wrong file and a multi-label file, through every page."""

from playwright.sync_api import expect

from tests.support.browser import PAGES, choose, open_example, settle, tile, visit, wait_for_title
from tests.support.kinds import multi_label


def test_right_or_wrong_answers_go_through_every_page(page, server):
    open_example(page, server.url, "quiz")
    main = page.get_by_test_id("stMain")
    expect(page.get_by_test_id("stSidebar")).not_to_contain_text("Classification")
    expect(page.get_by_role("combobox", name="Positive label")).to_have_count(0)
    expected = {
        "Error detection": "Doubt when",
        "Rejection": "Accuracy on accepted",
        "Calibration": "overconfident",
        "Failures": "subject = arithmetic",
        "Compare": "How well each signal",
        "Report": "is right on",
        "Data": "quiz-large",
    }
    for title, words in expected.items():
        visit(page, title)
        expect(main).to_contain_text(words)
        expect(main).not_to_contain_text("not defined")
    page.goto(f"{server.url}/classification?{page.url.partition('?')[2]}")
    wait_for_title(page, "Classification")
    expect(main).to_contain_text("This file has no classes")


def test_a_label_goes_through_every_page(page, load):
    frame = multi_label()
    load(new=frame, old=multi_label(noise=3))
    main = page.get_by_test_id("stMain")
    expect(main).to_contain_text("Micro average")
    choose(page, "Label", "fox")
    expect(tile(page, "True positives")).to_have_text(str((frame.true_fox & (frame.prob_fox >= 0.5)).sum()))
    settle(page)
    for title in PAGES[1:]:
        visit(page, title)
        expect(page.locator(".st-key-policy-line")).to_contain_text("for “fox”")
        expect(page.locator('.ed-error:visible, [data-testid="stException"]')).to_have_count(0)
        if title == "Compare":
            expect(page.locator(".ed-lead").first).to_contain_text("Over all labels, “new” is best")
