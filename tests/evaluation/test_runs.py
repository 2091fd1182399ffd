"""Seeds and folds: their means, their repeated rows, and the verdicts that rest on them."""

import json
import shlex

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import accuracy_score, recall_score, roc_auc_score

import errdash
from errdash import cli
from errdash.analyses.comparison import compute as comparison
from errdash.evaluation.metric_table import METRICS
from errdash.metrics.estimate import Estimate
from errdash.metrics.significance import Difference, OverRuns, add_row_error, compare_paired_runs, compare_unpaired_runs
from errdash.report import provenance
from tests.support.seeds import one_model, seeds


def first(source, **options):
    return errdash.evaluate(source, **options).to_dict()["models"][0]


def contrast(source, key="accuracy", **options):
    evaluation = errdash.evaluate(source, **options)._evaluation
    (pair,) = comparison.compare(evaluation.baseline, evaluation.rivals, [METRICS[key]])
    return pair, pair.contrasts[0]


@pytest.mark.parametrize(
    "options", [{}, {"threshold": 0.7}, {"weight": "w", "group": "site"}, {"where": "site < 20", "threshold": 0.3}]
)
def test_each_run_matches_scikit_learn(options):
    frame = one_model()
    measured = first(frame, **options)["runs"]
    runs = [run for _, run in frame.query(options.get("where", "site >= 0")).groupby("seed")]
    for key, measure in {"accuracy": accuracy_score, "recall": recall_score, "roc_auc": roc_auc_score}.items():
        values = [
            measure(
                run.y_true,
                run.y_prob if key == "roc_auc" else run.y_prob >= options.get("threshold", 0.5),
                sample_weight=run.w if "weight" in options else None,
            )
            for run in runs
        ]
        assert measured[key]["values"] == pytest.approx(values)
        assert (measured[key]["mean"], measured[key]["sd"]) == pytest.approx((np.mean(values), np.std(values, ddof=1)))


@pytest.mark.parametrize("dropped", [[], ["id"]])
def test_repeating_the_rows_narrows_nothing(dropped):
    frame = one_model(runs=(1,)).drop(columns=["seed", "w", "site", *dropped])
    plain, repeated = first(frame), first(pd.concat([frame.assign(seed=seed) for seed in range(5)], ignore_index=True))
    assert plain["runs"] is None
    assert repeated["accuracy"] == pytest.approx(plain["accuracy"], abs=0.002)
    once, again = (model["positive"]["roc_auc"] for model in (plain, repeated))
    assert 1 <= (again["high"] - again["low"]) / (once["high"] - once["low"]) < 1.1


def test_runs_are_never_pooled_without_a_word():
    frame = one_model()
    assert "Found 5 runs, told apart by “seed”" in " ".join(first(frame)["notes"])
    for model in (first(frame, run="none"), first(frame.iloc[200:].drop(columns=["id", "w"]))):
        assert model["runs"] is None
        assert "all rows are pooled" in " ".join(model["notes"])
    assert len(first(frame.iloc[200:])["run_names"]) == 5
    by_side_column = frame.drop(columns="id").sample(frac=1, random_state=0).reset_index(drop=True)
    assert first(by_side_column)["accuracy"] == pytest.approx(first(frame)["accuracy"])
    unmatched = frame.drop(columns=["id", "w"]).sample(frac=1, random_state=0)
    assert "pooled intervals are too narrow" in " ".join(first(unmatched)["notes"])


def test_right_or_wrong_runs():
    frame = seeds()
    graded = frame[["model", "seed", "id"]].assign(correct=(frame.y_prob >= 0.5) == frame.y_true)
    result = errdash.evaluate(graded)
    expected = graded.query("model == 'a'").groupby("seed").correct.mean()
    assert result.to_dict()["models"][0]["runs"]["accuracy"]["values"] == pytest.approx(list(expected))
    assert "over 5 runs" in " ".join(result.to_text(full=True).split())


def test_without_row_noise_the_tests_are_scipys():
    ours, theirs = OverRuns((0.71, 0.74, 0.69, 0.75)), OverRuns((0.78, 0.75, 0.74, 0.83))
    exact = Difference(Estimate(0.05, 0.05, 0.05), 0.0)
    for gap, expected in (
        (compare_unpaired_runs, stats.ttest_ind(theirs.values, ours.values, equal_var=False)),
        (compare_paired_runs, stats.ttest_rel(theirs.values, ours.values)),
    ):
        measured = add_row_error(gap(ours, theirs), exact, share_rows=True)
        assert measured.p == pytest.approx(expected.pvalue)
        assert (measured.estimate.low, measured.estimate.high) == pytest.approx(tuple(expected.confidence_interval()))


def test_equal_models_rarely_have_a_winner():
    def winners(worlds, **options):
        frames = (seeds(seed, rows=200, seed_noise=0.2, runs=(4, 4)) for seed in range(worlds))
        roles = {"truth": "y_true", "score": "y_prob", "id": "id", "model_column": "model", "exact_roles": True}
        return np.mean([contrast(frame, **roles, **options)[1].p_adjusted < 0.05 for frame in frames])

    assert winners(60) <= 0.05
    assert winners(15, run="none") > 0.05


def test_a_real_gap_is_found_with_unequal_numbers_of_runs():
    frame = seeds(skills=(0.6, 1.6), runs=(3, 6), seed_noise=0.1)
    pair, measured = contrast([part.drop(columns="model") for _, part in frame.groupby("model")])
    assert (measured.verdict, pair.is_paired, pair.design.sizes) == ("better", True, (3, 6))


def test_steady_seeds_claim_no_more_than_the_rows():
    frame = seeds(runs=(1, 1), seed=3).drop(columns="seed")
    copies = pd.concat([frame.assign(seed=seed) for seed in range(5)], ignore_index=True)
    assert contrast(copies)[1].difference.p == pytest.approx(contrast(frame)[1].difference.p, abs=0.15)


def test_matched_folds_are_paired():
    frame = seeds(runs=(1, 1), skills=(0.7, 1.3), rows=600, seed_noise=0).drop(columns="seed")
    frame = frame.assign(fold=frame.id % 5, right=(frame.y_prob >= 0.5) == frame.y_true)
    by_fold = frame.groupby(["model", "fold"]).right.mean()
    pair, measured = contrast(frame.drop(columns="right"))
    assert pair.design.is_matched
    assert measured.difference.p == pytest.approx(stats.ttest_rel(by_fold["b"], by_fold["a"]).pvalue)


@pytest.mark.parametrize(("name", "pattern"), [("{}_seed{}.csv", r"seed\d+"), ("run{1}/{0}.csv", r"run\d+")])
def test_files_become_runs(tmp_path, monkeypatch, capsys, name, pattern):
    monkeypatch.chdir(tmp_path)
    frame, paths = seeds(runs=(2, 2), rows=100), []
    for key, part in frame.groupby(["model", "seed"]):
        paths.append(name.format(*key))
        (tmp_path / paths[-1]).parent.mkdir(exist_ok=True)
        part.drop(columns=["model", "seed"]).to_csv(paths[-1], index=False)
    assert len(errdash.evaluate(paths).to_dict()["models"]) == (2 if "seed" in name else 4)
    assert len(errdash.evaluate(paths, run="none").to_dict()["models"]) == 4
    result = errdash.evaluate(paths, run_pattern=pattern, model="b")
    stacked, expected = result.to_dict(), errdash.evaluate(frame).to_dict()
    assert [model["name"] for model in stacked["models"]] == ["a", "b"]
    assert stacked["models"][1]["runs"]["f1"]["values"] == pytest.approx(expected["models"][1]["runs"]["f1"]["values"])
    assert [pair["p"] for pair in stacked["comparisons"]] == pytest.approx(
        [pair["p"] for pair in expected["comparisons"]]
    )
    cli.main([*shlex.split(provenance.write_command(result._evaluation))[1:], "--json"])
    assert json.loads(capsys.readouterr().out) == stacked


def test_the_report_has_every_run():
    page = errdash.evaluate(seeds(), min_recall=0.8).to_html()
    assert "Run by run" in page
    assert "t-test over 5 and 5 runs" in page


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"run": "nope"}, "has no column"),
        ({"run": "y_true"}, "is the truth column"),
        ({"run": "w"}, "the limit is 100 runs"),
        ({"run_pattern": "("}, "Cannot use the pattern"),
        ({"run_pattern": "seed"}, "No two files differ"),
    ],
)
def test_bad_options_name_the_cause(options, words):
    with pytest.raises(errdash.InputError, match=words):
        errdash.evaluate(one_model(), **options)


def test_a_column_called_run_names_models_unless_it_is_asked_for():
    frame = one_model().rename(columns={"seed": "run"})
    assert len(errdash.evaluate(frame).to_dict()["models"]) == 5
    assert first(frame, run="run")["run_names"] == list("01234")
