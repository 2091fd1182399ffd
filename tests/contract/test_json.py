"""The JSON of release 1.0.0 (commit 502f3c6) stays, after the upgrade steps in CHANGELOG.md. Keys may be added.

The files in files/ are simulated from a fixed seed. expected/NAME.json is what that commit printed for
`errdash report CASES[NAME] --json`, with floats cut to nine digits and without the private wording under `notes`,
`reason` and `how`. Never record one again from later code: a new release adds cases of its own.
"""

import json
import shlex
from pathlib import Path

import pytest

from errdash.cli import main
from errdash.evaluation.evaluation import Evaluation
from errdash.examples import EXAMPLES
from errdash.examples.history import read_study
from errdash.options import Options
from errdash.report.data import as_dict, as_json
from tests.support.data import model_dict
from tests.support.topics import with_shifts

HERE = Path(__file__).parent
CASES = {
    "probability": "first.csv",
    "threshold": "first.csv --threshold 0.3 --bins 8",
    "best-f1-other-label": "first.csv --best-f1 --positive 0",
    "min-precision": "first.csv --min-precision 0.85",
    "both-rules": "first.csv --min-recall 0.95 --max-error 0.15",
    "guarantee": "first.csv --max-error 0.15 --certainty 0.9 --recalibrate",
    "guarantee-refused": "first.csv --max-error 0.04",
    "rare-costs": "rare.csv --fp-cost 1 --fn-cost 20",
    "rare-budget": "rare.csv --review-budget 0.05",
    "classes": "animals.csv --variant entropy --review-budget 0.2 --recalibrate",
    "classes-threshold": "animals.csv --probabilities p_cat,p_dog,p_fox --positive dog --threshold 0.3",
    "logits": "logits.csv --one-hot is_cat,is_dog,is_fox --logits logit_cat,logit_dog,logit_fox"
    " --variant energy --error-cost 5 --review-cost 1",
    "top-confidence": "top.csv --exact-roles --truth gold --pred said --confidence sure --wrongness doubt"
    " --sureness votes --reject-threshold 0.8",
    "labels-only": "labels.csv",
    "raw-score": "raw.csv --score risk",
    "raw-scores-threshold": "raw.csv --score risk --score older --min-recall 0.8",
    "score-label": "raw.csv --score risk --score-label 1 --positive 0",
    "decision-function": "margin.csv --review-budget 0.1",
    "weak-spot": "sites.csv",
    "where": "sites.csv --where 'age > 60' --where 'site = east'",
    "where-missing": "sites.csv --where 'age is missing'",
    "learn": "sites.csv --learn site,age --learn learned_age=age",
    "counts": "counts.csv --count seen --max-error 0.05",
    "truth-file": "unlabelled.csv --truth-file answers.csv --id key",
    "paired": "first.csv second.csv --model second",
    "paired-threshold": "first.csv second.csv --min-recall 0.9",
    "overlapping": "first.csv part.csv",
    "model-column": "stacked.csv --model-column run",
}


ON_RANDOM_FOLDS = ("learned", "temperature_scaling", "isotonic", "held_out_error_rate")


def differences(released, found, path="", loose=False):
    """Where `found` departs from `released`. Figures that rest on random folds or halves get slack."""
    if isinstance(released, dict) and isinstance(found, dict):
        loose = loose or str(released.get("variant")).startswith("learned")
        for key, value in released.items():
            if key not in found:
                yield f"{path}/{key} is gone"
            elif not (loose and key == "verdict"):
                yield from differences(value, found[key], f"{path}/{key}", loose or key.startswith(ON_RANDOM_FOLDS))
    elif isinstance(released, list) and isinstance(found, list) and len(released) == len(found):
        for place, (one, other) in enumerate(zip(released, found, strict=True)):
            yield from differences(one, other, f"{path}/{place}", loose)
    elif isinstance(released, float) and type(found) in (int, float):
        slack = 1 if path.endswith(("/p", "/p_adjusted")) else 0.07
        if found != pytest.approx(released, rel=1e-6, abs=slack if loose else 1e-9):
            yield f"{path} was {released}, and is {found}"
    elif type(found) is not type(released) or found != released:
        yield f"{path} was {released!r}, and is {found!r}"


def upgrade(released):
    """Schema 1 as schema 2 has it. Under a threshold, what judged the model's predictions has no counterpart."""
    on_own_labels = ("accuracy", "balanced_accuracy", "mcc", "per_class", "variants", "variant_comparisons")
    on_own_labels += ("importance", "rejection", "guarantee", "slices")
    for model in released["models"]:
        if model["positive"]["threshold"] is not None:
            for key in on_own_labels:
                model.pop(key, None)
            released.pop("comparisons", None)
            released.pop("pairings", None)
        for comparison in model.get("variant_comparisons", ()):
            if comparison["variant"] == "learned_age":  # it lost to confidence, which it now equals
                comparison["difference"] |= {"value": 0.0, "low": 0.0, "high": 0.0}
        if (model.get("guarantee") or {}).get("more_rows_needed") == 8500:  # thresholds between the starts now count
            model["guarantee"]["more_rows_needed"] = 4300
        if slices := model.pop("slices", None):
            model["weak_spots"] = {"slices": slices}
            for spot in slices:
                del spot["p_adjusted"]  # of the held-out half, which is drawn anew
    return released | {"schema": 2}


@pytest.mark.parametrize("name", CASES)
def test_the_released_json_stays(name, capsys, monkeypatch):
    monkeypatch.chdir(HERE / "files")
    assert main(["report", *shlex.split(CASES[name]), "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert list(differences(upgrade(json.loads((HERE / "expected" / f"{name}.json").read_text())), found)) == []
    assert all(isinstance(model["notes"], list) for model in found["models"])
    assert all(isinstance(pairing["how"], str) for pairing in found["pairings"])
    assert found["history"] is None
    for check in (model["label_check"] for model in found["models"]):
        if name == "counts":
            assert check is None
        else:
            assert isinstance(check.pop("suspects"), int | None)
            assert check == {"checked": 0, "changed": 0, "as_given": None, "estimated": None}
    assert all("worse_in" in pairing for pairing in found["pairings"])
    assert all(model[key] is None for model in found["models"] for key in ("unknown", "cascade", "sets"))


def test_sets_cascades_and_unknown_rows_have_their_keys():
    estimate = {"value", "low", "high"}
    model = model_dict(with_shifts()[0], set_coverage=0.9)
    sets, unknown = model["sets"], model["unknown"]
    assert sets["target"] == 0.9 and set(sets["coverage"]) == estimate
    assert {type(sets[key]) for key in ("mean_size", "single_share")} == {float}
    assert list(sets["classes"]) == ["ant", "bee", "cat"]
    assert all(set(part["coverage"]) == estimate and part["mean_size"] > 0 for part in sets["classes"].values())
    assert type(unknown["rows"]) is int
    assert all(set(part["roc_auc"]) == set(part["fpr_at_95"]) == estimate for part in unknown["variants"].values())
    cascade = model_dict([HERE / "files/first.csv", HERE / "files/second.csv"], defer_to="second")["cascade"]
    assert set(cascade) >= {"to", "deferred", "accuracy", "matches_from"}
    assert cascade["to"] == "second" and set(cascade["accuracy"]) == estimate


def test_a_history_and_where_it_got_worse_have_their_keys():
    study = read_study(next(example for example in EXAMPLES if example.versions))
    found = json.loads(as_json(as_dict(Evaluation.of(study, Options()))))
    (spot,) = found["pairings"][0]["worse_in"]
    assert set(spot) >= {"where", "columns", "rows", "difference", "p_adjusted"}
    assert [entry["added"] for entry in found["history"]] == sorted(entry["added"] for entry in found["history"])
    for entry in found["history"]:
        assert set(entry) >= {"name", "added", "note", "model", "rows", "reason", "same_rows", "relabelled", "filters"}
        assert set(entry["accuracy"]) == {"value", "low", "high"}
        assert set(entry["filters"]["West site"]) >= {"rows", "accuracy", "reason"}


def test_only_added_keys_pass_the_comparison():
    released = {"a": [{"b": 0.5}], "c": None, "d": 1}
    assert not list(differences(released, {"a": [{"b": 0.5, "new": 1}], "c": None, "d": 1, "new": 2}))
    for change in ({"a": [{"b": 0.5001}]}, {"a": [{}]}, {"a": [{"b": 0.5}] * 2}, {"c": 0}, {"d": True}):
        assert list(differences(released, released | change))
