"""What only a browser can show of the ways in and out: uploads, Back, and printing."""

import re

from playwright.sync_api import expect

import errdash
from tests.support.browser import settle, upload, wait_for_title
from tests.support.data import binary

UPLOADS = "**/errdash/upload/**"
FAILURES = {
    "It is too large for this server.": lambda route: route.fulfill(status=413, content_type="text/html", body="<h1>"),
    "The server refused it.": lambda route: route.fulfill(status=403, content_type="text/html", body="<h1>"),
    "The server did not answer.": lambda route: route.fulfill(status=502, content_type="text/plain", body="upstream"),
    "The connection was cut.": lambda route: route.abort("connectionreset"),
}
COUNT_CHARTS = """() => [".panel:empty", ".ed-chart", ".ed-chart:has(.main-svg .trace, .main-svg .hm)"]
  .map((selector) => document.querySelectorAll(selector).length)"""


def test_a_failed_upload_says_why_and_a_good_one_adds_one_step_to_back(page, server, tmp_path):
    binary().to_csv(tmp_path / "m.csv", index=False)
    page.goto(server.url)
    settle(page)
    steps = page.evaluate("history.length")
    for reason, fail in FAILURES.items():
        page.route(UPLOADS, fail)
        upload(page, tmp_path / "m.csv")
        expect(page.get_by_role("alert")).to_contain_text(f"“m.csv” did not arrive, so nothing was loaded. {reason}")
        page.unroute(UPLOADS)
    upload(page, tmp_path / "m.csv")
    wait_for_title(page, "Overview")
    assert page.evaluate("history.length") == steps + 1
    page.go_back()
    wait_for_title(page, "Data")
    page.go_forward()
    wait_for_title(page, "Overview")
    expect(page).not_to_have_url(re.compile("job="))


def test_a_report_that_is_printed_at_once_has_all_its_charts(new_page, tmp_path):
    report = tmp_path / "report.html"
    report.write_text(errdash.evaluate(binary()).to_html(sections=["classification", "calibration"]), "utf-8")
    for link, event in (("", "load"), ("#present=1", "afterprint")):
        page = new_page()
        page.add_init_script(f"addEventListener('{event}', () => (window.counts = ({COUNT_CHARTS})()))")
        page.goto(report.as_uri() + link)
        page.pdf()
        empty_panels, charts, drawn = page.evaluate("counts")
        assert empty_panels == 0 and drawn == charts >= 5
