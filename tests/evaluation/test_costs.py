"""Costs as numbers and columns, against a sum over the rows at every threshold."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import errdash
from errdash.analyses.catalog import find_problems
from errdash.analyses.decision.explorer import build_decision_explorer
from errdash.analyses.rejection import present as rejection
from errdash.problems import InputError
from errdash.report import data, page, provenance, text
from errdash.schema.assignment import Roles
from errdash.study.study import Source, Study
from errdash.tables.load import load_bytes
from errdash.ui import url_options
from errdash.wording import amount

ROLES = {"truth": "y", "score": "p", "exact_roles": True}


def payments(seed=0, rows=300):
    draw = np.random.default_rng(seed)
    p = draw.beta(1, 2, rows).round(2 if seed % 2 else 1).clip(0.01, 0.99)
    columns = {
        "y": (draw.random(rows) < p).astype(int),
        "p": p,
        "amount": draw.integers(0, 40, rows) * 0.25,
        "fee": draw.integers(0, 6, rows) * 0.5,
        "w": draw.choice([0.5, 1.25, 7], rows),
        "n": draw.integers(1, 5, rows),
        "site": draw.choice(["a", "b"], rows),
    }
    return pd.DataFrame(columns)


def paid(frame, low, high, fp_cost="fee", fn_cost="amount"):
    fp, fn = (frame.get(cost, cost) for cost in (fp_cost, fn_cost))
    return fp * ((frame.y == 0) & (frame.p >= high)) + fn * ((frame.y == 1) & (frame.p < low))


def result(frame, **options):
    return errdash.evaluate(frame, **ROLES, **options).to_dict()["models"][0]


def drawn(seed):
    """The file, options on its sampling and rows, the rows that are left, and what each stands for."""
    frame = payments(seed)
    options = [{}, {"weight": "w"}, {"count": "n"}, {"weight": "w", "count": "n", "where": "site = a"}][seed % 4]
    left = frame[frame.site == "a"] if "where" in options else frame
    return frame, options, left, left.get(options.get("weight"), 1) * left.get(options.get("count"), 1)


@pytest.mark.parametrize("seed", range(12))
def test_the_cheapest_threshold_is_the_highest_of_the_cheapest(seed):
    frame, options, left, mass = drawn(seed)
    costs = dict(zip(("fp_cost", "fn_cost"), [("fee", "amount"), (2, "amount"), (1, 3)][seed % 3], strict=True))
    totals = {cut: (paid(left, cut, cut, **costs) * mass).sum() for cut in [*sorted(set(left.p)), np.inf]}
    best = max(cut for cut, total in totals.items() if total == min(totals.values()))
    reported = result(frame, **options, **costs)["positive"]
    assert (reported["threshold"], reported["cost"]) == (best, pytest.approx(totals[best]))
    assert reported["cost_flagging_nothing"] == pytest.approx(totals[np.inf])
    assert reported["cost_flagging_all"] == pytest.approx(totals[left.p.min()])


@pytest.mark.parametrize("seed", range(12))
def test_the_cheapest_review(seed):
    frame, options, left, mass = drawn(seed)
    error, review = [("amount", "fee"), ("amount", 1.5), (4, "fee")][seed % 3]
    confidence, wrong = np.maximum(left.p, 1 - left.p).round(2), (left.p >= 0.5) != left.y
    totals = [
        (np.where(confidence >= cut, wrong * left.get(error, error), left.get(review, review)) * mass).sum()
        for cut in [*sorted(set(confidence)), np.inf]
    ]
    reported = result(frame, **options, error_cost=error, review_cost=review)["rejection"]
    bill = [reported[key] for key in ("cost", "cost_reviewing_nothing", "cost_reviewing_all")]
    assert bill == pytest.approx([min(totals), totals[0], totals[-1]])


@pytest.mark.parametrize("way", [{"threshold": 0.2}, {"best_f1": True}, {"min_recall": 0.9}, {"band": (0.1, 0.6)}])
def test_costs_price_a_threshold_that_is_chosen_another_way(way):
    frame = payments(1)
    plain, priced = (result(frame, weight="w", **way, **more) for more in ({}, {"fp_cost": "fee", "fn_cost": "amount"}))
    high = plain["positive"]["threshold"]
    assert plain["positive"]["cost"] is None and priced["decision"] == plain["decision"]
    assert priced["positive"]["cost"] == pytest.approx(paid(frame, way.get("band", [high])[0], high) @ frame.w)


@pytest.mark.parametrize("way", [{"review_budget": 0.2}, {"reject_threshold": 0.8}, {"max_error": 0.3}])
def test_costs_price_a_review_that_is_chosen_another_way(way):
    plain, priced = (
        result(payments(1), **way, **more)["rejection"] for more in ({}, {"error_cost": 9, "review_cost": 2})
    )
    assert plain["cost"] is None and priced["rule"] == plain["rule"]
    assert priced["cost"] == 9 * plain["errors_missed"] + 2 * plain["reviewed"]


@pytest.mark.parametrize("way", [{}, {"threshold": 0.3}])
@pytest.mark.parametrize(("cell", "said"), [(None, "is empty"), (-3, "holds “-3"), ("a lot", "row")])
def test_a_bad_cost_matters_only_where_it_can_be_incurred(cell, said, way):
    frame, costs = payments(), {"fp_cost": 1, "fn_cost": "amount", **way}

    def spoiled(label):
        row = frame.index[frame.y == label][0]
        return frame.assign(amount=[cell if at == row else one for at, one in enumerate(frame.amount)])

    assert result(spoiled(0), **costs)["positive"] == result(frame, **costs)["positive"]
    with pytest.raises(InputError, match=f"“amount” has none in 1 row with the positive label.*{said}.*--fn-cost"):
        result(spoiled(1), **costs)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"fp_cost": 1, "fn_cost": "amuont"}, "no column “amuont”.*choose from “amount”"),
        ({"fp_cost": "site", "fn_cost": 1, "best_f1": True}, "holds “[ab]”"),
        ({"error_cost": 1, "review_cost": "site", "review_budget": 0.1}, "cost of a review"),
        ({"fp_cost": "nan", "fn_cost": 1}, "above 0, or a column"),
        ({"fp_cost": "", "fn_cost": 1}, "above 0, or a column"),
    ],
)
def test_bad_costs_are_named(options, cause):
    with pytest.raises(InputError, match=cause):
        result(payments(), **options)


def visited(frames, **chosen):
    uploads = [load_bytes(one.to_csv(index=False).encode(), f"m{at}.csv") for at, one in enumerate(frames)]
    roles = Roles(truth="y", score=("p",), exact=True)
    study = Study(tuple(Source.read(upload, roles) for upload in uploads))
    by_hand = {name: chosen.pop(name) for name in url_options.BY_HAND if name in chosen}
    model = url_options.evaluate(study, chosen)[0].focus
    return url_options.evaluate(
        study, chosen | {url_options.name_hand_parameter(name, model): one for name, one in by_hand.items()}
    )[0]


def test_every_stop_of_the_sliders_has_its_cost():
    frame, costs = payments(1), {"fp_cost": "fee", "fn_cost": "amount", "weight": "w"}
    for stop in build_decision_explorer(visited([frame], **costs).focus, []).handles[0].stops:
        assert stop.values[-1] == amount(paid(frame, float(stop.threshold), float(stop.threshold)) @ frame.w)
    passing, flagging = build_decision_explorer(visited([frame], **costs, band="0.1,0.6").focus, []).handles
    for low, high in zip([*passing.stops, passing.current], [*flagging.stops, flagging.current], strict=True):
        assert low.values[-1] == amount(paid(frame, float(low.threshold), 2) @ frame.w)
        assert high.values[-1] == amount(paid(frame, 0, float(high.threshold)) @ frame.w)
    for stop in (
        rejection.build_reject_explorer(visited([frame], error_cost="9", review_cost="2").focus).handles[0].stops
    ):
        assert stop.values[-1] == amount(9 * int(stop.values[3]) + 2 * int(stop.values[1]))


def test_a_dragged_threshold_keeps_its_costs_in_the_command_the_text_and_the_report():
    frame = payments(1)
    evaluation = visited([frame], fp_cost="2", fn_cost="amount", threshold="0.3")
    assert "--threshold 0.3 --fp-cost 2 --fn-cost amount" in provenance.write_command(evaluation)
    now, nothing, everything = (amount(paid(frame, cut, cut, 2).sum()) for cut in (0.3, 2, 0))
    said = f"costs {now} over these rows, against {nothing} with no row flagged and {everything} with every row"
    assert said in " ".join(text.write_summary(evaluation).split()) and said in page.render(evaluation)


def test_models_are_compared_on_the_cost_of_each_row():
    first = payments(1)
    frames = [first, first.assign(p=first.p.where(first.index % 2 > 0, first.p[::-1].to_numpy()))]
    reported = data.as_dict(visited(frames, fp_cost="fee", fn_cost="amount"))
    cuts = [model["positive"]["threshold"] for model in reported["models"]]
    one, two = (paid(frame, cut, cut) for frame, cut in zip(frames, cuts, strict=True))
    (test,) = (one for one in reported["comparisons"] if one["metric"] == "cost")
    assert reported["ranking"]["metric"] == "cost" and test["difference"]["value"] == pytest.approx((two - one).mean())
    assert test["p"] == pytest.approx(stats.ttest_rel(one, two).pvalue, rel=0.1)


def test_a_model_without_the_column_leaves_the_others_priced():
    evaluation = visited([payments(1), payments(1).drop(columns="amount")], fp_cost="2", fn_cost="amount", best_f1="1")
    assert [model["positive"]["cost"] is None for model in data.as_dict(evaluation)["models"]] == [False, True]
    assert [name for name, _ in find_problems(evaluation)] == ["m1"] and page.render(evaluation)
