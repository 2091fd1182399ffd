"""The drawn Overview, with a text and an embedding and without: python -m benchmarks.first_page [FILE.parquet]

A file of your own needs the columns `text` and `embedding`.
"""

import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from playwright.sync_api import Browser

from benchmarks.browser import VIEWPORT, load
from benchmarks.clusters import WIDTH, simulate
from benchmarks.common import fastest, report
from tests.support.browser import chromium, serving, wait_for_title
from tests.support.topics import write_texts


def simulate_contents(rows: int) -> pd.DataFrame:
    generator = np.random.default_rng(1)
    vectors = generator.random((rows, WIDTH), np.float32) - 0.5
    return simulate(rows).assign(embedding=list(vectors), text=write_texts(generator.integers(8, size=rows)))


def open_by_command(browser: Browser, path: Path) -> None:
    with serving(str(path)) as server, browser.new_page(viewport=VIEWPORT) as page:
        page.goto(server.url)
        wait_for_title(page, "Overview")


def time_upload(browser: Browser, url: str, path: Path) -> float:
    with browser.new_page(viewport=VIEWPORT) as page:
        return load(page, url, path, lambda: wait_for_title(page, "Overview"))


def main(frame: pd.DataFrame, folder: Path) -> None:
    plain, rich = folder / "plain.parquet", folder / "rich.parquet"
    frame.drop(columns=["text", "embedding"]).to_parquet(plain)
    frame.to_parquet(rich)
    what = f"{len(frame):,} rows, with text and embedding / without"
    with chromium() as browser:
        without, full = fastest(*(partial(open_by_command, browser, path) for path in (plain, rich)), repeats=2)
        report(f"{what}: errdash FILE", full / without, "<= 1.5", f"{full:.2f} s / {without:.2f} s")
        with serving() as server:
            # The first upload only warms the server up. This ratio includes sending the larger file.
            _, without, full = (time_upload(browser, server.url, path) for path in (plain, plain, rich))
        sizes = f"{rich.stat().st_size / 1e6:.0f} MB / {plain.stat().st_size / 1e6:.1f} MB"
        report(f"{what}: an upload", full / without, "", f"{full:.2f} s / {without:.2f} s, {sizes}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(pd.read_parquet(sys.argv[1]) if sys.argv[1:] else simulate_contents(100_000), Path(name))
