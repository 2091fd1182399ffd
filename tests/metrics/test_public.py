"""The public functions, against hand-worked values, scikit-learn and slow references."""

import doctest
import itertools
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.metrics import average_precision_score, roc_auc_score

from errdash import metrics
from errdash.metrics import areas, arrays, calibration, sweep
from errdash.metrics.sweep import Sweep

TRUTH = [1] * 10 + [2] * 10
PREDICTED = [1, 1, 2, 2, 2, 1, 1, 1, 2, 1, 2, 2, 2, 2, 2, 2, 1, 2, 1, 2]


def sample(seed):
    """Scores from useful to harmful, with and without ties."""
    generator = np.random.default_rng(seed)
    rows = generator.integers(5, 300)
    wrong = generator.random(rows) < generator.uniform(0.1, 0.7)
    wrong[:2] = True, False
    scores = generator.normal(size=rows) + generator.uniform(-1.5, 1.5) * wrong
    return scores.round(seed % 3) if seed % 4 else scores, wrong, generator.random(rows).round(seed % 5 + 1)


def evaluate(scores, wrong, confidence):
    return metrics.evaluate_all(scores, np.zeros(len(wrong), int), np.asarray(wrong, int), confidence)


def errors_so_far(scores, wrong):
    """E(k), with each row counting as its tie's mean."""
    return np.cumsum([wrong[scores == score].mean() for score in np.sort(scores)])


def slow_areas(errors):
    rows = len(errors)
    kept = np.arange(1, rows + 1)
    risk = errors / kept
    return {
        "aurc": np.trapezoid(risk, kept / rows),
        "arc_auc_above_baseline": np.trapezoid(np.maximum(risk[-1] - risk, 0), kept / rows),
        "augrc": np.trapezoid(np.r_[0, errors] / rows, np.r_[0, kept] / rows),
    }


def slow_ece(confidence, right, bins):
    total = 0.0
    for low, high in itertools.pairwise(np.linspace(0, 1, bins + 1)):
        inside = ((confidence > low) | (low == 0)) & (confidence <= high)
        total += abs(right[inside].sum() - confidence[inside].sum())
    return total / len(right)


def test_worked_confusion_counts():
    counts = metrics.confusion_counts(TRUTH, PREDICTED, 1)
    assert (counts.tp, counts.fp, counts.fn, counts.tn) == (6, 2, 4, 8)
    counts = metrics.confusion_counts(pd.Series(TRUTH).astype(str), [str(label) for label in PREDICTED], "2")
    assert (counts.tp, counts.fp, counts.fn, counts.tn) == (8, 4, 2, 6)


def test_worked_areas():
    assert metrics.aurc([1, 2, 3, 4], [0] * 4, [0, 1, 0, 1]) == approx(0.270833, abs=1e-6)
    assert areas.augrc(Sweep.of(np.arange(4.0), np.array([False, True, False, True])).segments) == 0.1875


def test_ties_give_the_mean_over_every_order():
    scores, wrong = np.array([1, 2, 2, 2, 3, 3.0]), np.array([0, 1, 0, 0, 1, 0])
    orders = [order for order in itertools.permutations(range(6)) if (np.diff(scores[list(order)]) >= 0).all()]
    mean = np.mean([slow_areas(np.cumsum(wrong[list(order)]))["aurc"] for order in orders])
    assert metrics.aurc(scores, np.zeros(6), wrong) == approx(mean)


@pytest.mark.parametrize("block", [16, arrays.BLOCK_CELLS])
@pytest.mark.parametrize("seed", range(30))
def test_against_references(seed, block, monkeypatch):
    for module in (arrays, sweep):
        monkeypatch.setattr(module, "BLOCK_CELLS", block)
    scores, wrong, confidence = sample(seed)
    slow, runs = slow_areas(errors_so_far(scores, wrong)), Sweep.of(scores, wrong).segments
    assert areas.augrc(runs) == approx(slow.pop("augrc"))
    assert areas.excess_aurc(runs) == approx(slow["aurc"] - slow_areas(np.cumsum(np.sort(wrong)))["aurc"], abs=1e-12)
    expected = slow | {
        "roc_auc_wrong": roc_auc_score(wrong, scores),
        "pr_auc_wrong": average_precision_score(wrong, scores),
        "ece": slow_ece(confidence, ~wrong, 15),
        "base_accuracy": 1 - wrong.mean(),
    }
    assert evaluate(scores, wrong, confidence) == approx(expected, abs=1e-12)


def test_many_rows_against_the_plain_sums():
    generator = np.random.default_rng(0)
    scores = generator.random(400_000)
    wrong = generator.random(len(scores)) < 0.3 + 0.2 * np.sin(9 * scores)
    found, slow = evaluate(scores, wrong, scores), slow_areas(np.cumsum(wrong[np.argsort(scores)]))
    assert found["aurc"] == approx(slow["aurc"], abs=1e-12)
    assert found["arc_auc_above_baseline"] == approx(slow["arc_auc_above_baseline"], abs=1e-12)
    assert found["roc_auc_wrong"] == approx(roc_auc_score(wrong, scores), abs=1e-12)


@pytest.mark.parametrize("seed", range(12))
def test_order_names_and_scale_do_not_matter(seed):
    scores, wrong, confidence = sample(seed)
    expected, order = evaluate(scores, wrong, confidence), np.random.default_rng(seed).permutation(len(scores))
    assert evaluate(scores[order], wrong[order], confidence[order]) == expected
    assert evaluate(np.exp(scores) * 3 - 7, wrong, confidence) == expected
    assert metrics.evaluate_all(scores, ["z"] * len(wrong), np.where(wrong, "a", "z"), confidence) == expected


@pytest.mark.parametrize("seed", range(12))
def test_augrc_identity(seed):
    scores, wrong, _ = sample(seed)
    rate = wrong.mean()
    expected = (1 - roc_auc_score(wrong, scores)) * rate * (1 - rate) + rate**2 / 2
    assert areas.augrc(Sweep.of(scores, wrong).segments) == approx(expected)


@pytest.mark.parametrize("seed", range(6))
def test_the_curve_and_its_area(seed):
    scores, wrong, confidence = sample(seed)
    rows, labels = len(wrong), (np.zeros(len(wrong)), wrong)
    arc, coarse = (metrics.accuracy_rejection_curve(scores, *labels, step=step) for step in (1, 7))
    assert arc["rejection_rate"] == approx(np.arange(rows) / rows)
    assert arc["accuracy"] == approx((1 - errors_so_far(scores, wrong) / np.arange(1, rows + 1))[::-1])
    assert coarse["accuracy"] == approx(arc["accuracy"][::7])
    assert metrics.arc_auc_above_baseline(arc) == approx(evaluate(scores, wrong, confidence)["arc_auc_above_baseline"])


@pytest.mark.parametrize("bins", [1, 7, 10, 15, 49, 255, 1000])
def test_ece_bins_at_and_beside_every_edge_as_the_dashboard_does(bins):
    edges = np.r_[np.linspace(0, 1, bins + 1), np.arange(101) / 100]
    stated = np.tile(np.r_[edges, np.nextafter(edges, 0), np.nextafter(edges, 1)], 20)
    right = np.random.default_rng(0).random(len(stated)) < stated
    expected = calibration.equal_width(Sweep.of(stated, right), bins).ece
    assert metrics.expected_calibration_error(stated, right, bins) == approx(expected, abs=1e-13)


def test_every_row_lands_in_a_bin():
    assert metrics.expected_calibration_error([0.92, 0.94, 1, 1], [1, 1, 0, 1], 10) == approx(0.215)
    assert metrics.expected_calibration_error([0, 0, 0.25, 0.85], [0, 1, 0, 1], 10) == approx(0.35)
    assert metrics.expected_calibration_error([1.0005, -0.0005], [True, False]) == 0


@pytest.mark.parametrize(("wrong", "risk"), [([0, 0, 0], 0), ([1, 1, 1], 2 / 3), ([1], 0)])
def test_one_sided_samples_are_undefined_where_they_must_be(wrong, risk):
    found = evaluate(np.arange(len(wrong)), wrong, [0.5] * len(wrong))
    assert np.isnan(found["roc_auc_wrong"]) and np.isnan(found["pr_auc_wrong"])
    assert (found["aurc"], found["arc_auc_above_baseline"]) == approx((risk, 0))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (([], [], [], []), "empty"),
        (([1, 2], [0, 1], [0], [1, 1]), "unequal lengths"),
        (([1, np.nan], [0, 1], [0, 1], [1, 1]), "NaN at position 1"),
        (([1, 2], ["0", "1"], [0, 1], [1, 1]), "text labels"),
        (([1, 2], ["a", np.nan], ["a", "b"], [1, 1]), "missing labels"),
        (([1, 2], [0, 1], [0, 1], [0.5, 1.2]), "between 0 and 1"),
    ],
)
def test_bad_input_is_refused(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        metrics.evaluate_all(*arguments)


def test_metrics_import_nothing_heavy():
    heavy = {"pandas", "plotly", "streamlit", "sklearn"}
    code = f"import sys; from errdash import metrics; print({heavy} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout.strip() == "set()"


@pytest.mark.parametrize("name", metrics.__all__)
def test_the_example_in_each_public_docstring_runs(name):
    (example,) = doctest.DocTestFinder().find(getattr(metrics, name), globs={})
    outcome = doctest.DocTestRunner().run(example)
    assert outcome.attempted and not outcome.failed
