"""New rows' weights, groups and units, and the labels of those that are reviewed."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import errdash
from errdash import InputError, Rule
from errdash.applying.new_rows import read_rows
from errdash.applying.rule import SavedRule
from errdash.cli import main
from errdash.tables.load import load_frame
from tests.support.rules import ANIMALS, OUTPUTS, wide_table

TABLE = wide_table().assign(ward=np.arange(400) // 8)
OLD = Path(__file__).parent / "version-1"
each_place = pytest.mark.parametrize("place", [pd.DataFrame, pa.table])


def rule_for(kind, table=TABLE, **options):
    rule = errdash.evaluate(table, exact_roles=True, **OUTPUTS[kind], **options).rule()
    return Rule(SavedRule.from_json(rule._saved.to_json().encode()))


def test_weights_and_groups_are_read():
    rule = rule_for("weights", group="ward", threshold=0.5)
    new = pd.DataFrame({"p": [0.9, None, 0.1, 0.2], "Weight": [2, 3, 4, 5], "ward": ["a", "b", "a", None]})
    sampling = read_rows(rule._saved, load_frame(new), ()).outputs.sampling
    assert sampling.weights.tolist() == [2, 4, 5]
    assert sampling.groups[0] == sampling.groups[1] != sampling.groups[2]
    both = rule.apply([new, new.assign(ward=["b", "c", "c", None], Weight=[0, 1, 1, 1])])._decided
    assert both.sampling.groups.tolist() == [0, 1, 0, 3, 1, 2, 2, 4]
    assert both.drop_unjudged_rows().sampling.weights.tolist() == [2, 3, 4, 5, 1, 1, 1]
    assert rule.apply(new[["p"]])._decided.sampling.is_simple
    gappy = rule.apply(new.assign(Weight=[None, 1, 1, 1]))
    assert gappy.to_dict()["decisions"]["flag"] == 1 and "no part in the rates" in " ".join(gappy.notes())
    assert rule.apply(new.assign(Weight=0)).to_dict()["rows"] == 4
    with pytest.raises(InputError, match=r"“Weight” is no number from 0 up in .*row 2.*Correct it"):
        rule.apply(new.assign(Weight=[1, -1, 1, 1]))
    with pytest.raises(InputError, match="weights are missing from “table 2”"):
        rule.apply([new, new[["p"]]])


def test_an_old_rule_names_its_weights_among_its_assumptions():
    decided = Rule.load(OLD / "percent.json").apply(OLD / "rows.csv")._decided
    assert decided.sampling.weights.tolist() == pd.read_csv(OLD / "rows.csv")["weight"].tolist()


@each_place
@pytest.mark.parametrize(
    ("kind", "columns", "remedy"),
    [
        ("percent", {"percent": [0.95]}, "multiply them by 100"),
        ("percent", {"percent": TABLE.p}, "multiply them by 100"),
        ("percent", {"percent": TABLE.odds}, "Turn logits into probabilities"),
        ("probability", {"p": [95.0]}, "Divide percentages by 100"),
        ("probability", {"p": TABLE.odds}, "turn logits into probabilities"),
        ("logit", {"odds": TABLE.p[:10]}, "give the model's logits"),
        ("logits", {f"logit_{name}": TABLE[f"p_{name}"][:3] for name in ANIMALS}, "give the model's logits"),
        ("raw", {"points": TABLE.p[:3], "said": [0, 1, 0]}, "give the model's raw scores"),
        ("log-confidence", {"log_top": [0.9], "said": [1]}, "Take the logarithm"),
    ],
)
def test_a_change_of_units_is_an_error(kind, columns, remedy, place):
    with pytest.raises(InputError, match=remedy):
        rule_for(kind, best_f1=True).apply(place(columns))


@each_place
def test_small_scores_that_are_no_change_of_units(place):
    mostly_small = TABLE.assign(prob_pct=np.where(TABLE.index % 10 < 4, 60.0, 0.4))
    fitting = [
        (rule_for("percent", threshold=0.5), {"percent": [0.0, 0.0]}),
        (rule_for("percent", threshold=0.5), {"percent": [0.95, 30.0]}),
        (rule_for("logit", threshold=0.9), {"odds": [0.7, 0.2]}),
    ]
    rare = errdash.evaluate(mostly_small, truth="y", score=["prob_pct"], positive="1", threshold=0.5)
    for rule, columns in [*fitting, (rare.rule(), {"prob_pct": [0.4, 0.9]})]:
        assert rule.apply(place(columns)).to_dict()["decisions"]["pass"] == 2


def test_small_percentages_can_be_vouched_for(tmp_path, capsys):
    (tmp_path / "new.csv").write_text("percent,id\n0.95,a\n0.5,b\n")
    rule_for("percent", threshold=0.5).save(tmp_path / "rule.json")
    command = ["apply", str(tmp_path / "rule.json"), str(tmp_path / "new.csv")]
    assert main(command) == 2
    assert "--same-units" in capsys.readouterr().err
    assert main([*command, "--same-units"]) == 0
    assert "passes 2" in capsys.readouterr().out
    with pytest.raises(InputError, match="multiply them by 100"):
        Rule.load(OLD / "percent.json").apply(TABLE.assign(percent=TABLE.p))


def test_a_row_inside_the_band_gets_no_label():
    rows = rule_for("probability", band=(0.1, 0.9)).apply(pd.DataFrame({"p": [0.05, 0.2, 0.85, 0.95]})).rows()
    assert rows["predicted_label"].astype("str").fillna("").tolist() == ["0", "", "", "1"]
