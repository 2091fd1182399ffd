"""axe-core over the report and the dashboard, in light and dark."""

import os

import pytest

import errdash
from tests.support.browser import ROOT, open_example, visit

AXE = ROOT / "node_modules" / "axe-core" / "axe.min.js"
EXAMPLES = ROOT / "errdash" / "examples"
OURS = '[class^="ed-"]'  # the rest of a page is Streamlit's markup
_FINDINGS = """async (scope) => (await axe.run(scope, { resultTypes: ["violations"] })).violations
  .filter(({ impact }) => ["serious", "critical"].includes(impact))
  .flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html.slice(0, 120)} ${node.failureSummary}`))"""


def assert_accessible(page, scope):
    page.locator(".ed-chart .main-svg").first.wait_for(state="attached")
    page.evaluate(AXE.read_text(encoding="utf-8"))
    assert page.evaluate(_FINDINGS, scope) == []
    descriptions = page.locator(".ed-chart:not(.ed-empty)").evaluate_all(
        "(charts) => charts.map((chart) => chart.querySelector('[role=img]')?.ariaLabel ?? '')"
    )
    assert all(any(map(str.isdigit, text)) for text in descriptions), descriptions


@pytest.fixture(autouse=True)
def _needs_axe():
    if not AXE.exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("No axe-core. Run `npm install` to test accessibility.")


def test_the_report_has_no_serious_finding_and_describes_every_chart(new_page, tmp_path):
    report = tmp_path / "report.html"
    report.write_text(errdash.evaluate(EXAMPLES / "tumours-bayes.csv").to_html(), encoding="utf-8")
    page = new_page()
    page.goto(report.as_uri())  # it is light under either scheme
    assert_accessible(page, "html")


@pytest.mark.parametrize(
    ("scheme", "title"), [("light", "Classification"), pytest.param("dark", "Rejection", marks=pytest.mark.thorough)]
)
def test_so_does_the_dashboard(new_page, server, scheme, title):
    page = new_page(color_scheme=scheme)
    open_example(page, server.url, "tumours")
    assert_accessible(page, OURS)
    visit(page, title)
    assert_accessible(page, OURS)
