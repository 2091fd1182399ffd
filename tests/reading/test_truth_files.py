"""True labels kept in a file of their own."""

from dataclasses import replace

import pytest

from errdash.building.interpretation import interpret
from errdash.data.dataset import Dataset
from errdash.schema.assignment import RoleError, Roles
from errdash.tables.load import load_text


def read_with_truth_file(rows: str, truths: str, **roles) -> Dataset:
    upload = load_text(rows.replace(" / ", "\n"), "run.csv")
    truth_file = load_text(truths.replace(" / ", "\n"), "truth.csv")
    reading = interpret(upload, Roles(**roles), truth_file=truth_file)
    (again,) = interpret(upload, replace(reading.roles, exact=True), truth_file=truth_file).models
    assert again.truth.tolist() == reading.models[0].truth.tolist()
    return reading.models[0]


@pytest.mark.parametrize(
    ("rows", "truths", "roles"),
    [
        ("id,prediction / c,0.8 / a,0.1 / b,0.6", "id,target / a,0 / b,0 / c,1", {}),
        ("id,target / c,0.8 / a,0.1 / b,0.6", "id,target,Usage / a,0,Public / b,0,Private / c,1,Public", {}),
        ("PassengerId,Survived / 3,1 / 1,0 / 2,1", "PassengerId,Sex,Survived / 1,1,0 / 2,0,0 / 3,0,1", {}),
        ("image_id,p / 003,0.8 / 001,0.1 / 002,0.6", "ID,label / 1,0 / 2,0 / 3,1", {}),
        ("text,p / good,0.8 / bad,0.1 / meh,0.6", "text,label / bad,0 / meh,0 / good,1", {}),
        ("k,p / c,0.8 / a,0.1 / b,0.6", "k,u,v / a,1,0 / b,1,0 / c,0,1", {"id": "K", "truth": "v"}),
        ("id,no,yes / c,0.2,0.8 / a,0.9,0.1 / b,0.4,0.6", "id,no,yes / a,1,0 / b,1,0 / c,0,1", {}),
        ("0 / 0.8 / 0.1 / 0.6", "y / 1 / 0 / 0", {}),
        (",p / 2,0.8 / 0,0.1 / 1,0.6", ",y / 0,0 / 1,0 / 2,1", {}),
        ("user_id,p / u,0.8 / u,0.1 / v,0.6", "user_id,y / u,1 / u,0 / v,0", {}),
        ("0.8 / 0.1 / 0.6", "1 / 0 / 0", {}),
        ("id,p / c,0.8 / a,0.1 / b,0.6", "label / 1 / 0 / 0", {}),
        (",p / 0,0.8 / 1,0.1 / 2,0.6", ",y / 2,1 / 0,0 / 1,0", {"ignored": ("column 1",)}),
        ("label,score / POSITIVE,0.8 / NEGATIVE,0.9 / POSITIVE,0.6", "label / 1 / 0 / 0", {}),
    ],
)
def test_rows_find_their_truth(rows, truths, roles):
    model = read_with_truth_file(rows, truths, **roles)
    assert (model.truth.tolist(), model.output.predicted.tolist()) == ([1, 0, 0], [1, 0, 1])


def test_its_other_columns_join_the_table():
    model = read_with_truth_file("id,p / b,0.8 / a,0.1", "id,label,site / a,0,x / b,1,z")
    assert model.table["site"].tolist() == ["z", "x"]
    assert model.ids.tolist() == ["b", "a"]


def test_unmatched_and_duplicate_ids_are_reported():
    model = read_with_truth_file("id,p / a,0.1 / x,0.5 / b,0.8 / b,0.7", "id,y / a,0 / a,0 / b,1 / c,1")
    assert model.row_numbers.tolist() == [1, 3, 4, 5]
    assert model.output.unscored.tolist() == [False, False, False, True]
    notes = " ".join(check.text for check in model.checks)
    assert "1 row (data row 2) with an id that truth.csv lacks" in notes
    assert "1 row of truth.csv got no prediction (ids “c”)" in notes
    assert "Duplicate ids (“b”)" in notes
    assert "truth.csv repeats ids (“a”)" in notes


@pytest.mark.parametrize(
    ("rows", "truths", "message"),
    [
        (",p / 0,0.1 / 1,0.9", ",y / 0,0 / 1,1 / 2,1", "cannot be matched by position"),
        ("p / 0.1 / 0.9", "y / 0 / 1 / 1", "2 rows and truth.csv has 3"),
        ("id,p / a,0.1 / b,0.9", "id,y / a.png,0 / b.png,1", "None of the ids"),
        ("id,p / a,0.1 / b,0.9", "id,y / a,0 / a,1 / b,1", "duplicate id “a” different true labels"),
        ("id,p / a,0.1 / b,0.9", "id,u,v / a,0,0 / b,1,1", "not clear which"),
    ],
)
def test_joins_that_cannot_be_trusted(rows, truths, message):
    with pytest.raises(RoleError, match=message):
        read_with_truth_file(rows, truths)
