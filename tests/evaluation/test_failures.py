"""Breakdowns, weak spots, rows and learned variants."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import errdash
from errdash.analyses.failures import present as failures
from errdash.analyses.failures import slices
from errdash.analyses.failures.compute import break_down_errors, count_accepted_errors
from errdash.data import conditions, sampling
from errdash.data.conditions import Condition
from errdash.evaluation.model_evaluation import assess_learned
from errdash.policy import learning
from errdash.policy.rejection import RejectRule
from errdash.problems import Unavailable
from errdash.schema import side_columns
from tests.support.data import binary, model_dict, view_of, with_sides

SIDES = ["site", "age", "device", "length", "distance"]


def is_wrong(frame):
    return (frame.p >= 0.5) != frame.y_true


def test_a_planted_weak_spot_is_in_the_top_three():
    hits = 0
    for seed in range(20):
        frame = with_sides(seed=seed)
        planted = ((frame.site == "C") & (frame.age > 60)).to_numpy()
        spots = [
            spot
            for spot in slices.find_weak_spots(view_of(frame).decisions.decided_rows)[:3]
            if set(spot.columns) == {"site", "age"}
        ]
        members = [conditions.match_rows(frame, spot.where) for spot in spots]
        hits += any((mask & planted).sum() > (mask | planted).sum() / 2 for mask in members)
    assert hits >= 18


@pytest.mark.thorough
def test_noise_rarely_yields_a_slice():
    alarms = [
        bool(slices.find_weak_spots(view_of(with_sides(seed=seed, weak=False)).decisions.decided_rows))
        for seed in range(60)
    ]
    assert np.mean(alarms) <= 0.05


def test_slices_in_json_are_distinct_true_and_worst_first():
    frame = with_sides()
    spots = slices.find_weak_spots(view_of(frame).decisions.decided_rows)
    members = [conditions.match_rows(frame, spot.where) for spot in spots]
    listed = model_dict(frame)["weak_spots"]["slices"]
    assert [(spot["rows"], spot["error_rate"]["value"]) for spot in listed] == [
        (mask.sum(), is_wrong(frame)[mask].mean()) for mask in members
    ]
    assert listed == sorted(listed, key=lambda spot: -spot["error_rate"]["value"]) and 1 <= len(listed) <= 3


def test_unfair_columns_are_left_out_with_a_reason():
    frame = with_sides(2000).assign(
        is_correct=lambda f: ~is_wrong(f),
        text=[f"sentence number {row}" for row in range(2000)],
        document_id=np.arange(2000) // 4,
    )
    dataset = view_of(frame).decisions.decided_rows
    reasons = side_columns.find_exclusions(dataset)
    assert "gives away the answer" in reasons["is_correct"] and "own output" in reasons["p"]
    assert "free text" in reasons["text"] and "groups" in reasons["document_id"]
    assert side_columns.list_usable(dataset) == [*SIDES, "day"]


@pytest.mark.parametrize("column", ["site", "age", "day", "length", "y_true"])
def test_groups_are_what_their_conditions_say(column):
    frame = with_sides(1500)
    if column != "y_true":
        frame[column] = frame[column].mask(frame.index % 9 == 0)
    model = view_of(frame)
    groups, wrong = break_down_errors(model.decisions.decided_rows, column), is_wrong(frame)
    survivors = count_accepted_errors(
        model.decisions.error_question, column, RejectRule(model.decisions.error_question.scale(), 0.8)
    )
    confidence = np.maximum(frame.p, 1 - frame.p)
    assert sum(group.rows for group in groups) == 1500
    assert ("(missing)" in [group.name for group in groups]) == (column != "y_true")
    for group in groups:
        where = tuple(Condition.parse(condition.typed) for condition in group.where)
        inside = conditions.match_rows(model.decisions.decided_rows.table, where)
        assert (group.rows, group.errors) == (inside.sum(), wrong[inside].sum())
        assert survivors[group.code] == (inside & wrong & (confidence >= 0.8)).sum()


def test_under_a_band_every_share_is_of_the_rows_outside_it():
    frame = with_sides()
    model = view_of(frame, band=(0.45, 0.55), review_budget=0.1)
    is_outside = ~frame.p.between(0.45, 0.55, inclusive="left")
    sentence = failures.describe_weak_spots(model)
    assert sentence.startswith("Among the rows outside the band")
    assert sentence.endswith(f"against {is_wrong(frame)[is_outside].mean():.1%} of all rows outside the band.")
    table = failures.breakdown_table(model, "site")
    assert table.frame()["Rows"].sum() == is_outside.sum() and "among the rows outside the band" in table.caption


@pytest.mark.parametrize(("options", "is_example"), [({}, True), ({"review_budget": 0.1}, False)])
def test_a_review_that_is_only_an_example_says_so(options, is_example):
    table = failures.breakdown_table(view_of(with_sides(1500), **options), "site")
    assert "Left after rejection" in table.frame() and ("an example rule" in table.caption) == is_example


def test_dates_group_by_month_and_numbers_by_quantile():
    dataset = view_of(with_sides(2000)).decisions.decided_rows
    assert [group.name for group in break_down_errors(dataset, "day")] == [f"2025-{month:02}" for month in range(1, 13)]
    assert all(200 < group.rows < 300 for group in break_down_errors(dataset, "distance"))


def test_a_filter_equals_a_filtered_file():
    frame = with_sides(2000)
    filtered = model_dict(frame, where=["site = C", "age > 60"])
    direct = model_dict(frame[(frame.site == "C") & (frame.age > 60)])
    assert all(filtered[key] == direct[key] for key in ("rows", "positive", "calibration", "variants"))
    with pytest.raises(Unavailable, match="No row"):
        model_dict(frame, where="site = Z")


def verdicts(frame):
    result = model_dict(frame, learn=SIDES)
    return result, {comparison["metric"]: comparison["verdict"] for comparison in result["variant_comparisons"]}


@pytest.mark.parametrize("seed", range(2))
def test_learning_beats_confidence_where_features_carry_signal(seed):
    result, by_metric = verdicts(with_sides(seed=seed))
    assert {by_metric[key] for key in ("roc_auc_wrong", "aurc", "arc_auc_above_baseline")} == {"better"}
    assert set(list(result["importance"]["learned"])[1:3]) == {"site", "age"}


@pytest.mark.parametrize("seed", range(3))
def test_learning_gains_nothing_from_noise(seed):
    assert "better" not in verdicts(with_sides(seed=seed, weak=False))[1].values()


def test_repeated_ids_stay_in_one_fold():
    """Copies of a row in other folds would let the trees look its error up."""
    frame = with_sides(400, weak=False).assign(id=[f"r{row}" for row in range(400)])
    frame = pd.concat([frame] * 10, ignore_index=True)
    folds = sampling.assign_folds(view_of(frame, {"id": "id"}).decisions.decided_rows, 5)
    assert pd.Series(folds).groupby(frame.id).nunique().max() == 1
    result = model_dict(frame, id="id", learn=SIDES)["variants"]
    assert result["learned"]["roc_auc_wrong"]["value"] == result["confidence"]["roc_auc_wrong"]["value"]


def test_an_almost_empty_feature_does_no_harm():
    frame = with_sides(1000).assign(rare=lambda f: np.where(f.index == 5, 1.0, np.nan))
    assert model_dict(frame, learn="rare")["importance"]["learned"]["rare"] == 0


def test_named_sets_are_seeded_and_report_progress(monkeypatch):
    frame, steps = with_sides(6000), []
    result = model_dict(frame, learn={"one": "site,age", "two": ["site", "age"], "none": []})["variants"]
    assert result["one"] == result["two"] != result["none"]
    monkeypatch.setattr(learning, "TRAINING_ROWS", 500)
    learned = assess_learned(view_of(frame, learn="site"), "learned", steps.append)
    assert steps == approx([0.2, 0.4, 0.6, 0.8, 1]) and "sample of 500 rows" in learned.method


@pytest.mark.parametrize(
    ("frame", "column", "cause"),
    [
        (with_sides(1000).assign(is_correct=lambda f: ~is_wrong(f)), "is_correct", "gives away the answer"),
        (with_sides(1000), "y_true", "it is the truth"),
        (with_sides(1000), "weight", "no such column"),
        (binary(60).assign(age=np.arange(60) % 7), "age", "too few errors"),
    ],
)
def test_learning_is_refused_with_the_reason(frame, column, cause):
    with pytest.raises(errdash.InputError, match=cause):
        errdash.evaluate(frame, learn=column)
