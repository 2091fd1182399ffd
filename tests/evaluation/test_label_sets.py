"""Label sets from a file to their figures, against a plain loop."""

import json
import math

import duckdb
import numpy as np
import pandas as pd
import pytest
from scipy.special import logit

import errdash
from errdash.analyses.sets import compute, present
from errdash.data.sampling import assign_folds
from errdash.engines import table
from errdash.evaluation.selection import match_selection
from errdash.policy.label_sets import FOLDS
from tests.support.data import binary, evaluation_of, logits, multiclass, view_of

NAMES = ["ant", "bee", "cat", "dog"]
ROWS = multiclass(1200).assign(part=["tune", "test"] * 600)


def loop_thresholds(frame, is_pooled=False):
    """For 90%."""
    thresholds = {}
    for name in NAMES:
        rows = frame if is_pooled else frame[frame.y_true == name]
        stated = sorted((row[row["y_true"]] for row in rows.to_dict("records")), reverse=True)
        thresholds[name] = stated[math.ceil((len(stated) + 1) * 9 / 10) - 1]
    return thresholds


def loop_sets(frame, thresholds):
    return [{name for name in NAMES if row[name] >= thresholds[name]} for row in frame.to_dict("records")]


def check_figures(found, frame, sets):
    rows = frame.assign(size=list(map(len, sets)), hit=list(map(set.__contains__, sets, frame.y_true)))
    assert found["coverage"]["value"] == pytest.approx(rows.hit.mean())
    assert found["mean_size"] == pytest.approx(rows["size"].mean())
    assert found["single_share"] == pytest.approx((rows["size"] == 1).mean())
    assert found["empty_share"] == pytest.approx((rows["size"] == 0).mean())
    assert found["single_accuracy"]["value"] == pytest.approx(rows.hit[rows["size"] == 1].mean())
    for name in NAMES:
        assert found["classes"][name]["coverage"]["value"] == pytest.approx(rows.hit[rows.y_true == name].mean())
        assert found["classes"][name]["mean_size"] == pytest.approx(rows["size"][rows.y_true == name].mean())


def sets_of(frame, **options):
    return compute.to_json(view_of(frame, options.pop("roles", None), **{"set_coverage": 0.9} | options))["sets"]


@pytest.mark.parametrize("is_pooled", [False, True])
def test_with_a_split_the_tuning_rows_calibrate(is_pooled):
    tuning, test = ROWS[ROWS.part == "tune"], ROWS[ROWS.part == "test"]
    found = sets_of(ROWS, choose_on="part = tune", pool_classes=is_pooled)
    check_figures(found, test, loop_sets(test, loop_thresholds(tuning, is_pooled)))
    assert (found["shared"], found["cross_fitted"]) == (NAMES * is_pooled, False)


def test_without_a_split_figures_are_cross_fitted_and_thresholds_come_from_all_rows():
    model = view_of(ROWS, set_coverage=0.9)
    folds, expected = assign_folds(model.test_rows, FOLDS), pd.Series(index=ROWS.index, dtype=object)
    for fold in range(FOLDS):
        expected[folds == fold] = loop_sets(ROWS[folds == fold], loop_thresholds(ROWS[folds != fold]))
    found, sets = sets_of(ROWS), model.policy.label_sets
    check_figures(found, ROWS, list(expected))
    assert {name: part["threshold"] for name, part in found["classes"].items()} == loop_thresholds(ROWS)
    assert model.decisions.automated_share == pytest.approx(found["accepted_share"])

    def read_sets(rows):
        return [set(json.loads(text)) for text in sets.write_sets(rows)]

    assert read_sets(model.test_rows) == list(expected)
    assert read_sets(view_of(ROWS).test_rows) == loop_sets(ROWS, loop_thresholds(ROWS))  # read anew, they are new rows


def test_a_results_rows_carry_their_sets():
    test = ROWS[ROWS.part == "test"]
    expected = loop_sets(test, loop_thresholds(ROWS[ROWS.part == "tune"]))
    rows = errdash.evaluate(ROWS, set_coverage=0.9, choose_on="part = tune").rows().sort_values("row")
    assert [set(json.loads(text)) for text in rows.label_set] == expected
    assert list(rows.set_size) == list(map(len, expected))
    assert list(rows.decision == "accept") == [
        labels == {own} for labels, own in zip(expected, test.y_pred, strict=True)
    ]


def test_the_order_of_the_rows_changes_nothing():
    assert sets_of(ROWS.sample(frac=1, random_state=0)) == sets_of(ROWS)


def test_a_selection_keeps_each_rows_set_and_promises_nothing():
    evaluation = evaluation_of(ROWS, set_coverage=0.9, where=["@truth = cat"])
    selected = sets_of(ROWS, where="@truth = cat")
    assert selected["classes"] == {"cat": sets_of(ROWS)["classes"]["cat"]}
    assert "new rows" not in " ".join(present.answer(evaluation))


def test_a_filter_narrows_the_rows_that_calibrate():
    assert sets_of(ROWS, where="part = tune") == sets_of(ROWS[ROWS.part == "tune"])


def test_logits_give_the_sets_of_their_probabilities():
    values, _ = logits(1200)
    frame = pd.DataFrame(values + 500, columns=[f"logit_{name}" for name in NAMES]).assign(y_true=ROWS.y_true)
    found, expected = (sets_of(rows.assign(part=ROWS.part), choose_on="part = tune") for rows in (frame, ROWS))
    assert (found["coverage"], found["mean_size"]) == (expected["coverage"], expected["mean_size"])


def test_two_classes_with_one_score_are_as_two_columns():
    frame = binary(1000, decimals=2).assign(part=["tune", "test"] * 500)
    two = frame.assign(prob_0=(1 - frame.p).round(2), prob_1=frame.p).drop(columns="p")
    as_logit = frame.assign(logit=logit(frame.p.clip(1e-6, 1 - 1e-6))).drop(columns="p")
    one, *others = (sets_of(rows, choose_on="part = tune") for rows in (frame, two, as_logit))
    assert all((other["coverage"], other["mean_size"]) == (one["coverage"], one["mean_size"]) for other in others)


def test_an_empty_set_is_a_miss_that_goes_to_review():
    model = view_of(ROWS, set_coverage=0.5)
    is_empty = model.policy.label_sets.sizes(model.test_rows) == 0
    assert is_empty.mean() > 0.2
    assert not model.policy.label_sets.covers(model.test_rows)[is_empty].any()
    assert model.decisions.doubtful()[is_empty].all()


def without_answers(frame, is_unanswered):
    return frame.assign(**{name: frame[name].mask(is_unanswered) for name in [*NAMES, "y_pred"]})


def test_unanswered_rows_are_misses_that_the_others_make_up_for():
    is_unanswered = np.arange(len(ROWS)) % 25 == 0
    frame = without_answers(ROWS, is_unanswered)
    model, found = view_of(frame, set_coverage=0.9), sets_of(frame)
    sizes = model.policy.label_sets.sizes(model.test_rows)
    assert not sizes[is_unanswered].any()
    assert found["coverage"]["value"] == pytest.approx(0.9, abs=0.01)
    assert found["mean_size"] == pytest.approx(sizes[~is_unanswered].mean())
    assert found["mean_size"] > sets_of(ROWS)["mean_size"]


def test_unknown_rows_are_never_covered_and_move_no_threshold():
    strangers = multiclass(300, seed=1).assign(y_true="ood", part="test")
    frame = pd.concat([ROWS, strangers], ignore_index=True)
    found, known = sets_of(frame, choose_on="part = tune"), sets_of(ROWS, choose_on="part = tune")
    assert found["classes"] == known["classes"]
    assert found["coverage"]["value"] == pytest.approx(known["coverage"]["value"] * 600 / 900)
    pooled = view_of(frame, set_coverage=0.9, pool_classes=True).policy.label_sets
    assert dict(zip(pooled.classes, pooled.thresholds, strict=True)) == loop_thresholds(ROWS, is_pooled=True)
    assert "20.0% that are of an unknown class" in errdash.evaluate(frame, set_coverage=0.9).to_text(full=True).replace(
        "\n ", ""
    )


def test_a_table_of_counts_is_as_its_rows():
    rows = binary(6000, decimals=1)
    counted, single = sets_of(rows.value_counts().reset_index(), roles={"count": "count"}), sets_of(rows)
    assert [part["threshold"] for part in counted["classes"].values()] == [
        part["threshold"] for part in single["classes"].values()
    ]
    assert counted["coverage"]["value"] == pytest.approx(single["coverage"]["value"], abs=0.005)


def test_copies_in_a_group_calibrate_as_one_row_and_never_each_other():
    frame = ROWS.assign(patient=range(len(ROWS)))
    copies, once = sets_of(pd.concat([frame] * 5), group="patient"), sets_of(frame)
    assert all(copies["classes"][name]["threshold"] == once["classes"][name]["threshold"] for name in NAMES)
    model = view_of(pd.concat([frame] * 5), set_coverage=0.9, group="patient")
    assert (np.ptp(model.policy.label_sets.cross_fit.folds.reshape(5, -1), axis=0) == 0).all()


def test_weights_count_in_the_thresholds_and_the_figures():
    frame = ROWS.assign(weight=np.where(ROWS.y_true == ROWS.y_pred, 1, 3))
    model, found = view_of(frame, set_coverage=0.9, weight="weight"), sets_of(frame, weight="weight")
    covers = model.policy.label_sets.covers(model.test_rows)
    assert found["coverage"]["value"] == pytest.approx(np.average(covers, weights=frame.weight))
    assert 0.895 <= found["coverage"]["value"] <= 0.92 < covers.mean()


def test_small_classes_are_named_as_holding_only_together():
    frame = ROWS[~ROWS.y_true.isin(["ant", "bee"]) | (ROWS.groupby("y_true").cumcount() < 10)]
    evaluation = evaluation_of(frame, set_coverage=0.9)
    assert evaluation.focus.policy.label_sets.shared == ("ant", "bee")
    text = " ".join(present.answer(evaluation))
    assert "“ant” and “bee” share a threshold, so it holds for them only together" in text
    assert "average over many such choices" in text


TAGS = pd.DataFrame(np.random.default_rng(0).random((200, 4)), columns=["a", "b", "prob_a", "prob_b"]).round(
    {"a": 0, "b": 0}
)


@pytest.mark.parametrize(
    ("frame", "options", "reason"),
    [
        (ROWS, {"review_budget": 0.1}, "a reject threshold"),
        (binary(), {"threshold": 0.3}, "a decision threshold"),
        (ROWS[["y_true", "y_pred"]], {}, "only labels"),
        (ROWS[["y_true", "y_pred"]].assign(confidence=ROWS[NAMES].max(axis=1)), {}, "only the top confidence"),
        (binary().assign(p=lambda rows: 700 * rows.p), {"score": "p"}, "raw score"),
        (binary().rename(columns={"y_true": "correct", "p": "confidence"}), {}, "whether each row is right"),
        (TAGS, {"multi_label": True}, "several true labels"),
        (ROWS.assign(site=np.arange(1200) % 8), {"group": "site", "set_coverage": 0.5}, "at least 10 groups"),
    ],
)
def test_what_cannot_have_sets_is_refused_with_the_reason(frame, options, reason):
    with pytest.raises(errdash.InputError, match=reason):
        errdash.evaluate(frame, **{"set_coverage": 0.9} | options)


@pytest.mark.parametrize(
    ("frame", "options", "reason"),
    [
        (ROWS[:100], {"set_coverage": 0.99}, "need 150 rows to calibrate on, and there are 100"),
        (ROWS.assign(site=np.arange(1200) % 12), {"group": "site"}, "these count as 12"),
        (without_answers(ROWS, (ROWS.y_true == "cat") & (ROWS.part == "tune")), {}, "“cat” unanswered"),
        (ROWS.assign(split=["train", "test"] * 600), {"where": "split = train"}, "Training rows"),
    ],
)
def test_sets_that_these_rows_cannot_give_are_a_result_that_fails_a_gate(frame, options, reason):
    result = errdash.evaluate(frame, **{"set_coverage": 0.9, "require": "set_coverage > 0"} | options)
    found = result.to_dict()
    assert found["models"][0]["sets"] is None
    assert not found["gates"][0]["passed"]
    assert reason in found["gates"][0]["reason"]
    assert reason in " ".join(result.to_text(full=True).partition("How short")[2].split())


def test_a_table_that_an_engine_counts_is_refused(monkeypatch):
    monkeypatch.setattr(table, "SAMPLE_ROWS", 500)
    with pytest.raises(errdash.InputError, match="Load a sample of the rows"):
        errdash.evaluate(duckdb.from_df(binary(2000)), set_coverage=0.9)


@pytest.mark.parametrize("classes", [2, 20, 100])
def test_each_mark_opens_its_classs_rows(classes):
    names = [f"c{code}" for code in range(classes)]
    frame = multiclass(2000, names)
    evaluation = evaluation_of(frame, set_coverage=0.8)
    (chart,) = present.list_charts(evaluation.focus)
    found = sets_of(frame, set_coverage=0.8)["classes"]
    dots = next(trace for trace in chart.figure["data"] if trace.get("ids"))
    for place, coverage in zip(dots["ids"], dots["x" if classes < 100 else "y"], strict=True):
        (name,) = set(frame.y_true[match_selection(evaluation, chart.targets[int(place)].selection)])
        assert coverage == found[name]["coverage"]["value"]
