"""The live explorer, in the dashboard and in the offline report."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect

import errdash
from errdash import metrics
from tests.support.browser import click_plot, settle, tile, visit
from tests.support.data import HOSTILE, binary, multiclass

FRAME = binary(20_000)
CELLS = ("True positives", "False positives", "False negatives", "True negatives")


def shown_threshold(panel):
    return float(panel.locator(".ed-typed").input_value())


def assert_cells_match(panel, truth, scores):
    cells = metrics.confusion_counts(truth, scores >= shown_threshold(panel), True)
    assert [tile(panel, name).inner_text() for name in CELLS] == [
        f"{n:,}" for n in (cells.tp, cells.fp, cells.fn, cells.tn)
    ]


def drag(page, panel, shares):
    """Press the slider and yield at each place, leaving the button down."""
    slider = panel.locator(".ed-slider")
    slider.scroll_into_view_if_needed()
    box = slider.bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    page.mouse.down()
    for share in shares:
        page.mouse.move(box["x"] + box["width"] * share, box["y"] + box["height"] / 2, steps=4)
        yield


@pytest.fixture
def sent(page):
    frames = []
    page.on("websocket", lambda socket: socket.on("framesent", frames.append))
    return frames


def test_dragging_is_exact_and_local_and_release_commits(page, sent, load):
    load(model=FRAME)
    visit(page, "Classification")
    before, places, sentences = len(sent), set(), set()
    for _ in drag(page, page, (0.15, 0.4, 0.8)):
        page.wait_for_timeout(300)  # longer than the pause before a commit
        assert_cells_match(page, FRAME.y_true == 1, FRAME.p)
        places.add(page.locator(".ed-marker").first.get_attribute("style"))
        sentences.add(page.locator(".ed-lead").first.inner_text())
    assert before > 0 and len(sent) == before and len(places) == len(sentences) == 3
    threshold, found = shown_threshold(page), tile(page, "True positives").inner_text()
    page.mouse.up()
    expect(page).to_have_url(re.compile(f"threshold={threshold}"))
    visit(page, "Overview")
    expect(tile(page, "True positives")).to_have_text(found)


@pytest.mark.thorough
def test_rejection_follows_drag_keys_and_clicks_and_keeps_its_zoom(page, sent, load):
    confidence, wrong = np.maximum(FRAME.p, 1 - FRAME.p), (FRAME.p >= 0.5) != FRAME.y_true

    def assert_committed():
        accepted = confidence >= shown_threshold(page)
        assert [tile(page, name).inner_text() for name in ("Accepted", "Errors missed")] == [
            f"{accepted.sum():,}",
            f"{(accepted & wrong).sum():,}",
        ]
        expect(page.get_by_test_id("stMain")).to_contain_text(
            f"The rule: accept when confidence ≥ {shown_threshold(page)}."
        )
        settle(page)

    load(model=FRAME)
    visit(page, "Rejection")
    plot = page.locator('[data-chart="arc"] .js-plotly-plot')
    area = plot.locator(".nsewdrag").bounding_box()
    page.mouse.move(area["x"] + area["width"] * 0.2, area["y"] + 5)
    page.mouse.down()
    page.mouse.move(area["x"] + area["width"] * 0.8, area["y"] + area["height"] - 5, steps=5)
    page.mouse.up()
    page.wait_for_function("(plot) => plot._fullLayout.xaxis.range[0] > 0.1", arg=plot.element_handle())
    zoom, before = plot.evaluate("(plot) => plot._fullLayout.xaxis.range"), len(sent)

    list(drag(page, page, (0.3, 0.6)))
    assert len(sent) == before
    page.mouse.up()
    assert_committed()
    dragged = shown_threshold(page)
    page.keyboard.press("ArrowRight")
    assert shown_threshold(page) > dragged
    assert_committed()
    click_plot(page, "arc", 0.25, 1 - wrong[confidence >= confidence.quantile(0.25)].mean())
    expect(tile(page, "Accepted")).to_have_text(re.compile(r"^1[45],\d\d\d$"))
    assert_committed()
    assert plot.evaluate("(plot) => plot._fullLayout.xaxis.range") == zoom


def test_the_report_works_offline_and_shows_text_literally(new_page, tmp_path):
    frame, title = multiclass(2000, HOSTILE), "</script><!-- <b>x</b>"
    report = errdash.evaluate([frame, frame], positive="</script>").to_html(title=title, note="![a](b) %{y}")
    (tmp_path / "report.html").write_text(report, encoding="utf-8")
    page, requests, complaints = new_page(offline=True), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: message.type == "error" and complaints.append(message.text))
    page.goto((tmp_path / "report.html").as_uri())
    expect(page.locator(".panel .ed-panel")).to_have_count(report.count("data-packed="))
    expect(page.locator(".ed-chart:not(:has(.main-svg))")).to_have_count(0)
    expect(page.locator("main h1")).to_have_text(title)
    expect(page.locator(".summary")).to_contain_text("of the “</script>” rows")
    assert sorted(page.locator('[data-chart="matrix"] .ytick').all_text_contents()) == sorted(HOSTILE)
    click_plot(page, "worst", 0.05, 0)
    assert any(label in page.locator('[data-chart="worst"] .hoverlayer').text_content() for label in HOSTILE)
    assert page.locator("main :is(img, b)").count() == 0

    panel = page.locator(".panel").first
    for _ in drag(page, panel, (0.3, 0.9)):
        assert_cells_match(panel, frame.y_true == "</script>", frame["</script>"])
    page.mouse.up()
    panel.locator(".ed-typed").fill("0.25")
    page.keyboard.press("Enter")
    assert shown_threshold(panel) == pytest.approx(0.25, abs=0.01)
    assert_cells_match(panel, frame.y_true == "</script>", frame["</script>"])

    for name, start in (("SVG", b"<svg"), ("PNG", b"\x89PNG")):
        with page.expect_download() as started:
            panel.get_by_role("button", name=name).first.click()
        assert started.value.path().read_bytes().startswith(start)
    control = page.locator(".ed-copy").first
    control.locator("summary").click()
    control.get_by_role("button", name="LaTeX").click()
    control.get_by_role("button", name="LaTeX copied").wait_for()
    with page.expect_download() as started:
        control.get_by_role("button", name="Save as a CSV file").click()
    assert "</script>" in started.value.path().read_text(encoding="utf-8")
    assert not complaints and not [url for url in requests[1:] if not url.startswith(("blob:", "data:"))]
