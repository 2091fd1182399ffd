"""Learned variants: from texts and embeddings, and never behind the score that they start from."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pydantic import ValidationError
from pytest import approx
from scipy import sparse
from scipy.special import expit, logit
from scipy.stats import rankdata
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import errdash
from benchmarks.learned import WORDS, draw_columns, draw_texts, draw_vectors
from errdash.applying import predictor_format
from errdash.data import phrases
from errdash.data.dataset import error_mask
from errdash.policy import learning, linear, predictor, vocabulary
from errdash.problems import InputError
from tests.support.data import view_of
from tests.support.rules import reloaded_predictor

TEXTS, VECTORS = draw_texts(1200, 0, 5), draw_vectors(1200, 0, 2)


def plan(frame, columns, **options):
    model = view_of(frame, learn=columns, **options)
    assert not model.problems
    return model.learning_tasks[0]


def doubt_of(task):
    rows = task.decided_rows
    return predictor.Feature("score", "confidence").values(rows)


def area_of(task, scores):
    return roc_auc_score(error_mask(task.decided_rows), scores)


def test_words_are_phrases_that_the_filter_finds():
    text = "Don’t STOP,  the\ncafé: 退款"
    words = vocabulary.list_words(text)
    assert sorted(words) == sorted(["don", "t", "stop", "the", "café", "退", "款", "t stop", "the café", "退款"])
    assert all(phrases.find_spans(text, word) for word in words)


def test_words_are_weighed_as_by_scikit_learn():
    texts = TEXTS.text[:300]
    oracle = TfidfVectorizer(ngram_range=(1, 2), min_df=5, sublinear_tf=True).fit(texts)
    words, rarities = vocabulary.choose_vocabulary(texts, None)
    assert set(words) == set(oracle.vocabulary_)
    expected = oracle.transform([*TEXTS.text[300:400], "", "unheard"])[:, [oracle.vocabulary_[word] for word in words]]
    found = vocabulary.weigh_words(pd.Series([*TEXTS.text[300:400], None, "unheard"]), words, rarities)
    assert found.toarray() == approx(expected.toarray())


def test_no_word_comes_from_a_few_rows_from_copies_or_from_one_group(monkeypatch):
    texts = [f"usual {word}" for word in WORDS[:20]] + [f"rare {word}" for word in WORDS[20:24]]
    texts += ["copied secret"] * 9 + [f"smith {word}" for word in WORDS[30:39]]
    groups = np.minimum(np.arange(len(texts)), 33)
    assert vocabulary.choose_vocabulary(pd.Series(texts), None)[0] == ("usual", "smith")
    assert vocabulary.choose_vocabulary(pd.Series(texts), groups)[0] == ("usual",)
    monkeypatch.setattr(vocabulary, "MOST_WORDS", 1)
    assert vocabulary.choose_vocabulary(pd.Series(texts), None)[0] == ("usual",)


def test_the_linear_fit_is_scikit_learns():
    generator = np.random.default_rng(0)
    matrix, weights = generator.normal(size=(800, 6)).astype(np.float32), generator.uniform(0.2, 3, (800, 2))
    is_wrong = generator.random(800) < expit(matrix[:, 0] - matrix[:, 4] - 1)
    parts = matrix[:, :3], sparse.csr_array(matrix[:, 3:])
    blocks = [linear.Block(index, None, slice(None), part, False) for index, part in enumerate(parts)]
    fits = linear.fit(blocks, [0.02, 0.02], np.full(800, 0.5), is_wrong, weights)
    for fit in range(2):
        oracle = LogisticRegression(C=0.02, tol=1e-8).fit(matrix.astype(float), is_wrong, weights[:, fit])
        assert np.vstack(fits.coefficients)[:, fit] == approx(oracle.coef_[0], abs=0.005)
        assert fits.intercepts[fit] + 0.5 == approx(oracle.intercept_[0], abs=0.005)


@pytest.mark.parametrize(
    ("change", "options"),
    [
        (lambda p: p.round(1), {}),
        (lambda p: 20 * logit(p), {"roles": {"logits": ["p"], "score_label": "1"}}),
        (lambda p: p, {"group": "case", "weight": "weight"}),
    ],
    ids=["ties", "saturated", "sampled"],
)
def test_on_noise_it_ranks_as_confidence_does(change, options):
    frame = draw_columns(600, 1, 0).assign(p=lambda rows: change(rows.p), text=TEXTS.text, embedding=VECTORS.embedding)
    frame = frame.assign(case=frame.index // 3, weight=1 + frame.index % 4 / 2) if "group" in options else frame
    task = plan(frame, "size_u,plan,shop,text,embedding", **options)
    learned, deployed = task.cross_fit(), task.deploy().predictor
    for chances in (learned.chances, reloaded_predictor(deployed).chances(task.decided_rows)):
        np.testing.assert_array_equal(rankdata(chances), rankdata(doubt_of(task)))
    assert learned.method.startswith("The variant “confidence” alone") and learned.importance["text"] == 0
    assert (deployed.columns, deployed.vocabulary, deployed.needs_embedding) == ((), (), False)


def test_a_small_file_gets_a_linear_model_and_an_interaction_gets_trees():
    task = plan(draw_columns(1421, 0, 0.8), "size_u,size_v,plan,shop")
    assert area_of(task, task.cross_fit().chances) > area_of(task, doubt_of(task)) + 0.02
    assert task.cross_fit().method.startswith("A linear model on top of the variant “confidence”")
    frame = draw_columns(3000, 0, 0)
    frame["y_true"] ^= (frame.size_u.abs() > 1.3) & (frame.p > 0.5).eq(frame.y_true)
    assert plan(frame, "size_u,size_v").deploy().method.startswith("Gradient-boosted trees on top of")


def test_a_column_that_only_names_groups_teaches_nothing():
    generator, case = np.random.default_rng(0), np.arange(1500) // 25
    is_wrong = generator.random(1500) < generator.beta(0.5, 1, 60)[case]
    frame = pd.DataFrame({"y_true": case % 2 ^ is_wrong, "y_pred": case % 2, "case": case, "home": WORDS[case]})
    assert plan(frame.drop(columns="case"), "home").deploy().predictor.columns == ("home",)
    assert plan(frame, "home", group="case").deploy().predictor.columns == ()


@pytest.mark.parametrize(("frame", "column"), [(TEXTS, "text"), (VECTORS, "embedding")], ids=["text", "embedding"])
def test_content_is_one_feature_and_scores_alike_once_saved(frame, column, monkeypatch):
    task = plan(frame, column)
    learned, deployed, rows = task.cross_fit(), task.deploy().predictor, task.decided_rows
    assert area_of(task, learned.chances) > area_of(task, doubt_of(task)) + 0.05
    assert set(learned.importance) == {column, learning.OWN_SCORES, "the predicted label"}
    assert learned.importance[column] > 0.05
    assert (deployed.needs_embedding, bool(deployed.vocabulary)) == (column == "embedding", column == "text")
    chances = deployed.chances(rows)
    monkeypatch.setattr(predictor, "CONTENT_BLOCK_ROWS", 109)
    np.testing.assert_array_equal(reloaded_predictor(deployed).chances(rows), chances)
    with pytest.raises(InputError, match=f"needs the .*“{column}”"):
        deployed.chances(replace(rows, embedding=None, table=pd.DataFrame()))


def test_without_any_score_a_word_counts_by_the_predicted_label():
    """The word gives the truth, so it tells of an error only together with the label."""
    frame = pd.DataFrame({"text": TEXTS.text, "y_pred": TEXTS.index % 2})[:800]
    frame["y_true"] = frame.text.str.contains("|".join(WORDS[:2])).astype(int)
    task = plan(frame, "text")
    assert area_of(task, task.cross_fit().chances) > 0.95


def test_only_training_rows_give_words():
    frame = TEXTS.assign(case=TEXTS.index)
    task = plan(frame, "text", group="case")
    trains = learning.training_mask(task.all_rows, task.decided_rows)
    changed = plan(frame.assign(text=frame.text.where(trains, frame.text + " secret")), "text", group="case")
    assert changed.deploy().predictor == task.deploy().predictor and task.deploy().predictor.vocabulary


@pytest.mark.parametrize("name", ["embedding", "emb", "emb_"])
def test_numbered_columns_go_by_their_prefix_or_by_the_word(name):
    vectors = pd.DataFrame(np.stack(VECTORS.embedding)).add_prefix("emb_")
    task = plan(VECTORS[["y_true", "p"]].join(vectors), name)
    assert task.columns == (task.all_rows.embedding.name,) and task.deploy().predictor.needs_embedding


def test_rows_without_content_are_scored():
    frame = VECTORS.assign(text=TEXTS.text.mask(TEXTS.index % 7 == 0))
    frame["embedding"] = [None if at % 9 == 0 else vector for at, vector in enumerate(frame.embedding)]
    task = plan(frame, "text,embedding")
    chances = task.deploy().predictor.chances(task.decided_rows)
    assert task.deploy().predictor.needs_embedding and ((chances > 0) & (chances < 1)).all()


def test_rows_to_report_on_need_the_embedding_too(tmp_path):
    VECTORS.to_parquet(tmp_path / "validation.parquet")
    draw_columns(300, 5, 0)[["y_true", "p"]].to_parquet(tmp_path / "test.parquet")
    with pytest.raises(InputError, match="“embedding”: the rows to report on lack it"):
        errdash.evaluate(tmp_path / "test.parquet", choose_on_file=tmp_path / "validation.parquet", learn="embedding")


SMALL = {
    "features": [{"kind": "words", "name": "text", "categories": ["a", "b"], "scales": [1.0, 2.0]}],
    "boosting": {"baseline": 0.0, "trees": []},
    "terms": [{"feature": 0, "coefficients": [0.5, -0.5], "label": None}],
}


@pytest.mark.parametrize(
    ("part", "key", "value", "message"),
    [
        ("terms", "feature", 1, "must name a feature"),
        ("terms", "coefficients", [1.0], "must have 2 coefficients"),
        ("terms", "coefficients", [1.0, 1e9], "less than or equal"),
        ("terms", "label", 0, "needs the prediction"),
        ("features", "scales", [1.0], "each word needs a scale"),
        ("features", "scales", [1.0, 0.0], "greater than"),
        ("features", "categories", ["a"] * 10_001, "at most 10000"),
        ("features", "kind", "embedding", "each centre needs a scale"),
        ("boosting", "trees", [[0.5]], "trees cannot read content"),
    ],
)
def test_a_damaged_predictor_is_refused(part, key, value, message):
    content = json.loads(json.dumps(SMALL))
    assert predictor_format.from_record(predictor_format.Predictor.model_validate(content)).vocabulary == ("a", "b")
    (content[part] if part == "boosting" else content[part][0])[key] = value
    with pytest.raises(ValidationError, match=message):
        predictor_format.Predictor.model_validate(content)
