"""A plain report starts quickly because it leaves out the modules that only other work needs."""

import gc
import subprocess
import sys

from errdash.startup import pause_garbage_collector

HEAVY = {
    *("clevercsv", "duckdb", "jinja2", "narwhals", "PIL", "plotly", "pydantic", "sklearn", "sqlglot", "streamlit"),
    *("pyarrow.parquet", "scipy.stats", "errdash.applying.rule", "errdash.projects", "errdash.report.page"),
}
REPORT = """
import sys
from errdash.cli import main
assert main(["report", sys.argv[1]]) == main(["report", sys.argv[1], "--json"]) == 0
print(*sys.modules)
"""


def test_a_plain_report_imports_no_heavy_module(tmp_path):
    path = tmp_path / "predictions.csv"
    path.write_text("y_true,y_prob\n" + "".join(f"{int(row % 7 < row / 3)},{row / 21:.3f}\n" for row in range(1, 21)))
    run = subprocess.run([sys.executable, "-c", REPORT, path], capture_output=True, text=True, check=True)
    imported = set(run.stdout.splitlines()[-1].split())
    assert "errdash.api" in imported
    assert not HEAVY & imported


def test_a_pause_without_imports_leaves_the_collector_as_it_was():
    frozen = gc.get_freeze_count()
    with pause_garbage_collector():
        assert not gc.isenabled()
    assert gc.isenabled()
    assert gc.get_freeze_count() <= frozen
