"""Rules chosen on some rows and reported on the others."""

import shlex

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

import errdash
from errdash import cli
from errdash.analyses.decision.compute import Confirmation
from errdash.evaluation.model_evaluation import with_example_review
from errdash.metrics.estimate import Estimate
from errdash.report import provenance
from tests.support.pages import plain
from tests.support.splits import VALIDATION, part, split_rows

ROWS = split_rows()
CHOOSING, TEST = part(ROWS, "validation"), part(ROWS, "test")


def result(rows=ROWS, **options):
    return errdash.evaluate(rows, **({} if "choose_on_file" in options else {"choose_on": VALIDATION}) | options)


def focus(rows, **options):
    return errdash.evaluate(rows, **options)._evaluation.focus


def results_of(rows=ROWS, **options):
    return result(rows, **options).to_dict()["models"][0]


@pytest.mark.parametrize("sampling", [{}, {"weight": "stands_for"}, {"prevalence": 0.1}, {"where": "site = A"}])
@pytest.mark.parametrize(
    "rule",
    [
        {"best_f1": True, "review_budget": 0.2},
        {"min_recall": 0.8, "guaranteed": True, "max_error": 0.15},
        {"min_recall": 0.95, "min_precision": 0.8},
        {"fp_cost": 1, "fn_cost": 4, "error_cost": 5, "review_cost": 1},
    ],
)
def test_the_rule_is_that_of_one_part_alone_and_the_counts_are_those_of_the_other(rule, sampling):
    alone = with_example_review(focus(CHOOSING, **rule, **sampling))
    by_hand = (
        {"band": (alone.policy.decision.low, alone.policy.decision.high)}
        if alone.policy.band
        else {"threshold": alone.policy.decision.high}
    )
    judged = focus(TEST, **by_hand, reject_threshold=alone.decisions.reject_rule.threshold, **sampling)
    for model in (
        focus(ROWS, choose_on=VALIDATION, **rule, **sampling),
        focus(TEST, choose_on_file=CHOOSING, **rule, **sampling),
    ):
        model = with_example_review(model)
        assert (model.policy.decision, model.decisions.reject_rule.threshold) == (
            alone.policy.decision,
            alone.decisions.reject_rule.threshold,
        )
        assert model.decisions.counts.cells == pytest.approx(judged.decisions.counts.cells)
        assert (model.decisions.triage.accepted, model.decisions.triage.missed) == pytest.approx(
            (judged.decisions.triage.accepted, judged.decisions.triage.missed)
        )


def test_observed_figures_and_the_guarantee_count_the_reported_rows():
    reported = results_of(max_error=0.1)
    sure = np.maximum(TEST.y_prob, 1 - TEST.y_prob) >= float(reported["guarantee"]["rule"].split()[-1])
    wrong = ((TEST.y_prob >= 0.5) != TEST.y_true)[sure]
    promise = reported["confirmation"]["promises"][0]
    ends = binomtest(int(wrong.sum()), len(wrong)).proportion_ci(method="wilson")
    assert (promise["source"], promise["at_most"]) == ("guarantee", 0.1)
    assert promise["observed"] == pytest.approx({"value": wrong.mean(), "low": ends.low, "high": ends.high})
    assert reported["guarantee"]["coverage"] == pytest.approx(sure.mean())
    assert reported["guarantee"]["error_rate"] == pytest.approx(wrong.mean())
    assert reported["confirmation"]["chosen_on"] == {"where": [VALIDATION], "file": None, "rows": len(CHOOSING)}
    assert reported["confirmation"]["training_rows_left_out"] == (ROWS.split == "train").sum()


@pytest.mark.parametrize(
    ("ends", "floor", "ceiling"),
    [
        ((0.81, 0.9), "held", "broken"),
        ((0.7, 0.79), "broken", "held"),
        ((0.79, 0.9), "too few rows to tell", "too few rows to tell"),
        ((None, None), "too few rows to tell", "too few rows to tell"),
    ],
)
def test_only_an_interval_on_one_side_decides(ends, floor, ceiling):
    each = (Confirmation("", "target", 0.8, side, Estimate(0.8), Estimate(0.8, *ends)) for side in (True, False))
    assert [promise.verdict for promise in each] == [floor, ceiling]


def test_a_shift_breaks_the_promise_in_json_text_and_report():
    shifted = ROWS.assign(y_prob=ROWS.y_prob.where(ROWS.split != "test", ROWS.y_prob / 3))
    reported = result(shifted, min_recall=0.8)
    assert reported.to_dict()["models"][0]["confirmation"]["verdict"] == "broken"
    for text in (" ".join(reported.to_text(full=True).split()), plain(reported.to_html())):
        assert "The rule broke" in text and "Promised and observed" in text and "tuned on these rows" not in text
        assert f"chosen on the {len(CHOOSING):,} rows where split = validation" in text


@pytest.mark.parametrize("marks", [{"part": ["train", "holdout"]}, {"is_train": [1, 0]}, {"is_train": [True, False]}])
def test_training_rows_are_left_out_unless_a_filter_names_them(marks):
    ((name, values),) = marks.items()
    rows = TEST.assign(**{name: np.resize(values, len(TEST))})
    assert list(focus(rows).test_rows.numbers()) == list(rows.index[1::2] + 1)
    assert f"Left out {len(rows[::2]):,} training rows" in str(errdash.evaluate(rows).notes())
    for split in ({}, {"choose_on": "site = A"}):
        asked = focus(rows, where=f"{name} = {values[0]}", **split)
        assert set(asked.test_rows.table[name]) == {values[0]}
    assert set(asked.tuning_rows.table[name]) == {values[1]}
    assert "as training data" not in str(errdash.evaluate(rows, where=f"{name} = {values[1]}").notes())
    model = focus(rows, choose_on="site = A")
    assert len(model.test_rows) + len(model.tuning_rows) == (rows[name] == values[1]).sum()


@pytest.mark.parametrize(
    "marks", [{"travel": ["train", "bus"]}, {"team": ["training", "dev", "sales", "legal"]}, {"trained": [1, 1, 0]}]
)
def test_a_feature_that_says_train_marks_no_training_rows(marks):
    rows = TEST.assign(**{name: np.resize(values, len(TEST)) for name, values in marks.items()})
    assert len(focus(rows).test_rows) == len(rows)


@pytest.mark.parametrize(
    ("rows", "options"),
    [(TEST.assign(split="train"), {}), (TEST.assign(is_train=1), {}), (ROWS, {"where": "split in train,test"})],
)
def test_training_rows_certify_nothing(rows, options):
    assert errdash.evaluate(TEST, max_error=0.2).to_dict()["models"][0]["guarantee"]["certified"]
    reviewing = errdash.evaluate(rows, max_error=0.2, **options)
    assert not reviewing.to_dict()["models"][0]["guarantee"]["certified"]
    assert "Training rows certify nothing" in " ".join(reviewing.to_text(full=True).split())
    flagging = errdash.evaluate(rows, min_recall=0.5, guaranteed=True, **options).to_dict()["models"][0]
    assert flagging["decision"]["certified"] is False and flagging["rows"] >= len(TEST)


def test_a_filter_does_not_let_training_rows_choose():
    with pytest.raises(errdash.InputError, match=r"training rows.*--choose-on"):
        errdash.evaluate(ROWS, where="split = train", best_f1=True)
    assert focus(ROWS, best_f1=True).policy == focus(ROWS[ROWS.split != "train"], best_f1=True).policy


def test_a_split_column_is_offered_and_misuse_is_doubted():
    assert "Choose on “split = validation”" in str(errdash.evaluate(ROWS).notes())
    assert "--choose-on" not in str(result().notes())
    assert "chosen on training rows" in str(result(choose_on="split = train").notes())
    assert "Both parts have rows from 50 groups" in str(result(ROWS.assign(patient_id=ROWS.index % 50)).notes())
    apart = ROWS.assign(patient_id=ROWS.split + (ROWS.index % 50).astype(str))
    assert "Both parts" not in str(result(apart, group="patient_id").notes())
    files = {"choose_on_file": CHOOSING.assign(patient_id=CHOOSING.index % 50)}
    assert "from 40 groups" in str(result(TEST.assign(patient_id=10 + TEST.index % 50), **files).notes())


def test_a_filter_on_the_split_column_narrows_only_the_reported_rows():
    rows = split_rows(parts=("validation", "test", "later"))
    model = focus(rows, choose_on=VALIDATION, where="split = later")
    assert [len(one) for one in (model.tuning_rows, model.test_rows)] == [
        len(part(rows, n)) for n in ("validation", "later")
    ]


def test_other_models_are_matched_on_the_rows_that_choose():
    other = ROWS.assign(y_prob=(ROWS.y_prob + np.random.default_rng(1).random(len(ROWS))) / 2)
    options = {"threshold": 0.4, "reject_threshold": 0.7, "match_others": True}
    split = result([ROWS, other], **options)._evaluation.models[1]
    alone = errdash.evaluate([CHOOSING, part(other, "validation")], **options)._evaluation.models[1]
    assert (split.policy.decision, split.decisions.reject_rule) == (alone.policy.decision, alone.decisions.reject_rule)


def test_runs_are_reported_on_their_own_part():
    rows = pd.concat([ROWS.assign(id=ROWS.index, seed=seed, y_prob=ROWS.y_prob**seed) for seed in (1, 2)])
    reported = results_of(rows, min_recall=0.8)
    flagged = [(TEST.y_prob[TEST.y_true == 1] ** seed >= reported["positive"]["threshold"]).mean() for seed in (1, 2)]
    assert reported["runs"]["recall"]["values"] == pytest.approx(flagged) and "Both parts" not in str(reported["notes"])


def test_a_file_that_lacks_a_class_is_aligned():
    def labelled(classes, seed):
        draw = np.random.default_rng(seed)
        truth, sure = draw.choice(classes, 400), draw.uniform(0.5, 1, 400)
        said = np.where(draw.random(400) < sure, truth, draw.choice(classes, 400))
        return pd.DataFrame({"y_true": truth, "y_pred": said, "confidence": sure})

    choosing = labelled(["b", "c", "d"], 1)
    tuning_rows = focus(labelled(["a", "b", "c"], 0), choose_on_file=choosing).tuning_rows
    assert tuning_rows.classes == ("a", "b", "c", "d")
    assert list(np.array(tuning_rows.classes)[tuning_rows.truth]) == list(choosing.y_true)
    assert list(np.array(tuning_rows.classes)[tuning_rows.output.predicted]) == list(choosing.y_pred)


@pytest.mark.parametrize(
    ("rows", "options", "cause"),
    [
        (ROWS, {"choose_on": "split = dev"}, "holds the text"),
        (ROWS, {"choose_on": "fold = 1"}, "no column “fold”"),
        (ROWS, {"choose_on": "split != train"}, "none is left to report on"),
        (ROWS, {"choose_on": VALIDATION, "choose_on_file": TEST}, "Give one of them"),
        (TEST, {"choose_on_file": CHOOSING.assign(y_prob=CHOOSING.y_prob * 9 - 3)}, "cannot choose for"),
        (TEST, {"choose_on_file": CHOOSING.replace({"y_true": {0: "no", 1: "yes"}})}, "the same classes"),
        ([TEST, TEST[1:]], {"choose_on_file": CHOOSING}, "Give each model its own"),
    ],
)
def test_a_split_that_cannot_be_had_says_why(rows, options, cause):
    with pytest.raises(errdash.InputError, match=cause):
        errdash.evaluate(rows, **options)


def test_the_command_reproduces_a_second_file(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    TEST.to_csv("test.csv", index=False)
    CHOOSING.to_csv("val.csv", index=False)
    reported = result("test.csv", choose_on_file="./val.csv", best_f1=True)
    assert cli.main(shlex.split(provenance.write_command(reported._evaluation))[1:]) == 0
    assert capsys.readouterr().out == reported.to_text()
    with pytest.raises(errdash.InputError, match="the only one"):
        result("val.csv", choose_on_file="val.csv")
