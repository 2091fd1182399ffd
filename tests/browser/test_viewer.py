"""The viewer as people use it: cards and the grid, one row, links, and the route for pictures and sounds."""

import json
import re
from urllib.parse import urlencode

import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.browser.test_accessibility import _FINDINGS, AXE, OURS, _needs_axe  # noqa: F401
from tests.browser.test_dashboard import download
from tests.browser.test_proxy import NAME, proxy  # noqa: F401
from tests.support.browser import serving, settle, visit, wait_for_title
from tests.support.contents import HOSTILE, draw_picture, with_pictures, with_sounds, with_texts
from tests.support.data import binary, multiclass

_REDS = """(pictures) => pictures.map((picture) => {
  const canvas = new OffscreenCanvas(1, 1).getContext("2d");
  canvas.drawImage(picture, 0, 0);
  return canvas.getImageData(0, 0, 1, 1).data[0];
})"""


def list_mistakes(frame):
    """Return their row numbers, the most confident first."""
    probabilities = frame.select_dtypes("floating").set_axis(["ant", "bee", "cat", "dog"], axis=1)
    is_wrong = probabilities.idxmax(axis=1) != frame.y_true
    return (probabilities.max(axis=1)[is_wrong].sort_values(ascending=False).index + 1).tolist()


def open_selection(page, *conditions):
    page.goto(f"{page.url}&{urlencode({'rows': json.dumps(conditions)})}")
    page.get_by_role("dialog").locator(".ed-open").first.wait_for()
    settle(page)
    return page.get_by_role("dialog")


def expect_rows(dialog, numbers):
    expect(dialog.locator(".ed-open")).to_have_text([re.compile(rf"^(Row )?{number}$") for number in numbers])


def assert_accessible(page):
    page.wait_for_function("document.getAnimations().every((one) => one.playState !== 'running')")
    page.evaluate(AXE.read_text(encoding="utf-8"))
    assert page.evaluate(_FINDINGS, f'[role="dialog"] {OURS}') == []


def test_texts_are_paged_searched_opened_linked_to_and_closed(page, new_page, load):
    frame = with_texts(multiclass(300))
    mistakes = list_mistakes(frame)
    frame.loc[mistakes[0] - 1, "text"] = HOSTILE
    load(first=frame, second=multiclass(300, seed=1).assign(y_true=frame.y_true))
    expect(page.locator(".st-key-typical-mistakes .ed-card")).to_have_count(3)
    page.get_by_role("button", name="See all mistakes").click()
    dialog = page.get_by_role("dialog")
    expect_rows(dialog, mistakes[:48])
    expect(dialog.locator(".ed-passage").first).to_have_text(HOSTILE)
    assert_accessible(page)
    dialog.get_by_role("button", name="Next").last.click()
    expect_rows(dialog, mistakes[48:96])
    expect(dialog.locator(".ed-card").first).to_be_in_viewport()

    dialog.get_by_label("Search").fill("refund")
    page.keyboard.press("Enter")
    found = [number for number in mistakes if "refund" in frame.text[number - 1].lower()]
    expect_rows(dialog, found[:48])
    expect(dialog.locator("mark")).to_have_count(len(found[:48]))
    settle(page)
    assert pd.read_csv(download(page, ".st-key-rows-csv button")).Row.tolist() == found

    dialog.locator(".ed-passage").nth(1).dblclick(position={"x": 250, "y": 30})
    expect(dialog.locator(".ed-row .ed-card b")).to_have_text(["first", "second"])
    expect(page).to_have_url(re.compile(f"row={found[1]}(&|$)"))
    visitor = new_page(color_scheme="dark", viewport={"width": 390, "height": 800})
    visitor.goto(page.url)
    expect(visitor.locator(".ed-row-content")).to_contain_text(frame.text[found[1] - 1])
    assert_accessible(visitor)
    assert visitor.get_by_role("dialog").evaluate("(dialog) => dialog.scrollWidth <= innerWidth")

    page.go_back()
    expect(dialog.locator(".ed-open").first).to_be_visible()  # Back may take the dialog away for a moment
    settle(page)
    page.keyboard.press("Escape")
    expect(dialog).to_have_count(0)
    expect(page).not_to_have_url(re.compile("rows=|search="))
    settle(page)
    page.locator(".st-key-typical-mistakes .ed-card").first.click()
    expect(dialog.locator(".ed-row")).to_be_visible()
    page.go_back()
    expect(dialog).to_have_count(0)
    open_selection(page, "@outcome = right").get_by_role("button", name="Close").click()
    expect(page).not_to_have_url(re.compile("rows="))

    dialog = open_selection(page, "text contains refund")
    assert set(dialog.locator("mark").all_inner_texts()) == {"Refund"}
    dialog.get_by_role("button", name="Filter every page").click()
    expect(page.locator(".st-key-policy-part-filter")).to_contain_text("refund")
    expect(dialog).to_have_count(0)


def test_only_pictures_on_screen_are_read_and_none_once_forgotten(page, load):
    frame = with_pictures(200)
    mistakes = list_mistakes(frame)
    frame.loc[mistakes[1] - 1, "image"] = None
    frame.loc[mistakes[2] - 1, "image"] = frame.image[0][:80]
    load(pictures=frame)
    dialog = open_selection(page, "@outcome = wrong")
    expect(dialog.locator(".ed-missing-count")).to_have_text("2 pictures on this page are missing or broken.")
    assert dialog.locator("img[src]").count() < 40
    picture = dialog.locator("img.ed-tiny").first
    assert picture.evaluate(f"(picture) => ({_REDS})([picture])") == [mistakes[0] - 1]
    assert_accessible(page)

    address = picture.evaluate("(picture) => picture.src")
    assert page.request.get(address).headers["content-type"] == "image/webp"
    assert page.request.get(address.replace("+320", "+321")).status == 404
    page.keyboard.press("Escape")
    expect(page).not_to_have_url(re.compile("rows="))
    settle(page)
    visit(page, "Data")
    page.get_by_role("button", name="Forget this data").click()
    page.get_by_role("button", name="Forget it now").click()
    expect(page).not_to_have_url(re.compile("data="))
    assert page.request.get(address).status == 404


def test_sounds_play_and_stand_on_a_slide(page, load):
    load(sounds=with_sounds())
    page.goto(f"{page.url}&present=1")
    page.locator(".ed-question").wait_for()
    settle(page)
    page.keyboard.press("End")
    expect(page.locator(".ed-question")).to_have_text("What do its mistakes look like?")
    sound = page.locator(".st-key-slide audio").first
    expect(sound).to_have_js_property("duration", 0.5)
    part = page.request.get(sound.evaluate("(sound) => sound.src"), headers={"Range": "bytes=0-3"})
    assert (part.status, part.headers["content-type"], part.body()) == (206, "audio/wav", b"RIFF")


def test_the_rows_tab_has_a_grid_that_sorts(page, load):
    frame = binary(100).assign(age=range(100))
    load(plain=frame)
    page.goto(page.url.replace("/overview", "/failures") + "&tab=rows&outcome=all")
    for first in (1, 100):
        page.get_by_role("button", name="age", exact=True).click()
        expect(page.locator(".ed-grid .ed-open").first).to_have_text(str(first))
        settle(page)
    page.locator(".ed-grid tbody tr").nth(1).click()
    expect(page.locator(".ed-row-columns")).to_contain_text(re.compile(r"age\s*98"))
    page.get_by_role("button", name="Back to the list").click()
    expect(page.locator(".ed-grid .ed-open").nth(1)).to_be_focused()
    open_selection(page, "age < 10")
    assert_accessible(page)


@pytest.mark.thorough
def test_pictures_of_an_engines_sample_come_through_a_proxy(page, proxy, tmp_path):  # noqa: F811
    for row in range(20):
        (tmp_path / f"{row}.png").write_bytes(draw_picture(row))
    frame = binary(250_000).assign(image=[f"{row % 20}.png" for row in range(250_000)])
    frame.to_parquet(path := tmp_path / "large.parquet")
    with (
        serving(str(path), "--allowed-host", NAME, env={"ERRDASH_ENGINE_ROWS": "1000"}) as server,
        proxy(prefix="/tools/errdash/", upstream=f"{server.url}/", host="$host") as root,
    ):
        page.goto(server.url)  # once it answers, it has printed its link
        handle = re.search(r"data=([\w-]+)", server.output())[1]
        page.goto(f"{root}overview?data={handle}")
        wait_for_title(page, "Overview")
        dialog = open_selection(page, "@outcome = wrong")
        expect(dialog).to_contain_text("in a uniform sample of")
        assert dialog.locator("img.ed-tiny").first.evaluate("(loaded) => loaded.src").startswith(root)
