"""The typed metrics, and the examples in the public docstrings."""

import doctest
import inspect

import pytest
from sklearn import metrics as sk

import errdash
from errdash import api, result
from tests.support.data import binary
from tests.support.seeds import seeds


@pytest.mark.parametrize("module", [api, result])
def test_the_examples_run(module):
    outcome = doctest.testmod(module)
    assert outcome.attempted and not outcome.failed


@pytest.mark.parametrize("public", [errdash.Result, errdash.Rule])
def test_every_public_member_has_a_docstring(public):
    members = {name: member for name, member in inspect.getmembers(public) if not name.startswith("_")}
    assert members and [name for name, member in members.items() if not inspect.getdoc(member)] == []


def test_metrics_judge_the_decision_in_force():
    frame = binary()
    metrics = errdash.evaluate(frame, threshold=0.2).metrics
    assert metrics["recall"].value == pytest.approx(sk.recall_score(frame.y_true, frame.p >= 0.2))
    assert metrics["accuracy"].value == pytest.approx(sk.accuracy_score(frame.y_true, frame.p >= 0.2))
    assert metrics["recall"].low < metrics["recall"].value < metrics["recall"].high


def test_every_metric_is_what_its_gate_observes():
    options = {"max_error": 0.2, "model": "a"}
    frame = seeds()
    metrics = errdash.evaluate(frame, **options).metrics
    gates = errdash.evaluate(frame, require=[f"{name} >= 0" for name in metrics], **options).to_dict()["gates"]
    assert {gate["metric"]: gate["observed"] for gate in gates} == {name: metrics[name].to_dict() for name in metrics}


def test_a_metric_that_cannot_be_had_says_why_and_an_unknown_one_lists_the_names():
    metrics = errdash.evaluate(truth=[0, 1, 1], pred=[0, 1, 0]).metrics
    assert metrics["brier"].value is None and "probability" in metrics["brier"].reason
    assert "recal" not in metrics and metrics.get("recal") is None
    with pytest.raises(KeyError, match=r"Choose from .*recall"):
        metrics["recal"]


def test_a_figure_overlays_every_model():
    frame = binary()
    result = errdash.evaluate({name: frame.assign(p=frame.p**power) for power, name in enumerate("abc", start=1)})
    assert {trace.name[0] for trace in result.figure("roc").data if trace.name} >= set("abc")
