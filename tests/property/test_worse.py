"""Where a model got worse, and the gate on subgroups, agree with the plain reference."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from tests.property import reference
from tests.property.cases import ALL_SEEDS, DEFAULT_SEEDS, draw_case, draw_file_ways, start_random
from tests.property.outcomes import assert_agrees, evaluate
from tests.support.depth import some_thorough

PAIR_SEEDS = [seed for seed in ALL_SEEDS if draw_file_ways(seed)["models"] == "two"]
COPIES = 3  # of each row, for enough of them to confirm a slice
pair_seeds = pytest.mark.parametrize("seed", some_thorough(PAIR_SEEDS, lambda at: PAIR_SEEDS[at] in DEFAULT_SEEDS))


def spoil_north(case, frame):
    """In the north, the newer model gives each row the answer of another."""
    frame, is_north = frame.copy(), frame.site == "north"
    columns = ["correct"] if case.kind == "right or wrong" else list(frame.filter(regex="^score"))
    frame.loc[is_north, columns] = start_random(case.seed, "north").permutation(frame.loc[is_north, columns])
    if case.kind == "right or wrong":
        frame.loc[is_north & (frame.amount > 8), "correct"] = 0
    return frame


def repeat_rows(frame):
    copies = [frame.assign(id=frame.id + f"-{copy}", clinic=frame.clinic + f"-{copy}") for copy in range(COPIES)]
    return pd.concat(copies, ignore_index=True)


def draw_spoiled_case(seed):
    case = draw_case(seed)
    old, recent = map(repeat_rows, case.frames.values())
    return replace(case, frames={"old": old, "recent": spoil_north(case, recent)})


@cache
def judge(seed):
    return compare(draw_spoiled_case(seed))


def compare(case):
    """Return errdash's JSON, and the rows that both models decide, with `was_right` and `is_right`."""
    json = evaluate(case, fail_if_worse=["accuracy"], fail_if_worse_in=["site"], keep_going=True).to_dict()
    decided = []
    for model, frame in zip(json["models"], case.frames.values(), strict=True):
        tuning_rows, test_rows = reference.split_rows(case, frame)
        rows = reference.decide(case, test_rows, reference.Thresholds.of(model, tuning_rows))
        decided.append(rows[rows.zone != "review"])
    rows = (
        decided[0].assign(was_right=~decided[0].is_wrong).join((~decided[1].is_wrong).rename("is_right"), how="inner")
    )
    return json, rows


def select(rows, where):
    for condition in where.split(" and "):
        column, sign, value = condition.removeprefix("@").split(" ", 2)
        if sign == "contains":
            rows = rows[rows[column].str.contains(rf"\b{value[1:-1]}\b", case=False)]
        else:
            literal = value if pd.api.types.is_numeric_dtype(rows[column]) else repr(value)
            rows = rows.query(f"{column} {sign.replace('=', '==').replace('≤', '<=')} {literal}")
    return rows


def measure(rows, column):
    """Return the weighted share; with runs, its mean."""
    runs = [run for _, run in rows.groupby("run")] if "run" in rows else [rows]
    return np.mean([np.average(run[column], weights=run.weight) for run in runs])


def run_mcnemar(rows):
    broken, changed = (rows.was_right & ~rows.is_right).sum(), (rows.was_right != rows.is_right).sum()
    return stats.binomtest(broken, changed).pvalue if changed else 1.0


def correct_by_holm(p_values):
    ranked = p_values.sort_values()
    return (ranked * np.arange(len(ranked), 0, -1)).cummax().clip(upper=1)


def test_the_default_seeds_find_slices_and_fail_gates():
    judged = [judge(seed)[0] for seed in PAIR_SEEDS if seed in DEFAULT_SEEDS]
    assert sum(bool(json["pairings"][0]["worse_in"]) for json in judged) >= 4
    assert sum(bool(json["gates"][1]["subgroups"]) and not json["gates"][1]["passed"] for json in judged) >= 4


@pair_seeds
def test_a_worse_slice_holds_what_the_reference_counts(seed):
    json, rows = judge(seed)
    for spot in json["pairings"][0]["worse_in"] or ():
        inside = select(rows, spot["where"])
        before, after = measure(inside, "was_right"), measure(inside, "is_right")
        assert after < before and spot["p_adjusted"] < 0.025
        assert spot["rows"] == len(inside)
        assert_agrees(spot, {"baseline_accuracy": before, "accuracy": after, "difference": after - before})


@pair_seeds
def test_the_subgroup_gate_holds_what_the_reference_counts(seed):
    json, rows = judge(seed)
    overall, gate = json["gates"]
    if overall["difference"] is None:
        assert not gate["passed"] and gate["reason"]
        return
    expected = {site: measure(part, "is_right") - measure(part, "was_right") for site, part in rows.groupby("site")}
    assert {group["value"]: group["difference"]["value"] for group in gate["subgroups"]} == pytest.approx(expected)


@pair_seeds
def test_the_subgroup_gate_is_mcnemar_with_holm(seed):
    case = draw_spoiled_case(seed)
    # The exact test is for equal, independent rows, so the case loses its weights, groups and runs.
    frames = {name: frame.drop_duplicates("id") for name, frame in case.frames.items()}
    frames = {name: frame.drop(columns=["run", "sample_weight"], errors="ignore") for name, frame in frames.items()}
    options = {key: value for key, value in case.options.items() if key not in ("weight", "prevalence", "group")}
    json, rows = compare(replace(case, frames=frames, options=options, ways=case.ways | {"runs": "none"}))
    overall, gate = json["gates"]
    if overall["difference"] is None:
        assert not gate["passed"]
        return
    by_site = dict(list(rows.groupby("site")))
    adjusted = correct_by_holm(pd.Series({site: run_mcnemar(part) for site, part in by_site.items()}))
    assert {group["value"]: group["p_adjusted"] for group in gate["subgroups"]} == pytest.approx(adjusted.to_dict())
    failing = {
        site for site, part in by_site.items() if adjusted[site] < 0.05 and part.is_right.sum() < part.was_right.sum()
    }
    assert {group["value"] for group in gate["subgroups"] if not group["passed"]} == failing
    assert gate["passed"] == (not failing)
