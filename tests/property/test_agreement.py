"""The JSON, the gates and the saved rule agree with a plain reference, whatever the file and the options."""

import json
import math

import numpy as np
import pytest

import errdash
from tests.property import reference
from tests.property.cases import DEFAULT_SEEDS, ROLES, draw_case, list_ways, seeds
from tests.property.outcomes import assert_agrees, assert_no_nan, evaluate, judge, look_up

SLACK = 1e-9
# By a gate's metric, its place in a model's JSON.
PATHS = {
    **{key: key for key in ("accuracy", "balanced_accuracy", "mcc")},
    **{key: f"positive.{key}" for key in ("precision", "recall", "f1", "specificity", "npv")},
    **{key: f"positive.{key}" for key in ("roc_auc", "average_precision")},
    **{f"macro_{key}": f"per_class.macro.{key}" for key in ("precision", "recall", "f1")},
    **{key: f"band.{key}" for key in ("review_share", "caught")},
    **{key: f"variants.{{variant}}.{key}" for key in ("roc_auc_wrong", "augrc")},
    "accepted_accuracy": "rejection.accuracy",
}


def list_metrics(case, model_json):
    variant = case.options.get("variant", "confidence")
    return {metric: look_up(model_json, path.format(variant=variant)) for metric, path in PATHS.items()}


def is_uncertified(model):
    """Whether a decision threshold was asked for, and none could be certified."""
    return model.json["decision"] is not None and model.thresholds.high is None


def test_the_default_seeds_cover_every_kind_of_file_and_option():
    cases = [draw_case(seed) for seed in DEFAULT_SEEDS]
    possible = {way for case in cases for way in list_ways(case)}
    assert possible == {way for case in cases for way in case.ways.items()}
    assert {case.kind for case in cases if case.ways["reject"] != "none"} == set(ROLES)

    models = [model for seed in DEFAULT_SEEDS for model in judge(seed)[1]]
    stacked = [model.json for model in models if model.thresholds.has_band and model.json["rejection"]]
    assert sum(min(model["rejection"]["accepted"], model["rejection"]["reviewed"]) > 0 for model in stacked) >= 3
    for path in ("decision.certified", "guarantee.certified"):
        assert {look_up(model.json, path) for model in models} == {None, True, False}, path


@pytest.mark.parametrize("seed", seeds())
def test_the_json_holds_what_the_reference_counts(case):
    for model in judge(case.seed)[1]:
        assert_agrees(model.json, model.expected)
        if model.expected["per_class"]:
            decided = model.test_rows[model.test_rows.zone != "review"]
            confusion = model.json["per_class"]["confusion"]
            cells = {(cell["truth"], cell["pred"] or reference.NO_ANSWER): cell["rows"] for cell in confusion}
            assert cells == pytest.approx(decided.groupby(["truth", "predicted"]).weight.sum().to_dict())


@pytest.mark.parametrize("seed", seeds())
def test_each_run_is_judged_alone_under_the_shared_thresholds(case):
    for model in judge(case.seed)[1]:
        if case.ways["runs"] == "none":
            assert model.json["runs"] is None
            continue
        runs = [model.test_rows[model.test_rows.run == int(name[-1])] for name in model.json["run_names"]]
        assert sum(map(len, runs)) == len(model.test_rows)
        by_run = [list_metrics(case, reference.expect_json(case, rows, model.thresholds)) for rows in runs]
        shared = set(PATHS) & set(model.json["runs"])
        assert shared
        for metric in shared:
            values = [run[metric] for run in by_run]
            mean = np.mean([value for value in values if value is not None])
            assert_agrees(model.json["runs"], {metric: {"values": values, "mean": mean}})


@pytest.mark.parametrize("seed", seeds())
def test_the_decision_threshold_is_the_one_asked_for(case):
    for model in judge(case.seed)[1]:
        options, rows, thresholds = case.options, model.tuning_rows, model.thresholds
        way = case.ways["decision"]
        if way == "none" or is_uncertified(model):
            assert thresholds.high is None and way in ("none", "guaranteed")
        elif way in ("threshold", "band"):
            assert (thresholds.low, thresholds.high) == options.get("band", (options.get("threshold"),) * 2)
        else:
            check_tuned_decision(way, options, rows)


def check_tuned_decision(way, options, rows):
    """On the tuning rows it meets its targets, and no other threshold does better."""
    chosen = reference.count_cells(rows, rows.is_flagged)
    caught = reference.count_cells(rows, rows.zone != "pass")["recall"]
    recall, precision = options.get("min_recall", 0), options.get("min_precision", 0)
    decided = rows.zone[rows.is_scored]  # an empty side of a band meets no target, since unscored rows count as wrong
    assert caught >= recall - SLACK or (precision and "pass" not in set(decided))
    assert "flag" not in set(decided) or chosen["precision"] >= precision - SLACK
    if way == "guaranteed":
        return  # it keeps a margin, which the simulations in tests/metrics check
    rivals = reference.try_thresholds(rows, options)
    precise, sensitive = rivals[rivals.precision >= precision + SLACK], rivals[rivals.recall >= recall + SLACK]
    if way == "best F1":
        assert chosen["f1"] == pytest.approx(rivals.f1.max())
    elif way == "costs":
        cost = reference.price_decision(rows, options, ~rows.is_flagged, rows.is_flagged)
        assert cost == pytest.approx(rivals.cost.min())
    elif precision:
        assert not (precise.recall > chosen["recall"] + SLACK).any()
    else:
        assert not (sensitive.precision > chosen["precision"] + SLACK).any()
    if way == "both targets" and (rows.zone == "review").any():
        assert not (sensitive.threshold > rows.score[rows.zone == "review"].min()).any()


@pytest.mark.parametrize("seed", seeds())
def test_the_reject_threshold_is_the_one_asked_for(case):
    for model in judge(case.seed)[1]:
        options, way = case.options, case.ways["reject"]
        rows = model.tuning_rows[model.tuning_rows.zone != "review"]
        if way == "none" or rows.empty:
            assert model.thresholds.reject is None
            continue
        triage = reference.count_triage(rows)
        rivals = [rows.wrongness <= limit for limit in (-math.inf, *rows.wrongness[rows.is_scored].unique())]
        if way == "threshold":
            assert model.thresholds.reject == pytest.approx(reference.convert_to_wrongness(case))
        elif way == "budget":
            room = options["review_budget"] * reference.total(rows) + SLACK
            room = max(room, reference.total(rows, ~rows.is_scored) + SLACK)  # those always go to review
            reviews = [reference.total(rows, ~is_accepted) for is_accepted in rivals]
            assert triage["reviewed"] == pytest.approx(max(reviewed for reviewed in reviews if reviewed <= room))
        elif way == "costs":
            cheapest = min(reference.price_review(rows, options, is_accepted) for is_accepted in rivals)
            assert reference.price_review(rows, options, rows.action != "review") == pytest.approx(cheapest)
        else:
            assert model.json["guarantee"]["certified"] == (triage["accepted"] > 0)
            assert triage["errors_missed"] <= options["max_error"] * triage["accepted"]


def check_gates(case, model, values):
    """A bound just below each value passes, and one just above it fails."""
    below = [f"{metric} >= {value - 1e-6:.9f}" for metric, value in values.items() if value > 1e-6]
    below += [f"{metric} <= {value + 1e-6:.9f}" for metric, value in values.items() if value < 1 - 1e-6]
    above = [gate.replace(">=", "<").replace("<=", ">") for gate in below]
    assert evaluate(case, model=model.json["name"], require=below).failures() == []
    result = evaluate(case, model=model.json["name"], require=above)
    assert not result.passed
    assert len(result.failures()) == len(above)


@pytest.mark.parametrize("seed", seeds())
def test_gates_judge_the_figures_of_the_json(case):
    model = judge(case.seed)[1][-1]
    values = {metric: value for metric, value in list_metrics(case, model.json).items() if value is not None}
    if is_uncertified(model):
        gates = ["certified", "accuracy >= 0", "recall >= 0"]
        assert len(evaluate(case, model=model.json["name"], require=gates).failures()) == len(gates)
        values = {metric: values[metric] for metric in ("roc_auc", "average_precision")}
    if model.json["band"] and not model.thresholds.has_band:  # its ends met, so it is a plain threshold
        del values["review_share"], values["caught"]
    if runs := model.json["runs"]:
        values = {metric: runs[metric]["mean"] for metric in values if metric in runs}
    check_gates(case, model, values)


@pytest.mark.parametrize("seed", seeds())
def test_the_coverage_gate_is_about_all_rows(case):
    model = judge(case.seed)[1][-1]
    has_band = model.json["band"] is not None and model.thresholds.has_band
    reviews = has_band or (model.json["rejection"] is not None and not is_uncertified(model))
    if not reviews or look_up(model.json, "guarantee.certified") is False:
        assert not evaluate(case, model=model.json["name"], require=["coverage >= 0"]).passed
        return
    rows = model.test_rows
    runs = [rows] if case.ways["runs"] == "none" else [run for _, run in rows.groupby("run")]
    shares = [reference.total(run, run.action != "review") / reference.total(run) for run in runs]
    check_gates(case, model, {"coverage": np.mean(shares)})


@pytest.mark.parametrize("seed", seeds())
def test_the_saved_rule_decides_each_row_as_the_reference_does(case, tmp_path):
    model = judge(case.seed)[1][-1]
    name = model.json["name"]
    result = evaluate(case, model=name)
    has_no_labels = model.test_rows.predicted.isna().all()
    if is_uncertified(model) or has_no_labels:
        with pytest.raises(errdash.InputError):
            result.rule()
        return
    result.rule().save(tmp_path / "rule.json")
    new_rows = case.frames[name].loc[model.test_rows.index]
    decided = errdash.Rule.load(tmp_path / "rule.json").apply(new_rows).rows()
    assert list(decided.id) == list(new_rows.id)
    every_row = errdash.Rule.load(tmp_path / "rule.json").apply(case.frames[name]).rows()
    assert list(every_row.decision[new_rows.index]) == list(decided.decision)
    for condition in case.options.get("where", ()):
        assert set(every_row.decision[~reference.FILTERS[condition](every_row)]) <= {"review"}
    if model.json["actions"] is None:  # the default rule reviews the most doubtful rows
        is_reviewed = (decided.decision == "review").to_numpy()
        assert not (model.test_rows.wrongness[is_reviewed] <= model.test_rows.wrongness[~is_reviewed].max()).any()
    else:
        assert list(decided.decision) == list(model.test_rows.action)
    if case.kind != "right or wrong":
        is_decided = ((model.test_rows.zone != "review") & model.test_rows.is_scored).to_numpy()
        assert list(decided.predicted_label[is_decided]) == list(model.test_rows.predicted[is_decided])


@pytest.mark.parametrize("seed", seeds())
def test_nothing_in_the_json_is_nan(case):
    assert_no_nan(json.dumps(judge(case.seed)[0]))


@pytest.mark.parametrize("seed", seeds(every=5))
def test_nothing_in_the_text_is_nan(case):
    result = evaluate(case)
    assert_no_nan(result.to_text(full=True))
    assert_no_nan(short := result.to_text())
    assert len(short.splitlines()) <= (50 if len(result.to_dict()["models"]) == 1 else 60)
    assert_no_nan(result.to_markdown())
