"""Expected and observed rates on new rows, shifts, and periods."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from sklearn.isotonic import IsotonicRegression
from sklearn.metrics import precision_score, recall_score

import errdash
from benchmarks.monitoring import WORLDS, trial
from errdash.analyses.new_data.compute import as_dict
from errdash.applying.decide import decide
from errdash.applying.expectation import find_positive_share
from errdash.applying.monitoring import find_periods, monitor
from errdash.applying.rule import SavedRule
from errdash.evaluation.evaluation import Evaluation
from errdash.metrics.arrays import SortedRows, assign_bins, find_bin_edges
from errdash.metrics.shift import fit_share_shift
from errdash.options import Options
from errdash.problems import InputError
from errdash.study import loading
from errdash.tables.load import load_frame
from tests.support.data import binary, multiclass
from tests.support.rules import wide_table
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


@pytest.mark.parametrize(
    "name", ["Two classes", "Groups of 20 rows", "The same, and the new rows too", "Ten classes, overconfident"]
)
def test_intervals_cover_and_alarms_are_rare(name):
    shifts = trial(WORLDS[name], 30)
    assert shifts["none"]["alarm"] <= 0.1 and shifts["inputs"]["alarm"] > 0.8
    assert min(shift["accuracy"] for shift in shifts.values()) >= 0.86  # loose, for so few samples


def two_normals(rows, share, seed):
    """Each class scores alike whatever its share. The probability is right where 10% are positive."""
    generator = np.random.default_rng(seed)
    truth = generator.random(rows) < share
    return pd.DataFrame({"y_true": truth * 1, "p": expit(2 * generator.normal(2 * truth) - 2 + logit(0.1))})


@pytest.mark.parametrize("share", [0.03, 0.15, 0.3])
@pytest.mark.parametrize("options", [{"threshold": 0.3}, {"band": (0.05, 0.5)}, {"band": (0.05, 1.0)}])
def test_intervals_hold_when_the_positives_share_moves(share, options):
    new = two_normals(20_000, share, 1)
    expected = applied(two_normals(20_000, 0.1, 0), new[["p"]], **options)["expected"]
    low, high = options.get("band", (0.3, 0.3))
    assert holds(expected["caught" if low < high else "recall"], recall_score(new.y_true, new.p >= low))
    if high < 1:
        precision = precision_score(new.y_true, new.p >= high)
        assert holds(expected["precision"], precision) and abs(expected["precision"]["value"] - precision) > 0.05


def test_intervals_stay_narrow_when_nothing_moves():
    precision = applied(two_normals(20_000, 0.1, 0), two_normals(20_000, 0.1, 1), threshold=0.3)["expected"][
        "precision"
    ]
    assert precision["high"] - precision["low"] < 0.09


def test_the_precision_of_one_class_among_many_allows_for_its_share():
    new = multiclass(20_000, seed=1).query("y_true == 'bee' or index % 3 == 0")
    found = applied(multiclass(10_000), new, positive="bee", threshold=0.3)
    assert holds(found["expected"]["precision"], found["observed"]["precision"]["value"])


@pytest.mark.parametrize(
    "options",
    [{}, {"threshold": 1.0}, {"band": (0.05, 0.5)}, {"band": (0.05, 1.0)}, {"band": (0.05, 1.0), "review_budget": 0.1}],
)
def test_the_share_of_positives_follows_from_a_rules_rates(options):
    labelled, asked = two_normals(3000, 0.1, 0), Options(**options)
    rule = SavedRule.of(Evaluation.of(loading.load(labelled, asked), asked))
    assert find_positive_share(rule.reference) == pytest.approx(labelled.y_true.mean())


def test_a_rule_of_version_1_allows_for_moved_shares():
    folder = Path(__file__).parent / "version-1"
    rule, rows = errdash.Rule.load(folder / "threshold.json"), wide_table(1, 6000)
    found = rule.apply(rows[(rows.y == 0) | (rows.index % 4 == 0)]).to_dict()
    expected, observed = found["expected"]["precision"], found["observed"]["precision"]["value"]
    assert holds(expected, observed) and expected["value"] > observed + 0.1


def test_the_fitted_share_is_where_em_ends():
    chances = two_normals(5000, 0.25, 0).p.to_numpy()
    share = 0.1
    for _ in range(200):
        positive, negative = chances * share / 0.1, (1 - chances) * (1 - share) / 0.9
        share = np.mean(positive / (positive + negative))
    log_odds, _ = fit_share_shift(0.1, chances, np.ones(5000), 1e9, 1e9)
    assert expit(logit(0.1) + log_odds) == pytest.approx(share, abs=1e-6)


def monitor_sampled(labelled, new, sampling, **options):
    asked = Options(**options)
    rule = SavedRule.of(Evaluation.of(loading.load(labelled, asked), asked))
    return monitor(rule, replace(decide(rule, load_frame(new)), **sampling))


def test_new_rows_count_by_their_weights():
    new = two_normals(20_000, 0.1, 1).query("y_true == 1 or index % 10 == 0")
    new = new.assign(day=np.where(new.index < 10_000, "2025-01-01", "2025-01-02"))
    weights = np.where(new.y_true, 1.0, 10.0)
    found = monitor_sampled(two_normals(20_000, 0.1, 0), new, {"weights": weights}, threshold=0.3)
    for period, rows in zip(
        (found, *found.periods), (new.p > -1, new.index < 10_000, new.index >= 10_000), strict=True
    ):
        precision = precision_score(new.y_true[rows], new.p[rows] >= 0.3, sample_weight=weights[rows])
        assert period.observed.rates["precision"].value == pytest.approx(precision)
        assert period.flagged.value == pytest.approx(np.average(new.p[rows] >= 0.3, weights=weights[rows]))
        assert period.expected["precision"].low < precision < period.expected["precision"].high
        assert period.rows == rows.sum() and not period.shift.detected


def test_the_scale_of_the_weights_changes_nothing():
    labelled, new = binary(2000), binary(500, seed=1)
    plain, light = (
        monitor_sampled(labelled, new, sampling, threshold=0.3) for sampling in ({}, {"weights": np.full(500, 1e-4)})
    )
    assert vars(light.expected["recall"]) == pytest.approx(vars(plain.expected["recall"]))


def test_copies_within_a_group_add_no_certainty():
    labelled, new = binary(3000), binary(60, seed=1)
    copies = new.loc[new.index.repeat(50)]
    alone, grouped = (
        monitor_sampled(labelled, copies, sampling, min_recall=0.8, guaranteed=True)
        for sampling in ({}, {"group_ids": pd.Series(copies.index)})
    )
    assert alone.observed.promises[0].verdict in ("held", "broken")
    assert grouped.observed.promises[0].verdict == "too few rows to tell"
    assert grouped.expected["accuracy"].high - grouped.expected["accuracy"].low > 0.15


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


@pytest.mark.parametrize(
    "has_label",
    [
        "y_true == 1",
        "y_true == 0",
        "y_true == 1 and p >= 0.5",
        "y_true == 1 and index < 100",
        "y_true == 1 or p < 0.5",
        "y_true == 1 or index % 10 == 0",
        "p > 0.9",
    ],
)
def test_picked_labels_give_no_figure_and_no_verdict(has_label):
    new = binary(3000, seed=1).assign(y_true=lambda frame: frame.y_true.where(frame.eval(has_label)))
    found = applied(binary(3000), new, min_precision=0.8, guaranteed=True)
    observed = found["observed"]
    assert [observed[key]["value"] for key in ("accuracy", "precision", "recall")] == [None] * 3
    assert observed["promises"]["precision"]["status"] == "unclear"
    assert not observed["fair_sample"] and any("not a fair sample" in note for note in found["notes"])


@pytest.mark.parametrize("has_label", ["index % 3 == 0", "p >= 0.5 and index % 3 == 0"])
def test_a_random_part_of_the_flagged_rows_gives_their_precision(has_label):
    new = binary(3000, seed=1)
    labelled = new.query(has_label)
    observed = applied(binary(3000), new.assign(y_true=labelled.y_true), threshold=0.5)["observed"]
    assert observed["precision"]["value"] == pytest.approx(precision_score(labelled.y_true, labelled.p >= 0.5))


def test_a_fair_sample_may_show_a_perfect_precision():
    new = binary(3000, seed=1).assign(y_true=lambda frame: (frame.p >= 0.5).astype(int).where(frame.index % 3 == 0))
    assert applied(binary(3000), new, threshold=0.5)["observed"]["precision"]["value"] == 1


def test_labels_for_some_of_many_classes_give_no_accuracy():
    new = multiclass(3000, seed=1).assign(y_true=lambda frame: frame.y_true.where(frame.y_true != "bee"))
    assert applied(multiclass(3000), new)["observed"]["accuracy"]["value"] is None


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
