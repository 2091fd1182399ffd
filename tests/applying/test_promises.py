"""A rule promises only what was certified. Of a tuned target it says what to expect."""

import json
from pathlib import Path

import pytest
from scipy.stats import binomtest

import errdash
from errdash import Rule
from errdash.applying.rule import SavedRule
from errdash.policy.promise import Promise
from tests.support.data import binary, with_sides

PAYMENTS = Path(errdash.__file__).parent / "examples/payments.csv"
VERSION_1 = Path(__file__).parent / "version-1"


def save_and_load(result, folder):
    result.rule().save(folder / "rule.json")
    return Rule.load(folder / "rule.json"), json.loads((folder / "rule.json").read_bytes())


def text_of(applied):
    return " ".join(applied.to_text(full=True).split())


def test_a_precision_that_cannot_be_certified_is_promised_nowhere(tmp_path):
    asked = {"min_recall": 0.9, "min_precision": 0.8, "guaranteed": True, "choose_on": "split = validation"}
    rule, content = save_and_load(errdash.evaluate(PAYMENTS, weight="sample_weight", **asked), tmp_path)
    assert content["thresholds"]["flag_from"] == "inf"
    assert (content["promises"], content["targets"]) == ([{"rate": "caught", "bound": 0.9, "certainty": 0.95}], [])
    applied = rule.apply(PAYMENTS)
    for text in (content["summary"], text_of(applied)):
        assert (
            "Guaranteed with 95% certainty: a recall of at least 90% with the band's" in text
            and "at least 80" not in text
        )
    assert list(applied.to_dict()["observed"]["promises"]) == ["caught"]


@pytest.mark.parametrize(
    ("thresholds", "reject_threshold", "rates"),
    [
        ({}, 0.6, ["caught", "precision", "error_rate"]),
        ({"flag_from": "inf"}, 0.6, ["caught", "error_rate"]),
        ({"pass_below": "-inf"}, 0.6, ["precision", "error_rate"]),
        ({"pass_below": None}, None, ["recall", "precision"]),
    ],
)
def test_a_file_of_version_1_keeps_only_the_promises_that_were_met(thresholds, reject_threshold, rates):
    content = json.loads((VERSION_1 / "band.json").read_bytes())
    content["promise"] |= {"guaranteed": True, "max_error": 0.1, "review_budget": None}
    content["thresholds"] |= thresholds
    content["rejection"]["threshold"] = reject_threshold
    rule = SavedRule.from_json(json.dumps(content).encode())
    bounds = {"caught": 0.97, "recall": 0.97, "precision": 0.93, "error_rate": 0.1}
    assert rule.policy.promises == tuple(Promise(rate, bounds[rate], 0.95) for rate in rates)
    text = text_of(Rule(rule).apply(VERSION_1 / "rows.csv"))
    assert ("a precision of at least 93%" in text) == ("precision" in rates)
    assert ("at most 10% errors" in text) == ("error_rate" in rates)


def test_a_tuned_target_of_version_1_is_not_judged():
    applied = Rule.load(VERSION_1 / "band.json").apply(VERSION_1 / "rows.csv")
    assert applied.to_dict()["observed"]["promises"] == {}
    assert "Chosen for a recall of at least 97%" in text_of(applied) and "Verdict" not in text_of(applied)


def test_an_error_rate_that_cannot_be_certified_is_no_promise(tmp_path):
    _, content = save_and_load(errdash.evaluate(binary(200), max_error=0.001), tmp_path)
    assert content["promises"] == [] and content["summary"] == "send every row to review."


def test_a_tuned_target_has_the_interval_of_the_test_rows_and_no_verdict(tmp_path):
    rows = binary(2000).assign(split=["validation", "test"] * 1000)
    asked = {"min_recall": 0.9, "review_budget": 0.2, "choose_on": "split = validation"}
    rule, content = save_and_load(errdash.evaluate(rows, **asked), tmp_path)
    test_rows = rows.query("split == 'test'")
    decided = rule.apply(test_rows.reset_index(drop=True)).rows()
    is_found = decided.query("y_true == 1").predicted_label == "1"
    for target, hits in zip(content["targets"], (is_found, decided.decision == "review"), strict=True):
        assert target["interval"] == pytest.approx(binomtest(hits.sum(), len(hits)).proportion_ci(method="wilson"))

    applied = rule.apply(rows.assign(y_true=1 - rows.y_true))
    low, high = content["targets"][0]["interval"]
    for text in (content["summary"], text_of(applied)):
        assert f"On new rows, expect a recall of {low:.1%} to {high:.1%}" in text
        assert "Guaranteed" not in text and "broken" not in text
    assert content["promises"] == [] and applied.to_dict()["observed"]["promises"] == {}


@pytest.mark.parametrize("asked", [{"review_budget": 0.2}, {"max_error": 0.3}])
def test_a_rule_is_saved_even_if_its_band_holds_every_test_row(tmp_path, asked):
    rows = binary(2000).assign(split=lambda rows: rows.p.between(0.45, 0.55).map({True: "test", False: "validation"}))
    result = errdash.evaluate(rows, band=(0.4, 0.6), choose_on="split = validation", **asked)
    rule, content = save_and_load(result, tmp_path)
    assert [target["interval"] for target in content["targets"]] == [None] * ("review_budget" in asked)
    assert len(rule.apply(rows).to_dict()["observed"]["promises"]) == ("max_error" in asked)


def test_a_promise_names_the_filter_that_it_was_certified_under(tmp_path):
    frame = with_sides(4000)
    rule, _ = save_and_load(errdash.evaluate(frame, where="site = A", min_recall=0.8, guaranteed=True), tmp_path)
    text = text_of(rule.apply(frame))
    assert "Guaranteed with 95% certainty where site = A: a recall of at least 80%" in text
    assert "chosen on the rows where site = A, and says nothing about others" in text
