"""`Result.rows`, and conditions on errdash's own columns as the filter."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import errdash
from errdash.cli import main
from errdash.engines import table as engine_table
from errdash.report import provenance
from tests.support.data import with_sides
from tests.support.engines import IN_PROCESS

PETS = pd.DataFrame(
    {
        "id": list("abcdef"),
        "y_true": ["cat", "cat", "cat", "dog", "dog", "dog"],
        "y_pred": ["cat", "dog", "dog", "dog", "cat", "dog"],
        "confidence": [0.9, 0.95, 0.6, 0.9, 0.7, 0.55],
        "home": ["flat", "bed and board", "flat", "farm", "farm", "flat"],
    }
)
OTHER = PETS.assign(y_pred=["dog", "cat", "dog", "dog", "cat", "cat"])


def list_ids(result, where=None, model=None):
    return "".join(result.rows(where, model).id)


def test_every_row_comes_with_what_was_made_of_it():
    rows = errdash.evaluate(PETS, reject_threshold=0.7).rows()
    assert list(rows) == ["row", "truth", "prediction", "outcome", "decision", "confidence", "id", "home"]
    assert rows.iloc[2].tolist() == [3, "cat", "dog", "wrong", "review", 0.6, "c", "flat"]
    assert len(errdash.evaluate(with_sides(500)).rows()) == 500


@pytest.mark.parametrize(
    ("where", "ids"),
    [
        ("@confidence > 0.9", "b"),
        ("@confidence = 0.9", "ad"),
        (["@truth = CAT", "@outcome = wrong"], "bc"),
        ("home = flat and @outcome = right", "af"),
        ("home = bed and board", "b"),
        ("home = castle", ""),
    ],
)
def test_where_picks_rows(where, ids):
    assert list_ids(errdash.evaluate(PETS), where) == ids


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("@outcome = wrnog", "Choose from “right” and “wrong”"),
        ("@truht = cat", "no column “@truht”. Choose from “@truth”"),
        ("@truth > 3", "holds labels"),
        ("@truth contains cat", "holds labels"),
        ("@confidence > high", "holds numbers"),
        ("@change = fixed", "Add a second"),
    ],
)
def test_a_mistyped_condition_names_its_remedy(where, message):
    with pytest.raises(errdash.InputError, match=message):
        errdash.evaluate(PETS).rows(where)
    with pytest.raises(errdash.InputError, match=message):
        errdash.evaluate(PETS, where=where)


def test_a_filter_without_rows_and_an_unknown_model_are_refused():
    with pytest.raises(errdash.InputError, match=r"no row where confidence > 0\.99"):
        errdash.evaluate(PETS, where="@confidence > 0.99")
    with pytest.raises(errdash.InputError, match="no model “new”"):
        errdash.evaluate(PETS).rows(model="new")


def test_a_weak_spot_gives_its_rows():
    frame = with_sides()
    frame["site"] = frame.site + ", a ward with a name that is much too long to be shown in full in any sentence"
    result = errdash.evaluate(frame)
    spots = result.to_dict()["models"][0]["weak_spots"]["slices"]
    assert any("…" in spot["where"] for spot in spots)
    assert [len(result.rows(spot["where"])) for spot in spots] == [spot["rows"] for spot in spots]


def test_the_files_own_columns_keep_their_names_in_conditions():
    frame = PETS.assign(**{"@host": list("xxyyxx"), "@outcome": list("ppqqqq"), "decision": list("mnmnmn")})
    roles = {"truth": "y_true", "pred": "y_pred"}
    result = errdash.evaluate(frame, where=["@host = x", "@outcome = q", "@truth = dog"], **roles)
    assert list_ids(result) == "ef"
    assert result.rows()["decision (file)"].tolist() == ["m", "n"]
    assert [condition.column for condition in result._evaluation.focus.policy.scope] == ["@host", "@outcome"]


def test_confidence_is_confidence_even_where_it_is_shown_as_doubt():
    result = errdash.evaluate(truth=[0, 1, 2], logits=[[60, 0, 0], [0, 0.1, 0], [0, 0, 4]])
    assert "doubt" in result._evaluation.focus.error_question().scale().name
    assert result.rows("@confidence > 0.9").row.tolist() == [1, 3]
    assert result.rows("@confidence_doubt > 0.1").row.tolist() == [2]


def test_a_table_of_counts_is_counted():
    counts = PETS.drop(columns="id").assign(n=[10, 2, 3, 20, 4, 5])
    result = errdash.evaluate(counts, count="n", where="@outcome = wrong")
    assert result.to_dict()["models"][0]["rows"] == result.rows().n.sum() == 9


def test_paired_models_keep_the_same_rows_whatever_their_order():
    models = {"old": PETS, "new": OTHER.iloc[::-1]}
    for where, ids in {"@outcome = wrong": "bce", "@change = broken": "af", "@change of new = fixed": "b"}.items():
        result = errdash.evaluate(models, where=where)
        assert list_ids(result, model="old") == list_ids(result, model="new") == ids
        assert result.to_dict()["pairings"][0]["paired"]
    assert list_ids(errdash.evaluate(models, where="@outcome = wrong", model="new"), model="old") == "feca"


def test_unpaired_models_meet_the_conditions_by_themselves():
    models = {"old": PETS, "new": OTHER.assign(id=list("uvwxyz")).iloc[:5]}
    assert list_ids(errdash.evaluate(models, where="@outcome = wrong"), model="new") == "uwy"
    with pytest.raises(errdash.InputError, match="cannot be paired"):
        errdash.evaluate(models, where="@change = fixed")


def test_among_several_rivals_a_change_names_its_own():
    result = errdash.evaluate({"old": PETS, "new": OTHER, "perfect": PETS.assign(y_pred=PETS.y_true)})
    assert list_ids(result, "@change of perfect = fixed") == list_ids(result, "@change = fixed", "perfect") == "bce"
    with pytest.raises(errdash.InputError, match="@change of MODEL"):
        result.rows("@change = fixed")


def test_the_rule_is_that_of_the_rows_before_the_selection():
    frame, policy = with_sides(2000), {"min_recall": 0.8, "guaranteed": True, "max_error": 0.2}
    whole = errdash.evaluate(frame, where="age > 30", **policy, require="certified")
    selected = errdash.evaluate(frame, where=["age > 30", "@outcome = wrong"], **policy, require="certified")
    assert selected.rule()._saved.to_json() == whole.rule()._saved.to_json()
    assert whole.passed
    assert "Nothing is certified for selected rows" in selected.failures()[0]


def test_the_command_that_reproduces_it_keeps_the_selection(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    PETS.to_csv("pets.csv", index=False)
    result = errdash.evaluate("pets.csv", where=["home != farm", "@truth = cat"])
    assert main(["report", *provenance.list_arguments(result._evaluation)]) == 0
    assert capsys.readouterr().out == result.to_text()
    for text in (result.to_text(full=True), result.to_html(), str(result.to_dict())):
        assert "where home ≠ farm and truth is cat" in " ".join(text.split())


def test_an_engine_gives_its_sample_with_a_word_and_refuses_the_filter(monkeypatch):
    monkeypatch.setattr(engine_table, "SAMPLE_ROWS", 200)
    random = np.random.default_rng(0)
    table = IN_PROCESS["duckdb"](pa.table({"y_true": random.integers(2, size=900), "y_prob": random.random(900)}))
    with pytest.warns(UserWarning, match="from a sample: .* of 900"):
        rows = errdash.evaluate(table).rows("@outcome = wrong")
    assert len(rows) > 0 and (rows.truth != rows.prediction).all()
    with pytest.raises(errdash.InputError, match="An engine counts this table"):
        errdash.evaluate(table, where="@outcome = wrong")


@pytest.mark.parametrize("split", [{}, {"choose_on": "age < 50"}])
def test_selected_rows_are_stamped_and_promised_nothing(split):
    policy = {"min_recall": 0.8, "guaranteed": True, "max_error": 0.2}
    result = errdash.evaluate(with_sides(2000), where="@outcome = wrong", **policy, **split)
    model = result.to_dict()["models"][0]
    assert model["guarantee"] is model["decision"]["certified"] is None
    assert not split or model["confirmation"]["promises"] == []
    assert result.table("per-class").attrs["where"] == "prediction is wrong"
    for claim in ("guarantee", "% certainty", "expect "):
        assert claim not in result.to_text(full=True).lower()


def test_rows_that_were_picked_by_an_answer_name_no_better_model():
    old = with_sides(600)
    text = errdash.evaluate({"old": old, "new": old.assign(p=old.p**2)}, where="@change = fixed").to_text(full=True)
    assert "cannot tell which is better" in " ".join(text.split())
    assert "is best" not in text and "too close to call on" not in text
