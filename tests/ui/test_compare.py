"""Compare opens on one pair, and gives many models or versions one plot of dots."""

import json
from dataclasses import replace

import pytest

from errdash.examples import EXAMPLES
from errdash.examples.history import read_study
from errdash.ui.store import STORE
from tests.support.pages import opened, text_of
from tests.support.versions import accuracy_of, simulate, study_of

TABLES = {f"v{number}": simulate(0.4 * number, number) for number in range(1, 5)}


@pytest.fixture
def stored():
    handles = []
    yield lambda study: handles.append(STORE.put(study)) or handles[-1]
    for handle in handles:
        STORE.forget(handle)


def charts_of(app):
    components = [json.loads(one.proto.json) for one in app.main.get("bidi_component")]
    panels = [json.loads(component["panel"]) for component in components if "panel" in component]
    return {chart["key"]: chart for panel in panels for chart in panel["charts"]}


def curves_of(app):
    return {trace["name"] for trace in charts_of(app)["arc"]["figure"]["data"] if trace.get("name") in TABLES}


def test_it_opens_on_the_model_in_focus_and_draws_only_that_pair(stored):
    handle = stored(replace(study_of(TABLES, in_view=4), history=None))
    app = opened("compare", handle, model="v3", against="v2")  # left over from when the baseline was in focus
    assert "Against the baseline “v1”, “v3”" in text_of(app) and curves_of(app) == {"v1", "v3"}
    drawn = [value for trace in charts_of(app)["dots"]["figure"]["data"][1:] for value in trace["x"]]
    assert drawn == pytest.approx(sorted(map(accuracy_of, TABLES.values()), reverse=True))
    app.selectbox("rival").select("v2").run()
    assert curves_of(app) == {"v1", "v2"}
    assert "“v4” is best on ROC-AUC" in text_of(opened("compare", handle, plotted="roc_auc"))
    assert curves_of(opened("compare", handle, against="v2")) == {"v1", "v2"}


def test_only_compare_reads_the_older_versions_and_only_once(stored):
    reads = []
    handle = stored(study_of(TABLES, {"West": "site = west"}, reads))
    for page in ("overview", "failures"):
        opened(page, handle)
    opened("overview", handle, present="1")
    assert reads == []
    app = opened("compare", handle)
    assert app.selectbox("model").value == "v4" and curves_of(app) == {"v3", "v4"}
    overall, west = charts_of(app)["history"]["figure"]["data"]
    assert overall["y"] == pytest.approx(list(map(accuracy_of, TABLES.values()))) and west["name"] == "West"
    assert "Over 4 versions, recall went from" in text_of(opened("compare", handle, plotted="recall"))
    assert reads == ["v1", "v2"]
    app.selectbox("baseline").select("v1").run()
    assert curves_of(app) == {"v1", "v4"}


def test_the_site_that_fell_is_in_the_headline_and_leads_to_its_rows(stored):
    app = opened("compare", stored(read_study(next(example for example in EXAMPLES if example.versions))))
    assert "“parts-v6” got worse where site = west" in text_of(app).partition("Over 6 versions")[0]
    assert any("site = west" in target[0] for target in charts_of(app)["worse"]["targets"] if target)
