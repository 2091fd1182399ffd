"""The Python interface of release 1.0.0 stays. The figures are what commit 502f3c6 returned."""

import inspect
import json
import math
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import errdash
from errdash import metrics
from errdash.cli import main

FILES = Path(__file__).parent / "files"
TOP = pd.read_csv(FILES / "top.csv")
TOP_ROLES = {"truth": "gold", "pred": "said", "confidence": "sure"}
SIGNATURES = {
    "evaluate_all": lambda wrongness_scores, y_true, y_pred, probs_max: None,
    "accuracy_rejection_curve": lambda wrongness_scores, y_true, y_pred, step=1: None,
    "arc_auc_above_baseline": lambda arc: None,
    "aurc": lambda wrongness_scores, y_true, y_pred: None,
    "expected_calibration_error": lambda probs_max, correct, n_bins=15: None,
    "confusion_counts": lambda y_true, y_pred, positive_label: None,
}


@pytest.mark.parametrize("name", SIGNATURES)
def test_a_metric_keeps_its_parameters_and_gains_only_optional_ones(name):
    released, found = (
        [(one.name, one.kind, one.default) for one in inspect.signature(function).parameters.values()]
        for function in (SIGNATURES[name], getattr(metrics, name))
    )
    assert found[: len(released)] == released
    assert all(default is not inspect.Parameter.empty for *_, default in found[len(released) :])


def test_the_metrics_keep_their_values():
    released = {
        "roc_auc_wrong": 0.649759164,
        "pr_auc_wrong": 0.345105308,
        "arc_auc_above_baseline": 0.0912956962,
        "aurc": 0.161209380,
        "ece": 0.0504666667,
        "base_accuracy": 0.746666667,
    }
    found = metrics.evaluate_all(TOP.doubt, TOP.gold, TOP.said, TOP.sure)
    assert {key: found[key] for key in released} == pytest.approx(released)
    assert metrics.aurc(TOP.doubt, TOP.gold, TOP.said) == pytest.approx(released["aurc"])
    assert metrics.expected_calibration_error(TOP.sure, TOP.gold == TOP.said, 5) == pytest.approx(0.0202)
    arc = metrics.accuracy_rejection_curve(TOP.doubt, TOP.gold, TOP.said, step=7)
    assert list(arc["rejection_rate"]) == pytest.approx([rejected / 300 for rejected in range(0, 300, 7)])
    assert arc["accuracy"][0] == pytest.approx(released["base_accuracy"])
    assert metrics.arc_auc_above_baseline(arc) == pytest.approx(0.0871381192)
    counts = metrics.confusion_counts(list("aaabbbbbbb"), list("abbaaabbbb"), "a")
    assert (counts.tp, counts.fn, counts.fp, counts.tn) == (1, 2, 3, 4)
    assert math.isnan(metrics.evaluate_all([0.1, 0.2], [0, 1], [0, 1], [0.9, 0.8])["roc_auc_wrong"])


@pytest.mark.parametrize(
    "arguments",
    [([], [], []), ([0.1], [0, 1], [0, 1]), ([math.nan], [0], [0]), ([0.1], [None], [0]), ([0.1], ["0"], [0])],
)
def test_the_metrics_refuse_bad_input_with_a_value_error(arguments):
    with pytest.raises(ValueError):
        metrics.aurc(*arguments)


def test_the_metrics_import_no_table_plot_or_page():
    code = "import sys, errdash.metrics; print(*{'pandas', 'plotly', 'streamlit'} & set(sys.modules))"
    run = subprocess.run([sys.executable, "-c", code], cwd=FILES.parents[2], capture_output=True, text=True, check=True)
    assert run.stdout.split() == []


@pytest.mark.parametrize(
    ("name", "options", "flags"),
    [
        ("first", {"positive": 0, "min_recall": 0.9, "max_error": 0.2}, "--positive 0 --min-recall .9 --max-error .2"),
        ("first", {"best_f1": True, "recalibrate": True}, "--best-f1 --recalibrate"),
        ("raw", {"score": ["risk", "older"]}, "--score risk --score older"),
        ("sites", {"learn": ["site"], "where": "age>30"}, "--learn site --where age>30"),
        ("sites", {"learn": {"by_site": ["site"]}}, "--learn by_site=site"),
    ],
)
def test_options_are_the_flags_with_underscores(name, options, flags, capsys):
    path = FILES / f"{name}.csv"
    assert main(["report", str(path), *flags.split(), "--json"]) == 0
    assert errdash.evaluate(path, **options).to_dict() == json.loads(capsys.readouterr().out)


def test_a_source_is_a_path_a_frame_or_a_list_of_them():
    path = FILES / "first.csv"
    frame = pd.read_csv(path)
    for source, models in ((path, 1), (str(path), 1), (frame, 1), ([path, frame], 2)):
        found = errdash.evaluate(source=source).to_dict()["models"]
        assert [model["accuracy"]["value"] for model in found] == [0.7725] * models


def test_bad_input_raises_an_input_error():
    assert issubclass(errdash.InputError, ValueError)
    for source, options in ((FILES / "absent.csv", {}), ([], {}), (FILES / "first.csv", {"no_such_option": 1})):
        with pytest.raises(errdash.InputError):
            errdash.evaluate(source, **options)


def test_a_result_gives_text_a_page_and_notes():
    frame = pd.read_csv(FILES / "first.csv")
    result = errdash.evaluate(frame.assign(y_prob=frame.y_prob.mask(frame.index < 3)), unanswered="skip")
    assert "397" in result.to_text(full=True)
    assert isinstance(result.notes(), list) and {type(note) for note in result.notes()} == {str}
    assert "<html" in result.to_html()
    page = result.to_html(title="Spring review", note="For the board", sections=["errors"])
    assert "Spring review" in page and "For the board" in page


@pytest.mark.parametrize(
    ("name", "roles", "first_row", "means"),
    [
        (
            "first",
            {},
            {
                "row": 1,
                "id": "r0",
                "y_true": "0",
                "y_pred": "0",
                "temperature_prob_0": 0.630790227,
                "temperature_prob_1": 0.369209773,
            },
            [0.85446375, 0.782398023, 0.772928290],
        ),
        (
            "animals",
            {},
            {
                "y_true": "cat",
                "y_pred": "dog",
                "temperature_prob_cat": 0.458568606,
                "temperature_prob_dog": 0.517053753,
                "temperature_prob_fox": 0.0243776413,
            },
            [0.80108, 0.718356260, 0.725380580],
        ),
        ("top", TOP_ROLES, {"row": 1, "y_true": "fox", "y_pred": "fox"}, [0.730933333, 0.746470510, 0.744552799]),
    ],
)
def test_the_recalibrated_rows_keep_their_columns(name, roles, first_row, means):
    rows = errdash.evaluate(FILES / f"{name}.csv", **roles).recalibrated()
    for column, value in first_row.items():
        assert rows[column].iloc[0] == (
            value if isinstance(value, str) else pytest.approx(value, abs=0.02)
        )  # out of fold
    confidences = rows[["confidence_before", "confidence_temperature", "confidence_isotonic"]]
    assert list(confidences.mean()) == pytest.approx(means, abs=0.005)
