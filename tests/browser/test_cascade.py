"""A cascade, as people use it."""

from playwright.sync_api import expect

from tests.evaluation.test_cascade import draw_pair, run_cascade
from tests.support.browser import tile, visit


def test_a_cascades_threshold_is_typed_and_moved_and_outlasts_a_refresh(page, load):
    small, large = draw_pair()
    load(a=small, b=large)
    visit(page, "Rejection")
    page.get_by_text("Another model", exact=True).click()
    expect(page.locator(".ed-lead")).to_contain_text("deferred to “b”")
    expect(page.locator(".ed-picture")).to_have_count(0)

    page.locator(".ed-typed").fill("0.6")
    page.keyboard.press("Enter")
    deferred, accuracy = run_cascade(small, large, 0.6)
    expect(page.locator(".st-key-policy")).to_contain_text(f"sends {deferred} to “b”")
    page.reload()
    expect(tile(page, "Accuracy")).to_contain_text(f"{accuracy:.1%}")

    page.locator(".ed-slider").press("Home")
    expect(page.locator(".ed-lead")).to_contain_text("With 0% of the rows deferred")
    expect(page.locator(".st-key-policy")).to_contain_text("sends 0 to “b”")
