"""The dashboard in Chromium, at 10M rows against 10,000: python -m benchmarks.browser (Linux)"""

import re
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

from playwright.sync_api import Browser, Page, ViewportSize

from benchmarks.common import predictions, report, write_csv
from tests.support.browser import PAGES, chromium, serving, upload, visit, wait_for_title

VIEWPORT = ViewportSize(width=1366, height=900)
REPEATS = 9
UPLOADS = 3

# Each step runs the handler, then waits for the frame that shows it.
_DRAG = """async () => {
  const slider = document.querySelector('.ed-slider'), times = [];
  const frame = () => new Promise(requestAnimationFrame);
  const painted = () => new Promise((done) => {
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = done;
    port2.postMessage(0);
  });
  for (let step = 0; step <= slider.max; step += 2) {
    await frame();
    const start = performance.now();
    slider.value = step;
    slider.dispatchEvent(new Event('input'));
    await painted();
    times.push(performance.now() - start);
  }
  return times.sort((a, b) => a - b);
}"""


def timed(action: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - start


def load(page: Page, url: str, path: Path, arrived: Callable[[], object]) -> float:
    page.goto(url)
    page.locator("input[type=file]").first.wait_for(state="attached")
    return timed(upload, page, path) + timed(arrived)


def bare_upload(browser: Browser, path: Path) -> float:
    script = str(Path(__file__).with_name("bare_page.py"))
    with serving(
        command=[sys.executable, "-m", "streamlit", "run", script, "--server.headless=true", "--server.port"]
    ) as server:
        page = browser.new_page(viewport=VIEWPORT)
        seconds = load(page, server.url, path, lambda: page.get_by_text("Parsed").wait_for(timeout=120_000))
        page.close()
        return seconds


def move_threshold(page: Page, value: float) -> None:
    """A typed value goes to the server and back, as a released slider does."""
    before = page.locator(".ed-tiles").first.inner_text()
    page.locator(".ed-typed").fill(str(value))
    page.keyboard.press("Enter")
    page.wait_for_function("(before) => document.querySelector('.ed-tiles').innerText !== before", arg=before)


def session(browser: Browser, path: Path, tour: bool) -> dict[str, float]:
    found: dict[str, float] = {}
    with serving() as server:
        page, received = browser.new_page(viewport=VIEWPORT), list[int]()
        page.on("websocket", lambda socket: socket.on("framereceived", lambda frame: received.append(len(frame))))
        found["upload"] = load(page, server.url, path, lambda: wait_for_title(page, "Overview"))
        if tour:
            sizes = [sum(received)]
            for title in PAGES[1:]:
                received.clear()
                found[f"first visit to {title}"] = timed(visit, page, title)
                sizes.append(sum(received))
            found["bytes"] = max(sizes)
            for title in ("Rejection", "Classification"):  # a decision threshold would change the former's units
                visit(page, title)
                found[f"moving the threshold on {title}"] = median(
                    _settled_move(page, 0.6 + step / 50) for step in range(REPEATS)
                )
            steps = page.evaluate(_DRAG)
            found["drag"], found["slow drag"] = median(steps), steps[int(0.99 * len(steps))]
            returns = [[timed(visit, page, title) for title in PAGES[:5]] for _ in range(5)]
            for title, times in zip(PAGES, zip(*returns, strict=True), strict=False):
                found[f"returning to {title}"] = median(times)
        status = Path(f"/proc/{server.pid}/status").read_text()
        found["peak"] = int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) * 1024 / 1e9
        page.close()
    return found


def _settled_move(page: Page, value: float) -> float:
    seconds = timed(move_threshold, page, round(value, 2))
    page.wait_for_timeout(400)
    return seconds


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, chromium() as chrome:
        many, few = (write_csv(predictions(rows), Path(folder) / f"{rows}.csv") for rows in (10_000_000, 10_000))
        turns = [(bare_upload(chrome, many), session(chrome, many, tour=not turn)) for turn in range(UPLOADS)]
        large, small = turns[0][1], session(chrome, few, tour=True)
    bare, ours = min(seconds for seconds, _ in turns), min(one["upload"] for _, one in turns)
    report(
        "10M rows: upload to a drawn Overview / a bare upload page", ours / bare, "<= 3", f"{ours:.1f} s / {bare:.1f} s"
    )
    for what in large:
        if what.startswith(("moving", "returning", "first")):
            target = "" if what.startswith("first") else "<= 1.5"
            report(
                f"{what}: 10M rows / 10,000",
                large[what] / small[what],
                target,
                f"{large[what]:.2f} s / {small[what]:.2f} s",
            )
    report("10M rows: most data sent for one page, MB", large["bytes"] / 1e6, "<= 1")
    report("10M rows: the server's peak memory over all pages, GB", large["peak"], "<= 2.5")
    report(
        "10M rows: a drag step until painted, 99th percentile, ms",
        large["slow drag"],
        "<= 16",
        f"median {large['drag']:.1f} ms",
    )
