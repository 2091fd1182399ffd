"""A shared server under a bounded load, on loopback: python -m benchmarks.server"""

import tempfile
from pathlib import Path
from statistics import median

import psutil
from playwright.sync_api import Browser

from benchmarks.common import predictions, report, write_csv
from tests.support.browser import Server, chromium, page_link, serving, tile, upload, visit, wait_for_title

TABS = 10
CYCLES = 50
ROWS = 100_000


def simultaneous(browser: Browser, server: Server, files: dict[Path, int]) -> None:
    """All tabs upload before any is waited for, and likewise for each later page."""
    tabs, faults = [browser.new_page() for _ in files], list[object]()
    for tab in tabs:
        tab.set_default_timeout(120_000)
        tab.on("pageerror", lambda error: faults.append(error))
        tab.goto(server.url)
        tab.locator(".ed-hero").wait_for()
    for tab, path in zip(tabs, files, strict=True):
        upload(tab, path)
    for title in ("Overview", "Rejection", "Calibration", "Classification"):
        for tab in tabs if title != "Overview" else ():
            page_link(tab, title).click()
        for tab, found in zip(tabs, files.values(), strict=True):
            wait_for_title(tab, title)
            faults += tab.locator("[data-testid=stException], .ed-error").all()
            if title in ("Overview", "Classification") and tile(tab, "True positives").inner_text() != f"{found:,}":
                faults.append(title)
    report(f"{TABS} tabs at once: wrong numbers or errors", len(faults) + server.output().count("Traceback"), "<= 0")
    for tab in tabs:
        tab.close()


def cycles(browser: Browser, server: Server, files: list[Path]) -> None:
    page, resident = browser.new_page(), []
    page.goto(server.url)
    for cycle in range(CYCLES):
        upload(page, files[cycle % len(files)])
        wait_for_title(page, "Overview")
        visit(page, "Data")
        page.get_by_role("button", name="Forget this data").click()
        page.get_by_role("button", name="Forget it now").click()
        page.locator(".ed-hero").wait_for()
        resident.append(psutil.Process(server.pid).memory_info().rss / 1e6)
    tens = [median(resident[start : start + 10]) for start in range(0, CYCLES, 10)]
    detail = "MB, by tens: " + ", ".join(f"{value:.0f}" for value in tens)
    report(
        f"{CYCLES} load-and-forget cycles: memory in the last ten / the second ten",
        tens[-1] / tens[1],
        "<= 1.05",
        detail,
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, chromium() as chrome:
        frames = {Path(folder) / f"model-{seed}.csv": predictions(ROWS, seed) for seed in range(TABS)}
        hits = {write_csv(frame, path): int((frame.y_true & frame.y_pred).sum()) for path, frame in frames.items()}
        assert len(set(hits.values())) == TABS, "each tab must have numbers of its own"
        with serving() as running:
            simultaneous(chrome, running, hits)
        with serving() as running:
            cycles(chrome, running, list(hits))
