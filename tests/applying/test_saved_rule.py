"""Applying a saved rule, and what is said of rows that it cannot decide."""

import doctest
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import errdash
from errdash import InputError, Rule
from errdash.applied import Applied
from errdash.cli import main
from tests.support.rules import OUTPUTS, wide_table

TABLE = wide_table()


def rule_for(kind, **options):
    return errdash.evaluate(TABLE, exact_roles=True, **OUTPUTS[kind], **options).rule()


@pytest.fixture(scope="module")
def band():
    return rule_for("probability", band=(0.2, 0.8))


@pytest.mark.parametrize(
    ("columns", "said"),
    [
        ({"score": [0.5]}, "needs “p”, but the file has “score”"),
        ({"p": [0.5, 0.1], "y": [1, 2]}, "holds the class “2”"),
        ({"p": [55.0]}, "probabilities from 0 to 1"),
        ({"p": ["0.5", "high"]}, "not a number"),
    ],
)
def test_rows_that_do_not_fit_the_rule(band, columns, said):
    with pytest.raises(InputError, match=said):
        band.apply(pd.DataFrame(columns))


def test_there_is_no_rule_for_a_target_that_cannot_be_certified():
    with pytest.raises(InputError, match=r"no rule to save.*cannot certify"):
        rule_for("probability", min_recall=0.9999, guaranteed=True)


def test_rows_without_a_score_go_to_review_and_labels_are_kept_where_they_came(band):
    applied = band.apply(pd.DataFrame({"P": [0.9, None, 0.1, 0.5], "y": ["1", "0", "NA", None], "decision": 7}))
    assert applied.rows()["decision"].tolist() == ["flag", "review", "pass", "review"]
    assert applied.rows()["decision (earlier)"].tolist() == [7] * 4
    assert applied._decided.truth.tolist() == [1, 0, -1, -1]
    assert applied.to_dict()["unscored"] == 1
    assert band.apply(pd.DataFrame({"p": [np.nan, np.nan], "id": [1, 2]})).to_dict()["decisions"]["review"] == 2


def test_a_truth_file_may_label_some_rows_in_any_order(band):
    rows, labels = (
        pd.DataFrame({"id": list("abcd"), "p": [0.9, 0.1, 0.9, 0.1]}),
        pd.DataFrame({"id": list("dab"), "y": [1, 0, 0]}),
    )
    assert band.apply(rows, truth_file=labels)._decided.truth.tolist() == [0, 0, -1, 1]


def test_a_numbered_class_that_was_never_predicted_keeps_its_place():
    rule = errdash.evaluate(
        TABLE[TABLE["guess"] != 1].reset_index(drop=True), exact_roles=True, **OUTPUTS["indices"]
    ).rule()
    assert set(rule.apply(TABLE[TABLE["guess"] == 1].reset_index(drop=True)).rows()["predicted_label"]) == {"cat"}


def test_from_the_command_line(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TABLE[["y", "p"]].rename(columns={"y": "y_true", "p": "y_prob"}).to_csv("old.csv", index=False)
    Path("may.csv").write_text('=note,y_prob\n=1+1,0.9\n"a,""b",\n')
    Path("june.csv").write_text("y_prob,y_true\n0.30000000000000004,0\n")
    assert main(["report", "old.csv", "--threshold", "0.5", "--json", "--save-rule", "rule.json"]) == 0
    capsys.readouterr()
    assert main(["apply", "rule.json", "may.csv", "june.csv", "-o", "decided.csv", "--json"]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert printed["decisions"] == {"pass": 1, "flag": 1, "review": 1} and printed["observed"]["rows"] == 1
    written = pd.read_csv("decided.csv", dtype=str).fillna("")
    assert written["'=note"].tolist() == ["'=1+1", 'a,"b', ""]
    assert written["y_prob"].tolist() == ["0.9", "", "0.30000000000000004"]
    assert written["decision"].tolist() == ["flag", "review", "pass"]
    assert written["file"].tolist() == ["may.csv", "may.csv", "june.csv"]
    assert main(["apply", "rule.json", "may.csv"]) == 0
    assert "flag when" in capsys.readouterr().out
    for arguments in (
        ["apply", "rule.json", "may.csv", "-o", "rule.json"],
        ["report", "old.csv", "--save-rule", "old.csv"],
    ):
        assert main(arguments) == 2
        assert "one of the input files" in capsys.readouterr().err


@pytest.mark.parametrize("public", [Rule, Applied])
def test_the_examples_in_the_docstrings(public):
    example = doctest.DocTestFinder(recurse=False).find(public, globs={})[0]
    outcome = doctest.DocTestRunner().run(example)
    assert outcome.attempted and not outcome.failed
