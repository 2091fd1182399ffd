"""Expected and observed rates on new rows, shifts, and periods."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.isotonic import IsotonicRegression
from sklearn.metrics import precision_score, recall_score

from benchmarks.monitoring import SHIFTED_SPREAD, WORLDS, trial
from errdash.analyses.new_data.compute import as_dict
from errdash.applying.decide import decide
from errdash.applying.monitoring import find_periods, monitor
from errdash.applying.rule import SavedRule
from errdash.evaluation.evaluation import Evaluation
from errdash.metrics.arrays import SortedRows, assign_bins, find_bin_edges
from errdash.options import Options
from errdash.problems import InputError
from errdash.study import loading
from tests.support.data import binary, multiclass
from tests.support.sampled import visits


def applied(labelled, new, date=None, **options):
    asked = Options(**options)
    rule = SavedRule.from_json(SavedRule.of(Evaluation.of(loading.load(labelled, asked), asked)).to_json().encode())
    decided = decide(rule, loading.load(new, Options()).sources[0].uploads[0])
    return json.loads(json.dumps(as_dict(rule, decided, monitor(rule, decided, date)), allow_nan=False))


def holds(estimate, value):
    return estimate["low"] <= value <= estimate["high"]


def graded(rows):
    frame = binary(rows)
    return pd.DataFrame({"correct": frame.y_true == (frame.p >= 0.5), "confidence": np.maximum(frame.p, 1 - frame.p)})


@pytest.mark.parametrize(
    ("frame", "options"),
    [
        (binary(900, decimals=1), {}),
        (binary(900), {"threshold": 0.3}),
        (binary(900), {"band": (0.2, 0.7), "review_budget": 0.1}),
        (binary(900).assign(p=lambda frame: np.log(frame.p) * 7), {"score": "p", "best_f1": True}),
        (binary(900, decimals=1).value_counts().reset_index(), {"count": "count", "threshold": 0.4}),
        (multiclass(900), {"variant": "entropy"}),
        (multiclass(900), {"positive": "bee", "threshold": 0.2}),
        (multiclass(900), {"positive": "bee", "band": (0.2, 0.6)}),
        (graded(900), {}),
        (visits(), {"group": "patient_id", "min_recall": 0.8}),
    ],
)
def test_a_rules_own_rows_are_as_planned_expected_and_observed(frame, options):
    found = applied(frame, frame, **options)
    assert found["review_share"]["value"] == pytest.approx(found["planned"]["decisions"]["review"])
    assert (found["shift"]["detected"], found["shift"]["distance"]) == (False, pytest.approx(0, abs=1e-12))
    assert found["expected"]["accuracy"]["value"] is not None
    for key, expected in found["expected"].items():
        assert found["observed"][key]["value"] == pytest.approx(found["planned"][key])
        assert expected["value"] == pytest.approx(found["planned"][key]) or "two classes" in expected["reason"]


def test_rates_agree_with_scikit_learn():
    labelled, new = binary(6000, sharpness=2), binary(3000, seed=1, sharpness=2).query("0.02 < p < 0.98")
    found, flagged = applied(labelled, new, threshold=0.3), new.p >= 0.3
    chances = IsotonicRegression(out_of_bounds="clip").fit(labelled.p, labelled.y_true).predict(new.p)
    expected = {
        "accuracy": np.where(flagged, chances, 1 - chances).mean(),
        "precision": chances[flagged].mean(),
        "recall": chances[flagged].sum() / chances.sum(),
    }
    assert {key: one["value"] for key, one in found["expected"].items()} == pytest.approx(expected, abs=0.004)
    assert found["observed"]["precision"]["value"] == pytest.approx(precision_score(new.y_true, flagged))
    assert found["observed"]["recall"]["value"] == pytest.approx(recall_score(new.y_true, flagged))
    assert found["shift"]["detected"]


@pytest.mark.parametrize("name", ["Two classes", "Groups of 20 rows", "The same, down-sampled and weighted"])
def test_intervals_cover_and_alarms_are_rare(name):
    calm, shifted = trial(WORLDS[name], 30), trial(WORLDS[name], 50, SHIFTED_SPREAD)
    assert calm["alarm"] <= 0.1 and shifted["alarm"] > 0.8
    assert min(calm["accuracy"], shifted["accuracy"]) >= 0.86  # loose, for so few samples


def test_a_shift_must_both_matter_and_be_beyond_chance():
    labelled = binary(30_000)
    slight = applied(labelled, binary(30_000, seed=1, sharpness=1.15))["shift"]
    few = applied(labelled, binary(8, seed=1))["shift"]
    assert not slight["detected"] and 0.02 < slight["distance"] < slight["bar"]
    assert not few["detected"] and few["distance"] > few["bar"]


def test_a_rare_flag_that_triples_is_a_shift():
    labelled, new = binary(5000), binary(5000, seed=1)
    found = applied(labelled, pd.concat([new, *[new.query("p >= 0.99")] * 2]), threshold=0.99)["shift"]
    assert found["detected"] and found["distance"] < found["bar"]


def test_only_the_shifted_month_raises_an_alarm():
    months = [binary(800, seed, 6, 0.4 if seed == 7 else 1).assign(day=f"2025-{seed:02}-15") for seed in range(1, 10)]
    new = pd.concat(months, ignore_index=True)[["p", "day"]]
    new.loc[:9, "day"], new.loc[10:14, "p"] = None, np.nan
    found = applied(binary(4000), new)
    assert [one["period"] for one in found["periods"] if one["shift"]["detected"]] == ["2025-07"]
    first, *_, undated = found["periods"]
    assert (first["rows"], first["unscored"], undated["period"], undated["rows"]) == (790, 5, "(no date)", 10)
    assert found["review_share"]["value"] == found["decisions"]["review"] / len(new)
    assert found["observed"] is None and "nothing without labels can see it" in found["notes"][-1]


def test_a_date_column_can_be_named_and_must_hold_dates():
    new = binary(60).assign(born="1980-01-01", seen=pd.date_range("2025-03-01", periods=60, freq="2h", tz="UTC"))
    assert applied(binary(), new)["periods"] == []
    assert [one["rows"] for one in applied(binary(), new, date="seen")["periods"]] == [12] * 5
    with pytest.raises(InputError, match="holds no dates"):
        applied(binary(), new, date="p")


def test_a_stand_in_date_does_not_stretch_the_periods():
    days = np.r_[np.repeat(np.arange("2025-01-01", "2025-01-04", dtype="M8[D]"), 50), np.datetime64("9999-12-31")]
    found = find_periods(pd.DataFrame({"day": days.astype("M8[s]")}), None)
    names = [found.names[code] for code in np.unique(found.codes)]
    assert names == ["2025-01-01", "2025-01-02", "2025-01-03", "from 2025-01-04"]


def test_labels_for_flagged_rows_alone_judge_precision_but_not_recall():
    new = binary(3000, seed=1).assign(y_true=lambda frame: frame.y_true.where(frame.p >= 0.3))
    found = applied(binary(3000), new, min_recall=0.8, guaranteed=True)
    observed = found["observed"]
    assert not observed["fair_sample"] and any("not a fair sample" in note for note in found["notes"])
    assert observed["recall"]["value"] is None and observed["accuracy"]["value"] is None
    assert holds(observed["precision"], observed["expected"]["precision"]["value"])
    assert observed["promises"] == {"recall": {"target": 0.8, "status": "unclear"}}


def test_a_short_period_is_no_fairer_than_its_file():
    new = binary(1000, seed=1).assign(day="2025-01-01", y_true=lambda frame: frame.y_true.where(frame.p >= 0.5))
    new.loc[[new.p.idxmin(), new.p.idxmax()], "day"] = "2025-01-02"
    assert applied(binary(), new, threshold=0.5)["periods"][1]["observed"]["recall"]["value"] is None


def test_a_random_part_of_the_labels_judges_the_promise():
    new = binary(9000, seed=1).assign(y_true=lambda frame: frame.y_true.where(frame.index % 3 == 0))
    kept = applied(binary(600), new, max_error=0.15)
    broken = applied(
        binary(600), new.assign(y_true=new.y_true.mask(new.index % 4 == 0, 1 - new.y_true)), max_error=0.15
    )
    assert (kept["observed"]["fair_sample"], kept["observed"]["rows"]) == (True, 3000)
    assert [one["observed"]["promises"]["accepted_error"]["status"] for one in (kept, broken)] == ["held", "broken"]
    assert any("too hopeful" in note for note in broken["notes"])


def test_rows_of_a_kind_never_seen_get_no_estimate():
    found = applied(binary().query("p < 0.9"), binary(seed=1)[["p"]], threshold=0.95)["expected"]
    assert found["precision"] == {"value": None, "reason": "The rule's labelled rows held none like these."}


@pytest.mark.parametrize("seed", range(5))
def test_one_sort_counts_as_a_search_for_each_row_does(seed):
    generator = np.random.default_rng(seed)
    scores = generator.choice([-np.inf, -0.0, 0.0, 0.3, 0.1 + 0.2, 1e300, *generator.normal(size=9)], 500)
    kinds, counts = generator.integers(0, 3, 500), generator.integers(1, 9, 500)
    edges, wanted = find_bin_edges(scores, counts, np.arange(1, 50) / 50), np.zeros((3, 16), int)
    np.add.at(wanted, (kinds, assign_bins(scores, edges)), counts)
    assert np.array_equal(SortedRows.of(kinds, scores, counts).counts(np.arange(3), edges), wanted[:, : len(edges) + 1])
    assert len(set(assign_bins(np.array([0.3, 0.1 + 0.2]), edges))) == 1
