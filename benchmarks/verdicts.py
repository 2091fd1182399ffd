"""From a key until its verdict is on disk and the next row is drawn, among 1M rows: python -m benchmarks.verdicts"""

import tempfile
from pathlib import Path

import numpy as np
from playwright.sync_api import Browser

from benchmarks.common import predictions, report, write_csv
from errdash.projects.project import Project
from tests.support.browser import chromium, serving, settle

VERDICTS = 100

# A quick person's pace, at which the next cards are fetched while verdicts are saved.
_PRESS_UNTIL_SAVED = """async (verdicts) => {
  const text = (part) => document.querySelector(`[data-part=${part}]`).textContent;
  const row = () => document.querySelector('.ed-queue [data-number]')?.dataset.number;
  const times = [];
  while (times.length < verdicts) {
    const before = row(), start = performance.now();
    document.body.dispatchEvent(new KeyboardEvent('keydown', { key: 's', bubbles: true }));
    do await new Promise(requestAnimationFrame);
    while (!row() || row() === before || !text('saving').startsWith('Saved'));
    times.push(performance.now() - start);
    await new Promise((resolve) => setTimeout(resolve, 200));
  }
  return times;
}"""


def time_verdicts(browser: Browser, folder: Path, rows: int) -> list[float]:
    frame = predictions(rows)
    is_planted = np.random.default_rng(1).random(rows) < 0.05
    file = write_csv(frame.assign(y_true=frame.y_true ^ is_planted), folder / f"{rows}.csv")
    project = folder / f"project-{rows}"
    with serving(str(file), "--project", str(project)) as server:
        page = browser.new_page()
        page.goto(f"{server.url}/labels")
        page.locator(".ed-queue [data-number]").wait_for(timeout=120_000)
        settle(page)
        times = page.evaluate(_PRESS_UNTIL_SAVED, VERDICTS)
        page.close()
    assert len(Project.open(project).verdicts.labels) == VERDICTS
    return times


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name, chromium() as chrome:
        large, small = (time_verdicts(chrome, Path(name), rows) for rows in (1_000_000, 10_000))
    middle, slow = np.percentile(large, [50, 95])
    report("1M rows: a key until it is saved and the next row drawn, ms", middle, "<= 100", f"95%: {slow:.0f} ms")
    report("the same: 1M rows / 10,000", middle / np.median(small), "<= 1.5")
