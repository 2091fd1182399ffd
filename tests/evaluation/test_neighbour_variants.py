"""What a row is measured against, from the table to the scores."""

from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import NearestNeighbors

import errdash
from errdash.applying.reference_file import attach_reference
from errdash.evaluation.evaluation import Evaluation
from errdash.evaluation.model_evaluation import with_example_review, without_training_rows
from errdash.metrics import neighbours
from errdash.options import Options
from errdash.policy.neighbours import find_similar
from errdash.problems import InputError
from errdash.study import loading
from errdash.study.related_files import USUAL_RUN_PATTERN
from errdash.tables.load import load_frame, load_path
from tests.support.neighbours import draw_table

KEYS = ["neighbours", "distance", "trust"]


def evaluate(table, **keywords):
    options = Options.of(keywords)
    return Evaluation.of(loading.load(table, options), options).focus


def compute_scores(model):
    return np.array([model.error_question(variant).ranked() for variant in model.variants[-3:]])


def compute_plain_disagreement(table, reference):
    search = NearestNeighbors(n_neighbors=10, metric="cosine").fit(np.stack(reference.embedding))
    nearest = search.kneighbors(None if table is reference else np.stack(table.embedding), return_distance=False)
    return (reference.y_true.to_numpy()[nearest] != table.y_pred.to_numpy()[:, None]).mean(axis=1)


def assert_measured_against(values, table, reference):
    assert np.isclose(values, compute_plain_disagreement(table, reference)).mean() > 0.97  # but for near ties


@pytest.fixture
def searches(monkeypatch):
    calls, search = [], neighbours.find_neighbourhoods
    monkeypatch.setattr(neighbours, "find_neighbourhoods", lambda *args: calls.append(len(args[0])) or search(*args))
    return calls


def test_they_are_offered_and_confidence_stays_the_default(searches):
    table = draw_table()
    model = evaluate(table, review_budget=0.1)
    assert [variant.key for variant in model.variants] == ["confidence", *KEYS]
    assert (model.variant.key, searches) == ("confidence", [])
    assert_measured_against(compute_scores(model)[0], table, table)
    assert searches == [len(table)]


def test_a_model_with_labels_only_has_them_too():
    table = draw_table().drop(columns="confidence")
    result = errdash.evaluate(table)
    assert list(result.to_dict()["models"][0]["variants"]) == KEYS
    assert "Neighbours" in (report := result.to_html()) and "unrounded scores" not in report
    assert with_example_review(evaluate(table)).has_training_rows
    assert evaluate(table, review_budget=0.2).policy.neighbours.key == "neighbours"


def test_right_or_wrong_rows_take_their_neighbours_grades():
    table = draw_table()
    is_right = table.embedding.str[0] > 0
    model = evaluate(table[["embedding"]].assign(correct=is_right))
    assert [variant.key for variant in model.variants] == ["neighbours", "distance"]
    assert roc_auc_score(~is_right, model.error_question().ranked()) > 0.85


def test_a_raw_score_keeps_the_key_distance_and_a_threshold_searches_nothing_again(searches):
    table = draw_table(classes=2).drop(columns=["confidence", "y_pred"])
    table["decision_function"] = 3 * np.random.default_rng(0).normal(2.0 * (table.y_true == "c1") - 1)
    study = loading.load(table, Options(score=("decision_function",), score_label="c1"))
    for threshold in (None, 2.0):
        model = Evaluation.of(study, Options(threshold=threshold)).focus
        assert [variant.key for variant in model.variants][1:] == ["neighbours", "embedding_distance", "trust"]
        decided = table.assign(y_pred=np.where(table.decision_function >= (threshold or 0), "c1", "c0"))
        assert_measured_against(compute_scores(model)[0], decided, decided)
    assert searches == [len(table)]


@pytest.mark.parametrize("column", ["patient_id", "id", None])
@pytest.mark.parametrize("rule", [{}, {"variant": "trust"}])
def test_no_truth_of_its_own_or_of_its_group_changes_a_score(column, rule):
    table, own = draw_table(), 1
    table.embedding[0][:] = np.stack(table.embedding[table.y_true == "c0"]).mean(axis=0)  # a neighbour of many
    if column:
        own = 4
        table[column] = [f"p{number // own}" for number in range(len(table))]
        table["embedding"] = [table.embedding[row - row % own] + 0.01 * (row % own) for row in range(len(table))]
    flipped = table.assign(y_true=np.where(table.index < own, np.where(table.y_true == "c0", "c1", "c0"), table.y_true))
    keywords = rule | ({"group": column} if column == "patient_id" else {})
    models = [evaluate(rows, **keywords) for rows in (table, flipped)]
    before, after = (np.vstack([compute_scores(model), model.decisions.error_scores()]) for model in models)
    np.testing.assert_array_equal(before[:, :own], after[:, :own])
    assert (before != after).any()


def test_noise_foresees_nothing_even_with_copies():
    table = draw_table(1500)
    table["embedding"] = list(np.random.default_rng(1).normal(size=(1500, 16)))
    table = pd.concat([table, table], ignore_index=True)
    for values in compute_scores(evaluate(table)):
        assert roc_auc_score(table.y_true != table.y_pred, values) == pytest.approx(0.5, abs=0.06)


def test_a_filter_and_the_order_of_the_rows_change_no_score():
    table = draw_table().drop(columns="confidence").assign(site=["a", "b"] * 300)
    whole = evaluate(table, variant="trust")
    narrow = evaluate(table, where=["site = b"])
    np.testing.assert_array_equal(compute_scores(narrow), compute_scores(whole)[:, 1::2])
    backwards = evaluate(table[::-1].reset_index(drop=True), variant="trust")
    np.testing.assert_array_equal(backwards.decisions.error_scores()[::-1], whole.decisions.error_scores())


def test_a_rule_is_chosen_and_judged_on_rows_outside_its_reference():
    table = draw_table(1200)
    model = evaluate(table, variant="neighbours", max_error=0.1)
    judged = without_training_rows(model)
    is_judged = table.index.isin(judged.test_rows.numbers() - 1)
    assert is_judged.sum() == 600 == len(model.tuning.decide(model.policy).dataset)
    assert_measured_against(judged.decisions.error_scores(), table[is_judged], table[~is_judged])
    assert model.policy.promises


@pytest.mark.parametrize("as_file", [False, True])
def test_no_test_label_reaches_a_score(as_file):
    table = draw_table().assign(split=["val", "test"] * 300)
    changed = table.assign(y_true=np.where(table.split == "test", table.y_true.to_numpy()[::-1], table.y_true))
    if as_file:
        models = [evaluate(rows[1::2], choose_on_file=[rows[::2]]) for rows in (table, changed)]
    else:
        models = [evaluate(rows, choose_on=["split = val"]) for rows in (table, changed)]
    np.testing.assert_array_equal(*map(compute_scores, models))


def test_training_rows_are_the_reference_and_leave_every_other_row_to_the_rule():
    table = draw_table().assign(split=["train", "test"] * 300)
    model = evaluate(table, variant="neighbours", review_budget=0.1)
    assert not model.has_training_rows
    assert_measured_against(model.decisions.error_scores(), table[1::2], table[::2])


def test_a_reference_is_taken_without_the_rows_that_are_judged():
    table = draw_table()
    judged, given = table[:200], table[["y_true", "embedding"]]
    assert_measured_against(compute_scores(evaluate(judged, reference=given))[0], judged, table[200:])
    assert evaluate(table, reference=given, variant="trust").has_training_rows  # it only repeats them


def test_a_reference_that_does_not_fit_is_refused():
    table = draw_table()
    with pytest.raises(InputError, match="8 numbers a row"):
        errdash.evaluate(table, reference=draw_table(width=8))
    with pytest.raises(InputError, match="at least 40"):
        errdash.evaluate(table[:500], reference=table[590:])
    with pytest.raises(InputError, match="these rows have none"):
        errdash.evaluate(table.drop(columns="embedding"), reference=table)


def test_rows_of_unknown_classes_or_without_a_vector_are_nobodys_neighbours():
    table = draw_table()
    table.loc[:59, "y_true"] = "other"
    table["embedding"] = [None if 60 <= row < 70 else vector for row, vector in enumerate(table.embedding)]
    table.loc[70:74, "y_pred"] = None
    model = evaluate(table, unknown=["other"], variant="neighbours", reject_threshold=1.0)
    values = compute_scores(model)
    assert np.isinf(values[:, 60:75]).all()
    assert np.flatnonzero(model.decisions.doubtful()).tolist() == list(range(60, 75))
    assert_measured_against(values[0, :60], table[:60], table[70:])
    assert errdash.evaluate(table, unknown=["other"], variant="trust", review_budget=0.1).to_html()


def test_corrected_labels_are_those_of_the_reference():
    table = draw_table().assign(id=[f"r{row}" for row in range(600)])
    corrected = table.assign(y_true=np.where(table.index < 200, "c0", table.y_true))
    model = evaluate(table, checked=pd.DataFrame({"id": table.id[:200], "checked_label": "c0"}))
    assert_measured_against(compute_scores(model)[0], corrected, corrected)


def test_weights_count_in_the_figures_and_not_among_the_neighbours():
    table = draw_table().assign(sample_weight=np.tile([1.0, 5.5], 300))
    values = compute_scores(evaluate(table))[0]
    assert_measured_against(values, table, table)
    area = errdash.evaluate(table).to_dict()["models"][0]["variants"]["neighbours"]["roc_auc_wrong"]["value"]
    assert area == pytest.approx(roc_auc_score(table.y_true != table.y_pred, values, sample_weight=table.sample_weight))


@pytest.mark.parametrize("key", KEYS)
@pytest.mark.parametrize("kind", ["half", "frame", "file"])
def test_a_score_is_the_same_once_its_reference_is_attached_again(tmp_path, key, kind):
    table, path = draw_table(), tmp_path / "rows.parquet"
    given = table[300:].rename(columns={"embedding": "vector"}) if kind == "file" else table
    given.to_parquet(path)
    rows = {"half": path, "frame": table, "file": table[:300]}[kind]
    model = evaluate(rows, variant=key, reference=path if kind == "file" else None)
    score = model.policy.neighbours
    variant = attach_reference(score, load_frame(table.copy(), "again") if kind == "frame" else load_path(path))
    np.testing.assert_array_equal(
        variant.compute(model.test_rows.take(np.arange(9))).values, model.decisions.error_scores()[:9]
    )
    assert len(str(asdict(score))) < 1000
    for other in (draw_table(seed=1), table[:50], table.drop(columns="embedding")):
        with pytest.raises(InputError, match="has other contents"):
            attach_reference(score, load_frame(other, "other"))


def test_similar_rows_are_the_nearest_but_for_the_row_itself():
    table = draw_table()
    expected = NearestNeighbors(n_neighbors=5, metric="cosine").fit(np.stack(table.embedding)).kneighbors()
    positions, distances = find_similar(evaluate(table).test_rows, 3, 5)
    assert positions.tolist() == expected[1][3].tolist()
    np.testing.assert_allclose(distances, expected[0][3], atol=1e-5)


def test_runs_that_were_joined_never_see_the_same_row_again(tmp_path):
    table = draw_table().assign(site=["a", "b"] * 300)
    noise = np.random.default_rng(1).normal(size=(600, 16))
    paths = [tmp_path / f"model_seed{seed}.parquet" for seed in (0, 1)]
    for seed, path in enumerate(paths):
        table.assign(embedding=list(noise + 0.01 * seed), confidence=table.confidence - seed / 100).to_parquet(path)
    keywords = {"run_pattern": USUAL_RUN_PATTERN, "variant": "trust"}
    model = evaluate(paths, **keywords)
    assert roc_auc_score(model.error_question().event(), model.error_question().ranked()) == pytest.approx(0.5, abs=0.1)
    judged = without_training_rows(model).test_rows
    narrow = without_training_rows(evaluate(paths, where=["site = b"], **keywords)).test_rows
    assert narrow.origin.positions.tolist() == judged.origin.positions[judged.table.site == "b"].tolist()
