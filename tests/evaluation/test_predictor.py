"""Learned predictors and recalibrations as plain numbers, and the rows that fit, certify and judge them."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.special import expit, logit, softmax
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

import errdash
from benchmarks import learned
from errdash.analyses.calibration.compute import export_all_recalibrations
from errdash.data.dataset import Dataset
from errdash.data.output import ModelOutput
from errdash.evaluation import recalibration
from errdash.policy import boosting, learning
from errdash.policy.predictor import Feature, Predictor
from errdash.policy.trees import Split, Trees
from errdash.problems import InputError
from tests.support.data import model_dict, multiclass, view_of, with_sides
from tests.support.rules import reloaded_predictor, reloaded_recalibrator

NAMES = ["ant", "bee", "cat"]
LEARNED = {"learn": "site,age,day", "variant": "learned"}
FRAME = with_sides(2000).assign(part=lambda rows: np.where(rows.index % 3, "a", "b"), case=lambda rows: rows.index // 4)
SMALL = Predictor(
    (Feature("text", "site", ("1", "x")), Feature("number", "age")),
    Trees(-1.0, ((Split(0, (0,), False, 1, 2), 0.5, Split(1, 40.0, True, 3, 4), -0.25, 1.0),)),
)


def outputs_of(table):
    return Dataset("model", ModelOutput(("0", "1"), np.zeros(len(table), np.int8)), table=table)


def fit_trees(features, values, is_wrong, weights=None):
    return boosting.exported(boosting.fit(features, values, is_wrong, weights), features)


@pytest.mark.parametrize(("kept", "rows"), [(5, 6000), (60, 6000), (60, 2 * boosting.LARGE_ROWS)])
def test_saved_trees_predict_new_rows_as_well_as_scikit_learn(kept, rows):
    generator = np.random.default_rng(kept)
    table = pd.DataFrame(
        {
            "size": np.where(generator.random(rows) < 0.2, np.nan, generator.normal(size=rows).round(1)),
            "shop": pd.Series(generator.integers(0, 50, rows)).map("s{}".format).mask(generator.random(rows) < 0.1),
            "day": pd.Timestamp("2025-01-01") + pd.to_timedelta(generator.integers(0, 99, rows), unit="D"),
            "kind": generator.choice(["a", "b"], rows),
        }
    )
    odds = 2 * table["size"].isna() + 2 * table.shop.str.contains("[147]$", na=True) + (table.day.dt.month == 2)
    is_wrong = generator.random(rows) < expit(odds + (table.kind == "a") - 3).to_numpy()
    shops = Feature("text", "shop", tuple(f"s{number}" for number in reversed(range(kept))))
    features = (Feature("number", "size"), shops, Feature("date", "day"), Feature("text", "kind", ("z", "b", "a")))
    values, training, new = (
        [feature.values(outputs_of(table)) for feature in features],
        slice(0, None, 2),
        slice(1, None, 2),
    )
    trees = fit_trees(features, [column[training] for column in values], is_wrong[training])
    predictor, matrix = reloaded_predictor(Predictor(features, trees)), np.column_stack(values)
    oracle = HistGradientBoostingClassifier(
        learning_rate=0.06, max_leaf_nodes=8, early_stopping=True, categorical_features=[1, 3], random_state=0
    ).fit(matrix[training], is_wrong[training])
    loss = log_loss(is_wrong[new], predictor.chances(outputs_of(table))[new])
    assert loss < 1.01 * log_loss(is_wrong[new], oracle.predict_proba(matrix[new]))
    unseen, missing = (predictor.chances(outputs_of(table.assign(kind=kind))) for kind in ("new", None))
    assert unseen == approx(missing)
    assert {node.feature for tree in predictor.trees.trees for node in tree if isinstance(node, Split)} == {0, 1, 2, 3}


def test_more_doubt_never_lowers_the_chance_of_an_error():
    generator, features = np.random.default_rng(0), [Feature("score", "confidence"), Feature("number", "age")]
    doubt, age = generator.random((2, 8000))
    is_wrong = generator.random(8000) < 0.2 + 0.5 * doubt + 0.2 * np.sin(12 * doubt + 6 * age)
    grid = np.meshgrid(np.linspace(-1, 2, 300), np.linspace(0, 1, 20))
    chances = fit_trees(features, [doubt, age], is_wrong).chances([axis.ravel() for axis in grid]).reshape(20, 300)
    assert np.diff(chances).min() >= 0 and (chances[:, -1] > chances[:, 0] + 0.2).all()


def test_weights_set_the_chances_and_useless_columns_do_no_harm():
    generator, features = np.random.default_rng(0), [Feature("number", name) for name in ("size", "empty", "flat")]
    size = generator.choice([-1.0, 1.0, np.nan], 9000)
    is_wrong = generator.random(9000) < np.where(size < 0, 0.1, np.where(size > 0, 0.5, 0.25))
    trees = fit_trees(features, [size, np.full(9000, np.nan), np.ones(9000)], is_wrong, np.where(is_wrong, 3.0, 1.0))
    chances = trees.chances([np.array([-1e300, -0.1, 0.1, 1e300, np.nan]), np.zeros(5), np.full(5, np.nan)])
    assert chances == approx([0.25, 0.25, 0.75, 0.75, 0.5], abs=0.04)


def test_a_column_scores_alike_however_a_new_file_types_it():
    expected = expit(np.array([0.5, -0.25, 1.0]) - 1)
    for site, age in ((["1", "y", None], [9, None, 50]), ([1.0, 7.0, None], ["9", None, "50"])):
        assert SMALL.chances(outputs_of(pd.DataFrame({"site": site, "age": age}))) == approx(expected)
    days = pd.DataFrame({"day": ["2025-03-01", None]})
    dates = [Feature("date", "day").values(outputs_of(one)) for one in (days, days.apply(pd.to_datetime))]
    np.testing.assert_array_equal(*dates)
    with pytest.raises(InputError, match="needs a number in “age”, not “old”"):
        SMALL.chances(outputs_of(pd.DataFrame({"site": ["x"], "age": ["old"]})))
    with pytest.raises(InputError, match="needs the column “age”"):
        SMALL.chances(outputs_of(pd.DataFrame({"site": ["x"]})))


@pytest.mark.parametrize(
    "options", [{}, {"threshold": 0.3, "where": "age > 30"}, {"band": (0.4, 0.6)}, {"choose_on": "part = a"}]
)
def test_the_counts_are_those_of_the_reloaded_predictor(options):
    view = view_of(FRAME, **LEARNED, **options, review_budget=0.2)
    rows = view.decisions.decided_rows
    accepted = view.decisions.reject_rule.accepts(reloaded_predictor(view.policy.predictor).chances(rows))
    assert view.decisions.triage.accepted == accepted.sum()
    assert view.decisions.triage.missed == (rows.output.predicted != rows.truth)[accepted].sum()
    planned = view.tuning.decide(view.policy).triage
    assert 0.15 < planned.reviewed / planned.rows <= 0.2


@pytest.mark.parametrize("options", [{}, {"choose_on": "part = a"}])
def test_only_the_training_half_shapes_the_predictor(options):
    view = view_of(FRAME, **LEARNED, **options, group="case", max_error=0.2)
    trained = FRAME.index.isin(
        view.tuning_rows.numbers()[learning.training_mask(view.tuning_rows, view.tuning_rows)] - 1
    )
    certifying = view.tuning.decide(view.policy).dataset
    assert not set(FRAME.case[trained]) & set(certifying.table.case)
    assert (
        view.decisions.reject_rule.guarantee.certificate.accepted == view.tuning.decide(view.policy).triage.accepted > 0
    )
    changed = FRAME.assign(y_true=FRAME.y_true.where(trained, 1 - FRAME.y_true), site=FRAME.site.where(trained, "Z"))
    assert view_of(changed, **LEARNED, **options, group="case").policy.predictor == view.policy.predictor


def test_the_report_tells_training_rows_from_fresh_ones():
    result = errdash.evaluate(FRAME, **LEARNED, max_error=0.2)
    found = result.to_dict()["models"][0]
    everything, fresh = found["rejection"], found["rejection"]["not_trained_on"]
    assert [one["accepted"] + one["reviewed"] for one in (everything, fresh)] == [2000, 1000]
    assert found["guarantee"]["coverage"] == pytest.approx(fresh["accepted"] / 1000)
    assert "training rows may flatter it" in " ".join(result.to_text(full=True).split())
    assert "certified on 1,000 rows of the other half" in result.to_html()


def test_recalibration_is_fitted_on_the_basis_and_measured_on_the_rest():
    frame = FRAME.assign(p=expit(2 * logit(FRAME.p.clip(0.001, 0.999)) + 1))
    basis, reported = frame[frame.part == "a"], frame[frame.part == "b"]
    fit = LogisticRegression(C=1e9, tol=1e-9).fit(logit(basis[["p"]]), basis.y_true)
    expected = fit.predict_proba(logit(reported[["p"]]))[:, 1]
    found = model_dict(frame, choose_on="part = a", recalibrate=True)["recalibration"]["positive"]
    assert found["logistic"]["brier"]["value"] == approx(np.mean((expected - reported.y_true) ** 2), rel=1e-4)
    view = view_of(frame, choose_on="part = a", recalibrate=True)
    columns = reloaded_recalibrator(recalibration.fit_recalibrator(view)).columns_for(view.test_rows)
    assert columns["prob_1_logistic"] == approx(expected, abs=1e-4)
    for name, values in columns.items():
        assert export_all_recalibrations(view)[name].to_numpy() == approx(values)


def test_a_recalibrator_scales_every_class():
    frame = multiclass(500, NAMES)
    assert recalibration.fit_recalibrator(view_of(frame)) is None
    view = view_of(frame, recalibrate=True)
    found = recalibration.fit_recalibrator(view)
    expected = softmax(np.log(frame[NAMES].to_numpy()) / found.temperature, axis=1).max(axis=1)
    assert found.columns_for(view.test_rows)["confidence_temperature"] == approx(expected)


def test_the_guarantee_holds_for_the_deployed_predictor_on_new_rows():
    errors, coverage = learned.simulate(10)
    assert (errors > learned.MAX_ERROR).sum() <= 1 and coverage.mean() > 0.35
