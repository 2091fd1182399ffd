"""Cascades, label sets and unknown classes on new rows."""

import json
import sqlite3

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import errdash
from errdash import InputError, Rule
from errdash.applying.coverage import RISK, judge_coverage
from errdash.applying.rule import SavedRule
from errdash.applying.snippets import explain_no_line
from errdash.cli import main
from errdash.metrics.estimate import proportion
from tests.support.engines import IN_PROCESS, as_pandas
from tests.support.takers import CLASSES, COLUMNS, ROLES, predictions_of, two_models

SMALL, LARGE = (table.drop(columns=["embedding", "message"]).assign(age=table.index % 50) for table in two_models(2000))
NEW, NEW_LARGE = (
    table.drop(columns=["embedding", "message"]).assign(age=table.index % 50) for table in two_models(3000, seed=1)
)
WITH_GAP = NEW.head(300).assign(p_1=NEW.p_1.mask(NEW.index == 5))
BINARY = pd.DataFrame({"y_true": (NEW.truth == CLASSES[0]).astype(int), "y_prob": NEW.p_0.round(2)})


def reloaded(source, **options):
    return Rule(SavedRule.from_json(errdash.evaluate(source, **options).rule()._saved.to_json().encode()))


def cascade_for(**options):
    return reloaded({"small": SMALL, "large": LARGE}, **ROLES, defer_to="large", **options)


@pytest.fixture(scope="module")
def cascade():
    return cascade_for(max_error=0.12)


@pytest.fixture(scope="module")
def sets():
    return reloaded(SMALL, **ROLES, set_coverage=0.9)


def test_deferred_rows_get_the_other_models_answer_and_the_promise_is_judged(cascade):
    is_deferred = (cascade.apply(NEW).rows().decision == "defer").to_numpy()
    answers = NEW_LARGE[is_deferred].drop(columns="truth").sample(frac=1, random_state=0)
    applied = cascade.apply(NEW, defer_to=answers)
    final = np.where(is_deferred, predictions_of(NEW_LARGE), predictions_of(NEW))
    assert applied.rows().final_label.tolist() == final.tolist()
    found = applied.to_dict()
    assert found["decisions"] == {"accept": sum(~is_deferred), "defer": sum(is_deferred)}
    assert found["observed"]["cascade_error"]["value"] == pytest.approx(np.mean(final != NEW.truth))
    assert found["observed"]["promises"]["cascade_error"]["status"] == "held"
    expected = found["expected"]["cascade_error"]
    assert expected["low"] < np.mean(final != NEW.truth) < expected["high"]
    assert expected["value"] > np.mean((final != NEW.truth) & ~is_deferred) + 0.01, "deferred rows are not all right"
    assert f"defers {sum(is_deferred):,} to “large”" in applied.to_text(full=True)

    useless = NEW_LARGE.assign(p_0=1.0, p_1=0.0, p_2=0.0)
    assert cascade.apply(NEW, defer_to=useless).to_dict()["observed"]["promises"]["cascade_error"]["status"] == "broken"


@pytest.mark.parametrize("answers", [None, NEW_LARGE.head(2000)])
def test_without_every_answer_a_cascade_is_not_called_held(cascade, answers):
    applied = cascade.apply(NEW, defer_to=answers)
    observed = applied.to_dict()["observed"]
    assert observed["cascade_error"]["value"] is None and observed["promises"]["cascade_error"]["status"] == "unclear"
    assert "cannot be judged" in applied.to_text(full=True)


def test_a_drawn_sample_judges_the_final_answers(cascade):
    unlabelled = NEW.drop(columns="truth")
    sample = cascade.apply(unlabelled).sample_to_check(500)
    sample["checked_label"] = NEW.truth.to_numpy()[sample["row"] - 1]
    applied = cascade.apply(unlabelled, truth_file=sample, defer_to=NEW_LARGE)
    estimate = applied.to_dict()["observed"]["cascade_error"]
    assert estimate["low"] < np.mean(applied.rows().final_label != NEW.truth) < estimate["high"] < 0.2


def test_right_or_wrong_files_get_the_grade_of_the_model_that_answered():
    def grade(table):
        return pd.DataFrame({"correct": predictions_of(table) == table.truth, "confidence": table[COLUMNS].max(axis=1)})

    rule = reloaded({"small": grade(SMALL), "large": grade(LARGE)}, defer_to="large", reject_threshold=0.7)
    applied = rule.apply(grade(NEW), defer_to=grade(NEW_LARGE))
    is_right = np.where(grade(NEW).confidence >= 0.7, grade(NEW).correct, grade(NEW_LARGE).correct)
    assert (applied.rows().final_grade == "right").tolist() == is_right.tolist()
    assert applied.to_dict()["observed"]["cascade_error"]["value"] == pytest.approx(1 - is_right.mean())


def test_answers_that_do_not_fit_are_refused(cascade, sets):
    with pytest.raises(InputError, match="reads the answers of “large” from “p_0”"):
        cascade.apply(NEW, defer_to=NEW_LARGE.drop(columns="p_0"))
    with pytest.raises(InputError, match="different answers"):
        cascade.apply(NEW, defer_to=pd.concat([NEW_LARGE, NEW]))
    with pytest.raises(InputError, match="defers to no other model"):
        sets.apply(NEW, defer_to=NEW_LARGE)


def test_each_row_gets_its_set_and_spreadsheets_get_it_safely(sets, tmp_path):
    thresholds = sets._saved.policy.label_sets.thresholds
    wanted = [
        [label for label, is_in in zip(CLASSES, row, strict=True) if is_in]
        for row in NEW[COLUMNS].to_numpy() >= thresholds
    ]
    applied = sets.apply(NEW)
    applied.to_csv(tmp_path / "sets.csv")
    rows = pd.read_csv(tmp_path / "sets.csv")
    assert rows.label_set.map(json.loads).tolist() == wanted
    assert rows.set_size.tolist() == list(map(len, wanted))
    predicted = predictions_of(NEW).tolist()
    assert (rows.decision == "accept").tolist() == [
        labels == [own] for labels, own in zip(wanted, predicted, strict=True)
    ]
    assert applied.rows().predicted_label.tolist() == predicted
    is_covered = pd.Series([truth in labels for truth, labels in zip(NEW.truth, wanted, strict=True)])
    found = applied.to_dict()["sets"]
    assert found["overall"]["coverage"]["value"] == pytest.approx(is_covered.mean())
    assert found["overall"]["status"] == "held"
    by_class = {label: part["coverage"]["value"] for label, part in found["classes"].items()}
    assert by_class == pytest.approx(is_covered.groupby(NEW.truth).mean().to_dict())


def test_a_class_that_is_no_longer_covered_is_named(sets):
    is_moved = (NEW.truth == CLASSES[2]) & (NEW.index % 5 == 0)
    applied = sets.apply(
        NEW.assign(p_0=NEW.p_0.mask(is_moved, NEW.p_0 + NEW.p_2).clip(0, 1), p_2=NEW.p_2.mask(is_moved, 0))
    )
    statuses = {label: part["status"] for label, part in applied.to_dict()["sets"]["classes"].items()}
    assert [label for label, status in statuses.items() if status == "broken"] == [CLASSES[2]]
    assert "It is broken in “eel | fish”" in applied.to_text(full=True)
    assert sets.apply(NEW.head(20)).to_dict()["sets"]["overall"]["status"] == "unclear"
    assert sets.apply(NEW.drop(columns="truth")).to_dict()["sets"]["overall"] is None


def test_coverage_is_followed_by_period(sets):
    dated = NEW.assign(day=np.where(NEW.index < 1500, "2025-01-15", "2025-06-15"))
    applied = sets.apply(dated)
    rows = applied.rows()
    is_covered = pd.Series([truth in json.loads(text) for truth, text in zip(rows.truth, rows.label_set, strict=True)])
    by_period = [period["observed"]["set_coverage"]["value"] for period in applied.to_dict()["periods"]]
    assert by_period == pytest.approx(is_covered.groupby(dated.day).mean().tolist())
    assert "truth, observed" in applied.to_text(full=True) and "truth, expected" not in applied.to_text(full=True)


def test_the_chance_of_a_small_calibration_sample_is_seldom_called_broken():
    """The true coverage is that of the 5th lowest of 49 uniform scores, and many new rows show it exactly."""
    random = np.random.default_rng(0)
    coverages = 1 - np.sort(random.random((300, 49)), axis=1)[:, 4]
    observed = [proportion(hits, 2000) for hits in random.binomial(2000, coverages)]
    verdicts = [judge_coverage((), 2000, share, 0.9, 49, RISK).verdict for share in observed]
    assert verdicts.count("broken") <= 15 and sum(share.high < 0.9 for share in observed) > 60


@pytest.mark.parametrize("kind", ["cascade", "filtered cascade", "sets", "binary sets"])
def test_sql_python_and_engines_agree_with_the_rule(kind, cascade, sets):
    table, column = WITH_GAP, "label_set" if "sets" in kind else "decision"
    rule = {"cascade": cascade, "sets": sets}.get(kind)
    if kind == "filtered cascade":
        rule = cascade_for(review_budget=0.3, where="age > 9")
    elif kind == "binary sets":
        rule, table = reloaded(BINARY, set_coverage=0.9), BINARY.head(300)
    rows = rule.apply(table).rows()
    wanted = rows[column].astype(object).fillna("").tolist()
    assert len(set(wanted)) >= 2 + (kind != "cascade")
    with sqlite3.connect(":memory:") as database:
        table.to_sql("new", database)
        assert [cell or "" for (cell,) in database.execute(f"SELECT {rule.to_sql()} FROM new")] == wanted
    assert [cell or "" for (cell,) in duckdb.from_df(table).select(rule.to_sql("duckdb")).fetchall()] == wanted
    names = {"df": table.copy(), "np": np, "pd": pd}
    exec(rule.to_python(), names)
    assert names["df"][column].fillna("").tolist() == wanted
    added = list(rows.columns[len(table.columns) :])
    for name, convert in IN_PROCESS.items():
        in_engine = as_pandas(rule.apply(convert(pa.Table.from_pandas(table))).rows())
        assert in_engine[added].astype(object).fillna(-1).to_dict("list") == rows[added].astype(object).fillna(
            -1
        ).to_dict("list"), name


def test_sets_on_logits_are_refused_in_an_engine():
    logits = SMALL.assign(**np.log(SMALL[COLUMNS] + 1e-6) + 3)
    rule = reloaded(logits, truth="truth", logits=COLUMNS, classes=CLASSES, set_coverage=0.9)
    assert rule.to_sql() is None
    assert "come from logits" in explain_no_line(rule._saved)
    with pytest.raises(InputError, match="label sets on anything but probabilities"):
        rule.apply(pa.Table.from_pandas(logits))


@pytest.mark.parametrize("was_seen", [False, True])
@pytest.mark.parametrize("options", [{"threshold": 0.5}, {"set_coverage": 0.9}])
def test_rows_of_unknown_classes_are_errors(options, was_seen):
    is_unknown = BINARY.index % 10 == 0
    new = BINARY.assign(y_true=BINARY.y_true.astype(str).mask(is_unknown, "ood"))
    rule = reloaded(new if was_seen else BINARY, positive="1", **options)
    applied = rule.apply(new.assign(y_true=new.y_true.mask(new.index % 20 == 0, "zebra")))
    rows, observed = applied.rows(), applied.to_dict()["observed"]
    assert observed["accuracy"]["value"] == pytest.approx(np.mean(rows.predicted_label.astype(str) == new.y_true))
    assert "“zebra”" in " ".join(applied.notes())
    if "set_coverage" in options:
        assert observed["set_coverage"]["value"] < 0.85
    in_engine = as_pandas(rule.apply(pa.Table.from_pandas(new)).rows())
    assert in_engine.decision.tolist() == rows.decision.tolist()


def test_a_cascade_from_the_command_line(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, table in {"small": SMALL, "large": LARGE, "new": NEW, "answers": NEW_LARGE}.items():
        confidence = table[COLUMNS].max(axis=1)
        table[["id", "truth"]].assign(pred=predictions_of(table), confidence=confidence).to_csv(
            f"{name}.csv", index=False
        )
    assert main(["report", "small.csv", "large.csv", "--defer-to", "large", "--json", "--save-rule", "rule.json"]) == 0
    for _ in range(2):  # the second time replaces the first's output
        assert main(["apply", "rule.json", "new.csv", "--defer-to", "answers.csv", "-o", "decided.csv"]) == 0
    assert set(pd.read_csv("decided.csv").decision) == {"accept", "defer"} and "final_label" in pd.read_csv(
        "decided.csv"
    )
    assert main(["apply", "rule.json", "new.csv", "--defer-to", "answers.csv", "-o", "answers.csv"]) == 2
    assert "one of the input files" in capsys.readouterr().err
