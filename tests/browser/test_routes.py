"""The addresses of the pages of release 1.0.0 stay, and so do the flags that start the server."""

import pytest

from tests.support.browser import ROOT, serving, wait_for_title

ROUTES = {
    "/overview": "Overview",
    "/classification": "Classification",
    "/error-detection": "Error detection",
    "/rejection": "Rejection",
    "/calibration": "Calibration",
    "/failures": "Failures",
    "/labels": "Labels",
    "/compare": "Compare",
    "/report": "Report",
}
FILES = ROOT / "tests" / "contract" / "files"


@pytest.fixture(scope="module")
def loaded(browser):
    with serving(str(FILES / "first.csv"), str(FILES / "second.csv"), "--host", "127.0.0.1") as running:
        yield running
        assert "Traceback" not in running.output()


def test_each_route_opens_its_page(page, loaded):
    for route, title in ROUTES.items():
        page.goto(loaded.url + route)
        wait_for_title(page, title)
        assert page.url.partition("?")[0] == loaded.url + route


def test_the_root_asks_for_files(page):
    with serving("--allowed-host", "errdash.test") as empty:
        page.goto(empty.url + "/")
        page.locator(".ed-zone").first.wait_for(timeout=60_000)
        assert page.url.partition("?")[0] == empty.url + "/"
