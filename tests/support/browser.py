"""A real errdash server on loopback, and a real Chromium to visit it. Tests, benchmarks and screenshots share these."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from playwright.sync_api import Browser, Locator, Page, sync_playwright
from playwright.sync_api import TimeoutError as PlaywrightTimeout

ROOT = Path(__file__).resolve().parents[2]
PAGES = (
    "Overview",
    "Classification",
    "Error detection",
    "Rejection",
    "Calibration",
    "Failures",
    "Labels",
    "Compare",
    "New data",
    "Report",
    "Data",
)
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
NO_GPU = "--disable-gpu"  # or Chromium emulates one, which costs more than drawing without

# No run under way, nothing left over from the run before, and every figure drawn that is not folded away.
_SETTLED = """() => document.querySelector('[data-test-script-state="notRunning"]')
  && !document.querySelector('[data-stale="true"], [data-testid="stSpinner"], [data-testid="stSkeleton"]')
  && [...document.querySelectorAll('[data-testid^="stBidiComponent"]')]
    .every((one) => one.querySelector('.ed-chart, .ed-tiles, .ed-deck-bar, .ed-upload, .ed-viewer, .ed-queue'))
  && [...document.querySelectorAll('.ed-chart:not(.ed-empty)')]
    .every((one) => one.querySelector('.main-svg') || !one.checkVisibility())"""


@dataclass(frozen=True)
class Server:
    url: str
    pid: int
    log: IO[bytes]

    def output(self) -> str:
        self.log.seek(0)
        return self.log.read().decode()


def chromium_path() -> str | None:
    names = ("chromium", "chromium-browser", "google-chrome")
    return os.environ.get("ERRDASH_CHROMIUM") or next(filter(None, map(shutil.which, names)), None)


@contextmanager
def chromium() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium_path(), args=[*QUIET, NO_GPU])
        yield browser
        browser.close()


@contextmanager
def serving(
    *arguments: str, command: Sequence[str] = (), env: Mapping[str, str] | None = None, cwd: Path = ROOT
) -> Iterator[Server]:
    """Start errdash, or another `command` whose last word takes the port, and stop it afterwards."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    words = [*(command or [sys.executable, "-m", "errdash", *arguments, "--no-browser", "--port"]), str(port)]
    with tempfile.TemporaryFile("a+b") as log:
        process = subprocess.Popen(words, cwd=cwd, env={**os.environ, **(env or {})}, stdout=log, stderr=log)
        server = Server(f"http://127.0.0.1:{port}", process.pid, log)
        try:
            deadline = time.monotonic() + 120
            while not _listening(port):
                if process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"The server did not start:\n{server.output()}")
                time.sleep(0.1)
            yield server
        finally:
            process.kill()
            process.wait()


def _listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def settle(page: Page) -> None:
    page.wait_for_function(_SETTLED, timeout=60_000)


def wait_for_title(page: Page, title: str) -> None:
    page.locator(".ed-title h1").get_by_text(title, exact=True).wait_for(timeout=60_000)
    settle(page)


def page_link(page: Page, title: str) -> Locator:
    return page.locator(".st-key-menu a").filter(has=page.get_by_text(title, exact=True))


def visit(page: Page, title: str) -> None:
    page_link(page, title).click()
    wait_for_title(page, title)


def upload(page: Page, *files: Path, within: str = ".st-key-drop-zone") -> None:
    page.locator(within).locator("input[type=file]").set_input_files(files)


def open_example(page: Page, url: str, key: str) -> None:
    page.goto(url)
    page.locator(f".st-key-example-{key} button").click()
    wait_for_title(page, "Overview")


def choose(page: Page, label: str, option: str) -> None:
    box = page.get_by_role("combobox", name=label).first
    for patience in (2_000, 4_000, 30_000):  # a list closes when an expander that is still opening scrolls the page
        box.click()
        box.fill("")
        box.fill(option)
        try:
            return page.get_by_role("option", name=option, exact=True).click(timeout=patience)
        except PlaywrightTimeout:
            continue
    raise AssertionError(f"{label} does not offer {option}")


def tile(within: Page | Locator, label: str) -> Locator:
    return within.locator(f'.ed-tile:has(> .ed-label:text-is("{label}")) .ed-value').first


def click_plot(page: Page, chart: str, x: float, y: float) -> None:
    """Click where these data coordinates lie."""
    plot = page.locator(f'[data-chart="{chart}"] .js-plotly-plot').first
    page.wait_for_function("() => ![...document.querySelectorAll('details')].some((one) => one.getAnimations().length)")
    plot.scroll_into_view_if_needed()
    left, top = plot.evaluate(
        """(plot, [x, y]) => {
          const { xaxis, yaxis } = plot._fullLayout, box = plot.getBoundingClientRect();
          return [box.x + xaxis._offset + xaxis.l2p(x), box.y + yaxis._offset + yaxis.l2p(y)];
        }""",
        [x, y],
    )
    # Plotly throttles its hover, and a click takes the last one. So the mouse must pass over no other mark.
    page.mouse.move(left - 1, top)
    page.mouse.move(left, top)
    plot.locator(".hoverlayer .hovertext").first.wait_for()
    page.mouse.click(left, top)
