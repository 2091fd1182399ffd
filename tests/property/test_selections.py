"""A selection holds the rows that the reference picks, and as many as its mark counts; also as the filter."""

import json

import numpy as np
import pytest

from errdash.data.conditions import Condition
from errdash.evaluation import calibration
from errdash.evaluation.selection import describe_selection, match_selection
from tests.property import reference
from tests.property.cases import ALL_SEEDS, DEFAULT_SEEDS, draw_file_ways, pick, seeds, start_random
from tests.property.outcomes import assert_agrees, assert_no_nan, evaluate, judge, look_up
from tests.support.depth import some_thorough

PAIR_SEEDS = [seed for seed in ALL_SEEDS if draw_file_ways(seed)["models"] == "two"]
THRESHOLDS = ("decision.threshold", "decision.rule", "band.low", "band.high", "rejection.threshold", "rejection.rule")


def list_selections(case, model):
    """Return conditions, each with the rows that the reference picks for it."""
    rows, variant = model.test_rows, case.options.get("variant", "confidence")
    is_decided = (rows.zone != "review") & rows.predicted.notna()
    selections = {f"@decision = {action}": rows.action == action for action in reference.ACTIONS}
    if case.kind != "right or wrong":
        label, scores = case.options["positive"], rows.score[rows.is_scored]
        selections[f"@truth = {label}"] = rows.is_positive
        selections[f"@truth != {label}"] = ~rows.is_positive
        tie = round(scores.quantile(0.6, "nearest"), 6)  # a score that rows have
        selections[f"@score >= {tie}"] = rows.is_scored & (rows.score >= tie)
        selections[f"@score <= {tie}"] = rows.is_scored & (rows.score <= tie)
        selections["@score is missing"] = ~rows.is_scored
    if rows.predicted.isna().all():
        return selections
    selections["@outcome = wrong"] = is_decided & rows.is_wrong
    selections["@outcome = right"] = is_decided & ~rows.is_wrong
    selections["@outcome is missing"] = ~is_decided
    selections["@doubt > -0.5"] = is_decided & rows.is_scored & (rows.doubt > -0.5)
    if variant in ("confidence", "margin") and case.kind != "raw score":
        selections[f"@{variant} >= 0.7"] = is_decided & (rows.wrongness <= 0.3)
        selections[f"@{variant}_doubt > 0.3"] = is_decided & rows.is_scored & (rows.wrongness > 0.3)
    if case.kind != "right or wrong":
        selections[f"@prediction = {label}"] = is_decided & (rows.predicted == label)
        selections["@cell = fn"] = rows.is_positive & ~rows.is_flagged
        selections["@cell in tp,fp"] = rows.is_flagged
        selections["@zone = review"] = (rows.zone == "review") | (~rows.is_scored & model.thresholds.has_band)
    return selections


def name_rows(case, rows):
    return (rows.id.astype(str) + rows.run.astype(str) if case.ways["runs"] == "seeds" else rows.id).tolist()


@pytest.mark.parametrize("seed", seeds())
def test_a_selection_holds_the_rows_of_the_reference(case):
    result = evaluate(case)
    for model in judge(case.seed)[1]:
        for condition, is_picked in list_selections(case, model).items():
            found = result.rows(condition, model.json["name"])
            assert name_rows(case, found) == name_rows(case, model.test_rows[is_picked]), condition
            assert "@" not in describe_selection(result._evaluation, (Condition.parse(condition),))


@pytest.mark.parametrize("seed", seeds(every=2))
def test_the_rows_add_up_to_the_counts_of_the_json(case):
    result = evaluate(case)
    for model in judge(case.seed)[1]:
        rows = result.rows(model=model.json["name"]).assign(weight=model.test_rows.weight.to_numpy())
        assert len(rows) == model.json["rows"]
        assert set(model.json["variants"] or ()) <= set(rows)
        for action, total in (model.json["actions"] or {}).items():
            assert reference.total(rows, rows.decision == action) == pytest.approx(total)
        for cell in look_up(model.json, "per_class.confusion") or ():
            is_given = rows.prediction == cell["pred"] if cell["pred"] else rows.prediction.isna()
            is_inside = (rows.truth == cell["truth"]) & is_given & rows.outcome.notna()
            assert reference.total(rows, is_inside) == pytest.approx(cell["rows"])


@pytest.mark.parametrize("seed", seeds(every=2))
def test_a_selection_holds_as_many_rows_as_its_bar_or_bin(case):
    evaluation = evaluate(case)._evaluation
    model = evaluation.focus

    def count(*conditions):
        return model.test_rows.sampling.total(match_selection(evaluation, tuple(Condition(*c) for c in conditions)))

    if model.has_classes:
        bars = model.class_question.histograms(10)
        bounds = [-np.inf, *bars.edges[1:-1], np.inf]
        for low, high, positives in zip(bounds[:-1], bounds[1:], bars.positives, strict=True):
            within = ("@score", "≥", low), ("@score", "<", high)
            assert count(*within, ("@truth", "=", model.label)) == pytest.approx(positives, abs=1e-6)
    if case.kind != "raw score":
        columns = {"@top_probability": None} | ({"@probability": model.positive} if model.has_classes else {})
        for column, code in columns.items():
            for binning in ("equal width", "equal count"):
                bins = calibration.compute_bins(model.test_rows, code, binning, 10)
                for lowest, highest, rows in zip(bins.lowest, bins.highest, bins.rows, strict=True):
                    assert count((column, "≥", lowest), (column, "≤", highest)) == pytest.approx(rows)
    if (rule := model.policy.rejection) and rule.threshold is not None:
        accepting, reviewing = ("≥", "<") if rule.scale.reversed else ("≤", ">")
        assert count(("@error_score", accepting, rule.threshold)) == pytest.approx(model.decisions.triage.accepted)
        reviewed = count(("@error_score", reviewing, rule.threshold))
        assert reviewed == pytest.approx(model.decisions.triage.reviewed, abs=1e-6)


@pytest.mark.parametrize("seed", some_thorough(PAIR_SEEDS, lambda place: PAIR_SEEDS[place] in DEFAULT_SEEDS))
def test_fixed_and_broken_rows_are_those_that_the_comparison_counts(case):
    (pairing,) = judge(case.seed)[0]["pairings"]
    result = evaluate(case)
    for change in ("fixed", "broken") if pairing["fixed"] is not None else ():
        is_selected = match_selection(result._evaluation, (Condition("@change", "=", change),))
        assert result._evaluation.focus.test_rows.sampling.total(is_selected) == pytest.approx(pairing[change])


@pytest.mark.parametrize("seed", seeds(every=5))
def test_as_the_filter_it_narrows_every_model_and_leaves_the_policy_alone(case):
    models = judge(case.seed)[1]
    selections = {text: rows for text, rows in list_selections(case, models[0]).items() if rows.any()}
    condition = pick(start_random(case.seed, "selection"), list(selections))
    print("Then:", condition)
    result = evaluate(case, where=[*case.options.get("where", ()), condition])
    picked, results = models[0].test_rows.index[selections[condition]], result.to_dict()
    assert_no_nan(json.dumps(results) + result.to_text(full=True))
    for model, found in zip(models, results["models"], strict=True):
        rows = model.test_rows[model.test_rows.index.isin(picked)]
        assert name_rows(case, result.rows(model=found["name"])) == name_rows(case, rows)
        has_decided_rows = (rows.zone != "review").any()
        for path in THRESHOLDS:
            if has_decided_rows or not path.startswith("rejection"):
                assert look_up(found, path) == look_up(model.json, path)
        if model.json["actions"]:
            assert_agrees(
                found["actions"], {act: reference.total(rows, rows.action == act) for act in found["actions"]}
            )
        assert found["guarantee"] is None
    assert all(pairing["paired"] for pairing in results["pairings"])
