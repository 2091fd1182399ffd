"""The types of side columns, conditions on them, and which of them may explain errors."""

import numpy as np
import pandas as pd
import pytest

from errdash.analyses.failures.compute import break_down_errors
from errdash.building.interpretation import interpret
from errdash.data.conditions import Condition, filter_rows, match_rows
from errdash.problems import InputError
from errdash.schema import side_columns
from errdash.schema.column_types import convert_side_columns
from errdash.tables.load import load_frame, load_text
from tests.support.data import binary, view_of


def typed(cells, *types):
    return convert_side_columns(load_frame(pd.DataFrame({"x": cells})).table(), {}, None, types)["x"].tolist()


def test_side_columns_get_useful_types():
    text = (
        "y,p,age,site,day,local,unclear,zip\n"
        "0,0.1,31,north,2024-03-01,13/02/2024,01/02/2024,01234\n"
        "1,0.9,NA,NA,2024-03-02T10:00:00Z,01/03/2024,03/04/2024,20000\n"
    )
    table = interpret(load_text(text)).models[0].table
    assert table["age"].dtype == float and table["site"].dtype == "category"
    assert table[["age", "site"]].isna().to_numpy().tolist() == [[False, False], [True, True]]
    assert table["day"].tolist() == [pd.Timestamp("2024-03-01"), pd.Timestamp("2024-03-02 10:00")]
    assert table["local"].dt.month.tolist() == [2, 3]
    assert table[["unclear", "zip"]].iloc[0].tolist() == ["01/02/2024", "01234"]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["31", "90+", "<18"], [31, 90, 18]),
        (["$257.11", "$1,200.50", "-$3", "($4.50)"], [257.11, 1200.5, -3, -4.5]),
        (["12,50 €", "3,25 €"], [12.5, 3.25]),
        ([*map(str, range(20)), "unknown"], [*range(20), np.nan]),
        (["03 Jan 2024", "17 May 2024"], [pd.Timestamp(2024, 1, 3), pd.Timestamp(2024, 5, 17)]),
        (["2024-01-03", "9999-12-31"], [pd.Timestamp("2024-01-03"), pd.Timestamp("9999-12-31")]),
        (["01.02.2024", "03.04.2024"], [pd.Timestamp(2024, 2, 1), pd.Timestamp(2024, 4, 3)]),
    ],
)
def test_numbers_and_dates_as_people_type_them(cells, expected):
    assert pd.Series(typed(cells)).equals(pd.Series(expected))


@pytest.mark.parametrize(
    "cells", [["EU", "NA", "APAC"], ["1.1", "1.10", "1.2"], ["1", "2", "many"], ["May", "June"], ["18-25", "65+"]]
)
def test_text_that_stays_text(cells):
    assert typed(cells) == cells


def test_types_can_be_chosen():
    assert typed([1, 2], "x=text") == ["1", "2"]
    assert typed(["007", "many"], "X = number") == pytest.approx([7, np.nan], nan_ok=True)
    assert typed([20240103], "x=date") == [pd.Timestamp(2024, 1, 3)]
    assert typed(["01/02/2024"], "x=date-dmy") == [pd.Timestamp(2024, 2, 1)]
    assert typed(["01/02/2024"], "x=date-mdy") == [pd.Timestamp(2024, 1, 2)]


@pytest.mark.parametrize(
    ("choice", "message"),
    [("x", "like age=number"), ("z=text", "no column “z”"), ("x=number", "holds no numbers"), ("x=date", "day first")],
)
def test_types_that_cannot_be(choice, message):
    with pytest.raises(InputError, match=message):
        typed(["01/02/2024"], choice)


def test_a_far_date_gets_a_group_of_its_own():
    days = [f"2024-{row % 12 + 1:02}-15" for row in range(239)]
    model = view_of(binary(240).assign(day=[*days, "9999-12-31"])).test_rows
    groups = break_down_errors(model, "day")
    assert [group.name for group in groups] == [*(f"2024-{month:02}" for month in range(1, 13)), "from 2025-01-01"]
    assert all(match_rows(model.table, group.where).sum() == group.rows for group in groups)


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("site != A", [1, 2]),
        ("site in A, B", [0, 1]),
        ('site not in A,"C, east"', [1]),
        ("site is not missing", [0, 1, 2]),
        ("site = a", [0]),
        ("days in ward > 2", [2, 3]),
        ("days in ward in 1,4", [0, 3]),
        ("days in ward != 1", [1, 2, 3]),
    ],
)
def test_conditions(text, rows):
    table = pd.DataFrame({"site": ["A", "B", "C, east", None], "days in ward": [1, 2, 3, 4]})
    assert np.flatnonzero(Condition.parse(text).holds(table)).tolist() == rows


def test_any_condition_can_be_typed_back():
    odd = ["a", " a ", "<=50K", "=", "a,b", '"a"', "`a`", "a in b", "not", "x not", "is missing", "a!", "a\nb"]
    for column in odd:
        for value in [*odd, ""]:
            for parts in (("=", value), ("≠", value), ("<", value), ("in", (value, "b")), ("not in", (value,))):
                assert Condition.parse(Condition(column, *parts).typed) == Condition(column, *parts)
        assert Condition.parse(Condition(column, "is missing").typed) == Condition(column, "is missing")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("ward = A", "It has .*“site”"),
        ("site = C", "holds the text “A” and “B”"),
        ("site > 3", "Text has no order"),
        ("age > old", "numbers from 20 to 29"),
        ("age > 99", "numbers from 20 to 29"),
    ],
)
def test_a_failed_condition_names_its_cause(text, cause):
    model = view_of(binary(20).assign(site=["A", "B"] * 10, age=[*range(20, 30)] * 2)).test_rows
    with pytest.raises(InputError, match=cause):
        filter_rows(model, (Condition.parse(text),))


def test_what_is_no_weak_spot():
    rng, frame = np.random.default_rng(0), binary(400)
    frame = frame.assign(
        serial=rng.permutation(400) + 1000,
        points=(300 + 550 * frame["p"]).round(),
        action=np.where(frame["p"] >= 0.5, "block", "allow"),
        sample_weight=np.where(frame["y_true"] == 1, 1, 12.5),
        folder=np.where(frame["y_true"] == 1, "cats", "dogs"),
        income=rng.choice(100_000, 400, replace=False),
    )
    model = view_of(frame).decisions.decided_rows
    reasons = side_columns.find_exclusions(model)
    assert side_columns.list_usable(model) == ["income"]
    assert reasons["sample_weight"] == "it is a weight that follows from the true class"
    assert reasons["folder"] == "it is the truth in another coding"
