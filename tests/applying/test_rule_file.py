"""The rule's file: what it holds, its earlier versions, and files that are no usable rule."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import errdash
from errdash import InputError, Rule
from errdash.applying.decide import decide
from errdash.applying.rule import MAX_BYTES, SavedRule
from errdash.tables.load import load_frame
from tests.support.rules import OUTPUTS, reloaded, wide_table

FOLDER = Path(__file__).parent
ROWS = FOLDER / "version-1/rows.csv"
TABLE = wide_table()


def content_of(name):
    return json.loads((FOLDER / f"{name}.json").read_bytes())


def load(content):
    return SavedRule.from_json(json.dumps(content).encode())


@pytest.mark.parametrize(
    "path", sorted(FOLDER.glob("version-?/*.json")), ids=lambda path: f"{path.parent.name}/{path.stem}"
)
def test_files_of_every_version_decide_as_they_always_have(path):
    """These files are never made again: users keep theirs too."""
    applied = Rule.load(path).apply(ROWS)
    decisions = pd.read_csv(path.with_name("decisions.csv"))[path.stem]
    if path.stem == "guaranteed":  # it was chosen under a filter, and now reviews the rows outside it
        decisions = decisions.where(pd.read_csv(ROWS)["age"] > 20, "review")
    assert applied.rows()["decision"].tolist() == decisions.tolist()
    assert applied.to_dict()["rows"] == len(applied.rows())
    again = SavedRule.from_json(SavedRule.from_json(path.read_bytes()).to_json().encode())
    assert Rule(again).apply(ROWS).to_dict() == applied.to_dict()


def test_the_file_holds_its_policy_and_provenance_but_no_rows(tmp_path):
    table = wide_table(rows=5000).assign(id=lambda rows: "patient-" + rows.index.astype(str))
    table.to_csv(tmp_path / "trial.csv", index=False)
    asked = OUTPUTS["probability"] | {"id": "id", "min_recall": 0.9, "guaranteed": True, "where": "age > 20"}
    result = errdash.evaluate(tmp_path / "trial.csv", exact_roles=True, **asked)
    result.rule().save(tmp_path / "rule.json")
    text = (tmp_path / "rule.json").read_text(encoding="utf-8")
    saved = json.loads(text)
    assert "Guaranteed with 95% certainty where age > 20: a recall of at least 90%" in saved["summary"]
    assert "age > 20" in " ".join(saved["assumptions"])
    assert saved["provenance"]["rows"] == (table["age"] > 20).sum()
    assert list(saved["provenance"]["files"]) == ["trial.csv"]
    assert "patient" not in text and str(tmp_path) not in text and len(text) < 20_000
    assert SavedRule.from_json(text.encode()).to_json() == text
    policy, fitted = reloaded(result._evaluation).policy, result._evaluation.focus.policy
    for part in ("label", "scope", "decision", "rejection", "promises"):
        assert getattr(policy, part) == getattr(fitted, part)


def test_a_rule_is_made_once_for_an_evaluation():
    evaluation = errdash.evaluate(TABLE, exact_roles=True, **OUTPUTS["probability"])._evaluation
    assert SavedRule.of(evaluation) is SavedRule.of(evaluation)


def test_pydantic_is_imported_only_to_read_or_write_a_rule():
    code = (
        "import sys, errdash, errdash.cli, pandas;"
        "rows = pandas.DataFrame({'y_true': [0, 1] * 9, 'y_prob': [0.2, 0.7] * 9});"
        "errdash.evaluate(rows).rule().apply(rows).to_dict();"
        "sys.exit('pydantic' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text[: len(text) // 2], "cut short"),
        (lambda text: "y,p\n1,0.5\n", "not an errdash rule"),
        (lambda text: "[" * 100_000, "not an errdash rule"),
        (lambda text: text + " " * MAX_BYTES, "too large"),
        (lambda text: text.replace('"version": 2', '"version": 3'), "Upgrade errdash"),
        (lambda text: text.replace('"version": 2', '"version": "2"'), "“version”.*integer"),
        (lambda text: text.replace('"flag_from": 0.8', '"flag_from": NaN'), "thresholds.flag_from.* a number"),
        (lambda text: text.replace('"flag_from": 0.8', '"flag_from": "0.8"'), "thresholds.flag_from.* number"),
        (lambda text: text.replace('"flag_from": 0.8', '"flag_from": 80'), "from 0 to 1"),
        (lambda text: text.replace('"flag_from": 0.8', '"flag_from": 0.1'), "at most flag_from"),
        (lambda text: text.replace('"pass_below"', '"pass_bellow"'), "thresholds.*pass_bellow.*unknown"),
        (lambda text: text.replace('"scope": [],', ""), "“scope”.*missing. Save it again"),
    ],
)
def test_a_file_that_is_no_usable_rule(tmp_path, change, message):
    path = tmp_path / "rule.json"
    errdash.evaluate(TABLE, exact_roles=True, **OUTPUTS["probability"], band=(0.2, 0.8)).rule().save(path)
    path.write_text(change(path.read_text(encoding="utf-8")), encoding="utf-8")
    with pytest.raises(InputError, match=f"rule.json: .*{message}"):
        Rule.load(path)


LEAF, SPLIT = 0.5, [0, 0.5, True, 1, 2]


@pytest.mark.parametrize(
    ("place", "value", "message"),
    [
        ("reference.edges", [2, 1], "must rise"),
        ("reference.below", [], "each edge"),
        ("reference.fits", {"accepted": {}}, "missing"),
        ("reference.design_effect", 0, "equal to 1"),
        ("reference.rates", {}, "accuracy"),
        ("recalibration.temperature", 0, "greater than"),
        ("recalibration.temperature", "2", "number"),
        ("recalibration.line", {"label": "a"}, "missing"),
        ("recalibration.other", 1, "unknown"),
        ("predictor.features", [], "at least 1"),
        ("predictor.boosting.trees", [[LEAF]] * 1001, "at most 1000"),
        ("predictor.boosting.trees", [[LEAF] * 256], "at most 255"),
        ("predictor.boosting.trees", [[1e7]], "less than"),
        ("predictor.boosting.trees", [[[0, 0.5, True, 0, 1], LEAF]], "later nodes"),
        ("predictor.boosting.trees", [[SPLIT, LEAF]], "later nodes"),
        ("predictor.boosting.trees", [[[99, *SPLIT[1:]], LEAF, LEAF]], "test a feature"),
        ("predictor.boosting.trees", [[[0, [0], *SPLIT[2:]], LEAF, LEAF]], "fits its kind"),
        ("predictor.boosting.trees", [[[0, 0.5, 1, 1, 2], LEAF, LEAF]], "boolean"),
        ("promises", [{"rate": "caught", "bound": 0.9, "certainty": 0.95}], "reference's rates"),
        ("requirements", [{"condition": "age > old", "kind": "number"}], "does not fit"),
        ("scope", ["?"], "cannot read the condition"),
    ],
)
def test_damage_is_refused_with_its_place(place, value, message):
    content = part = content_of("version-2/learned")
    *parents, key = place.split(".")
    for parent in parents:
        part = part[parent]
    part[key] = value
    with pytest.raises(InputError, match=f"damaged.*“{place.partition('.')[0]}.*{message}.*Save it again"):
        load(content)


def list_places(node):
    """Every key, and the first entry of every list."""
    for key in list(node) if isinstance(node, dict) else range(min(len(node), 1)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from list_places(node[key])


@pytest.mark.parametrize("name", ["version-1/band", "version-1/logits", "version-1/multi-label", "version-2/learned"])
def test_no_damage_to_one_value_ends_in_a_traceback(name):
    content, upload, generator = content_of(name), load_frame(TABLE.head(5)), np.random.default_rng(0)
    odd = [None, "x", -1, 0, 10**400, float("nan"), True, [], ["x"], [[0]], {}, "raw", "logits", "confidence"]
    for node, key in list_places(content):
        original = node[key]
        for index in generator.permutation(len(odd))[:6]:
            node[key] = odd[index]
            try:
                decide(load(content), upload)
            except InputError as problem:
                assert ". " in problem.message, "a cause and a remedy"
        node[key] = original
