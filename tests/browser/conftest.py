import os

import pytest
from playwright.sync_api import expect

from tests.support import browser as support

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    if support.chromium_path() is None:
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("No Chromium on PATH. Install it, or set ERRDASH_CHROMIUM, to run the browser tests.")
    with support.chromium() as launched:
        yield launched


@pytest.fixture(scope="session")
def server():
    with support.serving() as running:
        yield running
        assert "Traceback" not in running.output()


@pytest.fixture
def new_page(browser):
    """Opens a visitor's tab. Any script error, or request that leaves this machine, fails the test."""
    contexts, faults = [], []

    def watch(request):
        if not request.url.startswith(("http://127.0.0.1:", "http://errdash.localhost:", "data:", "blob:", "file:")):
            faults.append(request.url)

    def open_page(**options):
        contexts.append(browser.new_context(**{"viewport": {"width": 1366, "height": 1100}} | options))
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("request", watch)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not faults


@pytest.fixture
def page(new_page):
    return new_page()


@pytest.fixture
def load(page, server, tmp_path):
    """Uploads tables, given by model name, and waits for the Overview."""

    def upload(**frames):
        for name, frame in frames.items():
            frame.to_csv(tmp_path / f"{name}.csv", index=False)
        page.goto(server.url)
        support.upload(page, *(tmp_path / f"{name}.csv" for name in frames))
        support.wait_for_title(page, "Overview")

    return upload
