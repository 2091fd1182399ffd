"""The picture of the decision, against counts from the metrics module."""

import errdash
from errdash import metrics
from tests.support.data import rare

FRAME = rare(4000, share=0.005)


def assert_counts(picture, passed, flagged):
    truth = FRAME.y_true == 1
    lanes = [lane for lane in (passed, ~passed & ~flagged, flagged) if lane.any()]
    cells = [metrics.confusion_counts(truth, lane, True) for lane in lanes]
    expected = [rows for one in cells for rows in (one.tp, one.fp)]
    assert picture.locator(".ed-every").inner_text() == "Of 4,000 payments"
    shown = [int(text.replace(",", "")) for text in picture.locator(".ed-count").all_inner_texts()]
    assert shown == expected
    assert picture.locator(".ed-amount").first.inner_text() == f"${cells[0].tp * 2000:,}"


def test_the_picture_follows_a_drag_and_shows_without_scripts(new_page, tmp_path):
    result = errdash.evaluate(FRAME, band="0.01,0.1", fn_cost=2000, fp_cost=5, row_name="payment", currency="$")
    report, score = tmp_path / "report.html", FRAME.iloc[:, 1]
    report.write_text(result.to_html(sections=["rejection"]), encoding="utf-8")
    still, page = new_page(java_script_enabled=False), new_page()
    for tab in (still, page):
        tab.goto(report.as_uri())
    assert_counts(still.locator(".summary .ed-picture"), score < 0.01, score >= 0.1)

    live = page.locator(".panel .ed-picture")
    live.scroll_into_view_if_needed()
    assert_counts(live, score < 0.01, score >= 0.1)
    slider = page.locator(".ed-slider").first
    box, share = slider.bounding_box(), slider.evaluate("(slider) => slider.value / slider.max")
    page.mouse.move(box["x"] + 10 + (box["width"] - 20) * share, box["y"] + box["height"] / 2)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] * (share - 0.08), box["y"] + box["height"] / 2, steps=3)
    low = float(page.locator(".ed-typed").first.input_value())
    assert low < 0.01
    assert_counts(live, score < low, score >= 0.1)
