"""The user's own words, in the summary, on the pages and in the report."""

import html
import json
import re

import numpy as np
import pandas as pd
import pytest

import errdash
from errdash.analyses.catalog import ANALYSES
from errdash.analyses.decision.policy_line import describe_policy
from errdash.analyses.new_data import present as new_data
from errdash.cli import main
from errdash.evaluation.evaluation import Evaluation
from errdash.evaluation.words import Words, suggest_names
from errdash.options import OPTIONS, Options
from errdash.problems import InputError
from errdash.render.blocks import Charts, Explorer, Lead, flatten_blocks
from errdash.report import provenance, summary
from errdash.report.text import write_blocks
from errdash.ui import url_options
from errdash.wording import number, percent, span
from tests.support.data import study_of
from tests.support.pages import opened, text_of

OWN = {"names": {1: "fraud", 0: "genuine"}, "row_name": "payment", "currency": "€"}
COSTS = {"fp_cost": 2, "fn_cost": 50}


def payments(truth="is_fraud"):
    random = np.random.default_rng(0)
    is_fraud = (random.random(1500) < 0.08).astype(int)
    chance = 1 / (1 + np.exp(3 - 3 * is_fraud - random.normal(size=1500)))
    return pd.DataFrame({truth: is_fraud, "p": chance, "shop": random.choice(["a", "b"], 1500)})


def evaluated(frame, **options):
    return Evaluation.of(study_of(frame, truth="is_fraud"), Options(**options))


def sentences(evaluation):
    yield describe_policy(evaluation.focus).text
    yield from (sentence for answer in summary.collect_answers(evaluation).values() for sentence in answer)
    for block in (block for topic in ANALYSES.values() for block in flatten_blocks(topic.blocks(evaluation))):
        if isinstance(block, Lead):
            yield from (block.first, *block.rest)
        if isinstance(block, Explorer):
            yield from (stop.sentence for handle in block.handles for stop in (handle.current, *handle.stops))
        for chart in block.charts if isinstance(block, Charts | Explorer) else ():
            axes = [axis for name, axis in (chart.figure or {}).get("layout", {}).items() if "axis" in name]
            yield from (chart.title, *(axis.get("title", {}).get("text", "") for axis in axes))


@pytest.mark.parametrize("rule", [COSTS, {"band": (0.1, 0.6), "max_error": 0.05, **COSTS}])
def test_no_sentence_or_axis_keeps_a_bare_label_or_rows(rule):
    said = set(sentences(evaluated(payments(), **OWN, **rule)))
    assert not [text for text in said if re.search(r"“[01]”|P\([01]\)|\brows?\b", text, re.IGNORECASE)]
    assert any("fraud payments" in text for text in said) and any("a miss costs €50" in text for text in said)


def test_json_keeps_the_labels_and_the_command_the_words():
    plain, worded = (errdash.evaluate(payments(), **COSTS, **words).to_dict()["models"][0] for words in ({}, OWN))
    assert worded | {"notes": []} == plain | {"notes": []}
    assert "--names 1=fraud,0=genuine --row-name payment --currency '€'" in provenance.write_command(
        evaluated(payments(), **OWN)
    )


def test_users_text_stays_text(tmp_path):
    frame = payments().assign(row=lambda rows: np.where((rows.p > 0.5) != rows.is_fraud, "front row", "back"))
    frame.loc[::3, "row"] = "back"
    words = {"names": {1: "<i>row</i>"}, "row_name": r"<u>\1%{x}", "currency": "<s>"}
    evaluation = evaluated(frame, by=["row"], **words, **COSTS)
    assert "By “row”," in " ".join(sentences(evaluation)) and r"<i>row</i> <u>\1%{x}s" in " ".join(
        sentences(evaluation)
    )
    frame.to_csv(tmp_path / "in.csv", index=False)
    flags = [
        "--names",
        "1=<i>row</i>",
        "--row-name",
        "<u>x",
        "--truth",
        "is_fraud",
        "--output",
        str(tmp_path / "out.html"),
    ]
    assert main(["report", str(tmp_path / "in.csv"), *flags]) == 0
    page = (tmp_path / "out.html").read_text(encoding="utf-8")
    assert html.escape("<i>row</i> <u>xes") in page and "<u>x" not in page and "<i>row" not in page


@pytest.mark.parametrize("names", [{"<=50K": "poor", ">50K": "rich"}, {"a, b": "x", "c": "y, z"}])
def test_names_survive_a_link(names):
    assert (
        dict(url_options.parse_option("names", url_options.write_option("names", OPTIONS["names"].checked(names))))
        == names
    )


@pytest.mark.parametrize(
    "bad", [{"names": "fraud"}, {"names": "1=a,0=a"}, {"names": "1="}, {"names": "2=a"}, {"row_name": "a,b,c"}]
)
def test_bad_words_are_refused(bad):
    with pytest.raises(InputError, match=r"such as|no label “2” to name"):
        errdash.evaluate(payments(), **bad)


def test_plurals_and_money():
    rows = payments().pipe(evaluated).focus.test_rows
    nouns = {"query": "queries", "batch": "batches", "day": "days", "person,people": "people"}
    assert {noun: Words.of(Options(row_name=noun), rows, "1").rows for noun in nouns} == nouns
    assert [Words(currency=sign).money(1234.5 + 1) for sign in ("", "$", "EUR")] == ["1,236", "$1,236", "1,236 EUR"]
    assert Words(currency="$").money(12.5) == "$12.50"


@pytest.mark.parametrize(("column", "name"), [("is_fraud", "fraud"), ("hasChurned", "churned"), ("issue", None)])
def test_the_truth_column_offers_a_name(column, name):
    rows = Evaluation.of(study_of(payments(column), truth=column), Options()).focus.test_rows
    assert suggest_names(rows).get("1") == name


def test_one_click_names_the_classes_and_a_refresh_keeps_them(stored):
    handle = stored(payments())
    app = opened("overview", handle)
    app.session_state["words"] = True
    app.run().button("use-names").click()
    app.session_state["words"] = True
    app.run().text_input("name-0").set_value("genuine")
    app.session_state["words"] = True
    names = app.run().session_state["choices"]["names"]
    assert json.loads(names) == ["1=fraud,0=genuine"]
    again = opened("overview", handle, names=names, row_name="payment")
    assert "fraud payments" in text_of(again) and again.selectbox("positive").options == ["genuine", "fraud"]


def test_a_share_is_rounded_alike_however_it_was_computed():
    assert all(percent(1 - (2000 - rows) / 2000) == percent(rows / 2000) for rows in range(2001))


def test_the_ends_of_an_interval_differ():
    assert span(0.99581, 0.99618) == "99.58% to 99.62%" and span(0.91201, 0.91204, number) == "0.91201 to 0.91204"
    assert span(0.2, 0.3) == "20.0% to 30.0%" and span(1, 1) == "100%"
    random = np.random.default_rng(0)
    for low, width in zip(random.random(300) * 0.9, 10 ** random.uniform(-7, -1, 300), strict=True):
        first, last = (float(end[:-1]) for end in span(low, low + width, percent).split(" to "))
        assert first < last and abs(first - 100 * low) <= 0.05


def test_a_truth_that_the_model_follows_needs_no_click(stored):
    app = opened("overview", stored(payments("spam")))
    assert "Took “spam” for the truth" in text_of(app) and "The model finds" in text_of(app)
    assert "That is right" not in [button.label for button in app.button]


def test_the_decision_line_counts_no_unweighted_rows_beside_weighted_ones():
    frame = payments()
    assert re.search(
        r"on the \d+ rows where shop = a", describe_policy(evaluated(frame, choose_on=["shop = a"]).focus).text
    )
    weighted = evaluated(frame.assign(w=1 + frame.is_fraud), choose_on=["shop = a"], weight="w")
    assert "on the rows where shop = a; results are for other rows." in describe_policy(weighted.focus).text


def test_new_data_speaks_in_the_users_words():
    rule = errdash.evaluate(payments(), truth="is_fraud", threshold=0.3).rule()
    applied = rule.apply(payments().drop(columns="is_fraud"))
    shown = write_blocks(new_data.blocks(applied._rule, *applied._found, Words(row="payment", rows="payments")))
    assert "Of 1,500 new payments" in shown and not re.search(r"\brows?\b", shown, re.IGNORECASE)
