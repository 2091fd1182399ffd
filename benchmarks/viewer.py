"""From a click to a page of 48 thumbnails, among 1M rows and among 10,000: python -m benchmarks.viewer"""

import tempfile
from pathlib import Path
from statistics import median

import numpy as np
from PIL import Image
from playwright.sync_api import Browser, Page, ViewportSize

from benchmarks.common import predictions, report, write_csv
from errdash.ui.viewer import PAGE_ROWS
from tests.support.browser import chromium, serving, settle, wait_for_title

TALL, LAPTOP = ViewportSize(width=1366, height=2600), ViewportSize(width=1366, height=768)  # the first shows all 48
PHOTOS, PHOTO_SIZE = 500, (500, 375)  # ImageNet's commonest size
REPEATS = 5

_CLICK_UNTIL_DRAWN = """async (button, wanted) => {
  const start = performance.now();
  const pictures = () => [...document.querySelectorAll('[role=dialog] img[src]')];
  const drawn = () => pictures().filter((picture) => picture.complete && picture.naturalWidth);
  button.click();
  while (drawn().length < wanted) await new Promise(requestAnimationFrame);
  await new Promise(requestAnimationFrame);
  return (performance.now() - start) / 1000;
}"""


def write_photos(folder: Path) -> None:
    """Smooth shapes with grain, which cost about as much to code as photographs do."""
    generator = np.random.default_rng(0)
    for number in range(PHOTOS):
        shapes = Image.fromarray(generator.integers(0, 256, (12, 16, 3), np.uint8)).resize(PHOTO_SIZE)
        pixels = np.asarray(shapes) + generator.normal(0, 8, (*PHOTO_SIZE[::-1], 1))
        Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(folder / f"{number}.jpg", quality=90)


def write_predictions(folder: Path, rows: int) -> Path:
    frame = predictions(rows).assign(image=[f"{row % PHOTOS}.jpg" for row in range(rows)])
    return write_csv(frame, folder / f"{rows}.csv")


def open_overview(browser: Browser, url: str) -> Page:
    page = browser.new_page(viewport=TALL)
    page.goto(url)
    wait_for_title(page, "Overview")
    return page


def time_opening(page: Page, pictures: int = PAGE_ROWS) -> float:
    seconds = page.locator(".st-key-all-mistakes button").evaluate(_CLICK_UNTIL_DRAWN, pictures)
    settle(page)
    return float(seconds)


def close_viewer(page: Page) -> None:
    page.get_by_role("dialog").get_by_role("button", name="Close").click()
    page.wait_for_url(lambda url: "rows=" not in url)
    page.reload()  # or the browser would draw the same pictures from its memory
    wait_for_title(page, "Overview")


def count_pictures_read(page: Page) -> int:
    page.set_viewport_size(LAPTOP)
    page.wait_for_timeout(2000)  # for the Overview's own pictures
    requests: list[str] = []
    page.on("request", lambda request: requests.append(request.url))
    time_opening(page, 1)
    page.wait_for_timeout(2000)
    return sum("errdash/clip" in url for url in requests)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name, chromium() as chrome:
        write_photos(Path(name))
        many, few = (str(write_predictions(Path(name), rows)) for rows in (1_000_000, 10_000))
        with serving(many) as large_server, serving(few) as small_server:
            pages = [open_overview(chrome, server.url) for server in (large_server, small_server)]
            large, small = times = list[float](), list[float]()
            for _ in range(REPEATS):  # by turns, so that a slow moment hits both alike
                for visited, seconds in zip(pages, times, strict=True):
                    seconds.append(time_opening(visited))
                    close_viewer(visited)
            read = count_pictures_read(pages[0])
    report("1M rows: a click until 48 thumbnails are drawn, s", median(large), "<= 1", f"the first: {large[0]:.2f} s")
    detail = f"{median(large):.2f} s / {median(small):.2f} s"
    report("the same: 1M rows / 10,000", median(large) / median(small), "<= 1.2", detail)
    report("pictures read of a page of 48, on a screen of 1366x768", read, "<= 24", "three lines of eight are in view")
