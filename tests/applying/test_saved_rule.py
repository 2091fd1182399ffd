"""The rule's file, and what is said of rules and rows that cannot be used."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import errdash
from errdash import InputError, Rule
from errdash.applying.decide import decide
from errdash.applying.rule import MAX_BYTES, SavedRule
from errdash.cli import main
from errdash.tables.load import load_frame
from tests.support.rules import OUTPUTS, wide_table

SAVED = Path(__file__).parent / "version-1"
TABLE = wide_table()


def rule_for(kind, **options):
    return errdash.evaluate(TABLE, exact_roles=True, **OUTPUTS[kind], **options).rule()


@pytest.fixture(scope="module")
def band():
    return rule_for("probability", band=(0.2, 0.8))


@pytest.mark.parametrize("path", sorted(SAVED.glob("*.json")), ids=lambda path: path.stem)
def test_version_1_files_decide_as_they_always_have(path):
    """These files are never made again: users keep theirs too."""
    applied = Rule.load(path).apply(SAVED / "rows.csv")
    assert applied.rows()["decision"].tolist() == pd.read_csv(SAVED / "decisions.csv")[path.stem].tolist()
    assert applied.to_dict()["rows"] == len(applied.rows())


def test_the_file_holds_its_promise_and_provenance_but_no_rows(tmp_path):
    table = wide_table(rows=5000).assign(id=lambda rows: "patient-" + rows.index.astype(str))
    table.to_csv(tmp_path / "trial.csv", index=False)
    asked = OUTPUTS["probability"] | {"id": "id", "min_recall": 0.9, "guaranteed": True, "where": "age > 20"}
    errdash.evaluate(tmp_path / "trial.csv", exact_roles=True, **asked).rule().save(tmp_path / "rule.json")
    text = (tmp_path / "rule.json").read_text(encoding="utf-8")
    saved = json.loads(text)
    assert "Guaranteed with 95% certainty: a recall of at least 90%" in saved["summary"]
    assert "age > 20" in " ".join(saved["promise"]["assumptions"])
    assert saved["provenance"]["rows"] == (table["age"] > 20).sum()
    assert list(saved["provenance"]["files"]) == ["trial.csv"]
    assert "patient" not in text and str(tmp_path) not in text and len(text) < 20_000
    assert SavedRule.from_json(text.encode()).to_json() == text


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda text: text[: len(text) // 2], "cut short"),
        (lambda text: "y,p\n1,0.5\n", "not an errdash rule"),
        (lambda text: "[" * 100_000, "not an errdash rule"),
        (lambda text: text + " " * MAX_BYTES, "too large"),
        (lambda text: text.replace('"version": 1', '"version": 2'), "Upgrade errdash"),
        (lambda text: text.replace('"flag_from": 0.8', '"flag_from": NaN'), "flag_from.* a number"),
        (lambda text: text.replace('"flag_from": 0.8', '"flag_from": 80'), "from 0 to 1"),
        (lambda text: text.replace('"flag_from": 0.8', '"flag_from": 0.1'), "at most flag_from"),
        (lambda text: text.replace('"pass_below"', '"pass_bellow"'), "unknown"),
    ],
)
def test_a_file_that_is_no_usable_rule(band, tmp_path, change, said):
    path = tmp_path / "rule.json"
    band.save(path)
    path.write_text(change(path.read_text(encoding="utf-8")), encoding="utf-8")
    with pytest.raises(InputError, match=f"rule.json: .*{said}"):
        Rule.load(path)


@pytest.mark.parametrize("name", ["band", "logits", "multi-label"])
def test_no_damage_to_one_value_ends_in_a_traceback(name):
    saved, generator = json.loads((SAVED / f"{name}.json").read_bytes()), np.random.default_rng(0)
    odd = [None, "x", -1, True, [], ["x"], {}, "raw", "logits", "confidence"]

    upload = load_frame(TABLE.head(5))

    def places(node):
        for key, value in list(node.items()):
            yield node, key
            if isinstance(value, dict) and key != "reference":
                yield from places(value)

    for node, key in places(saved):
        kept = node[key]
        for at in generator.permutation(len(odd))[:5]:
            node[key] = odd[at]
            try:
                decide(SavedRule.from_json(json.dumps(saved).encode()), upload)
            except InputError as problem:
                assert problem.message.count(". ") >= 1, "a cause and a remedy"
        node[key] = kept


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


def test_a_few_small_percentages_are_still_percentages():
    rows = rule_for("percent", threshold=0.5).apply(pd.DataFrame({"percent": [0.9, 1.0]})).rows()
    assert rows["decision"].tolist() == ["pass", "pass"]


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
