"""Take the pictures in the manual: python -m scripts.screenshots"""

import tempfile
from pathlib import Path
from urllib.parse import urlencode

import errdash
from tests.support.browser import ROOT, choose, chromium, open_example, serving, settle, visit

IMAGES = ROOT / "docs" / "images"
EXAMPLES = ROOT / "errdash" / "examples"
BAND = {"choose_on": '["split = validation"]', "min_recall": 0.9, "min_precision": 0.8}

if __name__ == "__main__":
    IMAGES.mkdir(exist_ok=True)
    with serving() as server, chromium() as browser, tempfile.TemporaryDirectory() as folder:
        page = browser.new_page(viewport={"width": 1366, "height": 660})

        def shoot(name: str, height: int) -> None:
            page.set_viewport_size({"width": 1366, "height": height})
            page.mouse.move(0, 0)
            page.wait_for_timeout(800)
            page.screenshot(path=IMAGES / f"{name}.png")
            page.close()

        open_example(page, server.url, "tumours")
        shoot("overview", 590)

        page = browser.new_page(color_scheme="dark")
        open_example(page, server.url, "digits")
        choose(page, "Model", "digits-forest")
        page.get_by_text("“digits-forest” is right on").wait_for()
        visit(page, "Rejection")
        page.get_by_text("Guarantee", exact=True).click()
        page.get_by_text("can be automated:").wait_for()
        settle(page)
        shoot("rejection", 1110)

        page = browser.new_page()
        open_example(page, server.url, "digits")
        visit(page, "Failures")
        shoot("failures", 770)

        page = browser.new_page()
        open_example(page, server.url, "payments")
        page.goto(f"{page.url.replace('overview', 'new-data')}&{urlencode(BAND)}")
        page.locator(".st-key-next-months button").click()
        page.get_by_text("Download the decisions").wait_for()
        settle(page)
        shoot("new-data", 915)

        report = Path(folder) / "report.html"
        models = [EXAMPLES / "digits-forest.csv", EXAMPLES / "digits-logistic.csv"]
        report.write_text(errdash.evaluate(models, positive=8).to_html(), encoding="utf-8")
        page = browser.new_page(viewport={"width": 1366, "height": 750})
        page.goto(report.as_uri(), timeout=120_000)
        shoot("report", 750)
