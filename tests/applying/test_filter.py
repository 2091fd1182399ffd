"""Rows outside the filter that a rule was chosen under go to review, wherever it is applied."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import errdash
from errdash import InputError, Rule
from errdash.applying import in_engine
from errdash.applying.rule import SavedRule
from errdash.engines import table as engine_table
from tests.support.engines import IN_PROCESS, as_pandas
from tests.support.rules import OUTPUTS, filtered_rows

TABLE = filtered_rows()
NEW = TABLE.drop(columns="y")
UNFILTERED = np.select([TABLE.p >= 0.7, TABLE.p < 0.2], ["flag", "pass"], "review")
FILTERS = {
    "age > 40": TABLE.age > 40,
    "age not in 30,31,32": TABLE.age.notna() & ~TABLE.age.isin([30, 31, 32]),
    "age is missing": TABLE.age.isna(),
    "site = north": TABLE.site == "North",
    "site != Côte d'Or": TABLE.site.isin(["North", "south"]),
    "site in south,NORTH": TABLE.site.isin(["North", "south"]),
    "site is not missing": TABLE.site.notna(),
    "code = 007": TABLE.code == "007",
    "is_member = true": TABLE.is_member,
    "day <= 2025-06-01": TABLE.day <= "2025-06-01",
    "day >= 2025-06-01": TABLE.day >= "2025-06-01",
    "day != 2025-06-01": TABLE.day.notna() & (TABLE.day != "2025-06-01"),
    "p < 0.9": TABLE.p < 0.9,
}


def saved_content(table=TABLE, **options):
    result = errdash.evaluate(table, exact_roles=True, **OUTPUTS["probability"], band=(0.2, 0.7), **options)
    return json.loads(result.rule()._saved.to_json())


def load(content):
    return Rule(SavedRule.from_json(json.dumps(content).encode()))


def as_first_saved(content):
    return {key: value for key, value in content.items() if key not in ("requirements", "sampling", "small_share")}


def run_in_sqlite(expression, table):
    with closing(sqlite3.connect(":memory:")) as database:
        table.to_sql("new", database)
        return [decision for (decision,) in database.execute(f"SELECT {expression} FROM new")]


def run_in_duckdb(expression, table):
    return [decision for (decision,) in duckdb.from_df(table).project(expression).fetchall()]


@pytest.mark.parametrize("age", [dict, as_first_saved])
@pytest.mark.parametrize("where", FILTERS)
def test_every_way_of_applying_reviews_the_rows_outside(where, age, tmp_path, monkeypatch):
    rule, is_inside = load(age(saved_content(where=where))), FILTERS[where]
    wanted = np.where(is_inside, UNFILTERED, "review").tolist()
    NEW.to_csv(tmp_path / "new.csv", index=False)
    for source in (NEW, tmp_path / "new.csv", *(make(pa.table(NEW)) for make in IN_PROCESS.values())):
        applied = rule.apply(source)
        rows = as_pandas(applied.rows()) if not isinstance(applied.rows(), pd.DataFrame) else applied.rows()
        assert rows["decision"].tolist() == wanted
        assert rows["predicted_label"].isna().tolist() == [decision == "review" for decision in wanted]
        assert applied.to_dict()["outside_filter"] == (~is_inside).sum()
    assert [rule.apply(NEW.iloc[[row]]).rows()["decision"].item() for row in range(3)] == wanted[:3]
    for dialect, run in (("sqlite", run_in_sqlite), ("duckdb", run_in_duckdb)):
        assert run(rule.to_sql(), NEW) == run(rule.to_sql(dialect), NEW) == wanted
    df = NEW.copy()
    exec(rule.to_python(), {"df": df, "np": np, "pd": pd})
    assert df["decision"].tolist() == wanted


NOTES = np.array(["Refund, please", "refunded twice", "no REFUND!", "我要退款", None])[np.arange(len(TABLE)) % 5]


@pytest.mark.parametrize("age", [dict, as_first_saved])
@pytest.mark.parametrize(
    ("where", "inside"),
    [("note contains refund", [0, 2]), ("note not contains refund", [1, 3]), ("note contains 退款", [3])],
)
def test_a_filter_on_words_decides_alike_and_has_no_sql(where, inside, age, tmp_path):
    rule, new = load(age(saved_content(TABLE.assign(note=NOTES), where=where))), NEW.assign(note=NOTES)
    wanted = np.where(np.isin(np.arange(len(new)) % 5, inside), UNFILTERED, "review").tolist()
    new.to_csv(tmp_path / "new.csv", index=False)
    for source in (new, tmp_path / "new.csv", *(make(pa.table(new)) for make in IN_PROCESS.values())):
        rows = rule.apply(source).rows()
        assert (rows if isinstance(rows, pd.DataFrame) else as_pandas(rows))["decision"].tolist() == wanted
    assert [rule.apply(new.iloc[[row]]).rows()["decision"].item() for row in range(5)] == wanted[:5]
    assert rule.to_sql() is None and rule.to_python() is None


def test_no_rule_is_saved_under_a_filter_on_a_measure():
    with pytest.raises(InputError, match="no column that new rows hold"):
        saved_content(TABLE.assign(note=NOTES), where="length of note > 5")


def test_rows_outside_are_counted_but_not_judged():
    rule, is_inside = load(saved_content(where="age > 40")), TABLE.age > 40
    applied = rule.apply(TABLE.assign(y=TABLE.y.where(is_inside, 1 - TABLE.y), p=TABLE.p.mask(TABLE.age < 25)))
    found, inside = applied.to_dict(), rule.apply(TABLE[is_inside]).to_dict()
    for key in ("observed", "expected", "shift", "unscored"):
        assert found[key] == inside[key]
    assert found["rows"] == 400
    assert found["review_share"]["value"] == pytest.approx(found["decisions"]["review"] / 400)
    assert f"Sent {(~is_inside).sum()} rows outside the rule's filter (age > 40)" in " ".join(
        applied.to_text(full=True).split()
    )
    none_inside = rule.apply(TABLE[~is_inside])
    assert none_inside.to_dict()["decisions"]["review"] == (~is_inside).sum()
    assert "outside the rule's filter" in none_inside.to_text(full=True)


@pytest.mark.parametrize("age", [dict, as_first_saved])
@pytest.mark.parametrize(
    ("columns", "options"),
    [
        ({"split": ["train", "test"] * 200}, {"where": "split = test"}),
        ({"split": ["train", "test"] * 200}, {"where": "split != train"}),
        ({"split": ["train", "test"] * 200}, {}),
        ({"split": "test"}, {"where": "split = test"}),
        ({"stage": ["train", "val", "test", "test"] * 100}, {"where": "stage in val,test"}),
        ({"is_train": [0, 1] * 200}, {"where": "is_train = 0"}),
        ({"is_test": [False, True] * 200}, {"where": "is_test = true"}),
        ({"fold": [0, 1, 2, 3] * 100}, {"where": "fold != 2"}),
        ({"part": list("abcd") * 100}, {"choose_on": "part = a", "where": "part = b"}),
        ({}, {"where": "y is not missing"}),
    ],
)
def test_a_filter_that_only_labelled_rows_can_meet_does_not_bind(columns, options, age):
    rule = load(age(saved_content(TABLE.assign(**columns), **options)))
    assert rule.apply(NEW).rows()["decision"].tolist() == UNFILTERED.tolist()
    assert run_in_duckdb(rule.to_sql(), NEW) == UNFILTERED.tolist()


@pytest.mark.parametrize(
    ("column", "values"), [("subset", ["hard", "easy"]), ("department", ["training", "sales", "legal", "ops"])]
)
def test_a_filter_that_only_looks_like_a_split_binds(column, values):
    table = TABLE.assign(**{column: np.resize(values, 400)})
    rule = load(saved_content(table, where=f"{column} = {values[0]}"))
    assert rule.apply(table).to_dict()["outside_filter"] == (table[column] != values[0]).sum()


def test_version_1_has_its_filter_among_its_options():
    folder = Path(__file__).parent / "version-1"
    content, rows = json.loads((folder / "band.json").read_bytes()), pd.read_csv(folder / "rows.csv")
    content["provenance"]["options"].append("--where age > 40 --where split = test --where site != north")
    wanted = pd.read_csv(folder / "decisions.csv")["band"].where((rows.age > 40) & (rows.site != "north"), "review")
    assert load(content).apply(rows).rows()["decision"].tolist() == wanted.tolist()


def test_a_filter_that_cannot_be_tested_is_an_error():
    rule = load(saved_content(where="age > 40"))
    for source in (NEW.drop(columns="age"), pa.table(NEW.drop(columns="age"))):
        with pytest.raises(InputError, match=r"only where age > 40.*no column “age”\. Add it"):
            rule.apply(source)
    with pytest.raises(InputError, match="cannot be read as numbers"):
        rule.apply(NEW.assign(age="old"))


@pytest.mark.parametrize("name", ["p", "P(fraud)", "order", "user", "index", 'a "b"', "date"])
def test_sql_reads_a_column_of_any_name(name):
    table = pd.DataFrame({"y": TABLE.y, name: TABLE.p}).rename_axis("line")
    rule = errdash.evaluate(table, truth="y", probabilities=[name], score_label="1", band=(0.2, 0.7)).rule()
    for dialect, run in (("sqlite", run_in_sqlite), ("duckdb", run_in_duckdb)):
        assert run(rule.to_sql(), table) == run(rule.to_sql(dialect), table) == UNFILTERED.tolist()
    assert ("`" in rule.to_sql("spark")) == ("NOTNULL" in rule.to_sql()) == (name not in ("p", "date"))
    with pytest.raises(InputError, match=r"no SQL dialect “sparc”.*spark"):
        rule.to_sql("sparc")


@pytest.mark.parametrize("where", ["age > 40", "site = north", "day <= 2025-06-01", "is_member = true"])
def test_a_rule_that_was_chosen_in_an_engine_and_a_large_file(where, tmp_path, monkeypatch):
    monkeypatch.setenv("ERRDASH_ENGINE_ROWS", "10")
    monkeypatch.setattr(engine_table, "SAMPLE_ROWS", 200)
    monkeypatch.setattr(in_engine, "SAMPLE_ROWS", 200)
    rule = load(saved_content(duckdb.from_df(TABLE), where=where))
    NEW.to_csv(tmp_path / "new.csv", index=False)
    applied = rule.apply(tmp_path / "new.csv")
    assert applied.rows().df()["decision"].tolist() == np.where(FILTERS[where], UNFILTERED, "review").tolist()
    counted = [note for note in applied.notes() if "outside the rule's filter" in note]
    assert len(counted) == 1 and f"Sent {(~FILTERS[where]).sum()} rows" in counted[0]
