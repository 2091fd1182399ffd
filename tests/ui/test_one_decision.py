"""Under each kind of rule, every page and every way out shows the counts that the rule gives on the rows."""

import base64
import json
import re
import zlib
from itertools import product

import numpy as np
import pytest

import errdash
from errdash.ui import navigation, url_options
from tests.support.data import binary, multiclass, rare
from tests.support.depth import some_thorough
from tests.support.pages import explorers, opened, plain, text_of

FILES = {
    "balanced": lambda seed: (binary(900, seed, decimals=3), "1", "p"),
    "rare": lambda seed: (rare(4000, seed, 0.03), "1", "p"),
    "raw": lambda seed: (binary(900, seed).assign(score=lambda f: 300 + 500 * f.pop("p")), "1", "score"),
    "many classes": lambda seed: (multiclass(900, seed=seed), "bee", "bee"),
}
RULES = {
    "by hand": lambda scores: {"threshold": float(scores.quantile(0.8))},
    "best F1": lambda _: {"best_f1": True},
    "costs": lambda _: {"fp_cost": 1, "fn_cost": 6},
    "recall": lambda _: {"min_recall": 0.95},
    "precision": lambda _: {"min_precision": 0.6},
    "guaranteed": lambda _: {"min_recall": 0.8, "guaranteed": True},
    "band by hand": lambda scores: {"band": tuple(scores.quantile([0.5, 0.9]))},
    "band by targets": lambda _: {"min_recall": 0.95, "min_precision": 0.85},
}


def tile(text, label):
    return int(re.search(f"{label} ([\\d,]+)", text)[1].replace(",", ""))


def explored(explorer):
    return {
        tile["label"]: value
        for handle in explorer["handles"]
        for tile, value in zip(handle["tiles"], handle["current"][2], strict=True)
    }


@pytest.mark.parametrize(("file", "rule"), some_thorough(product(FILES, RULES), lambda at: at % 8 // 2 == at // 8))
def test_the_same_counts_everywhere(file, rule, stored):
    seed = list(RULES).index(rule)
    frame, label, column = FILES[file](seed)
    options = RULES[rule](frame[column]) | {"positive": label}
    result = errdash.evaluate(frame, **options)
    (model,) = result.to_dict()["models"]
    high = model["decision"]["threshold"]
    low = model["band"]["low"] if model["band"] else high
    positive, flagged, passed = frame.y_true.astype(str) == label, frame[column] >= high, frame[column] < low
    misses, alarms = int((positive & passed).sum()), int((~positive & flagged).sum())
    errors = misses + alarms
    if file == "many classes":
        errors += int((passed & ~positive & (frame[["ant", "cat", "dog"]].idxmax(axis=1) != frame.y_true)).sum())
    automatic = int((flagged | passed).sum())
    assert (model["decision"]["rows"], model["positive"]["fp"]) == (automatic, alarms)
    assert model["accuracy"]["value"] == pytest.approx(1 - errors / automatic)

    handle, choices = stored(frame), {name: url_options.write_option(name, value) for name, value in options.items()}
    names = ("Missed", "False alarms") if low < high else ("False negatives", "False positives")
    pages = {page: opened(page, handle, **choices) for page in navigation.list_pages()}
    lines = {re.search(r"Decision for .*?\)\.", text_of(app))[0] for app in pages.values()}
    report = result.to_html()
    assert len(lines) == 1 and all(
        lines <= {line for line in lines if line in plain(text)}
        for text in (report, result.to_text(full=True).replace("<", "&lt;"))
    )
    for text in (text_of(pages["overview"]), plain(result.to_text(full=True).replace("<", "&lt;"))):
        assert [tile(text, name) for name in names] == [misses, alarms]
    panels = [json.loads(zlib.decompress(base64.b64decode(text))) for text in re.findall('data-packed="(.*?)"', report)]
    in_report = [panel["explorer"] for panel in panels if panel["explorer"]]
    on_pages = explorers(pages["classification"]) + explorers(pages["rejection"])
    assert on_pages == (in_report if low == high else in_report * 2)  # a report shows a band once
    assert [explored(in_report[0])[name] for name in names] == [f"{misses:,}", f"{alarms:,}"]
    if low == high:
        assert (
            sum(int(explored(in_report[1])[name].replace(",", "")) for name in ("Errors caught", "Errors missed"))
            == errors
        )
    assert f"{errors:,} rows, the most confident" in text_of(opened("failures", handle, tab="rows", **choices))
    assert f"{misses:,} row" in text_of(opened("failures", handle, tab="rows", outcome="fn", **choices)) or not misses


def test_a_raw_score_has_no_counts_anywhere_until_it_has_a_threshold(stored):
    frame, _, _ = FILES["raw"](0)
    result, handle = errdash.evaluate(frame), stored(frame)
    assert result.to_dict()["models"][0]["positive"]["tp"] is None
    for text in (result.to_text(full=True), plain(result.to_html()), text_of(opened("overview", handle))):
        assert "needs a threshold" in text and "True positives" not in text and "is right on" not in text
    assert set(explored(explorers(opened("classification", handle))[0]).values()) == {"–"}


def test_a_rare_class_leads_with_counts_and_offers_no_guarantee(stored):
    frame = rare()
    found, missed = (int(((frame.p >= 0.5) == side)[frame.y_true == 1].sum()) for side in (True, False))
    result = errdash.evaluate(frame)
    reports = " ".join(result.to_text(full=True).split()), plain(result.to_html())
    assert all("pass unseen" in text for text in reports)
    for text in (*reports, text_of(opened("overview", stored(frame)))):
        assert f"finds {found} of the {found + missed} “1” rows" in text and "would find" in text
        assert not re.search("always guessing|rows can be automated|with 95% certainty", text)
    reviewed = np.abs(frame.p - 0.5) <= np.abs(frame.p - 0.5).quantile(0.1)
    assert (
        f"{int((~reviewed & (frame.y_true == 1) & (frame.p < 0.5)).sum())} of the {found + missed} “1” rows pass"
        in reports[0]
    )
