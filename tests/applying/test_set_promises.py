"""Label sets make one decision, and their promise is judged alike, in a report and on new rows."""

import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import errdash
from errdash.analyses.rows.cards import build_cards
from errdash.report import summary
from tests.support.data import evaluation_of, multiclass, view_of
from tests.support.engines import as_pandas
from tests.support.pages import plain

ROWS = multiclass(1200).assign(part=["tune", "test"] * 600)
WITH_UNKNOWN = pd.concat([ROWS, multiclass(400, seed=1).assign(y_true="ood", part="test")], ignore_index=True)


def unwrapped(result):
    return " ".join(result.to_text(full=True).split())


def test_a_lone_label_that_is_not_the_prediction_goes_to_review_everywhere():
    random = np.random.default_rng(0)
    chances = random.beta(0.4, 4, 3000).round(4)
    frame = pd.DataFrame({"y_true": (random.random(3000) < chances).astype(int), "y_prob": chances})
    frame["part"] = ["tune", "test"] * 1500
    result = errdash.evaluate(frame, set_coverage=0.9, choose_on="part = tune")
    test, found = frame[frame.part == "test"], result.to_dict()["models"][0]["sets"]
    applied = result.rule().apply(test)
    rows, predicted = applied.rows(), np.where(test.y_prob >= 0.5, "1", "0")
    is_accepted = rows.label_set.astype(str).to_numpy() == [json.dumps([label]) for label in predicted]
    assert found["single_share"] - 0.05 > found["accepted_share"] == pytest.approx(is_accepted.mean())
    in_engine = as_pandas(result.rule().apply(pa.Table.from_pandas(test, preserve_index=False)).rows())
    assert rows.predicted_label.tolist() == in_engine.predicted_label.tolist() == predicted.tolist()
    for table in (rows, in_engine, result.rows().sort_values("row")):
        assert (table.decision == "accept").tolist() == is_accepted.tolist()
    observed = applied.to_dict()["observed"]
    assert observed["precision"]["value"] == pytest.approx(result.metrics["precision"].value)
    assert observed["accepted_error"]["value"] == pytest.approx(result.metrics["accepted_error_rate"].value)
    assert f"only {is_accepted.mean():.1%} are accepted" in unwrapped(result)


@pytest.mark.parametrize("status", ["held", "broken"])
def test_a_split_confirms_the_sets_as_new_rows_would(status):
    frame = ROWS.copy()
    if status == "broken":
        frame.loc[frame.part == "test", "y_true"] = ROWS.y_true[:600].to_numpy()
    result = errdash.evaluate(frame, set_coverage=0.9, choose_on="part = tune")
    reported = result.to_dict()["models"][0]["sets"]
    applied = result.rule().apply(frame[frame.part == "test"]).to_dict()["sets"]
    assert reported["status"] == applied["overall"]["status"] == status
    assert all(part["status"] == applied["classes"][name]["status"] for name, part in reported["classes"].items())
    for text in (unwrapped(result), plain(result.to_html())):
        assert ("90% coverage broke" in text) == (status == "broken")
        assert "like those it was chosen on" in text


def test_the_promise_is_judged_without_rows_of_unknown_classes():
    applied = errdash.evaluate(WITH_UNKNOWN, set_coverage=0.9).rule().apply(WITH_UNKNOWN)
    rows, overall = applied.rows(), applied.to_dict()["sets"]["overall"]
    covered = sum(truth in json.loads(text) for truth, text in zip(rows.y_true, rows.label_set, strict=True))
    assert overall["status"] == "held"
    assert overall["known_coverage"]["value"] == pytest.approx(covered / 1200)
    assert overall["coverage"]["value"] == pytest.approx(covered / 1600)
    assert f"Over all rows it is {covered / 1600:.1%}" in unwrapped(applied)
    tile = summary.build_key_figures(evaluation_of(WITH_UNKNOWN, set_coverage=0.9).focus)[0]
    assert float(tile.value.removesuffix("%")) == pytest.approx(90, abs=1)


def test_a_drawn_sample_leaves_them_out_too():
    rule, unlabelled = errdash.evaluate(WITH_UNKNOWN, set_coverage=0.9).rule(), WITH_UNKNOWN.drop(columns="y_true")
    sample = rule.apply(unlabelled).sample_to_check(600)
    sample["checked_label"] = WITH_UNKNOWN.y_true.to_numpy()[sample["row"] - 1]
    overall = rule.apply(unlabelled, truth_file=sample).to_dict()["sets"]["overall"]
    assert overall["status"] != "broken"
    assert overall["coverage"]["high"] < overall["known_coverage"]["low"] < 0.9 < overall["known_coverage"]["high"]


def test_a_card_shows_its_rows_set():
    model, index = view_of(ROWS, set_coverage=0.9), np.arange(40)[::-1]
    label_sets = model.policy.label_sets.list_sets(model.test_rows)
    shown = [dict(card.answer.facts)["Label set"] for card in build_cards(model, index)]
    assert shown == [", ".join(label_sets[at]) or "no label" for at in index]


def test_the_gate_on_the_worst_class_says_what_its_interval_is():
    result = errdash.evaluate(ROWS, set_coverage=0.9, require="worst_class_coverage >= 0.99")
    assert "the interval is for the lowest of all classes" in unwrapped(result)
