"""Weights, groups and a prevalence: how they are found, refused, told of and followed by the fits."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

import errdash
from errdash.analyses.calibration.compute import export_recalibration, measure_gains, recalibrate
from errdash.analyses.rows.present import describe_matches
from errdash.data import sampling
from errdash.evaluation import notes, pairing, recalibration, row_notes
from errdash.evaluation.evaluation import Evaluation
from errdash.evaluation.model_evaluation import assess_learned
from errdash.options import Options
from errdash.problems import InputError
from errdash.report import provenance
from errdash.schema import side_columns
from errdash.ui import url_options
from tests.support.data import study_of
from tests.support.pages import plain
from tests.support.sampled import visits

VISITS = visits()
PLAIN = VISITS.drop(columns="patient_id")
ROW = np.arange(len(PLAIN))
BY_CLASS = np.where(PLAIN.y_true, 1, 20)
RANDOM = np.random.default_rng(1)
UNEVEN = RANDOM.exponential(1, len(ROW)) + 0.5


def view_of(frame, roles=None, **options):
    return Evaluation.of(study_of(frame, **roles or {}), Options.of(options)).focus


@pytest.mark.parametrize(
    ("name", "values", "is_group"),
    [
        ("patient_id", ROW // 100, True),
        ("userID", ROW % 77, True),
        ("doc", ROW // 2, True),
        ("id", ROW // 3, True),
        ("lesion_id", ROW // 4, True),
        ("speaker", [chr(97 + row % 20) * 3 for row in ROW], True),
        ("patient_id", ROW, False),
        ("patient_id", np.maximum(ROW, 3), False),
        ("patient_id", np.where(ROW % 2, ROW, -1), False),
        ("patient", ROW % 2, False),
        ("patient_age", ROW % 70, False),
        ("subject", [chr(97 + row % 20) * 3 for row in ROW], False),
        ("site_id", ROW % 8, False),
        ("region_id", ROW % 60, False),
        ("seed_id", ROW % 60, False),
        ("group", ROW % 3, False),
        ("hadm_id", [f"P{row // 15}" for row in ROW], True),
        ("StudyInstanceUID", [f"1.2.840.113619.2.{row % 12}.77" for row in ROW], True),
        ("encounter", [f"E{code}" for code in RANDOM.integers(0, 100, len(ROW))], True),
        ("stay", RANDOM.choice(RANDOM.integers(10**5, 10**6, 100), len(ROW)), True),
        ("case", np.sort(RANDOM.permutation(ROW // 4 % 100)), True),
        ("tenure", np.sort(RANDOM.integers(18, 90, len(ROW))), False),
        ("tenure", RANDOM.integers(0, 200, len(ROW)), False),
        ("mileage", RANDOM.integers(10_000, 10_200, len(ROW)), False),
        ("mileage", RANDOM.integers(20, 120, len(ROW)) * 1000, False),
        ("site", [f"S{row % 40}" for row in ROW], False),
        ("zip", 10_007 + 131 * (ROW % 60), False),
        ("seen", 20240101 + ROW % 28 + 100 * (ROW % 5), False),
        ("scanner", [f"S{row % 6}" for row in ROW], False),
        ("icd", [f"E{row % 60}.9" for row in ROW], False),
    ],
)
def test_only_a_repeating_id_makes_groups(name, values, is_group):
    view = view_of(PLAIN.assign(**{name: values}))
    assert row_notes.find_role_column(view, "group") == (name if is_group else None)


@pytest.mark.parametrize(
    ("columns", "is_weight"),
    [
        ({"sample_weight": RANDOM.uniform(50, 90, len(ROW))}, True),
        ({"ipw": 1 / RANDOM.uniform(0.1, 1, len(ROW))}, True),
        ({"weight": BY_CLASS}, True),
        ({"weight": UNEVEN / UNEVEN.mean()}, True),
        ({"w": np.where(PLAIN.y_prob < 0.3, 50, 1)}, True),
        ({"weight": 3 + ROW % 4, "stratum": ROW % 4}, True),
        ({"count": BY_CLASS}, True),
        ({"weight": RANDOM.choice([1, 2, 5, 10], len(ROW))}, False),
        ({"weight": RANDOM.uniform(1, 30, len(ROW))}, False),
        ({"w": RANDOM.normal(1, 0.2, len(ROW))}, False),
        ({"class_weight": np.where(PLAIN.y_true, 1 / PLAIN.y_true.mean(), 1 / (1 - PLAIN.y_true.mean()))}, False),
        ({"weight": RANDOM.normal(75, 12, len(ROW)).round()}, False),
        ({"birth_weight": RANDOM.uniform(1, 5, len(ROW))}, False),
        ({"sample_weight": 1}, False),
    ],
)
def test_only_a_sampling_weight_is_used_unasked(columns, is_weight):
    frame, name = PLAIN.assign(**columns), next(iter(columns))
    view, is_right = view_of(frame), (PLAIN.y_prob >= 0.5) == PLAIN.y_true
    expected = np.average(is_right, weights=frame[name] if is_weight else None)
    assert view.decisions.matrix.accuracy.value == pytest.approx(expected)
    assert ("is used as the sampling weight" in " ".join(notes.list_all_notes(view))) == is_weight
    assert not notes.list_doubts(view)
    assert view_of(frame, weight="none").decisions.matrix.accuracy.value == pytest.approx(is_right.mean())


@pytest.mark.parametrize(("name", "options"), [("sample_weight", {}), ("stands_for", {"weight": "stands_for"})])
def test_a_weight_is_not_taken_for_the_prediction(name, options):
    weights = np.where((PLAIN.y_true == 0) & (ROW % 10 > 0), 50, 1)
    result = errdash.evaluate(PLAIN[["y_true", "y_prob"]].assign(**{name: weights}), **options)
    is_right = (PLAIN.y_prob >= 0.5) == PLAIN.y_true
    assert result.metrics["accuracy"].value == pytest.approx(np.average(is_right, weights=weights))


@pytest.mark.parametrize("factor", [1e200, 1e-200])
def test_huge_and_tiny_weights_change_no_rate_or_interval(factor):
    usual, scaled = (errdash.evaluate(PLAIN.assign(sample_weight=UNEVEN * times)).metrics for times in (1, factor))
    for key in ("accuracy", "mcc", "roc_auc"):
        assert (scaled[key].value, scaled[key].low) == pytest.approx((usual[key].value, usual[key].low))


def test_a_faulty_or_one_sided_weight_is_asked_about():
    faulty, weighted = PLAIN.assign(sample_weight=ROW - 1), PLAIN.assign(sample_weight=BY_CLASS)
    for source, cause in ((faulty, "negative"), ([weighted, PLAIN], "has none")):
        with pytest.raises(InputError, match=f"{cause}.*--weight"):
            errdash.evaluate(source)
        with pytest.raises(url_options.WeightQuestion, match=cause):
            url_options.evaluate(study_of(source), {})


def test_a_filter_leaves_the_default_positive_label():
    truth = np.where(ROW % 4, "well", "sick")
    frame = PLAIN[["region"]].assign(y_true=truth, y_pred=np.roll(truth, 4 * (ROW[-1] // 8)), late=ROW % 4 == 0)
    frame.loc[:20, "late"] = True
    assert view_of(frame).label == view_of(frame, where=["late = True"]).label == "sick"


@pytest.mark.parametrize(
    ("values", "fault"),
    [(ROW - 1, "negative"), (np.where(ROW == 5, np.nan, 1), "missing"), (0, "0 in every row"), ("heavy", "numbers")],
)
def test_bad_weights_are_refused_and_the_dashboard_asks(values, fault):
    frame = PLAIN.assign(mass=values)
    with pytest.raises(InputError, match=f"{fault}.*--weight"):
        errdash.evaluate(frame, weight="mass")
    with pytest.raises(url_options.WeightQuestion, match=fault):
        url_options.evaluate(study_of(frame), {"weight": "mass", "prevalence": "0.1"})


def test_a_row_that_weighs_nothing_is_left_out_with_a_note():
    view = view_of(PLAIN.assign(w=ROW % 3), weight="w")
    assert len(view.test_rows) == 400 and "Left out 200 rows" in " ".join(notes.list_all_notes(view))


def test_a_count_that_follows_the_class_is_the_weight():
    frame = PLAIN.assign(n=BY_CLASS)
    assert view_of(frame, {"count": "n"}).test_rows.row_count == len(frame)
    assert view_of(frame, {"count": "n"}, weight="none").test_rows.row_count == BY_CLASS.sum()
    assert view_of(PLAIN.assign(n=ROW % 7 + 1), {"count": "n"}).test_rows.sampling.is_simple
    assert (
        view_of(frame, {"count": "n"}).decisions.counts.precision
        == view_of(frame, weight="n").decisions.counts.precision
    )


def test_groups_can_be_changed_and_turned_off():
    found, off, few = view_of(VISITS), view_of(VISITS, no_groups=True), view_of(VISITS, group="region")
    assert off.decisions.matrix.accuracy == view_of(PLAIN).decisions.matrix.accuracy != found.decisions.matrix.accuracy
    assert "--no-groups" in " ".join(notes.list_all_notes(found)) and "patient_id" not in side_columns.list_usable(
        found.test_rows
    )
    assert (
        "only 3 groups" in " ".join(notes.list_all_notes(few)) and "5 groups" in recalibration.find_problem(few).message
    )


def test_rows_without_a_group_stand_alone_and_folds_keep_groups_whole():
    view = view_of(VISITS.assign(patient_id=VISITS.patient_id.mask(ROW < 20)))
    assert sampling.count_groups(view.test_rows) == 58 + 20
    folds = sampling.assign_folds(view.test_rows, 5)
    assert (np.ptp(folds[20:].reshape(-1, 10), axis=1) == 0).all() and len(set(folds)) == 5


def test_the_report_says_what_is_in_force():
    options = {"weight": "w", "prevalence": 0.02}
    frame = VISITS.assign(w=BY_CLASS)
    first_page = plain(errdash.evaluate(frame, sections=["classification"], **options).to_html().split("</section>")[0])
    assert "weighted by “w” and to 2% “1” in real use; intervals count 60 groups of “patient_id”." in first_page
    evaluation, _ = url_options.evaluate(study_of(frame), {"weight": "w", "no_groups": "1"})
    assert {"--weight", "w", "--no-groups"} <= set(provenance.list_arguments(evaluation))


def test_a_prevalence_stays_with_its_label():
    chosen = {"prevalence": "0.02", url_options.PREVALENCE_OF: "1", "positive": "0"}
    assert url_options.evaluate(study_of(PLAIN), chosen)[0].options.prevalence == 0.98


def test_recalibration_follows_the_weights():
    weights = BY_CLASS * (1 + ROW % 3 / 2)
    view = view_of(PLAIN.assign(w=weights), weight="w")
    log_odds = np.log(PLAIN.y_prob / (1 - PLAIN.y_prob)).to_frame()
    line = LogisticRegression(C=1e9, tol=1e-9).fit(log_odds, PLAIN.y_true, sample_weight=weights)
    found = recalibrate(view.test_rows, view.positive)
    assert list(found.parameters.values()) == pytest.approx([line.coef_[0, 0], line.intercept_[0]], abs=1e-3)
    for gain in measure_gains(view, view.positive):
        losses = (found.methods[gain.method] - PLAIN.y_true) ** 2
        assert gain.brier.value == pytest.approx(np.average(losses, weights=weights))
    assert np.average(found.methods["isotonic"], weights=weights) == pytest.approx(0.021, abs=0.008)
    assert list(export_recalibration(view, view.positive).w) == list(weights)


def test_a_learned_chance_and_the_rows_table_follow_the_weights():
    is_wrong = (PLAIN.y_prob >= 0.5) != PLAIN.y_true
    weights = np.where(is_wrong, 1, 10)
    view = view_of(PLAIN.assign(w=weights), weight="w", learn="region")
    chances = assess_learned(view, "learned").chances
    assert np.average(chances, weights=weights) == pytest.approx(np.average(is_wrong, weights=weights), abs=0.015)
    right = (~is_wrong).sum()
    assert describe_matches(view, ~is_wrong.to_numpy()) == f"{right:,} rows ({10 * right:,} when weighted)"


def test_paired_files_share_the_groups_that_one_of_them_names():
    first, second = pairing.align_models(*Evaluation.of(study_of([PLAIN, VISITS]), Options()).models)
    assert (
        first.decisions.matrix.accuracy == second.decisions.matrix.accuracy == view_of(VISITS).decisions.matrix.accuracy
    )


def test_a_stray_word_among_the_weights_is_named_and_not_passed_over():
    frame = PLAIN.assign(sample_weight=np.where(ROW == 3, "about 20", BY_CLASS.astype(str)))
    with pytest.raises(InputError, match="“sample_weight” must hold numbers, but holds “about 20”"):
        errdash.evaluate(frame).to_dict()
    kinds = PLAIN.assign(sample_weight=np.where(ROW % 2, "light", "heavy"))
    assert errdash.evaluate(kinds).metrics["accuracy"] == errdash.evaluate(PLAIN).metrics["accuracy"]


def test_weights_that_sum_to_one_count_as_many_rows_as_there_are():
    result = errdash.evaluate(PLAIN.assign(sample_weight=UNEVEN / UNEVEN.sum()))
    counts = result.to_dict()["models"][0]["positive"]
    is_found = (PLAIN.y_true == 1) & (PLAIN.y_prob >= 0.5)
    assert counts["tp"] == pytest.approx(UNEVEN[is_found].sum() / UNEVEN.mean())


def test_every_kind_of_faulty_weight_is_named_at_once():
    weights = np.select([ROW == 7, ROW == 20], [-1, np.nan], UNEVEN)
    with pytest.raises(InputError, match=r"missing in .*21.* and negative in .*8"):
        errdash.evaluate(PLAIN.assign(sample_weight=weights))
