"""A file that stays on disk, behind DuckDB."""

import re

from playwright.sync_api import expect

from errdash import metrics
from tests.browser.test_explorer import CELLS, drag, shown_threshold
from tests.support.browser import serving, settle, tile, visit, wait_for_title
from tests.support.data import binary


def test_a_dragged_threshold_is_counted_exactly_on_all_rows(page, tmp_path):
    frame = binary(250_000)
    frame.to_parquet(path := tmp_path / "large.parquet")
    with serving(str(path), env={"ERRDASH_ENGINE_ROWS": "1000"}) as server:
        page.goto(server.url)
        wait_for_title(page, "Overview")
        visit(page, "Classification")
        list(drag(page, page, (0.4, 0.7)))
        threshold = shown_threshold(page)
        page.mouse.up()
        expect(page).to_have_url(re.compile(f"threshold={threshold}"))
        settle(page)
        cells = metrics.confusion_counts(frame.y_true == 1, frame.p >= threshold, True)
        for name, number in zip(CELLS, (cells.tp, cells.fp, cells.fn, cells.tn), strict=True):
            expect(tile(page, name)).to_have_text(f"{number:,}")
        visit(page, "Data")
        expect(page.get_by_test_id("stMain")).to_contain_text(re.compile("250,000 rows.*DuckDB", re.DOTALL))
        assert "Traceback" not in server.output()
