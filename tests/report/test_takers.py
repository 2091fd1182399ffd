"""Gates and reports under label sets, under a cascade, with unknown rows and with a reference."""

import html
import re
import shlex

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score, roc_curve

import errdash
from errdash.cli import main
from errdash.report import slides, summary
from tests.support.data import HOSTILE, evaluation_of, multiclass
from tests.support.pages import plain
from tests.support.topics import with_shifts, with_topics


def graded_pair(rows=1000):
    generator = np.random.default_rng(0)
    confidence = generator.permutation(np.linspace(0.4, 1, rows))
    small = pd.DataFrame({"id": range(rows), "correct": generator.random(rows) < confidence, "confidence": confidence})
    return {"small": small, "large": small.assign(correct=generator.random(rows) < 0.85)}


PAIR = graded_pair()
CASCADE = {"defer_to": "large", "review_budget": 0.3, "price": "small=1,large=10"}
IS_DEFERRED = PAIR["small"].confidence.rank() <= 300
IS_RIGHT = PAIR["large"].correct.where(IS_DEFERRED, PAIR["small"].correct)


def judge(source, **options):
    return errdash.evaluate(source, **options).to_dict()["gates"]


def test_a_cascades_metrics_count_the_final_answers():
    metrics = errdash.evaluate(PAIR, **CASCADE).metrics
    expected = {"cascade_accuracy": IS_RIGHT.mean(), "deferred_share": 0.3, "coverage": 0.7, "cascade_price": 4}
    assert {key: metrics[key].value for key in expected} == pytest.approx(expected)
    assert metrics["cascade_price"].high == pytest.approx(1 + 10 * metrics["deferred_share"].high)
    assert "--price" in errdash.evaluate(PAIR, defer_to="large").metrics["cascade_price"].reason
    assert "--defer-to" in errdash.evaluate(PAIR).metrics["cascade_accuracy"].reason


def test_gates_judge_the_cascade_and_not_the_model_that_it_defers_to():
    gates = judge(PAIR, **CASCADE, require=["deferred_share <= 30%", "cascade_price < 4"])
    assert [(gate["model"], gate["passed"]) for gate in gates] == [("small", True), ("small", False)]


def test_a_cascade_is_compared_with_a_baseline_alone():
    (gate,) = judge(PAIR, **CASCADE, fail_if_worse="cascade_accuracy", baseline="large")
    assert gate["paired"] and gate["difference"]["value"] == pytest.approx(
        IS_RIGHT.mean() - PAIR["large"].correct.mean()
    )
    (gate,) = judge(PAIR, fail_if_worse="cascade_accuracy")
    assert not gate["passed"] and "--defer-to" in gate["reason"]
    with pytest.raises(errdash.InputError, match="both the model and the baseline"):
        judge(PAIR, **CASCADE, fail_if_worse="cascade_accuracy")


@pytest.mark.parametrize(("max_error", "is_certified"), [(0.25, True), (0.05, False)])
def test_certified_is_about_the_whole_cascade(max_error, is_certified):
    gates = judge(PAIR, defer_to="large", max_error=max_error, require=["certified", "deferred_share <= 1"])
    assert [gate["passed"] for gate in gates] == [is_certified] * 2


def test_the_metrics_of_sets_agree_with_the_rows():
    result = errdash.evaluate(multiclass(1000), set_coverage=0.9, pool_classes=True)
    rows = result.rows()
    is_covered = pd.Series([f'"{truth}"' in text for truth, text in zip(rows.truth, rows.label_set, strict=True)])
    is_single = (rows.set_size == 1).to_numpy()
    is_accepted = (rows.decision == "accept").to_numpy()
    expected = {
        "set_coverage": is_covered.mean(),
        "worst_class_coverage": is_covered.groupby(rows.truth.astype(str).to_numpy()).mean().min(),
        "set_size": rows.set_size.mean(),
        "single_share": is_single.mean(),
        "accepted_accuracy": is_covered[is_accepted].mean(),
        "accepted_error_rate": 1 - is_covered[is_accepted].mean(),
    }
    assert {key: result.metrics[key].value for key in expected} == pytest.approx(expected)
    assert "set_coverage or single_share" in result.metrics["coverage"].reason


def test_sets_are_never_called_certified():
    (gate,) = judge(multiclass(), set_coverage=0.9, require="certified")
    assert not gate["passed"] and "on average" in gate["reason"]


def test_a_model_with_larger_sets_fails_against_its_baseline():
    old = multiclass(1000).drop(columns="y_pred")
    names = ["ant", "bee", "cat", "dog"]
    new = old.assign(
        **dict(zip(names, (0.5 * old[names] + 0.5 * multiclass(1000, seed=5)[names]).T.to_numpy(), strict=True))
    )
    gates = judge({"old": old, "new": new}, set_coverage=0.9, fail_if_worse=["set_size", "set_coverage:1%"])
    assert [(gate["passed"], gate["paired"]) for gate in gates] == [(False, True), (True, True)]


def test_unknown_rows_are_gated_by_the_chosen_variant():
    frame, scores, _ = with_shifts()
    metrics, is_unknown = errdash.evaluate(frame, variant="max_logit").metrics, frame.y_true == "ood"
    false_rates, recalls, _ = roc_curve(is_unknown, scores["max_logit"], drop_intermediate=False)
    assert metrics["unknown_roc_auc"].value == pytest.approx(roc_auc_score(is_unknown, scores["max_logit"]))
    assert metrics["unknown_fpr_at_95"].value == pytest.approx(false_rates[recalls >= 0.95][0])


def test_a_model_that_tells_unknown_rows_less_well_fails_against_its_baseline():
    old, scores, _ = with_shifts()
    logits = old.filter(like="logit")
    new = old.assign(**logits.sub(logits.mean(axis=1) + stats.norm.rvs(size=len(old), random_state=0), axis=0))
    (gate,) = judge({"old": old, "new": new}, variant="max_logit", fail_if_worse="unknown_roc_auc")
    areas = (
        roc_auc_score(old.y_true == "ood", values) for values in (-new[logits.columns].max(axis=1), scores["max_logit"])
    )
    assert not gate["passed"] and gate["paired"]
    assert gate["difference"]["value"] == pytest.approx(np.subtract(*areas))


def test_a_report_opens_with_the_cascades_final_answers():
    model = evaluation_of(PAIR, **CASCADE).focus
    picture = summary.build_picture(model)
    assert (picture.rows, picture.events) == (1000, (~IS_RIGHT).sum())
    assert picture.counts == [700, (~IS_RIGHT & ~IS_DEFERRED).sum()]
    assert [tile.value for tile in summary.build_key_figures(model)] == [f"{IS_RIGHT.mean():.1%}", "30.0%", "4"]
    assert f"accuracy is {IS_RIGHT.mean():.1%}" in errdash.evaluate(PAIR, **CASCADE).to_markdown()


def test_every_way_out_tells_of_the_sets_once_and_keeps_labels_as_text():
    frame = multiclass(600, HOSTILE)
    result = errdash.evaluate(frame, set_coverage=0.9)
    sentence = f"Sets of {result.metrics['set_size'].value:.2f} labels on average"
    page = result.to_html()
    assert result.to_text(full=True).count(sentence) == result.to_text(full=True).count("Sets by class") == 1
    assert result.to_markdown().count(sentence) == 1
    assert "cross-fitted in 10 folds" in plain(page).partition("Methods and provenance")[2]
    assert "As an example" not in plain(page) and "<b>x</b>" not in page
    evaluation = evaluation_of(frame, set_coverage=0.9)
    _, slide = (slide for slide in slides.slides(evaluation) if sentence in slide.answer[0])  # after the opening one
    assert slide.panel(evaluation).charts[0].key == "set-classes"


@pytest.mark.parametrize("case", ["sets", "cascade", "reference"])
def test_the_command_in_a_report_reproduces_it(case, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    topics = with_topics(400)[0]
    strangers = with_shifts(300)[0].replace({"y_true": {"ood": "stranger"}})
    for name, frame in (PAIR | {"strangers": strangers, "topics": topics[:200], "train": topics[200:]}).items():
        frame.to_parquet(f"{name}.parquet")
    files, options = {
        "sets": (["strangers"], {"set_coverage": 0.8, "pool_classes": True, "unknown": "stranger"}),
        "cascade": (["small", "large"], CASCADE),
        "reference": (["topics"], {"reference": "train.parquet", "variant": "neighbours", "embedding": "embedding"}),
    }[case]
    page = errdash.evaluate([f"{name}.parquet" for name in files], **options, sections=["rejection"]).to_html()
    _, *arguments = shlex.split(html.unescape(re.search("<pre>(.*?)</pre>", page)[1]))
    assert all(f"--{name.replace('_', '-')}" in arguments for name in options)
    assert main(arguments) == 0
    assert (tmp_path / "report.html").read_text(encoding="utf-8") == page


def test_a_reference_is_among_a_reports_files_and_methods():
    topics = with_topics(400)[0]
    methods = plain(errdash.evaluate(topics[:150], reference=topics[150:]).to_html()).partition("Methods and prov")[2]
    assert "cosine distance among the rows of “reference”" in methods
    assert "reference 250" in methods and "--reference reference" in methods
